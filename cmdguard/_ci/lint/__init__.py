"""The linter: finding shell in files, and judging it with the lint profile."""

from __future__ import annotations

import os
import re
import signal
import sys
import time
from collections.abc import Iterator, Sequence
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
_SECONDS_ALONE = 0.5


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
    # A forked worker inherits the modules that these first files load, and the libraries that they source.
    until = time.process_time() + _SECONDS_ALONE
    for done, target in enumerate(paths):
        if cores > 1 and len(paths) - done > _FEW_FILES and time.process_time() > until:
            yield from _in_workers(options, paths[done:], cores)
            return
        yield _lint_file(options, target)


def _in_workers(options: Options, paths: Sequence[tuple[str, bool]], cores: int) -> Iterator[FileResult]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    context = get_context("fork" if sys.platform == "linux" else None)
    count = min(cores, len(paths) // (_FEW_FILES // 2))
    pool = ProcessPoolExecutor(count, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield from pool.map(
            partial(_lint_file, options), paths, chunksize=min(len(paths) // count // 16 + 1, 32)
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


# CPython keeps frames in blocks of 16 kB, and maps and unmaps one whenever a recursion crosses a block's
# end: a tenth of the linter's time. It doubles a block until the frame fits, so this leaves room for all.
_lint_file.__code__ = _lint_file.__code__.replace(co_stacksize=1 << 16)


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
