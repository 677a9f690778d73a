"""Gemfile.lock: sections of indented lines, which have no parser for Python."""

from __future__ import annotations

import operator
import re
from collections import defaultdict

from cmdguard._ci.diff.lockfiles.model import LockedPackages, Package, origins

_SOURCES = ("GEM", "GIT", "PATH", "PLUGIN SOURCE")
_GEM = re.compile(r"( +)([^\s(!:]+)(?: \(([^()]+)\))?!?(?: (\S+))?")  # `  name (version) sha256=...`
_SETTING = re.compile(r"  (\w+):(?: (.*))?")
_NUMBERS = re.compile(r"\d{1,18}(?:\.\d{1,18})*")
_COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}


def read(source: str) -> LockedPackages:
    packages: list[Package] = []
    needs: list[tuple[str, str]] = []
    checksums: dict[str, dict[str, str]] = defaultdict(dict)
    section = ""
    remotes: list[str] = []
    for number, line in enumerate(map(str.rstrip, source.splitlines()), 1):
        if re.fullmatch(r"[A-Z][A-Z ]*", line):
            section, remotes = line, []
        elif section in _SOURCES and (setting := _SETTING.fullmatch(line)):
            if setting[1] == "remote":
                remotes.append(setting[2] or "")
        elif section in (*_SOURCES, "DEPENDENCIES", "CHECKSUMS") and (gem := _GEM.fullmatch(line)):
            indent, name, version, checksum = gem.groups("")
            if section == "CHECKSUMS":
                checksums[name][version] = checksum
            elif section == "DEPENDENCIES" or len(indent) > 4:
                needs.append((name, version))
            else:
                packages.append(Package(name, version, origins(*remotes, is_registry=section == "GEM")))
        elif line and (section in ("", *_SOURCES) or not line.startswith(" ")):
            raise ValueError(f"line {number} is not in Bundler's format")
    return LockedPackages(
        [_with_checksum(each, checksums[each.name]) for each in packages], _unmet(needs, packages)
    )


def _with_checksum(package: Package, by_version: dict[str, str]) -> Package:
    if by_version and package.version not in by_version:
        return package._replace(misfit=f"its checksum, which is for {next(iter(by_version))}")
    checksum = by_version.get(package.version)
    return package._replace(checksums={checksum.partition("=")[0]: checksum}) if checksum else package


def _unmet(needs: list[tuple[str, str]], packages: list[Package]) -> frozenset[str]:
    """A gem that is not there at all may be for another platform."""
    versions = defaultdict(list)
    for package in packages:
        versions[package.name].append(package.version.partition("-")[0])
    return frozenset(
        f"{name} ({wanted})"
        for name, wanted in needs
        if name in versions
        and not any(all(_meets(each, part) for part in wanted.split(", ")) for each in versions[name])
    )


def _meets(version: str, requirement: str) -> bool:
    """A prerelease is taken to meet any."""
    sign, _, bound = requirement.partition(" ")
    if not (_NUMBERS.fullmatch(version) and _NUMBERS.fullmatch(bound)):
        return True
    have, want = ([int(part) for part in each.split(".")] for each in (version, bound))
    fixed = max(len(want) - 1, 1)
    have, want = have + [0] * (len(want) - len(have)), want + [0] * (len(have) - len(want))
    if sign == "~>":
        return have >= want and have[:fixed] == want[:fixed]
    return sign not in _COMPARISONS or bool(_COMPARISONS[sign](have, want))
