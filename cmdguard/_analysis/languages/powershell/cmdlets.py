"""Running a cmdlet through its grammar. Those that work on the shell itself are in `builtins.py`."""

from __future__ import annotations

from cmdguard._analysis.engine.calls import perform, record
from cmdguard._analysis.engine.flow import success_of
from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.aliases import CMD_BUILTINS, DOWNLOADERS, UNIX_PROGRAMS
from cmdguard._analysis.languages.powershell.binding import Argument, Bound, bind
from cmdguard._analysis.languages.powershell.blocks import call_with, run_unattended
from cmdguard._analysis.languages.powershell.builtins import BUILTINS, stops_on_error
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Closure,
    Data,
    DiskItem,
    Flag,
    Items,
    Table,
    elements,
    leaves,
    one_of,
    options,
    plain,
    string,
    text,
    truth,
)
from cmdguard._analysis.languages.powershell.native import lines_of, run_native, stream_of
from cmdguard._analysis.languages.powershell.paths import drive_of, located, paths_in
from cmdguard._analysis.programs import describe_readings
from cmdguard._analysis.programs.arguments import Arguments
from cmdguard._analysis.programs.invocation import read_file
from cmdguard._core.model import Call, Operation, Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.shell import Shell

_PATHS = ("path", "destination", "file", "target")
"""The parameters that are read as paths. Only the first takes wildcards."""
_SILENT = ("add-", "clear-", "copy-", "export-", "move-", "out-", "remove-", "rename-", "set-", "write-")


def run_cmdlet(
    shell: Shell, name: str, written: str, arguments: list[Argument], piped: Data | None, site: Site
) -> bool:
    """Run the cmdlet, if the name is one's and is meant so."""
    grammars = shell.engine.grammars
    canonical = grammars.named(name)
    if canonical is None or grammars.get(canonical).style != "powershell":
        return False
    found = Arguments(canonical, grammars.get(canonical))
    roles = [role.removesuffix("...") for role in found.grammar.operands]
    spellings = {spelling.lower(): entry for spelling, entry in found.grammar.spellings.items()}
    bound = bind(arguments, spellings, roles)
    words = [(plain(argument.value) or "").lower() for argument in arguments if argument.is_bare]
    if written in CMD_BUILTINS and any(
        word.startswith(("/s/", "/q/")) or word in ("/s", "/q") for word in words
    ):
        run_native(shell, literal(CMD_BUILTINS[written]), arguments, piped, site)
        return True
    if written in UNIX_PROGRAMS and (bound.strays or any(word.startswith("--") for word in words)):
        return False
    if written in DOWNLOADERS and not any(
        len(a.parameter) > 2 and f"-{a.parameter.lower()}" in spellings for a in arguments
    ):
        return False
    if written in ("mkdir", "md"):
        bound.values["type"] = string("directory")
    _take_the_rest(bound, roles, piped)
    if builtin := BUILTINS.get(canonical):
        record(shell.engine, shell.here(), _argv(canonical, bound), site)
        builtin(shell, bound, site)
    else:
        _run_by_grammar(shell, found, roles, bound, site)
    for option in ("outvariable", "variable"):
        if variable := bound.word(option):
            variables.assign(shell, variable.lstrip("+"), shell.derived(f"${variable}", piped or NULL))
    return True


def _take_the_rest(bound: Bound, roles: list[str], piped: Data | None) -> None:
    """What is piped is the paths, where those come first and are not given; else it is `input`."""
    if piped is not None:
        is_paths = roles[:1] == ["path"] and "path" not in bound.values
        bound.values.setdefault("path" if is_paths else "input", piped)
    if bound.rest and roles == ["path"]:  # `rm -r a b` is an error on Windows, but not elsewhere.
        bound.values["path"], bound.rest = Items([bound.values["path"], *bound.rest]), []


def _argv(name: str, bound: Bound) -> list[Value]:
    """The call as `explain` shows it."""
    argv = [literal(name)]
    for parameter, data in bound.values.items():
        if parameter != "input":
            argv += (
                [literal(f"-{parameter}")]
                if data == Flag(True)
                else [literal(f"-{parameter}"), text(data, ",")]
            )
    return argv + [text(data) for data in bound.rest]


def _run_by_grammar(shell: Shell, found: Arguments, roles: list[str], bound: Bound, site: Site) -> None:
    name, engine = found.words[0], shell.engine
    _run_blocks(shell, bound)
    given = bound.get("input")
    context = shell.here(None if given is None else stream_of(given))
    call = record(engine, context, _argv(name, bound), site)
    what_if = bound.get("whatif") or shell.state.variables.get("whatifpreference")
    if what_if and truth(what_if):
        return
    values = {key: _values(shell, name, key, bound, site) for key in bound.values if key != "input"}
    found.options = [(key, value) for key, each in values.items() if key not in roles for value in each]
    outputs = []
    # All the paths go to one call, and each of the other operands is one word.
    others = [values.get(role) or [()] for role in roles[1:]]
    for round_ in range(max(map(len, others), default=1)):
        found.operands = (
            [*values.get(roles[0], ()), *[each[round_ % len(each)] for each in others]] if roles else []
        )
        behaviour = describe_readings(call, [found], engine.disk, engine.grammars)
        perform(engine, context, behaviour.steps, site)
        outputs.append(behaviour.stdout or ())
    if len(outputs) == 1 and all(len(options(data)) == 1 for data in bound.values.values()):
        _note_success(shell, call, found, bound)
    if name == "new-item":
        shell.write(one_of(*[DiskItem(path) for path in outputs if path]))
    elif name == "tee-object":
        shell.write(given or NULL)
    elif not name.startswith(_SILENT):
        shell.write(lines_of(shell.fresh(outputs[0]).value))


def _note_success(shell: Shell, call: Call, found: Arguments, bound: Bound) -> None:
    state = shell.state
    state.behind_status = success_of(shell.engine, call.site, call.argv)
    shell.engine.bound |= dict.fromkeys(state.behind_status, found)
    if stops_on_error(shell, bound):
        state.found = state.found.with_success(*state.behind_status)


def _run_blocks(shell: Shell, bound: Bound) -> None:
    """A block given for a path is run for each input, as in `Rename-Item -NewName { ... }`."""
    for key, data in bound.values.items():
        piped = bound.get("input") or bound.get("path")
        if isinstance(data, Closure) and key in (*_PATHS, "name") and piped:
            bound.values[key] = _result_of(shell, data, one_of(*elements(piped)))
        elif key != "input":
            run_unattended(shell, data)


def _result_of(shell: Shell, closure: Closure, item: Data) -> Data:
    return shell.capture(lambda: call_with(shell, closure, item))


def _values(shell: Shell, cmdlet: str, key: str, bound: Bound, site: Site) -> list[Value]:
    data = bound.values[key]
    if key in _PATHS:
        paths = _files_among(
            shell, cmdlet, paths_in(shell, data, key == "path" and bound.has_wildcards), site
        )
        return _filtered(shell, paths, bound) if key == "path" else paths
    if all(isinstance(option, Flag) for option in options(data)) or key in ("recurse", "force", "append"):
        return [()] if bound.has(key) else []
    parts = [
        part
        for leaf in leaves(data)
        for part in (leaf.entries.values() if isinstance(leaf, Table) else [leaf])
    ]
    # A file's object in a form stands for the file.
    return [read_file(shell.engine.disk, (), text(p)) if isinstance(p, DiskItem) else text(p) for p in parts]


def _files_among(shell: Shell, cmdlet: str, paths: list[Value], site: Site) -> list[Value]:
    """A path on a drive such as `Env:` or `HKCU:` is no file."""
    files = []
    for path in paths:
        place = located(shell, path) if drive_of(shell.cwd) else path
        drive = drive_of(place)
        if not drive:
            files.append(path)
        elif drive == "registry" and cmdlet == "remove-item":
            shell.perform(
                [Operation("windows.delete-key", shown(place).rpartition("::")[2].replace(":", "", 1))], site
            )
        elif drive == "env" and cmdlet in ("remove-item", "clear-item"):
            variables.assign(shell, "env:" + shown(place)[4:].lstrip("/"), NULL)
    return files


def _filtered(shell: Shell, paths: list[Value], bound: Bound) -> list[Value]:
    """With `-Include` and its kin, only some of what the paths hold is meant."""
    if not any(bound.get(option) for option in ("filter", "include", "exclude")):
        return paths
    from cmdguard._analysis.languages.powershell.listings import filtered

    return [filtered(shell, path, bound) for path in paths]
