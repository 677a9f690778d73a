"""Rules and exceptions as they are written, checked and given types. docs/policy.md describes them."""

from __future__ import annotations

import re
from collections.abc import Collection

from cmdguard._core.model import FILE_OPS, OPAQUE_CAUSES, SHELLS
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.schema import SchemaError, one_of, strings, table
from cmdguard._policy.patterns import COMPUTED_LABELS, Pattern, compile_patterns, with_contents
from cmdguard._policy.records import AT_STAKE, FileMatch, NameMatch, Rewrite, Way

if TYPE_CHECKING:
    from cmdguard._core.model import Verdict

BUILT_IN = "built-in"


class CommandText(NamedTuple):
    """A command match that no grammar has read yet, since a later layer may still describe its program."""

    patterns: tuple[str, ...]
    unless: tuple[str, ...]
    with_options: tuple[str, ...]
    without: tuple[str, ...]
    options: dict[str, tuple[str, ...]]
    operands: tuple[str, ...] | None


Match = CommandText | FileMatch | NameMatch


class Conditions(NamedTuple):
    """The keys that any kind of match may have."""

    target: tuple[str, ...]
    branch: tuple[str, ...]
    env: tuple[tuple[str, tuple[str, ...]], ...]


class RuleDefinition(NamedTuple):
    id: str
    verdict: Verdict
    reason: str
    instead: str
    scope: tuple[str, ...]
    matches: tuple[tuple[Match, Conditions], ...]
    stops: tuple[str, ...]
    allows: tuple[str, ...]
    rewrite: Rewrite | None
    liftable: bool
    at_stake: str
    ways: tuple[Way, ...]
    origin: str = BUILT_IN


class ExceptionDefinition(NamedTuple):
    names: tuple[str, ...]  # Of rules and packs.
    command: CommandText | None
    path: tuple[str, ...]
    reason: str
    target: tuple[str, ...] = ()
    project: str = ""
    rules: tuple[str, ...] = ()  # What the names stand for, once the layers know.

    @property
    def subject(self) -> str:
        return ", ".join(self.command.patterns if self.command else self.path)


def _keys(kind: type, names: str) -> dict[str, type]:
    return dict.fromkeys(names.split(), kind)


_RULE = _keys(str, "id verdict reason instead at-stake") | _keys(tuple, "scope stops allows")
_RULE |= {"match": object, "rewrite": dict, "liftable": bool, "ways": list}
_WAY = _keys(str, "say operation shell keep") | {"for": tuple, "change": dict}
_COMMAND = _keys(tuple, "command with without operands unless") | {"options": dict}
_MATCHES = {
    "command": _COMMAND,
    "file": _keys(tuple, "file extent by machine detail unless-detail is path unless holds git")
    | _keys(bool, "exists folder users-work unless-tracked-script unless-whole-service"),
    "operation": _keys(tuple, "operation subject"),
    "flow": _keys(tuple, "flow"),
    "opaque": _keys(tuple, "opaque"),
    "assuming": _keys(tuple, "assuming"),
}
_CHOICES = {
    "file": FILE_OPS,
    "extent": ("entry", "tree", "contents"),
    "by": ("name", "glob", "filter"),
    "machine": ("local", "ssh", "container"),
    "git": ("modified", "added", "conflicted", "untracked", "ignored"),
    "flow": ("network", "decoded", "socket"),
    "opaque": OPAQUE_CAUSES,
    "assuming": ("empty-variable", "failed-cd"),
}
_CONDITIONS: dict[str, type] = {"target": tuple, "branch": tuple, "env": dict}
_NEGATIVE = ("unless", "unless-detail")


def rules(entries: list[object], sets: Collection[str]) -> list[RuleDefinition]:
    checked: dict[str, RuleDefinition] = {}
    for number, entry in enumerate(entries, 1):
        name = entry.get("id") if isinstance(entry, dict) else None
        place = f"rule {name or number!r}"
        try:
            rule = _rule(entry, place, sets)
        except SchemaError as error:
            error.after = str(name or "")
            raise
        if checked.setdefault(rule.id, rule) is not rule:
            raise SchemaError(place, "two rules have this id", rule.id)
    return list(checked.values())


def _rule(entry: object, place: str, sets: Collection[str]) -> RuleDefinition:
    rule = table(entry, _RULE, place, ["id", "match", "reason"])
    if not re.fullmatch(r"[\w.-]+", rule["id"]):
        raise SchemaError(place, "an id has only letters, digits, dots and dashes", rule["id"])
    verdict = one_of(rule.get("verdict", "block").lower(), ("ask", "block"), place, "verdict")
    scopes = ("hook", "lint")
    given = rule["match"] if isinstance(rule["match"], list) else [rule["match"]]
    return RuleDefinition(
        id=rule["id"],
        verdict="ask" if verdict == "ask" else "block",
        reason=rule["reason"],
        instead=rule.get("instead", ""),
        scope=tuple(one_of(scope, scopes, place, "scope") for scope in rule.get("scope", scopes)),
        matches=tuple(_with_conditions(match, place, sets) for match in given),
        stops=rule.get("stops", ()),
        allows=rule.get("allows", ()),
        rewrite=_rewrite(rule["rewrite"], place) if "rewrite" in rule else None,
        liftable=rule.get("liftable", False),
        at_stake=one_of(rule["at-stake"], AT_STAKE, place, "at-stake") if "at-stake" in rule else "",
        ways=tuple(_way(way, place) for way in rule.get("ways", ())),
    )


def _way(raw: object, place: str) -> Way:
    way = table(raw, _WAY, place, ["say"])
    change = way.get("change", {})
    if not all(key and isinstance(word, str) for key, word in change.items()):
        raise SchemaError(place, "`change` gives each word or option a string", "change")
    shell = one_of(way["shell"], SHELLS, place, "shell") if "shell" in way else ""
    keep = tuple(way["keep"].split()) if "keep" in way else None
    return Way(way["say"], way.get("for", ()), way.get("operation", ""), shell, change, keep)


def _rewrite(raw: object, place: str) -> Rewrite:
    rewrite = table(raw, {"of": str, "program": tuple, "options": dict}, place)
    if not all(isinstance(word, str) for word in rewrite.get("options", {}).values()):
        raise SchemaError(place, "a rewrite gives each option a string", "rewrite")
    return Rewrite(rewrite.get("of", ""), rewrite.get("program", ()), rewrite.get("options", {}))


def _with_conditions(raw: object, place: str, sets: Collection[str]) -> tuple[Match, Conditions]:
    keys: dict[str, type] = {key: object for shape in _MATCHES.values() for key in shape}
    fields = table(raw, keys | _CONDITIONS, place)
    for key in _CONDITIONS.keys() & fields.keys():
        if not fields[key]:
            raise SchemaError(place, f"{key!r} is empty", key)
    env = tuple((name, strings(value, place, name)) for name, value in fields.pop("env", {}).items())
    conditions = Conditions(fields.pop("target", ()), fields.pop("branch", ()), env)
    return _match(fields, place, sets), conditions


def _match(raw: dict[str, object], place: str, sets: Collection[str]) -> Match:
    kinds = [kind for kind in _MATCHES if kind in raw]
    if len(kinds) != 1:
        raise SchemaError(place, "a match has exactly one of the keys " + ", ".join(_MATCHES), "match")
    (kind,) = kinds
    match = table(raw, _MATCHES[kind], place, kinds)
    for key in _CHOICES.keys() & match.keys():
        for word in match[key]:
            one_of(word, _CHOICES[key], place, key)
    if kind == "command":
        return _command(raw, place)
    if kind == "file":
        return _file(raw, place, sets)
    return NameMatch(kind, match[kind], match.get("subject", ("*",)))


def _file(raw: object, place: str, sets: Collection[str]) -> FileMatch:
    match = table(raw, _MATCHES["file"], place)
    for label in " ".join((*match.get("is", ()), *match.get("unless", ()))).split():
        one_of(label, (*sets, *COMPUTED_LABELS), place, "label")
    for label in match.get("holds", ()):
        one_of(label, sets, place, "path set")
    # A list holds if any of its items does, so an empty one never holds.
    never = any(value == () for key, value in match.items() if key not in _NEGATIVE)
    return FileMatch(
        ops=() if never else match["file"],
        extent=match.get("extent", ()),
        by=match.get("by", ()),
        machine=match.get("machine", ()),
        detail=match.get("detail", ()),
        unless_detail=match.get("unless-detail", ()),
        labels=match.get("is", ()),
        unless=match.get("unless", ()),
        path=user_paths(match.get("path", ())),
        holds=match.get("holds", ()),
        git=match.get("git", ()),
        exists=match.get("exists", False),
        folder=match.get("folder"),
        users_work=match.get("users-work", False),
        unless_tracked_script=match.get("unless-tracked-script", False),
        unless_whole_service=match.get("unless-whole-service", False),
    )


def user_paths(patterns: tuple[str, ...]) -> tuple[Pattern, ...]:
    compile_patterns(patterns)  # So that an error quotes the pattern as it was written.
    return compile_patterns(map(with_contents, patterns))


def _command(raw: object, place: str) -> CommandText:
    match = table(raw, _COMMAND, place)
    for pattern in (*match["command"], *match.get("unless", ())):
        if set(pattern.split()[0]) & set("*?"):
            raise SchemaError(place, f"{pattern!r} must start with a program's name", pattern)
    for pattern in match.get("unless", ()):
        if " -" in pattern:
            raise SchemaError(place, "an option that exempts goes in `without`, not in `unless`", pattern)
    return CommandText(
        patterns=match["command"],
        unless=match.get("unless", ()),
        with_options=match.get("with", ("",)),
        without=match.get("without", ()),
        options={name: strings(value, place, name) for name, value in match.get("options", {}).items()},
        operands=match.get("operands"),
    )


def exception(raw: object) -> ExceptionDefinition:
    place = "[[exception]]"
    entry = table(raw, _COMMAND | _keys(tuple, "rule path target") | _keys(str, "reason project"), place)
    if not entry.get("command") and (entry.keys() & _COMMAND.keys() or not entry.get("path")):
        raise SchemaError(place, "an exception needs a `command`, or only a `path`", "[[exception]]")
    user_paths(entry.get("path", ()))
    fields = {key: value for key, value in entry.items() if key in _COMMAND}
    command = _command(fields, place) if fields else None
    if not entry.get("project", "/").startswith(("/", "~/")):
        raise SchemaError(place, "`project` is a folder that starts with / or ~/", "project")
    return ExceptionDefinition(
        names=entry.get("rule", ()),
        command=command,
        path=entry.get("path", ()),
        reason=entry.get("reason", ""),
        target=entry.get("target", ()),
        project=entry.get("project", ""),
    )
