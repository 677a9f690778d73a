"""`cmdguard diff`."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

import click

from cmdguard._ci import report
from cmdguard._ci.diff import RULES, judge
from cmdguard._ci.diff.trees import DiffError, Trees
from cmdguard._ci.lint.ignores import selects
from cmdguard._cli.common import Failure
from cmdguard._cli.lint import format_option, selectors
from cmdguard._core.text import printable


@click.command()
@click.argument("base", required=False)
@click.option("--staged", is_flag=True, help="Judge what is staged. BASE is then HEAD by default.")
@click.option("--regenerate", is_flag=True, help="Run the policy's generating commands in a scratch copy.")
@click.option("--ignore", multiple=True, metavar="RULES", help="Not these checks, with commas between.")
@format_option
def diff(base: str | None, staged: bool, regenerate: bool, ignore: tuple[str, ...], form: str) -> None:
    """Fail a change that edits an old migration, edits a lockfile by hand, or loosens the guard.

    The change is all since the branch left BASE, committed or not, and the policy is BASE's. Exits with 0
    when clean, 1 for findings, and 2 if the change cannot be judged.
    """
    if base is None and not staged:
        raise click.UsageError("Give a BASE, such as origin/main, or --staged.")
    ignored = selectors("--ignore", ignore, RULES)

    def note(rule: str, text: str) -> None:
        if not selects(ignored, rule):
            click.echo(report.inert(printable(f"Note: {text}")), err=True)

    try:
        with tempfile.TemporaryDirectory(prefix="cmdguard-", ignore_cleanup_errors=True) as scratch:
            repository = Trees(Path(scratch).resolve())
            judged = sorted(judge(repository, base, staged=staged, regenerate=regenerate, note=note))
    except DiffError as error:
        if error.args[1:]:
            click.echo(report.inert(printable(error.args[1], keep="\n\t")), err=True)
        raise Failure(report.inert(error.args[0])) from None
    found = [
        each._replace(path=os.path.relpath(repository.root / each.path))
        for each in judged
        if not selects(ignored, each.rule)
    ]
    report.show(found, form, repository.root, lambda rule: RULES[rule].description)
    if form == "text":
        click.echo(f"{report.how_many(len(found), 'finding').capitalize()} in the change.")
    raise SystemExit(int(bool(found)))
