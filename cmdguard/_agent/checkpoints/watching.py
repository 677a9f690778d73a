"""Hints, from inotify, about where a work tree has changed. Wherever there is a doubt, there is no hint.

Linux queues an event before the write that caused it returns. So once the queue is drained, the hints cover
every change that was made before the call came.
"""

from __future__ import annotations

import re
from collections.abc import Container
from contextlib import suppress

from inotify_simple import INotify, flags

from cmdguard._core.platform import os
from cmdguard._core.wildcards import is_within

_EVENTS = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE
_EVENTS |= flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF
_MASK = _EVENTS | flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK
_UPSETS = int(flags.ISDIR | flags.DELETE_SELF | flags.MOVE_SELF | flags.UNMOUNT)
_IGNORED, _OVERFLOW = int(flags.IGNORED), int(flags.Q_OVERFLOW)
# On any other, such as NFS or a virtual machine's shared folder, someone else may write unseen.
_LOCAL_DISKS = frozenset("ext2 ext3 ext4 xfs btrfs bcachefs zfs f2fs jfs tmpfs overlay ecryptfs".split())
_MAX_FOLDERS = 40_000  # The user's editor needs watches too.
_MAX_HINTS = 1_000


class Watcher:
    def __init__(self) -> None:
        self._inotify: INotify | None = None
        self._folders: dict[int, tuple[str, str]] = {}  # For each watch, the work tree and the folder.
        self._hints: dict[str, set[str]] = {}  # For the trees that are in step.
        self._watched: dict[str, tuple[int, frozenset[str]]] = {}  # Its top's inode, and what is left out.
        self._refused: set[str] = set()

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()

    def take_hints(self, top: str) -> set[str] | None:
        """The files that have changed since the last asking, or None if the caller must scan now."""
        self._drain()
        hints = self._hints.pop(top, None)
        if top in self._watched and self._watched[top][0] != _inode(top):
            self._upset(top)
            return None
        if top in self._watched:
            self._hints[top] = set()
        return hints

    def lose_step(self) -> None:
        """What was taken did not reach the record."""
        self._hints.clear()

    def watch(self, top: str, left_out: frozenset[str]) -> bool:
        """Watch just what a scan enters. Returns whether it takes a scan now to get into step."""
        self._drain()
        if top in self._watched and self._watched[top][1] != left_out:
            self._upset(top)
        if top not in self._watched and top not in self._refused:
            self._add_watches(top, left_out)
        return top in self._watched and top not in self._hints

    def _add_watches(self, top: str, left_out: frozenset[str]) -> None:
        found = {}
        try:
            if not _is_local(top):
                raise OSError("its disk sends no events")
            self._inotify = self._inotify or INotify()
            inode, folders = _inode(top), [top]
            for folder in folders:
                try:
                    found[self._inotify.add_watch(folder, _MASK)] = top, folder
                    with os.scandir(folder) as listing:
                        inner = [each.path for each in listing if each.is_dir(follow_symlinks=False)]
                except (FileNotFoundError, NotADirectoryError, PermissionError):
                    continue
                folders += [each for each in inner if each not in left_out and not each.endswith("/.git")]
                if len(folders) > _MAX_FOLDERS:
                    raise OSError("it has too many folders")
            self._watched[top] = inode, left_out
        except OSError:
            self._refused.add(top)
        for number, (other, _) in [(n, self._folders[n]) for n in found if n in self._folders]:
            if other != top:  # The folder has passed from one tree to another.
                self._upset(other)
                del self._folders[number]
        self._folders |= found
        self._release(top, found.keys() if top in self._watched else set())

    def forget(self, top: str) -> None:
        self._upset(top)
        self._release(top, set())

    def _release(self, top: str, kept: Container[int]) -> None:
        for number in [n for n, (tree, _) in self._folders.items() if tree == top and n not in kept]:
            del self._folders[number]
            with suppress(OSError):  # Its folder is gone.
                assert self._inotify
                self._inotify.rm_watch(number)

    def _upset(self, top: str) -> None:
        self._watched.pop(top, None)
        self._hints.pop(top, None)

    def _drain(self) -> None:
        if self._inotify is None:
            return
        for number, mask, _, name in self._inotify.read(timeout=0):
            if mask & _OVERFLOW:
                self._watched.clear()
                self._hints.clear()
            elif number in self._folders:
                top, folder = self._folders[number]
                if mask & (_UPSETS | _IGNORED):
                    self._upset(top)
                elif top in self._hints and len(self._hints[top]) < _MAX_HINTS:
                    self._hints[top].add(f"{folder}/{name}")
                else:
                    self._hints.pop(top, None)


def _inode(path: str) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0


def _is_local(top: str) -> bool:
    """Whether its own disk is, and each that is mounted inside it."""
    with open("/proc/self/mounts", "rb") as file:
        rows = [line.split()[1:3] for line in file]
    disks = {
        os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), place)): kind.decode()
        for place, kind in rows
    }
    own = max((place for place in disks if is_within(top, place)), key=len, default="")
    return bool(own) and {disks[own], *(disks[p] for p in disks if is_within(p, top))} <= _LOCAL_DISKS
