"""Whose work a file is, and which stops give way once their loss is saved."""

import json
import os
import shutil
import time

import pytest

from cmdguard._core import places

MAIN, IDEAS = "src/main.py", "notes/ideas.md"
USERS = "asked files.users-work"


def outcomes(agent, table):
    return {command: agent.outcome(command) for command in table}


def commits(agent):
    agent.runs("git commit -am wip")
    agent.git("commit", "-am", "wip")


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
    agent.remove("notes/b")
    agent.put("one/b", "and edited again\n")
    agent.runs("./organise")
    (project / "two").mkdir()
    (project / "notes/c").rename(project / "two/c")  # By a program that cannot be read.
    agent.writes("two/c", "edited after that\n")
    agent.runs("git mv notes/d three")
    agent.remove("notes/d")
    agent.put("three", "d, edited\n")
    agent.runs("mkdir four && mv ~/Documents/thesis.txt four")
    agent.remove("../Documents/thesis.txt")
    agent.put("four/thesis.txt")
    agent.runs("tar xf old.tar")
    os.utime(agent.put("unpacked/old.txt", "old\n"), (0, 0))
    table = dict.fromkeys(("rm notes/a", "rm -r one", "rm -r two", "rm three", "rm -r four"), USERS)
    table["rm -r unpacked"] = "passed"
    assert outcomes(agent, table) == table


def test_a_session_begun_before_there_was_a_record_goes_on_by_file_times(agent):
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
    agent.runs("git worktree add --detach ../agents-tree && ./try")
    agent.git("worktree", "add", "--detach", "../agents-tree")
    agent.put("../agents-tree/try.txt")
    agent.writes("src/util.py", "the agent's edit\n")
    agent.runs("./serve")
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
        "rm own.db": "passed",
        "rm data/app.db": "asked files.database",
        "shred README.md": "asked files.shred",
    }
    assert outcomes(agent, table) == table
    agent.session = ""
    assert agent.outcome("git branch -D spike") == "asked git.delete-branch"


def test_a_stash_is_the_agents_only_if_all_in_it_is(agent):
    agent.start()
    agent.writes("README.md", "the agent's edit\n")
    agent.runs("git stash push -u notes && git stash push README.md")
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
    assert "`cmdguard undo --yes" in agent.runs("git branch -f spike main")
    assert (agent.logged["verdict"], agent.logged["outcome"]) == ("ask", "saved")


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
    assert MAIN in agent.saved()
    agent.put(".cmdguard.toml", '[checkpoints]\nlifts = "all"\n')
    assert agent.cli("trust", input="y\n").exit_code == 0
    assert agent.outcome("rm -rf src") == "saved files.uncommitted-work"


def test_a_stop_stands_and_says_why_if_the_store_cannot_be_written(agent):
    add_spike(agent)
    agent.start()
    shutil.rmtree(agent.store.root)
    agent.put(agent.store.root)
    agent.may_fail = True
    assert "It would pass once saved, but that failed" in agent.runs("git branch -D spike")
    assert agent.outcome(f"sed -i s/a/b/ {MAIN}") == "passed"


def test_many_named_files_are_lifted_together(agent):
    names = [f"docs/page{number}.md" for number in range(30)]
    for name in names:
        agent.put(name)
    agent.git("add", "docs")
    agent.git("commit", "-m", "Pages")
    agent.runs("./rewrite")
    for name in names[1:]:
        agent.put(name, "the agent's edit\n")
    assert agent.outcome("git restore " + " ".join(names)) == "saved git.discard-file"
    assert agent.saved() >= set(names[1:])


def passing(agent, table):
    """Each line is `pass` or `stop`, and a command. Returns those that go the other way."""
    rows = [line.strip().split(" ", 1) for line in table.strip().splitlines()]
    passes = {command: agent.outcome(command).startswith(("saved", "passed")) for _, command in rows}
    return [f"{wanted} {command}" for wanted, command in rows if passes[command] != (wanted == "pass")]


def test_a_discard_is_judged_at_its_place_in_the_call(agent):
    """The user has a changed src/main.py, an untracked notes/ideas.md, an ignored .env and a stash."""
    agent.start()
    assert not passing(
        agent,
        """
        stop git reset --hard
        pass git stash && git reset --hard
        pass git stash -u && git reset --hard && git clean -fd && git stash pop
        pass git stash push -m wip || exit 1; git checkout .
        pass set -e; git stash; git restore .
        pass if git stash; then git reset --hard; fi
        pass git stash && git status --short | head && sudo git reset --hard
        pass git stash && bash -c 'git reset --hard'
        pass git stash push src && git checkout -f main
        pass git stash && git checkout -- src/main.py
        stop git stash; git reset --hard
        stop git stash || git reset --hard
        stop ! git stash && git reset --hard
        stop git stash | cat && git reset --hard
        stop git stash & git reset --hard
        stop true || git stash && git reset --hard
        stop git reset --hard && git stash
        stop git stash list && git reset --hard
        stop git stash create && git reset --hard
        stop git stash --help && git reset --hard
        stop git stash --keep-index && git reset --hard
        stop git stash -p && git reset --hard
        stop git stash push docs && git reset --hard
        stop git stash $OPTIONS && git reset --hard
        stop git stash && git clean -fd
        stop git stash -u && git clean -fdx
        pass git stash -a && git clean -fd
        stop git stash && git stash pop && git reset --hard
        stop git stash && git stash apply 1 && git checkout .
        stop git stash && ./build/tidy && git reset --hard
        stop git stash && "$TOOL" && git reset --hard
        stop git stash && git frobnicate && git reset --hard
        stop git stash && GIT_PAGER=cat git frobnicate && git reset --hard
        stop frobnicate git stash && git checkout -- src/main.py
        pass git stash && git -c alias.st=status st && git reset --hard
        stop git stash && git -c alias.back='stash pop' back && git reset --hard
        stop git stash && git add -A && git reset --hard
        stop git stash && mv notes/ideas.md README.md && git reset --hard
        stop git stash && while test -f x; do git reset --hard; git stash pop; done
        stop git stash && { trap 'git reset --hard' EXIT; git stash pop; }
        pass git stash && git merge-base main HEAD && rm -rf dist && git reset --hard
        stop git -C ../other-project stash && git reset --hard
        stop git --git-dir=../x/.git stash && git reset --hard
        stop ssh prod git stash && git reset --hard
        stop test -n "$X" && cd ../other-project; git stash && git -C ~/app reset --hard
        pass git commit -am wip && git reset --hard
        pass git add -A && git commit -m wip && git reset --hard && git clean -fd
        pass git add src/main.py && git commit -m wip && git checkout .
        stop git add src/main.py; git commit -m wip && git checkout .
        stop git add -N src/main.py && git commit -m wip && git checkout .
        stop git commit -m wip && git reset --hard
        stop git commit -m wip README.md && git reset --hard
        stop git commit -a --dry-run && git reset --hard
        stop git commit -am wip && git clean -fd
        stop git commit -am wip && git reset --hard HEAD~1
        stop git commit -am wip && git reset HEAD~1 && git checkout .
        pass cd docs && git checkout .
        pass git -C docs clean -fdx
        stop cd docs && git checkout :/
        stop cd docs && git reset --hard
        pass cd docs; git checkout .
        stop cd missing; git checkout .
        stop rm -r docs; cd docs; git checkout .
        stop git stash && { git reset --hard & git stash pop; }
        stop for folder in docs src; do git -C $folder checkout .; done
        stop git stash && git reset --hard > .env
        """,
    )


def test_a_clean_passes_if_it_takes_nothing_of_the_users(agent):
    agent.start()
    agent.writes("scratch.py", "the agent's\n")
    agent.writes("docs/draft.md", "the agent's\n")
    assert not passing(
        agent,
        """
        pass git clean -f
        stop git clean -fd
        stop git clean -f notes
        stop cd notes && git clean -f
        pass git clean -fd -e notes
        pass git clean -fd --exclude='ideas.*'
        stop git clean -fd -e other
        stop git clean -fd -e notes -e '!.env'
        pass git clean -fdx dist build node_modules docs
        stop git clean -fx
        stop git clean -fdx data/app.db
        stop git clean -fdX
        pass git clean -fdX src notes
        stop git clean -fdX -e notes src notes
        stop git clean -f $OPTIONS docs
        stop git clean -f '*.md'
        stop echo > .gitignore; git clean -f
        stop git -c core.excludesFile=x clean -f
        stop git rm --cached src/main.py && git clean -f
        pass git reset && git clean -f
        """,
    )


def test_what_a_discarded_ignore_rule_hid_is_at_stake(agent):
    agent.git("stash")
    agent.start()
    agent.writes(".gitignore", agent.read(".gitignore") + "notes/\n")
    assert not passing(
        agent,
        """
        pass git clean -fd
        pass git reset --hard
        stop git reset --hard && git clean -fd
        stop git stash && git clean -fd
        """,
    )


def test_a_file_that_git_does_not_track_is_at_stake_where_a_commit_has_its_name(agent):
    agent.git("stash")
    agent.git("switch", "-c", "seeded")
    agent.git("add", "--force", "data/app.db")
    agent.git("commit", "-m", "Seed")
    agent.git("switch", "main")
    agent.put("data/app.db", "months of rows\n")
    agent.git("branch", "same")
    agent.start()
    assert not passing(
        agent,
        """
        pass git checkout -f same
        stop git checkout -f seeded
        stop git reset --hard seeded
        stop git restore --source=seeded .
        pass git restore --source=seeded docs
        stop git reset --hard "$REVISION"
        stop git fetch && git reset --hard origin/main
        """,
    )


def test_a_change_that_no_stash_sees_is_still_at_stake(agent):
    agent.git("update-index", "--assume-unchanged", MAIN)
    agent.start()
    assert agent.outcome("git stash && git reset --hard") == "stopped git.reset-hard"


def test_a_hard_reset_orphans_only_the_agents_own_commits(agent):
    agent.git("update-ref", "refs/remotes/origin/main", "HEAD")
    agent.git("commit", "--allow-empty", "-m", "The user's, not pushed")
    agent.start()
    commits(agent)  # The user's change to src/main.py.
    agent.writes("README.md", "the agent's edit\n")
    commits(agent)
    assert not passing(
        agent,
        """
        pass git reset --hard HEAD~1
        stop git reset --hard HEAD~2
        stop git reset --hard HEAD~1 && git reset --hard HEAD~1
        stop while test -f x; do git reset --hard HEAD~1; done
        stop git reset --soft HEAD~3 && git reset --hard
        pass git branch keep && git reset --hard HEAD~3
        pass git tag keep && git reset --hard HEAD~3
        pass git switch -c trial && git reset --hard HEAD~3
        stop git switch -c trial; git reset --hard HEAD~3
        stop git branch keep; git reset --hard HEAD~3
        stop git branch keep HEAD~3 && git reset --hard HEAD~3
        stop git branch --list keep && git reset --hard HEAD~3
        stop git branch keep && git branch -d keep && git reset --hard HEAD~3
        stop git branch -m other && git reset --hard HEAD~3
        stop git branch keep && git reset --hard HEAD~3 && git switch keep && git reset --hard main
        pass git reset --hard origin/main
        pass git checkout main && git reset --hard origin/main
        stop git reset --hard origin/other
        """,
    )


def test_a_branch_follows_only_its_own_remote(agent):
    agent.tidy_up()
    agent.git("update-ref", "refs/remotes/origin/main", "HEAD")
    agent.git("switch", "-c", "feature")
    agent.git("commit", "--allow-empty", "-m", "The user's, not pushed")
    agent.start()
    assert not passing(
        agent,
        """
        stop git reset --hard origin/main
        pass git fetch && git reset --hard origin/feature
        pass git reset --hard @{u}
        pass git switch main && git pull && git reset --hard origin/main && git clean -fd
        stop git switch main; git reset --hard origin/main
        stop git checkout "$BRANCH" && git reset --hard origin/main
        stop git switch main && git switch - && git reset --hard origin/main
        stop git checkout -f -B feature main
        """,
    )


def test_a_branch_wins_over_a_folder_of_its_name(agent):
    agent.tidy_up()
    agent.git("update-ref", "refs/remotes/origin/main", "HEAD")
    agent.git("switch", "-c", "docs")
    agent.git("commit", "--allow-empty", "-m", "The user's, not pushed")
    agent.git("switch", "main")
    agent.start()
    assert not passing(
        agent,
        """
        stop git checkout docs && git reset --hard origin/main
        stop git checkout docs -- && git reset --hard origin/main
        stop git branch -m docs src && git checkout src && git reset --hard origin/main
        pass git checkout -- docs && git reset --hard origin/main
        pass git checkout docs/ && git reset --hard origin/main
        pass git checkout src && git reset --hard origin/main
        """,
    )


def test_a_stash_that_another_work_tree_made_meanwhile_is_not_popped(agent):
    agent.git("worktree", "add", "-b", "topic", "../wt")
    agent.git("stash")
    agent.start()
    assert agent.outcome("git stash pop") == "passed"
    agent.ends()
    agent.put("../wt/README.md", "another agent's\n")
    agent.git("-C", "../wt", "stash")
    asked = "asked git.others-stash"
    table = {
        "git stash pop": asked,
        "git stash && git pull && git stash pop": asked,  # There is nothing to set aside.
        "git stash pop 'stash@{1}'": "passed",
        "git -C ../wt stash pop": "passed",
    }
    assert outcomes(agent, table) == table
    agent.put("README.md")
    assert agent.outcome("git stash && git pull && git stash pop") == "passed"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("git stash && git reset --hard", "The hook would let this pass, since it loses nothing."),
        ("git branch -D spike", "The hook would let this pass, once it has saved spike."),
        (
            "git checkout .",
            f"The hook would let this pass only if what it loses is the agent's own work: {MAIN}.",
        ),
        ("./build/tidy && git checkout .", None),
        ("git push --force", None),
    ],
)
def test_explain_says_when_the_hook_would_let_it_pass(agent, command, said):
    add_spike(agent)
    result = agent.cli("explain", "--json", command)
    assert (result.exit_code, json.loads(result.stdout)["lift"]) == (1, said)
    assert (agent.cli("explain", command).stdout.splitlines()[-1] == said) == bool(said)


@pytest.mark.parametrize(
    ("copy", "command", "outcome"),
    [
        ("not committed\n", "rm -rf notes", "saved files.users-work"),
        ("not committed\n", "rm -rf notes; rm -rf docs/notes", "asked files.users-work"),
        ("not committed\n", "rm -rf notes; rm docs/notes/*.md", "asked files.users-work"),
        ("not committed\n", "rm -rf notes; ./tool", "asked files.users-work"),
        ("something else\n", "rm -rf notes", "asked files.users-work"),
    ],
)
def test_the_users_files_may_go_once_the_agent_has_copied_them(agent, copy, command, outcome):
    agent.start()
    with agent.running("cp -r notes docs/notes"):
        agent.put("docs/notes/ideas.md", copy)
    assert agent.outcome(command) == outcome


def test_the_copy_of_a_deleted_file_is_the_users_work(agent):
    agent.start()
    with agent.running("cp -r notes docs/notes"):
        agent.put("docs/notes/ideas.md", agent.read("notes/ideas.md"))
    with agent.running("rm -rf notes"):
        agent.remove("notes")
    assert not agent.told
    assert agent.outcome("rm -rf docs/notes") == "asked files.users-work"
