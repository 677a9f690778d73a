"""Reading what the release wrote. In its files, @PYTHON@ and @SITE@ stand for the installation."""

import json
from pathlib import Path

from tests import workspace

FOLDER = Path(__file__).parents[1] / "data/release-0.1.0"
HOME = "/home/dev"
LOG = ".local/state/cmdguard/log.jsonl"


def text(name):
    return (FOLDER / name).read_text()


def data(name):
    return json.loads(text(name))


def json_lines(output):
    return [json.loads(line) for line in output.splitlines()]


def key_paths(value, path=""):
    """`{"a": [{"b": 1}]}` has `.a: list`, `.a[]: dict` and `.a[].b: int`."""
    found = {f"{path}: {type(value).__name__}"} if path and value is not None else set()
    if isinstance(value, dict):
        for key, item in value.items():
            found |= {f"{path}.{key}"} if item is None else set()
            found |= key_paths(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            found |= key_paths(item, f"{path}[]")
    return found


def keys_in(output):
    """The key paths of one JSON document, or of JSON lines."""
    try:
        documents = [json.loads(output)]
    except ValueError:
        documents = json_lines(output)
    return set().union(*map(key_paths, documents))


def give_every_command_something_to_say(home):
    workspace.write(home, {LOG: text("log.jsonl"), "team.toml": text("policy.toml")})
    workspace.write(home, {"strict.toml": '[rules]\n"git.delete-branch" = "block"\n'})
    edits = {"db/migrations/0001_init.sql": "select 1;\n", ".cmdguard.toml": text("policy.toml")}
    workspace.write(home / "app", data("baseline/files.json") | edits)
    workspace.write(home / "app", {".claude/settings.json": text("entries/claude-project.json")})
