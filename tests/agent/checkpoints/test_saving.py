"""What the hook saves, what it leaves, and what it says."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest

from cmdguard._agent.checkpoints import saving
from cmdguard._agent.session import safekeeping
from tests.agent.checkpoints.conftest import picture

MAIN, IDEAS = "src/main.py", "notes/ideas.md"


def test_a_call_saves_what_git_has_not_got_and_no_tool_makes(agent):
    agent.put("data/uploads/scan.txt")
    agent.put("data/uploads/__pycache__/x.pyc")
    agent.put("data/cache/CACHEDIR.TAG")
    for name in ("invoices/vendor/a.pdf", "tool/package.json", "tool/dist/a.js", "tool/lib/build/a.js"):
        agent.put(f"data/{name}")
    agent.put("src/target/plan.py")
    agent.put("docs/staged.md")
    agent.git("add", "docs/staged.md")
    (agent.project / "to-main").symlink_to(MAIN)
    agent.start()
    table = {
        f"echo x > {MAIN}": {MAIN},
        "echo x > src/util.py": set(),
        f"echo x >> {MAIN}": set(),
        "echo x > docs/new.md": set(),
        "echo x > docs/staged.md": {"docs/staged.md"},
        "echo x > to-main": {MAIN, "to-main"},
        "sed -i s/a/b/ src/*.py": {MAIN},
        f"cd notes && cp ../README.md {os.path.basename(IDEAS)}": {IDEAS},
        f"mv {IDEAS} docs/": set(),
        f"python -c \"open('{IDEAS}', 'w').write('x')\"": {IDEAS},
        "echo x > src/target/plan.py": {"src/target/plan.py"},
        "echo x > dist/app.js": set(),
        "rm -rf dist build node_modules .venv": set(),
        "rm -rf data/uploads data/cache": {"data/uploads/scan.txt"},
        "rm -rf data/invoices": {"data/invoices/vendor/a.pdf"},
        "rm -rf data/invoices/vendor": {"data/invoices/vendor/a.pdf"},
        "rm data/invoices/vendor/a.pdf": {"data/invoices/vendor/a.pdf"},
        "rm -rf data/tool": {"data/tool/package.json", "data/tool/lib/build/a.js"},
        "rm -rf data/tool/dist": set(),
        "find data -name '*.txt' -delete": {"data/uploads/scan.txt"},
        "rm ~/Documents/thesis.txt": {"../Documents/thesis.txt"},
        "echo x > linked-docs/thesis.txt": {"../Documents/thesis.txt"},
        "rm ~/.cache/pip/entry": set(),
        "ssh prod 'echo x > ~/app/src/main.py'": set(),
        "rm .env": {".env"},  # A person is asked.
        f"git checkout -- {MAIN}": {MAIN},
        "git stash drop": {"refs/stash"},
        "rm -rf src": set(),  # It is blocked.
        "git commit --amend -m Again": {"refs/heads/main"},
        "git commit -m More": set(),
        "git reset --soft HEAD": set(),
    }
    found = {}
    for command in table:
        agent.runs(command)
        found[command] = agent.saved()
    assert found == table


def test_the_first_event_saves_all_work_and_small_settings(agent):
    agent.put(".git/info/exclude", "/.idea/\n*.tfstate\n*.bin\n")
    for name in (".idea/workspace.xml", "infra/terraform.tfstate", "model.bin", "sdk/new.c", "dist/.env"):
        agent.put(name)
    agent.git("init", "-q", "sdk")
    agent.runs("ls")
    agent.runs("ls")
    (first,) = agent.checkpoints()
    assert (first["kind"], first["partial"], [ref["name"] for ref in first["refs"]]) == (
        "session",
        False,
        ["refs/stash"],
    )
    assert {os.path.relpath(file["path"], agent.project) for file in first["files"]} == {
        *(MAIN, IDEAS, ".env", ".idea/workspace.xml", "infra/terraform.tfstate", "sdk/new.c")
    }


def test_each_prompt_saves_the_work_again(agent):
    agent.start()
    agent.put(IDEAS, "written between two prompts\n")
    for _ in range(2):
        assert agent.send(hook_event_name="UserPromptSubmit", prompt="Go on") == ""
    assert [each["kind"] for each in agent.checkpoints()] == ["prompt", "session"]
    shutil.rmtree(agent.project / "notes")
    agent.undo()
    assert agent.read(IDEAS) == "written between two prompts\n"


@pytest.mark.parametrize("lack", ["repository", "git"])
def test_saving_needs_no_git(agent, monkeypatch, lack):
    if lack == "git":
        monkeypatch.setenv("PATH", str(agent.home))
    else:
        shutil.rmtree(agent.project / ".git")
    agent.writes(IDEAS, "new\n")
    assert agent.saved() == {IDEAS}
    agent.undo()
    assert agent.read(IDEAS) == "not committed\n"
    for name in ("src", "dist"):
        shutil.rmtree(agent.project / name)
    agent.undo("--session")
    assert agent.read(MAIN) == "print('v2, not committed')\n"
    assert not (agent.project / "dist").exists()


def test_home_is_never_saved_whole(agent, monkeypatch):
    for folder in (agent.home, agent.home / "Documents"):
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(folder))
        agent.start()
    assert json.loads(agent.cli("checkpoints", "--all", "--json").stdout)["checkpoints"] == []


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
    assert agent.saved() == {MAIN, "refs/heads/old"}
    assert before == (picture(agent.project), {p: p.lstat().st_mtime_ns for p in agent.project.rglob("*")})
    assert not (agent.home / "ran").exists()


def test_a_call_that_loses_nothing_starts_nothing_and_stores_nothing(agent, monkeypatch):
    agent.start()
    before = picture(agent.store.root)
    monkeypatch.setattr(safekeeping, "save_call", lambda *_: monkeypatch.setenv("SAVED", "1"))
    for command in (
        "ls > /dev/null 2> /dev/stdout",
        "ls > /tmp/cmdguard-example.log",
        "git status && git commit -m x",
        "echo x > new.txt",
        f"cat {MAIN} >> {IDEAS}",
    ):
        assert agent.runs(command) == ""
    assert "SAVED" not in os.environ
    assert picture(agent.store.root) == before


def test_the_store_is_private_and_holds_each_content_once(agent):
    for name in ("a", "b"):
        agent.put(f"notes/{name}", "same " * 100_000)
    agent.runs("echo > notes/a; curl -u me:hunter2 example.com > notes/b")
    agent.runs("sed -i s/a/b/ notes/a")
    agent.runs("sed -i s/a/b/ notes/a")  # As from a hook that is registered twice.
    paths = [Path(agent.store.root), *Path(agent.store.root).rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o700, 0o600}
    assert sum(path.stat().st_size == 500_000 for path in paths) == 1
    assert len(agent.checkpoints()) == 3
    assert "hunter2" not in agent.cli("checkpoints").output


def test_only_a_replacement_of_all_the_users_lines_is_told(agent):
    agent.put("README.md", "# app\nthe user's line\n")
    agent.start()
    table = {
        f"echo todo > {IDEAS}": True,
        f"./make-notes > {IDEAS}": True,
        f"printf 'not committed\\nmore\\n' > {IDEAS}": False,
        f"sort {IDEAS} > /tmp/sorted && mv /tmp/sorted {IDEAS}": False,
        f"sed -i s/not/now/ {IDEAS}": False,
        "echo '# app' > README.md": True,  # That line is committed.
        "echo x > src/util.py": False,
        "echo done > ~/Documents/thesis.txt": True,
    }
    assert {command: "cmdguard undo" in agent.runs(command) for command in table} == table
    assert agent.writes("README.md", "the user's line\nthe agent's\n") == ""
    told = json.loads(agent.writes("README.md", "the agent's\n"))
    assert told["systemMessage"] == told["hookSpecificOutput"]["additionalContext"]
    assert (
        f"README.md. cmdguard saved it; `cmdguard undo --id {agent.logged['checkpoint']}`"
        in told["systemMessage"]
    )
    assert "permissionDecision" not in told["hookSpecificOutput"]
    assert agent.writes("README.md", "again\n") == ""


@pytest.mark.parametrize(
    ("setting", "why"),
    [
        ("max_file_mb = 1", "larger than the limit of 1 MB a file"),
        ("max_save_mb = 1", "limit of 1 MB a save"),
        ('exclude = ["*.bin"]', "the policy excludes it"),
    ],
)
def test_what_is_left_out_is_named_and_the_stop_stands(agent, setting, why):
    agent.policy(f'[checkpoints]\nlifts = "all"\n{setting}\n')
    agent.put("notes/big.bin", bytes(1_100_000))
    assert why in agent.runs("rm -rf notes")
    assert (agent.logged["outcome"], agent.saved()) == ("asked", {IDEAS})
    assert (
        f"partial: notes/big.bin is not saved: {'the' if 'policy' in why else 'it'}"
        in agent.cli("checkpoints").output
    )
    assert "beyond `cmdguard undo`" in agent.runs("echo x > notes/big.bin")
    assert agent.logged["outcome"] == "passed"


def test_switched_off_nothing_is_copied_or_lifted_but_whose_work_is_still_known(agent):
    agent.policy('[checkpoints]\nenabled = false\nlifts = "all"\n')
    assert agent.writes(IDEAS, "new\n") == ""
    assert agent.outcome("rm -rf notes") == "asked files.users-work"
    assert not os.path.exists(agent.store.root)


def test_past_its_time_the_first_save_is_partial_and_the_call_goes_on(agent, monkeypatch):
    add = saving.Save.add_content

    def slowly(save, file):
        result = add(save, file)
        save.limits = save.limits._replace(deadline=0)
        return result

    monkeypatch.setattr(saving.Save, "add_content", slowly)
    assert agent.outcome("ls") == "passed"
    (first,) = agent.checkpoints()
    assert (first["partial"], len(first["files"])) == (True, 1)
    assert first["unsaved"][0]["why"] == "the save ran out of time"


def test_the_store_is_held_to_its_size_and_age(agent, monkeypatch):
    agent.policy("[checkpoints]\nmax_store_mb = 1\n")
    for number in range(8):
        agent.put("notes/big", bytes([number]) * 300_000)
        agent.runs("sed -i s/a/b/ notes/big")
    kinds = [each["kind"] for each in agent.checkpoints()]
    assert kinds == ["call", "call", "session"]
    assert sum(path.stat().st_size for path in Path(agent.store.contents).iterdir()) < 1_000_000
    now = saving.time.time()
    monkeypatch.setattr(saving.time, "time", lambda: now + 15 * 86_400)
    agent.runs(f"sed -i s/a/b/ {IDEAS}")
    assert [each["command"] for each in agent.checkpoints()] == [f"sed -i s/a/b/ {IDEAS}"]


def test_clear_removes_this_projects_copies(agent, monkeypatch):
    agent.put(".env", "SECRET=only-here\n")
    agent.start()
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(agent.home / "other-project"))
    agent.start()
    assert agent.cli("checkpoints", "clear").output == "Forgot 1 checkpoint.\n"
    assert [path.read_text() for path in Path(agent.store.contents).iterdir()] == ["print('other')\n"]
    agent.cli("checkpoints", "clear", "--all")
    assert not os.listdir(agent.store.contents)
