"""Where a database client's code turns to another database: `USE shop;`, `\\c shop`, `getSiblingDB`."""

from __future__ import annotations

import re

from cmdguard._analysis.scanners import SWITCH
from cmdguard._core.model import Operation
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.scanners import Scanned

_SWITCH = r"""(?imx) (?=[\\.:ucagmd]) (?: (?:^|(?<=[;\s/]))
    (?: use [ \t]+ [`"\['(]* (?P<name>[\w$-]+) (?=[`"\]')]*[ \t\r]*(?:;|$|--|/[/*]|\#))
      | \\c(?:onnect)? [ \t]+ "? (?P<other>[\w$-]+) "? [ \t]*;?[ \t\r]*$
      | (?: \\c(?:onnect)? | \\[ru] | attach(?=\s+(?:database|')) | \.open
          | ^connect | :connect | use(?=\s*\() ) \b )
    | getSiblingDB | getDB | \bconnect\( | \bMongo\( | dblink )"""
_MOST = 200


def switches(code: str, is_code_at: Callable[[int], bool]) -> Scanned:
    """One that names its database counts only outside comments and strings. Any other counts anywhere."""
    found: Scanned = []
    for match in re.finditer(_SWITCH, code):
        name = match["name"] or match["other"] or ""
        if len(found) == _MOST:
            return [*found, (*match.span(), Operation(SWITCH))]
        if not name or is_code_at(match.start()):
            found.append((*match.span(), Operation(SWITCH, name)))
    return found
