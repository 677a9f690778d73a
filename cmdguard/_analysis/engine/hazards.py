"""For the linter alone: the ways in which a path in a script turns into another, given some bad luck."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from cmdguard._analysis.facts.searches import operands, words
from cmdguard._core.model import Access, Call, Operation
from cmdguard._core.values import (
    Piece,
    Search,
    Several,
    Value,
    compact,
    known,
    literal,
    paths_behind,
    shown,
)
from cmdguard._core.wildcards import matches

if TYPE_CHECKING:
    from cmdguard._core.values import Test

IN_UNCALLED_FUNCTION = "a function"
"""The `via` of code in a function that the script never calls."""

_MOST_SUSPECTS = 8
_OWN_FOLDER = re.compile(r"\$\{?0|BASH_SOURCE")
_ARGUMENT = re.compile(r"\$[1-9@*]")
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
    """What the access becomes if a variable in its path is empty, or all are, and which variable that is."""
    path = access.path
    suspects = [piece for piece in path if _is_suspect(piece)]
    is_broad = search is None or _leaves_only(search.test, (*_NOT_BY_NAME, "maybe"))
    if search:
        access = access._replace(extent="contents")
    for gone in [[piece] for piece in suspects[:_MOST_SUSPECTS]] + ([suspects] if suspects[1:] else []):
        rest = compact(
            kept for piece in path for kept in (_in_place_of(piece) if piece in gone else (piece,))
        )
        text = shown(rest)
        if not rest:
            # With no path at all, GNU find searches the working folder.
            if search and isinstance(path, Several) and (is_broad or _goes_by_age(search.test)):
                yield access._replace(path=cwd), gone[0].text
            continue
        if (
            access.op == "delete"
            and access.extent == "tree"
            and text.rstrip("/").rpartition("/")[2] in (".", "..")
        ):
            continue  # rm refuses it.
        # A value that is known unless something failed, or a search for some names, counts only from the top.
        if (gone[0].kind == "text" or _OWN_FOLDER.search(gone[0].text) or not is_broad) and text.strip("/*."):
            continue
        if rest[0].kind in ("text", "glob") and not text.startswith("/"):
            rest = cwd + literal("/") + rest
        yield access._replace(path=rest), "its variable" if gone[0].kind == "text" else gone[0].text


def _is_suspect(piece: Piece) -> bool:
    is_folder = any(origin.source == "fallback" for origin in piece.origins)
    return (piece.may_be_empty or is_folder) and not piece.traits & {"script", "override"}


def _in_place_of(piece: Piece) -> Value:
    """After `cd $DIR`, an empty DIR has led somewhere. `$(cd $DIR && pwd)` may also be nothing at all."""
    return () if piece.may_be_empty else literal("".join(paths_behind((piece,), "fallback")[:1]))


def slips(access: Access, call: Call) -> Iterator[Operation]:
    """What is wrong with the way in which a recursive change names its path."""
    path = access.path
    if pattern := _fitting_parent(access):
        yield Operation("lint.dot-glob", pattern)
    if access.op == "move":
        return
    if isinstance(path, Several) and (piece := _may_hold_space(path, call)):
        yield Operation("lint.split-path", f"if {piece.text} holds a space")
    elif access.op == "delete" and (halves := _split_name(call)):
        yield Operation("lint.split-path", f"since the space in `{halves}` is not quoted")


def _fitting_parent(access: Access) -> str:
    """`.*` fits `..`, which rm and mv refuse as the last part of a path, but chown, chmod and find do not."""
    *folders, name = shown(access.path).rstrip("/").split("/")
    parts = [*folders, name] if access.op == "permissions" or access.extent == "contents" else folders
    fitting = (part for part in parts if part.startswith(".") and part != ".." and matches(part, ".."))
    return next(fitting, "") if access.path[-1].kind == "glob" else ""


def _may_hold_space(path: Value, call: Call) -> Piece | None:
    """An unquoted part that comes from a person: an argument, an answer, or the name of a volume."""
    is_called = call.site.chain()[0].via != IN_UNCALLED_FUNCTION
    around = "".join(piece.text if piece.kind in ("text", "glob") else "/" for piece in path)
    for piece in path:
        if piece.kind == "glob" and _DESKTOP.search(around) and "*" not in call.site.text:
            return piece._replace(text="the name")  # A loop's item.
        if piece.kind != "unknown" or piece.traits & {"name", "script"} or not _is_unquoted(call.site.text):
            continue
        if (
            (_ARGUMENT.fullmatch(piece.text) and is_called)
            or _DESKTOP.search(around)
            or _is_answer(piece, call)
        ):
            return piece
    return None


def _is_unquoted(command: str) -> bool:
    """A glob after a quoted variable makes several words too, but no word is split."""
    return "$" in re.sub(r"""(?s)"(?:[^"\\]|\\.)*+"|'[^']*'""", "", command)


def _is_answer(piece: Piece, call: Call) -> bool:
    name = re.escape(piece.text.lstrip("$"))
    return bool(re.search(rf"(?m)^[ \t]*read\b[^\n<]* {name}[ \t]*$", call.site.source[-200_000:]))


def _split_name(call: Call) -> str:
    """Two neighbouring operands that are one name, as `Application Support/x` is."""
    written = call.site.text
    for left, right in pairwise(call.argv[1:]):
        head, tail = known(left[-1:]) or "", known(right[:1]) or ""
        first, second = head.rpartition("/")[2], tail.partition("/")[0]
        if not (first[:1].isalnum() and second[:1].isalnum()):
            continue
        name = f"{first} {second}"
        if name in written:
            is_one = "/" in head and first.istitle() and (second[0].isdigit() or second[0].isupper())
            is_one &= shown(left).startswith("/") and ("/" in tail or bool(_DESKTOP.search(f"{head} {tail}")))
        else:
            is_folder = "/" in tail and re.search(r"\$\{?\w+\}?/", written)
            is_one = name in call.site.source and bool(is_folder or shown(left)[0] in "/$")
        if is_one and not shown(left).startswith("/tmp/"):
            return name
    return ""
