"""What an action may write. Unless that is surely nothing, the hook saves the project's work first."""

from __future__ import annotations

from cmdguard._analysis.programs.quiet import declaration_for
from cmdguard._core.model import UNKNOWN_NAME, File, Flow, Opaque
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Environment
    from cmdguard._core.model import Action, Writes

_NO_FILES = ("/dev/null", "/dev/zero", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2")
# These choose which program a name stands for, load code into it, or tell it of a program to run.
_USUALLY_EXPORTED = ("PATH", "path", "HOME", "PAGER", "GIT_PAGER", "XDG_CONFIG_HOME", "LD_LIBRARY_PATH")
_STEERING_STARTS = ("LD_", "DYLD_", "GIT_", "GH_", "XDG_", "LESS", "RIPGREP_", "AWK", "GAWK_", "PERL")
_STEERING_ENDS = ("PATH", "PATHEXT", "PAGER", "HOME", "BROWSER", "EDITOR", "_OPTIONS", "NULLCMD")


def writes(action: Action, engine: Engine, declared: Mapping[str, bytes]) -> Writes:
    # We do not know what else an MCP server does, or which program reads typed text.
    is_for_a_shell = not action.tool and not any([text.is_typed for text in action.texts])
    if engine.has_unlisted_writes or not is_for_a_shell or not _all_are_quiet(action, engine, declared):
        return "anything"
    found: Writes = "nothing"
    for effect, _ in engine.effects:
        if isinstance(effect, Opaque | Flow):
            return "anything"
        if isinstance(effect, File) and effect.op not in ("read", "upload"):
            location = effect.location
            if UNKNOWN_NAME in location.path or location.pattern or location.filter:
                return "anything"
            if location.path not in _NO_FILES:
                found = "listed"
    return found


def _all_are_quiet(action: Action, engine: Engine, declared: Mapping[str, bytes]) -> bool:
    given = {"HOME": action.home, **dict(action.env)}
    wrappers = {call.site.parent for call in engine.calls}
    for call, environment in zip(engine.calls, engine.environments, strict=True):
        quiet = declaration_for(call, declared, engine.grammars)
        if quiet is None or (quiet.wraps and call.site not in wrappers) or _is_steered(environment, given):
            return False
    return True


def _is_steered(environment: Environment, given: Mapping[str, str]) -> bool:
    """Whether the command has set a variable that can make a program do something else."""
    for name in {*environment.variables(), *_USUALLY_EXPORTED}:
        if name.upper().startswith(_STEERING_STARTS) or name.upper().endswith(_STEERING_ENDS):
            if (choices := environment.choices(name)) == [None]:
                continue
            texts = {known(value) for value in choices if value is not None}
            harmless = {"", "cat"} if name.endswith("PAGER") else set()
            if name in given:
                harmless.add(given[name])
            if not texts <= harmless:
                return True
    return False
