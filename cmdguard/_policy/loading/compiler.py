"""Layers turned into plain data that loads in a fraction of a millisecond."""

from __future__ import annotations

import marshal

from cmdguard._analysis.programs import Grammars
from cmdguard._analysis.programs.quiet import compile_quiet
from cmdguard._analysis.services.compiler import compile_targets, migration_commands
from cmdguard._core.model import STRICTNESS
from cmdguard._core.schema import table
from cmdguard._policy.loading.briefing import briefing
from cmdguard._policy.loading.definitions import BUILT_IN, CommandText, ExceptionDefinition, Match, user_paths
from cmdguard._policy.loading.layers import Layers
from cmdguard._policy.patterns import compile_patterns, with_contents
from cmdguard._policy.records import (
    Clause,
    CommandMatch,
    Compiled,
    Disposal,
    FileMatch,
    NameMatch,
    Rule,
    Signs,
)

_Entry = tuple[Clause, CommandMatch | FileMatch | NameMatch]


def compile_policy(layers: Layers, *, floor: bool) -> Compiled:
    """With `floor`, keep only the rules and settings that the managed layer insists on."""
    grammars = layers.grammars
    verdicts = layers.floor if floor else {rule: verdict for rule, (verdict, _) in layers.verdicts.items()}
    index: dict[str, list[_Entry]] = {}
    rules, rewrites, ways = {}, {}, {}
    for rule_id, verdict in verdicts.items():
        rule = layers.rules[rule_id]
        said = Rule(rule_id, verdict, rule.reason, rule.instead, layers.is_liftable(rule_id), rule.at_stake)
        rules[rule_id] = marshal.dumps(tuple(said))
        ways[rule_id] = marshal.dumps([tuple(way) for way in rule.ways])
        if rule.rewrite and rule_id in layers.rewrites:
            rewrites[rule_id] = marshal.dumps(tuple(rule.rewrite))
        if verdict == "allow":
            continue
        for match, conditions in rule.matches:
            for key, compiled in _keyed(match, grammars):
                index.setdefault(key, []).append(
                    (Clause(rule_id, verdict, rule.scope, *conditions), compiled)
                )
    sets = {name: _patterns(name, entries, floor) for name, entries in layers.sets.items()}
    settings = {key.replace(".", "_").replace("-", "_"): value for key, (value, _) in layers.settings.items()}
    if floor and layers.fixed.get("on_error") != "block":
        settings["on_error"] = ""
    tables = {title: entry for _, file in layers.files("grammars/targets") for title, entry in file.items()}
    targets, watched = compile_targets(tables)
    return Compiled(
        targets=targets,
        watched=watched,
        disposal=marshal.dumps(tuple(_disposal(layers))),
        migrations=migration_commands(tables),
        settings=marshal.dumps(settings),
        grammars=grammars.shelves,
        quiet=compile_quiet(file for _, file in layers.files("grammars/writes")),
        secrets=layers.secrets,
        rules=rules,
        rewrites=rewrites,
        ways=marshal.dumps(ways),
        audited=frozenset(() if floor else layers.audited),
        briefing=briefing(layers, verdicts if floor else layers.enforced),
        matches={key: _packed(entries) for key, entries in index.items()},
        sets=marshal.dumps({name: compile_patterns(patterns) for name, patterns in sets.items()}),
        lockfiles=marshal.dumps({name: tuple(entry) for name, entry in layers.lockfiles.items()}),
        exceptions=packed_exceptions([entry for entry, _ in layers.exceptions], grammars),
        generated=tuple((entry.path, entry.command) for entry, _ in layers.generated if entry.command),
        lint={key: tuple(value for value, _ in values) for key, values in layers.lint.items()},
        tools=marshal.dumps([tuple(shape) for shape, _ in layers.tools]),
    )


def _disposal(layers: Layers) -> Disposal:
    """A rule that a policy file defines means what it says, whatever the target."""
    raw = dict(layers.files("rules/targets"))["disposable"]
    file = table(raw, {"local-hosts": tuple, "kinds": dict}, "disposable")
    lifted: dict[str, tuple[str, ...]] = {}
    signs = {}
    for kind, entry in file["kinds"].items():
        entry = table(entry, dict.fromkeys(("lifts", *Signs._fields), tuple), kind)
        signs[kind] = tuple(entry.get(key, ()) for key in Signs._fields)
        for rule in [rule for name in entry["lifts"] for rule in layers.named(name, kind)]:
            if layers.rules[rule].origin == BUILT_IN:
                lifted[rule] = (*lifted.get(rule, ()), kind)
    return Disposal(file["local-hosts"], lifted, signs, tuple(text for text, _ in layers.disposable_targets))


def _packed(entries: list[_Entry]) -> bytes:
    def order(entry: _Entry) -> tuple[bool, int]:
        clause, match = entry
        return isinstance(match, FileMatch) and match.is_costly, -STRICTNESS[clause.verdict]

    return marshal.dumps([(tuple(clause), tuple(match)) for clause, match in sorted(entries, key=order)])


def packed_exceptions(entries: list[ExceptionDefinition], grammars: Grammars) -> bytes:
    fields = []
    for entry in entries:
        commands = _commands(entry.command, grammars, open_ended=False) if entry.command else []
        rest = user_paths(entry.path), entry.target, entry.project
        fields.append((entry.rules, [tuple(command) for command in commands], *rest))
    return marshal.dumps(fields)


def _patterns(name: str, entries: list[tuple[str, str]], floor: bool) -> list[str]:
    patterns = [pattern if origin == BUILT_IN else with_contents(pattern) for pattern, origin in entries]
    if name in ("temporary", "disposable"):
        # The environment may name a folder that is safe to delete, but not to the floor.
        return [pattern for pattern in patterns if not (floor and pattern[0] == "$")]
    # To someone who knows .gitignore, /deploy is at the top of the project.
    return patterns + ["." + with_contents(p) for p, origin in entries if origin != BUILT_IN and p[0] == "/"]


def _keyed(match: Match, grammars: Grammars) -> list[tuple[str, CommandMatch | FileMatch | NameMatch]]:
    if isinstance(match, CommandText):
        return [(f"command {command.words[0]}", command) for command in _commands(match, grammars)]
    if isinstance(match, FileMatch):
        return [(f"file {op}", match) for op in match.ops]
    return [(match.kind, match)]


def _commands(match: CommandText, grammars: Grammars, open_ended: bool = True) -> list[CommandMatch]:
    """One match for each program, with aliases and spellings given the names that its grammar uses."""

    def read(patterns: tuple[str, ...]) -> list[_Pattern]:
        split = (pattern.split() for pattern in patterns)
        return [_Pattern(program, rest, grammars) for first, *rest in split for program in first.split("|")]

    exempt = [(*other.words, "**") for other in read(match.unless)]
    ending = ["**"] if open_ended or match.operands is not None else []
    return [
        CommandMatch(
            words=(*pattern.words, *ending),
            unless=tuple(other for other in exempt if other[0] == pattern.words[0]),
            with_options=tuple(
                (*map(pattern.name_of, item.split()), *pattern.flags) for item in match.with_options
            ),
            without=tuple(map(pattern.name_of, match.without)),
            options=pattern.options | {pattern.name_of(name): v for name, v in match.options.items()},
            operands=match.operands or (),
        )
        for pattern in read(match.patterns)
    ]


class _Pattern:
    """`kubectl delete --context prod`, read through the program's grammar as a call would be."""

    def __init__(self, program: str, rest: list[str], grammars: Grammars) -> None:
        name = grammars.canonical(program.rpartition("/")[2])
        self.words = [name or program.rpartition("/")[2]]
        self.flags: list[str] = []
        self.options: dict[str, tuple[str, ...]] = {}
        self._levels = [grammars.get(name)] if name else []
        self._spellings = dict(self._levels[0].spellings) if name else {}
        pending = rest[::-1]
        while pending:
            word = pending.pop()
            if word.startswith("-") and word.strip("-"):
                self._add_option(word, pending)
            elif word != "--":
                self._add_word(word)

    def _add_word(self, word: str) -> None:
        aliases = {alias: real for level in self._levels for alias, real in level.aliases.items()}
        choices = list(dict.fromkeys(aliases.get(choice, choice) for choice in word.split("|")))
        subcommands = [level.subcommands for level in self._levels]
        self._levels = [known[choice] for known in subcommands for choice in choices if choice in known]
        for level in self._levels:
            self._spellings |= level.spellings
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
