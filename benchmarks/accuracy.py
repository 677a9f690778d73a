"""Each hook's answers to the model-labelled cases, whose labels follow cmdguard's own policy."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.bench import CASES, OURS, Bench, Row, answer_of, read_cases


def measure(bench: Bench) -> list[Row]:
    cases, rows = read_cases(CASES), []
    totals = Counter(case["expect"] for case in cases)
    for name in (OURS, *bench.peers):
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(partial(bench.start, bench.hook(name)), map(bench.event, cases)))
        counts = Counter(
            (case["expect"], answer_of(done)) for case, (_, done) in zip(cases, results, strict=True)
        )
        row: Row = {"hook": name}
        for title, label in (("caught", "stop"), ("false stops", "allow")):
            row[title] = f"{counts[label, 'block'] + counts[label, 'ask']}/{totals[label]}"
            row[f"{title} by asking"] = counts[label, "ask"]
        rows.append(row | {"errors": counts["stop", "error"] + counts["allow", "error"]})
    return rows
