"""The calls of one action: how each was reached, and what came before it."""

from __future__ import annotations

from cmdguard._analysis.engine.context import success_key
from cmdguard._analysis.programs import arguments, program_name
from cmdguard._analysis.services.records import Declaration, unpacked
from cmdguard._core.model import File, Operation
from cmdguard._core.paths import under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import shown
from cmdguard._core.wildcards import fits, is_within, matches, matches_sequence

if TYPE_CHECKING:
    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Environment
    from cmdguard._analysis.programs.arguments import Arguments
    from cmdguard._analysis.programs.grammar import Grammar
    from cmdguard._core.model import Call, Site
    from cmdguard._core.values import Value


def _with_every_option_named(grammar: Grammar) -> Grammar:
    """A grammar files the options that no rule needs under one name. Here each is known by its spelling."""
    return grammar._replace(
        spellings={
            spelling: (spelling.lstrip("-") if name in ("setting", "other") else name, kind)
            for spelling, (name, kind) in grammar.spellings.items()
        },
        subcommands={name: _with_every_option_named(inner) for name, inner in grammar.subcommands.items()},
    )


class Started:
    """A call, with the call that started it."""

    def __init__(self, number: int, call: Call, environment: Environment, parent: Started | None) -> None:
        self.number, self.call, self.environment, self.parent = number, call, environment, parent

    def chain(self) -> list[Started]:
        """From this call out to the agent's own."""
        chain = [self]
        while parent := chain[-1].parent:
            chain.append(parent)
        return chain

    def follows(self, earlier: Started) -> bool:
        """Whether it runs only once the earlier call has succeeded. A wrapper passes that outcome on."""
        span = earlier.call.site.span
        outer = [each.call for each in earlier.chain() if each.call.site.span == span][-1]
        if earlier.call.may_repeat and not outer.may_repeat:
            return False  # `find -exec` succeeds though it has run nothing.
        key = success_key(outer.site, outer.argv)
        return any(key in each.call.follows for each in self.chain())

    def folder(self, reading: Arguments) -> Value:
        folder = self.call.cwd
        for level in reading.levels:
            for name, value in reading.options:
                if name == level.chdir:
                    folder = under(folder, value)
        return folder


class History:
    def __init__(self, engine: Engine, declarations: dict[str, bytes]) -> None:
        self.engine, self.facts, self._packed = engine, engine.disk.facts, declarations
        self._unpacked: dict[str, list[Declaration]] = {}
        self._grammars: dict[str, Grammar] = {}
        self.calls: list[Started] = []
        self._by_site: dict[Site, list[Started]] = {}
        self._operations: dict[str, list[tuple[Operation, Site]]] = {}
        self._roles: dict[str, list[tuple[Started, Declaration, Arguments]]] = {}
        for number, (call, environment) in enumerate(zip(engine.calls, engine.environments, strict=True)):
            outer = self.at(call.site.parent)
            self.calls.append(Started(number, call, environment, outer[-1] if outer else None))
            self._by_site.setdefault(call.site, []).append(self.calls[-1])
        self._changed = {
            (effect.location.pattern or effect.location.path)
            for effect, _ in engine.effects
            if type(effect) is File and effect.op not in ("read", "upload", "permissions", "stash")
        }

    def at(self, site: Site | None) -> list[Started]:
        """The calls whose effect one at this site may be. A loop or an unknown makes them several."""
        while site and site not in self._by_site:
            site = site.parent
        return self._by_site[site] if site else []

    def program(self, call: Call) -> str:
        name = program_name(call.argv[0]) or ""
        return self.engine.grammars.canonical(name) or name

    def declared(self, call: Call, role: str) -> list[tuple[Declaration, Arguments]]:
        """For each reading of the call, the most exact declaration in that role."""
        program, grammars = self.program(call), self.engine.grammars
        if program in self._packed and program not in self._unpacked:
            self._unpacked[program] = unpacked(self._packed[program])
        declarations = [each for each in self._unpacked.get(program, ()) if each.role == role]
        if not declarations:
            return []
        found = []
        if program not in self._grammars:
            self._grammars[program] = _with_every_option_named(grammars.get(grammars.canonical(program)))
        bound = self.engine.bound.get(success_key(call.site, call.argv))
        for reading in [bound] if bound else arguments.read(program, self._grammars[program], call.argv[1:]):
            words = [*reading.words, *map(shown, reading.operands)]
            fitting = [each for each in declarations if matches_sequence((*each.words, "**"), words, fits)]
            found += [(each, reading) for each in fitting[:1]]
        return found

    def in_role(self, role: str) -> list[tuple[Started, Declaration, Arguments]]:
        if role not in self._roles:
            self._roles[role] = [
                (each, *found) for each in self.calls for found in self.declared(each.call, role)
            ]
        return self._roles[role]

    def operations(self, name: str) -> list[tuple[Operation, Site]]:
        if name not in self._operations:
            effects = self.engine.effects
            self._operations[name] = [(e, at) for e, at in effects if type(e) is Operation and e.name == name]
        return self._operations[name]

    def is_changed(self, path: str) -> bool:
        """Whether the action itself writes, moves or deletes the file, so the disk cannot tell."""
        return any(is_within(path, each) or matches(each, path) for each in self._changed)
