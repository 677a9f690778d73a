"""What a host does not report of a shell that outlives a call: its folder, and what it last started."""

from __future__ import annotations

from cmdguard._agent.audit.redaction import Redactor
from cmdguard._analysis.programs import program_name
from cmdguard._core import jsonio, places
from cmdguard._core.places import TERMINALS
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cmdguard._agent.hosts import Event
    from cmdguard._core.model import Action, Decision
    from cmdguard._policy import Policy

_MAX_RUNNING_LENGTH = 2_000
_LEAVES = ("\\q", "exit", "quit", "exit()", "quit()", ".exit", ".quit")


class _State(NamedTuple):
    folder: str = ""  # Where the last call ended, if it worked; empty for the host's own folder.
    started_in: str = ""
    call_id: str = ""
    running: str = ""


def recalled(event: Event, environ: Mapping[str, str]) -> Event:
    """The event, with its action where the shell is by now."""
    action, terminal = event.action, event.terminal
    if not action or not terminal or not event.session or terminal.is_new:
        return event
    state = _load(event.session, terminal.id, environ)
    if action.is_typed:
        # Most hosts name a shell only in what it answers, so a new name is the last shell that was started.
        state = state or _load(event.session, "", environ)
        action = action._replace(running=state.running if state else "")
    if state and terminal.keeps_folder:
        is_repeat = event.report_id and event.report_id == state.call_id  # The hook is registered twice.
        folders = (state.started_in,) if is_repeat else (state.folder or action.cwd, state.started_in)
        action = action._replace(cwd=next(filter(os.path.isdir, folders), action.cwd))
    return event._replace(action=action, cwd=action.cwd)


def remember(event: Event, decision: Decision, policy: Policy) -> None:
    """For a call that may run. A state that cannot be written changes no verdict."""
    action, terminal = event.action, event.terminal
    if not action or not terminal or not event.session:
        return
    state = _State(decision.last_folder, action.cwd, event.report_id, _started(action, decision, policy))
    names = [terminal.id] if action.is_typed else {terminal.id, ""}
    try:
        for name in names:
            TERMINALS.write(
                policy.environ, places.digest(event.session, name), jsonio.dumps(state._asdict()).encode()
            )
    except OSError:
        pass


def _started(action: Action, decision: Decision, policy: Policy) -> str:
    """The command that now has the terminal's input."""
    call = decision.calls[-1] if decision.calls else None
    if action.is_typed:
        if action.command.strip().rpartition("\n")[2].rstrip(";") in _LEAVES:
            return ""
        if not call or not policy.grammars.canonical(program_name(call.argv[0]) or ""):
            return action.running  # The text was not for the shell.
    text = call.site.chain()[0].text if call else ""
    return Redactor(policy.secrets, decision.calls)(text) if len(text) <= _MAX_RUNNING_LENGTH else ""


def _load(session: str, name: str, environ: Mapping[str, str]) -> _State | None:
    try:
        with open(TERMINALS.path(environ, places.digest(session, name)), "rb") as file:
            stored = jsonio.loads(file.read().decode())
        return _State(*[str(stored[field]) for field in _State._fields])
    except (OSError, ValueError, LookupError, TypeError):
        return None
