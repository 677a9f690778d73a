"""`cmdguard doctor`."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from cmdguard import _policy
from cmdguard._agent.install import HOSTS, Machine
from cmdguard._agent.install.doctor.findings import Check
from cmdguard._agent.install.doctor.installation import check_launcher, check_state
from cmdguard._agent.install.doctor.probes import probe, probe_undo
from cmdguard._agent.install.doctor.registration import examine
from cmdguard._agent.install.entries import entry_format, is_our_own
from cmdguard._core import places
from cmdguard._core.text import counted, printable
from cmdguard._policy.loading import sources
from cmdguard._policy.loading.layers import assemble

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@click.command()
@click.option(
    "--host",
    "names",
    type=click.Choice(list(HOSTS), case_sensitive=False),
    multiple=True,
    help="This host only. May be repeated.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def doctor(names: tuple[str, ...], as_json: bool) -> None:
    """Check each host's settings, and send test events through the hook that they register."""
    results = list(dict.fromkeys(_diagnose(Machine.around(Path.cwd(), os.environ), names)))
    healthy = all(check.status != "error" for _, check in results)
    if as_json:
        checks = [{"host": host, **check._asdict()} for host, check in results]
        click.echo(json.dumps({"version": 1, "ok": healthy, "checks": checks}, indent=2))
    else:
        _print(results)
    raise SystemExit(0 if healthy else 1)


def _diagnose(machine: Machine, names: tuple[str, ...]) -> Iterator[tuple[str | None, Check]]:
    enforcing = closed = saves = True
    try:
        policy = _policy.load(str(machine.project), machine.environ)
    except _policy.PolicyError as error:
        yield None, Check("policy", "error", f"The policy does not load: {error}", "Correct that file.")
    else:
        enforcing, closed = policy.mode == "enforce", policy.on_error != "allow"
        saves = policy.settings.checkpoints_enabled
        yield (
            None,
            Check("policy", "ok", f"The policy loads: mode {policy.mode}, on_error {policy.on_error}."),
        )
        files = sources(str(machine.project), machine.environ)
        if ignored := assemble(files, places.cache_dir(machine.environ)).ignored:
            message = f"{len(ignored)} part(s) of the policy are ignored, such as {ignored[0][0]}."
            yield (
                None,
                Check(
                    "policy",
                    "warning",
                    message,
                    "See `cmdguard policy`, and `cmdguard trust`.",
                    ignored[0][1],
                ),
            )
    if not saves:
        message = "The policy switches checkpoints off, so nothing can be undone."
        yield None, Check("undo", "warning", message, "Take `enabled` out of its `[checkpoints]`.")
    yield from ((None, check) for check in check_state(machine))
    examined = [(HOSTS[name], *examine(HOSTS[name], machine)) for name in names or HOSTS]
    entries = [entry for _, live, _ in examined for entry in live]
    if not entries:
        yield None, Check("not-installed", "error", "No hook guards this project.", "Run `cmdguard install`.")
    if any(entry.scope != "managed" and entry_format(entry.hook.command) for entry in entries):
        yield from ((None, check) for check in check_launcher(machine))
    for host, live, checks in examined:
        for command, path in {entry.hook.command: entry.settings.path for entry in live}.items():
            if not is_our_own(command):
                continue
            probes = list(probe(host, command, machine, enforcing=enforcing, closed=closed))
            if saves and all(check.status != "error" for check in probes):
                probes.append(probe_undo(host, command, machine))
            checks += [check._replace(file=str(path)) for check in probes]
        yield from ((host.name, check) for check in checks)


def _print(results: list[tuple[str | None, Check]]) -> None:
    heading = ""
    for host, check in results:
        title = HOSTS[host].title if host else "cmdguard"
        if heading != (heading := f"{title}: {check.file}" if check.file else title):
            click.secho(printable(heading), bold=True)
        status = click.style(f"{check.status:7}", fg=_COLOURS[check.status])
        click.echo(f"  {status}  " + printable(check.message, keep="\n").replace("\n", "\n" + " " * 11))
        if check.fix:
            click.echo(f"{'':11}Fix: {printable(check.fix)}")
    counts = Counter(check.status for _, check in results)
    if errors := counts["error"]:
        click.echo(f"{counted(errors, 'problem')} to fix.")
    elif warnings := counts["warning"]:
        click.echo(f"The hook answers, but see the {counted(warnings, 'warning')} above.")
    else:
        click.echo("The hook works.")
