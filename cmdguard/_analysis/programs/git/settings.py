"""What git's settings make of a command, and its aliases."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.programs.git import emit, top_of
from cmdguard._core.model import Operation, Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, after, known, known_prefix, literal, shown, split_once, unknown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

# Git ignores an alias that has the name of one of its own commands, so there is no need to ask about these.
_OWN_COMMANDS = """
    am annotate archive blame bugreport bundle check-attr check-ignore check-ref-format cherry commit-tree
    count-objects credential describe diff-files diff-index diff-tree fast-export fast-import for-each-ref
    format-patch fsck hash-object help interpret-trailers ls-tree merge-base merge-file merge-tree mergetool
    mktree name-rev notes pack-refs patch-id range-diff replace rerere rev-list shortlog show-branch
    show-ref subtree symbolic-ref update-index var verify-commit verify-pack verify-tag version whatchanged
    write-tree
""".split()
_NOTE = "git setting "


def settings(invocation: Invocation) -> dict[str, Value]:
    """What the command itself sets: by `git config`, then the environment, then its options."""
    notes, env = invocation.disk.notes, invocation.call.env()
    found = {key.removeprefix(_NOTE): value for key, value in notes.items() if key.startswith(_NOTE)}
    for name, key in env.items():
        if name.startswith("GIT_CONFIG_KEY_"):
            found[shown(key).lower()] = env.get(name.replace("KEY", "VALUE"), ())
    for setting in invocation.values("config-env"):
        key, variable = split_once(setting, "=")
        found[shown(key).lower()] = env.get(shown(variable or ()), ())
    for setting in invocation.values("config"):
        key, value = split_once(setting, "=")
        found[shown(key).lower()] = value or ()
    return found


def config(invocation: Invocation) -> None:
    """`git config KEY VALUE`, for the commands after it."""
    words = invocation.operands[1:] if invocation.operands[:1] == [literal("set")] else invocation.operands
    if len(words) == 2 and not invocation.has("other-task"):
        invocation.disk.notes[_NOTE + shown(words[0]).lower()] = words[1]


def alias(invocation: Invocation) -> None:
    argv, found = invocation.call.argv, invocation.arguments
    if found.words == ["git"]:
        position = len(argv) - len(found.operands)
    else:  # The name of an add-on, which may not be installed.
        names = found.levels[0].aliases
        position = next(n for n, word in enumerate(argv) if names.get(shown(word)) == found.words[1])
    name = known(argv[position]) if position < len(argv) else None
    if not name or name in _OWN_COMMANDS:
        return
    text = settings(invocation).get(f"alias.{name.lower()}") or _configured(invocation, name)
    if not text:
        return
    invocation.steps = [step for step in invocation.steps if not isinstance(step, Operation)]
    emit(invocation, "keep")  # What it stands for says the rest.
    arguments, via = argv[position + 1 :], f"git alias {name}"
    if known_prefix(text).startswith("!"):
        code = after(text, 1) + literal(' "$@"' if arguments else "")
        invocation.run(Run((argv[position], *arguments), code, "shell", via, top_of(invocation) or None))
    elif known(text) is None:
        invocation.run(
            Run((argv[position], *arguments), literal("git ") + text + literal(' "$@"'), "shell", via)
        )
    elif (words := _split(shown(text))) and words[0] != literal(name):
        invocation.steps.append(Run((*argv[:position], *words, *arguments), via=via))


def _configured(invocation: Invocation, name: str) -> Value:
    """In a folder that is not known, the user's own aliases hold all the same."""
    try:
        text = invocation.disk.facts.git_alias(invocation.locate(literal(".")) or "/", name)
    except Unavailable:
        return unknown(f"git's alias {name}")
    return literal(text) if text else ()


def _split(text: str) -> list[Value]:
    """Git takes quotes off an alias's words, and expands nothing in them."""
    import shlex

    try:
        return list(map(literal, shlex.split(text)))
    except ValueError:
        return []  # Git refuses it too.
