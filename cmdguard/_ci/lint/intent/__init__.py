"""Findings that are plainly meant, as the rest of their file shows. No maintainer would change these."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from cmdguard._analysis.engine.hazards import IN_UNCALLED_FUNCTION
from cmdguard._analysis.programs import arguments, program_name
from cmdguard._ci.lint.intent import downloads, purpose
from cmdguard._ci.lint.intent.case import CallIndex, Case, name_of
from cmdguard._ci.lint.intent.refs import Refs
from cmdguard._ci.lint.scripts import HOME, PROJECT, LintedScript
from cmdguard._core.model import UNKNOWN_NAME, Call, Command, Decision, File, Finding, Flow, GitEffect
from cmdguard._core.values import FIRST_PLACEHOLDER, is_certain, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs import Grammars
    from cmdguard._analysis.programs.arguments import Arguments
    from cmdguard._ci.lint.repository import Repository

_LOCAL_HISTORY = ("git.stash-clear", "git.expire-history", "git.rewrite-history", "vcs.rewrite-history")
_PUSHES = ("git.force-push", "git.delete-remote-ref")
_DISKS = ("machine.write-device", "machine.format-device", "machine.destroy-volume")
_TEARDOWNS = ("cloud.destroy", "infra.destroy", "forges.delete-repository", "forges.unpublish")
# Nobody writes one of these by mistake, so all that can be wrong is where it stands.
_DISPOSALS = (*_DISKS, *_TEARDOWNS, "containers.", "data.", "system.", "windows.", "machine.remove-crontab")
_SLIPS = ("shell.", "lint.")  # What nobody means.
_PLACEHOLDER = re.compile(
    r"(?<!\$)\{[A-Za-z][\w-]*\}|\[[A-Z][A-Z_-]+\]|/path/to/|/dev/\w*X|(?i:\bxxx+\b)"
    r"|(?<![$\w{])(?i:your|my(?!sql|cli)|example|sample)|(?<![$\w{])[A-Z]+_(?:NAME|ID)\b(?!=)"
)
_HOSTED_CI_FILE = re.compile(r"(?i)/\.?(?:cirrus|travis|circleci|appveyor)/")
_MADE_DEVICE = re.compile(r"/dev/(?:z?ram|loop|nbd|mapper/)")
_LOGINS = ("ssh", "scp", "sftp", "rsync")  # The way in which a secret is meant to reach one's own server.
_SHUTDOWNS = ("halt", "poweroff", "reboot", "kexec", "switch_root")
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
        case = Case(finding, script, decision, self._indexes[id(decision)], self._path)
        rule, effect = finding.rule, finding.effect
        if isinstance(effect, File) and any(map(self._gives_home_to_its_user, case.calls)):
            return True
        if case.is_test and self._takes_its_own_repository(finding):
            return True
        if rule.startswith(_SLIPS):
            return False
        if isinstance(effect, Flow):
            return effect.origin == "network" and downloads.is_trusted(case, self._repository.names)
        if rule == "machine.fork-bomb":
            return case.is_test
        if rule == "files.project-root" and self._clears_blank_branch(case):
            return True
        if rule == "machine.kill-all" and self._ends_an_account(case):
            return True
        if rule == "secrets.upload":
            return any(name_of(call) in _LOGINS for call in case.calls if call.site == finding.site)
        if _is_system_work(finding, decision) or _is_only_shown(case):
            return True
        if rule.startswith(_DISPOSALS) and (purpose.is_announced(case) or _is_disposable(case)):
            return True
        if case.is_here and rule in (*_LOCAL_HISTORY, "files.git-data"):
            is_scratch = script.machine == "hosted" or case.is_test
            if [*map(shown, case.calls[-1].argv[:2] if case.calls else ())] == ["git", "filter-branch"]:
                is_scratch |= self._refs.rewrites_its_own(case.calls[-1])
            return is_scratch or self._is_in_own_clone(finding, decision, script)
        if rule in _PUSHES:
            return purpose.is_asked_for(case) or self._pushes_its_own(case)
        return self._is_service_home(finding, case.calls)

    def _clears_blank_branch(self, case: Case) -> bool:
        """`git checkout gh-pages && rm -rf *`. If the checkout may have failed, the project goes."""
        if (latest := case.latest(["git"])) < 0 or not case.calls:
            return False
        checkout = case.decision.calls[latest]
        has_succeeded = case.decision.follows(case.calls[-1].site, checkout.site)
        return has_succeeded and self._refs.enters_blank_branch(checkout)

    def _ends_an_account(self, case: Case) -> bool:
        """`pkill -u app`, before `userdel app`."""
        named = {word for call in case.calls for word in call.argv[1:] if not shown(word).startswith("-")}
        return any(not named.isdisjoint(call.argv) for call in self._calls if _manages_accounts(call))

    def _pushes_its_own(self, case: Case) -> bool:
        """A test's push is a rehearsal unless it goes from the checkout to a remote that it names."""
        pushes = [call for call in case.calls if call.site == case.finding.site and name_of(call) == "git"]
        if purpose.is_mirroring(case) and "origin" not in map(self._refs.remote_of, pushes):
            return bool(pushes)
        if case.is_test:
            remotes = [remote for call in pushes for remote in self._reading(call).operands[:1]]
            has_left = any(shown(call.cwd) != case.script.cwd for call in pushes)
            if self._makes_repository or has_left or not all(map(is_certain, remotes)):
                return True
        return bool(pushes) and all(self._refs.are_its_own(call, case.script.branch) for call in pushes)

    @cached_property
    def _indexes(self) -> dict[int, CallIndex]:
        return {id(decision): CallIndex(decision.calls) for decision in self._decisions}

    @cached_property
    def _refs(self) -> Refs:
        return Refs(self._calls, self._reading)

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

    def _gives_home_to_its_user(self, call: Call) -> bool:
        """`chown -R app: /home/app`. With an empty name it changes nothing."""
        if program_name(call.argv[0]) not in ("chown", "chgrp"):
            return False
        owner, *paths = map(shown, self._reading(call).operands or [()])
        return bool(paths) and all(
            _account_of("/".join(path.split("/")[:3])) in filter(None, re.split("[:.]", owner))
            for path in paths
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


def _is_only_shown(case: Case) -> bool:
    """A manual tells how to tear down, or leaves the object for its reader to fill in."""
    rule = case.finding.rule
    names_its_object = rule == "git.delete-remote-ref" or not rule.startswith("git.")
    return case.is_manual and (rule in _TEARDOWNS or (names_its_object and _has_placeholder(case.finding)))


def _is_disposable(case: Case) -> bool:
    """Of disks and volumes, those that hold nothing lasting or that whoever runs the script chooses."""
    rule, effect = case.finding.rule, case.finding.effect
    if rule == "containers.delete-volumes":
        return case.is_here and bool(_HOSTED_CI_FILE.search(case.path))
    if rule not in _DISKS:
        return False
    if case.is_here and case.script.machine == "hosted":
        return True
    if isinstance(effect, File):
        return UNKNOWN_NAME in effect.location.path or bool(_MADE_DEVICE.match(effect.location.path))
    return isinstance(effect, Command) and None in effect.words


def _is_system_work(finding: Finding, decision: Decision) -> bool:
    """What a boot or rescue script is there for: shutting down, and putting a folder on another disk."""
    site, effect = finding.site, finding.effect
    later = (
        call for call in decision.calls if call.site.source == site.source and call.site.start > site.start
    )
    if finding.rule == "machine.kill-all":
        return any(program_name(call.argv[0]) in _SHUTDOWNS for call in later)
    if not isinstance(effect, File) or effect.assuming or effect.location.path == "/":
        return False
    if finding.rule == "files.move-system":
        mounts = (call for call in later if program_name(call.argv[0]) == "mount")
        return any(shown(call.argv[-1]) == effect.location.path for call in mounts)
    line_above = "".join(site.source[: site.start].split("\n")[-2:-1])
    return finding.rule == "files.system" and bool(_MEANT_FOR_SHELLCHECK.search(line_above))


def _account_of(home: str) -> str:
    found = re.fullmatch(r"/home/([^/]+)[/*]*", home)
    return found[1] if found else ""


def _manages_accounts(call: Call) -> bool:
    return bool(re.fullmatch(_ACCOUNT_TOOLS, program_name(call.argv[0]) or ""))


def _has_placeholder(finding: Finding) -> bool:
    """`<a name>` has become a placeholder character by now."""
    text = finding.site.chain()[0].text
    return bool(_PLACEHOLDER.search(text)) or max(text, default="") >= FIRST_PLACEHOLDER
