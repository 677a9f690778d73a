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
    HostSettings,
    Machine,
    SettingsError,
    delete,
    write,
    write_launcher,
)
from cmdguard._agent.install.doctor.registration import examine
from cmdguard._agent.install.launcher import launcher_path, unfit_to_share
from cmdguard._agent.install.machine import file_names, may_hold
from cmdguard._agent.process.compiling import compile_ahead
from cmdguard._core import platform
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
    hosts = [HOSTS[name] for name in names] or list(filter(machine.uses, HOSTS.values()))
    homeless = [host for host in hosts if not file_names(host, scope)]
    hosts = [host for host in hosts if host not in homeless]
    for host in homeless:
        click.echo(_no_place(host, scope), err=True)
    if homeless and not hosts:
        raise SystemExit(1)
    if not hosts:
        raise click.ClickException(f"No coding agent was found. Name one: --host {'|'.join(HOSTS)}")
    if managed and (weak := unfit_to_share()):
        needs = "A managed hook needs a cmdguard and a Python that only root can change and everyone can read"
        problem = f"{needs}, but one of them lies in {weak}. Nothing is written. The entry would be:"
        click.echo(printable(problem), err=True)
        for host in hosts:
            _register(host, machine, scope, dry_run=True)
        raise SystemExit(0 if dry_run else 1)
    if managed:
        os.umask(0o022)  # A host skips, silently, a file that its user cannot read.
    elif not dry_run:
        try:
            write_launcher(os.environ)
        except OSError as error:
            message = f"{launcher_path(os.environ)} cannot be written ({error.strerror})."
            raise click.ClickException(printable(message)) from error
    done = [_register(host, machine, scope, dry_run) for host in hosts]
    if not all(done):
        raise SystemExit(1)
    if not dry_run:
        compile_ahead(os.getcwd(), os.environ)
        click.echo("Restart the agent, and run `cmdguard doctor` to see the hook work.")


@_options
def uninstall(names: tuple[str, ...], user: bool, managed: bool, dry_run: bool) -> None:
    """Take the hook out of the hosts' settings."""
    scope, machine = _scope(names, user, managed), Machine.around(Path.cwd(), os.environ)
    owners = {
        path: host
        for host in reversed([HOSTS[name] for name in names or HOSTS])
        for path in reversed(machine.files(host, scope))
        if (path.suffix != ".toml" or host.layout == "tables") and may_hold(path)
    }
    done = [
        _change(host, path, machine, scope, HostSettings.without_guard, dry_run, adding=False)
        for path, host in reversed(owners.items())
        if dry_run or not _is_still_needed(host, path, machine, scope)
    ]
    if not done:
        hint = " For your own settings, add --user." if scope == "project" else ""
        click.echo(f"The hook is not in any {scope} settings.{hint}")
    if not all(done):
        raise SystemExit(1)


def _scope(names: tuple[str, ...], user: bool, managed: bool) -> str:
    if user and managed:
        raise click.UsageError("Choose one of --user and --managed.")
    if managed and platform.WINDOWS:
        raise click.UsageError("--managed is not available on Windows. Use --user.")
    scope = "managed" if managed else "user" if user else "project"
    for name in names:
        if not file_names(HOSTS[name], scope):
            raise click.UsageError(_no_place(HOSTS[name], scope))
    return scope


def _no_place(host: Host, scope: str) -> str:
    return f"{host.title} has no known place for {scope} hooks. Use --user."


def _register(host: Host, machine: Machine, scope: str, dry_run: bool) -> bool:
    target = machine.target(host, scope)
    ours = [target, *machine.companions(host, target)]
    pins = {machine.path(host, scope, host.pin[0]): host.pin[1]} if host.pin and scope == "managed" else {}

    def edit(settings: HostSettings) -> str:
        if settings.path in ours:
            settings = HostSettings.parse(
                host, settings.path, settings.with_guard(managed=scope == "managed")
            )
        return settings.with_setting_on(pins[settings.path]) if settings.path in pins else settings.text

    if not _change(host, target, machine, scope, edit, dry_run):
        return False
    done = [_change(host, path, machine, scope, edit, dry_run) for path in (*ours, *pins) if path != target]
    if host.next_step and scope != "managed":
        click.echo(f"  {host.next_step}")
    if host.cloud and scope == "project":
        click.echo(
            f"  Once committed, it can block each call of {host.cloud}, until cmdguard is installed there."
        )
        click.echo('  The one set-up step is under "Cloud agents" in docs/guide.md.')
    for check in examine(host, machine)[1]:
        if check.id in ("switched-off", "unknown-event", "wrong-file") and not dry_run:
            click.echo(printable(f"  {check.file}: {check.message} {check.fix}"), err=True)
    if platform.WINDOWS and not (host.windows.is_known or host.layout == "plugin"):
        click.echo(
            f"  The entry runs in PowerShell and Git Bash, but not in cmd, which {host.title} may use."
        )
        click.echo("  Have the agent run a command, and see that `cmdguard log` shows it.")
    return all(done) or host.layout == "script"  # The scripts for other events guard nothing.


def _is_still_needed(host: Host, path: Path, machine: Machine, scope: str) -> bool:
    """A plugin keeps its manifest while it holds hooks of the user's."""
    target = machine.target(host, scope)
    return bool(host.companions) and target.exists() and path in machine.companions(host, target)


def _change(
    host: Host,
    path: Path,
    machine: Machine,
    scope: str,
    edit: Callable[[HostSettings], str],
    dry_run: bool,
    adding: bool = True,
) -> bool:
    """Change one file, or say why not."""
    try:
        settings = HostSettings.read(host, path)
        text = edit(settings)
    except SettingsError as error:
        click.echo(printable(f"{host.title}: {path} was left alone: {error}."), err=True)
        return False
    is_script = adding and host.layout == "script"
    if text == settings.text and not (is_script and not os.access(path, os.X_OK)):
        click.echo(printable(f"{host.title}: {'already' if adding else 'no entry of ours'} in {path}"))
    elif dry_run:
        click.echo(printable(f"{host.title}: would change {path}"))
        _show(settings.text, text)
    else:
        try:
            if settings.holds_nothing(text) and not path.is_symlink():
                folder = machine.folder(host, scope)
                delete(path, folder if path.is_relative_to(folder) else machine.home)
            else:
                write(path, text)
                if is_script:
                    path.chmod(path.stat().st_mode | 0o111)
        except OSError as error:
            message = f"{host.title}: {path} cannot be written ({error.strerror}). It needs this change:"
            click.echo(printable(message), err=True)
            _show(settings.text, text)
            return False
        click.echo(printable(f"{host.title}: {'installed in' if adding else 'removed from'} {path}"))
    return True


def _show(old: str, new: str) -> None:
    """A new file in full, ready to be copied. A diff has no context, where there may be secrets."""
    diff = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""))[2:]
    for line in diff if old else new.splitlines():
        click.echo(printable(line.expandtabs(4)))
