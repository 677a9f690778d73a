"""Where checkpoints are kept. Nothing here takes a lock, and every file appears whole, by a rename.

contents/DIGEST         each content once
projects/DIGEST/ID      a checkpoint's manifest, written last
drafts/                 files being written, and a mark for each save in progress
added                   a line for each save since the last tidying, with its time, bytes and items
"""

from __future__ import annotations

import time
from _blake2 import blake2b  # hashlib would load OpenSSL.

from cmdguard._agent.checkpoints import manifest
from cmdguard._core import places
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping
    from typing import BinaryIO

    from cmdguard._agent.checkpoints.manifest import Checkpoint

    Chunks = Callable[[], Iterable[bytes]]  # Each call reads the content from its start.

CHUNK_BYTES = 1 << 18
CONDEMNED = ".condemned"  # The ending of a content that tidying is about to remove.
_ID_LENGTH = 10


def chunks_of(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    while chunk := file.read(CHUNK_BYTES):
        yield chunk


def digest_of(chunks: Iterable[bytes], copy: BinaryIO | None = None) -> tuple[str, int]:
    """A content's name in the store, and its size."""
    digest, size = blake2b(digest_size=20), 0
    for chunk in chunks:
        digest.update(chunk)
        size += len(chunk)
        if copy:
            copy.write(chunk)
    return digest.hexdigest(), size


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


def _read(path: str) -> Checkpoint:
    with open(path, "rb") as file:
        return manifest.decode(file.read())


class Store:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.root = os.path.join(places.state_dir(environ), "checkpoints-v1")
        self.contents, self.projects, self.drafts, self.ledger = (
            os.path.join(self.root, name) for name in ("contents", "projects", "drafts", "added")
        )
        self.added = 0  # The bytes that this object has written.

    def prepare(self) -> None:
        if not all(map(os.path.isdir, (self.contents, self.projects, self.drafts))):
            for folder in (self.root, self.contents, self.projects, self.drafts):
                places.make_private_folder(folder)

    def draft_path(self) -> str:
        return os.path.join(self.drafts, os.urandom(8).hex())

    def add(self, chunks: Chunks) -> tuple[str, int]:
        """Keep a content, unless it is here already. Returns its name and size."""
        name, size = digest_of(chunks())
        try:
            # The new time tells a tidying beside us that the content is in use again.
            os.utime(os.path.join(self.contents, name))
            if os.stat(os.path.join(self.contents, name)).st_size == size:
                return name, size
        except FileNotFoundError:
            pass
        draft = self.draft_path()
        try:
            with create(draft) as copy:
                name, size = digest_of(chunks(), copy)  # The file may have changed since the first reading.
            os.replace(draft, os.path.join(self.contents, name))
        finally:
            discard(draft)
        self.added += size
        return name, size

    def open(self, name: str) -> BinaryIO:
        path = os.path.join(self.contents, name)
        try:
            return open(path, "rb")
        except FileNotFoundError:
            return open(path + CONDEMNED, "rb")

    def commit(self, checkpoint: Checkpoint) -> Checkpoint:
        """The id stands for all that it holds, so a call that is reported twice has one checkpoint."""
        checkpoint = checkpoint._replace(id=places.digest(ascii(checkpoint))[:_ID_LENGTH], time=time.time())
        folder, draft, data = self._folder(checkpoint.project), self.draft_path(), manifest.encode(checkpoint)
        try:
            with create(draft) as file:
                file.write(data)
            os.makedirs(folder, mode=0o700, exist_ok=True)
            os.replace(draft, os.path.join(folder, checkpoint.id))
        finally:
            discard(draft)
        self.added += len(data)
        return checkpoint

    def manifests(self, project: str | None = None) -> list[str]:
        """The files of one project's checkpoints, or of all."""
        folders = [self._folder(project)] if project else [entry.path for entry in listed(self.projects)]
        return [entry.path for folder in folders for entry in listed(folder)]

    def checkpoints(self, project: str | None = None) -> tuple[list[Checkpoint], list[str]]:
        """The checkpoints, the latest first, and the manifests that are damaged."""
        found, damaged = [], []
        for path in self.manifests(project):
            try:
                found.append(_read(path))
            except FileNotFoundError:
                pass  # It has just been tidied away.
            except ValueError:
                damaged.append(path)
        return sorted(found, key=lambda checkpoint: -checkpoint.time), damaged

    def checkpoint(self, project: str, checkpoint_id: str) -> Checkpoint:
        return _read(os.path.join(self._folder(project), checkpoint_id))

    def path_of(self, checkpoint: Checkpoint) -> str:
        return os.path.join(self._folder(checkpoint.project), checkpoint.id)

    def _folder(self, project: str) -> str:
        return os.path.join(self.projects, places.digest(project))
