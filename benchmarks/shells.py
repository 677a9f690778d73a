"""A typical command in each shell, through the whole registered hook, turn about."""

from benchmarks.bench import ALONE, OURS, Bench, Row, answer_of, percentile
from benchmarks.process import SCENARIOS

COMMANDS = {
    "bash": {"command": SCENARIOS["typical"]},
    "PowerShell": {
        "tool": "PowerShell",
        "command": "Set-Location src; git status --short 2>&1 | Select-Object -First 20",
    },
}


def measure(bench: Bench) -> list[Row]:
    bench.fresh_server()
    rows: list[Row] = []
    for hook in (OURS, ALONE):
        argv, events = bench.hook(hook), {shell: bench.event(case) for shell, case in COMMANDS.items()}
        answers = {shell: answer_of(bench.start(argv, event)[1]) for shell, event in events.items()}
        times: dict[str, list[float]] = {shell: [] for shell in events}
        for _ in range(bench.runs):
            for shell, event in events.items():
                times[shell].append(bench.start(argv, event)[0])
        for shell, taken in times.items():
            middle = percentile(taken, 0.5)
            row: Row = {"shell": shell, "hook": hook, "answer": answers[shell], "p50 ms": round(middle, 1)}
            rows.append(row | {"x bash": round(middle / percentile(times["bash"], 0.5), 2)})
    return rows
