"""The options that change what a command means, each in a slot of its own, and `emulate`."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.state import ERREXIT, EXPORT_ALL, INHERITED, NOUNSET, Binding
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import literal

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import World

_ON_AT_FIRST = frozenset(("glob", "multios", "equals", "bareglobqual"))
_OF_SH = frozenset(("glob", "shwordsplit", "globsubst", "ksharrays", "bsdecho"))
_FOLLOWED = (
    _ON_AT_FIRST | _OF_SH | {"nullglob", "extendedglob", "globdots", "rcexpandparam", "magicequalsubst"}
)
_SYNONYMS = {"dotglob": "globdots", "cshnullglob": "nullglob"}
_AS_IN_BASH = {"errexit": ERREXIT, "allexport": EXPORT_ALL, "unset": NOUNSET}
EMULATIONS = ("zsh", "sh", "ksh", "bash", "csh")
SLOTS = (*sorted(f"-{name}" for name in _FOLLOWED), *_AS_IN_BASH.values())

_ON, _OFF = Binding((literal("on"),)), Binding(None)


def is_on(world: World, name: str) -> bool:
    binding = world.binding(f"-{name}")
    return name in _ON_AT_FIRST if binding is INHERITED else bool(binding.items)


def may_be_on(world: World, name: str) -> bool:
    """Where the command has not set an option, the user's start-up files may have. Both ways are judged."""
    if world.binding(f"-{name}") is INHERITED:
        return not world.scope.followed and world.supposes(f"{name} is on")
    return is_on(world, name)


def normal(written: str) -> str:
    return written.lower().replace("_", "")


def switched(written: str, turn_on: bool = True) -> dict[str, tuple[Binding, ...]]:
    """The slots that `setopt NO_NULL_GLOB` changes."""
    name = normal(written)
    if name.startswith("no"):
        name, turn_on = name[2:], not turn_on
    name = _SYNONYMS.get(name, name)
    slot = f"-{name}" if name in _FOLLOWED else _AS_IN_BASH.get(name)
    return {slot: (_ON if turn_on != (slot == NOUNSET) else _OFF,)} if slot else {}


def emulated(shell: str) -> dict[str, tuple[Binding, ...]]:
    chosen = _OF_SH if shell in ("sh", "ksh", "bash") else _ON_AT_FIRST
    return {slot: (_ON if slot[1:] in chosen else _OFF,) for slot in SLOTS}
