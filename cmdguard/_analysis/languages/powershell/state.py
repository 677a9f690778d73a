"""What PowerShell knows at one point of a script, and how the ends of two branches are merged."""

from __future__ import annotations

from cmdguard._analysis.engine.context import Found
from cmdguard._analysis.engine.flow import Folder, fewer
from cmdguard._analysis.languages.powershell.data import Data, String, one_of, options, text
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Value, unknown

if TYPE_CHECKING:
    from collections.abc import Iterable


class Exports(NamedTuple):
    """The environment, with its names in upper case. It is replaced, never changed."""

    held: dict[str, Data]

    def variables(self) -> dict[str, Value]:
        found = {name: text(options(data)[-1]) for name, data in self.held.items()}
        return {name: value for name, value in found.items() if value}


class State:
    def __init__(self, folders: tuple[Folder, ...], exports: Exports, found: Found) -> None:
        self.folders, self.exports, self.found = folders, exports, found
        self.variables: dict[str, Data] = {}  # By their names in lower case, with `function:f` and `alias:a`.
        self.stack: tuple[tuple[Folder, ...], ...] = ()
        self.output: Data | None = None  # None where nothing reads it.
        # The calls that have succeeded if `$?` is true, and if `$LASTEXITCODE` is 0.
        self.behind_status: tuple[str, ...] = ()
        self.behind_exit_code: tuple[str, ...] = ()

    def copy(self) -> State:
        other = State(self.folders, self.exports, self.found)
        vars(other).update(vars(self), variables=dict(self.variables))
        return other

    def after_success(self) -> State:
        other = self.copy()
        other.folders = tuple([folder for folder in self.folders if not folder.stayed]) or self.folders
        other.found = self.found.with_success(*self.behind_status)
        return other


def merge(states: Iterable[State | None]) -> State | None:
    """None stands for a path that has ended."""
    merged = None
    for state in filter(None, states):
        merged = state if merged is None else _merge_two(merged, state)
    return merged


def _merge_two(first: State, second: State) -> State:
    exports = Exports(_merge_variables(first.exports.held, second.exports.held))
    merged = State(fewer(first.folders + second.folders), exports, first.found.merged(second.found))
    merged.variables = _merge_variables(first.variables, second.variables)
    if first.behind_status == second.behind_status:
        merged.behind_status = first.behind_status
    if first.behind_exit_code == second.behind_exit_code:
        merged.behind_exit_code = first.behind_exit_code
    merged.stack = max(first.stack, second.stack, key=len)
    if len(first.stack) == len(second.stack) and first.stack != second.stack:
        merged.stack = tuple([fewer(a + b) for a, b in zip(first.stack, second.stack, strict=True)])
    if first.output is not None and second.output is not None:
        merged.output = one_of(first.output, second.output)
    return merged


def _merge_variables(first: dict[str, Data], second: dict[str, Data]) -> dict[str, Data]:
    merged = first | second
    for name, data in merged.items():
        left, right = first.get(name), second.get(name)
        if left is not right and left is not None and right is not None:
            merged[name] = one_of(left, right)
        elif left is not right and ":" not in name:
            merged[name] = one_of(String(unknown(f"${name}", traits=("unassigned",))), data)
    return merged


def differs(state: State, earlier: State) -> bool:
    return (state.variables, state.exports, state.folders) != (
        earlier.variables,
        earlier.exports,
        earlier.folders,
    )
