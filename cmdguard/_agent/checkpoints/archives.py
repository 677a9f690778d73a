"""The contents inside an archive: a file that a call has packed and then deleted is not lost."""

from __future__ import annotations

import bz2
import gzip
import lzma
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from cmdguard._agent.checkpoints.contents import chunks_of, digest_of

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}


def contents_in(file: IO[bytes], deadline: float) -> set[str]:
    """As far as it can be read by the deadline."""
    found = set()
    with suppress(Exception):  # Each format has errors of its own, for a file that is damaged or encrypted.
        for member in _members(file):
            found.add(digest_of(chunks_of(member, deadline)))
    return found


def _members(file: IO[bytes]) -> Iterator[IO[bytes]]:
    start = file.read(2)
    file.seek(0)
    if start == b"PK":
        with zipfile.ZipFile(file) as archive:
            yield from map(archive.open, archive.infolist())
    elif tarfile.is_tarfile(file):
        with tarfile.open(fileobj=file) as tar:
            yield from filter(None, map(tar.extractfile, filter(tarfile.TarInfo.isfile, tar)))
    else:
        file.seek(0)
        yield _OPENERS[start](file)
