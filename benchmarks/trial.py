"""`cmdguard trial` on a transcript of many calls, no two of them the same."""

import itertools
import json
import os
import subprocess
import sys
import time

import click

from benchmarks.bench import Bench, Row


def measure(bench: Bench) -> list[Row]:
    return [_run(bench, count) for count in (max(bench.calls // 10, 1), bench.calls)]


def _run(bench: Bench, count: int) -> Row:
    """The commands are the corpus's, or else the labelled cases, of which half are stopped."""
    transcript = bench.home / "transcript.jsonl"
    with transcript.open("w") as file:
        for number, command in zip(range(count), itertools.cycle(bench.corpus or bench.cases)):
            arguments = {"command": f"{command}\n# {number}"}
            use = {"type": "tool_use", "id": f"toolu_{number:024}", "name": "Bash", "input": arguments}
            print(json.dumps({"cwd": str(bench.project), "message": {"content": [use]}}), file=file)
    argv, began = [sys.executable, "-m", "cmdguard", "trial", "--json", str(transcript)], time.perf_counter()
    with (bench.home / "trial.json").open("w+") as output:
        child = subprocess.Popen(argv, env=bench.environ, stdout=output, stderr=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        if child.returncode:
            raise click.ClickException("`cmdguard trial` failed")
        output.seek(0)
        result = json.load(output)
    return {
        "calls": result["calls"],
        "stops": len(result["stops"]),
        "s": round(seconds, 1),
        "CPU s": round(usage.ru_utime + usage.ru_stime, 1),
        "largest process, MB": round(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)),
    }
