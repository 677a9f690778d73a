"""Losses beside the harmless changes that look like them. Plain `undo` brings each loss back whole."""

import json
import random
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from tests.agent.checkpoints.conftest import IDEAS, MAIN, OTHER, PROSE, USERS_IDEAS, picture
from tests.sweeps import sampled

LONG, ODD = "notes/long.py", "docs/two\nlines.md"
SEED = "".join(f"insert into users (name, mail) values ('Name {n}', '{n}@example.com');" for n in range(9))
USERS = "create table users (id integer primary key, name, mail);"


def put(name, text):
    return lambda agent: agent.put(name, text)


def remove(*names):
    return lambda agent: agent.remove(*names)


def move(source, target):
    return lambda agent: (agent.project / source).replace(agent.project / target)


def git(*commands):
    def run(agent):
        for command in commands:
            agent.git(*command.split())

    return run


def conflicting(command):
    def run(agent):
        with pytest.raises(subprocess.CalledProcessError):
            agent.git(*command.split())

    return run


def sql(script):
    def run(agent):
        with closing(sqlite3.connect(agent.project / "data/shop.db")) as database:
            database.executescript(f"pragma synchronous = off; {script}")

    return run


def records(seed, **options):
    chance = random.Random(seed)
    rows = [
        {"id": n, "state": "done", "name": f"n{chance.random()}", "at": chance.random()} for n in range(9)
    ]
    return put("data/results.json", json.dumps(rows, **options))


def modules(folder, heading=""):
    return [put(f"{folder}/m{n}.py", heading + PROSE.replace("self", f"s{n}")) for n in range(25)]


COMMIT = git("add --all", "commit -m Work")
WRITTEN = [put(LONG, PROSE)]
SHOP = [sql(USERS + SEED)]
STAGED = [
    put("README.md", "the staged words\n"),
    git("add README.md"),
    put("README.md", "quite another text\n"),
]
SPIKE = [
    git("switch -c spike"),
    put("spike.py", OTHER),
    git("add spike.py", "commit -m Spike", "switch main"),
]
AHEAD = [COMMIT, put("new.py", OTHER), put("README.md", "# app\nand a paragraph\n"), COMMIT]
DIVERGED = [
    *(COMMIT, git("switch -c topic"), put("src/util.py", "VALUE = 'topic'\n"), put("new.py", OTHER), COMMIT),
    *(git("switch main"), put("src/util.py", "VALUE = 'main'\n"), COMMIT),
]
CONFLICT = [*DIVERGED, conflicting("merge topic")]
CLONE = [git("clone -q . sdk")]
CLONE_WITH_WORK = [*CLONE, put("sdk/own.c", OTHER), git("-C sdk add own.c", "-C sdk commit -m Own")]
TREE = [git("worktree add -b fix trees/fix"), put("trees/fix/new.md", PROSE)]
ODDLY_NAMED = [put(ODD, PROSE), COMMIT, put(ODD, PROSE + "the user's own words\n")]

# What was there, what the call does, and what is told.
SITUATIONS = {
    "split": (WRITTEN, [put("a.py", PROSE[:900]), put("b.py", PROSE[900:]), remove(LONG)], ""),
    "extracted": (WRITTEN, [put("a.py", "import os\n" + PROSE), put(LONG, "from a import *\n")], ""),
    "joined": (WRITTEN, [put("README.md", "# app\n" + USERS_IDEAS + PROSE), remove("notes")], ""),
    "deleted beside its like": (WRITTEN, [put("a.py", OTHER), remove(LONG)], f"deleted {LONG}"),
    "many moved and edited": (modules("old"), [*modules("new", "import new\n"), remove("old")], ""),
    "moved, edited and committed": (WRITTEN, [put("a.py", PROSE + "x\n"), remove(LONG), COMMIT], ""),
    "moved over another": (WRITTEN, [move(IDEAS, LONG)], f"replaced {LONG}"),
    "data laid out anew": ([records(1)], [records(1, indent=2, sort_keys=True)], ""),
    "data made anew": ([records(1, indent=2)], [records(2, indent=2)], "replaced data/results.json"),
    "data made anew elsewhere": (
        [records(1), move("data/results.json", "data/first.json")],
        [records(2), remove("data/first.json")],
        "deleted data/first.json",
    ),
    "a setting changed": (
        [put("a.json", '{"tls": true, "port": 80}')],
        [put("a.json", '{"tls": true, "port": 81}')],
        "",
    ),
    "words without spaces edited": (
        [put("a.md", "今天讨论了明年的预算\n")],
        [put("a.md", "今天讨论了后年的预算\n")],
        "",
    ),
    "emptied under two names": (
        [lambda agent: (agent.project / "link.md").hardlink_to(agent.project / IDEAS)],
        [put(IDEAS, "")],
        f"emptied link.md, {IDEAS}",
    ),
    "a large file cut": (
        [put("data/rows.txt", "a row\n" * 1_500_000)],
        [put("data/rows.txt", "a row\n" * 350_000)],
        "replaced data/rows.txt",
    ),
    "an odd name's change lost": (ODDLY_NAMED, [put(ODD, PROSE + "x = 1\n")], r"replaced docs/two\nlines.md"),
    "an odd name committed": (ODDLY_NAMED, [put(ODD, PROSE + "the user's own words!\n"), COMMIT], ""),
    "staged words unstaged": (STAGED, [git("reset")], "deleted README.md (staged)"),
    "staged words staged over": (STAGED, [git("add README.md")], ""),
    "unstaged": ([git("add --all")], [git("reset")], ""),
    "stash popped and committed": ([], [git("stash pop"), COMMIT], ""),
    "applied stash dropped": ([git("stash apply")], [git("stash drop")], ""),
    "applied stash reverted": ([git("stash apply")], [git("checkout src/util.py")], ""),
    "reset hard": (AHEAD, [git("reset --hard HEAD~"), put("out.txt", "output\n")], "reset branch main"),
    "reset mixed": (AHEAD, [git("reset HEAD~")], ""),
    "amended to other content": (AHEAD, [put("new.py", PROSE), git("commit --all --amend -m Other")], ""),
    "branch deleted beside a commit": (SPIKE, [git("branch -D spike"), COMMIT], "deleted branch spike"),
    "squashed branch deleted": ([*SPIKE, git("merge --squash spike"), COMMIT], [git("branch -D spike")], ""),
    "rebased": ([*SPIKE, COMMIT], [git("rebase main spike")], ""),
    "rebase stopped with an autostash": (
        [*DIVERGED, put(MAIN, PROSE)],
        [conflicting("rebase --autostash topic")],
        "",
    ),
    "untouched merge aborted": (CONFLICT, [git("merge --abort")], ""),
    "one side taken and committed": (CONFLICT, [git("checkout --ours src/util.py"), COMMIT], ""),
    "resolved merge aborted": (
        [*CONFLICT, put("src/util.py", "VALUE = 'by hand'\n"), git("add src")],
        [git("merge --abort")],
        "reverted src/util.py.",
    ),
    "another branch's files put back": ([*DIVERGED, git("checkout topic -- .")], [git("reset --hard")], ""),
    "clone moved": (CLONE_WITH_WORK, [move("sdk", "kit")], ""),
    "clone's branch reset": (CLONE_WITH_WORK, [git("-C sdk reset --hard HEAD~")], "reset branch main"),
    "clone without work deleted": (CLONE, [remove("sdk")], ""),
    "work tree committed and removed": (
        TREE,
        [git("-C trees/fix add .", "-C trees/fix commit -m Fix", "worktree remove trees/fix")],
        "",
    ),
    "table seeded anew": (
        SHOP,
        [sql("delete from users;" + SEED.replace("Name", "Test").replace("example", "test"))],
        "replaced data/shop.db",
    ),
    "table made anew with fewer rows": (
        SHOP,
        [sql(f"drop table users; {USERS}{SEED} delete from users where id > 6")],
        "replaced data/shop.db",
    ),
    "rows deleted": (SHOP, [sql("delete from users where id > 6")], ""),
    "a column set": (SHOP, [sql("update users set mail = 'hidden'")], ""),
    "table renamed": (SHOP, [sql("alter table users rename to people")], ""),
    "table dropped": (SHOP, [sql("drop table users; create table other (x)")], "emptied data/shop.db"),
}


@pytest.mark.parametrize("name", sampled(SITUATIONS, every=4))
def test_only_a_loss_is_told_and_one_undo_brings_it_all_back(agent, name):
    preparation, steps, expected = SITUATIONS[name]
    for step in preparation:
        step(agent)
    files, index = picture(agent.project, [".git"]), agent.git("ls-files", "--stage")
    with agent.running("./anything"):
        for step in steps:
            step(agent)
    assert expected in agent.told if expected else agent.told == ""
    if expected:
        agent.undo()
        assert files.items() <= picture(agent.project, [".git"]).items()
        assert COMMIT in steps or agent.git("ls-files", "--stage") == index
        assert json.loads(agent.cli("status", "--json").stdout)["losses"] == []


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([git("reset --hard HEAD~", "commit --allow-empty -m Other")], "reset branch main"),
        ([git("stash drop"), put("src/util.py", "OTHER = 'value'\n")], "deleted stash"),
    ],
)
def test_what_a_call_goes_on_to_write_hides_no_loss(agent, steps, expected):
    for step in AHEAD:
        step(agent)
    with agent.running("./anything"):
        for step in steps:
            step(agent)
    assert expected in agent.told


@pytest.mark.parametrize("first", [[], [git("commit --allow-empty -m Other")]], ids=["alone", "committing"])
@pytest.mark.parametrize(("added", "expected"), [("the user's own words\n", "replaced data/a.py"), ("", "")])
def test_a_commit_that_was_there_is_not_the_calls_however_new(agent, monkeypatch, first, added, expected):
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{time.time() + 600:.0f} +0000")  # New on a slow machine too.
    agent.put("data/a.py", PROSE)
    git("switch -c seeded", "add --force data/a.py", "commit -m Seed data/a.py", "switch main")(agent)
    agent.put("data/a.py", PROSE + added)
    with agent.running("./anything"):
        for step in (*first, git("switch seeded")):
            step(agent)
    assert expected in agent.told if expected else agent.told == ""


@pytest.mark.parametrize(("left", "is_told"), [(PROSE[:900], False), (PROSE[:30], True)])
def test_an_edit_in_place_is_a_loss_only_if_it_leaves_next_to_nothing(agent, left, is_told):
    agent.put(LONG, PROSE)
    with agent.running(f"sed -n -i -f keep.sed {LONG}"):
        agent.put(LONG, left)
    assert (f"replaced {LONG}" in agent.told) == is_told


def test_a_file_outside_is_saved_when_a_call_names_it_through_a_link(agent):
    with agent.running("./convert --out=linked-docs/thesis.txt"):
        agent.put("linked-docs/thesis.txt", "")
    assert "emptied ~/Documents/thesis.txt" in agent.told
