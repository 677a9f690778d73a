"""What a policy file may hold. docs/policy.md describes it."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from cmdguard._core import places
from cmdguard._core.record import NamedTuple
from cmdguard._core.schema import SchemaError, one_of, table
from cmdguard._policy.loading import definitions
from cmdguard._policy.loading.definitions import ExceptionDefinition, RuleDefinition
from cmdguard._policy.settings import SETTINGS, SettingValue
from cmdguard._policy.tools import ToolShape, tool_shape

VERSION = 1


class Generated(NamedTuple):
    path: tuple[str, ...]
    command: str  # What makes them; may be empty.


class PolicyFile(NamedTuple):
    settings: dict[str, SettingValue]  # Only those that it gives.
    verdicts: dict[str, str]  # `[rules]`: a verdict, "on" or "audit", for a rule or a pack.
    rules: list[RuleDefinition]
    exceptions: list[ExceptionDefinition]
    generated: list[Generated]
    protected: tuple[str, ...]
    disposable: tuple[str, ...]
    disposable_targets: tuple[str, ...]
    never_saved: tuple[str, ...]  # `exclude` in `[checkpoints]`.
    rewrite: tuple[str, ...]
    grammars: dict[str, dict[str, object]]
    lint: dict[str, tuple[str, ...]]
    tools: list[ToolShape]


def _settings_in(section: str) -> dict[str, type]:
    paths = {key: key.rpartition(".") for key in SETTINGS}
    return {name: type(SETTINGS[key].default) for key, (start, _, name) in paths.items() if start == section}


_SECTIONS = {key.partition(".")[0] for key in SETTINGS if "." in key}
_FILE: dict[str, type] = {
    "version": int,
    "requires": str,
    **_settings_in(""),
    **dict.fromkeys(("rewrite", "protected", "disposable", "disposable_targets"), tuple),
    **dict.fromkeys(("rules", "grammar", "lint", *_SECTIONS), dict),
    **dict.fromkeys(("rule", "exception", "generated", "tool"), list),
}


def unmet_requirement(raw: Mapping[str, object]) -> str:
    """The file's `requires`, if this release does not meet it. The rest may then be unknown to us."""
    wanted = raw.get("requires")
    if not isinstance(wanted, str):
        return ""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        return "" if SpecifierSet(wanted).contains(places.RELEASE, prereleases=True) else wanted
    except InvalidSpecifier:
        raise SchemaError(
            "", f'`requires` takes releases such as ">=0.3", not {wanted!r}', "requires"
        ) from None


def policy_file(raw: Mapping[str, object], sets: Collection[str]) -> PolicyFile:
    version = raw.get("version", VERSION)
    if type(version) is int and version != VERSION:
        raise SchemaError("", f"this cmdguard reads version {VERSION}, not {version}", "version")
    for key in ("rule", "exception", "generated", "tool"):
        if isinstance(raw.get(key), dict):
            raise SchemaError("", f"write [[{key}]], with two brackets", key)
    file = table(raw, _FILE, "")
    for title, entry in file.get("grammar", {}).items():
        if not isinstance(entry, dict) or "handler" in entry:
            raise SchemaError(f"grammar {title!r}", "expected a table, without a `handler`", title)
    return PolicyFile(
        settings=_settings(file),
        verdicts=dict(_verdicts(file.get("rules", {}))),
        rules=definitions.rules(file.get("rule", []), sets),
        exceptions=[definitions.exception(entry) for entry in file.get("exception", [])],
        generated=[_generated(entry) for entry in file.get("generated", [])],
        protected=file.get("protected", ()),
        disposable=file.get("disposable", ()),
        never_saved=_section(file, "checkpoints")[1],
        disposable_targets=file.get("disposable_targets", ()),
        rewrite=file.get("rewrite", ()),
        grammars=file.get("grammar", {}),
        lint=table(file.get("lint", {}), {"exclude": tuple, "ignore": tuple}, "[lint]"),
        tools=[tool_shape(entry) for entry in file.get("tool", [])],
    )


def _section(file: Mapping[str, object], name: str) -> tuple[dict[str, object], tuple[str, ...]]:
    """Its settings, and its `exclude` list if it takes one."""
    lists: dict[str, type] = {"exclude": tuple} if name == "checkpoints" else {}
    entries = table(file.get(name, {}), _settings_in(name) | lists, f"[{name}]")
    return entries, entries.get("exclude", ())


def _settings(file: Mapping[str, object]) -> dict[str, SettingValue]:
    given = dict(file)
    for section in _SECTIONS:
        entries = _section(file, section)[0]
        given |= {f"{section}.{name}": value for name, value in entries.items()}
    settings: dict[str, SettingValue] = {}
    for key, setting in SETTINGS.items():
        value = given.get(key)
        if isinstance(value, str):
            settings[key] = one_of(value.lower(), map(str, setting.choices), key)
        elif isinstance(value, int):
            if value < 0:
                raise SchemaError("", f"{key!r} cannot be negative", key)
            settings[key] = value
    return settings


def _generated(raw: object) -> Generated:
    entry = table(raw, {"path": tuple, "command": str}, "[[generated]]", ["path"])
    return Generated(entry["path"], entry.get("command", ""))


def _verdicts(entries: Mapping[str, object], prefix: str = "") -> list[tuple[str, str]]:
    """Unquoted, `git.force-push = "ask"` is to TOML a table within a table."""
    found = []
    for key, value in entries.items():
        if isinstance(value, dict):
            found += _verdicts(value, f"{prefix}{key}.")
            continue
        if key in _FILE and not prefix and (isinstance(value, list) or key in (*SETTINGS, "requires")):
            raise SchemaError("[rules]", f"the setting {key!r} must come before the first [table]", key)
        word = ("on" if value else "off") if isinstance(value, bool) else str(value).lower()
        word = one_of(
            word, ("allow", "ask", "block", "audit", "on", "off"), f"[rules] {prefix}{key}", "verdict"
        )
        found.append((prefix + key, "allow" if word == "off" else word))
    return found
