"""The names in a zip or tar file. Nothing is unpacked."""

from __future__ import annotations

import posixpath
import tarfile
import zipfile
import zlib
from contextlib import suppress

from cmdguard._core.limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_MEMBERS


def members(path: str) -> list[str]:
    """The files, as far as the limits reach and the archive is whole."""
    names: list[str] = []
    with suppress(tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as packed:
                names = [name for name in packed.namelist() if not name.endswith("/")]
        else:
            with tarfile.open(path) as archive:
                for member in archive:
                    if not member.isdir():
                        names.append(member.name)
                    # To reach the next name, all before it must be decompressed.
                    if (
                        member.offset_data + member.size > MAX_ARCHIVE_BYTES
                        or len(names) > MAX_ARCHIVE_MEMBERS
                    ):
                        break
    names.sort(key=lambda name: name.count("/"))
    return [posixpath.normpath(name) for name in names[:MAX_ARCHIVE_MEMBERS]]
