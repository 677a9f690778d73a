"""The cmdlets that pass objects on: all of them, some, or something made from each."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell.blocks import call_with, run_unattended
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    Closure,
    Data,
    Items,
    String,
    combined,
    elements,
    leaves,
    one_of,
    options,
    plain,
    text,
    truth,
)
from cmdguard._analysis.languages.powershell.syntax import tree
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import unlikely

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.binding import Bound
    from cmdguard._analysis.languages.powershell.shell import Shell
    from cmdguard._core.model import Site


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


sort_object = select_object


def _some_of(data: Data) -> Data:
    if not any(isinstance(leaf, String) and leaf.value and leaf.value[0].listing for leaf in leaves(data)):
        return data
    from cmdguard._analysis.languages.powershell.listings import MAYBE, narrowed

    return narrowed(data, MAYBE)


def for_each(shell: Shell, closure: Closure, data: Data) -> None:
    items = elements(data)
    if shell.is_skimming or not items:
        items = (one_of(*items) if items else String(unlikely("$_")),)
    for item in items:
        _call_for(shell, closure, item)


def _call_for(shell: Shell, closure: Closure, item: Data) -> None:
    if truth(item) is None:  # It may stand for no item at all.
        start = shell.fork()
        end = shell.branch(shell.fork(), lambda: call_with(shell, closure, item))
        start.output = end.output if end else start.output
        shell.join([start, end])
    else:
        call_with(shell, closure, item)


def foreach_object(shell: Shell, bound: Bound, site: Site) -> None:
    data, process = bound.get("input") or NULL, bound.get("process") or NULL
    if name := plain(process) if isinstance(process, String) else None:
        from cmdguard._analysis.languages.powershell.members import member_by_name

        return shell.write(member_by_name(shell, data, name.lower(), bound.rest, site))
    first, last = (_closures(bound.get(name) or NULL) for name in ("begin", "end"))
    blocks = _closures(Items([process, *bound.rest]))
    if (
        len(blocks) > 1 and len(options(process)) == 1
    ):  # Given by position: `% { begin } { process } { end }`.
        first, blocks, last = [*first, blocks[0]], blocks[1:2], [*blocks[2:], *last]
    for closure in first:
        call_with(shell, closure, NULL)
    for closure in blocks:
        for_each(shell, closure, data)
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
    return shell.capture(lambda: call_with(shell, condition, item))
