"""Checkpoints and lists of work of format 1, as release 0.2.0 wrote them, still list, restore and count."""

import json
import shutil
import time

import pytest

from cmdguard._core import places
from tests.agent.checkpoints.conftest import IDEAS, MAIN, USERS_IDEAS, USERS_MAIN, agent  # noqa: F401
from tests.release import frozen

# ruff: noqa: F811


@pytest.fixture
def stored(agent):
    """The state folder as the release left it. Gives the listing that it printed."""
    state = agent.home / ".local/state/cmdguard"
    shutil.copytree(frozen.path("state", "0.2.0"), state, copy_function=shutil.copyfile)
    for file in [*state.glob("checkpoints-v1/projects/*/*"), *state.glob("work-v1/*")]:
        file.write_bytes(file.read_bytes().replace(frozen.HOME.encode(), bytes(agent.home)))
    for file in list(state.glob("work-v1/*")):
        file.rename(file.with_name(places.digest("one", str(agent.project)) + file.suffix))
    agent.put(state / "sessions-v1" / places.digest("one"), "")
    return json.loads(frozen.text("checkpoints.json", "0.2.0").replace(frozen.HOME, str(agent.home)))[
        "checkpoints"
    ]


def essentials(checkpoints):
    return [{key: value for key, value in each.items() if key != "size"} for each in checkpoints]


def test_they_list_as_they_did(agent, stored):
    assert essentials(agent.checkpoints()) == essentials(stored)
    agent.session = "new"
    agent.start()
    assert essentials(agent.checkpoints()[1:]) == essentials(stored)


def test_they_restore(agent, stored):
    agent.put("../Documents/thesis.txt", "x\n")
    agent.remove("notes", MAIN)
    agent.undo()
    assert agent.git("show", "spike:s.txt") == "spike\n"
    agent.undo("--id", next(each["id"] for each in stored if each["command"] == "rm -rf scratch"))
    agent.undo("../Documents/thesis.txt")
    agent.undo("--session")
    names = ("scratch/try.py", "../Documents/thesis.txt", MAIN, "notes/link", "docs/guide.md")
    texts = ["the agent's\n", "three years of work\n", USERS_MAIN, USERS_IDEAS, "after staging\n"]
    assert [agent.read(name) for name in names] == texts
    assert (agent.git("show", ":docs/guide.md"), agent.git("show", "stash:s.txt")) == (
        "staged\n",
        "stashed\n",
    )


def test_a_session_goes_on_with_its_list_of_work(agent, stored):
    time.sleep(0.02)
    agent.put(IDEAS, "edited by the agent\n")
    agent.put("scratch/try.py")
    agent.put("src/util.py", "the agent's edit\n")
    agent.put("../probe/a")
    table = {
        "rm -rf notes": "asked files.users-work",
        "rm -rf scratch": "passed",
        "rm -rf ~/probe": "passed",
        "git restore src/util.py": "saved git.discard-file",
    }
    assert {command: agent.outcome(command) for command in table} == table


@pytest.mark.parametrize(
    "change",
    [
        {"time": "noon"},
        {"time": float("nan")},
        {"command": 7},
        {"items": [["/a", "file", "rw", None, 1]]},
        {"gaps": 1},
        {"refs": [[]]},
        {"items": [["a", "file", 0, 0, "../b"]]},
    ],
)
def test_a_manifest_with_wrong_types_is_named_and_spoils_no_other(agent, stored, change):
    manifest = next(agent.home.glob(f".local/state/cmdguard/checkpoints-v1/projects/*/{stored[0]['id']}"))
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    assert f"{manifest}, which is damaged" in agent.cli("checkpoints").stderr
    assert essentials(agent.checkpoints()) == essentials(stored[1:])
