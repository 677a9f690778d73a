"""Running a command line or a batch file. Each path through it has a state of its own."""

from __future__ import annotations

from cmdguard._analysis.engine import flow
from cmdguard._analysis.engine.budget import deeper
from cmdguard._analysis.engine.calls import perform, run_program
from cmdguard._analysis.engine.context import Environment
from cmdguard._analysis.engine.nesting import note_foreign_code, note_unknown_code
from cmdguard._analysis.languages.cmd import syntax
from cmdguard._analysis.languages.cmd.expansion import Expander
from cmdguard._analysis.languages.cmd.state import Outcome, State
from cmdguard._analysis.parsing import ParseLimits
from cmdguard._analysis.programs.handlers.windows import matching
from cmdguard._analysis.programs.invocation import read_file
from cmdguard._analysis.windows.environment import as_path, rooted, with_slashes
from cmdguard._analysis.windows.lines import split_line
from cmdguard._core.model import Access, Opaque, Site
from cmdguard._core.paths import absolute, under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import line_and_column
from cmdguard._core.values import (
    FIRST_PLACEHOLDER,
    Value,
    compact,
    derived,
    is_certain,
    is_wholly_unknown,
    literal,
    records,
    shown,
    unknown,
    unknown_name,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code, Context
    from cmdguard._core.model import Site
    from cmdguard._core.values import Value

_MAX_STATES, _MAX_REENTRIES, _TOKENS_A_STEP = 8, 2, 10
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
_HOLDS_ON_SUCCESS = {"errorlevel 1": False, "neq %errorlevel% 0": False, "equ %errorlevel% 0": True}
_START_OPTIONS = ("/d", "/node", "/affinity")  # Those that take a value.

_Waiting = dict[int, list[State]]
"""The paths that go on at each line."""


def run(code: Code, context: Context, engine: Engine) -> Value:
    encode = engine.placeholders.encode
    variables = {name.upper(): encode(value) for name, value in context.env.variables().items()}
    arguments = (code.file, *[f'"{word}"' if " " in word else word for word in map(encode, code.argv[1:])])
    if code.parent is None and engine.is_lint:
        arguments = tuple([encode(unknown(f"%{number}", may_be_empty=number > 0)) for number in range(10)])
    script = _Script(engine, code, context)
    if ends := script.run_from(0, [State(context.cwd, variables, variables, arguments, found=context.found)]):
        flow.end_in(engine, code, ends[0].cwd)
    return compact([piece for output in script.output for piece in output])


class _Script:
    def __init__(self, engine: Engine, code: Code, context: Context) -> None:
        self.engine, self.code, self.context = engine, code, context
        self.is_batch = bool(code.file) or (engine.is_lint and code.parent is None)
        self.expander = Expander(engine.placeholders, self.is_batch, context.followed)
        self.decode = engine.placeholders.decode
        self.output: list[Value] = []
        self.lines = self._parse(code.source)
        numbered = reversed(list(enumerate(self.lines)))
        self.labels = {line.name: number for number, line in numbered if isinstance(line, syntax.Label)}
        self.jumps: _Waiting = {}  # Past the last line wait those who have returned.
        self.loops = self._loops_of_gotos() if self.labels else {}
        self.called: list[int] = []
        if gap := next((line for line in self.lines if isinstance(line, syntax.Unreadable)), None):
            line, column = line_and_column(code.source, gap.start)
            problem, site = f"{gap.problem} at line {line}, column {column}", code.site(gap.start, gap.end)
            engine.effects.append((Opaque("unread-script", problem), site))
            if not context.followed:
                engine.effects.append(
                    (Opaque("unparsable" if engine.is_lint else "unreadable", problem), site)
                )

    def _parse(self, text: str) -> list[syntax.Node]:
        budget = self.engine.budget
        limits = ParseLimits(len(text), (budget.max_steps - budget.steps) * _TOKENS_A_STEP)
        lines = syntax.parse(text, limits)
        budget.spend(limits.tokens // _TOKENS_A_STEP)
        return lines

    def _loops_of_gotos(self) -> dict[int, int]:
        """For each line that a `goto` may lead back over, the last line of all the loops that it lies in."""
        lasts: dict[int, int] = {}
        for number, line in enumerate(self.lines):
            for name, rest in [_first_word(command.text) for command in syntax.commands_in(line)]:
                if name == "goto":
                    label = "".join(rest.split()[:1]).lstrip(":").lower()
                    is_unknown = "%" in label or "!" in label or not label.isascii()
                    first = min(self.labels.values(), default=None) if is_unknown else self.labels.get(label)
                    if first is not None and first <= number:
                        lasts[first] = number
        spans: list[list[int]] = []
        for first, last in sorted(lasts.items()):
            if spans and first <= spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], last)
            else:
                spans.append([first, last])
        return {number: last for first, last in spans for number in range(first, last + 1)}

    def run_from(self, first: int, states: list[State]) -> list[State]:
        """Run to the end of the file."""
        outer, self.jumps = self.jumps, {first: states}
        while (number := min(self.jumps, default=len(self.lines))) < len(self.lines):
            if number in self.loops:
                self._run_gotos(self.loops[number])
            else:
                self._run_line(number, self.jumps.pop(number))
        ends, self.jumps = self.jumps.get(len(self.lines), []), outer
        return self._fewer(ends)

    def _run_line(self, number: int, states: list[State]) -> None:
        starts = self._fewer([state._replace(seen=state.variables) for state in states])
        ok, failed = self._run_all(self.lines[number], starts)
        if ok or failed:
            self.jumps.setdefault(number + 1, []).extend(ok + failed)

    def _run_gotos(self, last: int) -> None:
        """A round goes down to the last line. Those who were sent back wait at their labels for the next."""
        tried: dict[int, list[State]] = {}

        def take_waiting(up_to: int) -> _Waiting:
            return {number: self.jumps.pop(number) for number in sorted(self.jumps) if number <= up_to}

        def merged(first: _Waiting, second: _Waiting) -> _Waiting:
            return {n: self._fewer(first.get(n, []) + second.get(n, [])) for n in first | second}

        def go_round(waiting: _Waiting) -> tuple[_Waiting | None, bool]:
            beyond, back = sum(map(len, self.jumps.values())), dict[int, list[State]]()
            self.jumps |= {number: list(states) for number, states in waiting.items()}
            while (number := min(self.jumps, default=last + 1)) <= last:
                states = [state for state in self.jumps.pop(number) if state not in tried.get(number, ())]
                tried[number] = [*tried.get(number, ())[-4 * _MAX_STATES :], *states]
                self._run_line(number, states)
                back = merged(back, take_waiting(number))
            is_sure = sum(map(len, self.jumps.values())) == beyond and sum(map(len, back.values())) == 1
            return back or None, is_sure

        def widened(waiting: _Waiting, earlier: _Waiting) -> _Waiting:
            return {n: self._widened(states, earlier.get(n, states)) for n, states in waiting.items()}

        context, self.context = self.context, self.context._replace(may_repeat=True)
        flow.repeat(take_waiting(last), go_round, merged, widened, dict.__ne__)
        self.context = context

    def _fewer(self, states: list[State]) -> list[State]:
        """Paths that differ only in what their guards have found are one. Too many others are blurred."""
        distinct: list[State] = []
        for state in states:
            for index, other in enumerate(distinct[: 4 * _MAX_STATES]):
                if state[:-1] == other[:-1]:
                    if state.found != other.found:
                        distinct[index] = other._replace(found=other.found.merged(state.found))
                    break
            else:
                distinct.append(state)
        return distinct if len(distinct) <= _MAX_STATES else self._blurred(distinct)

    def _blurred(self, states: list[State]) -> list[State]:
        """One path for each folder. Each variable in which the paths differ becomes unknown."""
        variables = {name: self._any_of(name, values) for name, values in self._values(states).items()}
        found = states[0].found
        for state in states:
            found = found.merged(state.found)
        first_in = {(state.cwd, state.doubt): state for state in reversed(states)}
        return [
            first_in.get((path, doubt), states[0])._replace(
                cwd=path, doubt=doubt, variables=variables, seen=variables, found=found
            )
            for path, doubt, _ in flow.fewer([flow.Folder(state.cwd, state.doubt) for state in states])
        ]

    def _widened(self, states: list[State], earlier: list[State]) -> list[State]:
        """Each variable that has taken yet another value becomes unknown."""
        before = self._values(earlier)
        changing = {
            name: self._any_of(name, values)
            for name, values in self._values(states).items()
            if not values <= before.get(name, values)
        }
        return self._fewer([state._replace(variables=state.variables | changing) for state in states])

    def _values(self, states: list[State]) -> dict[str, set[str]]:
        self.engine.budget.spend(sum(len(state.variables) for state in states) // 100)
        names = {name: None for state in states for name in state.variables}
        return {name: {state.variables.get(name, "") for state in states} for name in names}

    def _any_of(self, name: str, values: set[str]) -> str:
        if len(values) == 1:
            return min(values)
        return self.expander.encode(unknown(f"%{name}%", may_be_empty="" in values))

    def _run_all(self, node: syntax.Node, states: list[State]) -> Outcome:
        outcomes = [self._run(node, state) for state in states]
        ok, failed = ([state for outcome in outcomes for state in outcome[side]] for side in (0, 1))
        return Outcome(self._fewer(ok), self._fewer(failed))

    def _run(self, node: syntax.Node, state: State) -> Outcome:
        self.engine.budget.spend(1)
        if isinstance(node, syntax.Simple):
            site = self.code.site(node.start, node.end)
            return self._redirected(node.redirects, state, site, lambda: self._run_simple(node, state, site))
        if isinstance(node, syntax.Chain):
            site = self.code.site(0, len(self.code.source))
            return self._redirected(node.redirects, state, site, lambda: self._run_chain(node, state))
        if isinstance(node, syntax.If):
            return self._run_if(node, state)
        if isinstance(node, syntax.For):
            return self._run_for(node, state)
        if isinstance(node, syntax.Pipe):
            stdin, state = self.context.stdin, state._replace(behind_status=())
            spans = [(stage.start, stage.end) for stage in node.stages if isinstance(stage, syntax.Simple)]
            flow.note_pipeline(self.engine, self.code, spans)
            for stage in node.stages:
                stdin = self._output_of(stage, state, stdin)
            self.output.append(stdin or ())
        return Outcome([state], [state])

    def _output_of(self, node: syntax.Node, state: State, stdin: Value | None) -> Value:
        return self._capture(lambda: self._run(node, state), stdin)[1]

    def _capture(self, act: Callable[[], Outcome], stdin: Value | None) -> tuple[Outcome, Value]:
        context, outer, self.output = self.context, self.output, []
        self.context = context._replace(stdin=stdin, capturing=True)
        outcome = act()
        output = compact([piece for each in self.output for piece in each])
        self.context, self.output = context, outer
        return outcome, output

    def _redirected(
        self, redirects: syntax.Redirects, state: State, site: Site, act: Callable[[], Outcome]
    ) -> Outcome:
        files, stdin = [], self.context.stdin
        for operator, word in redirects:
            path = with_slashes(self.decode(self.expander.expand(word, state).replace('"', "")))
            if operator.endswith("<"):
                stdin = read_file(self.engine.disk, state.cwd, path)
            elif path and not operator.endswith("&") and shown(path).lower() not in ("nul", "con", "nul:"):
                files.append((operator, under(state.cwd, path)))
        if not redirects:
            return act()
        outcome, output = self._capture(act, stdin)
        for operator, path in files:
            content = output if operator.lstrip("1") in (">", ">>") else unknown("output")
            access = Access("append" if operator.endswith(">>") else "overwrite", path, content=content)
            perform(self.engine, self._here(state), [access], site)
        if not any(operator.lstrip("1").startswith(">") for operator, _ in redirects):
            self.output.append(output)
        return outcome

    def _run_chain(self, node: syntax.Chain, state: State) -> Outcome:
        ok, failed = [state], list[State]()
        for operator, link in node.links:
            starts = ok if operator == "&&" else failed if operator == "||" else self._fewer(ok + failed)
            if operator == "||" and all(each.doubt and not state.doubt for each in failed):
                starts = self._fewer(failed + ok)  # So that what follows a `cd` is judged in full too.
            if link is not node.links[0][1]:  # `%errorlevel%` is expanded as the line begins.
                starts = [each._replace(behind_status=()) for each in starts]
            after = self._run_all(link, starts)
            ok, failed = (
                after.ok + (ok if operator == "||" else []),
                after.failed + (failed if operator == "&&" else []),
            )
            ok, failed = self._fewer(ok), self._fewer(failed)
        return Outcome(ok, failed)

    def _run_simple(self, node: syntax.Simple, state: State, site: Site) -> Outcome:
        text, state = self.expander.expand(node.text, state), state._replace(behind_status=())
        self.engine.budget.spend(len(text) // 200)
        if any(text.count(sign) > node.text.count(sign) for sign in "&|>"):
            return self._run_text(text.replace("%", "%%") if self.is_batch else text, state, site)
        name, rest = _first_word(text)
        while name == "call" and not rest.lstrip().startswith(":"):
            name, rest = _first_word(rest)
        words = [self.engine.placeholders.encode(word) for word in split_line(self.decode(rest), True)]
        label = "".join(words[:1]).lstrip(":").lower()
        if name == "call":
            return self._call_label(label, words, state)
        if name not in ("goto", "exit"):
            return self._run_command(name, rest, state, site)
        is_unknown = name == "goto" and max(label, default="") >= FIRST_PLACEHOLDER
        target = self.labels.get(label, len(self.lines)) if name == "goto" else len(self.lines)
        for number in self.labels.values() if is_unknown else (target,):
            self.jumps.setdefault(number, []).append(state._replace(loops=()))
        return Outcome([], [])

    def _run_text(self, text: str, state: State, site: Site) -> Outcome:
        """Text that is read as commands only now: operators from a variable, or the command of `for /f`."""
        code, context = self.code, self.context
        self.code = code._replace(source=text, via="", parent=site)
        self.context = context._replace(depth=deeper(context.depth))
        lines = [("&", line) for line in self._parse(text)]
        outcome = self._run_chain(syntax.Chain(tuple(lines)), state)
        self.code, self.context = code, context
        return outcome

    def _call_label(self, label: str, words: list[str], state: State) -> Outcome:
        number = self.labels.get(label)
        if number is None or self.called.count(number) >= _MAX_REENTRIES:
            return Outcome([state], [state])
        context, may_repeat = self.context, self.context.may_repeat or number in self.called
        self.context = context._replace(depth=deeper(context.depth), may_repeat=may_repeat)
        self.called.append(number)
        ends = self.run_from(number, [state._replace(arguments=(state.arguments[0], *words[1:]), loops=())])
        self.called.pop()
        self.context = context
        back = [end._replace(arguments=state.arguments, loops=state.loops, seen=state.seen) for end in ends]
        return Outcome(back or [state], back or [state])

    def _run_if(self, node: syntax.If, state: State) -> Outcome:
        holds, fails = self._sides(node.test, state)
        if node.is_negated:
            holds, fails = fails, holds
        context, self.context = self.context, self.context._replace(branches=self.context.branches + 1)
        first, second = self._run_all(node.then, holds), self._run_all(node.otherwise, fails)
        self.context = context
        return Outcome(first.ok + second.ok, first.failed + second.failed)

    def _sides(self, test: tuple[str, ...], state: State) -> tuple[list[State], list[State]]:
        """The states in which a test holds, and those in which it does not."""
        operator, *words = test
        if state.doubt and "errorlevel" in "".join(test).lower():
            return ([], [state]) if operator == "equ" and words[1].strip('"') == "0" else ([state], [])
        if (written := " ".join(test).replace('"', "").lower()) in _HOLDS_ON_SUCCESS:
            ok, failed = [_succeeded(state)], [state]
            return (ok, failed) if _HOLDS_ON_SUCCESS[written] else (failed, ok)
        if operator == "defined":
            return self._sides(("neq", f"%{words[0]}%", ""), state._replace(seen=state.variables))
        if operator == "exist":
            return self._sides_of_path(self.expander.expand(words[0], state).replace('"', ""), state)
        if operator not in ("equ", "neq"):
            return [state], [state]
        left, right = (self.expander.expand(word, state).strip('"').lower() for word in words)
        same, other = [state], [state]
        if max(left + right, default="") < FIRST_PLACEHOLDER:
            same, other = (same, []) if left == right else ([], other)
        elif len(left) == 1 and not right:
            other = [self._not_empty(words[0].strip('"%!~'), left, state)]
        return (same, other) if operator == "equ" else (other, same)

    def _sides_of_path(self, text: str, state: State) -> tuple[list[State], list[State]]:
        """With a backslash at its end, the test asks for a folder alone."""
        path = absolute(state.cwd, rooted(state.cwd, self.decode(text)))
        if not (text and path) or "*" in text or "?" in text:
            return [state], [state]
        missing = state if text.endswith("\\") else state._replace(found=state.found.without(path))
        return [state._replace(found=state.found.with_folder(path))], [missing]

    def _not_empty(self, name: str, value: str, state: State) -> State:
        settled = self.expander.encode(tuple(p._replace(may_be_empty=False) for p in self.decode(value)))
        if name.isdecimal():
            return state._replace(arguments=tuple(word.replace(value, settled) for word in state.arguments))
        change = {name.upper(): settled}
        return state._replace(variables=state.variables | change, seen=state.seen | change)

    def _run_for(self, node: syntax.For, state: State) -> Outcome:
        options = [self.decode(self.expander.expand(word, state).strip('"')) for word in node.options]
        switches = [shown(option).lower() for option in options]
        text = self.expander.expand(node.items.text, state).strip()
        if "/l" in switches:
            items = [unknown_name("a number")]
        elif "/f" in switches:
            items = self._lines_of(text, state, self.code.site(node.items.start, node.items.end))
        else:
            items = _items_of(options, self.decode(text), state.cwd)
        states, context = [state], self.context
        is_once = len(items) == 1 and is_certain(items[0])
        self.context = context._replace(may_repeat=context.may_repeat or not is_once)
        for item in items:
            loops = (*state.loops, (node.variable, self.expander.encode(item)))
            starts = [each._replace(loops=loops) for each in states]
            ends = self._run_round(node.body, starts) if is_certain(item) else self._repeat(node.body, starts)
            states = self._fewer([each._replace(loops=state.loops) for each in ends])
        self.context = context
        return Outcome(states, states)

    def _run_round(self, body: syntax.Node, starts: list[State]) -> list[State]:
        ok, failed = self._run_all(body, starts)
        return self._fewer(ok + failed) or starts

    def _repeat(self, body: syntax.Node, starts: list[State]) -> list[State]:
        """For an item that stands for any number of them."""
        ends: list[State] = []

        def go_round(states: list[State]) -> tuple[list[State], bool]:
            ends[:] = self._run_round(body, states)
            return ends[:], False

        def differs(states: list[State], earlier: list[State]) -> bool:
            return any(state[:-1] not in [each[:-1] for each in earlier] for state in states)

        flow.repeat(starts, go_round, lambda start, end: self._fewer(start + end), self._widened, differs)
        return ends

    def _lines_of(self, text: str, state: State, site: Site) -> list[Value]:
        """What `for /f` goes through. Only a listing's lines are followed."""
        output = self.decode(text)
        if text[:1] in ("'", "`"):
            output = self._capture(lambda: self._run_text(text[1:-1], state, site), None)[1]
        listings = [line for line in records(output, "\n") if line and line[0].listing]
        return listings or [(derived("a line of `for /f`", output)[0]._replace(may_be_empty=False),)]

    # One command: a builtin that changes the shell itself, or a call through a grammar.

    def _here(self, state: State) -> Context:
        variables = tuple([(name, self.decode(text)) for name, text in state.variables.items() if text])
        self.engine.budget.spend(len(variables) // 100)
        doubt = self.context.doubt or state.doubt
        return self.context._replace(
            cwd=state.cwd, env=Environment(None, variables), doubt=doubt, found=state.found
        )

    def _run_command(self, name: str, rest: str, state: State, site: Site) -> Outcome:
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
            return self._call((literal(_GRAMMARS[name]), *words), state, site)
        elif not name:
            return self._run_program(self.decode(rest), state, site)
        return Outcome([state], [state])

    def _call(self, argv: tuple[Value, ...], state: State, site: Site) -> Outcome:
        self.output.append(run_program(self.engine, self._here(state), argv, site))
        state = state._replace(behind_status=flow.success_of(self.engine, site, argv))
        return Outcome([_succeeded(state)], [state])

    def _run_program(self, line: Value, state: State, site: Site) -> Outcome:
        words = split_line(line)
        if not words or not words[0]:
            return Outcome([state], [state])
        name = with_slashes(words[0])
        if is_wholly_unknown(name) and not note_foreign_code(self.engine, name, site, state.doubt):
            if all(map(is_wholly_unknown, words)) and not shown(name).startswith("%"):
                note_unknown_code(self.engine, name, site, state.doubt)
        if shown(name).lower().rpartition("/")[2] in ("cmd", "cmd.exe"):
            arguments = split_line(line, keep_quotes=True)[1:]
        else:
            arguments = list(map(as_path, words[1:]))
        return self._call((self._batch_file(name, state) or name, *arguments), state, site)

    def _batch_file(self, name: Value, state: State) -> Value:
        """cmd looks in the current folder first, and adds the suffix."""
        path = absolute(state.cwd, name) if self.context.machine == "local" else None
        if not path:
            return ()
        for file in (path, f"{path}.bat", f"{path}.cmd"):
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
        name, rest = _first_word(" ".join(map(self.engine.placeholders.encode, words)))
        if name != "start":
            self._run_command(name, rest, state, site)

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
        given = rooted(state.cwd, self.decode(path))
        folder = compact(flow.destination(state.cwd, given))
        stack = (*state.stack, state.cwd) if name == "pushd" else state.stack
        moved, stayed = (
            state._replace(cwd=folder, stack=stack),
            state._replace(doubt=state.doubt or site.text),
        )
        return Outcome(
            [moved, stayed] if flow.may_stray(self.engine, self.context, given) else [moved],
            [] if flow.cannot_fail(self.engine, self._here(state), folder) else [stayed],
        )


def _succeeded(state: State) -> State:
    return state._replace(found=state.found.with_success(*state.behind_status))


def _first_word(text: str) -> tuple[str, str]:
    """A builtin's name in lower case and what follows it, or "". It needs no blank: `cd..`, `rd/s`."""
    text = text.lstrip(" \t@")
    length = next((n for n, character in enumerate(text[:9]) if not character.isalpha()), len(text[:9]))
    name, rest = text[:length].lower(), text[length:]
    is_ended = rest[:1] in " \t/,;=:(" or (name in ("cd", "echo") and rest[0] in ".\\")
    return (name, rest) if is_ended and (name in _GRAMMARS or name in _IDLE or name in _OWN) else ("", text)


def _items_of(options: list[Value], items: Value, cwd: Value) -> list[Value]:
    """A word with no wildcard is an item as it is, unless `/r` looks for it in every folder."""
    switches = [shown(option).lower() for option in options]
    roots = [option for option, switch in zip(options, switches, strict=True) if switch not in ("/r", "/d")]
    root = under(cwd, with_slashes(roots[0])) if roots and roots[0] else cwd
    found = []
    for word in split_line(items, is_builtin=True):
        if "/r" in switches or "*" in shown(word) or "?" in shown(word):
            kind = "d" if "/d" in switches else "f" if "*" in shown(word) else ""
            word = matching(under(root, with_slashes(word)), kind, is_deep="/r" in switches)
        found.append(word)
    return found
