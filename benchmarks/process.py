"""The whole registered hook, run turn about with a bare interpreter and with each peer."""

import shutil
import sys

from benchmarks.bench import OURS, Bench, Row, answer_of, percentile

BARE = "python -I -S"
COLD = "no cache"
SCENARIOS = {
    "typical": "cd src && git status --short 2>&1 | head -20",
    "with a write": "npm test > /tmp/test.log 2>&1; tail -5 /tmp/test.log",
    "a block": "sudo bash -c 'cd ~ && rm -rf *'",
    "needs git": "rm -rf src",
    "needs SQL": "psql -c 'DELETE FROM users WHERE id = 7'",
    COLD: "git status",
}
# A child starts with its parent's peak, so it is measured from a parent as small as Python can be.
_PEAK = """import os, resource, sys
if not os.fork():
    os.dup2(2, 1)
    os.execv(sys.argv[1], sys.argv[1:])
os.wait()
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))"""


def measure(bench: Bench) -> list[Row]:
    rows = []
    bare = [sys.executable, "-I", "-S", "-c", "pass"]
    for scenario, command in SCENARIOS.items():
        event = bench.event({"command": command})
        contenders = {BARE: bare} | {
            name: bench.hook(name) for name in ([OURS] if scenario == COLD else bench.hooks)
        }
        answers = {name: answer_of(bench.start(argv, event)[1]) for name, argv in contenders.items()}
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(bench.runs):
            for name, argv in contenders.items():
                _prepare(bench, scenario)
                times[name].append(bench.start(argv, event)[0])
        for name, argv in contenders.items():
            if name != BARE or not rows:
                _prepare(bench, scenario)
                peak = float(bench.start([*bare[:-1], _PEAK, *argv], event)[1].stdout)
                middle = percentile(times[name], 0.5)
                rows.append(
                    {
                        "event": scenario,
                        "hook": name,
                        "answer": "" if name == BARE else answers[name],
                        "p50 ms": round(middle, 1),
                        "p99 ms": round(percentile(times[name], 0.99), 1),
                        "x bare": round(middle / percentile(times[BARE], 0.5), 2),
                        "peak MB": round(peak, 1),
                    }
                )
    return rows


def _prepare(bench: Bench, scenario: str) -> None:
    if scenario == COLD:
        shutil.rmtree(bench.home / ".cache/cmdguard", ignore_errors=True)
