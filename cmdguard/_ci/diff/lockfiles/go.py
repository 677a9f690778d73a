"""go.sum and go.work.sum: lines of `module version hash` and `module version/go.mod hash`."""

from __future__ import annotations

import re

from cmdguard._ci.diff.lockfiles.model import LockedPackages, Package

_LINE = re.compile(r"(\S+)\s+(v[^\s/]+)(/go\.mod)?\s+(\w+):(\S+)")


def read(source: str) -> LockedPackages:
    packages = []
    for number, line in enumerate(source.splitlines(), 1):
        if found := _LINE.fullmatch(line.strip()):
            module, version, go_mod, algorithm, digest = found.groups("")
            # Many versions share one go.mod. The hash of the whole module covers its version too.
            seals = () if go_mod else None
            packages.append(Package(module, version, (), {algorithm + go_mod: digest}, seals))
        elif line.strip():
            raise ValueError(f"line {number} is not a module, a version and a hash")
    return LockedPackages(packages)
