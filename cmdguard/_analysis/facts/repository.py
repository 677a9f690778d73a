"""Finding a git work tree, without git."""

from __future__ import annotations

from cmdguard._core.platform import os
from cmdguard._core.wildcards import ancestry


def work_tree(path: str) -> str | None:
    return next((folder for folder in ancestry(path) if os.path.lexists(os.path.join(folder, ".git"))), None)
