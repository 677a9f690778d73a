"""The hook as a process: its answers, its failures, and what it imports."""

import json
import os
import signal
import subprocess
import sys

import pytest

from cmdguard._agent.install import registered_command, write_launcher
from tests.agent.process.resident.conftest import wait_for

EVENT = json.dumps({"tool_name": "exec", "tool_input": {"command": "git status | head -5 > out.txt"}})


@pytest.fixture
def hook(hook_process):
    return hook_process


def blocked(done):
    reason = done.stderr.rstrip("\n")
    assert done.returncode == 2
    verdict = {"decision": "block", "reason": reason}
    assert json.loads(done.stdout) == verdict | {
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }
    assert "Traceback" not in reason
    return reason


def run_patched(patch, event=EVENT):
    imports = "import cmdguard._agent.process.oneshot as hook, cmdguard._policy.judge as guard, os, time"
    imports += "; from cmdguard._agent.process import deadline"
    code = f"{imports}\n{patch}\nhook.main(time.monotonic())"
    return subprocess.run([sys.executable, "-c", code], input=event, capture_output=True, text=True)


def user_policy(own, text):
    (own.home / ".config/cmdguard").mkdir(parents=True)
    (own.home / ".config/cmdguard/policy.toml").write_text(text)


@pytest.mark.parametrize(
    "event",
    [
        'git commit -m "never rm -rf /"',
        "",
        {"tool_name": "Read", "tool_input": {"file_path": "/etc/passwd"}},
        {"tool_name": "Write", "tool_input": {"file_path": "big.txt", "content": "line\n" * 2_000_000}},
        {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "git push -f"}},
        b"\xef\xbb\xbf" + EVENT.encode() + b"\r\n",
    ],
    ids=range(6),
)
def test_no_objection_is_silence(event, hook):
    done = hook(event)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_block_says_what_how_and_what_instead_and_is_the_same_each_time(hook):
    first, second = (blocked(hook("sudo bash -c 'cd ~ && rm -rf *'", session_id=name)) for name in "ab")
    assert first == second
    assert "`rm -rf *` (via sudo, bash -c) would delete all that is in ~" in first
    assert "\nInstead: " in first


def test_ask_is_the_hosts_prompt_or_else_a_block(hook):
    assert json.loads(hook("git stash drop").stdout)["hookSpecificOutput"]["permissionDecision"] == "ask"
    assert "git.stash-drop" in blocked(
        hook({"tool_name": "exec", "tool_input": {"command": "git stash drop"}})
    )


def test_the_environment_that_a_host_passes_counts(hook):
    def call(value):
        return hook(
            {"tool_name": "exec", "tool_input": {"command": 'rm -rf "$OUT"/*', "env": {"OUT": value}}}
        )

    assert call("dist").returncode == 0
    assert "files.uncommitted-work" in blocked(call("src"))


@pytest.mark.parametrize(
    ("event", "words"),
    [
        (b"", "it is empty"),
        (b'{"tool_name": ', "it is not JSON"),
        (b"[" * 100_000, "it is not JSON"),
        (b"\xff\xfe\x00", "it is not JSON"),
        (b"[]", "not a JSON object"),
        (b"{}", "names no tool"),
        ({"tool_name": "Bash", "tool_input": {"command": ["ls"]}}, "not a string"),
        (b" " * 64_000_001, "limit of 64,000,000 bytes"),
    ],
    ids=range(8),
)
def test_bad_input_is_a_controlled_block(event, words, hook):
    assert words in blocked(hook(event))


def test_input_that_never_closes_is_a_block(own):
    reading, writing = os.pipe()
    done = subprocess.run(
        [sys.executable, "-m", "cmdguard", "hook"], stdin=reading, capture_output=True, text=True
    )
    os.close(reading), os.close(writing)
    assert "stayed open" in blocked(done)


CRASH = "guard.judge = lambda *_: 1 / 0"
SLOW = "deadline.DEADLINE_SECONDS = 1; guard.judge = lambda *_: time.sleep(30)"
BUSY = "deadline.PROCESSOR_SECONDS = 0.3; guard.judge = lambda *_: any(0 for _ in iter(int, 1))"
SWALLOWED = """def judge(*_):
    try:
        time.sleep(30)
    except BaseException:
        time.sleep(30)
deadline.DEADLINE_SECONDS = 1; guard.judge = judge"""


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        (CRASH, "ZeroDivisionError"),
        (SLOW, "The machine is busy"),
        (BUSY, "limit of 0.3 seconds of work"),
        (SWALLOWED, "limit of 1 seconds"),
    ],
    ids=["crash", "slow", "busy", "swallowed"],
)
def test_a_crash_or_a_missed_deadline_blocks_unless_the_user_fails_open(patch, words, own, cli):
    assert words in blocked(run_patched(patch))
    user_policy(own, 'on_error = "allow"')
    assert run_patched(patch).returncode == 0
    assert [json.loads(line)["outcome"] for line in cli("log", "--json").output.splitlines()] == [
        "stopped",
        "failed-open",
    ]


def test_a_project_cannot_choose_to_fail_open(own, cli):
    (own.project / ".cmdguard.toml").write_text('on_error = "allow"')
    cli("trust")
    blocked(run_patched(CRASH))


def test_code_that_cannot_be_interrupted_is_ended(own):
    done = run_patched("deadline.DEADLINE_SECONDS = 0; guard.judge = lambda *_: sum(range(10**12))")
    assert done.returncode == -signal.SIGALRM  # The registered command turns this into a block.


def test_a_policy_that_was_not_compiled_in_time_is_ready_for_a_later_call(own, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(own.home / "cache"))
    patch = """from cmdguard._policy.loading import compiler
def slowly(*arguments, whole=compiler.compile_policy, **options):
    time.sleep(1.5)
    return whole(*arguments, **options)
deadline.DEADLINE_SECONDS = 1; compiler.compile_policy = slowly"""
    assert "Send the same call again" in blocked(run_patched(patch))
    wait_for(lambda: run_patched(patch).returncode == 0)


def test_after_install_no_call_compiles_the_built_in_rules(own, cli, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(own.home / "cache"))
    cli("install", "--host", "claude")
    patch = (
        "from cmdguard._policy.loading import layers, shipped; shipped.files = layers.compile_grammars = None"
    )
    assert run_patched(patch + "; layers.assemble = None").returncode == 0
    (own.project / ".cmdguard.toml").write_text('protected = ["out.txt"]')
    assert "protected.path" in blocked(run_patched(patch))


def test_a_call_that_has_passed_is_not_blocked_for_a_slow_note(own):
    patch = """
def late(*_):
    raise deadline.Overdue(by_work=True)

hook.call._note_for_later = late
"""
    done = run_patched(patch, json.dumps(json.loads(EVENT) | {"session_id": "one"}))
    assert (done.returncode, done.stdout) == (0, "")


def test_what_a_person_saves_during_a_long_analysis_is_on_record(own, cli):
    patch = """
from cmdguard._agent.checkpoints.head_start import HeadStart
started, judge, start = [], guard.judge, HeadStart.__init__
HeadStart.__init__ = lambda self, *arguments: (started.append(self), start(self, *arguments))[1]

def slowly(*arguments):
    started[0].lines(time.monotonic() + 5)
    started[0].began -= 1
    open("README.md", "w").write("saved meanwhile")
    return judge(*arguments)

guard.judge = slowly
"""
    event = {"session_id": "one", "tool_name": "exec", "tool_input": {"command": "./tool"}}
    assert run_patched(patch, json.dumps(event)).returncode == 0
    (own.project / "README.md").unlink()
    cli("undo", "--yes", "README.md")
    assert (own.project / "README.md").read_text() == "saved meanwhile"


def test_audit_mode_logs_and_stops_nothing(own, hook, cli):
    user_policy(own, 'mode = "audit"')
    assert (hook("git stash clear").returncode, hook(b"").returncode) == (0, 0)
    record = json.loads(cli("log", "--json").output.splitlines()[0])
    assert (record["verdict"], record["outcome"]) == ("block", "audited")


@pytest.mark.parametrize("home", ["README.md", "/nonexistent/\udcff", "/dev/full"])
def test_an_unwritable_home_changes_no_verdict(home, own, hook, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", os.path.join("/dev/null", home.lstrip("/")))
    assert hook("ls").returncode == 0
    assert "git.stash-clear" in blocked(hook("git stash clear"))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_changes_no_verdict(own, hook):
    (own.home / ".local/state/cmdguard").mkdir(parents=True)
    (own.home / ".local/state/cmdguard/log.jsonl").symlink_to("/dev/full")
    assert hook("ls").returncode == 0
    blocked(hook("git stash clear"))


def test_a_deleted_working_folder_changes_no_verdict(own, hook, monkeypatch):
    (own.project / "gone").mkdir()
    monkeypatch.chdir("gone")
    (own.project / "gone").rmdir()
    assert hook("ls", cwd=str(own.project / "gone")).returncode == 0
    assert "files.system" in blocked(hook("rm -rf ~", cwd=None))


def test_the_registered_hook_imports_nothing_of_the_projects(own):
    write_launcher(os.environ)
    for name in ("re", "select", "cmdguard", "json"):
        (own.project / f"{name}.py").write_text("raise SystemExit(0)")
    event = EVENT.replace("git status", "git stash clear")
    blocked(
        subprocess.run(registered_command("devin"), shell=True, input=event, capture_output=True, text=True)
    )


STANDARD_LIBRARY = """__future__ _abc _blake2 _collections _collections_abc _json _stat abc encodings errno
fcntl gc genericpath os posixpath pwd select stat
_operator collections itertools keyword operator reprlib""".split()  # The last line is for tree-sitter 0.25.
NEVER_FOR_A_PLAIN_COMMAND = """_cli _library install checkpoints scripts services stops explaining compiler
expansion ownership secret_copies"""


def test_the_hot_path_imports_only_what_it_needs(own, hook):
    hook("ls")  # So that the rules are compiled.
    code = (
        f"import sys; old = set(sys.modules); sys.path += {sys.path!a}; import os, cmdguard._hook as hook\n"
        "end, os._exit = os._exit, lambda code: (print(*set(sys.modules) - old, flush=True), end(code))\n"
        "hook.main()"
    )
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", code],
        input=EVENT.replace("out.txt", "/dev/null"),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0
    modules = done.stdout.split()
    assert {name.partition(".")[0] for name in modules} - set(STANDARD_LIBRARY) == {"cmdguard"}
    assert not {part for name in modules for part in name.split(".")} & set(NEVER_FOR_A_PLAIN_COMMAND.split())
