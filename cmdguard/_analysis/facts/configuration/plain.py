"""Files that are read a line at a time."""

from __future__ import annotations

import configparser
import re

from cmdguard._core.model import UNKNOWN_NAME

_ASSIGNMENT = re.compile(
    r"""[ \t]*(?:export[ \t]+)?(?P<name>[\w.-]+)[ \t]*(?:=|:[ \t])[ \t]*
    (?:'(?P<single>[^']*)'|"(?P<double>(?:[^"\\]|\\.)*)"|(?P<bare>(?!['"]).*?))[ \t]*(?:(?<=[\s'"])\#.*)?$
    |[ \t]*(?:\#.*)?$""",
    re.VERBOSE | re.MULTILINE,
)


def read_dotenv(text: str) -> dict[str, str]:
    entries, position = {}, 0
    while position < len(text):
        line = _ASSIGNMENT.match(text, position)
        if line is None:
            raise ValueError("a line is no assignment")
        if line["single"] is not None:
            entries[line["name"]] = line["single"]
        elif line["name"]:
            value = re.sub(r"\$\(.*\)", UNKNOWN_NAME, line["double"] or line["bare"] or "")
            entries[line["name"]] = re.sub(r"\$([A-Za-z_]\w*)", r"${\1}", value)
        position = line.end() + 1
    return entries


def read_ini(text: str) -> dict[str, str]:
    """Amazon's `[profile dev]` is the section `dev`. A `!include` is MySQL's."""
    parser = configparser.ConfigParser(
        allow_no_value=True, strict=False, interpolation=None, inline_comment_prefixes="#"
    )
    try:
        parser.read_string(re.sub(r"(?m)^!include.*", "", text))
    except (configparser.Error, AttributeError) as error:
        raise ValueError from error
    return {
        f"{section.removeprefix('profile ')}.{key}": re.sub(r"%\(\w+\)s", UNKNOWN_NAME, value.strip("'\""))
        for section in parser.sections()
        for key, value in parser.items(section)
        if value
    }


def read_presence(text: str) -> dict[str, str]:
    return {"exists": "yes"}


def read_line(text: str) -> dict[str, str]:
    return {"text": text.strip().partition("\n")[0]}


def read_words(text: str) -> dict[str, str]:
    """Each word outside comments is a key, so that a declaration can ask whether the file mentions it."""
    return dict.fromkeys(re.findall(r"[\w-]+", re.sub(r"(?m)(?:^|\s)(?:#|//).*", "", text)), "yes")


def read_prisma(text: str) -> dict[str, str]:
    """The keys of the schema's `datasource` block."""
    block = re.search(r"(?ms)^\s*datasource\s+\w+\s*\{(.*?)^\s*\}", text)
    pairs = re.findall(r'(?m)^\s*(\w+)\s*=\s*(env\(\s*)?"(.*?)"', block[1] if block else "")
    return {key: f"${{{value}}}" if is_variable else value for key, is_variable, value in pairs}


def read_elixir(text: str) -> dict[str, str]:
    """The keywords of Mix's `config` calls that say where a repository is, if just one has each."""
    entries: dict[str, str] = {}
    for key, code in re.findall(r"(?m)^\s*(url|database|hostname):\s*(.*?),?\s*$", text):
        variable = re.fullmatch(r'System\.get_env\("(\w+)"(?:, *|\) *\|\| *)?(?:"(.*?)")?\)?', code)
        plain = re.sub(r'#\{System\.get_env\("(\w+)"\)\}', r"${\1:-}", code)
        if variable:
            value = f"${{{variable[1]}:-{variable[2] or ''}}}"
        else:
            value = plain[1:-1] if re.fullmatch(r'"[^"#]*"', plain) else UNKNOWN_NAME
        if not code.startswith("["):  # An endpoint's `url: [host: ...]`
            entries[key] = value if entries.get(key, value) == value else UNKNOWN_NAME
    return entries
