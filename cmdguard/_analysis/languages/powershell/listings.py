"""`Get-ChildItem`, and the tests by which a script narrows what it lists."""

from __future__ import annotations

from cmdguard._analysis.facts import ANY_DEPTH
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Data,
    DiskItem,
    String,
    collected,
    combined,
    leaves,
    plain,
    text,
)
from cmdguard._analysis.languages.powershell.operators import literal_pattern
from cmdguard._analysis.languages.powershell.paths import drive_of, halves_of, located, paths_in
from cmdguard._analysis.languages.powershell.syntax import tree
from cmdguard._analysis.languages.powershell.variables import key_of
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Listing, Piece, Search, Value, known, literal, shown, traits_of
from cmdguard._core.wildcards import escape, is_pattern

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.binding import Bound
    from cmdguard._analysis.languages.powershell.shell import Shell
    from cmdguard._core.values import Test

MAYBE: Test = ("maybe",)
_SHAPES = {"name": ("iname", ""), "extension": ("iname", "*"), "fullname": ("ipath", "")}
_COMPARISONS = ("eq", "in", "like", "match")


def listed(shell: Shell, paths: Data, bound: Bound) -> Data:
    """With an empty path, `Get-ChildItem` lists the current folder."""
    deepest = ANY_DEPTH if bound.has("recurse") else 1
    if depth := bound.get("depth"):
        number = plain(depth) or ""
        deepest = int(number) + 1 if number.isdecimal() and len(number) < 4 else ANY_DEPTH
    tests = name_tests(bound)
    tests += [("type", kind) for flag, kind in (("directory", "d"), ("file", "f")) if bound.has(flag)]
    if bound.has("hidden") or bound.get("attributes"):
        tests.append(MAYBE)
    found: list[Data] = []
    for path in paths_in(shell, paths, bound.has_wildcards) or [literal(".")]:
        place = located(shell, path)
        if drive_of(place):
            found.append(String(place + literal("/*")))
        elif shell.engine.disk.kind(known(place) or "/") == "file":
            found.append(DiskItem(place))
        else:
            found.append(DiskItem(searched(place, tests, deepest)))
    return collected(found)


def name_tests(bound: Bound) -> list[Test]:
    """What `-Filter`, `-Include` and `-Exclude` ask for."""
    tests: list[Test] = []
    for option in ("filter", "include", "exclude"):
        patterns = [plain(leaf) for leaf in leaves(bound.get(option) or NULL)]
        if patterns:
            test: Test = ("or", *[_named(pattern) for pattern in patterns])
            tests.append(("not", test) if option == "exclude" else test)
    return tests


def _named(pattern: str | None) -> Test:
    return MAYBE if pattern is None else ("true",) if pattern in ("*", "*.*") else ("iname", pattern)


def searched(place: Value, tests: list[Test], deepest: int) -> Value:
    """What lies below a folder. A wildcard in the last name is one more test, at every depth."""
    parent, name = halves_of(place) or ((), ())
    if parent and any(piece.kind == "glob" for piece in name):
        place, tests = parent, [_named(known(name)), *tests]
    listing = Listing(place, Search(shown(place), 1, deepest, ("and", *tests, ("take",))))
    return (Piece("listing", f"{shown(place)}/*", listing=listing, traits=traits_of(place) - {"name"}),)


def narrowed(data: Data, test: Test) -> Data:
    """The data, with each listing in it kept to what passes the test."""

    def narrow(item: Data) -> Data:
        if not isinstance(item, String) or len(item.value) != 1 or (listing := item.value[0].listing) is None:
            return item
        search = listing.filter
        steps = search.test[1:] if search.test[0] == "and" else (search.test,)
        if steps[-1:] != (("take",),):
            return item
        search = search._replace(test=("and", *steps[:-1], test, ("take",)))
        return type(item)((item.value[0]._replace(listing=listing._replace(filter=search)),))

    return combined(lambda each: collected(map(narrow, leaves(each))), data)


def is_listing(data: Data) -> bool:
    return any(isinstance(leaf, String) and leaf.value and leaf.value[0].listing for leaf in leaves(data))


def test_of(shell: Shell, node: tree.Expression | None, subject: str) -> Test:
    """A condition on the file in the variable `subject`, such as `$_.Name -like '*.pyc'`."""
    if isinstance(node, tree.Group) and len(node.body) == 1:
        return test_of(shell, tree.lone_expression(node.body[0]), subject)
    if isinstance(node, tree.Unary) and node.operator in ("-not", "!"):
        return ("not", test_of(shell, node.operand, subject))
    if _property(node, subject) == "psiscontainer":
        return ("type", "d")
    if not isinstance(node, tree.Binary):
        return MAYBE
    if node.operator in ("-and", "-or"):
        return (node.operator[1:], test_of(shell, node.left, subject), test_of(shell, node.right, subject))
    operator, left, right = node.operator[1:], node.left, node.right
    if operator.endswith("contains"):
        operator, left, right = operator.replace("contains", "in"), right, left
    name = _property(left, subject)
    return comparison(name, operator, shell.evaluate(right)) if name and _is_constant(right) else MAYBE


def _property(node: tree.Expression | None, subject: str) -> str:
    if isinstance(node, tree.Member) and node.arguments is None and isinstance(node.name, tree.Text):
        if isinstance(node.target, tree.Variable) and key_of(node.target.name) == subject:
            return node.name.text.lower()
    return ""


def _is_constant(node: tree.Expression | None) -> bool:
    """Whether evaluating it once more runs nothing."""
    if isinstance(node, tree.Group):
        return all(_is_constant(tree.lone_expression(statement)) for statement in node.body)
    if isinstance(node, tree.Array):
        return all(map(_is_constant, node.items))
    return isinstance(node, tree.Text | tree.Variable)


def comparison(name: str, operator: str, operand: Data) -> Test:
    """The test for `$_.name -operator operand`."""
    if name == "psiscontainer" and not operator:
        return ("type", "d")
    positive = "eq" if operator == "ne" else operator.removeprefix("not")
    texts = [plain(operand)] if positive != "in" else [plain(leaf) for leaf in leaves(operand)]
    if name not in _SHAPES or positive not in _COMPARISONS:
        return MAYBE
    kind, lead = _SHAPES[name]
    tests: list[Test] = []
    for each in texts:
        for pattern in _patterns(positive, each):
            is_exact = pattern is not None and not (lead and is_pattern(pattern))
            tests.append((kind, lead + pattern) if pattern is not None and is_exact else MAYBE)
    return ("or", *tests) if positive == operator else ("not", ("or", *tests))


def _patterns(operator: str, operand: str | None) -> list[str | None]:
    """The wildcard patterns that say the same. None for one that cannot be said so."""
    if operand is None:
        return [None]
    if operator != "match":
        return [operand.replace("\\", "/") if operator == "like" else escape(operand.replace("\\", "/"))]
    head, opener, rest = operand.replace("[\\\\/]", "/").replace("[/\\\\]", "/").partition("(")
    choices, _, tail = rest.partition(")")
    branches = [head + choice + tail for choice in choices.split("|")] if opener else head.split("|")
    found: list[str | None] = []
    for branch in branches:
        core = literal_pattern(branch.removeprefix("^").removesuffix("$"))
        lead, trail = "" if branch.startswith("^") else "*", "" if branch.endswith("$") else "*"
        found.append(lead + escape(core.replace("\\", "/")) + trail if core else None)
    return found


def filtered(shell: Shell, path: Value, bound: Bound) -> Value:
    """What `Remove-Item PATH -Include ...` and the like act on."""
    tests = name_tests(bound)
    if path[0].listing:
        return text(narrowed(DiskItem(path), ("and", *tests)))
    place = located(shell, path)
    is_inclusive = bound.get("include") or bound.get("filter")
    if shell.engine.disk.kind(known(place) or "/") == "file":
        return place
    # `-Exclude` spares names only at the top: a folder that it does not name goes whole.
    return searched(place, tests, ANY_DEPTH if bound.has("recurse") and is_inclusive else 1)
