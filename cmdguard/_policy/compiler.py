"""Layers turned into plain data that loads in a fraction of a millisecond."""

from __future__ import annotations

import marshal
from typing import Any

from cmdguard._model import STRICTNESS
from cmdguard._policy.layers import Layers, with_contents
from cmdguard._policy.patterns import compile_patterns
from cmdguard._programs import Grammars


def compile_policy(layers: Layers, *, floor: bool) -> dict[str, Any]:
    """With `floor`, keep only the rules and settings that the managed layer insists on."""
    grammars = layers.grammars
    verdicts = layers.floor if floor else {rule: verdict for rule, (verdict, _) in layers.verdicts.items()}
    index: dict[str, list[dict[str, Any]]] = {}
    rules = {}
    for rule_id, verdict in verdicts.items():
        rule = layers.rules[rule_id]
        texts = {"id": rule_id, "verdict": verdict, "reason": rule["reason"], "instead": rule["instead"]}
        rules[rule_id] = marshal.dumps(
            texts | ({"rewrite": rule["rewrite"]} if rule_id in layers.rewrites else {})
        )
        for match in rule["match"] if verdict != "allow" else ():
            for key, compiled in _keyed(match, grammars):
                index.setdefault(key, []).append(
                    compiled | {"rule": rule_id, "verdict": verdict, "scope": rule["scope"]}
                )
    for matches in index.values():
        matches.sort(key=lambda match: ("git" in match or "holds" in match, -STRICTNESS[match["verdict"]]))
    settings = {key: value for key, (value, _) in layers.settings.items()}
    if floor and "on_error" not in layers.fixed:
        settings["on_error"] = ""
    return settings | {
        "grammars": (grammars.names, grammars.packed),
        "rules": rules,
        "index": {key: marshal.dumps(matches) for key, matches in index.items()},
        "sets": {name: compile_patterns([p for p, _ in patterns]) for name, patterns in layers.sets.items()},
        "lockfiles": marshal.dumps(layers.lockfiles),
        "exceptions": [_exception(entry, grammars) for entry, _ in layers.exceptions],
        "generated": tuple(
            (entry["path"], entry["command"]) for entry, _ in layers.generated if "command" in entry
        ),
        "lint": {key: tuple(value for value, _ in values) for key, values in layers.lint.items()},
    }


def _keyed(match: dict[str, Any], grammars: Grammars) -> list[tuple[str, dict[str, Any]]]:
    if "command" in match:
        return [(f"command {command['command'][0]}", command) for command in _commands(match, grammars)]
    if "file" in match:
        paths = {"path": compile_patterns(map(with_contents, match["path"]))} if "path" in match else {}
        return [(f"file {op}", match | paths) for op in match["file"]]
    return [(next(kind for kind in ("operation", "flow", "opaque", "assuming") if kind in match), match)]


def _exception(entry: dict[str, Any], grammars: Grammars) -> dict[str, Any]:
    return {
        "rules": entry["rules"],
        "commands": _commands(entry, grammars) if "command" in entry else [],
        "path": compile_patterns(map(with_contents, entry.get("path", ()))),
    }


def _commands(match: dict[str, Any], grammars: Grammars) -> list[dict[str, Any]]:
    """One match for each program, with aliases and spellings given the names that its grammar uses."""
    exempt = [words for pattern in match.get("unless", ()) for words, _ in _canonical(pattern, grammars)]
    return [
        {
            "command": words,
            "unless": [other for other in exempt if other[0] == words[0]],
            "with": [[_option(name, spellings) for name in item.split()] for item in match.get("with", ())],
            "without": [_option(name, spellings) for name in match.get("without", ())],
            "options": {_option(name, spellings): values for name, values in match["options"].items()},
            "operands": match.get("operands", ()),
        }
        for pattern in match["command"]
        for words, spellings in _canonical(pattern, grammars)
    ]


def _canonical(pattern: str, grammars: Grammars) -> list[tuple[tuple[str, ...], dict[str, Any]]]:
    programs, *rest = pattern.split()
    found = {}
    for program in programs.split("|"):
        name = grammars.canonical(program.rpartition("/")[2])
        levels = [grammars.get(name)] if name else []
        words = [name or program.rpartition("/")[2]]
        spellings = dict(levels[0]["spellings"]) if levels else {}
        for word in rest:
            aliases = {alias: real for level in levels for alias, real in level.get("aliases", {}).items()}
            choices = list(dict.fromkeys(aliases.get(choice, choice) for choice in word.split("|")))
            levels = [
                inner for level in levels for n, inner in level.get("subcommands", {}).items() if n in choices
            ]
            for level in levels:
                spellings |= level["spellings"]
            words.append("|".join(choices))
        found[tuple(words)] = spellings
    return list(found.items())


def _option(name: str, spellings: dict[str, tuple[str, str]]) -> str:
    if any(name == declared for declared, _ in spellings.values()):
        return name
    bare = name.lstrip("-")
    return (spellings.get(name) or spellings.get(f"--{bare}") or spellings.get(f"-{bare}") or (bare,))[0]
