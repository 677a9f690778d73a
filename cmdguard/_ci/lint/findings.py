"""Judging the shell in one file, and finding each offending command's place there."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from cmdguard._analysis.tasks.interpreters import language_of
from cmdguard._analysis.tasks.plans import Malformed
from cmdguard._ci.lint import excuses, templates, wording
from cmdguard._ci.lint.files import Reader
from cmdguard._ci.lint.ignores import Ignores, Lines
from cmdguard._ci.lint.intent import Intent
from cmdguard._ci.lint.repository import Repository
from cmdguard._ci.lint.scripts import (
    HOME,
    PROJECT,
    Document,
    LintedFile,
    LintedScript,
    constructs_at,
    opening,
)
from cmdguard._ci.report import Report
from cmdguard._core.model import Action, Decision, Finding, Flow, LimitExceeded, Opaque, Site
from cmdguard._core.values import FIRST_PLACEHOLDER
from cmdguard._policy import judge

if TYPE_CHECKING:
    from cmdguard._policy import Policy

_LONGEST_SEARCHED = 40_000
_find = lru_cache(8)(str.find)
_NAMES = {"powershell": "PowerShell", "cmd": "cmd"}
_UNPARSABLE = "shell.unparsable"


class _Found(NamedTuple):
    start: int
    end: int
    rule: str
    verdict: str
    message: str
    fix: str


def lint_file(
    name: str, file: LintedFile, read: Reader, policy: Policy, repository: Repository
) -> tuple[list[Report], str]:
    """The findings, and whether the file was skipped as a "template" or a "fixture"."""
    text, skipped = file.text, ""
    try:
        document = read(file)
        found = [_malformed(problem) for problem in document.problems]
        judged = [_Judged(script, document, file, policy, repository) for script in document.scripts]
        intent = Intent(file.path, [each.decision for each in judged], policy.grammars, repository)
        found += [finding for each in judged for finding in each.findings(intent)]
        ignores = Ignores(text, document)
        found = [each for each in found if not ignores.silence(each.rule, each.start, each.end)]
    except Malformed as problem:
        skipped = "fixture" if templates.is_fixture(file.path, text) else ""
        found = [_malformed(problem)]
    except (LimitExceeded, RecursionError) as error:
        limit = error if isinstance(error, LimitExceeded) else "nesting too deep to follow"
        found = [_Found(0, 1, "shell.limit", "block", f"The file has {limit}.", wording.fix("shell.limit"))]
    if any(each.rule == _UNPARSABLE and templates.is_template(file.path, text, each.start) for each in found):
        skipped = "template"
    elif any(each.rule == _UNPARSABLE for each in found) and templates.is_broken_on_purpose(file.path, text):
        skipped = "fixture"
    lines = Lines(text if found else "")
    reports: dict[tuple[int, str], Report] = {}
    for start, end, rule, verdict, message, fix in found:
        if not (skipped and rule == _UNPARSABLE):
            first, last = lines.index(start), lines.index(end)
            columns = start - lines.starts[first] + 1, end - lines.starts[last] + 1
            place = first + 1, columns[0], last + 1, columns[1]
            report = Report(name, rule, verdict, message, fix, *place, text[start:end], lines.texts[first])
            reports.setdefault((start, rule), report)
    return list(reports.values()), skipped


def _malformed(problem: Malformed) -> _Found:
    what, at = problem.args
    return _Found(
        at, at + 1, _UNPARSABLE, "block", f"This does not parse as {what}.", wording.fix(_UNPARSABLE)
    )


class _Judged:
    """One script's decision. The text that is judged is its opening, then its code with placeholders."""

    def __init__(
        self,
        script: LintedScript,
        document: Document,
        file: LintedFile,
        policy: Policy,
        repository: Repository,
    ) -> None:
        self._script, self._document, self._file, self._repository = script, document, file, repository
        before = opening(script)
        pieces = (*before, *script.code)
        unknowns = {piece: "" for piece in pieces if piece.kind != "text"}
        unknowns = {piece: chr(ord(FIRST_PLACEHOLDER) + n) for n, piece in enumerate(unknowns)}
        texts = [unknowns.get(piece, piece.text) for piece in pieces]
        self._text = "".join(texts)
        # Where each piece of the script ends, in the text that is judged and as it was written.
        self._ends = [
            *accumulate(map(len, texts[len(before) :]), initial=sum(map(len, texts[: len(before)])))
        ]
        self._written = [*accumulate((len(piece.text) for piece in script.code), initial=0)]
        self._sourced: dict[str, str] = {}
        project, home = (script.cwd, "/root") if script.machine == "image" else (PROJECT, HOME)
        action = Action(self._text, script.cwd, project, home, is_lint=True, unknowns=tuple(unknowns))
        action = action._replace(languages=(script.shell,), is_throwaway=script.machine == "hosted")
        self.decision = self._judged(action, policy)
        if script.may_be_zsh and _has_gap(self.decision, "unparsable"):
            as_zsh = self._judged(action._replace(languages=("zsh",)), policy)
            self.decision = self.decision if _has_gap(as_zsh, "unparsable") else as_zsh

    def _judged(self, action: Action, policy: Policy) -> Decision:
        file, repository = self._file, self._repository
        decision = judge.judge(action, policy, repository.facts(file.path, file.text, self._sourced))
        if self._sourced and _has_gap(decision, "limit"):  # A library must not cost the script its check.
            return judge.judge(action, policy, repository.facts(file.path, file.text, None))
        return decision

    def findings(self, intent: Intent) -> Iterator[_Found]:
        script, text = self._script, self._text
        comments, is_broken = cache(Ignores), False
        taken = set()  # The strictest rule speaks for a command.
        for finding in self.decision.findings:
            if self._is_excused(finding) or intent.covers(finding, script, self.decision):
                continue
            chain, message = finding.site.chain(), wording.message(finding)
            start, end = _span(chain, text)
            if isinstance(finding.effect, Flow):
                start = self._start_of_pipeline(start)
            if isinstance(finding.effect, Opaque) and finding.effect.why == "unparsable":
                if is_broken:
                    continue  # Later errors mostly follow from the first.
                is_broken, problem = True, re.sub(r" at line \d+, column \d+$", "", finding.effect.detail)
                end, message = (
                    start + 1,
                    f"This does not parse as {_NAMES.get(script.shell, 'shell')} ({problem}).",
                )
            elif isinstance(finding.effect, Opaque) and finding.effect.why == "limit":
                end, message = start + 1, f"The script has {finding.effect.detail}."
            if start in taken:
                continue
            taken.add(start)
            spans = [(text, start, end), *((site.source, site.start, site.end) for site in chain)]
            if not any(
                comments(source, shell=script.shell).silence(finding.rule, *span) for source, *span in spans
            ):
                first = script.place(self._as_written(start))
                last = script.place(max(self._as_written(end) - 1, 0))
                fix = wording.fix(finding.rule, finding.instead)
                yield _Found(first, max(first, last) + 1, finding.rule, finding.verdict, message, fix)

    def _is_excused(self, finding: Finding) -> bool:
        script, site = self._script, finding.site
        if isinstance(finding.effect, Opaque) and finding.effect.why == "unparsable":
            # Text that variables have made may be other than we suppose, and so may another host's shell.
            # A program that is given a command, as in `GIT_EDITOR`, adds words to it.
            is_guess = site.parent is not None and (
                "$" in site.parent.text
                or max(site.source) >= FIRST_PLACEHOLDER
                or (language_of([site.via]) == "other" and site.via not in ("eval", "trap"))
                or any(outer.via == "ssh" for outer in site.chain())
            )
            return not script.must_parse or is_guess or site.start not in self._reached
        if finding.rule == "lint.dot-glob" and script.shell != "bash":
            return True

        def is_handed_over(name: str) -> bool:
            return self._repository.hands_over(name, self._file.path, self._document.setters)

        return (
            excuses.is_routine(finding, script)
            or excuses.is_the_librarys_own(finding)
            or excuses.is_set_elsewhere(
                finding, script, self.decision, [*self._sourced.values()], is_handed_over
            )
        )

    @cached_property
    def _reached(self) -> set[int]:
        """Of what does not parse. A shell reads as it goes, so what follows its `exit` may be anything."""
        gaps = ((effect, site) for effect, site in self.decision.effects if isinstance(effect, Opaque))
        return {site.start for gap, site in gaps if gap.why == "unread-script"}

    def _start_of_pipeline(self, start: int) -> int:
        """`curl | sh` is one offence."""
        return max((each.start for each in constructs_at(self.decision, start, "pipeline")), default=start)

    def _as_written(self, offset: int) -> int:
        piece = min(bisect_left(self._ends, offset), len(self._ends) - 1)
        return max(self._written[piece] - (self._ends[piece] - offset), 0)


def _has_gap(decision: Decision, why: str) -> bool:
    return any(isinstance(effect, Opaque) and effect.why == why for effect, _ in decision.effects)


def _span(chain: list[Site], text: str) -> tuple[int, int]:
    """The offending command. Inside `sh -c '...'` or a heredoc, it is looked for by its text."""
    depth = max((n for n, site in enumerate(chain) if site.source == text), default=0)
    start, end = chain[depth].start, chain[depth].end
    for site in chain[depth + 1 :]:
        line_end = text.find("\n", end)
        has_heredoc = "<<" in text[text.rfind("\n", 0, start) + 1 : line_end]
        stop = line_end + 2 * len(site.source) + 200 if has_heredoc and line_end > 0 else end
        if (at := _find(text, site.source, start, stop)) >= 0:
            start, end = at + site.start, at + site.end
            continue
        if stop - start >= _LONGEST_SEARCHED:
            continue
        line = site.text.partition("\n")[0]
        for needle in (line, " ".join(line.split()[:2])):
            pattern = re.compile(rf"(?<![\w-]){re.escape(needle)}")
            earlier = len(pattern.findall(site.source, 0, site.start))
            if needle and (hits := list(pattern.finditer(text, start, stop))[earlier:]):
                start, end = hits[0].start(), hits[0].end() if needle == line else max(end, hits[0].end())
                break
    return start, end
