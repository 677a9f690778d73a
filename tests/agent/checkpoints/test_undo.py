"""`cmdguard undo` brings back what was saved, and loses nothing on the way."""

import os
import random
import shutil
from pathlib import Path

import pytest

from tests.agent.checkpoints.conftest import picture

MAIN, IDEAS = "src/main.py", "notes/ideas.md"
NAMES = [
    "a",
    "A b",
    "-rf",
    "*",
    "é",
    "new\nline",
    "\x1b[2J",
    "quote'\"",
    "back\\slash",
    ".hidden",
    "\udcff",
    "x" * 200,
]


def grow(folder, chance, depth=0):
    folder.mkdir()
    for name in chance.sample(NAMES, chance.randint(0 if depth else 4, 6)):
        path, kind = folder / name, chance.random()
        if kind < 0.3 and depth < 3:
            grow(path, chance, depth + 1)
        elif kind < 0.45:
            path.symlink_to(chance.choice([*NAMES, "..", "/nowhere", "../../README.md"]))
        else:
            path.write_bytes(chance.randbytes(chance.choice([0, 1, 100, 5_000, 262_144, 300_000])))
            path.chmod(chance.choice([0o600, 0o644, 0o444, 0o755, 0o640]))
    folder.chmod(chance.choice([0o700, 0o755, 0o775]))


@pytest.mark.parametrize("seed", range(12))
def test_a_random_tree_comes_back_byte_for_byte(agent, seed):
    agent.start()
    tree = agent.project / ("data/tree" if seed % 2 else "tree")  # Ignored, or untracked.
    grow(tree, random.Random(seed))
    before = picture(tree)
    assert agent.outcome(f"rm -rf {tree}") == "passed"
    shutil.rmtree(tree)
    assert "\x1b" not in agent.undo() + agent.cli("checkpoints").output
    assert picture(tree) == before


def test_it_shows_a_diff_and_asks(agent):
    agent.writes(MAIN, "pass\n")
    before = picture(agent.project), agent.checkpoints()
    for result in (
        agent.cli("undo", "--dry-run"),
        agent.cli("undo", input="n\n"),
        agent.cli("undo", input=""),
    ):
        assert "  -pass\n  +print('v2, not committed')\n" in result.output
    assert (picture(agent.project), agent.checkpoints()) == before
    index = (agent.project / ".git/index").read_bytes()
    assert agent.cli("undo", input="y\n").exit_code == 0
    assert agent.read(MAIN) == "print('v2, not committed')\n"
    assert (agent.project / ".git/index").read_bytes() == index


def test_a_path_an_id_and_another_folder_choose_what_comes_back_and_where(agent, monkeypatch):
    agent.writes(IDEAS, "second\n")
    first = agent.logged["checkpoint"]
    agent.writes(IDEAS, "third\n")
    agent.writes(MAIN, "pass\n")
    agent.writes("../Documents/thesis.txt", "done\n")
    monkeypatch.chdir("notes")
    agent.undo(".")
    assert (agent.read(IDEAS), agent.read(MAIN)) == ("second\n", "pass\n")
    agent.undo("--id", first[:6], "--to", "../../copy")
    assert (agent.read(IDEAS), agent.read(f"../copy/{IDEAS}")) == ("second\n", "not committed\n")
    agent.undo("../linked-docs/thesis.txt", "--to", "../../copy")
    assert agent.read(f"../copy/_outside{agent.home}/Documents/thesis.txt") == "three years of work\n"
    assert "No checkpoint has the id" in agent.undo("--id", "nothing", status=2)
    assert "No version of" in agent.undo("../README.md", status=2)


def test_nothing_is_written_through_a_link_and_nothing_is_deleted(agent):
    agent.put("docs/draft.md")
    agent.put("todo.md")
    agent.start()
    project, documents = agent.project, agent.home / "Documents"
    shutil.rmtree(project / "notes")
    (project / "notes").symlink_to(documents)
    (project / MAIN).unlink()
    (project / MAIN).symlink_to(documents / "thesis.txt")
    (project / "todo.md").unlink()
    os.link(documents / "thesis.txt", project / "todo.md")
    (project / "docs/draft.md").unlink()
    agent.put("docs/draft.md/inner.txt")
    before = picture(documents)
    said = agent.undo("--session", status=1)
    assert "notes is now a link" in said
    assert "a folder is there now" in said
    assert picture(documents) == before
    assert (agent.read(MAIN), agent.read("todo.md")) == ("print('v2, not committed')\n", "work\n")
    assert agent.read("docs/draft.md/inner.txt") == "work\n"
    agent.undo()
    assert (project / MAIN).readlink() == documents / "thesis.txt"


def test_a_damaged_copy_replaces_nothing(agent):
    agent.writes(MAIN, "pass\n")
    for path in Path(agent.store.contents).iterdir():
        path.write_bytes(b"?" * path.stat().st_size)
    Path(agent.store.manifests()[0]).with_name("torn").write_text('{"version": 1, "kind"')
    said = agent.undo(status=1)
    assert "its saved copy is damaged" in said
    assert "torn, which is damaged" in said
    assert sorted(os.listdir(agent.project / "src")) == ["__pycache__", "generated", "main.py", "util.py"]
    assert agent.read(MAIN) == "pass\n"


def test_staged_content_is_kept_apart_from_the_file(agent):
    agent.policy('[checkpoints]\nlifts = "all"\n')
    agent.put("only-staged.txt", "staged\n")
    agent.git("add", MAIN, "only-staged.txt")
    agent.put(MAIN, "newer than the index\n")
    (agent.project / "only-staged.txt").unlink()
    assert agent.outcome("git reset --hard") == "saved git.reset-hard"
    agent.git("reset", "--hard")
    agent.undo()
    assert (agent.read(MAIN), agent.read("only-staged.txt")) == ("newer than the index\n", "staged\n")
    assert agent.git("diff", "--cached") == ""
    agent.undo("--id", agent.logged["checkpoint"], "--to", "../copy")
    assert agent.read(f"../copy/{MAIN}.staged") == "print('v2, not committed')\n"


def test_an_untracked_file_that_a_reset_would_replace_is_saved(agent):
    agent.policy('[checkpoints]\nlifts = "all"\n')
    agent.git("rm", "--cached", "README.md")
    agent.git("commit", "-m", "Stop tracking it")
    agent.runs("git reset --hard HEAD~")
    assert agent.saved() == {MAIN, "README.md", "refs/heads/main"}


def test_a_deleted_clone_comes_back_whole_but_a_living_one_keeps_its_state(agent):
    agent.start()
    clone = agent.project / "data/sdk"
    agent.git("clone", "-q", "--no-hardlinks", ".", str(clone))
    agent.git("-C", str(clone), "switch", "-c", "build/fix")
    agent.git("-C", str(clone), "commit", "--allow-empty", "-m", "Unpushed")
    agent.put("data/sdk/vendor/lib/lib.go", "patched\n")
    assert agent.outcome("rm -rf data/sdk") == "stopped files.uncommitted-work"
    agent.policy('[checkpoints]\nlifts = "all"\n')
    assert agent.outcome("rm -rf data/sdk").startswith("saved")
    before = picture(clone)
    shutil.rmtree(clone)
    agent.undo()
    assert picture(clone) == before
    agent.git("-C", str(clone), "commit", "-am", "Later")
    agent.undo("data/sdk")
    assert agent.git("-C", str(clone), "log", "-2", "--format=%s") == "Later\nUnpushed\n"


def test_a_branch_that_has_moved_on_is_saved_before_it_is_put_back(agent):
    agent.tidy_up()
    agent.git("update-ref", "refs/remotes/origin/main", "HEAD~")
    assert agent.outcome("git reset --hard origin/main") == "saved git.reset-hard"
    agent.git("reset", "--hard", "origin/main")
    agent.git("commit", "--allow-empty", "-m", "Since")
    agent.forget_commits()
    assert "git read-tree -m -u" in agent.undo()
    assert agent.git("log", "--format=%s") == "All of it\nStart\n"
    agent.forget_commits()
    agent.undo()
    assert agent.git("log", "--format=%s") == "Since\nStart\n"


def test_branches_that_shared_commits_come_back_in_any_order(agent):
    agent.tidy_up()
    for name in ("first", "second"):
        agent.git("switch", "-c", name)
        agent.put(f"{name}.txt")
        agent.tidy_up()
    agent.git("switch", "main")
    ids = []
    for name in ("second", "first"):
        assert agent.outcome(f"git branch -D {name}") == "saved git.delete-branch"
        ids.append(agent.logged["checkpoint"])
        agent.git("branch", "-D", name)
    agent.forget_commits()
    agent.undo("--id", ids[0])
    assert agent.git("show", "second:first.txt", "second:second.txt") == "work\nwork\n"
    agent.git("fsck", "--strict")


def test_stashes_come_back_in_order_with_their_messages(agent):
    agent.policy('[checkpoints]\nlifts = "all"\n')
    agent.git("stash", "push", "--include-untracked", "-m", "Half done")
    before = agent.git("stash", "list", "--format=%H %gs")
    assert agent.outcome("git stash clear") == "saved git.stash-clear"
    agent.git("stash", "clear")
    agent.forget_commits()
    agent.undo()
    assert agent.git("stash", "list", "--format=%H %gs") == before
    agent.git("stash", "pop")
    assert agent.read(IDEAS) == "not committed\n"


def test_the_project_is_found_from_a_folder_in_it_after_its_repository_went(agent, monkeypatch):
    agent.start()
    for name in (".git", "notes"):
        shutil.rmtree(agent.project / name)
    monkeypatch.chdir("src")
    assert "its repository is gone" in agent.undo()
    assert agent.read(IDEAS) == "not committed\n"
    assert "Nothing differs" in agent.undo()


def test_an_agent_cannot_undo_its_way_round_the_guard(agent):
    agent.policy('protected = ["docs/legal"]\n')
    names = (".claude/settings.json", "docs/legal/terms.md", IDEAS)
    for name in names:
        agent.put(name, "before\n")
    agent.start()
    for name in names:
        agent.put(name, "after\n")
    assert "a person restores it" in agent.undo("--session", status=1)
    agent.undo("--session", "--to", agent.home, status=1)
    assert [agent.read(name) for name in names] == ["after\n", "after\n", "before\n"]
    assert not (agent.home / ".claude").exists()
    table = {
        "cmdguard checkpoints --json": "passed",
        "cmdguard undo --yes --session": "passed",
        f"cmdguard undo --yes {MAIN} .env": "passed",
        "cmdguard undo --dry-run .claude/settings.json": "passed",
        "cmdguard checkpoints clear": "stopped guard.commands",
        "cmdguard checkpoints --all clear": "stopped guard.commands",
        "cmdguard undo --yes .claude/settings.json": "stopped guard.files",
        "cmdguard undo -y --to ~/.claude": "stopped guard.files",
        "python -m cmdguard undo --id 1a2b docs/legal": "stopped protected.path",
    }
    assert {command: agent.outcome(command) for command in table} == table


def test_a_repository_that_a_person_let_go_comes_back(agent):
    agent.policy('mode = "audit"\n')
    assert agent.outcome("rm -rf .git") == "audited files.git-data"
    before = picture(agent.project / ".git")
    shutil.rmtree(agent.project / ".git")
    agent.undo()
    assert picture(agent.project / ".git") == before


def test_a_path_that_is_a_link_now_does_not_stand_for_what_it_leads_to(agent):
    agent.writes("../Documents/thesis.txt", "done\n")
    agent.writes(MAIN, "pass\n")
    (agent.project / MAIN).unlink()
    (agent.project / MAIN).symlink_to(agent.home / "Documents/thesis.txt")
    agent.undo(MAIN)
    assert (agent.read(MAIN), agent.read("../Documents/thesis.txt")) == (
        "print('v2, not committed')\n",
        "done\n",
    )
