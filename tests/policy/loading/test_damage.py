"""A damaged installation blocks, and says why."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cmdguard._agent.process import call
from cmdguard._core import places
from cmdguard._policy.loading.shipped import INDEX


@pytest.mark.parametrize("folder", ["grammars", "rules"])
def test_the_index_lists_each_file(folder):
    path = Path(places.shipped(folder))
    listed, present = (path / INDEX).read_text().split(), sorted(file.name for file in path.glob("*.toml"))
    assert listed == present, f"{folder}/{INDEX} is out of date"


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("rules/git.toml", None, "git.toml is missing"),
        ("grammars/git.toml", None, "git.toml is missing"),
        ("grammars/git.toml", "", "git.toml is empty"),
        ("grammars/git.toml", "[git", "git.toml is not valid TOML"),
        (f"grammars/{INDEX}", None, f"{INDEX} is missing"),
    ],
)
def test_a_lost_built_in_file_always_blocks(name, content, words, own, tmp_path, monkeypatch, cli):
    for folder in ("grammars", "rules"):
        shutil.copytree(places.shipped(folder), tmp_path / folder)
    monkeypatch.setattr(places, "shipped", lambda folder: str(tmp_path / folder))
    (own.home / ".config/cmdguard").mkdir(parents=True)
    (own.home / ".config/cmdguard/policy.toml").write_text('on_error = "allow"')
    if content is None:
        (tmp_path / name).unlink()
    else:
        (tmp_path / name).write_text(content)
    event = json.dumps({"tool_name": "exec", "tool_input": {"command": "git stash clear"}})
    reply = call.respond(call.Request(event.encode(), own.environ, str(own.project))).reply
    assert reply.status == 2 and words in reply.stderr and "install cmdguard again" in reply.stderr
    checked = cli("check", "git stash clear")
    assert checked.exit_code == 2 and words in checked.output


def test_init_on_a_full_disk_leaves_no_file(own):
    before = set(own.project.iterdir())
    done = subprocess.run(
        [sys.executable, "-B", "-m", "cmdguard", "init"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        capture_output=True,
    )
    assert done.returncode == 2 and b"Traceback" not in done.stderr
    assert set(own.project.iterdir()) == before
