"""For the linter alone: the ways in which a path in a script turns into another, given some bad luck."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from cmdguard._analysis.engine.context import Context, Spacing
from cmdguard._analysis.engine.emptiness import NOT_THE_AGENTS, emptied
from cmdguard._analysis.facts.searches import operands, words
from cmdguard._core.model import Access, Call, Operation
from cmdguard._core.values import (
    Piece,
    Search,
    Several,
    Value,
    comes_from,
    known,
    shown,
)
from cmdguard._core.wildcards import matches

if TYPE_CHECKING:
    from cmdguard._core.values import Test

IN_UNCALLED_FUNCTION = "a function"
"""The `via` of code in a function that the script never calls."""

_OWN_NAME = ("$0", "${0", "BASH_SOURCE")
_ARGUMENT = re.compile(r"\$[1-9@*]|\$\{[1-9]%/\}")
# Where people, and not programs, choose the names.
_DESKTOP = re.compile(r"^/(?:Volumes|media|run/media)/|(?:^|/)(?:Applications|Library)/|\.app(?:/|$)")
_AGES = ("mtime", "mmin", "newer", "since")
_NOT_BY_NAME = ("true", "take", "prune", "size", "not", *_AGES)


def sweeps(search: Search) -> bool:
    """Whether a search takes files of any name, as `-type f -mtime +10` does."""
    return _leaves_only(search.test, _NOT_BY_NAME)


def _leaves_only(test: Test, kinds: tuple[str, ...]) -> bool:
    if test[0] in ("and", "or"):
        return all(_leaves_only(operand, kinds) for operand in operands(test))
    return test[0] in kinds or (test[0] == "type" and "l" not in words(test)[1])


def _goes_by_age(test: Test) -> bool:
    return test[0] in _AGES or any(map(_goes_by_age, operands(test)))


def if_empty(access: Access, search: Search | None, cwd: Value) -> Iterator[tuple[Access, str]]:
    """What the access becomes if a variable in its path is empty, and which variable that is."""
    path = access.path
    is_broad = search is None or _leaves_only(search.test, (*_NOT_BY_NAME, "maybe"))
    if search:
        access = access._replace(extent="contents")

    def is_unlikely(piece: Piece) -> bool:
        """The script's own folder, or the root of a search for some names."""
        return not is_broad or any(name in piece.text for name in _OWN_NAME)

    for rest, culprit in emptied(path, cwd, [*filter(_is_suspect, path)], is_unlikely):
        is_tree = access.op == "delete" and access.extent == "tree"
        if not rest:
            # With no path at all, GNU find searches the working folder.
            if search and isinstance(path, Several) and (is_broad or _goes_by_age(search.test)):
                yield access._replace(path=cwd), culprit
        elif not (is_tree and shown(rest).rstrip("/").rpartition("/")[2] in (".", "..")):  # rm refuses that.
            yield access._replace(path=rest), culprit


def _is_suspect(piece: Piece) -> bool:
    return (piece.may_be_empty or comes_from((piece,), "fallback")) and not piece.traits & NOT_THE_AGENTS


def slips(access: Access, call: Call, context: Context) -> Iterator[Operation]:
    """What is wrong with the way in which a recursive change names its path."""
    path, spacing = access.path, context.spacing
    if (pattern := _fitting_parent(access)) and not any(context.env.choices("GLOBIGNORE")):
        yield Operation("lint.dot-glob", pattern)
    if access.op == "move":
        return
    if isinstance(path, Several) and (piece := _may_hold_space(path, call, spacing)):
        yield Operation("lint.split-path", f"if {piece.text} holds a space")
    elif access.op == "delete" and (halves := _split_name(call, spacing)):
        yield Operation("lint.split-path", f"since the space in `{halves}` is not quoted")


def _fitting_parent(access: Access) -> str:
    """`.*` fits `..`, which rm and mv refuse as the last part of a path, but chown, chmod and find do not."""
    *folders, name = shown(access.path).rstrip("/").split("/")
    parts = [*folders, name] if access.op == "permissions" or access.extent == "contents" else folders
    fitting = (part for part in parts if part.startswith(".") and part != ".." and matches(part, ".."))
    return next(fitting, "") if access.path[-1].kind == "glob" else ""


def _may_hold_space(path: Value, call: Call, spacing: Spacing) -> Piece | None:
    """An unquoted folder that a person chooses: an argument, an answer, or the name of a volume.

    Further down a path an argument is the name of a user, a package or the like, which holds no space.
    """
    is_called = call.site.chain()[0].via != IN_UNCALLED_FUNCTION
    is_desktop = _DESKTOP.search("".join(p.text if p.kind in ("text", "glob") else "/" for p in path))
    unquoted = {piece[:2] for piece in spacing.expanded}
    for piece in path:
        if piece[:2] not in unquoted:
            continue
        if piece.kind == "glob" and is_desktop:
            return piece._replace(text="the name")  # A loop's item.
        if piece.kind == "unknown" and not piece.traits & {"name", "script"}:
            is_argument = _ARGUMENT.fullmatch(piece.text) and is_called and _starts_with(piece, call)
            if is_argument or is_desktop or "answer" in piece.traits:
                return piece
    return None


def _starts_with(piece: Piece, call: Call) -> bool:
    return any(isinstance(word, Several) and word[0][:2] == piece[:2] for word in call.argv)


def _split_name(call: Call, spacing: Spacing) -> str:
    """Two neighbouring operands that are one name, as `Application Support/x` is."""
    for left, right in pairwise(call.argv[1:]):
        head, tail = known(left[-1:]) or "", known(right[:1]) or ""
        first, second = head.rpartition("/")[2], tail.partition("/")[0]
        if not (first[:1].isalnum() and second[:1].isalnum()):
            continue
        name = f"{first} {second}"
        if any(name in written for written in spacing.written):
            is_one = "/" in head and first.istitle() and (second[0].isdigit() or second[0].isupper())
            is_one &= shown(left).startswith("/") and ("/" in tail or bool(_DESKTOP.search(f"{head} {tail}")))
        else:
            values = [piece.text for piece in spacing.expanded if name in piece.text]
            is_folder = "/" in tail and not any(value.endswith(tail) for value in values)
            is_one = bool(values) and (is_folder or shown(left)[0] in "/$")
        if is_one and not shown(left).startswith("/tmp/"):
            return name
    return ""
