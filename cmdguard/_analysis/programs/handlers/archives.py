"""Programs that pack and unpack files."""

from __future__ import annotations

from cmdguard._core.limits import MAX_UNPACKED_NAMES
from cmdguard._core.model import Access, Manner, Run
from cmdguard._core.paths import under
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    contents,
    derived,
    is_certain,
    known,
    literal,
    shown,
    unknown_name,
    word_pattern,
)
from cmdguard._core.wildcards import is_pattern, is_within, matches

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


_SUFFIXES = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst"}
_ALL = -1  # As the folders to strip from each name.


def compress(invocation: Invocation) -> None:
    """`gzip x` leaves x.gz in place of x, and `gunzip x.gz` the reverse. Both have one origin."""
    name = shown(invocation.call.argv[0]).rpartition("/")[2]
    for path in invocation.operands:
        content = derived(shown(path), invocation.read(path))
        place = invocation.locate(path)
        if not place or invocation.has("to-output") or known(path) == "-":
            continue
        stem, suffix = os.path.splitext(place)
        if suffix not in _SUFFIXES.values():
            stem = place + _SUFFIXES.get(name, ".gz")
            if name != "zstd" and not invocation.has("keep"):
                invocation.access("move", path)
        op = "overwrite" if invocation.has("force") and invocation.disk.kind(stem) else "create"
        invocation.access(op, word_pattern(stem), content=content)
        invocation.disk.write(stem, content, append=False, certain=False)


def tar(invocation: Invocation) -> None:
    argv = invocation.call.argv
    if len(argv) > 1 and (letters := known(argv[1]) or "-").isalpha():
        # In the old style, `tar czf x.tgz src`, the letters that take values take them in order.
        words, rest = [], list(argv[2:])
        for letter in letters:
            words += [literal("-" + letter), *([rest.pop(0)] if letter in "fCTXbIFgHKLNV" and rest else [])]
        invocation.cwd = invocation.call.cwd  # Any -C is among the words again.
        invocation.run(Run((argv[0], *words, *rest)))
        return
    archive = invocation.last("file") or literal("-")
    if not invocation.has("create"):
        archive = archive if known(archive) == "-" else under(invocation.call.cwd, archive)
        invocation.read(archive)
        if invocation.has("extract") and not invocation.has("to-output"):
            strip = known(invocation.last("strip") or ()) or ""
            names = _names(invocation, archive, invocation.operands, int(strip) if strip.isdecimal() else 0)
            _unpack(invocation, names, literal("."), overwrites=not invocation.has("keep"))
        return
    _pack(invocation, archive, invocation.operands)


def unzip(invocation: Invocation) -> None:
    """Unless it is told to overwrite, it asks, and so passes over what is there."""
    if invocation.operands:
        archive, *wanted = invocation.operands
        invocation.read(archive)
        if not invocation.has("look"):
            wanted = [] if invocation.has("exclude") else wanted
            names = _names(invocation, archive, wanted, _ALL if invocation.has("flat") else 0)
            overwrites = invocation.has("overwrite") or bool(invocation.stdin)
            _unpack(invocation, names, invocation.last("folder") or literal("."), overwrites)


def seven_zip(invocation: Invocation) -> None:
    action, archive = shown(invocation.last("action") or ()), invocation.last("archive") or ()
    files = invocation.values("files")
    if action in ("a", "u"):
        _pack(invocation, archive, files or [literal(".")])
    elif action in ("x", "e") and archive and not invocation.has("to-output"):
        names = _names(invocation, archive, files, _ALL if action == "e" else 0)
        _unpack(invocation, names, invocation.last("folder") or literal("."), not invocation.has("keep"))


def unrar(invocation: Invocation) -> None:
    """A last word that ends in a slash is the folder."""
    if shown(invocation.last("action") or ()) in ("x", "e"):
        last = invocation.last("files") or ()
        _unpack(invocation, None, last if shown(last).endswith("/") else literal("."), overwrites=True)


def cpio(invocation: Invocation) -> None:
    if invocation.has("extract") and not invocation.has("look"):
        names = _names(invocation, (), invocation.operands, 0)
        _unpack(invocation, names, invocation.last("folder") or literal("."), invocation.has("overwrite"))


def into_last(invocation: Invocation) -> None:
    """`ditto -x -k ARCHIVE FOLDER`."""
    if invocation.has("extract") and invocation.operands[1:]:
        names = _names(invocation, invocation.operands[0], [], 0)
        _unpack(invocation, names, invocation.operands[-1], overwrites=True)


def python_module(invocation: Invocation) -> None:
    if archive := invocation.last("extract"):
        folder = invocation.last("operands") or literal(".")
        _unpack(invocation, _names(invocation, archive, [], 0), folder, overwrites=True)
    elif archive := invocation.last("archive"):
        _pack(invocation, archive, invocation.operands)


def expand(invocation: Invocation) -> None:
    """Given no folder, Expand-Archive makes one."""
    if (archive := invocation.last("path")) and (folder := invocation.last("destination")):
        _unpack(invocation, _names(invocation, archive, [], 0), folder, invocation.has("overwrite"))


def _pack(invocation: Invocation, archive: Value, paths: list[Value]) -> None:
    for path in paths:
        invocation.read(path, "tree")
        if invocation.has("remove-files"):
            invocation.access("move", path, "tree")
    if archive and known(archive) != "-":
        place = under(invocation.call.cwd, archive)
        invocation.steps.append(Access("overwrite", place, content=invocation.output()))


def _names(invocation: Invocation, archive: Value, wanted: list[Value], strip: int) -> list[str] | None:
    """The files that come out, as far as the archive or the words tell. None if neither does."""
    patterns = [os.path.normpath(shown(word)) for word in wanted if known(word)]
    place = invocation.locate(archive) if archive and is_certain(archive) else None
    is_on_disk = place and invocation.disk.versions(place) == [contents(place)]
    if place and is_on_disk and (members := invocation.disk.facts.members(place)):
        names = [
            name
            for name in members
            if not wanted or any(is_within(name, each) or matches(each, name) for each in patterns)
        ]
    elif wanted and len(patterns) == len(wanted) and not any(map(is_pattern, patterns)):
        names = patterns
    else:
        return None
    return [rest for name in names if (rest := "/".join(name.lstrip("/").split("/")[strip:]))]


def _unpack(invocation: Invocation, names: list[str] | None, folder: Value, overwrites: bool) -> None:
    if names is None:
        manner = Manner(content="unpacked", is_new=not overwrites)
        invocation.access("create", folder, "tree", manner)
        invocation.access("create", folder + literal("/") + unknown_name("a member"), "entry", manner)
        return
    touched: dict[str, str] = {}
    for name in sorted(names, key=lambda name: (name[0] != ".", name.count("/"))):
        if new := _new_part(invocation, folder, name):
            touched[new] = "create"
        elif overwrites and invocation.kind(folder + literal("/" + name)) == "file":
            touched[name] = "overwrite"
        if len(touched) >= MAX_UNPACKED_NAMES:
            break
    for name, op in touched.items():
        invocation.access(op, folder + literal("/" + name), "entry", Manner(content="copied"))


def _new_part(invocation: Invocation, folder: Value, name: str) -> str:
    """A new folder stands for all in it, which may be another project. Hidden ones hold settings."""
    parts = name.split("/")
    for depth, part in enumerate(parts, 1):
        start = "/".join(parts[:depth])
        if not invocation.kind(folder + literal("/" + start)):
            return name if part.startswith(".") and part != ".git" else start
    return ""
