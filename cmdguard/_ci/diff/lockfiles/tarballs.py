"""What npm, pnpm, Yarn and Bun share: a registry's tarballs, and their integrity strings."""

from __future__ import annotations

import re
from urllib.parse import unquote

from cmdguard._ci.diff.lockfiles.model import DEFAULT_REGISTRY, Package, origins

_IN_REGISTRY = re.compile(r"[^?#]*/(?:-|download)/(?:@[^/]+/)?([^/?#]+)\.tgz(?:[?#].*)?")
_SPECIFIER = re.compile(r"(@?[^@]+)@?(.*)", re.DOTALL)


def split(specifier: str) -> tuple[str, str]:
    """`@scope/name@^1.0` is a name and a range."""
    found = _SPECIFIER.fullmatch(specifier)
    return (found[1], found[2]) if found else (specifier, "")


def integrity(text: str) -> dict[str, str]:
    """`sha1-... sha512-...`, by algorithm."""
    return {word.partition("-")[0]: word for word in text.split()}


def package(name: str, version: str, address: str, checksums: dict[str, str]) -> Package:
    """With no address, it is in the default registry."""
    if not address:
        return Package(name, version, (DEFAULT_REGISTRY,), checksums)
    found = _IN_REGISTRY.fullmatch(unquote(address))
    start = f"{name.rpartition('/')[2]}-".lower()
    if not found or not re.match(rf"{re.escape(start)}v?\d", found[1].lower()):
        return Package(name, version, origins(address, is_registry=False))
    fits = _parts(found[1][len(start) :]) == _parts(version)
    misfit = "" if fits else f"its file, {found[1]}.tgz"
    return Package(name, version, origins(address, is_registry=True), checksums, misfit=misfit)


def _parts(version: str) -> list[str]:
    """A registry tidies `v1.02.0rc1+build` into `1.2.0-rc1`, and old files keep the first spelling."""
    parts = re.findall(r"\d+|[a-z]+", version.lower().removeprefix("v").partition("+")[0])
    return [part.lstrip("0") for part in parts]
