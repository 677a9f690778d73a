"""From a path as a program is told it to the locations that rules judge."""

from __future__ import annotations

from cmdguard._analysis.engine.emptiness import NOT_THE_AGENTS, emptied
from cmdguard._analysis.engine.flow import is_removed
from cmdguard._core.limits import MAX_LISTED_NAMES
from cmdguard._core.model import ACTS_ON_LINKS, PLAINLY, UNKNOWN_NAME, Access, File, Location, Manner, Site
from cmdguard._core.paths import absolute, under
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Piece,
    Search,
    Several,
    Value,
    comes_from,
    compact,
    is_certain,
    literal,
    of_a_script,
    paths_behind,
    shown,
    traits_of,
    unknown,
    unknown_name,
)
from cmdguard._core.wildcards import escape, is_within

if TYPE_CHECKING:
    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Context

_WRITES = ("overwrite", "append", "edit")
_MOVED, _FILTERED = Manner(selection="moved"), Manner(selection="filtered")
_MAX_PATH = 4096
_BACKUP_SUFFIXES = (".bak", ".backup", ".orig", ".old", ".save", "~")


def touch(engine: Engine, context: Context, access: Access, site: Site) -> None:
    """The access's path is absolute, or starts with an unknown."""
    path, search = access.path, None
    if not path:
        return
    engine.has_unlisted_writes |= access.op not in ("read", "upload") and not is_certain(path)
    if access.op == "delete" and _is_list(path):
        if (names := _listed_in_file(engine, path)) is not None:
            for name in names:
                touch(engine, context, access._replace(path=under(context.cwd, literal(name))), site)
            return
        access = access._replace(manner=Manner(selection="list"))
    if (listing := path[0].listing) is not None:
        from cmdguard._analysis.facts.searches import reads_files

        if reads_files(listing.filter.test) and access.op not in ("delete", "shred", "discard"):
            return  # `grep -rl old | xargs sed -i` is everyday work, and no reason to read every file.
        path, search = listing.root, listing.filter
        if access.path[1:]:
            # `"$found"/build` is no longer what the search selected, only something below its root.
            path, search = path + literal("/") + unknown_name(shown(access.path[:1])) + access.path[1:], None
    if search and access.op in ("delete", "shred", "move", "permissions"):
        from cmdguard._analysis.facts.searches import whole_extent

        if extent := whole_extent(search, recursive=access.extent != "entry" and access.op != "permissions"):
            access, search = access._replace(extent=extent), None

    if access.op != "read":
        engine.budget.spend_on_change()
    for location in _locations(engine, context, access, path, search):
        if access.op in ("delete", "shred") and location.machine == "local":
            for former in _moved_there(engine, location):
                is_folder = engine.disk.facts.kind(former) == "folder" and location.extent != "entry"
                moved = Location(former, "tree" if is_folder else "entry")
                engine.emit(File(access.op, _as_on_disk(engine, moved), _MOVED), site, context.doubt)
        if not (_is_beyond_knowing(access, path, location) or _is_cleaning_up(engine, access, location)):
            for op, manner in _meanings(engine, context, access, location):
                touched = location if op == "read" else _as_on_disk(engine, location)
                made_from = tuple(paths_behind(access.content)) if access.content else ()
                engine.emit(File(op, touched, manner, "", "", made_from), site, context.doubt)
    if engine.is_lint:
        _look_for_hazards(engine, context, access._replace(path=path), search, site)
    elif access.op == "delete" and access.extent != "entry" and not search:
        _suppose_empty(engine, context, access, site)
    if access.op in _WRITES and not search and not context.doubt:
        place = absolute((), path)
        if place and access.op == "edit" and not access.content:
            # The old text remains the best guess at what the file holds.
            text, *others = engine.disk.versions(place)
            edited = tuple(piece._replace(traits=piece.traits | {"edited"}) for piece in text)
            engine.disk.write(place, edited, append=False, certain=not others)
        elif place:
            content = unknown(place) if access.content is None else access.content
            content = of_a_script(content) if context.followed else content
            engine.disk.write(place, content, append=access.op == "append", certain=not context.branches)


def _is_beyond_knowing(access: Access, path: Value, location: Location) -> bool:
    """A followed script's own unknowns stop nothing: its `"$clone/.git"` is not taken for the project's."""
    if location.path == UNKNOWN_NAME:
        return bool(traits_of(path) & {*NOT_THE_AGENTS, "unassigned"})
    is_change = access.op not in ("read", "upload")
    return is_change and location.path.startswith(UNKNOWN_NAME) and "script" in path[0].traits


def _is_cleaning_up(engine: Engine, access: Access, location: Location) -> bool:
    """What `mktemp` has just made is the command's own, wherever it lies."""
    return access.op == "delete" and any(map(engine.disk.is_fresh, location.path.split("/")))


def _as_on_disk(engine: Engine, location: Location) -> Location:
    """Where the disk ignores letter case, `SRC` is the `src` that git and the checkpoints know."""
    if location.machine != "local" or not location.path.startswith("/"):
        return location
    spelling = engine.disk.facts.spelling
    return location._replace(
        path=spelling(location.path), pattern=location.pattern and spelling(location.pattern)
    )


def _is_list(path: Value) -> bool:
    """Whether the word is all that a program printed or a file holds."""
    is_output = path[0].kind == "contents" or (path[0].kind == "unknown" and path[0].text.startswith("$("))
    return isinstance(path, Several) and len(path) == 1 and is_output


def _listed_in_file(engine: Engine, path: Value) -> list[str] | None:
    text = engine.disk.text(path[0].text) if path[0].kind == "contents" else None
    return text.split() if text and len(text.split()) <= MAX_LISTED_NAMES else None


def _moved_there(engine: Engine, location: Location) -> list[str]:
    """What `mv` has put at or below the location is still on the disk under its old name."""
    disk = engine.disk
    former = (
        disk.former_path(location.path, follow=location.follow, link=False) if not location.pattern else None
    )
    below = disk.moved_into(location.path) if location.extent != "entry" and not location.filter else []
    return [former, *below] if former else below


def _meanings(
    engine: Engine, context: Context, access: Access, location: Location
) -> list[tuple[str, Manner]]:
    """What a write amounts to can hang on what is written, and on what the command has found out."""
    if access.op == "overwrite" and location.path in context.found.absent:
        return [("overwrite", Manner(is_new=True))]
    if access.manner.content == "unpacked" and is_removed(engine, location.path):
        return [(access.op, access.manner._replace(is_new=True))]
    if access.op == "overwrite" and access.content is not None:
        if not access.content:
            return [("overwrite", Manner(content="empty"))]
        if comes_from(access.content, "committed"):  # git show HEAD:file > file
            return [("overwrite", Manner(content="restored")), ("discard", Manner(version="file"))]
        if access.manner.content != "link" and (nature := _nature(access.content, location.path)):
            return [("overwrite", Manner(content=nature, is_edit=access.manner.is_edit))]
    return [(access.op, access.manner)]


def _nature(content: Value, path: str) -> str:
    """How a file's new text was come by, where that was not by hand."""
    if len(content) == 1 and content[0].kind == "contents" and "edited" not in content[0].traits:
        copy, name = os.path.basename(content[0].text), os.path.basename(path)
        is_backup = copy.startswith(name) and copy[len(name) :] in _BACKUP_SUFFIXES
        return "restored" if content[0].text == path or is_backup else ""
    printed = [piece for piece in content if piece.text.strip()]
    return "generated" if printed and all("generated" in piece.traits for piece in printed) else ""


def _look_for_hazards(
    engine: Engine, context: Context, access: Access, search: Search | None, site: Site
) -> None:
    from cmdguard._analysis.engine import hazards

    if access.op not in ("delete", "move", "permissions") or (access.extent == "entry" and not search):
        return
    for supposed, culprit in hazards.if_empty(access, search, context.cwd):
        for location in _locations(engine, context, supposed, supposed.path, None):
            manner = _FILTERED if search else PLAINLY
            engine.emit(File(access.op, location, manner, "empty-variable", culprit), site, context.doubt)
    if search and access.op == "delete" and hazards.sweeps(search):
        for location in _locations(engine, context, access._replace(extent="contents"), access.path, None):
            engine.emit(File("delete", location, _FILTERED), site, context.doubt)
    if engine.calls and engine.calls[-1].site == site:
        for slip in hazards.slips(access, engine.calls[-1], context):
            engine.emit(slip, site, context.doubt)


def _suppose_empty(engine: Engine, context: Context, access: Access, site: Site) -> None:
    """A variable that a followed script leaves to its environment is unlikely to be empty."""
    may_be_empty = [piece for piece in access.path if piece.may_be_empty]
    suspects = [piece for piece in may_be_empty if not piece.traits & NOT_THE_AGENTS]
    suspects += filter(_is_never_set, may_be_empty)
    for rest, culprit in emptied(access.path, context.cwd, suspects, _is_never_set):
        if rest:
            for location in _locations(engine, context, access, rest, None):
                effect = File("delete", _as_on_disk(engine, location), PLAINLY, "empty-variable", culprit)
                engine.emit(effect, site, context.doubt)


def _is_never_set(piece: Piece) -> bool:
    return piece.traits == {"script", "environment"} and piece.text.strip("$(){}.").isidentifier()


def _locations(
    engine: Engine, context: Context, access: Access, path: Value, search: Search | None
) -> list[Location]:
    machine, disk = context.machine, engine.disk
    written = _spelled(path)[:_MAX_PATH]
    for inside, outside in sorted(context.mounts, reverse=True):
        if is_within(_normal(written), inside):
            below = _normal(written)[len(inside.rstrip("/")) :]
            kind = path[-1].kind if path[-1].kind == "glob" else "text"
            path = compact((*outside, Piece(kind, below)))
            written, machine = _spelled(path), "local"
            break
    follow = access.op not in ACTS_ON_LINKS or written.endswith(("/", "/.")) or access.extent == "contents"
    follow &= access.manner.content != "link"  # `ln -sf` replaces a link, and leaves what it led to.
    place, extent, pattern = _normal(written), access.extent, ""
    if any(piece.kind == "glob" for piece in path):
        pattern = _normal("".join(p.text if p.kind == "glob" else escape(_spelled((p,))) for p in path))
        if written.endswith("/"):
            pattern += "/"
        while extent != "entry" and not search and os.path.basename(place) in ("*", "**"):
            place, extent, follow = os.path.dirname(place), "contents", True
    places = [place]
    if machine == "local" and place.startswith("/") and not pattern:
        if "/../" in written + "/":
            # `..` leads out of the folder that a link points to, not back to where the link is.
            head, _, tail = (written + "/").rpartition("/../")
            places.append(_normal(f"{disk.facts.resolve(head + '/..')}/{tail}"))
        if former := disk.former_path(place, follow=follow, link=True):
            places.append(former)
    locations = [Location(each, extent, pattern, search, follow, machine) for each in dict.fromkeys(places)]
    if machine == "local" and pattern and (linked := disk.former_path(pattern, follow=follow, link=True)):
        former = disk.former_path(place, follow=follow, link=True) or place
        locations.append(Location(former, extent, linked, search, follow, machine))
    return locations


def _spelled(path: Value) -> str:
    text = "".join([piece.text if piece.kind in ("text", "glob") else UNKNOWN_NAME for piece in path])
    while UNKNOWN_NAME * 2 in text:
        text = text.replace(UNKNOWN_NAME * 2, UNKNOWN_NAME)
    return text


def _normal(path: str) -> str:
    if path.startswith("/"):
        return os.path.normpath("/" + path.lstrip("/"))
    normal = os.path.normpath(path)
    return normal if normal.startswith(UNKNOWN_NAME) or UNKNOWN_NAME not in path else UNKNOWN_NAME
