"""Whether the installation is still the one that this process was started from."""

from __future__ import annotations

import ctypes
import os
import select
import sys

from cmdguard._core import places

_UNUSED = ("__pycache__", "_cli", "_ci", "install")
_FILE_EVENTS = 0x2 | 0x4  # IN_MODIFY | IN_ATTRIB
_FOLDER_EVENTS = 0x4 | 0xC0 | 0x100 | 0x200  # IN_ATTRIB | IN_MOVE | IN_CREATE | IN_DELETE


class Installation:
    """Goes by each inode's time of change, which no tool can set back."""

    def __init__(self) -> None:
        # A library is upgraded by replacing its folder, which changes the folder that holds it.
        libraries = [entry for entry in sys.path if os.path.isdir(entry)]
        tops = dict.fromkeys((places.PACKAGE, places.shipped("grammars"), places.shipped("rules")))
        folders, files = [], []
        for top in tops:
            for folder, below, names in os.walk(top):
                below[:] = [name for name in below if name not in _UNUSED]
                folders.append(folder)
                files += [os.path.join(folder, name) for name in names]
        self._watch = _watch(dict.fromkeys(files, _FILE_EVENTS) | dict.fromkeys(folders, _FOLDER_EVENTS))
        self.last_file_change_ns = max(_change_times(files))
        # No watch tells that a folder above has been moved, so the tops are always looked at.
        self._paths = [sys.executable, *libraries, *(folders + files if self._watch is None else tops)]
        self._times = _change_times(self._paths)

    def has_changed(self) -> bool:
        if self._watch is not None and select.select([self._watch], [], [], 0)[0]:
            return True
        try:
            return _change_times(self._paths) != self._times
        except OSError:
            return True


def _change_times(paths: list[str]) -> list[int]:
    return [status.st_ctime_ns for status in map(os.stat, paths)]


def _watch(events: dict[str, int]) -> int | None:
    """A descriptor that becomes readable once one of the paths has its events, where the system has that.

    Looking at each instead takes as long as judging a command does.
    """
    if sys.platform != "linux":
        return None
    library = ctypes.CDLL(None)
    watch: int = library.inotify_init1(os.O_CLOEXEC)
    if watch < 0:
        return None
    if all(library.inotify_add_watch(watch, os.fsencode(path), mask) >= 0 for path, mask in events.items()):
        return watch
    os.close(watch)
    return None
