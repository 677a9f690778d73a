"""Time and memory at 1, 10 and 100 times the usual size of each input."""

import subprocess
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

from click.testing import CliRunner

from benchmarks.bench import Bench, Row
from cmdguard import _policy
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._cli import cli
from cmdguard._policy.judge import judge

SCALES = (1, 10, 100)
_REPEATS = 7
_ENOUGH_SECONDS = 5
LINE = 'f=src/part{0}.py; if [ -f "$f" ]; then grep -n TODO "$f" | sort > /tmp/todo{0}.txt; fi\n'
Work = tuple[str, Callable[[], object]]


def measure(bench: Bench) -> list[Row]:
    rows = []
    for name, prepare in _INPUTS.items():
        before = None
        for scale in SCALES:
            size, work = prepare(bench, scale)
            seconds, peak = _cost(work)
            row = {"input": name, "size": size, "ms": round(seconds * 1000, 2), "peak KB": peak // 1024}
            if before:
                row |= {"x time": round(seconds / before[0], 1), "x memory": round(peak / before[1], 1)}
            rows.append(row | ({"lines/s": round(100 * scale / seconds)} if prepare is _linted else {}))
            before = seconds, peak
    return rows


def _cost(work: Callable[[], object]) -> tuple[float, int]:
    times: list[float] = []
    while len(times) < _REPEATS and sum(times) < _ENOUGH_SECONDS:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak


def _judging(
    bench: Bench, command: str, rule: str, cwd: Path | None = None, file: Path | None = None
) -> Callable[[], None]:
    """The last part of each command must be found, or we would be timing a refusal."""

    def work() -> None:
        action = bench.action(command)._replace(**({"cwd": str(cwd), "project": str(cwd)} if cwd else {}))
        policy = _policy.load(action.cwd, bench.environ, str(file)) if file else bench.policy
        assert [finding.rule for finding in judge(action, policy, disk_facts()).findings] == [rule]

    return work


def _length(bench: Bench, scale: int) -> Work:
    command = "".join(map(LINE.format, range(2 * scale))) + "git stash clear"
    return f"{len(command):,} characters", _judging(bench, command, "git.stash-clear")


def _nesting(bench: Bench, scale: int) -> Work:
    command = (
        "echo $(" * (scale // 2) + "nice " * (scale - scale // 2) + "git stash clear" + ")" * (scale // 2)
    )
    return f"{scale} deep", _judging(bench, command, "git.stash-clear")


def _rules(bench: Bench, scale: int) -> Work:
    rule = (
        '[[rule]]\nid = "own.r{0}"\nmatch = {{ command = "tool{0} drop", with = "force" }}\nreason = "No."\n'
    )
    file = bench.home / f"rules-{scale}.toml"
    file.write_text("".join(map(rule.format, range(100 * scale))))
    return f"{100 * scale:,} more rules", _judging(bench, "tool7 drop --force", "own.r7", file=file)


def _repository(bench: Bench, scale: int) -> Work:
    top = bench.home / f"repository-{scale}"
    for folder in range(10 * scale):
        (top / f"part{folder}").mkdir(parents=True)
        for file in range(100):
            (top / f"part{folder}/{file}.txt").touch()
    identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *arguments], cwd=top, env=bench.environ, check=True, capture_output=True)
    (top / "part3/1.txt").write_text("changed")
    return f"{1000 * scale:,} files", _judging(bench, "rm -rf part3", "files.uncommitted-work", top)


def _linted(bench: Bench, scale: int) -> Work:
    script = bench.project / f"long-{scale}.sh"
    script.write_text("".join(map(LINE.format, range(100 * scale - 1))) + "git push -f\n")

    def work() -> None:
        result = CliRunner(env=bench.environ).invoke(cli, ["lint", str(script)])
        assert "git.force-push" in result.output, result.output

    return f"{100 * scale:,} lines", work


_INPUTS = {
    "length": _length,
    "nesting": _nesting,
    "rules": _rules,
    "repository": _repository,
    "linter": _linted,
}
