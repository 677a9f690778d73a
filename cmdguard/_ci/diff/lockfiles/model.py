"""What every lockfile says, whatever its format."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

# `git+https://user@host:port/path`, and scp's form, `user@host:path`.
_ADDRESS = re.compile(
    r"(?:[\w+.-]*://(?:[^/]*@)?|(?:\w+\+)?[\w.-]+@(?=[^/]*:))([^/:?#]+)(?::\d+/|[:/])?([^?#]*)"
)


class PackageSource(NamedTuple):
    """Where a package is fetched from: a registry, or else a repository or an archive of its own."""

    host: str
    is_registry: bool
    path: str = ""  # For a repository, `owner/name`.


DEFAULT_REGISTRY = PackageSource("", is_registry=True)  # For the formats that write down only other origins.


class Package(NamedTuple):
    name: str
    version: str
    origins: tuple[PackageSource, ...] = ()
    # Only those that a version keeps for good, each under a label such as its algorithm or its file.
    checksums: Mapping[str, str] = {}
    # What a new version cannot keep, if that is not simply the checksums.
    seals: tuple[str, ...] | None = None
    misfit: str = ""  # What in the entry, such as its file's name, belongs to another version.


class LockedPackages(NamedTuple):
    packages: list[Package]
    unmet: frozenset[str] = frozenset()  # What its entries need and it does not hold.


def origins(*addresses: str, is_registry: bool) -> tuple[PackageSource, ...]:
    """A local path has none."""
    found = (_ADDRESS.match(address) for address in addresses if not address.startswith("file:"))
    return tuple(
        dict.fromkeys(
            PackageSource(each[1].lower(), is_registry, "" if is_registry else _repository(each[2]))
            for each in found
            if each
        )
    )


def _repository(path: str) -> str:
    return "/".join(path.split("/")[:2]).removesuffix(".git").lower()


def table(value: object) -> dict[str, object]:
    """A parsed value that must be a table, or absent. Like a parser, raises ValueError."""
    if not value and not isinstance(value, list):
        return {}
    if not isinstance(value, dict):
        raise ValueError("something else stands where a table belongs")
    return value


def items(value: object) -> list[object]:
    if value and not isinstance(value, list):
        raise ValueError("something else stands where a list belongs")
    return value if isinstance(value, list) else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def name_and_version(entry: Mapping[str, object]) -> tuple[str, str]:
    if not text(entry.get("name")):
        raise ValueError("a package has no name")
    return text(entry["name"]), text(entry.get("version"))
