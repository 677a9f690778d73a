"""A loop that never ends and only starts processes, as a fork bomb does."""

from __future__ import annotations

import ast

from cmdguard._analysis.languages.scripts.syntax.nodes import Other

_STARTERS = {"python": ("fork", "Popen"), "javascript": ("fork", "spawn", "exec", "execFile")}
_INSTANT = ("print", "log", "require", "str")
_LEAVING = (ast.Break, ast.Return, ast.Raise, ast.Await, ast.Yield, ast.With)


def runaway_job(loop: ast.While, language: str) -> ast.Call | None:
    """Any other call may wait, pause or end it."""
    starters = _STARTERS.get(language, ("fork", "pcntl_fork"))
    if not _is_endless(loop.test):
        return None
    jobs = []
    for node in ast.walk(loop):
        if isinstance(node, ast.Call) and _name(node) in starters:
            jobs.append(node)
        elif isinstance(node, _LEAVING) or (isinstance(node, ast.Call) and _name(node) not in _INSTANT):
            return None
    return jobs[0] if jobs else None


def _is_endless(test: ast.expr) -> bool:
    if isinstance(test, Other):  # As after the statement, in `fork while 1`.
        return len(test.parts) == 1 and _is_endless(test.parts[0])
    return (isinstance(test, ast.Constant) and bool(test.value)) or _name(test) == "fork"


def _name(node: ast.AST) -> str:
    callee = getattr(node, "func", None)
    return getattr(callee, "attr", "") or getattr(callee, "id", "")
