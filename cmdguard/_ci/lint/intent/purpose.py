"""A command that is there to destroy is no slip. It is a finding only where it would come as a surprise."""

from __future__ import annotations

import posixpath
import re

from cmdguard._ci.lint.intent.case import Case
from cmdguard._ci.lint.scripts import constructs_at
from cmdguard._core.model import File
from cmdguard._core.values import shown

_WORD = re.compile(r"(?i:e2e)|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DESTROYING = re.compile(
    r"(?:dist|real|db|re)?"
    r"(?:clean|clear|clobber|del|delete|deprovision|destroy|disable|down|drop|erase|flush|format|fresh"
    r"|nuke|prune|purge|recreate|reinit|remove|reset|restore|rm|seed|shutdown|teardown"
    r"|truncate|undeploy|uninstall|unpublish|wipe)"
    r"(?:all|data|db|up)?"
)
_TRYING = re.compile(
    r"(?:pre|post)?tests?|testsuite|e2e|bench(?:marks?)?|demos?|examples?|fixtures?|samples?|smoke|integration"
)
_IN_USE = frozenset(("prod", "production", "live", "staging"))
_ELSEWHERE = re.compile(r"(?!localhost\b|127\.)[^/]*\.[^/]*/")  # A target's name, after a host's.
# A name with one of these in it is of one run or one pull request.
_OF_ONE_RUN = re.compile(
    r"(?i)run_(?:id|number)|(?:event|pull_request)\.number|\bpr_(?:id|num)|build_(?:id|num)"
    r"|ci_(?:pipeline|job|merge_request)_i?id"
)
_ASKING = ("read", "read-host", "choice")


def is_announced(case: Case) -> bool:
    """A person is asked first; or its file, job, task, function or arm is named for it, or for tests."""
    if is_asked_for(case):
        return True
    names = _names(case)
    spelled = (shown(word) for call in case.calls for word in call.argv)
    targets = _words(*case.finding.target_names, *spelled)
    if (targets & _IN_USE) - names or any(map(_ELSEWHERE.match, case.finding.target_names)):
        return False
    if case.script.machine == "runner" and case.finding.rule == "containers.delete-volumes":
        return False  # Other jobs, and other repositories, use the same machine.
    if isinstance(case.finding.effect, File):
        return case.is_test  # Whatever is meant, /dev/sdb is another disk on another machine.
    if any(map(_DESTROYING.fullmatch, names)) or _acts_on_one_run(case):
        return True
    if any(call.machine == "ssh" for call in case.calls):
        return False
    is_trial = case.is_test or any(map(_TRYING.fullmatch, names | _words(case.path)))
    return is_trial and _words(*case.finding.target_names).isdisjoint(("dev", "development"))


def is_mirroring(case: Case) -> bool:
    return not _names(case).isdisjoint(("mirror", "mirrors", "mirroring"))


def _acts_on_one_run(case: Case) -> bool:
    pieces = [piece for call in case.calls[-1:] for word in call.argv for piece in word]
    return any(piece.kind == "unknown" and _OF_ONE_RUN.search(piece.text) for piece in pieces)


def is_asked_for(case: Case) -> bool:
    numbers = (number for name in _ASKING for number in case.index.before(name, case.number))
    return any(case.decision.calls[number].stdin is None for number in numbers)


def _names(case: Case) -> set[str]:
    sites = case.finding.site.chain()
    own = [site.start for site in sites if site.source == sites[0].source]
    around = [each.name for start in own for each in constructs_at(case.decision, start, "function", "arm")]
    return _words(posixpath.basename(case.path), case.script.job, case.script.task, *around)


def _words(*texts: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(" ".join(texts))}
