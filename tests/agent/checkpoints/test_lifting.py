"""Whose work a file is, and which stops give way once their loss is saved."""

import os
import shutil
import time

import pytest

from cmdguard._core import places

MAIN, IDEAS = "src/main.py", "notes/ideas.md"
USERS = "asked files.users-work"


def outcomes(agent, table):
    return {command: agent.outcome(command) for command in table}


def add_spike(agent):
    agent.git("switch", "-c", "spike")
    agent.git("commit", "--allow-empty", "-m", "Only here")
    agent.git("switch", "main")


def test_the_users_work_stays_theirs(agent):
    for name in "abcd":
        agent.put(f"notes/{name}")
    agent.start()
    project = agent.project
    os.utime(project / "notes/a")
    agent.writes("notes/b", "edited, then moved\n")
    agent.runs("mkdir one && mv notes/b one/")
    agent.put("one/b", "and edited again\n")
    (project / "two").mkdir()
    (project / "notes/c").rename(project / "two/c")  # By a program that cannot be read.
    agent.writes("two/c", "edited after that\n")
    agent.runs("git mv notes/d three")
    agent.put("three")
    agent.runs("mkdir four && mv ~/Documents/thesis.txt four")
    agent.put("four/thesis.txt")
    os.utime(agent.put("unpacked/old.txt"), (0, 0))
    table = dict.fromkeys(("rm notes/a", "rm -r one", "rm -r two", "rm three", "rm -r four"), USERS)
    table["rm -r unpacked"] = "passed"
    assert outcomes(agent, table) == table


def test_a_session_begun_under_the_first_release_goes_on_by_file_times(agent):
    marker = agent.put(f"../.local/state/cmdguard/sessions-v1/{places.digest(agent.session)}", "")
    os.utime(marker, (time.time() - 60,) * 2)
    agent.put("scratch/try.py")
    agent.put("src/util.py", "whose edit is this?\n")
    table = {
        "rm -rf scratch": "passed",
        "rm -rf notes": USERS,
        "git restore src/util.py": "asked git.discard-file",
    }
    assert outcomes(agent, table) == table


def test_by_default_only_commits_and_the_agents_own_work_are_given_up(agent):
    add_spike(agent)
    agent.git("branch", "merged")
    agent.git("worktree", "add", "--detach", "../users-tree")
    os.utime(agent.put("../users-tree/draft.txt"), (0, 0))
    time.sleep(0.02)
    agent.start()
    time.sleep(0.02)
    agent.git("worktree", "add", "--detach", "../agents-tree")
    agent.put("../agents-tree/try.txt")
    agent.writes("src/util.py", "the agent's edit\n")
    agent.put(".git/info/exclude", "*.db\n")
    agent.put("own.db")
    agent.put("data/app.db", "a running program has written to it\n")
    table = {
        "git branch -D spike merged": "saved git.delete-branch",
        "git branch -D spike missing": "saved git.delete-branch",
        "git branch -m spike missing && git branch -D missing": "saved git.delete-branch",
        'git branch -D "$(pick)"': "asked git.delete-branch",
        "git --git-dir=../other/.git branch -D spike": "asked git.delete-branch",
        "ssh prod git branch -D spike": "asked git.delete-branch",
        "git switch spike; git commit -a; git switch -; git branch -D spike": "asked git.delete-branch",
        "git branch -D spike && git push origin :spike": "asked git.delete-branch git.delete-remote-ref",
        "git update-ref -d refs/heads/spike": "saved git.delete-branch",
        "git branch -f spike main": "saved git.orphan-commits",
        "git branch -M merged spike": "saved git.orphan-commits",
        "git switch -C spike": "saved git.orphan-commits",
        "git checkout -B spike main": "saved git.orphan-commits",
        "git checkout -B spike spike": "passed",
        "git branch -f merged spike": "passed",
        "git branch -M main": "passed",
        "git restore src/util.py": "saved git.discard-file",
        "git restore src": "asked git.discard-file",
        f"mv {IDEAS} src/util.py && git restore src/util.py": "asked git.discard-file",
        "git worktree remove -f ../agents-tree": "saved git.remove-work-tree",
        "git worktree remove -f ../users-tree": "asked git.remove-work-tree",
        "rm own.db": "saved files.database",
        "rm data/app.db": "asked files.database",
        "shred README.md": "asked files.shred",
    }
    assert outcomes(agent, table) == table
    agent.session = ""
    assert agent.outcome("git branch -D spike") == "asked git.delete-branch"


def test_a_stash_is_the_agents_only_if_all_in_it_is(agent):
    agent.start()
    agent.writes("README.md", "the agent's edit\n")
    agent.git("stash", "push", "--include-untracked", "notes")
    agent.git("stash", "push", "README.md")
    table = {
        "git stash drop": "saved git.stash-drop",
        "git stash drop -q 'stash@{0}'": "saved git.stash-drop",
        "git stash drop 1": "asked git.stash-drop",
        "git stash drop stash@{2}": "asked git.stash-drop",
        "git stash drop 3": "saved git.stash-drop",
        "git stash && git stash drop": "asked git.stash-drop",
        "git stash drop; git stash drop": "asked git.stash-drop",
        "while git stash drop; do :; done": "asked git.stash-drop",
    }
    assert outcomes(agent, table) == table
    agent.runs("git stash apply 2")
    agent.git("stash", "apply", "2")
    assert agent.outcome("git restore src/util.py") == "asked git.discard-file"


def test_a_hard_reset_passes_only_to_a_remote_branch_with_nothing_uncommitted(agent):
    agent.tidy_up()
    agent.git("update-ref", "refs/remotes/fork/main", "HEAD~")
    agent.git("branch", "origin/local", "HEAD~")
    stopped = "stopped git.reset-hard"
    table = {
        "git reset --hard fork/main": "saved git.reset-hard",
        "git reset --hard fork/main~1": stopped,
        "git reset --hard origin/local": stopped,
        "git reset --hard HEAD~": stopped,
    }
    assert outcomes(agent, table) == table


def test_unattended_all_that_is_in_the_project_passes_once_saved(agent):
    agent.policy('protected = ["docs/legal"]\n[checkpoints]\nlifts = "all"\n')
    agent.put("docs/legal/draft.md")
    agent.put("tools/.claude/settings.local.json")
    agent.put("../elsewhere/file")
    agent.git("init", "-q", "../elsewhere")
    table = {
        "rm -rf src": "saved files.uncommitted-work",
        "rm -rf notes data .env": "saved files.users-work files.database files.settings",
        "git checkout -f main": "saved git.forced-switch",
        "git restore .": "saved git.discard-all",
        "git stash clear": "saved git.stash-clear",
        "git clean -fdx notes data": "saved git.clean",
        "git clean -fd docs": "stopped git.clean",
        "git clean -fd tools": "stopped git.clean",
        "git -C ../elsewhere clean -fd": "stopped git.clean",
        'cd "$(pick)" && git reset --hard': "stopped git.reset-hard",
        'rm -rf notes "src/old-$(pick)"': "asked files.users-work",
        "echo > ~/.bashrc": "asked files.settings",
        "rm -rf ~/Documents": "stopped files.outside-project",
        "git gc --prune=now": "stopped git.expire-history",
    }
    assert outcomes(agent, table) == table


def test_check_reports_the_verdict_as_it_is_and_saves_nothing(agent):
    add_spike(agent)
    assert agent.cli("check", "git branch -f spike main").exit_code == 1
    assert agent.checkpoints() == []
    assert "`cmdguard undo --id" in agent.runs("git branch -f spike main")
    assert (agent.logged["verdict"], agent.logged["checkpoint"]) == ("ask", agent.checkpoints()[0]["id"])


@pytest.mark.parametrize(
    "text",
    [
        '[rules]\ngit = "ask"\n',
        '[[rule]]\nid = "git.delete-branch"\nverdict = "ask"\nliftable = true\n'
        'match = { command = "git branch" }\nreason = "No."\n',
    ],
)
def test_a_rule_that_a_policy_names_or_defines_is_never_lifted(agent, text):
    add_spike(agent)
    agent.policy(text)
    assert agent.outcome("git branch -D spike") == "asked git.delete-branch"


def test_a_project_raises_lifting_only_when_trusted(agent):
    agent.put(".cmdguard.toml", '[checkpoints]\nlifts = "all"\nexclude = ["src"]\n')
    assert agent.outcome("rm -rf src") == "stopped files.uncommitted-work"
    agent.runs(f"echo > {MAIN}")
    assert agent.saved() == {MAIN}
    agent.put(".cmdguard.toml", '[checkpoints]\nlifts = "all"\n')
    assert agent.cli("trust", input="y\n").exit_code == 0
    assert agent.outcome("rm -rf src") == "saved files.uncommitted-work"


def test_a_stop_stands_and_says_why_if_the_store_cannot_be_written(agent):
    add_spike(agent)
    agent.start()
    shutil.rmtree(agent.store.root)
    agent.put(agent.store.root)
    assert "It would pass once saved, but its commits could not be" in agent.runs("git branch -D spike")
    assert agent.outcome(f"sed -i s/a/b/ {MAIN}") == "passed"


def test_many_named_files_are_lifted_together(agent):
    names = [f"docs/page{number}.md" for number in range(30)]
    for name in names:
        agent.put(name)
    agent.git("add", "docs")
    agent.git("commit", "-m", "Pages")
    agent.start()
    for name in names[1:]:
        agent.put(name, "the agent's edit\n")
    assert agent.outcome("git restore " + " ".join(names)) == "saved git.discard-file"
    assert agent.saved() == set(names[1:])
