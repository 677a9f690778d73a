"""The cmdlets that find files, and build and test their paths."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Data,
    Entry,
    Probe,
    String,
    collected,
    combined,
    leaves,
    not_empty,
    text,
)
from cmdguard._analysis.languages.powershell.listings import listed
from cmdguard._analysis.languages.powershell.paths import (
    drive_of,
    joined_path,
    leaf_of,
    located,
    parent_of,
    paths_in,
    temporary_file,
)
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, known, shown, unknown_name

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.binding import Bound
    from cmdguard._analysis.languages.powershell.shell import Shell
    from cmdguard._core.model import Site


def get_childitem(shell: Shell, bound: Bound, site: Site) -> None:
    shell.write(combined(lambda path: listed(shell, path, bound), bound.get("path") or NULL))


def get_item(shell: Shell, bound: Bound, site: Site) -> None:
    def entries(data: Data) -> Data:
        places = [located(shell, not_empty(path)) for path in paths_in(shell, data, bound.has_wildcards)]
        return collected([String(place) if drive_of(place) else Entry(place) for place in places])

    shell.write(combined(entries, bound.get("path") or NULL))


resolve_path = convert_path = get_item


def join_path(shell: Shell, bound: Bound, site: Site) -> None:
    """It fails on an empty parent, but takes an empty child."""

    def join(parents: Data, *children: Data) -> Data:
        names = [text(leaf) for child in children for leaf in leaves(child)]
        paths = [joined_path(not_empty(text(parent)), *names) for parent in leaves(parents) if text(parent)]
        return collected(map(String, paths))

    parts = [bound.get(name) or NULL for name in ("path", "child", "more")]
    shell.write(combined(join, *parts, *bound.rest))


def split_path(shell: Shell, bound: Bound, site: Site) -> None:
    def part(path: Value) -> Value:
        if bound.has("part"):
            return unknown_name(shown(path))
        return leaf_of(path) if bound.has("leaf") else parent_of(shell, path)

    def parts(data: Data) -> Data:
        return collected([String(part(text(leaf))) for leaf in leaves(data)])

    shell.write(combined(parts, bound.get("path") or NULL))


def test_path(shell: Shell, bound: Bound, site: Site) -> None:
    paths = paths_in(shell, bound.get("path") or NULL, wildcards=False)
    answer = Probe(shell.unknown("Test-Path").value)
    if len(paths) == 1 and not bound.get("type"):
        answer.path = known(located(shell, paths[0])) or ""
    shell.write(answer)


def new_temporaryfile(shell: Shell, bound: Bound, site: Site) -> None:
    shell.write(temporary_file(shell))
