"""What the record holds before a call, what it leaves out, and what it says of its gaps."""

import json
import os
import shutil
import sqlite3
import stat
import sys
from contextlib import closing
from pathlib import Path

import pytest

from cmdguard._agent.checkpoints import contents
from cmdguard._agent.session import recording
from cmdguard._core import limits
from tests.agent.checkpoints.conftest import IDEAS, MAIN, USERS_IDEAS, USERS_MAIN, picture

USUAL = {MAIN, IDEAS, ".env", "data/app.db"}


def test_it_holds_all_that_git_has_not_got_and_no_tool_makes(agent):
    agent.put(".git/info/exclude", "/tmp/\n/uploads/\n/.idea/\n*.so\n")
    agent.put("tools/build/release.sh")
    agent.put("build/keep.sh")
    agent.git("add", "--force", "tools", "build/keep.sh")
    agent.git("commit", "-m", "Tools", "tools", "build/keep.sh")
    table = {
        "data/uploads/scan.txt": True,
        "data/uploads/__pycache__/x.pyc": False,
        "data/cache/CACHEDIR.TAG": False,
        "data/invoices/vendor/a.pdf": True,
        "data/tool/package.json": True,
        "data/tool/dist/a.js": False,
        "data/tool/lib/build/a.js": True,
        "src/target/plan.py": True,
        "target/app": False,
        "scripts/build": True,
        "tools/build/new.sh": True,  # A folder that holds tracked files is no build output.
        "build/new.sh": True,
        "build/app.o": False,
        "dist/notes.db": True,
        "dist/test.db": False,
        "dist/assets/search.db": False,
        "node_modules/words.db": False,
        "tmp/scratch": True,
        "tmp/cache/entry": False,
        "temp/target/plan.md": True,  # Git does not ignore this one.
        "uploads/tmp/a.jpg": True,
        "server.log": False,
        "src/fast.so": False,
        ".idea/workspace.xml": True,
        "env/pyvenv.cfg": False,
        "env/.gitignore": False,
        "env/lib/a.py": False,
        "web/node_modules/a/index.js": False,
        ".git/hooks/pre-commit": True,
    }
    for name in table:
        agent.put(name, "*\n" if name.endswith(".gitignore") else f"{name}\n")
    agent.runs("./anything")
    assert agent.saved() == USUAL | {name for name, is_saved in table.items() if is_saved}


def test_outside_it_saves_what_a_call_changes_moves_or_names(agent):
    thesis = {"../Documents/thesis.txt"}
    table = {
        "rm ~/Documents/thesis.txt": thesis,
        "echo x > linked-docs/thesis.txt": thesis,
        "mv ~/other-project ~/renamed": {"../other-project/main.py"},
        "pandoc README.md -o ~/Documents/thesis.txt": thesis,
        "convert-all --out=../Documents/thesis.txt": thesis,
        "mogrify ~/Documents/*.txt": thesis,
        "python3 -c \"import lib, os; lib.go(os.path.expanduser('~/Documents/thesis.txt'))\"": thesis,
        "cat ~/Documents/thesis.txt > notes/copy.txt": set(),
        "./deploy -i ~/.ssh/id_ed25519 ~/.aws/credentials": set(),
        "./run /bin/sh /dev/null": set(),
        "./tidy ~/.cache/pip/entry": set(),
        "ssh prod 'echo x > ~/Documents/thesis.txt'": set(),
        "shred ~/Documents/thesis.txt": set(),
    }
    found = {}
    for command in table:
        agent.runs(command)
        found[command] = agent.saved() - USUAL if "checkpoint" in agent.logged else set()
    assert found == table


def test_outside_it_saves_what_an_unknown_tool_is_told_of(agent):
    files = [{"to": "~/Documents/thesis.txt"}, {"key": "~/.ssh/id_ed25519"}]
    agent.send(tool_name="mcp__acme__export", tool_input={"files": files})
    assert agent.saved(agent.checkpoints()[0]["id"]) - USUAL == {"../Documents/thesis.txt"}


@pytest.mark.parametrize(
    "call",
    [
        {"tool_name": "Bash", "tool_input": {"command": "make test"}},
        {"tool_name": "PowerShell", "tool_input": {"command": "./tidy.exe"}},
        {"tool_name": "Edit", "tool_input": {"file_path": "README.md"}},
        {"tool_name": "mcp__acme__sync_workspace", "tool_input": {}},
    ],
)
def test_what_was_written_a_moment_ago_is_saved_before_any_call_that_may_write(agent, call):
    agent.start()
    agent.put("talk.md", "a moment ago\n")
    agent.send(**call)
    agent.remove("talk.md")
    agent.undo()
    assert agent.read("talk.md") == "a moment ago\n"


def test_a_change_that_keeps_the_size_and_the_time_is_seen(agent):
    for text in ("one\n", "two\n", "six\n"):
        os.utime(agent.put(IDEAS, text), (1_000, 1_000))
        agent.runs("./anything")
    agent.remove(IDEAS)
    agent.undo()
    assert agent.read(IDEAS) == "six\n"


def test_a_call_that_writes_nothing_does_not_open_the_record(agent, monkeypatch):
    agent.start()
    monkeypatch.setattr(recording, "Recording", None)
    for command in (
        "ls > /dev/null 2> /dev/stdout",
        "ls > /tmp/cmdguard-example.log",
        "git status && git diff",
    ):
        assert (agent.runs(command), agent.ends()) == ("", "")


@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_database_comes_back_with_what_its_log_had_committed(agent, is_tracked):
    path = agent.project / ("db/shop.db" if is_tracked else "data/shop.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("pragma journal_mode = wal; create table orders (item); pragma wal_checkpoint")
        agent.tidy_up()
        agent.start()
        database.executescript(
            "insert into orders values ('committed'); begin; insert into orders values ('not')"
        )
        agent.runs("./anything")
    assert not any(name.endswith(("-wal", "-shm")) for name in agent.saved())
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("delete from orders")
        assert "emptied" in agent.ends()
        shutil.copy(f"{path}-wal", agent.home / "stale")
    shutil.copy(agent.home / "stale", f"{path}-wal")
    agent.undo()
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("select * from orders").fetchall() == [("committed",)]


@pytest.mark.parametrize("lack", ["repository", "git"])
def test_saving_needs_no_git(agent, monkeypatch, lack):
    if lack == "git":
        monkeypatch.setenv("PATH", str(agent.home))
    else:
        agent.remove(".git")
    agent.writes(IDEAS, "new\n")
    agent.undo()
    assert agent.read(IDEAS) == USERS_IDEAS
    agent.remove("src", "dist")
    agent.undo("--session")
    assert agent.read(MAIN) == USERS_MAIN
    assert not (agent.project / "dist").exists()


def test_home_is_never_saved_whole(agent, monkeypatch):
    for folder in (agent.home, agent.home / "Documents"):
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(folder))
        agent.runs("./anything", cwd=str(folder))
    assert not agent.copies()


def test_saving_changes_nothing_and_runs_nothing_of_the_repositorys(agent):
    stub = agent.put("../stub", f"#!/bin/sh\necho ran >> '{agent.home}/ran'\ncat\n", 0o755)
    agent.git("branch", "old", "stash")
    for key in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge", "filter.x.process", "diff.external"):
        agent.git("config", key, str(stub))
    agent.put(".gitattributes", "* filter=x\n")
    for name in ("post-index-change", "reference-transaction"):
        shutil.copy(stub, agent.project / ".git/hooks" / name)
    agent.put(".git/index.lock", "")
    before = picture(agent.project), {path: path.lstat().st_mtime_ns for path in agent.project.rglob("*")}
    assert agent.outcome(f"echo x > {MAIN}; git branch -D old") == "saved git.delete-branch"
    assert before == (picture(agent.project), {p: p.lstat().st_mtime_ns for p in agent.project.rglob("*")})
    assert not (agent.home / "ran").exists()


def test_the_store_is_private_and_holds_each_content_once(agent):
    for name in ("a", "b"):
        agent.put(f"notes/{name}", "same " * 100_000)
    agent.runs("echo > notes/a; curl -u me:hunter2 example.com > notes/b")
    agent.put("notes/a", "")
    agent.runs("sed -i s/a/b/ notes/a")
    paths = [Path(agent.store.root), *Path(agent.store.root).rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o700, 0o600}
    assert sum(path.stat().st_size == 500_000 for path in paths) == 1
    assert not any(b"hunter2" in path.read_bytes() for path in paths if path.is_file())


@pytest.mark.parametrize(
    ("setting", "why"),
    [
        ("max_file_mb = 1", "larger than the limit of 1 MB a file (`max_file_mb`)"),
        ("max_save_mb = 1", "limit of 1 MB a save (`max_save_mb`)"),
        ("max_store_mb = 2", "half of the store (`max_store_mb`)"),
    ],
)
def test_a_gap_is_told_once_with_its_setting_and_lifts_no_stop(agent, setting, why):
    agent.policy(f'[checkpoints]\nlifts = "all"\n{setting}\n')
    agent.put("notes/big.bin", bytes(1_100_000))
    told = json.loads(agent.runs("./anything"))["systemMessage"]
    assert "notes/big.bin" in told
    assert why in told
    agent.put("notes/big.bin", bytes(1_100_001))
    assert (agent.ends(), agent.runs("./anything"), agent.logged["outcome"]) == ("", "", "passed")
    assert why in agent.runs("rm -rf notes")
    assert agent.logged["outcome"] == "asked"
    assert "partial: notes/big.bin is not saved" in agent.cli("checkpoints").output
    agent.remove("notes")
    assert "notes/big.bin could not be saved, and is beyond `cmdguard undo`" in agent.ends()
    assert "notes/big.bin: cannot come back" in agent.undo(status=1)
    assert agent.read(IDEAS) == USERS_IDEAS


def test_a_folder_with_too_many_files_is_a_gap_and_crowds_nothing_out(agent):
    agent.policy("[checkpoints]\nmax_files = 50\n")
    for number in range(60):
        agent.put(f"data/images/{number}.png")
    assert "data/images: it has more files than the limit of 50 (`max_files`)" in agent.runs("./anything")
    assert agent.saved() == USUAL
    agent.runs("rm data/images/7.png")
    agent.remove("data/images/7.png")
    agent.undo()
    assert agent.read("data/images/7.png") == "work\n"


def test_what_the_user_excludes_is_never_copied_and_only_its_loss_is_told(agent):
    agent.policy('[checkpoints]\nexclude = [".env"]\n')
    assert agent.runs("./anything") == ""
    assert not any(b"SETTING" in path.read_bytes() for path in agent.copies())
    agent.remove(".env")
    assert "beyond `cmdguard undo`: the policy excludes it" in agent.ends()


def test_switched_off_nothing_is_copied_or_lifted_but_whose_work_is_still_known(agent):
    agent.policy('[checkpoints]\nenabled = false\nlifts = "all"\n')
    assert agent.writes(IDEAS, "new\n") == agent.writes("scratch/a.py", "a\n") == ""
    assert agent.outcome("rm -rf notes") == "asked files.users-work"
    assert agent.outcome("rm -rf scratch") == "passed"
    assert not agent.copies()


def test_a_save_that_runs_out_of_time_says_so_once_and_is_taken_up_again(agent, monkeypatch):
    add = contents.Contents.add_file

    def slowly(self, path, size, deadline):
        if not path.endswith(MAIN):
            raise contents.Unsaved(contents.OUT_OF_TIME)
        return add(self, path, size, deadline)

    with monkeypatch.context() as patch:
        patch.setattr(contents.Contents, "add_file", slowly)
        assert agent.runs("ls") == ""
        assert "the save ran out of time" in agent.runs("./anything")
        assert agent.runs("./anything") == ""
    agent.runs("./anything")
    agent.remove("notes")
    agent.undo("--session")
    assert agent.read(IDEAS) == USERS_IDEAS


def test_a_slow_git_at_the_first_event_is_made_up_for(agent, monkeypatch):
    agent.put("../slow/git", "#!/bin/sh\nexec sleep 5\n", 0o755)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "SAVE_SECONDS", 0.1)
        patch.setenv("PATH", f"{agent.home}/slow:{os.environ['PATH']}")
        assert agent.outcome("ls") == "passed"
    assert agent.outcome("rm -rf notes") == "asked files.users-work"
    agent.remove("notes")
    agent.undo("--session")
    assert agent.read(IDEAS) == USERS_IDEAS


def test_a_store_that_cannot_be_written_is_told_once_and_stops_nothing(agent, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", "/dev/null/state")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    agent.may_fail = True
    assert "cmdguard could not save this project's work" in agent.runs("./anything")
    assert (agent.runs("./anything"), agent.logged["outcome"]) == ("", "passed")


@pytest.mark.parametrize("module", ["_sha1", "_blake2"])
def test_it_needs_no_private_module_for_digests(agent, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    agent.writes(MAIN, "pass\n")
    agent.undo()
    assert agent.read(MAIN) == USERS_MAIN


def test_what_a_person_agreed_to_shred_is_not_kept(agent):
    agent.put("notes/token.txt", "first secret\n")
    agent.start()
    agent.put("notes/token.txt", "second secret\n")
    with agent.running("shred -u notes/token.txt"):
        pass  # Declined.
    assert sum(b"secret" in path.read_bytes() for path in agent.copies()) == 2
    with agent.running("shred -u notes/token.txt"):
        agent.remove("notes/token.txt")
    assert agent.told == ""
    assert not any(b"secret" in path.read_bytes() for path in agent.copies())
    assert "it was shredded" in agent.undo("notes/token.txt", status=1)


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() == 0, reason="root reads everything")
def test_what_may_not_be_read_is_told_and_a_copy_from_before_still_serves(agent):
    agent.put("volume/rows").parent.chmod(0)
    assert "no copy of volume: it cannot be read" in agent.runs("./first")
    (agent.project / "volume").chmod(0o700)
    agent.ends()
    with agent.running("./lock"):
        (agent.project / IDEAS).chmod(0)
    with agent.running("./tidy"):
        agent.remove(IDEAS)
    agent.undo()
    (agent.project / IDEAS).chmod(0o600)
    assert agent.read(IDEAS) == USERS_IDEAS
