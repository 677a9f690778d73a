"""A program written against the release keeps working: later ones may add to all this, but drop nothing."""

import dataclasses
import inspect
import json

import click
import pytest

import cmdguard
from cmdguard._cli import cli as root_command
from tests.release import frozen

COMMAND_LINE = frozen.data("command-line.json")
LIBRARY = frozen.data("library.json")


@pytest.mark.parametrize("name", ["", *COMMAND_LINE["commands"]])
def test_a_command_takes_all_that_it_took(name):
    command = root_command.get_command(click.Context(root_command), name) if name else root_command
    old = (COMMAND_LINE["commands"][name] if name else COMMAND_LINE)["parameters"]
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    options = {
        spelling: each
        for each in command.params
        if isinstance(each, click.Option)
        for spelling in (*each.opts, *each.secondary_opts)
    }
    pairs = [(was, options[spelling]) for was in old for spelling in was["names"]]
    old_arguments = [was for was in old if not was["names"]]
    pairs += zip(old_arguments, arguments[: len(old_arguments)], strict=True)
    for was, now in pairs:
        assert was["takes_value"] != getattr(now, "is_flag", False), now.name
        assert not was["many"] or now.multiple or now.nargs == -1, now.name
        if isinstance(now.type, click.Choice):
            assert was["choices"] and set(was["choices"]) <= set(now.type.choices), now.name
    were_required = [now for was, now in pairs if was["required"]]
    assert [each.name for each in command.params if each.required and each not in were_required] == []


@pytest.mark.parametrize("run", frozen.data("json-keys.json"), ids=lambda run: run["arguments"])
def test_json_keeps_its_keys_their_types_and_its_exit_status(run, own, cli):
    frozen.give_every_command_something_to_say(own.home)
    if run["arguments"].startswith("doctor"):
        cli("install", "--user", "--host", "codex")  # Writes the launcher, which the project's entry needs.
    result = cli(*run["arguments"].split(), input=run["input"])
    assert result.exit_code == run["status"], result.output
    keys = frozen.keys_in(result.stdout)
    untyped = {key.rpartition(": ")[0] for key in keys}  # What was null may now have a value.
    assert set(run["keys"]) - keys - untyped == set()


def test_every_rule_id_still_names_a_rule(cli):
    ids = {rule["id"] for rule in json.loads(cli("rules", "--json").stdout)["rules"]}
    assert set(frozen.text("rule-ids.txt").split()) - ids == set()


def test_the_library_keeps_its_names():
    assert set(LIBRARY["names"]) <= set(cmdguard.__all__)
    assert issubclass(cmdguard.PolicyError, Exception)


@pytest.mark.parametrize(("name", "old"), LIBRARY["parameters"].items())
def test_a_signature_only_gains_optional_parameters(name, old):
    now = [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(getattr(cmdguard, name)).parameters.values()
    ]
    assert [each for each in old if each not in now] == []
    positional = [each for each in old if each[1] != "KEYWORD_ONLY"]
    assert now[: len(positional)] == positional
    assert [each for each in now if each not in old and each[2] is None] == []


def test_the_librarys_results_behave_as_they_did(own):
    stopped = cmdguard.check("git push -f", cwd=own.project)
    assert (stopped.verdict, stopped.allowed, bool(stopped)) == ("block", False, False)
    assert dataclasses.asdict(stopped)["findings"][0]["rule"] == "git.force-push"
    assert cmdguard.check("ls") in {cmdguard.Decision("allow")}
    (own.home / "broken.toml").write_text("not toml")
    with pytest.raises(cmdguard.PolicyError):
        cmdguard.check("ls", policy=own.home / "broken.toml")
    with pytest.raises(TypeError):
        cmdguard.check(["ls"])
