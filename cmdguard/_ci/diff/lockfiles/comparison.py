"""What a package manager could not have done to a lockfile. A fault that was there before is no change."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from cmdguard._ci.diff.lockfiles.model import DEFAULT_REGISTRY, LockedPackages, Package, PackageSource

# A manifest names a repository there by `owner/name` alone.
_FORGES = re.compile(r"(?:\w+\.)?(?:github\.com|gitlab\.com|bitbucket\.org)")


def faults(old: LockedPackages, new: LockedPackages, settings: Callable[[], str]) -> Iterator[str]:
    """`settings` gives the text of the manifests and of the package manager's own settings."""
    registries = {origin for package in old.packages for origin in package.origins if origin.is_registry}
    earlier = defaultdict(list)
    for package in old.packages:
        earlier[package.name].append(package)
    for package in new.packages:
        before = earlier[package.name]
        if package in before:
            continue
        title = f"{package.name} {package.version}".strip()
        known = {origin.host for each in before for origin in each.origins}
        moves = _moves(package, before, registries) if before else []
        if moves and not any(_is_named(origin, settings()) for origin in moves):
            was = ", ".join(sorted(host or "the default registry" for host in known)) or "where it was"
            now = f"{moves[0].host}/{moves[0].path}".rstrip("/")
            yield f"{title} is moved from {was} to {now}, which no manifest or setting names."
        elif package.misfit and not any(each[:2] == package[:2] and each.misfit for each in before):
            yield f"{title} does not agree with {package.misfit}."
        elif version := _version_sealed_alike(package, before):
            yield f"{title} has the checksum of version {version}."
        elif not moves and _has_another_checksum(package, before):
            yield f"{title} has another checksum than before, though its version is the same."
    for need in sorted(new.unmet - old.unmet):
        yield f"{need} is needed, but is not locked."


def _moves(package: Package, before: list[Package], registries: set[PackageSource]) -> list[PackageSource]:
    """Tools switch freely between the registries that a file already uses, such as one and its mirror."""
    known = {origin[:2] for each in before for origin in each.origins} | {each[:2] for each in registries}
    return [
        origin
        for origin in package.origins
        if origin != DEFAULT_REGISTRY
        and origin[:2] not in known
        # In a file that named no registry, the first to appear cannot be told from the usual one.
        and (registries or not origin.is_registry)
    ]


def _is_named(origin: PackageSource, settings: str) -> bool:
    has_host = bool(re.search(rf"(?<![\w.-]){re.escape(origin.host)}(?![\w.-])", settings))
    if origin.is_registry:
        return has_host
    return origin.path in settings and (has_host or bool(_FORGES.fullmatch(origin.host)))


def _seals(package: Package) -> set[str]:
    return set(package.checksums.values() if package.seals is None else package.seals)


def _version_sealed_alike(package: Package, before: list[Package]) -> str:
    versions = [each.version for each in before if _seals(each) & _seals(package)]
    return versions[0] if versions and package.version not in versions else ""


def _has_another_checksum(package: Package, before: list[Package]) -> bool:
    for label, checksum in package.checksums.items():
        had = {each.checksums.get(label) for each in before if each.version == package.version} - {None}
        if had and checksum not in had:
            return True
    return False
