"""Terminal multiplexers: the commands that they start, and the text that they type into a window."""

from __future__ import annotations

from cmdguard._core.model import Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, foreign_source, joined, known, literal, replaced, shown, split_all

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_NEXT_COMMAND = literal(";")
# A key that clears or abandons the line parts two commands as well as Enter does.
_ENDS_LINE = ("enter", "kpenter", "c-m", "c-j", "^m", "^j", "c-c", "^c", "c-u", "^u")
_SILENT_KEYS = ("escape", "tab", "up", "down", "left", "right", "home", "end", "bspace")
_SCREEN_LINE_ENDS = ("\\n", "\\r", "\\015", "\\012", "^M", "^J", "^C")
_BUFFER = "tmux buffer"


def _type(invocation: Invocation, text: Value) -> None:
    """What reads the window may be no shell at all, so what is unknown or no command is let be."""
    lines = split_all(text, "\n\r")
    readable = [line for line in lines if line[0].kind != "unknown" or foreign_source(line)]
    invocation.run(Run(code=joined(readable, "\n"), language="typed", stdin=()))


def _own_words(invocation: Invocation) -> list[Value]:
    """A tmux command's operands. After a `;` comes the next command, which is run too."""
    words = invocation.operands
    end = words.index(_NEXT_COMMAND) if _NEXT_COMMAND in words else len(words)
    if words[end + 1 :]:
        invocation.run(Run((literal("tmux"), *words[end + 1 :])))
    return words[:end]


def tmux(invocation: Invocation) -> None:
    """Any command of tmux's that runs nothing itself."""
    _own_words(invocation)


def tmux_start(invocation: Invocation) -> None:
    """One operand is shell code, and several are a command."""
    words = invocation.operands
    words = words[: words.index(_NEXT_COMMAND)] if _NEXT_COMMAND in words else words
    invocation.run(Run(code=words[0], language="shell") if len(words) == 1 else Run(tuple(words)))
    _own_words(invocation)


def tmux_keys(invocation: Invocation) -> None:
    words = _own_words(invocation)
    if not invocation.has("no-text"):
        _type(invocation, joined(words if invocation.has("literal") else map(_key, words), ""))


def _key(word: Value) -> Value:
    name = (known(word) or "").lower()
    if name in _ENDS_LINE:
        return literal("\n")
    if name in _SILENT_KEYS or (len(name) == 3 and name.startswith(("c-", "m-"))):
        return ()
    return literal(" ") if name == "space" else word


def tmux_copy(invocation: Invocation) -> None:
    """`set-buffer TEXT` and `load-buffer FILE`."""
    for word in invocation.operands[:1]:
        is_file = invocation.arguments.words[-1] == "load-buffer"
        invocation.disk.notes[_BUFFER] = invocation.read(word) if is_file else word
    _own_words(invocation)


def tmux_paste(invocation: Invocation) -> None:
    _type(invocation, invocation.disk.notes.get(_BUFFER, ()))
    _own_words(invocation)


def screen(invocation: Invocation) -> None:
    """With -X, the operands are one of screen's own commands."""
    argv = invocation.call.argv
    if not invocation.has("no-command") or literal("-X") not in argv[:-2]:
        return
    command, *words = argv[argv.index(literal("-X")) + 1 :]
    while known(command) in ("-S", "-p") and len(words) > 2:
        _, command, *words = words
    if known(command) == "stuff":
        text = words[0]
        for line_end in _SCREEN_LINE_ENDS:
            text = replaced(text, line_end, literal("\n"))
        _type(invocation, text)
    elif known(command) == "exec":
        invocation.run(Run(tuple(words if shown(words[0]).strip(".!:|") else words[1:])))
    elif known(command) == "screen":
        invocation.run(Run((command, *words)))


def type_operands(invocation: Invocation) -> None:
    """`zellij action write-chars TEXT` and its kind, which without a text type their input."""
    text = joined(invocation.operands) or invocation.stdin
    _type(invocation, replaced(replaced(text, "\\n", literal("\n")), "\\r", literal("\n")))
