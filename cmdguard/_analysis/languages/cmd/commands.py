"""One command of cmd: a builtin that changes the shell itself, or a call through a grammar."""

from __future__ import annotations

import posixpath

from cmdguard._analysis.engine.calls import run_program
from cmdguard._analysis.engine.context import Environment
from cmdguard._analysis.engine.nesting import note_foreign_code, note_unknown_code
from cmdguard._analysis.languages.cmd.expansion import Expander
from cmdguard._analysis.languages.cmd.state import Outcome, State
from cmdguard._analysis.windows.environment import as_path, rooted, with_slashes
from cmdguard._analysis.windows.lines import split_line
from cmdguard._core.paths import absolute, under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    compact,
    is_certain,
    is_wholly_unknown,
    known,
    literal,
    shown,
    unknown,
)
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code, Context
    from cmdguard._core.model import Site

_GRAMMARS = {
    **{name: name for name in "rd erase copy move ren mklink dir".split()},
    "rmdir": "rd",
    "del": "erase",
    "rename": "ren",
    "md": "mkdir",
    "mkdir": "mkdir",
    "type": "cat",
}
"""The builtins that act on files, and the grammar of each."""
_IDLE = frozenset(
    "setlocal endlocal pause cls title color ver vol prompt path break chcp assoc ftype".split()
)
_OWN = frozenset("cd chdir pushd popd set echo start call goto exit shift".split())
_START_OPTIONS = ("/d", "/node", "/affinity")  # Those that take a value.


def first_word(text: str) -> tuple[str, str]:
    """A builtin's name in lower case and what follows it, or "". It needs no blank: `cd..`, `rd/s`."""
    text = text.lstrip(" \t@")
    length = next((n for n, character in enumerate(text[:9]) if not character.isalpha()), len(text[:9]))
    name, rest = text[:length].lower(), text[length:]
    is_ended = rest[:1] in " \t/,;=:(" or (name in ("cd", "echo") and rest[0] in ".\\")
    return (name, rest) if is_ended and (name in _GRAMMARS or name in _IDLE or name in _OWN) else ("", text)


class Commands:
    def __init__(self, engine: Engine, code: Code, context: Context) -> None:
        self.engine, self.code, self.context = engine, code, context
        self.is_batch = bool(code.file) or (engine.is_lint and code.parent is None)
        self.expander = Expander(engine.placeholders, self.is_batch, context.followed)
        self.decode = engine.placeholders.decode
        self.output: list[Value] = []

    def here(self, state: State) -> Context:
        variables = tuple([(name, self.decode(text)) for name, text in state.variables.items() if text])
        self.engine.budget.spend(len(variables) // 100)
        doubt = self.context.doubt or state.doubt
        return self.context._replace(cwd=state.cwd, env=Environment(None, variables), doubt=doubt)

    def run_command(self, name: str, rest: str, state: State, site: Site) -> Outcome:
        if name in ("cd", "chdir", "pushd"):
            return self._move(name, rest, state, site)
        if name == "popd" and state.stack:
            state = state._replace(cwd=state.stack[-1], stack=state.stack[:-1])
        elif name == "shift":
            state = state._replace(arguments=state.arguments[:1] + state.arguments[2:])
        elif name == "set":
            state = self._set(rest.strip(" \t") if '"' in rest else rest.lstrip(" \t"), state)
        elif name == "echo":
            self.output.append(self.decode(rest[1:] + "\n"))
        elif name == "start":
            self._start(rest, state, site)
        elif name in _GRAMMARS and (name, rest.strip().lower()) != ("type", "nul"):
            words = [rooted(state.cwd, word) for word in split_line(self.decode(rest), is_builtin=True)]
            self._call((literal(_GRAMMARS[name]), *words), state, site)
        elif not name:
            self._run_program(self.decode(rest), state, site)
        return Outcome([state], [state])

    def _call(self, argv: tuple[Value, ...], state: State, site: Site) -> None:
        self.output.append(run_program(self.engine, self.here(state), argv, site))

    def _run_program(self, line: Value, state: State, site: Site) -> None:
        words = split_line(line)
        if not words or not words[0]:
            return
        name = with_slashes(words[0])
        if is_wholly_unknown(name) and not note_foreign_code(self.engine, name, site, state.doubt):
            if all(map(is_wholly_unknown, words)) and not shown(name).startswith("%"):
                note_unknown_code(self.engine, name, site, state.doubt)
        if shown(name).lower().rpartition("/")[2] in ("cmd", "cmd.exe"):
            arguments = split_line(line, keep_quotes=True)[1:]
        else:
            arguments = list(map(as_path, words[1:]))
        self._call((self._batch_file(name, state) or name, *arguments), state, site)

    def _batch_file(self, name: Value, state: State) -> Value:
        """cmd looks in the current folder first, and adds the suffix."""
        path = absolute(state.cwd, name) if self.context.machine == "local" else None
        for suffix in ("", ".bat", ".cmd") if path else ():
            file = f"{path}{suffix}"
            if file.lower().endswith((".bat", ".cmd")) and self.engine.disk.kind(file) == "file":
                return literal(file)
        return ()

    def _start(self, rest: str, state: State, site: Site) -> None:
        """Its first word in quotes is the window's title."""
        words, has_title = split_line(self.decode(rest), keep_quotes=True), False
        while words:
            word = shown(words[0]).lower()
            if word.startswith('"') and not has_title:
                has_title = True
            elif word == "/d" and words[1:]:
                state = state._replace(cwd=under(state.cwd, with_slashes(split_line(words[1])[0])))
            elif not word.startswith("/") or "/" in word[1:]:
                break
            words = words[2 if word in _START_OPTIONS else 1 :]
        name, rest = first_word(" ".join(map(self.engine.placeholders.encode, words)))
        if name != "start":
            self.run_command(name, rest, state, site)

    def _set(self, rest: str, state: State) -> State:
        option = rest[:2].lower() if rest.startswith("/") else ""
        rest = rest[len(option) :].lstrip()
        if rest.startswith('"'):
            rest = rest[1:].rpartition('"')[0] or rest[1:]
        name, equals, value = rest.partition("=")
        if not equals:
            return state
        if option:  # Arithmetic, or the user's answer.
            name = name.rstrip("+-*/ ")
            value = self.expander.encode(unknown(f"%{name}%", may_be_empty=option == "/p"))
        self.engine.budget.spend(len(state.variables) // 100 + len(value) // 2_000)
        return state._replace(variables=state.variables | {name.upper(): value})

    def _move(self, name: str, rest: str, state: State, site: Site) -> Outcome:
        rest = rest.strip()
        path = (rest[2:] if rest[:3].lower() in ("/d ", '/d"') else rest).replace('"', "").strip()
        if not path:
            return Outcome([state], [])
        pieces = tuple(piece._replace(may_be_empty=False) for piece in rooted(state.cwd, self.decode(path)))
        folder = compact(under(state.cwd, pieces))
        if is_certain(folder):
            folder = literal(posixpath.normpath(shown(folder)))
        moved = state._replace(
            cwd=folder, stack=(*state.stack, state.cwd) if name == "pushd" else state.stack
        )
        place = known(folder)
        # In a followed script only what is known to happen counts.
        is_found = self.context.followed and (place is None or self.engine.disk.kind(place) == "folder")
        if is_found or (place and is_within(known(state.cwd) or "", place)):
            return Outcome([moved], [])
        return Outcome([moved], [state._replace(doubt=state.doubt or site.text)])
