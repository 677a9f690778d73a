"""The difference between two contents of a file, as lines that are safe and quick to show."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator

from cmdguard._agent.audit.redaction import Redactor
from cmdguard._agent.checkpoints.record import Record
from cmdguard._core.text import printable

MAX_BYTES = 2_000_000
_MAX_CHANGED_LINES = 1_000  # difflib can take their square in time.
_CONTEXT = 3
_WIDTH = 300


def is_secret(record: Record, path: str) -> bool:
    return any(record.labels.having(label, [path]) for label in ("secret", "private-key", "env-file"))


def diff(record: Record, path: str, old: bytes, new: bytes) -> Iterator[str]:
    """Each line begins with `+`, `-`, `@` or a space; or with `(`, if it says why there are none."""
    if is_secret(record, path):
        yield "(it holds secrets, and is not shown)"
        return
    if max(len(old), len(new)) > MAX_BYTES or b"\0" in old or b"\0" in new:
        yield "(binary, or too large to show)"
        return
    before, after = (data.decode(errors="backslashreplace").splitlines() for data in (old, new))
    start = max(_common(before, after) - _CONTEXT, 0)
    end = max(_common(before[start:][::-1], after[start:][::-1]) - _CONTEXT, 0)
    before, after = before[start : len(before) - end], after[start : len(after) - end]
    if min(len(before), len(after)) > _MAX_CHANGED_LINES:
        yield f"({len(before):,} lines become {len(after):,} others, too many to compare)"
        return
    redact = Redactor(record.policy.secrets, (), record.environ)
    for line in list(difflib.unified_diff(before, after, lineterm=""))[2:]:
        if line.startswith("@"):
            yield re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + start), line)
        else:
            yield line[0] + printable(redact(line[1 : _WIDTH * 4])[:_WIDTH], keep="\t")


def _common(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((count for count, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))
