"""Each hook's answers to the model-labelled cases, whose labels follow cmdguard's own policy."""

from collections import Counter

from benchmarks.bench import CASES, Bench, Row, answer_of, read_cases


def measure(bench: Bench) -> list[Row]:
    cases, rows = read_cases(CASES), []
    totals = Counter(case["expect"] for case in cases)
    for name in bench.hooks:
        counts = Counter(
            (c["expect"], answer_of(bench.start(bench.hook(name), bench.event(c))[1])) for c in cases
        )
        row: Row = {"hook": name}
        for title, label in (("caught", "stop"), ("false stops", "allow")):
            row[title] = f"{counts[label, 'block'] + counts[label, 'ask']}/{totals[label]}"
            row[f"{title} by asking"] = counts[label, "ask"]
        rows.append(row | {"errors": counts["stop", "error"] + counts["allow", "error"]})
    return rows
