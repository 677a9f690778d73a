"""`cmdguard undo` brings back what was lost, and loses nothing on the way."""

import errno
import os
import subprocess
import time

import pytest

from tests.agent.checkpoints.conftest import IDEAS, MAIN, USERS_IDEAS, USERS_MAIN, picture

LINES = "".join(f"line {number}\n" for number in range(20))


def test_plain_undo_takes_the_latest_loss_and_leaves_later_work(agent):
    with agent.running("./first"):
        agent.remove("data")
    with agent.running("./second"):
        agent.remove("notes")
    agent.session = "restarted"
    for text in ("one\n", "one\ntwo\n"):
        agent.writes("later.md", text)
        agent.ends()
    agent.undo()
    assert (agent.read(IDEAS), (agent.project / "data").exists()) == (USERS_IDEAS, False)
    agent.undo()
    assert "Nothing differs" in agent.undo()
    assert (agent.read("data/app.db"), agent.read("later.md")) == ("rows\n", "one\ntwo\n")


def test_with_no_loss_it_takes_the_latest_change_and_a_second_takes_that_back(agent):
    with agent.running("black src"):
        agent.put(MAIN, 'print("v2, not committed")\n')
    agent.undo()
    assert agent.read(MAIN) == USERS_MAIN
    agent.undo()
    assert agent.read(MAIN) == 'print("v2, not committed")\n'


@pytest.mark.parametrize("in_a_call", [True, False])
def test_it_never_offers_what_has_since_been_committed(agent, in_a_call):
    with agent.running("./regenerate"):
        agent.put(IDEAS, "something else\n")
    with agent.running("black src"):
        agent.put(MAIN, 'print("v2, not committed")\n')
    if in_a_call:
        agent.runs("git add -A && git commit -m All")
    agent.tidy_up()
    assert "Nothing differs" in agent.undo()
    assert agent.git("status", "--short") == ""


def test_a_loss_that_has_come_back_by_hand_is_not_offered_again(agent):
    with agent.running("./tidy"):
        agent.remove("notes")
    agent.put(IDEAS, USERS_IDEAS)
    with agent.running("./organise"):
        (agent.project / "notes").rename(agent.project / "thoughts")
    assert "Nothing differs" in agent.undo()
    assert agent.history("--lost")[0]["changes"][0]["undone"]


@pytest.mark.parametrize("obstacle", ["is now a file", "it was not saved"])
def test_a_loss_that_cannot_come_back_costs_no_later_edit(agent, obstacle):
    agent.policy("[checkpoints]\n" + 'exclude = ["notes"]\n' * ("saved" in obstacle))
    with agent.running("./tidy"):
        agent.remove("notes")
        agent.put("notes")
    with agent.running("black src") as edit:
        agent.put(MAIN, formatted := 'print("v2, not committed")\n')
    said = agent.undo(status=1)
    assert obstacle in said
    assert f"`cmdguard undo {edit}` takes back the latest change" in said
    assert agent.read(MAIN) == formatted


def test_an_unsaved_loss_is_over_once_the_file_is_written_again(agent):
    agent.policy('[checkpoints]\nexclude = [".env"]\n')
    with agent.running("./tidy"):
        agent.remove(".env")
    agent.put(".env", "SETTING=typed again\n")
    assert "Nothing differs" in agent.undo()


def test_a_second_undo_does_not_empty_the_file_again(agent):
    with agent.running("./tidy"):
        agent.put(IDEAS, "")
    agent.undo()
    assert "Nothing differs" in agent.undo()


def test_an_id_takes_back_changes_to_committed_files_and_a_moment_those_committed_since(agent):
    with agent.running("./break") as first:
        agent.put("README.md", "broken\n")
        agent.remove("docs")
    agent.undo(first)
    assert agent.git("status", "--short") == f" M {MAIN}\n?? notes/\n"
    with agent.running("./break") as second:
        agent.put("README.md", "broken\n")
        agent.tidy_up()
    assert "Nothing differs" in agent.undo(second)
    agent.undo("--before", second)
    assert agent.git("status", "--short") == " M README.md\n"


def test_later_work_on_the_lost_file_is_merged_or_else_left(agent):
    agent.put("a.txt", LINES)
    agent.tidy_up()
    agent.put("a.txt", LINES.replace("line 2\n", "the user's\n"))
    agent.put("b.txt", "the user's own\n")
    with agent.running("./reset") as checkpoint:
        agent.git("checkout", "a.txt")
        agent.remove("b.txt")
    agent.writes("a.txt", LINES.replace("line 17", "the agent's"))
    agent.writes("b.txt", "written anew\n")
    assert "b.txt: left as it is: it has been worked on since" in agent.undo(status=1)
    assert agent.read("a.txt") == LINES.replace("line 2\n", "the user's\n").replace("line 17", "the agent's")
    assert f"`cmdguard undo {checkpoint}` replaces the later work" in agent.undo(status=1)
    assert agent.read("b.txt") == "written anew\n"
    agent.undo(checkpoint, "b.txt")
    assert agent.read("b.txt") == "the user's own\n"


def test_a_call_or_a_time_names_a_whole_moment(agent):
    agent.start()
    with agent.running("./one") as first:
        agent.put(IDEAS, USERS_IDEAS + "more\n")
        agent.put("README.md", "changed\n")
    time.sleep(1.05 - time.time() % 1)
    between = time.strftime("%H:%M:%S")
    with agent.running("./two"):
        agent.remove("notes", "docs/guide.md")
    agent.undo("--at", between)
    assert (agent.read(IDEAS), agent.read("README.md")) == (USERS_IDEAS + "more\n", "changed\n")
    assert agent.read("docs/guide.md") == "guide\n"
    agent.undo("--before", first)
    assert (agent.read(IDEAS), agent.read("README.md")) == (USERS_IDEAS, "# app\n")
    assert "No checkpoint from before" in agent.undo("--at", "20m", status=2)
    assert "give an age" in agent.undo("--at", "25:61", status=2)
    assert "only one of" in agent.undo("--at", "1m", "--session", status=2)


def test_it_sums_up_first_shows_a_short_diff_and_asks(agent):
    agent.writes(MAIN, "pass\n")
    before = picture(agent.project), agent.checkpoints()
    for result in (
        agent.cli("undo", "--dry-run"),
        agent.cli("undo", input="n\n"),
        agent.cli("undo", input=""),
    ):
        assert f"  {MAIN}: is replaced\n{MAIN}:\n  @@ -1 +1 @@\n  -pass\n  +{USERS_MAIN}" in result.output
    assert (picture(agent.project), agent.checkpoints()) == before
    index = (agent.project / ".git/index").read_bytes()
    assert agent.cli("undo", input="y\n").exit_code == 0
    assert (agent.read(MAIN), (agent.project / ".git/index").read_bytes()) == (USERS_MAIN, index)


def test_a_long_diff_comes_on_request_and_a_secret_never(agent):
    names = {".env": "KEY=made-up-1\n", "data/local.yml": "door: made-up-2\n", "notes/long.md": LINES * 9}
    for name, text in names.items():
        agent.put(name, text)
    with agent.running("./anything"):
        for name in names:
            agent.put(name, "other words\n")
    short, whole = (agent.cli("undo", "--dry-run", *more).output for more in ([], ["--diff"]))
    assert ("+line 3" in short, "made-up" in short, "--diff" in short) == (False, False, True)
    assert ("+line 3" in whole, "made-up-1" in whole, "it holds secrets" in whole) == (True, False, True)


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
    assert (agent.read(IDEAS), agent.read(f"../copy/{IDEAS}")) == ("second\n", USERS_IDEAS)
    agent.undo("../linked-docs/thesis.txt", "--to", "../../copy")
    assert agent.read(f"../copy/_outside{agent.home}/Documents/thesis.txt") == "three years of work\n"
    assert "No checkpoint has the id" in agent.undo("--id", "nothing", status=2)


def test_an_unknown_path_says_why_and_spoils_no_other(agent):
    with agent.running("./anything"):
        agent.remove("notes")
    table = {
        "README.md": "git has it",
        "never.md": "no such file was there",
        "idea.md": f"Did you mean {IDEAS}?",
        "0123456789": "No checkpoint has the id",
        "dist/app.js": "build output",
        "../Documents/thesis.txt": "outside the project",
    }
    for path, why in table.items():
        said = agent.undo(path, status=2)
        assert (why in said, "git has it" in said) == (True, path == "README.md")
    assert "never.md" in agent.undo("never.md", IDEAS, status=1)
    assert agent.read(IDEAS) == USERS_IDEAS


def test_nothing_is_written_through_a_link_and_nothing_is_deleted(agent):
    agent.put("docs/draft.md")
    agent.put("todo.md")
    agent.start()
    project, documents = agent.project, agent.home / "Documents"
    agent.remove("notes", MAIN, "todo.md", "docs/draft.md")
    (project / "notes").symlink_to(documents)
    (project / MAIN).symlink_to(documents / "thesis.txt")
    os.link(documents / "thesis.txt", project / "todo.md")
    agent.put("docs/draft.md/inner.txt")
    before = picture(documents)
    said = agent.undo("--session", status=1)
    assert "notes is now a link" in said
    assert "a folder is there now" in said
    assert picture(documents) == before
    assert (agent.read(MAIN), agent.read("todo.md")) == (USERS_MAIN, "work\n")
    assert agent.read("docs/draft.md/inner.txt") == "work\n"
    agent.undo()
    assert (project / MAIN).readlink() == documents / "thesis.txt"


def test_a_path_that_is_a_link_now_does_not_stand_for_what_it_leads_to(agent):
    agent.writes("../Documents/thesis.txt", "done\n")
    agent.writes(MAIN, "pass\n")
    agent.runs("./anything")
    agent.remove(MAIN)
    (agent.project / MAIN).symlink_to(agent.home / "Documents/thesis.txt")
    agent.undo(MAIN)
    assert (agent.read(MAIN), agent.read("../Documents/thesis.txt")) == ("pass\n", "done\n")


def test_a_damaged_copy_replaces_nothing(agent):
    agent.writes(MAIN, "pass\n")
    for path in agent.copies():
        path.write_bytes(b"?" * path.stat().st_size)
    assert "its saved copy is damaged" in agent.undo(status=1)
    assert sorted(os.listdir(agent.project / "src")) == ["__pycache__", "generated", "main.py", "util.py"]
    assert agent.read(MAIN) == "pass\n"


def test_staged_versions_come_back_into_the_index(agent):
    agent.put("only-staged.txt", "staged\n")
    agent.git("add", MAIN, "only-staged.txt")
    agent.put(MAIN, "newer than the index\n")
    agent.remove("only-staged.txt")
    staged = agent.git("diff", "--cached")
    with agent.running("./reset") as checkpoint:
        agent.git("reset", "--hard")
        agent.forget_commits()
    agent.undo()
    assert (agent.read(MAIN), agent.read("only-staged.txt")) == ("newer than the index\n", "staged\n")
    assert agent.git("diff", "--cached") == staged
    agent.undo(checkpoint, "--to", "../copy")
    assert agent.read(f"../copy/{MAIN}.staged") == USERS_MAIN


def test_a_half_resolved_conflict_comes_back_as_a_conflict(agent):
    agent.put("src/util.py", "VALUE = 3\n")
    agent.tidy_up()
    with pytest.raises(subprocess.CalledProcessError):
        agent.git("merge", "stash")
    agent.put("src/util.py", "VALUE = 2 + 3\n")
    stages = agent.git("ls-files", "--unmerged")
    with agent.running("git merge --abort"):
        agent.git("merge", "--abort")
    agent.undo()
    assert (agent.read("src/util.py"), agent.git("ls-files", "--unmerged")) == ("VALUE = 2 + 3\n", stages)


@pytest.mark.parametrize("since", ["nothing", "a commit", "another work tree"])
def test_a_branch_is_moved_back_only_from_where_the_call_left_it(agent, since):
    agent.tidy_up()
    lost = agent.git("rev-parse", "HEAD").strip()
    with agent.running("./reset"):
        agent.git("reset", "--hard", "HEAD~")
    if since == "a commit":
        agent.git("commit", "--allow-empty", "-m", "Since")
    elif since == "another work tree":
        agent.git("switch", "-c", "other")
        agent.git("worktree", "add", "../tree", "main")
    agent.forget_commits()
    before, said = agent.git("rev-parse", "main"), agent.undo()
    if since == "nothing":
        assert "git read-tree -m -u" in said
        assert agent.git("rev-parse", "main").strip() == lost
    else:
        assert agent.git("rev-parse", f"main-recovered-{lost[:8]}").strip() == lost
        assert agent.git("rev-parse", "main") == before


@pytest.mark.parametrize("later", ["", "at the end\n"])
def test_the_files_of_a_branch_that_is_checked_out_come_back_with_it(agent, later):
    agent.put("a.txt", LINES)
    agent.tidy_up()
    agent.put("a.txt", "at the top\n" + LINES)
    agent.put("new.txt")
    agent.put(MAIN, "committed\n")
    agent.tidy_up()
    agent.put(MAIN, "staged\n")
    agent.git("add", MAIN)
    with agent.running("./reset"):
        agent.git("reset", "--hard", "HEAD~")
    agent.put("a.txt", LINES + later)
    assert "read-tree" not in agent.undo()
    assert agent.git("status", "--short") == " M a.txt\n" * bool(later) + f"M  {MAIN}\n"
    assert (agent.read("a.txt"), agent.read(MAIN)) == ("at the top\n" + LINES + later, "staged\n")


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
    agent.git("stash", "push", "--include-untracked", "-m", "Half done")
    before = agent.git("stash", "list", "--format=%H %gs")
    with agent.running("./tidy"):
        agent.git("stash", "clear")
        agent.forget_commits()
    agent.undo()
    assert agent.git("stash", "list", "--format=%H %gs") == before
    agent.git("stash", "pop")
    assert agent.read(IDEAS) == USERS_IDEAS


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
    assert not (agent.home / ".claude/settings.json").exists()
    table = {
        "cmdguard checkpoints --json": "passed",
        "cmdguard history --lost": "passed",
        "cmdguard undo --yes --session": "passed",
        "cmdguard undo --yes 1a2b3c4d5e": "passed",
        f"cmdguard undo --yes {MAIN} .env": "passed",
        "cmdguard undo --dry-run .claude/settings.json": "passed",
        "cmdguard checkpoints clear": "stopped guard.commands",
        "cmdguard checkpoints --all clear": "stopped guard.commands",
        "cmdguard undo --yes .claude/settings.json": "stopped guard.files",
        "cmdguard undo -y --to ~/.claude": "stopped guard.files",
        "python -m cmdguard undo --before 1a2b docs/legal": "stopped protected.path",
    }
    assert {command: agent.outcome(command) for command in table} == table


def test_a_person_can_undo_a_broken_policy(agent, in_terminal):
    agent.put(".cmdguard.toml", "# Fine.\n")
    agent.start()
    agent.put(".cmdguard.toml", "[broken\n")
    agent.undo(".cmdguard.toml", status=2)
    status, shown = in_terminal("undo", "--session", ".cmdguard.toml")
    assert status == 0, shown
    assert agent.read(".cmdguard.toml") == "# Fine.\n"


def test_from_a_sandbox_that_can_only_read_the_store_what_is_missing_comes_back(agent, monkeypatch):
    with agent.running("./tidy"):
        agent.remove("notes")
        agent.put(MAIN, "")
    before, real = picture(agent.store.root), os.open

    def read_only(path, flags, *more, **options):
        if os.fspath(path).startswith(agent.store.root) and flags & (os.O_WRONLY | os.O_RDWR):
            raise OSError(errno.EROFS, "Read-only file system")
        return real(path, flags, *more, **options)

    monkeypatch.setattr(os, "open", read_only)
    agent.put(MAIN, "junk\n", 0o600)
    assert "what is there now cannot be saved: read-only" in agent.undo(agent.logged["checkpoint"], status=1)
    assert (agent.read(IDEAS), agent.read(MAIN), picture(agent.store.root)) == (USERS_IDEAS, "junk\n", before)


def test_a_deleted_folder_comes_back_with_its_committed_files(agent):
    before = picture(agent.project / "src", without=["__pycache__"])
    with agent.running("./tidy"):
        agent.remove("src", "README.md")
    agent.undo()
    assert picture(agent.project / "src") == before
    assert not (agent.project / "README.md").exists()


def test_it_copies_a_file_past_the_limit_only_to_replace_it(agent):
    agent.policy("[checkpoints]\nmax_file_mb = 1\n")
    agent.put("data/other.bin", bytes(1_100_000))
    with agent.running("./grow"):
        agent.put(IDEAS, "x" * 1_200_000)
    agent.undo(IDEAS)
    assert [path.stat().st_size for path in agent.copies() if path.stat().st_size > 1e6] == [1_200_000]
