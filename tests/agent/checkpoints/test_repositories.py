"""The record in the states and layouts that repositories are really found in."""

import os
import subprocess

import pytest

from cmdguard._agent.checkpoints import packing
from tests.agent.checkpoints.conftest import IDEAS, MAIN, USERS_IDEAS, USERS_MAIN, picture


def publish(agent):
    remote = str(agent.home / "remote.git")
    agent.git("clone", "-q", "--bare", ".", remote)
    agent.git("remote", "add", "origin", remote)
    agent.git("fetch", "-q", "origin")
    return remote


def commit(agent, name, *folder):
    agent.put(os.path.join(*folder[1:], name), f"{name}\n")
    agent.git(*folder, "add", name)
    agent.git(*folder, "commit", "-m", name, name)


@pytest.fixture(params=["files", "reftable"])
def each_ref_format(agent, request):
    if request.param != "files":
        try:
            agent.git("refs", "migrate", f"--ref-format={request.param}")
        except subprocess.CalledProcessError:
            pytest.skip("needs git 2.48")


@pytest.mark.parametrize("options", [[], ["--object-format=sha256"]])
def test_before_the_first_commit_and_after_it(agent, options):
    agent.remove(".git")
    agent.git("init", "-b", "main", *options)
    agent.git("add", "README.md")
    with agent.running("git add -A && git commit -m First"):
        assert "README.md" in agent.saved()
        agent.tidy_up()
    assert agent.told == ""
    agent.put(MAIN)
    agent.runs("./anything")
    assert agent.saved() == {MAIN, ".env", "data/app.db"}
    assert not any(each["partial"] for each in agent.checkpoints())


@pytest.mark.usefixtures("each_ref_format")
def test_a_deleted_git_folder_that_was_never_pushed_comes_back_whole(agent, monkeypatch):
    agent.git("tag", "v1")
    agent.git("add", MAIN)
    asked = [("log", "--all", "--format=%H %D"), ("status", "--short"), ("stash", "list"), ("config", "-l")]
    before = [agent.git(*each) for each in asked]
    with agent.running("./reinit"):
        agent.remove(".git", "notes", "docs")
    monkeypatch.chdir("src")
    agent.undo()
    assert [agent.git(*each) for each in asked] == before
    agent.git("fsck", "--strict")
    assert agent.outcome("rm -rf notes") == "asked files.users-work"


@pytest.mark.usefixtures("each_ref_format")
def test_of_a_pushed_history_the_unpushed_comes_back_with_the_way_to_the_rest(agent):
    commit(agent, "pushed.txt")
    publish(agent)
    commit(agent, "only-here.txt")
    with agent.running("./reinit"):
        agent.remove(".git")
    assert "git fetch --refetch && rm .git/shallow && git reset" in agent.undo()
    assert agent.git("log", "--format=%s") == "only-here.txt\n"
    agent.git("-c", "maintenance.auto=false", "fetch", "--refetch")
    agent.remove(".git/shallow")
    agent.git("reset")
    assert agent.git("log", "--format=%s") == "only-here.txt\npushed.txt\nStart\n"
    assert agent.git("status", "--short") == f" M {MAIN}\n?? notes/\n"
    agent.git("fsck", "--strict")


def test_commits_that_a_remote_no_longer_has_are_saved_again(agent):
    agent.git("switch", "-c", "topic")
    commit(agent, "once-pushed.txt")
    publish(agent)
    commit(agent, "later.txt")
    agent.git("switch", "main")
    agent.start()
    agent.git("update-ref", "-d", "refs/remotes/origin/topic")
    with agent.running("./tidy"):
        agent.git("branch", "-D", "topic")
        agent.forget_commits()
    agent.undo()
    assert agent.git("log", "--format=%s", "topic") == "later.txt\nonce-pushed.txt\nStart\n"


def test_a_history_is_packed_in_slices_and_one_too_large_takes_no_branch_with_it(agent, monkeypatch):
    monkeypatch.setattr(packing, "_SLICE_OBJECTS", 2)
    agent.policy("[checkpoints]\nmax_file_mb = 1\n")
    agent.put("large.bin", os.urandom(1_200_000))
    agent.tidy_up()
    agent.git("switch", "-c", "spike")
    commit(agent, "spike.txt")
    agent.git("switch", "main")
    assert ".git (its commits): its unpushed commits are larger than the limit of 1 MB" in agent.runs("./a")
    assert agent.outcome("git branch -D spike") == "saved git.delete-branch"
    agent.git("branch", "-D", "spike")
    agent.forget_commits()
    agent.undo()
    assert agent.git("show", "spike:spike.txt") == "spike.txt\n"


def test_a_branch_in_a_blobless_clone_is_saved(agent, monkeypatch):
    commit(agent, "first.txt")
    agent.git("rm", "-q", "README.md")
    agent.tidy_up()
    agent.git("-C", remote := publish(agent), "config", "uploadpack.allowFilter", "true")
    agent.git("clone", "-q", "--filter=blob:none", "--sparse", f"file://{remote}", "../blobless")
    agent.project = agent.home / "blobless"
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(agent.project))
    monkeypatch.chdir(agent.project)
    agent.git("switch", "-c", "spike")
    commit(agent, "spike.txt")
    agent.git("switch", "main")
    assert agent.outcome("git branch -D spike") == "saved git.delete-branch"
    agent.git("branch", "-D", "spike")
    agent.undo()
    assert agent.git("show", "spike:spike.txt") == "spike.txt\n"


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
    with agent.running("./tidy"):
        agent.remove("libs")
    agent.undo()
    assert (agent.read("libs/one/README.md"), agent.read("libs/one/src/util.py")) == (
        "the user's\n",
        "the agent's\n",
    )


@pytest.mark.parametrize("paths", [[], ["data"]])
def test_a_deleted_nested_clone_comes_back_with_its_commits(agent, paths):
    agent.git("init", "-q", "-b", "build/fix", "data/sdk")
    commit(agent, "a.c", "-C", "data/sdk")
    agent.put("data/sdk/b.c")
    before = picture(agent.project / "data", without=[".git"])
    with agent.running("./tidy"):
        agent.remove("data")
    agent.undo(*paths)
    assert picture(agent.project / "data", without=[".git"]) == before
    assert agent.git("-C", "data/sdk", "status", "--short", "--branch") == "## build/fix\n?? b.c\n"


def test_a_change_that_git_is_told_not_to_see_is_saved(agent):
    for name, mark in (("README.md", "--assume-unchanged"), ("docs/guide.md", "--skip-worktree")):
        agent.git("update-index", mark, name)
        agent.put(name, "hidden\n")
    agent.runs("./anything")
    assert agent.saved() >= {"README.md", "docs/guide.md"}


@pytest.mark.parametrize(
    "call", [{"cwd": "tree"}, {"command": "cd ../tree && ./tidy"}, {"command": "./tidy ../tree"}]
)
def test_a_linked_work_tree_is_covered_once_used_though_the_host_names_the_main_one(agent, call, monkeypatch):
    agent.git("worktree", "add", "../tree")
    agent.start()
    agent.put("../tree/new.md", "an hour\n")
    with agent.running(call.get("command", "./tidy"), cwd=str(agent.home / call.get("cwd", "app"))):
        agent.remove("../tree/new.md")
    assert "new.md" in agent.told
    monkeypatch.chdir(agent.home / "tree")
    agent.undo()
    assert agent.read("../tree/new.md") == "an hour\n"


@pytest.mark.usefixtures("each_ref_format")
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
    agent.writes(IDEAS, "new\n")
    assert agent.outcome("rm -rf notes") == "asked files.users-work"
    agent.undo()
    assert agent.read(IDEAS) == USERS_IDEAS


def test_a_renamed_project_keeps_its_record_and_a_new_one_gets_no_others(agent, monkeypatch):
    with agent.running("./tidy"):
        agent.put(MAIN, "")
    agent.project = agent.project.rename(agent.home / "renamed")
    agent.git("init", "-q", "../new")
    monkeypatch.chdir(agent.home / "new")
    assert agent.checkpoints() == []
    monkeypatch.chdir(agent.project)
    agent.undo()
    assert agent.read(MAIN) == USERS_MAIN
    assert not (agent.home / "app").exists()
