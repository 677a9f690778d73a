"""`cmdguard init`, `policy` and `trust`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from cmdguard._agent.audit.entries import log_act
from cmdguard._agent.install import write
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._cli.common import Failure, json_option, policy_option, say, say_json
from cmdguard._core import places
from cmdguard._policy import load
from cmdguard._policy.loading import (
    LayerFile,
    in_other_work_trees,
    sources,
    trust_record,
    user_policy,
)
from cmdguard._policy.loading.definitions import BUILT_IN, ExceptionDefinition
from cmdguard._policy.loading.layers import Layers, assemble
from cmdguard._policy.loading.loosenings import loosenings
from cmdguard._policy.settings import as_toml


@click.command()
@click.option("--user", is_flag=True, help="Write your own policy, for all projects.")
def init(user: bool) -> None:
    """Write a commented policy file for this project."""
    project = work_tree(os.getcwd()) or os.getcwd()
    path = Path(user_policy(os.environ) if user else os.path.join(project, places.PROJECT_POLICY))
    if os.path.lexists(path):
        raise Failure(f"{path} exists already, and was left as it is.")
    write(path, Path(__file__).with_name("template.toml").read_text(encoding="utf-8"))
    say(f"Wrote {path}")


@click.command()
@click.option("--revoke", is_flag=True, help="Stop trusting it.")
def trust(revoke: bool) -> None:
    """Let this project's policy loosen the rules, until the file changes."""
    files = [source for source in sources(os.getcwd(), os.environ) if source.layer == "project"]
    if not files:
        raise Failure(f"This project has no {places.PROJECT_POLICY}. `cmdguard init` writes one.")
    if not revoke:
        _assembled([source._replace(trusted=True) for source in sources(os.getcwd(), os.environ)])
    for source in files:
        record = trust_record(source.path, os.environ)
        if revoke:
            for path in (source.path, *in_other_work_trees(source.path)):
                Path(trust_record(path, os.environ)).unlink(missing_ok=True)
            say(f"No longer trusting {source.path}")
            continue
        places.write_private(record, source.content)
        say(f"Trusting {source.path} as it is now.")
        below = [other for other in sources(os.getcwd(), os.environ) if other.layer != "project"]
        for change in loosenings(
            _assembled(below),
            _assembled([*below, *files[: files.index(source)], source._replace(trusted=True)]),
        ):
            say(change, "  ")
    log_act("trust", "cmdguard trust --revoke" if revoke else "cmdguard trust", os.environ)


@click.command()
@policy_option
@json_option
def policy(policy_file: str | None, as_json: bool) -> None:
    """Show the policy in force here, and where each part of it comes from."""
    found = sources(os.getcwd(), os.environ, policy_file)
    load(os.getcwd(), os.environ, policy_file)  # Run by root, this compiles the managed layer for everyone.
    layers = _assembled(found)
    if as_json:
        say_json(_report(layers, found))
        return
    click.secho("Layers", bold=True)
    say(f"{BUILT_IN:9} `cmdguard rules` lists them", "  ")
    for source in found:
        doubt = "" if source.trusted else "  (not trusted, so it only tightens; see `cmdguard trust`)"
        say(f"{source.layer:9} {source.path}{doubt}", "  ")
    sections = {
        "settings": [
            (f"{key} = {value if isinstance(value, str) else as_toml(value)}", origin)
            for key, (value, origin) in layers.settings.items()
        ],
        "rules": [
            (f"{rule} = {verdict}{_remark(rule, layers)}", origin)
            for rule, (verdict, origin) in layers.verdicts.items()
            if origin != BUILT_IN
        ],
    }
    for title, rows in (sections | _lists(layers)).items():
        if rows:
            click.secho(title.replace("_", " ").capitalize(), bold=True)
        for text, origin in rows:
            say(f"{text:46}  {origin}", "  ")


def _assembled(files: list[LayerFile]) -> Layers:
    return assemble(files, places.cache_dir(os.environ))


def _remark(rule: str, layers: Layers) -> str:
    return " (locked)" if rule in layers.floor else " (audit)" if rule in layers.audited else ""


def _lists(layers: Layers) -> dict[str, list[tuple[str, str]]]:
    """What the policy files add, each entry with its file."""
    paths = ("protected", "generated", "disposable")
    return {
        **{name: [pair for pair in layers.sets[name] if pair[1] != BUILT_IN] for name in paths},
        "never_saved": layers.sets["never-saved"],
        "disposable_targets": layers.disposable_targets,
        "exceptions": [(_exception(entry), origin) for entry, origin in layers.exceptions],
        "rewrites": list(layers.rewrites.items()),
        "grammars": list(layers.own_grammars.items()),
        "tools": [(" ".join(s.name or s.verbs), origin) for s, origin in layers.tools if origin != BUILT_IN],
        "lint": [(f"{key} {value}", origin) for key, pairs in layers.lint.items() for value, origin in pairs],
        "ignored": layers.ignored,
    }


def _report(layers: Layers, found: list[LayerFile]) -> dict[str, object]:
    return {
        "version": 1,
        "layers": [{"layer": s.layer, "path": s.path, "trusted": s.trusted} for s in found],
        "settings": {
            key: {"value": value, "source": origin} for key, (value, origin) in layers.settings.items()
        },
        "rules": [
            {
                "id": rule,
                "verdict": verdict,
                "source": origin,
                "locked": rule in layers.floor,
                "audited": rule in layers.audited,
            }
            for rule, (verdict, origin) in layers.verdicts.items()
        ],
        **{
            key: [{"value": value, "source": origin} for value, origin in pairs]
            for key, pairs in _lists(layers).items()
        },
    }


def _exception(entry: ExceptionDefinition) -> str:
    within = f" in {', '.join(entry.path)}" if entry.command and entry.path else ""
    within += f" on {', '.join(entry.target)}" if entry.target else ""
    within += f", for {entry.project}" if entry.project else ""
    return f"{entry.subject}{within}: from {', '.join(entry.names) or 'every rule'}"
