"""Shell in a Dockerfile. The parsers on offer lose either heredocs or what follows a comment in a RUN."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace

from cmdguard._analysis.tasks.interpreters import language_of, shebang, shell_options
from cmdguard._analysis.tasks.plans import Malformed
from cmdguard._ci.lint.scripts import (
    Document,
    LintedFile,
    LintedScript,
    aligned,
    given,
    marks,
    quoted_marks,
    with_unknowns,
)
from cmdguard._core.values import Value, literal, shown

_KEYWORDS_OF_BASH = "case coproc do done elif else esac fi for function if select then until while".split()
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_HEAD = re.compile(r"(?i)\s*(?:ONBUILD\s+)?(?:HEALTHCHECK\s+(?:--\S+\s+)*)?(\w+)\s*(?:--\S+\s+)*")
_HEREDOC = re.compile(rf"""{_STRING}|'[^']*'|(?<!\S)\d*<<(-?)(["']?)([^\s<"']+)\2(?!\S)""")
_LONGEST_VALUE = 4096
_NEW_STAGE = LintedScript((), int, machine="image")
_OF_WINDOWS = re.compile(
    r"(?im)^[ \t]*(?:(?:FROM|ARG)\b.*(?:nanoserver|servercore|/windows\b)"
    r"|USER Container(?:User|Administrator)|WORKDIR \"?[a-z]:)"
)


def dockerfile(file: LintedFile) -> Document:
    text, document = file.text, Document()
    stages: dict[str, tuple[LintedScript, str | None]] = {}
    new_stage = replace(_NEW_STAGE, shell="cmd") if _OF_WINDOWS.search(text) else _NEW_STAGE
    stage, name = new_stage, ""
    arguments: Mapping[str, Value] = {}  # Those before the first FROM.
    options: str | None = ""
    for keyword, rest, places, heredocs in _instructions(text, document):
        words = _exec_form(rest)
        if keyword == "FROM" and rest.split():
            stages[name] = stage, options
            arguments = arguments if name else stage.variables
            stage, options = stages.get(rest.lower().split()[0], (new_stage, ""))
            name = rest.lower().split()[-1]
        elif keyword == "SHELL" and words:
            # Any other shell is not read.
            language = language_of(words)
            stage = replace(stage, shell=language if language in ("powershell", "cmd") else "bash")
            stops = "e" if "stop" in " ".join(words).lower() else ""
            options = shell_options(words) if stage.shell == "bash" else stops
        elif keyword == "WORKDIR":
            folder = shown(_expanded(rest.strip().strip("\"'"), stage))
            stage = replace(stage, cwd=posixpath.normpath(posixpath.join(stage.cwd, folder))[:_LONGEST_VALUE])
        elif keyword in ("ENV", "ARG"):
            stage = replace(
                stage, variables={**stage.variables, **_settings(keyword, rest, stage, arguments)}
            )
        elif keyword not in ("RUN", "CMD", "ENTRYPOINT"):
            continue
        elif words:
            code, inner = _quoted(words, rest)
            inner = [places[at] for at in inner]
            document.scripts.append(
                replace(stage, code=literal(code), place=aligned(code, inner), shell="bash")
            )
        else:
            code, inner, chosen = rest, [places[at] for at in marks(rest)], options
            if len(heredocs) == 1 and _HEREDOC.fullmatch(rest.strip()):
                start, end, _ = heredocs[0]
                code, inner = text[start:end], marks(text[start:end], start)
                chosen = shell_options(shebang(code)) if shebang(code) else options
            elif heredocs:
                start, end = heredocs[0][0], heredocs[-1][2]
                code, inner = f"{rest}\n{text[start:end]}", inner + marks(text[start:end], start)
            if chosen is not None:
                document.scripts.append(
                    replace(stage, code=literal(code), place=aligned(code, inner), options=chosen)
                )
    return document


def _instructions(
    text: str, document: Document
) -> Iterator[tuple[str, str, list[int], list[tuple[int, int, int]]]]:
    """Each keyword, the rest on one line with its offsets, and its heredocs: (start, end, end of marker)."""
    directive = re.match(r"(?i)(?:#[ \t]*\w+[ \t]*=.*\n)*?#[ \t]*escape[ \t]*=[ \t]*`", text)
    escape = "`" if directive else "\\"
    lines = re.finditer(r"(?m)^.*$", text)
    places: list[int] = []
    for line in lines:
        content = line[0].rstrip()
        if content and not content.lstrip().startswith("#"):
            document.data.append(line.span())
            places += range(line.start(), line.start() + len(content.removesuffix(escape)))
            is_whole = not content.endswith(escape)
        else:
            is_whole = False
        if not places or not (is_whole or line.end() == len(text)):
            continue
        joined, end, heredocs = "".join([text[at] for at in places]), line.end(), []
        head = _HEAD.match(joined)
        takes_heredocs = head is not None and head[1].upper() in ("RUN", "COPY", "ADD")
        openers = [each for each in _HEREDOC.finditer(joined) if each[3]] if takes_heredocs else []
        for opener in openers:
            last = next((end for end in lines if end[0].lstrip("\t" if opener[1] else "") == opener[3]), None)
            if last is None:
                raise Malformed(f"a Dockerfile (no `{opener[3]}` ends the heredoc)", places[opener.start()])
            heredocs.append((end + 1, last.start(), last.end()))
            document.data.append((end, end := last.end()))
        document.blocks.append((places[0], end))
        if head:
            yield head[1].upper(), joined[head.end() :], places[head.end() :], heredocs
        places = []


def _exec_form(text: str) -> list[str]:
    try:
        words = json.loads(text)
    except ValueError:
        return []
    return words if isinstance(words, list) and all(isinstance(word, str) for word in words) else []


def _quoted(words: list[str], text: str) -> tuple[str, list[int]]:
    """The exec form's words as a shell would be told them, and their marks in its text."""
    places = []
    for word, string in zip(words, re.finditer(_STRING, text), strict=True):
        inside = zip("".join(word.split()), quoted_marks(text, *string.span()), strict=False)
        own = [at for character, at in inside for _ in range(5 if character == "'" else 1)]  # '"'"'
        places += own if _literally(word) == word else [string.start(), *own, string.end() - 1]
    return " ".join(map(_literally, words)), places


def _literally(word: str) -> str:
    return f"'{word}'" if word in _KEYWORDS_OF_BASH else shlex.quote(word)


def _settings(
    keyword: str, text: str, stage: LintedScript, arguments: Mapping[str, Value]
) -> dict[str, Value]:
    try:
        words = shlex.split(text)
    except ValueError:
        return {}
    if keyword == "ENV" and words and "=" not in words[0]:
        words = [f"{words[0]}={' '.join(words[1:])}"]
    settings = {}
    for name, equals, value in (word.partition("=") for word in words):
        if equals or name in arguments:
            settings[name] = _expanded(value, stage) if equals else arguments[name]
    return settings


def _expanded(text: str, stage: LintedScript) -> Value:
    def lookup(reference: str) -> Value:
        value = stage.variables.get(reference.strip("${}"), ())
        return value if 0 < len(shown(value)) < _LONGEST_VALUE else given(reference)

    return with_unknowns(text, r"\$\w+|\$\{[^{}]*\}", lookup)
