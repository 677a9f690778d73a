"""A record's copies: each content once, in a file named by its digest. Only the lock's holder adds any."""

from __future__ import annotations

import time

from cmdguard._agent.checkpoints.journal import sqlite
from cmdguard._agent.checkpoints.versions import OUT_OF_TIME, Unsaved
from cmdguard._core.places import hasher
from cmdguard._core.platform import clone, native, os, sync
from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import IO, BinaryIO

CHUNK_BYTES = 1 << 20
DATABASE_HEADER = b"SQLite format 3\0"
DATABASE_LOGS = ("-wal", "-journal")
DATABASE_SIDES = (*DATABASE_LOGS, "-shm")


class Stored(NamedTuple):
    content: str
    size: int
    is_database: bool = False


def chunks_of(file: IO[bytes], deadline: float = float("inf")) -> Iterator[bytes]:
    file.seek(0)
    while chunk := file.read(CHUNK_BYTES):
        if time.monotonic() > deadline:
            raise Unsaved(OUT_OF_TIME)
        yield chunk


def digest_of(chunks: Iterable[bytes], copy: BinaryIO | None = None) -> str:
    digest = hasher(20)
    for chunk in chunks:
        digest.update(chunk)
        if copy:
            copy.write(chunk)
    return digest.hexdigest()[:40]


def digest_at(path: str) -> str:
    """Empty for what is no file that can be read."""
    try:
        with open_plain(path) as file:
            return digest_of(chunks_of(file))
    except OSError:
        return ""


def create(path: str) -> BinaryIO:
    """A new file that only the user can read. It fails on whatever is there already, a link too."""
    return open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "r+b")


def open_plain(path: str) -> BinaryIO:
    """Open what was a regular file a moment ago. Follow no link, and wait for no pipe."""
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def discard(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass


def listed(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def database_of(path: str) -> str:
    """The SQLite database whose log this is, if it is one."""
    if not path.endswith(DATABASE_SIDES):
        return ""
    try:
        with open_plain(main := path.rpartition("-")[0]) as file:
            return main if file.read(len(DATABASE_HEADER)) == DATABASE_HEADER else ""
    except OSError:
        return ""


def logs_of(database: str) -> list[str]:
    """The endings of the files beside it that hold part of its state."""
    return [
        end for end in DATABASE_LOGS if os.path.isfile(database + end) and os.path.getsize(database + end)
    ]


class Contents:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._draft = os.path.join(folder, "draft")

    def path_of(self, content: str) -> str:
        if not content.isalnum():
            raise Unsaved("its saved copy is missing")
        return os.path.join(self.folder, content)

    def draft(self, ending: str = "") -> BinaryIO:
        """One that a killed save has left is replaced."""
        discard(self._draft + ending)
        return create(self._draft + ending)

    def add_bytes(self, data: bytes) -> Stored:
        content = digest_of([data])
        if not self.is_whole(content):
            try:
                with self.draft() as copy:
                    copy.write(data)
                os.replace(self._draft, self.path_of(content))
            except OSError:
                discard(self._draft)
                raise
        return Stored(content, len(data))

    def add_file(self, path: str, size: int, deadline: float) -> Stored:
        """A file that grows past its `size` meanwhile is cut, and found changed at the next look."""
        with open_plain(path) as file:
            start = file.read(CHUNK_BYTES)
            is_database = start.startswith(DATABASE_HEADER)
            logs = logs_of(path) if is_database else []
            if len(start) < CHUNK_BYTES and not logs:
                return self.add_bytes(start)._replace(is_database=is_database)
            try:
                self._copy(file, "", size, deadline)
                if logs:
                    self._settle(path, logs, deadline)
                with open_plain(self._draft) as copy:
                    content, size = digest_of(chunks_of(copy, deadline)), copy.tell()
                if not self.is_whole(content):
                    os.replace(self._draft, self.path_of(content))
            finally:
                for ending in ("", *DATABASE_SIDES):
                    discard(self._draft + ending)
        return Stored(content, size, is_database)

    def _copy(self, file: BinaryIO, ending: str, size: int, deadline: float) -> None:
        with self.draft(ending) as copy:
            if not clone(file, copy):
                for chunk in chunks_of(file, deadline):
                    copy.write(chunk)
                    if copy.tell() > size + CHUNK_BYTES:
                        break

    def _settle(self, database: str, logs: list[str], deadline: float) -> None:
        """SQLite applies the logs to the copy. Opening the original would lock it, and write beside it."""
        for ending in DATABASE_SIDES:
            discard(self._draft + ending)
        for ending in logs:
            try:
                with open_plain(database + ending) as log:
                    self._copy(log, ending, os.fstat(log.fileno()).st_size, deadline)
            except FileNotFoundError:
                pass  # It has just been applied, which changes the database's stamp.
        copy = sqlite.connect(native(self._draft))
        try:
            copy.execute("pragma synchronous = off")
            copy.execute("pragma wal_checkpoint(truncate)")
        except sqlite.DatabaseError:
            pass  # It is damaged or encrypted, and is kept as it is.
        finally:
            copy.close()

    def open(self, content: str) -> BinaryIO:
        try:
            return open_plain(self.path_of(content))
        except FileNotFoundError:
            raise Unsaved("its saved copy is missing") from None

    def read(self, content: str) -> bytes:
        with self.open(content) as file:
            data = file.read()
        if digest_of([data]) != content:
            raise Unsaved("its saved copy is damaged")
        return data

    def is_whole(self, content: str) -> bool:
        return digest_at(self.path_of(content)) == content

    def sync(self, contents: Iterable[str]) -> None:
        for path in (*map(self.path_of, contents), self.folder, os.path.dirname(self.folder)):
            sync(native(path))

    def remove(self, contents: Iterable[str]) -> None:
        for content in contents:
            discard(os.path.join(self.folder, os.path.basename(content)))
