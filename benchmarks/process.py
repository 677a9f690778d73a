"""The whole registered hook, run turn about with an empty shell, a bare interpreter and each peer."""

import shutil
import sys

from benchmarks.bench import ALONE, OURS, Bench, Row, answer_of, percentile
from cmdguard._agent.process.resident import control

BARE = "python -I -S"
EMPTY = "sh -c true"
FIRST = "no server yet"
COLD = "no cache"
_REFERENCES = {EMPTY: ["/bin/sh", "-c", "true"], BARE: [sys.executable, "-I", "-S", "-c", "pass"]}
_PEERS_EVERY = 5  # They take so long that they join only some turns.
SCENARIOS = {
    "typical": "cd src && git status --short 2>&1 | head -20",
    "with a write": "npm test > /tmp/test.log 2>&1; tail -5 /tmp/test.log",
    "a block": "sudo bash -c 'cd ~ && rm -rf *'",
    "needs git": "rm -rf src",
    "needs SQL": "psql -c 'DELETE FROM users WHERE id = 7'",
}
# A child starts with its parent's peak, so it is measured from a parent as small as Python can be.
PEAK = """import os, resource, sys
if not os.fork():
    os.dup2(2, 1)
    os.execv(sys.argv[1], sys.argv[1:])
os.wait()
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))"""


def measure(bench: Bench) -> list[Row]:
    bench.fresh_server()
    rows = [row for scenario in SCENARIOS for row in _scenario(bench, scenario, list(bench.hooks))]
    return rows + _scenario(bench, FIRST, [OURS]) + _scenario(bench, COLD, [ALONE])


def _scenario(bench: Bench, scenario: str, hooks: list[str]) -> list[Row]:
    event = bench.event({"command": SCENARIOS.get(scenario, SCENARIOS["typical"])})
    contenders = _REFERENCES | {name: bench.hook(name) for name in hooks}
    answers = {name: answer_of(bench.start(contenders[name], event)[1]) for name in hooks}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for turn in range(bench.runs if scenario in SCENARIOS else max(bench.runs // 10, 1)):
        _prepare(bench, scenario)
        for name, argv in contenders.items():
            if name not in bench.peers or turn % _PEERS_EVERY == 0:
                times[name].append(bench.start(argv, event)[0])
    rows = []
    for name in contenders if scenario == "typical" else hooks:
        middle = percentile(times[name], 0.5)
        row: Row = {
            "event": scenario,
            "hook": name,
            "answer": answers.get(name, ""),
            "runs": len(times[name]),
        }
        row |= {"p50 ms": round(middle, 1), "p99 ms": round(percentile(times[name], 0.99), 1)}
        row["x bare"] = round(middle / percentile(times[BARE], 0.5), 2)
        if name not in (EMPTY, OURS):  # These are smaller than the process that would measure them.
            _prepare(bench, scenario)
            peak = bench.start([*_REFERENCES[BARE][:-1], PEAK, *contenders[name]], event)[1].stdout
            row["peak MB"] = round(float(peak), 1)
        rows.append(row)
    return rows


def _prepare(bench: Bench, scenario: str) -> None:
    if scenario == COLD:
        shutil.rmtree(bench.home / ".cache/cmdguard", ignore_errors=True)
    elif scenario == FIRST:
        control.stop(bench.environ)
