"""Cargo.lock, versions 1 to 4."""

from __future__ import annotations

import tomllib

from cmdguard._ci.diff.lockfiles.model import (
    LockedPackages,
    Package,
    items,
    name_and_version,
    origins,
    table,
    text,
)


def read(source: str) -> LockedPackages:
    top = tomllib.loads(source)
    entries = [table(entry) for entry in (top.get("root"), *items(top.get("package"))) if entry]
    packages = [_package(entry, table(top.get("metadata"))) for entry in entries]
    # A dependency is `name`, `name version` or `name version (source)`.
    needed = {text(need).partition(" (")[0] for entry in entries for need in items(entry.get("dependencies"))}
    held = {key for package in packages for key in (package.name, f"{package.name} {package.version}")}
    return LockedPackages(packages, frozenset(needed - held))


def _package(entry: dict[str, object], metadata: dict[str, object]) -> Package:
    (name, version), address = name_and_version(entry), text(entry.get("source"))
    if not address.startswith(("registry+", "sparse+")):
        return Package(name, version, origins(address, is_registry=False))
    checksum = text(entry.get("checksum") or metadata.get(f"checksum {name} {version} ({address})"))
    return Package(
        name, version, origins(address, is_registry=True), {"sha256": checksum} if checksum else {}
    )
