"""From a file's text to its findings, each at its place."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING

from cmdguard._analysis.facts import Facts, nothing
from cmdguard._analysis.facts.disk import Disk
from cmdguard._ci.lint.files import Reader
from cmdguard._ci.lint.ignores import Ignores, Lines
from cmdguard._ci.lint.report import Report
from cmdguard._ci.lint.scripts import HOME, PROJECT, Malformed, Script, opening
from cmdguard._core.model import Action, Flow, LimitExceeded, Opaque, Site
from cmdguard._core.values import FIRST_PLACEHOLDER
from cmdguard._core.wildcards import is_within
from cmdguard._policy import judge

if TYPE_CHECKING:
    from cmdguard._analysis.facts import Question
    from cmdguard._policy import Policy

_Found = tuple[int, int, str, str, str, str]  # Start, end, rule, verdict, message and fix.
_CLEANING_UP = ("files.project-root", "files.git-data", "lint.personal-folder")  # Normal in an image.
_LONGEST_SEARCHED = 40_000
_find = lru_cache(8)(str.find)
_PIPE = re.compile(r"[\s\\]*\|(?!\|)&?(?:\s|\\\n)*")
_NAMES = {"bash": "shell", "powershell": "PowerShell", "cmd": "cmd"}
_REPAIR = "Correct the syntax. Until then, the file is checked only in part."
_SPLIT = "Split or simplify the file, or exclude it. Until then, it is not checked to its end."


def lint_text(path: str, text: str, read: Reader, policy: Policy, project: str = "") -> list[Report]:
    found: list[_Found] = []
    try:
        document = read(text)
        for script in document.scripts:
            found += _judge(script, policy, project)
        ignores = Ignores(text, document)
        found = [each for each in found if not ignores.silence(each[2], each[0], each[1])]
    except Malformed as error:
        problem, at = error.args
        found = [(at, at + 1, "shell.unparsable", "block", f"This does not parse as {problem}.", _REPAIR)]
    except (LimitExceeded, RecursionError) as error:
        limit = error if isinstance(error, LimitExceeded) else "nesting too deep to follow"
        found = [(0, 1, "shell.limit", "block", f"The file has {limit}.", _SPLIT)]
    lines = Lines(text if found else "")
    reports: dict[tuple[int, str], Report] = {}
    for start, end, rule, verdict, message, fix in found:
        first, last = lines.index(start), lines.index(end)
        columns = start - lines.starts[first] + 1, end - lines.starts[last] + 1
        place = first + 1, columns[0], last + 1, columns[1]
        report = Report(path, rule, verdict, message, fix, *place, text[start:end], lines.texts[first])
        reports.setdefault((start, rule), report)
    return list(reports.values())


def _configuration_in(root: str) -> Facts:
    """The file will run elsewhere and later, so only the project's own configuration says anything of it."""

    def answer(question: Question) -> object:
        if root and question[0] == "configured" and is_within(path := str(question[2]), PROJECT):
            return Disk(None).answer((*question[:2], root + path[len(PROJECT) :], *question[3:]))
        return nothing(question)

    return Facts(answer)


def _judge(script: Script, policy: Policy, root: str) -> Iterator[_Found]:
    before = opening(script)
    pieces = (*before, *script.code)
    unknowns = {piece: "" for piece in pieces if piece.kind != "text"}
    unknowns = {piece: chr(ord(FIRST_PLACEHOLDER) + n) for n, piece in enumerate(unknowns)}
    texts = [unknowns.get(piece, piece.text) for piece in pieces]
    text = "".join(texts)
    # Where each piece of the script ends, in the text that is judged and as it was written.
    ends = list(accumulate(map(len, texts[len(before) :]), initial=sum(map(len, texts[: len(before)]))))
    written = list(accumulate((len(piece.text) for piece in script.code), initial=0))

    def as_written(offset: int) -> int:
        piece = min(bisect_left(ends, offset), len(ends) - 1)
        return max(written[piece] - (ends[piece] - offset), 0)

    @cache
    def feeders() -> dict[int, int]:
        """From the start of a pipeline's stage to that of the one before: `curl | sh` is one offence."""
        sites = (call.site for call in decision.calls if call.site.source == text)
        return {pipe.end(): site.start for site in sites if (pipe := _PIPE.match(text, site.end))}

    project, home = (script.cwd, "/root") if script.in_image else (PROJECT, HOME)
    action = Action(
        text, script.cwd, project, home, dialect="lint", unknowns=tuple(unknowns), linted=script.shell
    )
    decision = judge.judge(action, policy, _configuration_in(root))
    # A shell reads as it goes, so what follows its `exit` or `exec` may be anything.
    reached = {site.start for effect, site in decision.effects if effect[0] == "unread-script"}
    comments, is_broken = cache(Ignores), False
    taken = set()  # The strictest rule speaks for a command.
    for finding in decision.findings:
        chain, fix = finding.site.chain(), finding.instead
        message = re.sub(rf"(delete(?: in)?) {PROJECT}\b", r"\1 the working folder", finding.reason)
        start, end = _span(chain, text)
        while isinstance(finding.effect, Flow) and start in feeders():
            start = feeders()[start]
        if isinstance(finding.effect, Opaque) and finding.effect.why == "unparsable":
            is_guess = finding.site.parent and max(finding.site.source) >= FIRST_PLACEHOLDER
            if not script.must_parse or is_guess or finding.site.start not in reached:
                continue
            if is_broken:
                continue  # Later errors mostly follow from the first.
            is_broken = True
            problem = re.sub(r" at line \d+, column \d+$", "", finding.effect.detail)
            end, message, fix = (
                start + 1,
                f"This does not parse as {_NAMES[script.shell]} ({problem}).",
                _REPAIR,
            )
        elif isinstance(finding.effect, Opaque) and finding.effect.why == "limit":
            end, message, fix = start + 1, f"The script has {finding.effect.detail}.", _SPLIT
        if start in taken or (script.in_image and finding.rule in _CLEANING_UP):
            continue
        taken.add(start)
        spans = [(text, start, end), *((site.source, site.start, site.end) for site in chain)]
        if not any(
            comments(source, shell=script.shell).silence(finding.rule, *span) for source, *span in spans
        ):
            first, last = script.place(as_written(start)), script.place(max(as_written(end) - 1, 0))
            yield first, max(first, last) + 1, finding.rule, finding.verdict, message, fix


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
        line = site.text.partition("\n")[0]
        for needle in (line, " ".join(line.split()[:2])) if stop - start < _LONGEST_SEARCHED else ():
            pattern = re.compile(rf"(?<![\w-]){re.escape(needle)}")
            earlier = len(pattern.findall(site.source, 0, site.start))
            if needle and (hits := list(pattern.finditer(text, start, stop))[earlier:]):
                start, end = hits[0].start(), hits[0].end() if needle == line else max(end, hits[0].end())
                break
    return start, end
