"""Findings as text, JSON, SARIF and GitHub annotations, for `lint` and `diff`."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import east_asian_width
from urllib.parse import quote

import click

from cmdguard._core.text import printable

FORMATS = ("text", "json", "sarif", "github")
_LEVELS = {"block": "error", "ask": "warning"}
_WIDEST = 160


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


def show(reports: Sequence[Report], form: str, errors: Sequence[tuple[str, str]] = ()) -> None:
    """`errors` are the files that could not be read, each with the cause."""
    for path, cause in errors:
        click.echo(printable(f"Error: cannot read {path}: {cause}"), err=True)
    if form == "json":
        findings = [dict(zip(Report._fields[:-1], report, strict=False)) for report in reports]
        problems = [{"path": path, "message": cause} for path, cause in errors]
        click.echo(json.dumps({"version": 1, "findings": findings, "errors": problems}, indent=2))
    elif form == "sarif":
        click.echo(json.dumps(_sarif(reports, errors), indent=2))
    else:
        for report in reports:
            click.echo(_annotation(report) if form == "github" else _text(report))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count > 1)}" if count else f"no {noun}s"


def _text(report: Report) -> str:
    colour = "red" if report.verdict == "block" else "yellow"
    place = f"{report.path}:{report.line}:{report.column}:" if report.source_line else f"{report.path}:"
    rule = click.style(f"{report.verdict} [{report.rule}]", fg=colour, bold=True)
    lines = [f"{click.style(printable(place), bold=True)} {rule} {printable(report.message)}"]
    margin = " " * len(str(report.line))
    if line := report.source_line:
        start = report.column - 1
        left = start - _WIDEST // 4 if start > _WIDEST // 2 else 0
        end = min(report.end_column - 1 if report.end_line == report.line else len(line), left + _WIDEST)
        parts = line[left:start], line[start:end], line[end : left + _WIDEST]
        before, marked, after = (printable(part.replace("\t", "    ")) for part in parts)
        before, after = "..." * bool(left) + before, after + "..." * (len(line) > left + _WIDEST)
        carets = click.style("^" * max(_width(marked), 1), fg=colour, bold=True)
        lines += [f" {report.line} | {before}{marked}{after}", f" {margin} | {' ' * _width(before)}{carets}"]
    return "\n".join([*lines, *([f" {margin} = fix: {printable(report.fix)}"] if report.fix else []), ""])


def _width(text: str) -> int:
    return sum(1 + (east_asian_width(character) in "WF") for character in text)


def _annotation(report: Report) -> str:
    def escaped(text: str, special: str = "%") -> str:
        return "".join([f"%{ord(c):02X}" if c in special else c for c in printable(text)])

    place = f"file={escaped(report.path, '%:,')},line={report.line},endLine={report.end_line}"
    if report.line == report.end_line:  # GitHub takes columns only within one line.
        place += f",col={report.column},endColumn={report.end_column}"
    title = escaped(f"cmdguard ({report.rule})", "%:,")
    message = f"{escaped(report.message)}%0A{escaped(report.fix)}"
    return f"::{_LEVELS[report.verdict]} {place},title={title}::{message}"


def _sarif(reports: Sequence[Report], errors: Sequence[tuple[str, str]]) -> dict[str, Any]:
    rules = {report.rule: {"id": report.rule, "help": {"text": report.fix}} for report in reports}
    seen: Counter[tuple[str, str]] = Counter()
    results = []
    for report in reports:
        seen[key := (report.path, report.fingerprint)] += 1
        uri = Path(report.path).as_uri() if os.path.isabs(report.path) else quote(os.fsencode(report.path))
        region = dict(zip(("startLine", "startColumn", "endLine", "endColumn"), report[5:9], strict=True))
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
        "tool": {"driver": {"name": "cmdguard", "version": version("cmdguard"), "rules": [*rules.values()]}},
        "invocations": [{"executionSuccessful": not errors, "toolExecutionNotifications": notes}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
