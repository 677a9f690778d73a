"""The cmdlets that work on the shell itself. `BUILTINS`, at the end, lists them."""

from __future__ import annotations

from cmdguard._analysis.engine.flow import Folder, cannot_fail, fewer, may_stray
from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.binding import Argument
from cmdguard._analysis.languages.powershell.blocks import call_block, call_with, run_text, run_unattended
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Closure,
    Data,
    DiskItem,
    Instance,
    Items,
    PathTest,
    String,
    collected,
    combinations,
    combined,
    elements,
    leaves,
    not_empty,
    one_of,
    options,
    plain,
    string,
    text,
    truth,
)
from cmdguard._analysis.languages.powershell.native import as_given, lines_of, note_code
from cmdguard._analysis.languages.powershell.paths import (
    drive_of,
    joined_path,
    leaf_of,
    located,
    parent_of,
    paths_in,
    spelled,
    temporary_file,
)
from cmdguard._analysis.languages.powershell.syntax import tree
from cmdguard._analysis.windows.environment import with_slashes
from cmdguard._analysis.windows.lines import split_line
from cmdguard._core.model import Access, Run, Site
from cmdguard._core.paths import absolute
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, contents, known, literal, shown, unknown_name

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.languages.powershell.binding import Bound
    from cmdguard._analysis.languages.powershell.shell import Shell
    from cmdguard._core.model import Site


# The current location. A move that fails is an error, and the script goes on where it was.


def set_location(shell: Shell, bound: Bound, site: Site) -> None:
    """With an empty path, it goes home."""
    here = shell.state.folders[0]
    places, strays = [], []
    for path in map(text, options(bound.get("path") or string("~"))):
        if may_stray(shell.engine, shell.context, path):
            strays.append(Folder(located(shell, literal("~")), here.doubt or site.text))
        if shown(path) in ("-", "+"):
            places.append(text(shell.state.variables.get("<previous>") or shell.unknown("$PWD", False)))
        else:
            places.append(located(shell, not_empty(path) or literal("~")))
    shell.state.variables["<previous>"] = DiskItem(here.path)
    folders = [Folder(place, here.doubt) for place in places] + strays
    is_sure = all(cannot_fail(shell.engine, shell.here(), place) for place in places)
    if not (is_sure or stops_on_error(shell, bound)):
        folders.append(Folder(here.path, here.doubt or site.text, stayed=True))
    shell.state.folders = fewer(folders)


def stops_on_error(shell: Shell, bound: Bound) -> bool:
    action = bound.word("erroraction") or variables.preference(shell, "erroractionpreference")
    return action in ("stop", "1")


def push_location(shell: Shell, bound: Bound, site: Site) -> None:
    shell.state.stack += (shell.state.folders,)
    if bound.get("path"):
        set_location(shell, bound, site)


def pop_location(shell: Shell, bound: Bound, site: Site) -> None:
    state = shell.state
    if state.stack:
        doubt = state.folders[0].doubt
        state.folders = fewer([folder._replace(doubt=folder.doubt or doubt) for folder in state.stack[-1]])
        state.stack = state.stack[:-1]


def get_location(shell: Shell, bound: Bound, site: Site) -> None:
    shell.write(DiskItem(shell.cwd))


# Finding files, and building and testing their paths.


def get_childitem(shell: Shell, bound: Bound, site: Site) -> None:
    from cmdguard._analysis.languages.powershell.listings import listed

    shell.write(combined(lambda path: listed(shell, path, bound), bound.get("path") or NULL))


def get_item(shell: Shell, bound: Bound, site: Site) -> None:
    def entries(data: Data) -> Data:
        places = [located(shell, not_empty(path)) for path in paths_in(shell, data, bound.has_wildcards)]
        return collected([String(place) if drive_of(place) else DiskItem(place) for place in places])

    shell.write(combined(entries, bound.get("path") or NULL))


def join_path(shell: Shell, bound: Bound, site: Site) -> None:
    """It fails on an empty parent, but takes an empty child."""

    def join(parents: Data, *children: Data) -> Data:
        names = [text(leaf) for child in children for leaf in leaves(child)]
        paths = [joined_path(not_empty(text(parent)), *names) for parent in leaves(parents) if text(parent)]
        return collected(map(String, paths))

    parts = [bound.get(name) or NULL for name in ("path", "child", "more")]
    shell.write(combined(join, *parts, *bound.rest))


def split_path(shell: Shell, bound: Bound, site: Site) -> None:
    def part(path: Value) -> Value:
        if bound.has("part"):
            return unknown_name(shown(path))
        return leaf_of(path) if bound.has("leaf") else parent_of(shell, path)

    def parts(data: Data) -> Data:
        return collected([String(part(text(leaf))) for leaf in leaves(data)])

    shell.write(combined(parts, bound.get("path") or NULL))


def test_path(shell: Shell, bound: Bound, site: Site) -> None:
    paths = paths_in(shell, bound.get("path") or NULL, wildcards=False)
    answer = PathTest(shell.unknown("Test-Path").value)
    answer.kind = bound.word("type")
    if len(paths) == 1 and (answer.kind in ("leaf", "container", "any") or not bound.get("type")):
        answer.path = known(located(shell, paths[0])) or ""
    shell.write(answer)


def new_temporaryfile(shell: Shell, bound: Bound, site: Site) -> None:
    shell.write(temporary_file(shell))


# Passing objects on: all of them, some, or something made from each.


def write_output(shell: Shell, bound: Bound, site: Site) -> None:
    for data in (bound.get("input") or NULL, *bound.rest):
        shell.write(data)


def out_string(shell: Shell, bound: Bound, site: Site) -> None:
    shell.write(combined(lambda data: String(text(data, "\n")), bound.get("input") or NULL))


def select_object(shell: Shell, bound: Bound, site: Site) -> None:
    """An object with fewer properties still names its file, so it is passed on whole."""
    data = bound.get("input") or NULL
    run_unattended(shell, bound.get("property") or NULL)
    if bound.get("some"):
        data = _some_of(data)
    if name := bound.word("expand"):
        from cmdguard._analysis.languages.powershell.members import property_of

        data = property_of(shell, data, name, site.text)
    shell.write(data)


def _some_of(data: Data) -> Data:
    if not any(isinstance(leaf, String) and leaf.value and leaf.value[0].listing for leaf in leaves(data)):
        return data
    from cmdguard._analysis.languages.powershell.listings import MAYBE, narrowed

    return narrowed(data, MAYBE)


def _call_for_each(shell: Shell, closure: Closure, data: Data) -> None:
    shell.for_each(data, "_", lambda item: call_with(shell, closure, item), keeps_output=True)


def foreach_object(shell: Shell, bound: Bound, site: Site) -> None:
    data, process = bound.get("input") or NULL, bound.get("process") or NULL
    if name := plain(process) if isinstance(process, String) else None:
        from cmdguard._analysis.languages.powershell.members import member_by_name

        return shell.write(member_by_name(shell, data, name.lower(), bound.rest, site))
    first, last = (_closures(bound.get(name) or NULL) for name in ("begin", "end"))
    blocks = _closures(Items([process, *bound.rest]))
    if len(blocks) > 1 and len(options(process)) == 1:
        # Given by position: `% { begin } { process } { end }`.
        first, blocks, last = [*first, blocks[0]], blocks[1:2], [*blocks[2:], *last]
    for closure in first:
        call_with(shell, closure, NULL)
    for closure in blocks:
        _call_for_each(shell, closure, data)
    for closure in last:
        call_with(shell, closure, NULL)


def _closures(data: Data) -> list[Closure]:
    return [leaf for leaf in leaves(data) if isinstance(leaf, Closure)]


def where_object(shell: Shell, bound: Bound, site: Site) -> None:
    from cmdguard._analysis.languages.powershell.listings import comparison, narrowed

    data, condition = bound.get("input") or NULL, bound.get("condition") or NULL
    if isinstance(condition, Closure):
        return shell.write(those_where(shell, condition, data))
    # The operator, such as `-like`, is the one parameter that the grammar does not name.
    operator = bound.strays[0].lower() if bound.strays else ""
    shell.write(narrowed(data, comparison(bound.word("condition"), operator, bound.get("value") or NULL)))


def those_where(shell: Shell, condition: Closure, data: Data) -> Data:
    from cmdguard._analysis.languages.powershell.listings import is_listing, narrowed, test_of

    body, kept = condition.block.body, []
    for item in elements(data) if not shell.is_skimming else (one_of(*elements(data)),):
        if truth(_answer(shell, condition, item)) is False:
            continue
        if is_listing(item):
            item = narrowed(
                item, test_of(shell, tree.lone_expression(body[0]) if len(body) == 1 else None, "_")
            )
        kept.append(item)
    return Items(kept) if len(kept) != 1 else kept[0]


def _answer(shell: Shell, condition: Closure, item: Data) -> Data:
    return shell.capture(lambda: shell.repeating(lambda: call_with(shell, condition, item)))


# Variables, aliases and objects.


def set_variable(shell: Shell, bound: Bound, site: Site) -> None:
    scope = "script:" if bound.word("scope") not in ("", "local", "0") else ""
    for name in filter(None, map(plain, leaves(bound.get("name") or NULL))):
        variables.assign(shell, scope + name, bound.get("value") or bound.get("input") or NULL)


def set_alias(shell: Shell, bound: Bound, site: Site) -> None:
    variables.assign(shell, f"alias:{bound.word('name')}", bound.get("value") or NULL)


def new_object(shell: Shell, bound: Bound, site: Site) -> None:
    from cmdguard._analysis.languages.powershell.dotnet import construct

    arguments = leaves(bound.get("arguments") or NULL)
    shell.write(bound.get("property") or construct(shell, Instance(bound.word("type")), arguments))


# Running code and starting programs.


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


BUILTINS: dict[str, Callable[[Shell, Bound, Site], None]] = {
    "set-location": set_location,
    "push-location": push_location,
    "pop-location": pop_location,
    "get-location": get_location,
    "get-childitem": get_childitem,
    **dict.fromkeys(("get-item", "resolve-path", "convert-path"), get_item),
    "join-path": join_path,
    "split-path": split_path,
    "test-path": test_path,
    "new-temporaryfile": new_temporaryfile,
    "write-output": write_output,
    "out-string": out_string,
    **dict.fromkeys(("select-object", "sort-object"), select_object),
    "foreach-object": foreach_object,
    "where-object": where_object,
    **dict.fromkeys(("set-variable", "new-variable", "clear-variable", "remove-variable"), set_variable),
    **dict.fromkeys(("set-alias", "new-alias"), set_alias),
    "new-object": new_object,
    "invoke-expression": invoke_expression,
    "import-module": import_module,
    "invoke-command": invoke_command,
    **dict.fromkeys(("start-job", "start-threadjob"), start_job),
    "start-process": start_process,
}
