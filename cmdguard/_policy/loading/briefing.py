"""What an agent is told at the start of a session: only what the policy in force really stops."""

from __future__ import annotations

from collections.abc import Collection

from cmdguard._core.text import excerpt
from cmdguard._policy.loading.definitions import BUILT_IN
from cmdguard._policy.loading.layers import Layers

_MAX_LISTED = 6
# Each phrase is said only while its rule is enforced.
_STOPPED = {
    "files.outside-project": "deleting outside the project",
    "files.uncommitted-work": "deleting uncommitted work",
    "git.reset-hard": "git reset --hard",
    "git.clean": "git clean -f",
    "git.force-push": "git push --force",
    "data.drop-database": "dropping data",
    "infra.destroy": "tearing down infrastructure",
    "foreign.downloaded-code": "running downloads",
    "secrets.upload": "uploading secrets",
    "secret-reads.read": "reading secrets",
    "strict.recursive-delete": "any recursive delete",
    "strict.kill-by-name": "killing by name",
    "strict.force-with-lease": "git push --force-with-lease",
}
_HABITS = {
    "git.reset-hard": "prefer git stash and git reset --keep",
    "git.force-push": "push with --force-with-lease",
    "shell.unchecked-cd": "write `cd x && ...`",
    "shell.empty-variable": 'write "${DIR:?}"/*',
    "files.outside-project": "keep scratch files under /tmp",
    "data.drop-database": "empty only local databases that have `test` in their names",
}
_MADE_BY_TOOLS = {
    "protected.lockfile": "lockfiles",
    "protected.generated": "generated code",
    "protected.vendored": "vendored code",
}
_MIGRATIONS = {
    "existing": "Add a migration; never edit one.",
    "applied": "Edit a migration only if you have just made it and not run it.",
    "committed": "Edit a migration only if it is not committed.",
}


def briefing(layers: Layers, enforced: Collection[str]) -> str:
    def said(phrases: dict[str, str]) -> list[str]:
        return [phrase for rule, phrase in phrases.items() if rule in enforced]

    def listed(name: str) -> list[str]:
        return [pattern for pattern, origin in layers.sets[name] if origin != BUILT_IN]

    habits = said(_HABITS)
    if "strict.force-with-lease" in enforced:
        habits = [habit for habit in habits if habit != _HABITS["git.force-push"]]
    own = [rule for rule in layers.rules.values() if rule.origin != BUILT_IN and rule.id in enforced]
    disposable = listed("disposable") + [pattern for pattern, _ in layers.disposable_targets]
    lines = [
        "cmdguard checks each shell command and file edit before it runs.",
        _sentence("It stops what loses something that cannot be got back: {}.", said(_STOPPED)),
        _sentence("So {}.", habits, "; "),
        _sentence("Change {} only through their own tools.", said(_MADE_BY_TOOLS)),
        _MIGRATIONS[str(layers.settings["migrations"][0])] if "protected.migration" in enforced else "",
        _sentence("Do not change {}.", _some(listed("protected")) if "protected.path" in enforced else []),
        _sentence("The policy lets you delete or empty {}.", _some(disposable)),
        *(f"Rule {rule.id}: {excerpt(f'{rule.reason} {rule.instead}', 160)}" for rule in own[:_MAX_LISTED]),
        "If a call is stopped, take the alternative that it gives, or ask the user. Do not go round it.",
    ]
    return "\n".join(filter(None, lines))


def _sentence(template: str, parts: list[str], between: str = ", ") -> str:
    return template.format(between.join(parts)) if parts else ""


def _some(patterns: list[str]) -> list[str]:
    more = ["and others that `cmdguard policy` lists"] if patterns[_MAX_LISTED:] else []
    return [excerpt(pattern, 60) for pattern in patterns[:_MAX_LISTED]] + more
