"""What the record costs: with the server and in one process, in large projects, and for a busy database."""

import itertools
import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.bench import ALONE, OURS, Bench, Row, percentile
from benchmarks.resident import megabytes
from cmdguard._agent.checkpoints.store import Store
from tests import workspace

SIZES = (5_000, 100_000)
USUAL_WORK = 200  # Uncommitted files.
DATABASE_BYTES, DATABASE_CALLS, STORE_MB = 20_000_000, 200, 200
_SLOW_RUNS = 30
_THINKING_SECONDS = 0.03  # Between a call's end and the next; far less than any model takes.
_BARE = [sys.executable, "-I", "-S", "-c", "pass"]
_STATUS = ["git", "--no-optional-locks", "status", "--porcelain"]
_numbers = itertools.count()


def measure(bench: Bench) -> list[Row]:
    return [row for size in SIZES for row in _of_size(bench, size)]


@contextmanager
def _project(bench: Bench, name: str, files: list[str]) -> Iterator[Path]:
    """One whose commits are pushed."""
    usual, project = (bench.project, bench.environ), bench.home / name
    workspace.write(project, {file: f"{file}\n" for file in files} | {".gitignore": "data/\n"})
    for arguments in ("init", "add .", "commit -qm Start", "update-ref refs/remotes/origin/main HEAD"):
        workspace.git(project, bench.environ, "-c", "gc.auto=0", *arguments.split())
    time.sleep(1)  # Until then git reads the newest files again at each `git status`.
    workspace.git(project, bench.environ, "status")
    bench.project, bench.environ = project, bench.environ | {"CLAUDE_PROJECT_DIR": str(project)}
    try:
        yield project
    finally:
        bench.project, bench.environ = usual
        shutil.rmtree(project)


def _events(bench: Bench, command: str = "./run-tests") -> tuple[bytes, bytes]:
    """Before one call, and after it."""
    before = json.loads(bench.event({"command": command})) | {"tool_use_id": f"call-{next(_numbers)}"}
    after = before | {"hook_event_name": "PostToolUse", "tool_response": {}}
    return json.dumps(before).encode(), json.dumps(after).encode()


def _of_size(bench: Bench, size: int) -> Iterator[Row]:
    files = [f"part{number // 100}/file{number}.py" for number in range(size)]
    with _project(bench, f"files-{size}", files) as project:
        clean = iter(files[1::2])

        def changing(names: Callable[[], list[str]], keeps: bool = True) -> Callable[[], None]:
            def text(name: str) -> str:
                number = next(_numbers)
                lines = [f"{name} {line}\n" if keeps else f"{number}x{line}\n" for line in range(200)]
                return "".join([f"{name}\n", *lines, f"{number}\n"])

            return lambda: workspace.write(project, {name: text(name) for name in names()})

        changes = {
            "nothing": changing(list),
            "a changed file again": changing(lambda: files[:1]),
            "a committed file": changing(lambda: [next(clean)]),
            "a new file": changing(lambda: [f"part0/new{next(_numbers)}.py"]),
            "ten files": changing(lambda: files[:20:2]),
            "a file replaced, which is a loss": changing(lambda: files[20:21], keeps=False),
        }
        for work in (USUAL_WORK, 10 * USUAL_WORK):
            server = bench.fresh_server()
            changing(lambda work=work: files[: 2 * work : 2])()
            first = bench.start(bench.hook(OURS), _events(bench)[0])[0]
            time.sleep(3)  # It sets its watches.
            place = {"files": size, "uncommitted": work}
            yield place | {
                "hook": "server",
                "changed since": "all of them",
                "before ms": round(first),
            }
            for name, change in changes.items():
                if work == USUAL_WORK or name in ("nothing", "a changed file again"):
                    yield (
                        place
                        | _with_server(bench, name, change)
                        | {"MB": round(sum(megabytes(server).values()))}
                    )
            yield place | _in_one_process(bench, changes["a changed file again"])


def _with_server(bench: Bench, name: str, change: Callable[[], None]) -> Row:
    """The change is made once before the call, and once in it."""
    times: list[tuple[float, ...]] = []
    for _ in range(min(bench.runs, 50)):
        before, after = _events(bench)
        bare = bench.start(_BARE, b"")[0]
        change()
        first = bench.start(bench.hook(OURS), before)[0]
        change()
        second, done = bench.start(bench.hook(OURS), after)
        times.append((bare, first, second))
        time.sleep(_THINKING_SECONDS)
    bare, first, second = (percentile(list(column), 0.5) for column in zip(*times, strict=True))
    figures = {"before ms": round(first, 1), "after ms": round(second, 1), "x bare": round(first / bare, 2)}
    return {"hook": "server", "changed since": name, "told": b"lost" in done.stdout} | figures


def _in_one_process(bench: Bench, change: Callable[[], None]) -> Row:
    """Against the same call with checkpoints switched off, turn about."""
    workspace.write(bench.home, {"off/cmdguard/policy.toml": "[checkpoints]\nenabled = false\n"})
    usual, hook, times = bench.environ, bench.hook(ALONE), []
    off = usual | {"XDG_CONFIG_HOME": str(bench.home / "off")}
    for _ in range(min(bench.runs, _SLOW_RUNS) + 1):  # The first fills the policy's cache.
        before, after = _events(bench)
        change()
        turn = [bench.start(_STATUS, b"")[0], bench.start(hook, before)[0], bench.start(hook, after)[0]]
        bench.environ = off
        times.append([*turn, bench.start(hook, before)[0]])
        bench.environ = usual
    status, first, second, without = (
        percentile(list(column), 0.5) for column in zip(*times[1:], strict=True)
    )
    figures = {"before ms": round(first, 1), "after ms": round(second, 1), "git status ms": round(status, 1)}
    added = {"added, x git status": round((first - without) / status, 2)}
    return {"hook": "one process", "changed since": "a changed file again"} | figures | added


def measure_database(bench: Bench) -> list[Row]:
    """Each call changes a large ignored file, after one call has deleted the only copy of another."""
    workspace.write(bench.home, {"small/cmdguard/policy.toml": f"[checkpoints]\nmax_store_mb = {STORE_MB}\n"})
    with _project(bench, "database", ["README.md"]) as project:
        bench.environ |= {"XDG_CONFIG_HOME": str(bench.home / "small")}
        bench.fresh_server()
        notes, database = project / "notes.md", project / "data/dev.db"
        workspace.write(project, {"notes.md": "the only copy\n", "data/dev.db": ""})
        database.write_bytes(b"\0" + os.urandom(DATABASE_BYTES))
        times, largest = [], 0
        for number in range(DATABASE_CALLS + 1):
            before, after = _events(bench)
            first = bench.start(bench.hook(OURS), before)[0]
            if number:
                with database.open("r+b") as file:
                    file.seek(number * 4_096)
                    file.write(os.urandom(4_096))
            else:
                notes.unlink()
            times.append((first, bench.start(bench.hook(OURS), after)[0]))
            time.sleep(_THINKING_SECONDS)
            largest = max(largest, Store(bench.environ).size())
        bench.start([sys.executable, "-m", "cmdguard", "undo", "--yes"], b"")
        first, second = (round(percentile(list(column), 0.5), 1) for column in zip(*times, strict=True))
        sizes = {"limit MB": STORE_MB, "largest store MB": round(largest / 1e6)}
        return [
            {"calls": DATABASE_CALLS, "before ms": first, "after ms": second}
            | sizes
            | {"lost file came back": notes.exists()}
        ]
