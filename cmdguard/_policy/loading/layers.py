"""Laying policy files over the built-in rules, and remembering which file each part came from."""

from __future__ import annotations

import os
import re
import tomllib

from cmdguard._analysis.programs import Grammars
from cmdguard._analysis.programs.compiler import compile_grammars
from cmdguard._core import places
from cmdguard._core.model import STRICTNESS
from cmdguard._core.platform import portable
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.schema import SchemaError, one_of, table
from cmdguard._core.text import decoded
from cmdguard._core.wildcards import escape
from cmdguard._policy.loading import (
    Conflicted,
    LayerFile,
    OtherRelease,
    PolicyError,
    definitions,
    schema,
    shipped,
)
from cmdguard._policy.loading.cache import PREFIX, remembered
from cmdguard._policy.loading.definitions import BUILT_IN, CommandText, ExceptionDefinition, RuleDefinition
from cmdguard._policy.loading.schema import Generated, PolicyFile
from cmdguard._policy.patterns import compile_patterns
from cmdguard._policy.records import Lockfile
from cmdguard._policy.settings import SETTINGS, SettingValue, as_toml
from cmdguard._policy.tools import ToolShape, tool_shape

if TYPE_CHECKING:
    from cmdguard._core.model import Verdict

_VERDICTS: dict[str, Verdict] = {"allow": "allow", "ask": "ask", "block": "block"}
_SAVED_ODDLY = {
    "\0": "it looks like UTF-16, so save it as UTF-8",
    "\r(?!\n)": "a line must end in LF or CRLF",
    "[\xa0\u201c\u201d]": "it has no-break spaces or curly quotes",
    "(?m)^```": "take out the Markdown fence",
}
_CONFLICT = re.compile(r"(?m)^(?:<{7}|={7}|>{7})(?:\s|$)")
_UNSEEN = ("shell.limit", "shell.unparsable")  # What these stop might hide something that is managed.


class Pack(NamedTuple):
    summary: str
    opt_in: bool


def pack_of(rule_id: str) -> str:
    return rule_id.partition(".")[0]


class Layers:
    """The policy so far. A pair is a value and the file that gave it."""

    def __init__(self, files: shipped.Files = shipped.files, compiled: Grammars | None = None) -> None:
        """The arguments give the built-in files and their compiled grammars, where those are at hand."""
        self.files = files
        self.tables: dict[str, dict[str, object]] = {}
        self.secrets: dict[str, tuple[str, ...]] = {}
        for name, tables in files("grammars"):
            grammars = self._without_secrets({title: _entries(entry) for title, entry in tables.items()})
            for title in grammars.keys() & self.tables.keys():
                raise PolicyError(f"grammars/{name}.toml: another file has a grammar for {title!r}")
            self.tables |= grammars
        self._grammars = compiled
        packs = dict(files("rules"))
        paths = table(packs.pop("paths"), {"lockfiles": dict, "sets": dict}, "paths")
        self.lockfiles = {
            name: Lockfile(entry["tool"], tuple(entry.get("manifests", ())))
            for name, entry in paths["lockfiles"].items()
        }
        sets: dict[str, list[str]] = paths["sets"]
        sets["lockfile"][:0] = self.lockfiles
        self.sets = {name: [(pattern, BUILT_IN) for pattern in patterns] for name, patterns in sets.items()}
        self.packs: dict[str, Pack] = {}
        self.rules: dict[str, RuleDefinition] = {}
        self.verdicts: dict[str, tuple[Verdict, str]] = {}
        self.audited: dict[str, str] = {}  # The rules that the hook only logs.
        self.tools: list[tuple[ToolShape, str]] = []
        for name, raw in packs.items():
            file = table(raw, {"pack": dict, "rule": list, "tool": list}, name)
            self.tools += [(tool_shape(entry), BUILT_IN) for entry in file.get("tool", [])]
            head = table(file["pack"], {"summary": str, "opt-in": bool}, name)
            self.packs[name] = pack = Pack(head["summary"], head.get("opt-in", False))
            for rule in definitions.rules(file["rule"], self.sets):
                self._define(rule, BUILT_IN, "allow" if pack.opt_in else rule.verdict)
        self.settings = {key: (setting.default, BUILT_IN) for key, setting in SETTINGS.items()}
        self.disposable_targets: list[tuple[str, str]] = []
        self.rewrites: dict[str, str] = {}
        self.exceptions: list[tuple[ExceptionDefinition, str]] = []
        self.generated: list[tuple[Generated, str]] = []
        self.lint: dict[str, list[tuple[str, str]]] = {"exclude": [], "ignore": []}
        self.own_grammars: dict[str, str] = {}
        self.ignored: list[tuple[str, str]] = []
        self.floor: dict[str, Verdict] = {}  # The least verdict of each rule that the managed layer names.
        self.fixed: dict[str, SettingValue] = {}  # The loosest value that it leaves to each setting.

    @property
    def grammars(self) -> Grammars:
        self._grammars = self._grammars or compile_grammars(self.tables)
        return self._grammars

    @property
    def enforced(self) -> list[str]:
        verdicts = self.verdicts.items()
        return [rule for rule, (verdict, _) in verdicts if verdict != "allow" and rule not in self.audited]

    def is_liftable(self, rule_id: str) -> bool:
        """A policy file that defines a rule, or gives it a verdict, means that verdict."""
        return self.rules[rule_id].liftable and self.verdicts[rule_id][1] == BUILT_IN

    def named(self, name: str, place: str) -> list[str]:
        """The rule with this id, or the rules of this pack."""
        one_of(name, {*self.rules, *map(pack_of, self.rules)}, place, "rule or pack")
        return [rule_id for rule_id in self.rules if name in (rule_id, pack_of(rule_id))]

    def add(self, source: LayerFile) -> None:
        try:
            text = decoded(source.content, "strict")
        except UnicodeDecodeError as error:
            line = source.content.count(b"\n", 0, error.start) + 1
            raise PolicyError(f"{source.path}, line {line}: it is not UTF-8; save it as UTF-8") from None
        try:
            raw = tomllib.loads(text)
            if wanted := schema.unmet_requirement(raw):
                raise OtherRelease(source, wanted)
            self._apply(schema.policy_file(raw, self.sets), source)
        except (tomllib.TOMLDecodeError, RecursionError, ValueError) as error:
            if marker := _CONFLICT.search(text):
                raise Conflicted(source, text.count("\n", 0, marker.start()) + 1) from None
            hints = [hint for sign, hint in _SAVED_ODDLY.items() if re.search(sign, text)]
            raise PolicyError("; ".join([f"{source.path}: it is not valid TOML: {error}", *hints])) from None
        except SchemaError as error:
            raise PolicyError(f"{source.path}{_line_of(error, text)}: {error}") from None

    def _apply(self, file: PolicyFile, source: LayerFile) -> None:
        if source.layer == "given":  # Or an agent could edit the policy of its own Guard.
            self.sets["guard"].append((escape(portable(source.path)).replace("{", "?"), BUILT_IN))
        self._add_grammars(file.grammars, source)
        for rule in file.rules:
            if rule.id not in self.rules or self._may_loosen(
                source, f"rule {rule.id}", rule.id in self.floor
            ):
                self._define(rule, source.path, rule.verdict)
        # A rule's own verdict wins over its pack's, whichever is written first.
        verdicts = {
            rule_id: word
            for name, word in sorted(file.verdicts.items(), key=lambda item: item[0] in self.rules)
            for rule_id in self.named(name, "[rules]")
        }
        for rule_id, word in verdicts.items():
            if word == "audit":
                self._audit(rule_id, source)
            else:
                self._give(rule_id, self.rules[rule_id].verdict if word == "on" else _VERDICTS[word], source)
        for key, value in file.settings.items():
            self._set(key, value, source)
        self._add_lists(file, source)
        if source.layer == "managed":
            self._lay_floor(file, [*verdicts, *(rule.id for rule in file.rules)])

    def _give(self, rule_id: str, verdict: Verdict, source: LayerFile) -> None:
        managed = STRICTNESS[verdict] < STRICTNESS[self.floor.get(rule_id, "allow")]
        loosens = STRICTNESS[verdict] < STRICTNESS[self.verdicts[rule_id][0]]
        if not loosens or self._may_loosen(source, f'"{rule_id}" = "{verdict}"', managed):
            self.verdicts[rule_id] = (verdict, source.path)
            self.audited.pop(rule_id, None)

    def _audit(self, rule_id: str, source: LayerFile) -> None:
        """To try out a rule that was off, or the file's own, loosens nothing."""
        (verdict, _), rule = self.verdicts[rule_id], self.rules[rule_id]
        is_new = verdict == "allow" or rule.origin == source.path
        if is_new or self._may_loosen(source, f'"{rule_id}" = "audit"', rule_id in self.floor):
            self.verdicts[rule_id] = (rule.verdict if verdict == "allow" else verdict, source.path)
            self.audited[rule_id] = source.path

    def _set(self, key: str, value: SettingValue, source: LayerFile) -> None:
        setting, part = SETTINGS[key], f"{key} = {as_toml(value)}"
        managed = key in self.fixed and setting.loosens(self.fixed[key], value)
        if setting.personal and source.layer == "project":
            self.ignored.append((f"{part}: only the user and managed layers set this", source.path))
        elif not setting.loosens(self.settings[key][0], value) or self._may_loosen(source, part, managed):
            self.settings[key] = (value, source.path)

    def _add_lists(self, file: PolicyFile, source: LayerFile) -> None:
        self.tools += [(shape, source.path) for shape in file.tools]  # A table only adds to what is seen.
        self._extend("protected", file.protected, source)
        for generated in file.generated:
            self._extend("generated", generated.path, source)
            self.generated.append((generated, source.path))
        if file.disposable and self._may_loosen(source, "disposable paths"):
            self._extend("disposable", file.disposable, source)
        if file.never_saved and self._may_loosen(source, "paths that checkpoints exclude"):
            self._extend("never-saved", file.never_saved, source)
        if file.disposable_targets and self._may_loosen(source, "disposable targets"):
            self.disposable_targets += [(pattern, source.path) for pattern in file.disposable_targets]
        for entry in file.exceptions:
            rules = [rule for name in entry.names for rule in self.named(name, "[[exception]]")]
            if self._may_loosen(source, f"the exception for {entry.subject}"):
                self.exceptions.append((entry._replace(rules=tuple(rules)), source.path))
        for name in file.rewrite:
            rules = [rule for rule in self.named(name, "rewrite") if self.rules[rule].rewrite]
            if not rules:
                raise SchemaError("rewrite", f"{name!r} has no rewrite", name)
            if self._may_loosen(source, f"the rewrite of {name}"):
                self.rewrites |= dict.fromkeys(rules, source.path)
        for name in file.lint.get("ignore", ()):
            self.named(name, "[lint]")
        for key, values in file.lint.items():
            self.lint[key] += [(value, source.path) for value in values]

    def _extend(self, name: str, patterns: tuple[str, ...], source: LayerFile) -> None:
        """A user's pattern can take nothing out of a set."""
        compile_patterns(patterns)
        for pattern in patterns:
            if pattern.startswith("!"):
                raise SchemaError(name, f"{pattern!r} cannot be negated; use an [[exception]]", pattern)
            self.sets[name].append((pattern, source.path))

    def _without_secrets(
        self, tables: dict[str, dict[str, object]], source: LayerFile | None = None
    ) -> dict[str, dict[str, object]]:
        """`secrets` is only for the log, so a table with nothing else gives its program no grammar."""
        for title, entry in tables.items():
            if "secrets" in entry:
                program, marks = shipped.marks(title, entry)
                if source is None or self._may_loosen(source, f"the secrets of {title}"):
                    self.secrets[program] = self.secrets.get(program, ()) + marks
            if (source is None or source.trusted) and (implied := shipped.implied_marks(entry)):
                program, marks = shipped.marks(title, {"secrets": implied})
                self.secrets[program] = self.secrets.get(program, ()) + marks
        return {
            title: {key: value for key, value in entry.items() if key != "secrets"}
            for title, entry in tables.items()
            if entry.keys() != {"secrets"}
        }

    def _add_grammars(self, tables: dict[str, dict[str, object]], source: LayerFile) -> None:
        tables = self._without_secrets(tables, source)
        known = self._programs_in_use() if tables and not source.trusted else set()
        for title, entry in tables.items():
            names = [*title.split()[:1], *map(str, _listed(entry.get("aliases", [])))]
            is_new = not source.trusted and not any(n in known or self.grammars.canonical(n) for n in names)
            # Describing a program that nothing else speaks of can only add to what is seen.
            adds_only = bool(names) and is_new and "prints" not in str(entry.get("effects"))
            if adds_only or self._may_loosen(source, f"the grammar of {title}"):
                self.tables[title] = _merged(self.tables.get(title, {}), entry)
                if adds_only:  # The rules for unknown programs still hold for it.
                    self.tables[names[0]] = self.tables.get(names[0], {}) | {"partial": True}
                self.own_grammars[title] = source.path
        if tables:
            self._grammars = compile_grammars(self.tables)

    def _programs_in_use(self) -> set[str]:
        matches = [match for rule in self.rules.values() for match, _ in rule.matches]
        patterns = [text for match in matches if isinstance(match, CommandText) for text in match.patterns]
        return {name for pattern in patterns for name in pattern.split()[0].split("|")}

    def _define(self, rule: RuleDefinition, origin: str, verdict: Verdict) -> None:
        self.rules[rule.id] = rule._replace(origin=origin)
        self.verdicts[rule.id] = (verdict, origin)
        self.audited.pop(rule.id, None)

    def _may_loosen(self, source: LayerFile, part: str, managed: bool = False) -> bool:
        if managed or not source.trusted:
            why = "the managed layer decides this" if managed else "the file is not trusted"
            self.ignored.append((f"{part}: {why}", source.path))
        return source.trusted and not managed

    def _lay_floor(self, file: PolicyFile, rule_ids: list[str]) -> None:
        if file.protected:
            rule_ids.append("protected.path")
        if file.generated:
            rule_ids.append("protected.generated")
        stopping = [rule for rule in rule_ids if rule in self.enforced]
        self.fixed = dict(file.settings)
        if stopping:
            self.floor = {rule: self.verdicts[rule][0] for rule in (*stopping, *_UNSEEN)}
            self.fixed.setdefault("on_error", "block")


def _built_in(cache: str, mode: int) -> Layers:
    """The lowest layer. It takes most of the time that compiling does, so each stage is kept in a folder."""
    path = os.path.join(cache, f"{PREFIX}{places.digest(places.PACKAGE)[:16]}-built-in")

    def files(folder: str) -> list[tuple[str, dict[str, object]]]:
        return remembered(f"{path}-{folder.replace('/', '-')}", (), lambda: shipped.files(folder), mode)

    return Layers(files, Grammars(remembered(path, (), lambda: Layers(files).grammars.shelves, mode)))


def assemble(sources: list[LayerFile], cache: str, mode: int = 0o600) -> Layers:
    layers = _built_in(cache, mode)
    for source in sources:
        layers.add(source)
    return layers


def _merged(before: dict[str, object], entry: dict[str, object]) -> dict[str, object]:
    """A later table replaces each key of an earlier one, but adds to its inner tables."""
    merged = before | entry
    for key, value in entry.items():
        if isinstance(value, dict):
            merged[key] = _entries(before.get(key)) | value
    return merged


def _entries(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _line_of(error: SchemaError, text: str) -> str:
    """tomllib keeps no positions, so look for the offending word outside comment lines."""
    lines = ["" if line.lstrip().startswith("#") else line.lower() for line in text.split("\n")]
    number = 0
    for word in filter(None, (error.after, error.word)):
        pattern = re.compile(rf"(?<![\w-]){re.escape(word.lower().rpartition('.')[2] or word)}(?![\w-])")
        number = next((n for n, line in enumerate(lines, 1) if n >= number and pattern.search(line)), number)
    return f", line {number}" if number else ""
