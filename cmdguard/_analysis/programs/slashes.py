"""The words of a program whose options start with a slash: `rd /S/Q old`, `robocopy a b /MIR /R:2`."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, after, known, known_prefix

if TYPE_CHECKING:
    from cmdguard._analysis.programs.grammar import Grammar


def options_in(word: Value, grammar: Grammar) -> list[tuple[str, str, Value]]:
    """The name, kind and attached value of each option in a word. A path may start with a slash too.

    So only what is declared, or has a colon, is an option. Git Bash needs `//s` for `/s`.
    """
    prefix = known_prefix(word)
    if not prefix.startswith(("/", "-")):
        return []
    head, colon, _ = prefix.replace("=", ":").partition(":")
    names = head[1:].removeprefix("/").lower().split("/")
    value = after(word, len(head) + 1) if colon else ()
    entries = [grammar.spellings.get("/" + name) for name in names]
    if all(entries) and (colon or known(word) is not None):
        return [(*entry, value) for entry in entries if entry]
    return [(names[0], "attached", value)] if colon and len(names) == 1 and names[0].isalpha() else []
