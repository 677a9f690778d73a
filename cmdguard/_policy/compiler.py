"""Layers turned into plain data that loads in a fraction of a millisecond."""

from __future__ import annotations

import marshal
from typing import Any

from cmdguard._analysis.programs import Grammars
from cmdguard._core.model import STRICTNESS
from cmdguard._policy.layers import BUILT_IN, Layers
from cmdguard._policy.patterns import compile_patterns, with_contents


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
    sets = {name: _patterns(name, entries, floor) for name, entries in layers.sets.items()}
    settings = {key: value for key, (value, _) in layers.settings.items()}
    if floor and "on_error" not in layers.fixed:
        settings["on_error"] = ""
    return settings | {
        "grammars": (grammars.names, grammars.packed),
        "rules": rules,
        "index": {key: marshal.dumps(matches) for key, matches in index.items()},
        "sets": marshal.dumps({name: compile_patterns(patterns) for name, patterns in sets.items()}),
        "lockfiles": marshal.dumps(layers.lockfiles),
        "exceptions": [_exception(entry, grammars) for entry, _ in layers.exceptions],
        "generated": tuple(
            (entry["path"], entry["command"]) for entry, _ in layers.generated if "command" in entry
        ),
        "lint": {key: tuple(value for value, _ in values) for key, values in layers.lint.items()},
    }


def _patterns(name: str, entries: list[tuple[str, str]], floor: bool) -> list[str]:
    patterns = [pattern if origin == BUILT_IN else with_contents(pattern) for pattern, origin in entries]
    if name in ("temporary", "disposable"):
        # The environment may name a folder that is safe to delete, but not to the floor.
        return [pattern for pattern in patterns if not (floor and pattern[0] == "$")]
    # To someone who knows .gitignore, /deploy is at the top of the project.
    return patterns + ["." + with_contents(p) for p, origin in entries if origin != BUILT_IN and p[0] == "/"]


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
        "commands": _commands(entry, grammars, open_ended=False) if "command" in entry else [],
        "path": compile_patterns(map(with_contents, entry.get("path", ()))),
    }


def _commands(match: dict[str, Any], grammars: Grammars, open_ended: bool = True) -> list[dict[str, Any]]:
    """One match for each program, with aliases and spellings given the names that its grammar uses."""

    def read(patterns: tuple[str, ...]) -> list[_Pattern]:
        split = (pattern.split() for pattern in patterns)
        return [_Pattern(program, rest, grammars) for first, *rest in split for program in first.split("|")]

    exempt = [(*other.words, "**") for other in read(match.get("unless", ()))]
    return [
        {
            "command": (*pattern.words, *["**"] * (open_ended or "operands" in match)),
            "unless": [other for other in exempt if other[0] == pattern.words[0]],
            "with": [
                [*map(pattern.name_of, item.split()), *pattern.flags] for item in match.get("with", [""])
            ],
            "without": list(map(pattern.name_of, match.get("without", ()))),
            "options": pattern.options | {pattern.name_of(name): v for name, v in match["options"].items()},
            "operands": match.get("operands", ()),
        }
        for pattern in read(match["command"])
    ]


class _Pattern:
    """`kubectl delete --context prod`, read through the program's grammar as a call would be."""

    def __init__(self, program: str, rest: list[str], grammars: Grammars) -> None:
        name = grammars.canonical(program.rpartition("/")[2])
        self.words = [name or program.rpartition("/")[2]]
        self.flags: list[str] = []
        self.options: dict[str, tuple[str, ...]] = {}
        self._levels = [grammars.get(name)] if name else []
        self._spellings = dict(self._levels[0]["spellings"]) if name else {}
        pending = rest[::-1]
        while pending:
            word = pending.pop()
            if word.startswith("-") and word.strip("-"):
                self._add_option(word, pending)
            elif word != "--":
                self._add_word(word)

    def _add_word(self, word: str) -> None:
        aliases = {alias: real for level in self._levels for alias, real in level.get("aliases", {}).items()}
        choices = list(dict.fromkeys(aliases.get(choice, choice) for choice in word.split("|")))
        subcommands = [level.get("subcommands", {}) for level in self._levels]
        self._levels = [known[choice] for known in subcommands for choice in choices if choice in known]
        for level in self._levels:
            self._spellings |= level["spellings"]
        self.words.append("|".join(choices))

    def _add_option(self, word: str, pending: list[str]) -> None:
        spelling, equals, value = word.partition("=")
        is_bundle = not equals and not spelling.startswith("--") and spelling not in self._spellings
        *flags, last = ["-" + letter for letter in spelling[1:]] if is_bundle else [spelling]
        self.flags += map(self.name_of, flags)
        if equals or (pending and self._spellings.get(last, ("", ""))[1] == "option"):
            self.options[self.name_of(last)] = (value if equals else pending.pop(),)
        else:
            self.flags.append(self.name_of(last))

    def name_of(self, option: str) -> str:
        spellings = self._spellings
        if any(option == declared for declared, _ in spellings.values()):
            return option
        bare = option.lstrip("-")
        return str(
            (spellings.get(option) or spellings.get(f"--{bare}") or spellings.get(f"-{bare}") or (bare,))[0]
        )
