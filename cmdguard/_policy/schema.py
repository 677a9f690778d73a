"""What a policy file and a rule may hold. docs/policy.md describes both."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from cmdguard._core.model import FILE_OPS, OPAQUE_CAUSES
from cmdguard._core.schema import SchemaError, one_of, strings, table
from cmdguard._policy.patterns import COMPUTED_LABELS

VERSION = 1
SETTINGS = {
    "mode": ("enforce", "audit"),
    "on_error": ("block", "allow"),
    "migrations": ("existing", "committed"),
}
"""Each setting's values, the default and stricter one first."""

_FILE: dict[str, type] = {
    "version": int,
    **dict.fromkeys(SETTINGS, str),
    **dict.fromkeys(("rewrite", "protected", "disposable"), tuple),
    **dict.fromkeys(("rules", "grammar", "lint"), dict),
    **dict.fromkeys(("rule", "exception", "generated"), list),
}
_RULE: dict[str, type] = {
    **dict.fromkeys(("id", "verdict", "reason", "instead"), str),
    **dict.fromkeys(("scope", "stops", "allows"), tuple),
    "match": object,
    "rewrite": dict,
}
_COMMAND: dict[str, type] = dict.fromkeys(("command", "with", "without", "operands", "unless"), tuple)
_COMMAND["options"] = dict
_MATCHES: dict[str, dict[str, type]] = {
    "command": _COMMAND,
    "file": {
        **dict.fromkeys(
            (
                "file",
                "extent",
                "by",
                "machine",
                "detail",
                "unless-detail",
                "is",
                "path",
                "unless",
                "holds",
                "git",
            ),
            tuple,
        ),
        **dict.fromkeys(("exists", "folder", "users-work", "unless-tracked-script"), bool),
    },
    "operation": {"operation": tuple, "subject": tuple},
    "flow": {"flow": tuple},
    "opaque": {"opaque": tuple},
    "assuming": {"assuming": tuple},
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


def policy_file(raw: dict[str, Any], sets: Collection[str]) -> dict[str, Any]:
    version = raw.get("version", VERSION)
    if type(version) is int and version != VERSION:
        raise SchemaError("", f"this cmdguard reads version {VERSION}, not {version}", "version")
    for key in ("rule", "exception", "generated"):
        if isinstance(raw.get(key), dict):
            raise SchemaError("", f"write [[{key}]], with two brackets", key)
    file = table(raw, _FILE, "")
    for key in SETTINGS.keys() & file.keys():
        file[key] = one_of(file[key].lower(), SETTINGS[key], key)
    file["rules"] = dict(_verdicts(file.get("rules", {})))
    file["rule"] = rules(file.get("rule", []), sets)
    file["exception"] = [_exception(entry) for entry in file.get("exception", [])]
    shape: dict[str, type] = {"path": tuple, "command": str}
    file["generated"] = [
        table(entry, shape, "[[generated]]", ["path"]) for entry in file.get("generated", [])
    ]
    file["lint"] = table(file.get("lint", {}), {"exclude": tuple, "ignore": tuple}, "[lint]")
    for title, entry in file.get("grammar", {}).items():
        if not isinstance(entry, dict) or "handler" in entry:
            raise SchemaError(f"grammar {title!r}", "expected a table, without a `handler`", title)
    return file


def _verdicts(entries: dict[str, Any], prefix: str = "") -> list[tuple[str, str]]:
    """Unquoted, `git.force-push = "ask"` is to TOML a table within a table."""
    found = []
    for key, value in entries.items():
        if isinstance(value, dict):
            found += _verdicts(value, f"{prefix}{key}.")
            continue
        if key in _FILE and not prefix and (isinstance(value, list) or key in SETTINGS):
            raise SchemaError("[rules]", f"the setting {key!r} must come before the first [table]", key)
        word = ("on" if value else "off") if isinstance(value, bool) else str(value).lower()
        word = one_of(word, ("allow", "ask", "block", "on", "off"), f"[rules] {prefix}{key}", "verdict")
        found.append((prefix + key, "allow" if word == "off" else word))
    return found


def rules(entries: list[Any], sets: Collection[str]) -> list[dict[str, Any]]:
    checked: dict[str, dict[str, Any]] = {}
    for number, entry in enumerate(entries, 1):
        name = entry.get("id") if isinstance(entry, dict) else None
        place = f"rule {name or number!r}"
        try:
            rule = _rule(entry, place, sets)
        except SchemaError as error:
            error.after = str(name or "")
            raise
        if checked.setdefault(rule["id"], rule) is not rule:
            raise SchemaError(place, "two rules have this id", rule["id"])
    return list(checked.values())


def _rule(entry: object, place: str, sets: Collection[str]) -> dict[str, Any]:
    rule = {"verdict": "block", "instead": "", "scope": ("hook", "lint"), "stops": (), "allows": ()}
    rule |= table(entry, _RULE, place, ["id", "match", "reason"])
    checked: dict[str, Any] = dict(rule)
    if not re.fullmatch(r"[\w.-]+", checked["id"]):
        raise SchemaError(place, "an id has only letters, digits, dots and dashes", checked["id"])
    checked["verdict"] = one_of(checked["verdict"].lower(), ("ask", "block"), place, "verdict")
    checked["scope"] = tuple(one_of(scope, ("hook", "lint"), place, "scope") for scope in checked["scope"])
    given = checked["match"] if isinstance(checked["match"], list) else [checked["match"]]
    checked["match"] = [_match(match, place, sets) for match in given]
    if "rewrite" in checked:
        checked["rewrite"] = table(checked["rewrite"], {"of": str, "program": tuple, "options": dict}, place)
        if not all(isinstance(word, str) for word in checked["rewrite"].get("options", {}).values()):
            raise SchemaError(place, "a rewrite gives each option a string", "rewrite")
    return checked


def _match(raw: object, place: str, sets: Collection[str]) -> dict[str, Any]:
    fields = table(raw, {key: object for shape in _MATCHES.values() for key in shape}, place)
    kinds = [kind for kind in _MATCHES if kind in fields]
    if len(kinds) != 1:
        raise SchemaError(place, "a match has exactly one of the keys " + ", ".join(_MATCHES), "match")
    match = table(raw, _MATCHES[kinds[0]], place, kinds)
    for key in _CHOICES.keys() & match.keys():
        match[key] = tuple(one_of(word, _CHOICES[key], place, key) for word in match[key])
    if "file" in match:
        for label in " ".join((*match.get("is", ()), *match.get("unless", ()))).split():
            one_of(label, (*sets, *COMPUTED_LABELS), place, "label")
        for label in match.get("holds", ()):
            one_of(label, sets, place, "path set")
    return _command(match, place) if "command" in match else match


def _command(match: dict[str, Any], place: str) -> dict[str, Any]:
    for pattern in (*match["command"], *match.get("unless", ())):
        if set(pattern.split()[0]) & set("*?"):
            raise SchemaError(place, f"{pattern!r} must start with a program's name", pattern)
    for pattern in match.get("unless", ()):
        if " -" in pattern:
            raise SchemaError(place, "an option that exempts goes in `without`, not in `unless`", pattern)
    options = {name: strings(value, place, name) for name, value in match.get("options", {}).items()}
    return match | {"options": options}


def _exception(raw: object) -> dict[str, Any]:
    place = "[[exception]]"
    entry = table(raw, _COMMAND | {"rule": tuple, "path": tuple, "reason": str}, place)
    if not entry.get("command") and (entry.keys() & _COMMAND.keys() or not entry.get("path")):
        raise SchemaError(place, "an exception needs a `command`, or only a `path`", "[[exception]]")
    return _command(entry, place) if "command" in entry else entry
