"""A list with a cursor. Textual's own lists measure every row; this one draws only those in sight."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

Item = TypeVar("Item")


class Rows(ScrollView, Generic[Item], can_focus=True):
    """A row that is a `Text` is a heading, and the cursor skips it."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"rows--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", show=False),
        Binding("down,j", "step(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "jump(-1)", show=False),
        Binding("end", "jump(1)", show=False),
        Binding("left", "app.focus_previous", show=False),
        Binding("right,enter", "app.focus_next", show=False),
    ]

    class Moved(Message):
        def __init__(self, control: ScrollView) -> None:
            super().__init__()
            self._control = control

        @property
        def control(self) -> ScrollView:
            return self._control

    def __init__(self, draw: Callable[[Item, int], Text], id: str) -> None:
        """`draw` is given an item and the width."""
        super().__init__(id=id)
        self._draw = draw
        self._rows: Sequence[Item | Text] = ()
        self._cursor = 0

    @property
    def chosen(self) -> Item | None:
        row = self._rows[self._cursor] if self._rows else None
        return None if isinstance(row, Text) else row

    def fill(self, rows: Sequence[Item | Text], cursor: int = 0) -> None:
        self._rows = rows
        self.virtual_size = Size(0, len(rows))
        self._go(cursor, 1)
        self.call_after_refresh(self._reveal)

    def action_step(self, count: int) -> None:
        self._go(self._cursor + count, 1 if count > 0 else -1)

    def action_page(self, direction: int) -> None:
        self.action_step(direction * max(self.size.height - 1, 1))

    def action_jump(self, direction: int) -> None:
        self.action_step(direction * len(self._rows))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self._go(self.scroll_offset.y + offset.y, 1)

    def _go(self, row: int, direction: int) -> None:
        """A heading is always followed by an item."""
        row = max(min(row, len(self._rows) - 1), 0)
        if self._rows and isinstance(self._rows[row], Text):
            row += direction if row else 1
        self._cursor = row
        self._reveal()
        self.refresh()
        self.post_message(self.Moved(self))

    def _reveal(self) -> None:
        """With the row above, which may be its heading."""
        self.scroll_to_region(Region(0, max(self._cursor - 1, 0), 1, 2), animate=False, immediate=True)

    def render_line(self, y: int) -> Strip:
        number, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        if number >= len(self._rows):
            return Strip.blank(width, self.rich_style)
        row = self._rows[number]
        text = Text.assemble(row if isinstance(row, Text) else self._draw(row, width))
        text.truncate(width, overflow="ellipsis", pad=True)
        style = self.get_component_rich_style("rows--cursor") if number == self._cursor else self.rich_style
        return Strip(text.render(self.app.console)).apply_style(style).crop(0, width)
