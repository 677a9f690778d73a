"""What a trial adds up, in memory that does not grow with the calls."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from cmdguard import _policy
from cmdguard._agent.audit.proposals import NoException, proposal
from cmdguard._agent.transcripts.judging import PastVerdict, Stop, TrialSetup, policy_for
from cmdguard._core.text import excerpt

_EXAMPLES = 3
_COUNTED_EXAMPLES = 100  # For each rule. Past twice that, the rarest are forgotten.
_MAX_PROBLEMS = 20
_FREQUENT = 2


class Example(NamedTuple):
    times: int
    command: str
    project: str
    reason: str
    exception: str  # TOML that would let it pass. Only a frequent one has it, or else `why_none`.
    why_none: str


@dataclass
class RuleTally:
    rule: str
    verdict: str
    stops: int = 0
    liftable: int = 0  # Those that the hook lets pass if they lose nothing of the user's.
    _times: Counter[tuple[str, str]] = field(default_factory=Counter)
    _latest: dict[tuple[str, str], Stop] = field(default_factory=dict)

    def add(self, stop: Stop) -> None:
        self.stops += 1
        self.liftable += stop.is_liftable
        key = excerpt(stop.culprits[self.rule], 200), stop.record["project"]
        self._times[key] += 1
        self._latest[key] = stop
        if len(self._times) > 2 * _COUNTED_EXAMPLES:
            self._times = Counter(dict(self._times.most_common(_COUNTED_EXAMPLES)))
            self._latest = {each: self._latest[each] for each in self._times}

    def examples(self, setup: TrialSetup) -> list[Example]:
        return [self._example(setup, key, times) for key, times in self._times.most_common(_EXAMPLES)]

    def _example(self, setup: TrialSetup, key: tuple[str, str], times: int) -> Example:
        record, exception, why_none = self._latest[key].record, "", ""
        reason = next((each["reason"] for each in record["findings"] if each["rule"] == self.rule), "")
        if times >= _FREQUENT:
            try:
                exception = proposal(record, policy_for(setup, record["project"]))
            except (NoException, _policy.PolicyError) as error:
                why_none = str(error)
        return Example(times, *key, reason, exception, why_none)


@dataclass
class Tally:
    hosts: Counter[str] = field(default_factory=Counter)  # The calls that were judged.
    verdicts: Counter[str] = field(default_factory=Counter)  # Of the stops.
    in_missing_folders: int = 0
    unjudged: Counter[str] = field(default_factory=Counter)  # By the reason.
    _rules: dict[str, RuleTally] = field(default_factory=dict)

    def add(self, outcome: PastVerdict) -> None:
        if outcome.problem:
            has_room = outcome.problem in self.unjudged or len(self.unjudged) < _MAX_PROBLEMS
            self.unjudged[outcome.problem if has_room else "other reasons"] += 1
            return
        self.hosts[outcome.host] += 1
        self.in_missing_folders += outcome.is_folder_missing
        if stop := outcome.stop:
            self.verdicts[stop.record["verdict"]] += 1
            verdicts = {each["rule"]: each["verdict"] for each in reversed(stop.record["findings"])}
            for rule, verdict in verdicts.items():
                self._rules.setdefault(rule, RuleTally(rule, verdict)).add(stop)

    @property
    def rules(self) -> list[RuleTally]:
        return sorted(self._rules.values(), key=lambda each: (-each.stops, each.rule))
