"""Compiled policies kept in memory. Their files are still read on each call."""

from __future__ import annotations

from collections.abc import Mapping

from cmdguard import _policy
from cmdguard._policy.loading import LayerFile, sources

_MAX_KEPT = 4


class Policies:
    """Good only while the installation is unchanged."""

    def __init__(self) -> None:
        self._kept: dict[tuple[LayerFile, ...], _policy.Policy] = {}

    def load(self, project: str, environ: Mapping[str, str]) -> _policy.Policy:
        layers = tuple(sources(project, environ))
        policy = self._kept.get(layers)
        if policy and policy.environ == environ:
            return policy
        policy = _policy.load(project, environ)
        if len(self._kept) >= _MAX_KEPT:
            self._kept.clear()
        if layers == tuple(sources(project, environ)):  # Or a file changed while it was being loaded.
            self._kept[layers] = policy
        return policy
