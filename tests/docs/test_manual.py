"""The manual's commands run, its examples are what they print, and its links lead somewhere.

No shell is given a command's text. `slow.py` runs the commands that are not cmdguard's.
"""

import os
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
import yaml

from tests import workspace
from tests.docs import manual
from tests.sweeps import sampled

POLICY = '[[rule]]\nid = "own.a"\nmatch = { command = "a" }\nreason = "No."\nstops = ["a"]\n'
FILES = {
    ".cmdguard.toml": POLICY,
    "cmd.txt": "git push -f\n",
    "commands.jsonl": '{"command": "ls"}\n',
    "release.sh": "#!/bin/sh\n\nmake && git push --force\n",
}
# What a reader would put in each place. An `ID` is a stop's, or a checkpoint's after `undo`.
PLACES = {"PATH...": "notes", "[PATH...]": "scripts/build.sh", "DIR": "../copy", "BASE": "HEAD"}
PLACES |= {"[PATH]": "notes", "TIME": "0s"}
# Where the manual names a command only in passing, what a whole call of it adds.
OPERANDS = {"allow": ["ID"], "explain": ["ls"], "diff": ["BASE"]}
NEED_A_PROCESS = ("allow", "checkpoints", "trust", "undo")  # They ask a person at a terminal.
FIND_SOMETHING = ("check 'git push -f'", "check --cwd", "lint")


@pytest.fixture
def day(own, hook, cli):
    """A project with the hook, in which an agent has been stopped, and has lost some of the user's work."""
    workspace.write(own.project, FILES)
    (own.home / ".claude").mkdir()
    assert cli("install", "--user", "--host", "claude").exit_code == 0
    own.stop = hook("sudo bash -c 'rm -rf src'").stderr
    hook("black src")
    (own.project / "src/main.py").write_text('print("v2, not committed")\n')
    hook("./bin/tidy")
    for name in ("notes/ideas.md", "data/app.db"):
        (own.project / name).unlink()
    saved = hook("ls").stdout
    own.stop_id = re.search(r"cmdguard allow (\w+)", hook("git push -f origin preview").stderr)[1]
    own.checkpoint_id = re.search(r"undo --yes (\w+)", saved)[1]
    return own


def in_terminal(words, given=None):
    """As a person would, who answers yes."""
    ours, theirs = pytest.importorskip("pty").openpty()
    os.write(ours, b"y\n")
    streams = {"stdin": theirs if given is None else given, "stderr": subprocess.STDOUT}
    streams["stdout"] = theirs if words[0] == "allow" else subprocess.PIPE
    done = subprocess.run([sys.executable, "-m", "cmdguard", *words], timeout=120, **streams)
    shown = os.read(ours, 65_536) if done.stdout is None else done.stdout
    os.close(ours), os.close(theirs)
    return done.returncode, shown.decode()


@pytest.mark.parametrize("command", sampled(manual.own_commands(), every=8))
def test_a_command_of_the_manual_runs(command, day, cli):
    call, _, source = command.removeprefix("sudo ").removeprefix("cmdguard ").partition(" < ")
    words = shlex.split(call.partition(" > ")[0].replace("~/", f"{day.home}/"))
    identifier = day.checkpoint_id if words[0] == "undo" else day.stop_id
    places = PLACES | {"ID": identifier, "[ID]": identifier, "1a2b3c4d": identifier, "5b8402f712": identifier}
    words = [places.get(word, word) for word in words + OPERANDS.get(call, [])]
    if "--managed" in words:
        words.append("--dry-run")  # It would write to this machine's /etc.
    if call == "browse":
        pytest.skip("It takes the whole screen. Its own tests drive it.")
    if call == "init":
        (day.project / ".cmdguard.toml").unlink()
    if call == "hook":
        source = "event.json"
        (day.project / source).write_text('{"hook_event_name": "Stop"}')
    if call == "check --jsonl":
        source = "commands.jsonl"
    if source or words[0] in NEED_A_PROCESS:
        with open(source or os.devnull) as given:
            status, shown = in_terminal(words, given if source else None)
    else:
        result = cli(*words)
        assert not isinstance(result.exception, Exception), result.exception
        status, shown = result.exit_code, result.output
    assert status == int(call.startswith(FIND_SOMETHING) and not call.startswith("lint ")), shown


def test_each_subcommand_has_its_help(cli):
    names = re.findall(r"^  (\w+)  ", cli("--help").output.partition("Commands:")[2], re.MULTILINE)
    page = (manual.ROOT / "docs/commands.md").read_text("utf-8")
    assert names and [name for name in names if not re.search(f"`{name}\\b", page)] == []
    assert {cli(name, "--help").exit_code for name in names} == {0}


def alike(text, home):
    return re.sub(r"\b[0-9a-f]{10}\b|\d{4}-\d\d-\d\d [\d:]{8}", "*", text.replace(str(home), "/home/dev"))


@pytest.mark.parametrize(("page", "example"), manual.fences("console"), ids=lambda text: text[:24])
def test_an_example_shows_what_is_printed(page, example, day, cli):
    command, _, printed = example.partition("\n")
    assert alike(cli(*shlex.split(command)[2:]).output, day.home) == alike(printed, day.home)


def test_the_readme_shows_a_real_stop(day):
    assert day.stop.startswith(dict(manual.fences("text"))["README.md"])


@pytest.mark.parametrize(
    ("page", "text"), sampled(manual.fences("toml"), every=3), ids=lambda text: text[:24]
)
def test_a_policy_of_the_manual_loads_and_passes_its_examples(page, text, own, cli):
    if page == "docs/grammars.md":  # A policy has the same tables, under `grammar`.
        text = "[grammar]\n" + re.sub(r"(?m)^\[", "[grammar.", text)
    workspace.write(own.home, {".config/cmdguard/policy.toml": text})
    assert tomllib.loads(text)
    for command in (["policy"], ["rules", "test"]):
        result = cli(*command)
        assert result.exit_code == 0, result.output


def test_the_comments_of_the_manual_quiet_the_linter(cli):
    (script,) = [text for _, text in manual.fences("sh") if "# cmdguard: ignore" in text]
    assert cli("lint", "-", input=script).exit_code == 0
    assert (
        cli("lint", "-", input=script.replace("cmdguard: ignore", "")).output.count("[git.force-push]") >= 2
    )


def test_the_example_workflow_gives_the_action_only_its_inputs():
    """tests/ci/test_action.py runs the action's steps."""
    (workflow,) = [yaml.safe_load(text) for _, text in manual.fences("yaml") if "jobs:" in text]
    (step,) = [step for step in workflow["jobs"]["cmdguard"]["steps"] if "/cmdguard@" in step["uses"]]
    assert step["with"].keys() <= yaml.safe_load((manual.ROOT / "action.yml").read_text())["inputs"].keys()


def test_the_library_example_runs_only_what_passes(own, monkeypatch):
    (code, *_), names, started = (
        [code for _, code in manual.fences("python") if "def run_shell" in code],
        {},
        [],
    )
    exec(code, names)
    finished = subprocess.CompletedProcess([], 0, "done", "")
    monkeypatch.setitem(
        names, "subprocess", type("Stub", (), {"run": lambda *a, **_: started.append(a) or finished})
    )
    assert "git.force-push" in names["run_shell"]("git push -f")
    assert names["run_shell"]("ls") == "done"
    assert started == [(["bash", "-c", "ls"],)]


def anchors(page):
    tokens = manual.PAGES[page]
    titles = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    broken, reached = [], {"README.md"}
    for page, link in manual.inline("link_open"):
        path, _, anchor = link.attrs["href"].partition("#")
        if "://" not in path:
            target = ((manual.ROOT / page).parent / path).resolve() if path else manual.ROOT / page
            name = target.relative_to(manual.ROOT.resolve()).as_posix()
            if not target.exists() or (anchor and anchor not in anchors(name)):
                broken.append((page, link.attrs["href"]))
            if page == "README.md":
                reached.add(name)
    assert broken == []
    assert set(manual.PAGES) <= reached
