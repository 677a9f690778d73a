"""`cmdguard init`, `policy` and `trust`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import click

from cmdguard._analysis.facts.disk import work_tree
from cmdguard._cli.common import Failure, json_option, policy_option, say, say_json
from cmdguard._core import places
from cmdguard._policy import load
from cmdguard._policy.layers import BUILT_IN, Layers, assemble
from cmdguard._policy.loosenings import loosenings
from cmdguard._policy.sources import Source, sources, trust_record, user_policy


@click.command()
@click.option("--user", is_flag=True, help="Write your own policy, for all projects.")
def init(user: bool) -> None:
    """Write a commented policy file for this project."""
    project = work_tree(os.getcwd()) or os.getcwd()
    path = Path(user_policy(os.environ) if user else os.path.join(project, places.PROJECT_POLICY))
    if os.path.lexists(path):
        raise Failure(f"{path} exists already, and was left as it is.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(Path(__file__).with_name("template.toml").read_bytes())
    say(f"Wrote {path}")


@click.command()
@click.option("--revoke", is_flag=True, help="Stop trusting it.")
def trust(revoke: bool) -> None:
    """Let this project's policy loosen the rules, until the file changes."""
    files = [source for source in sources(os.getcwd(), os.environ) if source.layer == "project"]
    if not files:
        raise Failure(f"This project has no {places.PROJECT_POLICY}. `cmdguard init` writes one.")
    if not revoke:
        assemble([source._replace(trusted=True) for source in sources(os.getcwd(), os.environ)])
    for source in files:
        record = trust_record(source.path, os.environ)
        if revoke:
            Path(record).unlink(missing_ok=True)
            say(f"No longer trusting {source.path}")
            continue
        places.write_private(record, source.content)
        say(f"Trusting {source.path} as it is now.")
        below = [other for other in sources(os.getcwd(), os.environ) if other.layer != "project"]
        for change in loosenings(
            assemble(below), assemble([*below, *files[: files.index(source)], source._replace(trusted=True)])
        ):
            say(change, "  ")


@click.command()
@policy_option
@json_option
def policy(policy_file: str | None, as_json: bool) -> None:
    """Show the policy in force here, and where each part of it comes from."""
    found = sources(os.getcwd(), os.environ, policy_file)
    load(os.getcwd(), os.environ, policy_file)  # Run by root, this compiles the managed layer for everyone.
    report = _report(assemble(found), found)
    if as_json:
        say_json(report)
        return
    click.secho("Layers", bold=True)
    say(f"{BUILT_IN:9} `cmdguard rules` lists them", "  ")
    for layer in report["layers"]:
        doubt = "" if layer["trusted"] else "  (not trusted, so it only tightens; see `cmdguard trust`)"
        say(f"{layer['layer']:9} {layer['path']}{doubt}", "  ")
    changed = [rule for rule in report["rules"] if rule["source"] != BUILT_IN]
    sections = {
        "Settings": [(f"{key} = {entry['value']}", entry) for key, entry in report["settings"].items()],
        "Rules": [(f"{r['id']} = {r['verdict']}{' (locked)' * r['locked']}", r) for r in changed],
        **{key.capitalize(): [(entry["value"], entry) for entry in report[key]] for key in _LISTS},
    }
    for title, rows in sections.items():
        if rows:
            click.secho(title, bold=True)
        for text, entry in rows:
            say(f"{text:46}  {entry['source']}", "  ")


_LISTS = ("protected", "generated", "disposable", "exceptions", "rewrites", "grammars", "lint", "ignored")


def _report(layers: Layers, found: list[Source]) -> dict[str, Any]:
    lists = {name: [pair for pair in layers.sets[name] if pair[1] != BUILT_IN] for name in _LISTS[:3]}
    lists["exceptions"] = [(_exception(entry), origin) for entry, origin in layers.exceptions]
    lists["rewrites"], lists["grammars"] = list(layers.rewrites.items()), list(layers.own_grammars.items())
    lists["lint"] = [
        (f"{key} {value}", origin) for key, pairs in layers.lint.items() for value, origin in pairs
    ]
    lists["ignored"] = layers.ignored
    return {
        "version": 1,
        "layers": [{"layer": s.layer, "path": s.path, "trusted": s.trusted} for s in found],
        "settings": {
            key: {"value": value, "source": origin} for key, (value, origin) in layers.settings.items()
        },
        "rules": [
            {"id": rule, "verdict": verdict, "source": origin, "locked": rule in layers.floor}
            for rule, (verdict, origin) in layers.verdicts.items()
        ],
        **{key: [{"value": value, "source": origin} for value, origin in lists[key]] for key in _LISTS},
    }


def _exception(entry: dict[str, Any]) -> str:
    subjects = " in ".join(", ".join(entry[key]) for key in ("command", "path") if key in entry)
    return f"{subjects}: from {', '.join(entry.get('rule', ['every rule']))}"
