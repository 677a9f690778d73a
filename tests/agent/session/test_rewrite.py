"""Rewrites, through the hook. No command here is ever run."""

import json
import shutil

import pytest

from tests.agent.hosts.test_answers import SHELL_PAYLOADS, logged, send, with_command
from tests.sweeps import sampled

POLICY = 'rewrite = ["git.force-push", "files"]\n'
LEASE = "git push --force-with-lease"
# Pi takes one only through our extension, which these bare events did not come from.
TAKE_NO_REWRITE = tuple("amp antigravity cline cursor goose kimi kiro openhands pi qwen windsurf".split())
NOT_A_WHOLE_COMMAND = ("write_to_process", "write_bash", "send_to_terminal", "create_and_run_task", "mcp__")


@pytest.fixture(autouse=True)
def rewriting(own, table_policy, tmp_path, monkeypatch):
    table_policy(POLICY)
    # This machine's own trash programs must not be found.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


@pytest.fixture
def provide(tmp_path):
    def stub(name):
        (tmp_path / "bin" / name).write_text("#!/bin/sh\n")
        (tmp_path / "bin" / name).chmod(0o755)

    return stub


@pytest.fixture
def becomes(hook):
    """The new command, or None if the call is stopped."""

    def rewritten(command):
        done = hook(command)
        answer = json.loads(done.stdout).get("hookSpecificOutput", {})
        if "updatedInput" not in answer:
            assert done.returncode == 2 or answer["permissionDecision"] == "ask"
            assert "it failed" not in done.stdout
            return None
        assert done.returncode == 0 and "permissionDecision" not in answer
        return answer["updatedInput"]["command"]

    return rewritten


@pytest.mark.parametrize(
    ("command", "new"),
    [
        ("git push --force", LEASE),
        ("git  push  -f   origin main  # why", "git  push  --force-with-lease   origin main  # why"),
        ("git push origin main -f 2>&1 | tail -f", "git push origin main --force-with-lease 2>&1 | tail -f"),
        ("git push -uf origin main", "git push -u --force-with-lease origin main"),
        ("git push -4fv", "git push -4 --force-with-lease -v"),
        ("git push -fo ci.skip", f"{LEASE} -o ci.skip"),
        ("git push -f -ofast", f"{LEASE} -ofast"),
        ("git push '--force' \"origin\" 'a b'", f"{LEASE} \"origin\" 'a b'"),
        ('git -C src push -f origin "$BRANCH"', 'git -C src push --force-with-lease origin "$BRANCH"'),
        ("git push \\\n  -f \\\n  origin", "git push \\\n  --force-with-lease \\\n  origin"),
        ("A=1 sudo -u git timeout -f 9 git push -f", f"A=1 sudo -u git timeout -f 9 {LEASE}"),
        ("git add -f a && git push -f; git push -f b", f"git add -f a && {LEASE}; {LEASE} b"),
        ("git commit -m 'git push -f' && git push -f", f"git commit -m 'git push -f' && {LEASE}"),
        ("echo 'héllo 世界 🎉' && git push -f", f"echo 'héllo 世界 🎉' && {LEASE}"),
        ("bash -c 'echo é; git push -f'", f"bash -c 'echo é; {LEASE}'"),
        ("echo 'git push -f'; sh -c \"git push -f\"", f"echo 'git push -f'; sh -c \"{LEASE}\""),
        ("bash -c \"sh -c 'git push -f'\"", f"bash -c \"sh -c '{LEASE}'\""),
        ("bash <<'END'\ngit push -f\nEND", f"bash <<'END'\n{LEASE}\nEND"),
        ("ssh ci 'git push -f'", f"ssh ci '{LEASE}'"),
        ("out=$(git push -f)", f"out=$({LEASE})"),
        ("up() { git push -f $1; }; up a; up b", f"up() {{ {LEASE} $1; }}; up a; up b"),
        ("git push origin +main", None),
        ("git push -f origin +main", None),
        ("git push --mirror", None),
        ("flag=-f; git push $flag", None),
        ("git push -f && git reset --hard", None),
        ("echo 'git push -f' > up.sh; sh up.sh", None),
    ],
)
def test_only_the_words_that_force_a_push_change(command, new, becomes):
    assert becomes(command) == new


@pytest.mark.parametrize(
    ("command", "new"),
    [
        ("rm -rf src", "trash-put src"),
        ("/bin/rm -r -f -v ~/Documents", "trash-put ~/Documents"),
        ("rm src --recursive --force", "trash-put src"),
        ("rm -rf -- src -x", "trash-put -- src -x"),
        ('rm -rf "$HOME/Documents" notes/*', 'trash-put "$HOME/Documents" notes/*'),
        ("rm -rf dist && rm -rf src 2>/dev/null", "rm -rf dist && trash-put src 2>/dev/null"),
        ("echo é; nice -n 5 rm -rf src", "echo é; nice -n 5 trash-put src"),
        ("bash -c 'rm -rf src'; git push -f", f"bash -c 'trash-put src'; {LEASE}"),
        ("rm notes/ideas.md", "trash-put notes/ideas.md"),
        ("find notes -exec rm -rf {} + -print", "find notes -exec trash-put {} + -print"),
        ("rm -f src/*", None),
        ("rm -rf ~", None),
        ("rm -rf .", None),
        ("rm -rf src .git", None),
        ("rm -rf /usr", None),
        ('rm -rf src "$UNKNOWN"', None),
        ('rm -rf src "$UNKNOWN"/*', None),
        ("cd nowhere; rm -rf src", None),
        ("find src -delete", None),
        ("git rm -rf src", None),
        ("ssh prod 'rm -rf /srv/app'", None),
        ("docker run -v ~/Documents:/d alpine rm -rf /d/x", None),
        ("sh scripts/wipe.sh", None),
    ],
)
def test_rm_goes_to_the_trash(command, new, becomes, provide):
    provide("trash-put")
    assert becomes(command) == new


@pytest.mark.parametrize(("program", "new"), [("trash", "trash src"), ("gio", "gio trash src"), ("ls", None)])
def test_the_trash_program_is_one_that_exists(program, new, becomes, provide):
    provide(program)
    assert becomes("rm -rf src") == new


@pytest.mark.parametrize("policy", ["", 'rewrite = ["files"]'])
def test_a_rewrite_is_off_until_it_is_named(policy, table_policy, becomes):
    table_policy(policy)
    assert becomes("git push -f") is None


def test_the_new_command_must_pass_the_users_own_rules(table_policy, becomes):
    rule = 'id = "team.lease"\nverdict = "ask"\nreason = "No."\ninstead = "Ask."\n'
    rule += 'match = { command = "git push", with = "force-with-lease" }\n'
    table_policy(f"{POLICY}[[rule]]\n{rule}")
    assert becomes("git push -f") is None


def test_an_allowed_command_is_left_alone(hook, provide):
    provide("trash-put")
    done = hook("rm -rf dist && git push -n -f")
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("name", sampled(SHELL_PAYLOADS, every=3))
def test_a_host_gets_its_other_fields_back_or_else_a_block_that_gives_the_command(name, own):
    payload = with_command(name, "git push -f", own)
    status, answer, reason = send(payload, own)
    if name.startswith(TAKE_NO_REWRITE) or any(word in name for word in NOT_A_WHOLE_COMMAND):
        assert f"Instead, run: {LEASE}" in reason and logged(own)[0]["outcome"] == "stopped"
    elif name.startswith("opencode"):
        assert (status, answer) == (0, {"command": LEASE})
    else:
        answer = answer.get("hookSpecificOutput", answer)
        arguments = answer.get("updatedInput") or answer.get("tool_input") or answer["modifiedArgs"]
        assert arguments == (payload.get("tool_input") or payload["toolArgs"]) | {"command": LEASE}
        assert status == 0 and logged(own)[0]["outcome"] == "rewritten"
    [line] = logged(own)
    assert (line["command"].strip(), line["rewritten"].strip()) == ("git push -f", LEASE)
