"""Operators, casts and indexes. Text is followed exactly; arithmetic is not."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Data,
    DiskItem,
    Flag,
    Instance,
    Items,
    String,
    Table,
    collected,
    combined,
    elements,
    one_of,
    plain,
    text,
    truth,
)
from cmdguard._analysis.languages.powershell.paths import located
from cmdguard._analysis.languages.powershell.syntax import tree
from cmdguard._core.limits import MAX_VALUE_LENGTH
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, compact, is_certain, literal, replaced, shown, unknown_name

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.shell import Shell

_A_NUMBER = String(unknown_name("a number"), is_number=True)
_ARITHMETIC = ("-", "/", "%", "-band", "-bor", "-bxor", "-shl", "-shr", "..")
_NUMBER_TYPES = ("int", "int32", "int64", "long", "double", "decimal", "byte", "datetime", "guid")
_SAME_TYPES = (
    "string",
    "pscustomobject",
    "ordered",
    "hashtable",
    "array",
    "object",
    "psobject",
    "scriptblock",
)
_REGEX_SIGNS = ".^$*+?()[]{}|"


def operate(shell: Shell, node: tree.Cast | tree.Index | tree.Unary | tree.Binary) -> Data:
    if isinstance(node, tree.Cast):
        return _cast(shell, node)
    if isinstance(node, tree.Unary):
        return _unary(shell, node)
    source = shell.source(node.start, node.end)
    if isinstance(node, tree.Index):
        operands = shell.evaluate(node.target), shell.evaluate(node.position)
        return combined(lambda target, position: _index(shell, target, plain(position), source), *operands)
    return binary(shell, node.operator, shell.evaluate(node.left), shell.evaluate(node.right), source)


def _cast(shell: Shell, node: tree.Cast) -> Data:
    name, data = Instance(node.type.name).name, shell.evaluate(node.operand)
    if name == "void":
        return NULL
    if name == "ref" and isinstance(node.operand, tree.Variable):
        variables.update(shell, node.operand.name, shell.unknown(f"${node.operand.name}"))
    elif name in ("io.fileinfo", "io.directoryinfo"):
        return combined(lambda each: DiskItem(located(shell, text(each))), data)
    elif name in _SAME_TYPES or name.endswith("]") or name.startswith("collections."):
        return data
    shell.engine.has_unlisted_writes |= (
        "." in name
    )  # A cast may construct, and a StreamWriter empties its file.
    return _A_NUMBER if name in _NUMBER_TYPES else shell.derived(f"[{node.type.name}]", data)


def _unary(shell: Shell, node: tree.Unary) -> Data:
    data = shell.evaluate(node.operand)
    if node.operator in ("-not", "!"):
        holds = truth(data)
        return shell.unknown("a condition") if holds is None else Flag(not holds)
    if node.operator in ("++", "--"):
        if isinstance(node.operand, tree.Variable):
            variables.assign(shell, node.operand.name, _A_NUMBER)
        return _A_NUMBER
    if node.operator == "-join":
        return combined(lambda each: String(text(each, "")), data)
    if node.operator == "-" and isinstance(data, String) and data.is_number and is_certain(data.value):
        return String(literal("-" + shown(data.value)), is_number=True)
    return shell.derived(node.operator, data) if node.operator.endswith("split") else _A_NUMBER


def _index(shell: Shell, target: Data, key: str | None, source: str) -> Data:
    if isinstance(target, Table):
        if key is None or "" in target.entries:
            return one_of(*target.entries.values()) if target.entries else shell.unknown(source)
        return target.entries.get(key.lower()) or shell.unknown(source)
    if isinstance(target, Items) and target.items:
        # An unknown among the items may be any number of them.
        is_settled = all(truth(item) is not None for item in target.items)
        if is_settled and key and len(key) < 9 and key.removeprefix("-").isdecimal():
            return target.items[int(key)] if -len(target.items) <= int(key) < len(target.items) else NULL
        return one_of(*target.items)
    return target if isinstance(target, DiskItem) else shell.derived(source, target)


def binary(shell: Shell, operator: str, left: Data, right: Data, source: str) -> Data:
    def one(left: Data, right: Data) -> Data:
        result = _binary(operator, left, right)
        shell.charge(left.size + right.size + (result or NULL).size)
        return result or shell.derived(source, left, right)

    return combined(one, left, right)


def _binary(operator: str, left: Data, right: Data) -> Data | None:
    is_number = isinstance(left, String) and left.is_number
    if operator in _ARITHMETIC or (is_number and operator in ("+", "*")):
        return _A_NUMBER
    if operator == "+":
        if isinstance(left, Table) and isinstance(right, Table):
            return Table(left.entries | right.entries)
        if isinstance(left, Items):
            return Items(left.items + elements(right))
        return String(compact(text(left) + text(right)))
    if operator == "??":
        return right if left == NULL else left if plain(left) is not None else one_of(_present(left), right)
    if operator in ("-and", "-or"):
        truths, decisive = (truth(left), truth(right)), operator == "-or"
        return Flag(decisive) if decisive in truths else None if None in truths else Flag(not decisive)
    if operator == "-f":
        return _formatted(text(left), elements(right))
    if operator == "-join" and (separator := plain(right)) is not None:
        return String(text(left, separator)) if len(separator) * left.size < MAX_VALUE_LENGTH else None
    if operator in ("-eq", "-ne", "-ieq", "-ine") and not isinstance(left, Items):
        return _compared(left, right, wanted=operator.endswith("eq"))
    if operator.endswith(("replace", "split")):
        return _by_pattern(operator, left, elements(right))
    return None


def _present(data: Data) -> Data:
    if isinstance(data, String):
        return type(data)(tuple([piece._replace(may_be_empty=False) for piece in data.value]))
    return data


def _compared(left: Data, right: Data, wanted: bool) -> Flag | None:
    """Only two texts, or two flags: anything else would be converted first."""
    one, other = plain(left), plain(right)
    is_alike = type(left) is type(right) and not (isinstance(left, String) and left.is_number)
    return (
        None
        if one is None or other is None or not is_alike
        else Flag((one.lower() == other.lower()) == wanted)
    )


def _formatted(form: Value, arguments: tuple[Data, ...]) -> Data | None:
    for index, argument in enumerate(arguments[:10]):
        if len(shown(form)) * argument.size > MAX_VALUE_LENGTH:
            return None
        form = replaced(form, f"{{{index}}}", text(argument))
    return None if any(piece.kind == "text" and "{" in piece.text for piece in form) else String(form)


def literal_pattern(pattern: str) -> str | None:
    """The text that a regular expression matches, if it has no more to it than that."""
    found, escaped = [], False
    for character in pattern:
        if character.isalnum() if escaped else character in _REGEX_SIGNS:
            return None
        escaped = character == "\\" and not escaped
        if not escaped:
            found.append(character)
    return "".join(found)


def _by_pattern(operator: str, left: Data, arguments: tuple[Data, ...]) -> Data | None:
    """`-replace` and `-split` ignore letter case, so only a pattern without letters is followed."""
    old = literal_pattern(plain(arguments[0]) or "") if arguments else None
    whole = plain(left) if isinstance(left, String) else None
    if not old or whole is None or old.lower() != old.upper():
        return None
    if operator.endswith("split"):
        return (
            collected([String(literal(part)) for part in whole.split(old)]) if len(arguments) == 1 else None
        )
    return substituted(whole, old, plain(arguments[1]) if arguments[1:] else "")


def substituted(whole: str, old: str, new: str | None) -> Data | None:
    if new is None or len(new) * whole.count(old) > MAX_VALUE_LENGTH:
        return None
    return String(literal(whole.replace(old, new)))
