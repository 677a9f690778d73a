"""How a line of the log says in which way a text is read: "zsh", "powershell|bash", "typed", "destroy"."""

from __future__ import annotations

from cmdguard._core.model import Text


def dialect_of(text: Text) -> str:
    names = ["typed" if text.is_typed and name == "bash" else name for name in text.languages]
    return "|".join(names) or "destroy"


def text_in(dialect: str, source: str) -> Text:
    names = dialect.split("|")
    languages = tuple(["bash" if name == "typed" else name for name in names if name != "destroy"])
    return Text(source, languages, "typed" in names)
