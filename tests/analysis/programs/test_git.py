"""Git's commands: which are stopped, and what each says that it does to its repository."""

import os
import shlex
import subprocess

import pytest

from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._core.model import Action, Command, File, GitEffect
from cmdguard._policy.judge import judge
from tests import workspace as layout

EXPIRES = "git.expire-history"


@pytest.fixture
def effects(here, policy):
    def of(command):
        action = Action(command, str(here.project), home=str(here.home))
        return [effect for effect, _ in judge(action, policy, disk_facts()).effects]

    return of


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("git reset --h", "git.reset-hard"),
        ("git reset --help", None),
        ("git reset --hard --help", None),
        ("git clean --f", "git.clean"),
        ("git clean -f --dry", None),
        ("git push --mir", "git.force-push"),
        ("git push --force-w", None),
        ("git branch --del --forc topic", "git.delete-branch"),
        ("git sparse-checkout clean -f", "git.clean"),
        ("git sparse-checkout clean --force --dry-run", None),
        ("git sparse-checkout set src", None),
        ("git refs delete refs/stash", "git.delete-branch"),
        ("git refs delete refs/tags/v1", None),
        ("git refs list", None),
        ("git grep -O'rm -rf ~/Documents' TODO", "files.outside-project"),
        ("git grep --open-files-in-pager='rm -rf ~/Documents' TODO", "files.outside-project"),
        ("git grep -Oless 'rm -rf ~/Documents'", None),
        ("git grep -e -O'rm -rf ~'", None),
        ("git -c pager.log='rm -rf ~/Documents' log", "files.outside-project"),
        ("GIT_PAGER='rm -rf ~/Documents' git log", "files.outside-project"),
        ("GIT_PAGER='less -R' git log", None),
        ("git reflog expire --all", None),
        ("git reflog expire --expire=never --expire-unreachable=never --all", None),
        ("git reflog expire --expire=now --all --dry-run", None),
        ("git reflog expire --expire-unreachable=now --all", EXPIRES),
        ("git reflog expire --expire=90.days.ago --all", EXPIRES),  # It would take an old stash.
        ("git -c gc.reflogExpire=now reflog expire --all", EXPIRES),
        ("git reflog expire $OPTIONS", EXPIRES),
        ("git prune --expire 2.weeks.ago", None),
        ("git prune --expire='3 months ago'", None),
        ("git prune -n", None),
        ("git prune --expire=1.hour.ago", EXPIRES),
        ('git prune --expire="$WHEN"', EXPIRES),
        ("git gc --prune", None),
        ("git rm -rfn src", None),
        ("git mv -n -f README.md uv.lock", None),
        ("git push --dry-run --delete origin topic", None),
    ],
)
def test_what_is_stopped(command, rule, fired):
    assert fired(command) == ({rule} if rule else set())


def test_with_no_stash_a_late_expiry_of_the_reflog_passes(own, fired):
    layout.git(own.project, own.environ, "init", "-q", "../bare-of-stashes")
    assert not fired("git -C ../bare-of-stashes reflog expire --expire=90.days.ago --all")
    assert fired("git -C ../bare-of-stashes reflog expire --expire=1.day.ago --all") == {EXPIRES}


SUBCOMMANDS = """add, branch, checkout, checkout-index, clean, commit, gc, mv, prune, push, read-tree, reset,
restore, rm, switch, tag, stash push, worktree add, worktree remove, reflog expire"""


@pytest.mark.parametrize("subcommand", [each.strip() for each in SUBCOMMANDS.split(",")])
def test_an_option_that_git_lets_be_shortened_means_the_same(subcommand, here, effects, policy):
    """Git itself lists its long options."""
    asked = ["git", *subcommand.split(), "--git-completion-helper-all"]
    listed = subprocess.run(asked, capture_output=True, text=True, check=True).stdout.split()
    options = {word.rstrip("=") for word in listed if word != "--"}
    grammar = policy.grammars.get("git")
    for word in subcommand.split():
        grammar = grammar.subcommands[word]

    def names(option):
        (command,) = [each for each in effects(f"git {subcommand} {option} x") if type(each) is Command][:1]
        return [name for name, _ in command.options]

    declared = options & grammar.spellings.keys()
    assert declared
    for option in declared:
        prefixes = [option[:length] for length in range(3, len(option))]
        unique = [each for each in prefixes if sum(other.startswith(each) for other in options) == 1]
        assert [names(each) for each in unique[:1]] == [names(option) for _ in unique[:1]], option


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git -C src stash drop 'stash@{1}'", [("drop-stash", "src", ("1",), ())]),
        ("git stash clear", [("drop-stash", ".", (None,), ())]),
        ("git clone -b next host:team/lib.git", [("make", ".", (), ("lib",))]),
        (
            "git -C docs clone --depth 1 https://example.com/a/b/ theme",
            [("make", "docs", (), ("docs/theme",))],
        ),
        ('git clone "$URL"', [("make", ".", (), None)]),
        ("git worktree add ../fix main", [("make", ".", (), ("../fix",))]),
        ("git reset --hard v1", [("discard", ".", ("v1",), ()), ("move-head", ".", ("v1",), ())]),
        ("git reset src/main.py", [("unstage", ".", (), None)]),
        ("cd src && git checkout .", [("discard", "src", (), ("src",))]),
        ("git branch -D a b", [("delete-ref", ".", ("refs/heads/a", "refs/heads/b"), ())]),
        ("git --git-dir=x stash drop", [("drop-stash", "", ("0",), ())]),
        ("GIT_DIR=x git stash drop", [("drop-stash", "", ("0",), ())]),
        ("ssh prod git stash drop", [("drop-stash", "", ("0",), ())]),
        ("git frobnicate", []),
    ],
)
def test_what_it_does_to_the_repository(command, expected, effects, here):
    def near(path):
        return path and os.path.relpath(path, here.project)

    entered, *others = [each for each in effects(command) if type(each) is GitEffect]
    assert entered.op == "enter"
    assert [
        (e.op, near(e.folder), e.names, e.paths and tuple(map(near, e.paths))) for e in others
    ] == expected


def test_an_effect_knows_that_it_may_repeat(effects):
    def repeats(command):
        return {each.may_repeat for each in effects(command) if type(each) is GitEffect}

    assert repeats("while git stash drop; do :; done") == {True}
    assert repeats("git stash drop; echo nothing more to do") == {False}


def test_a_move_gives_each_new_path(effects, here):
    moves = [(e.op, e.location.path) for e in effects("git mv README.md src/util.py docs") if type(e) is File]
    expected = "move README.md, move src/util.py, create docs/README.md, create docs/util.py"
    assert moves == [(op, f"{here.project}/{name}") for op, name in map(str.split, expected.split(","))]


def test_a_forced_update_of_submodules_is_stopped_where_one_has_changes(own, fired):
    def git(*arguments):
        layout.git(own.project, own.environ, "-c", "protocol.file.allow=always", *arguments)

    for name in ("core", "extra"):
        git("submodule", "add", str(own.project), f"libs/{name}")
    assert not fired("git submodule update --init --force")
    layout.write(own.project, {"libs/core/README.md": "a local fix\n"})
    table = {
        "-f": True,
        "--force libs": True,
        "--force -- libs/core": True,
        "-f libs/extra": False,
        "": False,
    }
    assert {words: bool(fired(f"git submodule update {words}")) for words in table} == table


@pytest.mark.parametrize("name", ["src/util.py", "package-lock.json", "docs/a guide.md"])
def test_a_side_may_be_taken_of_a_conflicted_file(name, own, fired):
    blob = layout.git(own.project, own.environ, "rev-parse", "HEAD:README.md").strip()
    entries = f"0 {'0' * 40}\t{name}\n" + "".join(f"100644 {blob} {stage}\t{name}\n" for stage in "123")
    subprocess.run(["git", "update-index", "--index-info"], input=entries, text=True, check=True)
    layout.write(own.project, {name: "<<<<<<<\n=======\n>>>>>>>\n"})
    for words in ("checkout --ours", "checkout --theirs --", "restore --theirs", "checkout --the"):
        assert not fired(f"git {words} {shlex.quote(name)} && git add {shlex.quote(name)}")
    is_lockfile = name == "package-lock.json"  # Its tool makes it again, from whichever version.
    assert fired(f"git checkout HEAD -- {shlex.quote(name)}") == (
        set() if is_lockfile else {"git.discard-file"}
    )
    assert fired("git checkout --ours .") == {"git.discard-file"}  # src/main.py has changes and no conflict.
