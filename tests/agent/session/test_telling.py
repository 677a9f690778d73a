"""Which changes are losses, who is told of them, and whose work is whose."""

import gzip
import json
import random
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from cmdguard._agent.checkpoints import claims
from cmdguard._agent.session import calls
from tests.agent.checkpoints.conftest import IDEAS, MAIN, OTHER, PROSE, USERS_IDEAS
from tests.sweeps import sampled

ENV = "# Fill in the keys that you were given.\nAPI_KEY=made-up\nAPI_USER=dev\nPORT=80\nHOST=localhost\n"


def move(agent, source, target):
    (agent.project / target).parent.mkdir(exist_ok=True)
    (agent.project / source).rename(agent.project / target)


def sql(agent, statement):
    with closing(sqlite3.connect(agent.project / "data/shop.db")) as database:
        database.executescript(statement)


@pytest.mark.parametrize(
    ("name", "is_ignored", "is_told"),
    [
        ("tmp/screenshots/a.png", True, False),
        ("tmp/screenshots/a.png", False, True),
        ("tmp/uploads/a.png", True, True),
        ("temp/draft.md", True, True),
        (".wrangler/tmp/bundle.js", True, False),
        (".wrangler/state/v3/d1/shop.sqlite", True, True),
        ("site/guide/index.html", True, False),
        ("site/guide/index.html", False, True),
        ("out/results.csv", True, True),
        ("out/app.jar", True, False),
        ("paper/main.aux", True, False),
        ("bin/program", True, False),
        ("bin/script", True, True),
    ],
)
def test_ignored_output_is_saved_like_data_but_its_loss_is_not_told(agent, name, is_ignored, is_told):
    text = "\x7fELF" * (name == "bin/program") + PROSE
    agent.put(".git/info/exclude", f"/{name.partition('/')[0]}/\n" * is_ignored)
    agent.put(name, text)
    with agent.running("./tool"):
        agent.remove(name)
    assert bool(agent.told) == is_told
    agent.undo("--yes", name)
    assert agent.read(name) == text


def test_a_lockfile_that_is_written_anew_is_no_news_but_one_that_is_deleted_is(agent):
    agent.put("web/yarn.lock", PROSE)
    agent.put("api/yarn.lock", PROSE + "# Another.\n")
    with agent.running("./install"):
        agent.put("web/yarn.lock", OTHER)
        agent.remove("api/yarn.lock")
    assert "deleted api/" in agent.told and "web/" not in agent.told


CHANGES = {
    "deleted": (lambda a: a.remove("notes"), "deleted notes/"),
    "emptied": (lambda a: a.put("notes/long.py", ""), "emptied notes/long.py"),
    "replaced": (lambda a: a.put("notes/long.py", OTHER), "replaced notes/long.py"),
    "reverted": (lambda a: a.git("checkout", MAIN), f"reverted {MAIN}"),
    "its change replaced": (lambda a: a.put(MAIN, "print('v1')\nimport os\n"), f"replaced {MAIN}"),
    "ignored data": (lambda a: a.remove("data"), "deleted data/a.jpg, data/app.db"),
    "binary replaced": (
        lambda a: a.put("data/a.jpg", b"\0" + random.Random(2).randbytes(5_000)),
        "replaced data/a.jpg",
    ),
    "stashed and dropped": (lambda a: (a.git("stash", "-u"), a.git("stash", "drop")), f"reverted {MAIN}"),
    "stash dropped": (lambda a: a.git("stash", "drop"), "deleted stash 'WIP on main"),
    "branch deleted": (lambda a: a.git("branch", "-D", "spike"), "deleted branch spike"),
    "branch reset": (lambda a: a.git("branch", "-f", "spike", "main"), "reset branch spike"),
    "repository deleted": (lambda a: a.remove(".git"), "deleted .git."),
    "settings reset": (lambda a: a.put(".env", ENV.replace("made-up", "")), "replaced .env"),
    "database restored": (
        lambda a: shutil.copy(a.home / "old.db", a.project / "data/shop.db"),
        "replaced data/shop",
    ),
    "table emptied": (lambda a: sql(a, "delete from orders"), "emptied data/shop.db"),
    "row deleted": (lambda a: sql(a, "delete from orders where item = 1"), ""),
    "setting added": (lambda a: a.put(".env", "NEW=1\n" + ENV), ""),
    "packed": (lambda a: (shutil.make_archive("n", "gztar", ".", "notes"), a.remove("notes")), ""),
    "zipped": (lambda a: (shutil.make_archive("n", "zip", ".", "notes"), a.remove("notes")), ""),
    "one key rotated": (lambda a: a.put(".env", ENV.replace("API_KEY=made-up", "API_KEY=other")), ""),
    "unpacked": (lambda a: (a.put("notes/old.txt", "packed\n"), a.remove("notes/old.txt.gz")), ""),
    "editor closed": (lambda a: a.remove("notes/.long.py.swp"), ""),
    "edited, committed and pushed": (
        lambda a: (
            a.put(MAIN, 'print("v2, not committed!")\n'),
            a.tidy_up(),
            a.git("update-ref", "refs/remotes/o/main", "HEAD"),
        ),
        "",
    ),
    "edited": (lambda a: a.put("notes/long.py", PROSE.replace("value", "number", 9) + "x = 1\n"), ""),
    "reformatted": (lambda a: a.put("notes/long.py", PROSE.replace("    ", "\t").replace(", ", ",\r\n")), ""),
    "sorted": (lambda a: a.put("notes/long.py", "".join(sorted(PROSE.splitlines(True)))), ""),
    "appended": (lambda a: a.put(IDEAS, USERS_IDEAS + OTHER), ""),
    "moved": (lambda a: move(a, "notes", "docs/notes"), ""),
    "copied, then deleted": (lambda a: (a.put("docs/i.md", USERS_IDEAS), a.remove(IDEAS)), ""),
    "moved and edited": (lambda a: (a.put("docs/l.py", PROSE + "x\n"), a.remove("notes/long.py")), ""),
    "committed": (lambda a: a.tidy_up(), ""),
    "edited and committed": (lambda a: (a.put(MAIN, 'print("v2, not committed!")\n'), a.tidy_up()), ""),
    "moved and committed": (lambda a: (move(a, "notes", "docs/notes"), a.tidy_up()), ""),
    "committed elsewhere": (lambda a: (a.git("switch", "-c", "b"), a.tidy_up(), a.git("switch", "main")), ""),
    "stashed": (lambda a: a.git("stash", "-u"), ""),
    "stash popped": (lambda a: a.git("stash", "pop"), ""),
    "staged": (lambda a: a.git("add", "."), ""),
    "amended": (lambda a: a.git("commit", "--amend", "-m", "Other"), ""),
    "branch renamed": (lambda a: a.git("branch", "-m", "spike", "idea"), ""),
    "committed file deleted": (lambda a: a.remove("README.md"), ""),
    "build output deleted": (lambda a: a.remove("dist", "node_modules"), ""),
}


@pytest.mark.parametrize("name", sampled(CHANGES, every=3))
def test_a_loss_is_told_once_with_its_way_back_and_nothing_else_is(agent, name):
    change, expected = CHANGES[name]
    agent.put("notes/long.py", PROSE)
    agent.put(".env", ENV)
    agent.put("notes/old.txt.gz", gzip.compress(b"packed\n"))
    agent.put("notes/.long.py.swp")
    sql(agent, "pragma synchronous = off; create table orders (item); insert into orders values (1)")
    shutil.copy(agent.project / "data/shop.db", agent.home / "old.db")
    sql(agent, "pragma synchronous = off; insert into orders values (2)")
    agent.put("data/a.jpg", b"\0" + random.Random(1).randbytes(5_000))
    agent.git("branch", "spike", agent.git("commit-tree", "-p", "HEAD", "-m", "Spike", "HEAD^{tree}").strip())
    with agent.running("./anything --now") as checkpoint:
        change(agent)
    if not expected:
        assert agent.told == ""
        return
    assert expected in agent.told
    assert "`./anything --now`" in agent.told
    assert f"`cmdguard undo --yes {checkpoint}`" in agent.told
    assert len(agent.told.splitlines()) == 2
    assert (agent.runs("./anything"), agent.ends(), agent.prompt()) == ("", "", "")
    assert "Restored" in agent.undo(checkpoint)
    assert "Nothing differs" in agent.undo(checkpoint)


def test_the_agents_own_files_are_told_only_where_the_call_did_not_name_them(agent):
    for name in "abc":
        agent.writes(f"scratch/{name}.py", f"{name} = 1\n")
        agent.ends()
    with agent.running("rm scratch/a.py"):
        agent.remove("scratch/a.py")
    assert (agent.told, agent.writes("scratch/b.py", "something else\n"), agent.ends()) == ("", "", "")
    with agent.running("./format"):
        agent.put("scratch/c.py", "c = 1  # Formatted.\n")
    with agent.running("./tidy"):
        agent.remove("scratch/b.py")
        agent.put("scratch/c.py", "")
    assert "deleted scratch/b.py; emptied scratch/c.py" in agent.told


def test_the_agent_unstages_its_own_draft_in_silence(agent):
    for text, step in ((PROSE, "add"), (OTHER, "reset")):
        agent.writes("draft.py", text)
        agent.ends()
        with agent.running(f"git {step} draft.py"):
            agent.git(step, "draft.py")
        assert agent.told == ""


def test_a_programs_output_that_it_makes_anew_is_no_loss(agent):
    for run in range(3):
        with agent.running("npm test"):
            if run:
                agent.remove("data/report")
            agent.put(f"data/report/{run}/run-{run}.txt", f"result {run}\n")
            agent.put("summary.txt", f"{run * 1234}\n")
        assert agent.told == ""
    with agent.running("./tidy"):
        agent.remove("data/report")
    assert "deleted data/report/2/run-2.txt" in agent.told


@pytest.mark.parametrize(("command", "is_told"), [("python train.py --epochs 1", False), ("pytest", True)])
def test_a_programs_output_is_lost_when_another_program_replaces_it(agent, command, is_told):
    with agent.running("python train.py"):
        agent.put("data/weights.txt", PROSE)
    with agent.running(command):
        agent.put("data/weights.txt", OTHER)
    assert ("replaced data/weights.txt" in agent.told) == is_told
    with agent.running("./again"):
        agent.put("data/weights.txt", PROSE)
    assert agent.told == ""


@pytest.mark.parametrize(("session", "is_told"), [("one", False), ("two", True)])
def test_what_took_the_place_of_the_users_file_is_overwritten_in_silence(agent, session, is_told):
    agent.put("results.txt", PROSE)
    with agent.running("pytest > results.txt"):
        agent.put("results.txt", OTHER)
    assert "replaced results.txt" in agent.told
    with agent.running("./format"):
        agent.put("results.txt", OTHER + "\n")
    agent.session = session
    with agent.running("pytest -v > results.txt"):
        agent.put("results.txt", "1 passed\n")
    assert ("replaced results.txt" in agent.told) == is_told


def test_the_users_data_does_not_become_output_when_a_program_adds_to_it(agent):
    sql(agent, "create table orders (item); insert into orders values (1)")
    for statement, told in (("insert into orders values (2)", False), ("delete from orders", True)):
        with agent.running("npm test"):
            sql(agent, statement)
        assert ("emptied data/shop.db" in agent.told) == told


@pytest.mark.parametrize("reports_ends", [True, False])
def test_the_next_session_hears_what_a_killed_agents_last_call_lost(agent, reports_ends):
    agent.runs("ls")
    if reports_ends:
        agent.ends()
    agent.runs("./tidy")
    agent.remove("notes")
    agent.session = "restarted"
    told = agent.start() + agent.prompt() + agent.runs("./anything") + agent.ends()
    assert told.count("systemMessage") == 1
    assert f"`./tidy`, in another session, lost uncommitted work: it deleted {IDEAS}" in told


def test_a_call_that_never_ended_does_not_take_all_later_changes(agent, monkeypatch):
    with agent.running("ls"):
        pass
    agent.runs("./killed")
    monkeypatch.setattr(claims, "_ABANDONED_SECONDS", -1)
    agent.history()
    agent.remove("notes")
    assert [each["kind"] for each in agent.history()] == ["between"]


def test_without_an_end_the_next_event_tells_and_a_known_replacement_is_told_at_once(agent):
    agent.runs("./tidy")
    agent.remove("data")
    assert "`./tidy` lost uncommitted work" in agent.runs("ls")
    table = {
        f"echo todo > {IDEAS}": True,
        f"printf 'not committed\\nmore\\n' > {IDEAS}": False,
        f"sed -i s/not/now/ {IDEAS}": False,
        "echo x > src/util.py": False,
        "echo done > ~/Documents/thesis.txt": True,
    }
    assert {command: "cmdguard undo" in agent.runs(command) for command in table} == table
    told = json.loads(agent.writes(MAIN, "pass\n"))
    assert told["systemMessage"] == told["hookSpecificOutput"]["additionalContext"]
    assert agent.runs("ls") == ""


def test_a_notice_waits_for_an_event_that_can_carry_it(agent):
    agent.runs("./tidy")
    agent.remove("notes")
    assert "lost uncommitted work" not in agent.runs("git push --force")
    assert "lost uncommitted work" in agent.runs("ls")


def test_calls_side_by_side_each_take_their_own(agent, monkeypatch):
    monkeypatch.setattr(calls, "_TOGETHER_SECONDS", 600)
    agent.writes("try.py", "x = 1\n")
    agent.ends()
    agent.runs("rm try.py")
    first = agent.call
    agent.runs("./tidy")
    agent.remove("try.py", IDEAS)
    told = agent.ends()
    assert (IDEAS in told, "try.py" in told, agent.ends(first)) == (True, False, "")


def test_a_declined_call_takes_nothing(agent, monkeypatch):
    agent.runs("ls")
    agent.ends()
    assert agent.outcome("./a && rm -rf notes") == "asked files.users-work"
    agent.remove("data")
    agent.put("talk/draft.md")
    assert agent.prompt() == ""
    assert agent.outcome("rm -rf talk") == "asked files.users-work"


def test_the_users_work_that_is_still_stashed_at_the_turns_end_is_told_once(agent):
    with agent.running("git stash"):
        agent.git("stash")
    told = agent.send(hook_event_name="Stop")
    assert f"stashed the user's uncommitted work ({MAIN})" in json.loads(told)["systemMessage"]
    assert agent.send(hook_event_name="Stop") == ""
    with agent.running("git stash pop"):
        agent.git("stash", "pop")
    assert agent.outcome(f"git checkout {MAIN}") == "asked git.discard-file"


def test_a_stash_that_was_applied_again_is_not_told(agent):
    for step in ("push", "apply"):
        with agent.running(f"git stash {step}"):
            agent.git("stash", step)
    assert agent.send(hook_event_name="Stop") == ""


def test_work_belongs_to_whoever_made_it(agent):
    with agent.running("./generate"):
        agent.put("made/a.txt", "a\n")
        agent.put("touched/b.txt", "b\n")
        agent.put(IDEAS, USERS_IDEAS + "more\n")
        agent.put("copy/main.py", agent.read(MAIN))
    agent.put("between/c.txt", "c\n")
    agent.put("touched/b.txt", "b, and the person's\n")
    agent.session = "two"
    with agent.running("./generate"):
        agent.put("other/d.txt", "d\n")
    agent.session = "one"
    with agent.running("./organise"):
        move(agent, "between", "moved")
    table = {"made": False, "copy": False, "touched": True, "notes": True, "moved": True, "other": True}
    assert {name: "users-work" in agent.outcome(f"rm -rf {name}") for name in table} == table


def test_the_agents_files_stay_its_own_when_it_renames_their_folder(agent, monkeypatch):
    agent.writes("scratch/a.py", PROSE)
    agent.ends()
    monkeypatch.setattr(claims, "_CLOCK_SLACK", 0)
    with agent.running("./organise"):
        move(agent, "scratch", "trials")
    assert [change["change"] for change in agent.history()[0]["changes"]] == ["moved", "added"]
    assert agent.outcome("rm -r trials") == "passed"


def test_a_backup_a_mixed_stash_and_a_call_that_was_broken_off_leave_each_file_with_its_owner(agent):
    with agent.running("./generate"):
        agent.put("results.json", "{}\n")
        agent.put(f"{MAIN}.orig", agent.read(MAIN))
        agent.put(MAIN, 'print("v2, not committed")\n')
    for step in ("push -u", "pop"):
        with agent.running(f"git stash {step}"):
            agent.git("stash", *step.split())
    agent.runs("./slow")
    agent.put("mine.md")
    agent.prompt()
    table = {"results.json": False, f"{MAIN}.orig": False, IDEAS: True, "mine.md": True}
    assert {name: "users-work" in agent.outcome(f"rm {name}") for name in table} == table


def test_what_a_program_left_running_makes_is_not_the_users(agent):
    agent.put("early/a.txt")
    agent.runs("", tool_input={"command": "./watch", "run_in_background": True})
    agent.ends()
    time.sleep(0.02)
    agent.put("late/b.txt", "b\n")
    assert (agent.outcome("rm -rf late"), agent.outcome("rm -rf early")) == (
        "passed",
        "asked files.users-work",
    )


def test_history_lists_calls_with_their_files_and_marks_losses(agent):
    with agent.running("./wipe \x1b[2J") as wipe:
        agent.remove("notes")
    with agent.running("./nothing"):
        pass
    agent.put(MAIN, "print('v2, not committed, yet')\n")
    agent.session = "two"
    with agent.running("black src") as black:
        agent.put("src/util.py", "VALUE = 1  # black\n")
        agent.put("new\x1b[2J.py")
    listed = agent.history()
    assert [(each["kind"], each["session"]) for each in listed] == [
        ("call", "two"),
        ("between", ""),
        ("call", "one"),
    ]
    assert [change["change"] for change in listed[0]["changes"]] == ["added", "modified"]
    assert (listed[2]["id"], listed[2]["changes"][0]["lost"]) == (wipe, True)
    for arguments, ids in [
        (["--lost"], [wipe]),
        (["--limit", "1"], [black]),
        (["notes"], [wipe]),
        (["--since", "2999-01-01"], []),
    ]:
        assert [each["id"] for each in agent.history(*arguments)] == ids
    shown = agent.cli("history").output
    assert f"LOST  deleted    {IDEAS}" in shown
    assert "\x1b" not in shown
    agent.undo()
    assert f"back  deleted    {IDEAS}" in agent.cli("history", "--lost").output
