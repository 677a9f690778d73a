"""The effective policy: the built-in rules with the managed, user and project layers laid over them."""

from __future__ import annotations

import marshal
import os

from cmdguard._analysis.programs import Grammars
from cmdguard._core import places
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import matches
from cmdguard._policy.cache import PREFIX, remembered
from cmdguard._policy.sources import PolicyError, Source, sources

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

__all__ = ["Policy", "PolicyError", "load"]


class Policy:
    """Compiled rules, each left packed until an effect of its kind is met. `compiler.py` makes the data."""

    def __init__(self, data: dict[str, Any], environ: Mapping[str, str], floor: Policy | None = None) -> None:
        self.environ = environ
        self.floor = floor  # What the managed layer demands, compiled without the layers below it.
        self.grammars = Grammars(*data["grammars"])
        self.exceptions: list[dict[str, Any]] = data["exceptions"]
        self.mode: str = data["mode"]
        self.on_error: str = data["on_error"]
        self.migrations: str = data["migrations"]
        self.lint: dict[str, tuple[str, ...]] = data["lint"]
        self.generated: tuple[tuple[tuple[str, ...], str], ...] = data["generated"]
        self._rules: dict[str, bytes] = data["rules"]
        self._index: dict[str, bytes] = data["index"]
        self._lockfiles: bytes = data["lockfiles"]
        self._packed_sets: bytes = data["sets"]
        self._sets: dict[str, tuple[Any, ...]] = {}
        self._unpacked: dict[str, list[dict[str, Any]]] = {}

    @property
    def sets(self) -> dict[str, tuple[Any, ...]]:
        self._sets = self._sets or marshal.loads(self._packed_sets)
        return self._sets

    @property
    def rule_ids(self) -> list[str]:
        return list(self._rules)

    def ids_in_force(self, scope: str) -> set[str]:
        return {
            match["rule"] for key in self._index for match in self.matches(key) if scope in match["scope"]
        }

    def rule(self, rule_id: str) -> dict[str, Any]:
        rule: dict[str, Any] = marshal.loads(self._rules[rule_id])
        return rule

    def matches(self, key: str) -> list[dict[str, Any]]:
        """The matches of the rules in force for one sort of effect: "command git", "file delete", "flow"."""
        if key not in self._index:
            return []
        if key not in self._unpacked:
            self._unpacked[key] = marshal.loads(self._index[key])
        return self._unpacked[key]

    def lockfile(self, name: str) -> dict[str, Any]:
        """The `tool` that writes a lockfile, and the `manifests` that it is made from."""
        known: dict[str, dict[str, Any]] = marshal.loads(self._lockfiles)
        return next(
            (entry for key, entry in known.items() if matches(key.lower(), name.lower())), known["*.lock"]
        )

    def has_label(self, label: str, path: str) -> bool:
        """Whether a path, relative to a project, is in one of the sets of rules/paths.toml."""
        from cmdguard._policy.patterns import Anchors

        return bool(Anchors({}, ("/~",), ("/.",)).select(self.sets[label], ["/./" + path]))


def load(project: str, environ: Mapping[str, str], file: str | None = None) -> Policy:
    """The policy for a folder. A `file` is trusted, and stands in place of the user and project layers."""
    layers = sources(project, environ, file)
    floor = None
    if layers and layers[0].layer == "managed":
        # The user can write to their own cache, so the floor's is kept where only its owner can.
        path = os.path.splitext(layers[0].path)[0] + ".cache"
        floor = Policy(_compiled(path, layers[:1], floor=True), environ)
    name = places.digest(places.PACKAGE, *(source.path for source in layers))[:16]
    data = _compiled(os.path.join(places.cache_dir(environ), PREFIX + name), layers, floor=False)
    if floor and floor.on_error:
        data["on_error"] = floor.on_error
    return Policy(data, environ, floor if floor and floor.rule_ids else None)


def _compiled(path: str, layers: list[Source], floor: bool) -> dict[str, Any]:
    def build() -> dict[str, Any]:
        from cmdguard._policy.compiler import compile_policy
        from cmdguard._policy.layers import assemble

        return compile_policy(assemble(layers), floor=floor)

    return remembered(path, [tuple(source) for source in layers], build, 0o644 if floor else 0o600)
