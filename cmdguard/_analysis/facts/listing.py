"""Which files on this machine's disk a glob or a filter selects."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.filters import operands
from cmdguard._analysis.facts.inspection import RealPath
from cmdguard._core.limits import MAX_SEARCHED_ENTRIES
from cmdguard._core.platform import WINDOWS, os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import folded
from cmdguard._core.wildcards import is_pattern, matches

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._core.values import Search

    Status = Callable[[tuple[str, ...]], list[tuple[str, str, bool]]]


class _Lister:
    def __init__(self) -> None:
        self._seen = 0

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        found = []
        try:
            with os.scandir(folder) as listing:
                for entry in listing:
                    found.append(entry)
                    if self._seen + len(found) > MAX_SEARCHED_ENTRIES:
                        raise Unavailable(f"it would take a look at more than {MAX_SEARCHED_ENTRIES:,} files")
        except OSError:
            pass  # What we cannot list, the command cannot either.
        self._seen += len(found)
        return found


def expand_glob(pattern: str) -> list[str]:
    """Like the standard library's glob, but bounded, and with bash's bracket expressions."""
    lister, paths, segment = _Lister(), [""], ""
    for segment in filter(None, pattern.split("/")):
        if segment == "**":
            # Bash needs globstar for this, but zsh and other languages do not.
            for path in paths:
                paths += [
                    e.path for e in lister.entries(path or "/") if e.name[0] != "." and not e.is_symlink()
                ]
        elif is_pattern(segment):
            fold = folded if WINDOWS else str  # Elsewhere a shell's patterns heed case on any disk.
            paths = [
                f"{path}/{entry.name}"
                for path in paths
                for entry in lister.entries(path or "/")
                if matches(fold(segment), fold(entry.name)) and (segment[0] in ".@" or entry.name[0] != ".")
            ]
        else:
            paths = [f"{path}/{segment}" for path in paths]
    if pattern.endswith("/"):
        return sorted(filter(os.path.isdir, paths))
    return sorted(paths if is_pattern(segment) and segment != "**" else filter(os.path.lexists, paths))


def select(root: str, search: Search, skip: tuple[str, ...], status: Status) -> list[str]:
    spelled, least, greatest, test = search
    lister, selected, skipped = _Lister(), [], frozenset(skip)
    pending = [(root, spelled, os.path.isdir(root), 0)] if os.path.lexists(root) else []
    changed: dict[str, str] = {}
    if test[0] == "and" and test[1:] and (first := operands(test)[0])[0] == "git":
        changed = {path: state for path, state, _ in status((root,)) if state in first[1:]}
        pending = [(path, spelled + path[len(root) :], False, least) for path in changed]
    while pending:
        path, printed, is_folder, depth = pending.pop()
        visit = RealPath(path, printed, is_folder, changed.get(path, ""))
        if depth >= least:
            visit.run(test, certain=True)
        if visit.taken:
            selected.append(path)
        if is_folder and depth < greatest and not visit.pruned and (not depth or visit.name not in skipped):
            above = printed.rstrip("/")
            pending += [
                (entry.path, f"{above}/{entry.name}", entry.is_dir(follow_symlinks=False), depth + 1)
                for entry in lister.entries(path)
            ]
    return sorted(selected)
