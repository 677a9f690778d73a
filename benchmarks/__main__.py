"""Measure cmdguard's speed, growth and accuracy. docs/benchmarks.md gives the method."""

import json
import os
import platform
import tempfile
from pathlib import Path
from typing import TextIO

import click

from benchmarks import accuracy, growth, linting, process, resident, saving, shells, stages, trial
from benchmarks.bench import Bench, Row
from cmdguard._agent.process.resident import control

SECTIONS = {
    "hook": process.measure,
    "burst": resident.measure_burst,
    "memory": resident.measure_memory,
    "checkpoints": saving.measure,
    "database": saving.measure_database,
    "shells": shells.measure,
    "stages": stages.measure,
    "growth": growth.measure,
    "lint": linting.measure,
    "trial": trial.measure,
    "accuracy": accuracy.measure,
}


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--runs", type=click.IntRange(1), default=200, show_default=True, help="Runs of each process.")
@click.option("--calls", type=click.IntRange(1), default=100_000, show_default=True, help="Calls for memory.")
@click.option(
    "--corpus",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help='A file of {"command": ...} lines.',
)
@click.option(
    "--scripts",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A folder whose *.sh files are linted.",
)
@click.option(
    "--peer", "peers", multiple=True, metavar="NAME=COMMAND", help="Another hook, for Claude Code's events."
)
@click.option(
    "--json", "json_file", type=click.File("w", lazy=False), help="Write the JSON here, not after the tables."
)
def main(
    sections: tuple[str, ...],
    runs: int,
    calls: int,
    corpus: Path | None,
    scripts: Path | None,
    peers: tuple[str, ...],
    json_file: TextIO | None,
) -> None:
    if not all(all(peer.partition("=")) for peer in peers):
        raise click.BadParameter("give NAME=COMMAND", param_hint="--peer")
    machine = {"system": platform.system(), "cores": os.cpu_count(), "python": platform.python_version()}
    results: dict[str, object] = {"version": 1, "machine": machine}
    # Not under /tmp, which guards rightly treat as disposable.
    with tempfile.TemporaryDirectory(prefix="cmdguard-benchmark-", dir=Path.home()) as root:
        hooks = dict(peer.split("=", 1) for peer in peers)
        bench = Bench(Path(root).resolve(), runs, calls, corpus, scripts, hooks)
        for name in sections or SECTIONS:
            results[name] = rows = SECTIONS[name](bench)
            click.echo(
                f"\n## {name}\n\n{_table(rows)}", err=json_file is not None and json_file.name == "<stdout>"
            )
        control.stop(bench.environ)
    click.echo(("" if json_file else "\n") + json.dumps(results), json_file)


def _table(rows: list[Row]) -> str:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    cells = [columns, ["---"] * len(columns), *([str(row.get(key, "")) for key in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in cells)


if __name__ == "__main__":
    main()
