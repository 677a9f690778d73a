"""The compiled policies that the server or the library keeps. Their files are still read on each call."""

from __future__ import annotations

from collections.abc import Mapping

from cmdguard import _policy
from cmdguard._policy.loading import LayerFile, sources

_MAX_KEPT = 4


class Policies:
    """The built-in rules stay those that were first loaded, as the code does."""

    def __init__(self) -> None:
        self._kept: dict[tuple[LayerFile, ...], _policy.Policy] = {}

    def load(self, project: str, environ: Mapping[str, str], file: str | None = None) -> _policy.Policy:
        layers = tuple(sources(project, environ, file))
        policy = self._kept.get(layers)
        if policy is None or policy.environ != environ:
            policy = _policy.of_sources(list(layers), environ)
            if len(self._kept) >= _MAX_KEPT:
                self._kept.clear()
            self._kept[layers] = policy
        return policy
