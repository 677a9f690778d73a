"""Pipelines and commands: finding the function, cmdlet, script or program that a name stands for."""

from __future__ import annotations

from cmdguard._analysis.engine.flow import note_pipeline
from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.aliases import ALIASES
from cmdguard._analysis.languages.powershell.binding import Argument, splatted
from cmdguard._analysis.languages.powershell.blocks import call_block, call_function, run_text, run_unattended
from cmdguard._analysis.languages.powershell.cmdlets import run_cmdlet
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    BlockText,
    Closure,
    Data,
    combinations,
    options,
    plain,
    text,
)
from cmdguard._analysis.languages.powershell.native import name_script, note_code, run_native, stream_of
from cmdguard._analysis.languages.powershell.paths import located
from cmdguard._analysis.languages.powershell.syntax import tree
from cmdguard._core.model import Access, Operation, Site
from cmdguard._core.paths import absolute
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, contents, known, literal, paths_behind, shown

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.shell import Shell
    from cmdguard._analysis.languages.powershell.state import State

_NOWHERE = ("nul", "/dev/null", "/dev/stdout", "/dev/stderr")


def run_pipeline(shell: Shell, node: tree.Pipeline) -> None:
    piped = None
    if node.stages[1:]:
        note_pipeline(shell.engine, shell.code, [(stage.start, stage.end) for stage in node.stages])
        _note_killing_all(shell, *node.stages[:2])
    for stage in node.stages[:-1]:
        piped = _output_of(shell, stage, piped)
    last = node.stages[-1]
    if last.redirects:
        shell.write(_output_of(shell, last, piped))
    else:
        _run_stage(shell, last, piped)


def _note_killing_all(shell: Shell, *stages: tree.Command | tree.Evaluated) -> None:
    """`Get-Process | Stop-Process`, with no name before it and no filter between."""
    words = [[shell.source(e.start, e.end).lower() for e in getattr(each, "elements", ())] for each in stages]
    names = [ALIASES.get(each[0], each[0]) for each in words if each]
    if names == ["get-process", "stop-process"] and words[0][1:] in ([], ["*"]) and "-whatif" not in words[1]:
        shell.perform([Operation("machine.kill-all")], shell.code.site(stages[0].start, stages[1].end))


def _output_of(shell: Shell, stage: tree.Command | tree.Evaluated, piped: Data | None) -> Data:
    output = shell.capture(lambda: _run_stage(shell, stage, piped))
    for redirect in stage.redirects:
        append, target = redirect.append, redirect.target
        if target is None or target.value is None:
            continue
        is_output = redirect.stream in "1*"
        content = stream_of(output) if is_output else shell.unknown("output").value
        for path in map(text, options(shell.evaluate(target.value))):
            if path and shown(path).lower() not in _NOWHERE:
                place = located(shell, path)
                # `Get-Content file > file` empties the file before it is read.
                is_lost = (
                    isinstance(stage, tree.Command) and known(place) in paths_behind(content) and not append
                )
                access = Access(
                    "append" if append else "overwrite", place, content=() if is_lost else content
                )
                shell.perform([access], shell.code.site(stage.start, stage.end))
        if is_output:
            output = NULL
    return output


def _run_stage(shell: Shell, stage: tree.Command | tree.Evaluated, piped: Data | None) -> None:
    if isinstance(stage, tree.Evaluated):
        value = shell.evaluate(stage.expression)
        if not (isinstance(stage.expression, tree.Unary) and stage.expression.operator in ("++", "--")):
            shell.write(value)
        shell.state.behind_status = ()
        return
    site = shell.code.site(stage.start, stage.end)
    data = [NULL if element.value is None else shell.evaluate(element.value) for element in stage.elements]
    # The name and each splat decide how the rest is read, so each of their options is a call of its own.
    deciding = [index for index, each in enumerate(stage.elements) if not index or _is_splat(each)]
    starts, ends = list(combinations([data[index] for index in deciding])), []

    def run_picked() -> None:
        shell.engine.budget.spend(1)
        shell.state.behind_status = ()  # Not that of a command among its arguments.
        _dispatch(shell, stage, data[0], _arguments(stage.elements[1:], data[1:]), piped, site)

    if len(starts) == 1:
        return run_picked()
    for picked in starts:
        for index, option in zip(deciding, picked, strict=True):
            data[index] = option
        ends.append(shell.branch(shell.fork(), run_picked))
    shell.join(ends)


def _is_splat(element: tree.Element) -> bool:
    return isinstance(element.value, tree.Variable) and element.value.splatted


def _arguments(elements: tuple[tree.Element, ...], data: list[Data]) -> list[Argument]:
    found = []
    for element, value in zip(elements, data, strict=True):
        if _is_splat(element):
            found += splatted(value)
        else:
            words = element.value.items if isinstance(element.value, tree.Array) else (element.value,)
            is_bare = all(isinstance(word, tree.Text) and word.bare for word in words)
            found.append(Argument(element.parameter, None if element.value is None else value, is_bare))
    return found


def _dispatch(
    shell: Shell,
    command: tree.Command,
    target: Data,
    arguments: list[Argument],
    piped: Data | None,
    site: Site,
) -> None:
    if isinstance(target, Closure):
        return call_block(shell, target, arguments, piped, own_scope=command.operator != ".")
    shell.mention([argument.value for argument in arguments if argument.value])
    word = text(target)
    if isinstance(target, BlockText):
        return run_text(shell, word, "a script block", site, arguments, piped, command.operator != ".")
    name = (plain(target) or "").lower()
    if alias := shell.state.variables.get(f"alias:{name}"):
        word, name = text(alias), (plain(alias) or "").lower()
    if function := shell.state.variables.get(f"function:{variables.key_of(name)}"):
        closures = [each for each in options(function) if isinstance(each, Closure)]
        return _call_one_of(shell, closures, arguments, piped)
    if name.startswith("microsoft.powershell."):
        name = name.rpartition("\\")[2]
    if run_cmdlet(shell, ALIASES.get(name, name), name, arguments, piped, site):
        return
    if script := _script_at(shell, word):
        name_script(shell, word, arguments, site)
        return run_text(shell, contents(script), shown(word), site, arguments, piped, command.operator != ".")
    note_code(shell, word, arguments, isinstance(command.elements[0].value, tree.Text), site)
    run_native(shell, word or literal("."), arguments, piped, site)
    if shown(word).lower().removesuffix(".exe") not in ("pwsh", "powershell"):
        for argument in arguments:
            run_unattended(shell, argument.value or NULL)


def _call_one_of(
    shell: Shell, closures: list[Closure], arguments: list[Argument], piped: Data | None
) -> None:
    def end_of(closure: Closure) -> State | None:
        def act() -> None:
            call_function(shell, closure, arguments, piped)

        return shell.branch(shell.fork(), act, certain=len(closures) == 1)

    shell.join(list(map(end_of, closures)) or [shell.state])


def _script_at(shell: Shell, word: Value) -> str | None:
    """The `.ps1` file that a path names. PowerShell finds it without its suffix too."""
    written = shown(word)
    if pattern := shell.engine.disk.pattern_for(word):
        files = shell.engine.disk.selected(pattern) or [".ps1"]
        return pattern if all(file.lower().endswith(".ps1") for file in files) else None
    if "/" not in written and "\\" not in written:
        return None
    path = absolute((), located(shell, word))
    if path is None or "/node_modules/" in path:
        return None
    if path.lower().endswith(".ps1"):
        return path
    return (
        path + ".ps1"
        if "." not in path.rpartition("/")[2] and shell.engine.disk.kind(path + ".ps1")
        else None
    )
