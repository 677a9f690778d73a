"""What is shown over the lists: something to read, or a question."""

from __future__ import annotations

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static


class Dialog(ModalScreen[bool]):
    KEYS = "Esc: close"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,enter,n,q", "dismiss(False)")]

    def __init__(self, title: str, text: Text) -> None:
        super().__init__()
        self._heading, self._text = title, text

    def compose(self) -> ComposeResult:
        with VerticalScroll() as frame:
            frame.border_title, frame.border_subtitle = self._heading, self.KEYS
            yield Static(self._text)


class Question(Dialog):
    """Only `y` is a yes."""

    KEYS = "y: restore   n: leave it"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,Y", "dismiss(True)")]
