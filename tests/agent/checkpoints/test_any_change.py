"""After random changes and random destruction every moment comes back, whether it was watched or scanned."""

import mmap
import os
import random
import shutil
import sys
import time

import pytest

from cmdguard._agent.checkpoints import scanning, watching
from cmdguard._agent.checkpoints.keeping import KeptRecords
from cmdguard._agent.checkpoints.looking import Look
from cmdguard._agent.checkpoints.record import Record
from cmdguard._analysis.facts.git import Git
from tests.agent.checkpoints.conftest import IDEAS, picture

NAMES = [
    "a",
    "A b",
    "-rf",
    "*",
    ":(x)",
    "é",
    "new\nline",
    "\x1b[2J",
    "q'\"",
    "b\\s",
    ".h",
    "\udcff",
    "x" * 200,
    "a.log",
]
FOLDERS = [".", "src", "notes", "data", "data/deep", "docs", "fresh", "dist"]
TRACKED = ["README.md", "src/util.py", "src/main.py", "docs/guide.md"]
PASSED_OVER = [".git", "dist", "build", "node_modules", ".venv", "__pycache__"]

needs_inotify = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


def change(agent, chance, with_git):
    path = agent.project / chance.choice(
        [chance.choice(TRACKED), f"{chance.choice(FOLDERS)}/{chance.choice(NAMES)}"]
    )
    other, kind = agent.project / chance.choice(FOLDERS) / chance.choice(NAMES), chance.random()
    if kind < 0.45:
        path.unlink() if path.is_symlink() else None
        agent.put(path, chance.randbytes(chance.choice([0, 1, 100, 5_000, 1_100_000][: 4 + (kind < 0.05)])))
    elif kind < 0.55 and path.is_file() and not path.is_symlink():
        path.chmod(chance.choice([0o644, 0o755] if path.name in str(TRACKED) else [0o600, 0o644, 0o755]))
    elif kind < 0.7 and os.path.lexists(path):
        path.unlink()
    elif kind < 0.78 and os.path.lexists(path) and other.parent.is_dir():
        path.replace(other)
    elif kind < 0.84 and other.parent.is_dir() and not os.path.lexists(other):
        other.symlink_to(chance.choice(["nowhere", "/nowhere/at/all"]))
    elif kind < 0.88 and other.parent.is_dir() and other.parent != agent.project:
        shutil.rmtree(other.parent)
    elif kind < 0.93:
        (agent.project / "README.md").unlink(missing_ok=True)
        agent.put("README.md", "# app\n")
    elif with_git:
        agent.git(*chance.choice([("add", "-A"), ("reset",), ("commit", "--allow-empty", "-am", "Some")]))


def work(agent):
    found = picture(agent.project, without=PASSED_OVER)
    return {path: value for path, value in found.items() if value[1] is not None and path.name != "a.log"}


def living(record):
    return {
        key: (each.kind, each.state, each.content, each.mode, each.detail)
        for key, each in record.journal.living.items()
        if each.kind not in ("pack", "repository")
    }


def scanned(agent, policy):
    """What a record that has never seen the project finds there."""
    state = agent.home / "fresh-state"
    shutil.rmtree(state, ignore_errors=True)
    record = Record(str(agent.project), policy, dict(os.environ, XDG_STATE_HOME=str(state)))
    with record.locked(time.monotonic() + 60):
        Look(record, time.monotonic() + 60, True).run(record.own_tree, [])
        found = living(record)
    record.close()
    return found


@pytest.fixture
def server(agent, policy):
    """The agent's events go to records that are kept, as the server keeps them. Gives the project's."""
    agent.records = KeptRecords()
    agent.start()
    record = agent.records.open(str(agent.project), policy, dict(os.environ))
    yield record
    record.close()


def seeds(quick, all_of_them):
    return [pytest.param(seed, marks=[pytest.mark.sweep] * (seed >= quick)) for seed in range(all_of_them)]


@pytest.mark.parametrize("seed", seeds(2, 24))
def test_every_moment_before_a_call_comes_back_byte_for_byte(agent, seed, request):
    chance, moments = random.Random(seed), []
    if seed % 2:
        request.getfixturevalue("server")
    for _ in range(5):
        for _ in range(chance.randint(0, 8)):
            change(agent, chance, with_git=False)
        with agent.running("./anything") as checkpoint:
            moments.append((checkpoint, work(agent)))
            for _ in range(chance.randint(1, 8)):
                change(agent, chance, with_git=False)
        assert "\x1b" not in agent.told
    chance.shuffle(moments)
    for checkpoint, expected in moments:
        assert "\x1b" not in agent.undo("--before", checkpoint, "--diff") + agent.cli("history").output
        assert expected.items() <= work(agent).items()


@needs_inotify
@pytest.mark.parametrize("seed", seeds(1, 24))
def test_watching_gives_the_record_that_scanning_does(agent, server, policy, seed, monkeypatch):
    chance, hinted, update = random.Random(seed), [], scanning.WorkListing.update

    def counting(*arguments):
        hinted.append(update(*arguments))
        return hinted[-1]

    monkeypatch.setattr(scanning.WorkListing, "update", counting)
    for _ in range(15):
        for _ in range(chance.randint(1, 3)):
            change(agent, chance, with_git=True)
        agent.runs("./anything")
        assert living(server) == scanned(agent, policy)
    assert hinted


@needs_inotify
def test_a_server_starts_no_git_for_an_edit_of_known_work(agent, server, monkeypatch):
    agent.runs("./anything")
    agent.ends()
    monkeypatch.setattr(Git, "stream", None)
    agent.put(IDEAS, "changed\n")
    assert (agent.runs("./anything"), agent.ends()) == ("", "")
    assert any(path.read_bytes() == b"changed\n" for path in agent.copies())


@needs_inotify
@pytest.mark.parametrize(
    "fault", ["overflow", "no watches", "a disk without events", "mmap", "another process"]
)
def test_what_the_watcher_cannot_see_is_found_all_the_same(agent, server, policy, monkeypatch, fault):
    if fault == "overflow":
        with open("/proc/sys/fs/inotify/max_queued_events") as file:
            for number in range(int(file.read()) + 1):
                os.utime(agent.project / ("README.md", "Makefile")[number % 2])
    elif fault == "mmap":
        with open(agent.project / IDEAS, "r+b") as file:
            mapped = mmap.mmap(file.fileno(), 0)
        agent.runs("./anything")
        time.sleep(0.02)
        mapped[:3] = b"NOW"
    elif fault == "another process":
        agent.put("elsewhere.md")
        agent.cli("history")
    else:
        monkeypatch.setattr(
            watching, *(("_MAX_FOLDERS", 1) if fault == "no watches" else ("_LOCAL_DISKS", set()))
        )
        (agent.project / "upset").mkdir()
        agent.runs("./anything")
    agent.put("docs/guide.md", "after that\n")
    agent.runs("./anything")
    assert living(server) == scanned(agent, policy)


@needs_inotify
def test_a_database_among_build_output_is_kept_up_to_date_though_nothing_watches_it(agent, server):
    agent.put("dist/notes.db", "first\n")
    (agent.project / "upset").mkdir()
    agent.runs("./anything")
    agent.records.catch_up()
    agent.put("dist/notes.db", "second, and longer\n")
    with agent.running("./anything"):
        agent.remove("dist/notes.db")
    assert "deleted dist/notes.db" in agent.told
    agent.undo()
    assert agent.read("dist/notes.db") == "second, and longer\n"


@needs_inotify
def test_a_server_comes_to_rest_though_a_build_goes_on_making_folders(agent, server):
    agent.put("made/0/a")
    agent.records.open(server.project, server.policy, server.environ)
    for number in range(1, 20):
        (agent.project / f"made/{number}").mkdir()
        agent.records.catch_up()
    assert not agent.records.may_be_behind
