"""Where `cd` and `source` are read differently in a script that will run elsewhere and later."""

from __future__ import annotations

from cmdguard._analysis.facts.linted import LintedFacts
from cmdguard._analysis.languages.bash.lookup import value_of
from cmdguard._analysis.languages.bash.world import World
from cmdguard._core.model import UNKNOWN_NAME, Site
from cmdguard._core.paths import absolute
from cmdguard._core.values import Origin, Several, Value, known

_COMMENTS_SEEN = 500  # Characters before a `source`, where a directive may stand.


def with_fallback(world: World, path: Value) -> Value:
    """`cd $DIR` goes home if DIR is empty, and `cd "$DIR"` stays where it is. Both succeed."""
    if not path or path[0].kind == "text" or not path[0].may_be_empty:
        return path
    first, place = path[0], ""
    if not path[1:]:
        if isinstance(path, Several):
            place = known(value_of(world, "HOME")) or ""
        elif first.text.lstrip("$").isidentifier():
            place = known(world.cwd) or ""
        if not place:
            return path
    return (first._replace(origins=first.origins | {Origin("fallback", place)}), *path[1:])


def sourced(world: World, operand: Value, site: Site) -> str:
    """The repository's file that is meant, unless the script has itself written one there."""
    place, facts = absolute(world.cwd, operand), world.engine.disk.facts
    if not isinstance(facts, LintedFacts) or (place and world.engine.disk.kind(place)):
        return ""
    spelled = "".join(piece.text if piece.kind == "text" else UNKNOWN_NAME for piece in operand)
    comments = site.source[max(site.start - _COMMENTS_SEEN, 0) : site.start]
    return facts.sourced(site.file, spelled, comments)
