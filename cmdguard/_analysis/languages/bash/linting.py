"""What differs in a script that will run elsewhere and later: `cd`, `source`, and the parts not reached."""

from __future__ import annotations

from itertools import groupby

from cmdguard._analysis.engine.hazards import IN_UNCALLED_FUNCTION
from cmdguard._analysis.facts.linted import LintedFacts
from cmdguard._analysis.languages.bash.lookup import value_of
from cmdguard._analysis.languages.bash.shell import World
from cmdguard._analysis.languages.bash.state import (
    ARGUMENTS,
    CWD,
    DECLARATIONS,
    GIVEN,
    INHERITED,
    Binding,
    Outcome,
    State,
    merge_all,
)
from cmdguard._analysis.languages.bash.subshells import run_to_exit
from cmdguard._analysis.languages.bash.syntax import tree
from cmdguard._analysis.languages.bash.syntax.tree import Node, Unreadable, Word
from cmdguard._core.model import UNKNOWN_NAME, Construct, Site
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


def as_items(world: World, name: str, values: list[Value]) -> list[Value]:
    """`for name in $@` has split the arguments, so `$name` is no longer one that may hold a space."""
    split = {piece for piece in world.spacing.expanded if piece.text in ("$@", "$*")}
    return [type(v)(p._replace(text=f"${name}") if p in split else p for p in v) for v in values]


def run_unreached(shell: Shell, root: Node, start: State, ending: Outcome, scope: Scope) -> None:
    _outline(root, scope.source, shell.engine.constructs)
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


def _outline(node: tuple[object, ...], source: str, found: list[Construct]) -> tuple[int, int] | None:
    """Add the constructs in a node to `found`, and return the span of its words."""
    children = (*node.branches, node.otherwise) if isinstance(node, tree.If) else node
    parts = [part for part in children if isinstance(part, tuple) and type(part) is not tree.Text]
    spans = [span for part in parts if part and (span := _outline(part, source, found))]
    if isinstance(node, Word | tree.Simple):
        spans = [(node.start, node.end)]
    if not spans:
        return None
    start, end = spans[0][0], spans[-1][1]
    if isinstance(node, tree.Function):
        found.append(Construct("function", node.name, start, end))
    elif isinstance(node, tree.CaseArm):
        found.append(Construct("arm", source[start : node.patterns[-1].end], start, end))
    elif isinstance(node, tree.If):
        for (test, _), span in zip(node.branches, spans, strict=False):
            if isinstance(test, tree.Test) or (isinstance(test, tree.Simple) and tree.name_of(test) == "["):
                found.append(Construct("arm", source[test.start : test.end], *span))
    elif isinstance(node, tree.Pipeline):
        for _, neighbours in groupby(node.stages, type):  # A loop that is piped into is none of it.
            if stages := [stage for stage in neighbours if isinstance(stage, tree.Simple)]:
                found.append(Construct("pipeline", "", stages[0].start, stages[-1].end))
    elif isinstance(node, tree.Simple | tree.For | Word):
        found += [Construct("assignment", name, start, end) for name in _given_a_value(node)]
    return start, end


def _given_a_value(node: tree.Simple | tree.For | Word) -> list[str]:
    """`${name:?}` counts, since nothing after it sees the variable empty."""
    if isinstance(node, tree.For):
        return [node.name]
    if isinstance(node, Word):
        parameters = [part for part in node.parts if isinstance(part, tree.Parameter)]
        return [each.name for each in parameters if each.operator.lstrip(":") in ("=", "?")]
    names = [each.name for each in node.assignments if not _is_blank(each.value.parts)]
    command = tree.name_of(node)
    for word in node.words[1:] if command in (*DECLARATIONS, "read", "eval") else ():
        if word.parts and isinstance(first := word.parts[0], tree.Text):
            name, _, text = first.text.partition("=")
            if command == "read" or text or not _is_blank(word.parts[1:]):
                names.append(name)
    return names


def _is_blank(parts: tuple[tree.Part, ...]) -> bool:
    return all(isinstance(part, tree.Text) and not part.text for part in parts)
