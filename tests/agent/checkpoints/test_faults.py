"""A kill at any point, a full disk and other hooks leave each checkpoint whole, and stop no call."""

import errno
import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cmdguard._agent.checkpoints import store, tidying
from cmdguard._agent.process.call import Overdue

IDEAS = "notes/ideas.md"
STEPS = ("open", "replace", "utime", "unlink", "mkdir")


def inject(patch, state, number, fault):
    """From the numbered change to the state folder on, each one meets the fault. Returns those that did."""
    counter, met = itertools.count(), []

    def failing(real):
        def step(path, *arguments, **options):
            if os.fspath(path).startswith(state) and next(counter) >= number:
                met.append(path)
                fault()
            return real(path, *arguments, **options)

        return step

    for name in STEPS:
        patch.setattr(os, name, failing(getattr(os, name)))
    return met


def assert_whole(agent, earlier):
    checkpoints, damaged = agent.store.checkpoints()
    assert not damaged
    assert {each.id for each in checkpoints} >= earlier
    for name in {name for each in checkpoints for name in each.contents}:
        with agent.store.open(name) as file:
            assert store.digest_of(store.chunks_of(file))[0] == name


def new_round(agent, number):
    """A new session and content, and a content that nothing needs, so that there is tidying to do."""
    agent.session = f"round {number}"
    agent.put(IDEAS, f"version {number}\n")
    os.utime(agent.put(f"{agent.store.contents}/{number:040}"), (0, 0))
    store.discard(agent.store.ledger)


@pytest.fixture
def earlier(agent, monkeypatch):
    agent.git("stash", "clear")
    agent.writes(IDEAS, "second\n")
    monkeypatch.setattr(tidying, "_SAVES_BETWEEN", 0)
    return {each["id"] for each in agent.checkpoints()}


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), Overdue()])
def test_a_full_or_hanging_disk_at_any_step_stops_no_call(agent, earlier, monkeypatch, failure):
    def fail():
        raise failure

    for number in itertools.count():
        new_round(agent, number)
        with monkeypatch.context() as patch:
            met = inject(patch, os.path.dirname(agent.store.root), number, fail)
            assert agent.outcome(f"sed -i s/a/b/ {IDEAS}") == "passed"
        assert_whole(agent, earlier)
        if not met:
            break
    assert number > 20


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_step_leaves_every_checkpoint_whole(agent, earlier, monkeypatch):
    for number in itertools.count():
        new_round(agent, number)
        if not (child := os.fork()):
            try:
                inject(monkeypatch, os.path.dirname(agent.store.root), number, lambda: os._exit(9))
                agent.runs(f"sed -i s/a/b/ {IDEAS}")
            finally:
                os._exit(0)
        was_killed = os.waitpid(child, 0)[1]
        assert_whole(agent, earlier)
        if not was_killed:
            break
    assert number > 20
    for draft in Path(agent.store.drafts).iterdir():
        os.utime(draft, (0, 0))
    agent.writes(IDEAS, "after all that\n")
    assert not os.listdir(agent.store.drafts)
    agent.undo()
    assert agent.read(IDEAS) == f"version {number}\n"


def test_a_write_that_is_cut_short_leaves_no_content_and_lifts_nothing(agent):
    resource = pytest.importorskip("resource")
    agent.policy('[checkpoints]\nlifts = "all"\n')
    agent.start()
    agent.put("notes/big", bytes(500_000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        reply = agent.runs("rm -rf notes")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "notes/big could not be" in reply
    assert agent.logged["outcome"] == "asked"
    assert not os.listdir(agent.store.drafts)
    assert_whole(agent, set())


def test_tidying_at_any_step_of_a_save_takes_nothing_from_it(agent, monkeypatch):
    agent.start()
    for number in itertools.count():
        # The store has this content from a checkpoint that is gone, so tidying wants it as the save does.
        text = f"version {number}\n".encode()
        agent.put(IDEAS, text)
        os.utime(agent.put(f"{agent.store.contents}/{store.digest_of([text])[0]}", text), (0, 0))
        with monkeypatch.context() as patch:

            def tidy(patch=patch):
                patch.undo()
                tidying.tidy(agent.store, 10**9, 14)

            met = inject(patch, agent.store.root, number, tidy)
            agent.runs(f"sed -i s/a/b/ {IDEAS}")
        assert_whole(agent, {agent.logged["checkpoint"]})
        if not met:
            break
    assert number > 4


def test_a_save_at_any_step_of_a_tidying_keeps_its_content(agent, monkeypatch):
    agent.start()
    for number in itertools.count():
        text = f"version {number}\n".encode()
        agent.put(IDEAS, text)
        os.utime(agent.put(f"{agent.store.contents}/{store.digest_of([text])[0]}", text), (0, 0))
        with monkeypatch.context() as patch:

            def save(patch=patch):
                patch.undo()
                agent.runs(f"sed -i s/a/b/ {IDEAS}")

            met = inject(patch, agent.store.root, number, save)
            tidying.tidy(agent.store, 10**9, 14)
        if not met:
            break
        assert_whole(agent, {agent.logged["checkpoint"]})
    assert number > 3


def test_parallel_hooks_share_one_first_checkpoint(agent):
    for name in "abc":
        agent.put(f"notes/{name}", name)
    hooks = []
    for name in "aabc":  # The first is registered twice.
        hook = subprocess.Popen([sys.executable, "-m", "cmdguard", "hook"], stdin=subprocess.PIPE)
        hook.stdin.write(agent.payload(tool_name="Edit", tool_input={"file_path": f"notes/{name}"}))
        hook.stdin.close()
        hooks.append(hook)
    assert [hook.wait() for hook in hooks] == [0] * 4
    assert sorted(each["command"] for each in agent.checkpoints()) == ["", "edit a", "edit b", "edit c"]
    assert_whole(agent, set())
