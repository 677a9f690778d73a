"""No state of the server lets a call through, loses its log line or doubles it."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from cmdguard._agent.install import registered_command
from cmdguard._agent.process.resident import control, protocol, sockets
from cmdguard._agent.session import allowances
from tests.agent.process.resident.conftest import is_gone, wait_for

pytestmark = pytest.mark.sweep  # Each waits for real servers to start and end.

FORBIDDEN = "git stash clear"
NEEDS_GIT = "rm -rf src"
PASS = protocol.ANSWER + protocol.packed(b"\0", b"", b"", b"", b"")


def assert_judged_once(guard, done, rule="git.stash-clear"):
    assert done.returncode == 2 and rule in done.stderr.decode()
    assert [line["rules"] for line in guard.log] == [[rule]]


@contextmanager
def stand_in(warm, behave):
    """In the server's place, something that takes one call."""

    def serve():
        with listener.accept()[0] as client, suppress(OSError), client.makefile("rb") as stream:
            behave(client, [protocol.read_field(stream) for _ in range(7)])

    with sockets.listen(str(warm.socket)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(20)
        served = pool.submit(serve)
        yield
        served.result()


def test_a_dead_server_is_replaced(warm):
    os.killpg(warm.process, signal.SIGKILL)
    wait_for(lambda: not control.running(warm.environ))
    assert_judged_once(warm, warm.send(FORBIDDEN))
    assert warm.served(FORBIDDEN).returncode == 2


def test_a_hung_server_is_replaced_and_does_not_answer_late(warm):
    os.utime(warm.socket, (0, 0))  # It is long past starting.
    os.killpg(warm.process, signal.SIGSTOP)
    try:
        done = warm.send(FORBIDDEN)
    finally:
        os.killpg(warm.process, signal.SIGCONT)
    wait_for(lambda: is_gone(warm.process))
    assert_judged_once(warm, done)
    assert warm.served(FORBIDDEN).returncode == 2


@pytest.mark.parametrize(
    "answer",
    [b"", b"...", PASS[:1], PASS[:6], PASS[:-1], PASS + b"x", b"ok\n", b"=" + b"\xff" * 40],
    ids=["none", "dots", "mark", "status", "nearly", "more", "other", "sizes"],
)
def test_an_answer_that_is_not_whole_is_no_answer(answer, warm):
    with stand_in(warm, lambda client, request: client.sendall(answer)):
        assert_judged_once(warm, warm.send(FORBIDDEN))


def test_a_whole_answer_is_taken(warm):
    with stand_in(warm, lambda client, request: client.sendall(b".." + PASS)):
        assert warm.send(FORBIDDEN).returncode == 0


def test_a_server_that_works_for_ever_is_given_up(warm):
    def dawdle(client, request):
        while client.send(protocol.WORKING):
            time.sleep(0.1)

    with stand_in(warm, dawdle):
        assert warm.send(FORBIDDEN).returncode == 2
    assert len(warm.log) == 1


@pytest.mark.parametrize("fate", ["KILL", "STOP", "SEGV"])
def test_a_worker_that_fails_in_mid_call(fate, warm):
    worker = warm.scratch / "worker"
    script = f"[ -e {worker} ] || {{ echo $PPID > {worker}; kill -{fate} $PPID; }}"
    try:
        done = warm.send(NEEDS_GIT, **warm.slow_git(script))
    finally:
        if fate == "STOP":
            os.kill(int(worker.read_text()), signal.SIGCONT)
    assert_judged_once(warm, done, "files.uncommitted-work")
    assert warm.served(FORBIDDEN).returncode == 2


def test_an_allowance_that_the_server_spent_on_a_lost_answer_serves_that_call_alone(warm):
    warm.send(FORBIDDEN)
    allowances.grant(warm.log[0]["key"], warm.environ)

    def lose_the_answer(client, request):
        real.sendall(protocol.packed(*request))
        while real.recv(1) == protocol.WORKING:
            pass

    with sockets.connect(str(warm.socket), 10) as real, stand_in(warm, lose_the_answer):
        assert warm.send(FORBIDDEN).returncode == 0
    assert warm.send(FORBIDDEN).returncode == 2
    assert [line["outcome"] for line in warm.log] == ["stopped", "allowed-once", "stopped"]


def test_a_slow_call_holds_up_no_other(warm):
    entered, released = warm.scratch / "entered", warm.scratch / "released"
    variables = warm.slow_git(f"touch {entered}; until [ -e {released} ]; do sleep 0.05; done")
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(warm.send, NEEDS_GIT, **variables)
        wait_for(entered.exists)
        assert warm.served(FORBIDDEN).returncode == 2
        released.touch()
        assert b"files." in slow.result().stdout
    assert warm.log[0]["command"] == FORBIDDEN


def test_64_calls_at_once_get_their_own_answers_and_share_one_allowance(warm):
    warm.served(FORBIDDEN)
    allowances.grant(warm.log[0]["key"], warm.environ)
    before = len(warm.log)
    commands = [FORBIDDEN if n % 2 else f"echo {n}" for n in range(64)]
    with ThreadPoolExecutor(64) as pool:
        statuses = [done.returncode for done in pool.map(warm.send, commands)]
    assert statuses[::2] == [0] * 32 and sorted(statuses[1::2]) == [0] + [2] * 31
    assert sorted(line["command"] for line in warm.log[before:]) == sorted(commands)


def test_many_first_calls_start_one_server(guard):
    with ThreadPoolExecutor(6) as pool:
        assert {done.returncode for done in pool.map(guard.send, [FORBIDDEN] * 6)} == {2}
    assert len(guard.log) == 6 and len(control.running(guard.environ)) == 1


@pytest.mark.parametrize("size", [0, 200])
def test_a_damaged_client_lets_nothing_through(size, guard):
    os.truncate(guard.client, size)
    assert guard.send(FORBIDDEN).returncode == 2


def test_input_that_never_closes_is_a_block(warm):
    reading, writing = os.pipe()
    os.write(writing, warm.event("ls"))
    done = subprocess.run(registered_command("claude"), shell=True, stdin=reading, capture_output=True)
    os.close(reading), os.close(writing)
    assert done.returncode == 2 and b"stayed open" in done.stderr


def test_the_client_mends_a_torn_log_and_a_full_one_is_turned_over(warm):
    log = warm.folder.parent / "log.jsonl"
    log.write_text('{"torn')
    warm.served("ls")
    assert log.read_text().startswith('{"torn\n{"version"')
    os.truncate(log, 26_000_000)
    warm.served("ls")
    assert log.stat().st_size < 10_000 < log.with_name("log.1.jsonl").stat().st_size
