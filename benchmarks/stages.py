"""The analysis in process, stage by stage."""

import time

import bashlex

from benchmarks.bench import Bench, Row, percentile
from cmdguard._analysis.actions import analyse
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._analysis.languages.bash.syntax import parse
from cmdguard._core.model import LimitExceeded
from cmdguard._policy.judge import judge
from cmdguard._policy.matching import Matcher


def measure(bench: Bench) -> list[Row]:
    corpora = {"our cases": bench.cases, "corpus": bench.corpus}
    return [
        {"commands from": name} | row
        for name, commands in corpora.items()
        if commands
        for row in _stages(bench, commands)
    ]


def _stages(bench: Bench, commands: list[str]) -> list[Row]:
    times: dict[str, list[float]] = {"parse": [], "resolve": [], "match": [], "all": []}
    # This pass also sees to it that no import is timed.
    stops = sum(
        judge(bench.action(command), bench.policy, disk_facts()).verdict != "allow" for command in commands
    )
    for command in commands:
        action, facts = bench.action(command), disk_facts()
        start = time.perf_counter()
        try:
            parse(command)
        except LimitExceeded:
            pass
        parsed = time.perf_counter()
        analysis = analyse(action, bench.policy.grammars, facts)
        resolved = time.perf_counter()
        Matcher(action, bench.policy, facts, analysis).findings()
        matched = time.perf_counter()
        judge(action, bench.policy, disk_facts())
        # Resolving parses for itself, so the time of that is taken out.
        spans = (
            parsed - start,
            max(resolved - 2 * parsed + start, 0),
            matched - resolved,
            time.perf_counter() - matched,
        )
        for values, seconds in zip(times.values(), spans, strict=True):
            values.append(seconds * 1000)
    times["parse, by bashlex"] = _bashlex_times(commands)
    return [
        {"stage": stage, "commands": len(values), "stopped": stops if stage == "all" else ""}
        | {
            name: round(percentile(values, share), 3)
            for name, share in (("p50 ms", 0.5), ("p99 ms", 0.99), ("max ms", 1))
        }
        for stage, values in times.items()
        if values
    ]


def _bashlex_times(commands: list[str]) -> list[float]:
    """An independent parser of the original text, on those commands that it reads."""
    times = []
    for command in commands:
        start = time.perf_counter()
        try:
            bashlex.parse(command)
        except Exception:  # It also rejects text with AssertionError, TypeError and others.
            continue
        times.append((time.perf_counter() - start) * 1000)
    return times
