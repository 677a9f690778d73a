"""Fuzzes `parse`: `pip install atheris`, then `python FILE -max_total_time=600`.

Nothing is executed. A failure is an exception, a span outside the text, or a skeleton that is rejected.
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["cmdguard"]):
    from cmdguard._analysis.languages.bash.syntax import parse
    from cmdguard._core.model import LimitExceeded

COMPOUNDS = [
    "if a; then b; elif c; then d; else e; fi >f",
    "for ((i=0; i<2; i++)) { a & }; select x in a; do b; done",
    "until ! a |& b; do function f { c; }; done",
    "case a in (b|c) d;& e) ;;& esac",
    "local x=([k]=v) y+=1; z[1]+=${a[@]:1:2}${!b*}${ c; }$[1]",
]


def check(data):
    text = data.decode(errors="surrogateescape")
    try:
        waiting = [parse(text)]
    except LimitExceeded:
        return
    while waiting:
        node = waiting.pop()
        assert "tree-sitter" not in getattr(node, "problem", "")
        if hasattr(node, "start"):
            assert 0 <= node.start <= node.end <= len(text), node
        waiting += [child for child in node if isinstance(child, tuple)]


if __name__ == "__main__":
    sys.setrecursionlimit(5000)
    traps = (Path(__file__).parents[3] / "data/traps.jsonl").read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as corpus:
        for number, script in enumerate([json.loads(line)["script"] for line in traps] + COMPOUNDS):
            Path(corpus, str(number)).write_bytes(script.encode())
        atheris.Setup([sys.argv[0], "-timeout=5", "-max_len=1000", *sys.argv[1:], corpus], check)
        atheris.Fuzz()
