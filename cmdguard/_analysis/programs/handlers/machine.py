"""Programs that act on the machine, where a grammar cannot say what their words mean."""

from __future__ import annotations

from cmdguard._analysis.programs.arguments import read
from cmdguard._core.model import Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known, shown, traits_of, unknown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.arguments import Arguments
    from cmdguard._analysis.programs.invocation import Invocation

_ANY_NAME = ("", ".", ".*", ".+", "^", "^.*", "^.*$")


def kill(invocation: Invocation) -> None:
    """The first option is the signal, so only a later `-1` means every process."""
    words = [known(word) for word in invocation.call.argv[1:]]
    signal = words[1:2] if words[:1] in (["-s"], ["-n"]) else words[:1]
    is_everything = "-1" in words[1:] or "every-process" in traits_of(*invocation.call.argv)
    if is_everything and not set(signal) & {"0", "-0", "-l", "-L"}:
        invocation.steps.append(Operation("machine.kill-all"))


def kill_matching(invocation: Invocation) -> None:
    """pkill and killall. A signal such as `-STOP` is no bundle of options."""
    words = invocation.call.argv[1:]
    signals = [word for word in words if _is_signal(known(word) or "")][:1]
    rest = tuple([word for word in words if word not in signals])
    found = read(invocation.arguments.words[0], invocation.arguments.grammar, rest)[0]
    signals += [value for name, value in found.options if name == "signal"]
    if _selects_all(found) and not {"0", "-0"} & set(map(known, signals)):
        invocation.steps.append(Operation("machine.kill-all"))


def list_matching(invocation: Invocation) -> None:
    if _selects_all(invocation.arguments):
        invocation.stdout = unknown("$(pgrep)", traits=("every-process",))


def list_processes(invocation: Invocation) -> None:
    """BSD's options have no dash: `x`, as in `ps aux`, lists the processes of other terminals too."""
    bundle = shown(invocation.operands[0]) if invocation.operands else ""
    is_wide = invocation.has("user", "everyone") or (bundle.isalpha() and "x" in bundle)
    if is_wide and not invocation.has("some"):
        invocation.stdout = unknown("$(ps)", traits=("every-process",))


def _is_signal(word: str) -> bool:
    return word[:1] == "-" and (
        word[1:].isdecimal() or (len(word) > 3 and word[1:].isalnum() and word.isupper())
    )


def _selects_all(found: Arguments) -> bool:
    given = {name for name, _ in found.options}
    if given & {"one", "some", "help"}:
        return False
    if not found.operands:
        return "user" in given
    is_regex = found.words != ["killall"] or "regex" in given
    return is_regex and (known(found.operands[0]) in _ANY_NAME) != ("inverse" in given)


def crontab(invocation: Invocation) -> None:
    """A table replaces the old one, of which an empty one or a literal one keeps nothing."""
    files = [known(word) for word in invocation.operands]
    is_fed = files in ([], ["-"]) and invocation.call.stdin is not None and not invocation.has("other-task")
    table = known(invocation.stdin) if is_fed else "" if files == ["/dev/null"] else None
    if invocation.has("remove") or (table is not None and not table.strip()):
        invocation.steps.append(Operation("machine.remove-crontab"))
    elif table is not None:
        invocation.steps.append(Operation("machine.replace-crontab"))
