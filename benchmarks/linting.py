"""The linter beside ShellCheck, each started once on the same files."""

import shutil
import sys
from pathlib import Path

import click

from benchmarks.bench import Bench, Row
from benchmarks.growth import LINE

_LENGTHS = (100, 1_000)
_REPEATS = 3
_ENOUGH_MS = 10_000


def measure(bench: Bench) -> list[Row]:
    inputs = {}
    for length in _LENGTHS:
        script = bench.project / f"lines-{length}.sh"
        script.write_text("#!/bin/sh\n" + "".join(map(LINE.format, range(length - 1))))
        inputs[f"{length:,} generated lines"] = [script]
    if bench.scripts:
        inputs["scripts"] = sorted(path for path in bench.scripts.rglob("*.sh") if path.is_file())
    return [_compare(bench, name, files) for name, files in inputs.items() if files]


def _compare(bench: Bench, name: str, files: list[Path]) -> Row:
    lines = sum(file.read_bytes().count(b"\n") for file in files)
    row: Row = {"input": name, "files": len(files), "lines": lines}
    linters = {"cmdguard": [sys.executable, "-m", "cmdguard", "lint"]}
    if shellcheck := shutil.which("shellcheck"):
        linters["ShellCheck"] = [shellcheck]
    for linter, argv in linters.items():
        times: list[float] = []
        while len(times) < _REPEATS and sum(times) < _ENOUGH_MS:
            taken, done = bench.start([*argv, *map(str, files)], b"")
            if done.returncode not in (0, 1):  # Or a failure would be timed.
                raise click.ClickException(f"{linter} ended with status {done.returncode} on {name}")
            times.append(taken)
        row[f"{linter} s"] = round(min(times) / 1000, 2)
    return row
