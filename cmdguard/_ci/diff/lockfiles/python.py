"""uv.lock and poetry.lock."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable
from urllib.parse import unquote

from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from cmdguard._ci.diff.lockfiles.model import (
    DEFAULT_REGISTRY,
    LockedPackages,
    Package,
    PackageSource,
    items,
    name_and_version,
    origins,
    table,
    text,
)


def read_uv(source: str) -> LockedPackages:
    top = tomllib.loads(source)
    entries = [table(entry) for entry in items(top.get("package", top.get("distribution")))]
    packages = [_from_uv(entry) for entry in entries]
    needed = {text(table(need).get("name")) for entry in entries for need in items(entry.get("dependencies"))}
    return LockedPackages(packages, frozenset(needed - {package.name for package in packages}))


def _from_uv(entry: dict[str, object]) -> Package:
    source = table(entry.get("source"))
    if "registry" not in source:
        address = text(source.get("git") or source.get("url"))
        return Package(*name_and_version(entry), origins(address, is_registry=False))
    files = [table(file) for file in (entry.get("sdist"), *items(entry.get("wheels"))) if file]
    addresses = {text(file.get("url") or file.get("path")): text(file.get("hash")) for file in files}
    return _published(
        entry, origins(text(source["registry"]), *addresses, is_registry=True), addresses.items()
    )


def read_poetry(source: str) -> LockedPackages:
    top = tomllib.loads(source)
    # Before version 2 of the format, the files are listed apart.
    listed = table(table(top.get("metadata")).get("files"))
    files: dict[str, object] = {canonicalize_name(name): value for name, value in listed.items()}
    entries = [table(entry) for entry in items(top.get("package"))]
    return LockedPackages([_from_poetry(entry, files.get(_name(entry))) for entry in entries])


def _from_poetry(entry: dict[str, object], listed_apart: object) -> Package:
    source = table(entry.get("source"))
    address = text(source.get("url"))
    if source.get("type") in ("git", "url", "file", "directory"):
        return Package(_name(entry), text(entry.get("version")), origins(address, is_registry=False))
    files = map(table, items(entry.get("files", listed_apart)))
    places = origins(address, is_registry=True) if source else (DEFAULT_REGISTRY,)
    return _published(entry, places, [(text(file.get("file")), text(file.get("hash"))) for file in files])


def _name(entry: dict[str, object]) -> str:
    return canonicalize_name(name_and_version(entry)[0])


def _published(
    entry: dict[str, object], places: tuple[PackageSource, ...], files: Iterable[tuple[str, str]]
) -> Package:
    name, version = _name(entry), text(entry.get("version"))
    hashes = {unquote(address.partition("#")[0].rpartition("/")[2]): digest for address, digest in files}
    checksums = {f"{file} {digest.partition(':')[0]}": digest for file, digest in hashes.items() if digest}
    misfit = next((f"its file, {file}" for file in hashes if not _fits(file, name, version)), "")
    # An index may offer one file as both 2.0 and 2.0+cpu.
    return Package(name, version, places, checksums, () if "+" in version else None, misfit)


def _fits(file: str, name: str, version: str) -> bool:
    try:
        if file.endswith(".whl"):
            its_name, its_version, _, _ = parse_wheel_filename(file)
        else:
            its_name, its_version = parse_sdist_filename(file)
            if its_name != name:
                return True  # Old archives were named freely.
        return its_name == name and Version(its_version.public) == Version(Version(version).public)
    except ValueError:
        return True  # An egg or an installer, or a version from before the standard.
