import json
import os

import pytest

from tests.agent.checkpoints.conftest import IDEAS, MAIN, USERS_IDEAS


def status(agent):
    result = agent.cli("status", "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def lost(agent):
    return [
        [os.path.relpath(each["name"], agent.project) for each in loss["lost"]]
        for loss in status(agent)["losses"]
    ]


def uncovered(agent):
    return {
        os.path.relpath(name, agent.project): gap["setting"]
        for gap in status(agent)["uncovered"]
        for name in gap["names"]
    }


def loses(agent, *names):
    with agent.running("./tool") as checkpoint:
        agent.remove(*names)
    return checkpoint


def test_before_any_call_it_says_so_and_saves_nothing(agent):
    shown = agent.cli("status").output
    assert "cmdguard install" in shown and "the hook has not been called" in shown
    assert agent.store.projects() == []


def test_a_project_that_is_covered_whole(agent):
    agent.keeps_log = True
    agent.runs("ls")
    found = status(agent)
    assert (list(found["hosts"]), found["losses"], found["uncovered"]) == (["claude"], [], [])
    assert {"node_modules", "dist", ".venv"} <= set(map(os.path.basename, found["passed_over"]))
    assert 0 < found["store"]["project_size"] <= found["store"]["size"] < found["store"]["limit"] == 2e9
    assert "claude just now" in agent.cli("status").output


def test_the_command_beside_a_loss_brings_it_back(agent):
    checkpoint = loses(agent, IDEAS)
    command = status(agent)["losses"][0]["undo"]
    assert command == f"cmdguard undo {checkpoint}" and command in agent.cli("status").output
    agent.undo(*command.split()[2:])
    assert (agent.read(IDEAS), lost(agent)) == (USERS_IDEAS, [])


def by_hand(agent):
    agent.put(IDEAS, USERS_IDEAS)


def by_hand_and_rewritten(agent):
    by_hand(agent)
    with agent.running(f"sed -i s/not/now/ {IDEAS}"):
        agent.put(IDEAS, "now committed\n")


def committed_anew(agent):
    agent.put(IDEAS, "better ideas\n")
    agent.tidy_up()


def written_anew(agent):
    agent.put(IDEAS, "better ideas\n")


@pytest.mark.parametrize(
    ("then", "left"),
    [
        (by_hand, []),
        (by_hand_and_rewritten, []),
        (committed_anew, []),
        (written_anew, [[IDEAS]]),
        (lambda agent: agent.tidy_up(), [[IDEAS]]),
    ],
)
def test_only_what_has_not_come_back_is_lost(agent, then, left):
    loses(agent, IDEAS)
    then(agent)
    assert lost(agent) == left
    assert ("replaces later work" in agent.cli("status").output) == (then is written_anew)


def test_a_lost_branch(agent):
    agent.git("checkout", "-qb", "idea")
    agent.tidy_up()
    agent.git("checkout", "-q", "main")
    with agent.running("./tool"):
        agent.git("branch", "-D", "idea")
    assert [each["name"] for each in status(agent)["losses"][0]["lost"]] == ["branch idea"]
    agent.undo()
    assert lost(agent) == []


def test_a_loss_that_was_not_saved_has_no_command(agent):
    agent.policy("[checkpoints]\nmax_file_mb = 1")
    agent.put("film.raw", bytes(1_100_000))
    loses(agent, "film.raw")
    assert status(agent)["losses"][0]["undo"] is None
    assert "It cannot come back" in agent.cli("status").output


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("", {}),
        ("max_file_mb = 1", {"film.raw": "max_file_mb"}),
        ('exclude = [".env"]', {".env": "exclude"}),
        ("enabled = false", {".": "enabled"}),
    ],
)
def test_what_is_not_covered_comes_with_its_setting(agent, policy, expected):
    agent.policy(f"[checkpoints]\n{policy}")
    agent.put("film.raw", bytes(1_100_000))
    agent.start()
    assert uncovered(agent) == expected
    assert all(f"`{setting}" in agent.cli("status").output for setting in expected.values())


@pytest.mark.parametrize(
    ("setting", "name"), [("max_file_mb = 1", "film.raw"), ('exclude = [".env"]', ".env")]
)
def test_a_changed_setting_shows_at_once(agent, setting, name):
    agent.policy(f"[checkpoints]\n{setting}")
    agent.put("film.raw", bytes(1_100_000))
    agent.start()
    assert name in uncovered(agent)
    agent.policy("")
    assert uncovered(agent) == {}


def test_home_is_no_project(agent, monkeypatch):
    monkeypatch.chdir(agent.home)
    monkeypatch.delenv("CLAUDE_PROJECT_DIR")
    agent.project = agent.home
    assert "it is no project" in agent.cli("status").output
    agent.runs("./tool")
    assert "it is no project" in agent.cli("status").output


def test_it_fits_on_one_screen_and_names_stay_text(agent):
    names = [f"notes/{number}-\x1b[2J.md" for number in range(18)]
    for name in names:
        agent.put(name, name)
    for start in range(0, 18, 3):
        loses(agent, *names[start : start + 3])
    lines = agent.cli("status").output.splitlines()
    assert len(lines) < 24 and max(map(len, lines[1:])) <= 80 and all(map(str.isprintable, lines))
    assert "3 earlier calls" in "".join(lines) and len(lost(agent)) == 6


def test_a_broken_policy_is_named(agent):
    agent.policy("[checkpoints")
    result = agent.cli("status")
    assert result.exit_code == 2 and "policy.toml" in result.output


@pytest.mark.parametrize("command", ["status", "status --json", "history", f"history --lost {MAIN}"])
def test_an_agent_may_look(agent, command):
    assert agent.outcome(f"cmdguard {command}") == "passed"
