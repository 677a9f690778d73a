"""The screen: calls on the left, and on the right the chosen one's files and a diff."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from itertools import islice
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import events, on, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Footer, Input, Static

from cmdguard._agent.checkpoints.history import FileChange
from cmdguard._cli.browse import comparing, looks, restores, timeline
from cmdguard._cli.browse.dialogs import Dialog, Question
from cmdguard._cli.browse.rows import Rows
from cmdguard._cli.browse.timeline import CallRow
from cmdguard._cli.records import Records
from cmdguard._core.text import counted, printable

Result = TypeVar("Result")

_MAX_DIFF_LINES = 1_000
_SETTLING_SECONDS = 0.05  # No diff is made for a row that the cursor only passes.
_EMPTY = """\
No call in this project has changed a file or been stopped.

`cmdguard status` says when the hook was last called."""
_HIDDEN = "(git does not track it, and it may hold passwords: press d to show it)"
_HELP = """\
↑ ↓ j k    move; also PgUp, PgDn, Home and End
Tab ← →    go between the calls, their files and the diff
/          search commands, file names, ids and rules; Esc shows all again
l          only the calls that lost work
r          restore the chosen file as it was before this call
u          take back this call: what it lost, or else what it changed
b          go back to all as it was before this call
w          why this call was stopped
d          show the diffs of files that git ignores
F5         read the record again

LOST       work is gone; `back` once undone, `lost` if otherwise settled
STOP, ASK  the call was refused, or a person was asked
SWAP       a safer command ran in its place
warn       a rule in audit mode objected

A restore asks first, saves what it replaces, and deletes nothing."""


class Browser(App[None]):
    TITLE = "cmdguard browse"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        # It goes first, so that letters which are typed ahead reach the search, and restore nothing.
        Binding("slash", "search", "Search", priority=True),
        Binding("l", "losses", "Losses"),
        Binding("r", "restore_file", "Restore"),
        Binding("u", "take_back", "Undo"),
        Binding("b", "go_back", "Go back"),
        Binding("w", "why", "Why"),
        Binding("question_mark", "help", "Keys"),
        Binding("q,ctrl+c", "quit", "Quit"),
        Binding("d", "show_ignored", show=False),
        Binding("f5", "reload", show=False),
        Binding("escape", "show_all", show=False),
    ]

    def __init__(self) -> None:
        """A record that cannot be read fails here, before the screen is taken over."""
        super().__init__()
        self._records = Records()
        if self._records.broken:  # It says what is secret, and what is protected.
            raise self._records.broken
        self._all = timeline.calls_of(self._records)
        self._only_losses = self._shows_ignored = self._is_restoring = False
        self._headline, self._about, self._detail = Static(id="headline"), Static(id="about"), Static()
        self._calls = Rows[CallRow](looks.call_row, id="calls")
        self._files = Rows[tuple[CallRow, FileChange]](self._change_row, id="files")
        self._pane = VerticalScroll(self._detail, id="detail")
        self._side = Vertical(self._about, self._files, self._pane, id="call")
        self._search = Input(placeholder="a command, a file, an id or a rule", compact=True)

    def compose(self) -> ComposeResult:
        yield self._headline
        yield Horizontal(self._calls, self._side)
        yield self._search
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._search.display = False
        self._list()
        self._calls.focus()

    def on_resize(self, event: events.Resize) -> None:
        self._headline.update(looks.headline(self._records.project, self._all, event.size.width))

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print a traceback with each variable's value, and so with files' contents."""
        self.exit(return_code=2, message=Text(printable(f"cmdguard failed: {type(error).__name__}: {error}")))

    def _change_row(self, row: tuple[CallRow, FileChange], width: int) -> Text:
        return looks.change_row(*row, self._records.project, width)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """The footer has only the keys that the chosen call has a use for."""
        call, file = self._calls.chosen, self._files.chosen
        moment = call.checkpoint if call and not self._is_restoring else None
        return {
            "restore_file": bool(moment and file and file[1].what not in ("added", "advanced")),
            "take_back": bool(moment and moment.kind != "look"),
            "go_back": bool(moment),
            "search": len(self.screen_stack) == 1 and self.focused is not self._search,
            "why": bool(call and call.stop),
        }.get(action, True)

    @on(Input.Changed)
    def _list(self) -> None:
        words, project, before = self._search.value.lower().split(), self._records.project, self._calls.chosen
        calls = [call for call in self._all if call.has_losses or not self._only_losses]
        calls = [call for call in calls if not words or timeline.matches(call, words, project)]
        rows = list(looks.with_headings(calls))
        same = (
            n for n, row in enumerate(rows) if before and isinstance(row, CallRow) and row[:4] == before[:4]
        )
        self._calls.fill(rows, next(same, 0))
        count = counted(len(self._all), "call")
        share = count if len(calls) == len(self._all) else f"{len(calls):,} of {count}"
        self._calls.border_title = share + ", with losses" * self._only_losses
        self._headline.update(looks.headline(project, self._all, self.size.width))

    @on(Rows.Moved, "#calls")
    def _show_call(self) -> None:
        call = self._calls.chosen
        self._side.border_title = looks.label(call) if call else ""
        self._about.update(looks.about(call) if call else "")
        self._about.display, self._files.display = bool(call), bool(call and call.changes)
        words = self._search.value.lower().split()
        changes = call.changes if call else ()
        sought = (n for n, each in enumerate(changes) if any(w in each.version.path.lower() for w in words))
        self._files.fill([(call, change) for change in changes if call], next(sought, 0))

    @on(Rows.Moved, "#files")
    def _show_file(self) -> None:
        self.refresh_bindings()
        self._detail.update("")
        self._pane.scroll_home(animate=False)
        self._compare(self._calls.chosen, self._files.chosen)

    @work(exclusive=True, group="diff")
    async def _compare(self, call: CallRow | None, file: tuple[CallRow, FileChange] | None) -> None:
        if file is None:
            nothing = Text("No call matches. Esc shows all again." if self._all else _EMPTY)
            self._detail.update(looks.reasons(call.stop) if call and call.stop else nothing)
            return
        await asyncio.sleep(_SETTLING_SECONDS)
        self._detail.update(looks.diff(await asyncio.to_thread(self._diff, file[1])))

    def _diff(self, change: FileChange) -> list[str]:
        try:
            with self._records.opened(self._records.project, settles=False) as record:
                if self._records.broken:
                    raise self._records.broken
                lines = list(islice(comparing.compared(record, change), _MAX_DIFF_LINES + 1))
        except Exception as problem:
            return [f"({printable(str(problem))})"]
        if comparing.may_hold_passwords(change) and not (self._shows_ignored or lines[0].startswith("(")):
            return [_HIDDEN]
        if lines[_MAX_DIFF_LINES:]:
            lines[-1] = f"(only the first {_MAX_DIFF_LINES:,} lines are shown)"
        return lines

    def action_search(self) -> None:
        self._search.display = True
        self.screen.set_focus(self._search)

    @on(Input.Submitted)
    def _leave_search(self) -> None:
        self._calls.focus()
        self._search.display = bool(self._search.value)

    def action_show_all(self) -> None:
        self._search.value, self._only_losses = "", False
        self._leave_search()
        self._list()

    def action_losses(self) -> None:
        self._only_losses = not self._only_losses
        self._list()

    def action_show_ignored(self) -> None:
        self._shows_ignored = not self._shows_ignored
        self._show_file()

    def action_help(self) -> None:
        self.push_screen(Dialog("Keys", Text(_HELP)))

    def action_why(self) -> None:
        if (call := self._calls.chosen) and call.stop:
            self.push_screen(Dialog("Why it was stopped", looks.decision(call.stop)))

    def action_restore_file(self) -> None:
        if (file := self._files.chosen) and (moment := file[0].checkpoint):
            self._restore("Restore this, as it was before the call?", restores.of_change(moment, file[1]))

    def action_take_back(self) -> None:
        if (call := self._calls.chosen) and call.checkpoint:
            self._restore("Take back this call?", restores.of_call(call.checkpoint))

    def action_go_back(self) -> None:
        if (call := self._calls.chosen) and call.checkpoint:
            self._restore("Go back to all as it was before the call?", restores.of_moment(call.checkpoint))

    def action_reload(self) -> None:
        self.run_worker(self._reload(), group="reload", exclusive=True)

    async def _reload(self) -> None:
        if records := await self._off_screen(Records):
            calls = await self._off_screen(lambda: timeline.calls_of(records))
            self._records, self._all = records, self._all if calls is None else calls
            self._list()

    def _restore(self, question: str, choice: restores.Choice) -> None:
        async def run() -> None:
            try:
                await self._ask_and_restore(question, choice)
            finally:
                self._is_restoring = False
            self.refresh_bindings()

        self._is_restoring = True
        self.run_worker(run())

    async def _ask_and_restore(self, question: str, choice: restores.Choice) -> None:
        """The agent may work on while the question is open. A yes holds only for what was shown."""
        agreed = None
        while offer := await self._off_screen(lambda: restores.offered(self._records, choice)):
            if not offer.can_restore:
                self.push_screen(Dialog("Nothing to restore", looks.printed(offer.lines)))
                return
            if agreed and offer.is_like(agreed):
                outcome = await self._off_screen(lambda: restores.carried_out(self._records, offer))
                await self._reload()
                if outcome:
                    self.push_screen(Dialog("Restore", looks.printed(outcome)))
                return
            title = f"The files have changed meanwhile. {question}" if agreed else question
            if not await self.push_screen_wait(Question(title, looks.printed(offer.lines))):
                return
            agreed = offer

    async def _off_screen(self, job: Callable[[], Result]) -> Result | None:
        """A hook may hold the record's lock, and the screen answers meanwhile. None if the job has failed."""
        try:
            return await asyncio.to_thread(job)
        except Exception as problem:
            self.push_screen(Dialog("It has failed", Text(printable(str(problem)))))
            return None
