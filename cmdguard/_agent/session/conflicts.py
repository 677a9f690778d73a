"""While a merge has left its markers in the project's policy, only the way out of that merge passes."""

from __future__ import annotations

from cmdguard import _policy
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._core.model import Command, File, GitEffect
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known
from cmdguard._policy.judge import judge
from cmdguard._policy.loading.sources import sources

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._core.model import Action, Effect, Finding

_OUT = ("abort", "skip", "quit")
_SIDES = ("ours", "theirs")
# Git's commands, each with the long options of which it needs one.
_GIT = {
    **dict.fromkeys(("merge", "rebase", "cherry-pick", "revert", "am"), _OUT),
    **dict.fromkeys(("checkout", "restore"), _SIDES),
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
        all(_only_settles([known(word) for word in call.argv]) for call in decision.calls)
        and all(_changes_nothing_else(effect) for effect, _ in decision.effects)
        and all(_is_choice_of_side(finding, conflict.source.path) for finding in decision.findings)
    )


def _only_settles(words: list[str | None]) -> bool:
    if words[0] != "git":
        return words[0] in _LOOKING
    rest = [word for word in words[1:] if word != "--no-pager"]
    name, *options = (rest[2:] if rest[:1] == ["-C"] else rest) or [""]
    needed = _GIT.get(name or "")
    return needed is not None and (not needed or any(f"--{option}" in options for option in needed))


def _changes_nothing_else(effect: Effect) -> bool:
    if isinstance(effect, File):
        return effect.op == "read" or effect.manner.version == "side" or effect.location.path == "/dev/null"
    return isinstance(effect, Command | GitEffect)


def _is_choice_of_side(finding: Finding, path: str) -> bool:
    return (
        isinstance(finding.effect, File) and finding.effect.manner.version == "side" and path in finding.paths
    )
