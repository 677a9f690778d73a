"""package-lock.json and npm-shrinkwrap.json, versions 1 to 3."""

from __future__ import annotations

import json
from collections.abc import Iterator

from cmdguard._ci.diff.lockfiles import tarballs
from cmdguard._ci.diff.lockfiles.model import LockedPackages, Package, table, text


def read(source: str) -> LockedPackages:
    top = table(json.loads(source))
    if "packages" not in top:
        return LockedPackages(list(_nested(top)))
    entries = {path: table(entry) for path, entry in table(top["packages"]).items()}
    installed = {path: path.rpartition("node_modules/")[2] for path in entries if "node_modules/" in path}
    packages = [
        _package(text(entries[path].get("name")) or name, text(entries[path].get("version")), entries[path])
        for path, name in installed.items()
        if not entries[path].get("link")
    ]
    # A folder that is linked from outside the project installs its own dependencies.
    needed = {name for path, entry in entries.items() if not path.startswith("..") for name in _needs(entry)}
    # Version 2 says everything twice, and npm 6 reads only the nested form.
    return LockedPackages([*packages, *_nested(top)], frozenset(needed - set(installed.values())))


def _needs(entry: dict[str, object]) -> set[str]:
    if entry.get("extraneous") or entry.get("bundleDependencies"):
        return set()
    return set(table(entry.get("dependencies"))) - set(table(entry.get("optionalDependencies")))


def _nested(parent: dict[str, object]) -> Iterator[Package]:
    for name, value in table(parent.get("dependencies")).items():
        entry = table(value)
        version = text(entry.get("version"))
        if version.startswith("npm:"):
            name, version = tarballs.split(version.removeprefix("npm:"))
        yield _package(name, version, entry)
        yield from _nested(entry)


def _package(name: str, version: str, entry: dict[str, object]) -> Package:
    checksums = tarballs.integrity(text(entry.get("integrity")))
    if ":" in version:  # Version 1 puts the address of a repository or an archive there.
        return tarballs.package(name, "", version, {})._replace(misfit="")
    if address := text(entry.get("resolved")):
        return tarballs.package(name, version, address, checksums)
    return Package(name, version, (), checksums)  # npm leaves addresses out at times, whatever the registry.
