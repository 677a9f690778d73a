"""The effective policy: the built-in rules with the managed, user and project layers laid over them."""

from __future__ import annotations

import marshal
import os

from cmdguard._analysis.programs import Grammars
from cmdguard._core import places
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import fits, matches, matches_sequence
from cmdguard._policy.loading import (
    Conflicted,
    Damaged,
    LayerFile,
    OtherRelease,
    PolicyError,
    sources,
)
from cmdguard._policy.loading.cache import PREFIX, remembered_with_parts
from cmdguard._policy.records import (
    Clause,
    CommandMatch,
    Compiled,
    Disposal,
    Exemption,
    FileMatch,
    Lockfile,
    NameMatch,
    Rewrite,
    Rule,
    Settings,
    Way,
)

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, TypeVar

    from cmdguard._policy.patterns import Pattern
    from cmdguard._policy.tools import ToolShape

    Kind = TypeVar("Kind", CommandMatch, FileMatch, NameMatch)

__all__ = ["Conflicted", "Damaged", "OtherRelease", "Policy", "PolicyError", "load"]


class Policy:
    """Compiled rules, each left packed until an effect of its kind is met. `compiler.py` makes the data."""

    def __init__(self, compiled: Compiled, environ: Mapping[str, str], floor: Policy | None = None) -> None:
        self.environ = environ
        self.digest = ""  # Of the policy files' contents, so the same on each machine that has the same ones.
        # What the managed layer demands, compiled without the layers below it.
        self.floor = floor if floor and floor.rule_ids else None
        self.settings = Settings(**marshal.loads(compiled.settings))
        if floor and floor.settings.on_error:
            self.settings = self.settings._replace(on_error=floor.settings.on_error)
        self.mode, self.on_error = self.settings.mode, self.settings.on_error
        self.grammars = Grammars(compiled.grammars)
        self.exceptions = exemptions(compiled.exceptions)
        self.audited, self.briefing = compiled.audited, compiled.briefing
        self.lint, self.generated = compiled.lint, compiled.generated
        self.secrets = compiled.secrets
        self.quiet = compiled.quiet
        self.watched = compiled.watched
        self._compiled = compiled
        self._sets: dict[str, tuple[Pattern, ...]] = {}
        self._commands: dict[str, list[tuple[Clause, CommandMatch]]] = {}
        self._files: dict[str, list[tuple[Clause, FileMatch]]] = {}
        self._names: dict[str, list[tuple[Clause, NameMatch]]] = {}

    @property
    def sets(self) -> dict[str, tuple[Pattern, ...]]:
        self._sets = self._sets or marshal.loads(self._compiled.sets)
        return self._sets

    @property
    def rule_ids(self) -> list[str]:
        return list(self._compiled.rules)

    def ids_in_force(self, scope: str) -> set[str]:
        entries = [entry for packed in self._compiled.matches.values() for entry in marshal.loads(packed)]
        clauses = [Clause(*fields) for fields, _ in entries]
        return {clause.rule for clause in clauses if scope in clause.scope}

    def rule(self, rule_id: str) -> Rule:
        return Rule(*marshal.loads(self._compiled.rules[rule_id]))

    def rewrite(self, rule_id: str) -> Rewrite | None:
        """The rule's rewrite, if the policy turns it on."""
        packed = self._compiled.rewrites.get(rule_id)
        return Rewrite(*marshal.loads(packed)) if packed else None

    def ways(self, rule_id: str) -> list[Way]:
        return [Way(*fields) for fields in marshal.loads(marshal.loads(self._compiled.ways)[rule_id])]

    def command_matches(self, program: str) -> list[tuple[Clause, CommandMatch]]:
        return self._matches(f"command {program}", CommandMatch, self._commands)

    def file_matches(self, op: str) -> list[tuple[Clause, FileMatch]]:
        """The strictest first, and the costly ones after all the others."""
        return self._matches(f"file {op}", FileMatch, self._files)

    def name_matches(self, kind: str) -> list[tuple[Clause, NameMatch]]:
        return self._matches(kind, NameMatch, self._names)

    def _matches(
        self, key: str, kind: type[Kind], unpacked: dict[str, list[tuple[Clause, Kind]]]
    ) -> list[tuple[Clause, Kind]]:
        if key not in self._compiled.matches:
            return []
        if key not in unpacked:
            entries = marshal.loads(self._compiled.matches[key])
            unpacked[key] = [(Clause(*clause), kind(*match)) for clause, match in entries]
        return unpacked[key]

    def tool_shapes(self) -> list[ToolShape]:
        from cmdguard._policy.tools import ToolShape

        return [ToolShape(*fields) for fields in marshal.loads(self._compiled.tools)]

    def target_declarations(self) -> dict[str, bytes]:
        return self._compiled.targets

    def disposal(self) -> Disposal:
        return Disposal(*marshal.loads(self._compiled.disposal))

    def migrates(self, commands: list[tuple[str | None, ...]]) -> bool:
        """Whether one of these commands, each given by its words, applies a database's migrations."""
        return any(
            matches_sequence(pattern, words[1:], fits)
            for words in commands
            for pattern in self._compiled.migrations.get(words[0] or "", ())
        )

    def lockfile(self, name: str) -> Lockfile:
        known = marshal.loads(self._compiled.lockfiles)
        key = next((key for key in known if matches(key.lower(), name.lower())), "*.lock")
        return Lockfile(*known[key])

    def has_label(self, label: str, path: str) -> bool:
        """Whether a path, relative to a project, is in one of the sets of rules/paths.toml."""
        from cmdguard._policy.patterns import Anchors

        return bool(Anchors({}, ("/~",), ("/.",)).select(self.sets[label], ["/./" + path]))


def exemptions(packed: bytes) -> list[Exemption]:
    return [
        Exemption(rules, tuple([CommandMatch(*fields) for fields in commands]), *rest)
        for rules, commands, *rest in marshal.loads(packed)
    ]


def load(project: str, environ: Mapping[str, str], file: str | None = None) -> Policy:
    """The policy for a folder. A `file` is trusted, and stands in place of the user and project layers."""
    return of_sources(sources(project, environ, file), environ)


def of_sources(layers: list[LayerFile], environ: Mapping[str, str]) -> Policy:
    floor = None
    if layers and layers[0].layer == "managed":
        # The user can write to their own cache, so the floor's is kept where only its owner can.
        path = os.path.splitext(layers[0].path)[0] + ".cache"
        floor = Policy(_compiled(path, layers[:1], floor=True), environ)
    name = places.digest(places.PACKAGE, *(source.path for source in layers))[:16]
    path = os.path.join(places.cache_dir(environ), PREFIX + name)
    policy = Policy(_compiled(path, layers, floor=False), environ, floor)
    contents = [(each.layer, each.trusted, each.content.replace(b"\r\n", b"\n")) for each in layers]
    policy.digest = places.digest(ascii(contents))[:12]
    return policy


def _compiled(path: str, layers: list[LayerFile], floor: bool) -> Compiled:
    mode = 0o644 if floor else 0o600

    def build() -> tuple[tuple[Any, ...], dict[str, bytes]]:
        from cmdguard._policy.loading.compiler import compile_policy
        from cmdguard._policy.loading.layers import assemble

        compiled = compile_policy(assemble(layers, os.path.dirname(path), mode), floor=floor)
        shelves = compiled.grammars
        return tuple(compiled._replace(grammars={})), {letter: shelves[letter] for letter in shelves}

    fields, shelves = remembered_with_parts(path, [tuple(source) for source in layers], build, mode)
    return Compiled(*fields)._replace(grammars=shelves)
