"""`cmdguard replay`."""

from __future__ import annotations

import functools
import os
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import click

from cmdguard import _policy
from cmdguard._agent.audit.reading import moment, subject
from cmdguard._agent.audit.records import LogLine
from cmdguard._agent.audit.replay import replayed
from cmdguard._cli.common import coloured, json_option, page, policy_option, say_json, since_option
from cmdguard._cli.log import fleet_options, grouped, groups_of, local_time, logged, whose
from cmdguard._core.text import counted, excerpt


class _Difference(NamedTuple):
    """A call whose verdict would change, or may."""

    record: LogLine  # With the rules that it would meet now, or else those that it met.
    now: str
    lacks: str

    @property
    def changes(self) -> bool:
        return self.now != self.record["verdict"]

    def as_json(self) -> dict[str, object]:
        record = self.record
        call = {key: record.get(key, "") for key in ("time", "user", "machine", "call", "cwd", "rules")}
        verdicts = {
            "was": record["verdict"],
            "now": self.now,
            "complete": not self.lacks,
            "lacks": self.lacks,
        }
        return {**call, "command": subject(record), **verdicts}

    def as_line(self, is_own: bool) -> str:
        record = self.record
        notes = [*record["rules"], *([f"the log lacks {self.lacks}"] if self.lacks else [])]
        return "  ".join(
            [
                local_time(record),
                *([] if is_own else [f"{whose(record):16}"]),
                f"{coloured(record['verdict'], 5)} -> {coloured(self.now if self.changes else '?', 5)}",
                excerpt(subject(record), 90),
                f"[{excerpt(', '.join(notes), 200)}]",
            ]
        )


@click.command()
@since_option
@policy_option
@fleet_options
@json_option
def replay(
    since: datetime | None,
    policy_file: str | None,
    sources: tuple[str, ...],
    more_sources: tuple[str, ...],
    by: str | None,
    as_json: bool,
) -> None:
    """Judge the logged calls again, and show those whose verdict would change.

    Each is judged on the facts that were recorded with it, under today's policy or a proposed one.
    Nothing is run. Exits with 1 if a verdict would change, or if the log cannot tell whether it would.
    """
    environ = dict(os.environ)
    policy_in = functools.lru_cache(32)(lambda project: _policy.load(project, environ, policy_file))
    policy_in(os.getcwd())
    built_in = _policy.of_sources([], environ)
    total, found = 0, []
    for record in logged(sources, more_sources, since):
        if "error" in record or "act" in record:
            continue  # It was never judged.
        total += 1
        project = os.getcwd() if policy_file else record.get("project") or record["cwd"]
        decision, lacks = replayed(record, policy_in(project), built_in)
        if lacks or decision.verdict != record["verdict"]:
            record["rules"] = list(dict.fromkeys(each.rule for each in decision.findings)) or record["rules"]
            record.pop("facts", None)
            found.append(_Difference(record, decision.verdict, lacks))
    found.sort(key=lambda each: moment(each.record))
    if as_json:
        say_json(_report(found, total, by))
    else:
        page(_lines(found, total, by, is_own=not sources))
    raise SystemExit(int(bool(found)))


def _counted_by(found: list[_Difference], field: str) -> dict[str, int]:
    names = Counter(name for each in found if each.changes for name in groups_of(each.record, field))
    return dict(names.most_common())


def _report(found: list[_Difference], total: int, by: str | None) -> dict[str, object]:
    return {
        "version": 1,
        "replayed": total,
        "incomplete": sum(bool(each.lacks) for each in found),
        "changes": [each.as_json() for each in found if each.changes],
        "undecided": [each.as_json() for each in found if each.lacks],
        **{f"by_{field}": _counted_by(found, field) for field in ("rule", "user", by) if field},
    }


def _lines(found: list[_Difference], total: int, by: str | None, is_own: bool) -> Iterator[str]:
    if by:
        yield from grouped((groups_of(each.record, by), each.as_line(is_own)) for each in found)
    else:
        yield from (each.as_line(is_own) for each in found)
    yield f"{sum(each.changes for each in found):,} of {total:,} verdicts would change."
    for field in ("rule",) if is_own else ("rule", "user"):
        if not by and (counts := _counted_by(found, field)):
            yield excerpt(f"By {field}: " + ", ".join(f"{name} {n:,}" for name, n in counts.items()), 1_000)
    if undecided := sum(bool(each.lacks) for each in found):
        yield f"{counted(undecided, 'call')} cannot be decided from the log. What it lacks counted as absent."
