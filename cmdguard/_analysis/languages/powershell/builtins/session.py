"""The cmdlets that define variables, aliases and objects."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.data import NULL, Instance, leaves, plain
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.binding import Bound
    from cmdguard._analysis.languages.powershell.shell import Shell
    from cmdguard._core.model import Site


def set_variable(shell: Shell, bound: Bound, site: Site) -> None:
    scope = "script:" if bound.word("scope") not in ("", "local", "0") else ""
    for name in filter(None, map(plain, leaves(bound.get("name") or NULL))):
        variables.assign(shell, scope + name, bound.get("value") or bound.get("input") or NULL)


new_variable = clear_variable = remove_variable = set_variable


def set_alias(shell: Shell, bound: Bound, site: Site) -> None:
    variables.assign(shell, f"alias:{bound.word('name')}", bound.get("value") or NULL)


new_alias = set_alias


def new_object(shell: Shell, bound: Bound, site: Site) -> None:
    from cmdguard._analysis.languages.powershell.dotnet import construct

    arguments = leaves(bound.get("arguments") or NULL)
    shell.write(bound.get("property") or construct(shell, Instance(bound.word("type")), arguments))
