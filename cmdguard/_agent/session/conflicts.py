"""While a merge has left its markers in the project's policy, only the way out of that merge passes."""

from __future__ import annotations

from cmdguard import _policy
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._core.model import Command, File, GitEffect
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._policy.judge import judge
from cmdguard._policy.loading import sources

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._core.model import Action, Effect, Finding

# Git's commands, each with the options of which it needs one, as its grammar names them.
_GIT = {
    **dict.fromkeys(("merge", "rebase", "cherry-pick", "revert", "am"), ("abort",)),
    **dict.fromkeys(("checkout", "restore"), ("side",)),
    **dict.fromkeys(("status", "diff", "log", "show", "ls-files"), ()),
    "reset": ("merge",),
}
_LOOKING = ("cd", "pwd", "ls", "cat", "head", "tail", "grep", "echo", "true")


def advice(conflict: _policy.Conflicted) -> str:
    if conflict.source.layer != "project":
        return "Ask the user to correct that file."
    return (
        "Until that is settled, only commands that look at the merge or end it pass: `git status`, "
        "`git diff`, `git merge --abort`, `git rebase --abort`, and `git checkout --ours` or `--theirs` of "
        "that file, each in a call of its own. To keep parts of both sides, ask the user to edit it."
    )


def is_way_out(action: Action, conflict: _policy.Conflicted, environ: Mapping[str, str]) -> bool:
    """The other layers still judge the command."""
    if conflict.source.layer != "project" or not action.command:
        return False
    try:
        others = [each for each in sources(action.project or action.cwd, environ) if each.layer != "project"]
        decision = judge(action, _policy.of_sources(others, environ), disk_facts())
    except Exception:
        return False  # The block for the broken policy stands.
    return (
        all(_only_settles(effect) for effect, _ in decision.effects if isinstance(effect, Command))
        and all(_changes_nothing_else(effect) for effect, _ in decision.effects)
        and all(_is_choice_of_side(finding, conflict.source.path) for finding in decision.findings)
    )


def _only_settles(command: Command) -> bool:
    if command.words[0] != "git":
        return command.words[0] in _LOOKING
    needed = _GIT.get("".join(filter(None, command.words[1:2])))
    options = {name for name, _ in command.options}
    return needed is not None and "config" not in options and (not needed or not options.isdisjoint(needed))


def _changes_nothing_else(effect: Effect) -> bool:
    if isinstance(effect, File):
        return effect.op == "read" or effect.manner.version == "side" or effect.location.path == "/dev/null"
    return isinstance(effect, Command | GitEffect)


def _is_choice_of_side(finding: Finding, path: str) -> bool:
    return (
        isinstance(finding.effect, File) and finding.effect.manner.version == "side" and path in finding.paths
    )
