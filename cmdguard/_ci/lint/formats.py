"""Shell in scripts, package.json and Markdown."""

from __future__ import annotations

import json
import json.scanner
import re
from dataclasses import replace
from itertools import accumulate
from typing import Any

from cmdguard._analysis.tasks.interpreters import SHELLS, shebang, shell_options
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
from cmdguard._core.values import literal

# The functions that a test runner calls before each test: those of Bats, and those of shUnit2.
_SETUP = re.compile(r"(?m)^(?:function +)?(oneTimeSetUp|setUp) *[({]")
# That zsh can parse a file is not sign enough: it takes common slips too, such as an empty `then`.
_OF_ZSH = re.compile(
    r"(?m)(?i:zsh)|\b(?:autoload|(?:un)?setopt|zstyle|zle|zmodload|compdef|bindkey|emulate|print -\w+)\s"
    r"|\$\{[(=~^+]|\$\+|\bfor [\w ]+ \([^(]|\*[\w.]*\([\w./@*:^-]+\)|\} +always +\{|&[!|]\s*$|^\s*\(\) *\{"
)
_KORN = re.compile(r"\b(?:m|pd|l|o)?ksh\d*(?: |$)")  # These have syntax of their own, which we do not read.
_BATS_BEFORE, _BATS_AFTER = 'load() { . "$1"; }; ', "\nsetup_suite; setup_file; setup\n"


def declared_shell(text: str) -> list[str]:
    """ShellCheck's `shell=` directive, which stands before the first command."""
    found = re.match(r"(?:[ \t]*(?:#.*)?\n)*?[ \t]*#[ \t]*shellcheck\s(?:.*\s)?shell=['\"]?(\w+)", text)
    return [found[1].replace("busybox", "sh")] if found else []


def _whole(text: str, script: LintedScript) -> Document:
    return Document([script], data=[(0, len(text))])


def shell(file: LintedFile) -> Document:
    text = file.text
    calls = "".join(f"\n{name}" for name in _SETUP.findall(text))
    options = shell_options(shebang(text)) or ""
    is_unnamed = not (shebang(text) or declared_shell(text))
    may_be_zsh = is_unnamed and bool(_OF_ZSH.search(f"{file.path}\n{text}")) and "BASH_SOURCE" not in text
    script = LintedScript(literal(text + calls), lambda offset: min(offset, len(text)), options)
    is_korn = bool(_KORN.search(" ".join(declared_shell(text) or shebang(text)) or file.path))
    return _whole(text, replace(script, may_be_zsh=may_be_zsh, must_parse=not is_korn))


def self_extracting(file: LintedFile) -> Document:
    """The script before an archive, which may be cut in the middle of a construct."""
    return _whole(file.text, replace(shell(file).scripts[0], must_parse=False))


def zsh(file: LintedFile) -> Document:
    return _whole(file.text, replace(shell(file).scripts[0], shell="zsh"))


def bats(file: LintedFile) -> Document:
    """Each test becomes a function of the same length. Nothing calls it, so it starts where `setup` ends."""
    text = re.sub(
        r"(?m)^[ \t]*@test[ \t].*?(?=\{[ \t]*(?:#.*)?$|\{ .*\}[ \t]*$)",
        lambda test: "t() ".ljust(len(test[0])),
        file.text,
    )

    def place(offset: int) -> int:
        return min(max(offset - len(_BATS_BEFORE), 0), len(text))

    return _whole(
        text, LintedScript(literal(_BATS_BEFORE + text + _BATS_AFTER), place, "e", must_parse=False)
    )


def powershell(file: LintedFile) -> Document:
    return _whole(file.text, LintedScript(literal(file.text), int, shell="powershell"))


def batch(file: LintedFile) -> Document:
    """cmd reads as it goes, and some files carry another language after their last `exit`."""
    return _whole(file.text, LintedScript(literal(file.text), int, must_parse=False, shell="cmd"))


class _Placed(str):
    span: tuple[int, int]


def package_json(file: LintedFile) -> Document:
    text = file.text

    def string(source: str, start: int, strict: bool) -> tuple[str, int]:
        value, end = plain(source, start, strict)
        placed = _Placed(value)
        placed.span = start - 1, end
        return placed, end

    decoder: Any = json.JSONDecoder()
    plain, decoder.parse_string = decoder.parse_string, string
    decoder.scan_once = vars(json.scanner)["py_make_scanner"](decoder)  # The one in C takes no such hook.
    try:
        package = decoder.decode(text)
    except ValueError as error:
        raise Malformed(f"JSON ({getattr(error, 'msg', error)})", getattr(error, "pos", 0)) from None
    scripts = package.get("scripts") if isinstance(package, dict) else None
    document = Document(data=[(0, len(text))])
    if not isinstance(scripts, dict):
        return document
    for name, code in scripts.items():
        if isinstance(code, _Placed) and not name.startswith(("//", "#")):  # Such keys serve as comments.
            place = aligned(code, quoted_marks(text, *code.span))
            document.scripts.append(LintedScript(literal(code), place, task=name))
    return document


def markdown(file: LintedFile) -> Document:
    from markdown_it import MarkdownIt

    text = file.text
    ends = list(accumulate(len(line) + 1 for line in text.split("\n")))
    document = Document()
    for token in MarkdownIt().disable("inline").parse(text.replace("\r", " ")):
        if token.type != "fence" or not token.map:
            continue
        first, lines = token.map[0], token.content.removesuffix("\n").split("\n")
        span = (ends[first - 1] if first else 0, ends[token.map[1] - 1])
        document.data.append(span)
        document.blocks.append(span)
        language = re.match(rf"(?i)[{{. ]*(?:{SHELLS}|shell(?:script)?|(console|terminal))(?!\w)", token.info)
        other = re.match(r"(?i)[{. ]*(?:(powershell|pwsh|ps1?)|bat|batch|cmd)(?!\w)", token.info)
        if not (language or other) or not token.content:
            continue
        if language and (language[1] or any(line.startswith("$ ") for line in lines)):
            lines = _typed(lines)
        # Quote marks and a list's indentation come before a line, so it is placed by its end.
        places = [
            at for n, line in enumerate(lines, first + 1) for at in marks(line, ends[n] - 1 - len(line))
        ]
        code = "\n".join(lines)
        value = with_unknowns(code, r"(?<!<)<\w[\w ./-]{0,80}(?<! )>", given)
        shell = "bash" if not other else "powershell" if other[1] else "cmd"
        script = LintedScript(value, aligned(code, places), must_parse=False, shell=shell, is_example=True)
        document.scripts.append(script)
    return document


def _typed(lines: list[str]) -> list[str]:
    """A session's commands, without its prompts and output."""
    typed = [""]
    for line in lines:
        if typed[-1].rstrip().endswith(("\\", "|", "&&")):
            typed.append(line.removeprefix("> "))
        else:
            prompt = re.match(r"\s*(?:[\w.-]+@\S+ ?)?[$%] ", line)
            typed.append(line[prompt.end() :] if prompt else "")
    return typed[1:]
