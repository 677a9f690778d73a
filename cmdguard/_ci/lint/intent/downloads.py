"""Downloaded code that its script has reason to trust."""

from __future__ import annotations

import re

from cmdguard._analysis.tasks.interpreters import language_of
from cmdguard._ci.lint.intent.case import Case, name_of
from cmdguard._ci.lint.scripts import constructs_at
from cmdguard._core.values import shown

_INSTALLER = re.compile(r"(?i)install(?:er|ation|[-_. ]?(?:scripts?|sh)\b|(?= /|\.ya?ml))")
_FETCHERS = ("curl", "wget", "iwr", "irm", "invoke-webrequest", "invoke-restmethod")
_TESTING = re.compile(r"(?i)test|check|verif|smoke|validat|installer")
_TEST_STEP = re.compile(r"(?i)(?:smoke.)?test|check|verify")
_OWN_METADATA = ("metadata.google.internal/", "169.254.169.254/")  # What the machine's owner gave it.
_VERIFIER = re.compile(r"(?:sha\d*|b2)sum|gpgv?2?|cosign|minisign|signify|slsa-verifier|get-filehash")
_CHECKING = re.compile(r"-[a-z]*[cV][a-z]*|--check|(?:--)?verify.*|gpgv")
_OF_A_SCRIPT = re.compile(r"(?:\.(?:\w*sh|py|pl|rb|php|js|ps1|bat|cmd)|install(?:er)?|setup|script)$")


def is_trusted(case: Case, project_names: set[str]) -> bool:
    """A project trusts its own installer and what it has verified, and a job may be there to try one."""
    script, fetched = case.script, case.latest(_FETCHERS)
    job = f"{script.job} / {script.task}" if _TEST_STEP.match(script.task) else script.job
    if (_INSTALLER.search(job) and _TESTING.search(job)) or _is_verified(case, fetched):
        return True
    words = map(shown, case.decision.calls[fetched].argv if fetched >= 0 else ())
    address = next((word.lower().partition("://")[2] for word in words if "://" in word), "")
    parts = set(re.split(r"[/.]", address.rpartition("/")[0] or address))
    is_named = bool(re.search(r"github[._]repository|ci_project_(?:url|path)", address))
    is_made_up = case.is_manual and "example" in parts
    is_given = address.startswith(_OWN_METADATA)
    is_own = is_named or is_made_up or is_given or not parts.isdisjoint(project_names)
    return is_own or _is_a_program(case, address)


def _is_a_program(case: Case, address: str) -> bool:
    """To fetch `./shfmt` and start it is to install a tool, which nobody could read in any case."""
    if not case.calls or case.calls[-1].stdin is not None:
        return False
    if language_of([name := name_of(case.calls[-1])]) != "other":
        return False
    return "/" in shown(case.calls[-1].argv[0]) and not any(map(_OF_A_SCRIPT.search, (name, address)))


def _is_verified(case: Case, fetched: int) -> bool:
    """Since the last download, a checksum or a signature has been checked, and not only printed."""
    return any(
        any(_CHECKING.fullmatch(shown(word)) for word in call.argv)
        or (
            "gpg" not in name_of(call)
            and constructs_at(case.decision, call.site.start, "pipeline", "assignment")
        )
        for call in case.decision.calls[fetched + 1 : case.number]
        if _VERIFIER.fullmatch(name_of(call))
    )
