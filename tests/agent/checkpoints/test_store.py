"""The store under its limits, a wrong clock and damage: the only copy of something lost goes last."""

import os
import time
from pathlib import Path

import pytest

from cmdguard._agent.checkpoints import contents, journal
from tests.agent.checkpoints.conftest import IDEAS, MAIN, USERS_IDEAS
from tests.sweeps import sampled

DAY = 86_400


@pytest.fixture
def shift_clock(monkeypatch):
    real = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: real() + days * DAY)


def has_copy(agent, text):
    return any(path.read_bytes() == text.encode() for path in agent.copies())


@pytest.mark.parametrize("where", sampled(["here", "another project"], every=2))
@pytest.mark.parametrize("is_noticed", [True, False])
def test_a_file_that_changes_at_each_call_evicts_no_only_copy(agent, monkeypatch, where, is_noticed):
    agent.policy("[checkpoints]\nmax_store_mb = 4\n")
    agent.put(IDEAS, only := os.urandom(200_000).hex())
    agent.runs("./tidy")
    agent.remove(IDEAS)
    if is_noticed:
        agent.ends()
    folder = agent.project if where == "here" else agent.home / "other-project"
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDE_PROJECT_DIR", str(folder))
        agent.session = "two"
        for _ in range(16):
            with agent.running("./serve", cwd=str(folder)):
                agent.put(folder / "data/dev.bin", os.urandom(500_000))
            assert agent.store.size() <= 4_000_000
    agent.undo(IDEAS)
    assert agent.read(IDEAS) == only


def test_a_checkpoint_that_has_lost_a_version_to_the_limit_says_so(agent):
    agent.policy("[checkpoints]\nmax_store_mb = 3\n")
    ids = []
    for _ in range(10):
        agent.put("data/dev.bin", os.urandom(500_000))
        with agent.running("./serve") as checkpoint:
            ids.append(checkpoint)
    assert "removed to keep the store within its limit" in agent.undo("--before", ids[1], status=1)


def test_a_damaged_copy_is_not_reused_and_a_stop_is_lifted_only_on_a_synced_one(agent, monkeypatch):
    agent.writes("src/util.py", "VALUE = 9\n")
    agent.ends()
    for path in agent.copies():
        path.write_bytes(b"?" * path.stat().st_size)
    synced = []
    for module in (contents, journal):
        monkeypatch.setattr(module, "sync", synced.append)
    assert agent.outcome("git checkout src/util.py") == "saved git.discard-file"
    assert [Path(path).read_text() for path in synced if len(Path(path).name) == 40] == ["VALUE = 9\n"]
    assert synced[-1].endswith("journal-wal")
    agent.put("notes/again.md", USERS_IDEAS)
    agent.runs("./anything")
    agent.remove("notes")
    agent.undo()
    assert agent.read("notes/again.md") == USERS_IDEAS


def test_a_clock_that_is_set_back_reorders_nothing(agent, shift_clock):
    for days, text in enumerate(["first\n", "second\n", "third\n"]):
        shift_clock(-days)
        agent.writes("a.md", text)
        agent.ends()
    assert [each["changes"][0]["change"] for each in agent.history()] == ["replaced", "replaced", "added"]
    agent.undo()
    assert agent.read("a.md") == "second\n"


def test_a_clock_that_is_set_forward_does_not_expire_all(agent, shift_clock):
    with agent.running("./tidy"):
        agent.remove("notes")
    for days in (400, 0):
        shift_clock(days)
        agent.runs("./anything")
    agent.undo()
    assert agent.read(IDEAS) == USERS_IDEAS


@pytest.mark.parametrize("project_is_in_use", [True, False])
def test_copies_expire_though_nothing_is_saved(agent, shift_clock, monkeypatch, project_is_in_use):
    with agent.running("./tidy"):
        agent.remove("notes")
    if not project_is_in_use:
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(agent.home))
    for days in (5, 10, 15):
        assert has_copy(agent, USERS_IDEAS)
        shift_clock(days)
        agent.session = f"day {days}"
        agent.runs("ls")
    assert not has_copy(agent, USERS_IDEAS)
    assert has_copy(agent, "SETTING=placeholder\n") == project_is_in_use


def test_a_damaged_journal_is_set_aside_and_told_and_saving_goes_on(agent):
    agent.start()
    agent.may_fail = True
    Path(agent.store.folder_of(str(agent.project)), "journal").write_bytes(b"?" * 8_192)
    assert "its record was damaged, and starts anew" in agent.runs("./anything")
    agent.writes(IDEAS, "new\n")
    agent.undo()
    assert agent.read(IDEAS) == USERS_IDEAS


def test_clear_removes_this_projects_copies(agent, monkeypatch):
    agent.start()
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(agent.home / "other-project"))
    agent.start()
    assert agent.cli("checkpoints", "clear").output == "Forgot 1 checkpoint.\n"
    assert [path.read_text() for path in agent.copies()] == ["print('other')\n"]
    agent.cli("checkpoints", "clear", "--all")
    assert not agent.copies()
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(agent.project))
    agent.writes(MAIN, "pass\n")
    agent.undo()
    assert agent.read(MAIN) != "pass\n"
