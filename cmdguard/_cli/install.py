"""`cmdguard install` and `cmdguard uninstall`."""

from __future__ import annotations

import difflib
import os
from collections.abc import Callable
from pathlib import Path

import click

from cmdguard._agent.install import (
    HOSTS,
    Host,
    Machine,
    Settings,
    SettingsError,
    delete,
    write,
    write_launcher,
)
from cmdguard._agent.install.launcher import launcher_path, unfit_to_share
from cmdguard._agent.install.settings import may_hold_guard
from cmdguard._core.text import printable


def _options(command: Callable[..., None]) -> click.Command:
    hosts = click.Choice(list(HOSTS), case_sensitive=False)
    for option in (
        click.option("--dry-run", is_flag=True, help="Show the changes, and make none."),
        click.option("--managed", is_flag=True, help="For everyone on this machine. Needs root."),
        click.option("--user", is_flag=True, help="For all of your projects, not only this one."),
        click.option("--host", "names", type=hosts, multiple=True, help="This host only. May be repeated."),
    ):
        command = option(command)
    return click.command()(command)


@_options
def install(names: tuple[str, ...], user: bool, managed: bool, dry_run: bool) -> None:
    """Register the hook with the coding agents in use."""
    scope, machine = _scope(names, user, managed), Machine.around(Path.cwd(), os.environ)
    hosts = [HOSTS[name] for name in names] or [
        host for host in HOSTS.values() if machine.uses(host) and getattr(host, scope)
    ]
    if not hosts:
        raise click.ClickException(f"No coding agent was found. Name one: --host {'|'.join(HOSTS)}")
    if managed and (weak := unfit_to_share()):
        needs = "A managed hook needs a cmdguard and a Python that only root can change and everyone can read"
        problem = f"{needs}, but one of them lies in {weak}. Nothing is written. The entry would be:"
        click.echo(printable(problem), err=True)
        for host in hosts:
            _change(host, machine.target(host, scope), machine, scope, adding=True, dry_run=True)
        raise SystemExit(0 if dry_run else 1)
    if managed:
        os.umask(0o022)  # A host skips, silently, a file that its user cannot read.
    elif not dry_run:
        try:
            write_launcher(os.environ)
        except OSError as error:
            message = f"{launcher_path(os.environ)} cannot be written ({error.strerror})."
            raise click.ClickException(printable(message)) from error
    done = [_change(host, machine.target(host, scope), machine, scope, True, dry_run) for host in hosts]
    if not all(done):
        raise SystemExit(1)
    if not dry_run:
        click.echo("Restart the agent, and run `cmdguard doctor` to see the hook work.")


@_options
def uninstall(names: tuple[str, ...], user: bool, managed: bool, dry_run: bool) -> None:
    """Take the hook out of the hosts' settings."""
    scope, machine = _scope(names, user, managed), Machine.around(Path.cwd(), os.environ)
    done = [
        _change(host, path, machine, scope, adding=False, dry_run=dry_run)
        for host in map(HOSTS.__getitem__, names or HOSTS)
        for path in machine.files(host, scope)
        if path.suffix != ".toml" and may_hold_guard(path)
    ]
    if not done:
        hint = " For your own settings, add --user." * (scope == "project")
        click.echo(f"The hook is not in any {scope} settings.{hint}")
    if not all(done):
        raise SystemExit(1)


def _scope(names: tuple[str, ...], user: bool, managed: bool) -> str:
    if user and managed:
        raise click.UsageError("Choose one of --user and --managed.")
    for name in names:
        if managed and not HOSTS[name].managed:
            raise click.UsageError(f"{HOSTS[name].title} has no known place for managed hooks. Use --user.")
    return "managed" if managed else "user" if user else "project"


def _change(host: Host, path: Path, machine: Machine, scope: str, adding: bool, dry_run: bool) -> bool:
    """Change one file, or say why not."""
    try:
        settings = Settings.read(host, path)
        text = settings.with_guard(managed=scope == "managed") if adding else settings.without_guard()
    except SettingsError as error:
        click.echo(printable(f"{host.title}: {path} was left alone: {error}."), err=True)
        return False
    if text == settings.text:
        click.echo(printable(f"{host.title}: {'already' if adding else 'no entry of ours'} in {path}"))
    elif dry_run:
        click.echo(printable(f"{host.title}: would change {path}"))
        _show(settings.text, text)
    else:
        try:
            if settings.holds_nothing(text) and not path.is_symlink():
                delete(path, machine.folder(host, scope))
            else:
                write(path, text)
        except OSError as error:
            message = f"{host.title}: {path} cannot be written ({error.strerror}). It needs this change:"
            click.echo(printable(message), err=True)
            _show(settings.text, text)
            return False
        click.echo(printable(f"{host.title}: {'installed in' if adding else 'removed from'} {path}"))
    if adding and (step := host.managed_step if scope == "managed" else host.next_step):
        click.echo(f"  {step}")
    return True


def _show(old: str, new: str) -> None:
    """A new file in full, ready to be copied. A diff has no context, where there may be secrets."""
    diff = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""))[2:]
    for line in diff if old else new.splitlines():
        click.echo(printable(line.expandtabs(4)))
