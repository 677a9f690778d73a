"""Calling a script block, a function, a followed `.ps1` file, or what `Invoke-Expression` is given."""

from __future__ import annotations

from cmdguard._analysis.engine.budget import deeper
from cmdguard._analysis.engine.flow import Share
from cmdguard._analysis.engine.nesting import entered, sources
from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.binding import Argument, bind
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Closure,
    Data,
    Flag,
    Items,
    Table,
    elements,
    leaves,
    one_of,
    string,
)
from cmdguard._analysis.languages.powershell.syntax import parse, tree, unreadable
from cmdguard._analysis.languages.powershell.syntax.tree import ScriptBlock
from cmdguard._analysis.parsing import ParseLimits
from cmdguard._core.limits import STEPS_A_SCRIPT
from cmdguard._core.model import Opaque, Run, Site
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code
    from cmdguard._analysis.languages.powershell.binding import Argument
    from cmdguard._analysis.languages.powershell.shell import Shell
    from cmdguard._analysis.languages.powershell.state import State
    from cmdguard._core.values import Value

_TOKENS_A_STEP, _TOKENS_A_STEP_IN_A_FILE = 3, 15  # Most of a long file is only skimmed.


def call_function(shell: Shell, closure: Closure, arguments: Sequence[Argument], piped: Data | None) -> None:
    if shell.is_skimming:
        shell.write(shell.unknown("a function's output", may_be_empty=False))
    else:
        call_block(shell, closure, arguments, piped)


def call_block(
    shell: Shell,
    closure: Closure,
    arguments: Sequence[Argument] | None = (),
    piped: Data | None = None,
    own_scope: bool = True,
) -> None:
    """Like `call`, but a block that calls itself is followed only a few times."""
    context, site = shell.context, closure.code.site(closure.block.start, closure.block.end)
    # PowerShell ends a recursion that is too deep with an error, so none is refused as endless.
    inner = entered(
        shell.engine, context._replace(may_have_ended=True), f"/{site.file}:{site.start}:{site.end}", site
    )
    if inner is None:
        shell.write(shell.unknown("a function's output", may_be_empty=False))
        return
    shell.context = inner
    try:
        call(shell, closure, arguments, piped, own_scope)
    finally:
        shell.context = context


def call(
    shell: Shell,
    closure: Closure,
    arguments: Sequence[Argument] | None = (),
    piped: Data | None = None,
    own_scope: bool = True,
) -> None:
    """With `arguments` None, they are not known."""
    shell.uncalled.pop(id(closure.block), None)
    shell.engine.budget.spend(1)
    code, context, outer = shell.code, shell.context, shell.shadowed
    own: dict[str, Data | None] = {}
    counts = [(states, len(states)) for states in shell.jumps.values()]
    shell.code, shell.shadowed = closure.code, own if own_scope else outer
    shell.context = context._replace(followed=closure.followed, depth=deeper(context.depth))
    try:
        shell.catching("return", lambda: _run_parts(shell, closure.block, arguments, piped))
    finally:
        shell.code, shell.context, shell.shadowed = code, context, outer
        for state in [shell.state, *[state for states, count in counts for state in states[count:]]]:
            state.behind_status = ()  # A block succeeds whatever its last command did.
            for name, hidden in own.items():
                if hidden is None:
                    state.variables.pop(name, None)
                else:
                    state.variables[name] = hidden


def _run_parts(
    shell: Shell, block: tree.ScriptBlock, arguments: Sequence[Argument] | None, piped: Data | None
) -> None:
    if arguments is None:
        for parameter in block.parameters:
            variables.assign(shell, parameter.name, _any_value(shell, parameter))
    elif arguments or block.parameters:
        _bind_parameters(shell, block.parameters, arguments)
    if piped is not None:
        variables.assign(shell, "input", piped)
        for parameter in block.parameters:
            if "valuefrompipeline" in _attributes(parameter):
                variables.assign(shell, parameter.name, one_of(*elements(piped)))
    shell.run(block.body)
    if (process := block.process) is not None:
        if piped is not None:
            variables.assign(shell, "_", one_of(*elements(piped)))
        shell.repeating(lambda: shell.catching("return", lambda: shell.run(process)), piped is not None)
    shell.run(block.last)


def _attributes(parameter: tree.Declared) -> list[str]:
    """Its types and attributes, and the settings of `[Parameter(...)]` that are on, in lower case."""
    found = []
    for attribute in parameter.attributes:
        found.append(attribute.name.lower())
        if found[-1] == "parameter":
            found += [each.text.lower() for each in attribute.arguments if isinstance(each, tree.Text)]
    return found


def _any_value(shell: Shell, parameter: tree.Declared) -> Data:
    """What a parameter may be, where nobody is seen to pass it."""
    is_given = any(name == "mandatory" or name.startswith("validate") for name in _attributes(parameter))
    given = shell.unknown(f"${parameter.name}", may_be_empty=not (is_given or parameter.default))
    return one_of(shell.evaluate(parameter.default), given) if parameter.default else given


def _bind_parameters(
    shell: Shell, parameters: Sequence[tree.Declared], arguments: Sequence[Argument]
) -> None:
    spellings, positions = {}, []
    for parameter in parameters:
        name, is_switch = parameter.name.lower(), "switch" in _attributes(parameter)
        aliases = [each.arguments for each in parameter.attributes if each.name.lower() == "alias"]
        for spelling in (
            name,
            *[each.text for group in aliases for each in group if isinstance(each, tree.Text)],
        ):
            spellings["-" + spelling.lower()] = name, "flag" if is_switch else "option"
        if not is_switch:
            positions.append(name)
    shell.charge(len(spellings) * len(arguments))
    bound = bind(arguments, spellings, positions)
    variables.assign(shell, "args", Items(bound.rest if parameters else _as_words(arguments)))
    variables.assign(shell, "PSBoundParameters", Table(dict(bound.values)))
    if bound.get("whatif") == Flag(True):
        variables.assign(shell, "WhatIfPreference", Flag(True))
    for parameter in parameters:
        data = bound.get(parameter.name.lower())
        if data is None and parameter.default:
            data = shell.evaluate(parameter.default)
        elif data is None and "mandatory" in _attributes(parameter):
            data = _any_value(shell, parameter)
        variables.assign(shell, parameter.name, data or NULL)


def _as_words(arguments: Sequence[Argument]) -> list[Data]:
    words: list[Data] = []
    for parameter, value, _ in arguments:
        if parameter:
            words.append(string("-" + parameter))
        if value:
            words.append(value)
    return words


def call_with(shell: Shell, closure: Closure, item: Data) -> None:
    """Run a block in the caller's scope with `$_` set, as `ForEach-Object` does."""
    outer = shell.state.variables.get("_")
    shell.state.variables["_"] = item
    call_block(shell, closure, own_scope=False)
    shell.state.variables.pop("_", None)
    if outer:
        shell.state.variables["_"] = outer


def run_unattended(shell: Shell, data: Data) -> None:
    """Judge each script block in the data, which something that is not followed may run at any time."""
    for leaf in leaves(data):
        if isinstance(leaf, Table):
            run_unattended(shell, Items(list(leaf.entries.values())))
        elif isinstance(leaf, Closure):
            _run_aside(shell, leaf)


def _run_aside(shell: Shell, closure: Closure) -> None:
    start, jumps = shell.fork(), shell.jumps
    start.output = None
    start.variables["_"] = shell.unknown("$_", may_be_empty=False)
    shell.jumps = {}
    try:
        shell.branch(start, lambda: shell.repeating(lambda: call_block(shell, closure, None)))
    finally:
        shell.jumps = jumps


def read(engine: Engine, code: Code, followed: bool) -> Closure:
    """What does not parse is held against the agent only if it is its own."""
    key, budget = f"powershell {code.source}", engine.budget
    script = engine.memory.get(key)
    if not isinstance(script, ScriptBlock):
        rate = _TOKENS_A_STEP_IN_A_FILE if code.file else _TOKENS_A_STEP
        limits = ParseLimits(len(code.source), (budget.max_steps - budget.steps) * rate)
        script = engine.memory[key] = parse(code.source, limits)
        # Reading a script is no part of its share, which is for following it.
        budget.spend_apart(limits.tokens // rate)
    if not followed and (gaps := unreadable(script)):
        from cmdguard._core.text import line_and_column

        gap = gaps[0]
        line, column = line_and_column(code.source, gap.start)
        cause = "unparsable" if engine.is_lint else "unreadable"
        problem = Opaque(cause, f"{gap.problem} at line {line}, column {column}")
        engine.effects.append((problem, code.site(gap.start, gap.end)))
    return Closure(script, code, followed)


def run_script(shell: Shell, act: Callable[[], None], steps: int = STEPS_A_SCRIPT) -> None:
    """Exactly if its share of the steps allows, and else skimmed."""
    start, was_skimming = shell.fork(), shell.is_skimming

    def skim() -> None:
        shell.state, shell.is_skimming = start, True
        shell.repeating(act)
        run_uncalled(shell)

    try:
        with Share(shell.engine, steps) as share:
            share.follow(act, skim)
    finally:
        shell.is_skimming = was_skimming


def run_uncalled(shell: Shell) -> None:
    while shell.uncalled:
        run_unattended(shell, shell.uncalled.pop(next(iter(shell.uncalled))))


def run_text(
    shell: Shell,
    text: Value,
    via: str,
    site: Site,
    arguments: Sequence[Argument] = (),
    piped: Data | None = None,
    own_scope: bool = False,
) -> None:
    """Run code in this same shell. A file's `exit` ends only the file."""

    def end_of(closure: Closure) -> State | None:
        def act() -> None:
            call(shell, closure, arguments, piped, own_scope)

        def run_file() -> None:
            run_script(shell, lambda: shell.catching("exit", act))
            shell.state.behind_exit_code = ()

        return shell.branch(shell.fork(), run_file if closure.code.file else act, certain=True)

    outer, ends = shell.context, []
    try:
        for code, inner in sources(shell.engine, outer, Run((), text, "powershell", via), site):
            shell.context = inner
            ends.append(end_of(read(shell.engine, code, inner.followed)))
    finally:
        shell.context = outer
    # What follows is judged even where the script seems always to throw.
    shell.join(ends if any(ends) else [shell.state])
