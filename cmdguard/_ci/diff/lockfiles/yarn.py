"""yarn.lock: YAML from Yarn 2 on, and before that a format of its own, which has no parser for Python."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote

from cmdguard._ci.diff.lockfiles import tarballs
from cmdguard._ci.diff.lockfiles.model import LockedPackages, Package, origins, table, text
from cmdguard._ci.diff.lockfiles.yaml_files import documents

_WORD = r'"(?:[^"\\]|\\.)*+"|[^\s",:][^\s",]*?'
_HEADING = re.compile(rf"((?:{_WORD})(?:, *(?:{_WORD}))*):")
_FIELD = re.compile(rf"({_WORD}) +(\"(?:[^\"\\]|\\.)*+\"|[^\s\"]+)")


def read(source: str) -> LockedPackages:
    if re.search(r'^"?__metadata"?:', source, re.MULTILINE):
        entries = {key: table(entry) for top in documents(source) for key, entry in top.items()}
        cache_key = text(entries.pop("__metadata", {}).get("cacheKey"))
        packages = [_modern(entry, cache_key) for entry in entries.values()]
    else:
        entries = _classic_entries(source)
        packages = [_classic(key, entry) for key, entry in entries.items()]
    held = {name for key in entries for name, _ in _specifiers(key)}
    needed = {name for entry in entries.values() for name in table(entry.get("dependencies"))}
    return LockedPackages(packages, frozenset(needed - held))


def _specifiers(key: str) -> Iterator[tuple[str, str]]:
    return (tarballs.split(each.strip(' "')) for each in key.split(","))


def _modern(entry: dict[str, object], cache_key: str) -> Package:
    resolution, version = text(entry.get("resolution")), text(entry.get("version"))
    name, reference = tarballs.split(resolution)
    if not reference.startswith("npm:"):
        return Package(name, version, origins(reference, is_registry=False))
    resolved, _, address = reference.removeprefix("npm:").partition("::__archiveUrl=")
    # The checksum is of Yarn's own zip, so it changes with the cache's format.
    prefix, _, digest = text(entry.get("checksum")).rpartition("/")
    package = tarballs.package(
        name, version, unquote(address), {prefix or cache_key: digest} if digest else {}
    )
    if resolved.partition("+")[0] != version.partition("+")[0]:
        return package._replace(misfit=f"its resolution, {resolution}")
    return package


def _classic(key: str, entry: dict[str, object]) -> Package:
    specifiers = list(_specifiers(key))
    aliased = [wanted.removeprefix("npm:") for _, wanted in specifiers if re.match(r"npm:[@a-z]", wanted)]
    name = tarballs.split(aliased[0])[0] if aliased else specifiers[0][0]
    version, address = text(entry.get("version")), text(entry.get("resolved"))
    if not version:
        raise ValueError(f"{name} has no version")
    if not address:
        return Package(name, version)
    checksums = tarballs.integrity(text(entry.get("integrity")))
    if fragment := address.partition("#")[2]:
        checksums["fragment"] = fragment
    return tarballs.package(name, version, address, checksums)


def _classic_entries(source: str) -> dict[str, dict[str, object]]:
    """`key value` lines under `heading:` lines, with two spaces to a level."""
    top: dict[str, object] = {}
    open_tables = [top]
    for number, line in enumerate(source.splitlines(), 1):
        content = line.strip()
        if not content or content.startswith("#"):
            continue
        level, odd = divmod(len(line) - len(line.lstrip(" ")), 2)
        heading, field = _HEADING.fullmatch(content), _FIELD.fullmatch(content)
        if odd or level >= len(open_tables) or not (heading or (field and level)):
            raise ValueError(f"line {number} is not in Yarn's format")
        del open_tables[level + 1 :]
        if heading:
            open_tables.append({})
            open_tables[level][heading[1]] = open_tables[-1]
        elif field:
            open_tables[level][field[1].strip('"')] = field[2].strip('"')
    return {key: table(entry) for key, entry in top.items()}
