"""What differs in a script that will run elsewhere and later: `cd`, `source`, and the parts not reached."""

from __future__ import annotations

from cmdguard._analysis.engine.hazards import IN_UNCALLED_FUNCTION
from cmdguard._analysis.facts.linted import LintedFacts
from cmdguard._analysis.languages.bash.lookup import value_of
from cmdguard._analysis.languages.bash.shell import World
from cmdguard._analysis.languages.bash.state import (
    ARGUMENTS,
    CWD,
    GIVEN,
    INHERITED,
    Binding,
    Outcome,
    State,
    merge_all,
)
from cmdguard._analysis.languages.bash.subshells import run_to_exit
from cmdguard._analysis.languages.bash.syntax.tree import Node, Unreadable, Word
from cmdguard._core.model import UNKNOWN_NAME, Site
from cmdguard._core.paths import absolute
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Origin, Several, Value, known, unknown

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import Scope, Shell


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


def run_unreached(shell: Shell, root: Node, start: State, ending: Outcome, scope: Scope) -> None:
    _run_uncalled(shell, merge_all(ending))
    # What lies behind `DRY_RUN=1` or `exit` is an edit away from running. Only its own words count.
    state = start.bind(CWD, Binding((unknown("$PWD", may_be_empty=False),)))
    nodes: list[object] = [root]
    for node in nodes:
        if isinstance(node, tuple) and not isinstance(node, Word | Unreadable):
            if isinstance(node, Node) and id(node) not in shell.reached:
                run_to_exit(shell, node, state, scope._replace(followed=True))
            nodes += node


def _run_uncalled(shell: Shell, end: State | None) -> None:
    """Something else may source the file and call these."""
    while shell.uncalled:
        body, defined, scope = shell.uncalled.pop(next(iter(shell.uncalled)))
        if scope.file:
            continue  # A sourced file is linted by itself.
        scope = scope._replace(
            via=IN_UNCALLED_FUNCTION, returns=[], local_names=[], tested=False, capturing=False, outer=None
        )
        run_to_exit(shell, body, (end or defined).bind(ARGUMENTS, INHERITED).bind(GIVEN, INHERITED), scope)
        shell.uncalled.pop(id(body), None)
