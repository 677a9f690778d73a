"""Git's commands that remove the records from which lost commits are recovered."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.programs.git import folder_of
from cmdguard._analysis.programs.git.settings import settings
from cmdguard._core.model import Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, known, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_DEFAULT_DAYS = 14  # What `git gc` keeps of unreachable objects.
_NEVER = ("never", "false")


def collect(invocation: Invocation) -> None:
    """`git gc --prune=now`, or `git -c gc.pruneExpire=now gc`."""
    _heed_settings(invocation, "reflogexpire", *(() if invocation.has("prune") else ("pruneexpire",)))
    if any(map(_is_now, invocation.values("prune") + invocation.values("expiration"))):
        invocation.steps.append(Operation("git.expire-history"))


def prune(invocation: Invocation) -> None:
    """With no date, it takes even the newest objects."""
    if not (invocation.has("dry-run") or _keeps_recent(invocation.last("expire") or ())):
        invocation.steps.append(Operation("git.expire-history"))


def expire_reflog(invocation: Invocation) -> None:
    """By default it does what `git gc` does. A date that is given holds for stashes too."""
    if invocation.has("dry-run"):
        return
    _heed_settings(invocation, "reflogexpire")
    dates = [date for date in invocation.values("expire") if known(date) not in _NEVER]
    may_hide_a_date = None in map(known, invocation.operands)
    if may_hide_a_date or not all(map(_keeps_recent, dates)) or (dates and _may_have_stashes(invocation)):
        invocation.steps.append(Operation("git.expire-history"))


def _heed_settings(invocation: Invocation, *names: str) -> None:
    for key, value in settings(invocation).items():
        if key.startswith("gc.") and key.rpartition(".")[2].startswith(names) and _is_now(value):
            invocation.steps.append(Operation("git.expire-history", key))


def _is_now(value: Value) -> bool:
    date = shown(value).lower()
    return date in ("now", "all") or date.startswith("0") or "second" in date or "minute" in date


def _keeps_recent(value: Value) -> bool:
    """`2.weeks.ago`, `90 days` or `never`."""
    words = (known(value) or "").lower().replace(".", " ").removesuffix("ago").split()
    if len(words) == 2 and words[0].isdecimal() and len(words[0]) < 5:
        return int(words[0]) * _DAYS.get(words[1].removesuffix("s"), 0) >= _DEFAULT_DAYS
    return known(value) in _NEVER


def _may_have_stashes(invocation: Invocation) -> bool:
    try:
        return not (folder := folder_of(invocation)) or bool(invocation.disk.facts.stashes(folder))
    except Unavailable:
        return True
