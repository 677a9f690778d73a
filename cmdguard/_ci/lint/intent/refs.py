"""Forced pushes, rewrites and deletions of refs on which nobody else builds."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from cmdguard._ci.lint.intent.case import name_of
from cmdguard._core.model import Call
from cmdguard._core.values import Value, is_certain, shown, split_once

if TYPE_CHECKING:
    from cmdguard._analysis.programs.arguments import Arguments

# Others build on these. A CI service's variable names the branch that somebody has just pushed.
_LASTING_REF = re.compile(
    r"(?i)^(?:main|master|trunk|develop|dev|stable|prod|production)$"
    r"|(?:head|base|github|commit)_(?:ref|branch|tag)|ref_name|head\.ref|default_branch|circle_branch"
)
# These are replaced with each build.
_ROLLING_REF = re.compile(
    r"(?:refs/\w+/)?(?:gh-pages|nightly|latest|continuous|canary|edge|snapshot|badges|bot/.+)"
)
# What is pushed to these is served, and nobody commits there.
_SERVING_REMOTE = re.compile(
    r"(?i)^(?:heroku|dokku)\b|git\.heroku\.com|huggingface\.co/spaces/|\.scm\.azurewebsites\.net"
    r"|\.(?:wiki\.git|github\.io(?:\.git)?)$"
)
_NAMING_OPTIONS = ("create", "new-branch", "orphan", "reset-branch")
_SHARED_PREFIX = re.compile(r"(?i)release|stable|hotfix|v(?![a-z])")


class Refs:
    """What one file does with branches and tags."""

    def __init__(self, calls: Sequence[Call], read: Callable[[Call], Arguments]) -> None:
        self._calls, self._read = [call for call in calls if name_of(call) == "git"], read

    def are_its_own(self, call: Call, checked_out: str) -> bool:
        """Whether that holds for each ref that a push would replace or delete."""
        push, branch = self._read(call), self._branch_at(call) or checked_out
        options = {name for name, _ in push.options}
        if _SERVING_REMOTE.search(self.remote_of(call)):
            return True
        if options & {"mirror", "all", "prune"}:
            return False
        if not push.operands[1:]:
            if "tags" in options:
                return any(ref.startswith("refs/tags/") for ref in self._made)
            return self._is_made(branch)
        return all(self._is_its_own(branch, refspec, "delete" in options) for refspec in push.operands[1:])

    def remote_of(self, push: Call) -> str:
        return next(map(shown, self._read(push).operands), "origin")

    def rewrites_its_own(self, call: Call) -> bool:
        """`git filter-branch` takes the refs that end its words, or else the branch that is checked out."""
        last = shown(call.argv[-1]).rpartition("..")[2]
        return last != "--all" and (self._is_made(last) or self._is_made(self._branch_at(call)))

    def enters_blank_branch(self, call: Call) -> bool:
        """One whose files are all made anew."""
        reading = self._read(call)
        is_blank = "orphan" in dict(reading.options) or [*map(shown, reading.operands)] == ["gh-pages"]
        return is_blank and reading.words[1:] in (["switch"], ["checkout"])

    def _is_its_own(self, branch: str, refspec: Value, deletes: bool) -> bool:
        source, ref = split_once(refspec, ":")
        deletes, ref = deletes or not source, ref or source
        name = shown(ref).lstrip("+")
        if self._is_made(branch if name == "HEAD" else name):
            return True
        if is_certain(ref):
            return False
        own_text = "".join(piece.text for piece in ref if piece.kind == "text")
        own_text = re.sub(r"^\+?(?:refs/(?:heads|tags)/)?", "", own_text)
        if re.search("[A-Za-z]", own_text):  # A name that the script makes up, as `docs/$VERSION`.
            return not _SHARED_PREFIX.match(own_text)
        return deletes and not _LASTING_REF.search(name)  # Whoever runs it chooses what goes.

    def _is_made(self, name: str) -> bool:
        """Here, or as gh-pages is, by a build."""
        spellings = name, f"refs/heads/{name}", f"refs/tags/{name}"
        return bool(_ROLLING_REF.fullmatch(name)) or not self._made.isdisjoint(spellings)

    @cached_property
    def _made(self) -> set[str]:
        """The full names of the branches and tags that the file makes afresh."""
        made = filter(None, (_ref_made(self._read(call)) for call in self._calls))
        return {ref for ref in made if "/tags/" in ref or not _LASTING_REF.search(ref.split("/", 2)[2])}

    def _branch_at(self, push: Call) -> str:
        """The one that the file has last switched to, or ""."""
        for call in self._calls[: self._calls.index(push)][::-1]:
            reading = self._read(call)
            if reading.words[1:] in (["switch"], ["checkout"]) and reading.separator is None:
                named = [value for name, value in reading.options if name in _NAMING_OPTIONS]
                return next(map(shown, (*named, *reading.operands)), "")
        return ""


def _ref_made(reading: Arguments) -> str:
    """`git checkout -b topic origin/topic` only takes up a branch that is there."""
    options, operands = dict(reading.options), list(map(shown, reading.operands))
    if reading.words[1:] in (["branch"], ["tag"]):
        is_making = operands and options.keys().isdisjoint(("delete", "force-delete", "l", "list"))
        name = (
            operands.pop(-1 if "rename" in options or "force-rename" in options else 0) if is_making else ""
        )
    else:
        name = next((shown(options[each]) for each in _NAMING_OPTIONS if each in options), "")
    if not name or any(start.endswith(f"/{name}") for start in operands):
        return ""
    return f"refs/{'tags' if reading.words[1:] == ['tag'] else 'heads'}/{name}"
