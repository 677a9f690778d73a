"""Native programs and scripts: from arguments to words, and from text to objects and back."""

from __future__ import annotations

from cmdguard._analysis.engine.calls import record, run_program
from cmdguard._analysis.engine.flow import success_of
from cmdguard._analysis.engine.nesting import note_foreign_code, note_unknown_code
from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Data,
    Items,
    String,
    collected,
    combinations,
    leaves,
    text,
)
from cmdguard._analysis.programs import program_name
from cmdguard._analysis.programs.arguments import read
from cmdguard._analysis.programs.grammar import NO_GRAMMAR
from cmdguard._analysis.windows.environment import as_path, with_slashes
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    after,
    compact,
    is_certain,
    is_wholly_unknown,
    known_prefix,
    literal,
    records,
    shown,
    word_pattern,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from cmdguard._analysis.languages.powershell.binding import Argument
    from cmdguard._analysis.languages.powershell.shell import Shell
    from cmdguard._core.model import Site

_MAX_LINES = 1_000


def stream_of(data: Data) -> Value:
    """The text that objects become in a file, or in a program's input."""
    lines = [text(leaf) for leaf in leaves(data)]
    return compact([piece for line in lines for piece in (*line, *literal("\n"))]) if any(lines) else ()


def lines_of(output: Value) -> Data:
    lines = records(output, "\n")
    return collected(map(String, lines)) if len(lines) <= _MAX_LINES else String(output)


def run_native(
    shell: Shell, name: Value, arguments: Sequence[Argument], piped: Data | None, site: Site
) -> None:
    context = shell.here(None if piped is None else stream_of(piped))
    program = with_slashes(name)
    # cmd reads its own command line, backslashes and all.
    is_verbatim = shown(program).lower().rpartition("/")[2] in ("cmd", "cmd.exe")
    parts = [part for argument in arguments for part in _parts(argument)]
    outputs: list[Value] = []
    for picked in combinations([data for _, data, _ in parts]):
        argv = [program]
        for (lead, _, is_bare), data in zip(parts, picked, strict=True):
            for word in _words(data) or ([()] if lead else []):
                argv.append(literal(lead) + (word if is_verbatim else as_given(shell, word, is_bare)))
        words = _after_stop_token(shell, argv, is_verbatim)
        noted = () if outputs else success_of(shell.engine, site, words)  # Of several, only one is run.
        shell.state.behind_status = shell.state.behind_exit_code = noted
        outputs.append(run_program(shell.engine, context, words, site))
    if context.capturing:
        shell.write(
            lines_of(shell.fresh(outputs[0]).value) if len(outputs) == 1 else shell.derived(shown(name))
        )


def name_script(shell: Shell, name: Value, arguments: Sequence[Argument], site: Site) -> None:
    """So that a rule or an exception on `deploy.ps1` holds for the script's call."""
    words = [literal(lead) + text(data) for argument in arguments for lead, data, _ in _parts(argument)]
    call = record(shell.engine, shell.here(), (with_slashes(name), *words), site)
    shell.perform([read(program_name(call.argv[0]) or "", NO_GRAMMAR, call.argv[1:])[0].command()], site)


def _parts(argument: Argument) -> list[tuple[str, Data, bool]]:
    """For each word, what it starts with, its data, and whether that was written without quotes."""
    parameter, value, is_bare = argument
    if parameter:
        return [(f"-{parameter}" + ("" if value is None else ":"), value or NULL, False)]
    if isinstance(value, Items) and is_bare:
        return [("", String(text(value, ",")), False)]  # `--ext .ts,.tsx` stays one word.
    return [("", item, is_bare) for item in (value.items if isinstance(value, Items) else (value or NULL,))]


def _words(data: Data) -> list[Value]:
    return [text(leaf) for leaf in leaves(data)]


def as_given(shell: Shell, word: Value, is_bare: bool) -> Value:
    """Programs take either separator in a path, and most expand wildcards themselves."""
    word = as_path(word)
    if is_bare and (known_prefix(word)[:2] == "~/" or word == literal("~")):
        return text(variables.read(shell, "HOME")) + _globbed(after(word, 1))
    return _globbed(word) if is_bare else word


def _globbed(word: Value) -> Value:
    return word_pattern(shown(word)) if is_certain(word) else word


def _after_stop_token(shell: Shell, argv: list[Value], is_verbatim: bool) -> tuple[Value, ...]:
    """After `--%`, the rest of the line reaches the program as it is written, but for `%NAME%`."""
    if argv[-2:-1] != [literal("--%")]:
        return tuple(argv)
    from cmdguard._analysis.windows.lines import split_line

    words = split_line(argv[-1], keep_quotes=is_verbatim)
    return (*argv[:-2], *[word if is_verbatim else as_given(shell, word, True) for word in words])


def note_code(shell: Shell, name: Value, arguments: Sequence[Argument], was_code: bool, site: Site) -> None:
    """An unknown that stood in the text of `Invoke-Expression` is code, not merely a program's name."""
    if not is_wholly_unknown(name):
        return
    if not note_foreign_code(shell.engine, name, (site.parent or site) if was_code else site, shell.doubt):
        if was_code and all(each.value and is_wholly_unknown(text(each.value)) for each in arguments):
            note_unknown_code(shell.engine, name, site, shell.doubt)
