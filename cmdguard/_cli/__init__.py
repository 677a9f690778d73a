"""The command line. Exit 0 for allow, 1 for a stop, and 2 for a wrong call or a failure."""

from __future__ import annotations

import gc
import importlib
import io
import sys
from typing import Any

import click
from click.shell_completion import get_completion_class

from cmdguard._cli.common import Failure
from cmdguard._policy import PolicyError

# Each command's module is imported only if it is used.
_MODULES = {
    "check": "check",
    "explain": "explain",
    "trial": "trial",
    "install": "install",
    "uninstall": "install",
    "doctor": "doctor",
    "resident": "resident",
    "lint": "lint",
    "diff": "diff",
    "rules": "rules",
    "init": "policy",
    "policy": "policy",
    "trust": "policy",
    "log": "log",
    "why": "why",
    "replay": "replay",
    "allow": "allow",
    "undo": "undo",
    "status": "status",
    "history": "history",
    "browse": "browse",
    "checkpoints": "checkpoints",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_MODULES, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return self.commands.get(cmd_name)
        command: click.Command = getattr(
            importlib.import_module(f"{__name__}.{_MODULES[cmd_name]}"), cmd_name
        )
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except (PolicyError, OSError) as error:
            raise Failure(str(error)) from None
        except Exception as error:
            raise Failure(f"cmdguard failed: {type(error).__name__}: {error}") from error


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="cmdguard", message="cmdguard %(version)s")
def cli() -> None:
    """Stop a coding agent's destructive commands before they run."""
    gc.set_threshold(100_000)  # A long script makes millions of small tuples, and almost no cycles.


@cli.command()
def hook() -> None:
    """Answer one event of a host's, read from standard input."""
    from cmdguard import _hook

    _hook.main()


@cli.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), metavar="{bash|zsh|fish}")
def completion(shell: str) -> None:
    """Print a completion script for a shell.

    In ~/.bashrc, for example: eval "$(cmdguard completion bash)"
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(cli, {}, "cmdguard", "_CMDGUARD_COMPLETE").source())


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    cli(prog_name="cmdguard")
