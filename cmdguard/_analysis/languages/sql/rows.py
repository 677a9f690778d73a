"""The bulk of a seed file or a dump: statements that only fill rows, and so need not be read."""

from __future__ import annotations

import re

_WORTH_IT = 20_000  # In less text than this, reading the rows is quicker than compiling their pattern.
_COPIED = r"(?ims)^(copy [^;\n]* from stdin[^;\n]*;)(.*?(?:^\\\.|\Z))"
_ESCAPING_STRING = r"'(?:[^'\\]++|\\.)*+'"
_NAME = r"""[\w.`"\[\]]++"""


def without_rows(language: str, code: str) -> str:
    """The text with blanks in the rows' place, so that every offset is kept."""
    if language in ("postgres", "sql") and "stdin" in code.lower():  # These rows are not SQL.
        code = re.sub(_COPIED, lambda m: m[1].ljust(len(m[0])), code)
    if len(code) < _WORTH_IT:
        return code
    return re.sub(_statements(language), lambda m: ";".ljust(len(m[0]) - 1) + m[0][-1], code)


def _statements(language: str) -> str:
    if language in ("mysql", "clickhouse"):
        string = _ESCAPING_STRING
    elif language in ("sqlite", "tsql"):
        string = r"'[^']*+'"
    else:
        string = rf"(?<=\We){_ESCAPING_STRING}(?:{_ESCAPING_STRING})*+|'[^']*+'"
    datum = rf"""[\w\s,.+*:=|]++|{string}|"\w*+"|`\w*+`|-(?!-)|[\[\]]"""
    row = rf"\((?:{datum}|\((?:{datum}|\((?:{datum})*+\))*+\))*+\)"
    insert = rf"(?:insert|replace)\s++(?:(?:or\s++\w++|ignore|into)\s++)*+{_NAME}\s*+(?:{row}\s*+)?"
    insert += rf"values\s*+{row}(?:\s*+,\s*+{row})*+"
    equality = rf"{_NAME}\s*+=\s*+(?:n?(?:{string})++|-?[\w.]++)"
    by_key = rf"(?:update\s++{_NAME}\s++set\s++{equality}(?:,\s*+{equality})*+|delete\s++from\s++{_NAME})"
    by_key += rf"\s++where\s++(?!true|false)[a-z_]\w*+\s*+=\s*+(?:(?:{string})++|\d++)"
    # T-SQL needs no semicolon, and so whatever else follows the rows is another statement.
    end = r"[ \t]*+(?:;|(?=\r?\n))" if language == "tsql" else rf"(?:\s*+on\s(?:{datum}|{row})*+)?\s*+;"
    return rf"(?im)^(?:[ \t]*+(?:{insert}{end}|{by_key};)\s*+)++"
