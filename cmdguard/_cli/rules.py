"""`cmdguard rules`."""

from __future__ import annotations

import os

import click

from cmdguard import _policy
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._cli.common import Failure, coloured, json_option, policy_option, say, say_json
from cmdguard._core import places
from cmdguard._core.schema import SchemaError
from cmdguard._core.text import excerpt, printable
from cmdguard._library import action_in
from cmdguard._policy.explaining.message import in_general
from cmdguard._policy.judge import judge
from cmdguard._policy.loading import sources
from cmdguard._policy.loading.definitions import BUILT_IN, RuleDefinition
from cmdguard._policy.loading.layers import Layers, assemble, pack_of

_SCOPES: dict[tuple[str, ...], str] = {("hook",): "; not in the linter", ("lint",): "; only in the linter"}
_PREFACE = """\
# Rules

<!-- Made from rules/*.toml by: cmdguard rules --markdown > docs/rules.md -->

`ask` and `block` both stop a command. A [policy](policy.md) can change the verdict of any rule or pack,
and turns the opt-in packs on. Each rule holds however the command is reached, not only as its examples
spell it.

The test suite runs every example in a project where `src/main.py` has uncommitted changes, `notes/` is
untracked, `data/app.db` and `.env` are ignored, `linked-docs` is a link out of the project, and all else
is committed."""


def _complete(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return [name for name in ("test", *Layers().rules) if name.startswith(start)]


@click.command()
@click.argument("name", required=False, metavar="[ID | PACK | test]", shell_complete=_complete)
@policy_option
@json_option
@click.option("--markdown", is_flag=True, help="Print the built-in rules as a manual page.")
def rules(name: str | None, policy_file: str | None, as_json: bool, markdown: bool) -> None:
    """List the rules, show one, or test your own.

    `cmdguard rules test` judges, in this folder, the examples of each rule that a policy file defines.
    """
    if markdown:
        click.echo(_markdown(Layers()))
        return
    layers = assemble(sources(os.getcwd(), os.environ, policy_file), places.cache_dir(os.environ))
    if name == "test":
        raise SystemExit(_test(layers, policy_file, as_json))
    try:
        chosen = layers.named(name, "") if name else list(layers.rules)
    except SchemaError as error:
        raise Failure(str(error)) from None
    if as_json:
        say_json({"version": 1, "rules": [_described(layers, rule_id) for rule_id in chosen]})
    elif name in layers.rules:
        _show(layers.rules[chosen[0]], layers.verdicts[chosen[0]][0])
    else:
        width = max(map(len, chosen))
        for rule in (layers.rules[rule_id] for rule_id in chosen):
            verdict = layers.verdicts[rule.id][0]
            shown = coloured("off" if verdict == "allow" else verdict, 5)
            click.echo(f"{rule.id:{width}}  {shown}  {excerpt(in_general(rule.reason), 100)}")


def _described(layers: Layers, rule_id: str) -> dict[str, object]:
    rule = layers.rules[rule_id]
    return {
        "id": rule_id,
        "pack": pack_of(rule_id),
        "verdict": layers.verdicts[rule_id][0],
        "source": rule.origin,
        "reason": rule.reason,
        "instead": rule.instead,
        "scope": rule.scope,
        "stops": rule.stops,
        "allows": rule.allows,
    }


def _examples(rule: RuleDefinition) -> dict[str, tuple[str, ...]]:
    return {kind: lines for kind, lines in (("stops", rule.stops), ("allows", rule.allows)) if lines}


def _show(rule: RuleDefinition, verdict: str) -> None:
    click.echo(f"{rule.id}  {coloured(verdict)}  ({printable(rule.origin)})")
    say(in_general(rule.reason) + (f"\nInstead: {in_general(rule.instead)}" if rule.instead else ""))
    for title, commands in _examples(rule).items():
        click.echo(f"\n{title.capitalize()}:")
        say("\n".join(commands), "  ")


def _test(layers: Layers, policy_file: str | None, as_json: bool) -> int:
    policy = _policy.load(os.getcwd(), os.environ, policy_file)
    own = [rule for rule in layers.rules.values() if rule.origin != BUILT_IN]
    examples = [
        (rule, kind, command) for rule in own for kind, lines in _examples(rule).items() for command in lines
    ]
    failures = []
    for rule, kind, command in examples:
        action = action_in(command, ".")._replace(is_lint="hook" not in rule.scope)
        fired = list(dict.fromkeys(finding.rule for finding in judge(action, policy, disk_facts()).findings))
        if rule.id not in fired if kind == "stops" else fired:
            problem = (
                "is not stopped by this rule" if kind == "stops" else f"is stopped by {', '.join(fired)}"
            )
            failures.append({"rule": rule.id, "command": command, "problem": problem})
    if as_json:
        say_json({"version": 1, "examples": len(examples), "failures": failures})
        return int(bool(failures))
    for failure in failures:
        say("FAIL {rule}: `{command}` {problem}".format_map(failure))
    for rule in own:
        if not rule.stops:
            click.echo(f"note {rule.id}: it has no `stops` example")
    click.echo(
        f"{len(examples) - len(failures)} of {len(examples)} examples pass, in {len(own)} of your own rules."
    )
    return int(bool(failures))


def _markdown(layers: Layers) -> str:
    blocks = [_PREFACE]
    for name, pack in layers.packs.items():
        blocks += [f"## {name} (opt-in)" if pack.opt_in else f"## {name}", pack.summary]
        for rule in (layers.rules[rule_id] for rule_id in layers.named(name, "")):
            where = _SCOPES.get(rule.scope, "")
            blocks.append(f"### {rule.id}")
            blocks.append(f"**{rule.verdict}**{where}. {in_general(rule.reason)} {in_general(rule.instead)}")
            examples = [line for kind, lines in _examples(rule).items() for line in (f"# {kind}", *lines)]
            blocks.append("\n".join(["```text", *examples, "```"]))
    return "\n\n".join(blocks)
