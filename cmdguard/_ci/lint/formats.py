"""Shell in scripts, Makefiles, package.json and Markdown."""

from __future__ import annotations

import json
import json.scanner
import re
from bisect import bisect_right
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import cache
from itertools import accumulate
from typing import Any

from cmdguard._analysis.embedded import Context
from cmdguard._analysis.embedded.makefile import all_recipes
from cmdguard._ci.lint.scripts import (
    HOME,
    PROJECT,
    SHELLS,
    Document,
    Malformed,
    Script,
    aligned,
    marks,
    quoted_marks,
    shell_options,
    with_unknowns,
)
from cmdguard._core.values import literal, shown, unknown

_WINDOW = 200


def shebang(text: str) -> list[str]:
    return text[2:256].partition("\n")[0].split() if text.startswith("#!") else []


def shell(text: str, *, must_parse: bool = True) -> Document:
    words = shebang(text)
    must_parse &= not any(word.endswith(("zsh", "bats")) for word in words)
    script = Script(literal(text), int, shell_options(words) or "", must_parse=must_parse)
    return Document([script], data=[(0, len(text))])


def other_shell(text: str) -> Document:
    return shell(text, must_parse=False)


def powershell(text: str) -> Document:
    return Document([Script(literal(text), int, shell="powershell")], data=[(0, len(text))])


def batch(text: str) -> Document:
    """cmd reads as it goes, and some files carry another language after their last `exit`."""
    return Document([Script(literal(text), int, must_parse=False, shell="cmd")], data=[(0, len(text))])


def makefile(text: str) -> Document:
    settings = dict(re.findall(r"(?m)^(SHELL|\.SHELLFLAGS)[ \t]*[:?+]*=(.*)", text))
    program = settings.get("SHELL", "sh")
    options = shell_options(["sh" if "$" in program else program, settings.get(".SHELLFLAGS", "")])
    # With nothing included, a variable that the file does not set may really be empty.
    trusted = {"script"} if not re.search(r"(?m)^ *[-s]?include\s", text) else set()
    document, has_windows = Document(), "Windows_NT" in text  # Then some recipes are for cmd.exe.
    for start, end, _, command, _ in all_recipes(text, Context(HOME, literal(PROJECT))):
        code = tuple(piece._replace(traits=piece.traits - trusted) for piece in command)
        if options is not None and not re.fullmatch(r"#.*", shown(code)):
            # What is left unexpanded may hold the rest of a construct, as `$(Q)if` does.
            is_whole = all(piece.kind == "text" for piece in code) and not has_windows
            place = _compared(shown(code), text[start:end], start)
            document.scripts.append(Script(code, place, options, must_parse=is_whole))
            document.data.append((start, end))
            document.blocks.append((start, end))
    return document


def _compared(expanded: str, written: str, start: int) -> Callable[[int], int]:
    """A word that expansion kept leads to itself, and any other to the reference that it came from."""

    @cache
    def pairs() -> list[tuple[int, int]]:
        words = [list(re.finditer(r"\$[({]\w+[)}]|\w+|[^\s\\@]", text)) for text in (expanded, written)]
        found, here, there = [(0, 0)], 0, 0
        while here < len(words[0]) and there < len(words[1]):
            # Comparing takes quadratic time, so it goes by windows and keeps the first half of each.
            ours, theirs = words[0][here : here + _WINDOW], words[1][there : there + _WINDOW]
            matcher = SequenceMatcher(None, [w[0] for w in ours], [w[0] for w in theirs], autojunk=False)
            twins = [
                min(other + step * (tag == "equal"), len(theirs) - 1)
                for tag, first, last, other, _ in matcher.get_opcodes()
                for step in range(last - first)
            ]
            kept = len(ours) if len(ours) < _WINDOW else _WINDOW // 2
            found += [(ours[n].start(), theirs[twins[n]].start()) for n in range(kept)]
            here, there = here + kept, there + twins[min(kept, len(twins) - 1)]
        return found

    return lambda offset: start + pairs()[bisect_right(pairs(), offset, key=lambda pair: pair[0]) - 1][1]


class _Placed(str):
    span: tuple[int, int]


def package_json(text: str) -> Document:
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
    for name, code in scripts.items() if isinstance(scripts, dict) else ():
        if isinstance(code, _Placed) and not name.startswith(("//", "#")):  # Such keys serve as comments.
            document.scripts.append(Script(literal(code), aligned(code, quoted_marks(text, *code.span))))
    return document


def markdown(text: str) -> Document:
    from markdown_it import MarkdownIt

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
        value = with_unknowns(
            code, r"(?<!<)<\w[\w ./-]{0,80}(?<! )>", lambda name: unknown(name, may_be_empty=False)
        )
        shell = "bash" if not other else "powershell" if other[1] else "cmd"
        document.scripts.append(Script(value, aligned(code, places), must_parse=False, shell=shell))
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
