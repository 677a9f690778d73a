"""The cmdlets that run code or start programs."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell.binding import Argument
from cmdguard._analysis.languages.powershell.blocks import call_block
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Closure,
    Data,
    combinations,
    elements,
    leaves,
    options,
    text,
)
from cmdguard._analysis.languages.powershell.paths import located, paths_in, spelled
from cmdguard._analysis.languages.powershell.programs import as_given, lines_of, note_code
from cmdguard._analysis.languages.powershell.scripts import run_text
from cmdguard._analysis.windows.environment import with_slashes
from cmdguard._analysis.windows.lines import split_line
from cmdguard._core.model import Access, Run, Site
from cmdguard._core.paths import absolute
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import contents, literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.binding import Bound
    from cmdguard._analysis.languages.powershell.shell import Shell


def invoke_expression(shell: Shell, bound: Bound, site: Site) -> None:
    for code in options(bound.get("command") or bound.get("input") or NULL):
        run_text(shell, text(code, "\n"), "Invoke-Expression", site)


def import_module(shell: Shell, bound: Bound, site: Site) -> None:
    for path in paths_in(shell, bound.get("name") or NULL, wildcards=False):
        file = absolute((), located(shell, path))
        if file and file.lower().endswith((".ps1", ".psm1")):
            run_text(shell, contents(file), f"Import-Module {shown(path)}", site)


def invoke_command(shell: Shell, bound: Bound, site: Site) -> None:
    # Given by position, a computer or a session may come before the block.
    given = [bound.get(name) or NULL for name in ("block", "computer")]
    blocks = [leaf for data in given for leaf in leaves(data) if isinstance(leaf, Closure)]
    files = [absolute((), located(shell, path)) for path in paths_in(shell, bound.get("file") or NULL, False)]
    codes = [*map(text, blocks), *map(contents, filter(None, files))]
    if bound.get("computer") and codes:
        runs = [Run(code=code, language="powershell", via="Invoke-Command", machine="ssh") for code in codes]
        for output in shell.perform(runs, site):
            shell.write(lines_of(output))
        return
    arguments = [Argument("", item) for item in elements(bound.get("arguments") or NULL)]
    for block in blocks:
        call_block(shell, block, arguments, bound.get("input"))
    for code in codes[len(blocks) :] or ([] if blocks else [text(given[0])]):
        run_text(shell, code, "Invoke-Command", site, arguments, own_scope=True)


def start_job(shell: Shell, bound: Bound, site: Site) -> None:
    """Nothing that a job sets reaches this shell."""
    jumps, shell.jumps = shell.jumps, {}
    try:
        shell.branch(shell.fork(), lambda: invoke_command(shell, bound, site))
    finally:
        shell.jumps = jumps
    shell.write(shell.unknown("a job"))


start_threadjob = start_job


def start_process(shell: Shell, bound: Bound, site: Site) -> None:
    """The arguments are joined with spaces and no quotes, and the program splits that line again."""
    given = [bound.get(name) or NULL for name in ("program", "arguments", "folder")]
    for program, arguments, folder in combinations(given):
        _start(shell, program, arguments, folder, site)
    for path in paths_in(shell, bound.get("output") or NULL, wildcards=False):
        shell.perform(
            [Access("overwrite", located(shell, path), content=shell.unknown("output").value)], site
        )


def _start(shell: Shell, program: Data, arguments: Data, folder: Data, site: Site) -> None:
    name = with_slashes(spelled(shell, text(program)))
    if not name:
        return
    note_code(shell, name, (), False, site)
    if shown(name).lower().rpartition("/")[2] in ("cmd", "cmd.exe"):
        words = split_line(text(arguments), keep_quotes=True)
    else:
        words = [as_given(shell, word, False) for word in split_line(text(arguments))]
    cwd = spelled(shell, text(folder)) or literal(".")
    shell.perform([Run((name, *words), via="Start-Process", cwd=cwd)], site)
