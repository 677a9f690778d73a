"""What one policy lets through that another stops."""

from __future__ import annotations

from typing import Any

from cmdguard._core.model import STRICTNESS
from cmdguard._policy.layers import Layers
from cmdguard._policy.schema import SETTINGS


def loosenings(before: Layers, after: Layers) -> list[str]:
    found = []
    for rule_id, (verdict, _) in before.verdicts.items():
        now = after.verdicts.get(rule_id, ("allow", ""))[0]
        if STRICTNESS[now] < STRICTNESS[verdict]:
            found.append(
                f"{rule_id} goes from {verdict} to {now}"
                if rule_id in after.rules
                else f"{rule_id} is removed"
            )
        elif verdict != "allow" and any(
            item not in after.rules[rule_id][key]
            for key in ("match", "scope")
            for item in before.rules[rule_id][key]
        ):
            found.append(f"{rule_id} no longer matches what it did")
    for key, (strict, loose) in SETTINGS.items():
        found += [f'{key} becomes "{loose}"'] * (
            (before.settings[key][0], after.settings[key][0]) == (strict, loose)
        )
    for name in ("protected", "generated"):
        found += [f"{pattern} is no longer {name}" for pattern in _only(before.sets[name], after.sets[name])]
    found += [
        f"{pattern} becomes disposable"
        for pattern in _only(after.sets["disposable"], before.sets["disposable"])
    ]
    for entry in _only(after.exceptions, before.exceptions):
        found.append("an exception is made for " + ", ".join(entry.get("command") or entry["path"]))
    for entry in _only(before.generated, after.generated):
        found += (
            [f"`{entry['command']}` no longer checks {', '.join(entry['path'])}"]
            if "command" in entry
            else []
        )
    for key in after.lint:
        found += [f"lint would {key} {value}" for value in _only(after.lint[key], before.lint[key])]
    found += [f"{rule} would be rewritten" for rule in after.rewrites if rule not in before.rewrites]
    built_in = Layers().grammars
    for title in {**before.own_grammars, **after.own_grammars}:
        was_known = title in before.own_grammars or built_in.canonical(title.split()[0])
        if was_known and before.tables.get(title) != after.tables.get(title):
            found.append(f"the grammar of {title} changes")
    return found


def _only(pairs: list[tuple[Any, str]], others: list[tuple[Any, str]]) -> list[Any]:
    values = [value for value, _ in others]
    return [value for value, _ in pairs if value not in values]
