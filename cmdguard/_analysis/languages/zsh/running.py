"""Starting a zsh. Each step in which it differs from bash is imported when it is first needed."""

from __future__ import annotations

from cmdguard._analysis.languages.bash import control
from cmdguard._analysis.languages.bash.commands import run_as_in_bash
from cmdguard._analysis.languages.bash.running import run_in
from cmdguard._analysis.languages.bash.shell import Shell
from cmdguard._analysis.languages.zsh import options
from cmdguard._analysis.languages.zsh.expansion import ZshFields, expand
from cmdguard._analysis.languages.zsh.syntax import ZshReader
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known, shown

if TYPE_CHECKING:
    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code, Context
    from cmdguard._analysis.languages.bash.shell import World
    from cmdguard._analysis.languages.bash.state import Binding, Outcome
    from cmdguard._analysis.languages.bash.syntax import Reader
    from cmdguard._analysis.languages.bash.syntax.tree import Assignment, Word
    from cmdguard._core.model import Site
    from cmdguard._core.values import Value

# All that `builtins.py` deals with, so that other commands need not import it.
OWN_BUILTINS = frozenset(
    """- bye cd chdir command echo emulate float getln getopts hash integer nocorrect noglob print private
    pushd read regexp-replace set setopt shift strftime sysread unfunction unsetopt vared whence zargs
    zf_chgrp zf_chmod zf_chown zf_ln zf_mkdir zf_mv zf_rm zf_rmdir zformat zparseopts zregexparse zstat
    zstyle""".split()
)


def run(code: Code, context: Context, engine: Engine) -> Value | None:
    shell = engine.memory.get("zsh")
    if not isinstance(shell, Shell):
        shell = engine.memory["zsh"] = Shell(engine, control.run, _Zsh())
    return run_in(shell, code, context._replace(env=context.env.changed(_starting_options(context))))


def _starting_options(context: Context) -> list[tuple[str, Value | None]]:
    """Those of `zsh --emulate sh -o nullglob`, which its handler passes on under the name `-o`."""
    slots: dict[str, tuple[Binding, ...]] = {}
    for name in shown(dict(context.env.changes).get("-o") or ()).split():
        slots |= options.emulated(name) if name in options.EMULATIONS else options.switched(name)
    return [(slot, held[0].value or None) for slot, held in slots.items()]


class _Zsh:
    reader: type[Reader] = ZshReader

    def expand(self, world: World, words: tuple[Word, ...], role: str) -> list[Value]:
        return expand(world, words, role)

    def expand_one(self, world: World, word: Word | None, role: str) -> Value:
        return ZshFields(world, False).one(word, role)

    def expand_pattern(self, world: World, word: Word | None) -> str | None:
        return ZshFields(world, False).pattern(word)

    def assign(self, world: World, assignment: Assignment, export: bool | None) -> None:
        from cmdguard._analysis.languages.zsh.variables import assign

        assign(world, assignment, export)

    def declared(self, world: World, name: str, flags: str) -> None:
        from cmdguard._analysis.languages.zsh.variables import declared

        declared(world, name, flags)

    def run_command(self, world: World, argv: list[Value], site: Site, words: tuple[Word, ...]) -> Outcome:
        name = known(argv[0]) or ""
        if name not in OWN_BUILTINS or _is_as_in_bash(name, argv[1:]):
            return run_as_in_bash(world, argv, site, words)
        from cmdguard._analysis.languages.zsh import builtins

        return builtins.run(world, name, argv, site, words)

    def has_multios(self, world: World) -> bool:
        return options.is_on(world, "multios")


def _is_as_in_bash(name: str, arguments: list[Value]) -> bool:
    """The two commonest builtins, in their commonest forms."""
    if name == "echo":
        return not any("\\" in shown(word) for word in arguments)
    return name == "cd" and len(arguments) == 1 and shown(arguments[0])[:1] not in "+-"
