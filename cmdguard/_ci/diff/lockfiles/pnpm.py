"""pnpm-lock.yaml, versions 5 to 9."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cmdguard._ci.diff.lockfiles import tarballs
from cmdguard._ci.diff.lockfiles.model import LockedPackages, Package, origins, table, text
from cmdguard._ci.diff.lockfiles.yaml_files import documents

# `/name/1.0.0_peers`, `/name@1.0.0(peers)` or `name@1.0.0`.
_REGISTRY_KEY = re.compile(r"/?((?:@[^/@]+/)?[^/@]+)[@/](\d+\.[^_(/]*)")


def read(source: str) -> LockedPackages:
    tops = documents(source)
    packages = [
        _package(key, table(entry)) for top in tops for key, entry in table(top.get("packages")).items()
    ]
    return LockedPackages(packages, frozenset(need for top in tops for need in _unmet(top)))


def _package(key: str, entry: dict[str, object]) -> Package:
    found, resolution = _REGISTRY_KEY.match(key), table(entry.get("resolution"))
    name = text(entry.get("name")) or (found[1] if found else tarballs.split(key)[0])
    version = found[2] if found else text(entry.get("version"))
    if "repo" in resolution or "directory" in resolution:
        return Package(name, version, origins(text(resolution.get("repo")), is_registry=False))
    checksums = tarballs.integrity(text(resolution.get("integrity")))
    return tarballs.package(name, version, text(resolution.get("tarball")), checksums)


def _unmet(top: dict[str, object]) -> Iterator[str]:
    """From version 9, each version that is needed has a snapshot, and each snapshot a package."""
    snapshots, packages = table(top.get("snapshots")), table(top.get("packages"))
    if not snapshots:
        return
    yield from (
        key for key in snapshots if _REGISTRY_KEY.match(key) and key.partition("(")[0] not in packages
    )
    for user in (*snapshots.values(), *table(top.get("importers")).values()):
        for group in ("dependencies", "devDependencies"):
            for name, need in table(table(user).get(group)).items():
                version = text(need) or text(table(need).get("version"))
                if re.match(r"\d+\.", version) and f"{name}@{version}" not in snapshots:
                    yield f"{name}@{version}"
