"""A kill at any point, a full disk and other sessions leave the record whole, and stop no call."""

import errno
import itertools
import os
import subprocess
import sys

import pytest

from cmdguard._agent.checkpoints import contents, journal, store
from cmdguard._agent.process.deadline import Overdue
from tests.agent.checkpoints.conftest import IDEAS, USERS_IDEAS

STEPS = ("open", "replace", "unlink")


def inject(patch, state, number, fault):
    """From the numbered change to the state folder on, each one meets the fault. Returns those that did."""
    counter, met = itertools.count(), []

    def failing(real):
        def step(path, *arguments, **options):
            is_ours = isinstance(path, journal.Journal) or os.fspath(path).startswith(state)
            if is_ours and next(counter) >= number:
                met.append(path)
                fault()
            return real(path, *arguments, **options)

        return step

    for owner, name in [
        *((os, name) for name in STEPS),
        (journal.Journal, "commit"),
        (journal.Journal, "add"),
    ]:
        patch.setattr(owner, name, failing(getattr(owner, name)))
    return met


def assert_whole(agent, lost):
    """The earlier loss can still be undone, and the next call saves what the failed one did not."""
    assert all(contents.digest_at(str(path)) == path.name for path in agent.copies())
    assert agent.saved(lost) >= {"data/app.db"}
    text = agent.read(IDEAS)
    with agent.running("./anything"):
        agent.remove(IDEAS)
    agent.undo(IDEAS)
    assert agent.read(IDEAS) == text


@pytest.fixture
def lost(agent, monkeypatch):
    agent.git("stash", "clear")
    with agent.running("./tidy") as checkpoint:
        agent.remove("data")
    monkeypatch.setattr(store.Store, "needs_tidying", lambda *_: True)
    agent.may_fail = True
    return checkpoint


def steps(every):
    return pytest.param(every, marks=[pytest.mark.sweep] if every == 1 else [])


@pytest.mark.parametrize("every", [steps(1), steps(4)])
@pytest.mark.parametrize(
    "failure", [OSError(errno.ENOSPC, "No space left on device"), Overdue(by_work=False)]
)
def test_a_full_or_hanging_disk_at_any_step_stops_no_call(agent, lost, monkeypatch, failure, every, tmp_path):
    def fail():
        raise failure

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for number in itertools.count(0, every):
        agent.put(IDEAS, f"version {number}\n")
        with monkeypatch.context() as patch:
            met = inject(patch, agent.store.root, number, fail)
            assert agent.outcome("./anything") == "passed"
        assert_whole(agent, lost)
        if not met:
            break
    assert number > 10


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("every", [steps(1), steps(4)])
def test_a_kill_at_any_step_leaves_the_record_whole_and_free(agent, lost, monkeypatch, every):
    for number in itertools.count(0, every):
        agent.put(IDEAS, f"version {number}\n")
        if not (child := os.fork()):
            try:
                inject(monkeypatch, agent.store.root, number, lambda: os._exit(9))
                agent.runs("./anything")
            finally:
                os._exit(0)
        was_killed = os.waitpid(child, 0)[1]
        assert_whole(agent, lost)
        if not was_killed:
            break
    assert number > 10


def test_what_a_killed_save_left_goes_at_the_next_tidying(agent, lost):
    folder = agent.copies()[0].parent
    left = [agent.put(folder / name, bytes(1_000)) for name in ("draft", "0" * 40)]
    agent.runs("./anything")
    assert not any(path.exists() for path in left)


def test_a_write_that_is_cut_short_leaves_no_copy_and_lifts_nothing(agent):
    resource = pytest.importorskip("resource")
    agent.policy('[checkpoints]\nlifts = "all"\n')
    agent.start()
    agent.put("notes/big", bytes(900_000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (800_000, limits[1]))
    try:
        reply = agent.runs("rm -rf notes")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "notes/big could not be" in reply
    assert agent.logged["outcome"] == "asked"
    assert agent.store.size() < 800_000
    assert agent.outcome("rm -rf notes") == "saved files.users-work"


def test_parallel_sessions_and_a_hook_that_is_registered_twice_share_one_record(agent):
    hooks = []
    for session, name in ("1a", "1a", "1b", "2c"):
        agent.put(f"notes/{name}", name)
        hook = subprocess.Popen([sys.executable, "-m", "cmdguard", "hook"], stdin=subprocess.PIPE)
        call = {"tool_name": "Bash", "tool_input": {"command": f"./{name}"}, "tool_use_id": name}
        hook.stdin.write(agent.payload(**call, session_id=session))
        hook.stdin.close()
        hooks.append(hook)
    assert [hook.wait() for hook in hooks] == [0] * 4
    assert sorted(each["session"] for each in agent.checkpoints() if each["kind"] == "session") == ["1", "2"]
    agent.remove("notes")
    agent.undo()
    assert [agent.read(f"notes/{name}") for name in ("a", "b", "c", "ideas.md")] == [*"abc", USERS_IDEAS]
