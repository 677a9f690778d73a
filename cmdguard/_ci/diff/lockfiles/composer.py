"""composer.lock. Its packages are commits, and few have a checksum."""

from __future__ import annotations

import json
import re

from cmdguard._ci.diff.lockfiles.model import (
    LockedPackages,
    Package,
    items,
    name_and_version,
    origins,
    table,
    text,
)

_COMMIT = re.compile(r"\b[0-9a-f]{40}\b")


def read(source: str) -> LockedPackages:
    top = table(json.loads(source))
    return LockedPackages(
        [_package(table(entry)) for key in ("packages", "packages-dev") for entry in items(top.get(key))]
    )


def _package(entry: dict[str, object]) -> Package:
    name, version = name_and_version(entry)
    source, dist = table(entry.get("source")), table(entry.get("dist"))
    # Only what a registry listed has this key.
    places = origins(text(source.get("url")), text(dist.get("url")), is_registry="notification-url" in entry)
    if dist.get("type") == "path":
        return Package(name, version)
    commit, archived = text(dist.get("reference")), _COMMIT.search(text(dist.get("url")))
    commit = commit if _COMMIT.fullmatch(commit) else ""
    if commit and archived and archived[0] != commit:
        return Package(name, version, places, misfit=f"its archive, which is of the commit {archived[0]}")
    if version.startswith("dev-") or version.endswith("-dev"):  # A branch moves on.
        return Package(name, version, places)
    checksums = {"commit": commit, "shasum": text(dist.get("shasum"))}
    # One commit may have several tags. The link to the source then follows the tag.
    link = text(table(entry.get("support") or {}).get("source"))
    seals = (f"{commit} {link}",) if commit and (not link or re.search(r"/v?\d[^/]*$", link)) else ()
    return Package(
        name, version, places, {label: value for label, value in checksums.items() if value}, seals
    )
