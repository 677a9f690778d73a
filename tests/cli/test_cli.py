"""check, explain, rules and completion."""

import json
import re
import subprocess
import sys

import pytest

import cmdguard


@pytest.mark.parametrize(
    ("arguments", "stdin", "status"),
    [
        (["check", "ls"], None, 0),
        (["check", "git stash drop"], None, 1),
        (["check", "-"], b"\xef\xbb\xbfgit stash clear\n", 1),
        (["check", "-"], b"echo caf\xe9", 0),
        (["check", "--cwd", "src", "rm main.py"], None, 1),
        (["check", "--cwd", "docs", "rm main.py"], None, 0),
        (["check", "--cwd", "absent", "ls"], None, 2),
        (["check"], None, 2),
        (["check", "ls", "extra"], None, 2),
        (["check", "--jsonl", "ls"], None, 2),
        (["explain", "ls"], None, 0),
        (["explain", "echo 'open"], None, 1),
        (["rules", "git.force-push"], None, 0),
        (["rules", "git.forcepush"], None, 2),
        (["why"], None, 2),
        (["log", "--since", "lately"], None, 2),
        (["trust"], None, 2),
        (["nonsense"], None, 2),
    ],
)
def test_exit_status(arguments, stdin, status, cli):
    result = cli(*arguments, input=stdin)
    assert result.exit_code == status
    assert "cmdguard failed" not in result.output


def test_check_json(cli):
    assert json.loads(cli("check", "--json", "git push -f").output) == {
        "verdict": "block",
        "findings": [
            {
                "rule": "git.force-push",
                "verdict": "block",
                "reason": "`git push -f` would overwrite commits that others may have pushed.",
                "instead": "Run `git push --force-with-lease`, which refuses if the remote has moved.",
            }
        ],
    }


def test_jsonl_answers_every_line_even_a_bad_one(cli):
    lines = [
        '\ufeff{"command": "ls"}',
        "",
        '{"command": "rm main.py", "cwd": "src"}',
        "nonsense",
        '{"command": 1}',
    ]
    result = cli("check", "--jsonl", input="\r\n".join([*lines, '{"command": "echo \\ud800 \\u2028"}']))
    answers = list(map(json.loads, result.output.splitlines()))
    assert [answer["verdict"] for answer in answers] == ["allow", "ask", "block", "block", "allow"]
    assert answers[2]["error"].startswith("line 4: it is not JSON")
    assert result.exit_code == 2


@pytest.mark.skipif(sys.platform == "win32", reason="there is no timer of the processor's time")
def test_a_search_that_would_never_end_is_refused_and_the_next_line_answered(own, cli, monkeypatch):
    (own.project / "notes/a.txt").write_text("a" * 200 + "!")
    cli("check", "ls")  # Compiles the policy.
    monkeypatch.setattr("cmdguard._core.limits.PROCESSOR_SECONDS", 1)
    commands = "grep -lE '(a|aa)+$' notes/a.txt | xargs rm", "ls"
    result = cli("check", "--jsonl", input="".join(json.dumps({"command": each}) + "\n" for each in commands))
    refused, answered = map(json.loads, result.output.splitlines())
    assert (result.exit_code, refused["verdict"], answered["verdict"]) == (2, "block", "allow")
    assert "seconds of work" in refused["error"]


def test_a_line_past_the_limit_is_refused(cli, monkeypatch):
    monkeypatch.setattr("cmdguard._cli.check.MAX_EVENT_BYTES", 30)
    result = cli("check", "--jsonl", input=json.dumps({"command": "echo " + "a" * 30}))
    assert result.exit_code == 2
    assert "line 1 is longer than the limit of 30 bytes" in result.output


@pytest.mark.parametrize("folder", ["/no/such/app", "README.md", "a\0b"])
def test_nothing_is_allowed_in_a_folder_that_is_not_there(folder, cli):
    result = cli("check", "--jsonl", input=json.dumps({"command": "rm -rf src", "cwd": folder}))
    answer = json.loads(result.output)
    assert (result.exit_code, answer["verdict"]) == (2, "block")
    assert "there is no folder" in answer["error"]
    with pytest.raises(ValueError, match="there is no folder"):
        cmdguard.check("rm -rf src", cwd=folder)


def test_explain_draws_the_tree_and_underlines_the_span(cli, here):
    output = cli("explain", "ls; sudo sh -c 'pwd; rm -rf src'").output
    assert output.replace(str(here.project), "APP").splitlines()[:7] == [
        "ls",
        "sudo sh -c 'pwd; rm -rf src'",
        "└─ sh -c 'pwd; rm -rf src'  (via sudo)",
        "   ├─ pwd  (via sh -c)",
        "   └─ rm -rf src  (via sh -c)",
        "        delete the tree APP/src",
        "        block files.uncommitted-work",
    ]
    assert output.splitlines()[-2:] == ["    ls; sudo sh -c 'pwd; rm -rf src'", " " * 25 + "^" * 10]


def test_explain_json_lists_the_calls(cli):
    assert json.loads(cli("explain", "--json", 'x=a; nice echo "$x b" $y').output)["calls"] == [
        {"argv": ["nice", "echo", "a b", "$y"], "via": []},
        {"argv": ["echo", "a b", "$y"], "via": ["nice"]},
    ]


@pytest.mark.parametrize("command", ["check", "explain"])
def test_a_commands_control_characters_stay_text(command, cli):
    output = cli(command, "rm -rf ~/'\x1b]0;x\x07\udcff'").output
    assert "\\x1b]0;x\\x07" in output and "\x1b" not in output


def test_rules_lists_and_shows(cli):
    assert re.search(r"(?m)^git.force-push +block  Would overwrite", cli("rules").output)
    assert re.search(r"(?m)^strict\.\S+ +off ", cli("rules", "strict").output)
    assert "  git push origin +main\n" in cli("rules", "git.force-push").output


def test_completion(cli, monkeypatch):
    assert "_CMDGUARD_COMPLETE" in cli("completion", "bash").output
    for name, value in {
        "_CMDGUARD_COMPLETE": "bash_complete",
        "COMP_WORDS": "cmdguard rules git.fo",
        "COMP_CWORD": "2",
    }.items():
        monkeypatch.setenv(name, value)
    assert "git.force-push" in subprocess.check_output([sys.executable, "-m", "cmdguard"], text=True)
