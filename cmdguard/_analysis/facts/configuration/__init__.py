"""Tools' configuration files, read for the few keys that say where a call acts.

A reader flattens a file into dotted keys. In a value, `${NAME}` or `${NAME:-default}` stands for a variable,
and UNKNOWN_NAME for all else that only running the file would settle. The key `a.…` says that `a` may hold
more than is listed.
"""

from __future__ import annotations

import functools
import importlib

from cmdguard._analysis.facts import Unavailable
from cmdguard._core.addresses import without_secrets
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.platform import os
from cmdguard._core.wildcards import matches

Entries = dict[str, str]

_READERS = {
    **dict.fromkeys(("dotenv", "ini", "presence", "line", "words", "prisma", "elixir"), "plain"),
    **dict.fromkeys(("yaml", "rails", "kubeconfig", "azure", "compose"), "documents"),
    "php": "php",
    "python": "python",
    "script": "javascript",
}
FORMATS = tuple(_READERS)


@functools.lru_cache(4)  # Each call of kubectl is logged with its target, and YAML is slow to read.
def _read(form: str, text: str) -> Entries:
    entries: Entries = getattr(importlib.import_module(f"{__name__}.{_READERS[form]}"), f"read_{form}")(text)
    return entries


def values(form: str, path: str, text: str, key: str) -> list[tuple[str, str]]:
    """The entries whose keys fit the pattern, without passwords, since they go into the audit log."""
    try:
        entries = _read(form, text)
    except (ValueError, SyntaxError, RecursionError) as error:
        raise Unavailable(f"{os.path.basename(path)} is malformed") from error
    found = [(name, without_secrets(value)) for name, value in entries.items() if matches(key, name)]
    if found:
        return found
    words = key.split(".")
    for length in reversed(range(len(words))):
        parent = words[:length]
        if ".".join((*parent, UNKNOWN_NAME)) in entries or entries.get(".".join(parent)) == UNKNOWN_NAME:
            return [(key, UNKNOWN_NAME)]
        if any(name.startswith(".".join((*parent, ""))) for name in entries):
            break  # This table is given whole, whatever else those around it may hold.
    return []
