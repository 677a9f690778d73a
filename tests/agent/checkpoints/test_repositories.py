"""Checkpoints in the states and layouts that repositories are really found in."""

import os
import shutil
import subprocess

import pytest

MAIN = "src/main.py"


@pytest.mark.parametrize("options", [[], ["--object-format=sha256"]])
def test_before_the_first_commit_and_after_it(agent, options):
    shutil.rmtree(agent.project / ".git")
    agent.git("init", "-b", "main", *options)
    agent.git("add", "README.md")
    agent.runs("sed -i s/a/b/ README.md")
    assert agent.saved() == {"README.md"}
    assert not any(each["partial"] for each in agent.checkpoints())
    agent.tidy_up()
    agent.put(MAIN)
    agent.runs(f"sed -i s/a/b/ README.md {MAIN}")
    assert agent.saved() == {MAIN}


def test_a_submodules_work_is_the_projects(agent):
    library = agent.home / "library"
    agent.git("clone", "-q", ".", str(library))
    agent.git("-c", "protocol.file.allow=always", "submodule", "add", str(library), "libs/one")
    agent.tidy_up()
    agent.put("libs/one/README.md", "the user's\n")
    agent.start()
    agent.writes("libs/one/src/util.py", "the agent's\n")
    assert agent.outcome("git -C libs/one restore README.md") == "asked git.discard-file"
    assert agent.outcome("git -C libs/one restore src/util.py") == "saved git.discard-file"
    shutil.rmtree(agent.project / "libs")
    agent.undo("--session")
    assert agent.read("libs/one/README.md") == "the user's\n"


def test_a_half_resolved_merge_is_saved_before_it_is_abandoned(agent):
    agent.put("src/util.py", "VALUE = 3\n")
    agent.tidy_up()
    with pytest.raises(subprocess.CalledProcessError):
        agent.git("merge", "stash")
    agent.put("src/util.py", "VALUE = 2 + 3\n")
    assert agent.outcome("git merge --abort") == "passed"
    agent.git("merge", "--abort")
    agent.undo()
    assert agent.read("src/util.py") == "VALUE = 2 + 3\n"


def test_a_change_that_git_is_told_not_to_see_is_saved(agent):
    for name, mark in (("README.md", "--assume-unchanged"), ("docs/guide.md", "--skip-worktree")):
        agent.git("update-index", mark, name)
        agent.put(name, "hidden\n")
    agent.start()
    agent.put("README.md")
    agent.put("docs/guide.md")
    agent.undo("--session")
    assert agent.read("README.md") == agent.read("docs/guide.md") == "hidden\n"


def test_each_work_tree_has_its_own_latest_checkpoint(agent, monkeypatch):
    other = agent.home / "other-tree"
    agent.git("worktree", "add", str(other))
    agent.writes(MAIN, "in the first\n")
    first, agent.project, agent.session = agent.project, other, "two"
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(other))
    agent.put(MAIN)
    agent.writes(MAIN, "in the second\n")
    agent.undo()
    assert ((first / MAIN).read_text(), agent.read(MAIN)) == (
        "print('v2, not committed')\n",
        "in the second\n",
    )


def test_a_removed_work_trees_files_and_detached_commits_come_back(agent):
    agent.start()
    tree = str(agent.home / "spike")
    agent.git("worktree", "add", "--detach", tree)
    agent.git("-C", tree, "commit", "--allow-empty", "-m", "Detached")
    agent.put("../spike/.env", "ONLY=here\n")
    assert agent.outcome("git worktree remove ../spike") == "passed"
    agent.git("worktree", "remove", tree)
    agent.forget_commits()
    agent.undo()
    assert agent.read("../spike/.env") == "ONLY=here\n"
    assert agent.git("log", "-1", "--format=%s", "--branches=recovered-*") == "Detached\n"


def test_a_project_behind_a_link_and_a_pipe_in_it(agent, monkeypatch):
    (agent.home / "link").symlink_to(agent.project)
    os.mkfifo(agent.project / "notes/pipe")
    agent.project = agent.home / "link"
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(agent.project))
    assert agent.outcome("echo x > notes/pipe") == "passed"
    agent.writes("notes/ideas.md", "new\n")
    assert agent.outcome("rm -rf notes") == "asked files.users-work"
    agent.undo()
    assert agent.read("notes/ideas.md") == "not committed\n"
