"""What one policy lets through that another stops."""

from __future__ import annotations

from typing import TypeVar

from cmdguard._core.model import STRICTNESS
from cmdguard._policy.loading.definitions import RuleDefinition
from cmdguard._policy.loading.layers import Layers
from cmdguard._policy.settings import SETTINGS, as_toml

_Part = TypeVar("_Part")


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
        elif verdict != "allow" and rule_id in after.audited and rule_id not in before.audited:
            found.append(f"{rule_id} is only logged")
        elif verdict != "allow" and _narrows(before.rules[rule_id], after.rules[rule_id]):
            found.append(f"{rule_id} no longer matches what it did")
        elif verdict != "allow" and after.is_liftable(rule_id) and not before.is_liftable(rule_id):
            found.append(f"{rule_id} can be lifted by a checkpoint")
    for key, setting in SETTINGS.items():
        if setting.loosens(before.settings[key][0], after.settings[key][0]):
            found.append(f"{key} becomes {as_toml(after.settings[key][0])}")
    for name in ("protected", "generated"):
        found += [f"{pattern} is no longer {name}" for pattern in _only(before.sets[name], after.sets[name])]
    found += [
        f"{pattern} becomes disposable"
        for pattern in _only(after.sets["disposable"], before.sets["disposable"])
    ]
    for pattern in _only(after.sets["never-saved"], before.sets["never-saved"]):
        found.append(f"{pattern} is left out of checkpoints")
    for pattern in _only(after.disposable_targets, before.disposable_targets):
        found.append(f"the target {pattern} becomes disposable")
    for entry in _only(after.exceptions, before.exceptions):
        found.append(f"an exception is made for {entry.subject}")
    for generated in _only(before.generated, after.generated):
        if generated.command:
            found.append(f"`{generated.command}` no longer checks {', '.join(generated.path)}")
    for shape in _only(before.tools, after.tools):
        found.append(f"the [[tool]] table for {', '.join(shape.name or shape.verbs)} is changed or removed")
    for key in after.lint:
        found += [f"lint would {key} {value}" for value in _only(after.lint[key], before.lint[key])]
    found += [f"{rule} would be rewritten" for rule in after.rewrites if rule not in before.rewrites]
    for title in {**before.own_grammars, **after.own_grammars}:
        was_known = title in before.own_grammars or before.grammars.canonical(title.split()[0])
        if was_known and before.tables.get(title) != after.tables.get(title):
            found.append(f"the grammar of {title} changes")
    return found


def _narrows(old: RuleDefinition, new: RuleDefinition) -> bool:
    return any(match not in new.matches for match in old.matches) or not set(old.scope) <= set(new.scope)


def _only(pairs: list[tuple[_Part, str]], others: list[tuple[_Part, str]]) -> list[_Part]:
    values = [value for value, _ in others]
    return [value for value, _ in pairs if value not in values]
