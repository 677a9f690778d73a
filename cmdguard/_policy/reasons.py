"""What the model reads: what would be lost, how it was reached, and what to do instead."""

from __future__ import annotations

from cmdguard._core.model import Finding
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import excerpt

if TYPE_CHECKING:
    from cmdguard._core.model import Action, Decision, Effect, Site
    from cmdguard._policy.records import Rule

_MAX_STEPS_NAMED = 6
_MAX_REASONS = 3
_UNCHECKED = "might lose work, and that could not be checked: {unavailable}."


def finding(rule: Rule, evidence: dict[str, str], effect: Effect, site: Site, project: str) -> Finding:
    verdict, reason, instead = rule.verdict, rule.reason, rule.instead
    if "unavailable" in evidence:
        verdict, reason, instead = "ask", _UNCHECKED, "Try again, or name fewer and narrower paths."
    if "target" in evidence and "{target}" not in reason:
        reason += " It acts on {target}."
    target = excerpt(evidence.get("target", ""), 200)
    evidence = evidence | {"target": target or "its target"}
    # A reason either goes on from the command, as "would delete ...", or is a sentence of its own.
    sentence = _culprit(site, project) + (
        " " if reason.startswith(("would ", "might ", "is ", "has ")) else ": "
    )
    return Finding(
        rule.id,
        verdict,
        sentence + _filled(reason, evidence),
        _filled(instead, evidence),
        effect,
        site,
        False,
        target,
    )


def _filled(template: str, evidence: dict[str, str]) -> str:
    first, *rest = template.split("{")
    for fragment in rest:
        name, _, tail = fragment.partition("}")
        first += excerpt(evidence[name], 200) + tail if name in evidence else "{" + fragment
    return first


def _culprit(site: Site, project: str) -> str:
    chain = site.chain()
    text = next((step.text for step in chain[::-1] if step.text.strip()), "")
    steps = [excerpt(step.via, 40) for step in chain if step.via]
    steps = [step for step, previous in zip(steps, ["", *steps], strict=False) if step != previous]
    steps = steps if len(steps) <= _MAX_STEPS_NAMED else [*steps[:3], "...", *steps[-2:]]
    notes = [f"via {', '.join(steps)}"] if steps else []
    if filed := next((step for step in chain[::-1] if step.file), None):
        notes.append(f"at {excerpt(filed.file.removeprefix(project + '/'))}:{filed.line}")
    return f"`{excerpt(text)}`" + (f" ({'; '.join(notes)})" if notes else "")


def headline(decision: Decision) -> list[Finding]:
    """One finding for each offending place, since several rules often object to the same thing."""
    first: dict[Site, Finding] = {}
    for item in decision.findings:
        first.setdefault(item.site, item)
    return list(first.values())


def message(action: Action, decision: Decision, stop_id: str = "", alternative: str = "") -> str:
    findings = headline(decision)
    thing = "command" if action.command else "change"
    if decision.verdict == "block":
        lines = [f"cmdguard blocked this {thing}; none of it ran."]
    else:
        lines = [f"cmdguard stopped this {thing} for the user to decide; none of it ran."]
    lines[0] += f" [{', '.join(dict.fromkeys(item.rule for item in findings[:_MAX_REASONS]))}]"
    for item in findings[:_MAX_REASONS]:
        lines += [item.reason, *([f"Instead: {item.instead}"] if item.instead and not alternative else [])]
    if len(findings) > _MAX_REASONS:
        lines.append(f"{len(findings) - _MAX_REASONS:,} more of its parts would be stopped too.")
    if alternative:
        lines.append(f"Instead, run: {alternative}")
    if any(item.locked for item in decision.findings):
        stop = f" (stop {stop_id})" if stop_id else ""
        lines.append(f"The organisation's policy demands this{stop}. If it is in your way, tell the user.")
    else:
        way = f", who can run `cmdguard allow {stop_id}` in their own terminal" if stop_id else ""
        lines.append(f"If this is really intended, ask the user{way}.")
    lines[-1] += " Do not reach the same result another way."
    return "\n".join(dict.fromkeys(lines))
