"""bun.lock, which is JSON with trailing commas."""

from __future__ import annotations

import json

from cmdguard._ci.diff.lockfiles import tarballs
from cmdguard._ci.diff.lockfiles.model import LockedPackages, Package, items, origins, table, text
from cmdguard._core.jsonc import plain_json


def read(source: str) -> LockedPackages:
    top = table(json.loads(plain_json(source)))
    return LockedPackages([_package(items(entry)) for entry in table(top.get("packages")).values()])


def _package(entry: list[object]) -> Package:
    """From a registry, it is `["name@version", address, {dependencies}, integrity]`."""
    specifier, address, _, integrity, *_ = (*map(text, entry), "", "", "", "")
    name, version = tarballs.split(specifier)
    if ":" in version or "/" in version:
        return Package(name, "", origins(version, is_registry=False))
    if address.endswith("/"):  # The registry itself, in place of the tarball.
        return Package(name, version, origins(address, is_registry=True), tarballs.integrity(integrity))
    return tarballs.package(name, version, address, tarballs.integrity(integrity))
