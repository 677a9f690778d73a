"""`cmdguard.Guard`: all that the hook does, inside someone else's process. No judged command is run."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import cmdguard
from cmdguard._core import limits
from cmdguard._policy import judge
from tests import workspace as layout

USERS = ".config/cmdguard/policy.toml"


@pytest.fixture
def guard(own):
    return cmdguard.Guard(own.project, session="run-7", name="mybot")


@pytest.fixture
def log(cli):
    return lambda: list(map(json.loads, cli("log", "--json").stdout.splitlines()))


@pytest.mark.parametrize(
    ("command", "options", "verdict", "rule"),
    [
        ("make test", {}, "allow", None),
        ("git stash clear", {}, "block", "git.stash-clear"),
        ("shutdown now", {}, "ask", "machine.shutdown"),
        ("rm -rf *", {"cwd": "dist"}, "allow", None),
        ("rm -rf *", {"cwd": "src"}, "block", "files.uncommitted-work"),
        ("rm -rf src", {"cwd": "gone"}, "block", "files.uncommitted-work"),
        ("cd ..", {"cwd": "gone"}, "allow", None),
        ('rm -rf "$OUT"/*', {"env": {"OUT": "dist"}}, "allow", None),
        ('rm -rf "$OUT"/*', {"env": {"OUT": "src"}}, "block", "files.uncommitted-work"),
        ("Remove-Item -Recurse src", {"shell": "pwsh"}, "block", "files.uncommitted-work"),
        ("echo \udcff", {}, "allow", None),
    ],
)
def test_a_command_is_judged_and_logged(command, options, verdict, rule, guard, log):
    call = guard.before(command, **options)
    assert isinstance(call, cmdguard.Decision) and bool(call) == (verdict == "allow") == (not call.reason)
    assert (call.verdict, [each.rule for each in call.findings]) == (verdict, [rule] if rule else [])
    assert guard.after(call) == ""
    assert [(line["host"], line["session"], line["verdict"]) for line in log()] == [
        ("mybot", "run-7", verdict)
    ]


def test_files_and_other_tools_are_judged(guard):
    assert guard.before_write("src/new.py") and guard.before_write("src/main.py", "print(1)\n")
    assert guard.before_write("uv.lock").findings[0].rule == "protected.lockfile"
    assert guard.before_tool("query", {"sql": "select 1"})
    assert not guard.before_tool("query", {"sql": "drop table users"})
    assert "cmdguard" in guard.briefing() and guard.end_turn() == ""


def test_the_inherited_environment_stays_out_of_the_log(guard, log):
    guard.before("make", env=os.environ | {"OUT": "dist"})
    assert log()[0]["env"] == {"OUT": "dist"}


def test_what_a_call_overwrites_can_be_undone(own, guard, cli):
    file = own.project / "src/main.py"
    before = file.read_text()
    call = guard.before("echo oops > src/main.py")
    file.write_text("oops\n")
    guard.after(call)
    assert call.allowed and cli("undo", "--yes").exit_code == 0 and file.read_text() == before


@pytest.mark.parametrize("reports_the_end", [True, False])
def test_a_loss_is_told_once_and_undone(reports_the_end, own, guard, cli):
    call = guard.before("./tidy")
    (own.project / "notes/ideas.md").unlink()
    notice = guard.after(call if reports_the_end else guard.before("ls"))
    assert "notes/ideas.md" in notice and "cmdguard undo" in notice
    assert guard.after(guard.before("ls")) == ""
    assert cli("undo", "--yes").exit_code == 0 and (own.project / "notes/ideas.md").exists()


def test_the_agent_may_delete_its_own_scratch_and_another_session_may_not(own, guard):
    call = guard.before("mkdir scratch && date > scratch/a.txt")
    layout.write(own.project, {"scratch/a.txt": "today\n"})
    guard.after(call)
    assert not cmdguard.Guard(own.project).before("rm -rf scratch")
    assert guard.before("rm -rf scratch") and not guard.before("rm -rf notes")


def test_a_person_lets_a_stop_through_once(guard, log, in_terminal):
    assert guard.allow(guard.before("git push -f")) and not guard.before("git push -f")
    assert [line["outcome"] for line in log()] == ["stopped", "done", "allowed-once", "stopped"]
    in_terminal("allow")
    assert guard.before("git push -f") and not guard.before("git push -f")


def test_a_given_policy_holds_and_a_broken_one_blocks(own):
    file = own.home / "[a] {b,c}.toml"
    guard = cmdguard.Guard(own.project, policy=file)
    assert "there is no such file" in guard.before("ls").reason
    file.write_text("")
    assert not guard.before_write(file) and not guard.before("echo >> '../[a] {b,c}.toml'")
    file.write_text('mode = "audit"')
    assert guard.before("git stash clear")
    file.write_text("mode = ")
    assert not (call := guard.before("ls")) and "its policy is broken" in call.reason
    assert not guard.allow(call)


@pytest.mark.parametrize(("hangs", "words"), [(False, "ZeroDivisionError"), (True, "passed its limit")])
def test_a_crash_or_a_hang_blocks_unless_the_user_fails_open(hangs, words, own, guard, log, monkeypatch):
    guard.before("ls")
    released = threading.Event()
    monkeypatch.setattr(limits, "DEADLINE_SECONDS", 1)
    monkeypatch.setattr(judge, "judge", lambda *_: (hangs and released.wait()) / 0)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert words in pool.submit(guard.before, "ls").result().reason
        layout.write(own.home, {USERS: 'on_error = "allow"'})
        assert guard.before("ls")
    finally:
        released.set()
    assert [line["outcome"] for line in log()] == ["passed", "stopped", "failed-open"]


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda guard: guard.before(["ls"]), TypeError),
        (lambda guard: guard.before("ls", shell="tcsh"), ValueError),
        (lambda guard: guard.after(cmdguard.check("ls")), TypeError),
        (lambda guard: cmdguard.Guard("no/such/folder"), ValueError),
    ],
)
def test_a_wrong_argument_raises(misuse, error, guard):
    with pytest.raises(error):
        misuse(guard)


def test_many_tasks_share_one_guard(guard, log):
    commands = [f"git push -f origin b{n}" if n % 2 else f"echo $(date) > out{n}.txt" for n in range(16)]

    async def one(command):
        call = await asyncio.to_thread(guard.before, command)
        return call.allowed, await asyncio.to_thread(guard.after, call)

    async def all_at_once():
        return await asyncio.gather(*map(one, commands))

    assert asyncio.run(all_at_once()) == [(True, ""), (False, "")] * 8
    assert sorted(line["command"] for line in log()) == sorted(commands)


STATE = """
import gc, logging, os, signal, sys, threading, warnings

def state():
    os.umask(umask := os.umask(0))
    signals = [signal.getsignal(each) for each in signal.valid_signals()], signal.getitimer(0)
    python = sys.getrecursionlimit(), gc.isenabled(), gc.get_threshold(), list(sys.path)
    logs = logging.root.level, list(logging.root.handlers), list(warnings.filters), __import__
    return umask, signals, python, logs, os.getcwd(), dict(os.environ), len(os.listdir("/dev/fd"))

before, modules = state(), dict(sys.modules)
import cmdguard
guard = cmdguard.Guard()
for command in sys.argv[1:]:
    cmdguard.check(command)
    guard.after(guard.before(command))
assert state() == before, [pair for pair in zip(state(), before) if pair[0] != pair[1]]
assert all(sys.modules[name] is module for name, module in modules.items())
assert all(each.daemon for each in threading.enumerate()[1:])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="looks at POSIX's timers")
def test_the_process_is_left_as_it_was_found(own):
    commands = ["rm -rf src", "echo " + "$(echo " * 90 + ")" * 90, "psql -c 'delete from a'", "./tidy"]
    commands += [
        "python -c 'import os; os.remove(\"a\")'",
        "node -e 'fs.rmSync(\"a\")'",
        "kubectl apply -f a",
    ]
    done = subprocess.run([sys.executable, "-c", STATE, *commands], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
