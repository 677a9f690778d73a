"""Where the records lie, and the clock by which they age.

DIGEST/project      the project's path
DIGEST/journal      its versions and checkpoints
DIGEST/contents/    its copies
clock               the wall clock and the store's own, as they stood at the last tidying
grown               a byte for each 16 kB that was added since then
"""

from __future__ import annotations

import sys
import time

from cmdguard._agent.checkpoints.contents import discard, listed
from cmdguard._agent.checkpoints.versions import MEGABYTE
from cmdguard._core import places
from cmdguard._core.platform import native, os, portable
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

DAY = 86_400
_TIDY_SECONDS = 6 * 3_600
_GROWTH_UNIT = 16_384
_SPARE_BYTES = 500 * MEGABYTE  # What a save leaves free, or a twentieth of a smaller disk.


class Store:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.state = portable(places.state_dir(environ))
        self.root = os.path.join(self.state, "checkpoints-v2")
        self._clock, self._grown = os.path.join(self.root, "clock"), os.path.join(self.root, "grown")

    def folder_of(self, project: str) -> str:
        return os.path.join(self.root, places.digest(project))

    def projects(self) -> list[str]:
        found = []
        for entry in listed(self.root):
            try:
                with open(native(f"{entry.path}/project"), "rb") as file:
                    project = os.fsdecode(file.read())
            except OSError:
                continue
            if self.folder_of(project) == entry.path:
                found.append(project)
        return sorted(found)

    def name(self, project: str) -> None:
        """Make the project's folder, or mark one that was moved here as its own."""
        for folder in (self.root, self.folder_of(project), os.path.join(self.folder_of(project), "contents")):
            places.make_private_folder(native(folder))
        places.write_private(native(f"{self.folder_of(project)}/project"), os.fsencode(project))

    def remove(self, project: str) -> None:
        remove_tree(self.folder_of(project))

    def size(self, project: str | None = None) -> int:
        return size_of(self.folder_of(project) if project else self.root)

    def _last_tidying(self) -> tuple[float, float] | None:
        try:
            with open(native(self._clock), "rb", 0) as file:
                wall, steady = map(float, file.read().split())
        except (OSError, ValueError):
            return None
        return wall, steady

    def now(self, max_days: int) -> float:
        """The store's time never goes back, and one jump of the wall clock takes at most half a lifetime."""
        wall, steady = self._last_tidying() or (time.time(), 0)
        return steady + min(max(time.time() - wall, 0), max(max_days * DAY / 2, _TIDY_SECONDS))

    def needs_tidying(self, max_bytes: int) -> bool:
        last = self._last_tidying()
        if last is None or not 0 <= time.time() - last[0] < _TIDY_SECONDS:
            return True
        return os.path.exists(self._grown) and os.path.getsize(self._grown) * _GROWTH_UNIT > max_bytes // 10

    def note_tidying(self, max_days: int) -> None:
        places.write_private(native(self._clock), b"%f %f" % (time.time() - 1e-3, self.now(max_days)))
        discard(self._grown)

    def note_growth(self, size: int) -> None:
        """Before the bytes are written, so that a killed save counts too."""
        with open(os.open(self._grown, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab", 0) as file:
            file.write(bytes(size // _GROWTH_UNIT + 1))

    def free_bytes(self) -> int:
        if sys.platform == "win32":
            import shutil  # Too slow an import for where there is another way.

            total, _, free = shutil.disk_usage(native(self.root))
        else:
            disk = os.statvfs(self.root)
            total, free = disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize
        # Some network file systems report no size at all.
        return free - min(_SPARE_BYTES, total // 20) if total else sys.maxsize


def on_disk(size: int) -> int:
    return -(-size // 4_096) * 4_096


def size_of(folder: str) -> int:
    total = 0
    for entry in listed(folder):
        try:
            is_folder = entry.is_dir(follow_symlinks=False)
            total += size_of(entry.path) if is_folder else on_disk(entry.stat().st_size)
        except FileNotFoundError:
            pass
    return total


def remove_tree(folder: str) -> None:
    import shutil

    shutil.rmtree(native(folder), ignore_errors=True)
