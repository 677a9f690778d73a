"""`cmdguard explain`."""

from __future__ import annotations

import os
import shlex
import unicodedata
from collections import defaultdict

import click

from cmdguard import _policy
from cmdguard._agent.session.lifting import may_be_lifted
from cmdguard._agent.session.lifting.loss import loss_of
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._cli.common import (
    coloured,
    cwd_option,
    json_option,
    judged,
    policy_option,
    say_findings,
    say_json,
    shell_option,
    verdict_object,
)
from cmdguard._core.model import Action, Command, Decision, Effect, File, Flow, GitEffect, Operation, Site
from cmdguard._core.text import excerpt, printable
from cmdguard._core.values import Value, shown
from cmdguard._policy.explaining.message import headline
from cmdguard._policy.matching.labels import Labels

_MARGIN = 60


@click.command()
@click.argument("command")
@cwd_option
@shell_option
@policy_option
@json_option
def explain(command: str, cwd: str, shell: str, policy_file: str | None, as_json: bool) -> None:
    """Show what a command would run, and why it passes or not.

    Quote COMMAND as one argument, or give - to read it from standard input. Nothing is run.
    """
    action, decision = judged(command, cwd, policy_file, shell)
    lift = _lift(action, decision, policy_file)
    if as_json:
        calls = dict.fromkeys(
            (
                tuple(map(shown, call.argv)),
                tuple(site.via for site in call.site.chain() if site.via),
                call.site,
            )
            for call in decision.calls
        )
        listed = [{"argv": argv, "via": via} for argv, via, _ in calls]
        say_json(verdict_object(action, decision) | {"calls": listed, "lift": lift})
    else:
        _Tree(decision).draw()
        for finding in headline(decision):
            click.echo()
            say_findings([finding._asdict()])
            _underline(finding.site, action.command)
        if not decision.findings:
            click.echo(coloured("allow"))
        if lift:
            click.echo("\n" + printable(lift))
    raise SystemExit(int(decision.verdict != "allow"))


def _lift(action: Action, decision: Decision, policy_file: str | None) -> str | None:
    """When the hook would let the stop pass. Only a session can tell whose work something is."""
    policy = _policy.load(action.cwd, os.environ, policy_file)
    if not may_be_lifted(decision, policy):
        return None
    labels = Labels(action, policy, disk_facts(), local=True)
    loss, lifts_all = loss_of(decision, policy, labels), policy.settings.checkpoints_lifts == "all"
    if loss is None or not (loss.is_certain or lifts_all):
        return None
    if not (summary := loss.summary(labels)):
        return "The hook would let this pass, since it loses nothing."
    if lifts_all or not (loss.paths or loss.stashes or loss.discarded_commits):
        return f"The hook would let this pass, once it has saved {summary}."
    return f"The hook would let this pass only if what it loses is the agent's own work: {summary}."


class _Tree:
    def __init__(self, decision: Decision) -> None:
        self._children: dict[Site | None, dict[Site, None]] = defaultdict(dict)
        self._calls: dict[Site, dict[str, None]] = defaultdict(dict)
        self._notes: dict[Site, dict[str, None]] = defaultdict(dict)
        for call in decision.calls:
            self._add(call.site, self._calls, excerpt(" ".join(map(_word, call.argv)), 160))
        for effect, site in decision.effects:
            if not isinstance(effect, Command | GitEffect):
                self._add(site, self._notes, click.style(printable(_described(effect)), fg="cyan"))
        for finding in decision.findings:
            self._add(finding.site, self._notes, f"{coloured(finding.verdict)} {finding.rule}")

    def _add(self, site: Site, table: dict[Site, dict[str, None]], text: str) -> None:
        table[site][text] = None
        for step in site.chain():
            self._children[step.parent][step] = None

    def draw(self, parent: Site | None = None, indent: str = "") -> None:
        sites = list(self._children[parent])
        for site in sites:
            is_last = site is sites[-1]
            branch, below = ("", "") if parent is None else ("└─ ", "   ") if is_last else ("├─ ", "│  ")
            first, *others = self._calls[site] or [excerpt(site.text)]
            how = [f"via {excerpt(site.via, 40)}"] if site.via else []
            if site.file:
                how.append(f"{printable(site.file)}:{site.line}")
            click.echo(
                indent + branch + first + (click.style(f"  ({', '.join(how)})", dim=True) if how else "")
            )
            for other in others:
                click.echo(indent + below + other)
            for note in self._notes[site]:
                click.echo(f"{indent}{below}{'│' if self._children[site] else ' '} {note}")
            self.draw(site, indent + below)


def _word(value: Value) -> str:
    return shlex.quote(shown(value)) if all(piece.kind == "text" for piece in value) else shown(value)


def _described(effect: Effect) -> str:
    if isinstance(effect, File):
        target = effect.location
        reach = (
            "what a search finds in "
            if target.filter
            else {"tree": "the tree ", "contents": "all in "}.get(target.extent, "")
        )
        where = {"local": "", "ssh": " on another host", "container": " in a container"}[target.machine]
        condition = {"": "", "empty-variable": " if {} is empty", "failed-cd": " if `{}` fails"}[
            effect.assuming
        ]
        return f"{effect.op} {reach}{target.path}{where}{condition.format(excerpt(effect.culprit))}"
    if isinstance(effect, Flow):
        return f"run {effect.origin} text as code"
    name, detail = effect[:2]
    return (
        f"{name} {excerpt(str(detail))}".strip()
        if isinstance(effect, Operation)
        else f"{name}: {excerpt(str(detail))}"
    )


def _underline(site: Site, command: str) -> None:
    """Mark the offending span in the command, as narrowly as it can be found there."""
    start, end = 0, 0
    for step in site.chain():
        if step.source == command:
            start, end = step.start, step.end
        elif not step.file and step.text and command.count(step.source, start, end) == 1:
            offset = command.index(step.source, start, end)
            start, end = offset + step.start, offset + step.end
    line_start, line_end = command.rfind("\n", 0, start) + 1, (command + "\n").index("\n", start)
    end = min(end, line_end, start + 2 * _MARGIN)
    before = printable(command[max(line_start, start - _MARGIN) : start].replace("\t", " "))
    span = printable(command[start:end].replace("\t", " "))
    click.echo(f"\n    {before}{span}{printable(command[end : min(line_end, end + _MARGIN)])}")
    click.echo("    " + " " * _width(before) + click.style("^" * max(_width(span), 1), fg="red"))


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
