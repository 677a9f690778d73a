"""The interface that the manual documents is the one that there is. tests/docs runs the manual's commands."""

import dataclasses
import json
import re

import click
import pytest

import cmdguard
from cmdguard._cli import cli as root_command
from tests.docs import manual
from tests.release import frozen


def page(name):
    return (manual.ROOT / "docs" / name).read_text("utf-8")


def keys_in(value):
    if isinstance(value, dict):
        return {*value, *keys_in(list(value.values()))}
    return {key for item in value for key in keys_in(item)} if isinstance(value, list) else set()


def commands(group):
    for name in group.list_commands(click.Context(group)):
        yield (command := group.get_command(click.Context(group), name))
        yield from commands(command) if isinstance(command, click.Group) else ()


def test_every_option_is_explained():
    options = [each for command in commands(root_command) for each in command.params]
    unexplained = [each for each in options if isinstance(each, click.Option) and not each.help]
    assert options and [each.opts for each in unexplained if not each.hidden] == []


@pytest.mark.parametrize(
    ("name", "start", "arguments"),
    [
        ("commands.md", '{"verdict"', ["check", "--json", "git push -f"]),
        ("commands.md", '"calls"', ["explain", "--json", "sudo ls"]),
        ("hosts.md", '{"version": 1, "ok"', ["doctor", "--json"]),
    ],
)
def test_json_has_the_keys_that_are_documented(name, start, arguments, own, cli):
    shape = re.search(f"`({re.escape(start)}[^`]*)`", page(name))[1]
    assert set(re.findall(r'"(\w+)"', shape)) <= keys_in(json.loads(cli(*arguments).stdout))


def test_every_rule_id_still_names_a_rule(cli):
    ids = {rule["id"] for rule in json.loads(cli("rules", "--json").stdout)["rules"]}
    assert set(frozen.text("rule-ids.txt").split()) - ids == set()


def test_the_librarys_names_are_documented():
    assert {"check", "Decision", "Finding", "PolicyError"} <= set(cmdguard.__all__)
    assert [name for name in cmdguard.__all__ if f"`{name}" not in page("library.md")] == []


def test_the_librarys_results_behave_as_documented(own):
    stopped = cmdguard.check("git push -f", cwd=own.project, policy=None, shell="bash")
    assert (stopped.verdict, stopped.allowed, bool(stopped)) == ("block", False, False)
    assert dataclasses.asdict(stopped)["findings"][0]["rule"] == "git.force-push"
    assert cmdguard.check("ls") in {cmdguard.Decision("allow")}
    (own.home / "broken.toml").write_text("not toml")
    with pytest.raises(cmdguard.PolicyError):
        cmdguard.check("ls", policy=own.home / "broken.toml")
    with pytest.raises(TypeError):
        cmdguard.check(["ls"])
