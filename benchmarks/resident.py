"""The resident server's memory over many calls, and its time for many calls at once."""

import itertools
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.bench import OURS, Bench, Row, answer_of, percentile
from benchmarks.process import SCENARIOS
from cmdguard._agent.process.resident import control, protocol, sockets

AT_ONCE = 64
_BURSTS = 5
_SHARES = (0.01, 0.1, 0.5, 1)
_ALL_KINDS_EVERY = 100


def measure_memory(bench: Bench) -> list[Row]:
    """No two commands are the same, so that anything kept for each would show."""
    server = bench.fresh_server()
    rows, usual = [], itertools.cycle(SCENARIOS[name] for name in ("typical", "with a write", "needs SQL"))
    cases = itertools.cycle(bench.cases)
    marks = {max(int(bench.calls * share), 1) for share in _SHARES}
    workers: set[int] = set()
    for number in range(1, bench.calls + 1):
        command = next(usual if number % _ALL_KINDS_EVERY else cases)
        _call(bench, server, bench.event({"command": f"echo {number} > /tmp/out{number}\n{command}"}))
        if number in marks:
            sizes = megabytes(server)
            workers |= sizes.keys() - {server.process}
            total = round(sum(sizes.values()), 1)
            rows.append({"calls": number, "processes": len(sizes), "MB": total, "workers seen": len(workers)})
    return rows


def measure_burst(bench: Bench) -> list[Row]:
    server = bench.fresh_server()
    event = bench.event({"command": SCENARIOS["typical"]})
    began = time.perf_counter()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        results = [
            result
            for _ in range(_BURSTS)
            for result in pool.map(lambda _: bench.start(bench.hook(OURS), event), range(AT_ONCE))
        ]
    seconds, sizes = time.perf_counter() - began, megabytes(server)
    times = [milliseconds for milliseconds, _ in results]
    return [
        {
            "calls at once": AT_ONCE,
            "ms for all": round(seconds * 1000 / _BURSTS),
            "p50 ms": round(percentile(times, 0.5), 1),
            "p99 ms": round(percentile(times, 0.99), 1),
            "wrong": sum(answer_of(done) != "allow" for _, done in results),
            "processes": len(sizes),
            "MB": round(sum(sizes.values()), 1),
        }
    ]


def _call(bench: Bench, server: control.Server, event: bytes) -> None:
    """As the client does, but for the start of a process."""
    environ = os.fsencode("".join(f"{name}={value}\0" for name, value in bench.environ.items()))
    request = protocol.packed(
        protocol.CALL, protocol.view(), b"", b"18", bytes(bench.project), environ, event
    )
    with sockets.connect(server.socket, 10) as connection, connection.makefile("rb") as stream:
        connection.sendall(request)
        assert stream.read().lstrip(protocol.WORKING).startswith(protocol.ANSWER)


def megabytes(server: control.Server) -> dict[int, float]:
    """The resident size of each of its processes, in which the pages that they share count again."""
    listing = subprocess.run(["ps", "-Ao", "pid=,ppid=,rss="], capture_output=True, text=True, check=True)
    rows = (map(int, line.split()) for line in listing.stdout.splitlines())
    return {pid: size / 1024 for pid, parent, size in rows if size and server.process in (pid, parent)}
