"""Files that do not parse because they are not yet what their name says."""

from __future__ import annotations

import re

# Jinja, ERB, Go and their kin. A script may quote a Go template, but hardly starts a line with a block.
_BLOCK = re.compile(r"(?m)^[ \t#]*(?:\{%|<%|\[%|\{\{[-~]? *(?:[#/]|(?:if|range|with|end|else|define)\b))")
_VALUE = re.compile(r"<%[=-][^\n]*?%>|\{%[^\n]*?%\}|(?<!\$)\{\{[^\n]*?\}\}|@[A-Z][A-Z_]+@|%%\w+%%")
_TO_FILL_IN = re.compile(r"(?<![<\w])<[A-Za-z][\w -]{0,60}(?<! )>(?![&>])")  # login --token <your token>
_QUOTED = re.compile(r"""'[^'\n]*'|"(?:[^"\\\n]|\\.)*+\"""")
_ENDING = re.compile(
    r"(?i)\.(?:j2|jinja2?|erb|ejs|tmpl|tpl|template|tt|mustache|hbs|liquid|m4|in)(?:\.\w+)?$"
)
_FIXTURES = re.compile(r"(?i)/_*(?:(?:test[-_]?)?fixtures?|test[-_]?data)_*/")


def is_template(path: str, text: str, offset: int) -> bool:
    """`offset` is where the file stops parsing. A tag elsewhere does not excuse a broken script."""
    if _BLOCK.search(text) or (_ENDING.search(path) and _VALUE.search(text)):
        return True
    line = text[text.rfind("\n", 0, offset) + 1 :].partition("\n")[0]
    bare = _QUOTED.sub("", line)
    return bool(_VALUE.search(bare) or _TO_FILL_IN.search(bare))


def is_fixture(path: str, text: str) -> bool:
    """For JSON and YAML, which tests keep empty or damaged on purpose."""
    return not text.strip() or bool(_FIXTURES.search(path))
