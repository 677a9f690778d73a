"""Programs whose output can be known."""

from __future__ import annotations

from cmdguard._core.escapes import ansi_c
from cmdguard._core.paths import absolute, under
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Piece,
    Several,
    Value,
    compact,
    derived,
    is_certain,
    joined,
    known,
    literal,
    maybe_empty,
    shown,
    unknown,
    unknown_name,
    word_pattern,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

NEWLINE = literal("\n")

_MOST_COUNTED = 1_000


def _escapes(text: str, octal: str, drops_others: bool = False) -> str:
    """Unlike `$'..'`, echo and printf keep a NUL, which then separates names for `xargs -0`."""
    if "\\" not in text:
        return text
    import re

    def character(escape: re.Match[str]) -> str:
        if escape[2]:
            return escape[2] if drops_others else escape[0]
        return chr(int(escape[1], 8) % 256) if escape[1] else ansi_c(escape[0])

    return re.sub(rf"\\(?:({octal})|[xuU][0-9a-fA-F]{{1,8}}|[abeEfnrtv\\]|(.))", character, text)


def unescaped(value: Value, octal: str, drops_others: bool = False) -> tuple[Value, bool]:
    """The value as `echo -e` prints it, and whether a `\\c` has ended all output.

    zsh's `print` also drops a backslash that starts no escape.
    """
    pieces = []
    for piece in value:
        stop = piece.text.replace("\\\\", "..").find("\\c") if piece.kind == "text" else -1
        text = piece.text if stop < 0 else piece.text[:stop]
        pieces.append(
            piece._replace(text=_escapes(text, octal, drops_others)) if piece.kind == "text" else piece
        )
        if stop >= 0:
            return compact(pieces), True
    return compact(pieces), False


def echo(invocation: Invocation) -> None:
    words, flags = list(invocation.call.argv[1:]), ""
    while words and (text := known(words[0]) or "")[:1] == "-" and text[1:] and not text[1:].strip("neE"):
        flags += text
        del words[0]
    line, stopped = joined(words), False
    if flags.rfind("e") > flags.rfind("E"):
        line, stopped = unescaped(line, "0[0-7]{0,3}")
    invocation.stdout = compact(line if stopped or "n" in flags else line + NEWLINE)


def printf(invocation: Invocation) -> None:
    words = list(invocation.call.argv[1:])
    invocation.stdout = formatted(words[1:] if words[:1] == [literal("--")] else words)


def formatted(words: list[Value]) -> Value:
    if not words or not is_certain(words[0]):
        return words[0] if len(words) == 1 else derived("$(printf)", *words)
    template = shown(words[0]).replace('\\"', '"').replace("\\'", "'")
    first, *directives = _escapes(template, "[0-7]{1,3}").replace("%%", "\uffff").split("%")
    if directives[1:] and any(isinstance(word, Several) for word in words):
        return derived("$(printf)", *words)  # Which argument meets which directive is not known.
    pending = words[:0:-1]
    pieces: list[Piece] = []
    while True:
        pieces += literal(first)
        for directive in directives:
            letter = directive.lstrip("-+ #.*0123456789")
            argument = pending.pop() if pending else ()
            pieces += _converted(letter[:1], argument, letter == directive) + literal(letter[1:])
        if not (pending and directives):
            return compact(p._replace(text=p.text.replace("\uffff", "%")) for p in pieces)


def _converted(letter: str, argument: Value, is_bare: bool) -> Value:
    text = shown(argument) if is_bare and is_certain(argument) else None
    if is_bare and letter in ("s", "b"):
        return argument if letter == "s" else unescaped(argument, "0?[0-7]{1,3}")[0]
    if text and letter in ("d", "i") and text.isdecimal() and text[0] != "0":
        return argument
    if text is not None and letter == "q" and text.isprintable():
        special = " !\"$&'()*,;<>?[\\]^`{|}"
        marked = ("\\" + c if c in special or (c in "#~" and not n) else c for n, c in enumerate(text))
        return literal("".join(marked) or "''")
    return unknown_name("%d") if letter in "diuxof" else derived("$(printf)", argument)


def cat(invocation: Invocation) -> None:
    texts = [invocation.read(path) for path in invocation.operands or [literal("-")]]
    if not invocation.arguments.options:
        invocation.stdout = joined(texts, "")


def pwd(invocation: Invocation) -> None:
    invocation.stdout = invocation.cwd + NEWLINE


def _each_line(invocation: Invocation, lines: list[Value]) -> None:
    invocation.stdout = compact(joined([*lines, ()], "\n"))


def dirname(invocation: Invocation) -> None:
    def parent(path: Value) -> Value:
        text = known(path) if is_certain(path) else None
        if text is None:
            return (derived("$(dirname)", path)[0]._replace(may_be_empty=False),)
        return literal(os.path.dirname(text.rstrip("/") or text) or ".")

    _each_line(invocation, list(map(parent, invocation.operands)))


def basename(invocation: Invocation) -> None:
    operands = invocation.operands
    if not operands or (operands[2:] and not invocation.arguments.options):
        invocation.stdout = ()
    elif not invocation.arguments.options and all(map(is_certain, operands)):
        name = os.path.basename(shown(operands[0]).rstrip("/")) or shown(operands[0])[:1]
        _each_line(invocation, [literal(name.removesuffix(shown(joined(operands[1:]))) or name)])
    elif any(piece.kind in ("glob", "listing") for piece in operands[0]):
        _each_line(invocation, [unknown_name("$(basename)")])
    else:
        some = derived("$(basename)", *operands)[0]._replace(may_be_empty=maybe_empty(operands[0]))
        _each_line(invocation, [(some,)])


def realpath(invocation: Invocation) -> None:
    def real(path: Value) -> Value:
        place = invocation.locate(path) if is_certain(path) else None
        if not place:
            return (
                derived("$(realpath)", path)
                if ".." in shown(path).split("/")
                else under(invocation.cwd, path)
            )
        # It prints nothing where a folder on the way is missing.
        folder = literal(os.path.dirname(shown(path).rstrip("/")) or ".")
        fails = not invocation.kind(folder) and bool(invocation.kind(literal(".")))
        return (Piece("text", invocation.disk.facts.resolve(place), fails),)

    if invocation.has("relative") or (
        invocation.arguments.words == ["readlink"] and not invocation.has("full")
    ):
        return
    _each_line(invocation, list(map(real, invocation.operands)))


def mktemp(invocation: Invocation) -> None:
    template = invocation.operands[0] if invocation.operands else literal("tmp.")
    folder = invocation.last("folder")
    if not folder:
        folder = literal("/tmp") if invocation.has("folder", "temporary") or not invocation.operands else ()
    stem = template[:-1] + literal(template[-1].text.rstrip("X")) if template else ()
    path = compact((*folder, *literal("/" if folder else ""), *stem, *literal(invocation.disk.fresh_name())))
    path = tuple(piece._replace(may_be_empty=False) for piece in path)
    if invocation.has("directory") and (place := absolute(invocation.cwd, path)):
        invocation.disk.make_folder(place)
    _each_line(invocation, [path])


def which(invocation: Invocation) -> None:
    """We do not search PATH, but whatever is found has the name that was asked for."""
    if len(invocation.operands) == 1 and (name := known(invocation.operands[0])):
        folder = Piece("unknown", f"$(which {name})", False)
        invocation.stdout = (folder, *literal(f"/{name}\n"))
    else:
        invocation.stdout = unknown("$(which)")


def seq(invocation: Invocation) -> None:
    texts = [known(operand) or "" for operand in invocation.operands]
    is_plain = all(text.isascii() and text.isdigit() and len(text) < 9 for text in texts)
    if (
        not (is_plain and 0 < len(texts) <= 3)
        or invocation.has("format", "separator")
        or texts[1:-1] == ["0"]
    ):
        invocation.stdout = unknown("$(seq)", may_be_empty=False)
        return
    first, step = (int(texts[0]) if texts[1:] else 1), (int(texts[1]) or 1 if texts[2:] else 1)
    numbers = range(first, int(texts[-1]) + 1, step)
    width = max(map(len, texts)) if invocation.has("equal-width") else 0
    if len(numbers) > _MOST_COUNTED:
        invocation.stdout = word_pattern("[0-9]*") + literal("\n")
    else:
        invocation.stdout = literal("".join([f"{number:0{width}}\n" for number in numbers]))
