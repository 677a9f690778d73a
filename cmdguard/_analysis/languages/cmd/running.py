"""Running a command line or a batch file. Each path through it has a state of its own."""

from __future__ import annotations

from cmdguard._analysis.engine import flow
from cmdguard._analysis.engine.budget import deeper
from cmdguard._analysis.engine.calls import perform
from cmdguard._analysis.languages.cmd import syntax
from cmdguard._analysis.languages.cmd.commands import Commands, first_word
from cmdguard._analysis.languages.cmd.loops import items_of
from cmdguard._analysis.languages.cmd.state import Outcome, State
from cmdguard._analysis.programs.invocation import read_file
from cmdguard._analysis.windows.environment import with_slashes
from cmdguard._analysis.windows.lines import split_line
from cmdguard._core.model import Access, Opaque, Site
from cmdguard._core.paths import under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import line_and_column
from cmdguard._core.values import (
    FIRST_PLACEHOLDER,
    Value,
    compact,
    derived,
    records,
    shown,
    unknown,
    unknown_name,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code, Context

_MAX_STATES, _MAX_REENTRIES, _TOKENS_A_STEP = 8, 2, 10


def run(code: Code, context: Context, engine: Engine) -> Value:
    encode = engine.placeholders.encode
    variables = {name.upper(): encode(value) for name, value in context.env.variables().items()}
    arguments = (code.file, *[f'"{word}"' if " " in word else word for word in map(encode, code.argv[1:])])
    if code.parent is None and engine.is_lint:
        arguments = tuple([encode(unknown(f"%{number}", may_be_empty=number > 0)) for number in range(10)])
    script = _Script(engine, code, context)
    if ends := script.run_from(0, [State(context.cwd, variables, variables, arguments)]):
        flow.end_in(engine, code, ends[0].cwd)
    return compact([piece for output in script.output for piece in output])


class _Script(Commands):
    def __init__(self, engine: Engine, code: Code, context: Context) -> None:
        super().__init__(engine, code, context)
        self._tokens = 0
        self.lines = syntax.parse(code.source, self._count_token)
        numbered = reversed(list(enumerate(self.lines)))
        self.labels = {line.name: number for number, line in numbered if isinstance(line, syntax.Label)}
        self.jumps: dict[int, list[State]] = {}  # Who waits at each line; past the last, those who returned.
        self.called: list[int] = []
        for gap in [line for line in self.lines if isinstance(line, syntax.Unreadable)][:1]:
            line, column = line_and_column(code.source, gap.start)
            problem, site = f"{gap.problem} at line {line}, column {column}", code.site(gap.start, gap.end)
            engine.effects.append((Opaque("unread-script", problem), site))
            if not context.followed:
                engine.effects.append(
                    (Opaque("unparsable" if engine.is_lint else "unreadable", problem), site)
                )

    def _count_token(self) -> None:
        self._tokens += 1
        if self._tokens % _TOKENS_A_STEP == 0:
            self.engine.budget.spend(1)

    def run_from(self, first: int, states: list[State]) -> list[State]:
        """Run to the end of the file. A line that a `goto` leads back to is run only once more."""
        outer, self.jumps = self.jumps, {first: states}
        visits: dict[int, int] = {}
        while (number := min(self.jumps, default=len(self.lines))) < len(self.lines):
            states = self._fewer([state._replace(seen=state.variables) for state in self.jumps.pop(number)])
            visits[number] = visits.get(number, 0) + 1
            if visits[number] <= _MAX_REENTRIES:
                ok, failed = self._run_all(self.lines[number], states)
                if ok or failed:
                    self.jumps.setdefault(number + 1, []).extend(ok + failed)
        ends, self.jumps = self.jumps.get(len(self.lines), []), outer
        return self._fewer(ends)

    def _fewer(self, states: list[State]) -> list[State]:
        """Where paths are too many, each variable in which they differ becomes unknown."""
        distinct: list[State] = []
        for state in states:
            if state not in distinct[: 4 * _MAX_STATES]:
                distinct.append(state)
        if len(distinct) <= _MAX_STATES:
            return distinct
        self.engine.budget.spend(sum(len(state.variables) for state in distinct) // 100)
        merged = {}
        for name in {name: None for state in distinct for name in state.variables}:
            values = {state.variables.get(name, "") for state in distinct}
            blur = unknown(f"%{name}%", may_be_empty="" in values)
            merged[name] = values.pop() if len(values) == 1 else self.expander.encode(blur)
        places = {(state.cwd, bool(state.doubt)): state for state in reversed(distinct)}
        kept = sorted(places.values(), key=lambda state: (bool(state.doubt), len(shown(state.cwd))))
        return [state._replace(variables=merged, seen=merged) for state in kept[:_MAX_STATES]]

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
            stdin = self.context.stdin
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
            perform(self.engine, self.here(state), [access], site)
        if not any(operator.lstrip("1").startswith(">") for operator, _ in redirects):
            self.output.append(output)
        return outcome

    def _run_chain(self, node: syntax.Chain, state: State) -> Outcome:
        ok, failed = [state], list[State]()
        for operator, link in node.links:
            starts = ok if operator == "&&" else failed if operator == "||" else self._fewer(ok + failed)
            if operator == "||" and all(each.doubt and not state.doubt for each in failed):
                starts = self._fewer(failed + ok)  # So that what follows a `cd` is judged in full too.
            after = self._run_all(link, starts)
            ok, failed = (
                after.ok + (ok if operator == "||" else []),
                after.failed + (failed if operator == "&&" else []),
            )
            ok, failed = self._fewer(ok), self._fewer(failed)
        return Outcome(ok, failed)

    def _run_simple(self, node: syntax.Simple, state: State, site: Site) -> Outcome:
        text = self.expander.expand(node.text, state)
        self.engine.budget.spend(len(text) // 200)
        if any(text.count(sign) > node.text.count(sign) for sign in "&|>"):
            return self._run_text(text.replace("%", "%%") if self.is_batch else text, state, site)
        name, rest = first_word(text)
        while name == "call" and not rest.lstrip().startswith(":"):
            name, rest = first_word(rest)
        words = [self.engine.placeholders.encode(word) for word in split_line(self.decode(rest), True)]
        label = "".join(words[:1]).lstrip(":").lower()
        if name == "call":
            return self._call_label(label, words, state)
        if name not in ("goto", "exit"):
            return self.run_command(name, rest, state, site)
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
        lines = [("&", line) for line in syntax.parse(text, self._count_token)]
        outcome = self._run_chain(syntax.Chain(tuple(lines)), state)
        self.code, self.context = code, context
        return outcome

    def _call_label(self, label: str, words: list[str], state: State) -> Outcome:
        number = self.labels.get(label)
        if number is None or self.called.count(number) >= _MAX_REENTRIES:
            return Outcome([state], [state])
        context, self.context = self.context, self.context._replace(depth=deeper(self.context.depth))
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
        if operator == "defined":
            return self._sides(("neq", f"%{words[0]}%", ""), state._replace(seen=state.variables))
        if operator not in ("equ", "neq"):
            return [state], [state]
        left, right = (self.expander.expand(word, state).strip('"').lower() for word in words)
        same, other = [state], [state]
        if max(left + right, default="") < FIRST_PLACEHOLDER:
            same, other = (same, []) if left == right else ([], other)
        elif len(left) == 1 and not right:
            other = [self._not_empty(words[0].strip('"%!~'), left, state)]
        return (same, other) if operator == "equ" else (other, same)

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
            items = items_of(options, self.decode(text), state.cwd)
        states = [state]
        for item in items:
            loops = (*state.loops, (node.variable, self.expander.encode(item)))
            ok, failed = self._run_all(node.body, [each._replace(loops=loops) for each in states])
            states = self._fewer([each._replace(loops=state.loops) for each in ok + failed] or states)
        return Outcome(states, states)

    def _lines_of(self, text: str, state: State, site: Site) -> list[Value]:
        """What `for /f` goes through. Only a listing's lines are followed."""
        output = self.decode(text)
        if text[:1] in ("'", "`"):
            output = self._capture(lambda: self._run_text(text[1:-1], state, site), None)[1]
        listings = [line for line in records(output, "\n") if line and line[0].listing]
        return listings or [(derived("a line of `for /f`", output)[0]._replace(may_be_empty=False),)]
