"""The current location. A move that fails is an error, and the script goes on where it was."""

from __future__ import annotations

from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.data import Entry, not_empty, options, string, text
from cmdguard._analysis.languages.powershell.paths import located
from cmdguard._analysis.languages.powershell.state import Folder, fewer
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, known, literal, maybe_empty, shown
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.binding import Bound
    from cmdguard._analysis.languages.powershell.shell import Shell
    from cmdguard._core.model import Site


def set_location(shell: Shell, bound: Bound, site: Site) -> None:
    """With an empty path, it goes home."""
    here = shell.state.folders[0]
    places, strays = [], []
    for path in map(text, options(bound.get("path") or string("~"))):
        if path and maybe_empty(path) and not (shell.context.followed or shell.engine.is_lint):
            strays.append(Folder(located(shell, literal("~")), here.doubt or site.text))
        if shown(path) in ("-", "+"):
            places.append(text(shell.state.variables.get("<previous>") or shell.unknown("$PWD", False)))
        else:
            places.append(located(shell, not_empty(path) or literal("~")))
    shell.state.variables["<previous>"] = Entry(here.path)
    folders = [Folder(place, here.doubt) for place in places] + strays
    action = bound.word("erroraction") or variables.preference(shell, "erroractionpreference")
    if action not in ("stop", "1") and not all(_is_there(shell, place) for place in places):
        folders.append(Folder(here.path, here.doubt or site.text, stayed=True))
    shell.state.folders = fewer(folders)


def _is_there(shell: Shell, place: Value) -> bool:
    """Whether the move cannot fail. In a followed script only what is known to happen counts."""
    folder, disk = known(place), shell.engine.disk
    if folder is None:
        return shell.context.followed
    if folder == shell.state.present or is_within(known(shell.cwd) or "", folder) or disk.is_fresh(folder):
        return True
    return shell.context.followed and disk.kind(folder) == "folder"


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
    shell.write(Entry(shell.cwd))
