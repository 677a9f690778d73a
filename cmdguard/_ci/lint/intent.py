"""Findings that are plainly meant, as the rest of their file shows. No maintainer would change these."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from cmdguard._analysis.engine.hazards import IN_UNCALLED_FUNCTION
from cmdguard._analysis.programs import arguments, program_name
from cmdguard._ci.lint.scripts import HOME, PROJECT, LintedScript
from cmdguard._core.model import UNKNOWN_NAME, Call, Command, Decision, Effect, File, Finding, Flow, GitEffect
from cmdguard._core.values import FIRST_PLACEHOLDER, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs import Grammars
    from cmdguard._analysis.programs.arguments import Arguments
    from cmdguard._ci.lint.repository import Repository

_LOCAL_HISTORY = ("git.stash-clear", "git.expire-history", "git.rewrite-history", "vcs.rewrite-history")
_PUSHES = ("git.force-push", "git.delete-remote-ref")
_DISKS = ("machine.write-device", "machine.format-device", "machine.destroy-volume")
_TEARDOWNS = ("cloud.destroy", "infra.destroy", "forges.delete-repository", "forges.unpublish")
_SLIPS = ("shell.", "lint.")  # What nobody means.
_TEST_FILE = re.compile(r"(?i)/(?:t|e2e|(?:\w+[-_])?test[\w-]*)/|\.bats$|[/_.-]tests?[_.-][^/]*$")
_AGENTS_FILE = re.compile(r"(?i)(?:/agents?|/claude|/gemini|/skill|instructions)\.md$|rules$|\.mdc$|/\.\w+/")
# Others build on these. A CI service's variable names the branch that somebody has just pushed.
_LASTING_REF = re.compile(
    r"(?i)^(?:main|master|trunk|develop|dev|stable|prod|production)$"
    r"|(?:head|base|github|commit)_(?:ref|branch|tag)|ref_name|head\.ref|default_branch|circle_branch"
)
_NAMING_OPTIONS = ("create", "new-branch", "orphan", "reset-branch")
_INSTALLER = re.compile(r"(?i)install(?:er|ation|[-_. ]?(?:scripts?|sh)\b|(?= /|\.ya?ml))")
_FETCHERS = ("curl", "wget", "iwr", "irm", "invoke-webrequest", "invoke-restmethod")
_TESTING = re.compile(r"(?i)test|check|verif|smoke|validat|installer")
_PLACEHOLDER = re.compile(
    r"(?<!\$)\{[A-Za-z][\w-]*\}|\[[A-Z][A-Z_-]+\]|/path/to/|/dev/\w*X|(?i:\bxxx+\b)"
    r"|(?<![$\w{])(?i:your|my(?!sql|cli)|example|sample)|(?<![$\w{])[A-Z]+_(?:NAME|ID)\b(?!=)"
)
_HOSTED_CI_FILE = re.compile(r"(?i)/\.?(?:cirrus|travis|circleci|appveyor)/")
_SHUTDOWNS = ("halt", "poweroff", "reboot", "kexec", "switch_root")
_OWN_METADATA = ("metadata.google.internal/", "169.254.169.254/")  # What the machine's owner gave it.
_MEANT_FOR_SHELLCHECK = re.compile(r"#[ \t]*shellcheck .*disable=\S*\b(?:SC)?2114\b")
_ACCOUNT_TOOLS = r"\b(?:useradd|adduser|userdel|deluser)\b"


class Intent:
    """What all the scripts of one file do, and what the file is for."""

    def __init__(
        self, path: str, decisions: Sequence[Decision], grammars: Grammars, repository: Repository
    ) -> None:
        self._path, self._decisions = path.removeprefix(PROJECT), decisions
        self._grammars, self._repository = grammars, repository

    def covers(self, finding: Finding, script: LintedScript, decision: Decision) -> bool:
        rule, effect, sites = finding.rule, finding.effect, finding.site.chain()
        calls = [call for call in decision.calls if call.site in sites and not call.doubt]
        if any(map(self._gives_home_to_its_user, calls)):
            return True
        is_manual, is_test = self._is_manual(script), bool(_TEST_FILE.search(self._path))
        if is_test and self._takes_its_own_repository(finding):
            return True
        if rule.startswith(_SLIPS):
            return False
        is_here = all(call.machine == "local" for call in calls)
        if isinstance(effect, Flow):
            return effect.origin == "network" and self._is_own_installer(finding, script, decision)
        if _is_system_work(finding, decision):
            return True
        if rule == "containers.delete-volumes" and is_here and _HOSTED_CI_FILE.search(self._path):
            return True
        if rule in _TEARDOWNS and (is_manual or is_test):
            return True
        names_its_object = rule == "git.delete-remote-ref" or not rule.startswith("git.")
        if is_manual and names_its_object and _has_placeholder(finding):
            return True
        if rule in _DISKS and _has_unknown(effect):
            return True  # Whoever runs it chooses the disk.
        if is_test and rule.startswith("data.") and not finding.target:
            return True  # Its harness chooses the database.
        if is_here and rule in (*_LOCAL_HISTORY, *_DISKS, "files.git-data"):
            if script.machine == "hosted" or is_test:
                return True
            return rule not in _DISKS and self._is_in_own_clone(finding, decision, script)
        if rule in _PUSHES:
            pushes = _of_git([call for call in calls if call.site == finding.site])
            is_rehearsal = is_test and self._makes_repository
            return is_rehearsal or (bool(pushes) and all(map(self._pushes_own_refs, pushes)))
        return self._is_service_home(finding, calls)

    def _is_manual(self, script: LintedScript) -> bool:
        """A person reads it and chooses. An agent does what its instructions show."""
        return script.is_example and not _AGENTS_FILE.search(self._path)

    @cached_property
    def _calls(self) -> list[Call]:
        return [call for decision in self._decisions for call in decision.calls]

    def _reading(self, call: Call) -> Arguments:
        name = program_name(call.argv[0]) or ""
        return arguments.read(name, self._grammars.get(self._grammars.canonical(name)), call.argv[1:])[0]

    @cached_property
    def _makes_repository(self) -> bool:
        effects = (effect for decision in self._decisions for effect, _ in decision.effects)
        return any(isinstance(effect, GitEffect) and effect.op == "make" for effect in effects)

    def _takes_its_own_repository(self, finding: Finding) -> bool:
        """A test damages the repository that it has made, and its helpers run in that one."""
        effect = finding.effect
        if not (isinstance(effect, File) and self._makes_repository):
            return False
        if effect.assuming:
            folder, inside, _ = effect.location.path.partition("/.git/")
            return bool(inside) and folder not in ("", PROJECT, HOME)
        is_helper = finding.site.chain()[0].via == IN_UNCALLED_FUNCTION
        return is_helper and finding.rule == "files.project-root"

    def _is_in_own_clone(self, finding: Finding, decision: Decision, script: LintedScript) -> bool:
        """It has cloned or begun a repository, and has left the folder that it started in."""
        effect, here = finding.effect, [each for each, site in decision.effects if site == finding.site]
        if isinstance(effect, File):
            folders = {effect.location.path.partition("/.git")[0]}
        else:
            folders = {each.folder for each in here if isinstance(each, GitEffect) and each.op == "enter"}
        return self._makes_repository and bool(folders - {script.cwd, PROJECT})

    def _pushes_own_refs(self, call: Call) -> bool:
        push = self._reading(call)
        options = {name for name, _ in push.options}
        if options & {"mirror", "all", "prune"}:
            return False
        refs = [shown(word).lstrip("+").rpartition(":")[2] for word in push.operands[1:]]
        if not refs and "tags" in options:
            return any(ref.startswith("refs/tags/") for ref in self._own_refs)
        names = [self._branch_at(call) if ref == "HEAD" else ref for ref in refs or ["HEAD"]]
        return all(
            not self._own_refs.isdisjoint((name, f"refs/heads/{name}", f"refs/tags/{name}"))
            or (name.removeprefix("refs/heads/") == "gh-pages" and self._builds_history)
            for name in names
        )

    @cached_property
    def _builds_history(self) -> bool:
        """In a repository of its own, or from a folder of this one."""
        commands = ([*map(shown, call.argv[1:3])] for call in _of_git(self._calls))
        return self._makes_repository or ["subtree", "split"] in commands

    @cached_property
    def _own_refs(self) -> set[str]:
        """The full names of the branches and tags that the file makes afresh."""
        made = filter(None, (_ref_made(self._reading(call)) for call in _of_git(self._calls)))
        return {ref for ref in made if not _LASTING_REF.search(ref.split("/", 2)[2])}

    def _branch_at(self, push: Call) -> str:
        """The one that the file has last switched to, or ""."""
        for call in _of_git(self._calls[: self._calls.index(push)])[::-1]:
            reading = self._reading(call)
            if reading.words[1:] in (["switch"], ["checkout"]) and reading.separator is None:
                named = [value for name, value in reading.options if name in _NAMING_OPTIONS]
                return next(map(shown, (*named, *reading.operands)), "")
        return ""

    def _is_own_installer(self, finding: Finding, script: LintedScript, decision: Decision) -> bool:
        """A project trusts its own installer, and a job may be there to try one."""
        if _INSTALLER.search(script.job) and _TESTING.search(script.job):
            return True
        end = finding.site.chain()[0].end
        fetches = [
            call
            for call in decision.calls
            if (program_name(call.argv[0]) or "").lower() in _FETCHERS and call.site.chain()[0].start < end
        ]
        words = map(shown, fetches[-1].argv if fetches else ())
        address = next((word.lower().partition("://")[2] for word in words if "://" in word), "")
        parts = set(re.split(r"[/.]", address.rpartition("/")[0] or address))
        is_named = bool(re.search(r"github[._]repository|ci_project_(?:url|path)", address))
        is_made_up = self._is_manual(script) and "example" in parts
        is_given = address.startswith(_OWN_METADATA)
        return is_named or is_made_up or is_given or not parts.isdisjoint(self._repository.names)

    def _gives_home_to_its_user(self, call: Call) -> bool:
        """`chown -R app: /home/app`. With an empty name it changes nothing."""
        if program_name(call.argv[0]) not in ("chown", "chgrp"):
            return False
        owner, *paths = map(shown, self._reading(call).operands or [()])
        return bool(paths) and all(
            _account_of(path) in filter(None, re.split("[:.]", owner)) for path in paths
        )

    def _is_service_home(self, finding: Finding, calls: Sequence[Call]) -> bool:
        """The home of an account that the repository itself adds or removes."""
        path = finding.effect.location.path if isinstance(finding.effect, File) else ""
        if path == HOME or not _account_of(path):
            return False
        # As the call spells it, since the name may be a variable's.
        spelled = (_account_of(shown(word)) for call in calls for word in call.argv)
        name = next(filter(None, spelled), _account_of(path))
        if any(name in map(shown, call.argv) for call in self._calls if _manages_accounts(call)):
            return True
        return self._repository.has_text(rf"{_ACCOUNT_TOOLS}.*\s{re.escape(name)}(?!\S)")


def _is_system_work(finding: Finding, decision: Decision) -> bool:
    """What a boot or rescue script is there for: shutting down, and putting a folder on another disk."""
    site, effect = finding.site, finding.effect
    later = [
        call for call in decision.calls if call.site.source == site.source and call.site.start > site.start
    ]
    if finding.rule == "machine.kill-all":
        return any(program_name(call.argv[0]) in _SHUTDOWNS for call in later)
    if not isinstance(effect, File) or effect.assuming or effect.location.path == "/":
        return False
    if finding.rule == "files.move-system":
        mounts = (call for call in later if program_name(call.argv[0]) == "mount")
        return any(shown(call.argv[-1]) == effect.location.path for call in mounts)
    line_above = "".join(site.source[: site.start].split("\n")[-2:-1])
    return finding.rule == "files.system" and bool(_MEANT_FOR_SHELLCHECK.search(line_above))


def _has_unknown(effect: Effect) -> bool:
    if isinstance(effect, File):
        return UNKNOWN_NAME in effect.location.path
    return isinstance(effect, Command) and None in effect.words


def _account_of(home: str) -> str:
    found = re.fullmatch(r"/home/([^/]+)[/*]*", home)
    return found[1] if found else ""


def _of_git(calls: Sequence[Call]) -> list[Call]:
    return [call for call in calls if program_name(call.argv[0]) == "git"]


def _manages_accounts(call: Call) -> bool:
    return bool(re.fullmatch(_ACCOUNT_TOOLS, program_name(call.argv[0]) or ""))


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


def _has_placeholder(finding: Finding) -> bool:
    """`<a name>` has become a placeholder character by now."""
    text = finding.site.chain()[0].text
    return bool(_PLACEHOLDER.search(text)) or max(text, default="") >= FIRST_PLACEHOLDER
