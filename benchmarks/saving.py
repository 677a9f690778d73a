"""What checkpoints add to the hook in one process, where they cost most: on and off, turn about."""

import itertools
import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.bench import ALONE, Bench, Row, percentile
from benchmarks.process import PEAK
from tests import workspace

FILES, CHANGED = 100_000, 200
_SLOW_RUNS = 7
_numbers = itertools.count()


def measure(bench: Bench) -> list[Row]:
    off = bench.home / "off"
    workspace.write(off, {"cmdguard/policy.toml": "[checkpoints]\nenabled = false\n"})
    notes = bench.project / "notes/ideas.md"
    edit = bench.event({"tool": "Edit", "input": {"file_path": str(notes)}})

    def edit_of(size: int) -> Callable[[], bytes]:
        def prepare() -> bytes:
            notes.write_bytes(b"%d\n" % next(_numbers) + b"a line of text\n" * (size // 15))
            return edit

        return prepare

    def unchanging(case: Row) -> Callable[[], bytes]:
        return lambda: bench.event(case)

    kept, slow = notes.read_bytes(), min(bench.runs, _SLOW_RUNS)
    committed = {"tool": "Edit", "input": {"file_path": "{project}/src/util.py"}}
    rows = [
        _compare(bench, off, "loses nothing", unchanging({"command": "git status > /dev/null"}), bench.runs),
        _compare(bench, off, "edits a committed file", unchanging(committed), bench.runs),
        _compare(bench, off, "saves 10 kB", edit_of(10_000), bench.runs),
        _compare(bench, off, "saves 4 MB", edit_of(4_000_000), slow),
        _compare(bench, off, "saves 40 MB", edit_of(40_000_000), slow),
    ]
    notes.write_bytes(kept)
    rows.append(_first_event(bench, off, slow))
    return rows


def _first_event(bench: Bench, off: Path, runs: int) -> Row:
    project = bench.home / "large"
    names = [f"part{number // 100}/file{number}.py" for number in range(FILES)]
    workspace.write(project, dict.fromkeys(names, "committed\n"))
    for arguments in (["init"], ["add", "."], ["commit", "--quiet", "-m", "Start"]):
        workspace.git(project, bench.environ, *arguments)

    def prepare() -> bytes:
        number = next(_numbers)
        changes = {name: f"{name} {number}\n" * 200 for name in names[:: FILES // CHANGED]}
        workspace.write(project, changes)
        event = json.loads(bench.event({"command": "ls"})) | {"session_id": str(number), "cwd": str(project)}
        return json.dumps(event).encode()

    usual, bench.environ = bench.environ, bench.environ | {"CLAUDE_PROJECT_DIR": str(project)}
    try:
        return _compare(bench, off, f"first event, {CHANGED} of {FILES:,} files changed", prepare, runs)
    finally:
        bench.environ = usual
        shutil.rmtree(project)


def _compare(bench: Bench, off: Path, name: str, prepare: Callable[[], bytes], runs: int) -> Row:
    usual, hook = bench.environ, bench.hook(ALONE)
    times: dict[str, list[float]] = {"off": [], "on": []}
    for _ in range(runs + 1):  # The first fills the policy's cache.
        for setting, environ in (("off", usual | {"XDG_CONFIG_HOME": str(off)}), ("on", usual)):
            bench.environ = environ
            times[setting].append(bench.start(hook, prepare())[0])
    without, with_them = (percentile(values[1:], 0.5) for values in times.values())
    peak = float(bench.start([sys.executable, "-I", "-S", "-c", PEAK, *hook], prepare())[1].stdout)
    return {
        "event": name,
        "off, p50 ms": round(without, 1),
        "on, p50 ms": round(with_them, 1),
        "added ms": round(with_them - without, 1),
        "peak MB": round(peak, 1),
    }
