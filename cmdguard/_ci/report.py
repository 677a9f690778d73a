"""Findings as text, JSON, SARIF and GitHub annotations, for `lint` and `diff`."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import east_asian_width
from urllib.parse import quote

import click

from cmdguard._core import places
from cmdguard._core.text import counted, excerpt, printable

FORMATS = ("text", "json", "sarif", "github")
_LEVELS = {"block": "error", "ask": "warning"}
_WIDEST = 160
_LONGEST_DESCRIPTION = 1_000  # GitHub takes 1,024 characters.
_COMMAND_MARK = re.compile(r"#(?=#\w*\[)")


class Report(NamedTuple):
    """Lines and columns count characters from 1, and the end is just past the command."""

    path: str
    rule: str
    verdict: str
    message: str
    fix: str
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1
    command: str = ""
    source_line: str = ""

    @property
    def fingerprint(self) -> str:
        """It stays the same when the command moves or is wrapped anew."""
        words = (self.command if self.command[1:] else self.source_line).replace("\\\n", " ").split()
        return hashlib.sha256(ascii([self.rule, *words]).encode()).hexdigest()[:16]


def show(
    reports: Sequence[Report],
    form: str,
    root: Path,
    describe: Callable[[str], str],
    errors: Sequence[tuple[str, str]] = (),
    skipped: Sequence[tuple[str, str]] = (),
) -> None:
    """`root` is the repository's, and `describe` says what a rule is about.

    `errors` and `skipped` are files that could not be read or were passed over, each with the cause.
    """
    if form in ("sarif", "github"):
        reports = [report._replace(path=_from_root(report.path, root)) for report in reports]
    for path, cause in errors:
        click.echo(inert(printable(f"Error: cannot read {path}: {cause}")), err=True)
    if form == "json":
        findings = [dict(zip(Report._fields[:-1], report, strict=False)) for report in reports]
        problems = [{"path": path, "message": cause} for path, cause in errors]
        passed = [{"path": path, "reason": reason} for path, reason in skipped]
        click.echo(_json({"version": 1, "findings": findings, "errors": problems, "skipped": passed}))
    elif form == "sarif":
        click.echo(_json(_sarif(reports, errors, describe)))
    else:
        for report in reports:
            click.echo(_annotation(report) if form == "github" else _text(report))


def _from_root(path: str, root: Path) -> str:
    """GitHub looks for a file from the top of the repository, wherever the step ran."""
    if path == "-":
        return path
    file = Path(os.path.abspath(path))
    real, top = file.parent.resolve() / file.name, root.resolve()
    return real.relative_to(top).as_posix() if real.is_relative_to(top) else str(file)


def _json(data: object) -> str:
    return _COMMAND_MARK.sub(r"\\u0023", json.dumps(data, indent=2))


def how_many(count: int, noun: str) -> str:
    return counted(count, noun) if count else f"no {noun}s"


def inert(text: str) -> str:
    """CI runners obey `::` at the start of a line, and `##[`, `##vso[` or `##teamcity[` anywhere in one."""
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1\\x3a", _COMMAND_MARK.sub(r"\\x23", text))


def _text(report: Report) -> str:
    colour = "red" if report.verdict == "block" else "yellow"
    place = f"{report.path}:{report.line}:{report.column}:" if report.source_line else f"{report.path}:"
    place = f"./{place}" if place.lstrip().startswith(("::", "##")) else place
    rule = click.style(f"{report.verdict} [{report.rule}]", fg=colour, bold=True)
    lines = [f"{click.style(printable(place), bold=True)} {rule} {printable(report.message)}"]
    margin = " " * len(str(report.line))
    if line := report.source_line:
        start = report.column - 1
        left = start - _WIDEST // 4 if start > _WIDEST // 2 else 0
        end = min(report.end_column - 1 if report.end_line == report.line else len(line), left + _WIDEST)
        parts = line[left:start], line[start:end], line[end : left + _WIDEST]
        before, marked, after = (inert(printable(part.replace("\t", "    "))) for part in parts)
        before, after = f"...{before}" if left else before, f"{after}..." if line[left + _WIDEST :] else after
        carets = click.style("^" * max(_width(marked), 1), fg=colour, bold=True)
        lines += [f" {report.line} | {before}{marked}{after}", f" {margin} | {' ' * _width(before)}{carets}"]
    if report.fix:
        lines.append(f" {margin} = fix: {printable(report.fix)}")
    return inert("\n".join([*lines, ""]))


def _width(text: str) -> int:
    return sum(1 + (east_asian_width(character) in "WF") for character in text)


def _annotation(report: Report) -> str:
    def escaped(text: str, special: str = "%") -> str:
        return "".join(
            [f"%{ord(c):02X}" if c in special else c for c in _COMMAND_MARK.sub("# ", printable(text))]
        )

    place = f"file={escaped(report.path, '%:,')},line={report.line},endLine={report.end_line}"
    if report.line == report.end_line:  # GitHub takes columns only within one line.
        place += f",col={report.column},endColumn={report.end_column}"
    title = escaped(f"cmdguard ({report.rule})", "%:,")
    message = f"{escaped(report.message)}%0A{escaped(report.fix)}"
    return f"::{_LEVELS[report.verdict]} {place},title={title}::{message}"


def _sarif_rule(report: Report, description: str) -> dict[str, Any]:
    return {
        "id": report.rule,
        "shortDescription": {"text": excerpt(description, _LONGEST_DESCRIPTION)},
        "fullDescription": {"text": excerpt(f"{description} {report.fix}".strip(), _LONGEST_DESCRIPTION)},
        "help": {"text": report.fix or description},
        "defaultConfiguration": {"level": _LEVELS[report.verdict]},
    }


def _sarif(
    reports: Sequence[Report], errors: Sequence[tuple[str, str]], describe: Callable[[str], str]
) -> dict[str, Any]:
    examples = {report.rule: report for report in reports}
    rules = [_sarif_rule(report, describe(rule) or rule) for rule, report in examples.items()]
    seen: Counter[tuple[str, str]] = Counter()
    results = []
    for report in reports:
        seen[key := (report.path, report.fingerprint)] += 1
        uri = Path(report.path).as_uri() if os.path.isabs(report.path) else quote(os.fsencode(report.path))
        region = {
            "startLine": report.line,
            "startColumn": report.column,
            "endLine": report.end_line,
            "endColumn": report.end_column,
        }
        results.append(
            {
                "ruleId": report.rule,
                "level": _LEVELS[report.verdict],
                "message": {"text": f"{report.message} {report.fix}".strip()},
                "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
                "partialFingerprints": {"cmdguard/v1": f"{key[1]}:{seen[key]}"},
            }
        )
    notes = [{"level": "error", "message": {"text": printable(f"{path}: {cause}")}} for path, cause in errors]
    run = {
        "tool": {"driver": {"name": "cmdguard", "version": places.RELEASE, "rules": rules}},
        "invocations": [{"executionSuccessful": not errors, "toolExecutionNotifications": notes}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
