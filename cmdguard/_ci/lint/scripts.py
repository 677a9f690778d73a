"""Shell as it is found in a file, with the way back to its place there."""

from __future__ import annotations

import re
import shlex
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from cmdguard._analysis.tasks.plans import Malformed
from cmdguard._core.model import Construct, Decision
from cmdguard._core.text import decoded
from cmdguard._core.values import Value, is_certain, literal, shown, unknown

# The checkout lies so deep that no relative path reaches a system folder.
PROJECT, HOME = "/checkout/at/some/unknown/depth/below/the/root/project", "/home/user"
_MOST_UNNAMED_VARIABLES = 40
_CMDS_OWN = re.compile(
    r"(?im)^[-@ \t]*+(?:if (?:not )?(?:exist|defined|errorlevel) |for (?:/\w )?%"
    r"|(?:del|erase|rd|rmdir) +/[a-z](?![\w/.*-]))|\A\s*@echo o(?:n|ff)$"
)
Span = tuple[int, int]
_SETTINGS = {"bash": "set -{}\n", "powershell": "$ErrorActionPreference = 'Stop'\n", "cmd": ""}
_EXPORTS: dict[str, tuple[str, Callable[[str], str], str]] = {
    "bash": ("export {}=", shlex.quote, "\n"),
    "powershell": ("$env:{} = '", lambda text: re.sub("(['\u2018-\u201b])", r"\1\1", text), "'\n"),
    "cmd": ('set "{}=', lambda text: re.sub('["\n]', " ", text).replace("%", "%%"), '"\n'),
}


class LintedFile(NamedTuple):
    path: str  # Below PROJECT, as are those that `read` takes.
    text: str
    read: Callable[[str], str | None]


@dataclass(frozen=True)
class LintedScript:
    code: Value
    place: Callable[[int], int]  # From an offset in `shown(code)` to one in the file.
    options: str = ""  # The shell's own: "e" for `sh -e`.
    variables: Mapping[str, Value] = field(default_factory=dict)
    cwd: str = PROJECT
    # A CI service's own machine is "hosted", and is thrown away after the job. Another "runner" may last.
    machine: Literal["own", "runner", "hosted", "image"] = "own"
    must_parse: bool = True  # Not so for zsh, or for an example in a document.
    shell: str = "bash"  # Or "zsh", "powershell" or "cmd".
    may_be_zsh: bool = False  # Nothing names its shell, and it looks as if written for zsh.
    is_example: bool = False  # It stands in a document.
    job: str = ""  # The names of the CI job that runs it, and of that job's workflow.
    task: str = ""  # The name of its own recipe, task or step.
    branch: str = ""  # The one that its job has checked out, if the job names it.


@dataclass
class Document:
    scripts: list[LintedScript] = field(default_factory=list)
    # Where the file's own format has no comments, and what a comment on a block's first line covers.
    data: list[Span] = field(default_factory=list)
    blocks: list[Span] = field(default_factory=list)
    problems: list[Malformed] = field(default_factory=list)  # Parts of it that were passed over.
    setters: tuple[str, ...] = ()  # Another file that holds one of these texts may set its variables.


def text_of(data: bytes) -> str:
    """A lone CR is a character of the script's, as in `tr -d`, unless most of its lines end so."""
    text = re.sub(r"\r\r?\n", "\n", decoded(data))
    return text.replace("\r", "\n") if text.count("\r") >= text.count("\n") else text


def looks_like_cmd(code: str) -> bool:
    """Whether a line starts as only one for cmd.exe would."""
    return bool(_CMDS_OWN.search(code))


def constructs_at(decision: Decision, offset: int, *kinds: str) -> list[Construct]:
    return [each for each in decision.constructs if each.kind in kinds and each.start <= offset < each.end]


def given(source: str) -> Value:
    """A value that is not known, but is not empty."""
    return unknown(source, may_be_empty=False)


def marks(text: str, start: int = 0) -> list[int]:
    """The offset of each character that is not blank."""
    return [offset for offset, character in enumerate(text, start) if not character.isspace()]


def aligned(code: str, in_file: list[int]) -> Callable[[int], int]:
    """Folding, indentation and continuations change only blanks, so the other characters pair off."""
    in_code = cache(lambda: marks(code))
    return lambda offset: in_file[min(bisect_left(in_code(), offset), len(in_file) - 1)] if in_file else 0


def quoted_marks(source: str, start: int, end: int) -> list[int]:
    """The marks inside a quoted string of JSON or YAML, where an escape is one character."""

    def one(escape: re.Match[str]) -> str:
        code = escape[0][1:]
        number = int(code[1:], 16) if code[1:] else 0
        # The second half of a surrogate pair is no character of its own.
        is_blank = chr(number).isspace() or 0xDC00 <= number <= 0xDFFF or code in "tnvfrN_LP \t\n"
        return ("" if is_blank else "x").ljust(len(escape[0]))

    escapes = "''" if source[start] == "'" else r"(?s)\\(?:x..|u....|U.{8}|.)"
    return marks(re.sub(escapes, one, source[start + 1 : end - 1]), start + 1)


def with_unknowns(text: str, pattern: str, value: Callable[[str], Value]) -> Value:
    parts = re.split(f"({pattern})", text, flags=re.DOTALL)
    return tuple(piece for n, part in enumerate(parts) for piece in (value if n % 2 else literal)(part))


def opening(script: LintedScript) -> Value:
    """Shell that sets what the script is started with."""
    shell = "bash" if script.shell == "zsh" else script.shell
    pieces = [*literal(_SETTINGS[shell].format(script.options) if script.options else "")]
    before, quoted, after = _EXPORTS[shell]
    # A variable that the script does not name may still tell a program which database to use.
    names = [name for name, value in script.variables.items() if name.isidentifier() and is_certain(value)]
    del names[_MOST_UNNAMED_VARIABLES:]
    for name in dict.fromkeys(
        names + re.findall(r"[A-Za-z_]\w*", shown(script.code)) if script.variables else ()
    ):
        if name in script.variables:
            value = [
                p._replace(text=quoted(p.text)) if p.kind == "text" else p for p in script.variables[name]
            ]
            pieces += (*literal(before.format(name)), *value, *literal(after))
    return tuple(pieces)
