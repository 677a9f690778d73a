"""The operations that a table gives by `manages` and `does`, unless it `spares` the call."""

from __future__ import annotations

from cmdguard._core.model import UNKNOWN_NAME, Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known, shown
from cmdguard._core.wildcards import matches, matches_sequence

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cmdguard._analysis.programs.arguments import Arguments
    from cmdguard._analysis.programs.grammar import Phrase

_REHEARSALS = ("dry-run", "dryrun", "dry_run", "what-if", "whatif")
_OFF = ("false", "0", "no", "none")


def is_rehearsal(found: Arguments) -> bool:
    """Whether the call only shows what it would do, or which version it is."""
    if not found.operands and [name for name, _ in found.options] == ["version"]:
        return True
    return any(name in _REHEARSALS and shown(value).lower() not in _OFF for name, value in found.options)


def operations(found: Arguments) -> Iterator[Operation]:
    if is_rehearsal(found):
        return
    operands = [UNKNOWN_NAME if text is None else text for text in map(known, found.operands)]
    for depth, level in enumerate(found.levels, 1):
        words = found.words[depth:] + operands
        if words[:1] == ["help"] or any(_fits(phrase, words, found) for phrase in level.spares):
            continue
        subject = " ".join(map(shown, found.operands))
        named = dict.fromkeys(operation for operation, phrase in level.does if _fits(phrase, words, found))
        yield from (Operation(operation, subject) for operation in named)
        if level.manages and not named:
            from cmdguard._analysis.programs.verbs import deed

            if (said := deed(words)) and said.deletes:
                yield Operation(_deletion(level.manages, said.nouns), said.thing)


def _deletion(family: str, nouns: tuple[str, ...]) -> str:
    """Whatever else a program keeps, its snapshots are backups."""
    return "backup.delete" if nouns[-1:] in (("snapshot",), ("backup",)) else f"{family}.delete"


def _fits(phrase: Phrase, words: list[str], found: Arguments) -> bool:
    return matches_sequence((*phrase.words, "**"), words, _fits_word) and all(
        any(name in names and _fits_word(pattern or "*", shown(value)) for name, value in found.options)
        for names, pattern in phrase.options
    )


def _fits_word(pattern: str, word: str) -> bool:
    return any(matches(choice, word.lower()) for choice in pattern.split("|"))
