"""The linter: finding shell in files, and judging it with the lint profile."""

from __future__ import annotations

import os
import re
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import BinaryIO, NamedTuple

from cmdguard import _policy
from cmdguard._ci.lint import files, formats, repository, templates
from cmdguard._ci.lint.findings import lint_file
from cmdguard._ci.lint.scripts import LintedFile, text_of
from cmdguard._ci.report import Report
from cmdguard._core.limits import MAX_FILE_BYTES
from cmdguard._core.text import UTF16_MARKS, script_as_utf8

_HEAD_BYTES = 8_000
_CONTROLS = re.compile(rb"[\0-\x08\x0e-\x1a]")
_FEW_FILES = 16


class Options(NamedTuple):
    project: str
    policy_file: str | None
    markdown: bool


class FileResult(NamedTuple):
    path: str
    reports: Sequence[Report] | None = None  # None: not a kind of file that holds shell.
    error: str = ""
    skipped: str = ""  # Or why it was passed over: it is a "template", a "fixture" or a "generated file".


@cache
def policy_of(options: Options) -> _policy.Policy:
    return _policy.load(options.project, os.environ, file=options.policy_file)


def lint_files(options: Options, paths: Sequence[tuple[str, bool]]) -> Iterator[FileResult]:
    """Each path comes with whether it was named, rather than found in a folder."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if cores == 1 or len(paths) <= _FEW_FILES:
        yield from map(partial(_lint_file, options), paths)
        return
    pool = ProcessPoolExecutor(cores, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        yield from pool.map(
            partial(_lint_file, options), paths, chunksize=min(len(paths) // cores // 16 + 1, 32)
        )
    finally:
        pool.shutdown(cancel_futures=True)


def _lint_file(options: Options, target: tuple[str, bool]) -> FileResult:
    path, named = target
    try:
        with open(path, "rb") as stream:
            return lint_stream(options, path, stream, named=named)
    except OSError as error:
        return FileResult(path, error=error.strerror or str(error))
    except Exception as error:  # A fault of ours with one file must not hide the findings in the others.
        return FileResult(path, error=f"cmdguard failed: {type(error).__name__}: {error}")


def lint_stream(options: Options, path: str, stream: BinaryIO, *, named: bool = True) -> FileResult:
    head = stream.read(_HEAD_BYTES)
    read = files.reader(os.path.abspath(path), text_of(head), named=named)
    if read is None or (read is formats.markdown and not (options.markdown or named)):
        return FileResult(path)
    if not named and templates.is_generated(path, text_of(head)):
        return FileResult(path, (), skipped="generated file")
    if head.startswith(UTF16_MARKS) and read is not formats.powershell:
        return FileResult(path, error="it is in UTF-16; save it as UTF-8")
    data = head + stream.read(MAX_FILE_BYTES)
    if len(data) <= MAX_FILE_BYTES:
        data = script_as_utf8(data)
    nul = data.find(b"\0")
    if nul >= 0 and (b"\n" not in data[:nul] or len(_CONTROLS.findall(data, nul, nul + _HEAD_BYTES)) > 1):
        if not data.startswith(b"#!") or read is not formats.shell:
            return FileResult(path)
        # A script with an archive at its end. A stray NUL in text is for the parser to report.
        data, read = data[:nul].rpartition(b"\n")[0], formats.self_extracting
    if len(data) > MAX_FILE_BYTES:
        return FileResult(path, error=f"it has more than {MAX_FILE_BYTES:,} bytes; split it or exclude it")
    around = repository.around(path, options.project)
    file = LintedFile(around.place_of(path), text_of(data), around.read)
    reports, skipped = lint_file(path, file, read, policy_of(options), around)
    return FileResult(path, reports, skipped=skipped)


def start_afresh() -> None:
    """Forget what an earlier run in this process has read."""
    policy_of.cache_clear()
    repository.forget()
