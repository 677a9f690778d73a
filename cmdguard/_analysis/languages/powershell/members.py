"""Properties and methods: of strings, arrays, tables, files and script blocks."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell import dotnet, variables
from cmdguard._analysis.languages.powershell.binding import Argument
from cmdguard._analysis.languages.powershell.blocks import call_block, call_with, run_text, run_unattended
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    BlockText,
    Closure,
    Data,
    DiskItem,
    Instance,
    Items,
    String,
    Table,
    collected,
    combined,
    elements,
    leaves,
    one_of,
    plain,
    string,
    text,
    truth,
)
from cmdguard._analysis.languages.powershell.operators import substituted
from cmdguard._analysis.languages.powershell.paths import leaf_of, located, parent_of
from cmdguard._analysis.languages.powershell.syntax import tree
from cmdguard._core.model import Access, Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import is_certain, literal, shown, unknown_name

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.shell import Shell

_WHOLE_PATHS = ("fullname", "path", "providerpath", "pspath")
_PARENTS = ("parent", "directory", "directoryname", "psparentpath")
_NAMES = ("basename", "extension", "length", "count", "id", "guid", "ticks", "year", "month", "day")
_ADDERS = ("add", "addrange", "push", "enqueue", "insert")
_PURE = """tostring trim trimstart trimend tolower toupper split join substring contains startswith endswith
    indexof padleft padright round combine exists isnullorempty readalltext readalllines""".split()
_TRIMMERS = {"trim": str.strip, "trimstart": str.lstrip, "trimend": str.rstrip}


def member(shell: Shell, node: tree.Member) -> Data:
    target, name = shell.evaluate(node.target), (plain(shell.evaluate(node.name)) or "").lower()
    site = shell.code.site(node.start, node.end)
    if node.arguments is None:
        return property_of(shell, target, name, shell.source(node.start, node.end))
    arguments = [shell.evaluate(argument) for argument in node.arguments]
    shell.mention(arguments)
    if name in _ADDERS and isinstance(node.target, tree.Variable) and arguments:
        variables.update(shell, node.target.name, combined(lambda each: _extended(each, arguments), target))
        return NULL
    return combined(lambda each, *given: _method(shell, each, name, list(given), site), target, *arguments)


def member_by_name(shell: Shell, target: Data, name: str, arguments: list[Data], site: Site) -> Data:
    """`ForEach-Object Delete` and `ForEach-Object FullName`."""
    if name == "delete" or arguments:
        return combined(lambda each: _method(shell, each, name, arguments, site), target)
    shell.engine.has_unlisted_writes |= name not in ("name", *_WHOLE_PATHS, *_NAMES, *_PURE)
    return property_of(shell, target, name, site.text)


def _extended(holder: Data, arguments: list[Data]) -> Data:
    if isinstance(holder, Table):
        return Table(holder.entries | {(plain(arguments[0]) or "").lower(): arguments[-1]})
    return Items(holder.items + elements(arguments[-1])) if isinstance(holder, Items) else holder


def property_of(shell: Shell, target: Data, name: str, source: str) -> Data:
    def one(each: Data) -> Data:
        if isinstance(each, Table) and name in each.entries and name:
            return each.entries[name]
        if name in _NAMES:
            return String(unknown_name(source), is_number=name in ("length", "count"))
        if isinstance(each, Items) and each.items:
            return collected([combined(one, item) for item in each.items])
        if isinstance(each, Table) and name in ("keys", "values") and "" not in each.entries:
            return Items(list(map(string, each.entries) if name == "keys" else each.entries.values()))
        if isinstance(each, Instance):
            return dotnet.static_property(shell, each, name, source)
        return (_of_entry(shell, each, name) if isinstance(each, DiskItem) else None) or shell.derived(
            source, each
        )

    return combined(one, target)


def _of_entry(shell: Shell, entry: DiskItem, name: str) -> Data | None:
    if name in _WHOLE_PATHS:
        return entry
    if name in _PARENTS:
        return DiskItem(parent_of(shell, entry.value))
    if name in ("name", "pschildname"):
        listing = entry.value[0].listing if entry.value else None
        # Where the current folder was listed, a name leads to the file as its whole path does.
        return entry if listing and listing.root == shell.cwd else String(leaf_of(entry.value))
    return None


def _method(shell: Shell, target: Data, name: str, arguments: list[Data], site: Site) -> Data:
    shell.engine.budget.spend(1)
    if name in ("foreach", "where") and arguments and isinstance(block := arguments[0], Closure):
        return _over_items(shell, target, name, block)
    if isinstance(target, Closure) and name.startswith("invoke"):
        given = [Argument("", argument) for argument in arguments]
        return shell.capture(lambda: call_block(shell, target, given))
    if isinstance(target, Closure):
        return String(text(target)) if name == "tostring" else target
    if name == "invokescript" or (name == "invoke" and isinstance(target, BlockText)):
        code = text(arguments[0] if name == "invokescript" and arguments else target)
        return shell.capture(lambda: run_text(shell, code, name, site))
    if isinstance(target, Items) and name in ("delete", "trim", "tostring", "replace"):
        return collected([_method(shell, leaf, name, arguments, site) for leaf in leaves(target)])
    if isinstance(target, DiskItem) and name in ("delete", "moveto", "copyto"):
        return _on_file(shell, target, name, arguments, site)
    run_unattended(shell, Items(arguments))
    result = dotnet.call(shell, target, name, arguments, site)
    if result is None and isinstance(target, String):
        result = _of_string(target, name, [plain(argument) for argument in arguments])
    shell.engine.has_unlisted_writes |= name not in _PURE
    return result or shell.derived(site.text[:80], target, *arguments)


def _over_items(shell: Shell, target: Data, name: str, block: Closure) -> Data:
    from cmdguard._analysis.languages.powershell.listings import narrowed, test_of

    item = one_of(*elements(target))
    results = shell.capture(lambda: shell.repeating(lambda: call_with(shell, block, item)))
    if name == "foreach":
        return results
    body = block.block.body
    return narrowed(target, test_of(shell, tree.lone_expression(body[0]) if len(body) == 1 else None, "_"))


def _on_file(shell: Shell, entry: DiskItem, name: str, arguments: list[Data], site: Site) -> Data:
    if name == "delete":
        is_recursive = bool(arguments) and truth(arguments[0]) is not False
        shell.perform([Access("delete", entry.value, "tree" if is_recursive else "entry")], site)
    elif arguments:
        place = DiskItem(located(shell, text(arguments[0])))
        dotnet.call(shell, Instance("io.file"), name.removesuffix("to"), [entry, place], site)
    return NULL


def _of_string(target: String, name: str, arguments: list[str | None]) -> Data | None:
    value = target.value
    if name == "tostring":
        is_name = len(value) == 1 and "name" in value[0].traits
        return target if not arguments or is_name else None
    if not is_certain(value):
        # What is trimmed off an unknown path, or swapped between its separators, leads to the same place.
        is_swap = name == "replace" and set(arguments) <= {"/", "\\"}
        is_name = len(value) == 1 and "name" in value[0].traits and name in ("substring", "replace")
        return target if name in _TRIMMERS or is_swap or is_name else None
    whole, given = shown(value), [argument for argument in arguments if argument is not None]
    if len(given) < len(arguments):
        return None
    if name in _TRIMMERS:
        return string(_TRIMMERS[name](whole, "".join(given) or None))
    if name in ("tolower", "toupper", "tolowerinvariant", "toupperinvariant"):
        return string(whole.lower() if "lower" in name else whole.upper())
    if name == "replace" and len(given) == 2 and given[0]:
        return substituted(whole, given[0], given[1])
    if name == "split" and len(given) == 1 and given[0]:
        return Items([String(literal(part)) for part in whole.split(given[0])])
    return None
