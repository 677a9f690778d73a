"""The linter beside ShellCheck, each started once on the same files."""

import os
import shutil
import sys
from pathlib import Path

import click

from benchmarks.bench import Bench, Row
from benchmarks.growth import LINE

_LENGTHS = (100, 1_000)
_SUITES = (30, 300)
_FUNCTIONS = 250
_FUNCTION = """\
check_{0}() {{
    local name=$1 status=0
    if [ -z "$name" ]; then
        fail "check_{0} needs a name"
    fi
    for file in "$WORK/$name"/*.txt; do
        grep -q "part {0}" "$file" || status=1
    done
    [ "$status" = 0 ] || echo "not ok {0}" >>"$WORK/log"
    return "$status"
}}
: "${{OPTION_{0}:=no}}"
"""
_PREAMBLE = """\
WORK=$(mktemp -d)
fail() { echo "$*" >&2; exit 1; }
finish() { rm -rf "$WORK"; }
"""
_TEST = (
    'mkdir "$WORK/case{0}" && echo "part {0}" >"$WORK/case{0}/a.txt"\ncheck_{0} case{0} || fail "case {0}"\n'
)
_REPEATS = 3
_ENOUGH_MS = 10_000


def measure(bench: Bench) -> list[Row]:
    inputs = {}
    for length in _LENGTHS:
        script = bench.project / f"lines-{length}.sh"
        script.write_text("#!/bin/sh\n" + "".join(map(LINE.format, range(length - 1))))
        inputs[f"{length:,} generated lines"] = [script]
    for count in _SUITES:
        inputs[f"{count} tests that source one library"] = _suite(bench.project / f"suite-{count}", count)
    if bench.scripts:
        inputs["scripts"] = sorted(path for path in bench.scripts.rglob("*.sh") if path.is_file())
    return [_compare(bench, name, files) for name, files in inputs.items() if files]


def _suite(folder: Path, count: int) -> list[Path]:
    """The library has 3,000 lines, and each test calls ten of its functions."""
    files = {"lib.sh": _PREAMBLE + "".join(map(_FUNCTION.format, range(_FUNCTIONS)))}
    for number in range(count):
        cases = "".join(_TEST.format((number + n) % _FUNCTIONS) for n in range(10))
        files[f"test-{number}.sh"] = f'title="test {number}"\n. "$(dirname "$0")/lib.sh"\n{cases}finish\n'
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text("#!/bin/bash\n" + text)
    return sorted(folder.iterdir())


def _compare(bench: Bench, name: str, files: list[Path]) -> Row:
    lines = sum(file.read_bytes().count(b"\n") for file in files)
    row: Row = {"input": name, "files": len(files), "lines": lines}
    linters = {"cmdguard": [sys.executable, "-m", "cmdguard", "lint"]}
    if shellcheck := shutil.which("shellcheck"):
        linters["ShellCheck"] = [shellcheck]
    for linter, argv in linters.items():
        times: list[float] = []
        cpu_before = _cpu_of_children()
        while len(times) < _REPEATS and sum(times) < _ENOUGH_MS:
            taken, done = bench.start([*argv, *map(str, files)], b"")
            if done.returncode not in (0, 1):  # Or a failure would be timed.
                raise click.ClickException(f"{linter} ended with status {done.returncode} on {name}")
            times.append(taken)
        row[f"{linter} s"] = round(min(times) / 1000, 2)
        row[f"{linter} CPU s"] = round((_cpu_of_children() - cpu_before) / len(times), 2)
    return row


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system
