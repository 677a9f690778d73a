"""Programs that copy, move and change files, where a grammar cannot say which operand is what."""

from __future__ import annotations

from cmdguard._analysis.programs.invocation import is_remote, read_file
from cmdguard._core.model import Manner, Run
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    derived,
    known,
    known_prefix,
    literal,
    paths_behind,
    shown,
    split_once,
    unknown_name,
    unlikely,
    word_pattern,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def _name(path: Value) -> Value:
    if path[-1].kind == "text" and ("/" in path[-1].text.rstrip("/") or len(path) == 1):
        return literal(os.path.basename(path[-1].text.rstrip("/")))
    return unknown_name(shown(path))


def _sources(invocation: Invocation, path: Value) -> list[Value]:
    """A glob's files, so that each can be followed to where it lands."""
    place = invocation.locate(path) if any(piece.kind == "glob" for piece in path) else None
    return list(map(literal, invocation.disk.facts.glob(place)[:200] if place else ())) or [path]


def _placements(invocation: Invocation) -> list[tuple[Value, Value]]:
    """Each source of cp, mv, ln or install, with the path that it gets."""
    operands = list(filter(None, invocation.operands))
    folder = invocation.last("target")
    if folder is None:
        if len(operands) < 2:
            return []
        *operands, folder = operands
        is_folder = len(operands) > 1 or shown(folder).endswith("/") or invocation.kind(folder) == "folder"
        if invocation.has("no-target") or not is_folder:
            return [(operands[0], folder)]
    sources = [source for operand in operands for source in _sources(invocation, operand)]
    return [(source, folder + literal("/") + _name(source)) for source in sources]


def _place(invocation: Invocation, source: Value, destination: Value, extent: str = "entry") -> None:
    if invocation.has("no-clobber") and invocation.kind(destination):
        return
    content = () if known(source) == "/dev/null" else invocation.content_of(source)
    extent = "tree" if invocation.kind(source) == "folder" else extent
    # `grep -v x file > new && mv new file` only edits the file.
    is_edit = invocation.locate(destination) in paths_behind(content)
    is_copy = len(content) == 1 and content[0].kind == "contents"
    manner = Manner(content="copied" if is_copy and not is_edit else "", is_edit=is_edit)
    invocation.access("overwrite", destination, extent, manner, content)


def copy(invocation: Invocation) -> None:
    if invocation.has("directories"):
        return
    for source, destination in _placements(invocation):
        invocation.access("read", source, "tree")
        _place(invocation, source, destination)


def move(invocation: Invocation) -> None:
    for source in invocation.operands if invocation.has("target") else invocation.operands[:-1]:
        if known(invocation.operands[-1]) == "/dev/null":
            invocation.access("delete", source, "tree" if known(source) else "entry")
        else:
            invocation.access("move", source, "tree", Manner(fate="kept"))
    for source, destination in _placements(invocation):
        _place(invocation, source, destination)
        if (origin := invocation.locate(source)) and (place := invocation.locate(destination)):
            invocation.disk.relocate(origin, place, link=False)


def link(invocation: Invocation) -> None:
    for source, destination in _placements(invocation):
        origin = invocation.locate(source)
        if invocation.has("symbolic") and (place := invocation.locate(destination)) and known(source):
            origin = os.path.normpath(os.path.join(os.path.dirname(place), shown(source)))
            invocation.disk.relocate(origin, place, link=True)
        # To run a link to an unknown program is no worse than to run that program.
        content = (
            read_file(invocation.disk, (), literal(origin)) if origin else unlikely(shown(source), source)
        )
        invocation.access(
            "overwrite" if invocation.has("force") else "create",
            destination,
            "entry",
            Manner(content="link"),
            content,
        )


def delete_matches(invocation: Invocation) -> None:
    """rimraf and its kin expand a glob that the shell was not given."""
    if invocation.has("dry-run"):
        return
    for path in invocation.operands:
        text = known(path)
        invocation.access("delete", word_pattern(text) if text else path, "tree")


def mkdir(invocation: Invocation) -> None:
    for place in filter(None, map(invocation.locate, invocation.operands)):
        invocation.disk.make_folder(place)


def sync(invocation: Invocation) -> None:
    """rsync and scp."""
    if len(invocation.operands) < 2 or invocation.has("dry-run") or not all(invocation.operands):
        return
    *sources, destination = invocation.operands
    for source in sources:
        spills = shown(source).endswith(("/", "/.")) or known(source) == "."
        landing = destination if spills else destination + literal("/") + _name(source)
        if is_remote(destination):
            invocation.send(() if is_remote(source) else invocation.read(source, "tree"))
        elif not spills and invocation.kind(source) != "folder":
            is_folder = invocation.kind(destination) == "folder" or shown(destination).endswith("/")
            _place(invocation, source, landing if is_folder else destination)
        elif not is_remote(source):
            invocation.access("create", landing, content=invocation.content_of(source))
        if invocation.has("delete") and is_remote(destination):
            path = split_once(landing, ":")[1] or literal(".")
            invocation.run(Run((literal("rm"), literal("-r"), literal("--"), path), machine="ssh"))
        elif invocation.has("delete") and invocation.kind(source) != "file":
            invocation.access("delete", landing, "contents")
        if invocation.has("remove-source") and not is_remote(source):
            invocation.access("move", source, "tree")


def dd(invocation: Invocation) -> None:
    operands = {
        known_prefix(word).partition("=")[0]: split_once(word, "=")[1] for word in invocation.operands
    }
    data = invocation.read(operands.get("if") or literal("-"))
    if output := operands.get("of"):
        op = "edit" if "notrunc" in shown(operands.get("conv") or ()) else "overwrite"
        invocation.access(op, output, content=derived("$(dd)", data))


def permissions(invocation: Invocation) -> None:
    """chmod, chown and chgrp. A mode such as `-w` has been read as an option."""
    operands, mode = invocation.operands, ""
    if not invocation.has("reference", "mode") and operands:
        mode, operands = shown(operands[0]), operands[1:]
    if invocation.arguments.words == ["chmod"] and mode:
        who, operator, rights = (
            mode.replace("=", "+=", 1).partition("+") if "-" not in mode else mode.partition("-")
        )
        if (who == "a" or set(who) == set("ugo")) and set(rights) - {"="} in (set("rwx"), set()):
            mode = "777" if operator == "+" and rights != "=" else "000"
        mode = mode.zfill(3)[-3:] if mode.isdecimal() else mode
    locks = invocation.arguments.words == ["chmod"] and _locks_owner_out(mode or _dashed_mode(invocation))
    for path in operands:
        invocation.access(
            "permissions", path, "tree" if invocation.has("recursive") else "entry", Manner(mode)
        )
        if locks and invocation.kind(path) == "folder":
            invocation.access("permissions", path, "tree", Manner("locked"))


def _dashed_mode(invocation: Invocation) -> str:
    return "-x" if any(known(word) in ("-x", "-rx", "-wx", "-rwx") for word in invocation.call.argv) else ""


def _locks_owner_out(mode: str) -> bool:
    """Without the run bit on a folder, nothing below it can be opened or started."""
    if mode.isdecimal():
        return mode[0] in "0246"
    may_run = True
    for clause in mode.split(","):
        change = clause.lstrip("ugoa")
        if change and (change == clause or not {"u", "a"}.isdisjoint(clause[: -len(change)])):
            names_it = "x" in change.lower()
            may_run = names_it if change[0] == "=" else change[0] == "+" if names_it else may_run
    return not may_run


def new_key(invocation: Invocation) -> None:
    """ssh-keygen and openssl, for which a key's usual place is the right one unless it is taken."""
    if invocation.has("other-task"):
        return
    for path in invocation.values("file"):
        if path and invocation.kind(path):
            invocation.access("overwrite", path)


def truncate(invocation: Invocation) -> None:
    grows = known_prefix(invocation.last("size") or ())[:1] in ("+", ">")
    for path in invocation.operands:
        invocation.access("append" if grows else "overwrite", path, content=())
