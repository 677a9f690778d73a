"""The files that a patch changes: the `*** Begin Patch` format, and unified diffs."""

from __future__ import annotations

import re

from cmdguard._analysis.scanners import Scanned, Surroundings
from cmdguard._core.model import Access
from cmdguard._core.values import literal

_HEADERS = {"*** Add File:": "overwrite", "*** Update File:": "edit", "*** Delete File:": "delete"}
_Line = tuple[int, int, str]


def scan(language: str, code: str, context: Surroundings) -> Scanned:
    lines, start = [], 0
    for line in code.split("\n"):
        lines.append((start, start + len(line.rstrip("\r")), line.rstrip("\r")))
        start += len(line) + 1
    return _envelope(lines) if language == "patch" else _unified(lines)


def _envelope(lines: list[_Line]) -> Scanned:
    found: Scanned = []
    op = path = ""
    for index, (start, end, line) in enumerate(lines):
        # A header may be indented, but in an update's hunk a leading space marks a line of context.
        header, colon, name = (line if op == "edit" else line.lstrip()).partition(":")
        if header + colon in _HEADERS and name.strip():
            op, path = _HEADERS[header + colon], name.strip()
            last = index + 1
            while op == "overwrite" and last < len(lines) and lines[last][2].startswith("+"):
                last += 1
            added = "".join(text[1:] + "\n" for _, _, text in lines[index + 1 : last])
            found.append(
                (start, end, Access(op, literal(path), content=literal(added) if op == "overwrite" else None))
            )
        elif (
            line.lstrip().startswith("*** Move to:") and op == "edit" and found[-1][1] >= lines[index - 1][0]
        ):
            found.append((start, end, Access("move", literal(path))))
            found.append((start, end, Access("overwrite", literal(name.strip()))))
    return found


def _unified(lines: list[_Line]) -> Scanned:
    found: Scanned = []
    old_left = new_left = 0  # Lines still to come in a hunk, where `--- x` is a removed line and no header.
    for index, (start, end, line) in enumerate(lines):
        before, after = (
            lines[index - 1][2] if index else "",
            "".join(t for _, _, t in lines[index + 1 : index + 2]),
        )
        changes: list[tuple[str, str]] = []
        if (old_left > 0 or new_left > 0) and line[:1] in " +-\\":
            old_left -= line[:1] in " -"
            new_left -= line[:1] in " +"
            continue
        old_left = new_left = 0
        if hunk := re.match(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@", line):
            old_left, new_left = int(hunk[1] or 1), int(hunk[2] or 1)
        elif line.startswith("--- ") and after.startswith("+++ "):
            old, new = _path(line[4:], "a/"), _path(after[4:], "b/")
            changes = [
                ("delete", old)
                if new == "/dev/null"
                else ("overwrite" if old == "/dev/null" else "edit", new)
            ]
        elif line.startswith(("rename from ", "rename to ", "copy to ")):
            changes = [("move" if " from " in line[:12] else "overwrite", _path(line.split(" ", 2)[2], ""))]
        elif line.startswith(("deleted file mode", "new file mode")) and before.startswith("diff --git "):
            # An empty or binary file has no `---` line.
            has_lines = any(text.startswith("--- ") for _, _, text in lines[index + 1 : index + 3])
            names = "" if has_lines else before.removeprefix("diff --git ")
            changes = [("delete" if line[0] == "d" else "overwrite", _path(names[: len(names) // 2], "a/"))]
        found += [(start, end, Access(op, literal(path))) for op, path in changes if path]
    return found


def _path(field: str, prefix: str) -> str:
    path = field.partition("\t")[0].strip()
    if path.startswith('"'):  # Git's quoting: C escapes, with UTF-8 as octal bytes.
        escaped = re.sub(
            rb"\\([0-3][0-7]{2}|.)",
            lambda m: bytes([int(m[1], 8)]) if len(m[1]) == 3 else {b"t": b"\t", b"n": b"\n"}.get(m[1], m[1]),
            path[1:-1].encode(errors="replace"),
        )
        path = escaped.decode(errors="replace")
    return path.removeprefix(prefix)
