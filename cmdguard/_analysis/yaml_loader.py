"""PyYAML's loader, brought in line with YAML where the tools whose files we read follow YAML and not it."""

from __future__ import annotations

import re

import yaml


class Loader(yaml.SafeLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        after_indentation = r"(?s).+" if text.lstrip().startswith("{") else r"\S.*"
        self._scanned = re.sub(after_indentation, lambda line: line[0].replace("\t", " "), text) + "\0"

    def peek(self, index: int = 0) -> str:
        """A tab is a blank, unless it indents. The text of a scalar is taken from elsewhere, and keeps it."""
        return self._scanned[self.pointer + index]

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        """An anchor may be defined again."""
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)
        return super().compose_node(parent, index)
