"""The narrowest `[[exception]]` tables that let a logged stop pass. Each is tried in a replay."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterator

from cmdguard._agent.audit.records import LogLine
from cmdguard._agent.audit.redaction import MARK
from cmdguard._agent.audit.replay import judged_again
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.model import UNKNOWN_NAME, Command, Decision, File, Finding, Flow, Opaque
from cmdguard._core.wildcards import escape, is_within
from cmdguard._policy import Policy, exemptions
from cmdguard._policy.loading import definitions
from cmdguard._policy.loading.compiler import packed_exceptions

Table = dict[str, str | list[str] | dict[str, list[str]]]

_MAX_TABLES = 10
_MAX_PATHS = 5


class NoException(Exception):
    """The message says why not."""


def proposal(record: LogLine, policy: Policy) -> str:
    """TOML to add to the user's policy."""
    if "error" in record or record.get("truncated"):
        raise NoException("the log holds no whole judgement of it")
    tables: list[Table] = []
    decision = _replayed_with(tables, record, policy)
    if not decision.findings:
        raise NoException("today's policy lets it pass already")
    while decision.findings:
        finding = decision.findings[0]
        if finding.locked:
            raise NoException("the managed policy demands this stop")
        if finding.rule.startswith("guard."):
            raise NoException("it would leave the guard itself open for good")
        if len(tables) >= _MAX_TABLES:
            raise NoException(f"it would take more than {_MAX_TABLES} of them")
        for table in _candidates(finding, decision, record):
            after = _replayed_with([*tables, table], record, policy)
            if table not in tables and finding not in after.findings:
                tables, decision = [*tables, table], after
                break
        else:
            raise NoException(f"no command or path sets it apart from all else that {finding.rule} stops")
    return "\n".join(map(_as_toml, tables))


def _replayed_with(tables: list[Table], record: LogLine, policy: Policy) -> Decision:
    entries = [entry._replace(rules=entry.names) for entry in map(definitions.exception, tables)]
    trial = copy.copy(policy)
    trial.exceptions = policy.exceptions + exemptions(packed_exceptions(entries, policy.grammars))
    return judged_again(record, trial)


def _candidates(finding: Finding, decision: Decision, record: LogLine) -> Iterator[Table]:
    """The call itself, then each that it was reached through, and last the paths alone."""
    folder = record.get("project") or record["cwd"]
    project = work_tree(folder) or folder
    fields: Table = {"project": project}
    if finding.target_names:
        fields["target"] = [_pattern(name) for name in finding.target_names]
    if paths := _paths(finding, project, record.get("home", "")):
        fields["path"] = paths
    for site in finding.site.chain()[::-1]:
        commands = [each for each, place in decision.effects if place == site and isinstance(each, Command)]
        # An exception for the `sh` of `curl ... | sh` would cover every download.
        if isinstance(finding.effect, Flow | Opaque) and site.source != record["command"]:
            continue
        if isinstance(finding.effect, Flow | Opaque) and not any(s.file for s in finding.site.chain()):
            break
        for command in [finding.effect] if finding.effect in commands else commands[:1]:
            if (
                isinstance(command, Command)
                and command.words[0]
                and command.words[0] == _pattern(command.words[0])
            ):
                yield {"rule": finding.rule, **_command(command), **fields}
    if paths:
        yield {"rule": finding.rule, **fields}


def _command(command: Command) -> Table:
    words = [
        _pattern(UNKNOWN_NAME if word is None else word).replace(" ", "?") or "*" for word in command.words
    ]
    table: Table = {"command": " ".join("[-]" + word[1:] if word[0] == "-" else word for word in words)}
    if flags := dict.fromkeys(name for name, value in command.options if value == "" and name.strip()):
        table["with"] = " ".join(flags)
    values: dict[str, list[str]] = {}
    for name, value in command.options:
        if value and value.strip() and name.isprintable():
            values.setdefault(name, []).append(_pattern(value))
    return table | {"options": values} if values else table


def _paths(finding: Finding, project: str, home: str) -> list[str]:
    effect = finding.effect
    if not isinstance(effect, File):
        return []
    paths = finding.paths if 0 < len(finding.paths) <= _MAX_PATHS else (effect.location.path,)
    found = []
    for path in paths:
        if not path.startswith("/"):
            return []
        if effect.location.machine == "local" and is_within(path, project):
            path = "." + path[len(project) :]
        elif effect.location.machine == "local" and home and is_within(path, home):
            path = "~" + path[len(home) :]
        found.append(_pattern(path).replace(UNKNOWN_NAME, "*"))
    return found


def _pattern(text: str) -> str:
    """What the pattern language cannot spell stands for any one character, and a secret for any text."""
    spelled = "".join(c if c.isprintable() and c not in "|{}\\" else "?" for c in escape(text))
    edges = spelled.strip()
    return (spelled if edges == spelled else spelled.replace(" ", "?")).replace(MARK, "*")


def _as_toml(table: Table) -> str:
    return "[[exception]]\n" + "".join(f"{key} = {_value(value)}\n" for key, value in table.items())


def _value(value: str | list[str] | dict[str, list[str]]) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_value(name)} = {_value(each)}" for name, each in value.items()) + " }"
    return json.dumps(value[0] if isinstance(value, list) and len(value) == 1 else value, ensure_ascii=False)
