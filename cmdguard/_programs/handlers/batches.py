"""Programs that make commands out of their input: xargs and GNU parallel."""

from __future__ import annotations

from cmdguard._model import Run
from cmdguard._record import TYPE_CHECKING
from cmdguard._syntax import ansi_c
from cmdguard._values import Value, derived, is_certain, joined, known, literal, replaced, shown, split_all

if TYPE_CHECKING:
    from cmdguard._programs.invocation import Invocation


def _items(data: Value, separators: str) -> list[Value]:
    """A file's text is any number of unknown items, and no item is empty."""
    pieces = [derived(f"$(cat {p.text})", (p,))[0] if p.kind == "contents" else p for p in data]
    # What separates the paths of a listing is whatever its reader expects.
    separators += "\n" * any(piece.listing for piece in pieces)
    return split_all(tuple(piece._replace(may_be_empty=False) for piece in pieces), separators)


def _input(invocation: Invocation) -> Value:
    file = invocation.last("file")
    if file:
        return invocation.read(file)
    return derived("its input") if invocation.call.stdin is None else invocation.stdin


def _count(value: Value | None) -> int:
    text = known(value or ()) or ""
    return int(text) if text.isdecimal() and len(text) < 9 else 0


def xargs(invocation: Invocation) -> None:
    command, data = invocation.operands or [literal("echo")], _input(invocation)
    marker = shown(invocation.last("replace") or literal("{}")) if invocation.has("replace") else ""
    delimiter = "\0" if invocation.has("null") else ansi_c(shown(invocation.last("delimiter") or ()))[:1]
    lines = [[item] for item in _items(data, delimiter)] if delimiter else _lines(data, whole=bool(marker))
    items = [item for line in lines for item in line]
    if marker:
        argvs = [[replaced(word, marker, item) for word in command] for item in items]
    elif size := _count(invocation.last("max-args")):
        argvs = [command + items[start : start + size] for start in range(0, len(items), size)]
    elif invocation.has("max-lines"):
        size = _count(invocation.last("max-lines")) or 1
        argvs = [
            command + [i for line in lines[n : n + size] for i in line] for n in range(0, len(lines), size)
        ]
    else:
        argvs = [command + items] if items else []
    for argv in argvs or [command] * (not marker and not invocation.has("skip-empty")):
        invocation.run(Run(tuple(argv), stdin=None if invocation.has("file") else ()))


def _lines(data: Value, whole: bool) -> list[list[Value]]:
    """xargs has quoting of its own, much like the shell's."""
    lines = []
    for line in _items(data, "\n"):
        words = _items(line, " \t")
        if is_certain(line) and set(shown(line)) & set("'\"\\"):
            import shlex

            try:
                words = [literal(word) for word in shlex.split(shown(line))]
            except ValueError:
                pass  # xargs stops here too, but it runs what it has read.
        lines.append([joined(words)] if whole else words)
    return [line for line in lines if line]


def parallel(invocation: Invocation) -> None:
    groups: list[list[Value]] = [[]]
    from_files = False
    for word in invocation.operands:
        if (text := (known(word) or "").rstrip("+")) in (":::", "::::"):
            groups.append([])
            from_files = text == "::::"
        else:
            groups[-1] += _items(invocation.read(word), "\n") if from_files else [word]
    template, *sources = groups
    sources = sources or [_items(_input(invocation), "\0" if invocation.has("null") else "\n")]
    marker = shown(invocation.last("replace") or literal("{}"))
    # Each item is tried once, beside the first item of every other source.
    firsts = [source[0] if source else () for source in sources]
    rows = [[*firsts[:n], item, *firsts[n + 1 :]] for n, source in enumerate(sources) for item in source]
    for row in rows if not invocation.has("dry-run") else ():
        code = joined(template)
        filled = replaced(code, marker, literal('"$@"'))
        for position in range(1, len(row) + 1):
            filled = replaced(filled, f"{{{position}}}", literal(f'"${position}"'))
        for part in ("{.}", "{/}", "{//}", "{/.}"):
            filled = replaced(filled, part, (derived(part)[0]._replace(may_be_empty=False),))
        if template:
            code = filled if shown(filled) != shown(code) else code + literal(' "$@"')
        invocation.run(Run((literal("parallel"), *row), code or joined(row), "shell", stdin=()))
