"""Python, JavaScript, Ruby and Perl: each becomes a Python syntax tree, and one walker reads them all."""

from __future__ import annotations

import re

from cmdguard._analysis.embedded.context import Context, Found
from cmdguard._analysis.embedded.names import words_of_interest


def scan(language: str, code: str, context: Context) -> Found:
    words = set(re.findall(r"[A-Za-z_]\w*|[`$]", code.replace("Sync", "")))
    if words.isdisjoint(words_of_interest(language)):
        return []
    from cmdguard._analysis.embedded.walker import Walker

    if language == "python":
        from cmdguard._analysis.embedded.python import parse
    else:
        from cmdguard._analysis.embedded.lowering import parse
    return Walker(language, context, len(code)).scan(parse(language, code))
