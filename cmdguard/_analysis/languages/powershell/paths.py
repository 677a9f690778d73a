"""Paths as cmdlets read them: either separator, `~`, wildcards, and drives that hold no files."""

from __future__ import annotations

import posixpath

from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.data import Data, DiskItem, String, leaves, not_empty, text
from cmdguard._analysis.windows.environment import rooted, with_slashes
from cmdguard._core.paths import join_paths, split_path, under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    after,
    compact,
    is_certain,
    known_prefix,
    literal,
    shown,
    split_all,
    unknown_name,
    word_pattern,
)

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.shell import Shell

_REGISTRY = ("hkcu", "hklm", "hkcr", "hku", "hkcc", "registry")


def drive_of(path: Value) -> str:
    """`env` of `Env:DEBUG`, or `registry`. It is empty for a file's path."""
    name, colon, _ = known_prefix(path)[:80].partition(":")
    name = name.lower().removeprefix("microsoft.powershell.core/")
    if not (colon and len(name) > 1 and name.isalnum()):
        return ""
    return "registry" if name in _REGISTRY else name


def spelled(shell: Shell, path: Value, wildcards: bool = False) -> Value:
    path = rooted(shell.cwd, path)
    prefix = known_prefix(path)
    if prefix[:2] == "~/" or path == literal("~"):
        path = with_slashes(text(variables.read(shell, "HOME"))) + after(path, 1)
    elif drive_of(path) == "filesystem":
        path = after(path, prefix.index(":") + 2)
    elif drive_of(path) == "temp":
        path = with_slashes(text(variables.read(shell, "env:TEMP"))) + literal("/") + after(path, 5)
    if wildcards and not prefix.startswith("//?/"):
        patterns = [word_pattern(p.text) if p.kind == "text" and not p.may_be_empty else (p,) for p in path]
        return compact([piece for pattern in patterns for piece in pattern])
    return compact(path)


def located(shell: Shell, path: Value, wildcards: bool = False) -> Value:
    """The whole path, from the current location."""
    path = spelled(shell, path, wildcards)
    if drive_of(path):
        return path
    whole = compact(under(shell.cwd, path or literal(".")))
    if is_certain(whole) and not shown(whole).startswith("//"):
        return literal(posixpath.normpath(shown(whole)))
    return whole


def paths_in(shell: Shell, data: Data, wildcards: bool) -> list[Value]:
    """Each path that an argument holds. The text of a file is a path on each line."""
    found = []
    for leaf in leaves(data):
        value = text(leaf)
        if isinstance(leaf, DiskItem):
            found.append(value)
        elif len(value) == 1 and value[0].kind == "contents" and shell.engine.disk.kind(value[0].text):
            lines = [line for each in shell.engine.disk.texts(value)[0] for line in split_all(each, "\r\n")]
            found += [spelled(shell, line, wildcards) for line in lines]
        elif value:
            found.append(spelled(shell, value, wildcards))
    return found


def joined_path(*parts: Value) -> Value:
    return join_paths(map(with_slashes, parts))


def halves_of(path: Value) -> tuple[Value, Value] | None:
    """The parent and the last name, where the last separator is known. One at the end does not count."""
    path = compact(with_slashes(path))
    if path and path[-1].kind in ("text", "glob"):
        path = (*path[:-1], path[-1]._replace(text=path[-1].text.rstrip("/")))
    return split_path(path)


def parent_of(shell: Shell, path: Value) -> Value:
    if halves := halves_of(path):
        return halves[0]
    if len(path) == 1 and (listing := path[0].listing):
        is_flat = listing.filter.greatest_depth == 1
        return listing.root if is_flat else joined_path(listing.root, unknown_name(shown(path)))
    return not_empty(shell.derived(f"the parent of {shown(path)}", String(path)).value)


def leaf_of(path: Value) -> Value:
    halves = halves_of(path)
    return halves[1] if halves else unknown_name(shown(path))


def temporary_file(shell: Shell) -> DiskItem:
    folder = text(variables.read(shell, "env:TEMP"))
    return DiskItem(joined_path(not_empty(folder), literal(f"tmp{shell.engine.disk.fresh_name()}")))
