"""A shell that outlives a call: what is typed into it, and where it is. No command here is ever run."""

import pytest

from cmdguard import _policy
from cmdguard._agent.audit.replay import judged_again
from tests.agent.hosts.test_answers import logged, send
from tests.agent.hosts.test_reading import changed


def openhands(own, command, **arguments):
    fields = {"tool_input": {"command": command, **arguments}, "working_dir": str(own.project)}
    send(changed("openhands-terminal", **fields), own)
    return logged(own)[-1]["rules"][:1]


@pytest.mark.parametrize(
    ("started", "typed", "rule"),
    [
        ("psql shop", "drop table users", "data.drop-table"),
        ("psql shop", "SELECT 'DROP TABLE users';", None),
        ("docker exec -it db psql shop", "delete from users", "data.every-row"),
        ("sqlite3 :memory:", "DROP TABLE users;", None),
        ("./console", "DROP TABLE users;", "data.drop-table"),
        ("./console", "select 1; truncate users;", "data.every-row"),
        ("./console", "delete from the list", None),
        ("cat > /tmp/plan.sql", "DROP TABLE users;", None),
        ("cat README.md", "DROP TABLE users;", "data.drop-table"),
        ("redis-cli", "FLUSHALL", "data.flush"),
        ("python3", "import shutil; shutil.rmtree('src')", "files.uncommitted-work"),
        ("python3", "print('it is", None),
        ("bash", "it's fine", None),
        ("psql shop", "git reset --hard", "git.reset-hard"),
    ],
)
def test_typed_text_is_judged_as_what_reads_it(started, typed, rule, own):
    assert openhands(own, started) == []
    assert openhands(own, typed, is_input=True) == ([rule] if rule else [])
    decision = judged_again(logged(own)[-1], _policy.load(str(own.project), own.environ))
    assert decision.verdict == logged(own)[-1]["verdict"]


def test_a_program_is_followed_from_its_typed_start_to_its_end(own):
    texts = ("redis-cli", "PING", "FLUSHALL", "quit", "FLUSHALL")
    assert [bool(openhands(own, text, is_input=True)) for text in texts] == [False, False, True, False, False]


def test_text_for_a_shell_that_the_host_named_later_goes_to_the_last_one_started(own):
    send(changed("devin-exec", tool_input={"command": "redis-cli"}), own)
    typed = changed("devin-write_to_process-text", tool_input={"shell_id": "7", "text_input": "FLUSHALL\n"})
    assert "data.flush" in send(typed, own)[2]
    assert send(typed | {"session_id": "another"}, own)[0] == 0


@pytest.mark.parametrize(
    ("earlier", "rule"),
    [
        (["cd dist"], None),
        (["cd dist", "ls"], None),
        (["cd dist", "cd ../src"], "files.uncommitted-work"),
        (["cd dist", "cd missing"], None),
        (["cd ~"], "files.system"),
        (["(cd dist)"], "files.project-root"),
        (["cd dist && git reset --hard"], "files.project-root"),
        (["cd dist", 'cd "$ELSEWHERE"'], "files.project-root"),
    ],
)
def test_a_lasting_shells_folder_is_remembered(earlier, rule, own):
    for command in earlier:
        openhands(own, command)
    assert openhands(own, "rm -rf *") == ([rule] if rule else [])


def test_only_the_same_shell_keeps_the_folder_and_a_second_hook_does_not_move_it_again(own):
    def folder(command, call, **arguments):
        send(changed("devin-exec", tool_input={"command": command, **arguments}, tool_use_id=call), own)
        return logged(own)[-1]["cwd"].removeprefix(str(own.home))

    assert [folder("cd ..", "1", shell_id="a") for _ in "12"] == ["/app", "/app"]
    assert [folder("ls", "2", shell_id="b"), folder("ls", "3"), folder("ls", "4", shell_id="a")] == [
        "/app",
        "/app",
        "",
    ]
