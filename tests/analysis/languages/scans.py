"""Tables of code in other languages, and the steps that a scan finds. The code is only ever read."""

import random

from cmdguard._analysis.languages.inline import scan
from cmdguard._analysis.scanners import Surroundings
from cmdguard._core.model import Access, Flow, Opaque, Operation
from cmdguard._core.values import FIRST_PLACEHOLDER as HOLE
from cmdguard._core.values import literal

CONTEXT = Surroundings("/home/u", literal("/p"), "tools/x", (literal("one"),), (("OUT", literal("/out")),))


def show(value):
    """An unknown is `?`, and a file's text `<path`."""
    marks = {"unknown": lambda piece: "?", "contents": lambda piece: "<" + piece.text}
    return "".join(marks.get(piece.kind, lambda piece: piece.text)(piece) for piece in value)


def describe(step):
    if isinstance(step, Access):
        return f"{step.op}{'' if step.extent == 'entry' else '-' + step.extent} {show(step.path)}"
    if isinstance(step, Operation | Flow | Opaque):
        return " ".join(step).strip()
    what = f"{step.language}: {show(step.code)}" if step.language else "run " + ",".join(map(show, step.argv))
    return what + (f" in {show(step.cwd)}" if step.cwd else "")


def steps(language, code):
    return " | ".join(describe(step) for _, _, step in scan(language, code, CONTEXT))


def table(text):
    """Rows of `code ==> steps`, in which a pilcrow is a line break."""
    rows = [
        row.split("==>") for row in text.strip().replace("§", HOLE).replace("\n  ==>", "==>").splitlines()
    ]
    return [(code.strip().replace("¶", "\n"), expected.strip()) for code, expected in rows]


def rows_of(tables):
    return [(language, *row) for language, rows in tables.items() for row in rows]


def check_row(language, code, expected):
    assert steps(language, code) == expected
    assert steps(language, "\ufeff" + code.replace("\n", "\r\n")) == expected


def mutations(samples, count, seed):
    rng = random.Random(seed)
    for _ in range(count):
        text = rng.choice(samples)
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randrange(len(text) + 1), rng.choice(samples)
            start = rng.randrange(len(other))
            insert = rng.choice(["", HOLE, "\0", "\ud800", other[start : start + rng.randint(1, 20)]])
            text = text[:at] + insert + text[at + rng.randint(0, 6) :]
        yield text


def check_damaged(language, rows):
    for code in mutations([code for code, _ in rows], 300, seed=1):
        assert all(0 <= start <= end <= len(code) for start, end, _ in scan(language, code, CONTEXT))
