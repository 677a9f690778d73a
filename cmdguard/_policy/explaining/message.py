"""A whole stop in words, as a host hands it to the model."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._core.model import Action, Decision, Finding, Site

MAX_REASONS = 3
_IN_GENERAL = {"{path}": "PATH", "{files}": "FILES", "{subject}": "…", "{culprit}": "…", "{tool}": "its tool"}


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
    lines[0] += f" [{', '.join(dict.fromkeys(item.rule for item in findings[:MAX_REASONS]))}]"
    for item in findings[:MAX_REASONS]:
        lines += [item.reason, *([f"Instead: {item.instead}"] if item.instead and not alternative else [])]
    if len(findings) > MAX_REASONS:
        lines.append(f"{len(findings) - MAX_REASONS:,} more of its parts would be stopped too.")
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


def in_general(template: str) -> str:
    """A rule's reason or alternative as a manual gives it, with no call to fill it in."""
    for placeholder, words in _IN_GENERAL.items():
        template = template.replace(placeholder, words)
    return template[:1].upper() + template[1:]
