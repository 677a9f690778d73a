"""A command's words. Most are plain text, and need nothing of `expansion.py`, which is slow to import."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import World
    from cmdguard._analysis.languages.bash.syntax.tree import Word
    from cmdguard._core.values import Value


def values_of(world: World, words: tuple[Word, ...]) -> list[Value]:
    texts = [text for word in words if (text := word.plain) is not None]
    if len(texts) == len(words) and not world.dialect:
        return list(map(world.engine.placeholders.decode, texts))
    from cmdguard._analysis.languages.bash.expansion import expand

    return expand(world, words)


def assigned_value(world: World, word: Word) -> Value:
    from cmdguard._analysis.languages.bash.expansion import expand_one

    return expand_one(world, word, "assigned")
