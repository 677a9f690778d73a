"""A finding in words: what would be lost, how it was reached, and what to do instead."""

from __future__ import annotations

from cmdguard._core.model import Finding
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import excerpt
from cmdguard._core.values import FIRST_PLACEHOLDER

if TYPE_CHECKING:
    from collections.abc import Sequence

    from cmdguard._core.model import Action, Effect, Site
    from cmdguard._policy.records import Rule

    Pipelines = Sequence[tuple[str, list[int]]]

_MAX_STEPS_NAMED = 6
_MAX_QUOTED = 120
MAX_NAMED = 3
_UNCHECKED = "might lose work, and that could not be checked: {unavailable}."


def finding(rule: Rule, evidence: dict[str, str], culprit: str, effect: Effect, site: Site) -> Finding:
    verdict, reason, instead = rule.verdict, rule.reason, rule.instead
    if "unavailable" in evidence:
        verdict, reason, instead = "ask", _UNCHECKED, "Try again, or name fewer and narrower paths."
    target = excerpt(evidence["target"], 200)
    if target and "{target}" not in reason:
        reason += " It acts on {target}."
    evidence = evidence | {
        "target": target or "its target",
        "subject": evidence.get("subject") or "what it names",
    }
    # A reason either goes on from the command, as "would delete ...", or is a sentence of its own.
    sentence = culprit + (" " if reason.startswith(("would ", "might ", "is ", "has ", "cannot ")) else ": ")
    reason, instead = sentence + _filled(reason, evidence), _filled(instead, evidence)
    return Finding(rule.id, verdict, reason, instead, effect, site, False, target)


def listed(names: list[str], total: int = 0) -> str:
    """The first few, as in "a, b, c and 12 more"."""
    named = [excerpt(name, 100) for name in names[:MAX_NAMED]]
    if (more := (total or len(names)) - len(named)) > 0:
        named.append(f"{more:,} more")
    return " and ".join(filter(None, (", ".join(named[:-1]), named[-1])))


def _filled(template: str, evidence: dict[str, str]) -> str:
    first, *rest = template.split("{")
    for fragment in rest:
        name, _, tail = fragment.partition("}")
        first += excerpt(evidence[name], 340) + tail if name in evidence else "{" + fragment
    return first


def culprit(site: Site, action: Action, pipelines: Pipelines) -> str:
    """The command, quoted, with the steps that led to it where the quotation does not show them."""
    chain = site.chain()
    quoted = next((step for step in chain[::-1] if step.text.strip() and step.text < FIRST_PLACEHOLDER), site)
    if action.files or action.patch:
        if not quoted.parent and quoted.source != action.command:
            return "This change"
    while quoted.parent and quoted.text[:1] == '"' and quoted.text.replace('"', "") in quoted.parent.text:
        quoted = quoted.parent  # Code that was put together from the words of a call, as for redis-cli.
        chain = quoted.chain()
    text = _with_its_input(quoted, pipelines)
    in_sight = [step for step in chain if step.parent and step.parent.span == quoted.span]
    steps = [excerpt(step.via, 40) for step in chain if step.via and step not in in_sight]
    steps = [step for step, previous in zip(steps, ["", *steps], strict=False) if step != previous]
    steps = steps if len(steps) <= _MAX_STEPS_NAMED else [*steps[:3], "...", *steps[-2:]]
    notes = [f"via {', '.join(steps)}"] if steps else []
    if filed := next((step for step in chain[::-1] if step.file), None):
        notes.append(f"at {excerpt(filed.file.removeprefix(action.project + '/'))}:{filed.line}")
    return f"`{excerpt(text)}`" + (f" ({'; '.join(notes)})" if notes else "")


def _with_its_input(site: Site, pipelines: Pipelines) -> str:
    """`xargs rm` and `sh` say little without the stages of the pipeline before them."""
    stages = next((starts for text, starts in pipelines if site.start in starts and text == site.source), [])
    start = min([site.start, *[start for start in stages if site.end - start <= _MAX_QUOTED]])
    return site.source[start : site.end]
