"""Laying policy files over the built-in rules, and remembering which file each part came from."""

from __future__ import annotations

import os
import re
import tomllib
from typing import Any

from cmdguard._analysis.programs import Grammars
from cmdguard._analysis.programs.compiler import compile_grammars
from cmdguard._core import places
from cmdguard._core.model import STRICTNESS
from cmdguard._core.schema import SchemaError, one_of, table
from cmdguard._policy import schema
from cmdguard._policy.patterns import compile_patterns
from cmdguard._policy.sources import PolicyError, Source

BUILT_IN = "built-in"
_SAVED_ODDLY = {
    "\0": "it looks like UTF-16, so save it as UTF-8",
    "\r(?!\n)": "a line must end in LF or CRLF",
    "[\xa0\u201c\u201d]": "it has no-break spaces or curly quotes",
    "(?m)^```": "take out the Markdown fence",
}
_UNSEEN = ("shell.limit", "shell.unparsable")  # What these stop might hide something that is managed.


def pack_of(rule_id: str) -> str:
    return rule_id.partition(".")[0]


class Layers:
    """The policy so far. A pair is a value and the file that gave it."""

    def __init__(self) -> None:
        self.tables: dict[str, Any] = {}
        for name, grammars in _shipped("grammars"):
            for title in grammars.keys() & self.tables.keys():
                raise PolicyError(f"grammars/{name}.toml: another file has a grammar for {title!r}")
            self.tables |= grammars
        self._grammars: Grammars | None = None
        packs = dict(_shipped("rules"))
        paths = packs.pop("paths")
        self.lockfiles: dict[str, Any] = paths["lockfiles"]
        sets = paths["sets"] | {"lockfile": [*self.lockfiles, *paths["sets"]["lockfile"]]}
        self.sets = {name: [(pattern, BUILT_IN) for pattern in patterns] for name, patterns in sets.items()}
        self.packs: dict[str, dict[str, Any]] = {}
        self.rules: dict[str, dict[str, Any]] = {}
        self.verdicts: dict[str, tuple[str, str]] = {}
        for name, file in packs.items():
            self.packs[name] = table(file["pack"], {"summary": str, "opt-in": bool}, name)
            for rule in schema.rules(file["rule"], self.sets):
                self._define(rule, BUILT_IN, "allow" if self.packs[name].get("opt-in") else rule["verdict"])
        self.settings = {key: (values[0], BUILT_IN) for key, values in schema.SETTINGS.items()}
        self.rewrites: dict[str, str] = {}
        self.exceptions: list[tuple[dict[str, Any], str]] = []
        self.generated: list[tuple[dict[str, Any], str]] = []
        self.lint: dict[str, list[tuple[str, str]]] = {"exclude": [], "ignore": []}
        self.own_grammars: dict[str, str] = {}
        self.ignored: list[tuple[str, str]] = []
        self.floor: dict[str, str] = {}  # The least verdict of each rule that the managed layer speaks of.
        self.fixed: set[str] = set()  # The settings that it holds at their stricter value.

    @property
    def grammars(self) -> Grammars:
        self._grammars = self._grammars or Grammars(*compile_grammars(self.tables))
        return self._grammars

    def named(self, name: str, place: str) -> list[str]:
        """The rule with this id, or the rules of this pack."""
        one_of(name, {*self.rules, *map(pack_of, self.rules)}, place, "rule or pack")
        return [rule_id for rule_id in self.rules if name in (rule_id, pack_of(rule_id))]

    def add(self, source: Source) -> None:
        try:
            text = source.content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = source.content.count(b"\n", 0, error.start) + 1
            raise PolicyError(f"{source.path}, line {line}: it is not UTF-8; save it as UTF-8") from None
        try:
            self._apply(schema.policy_file(tomllib.loads(text), self.sets), source)
        except (tomllib.TOMLDecodeError, RecursionError, ValueError) as error:
            hints = [hint for sign, hint in _SAVED_ODDLY.items() if re.search(sign, text)]
            raise PolicyError("; ".join([f"{source.path}: it is not valid TOML: {error}", *hints])) from None
        except SchemaError as error:
            raise PolicyError(f"{source.path}{_line_of(error, text)}: {error}") from None

    def _apply(self, file: dict[str, Any], source: Source) -> None:
        self._add_grammars(file.get("grammar", {}), source)
        for rule in file["rule"]:
            taken = rule["id"] in self.rules
            if not taken or self._may_loosen(source, f"rule {rule['id']}", rule["id"] in self.floor):
                self._define(rule, source.path, rule["verdict"])
        # A rule's own verdict wins over its pack's, whichever is written first.
        verdicts = {}
        for name, verdict in sorted(file["rules"].items(), key=lambda item: item[0] in self.rules):
            for rule_id in self.named(name, "[rules]"):
                verdicts[rule_id] = self.rules[rule_id]["verdict"] if verdict == "on" else verdict
        for rule_id, verdict in verdicts.items():
            managed = STRICTNESS[verdict] < STRICTNESS[self.floor.get(rule_id, "allow")]
            loosens = STRICTNESS[verdict] < STRICTNESS[self.verdicts[rule_id][0]]
            if not loosens or self._may_loosen(source, f'"{rule_id}" = "{verdict}"', managed):
                self.verdicts[rule_id] = (verdict, source.path)
        for key in (key for key in schema.SETTINGS if key in file):
            part = f'{key} = "{file[key]}"'
            if key == "on_error" and source.layer == "project":
                self.ignored.append((f"{part}: only the user and managed layers set this", source.path))
            elif file[key] == schema.SETTINGS[key][0] or self._may_loosen(source, part, key in self.fixed):
                self.settings[key] = (file[key], source.path)
        self._add_lists(file, source)
        if source.layer == "managed":
            self._lay_floor(file, [*verdicts, *(rule["id"] for rule in file["rule"])])

    def _add_lists(self, file: dict[str, Any], source: Source) -> None:
        self._extend("protected", file.get("protected", ()), source)
        for entry in file["generated"]:
            self._extend("generated", entry["path"], source)
            self.generated.append((entry, source.path))
        if file.get("disposable") and self._may_loosen(source, "disposable paths"):
            self._extend("disposable", file["disposable"], source)
        for entry in file["exception"]:
            compile_patterns(entry.get("path", ()))
            rules = [rule for name in entry.get("rule", ()) for rule in self.named(name, "[[exception]]")]
            if self._may_loosen(
                source, "the exception for " + ", ".join(entry.get("command") or entry["path"])
            ):
                self.exceptions.append((entry | {"rules": tuple(rules)}, source.path))
        for name in file.get("rewrite", ()):
            rules = [rule for rule in self.named(name, "rewrite") if "rewrite" in self.rules[rule]]
            if not rules:
                raise SchemaError("rewrite", f"{name!r} has no rewrite", name)
            if self._may_loosen(source, f"the rewrite of {name}"):
                self.rewrites |= dict.fromkeys(rules, source.path)
        for name in file["lint"].get("ignore", ()):
            self.named(name, "[lint]")
        for key, values in file["lint"].items():
            self.lint[key] += [(value, source.path) for value in values]

    def _extend(self, name: str, patterns: tuple[str, ...], source: Source) -> None:
        """A user's pattern can take nothing out of a set."""
        compile_patterns(patterns)
        for pattern in patterns:
            if pattern.startswith("!"):
                raise SchemaError(name, f"{pattern!r} cannot be negated; use an [[exception]]", pattern)
            self.sets[name].append((pattern, source.path))

    def _add_grammars(self, tables: dict[str, dict[str, Any]], source: Source) -> None:
        known = self._programs_in_use() if tables and not source.trusted else set()
        for title, entry in tables.items():
            names = [*title.split()[:1], *map(str, _listed(entry.get("aliases", [])))]
            is_new = not source.trusted and not any(n in known or self.grammars.canonical(n) for n in names)
            # Describing a program that nothing else speaks of can only add to what is seen.
            adds_only = is_new and "prints" not in str(entry.get("effects"))
            if adds_only or self._may_loosen(source, f"the grammar of {title}"):
                before = self.tables.get(title, {})
                both = [
                    key for key in entry if isinstance(entry[key], dict) and isinstance(before.get(key), dict)
                ]
                self.tables[title] = before | entry | {key: before[key] | entry[key] for key in both}
                self.own_grammars[title] = source.path
        if tables:
            self._grammars = Grammars(*compile_grammars(self.tables))

    def _programs_in_use(self) -> set[str]:
        patterns = (
            p for rule in self.rules.values() for match in rule["match"] for p in match.get("command", ())
        )
        return {name for pattern in patterns for name in pattern.split()[0].split("|")}

    def _define(self, rule: dict[str, Any], origin: str, verdict: str) -> None:
        for match in rule["match"]:
            compile_patterns(match.get("path", ()))
        self.rules[rule["id"]] = rule | {"origin": origin}
        self.verdicts[rule["id"]] = (verdict, origin)

    def _may_loosen(self, source: Source, part: str, managed: bool = False) -> bool:
        if managed or not source.trusted:
            why = "the managed layer decides this" if managed else "the file is not trusted"
            self.ignored.append((f"{part}: {why}", source.path))
        return source.trusted and not managed

    def _lay_floor(self, file: dict[str, Any], rule_ids: list[str]) -> None:
        rule_ids += ["protected.path"] * bool(file.get("protected"))
        rule_ids += ["protected.generated"] * bool(file["generated"])
        stopping = [rule for rule in rule_ids if self.verdicts[rule][0] != "allow"]
        self.floor = {rule: self.verdicts[rule][0] for rule in (*stopping, *(_UNSEEN if stopping else ()))}
        self.fixed = {key for key, values in schema.SETTINGS.items() if file.get(key) == values[0]}
        if stopping and "on_error" not in file:
            self.fixed.add("on_error")


def assemble(sources: list[Source]) -> Layers:
    layers = Layers()
    for source in sources:
        layers.add(source)
    return layers


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _shipped(folder: str) -> list[tuple[str, dict[str, Any]]]:
    files = []
    for name in sorted(os.listdir(places.shipped(folder))):
        if name.endswith(".toml"):
            with open(os.path.join(places.shipped(folder), name), "rb") as file:
                files.append((name.removesuffix(".toml"), tomllib.load(file)))
    return files


def _line_of(error: SchemaError, text: str) -> str:
    """tomllib keeps no positions, so look for the offending word outside comment lines."""
    lines = ["" if line.lstrip().startswith("#") else line.lower() for line in text.split("\n")]
    number = 0
    for word in filter(None, (error.after, error.word)):
        pattern = re.compile(rf"(?<![\w-]){re.escape(word.lower().rpartition('.')[2] or word)}(?![\w-])")
        number = next((n for n, line in enumerate(lines, 1) if n >= number and pattern.search(line)), number)
    return f", line {number}" if number else ""
