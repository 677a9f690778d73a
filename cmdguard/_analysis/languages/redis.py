"""Redis commands, one to a line, as `redis-cli` reads them."""

from __future__ import annotations

import re

from cmdguard._analysis.scanners import Scanned, Surroundings
from cmdguard._core.model import Operation

_WORD = r""""((?:\\.|[^"\\])*)"?|'((?:\\.|[^'\\])*)'?|([^\s;]+)"""
_LUA = r"""(?i)redis\.p?call\s*\(?\s*\\?["'](flushall|flushdb)\\?["']|--.*|"[^"]*"|'[^']*'"""


def scan(language: str, code: str, context: Surroundings) -> Scanned:
    found: Scanned = []
    for line in re.finditer(r"(?im)^.*flush(?:all|db).*", code):
        words = ["".join(groups) for groups in re.findall(_WORD, line[0])]
        # A number before a command repeats it.
        command, *rest = words[1:] if words[0].isdecimal() and words[1:] else words
        called = (
            re.findall(_LUA, rest[0].replace("\\n", "\n"))
            if command.upper() == "EVAL" and rest
            else [command]
        )
        found += [
            (*line.span(), Operation("redis.flush", name.upper()))
            for name in called
            if name.upper() in ("FLUSHALL", "FLUSHDB")
        ]
    return found
