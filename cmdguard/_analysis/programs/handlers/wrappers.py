"""Programs that run another command: some make it out of their input, as xargs and GNU parallel do."""

from __future__ import annotations

import re

from cmdguard._analysis.programs import wrapped
from cmdguard._core.escapes import ansi_c
from cmdguard._core.model import Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Origin,
    Several,
    Value,
    derived,
    is_certain,
    joined,
    known,
    literal,
    records,
    replaced,
    shown,
    split_all,
    split_once,
    unknown,
    unlikely,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def _items(data: Value, separators: str) -> list[Value]:
    """A file's text is any number of unknown items, none of them empty."""
    pieces = [derived(f"$(cat {p.text})", (p,))[0] if p.kind == "contents" and data[1:] else p for p in data]
    # What separates the paths of a listing is whatever its reader expects.
    if any(piece.listing for piece in pieces):
        separators += "\n"
    items = records(tuple(pieces), separators)
    return [(item[0]._replace(may_be_empty=False),) if len(item) == 1 else item for item in items]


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
    if delimiter:
        lines = [[item] for item in _items(data, delimiter)]
    else:
        lines = _lines(data, whole=bool(marker), end=invocation.last("eof"))
    lines = [[_argument(item) for item in line] for line in lines]
    items = [item for line in lines for item in line]
    size = 1 if marker else _count(invocation.last("max-args"))
    if size:
        batches = [items[start : start + size] for start in range(0, len(items), size)]
    elif invocation.has("max-lines"):
        size = _count(invocation.last("max-lines")) or 1
        batches = [[i for line in lines[n : n + size] for i in line] for n in range(0, len(lines), size)]
    else:
        batches = [items] if items else []
    if _has_unsure_ends(data, items, bool(delimiter), invocation.has("eof")) or (
        size and any(isinstance(item, Several) and (len(item) > 1 or 1 < size < len(items)) for item in items)
    ):
        batches.append([Several(unlikely("its input", data))])
    if not (batches or marker or invocation.has("skip-empty")):
        batches = [[]]
    may_repeat = len(batches) > 1 or not all(map(is_certain, items))
    for batch in batches:
        argv = [replaced(word, marker, batch[0]) for word in command] if marker else command + batch
        invocation.run(Run(tuple(argv), stdin=None if invocation.has("file") else (), may_repeat=may_repeat))


def _has_unsure_ends(data: Value, items: list[Value], has_delimiter: bool, has_end_word: bool) -> bool:
    """Whether an item or the input may end elsewhere than the known text shows."""
    if has_delimiter and any(piece.listing for piece in data) and any(map(is_certain, items)):
        return True
    if any(piece.kind == "text" and piece.may_be_empty for piece in data):
        return True
    # An unknown may hold two delimiters in a row, or the end word.
    return (has_delimiter or has_end_word) and any(p.kind != "text" and not p.listing for p in data)


def _argument(item: Value) -> Value:
    item = split_once(item, "\0")[0]
    return item if is_certain(item) else Several(item)


def _lines(data: Value, whole: bool, end: Value | None) -> list[list[Value]]:
    """The words of each line up to the word `end`. A line that ends in a blank goes on in the next."""
    lines: list[list[Value]] = []
    goes_on = False
    given = [*filter(None, _items(data, "\n"))]
    for line in given:
        if is_certain(line):
            words, is_sound = _unquoted(shown(line), whole)
        elif any(piece.kind == "text" and set(piece.text) & set("'\"\\") for piece in line):
            words, is_sound = [derived("its input", line)], True
        else:
            words, is_sound = [line] if whole else split_all(line, " \t"), True
        if end and end in words:
            # GNU xargs takes the input's very last word for `end` only if it begins a line.
            is_open = line is given[-1] and words[1:] and shown(data)[-1] not in " \t\n"
            if not is_open or end in words[:-1]:
                words, is_sound = words[: words.index(end)], False
        lines += [] if goes_on else [[]]
        lines[-1] += words
        goes_on = shown(line)[-1] in " \t" and not whole
        if not is_sound:
            break
    return [line for line in lines if line]


def _unquoted(line: str, whole: bool) -> tuple[list[Value], bool]:
    """xargs has quoting of its own. It stops at an unmatched quote, but runs what it has read."""
    words: list[Value] = []
    blanks = "" if whole else r" \t"
    each_word = rf"""((?:'[^']*'|"[^"]*"|\\.?|[^'"\\{blanks}])+['"]?)|(['"])"""
    for word, stray in re.findall(each_word, line.lstrip()):
        parts = re.findall(r"""'([^']*)'|"([^"]*)"|\\(.?)|([^'"\\]+)|(['"])""", word)
        if stray or parts[-1][-1]:
            return words, False
        words.append(literal("".join(map("".join, parts))))
    return words, True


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
    if invocation.has("dry-run"):
        return
    for row in rows:
        code = joined(template)
        filled = replaced(code, marker, literal('"$@"'))
        for position in range(1, len(row) + 1):
            filled = replaced(filled, f"{{{position}}}", literal(f'"${position}"'))
        for part in ("{.}", "{/}", "{//}", "{/.}"):
            filled = replaced(filled, part, (derived(part)[0]._replace(may_be_empty=False),))
        if template:
            code = filled if shown(filled) != shown(code) else code + literal(' "$@"')
        invocation.run(
            Run((literal("parallel"), *row), code or joined(row), "shell", stdin=(), may_repeat=True)
        )


def su(invocation: Invocation) -> None:
    operands = [word for word in invocation.operands if known(word) != "-"]
    fresh = invocation.has("login") or operands != invocation.operands
    if invocation.has("user"):  # runuser -u NAME command
        invocation.run(Run(tuple(operands)))
    elif command := invocation.last("command"):
        invocation.run(Run(tuple(operands[1:]), command, "shell", fresh_env=fresh))
    else:
        invocation.run(Run((literal("sh"), *operands[1:]), fresh_env=fresh))


def env(invocation: Invocation) -> None:
    operands = invocation.operands
    if text := invocation.last("split"):
        code = joined([literal("env"), text, literal('"$@"')])
        invocation.run(Run((literal("env"), *operands), code, "shell"))
        return
    clears = operands[:1] == [literal("-")]
    unset = tuple((shown(name), None) for name in invocation.values("unset"))
    run = Run(tuple(operands[clears:]), env=unset, fresh_env=clears or invocation.has("clear"))
    invocation.run(wrapped(invocation, run))
    printenv(invocation)


def printenv(invocation: Invocation) -> None:
    if not invocation.operands and not invocation.has("clear"):
        invocation.stdout = unknown("$(env)", origins=[Origin("file", "/proc/self/environ")])


def flock(invocation: Invocation) -> None:
    command = invocation.operands[1:]
    if code := invocation.last("command"):
        invocation.run(Run(code=code, language="shell"))
    else:
        invocation.run(Run(tuple(command)))


def after_separator(invocation: Invocation) -> None:
    """`mise exec node@22 -- command`."""
    invocation.run(Run(tuple(invocation.operands[invocation.arguments.separator or 0 :])))


def chroot(invocation: Invocation) -> None:
    """A known root is a bind mount of `/`. Its /dev is usually the machine's own."""
    argv, root = tuple(invocation.values("command")), invocation.locate(invocation.last("root") or ())
    inner = Run(argv) if argv else Run(code=invocation.stdin, language="shell", stdin=())
    if root and root != "/":
        mounts = (("/", literal(root)), ("/dev", literal("/dev")))
        inner = inner._replace(machine="container", mounts=mounts, cwd=literal("/"))
    if argv or invocation.stdin:
        invocation.run(inner)


def only_after_separator(invocation: Invocation) -> None:
    """`distrobox enter NAME -- command`, which without the `--` only opens a shell."""
    if invocation.arguments.separator is not None:
        invocation.run(Run(tuple(invocation.operands[invocation.arguments.separator :])))
