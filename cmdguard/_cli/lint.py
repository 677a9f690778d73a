"""`cmdguard lint`."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import Path

import click

from cmdguard._agent.install import Machine
from cmdguard._ci import report
from cmdguard._ci.lint import FileResult, Options, baseline, lint_files, lint_stream, policy_of, start_afresh
from cmdguard._ci.lint.ignores import selects
from cmdguard._ci.lint.walk import FileWalk
from cmdguard._ci.report import how_many
from cmdguard._cli.common import Failure, policy_option
from cmdguard._core import places
from cmdguard._core.text import printable
from cmdguard._policy.explaining.message import in_general

format_option = click.option(
    "--format", "form", type=click.Choice(report.FORMATS), default="text", help="How to print findings."
)


def selectors(option: str, values: Iterable[str], rules: Collection[str]) -> list[str]:
    """The comma-separated selectors of an option, each of which must select some rule."""
    chosen = " ".join(values).lower().replace(",", " ").split()
    for selector in chosen:
        if not any(selects([selector], rule) for rule in rules):
            close = get_close_matches(selector, rules, 1)
            hint = f"Did you mean `{close[0]}`?" if close else "Give a rule's id or a pack's name."
            raise Failure(f"{option}: `{selector}` is no rule that this command checks. {hint}")
    return chosen


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(allow_dash=True, readable=False), metavar="[PATH]...")
@format_option
@click.option(
    "--select", multiple=True, metavar="RULES", help="Only these rules or packs, with commas between."
)
@click.option("--ignore", multiple=True, metavar="RULES", help="Not these rules or packs.")
@click.option("--exclude", multiple=True, metavar="PATTERNS", help="Skip paths that fit, as in .gitignore.")
@click.option(
    "--fail-on",
    type=click.Choice(["ask", "block", "never"]),
    default="ask",
    help="The mildest verdict that fails the run. By default any finding does.",
)
@click.option("--markdown", is_flag=True, help="Also lint shell fences in Markdown and agents' instructions.")
@click.option(
    "--stdin-filename", default="-", metavar="NAME", help="Read standard input as a file of this name."
)
@click.option(
    "--baseline",
    "baseline_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"The accepted findings. By default the project's {baseline.DEFAULT}.",
)
@click.option("--write-baseline", is_flag=True, help="Accept the present findings, and write the baseline.")
@policy_option
def lint(
    paths: tuple[str, ...],
    form: str,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    exclude: tuple[str, ...],
    fail_on: str,
    markdown: bool,
    stdin_filename: str,
    baseline_file: Path | None,
    write_baseline: bool,
    policy_file: str | None,
) -> None:
    """Find destructive commands in scripts, Dockerfiles, task runners' files and CI steps.

    PATH is a file, a folder, or - for standard input; by default the project. Exits with 0 when clean, 1 for
    findings, and 2 for a wrong call or an unreadable file.
    """
    project = Machine.around(Path.cwd(), os.environ).project
    # A file can silence the linter with a comment, so the project's policy needs no trust here.
    own = project / places.PROJECT_POLICY
    options = Options(str(project), policy_file or (str(own) if os.path.lexists(own) else None), markdown)
    start_afresh()
    policy = policy_of(options)
    chosen = selectors("--select", select, policy.ids_in_force("lint"))
    # As in ruff, a selection on the command line replaces the settings' own.
    ignored = [*selectors("--ignore", ignore, policy.rule_ids), *(() if chosen else policy.lint["ignore"])]

    def is_selected(rule: str) -> bool:
        return selects(chosen or ["*"], rule) and not selects(ignored, rule)

    if baseline_file and not write_baseline and not baseline_file.exists():
        raise Failure(f"There is no baseline {baseline_file}. Add --write-baseline to make it.")
    file = baseline_file or project / baseline.DEFAULT
    try:
        accepted = baseline.Baseline(file, project)
    except (OSError, ValueError, RecursionError) as error:
        raise Failure(
            f"Cannot read the baseline {file}: {error}. Repair it, or delete it and write it again."
        ) from None

    patterns = [*policy.lint["exclude"], *(part for value in exclude for part in value.split(","))]
    results = _run(options, paths or (os.path.relpath(project),), patterns, stdin_filename)
    linted = [result.path for result in results if result.reports is not None]
    errors = [(result.path, result.error) for result in results if result.error]
    found = [each for result in results for each in result.reports or () if is_selected(each.rule)]
    found.sort(key=lambda each: (each.path, each.line, each.column, each.rule))
    if write_baseline:
        try:
            accepted.write(found, linted, is_selected)
        except OSError as error:
            raise Failure(f"Cannot write the baseline {file}: {error.strerror}") from None
    new = [] if write_baseline else accepted.new(found)
    skipped = [(result.path, result.skipped) for result in results if result.skipped]
    report.show(new, form, project, lambda rule: in_general(policy.rule(rule).reason), errors, skipped)
    if form == "text":
        summary = f"{how_many(len(new), 'finding').capitalize()} in {how_many(len(linted), 'file')}"
        if len(new) < len(found):
            summary += f" ({len(found) - len(new):,} accepted in {os.path.relpath(file)})"
        if kinds := Counter(kind for _, kind in skipped):
            summary += "; skipped " + " and ".join(how_many(kinds[kind], kind) for kind in sorted(kinds))
        click.echo(report.inert(printable(f"{summary}.")))
    if not linted and not errors:
        click.echo("Warning: found no file of a kind that holds shell.", err=True)
    fails = any(fail_on in ("ask", each.verdict) for each in new)
    raise SystemExit(2 if errors else int(fails))


def _run(options: Options, paths: Iterable[str], exclude: list[str], stdin_name: str) -> list[FileResult]:
    results: list[FileResult] = []

    def unreadable(error: OSError) -> None:
        results.append(FileResult(error.filename, error=error.strerror or ""))

    try:
        walk = FileWalk(Path(options.project), exclude, unreadable)
    except (ValueError, re.error) as error:
        raise Failure(f"Cannot use an exclude pattern: {error}") from None
    targets: dict[str, tuple[str, bool]] = {}
    for path in dict.fromkeys(paths):
        absolute = Path(os.path.abspath(stdin_name if path == "-" else path))
        if path != "-" and os.path.isdir(path):
            for file in walk.below(absolute):
                targets.setdefault(
                    str(file), (str(file) if os.path.isabs(path) else os.path.relpath(file), False)
                )
        elif walk.is_excluded(absolute):
            continue
        elif path == "-":
            results.append(lint_stream(options, stdin_name, sys.stdin.buffer))
        else:
            targets[str(absolute)] = os.path.normpath(path), True
    work = lint_files(options, list(targets.values()))
    is_quiet = len(targets) < 50 or not sys.stderr.isatty()
    with click.progressbar(
        work, len(targets), "Linting", hidden=is_quiet, show_pos=True, file=sys.stderr
    ) as bar:
        results += bar
    return results
