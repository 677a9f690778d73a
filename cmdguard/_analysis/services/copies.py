"""What a call copies or packs whole, and where the copy then lies."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.programs.invocation import is_remote
from cmdguard._core.model import UNKNOWN_NAME, File
from cmdguard._core.paths import absolute, under
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import literal, shown
from cmdguard._core.wildcards import escape

if TYPE_CHECKING:
    from cmdguard._analysis.services.settling import Settling
    from cmdguard._core.values import Value


class Copy(NamedTuple):
    """`cp -r notes /mnt/usb` has the source /app/notes, which lands in /mnt/usb/notes."""

    source: str
    landing: str  # On another host, as the call spells it. A part of it may be UNKNOWN_NAME.


def copies(call: Settling) -> list[Copy]:
    """Those that are whole if the call succeeds."""
    fields, operands, argv = call.run(), list(call.operands), call.started.call.argv
    if "partial" in fields or call.started.call.machine != "local" or not operands:
        return []
    if any(not word or word[0].kind not in ("text", "glob") for word in operands):
        return []  # It may be an option.
    if call.around.folder != call.started.call.cwd and list(argv[-len(operands) :]) != operands:
        return []  # tar's -C holds only for the names after it.
    destination = fields.get("archive") or fields.get("folder") or call.around.text(operands.pop())
    place = _place(call, destination)
    if place is None:
        return []
    disk = call.history.engine.disk
    sources = [path for word in operands if shown(word) != destination for path in _paths(call, word)]
    is_folder = bool(operands[1:]) or destination.endswith(("/", ":")) or disk.kind(place) == "folder"
    goes_inside = "archive" not in fields and is_folder and not call.option("no-target")
    spills = any(shown(word).endswith(("/", "/.")) or shown(word) == "." for word in operands)
    return [
        Copy(path, f"{place}/{os.path.basename(path)}" if goes_inside and not spills else place)
        for path in sources
        if "recursive" in fields or disk.facts.kind(path) == "file"
    ]


def _place(call: Settling, destination: str) -> str | None:
    if destination == "-":
        destination = _redirected_to(call)
    if not destination or destination.startswith(UNKNOWN_NAME):
        return None
    if is_remote(literal(destination)):
        return destination
    place = absolute(call.started.call.cwd, literal(destination))
    if place is None or place.startswith("/dev/"):
        return None
    # What `mktemp` has made may be deleted with no effect to show for it.
    return None if any(map(call.history.engine.disk.is_fresh, place.split("/"))) else place


def _redirected_to(call: Settling) -> str:
    """The file of `tar cz notes > notes.tgz`. Unlike one that takes the errors, it is made from others."""
    files = [
        effect.location.path
        for effect, site in call.history.engine.effects
        if type(effect) is File and effect.op == "overwrite" and effect.made_from
        if site.span == call.started.call.site.span
    ]
    return files[0] if len(files) == 1 else ""


def _paths(call: Settling, word: Value) -> list[str]:
    path = under(call.around.folder, word)
    if any(piece.kind not in ("text", "glob") for piece in path):
        return []
    if all(piece.kind == "text" for piece in path):
        return [os.path.normpath(shown(path))]
    pattern = "".join(piece.text if piece.kind == "glob" else escape(piece.text) for piece in path)
    try:
        return list(call.history.facts.glob(os.path.normpath(pattern)))
    except Unavailable:
        return []
