"""The paths that an action may name, whatever it goes on to do with them. Nothing here looks at the disk.

`pandoc a.md --output=~/a.pdf` mentions `~/a.pdf`, though no grammar says that pandoc writes it.
"""

from __future__ import annotations

from cmdguard._core.limits import MAX_MENTIONS
from cmdguard._core.model import UNKNOWN_NAME, File, Mentioned
from cmdguard._core.paths import absolute
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import FIRST_PLACEHOLDER, after, known, known_prefix, literal, shown, split_once
from cmdguard._core.wildcards import escape

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from cmdguard._core.model import Call, Effect, Site
    from cmdguard._core.values import Value

_LONGEST_PATH = 1_024
_LEADING_OUT = ("/", "~/", "../")
_SEPARATORS = str.maketrans(dict.fromkeys(",:=\"'", "\0"))
_SCHEMES = ("file://", "file:", "sqlite:///", "@")


def mentioned(
    calls: list[Call], effects: list[tuple[Effect, Site]], values: Iterable[tuple[Value, Value]], home: str
) -> Mentioned:
    """`values` are those of inline code, each after its folder."""
    local = [call for call in calls if call.machine == "local"]
    words = [(call.cwd, word) for call in local for word in (*call.argv[1:], *call.env().values())]
    named = [
        (folder, _from_home(path, home))
        for folder, word in dict.fromkeys([*words, *values])
        if _may_be_path(word)
        for path in _paths_in(word)
        if path
    ]
    # Past the limit, what leads out of its folder is kept first: the project is saved anyway.
    named.sort(key=lambda pair: not shown(pair[1]).startswith(("/", "..")))
    paths: dict[str | None, None] = {}
    patterns: dict[str | None, None] = dict.fromkeys(_picked_from(calls, effects))
    for folder, path in named:
        if any(piece.kind == "glob" for piece in (*folder, *path)):
            patterns[absolute(_escaped(folder), _escaped(path))] = None
        else:
            paths[absolute(folder, path)] = None
    return Mentioned(*[tuple(filter(None, found))[:MAX_MENTIONS] for found in (paths, patterns)])


def mentioned_in(arguments: object, folder: str, home: str) -> Mentioned:
    """By the texts among a tool's arguments, which are JSON."""
    parts, texts = [arguments], []
    for part in parts:
        if isinstance(part, str):
            texts.append((literal(folder), literal(part)))
        elif isinstance(part, dict | list) and len(parts) < MAX_MENTIONS:
            parts += part.values() if isinstance(part, dict) else part
    return mentioned([], [], texts, home)


def _picked_from(calls: list[Call], effects: list[tuple[Effect, Site]]) -> Iterator[str]:
    """All that a delete may take where a name is unknown, as in a loop over a listing with a condition."""
    folders = {call.site: known(call.cwd) for call in calls if call.may_repeat and not call.doubt}
    for effect, site in effects:
        if type(effect) is not File or effect.op not in ("delete", "shred", "move") or effect.assuming:
            continue
        path, machine = effect.location.path, effect.location.machine
        if path.startswith(UNKNOWN_NAME) and "/" not in path and (folder := folders.get(site)):
            path = f"{folder}/{path}"
        top, unknown, _ = path.partition(UNKNOWN_NAME)
        if machine == "local" and unknown and top.startswith("/") and "/" in top[1:]:
            yield escape(path).replace(f"/{UNKNOWN_NAME}/", "/**/").replace(UNKNOWN_NAME, "*")


def _may_be_path(word: Value) -> bool:
    text = known(word)
    if not text or len(text) > _LONGEST_PATH:
        return False
    return "\n" not in text and "\0" not in text and max(text) < FIRST_PLACEHOLDER


def _paths_in(word: Value) -> Iterator[Value]:
    """The word itself, and the path in `--out=PATH`, `of=PATH`, `-o/PATH`, `@PATH` or `sqlite:///PATH`."""
    start = known_prefix(word)
    if start[:1] == "-" and start[2:].startswith(_LEADING_OUT):
        yield after(word, 2)
    for part in (None if start[:1] == "-" else word), split_once(word, "=")[1]:
        if part:
            if scheme := next(filter(known_prefix(part).startswith, _SCHEMES), ""):
                yield split_once(after(part, len(scheme)), "?")[0]
            if "://" not in shown(part):
                yield part
    yield from _paths_among(shown(word))


def _paths_among(text: str) -> list[Value]:
    """In a list, a mount or JSON: `/a.db,/b.db`, `/a.db:/data/a.db`, `{"out": "/a.db"}`. Not in code."""
    fields = text.translate(_SEPARATORS).split("\0")
    if len(fields) == 1 or "://" in text or ("(" in text and text[0] not in "{["):
        return []
    return [literal(field) for field in fields if field.startswith(_LEADING_OUT)]


def _from_home(path: Value, home: str) -> Value:
    """Where the shell leaves a `~` as it is, many a program expands it."""
    return literal(home) + after(path, 1) if known_prefix(path)[:2] == "~/" else path


def _escaped(path: Value) -> Value:
    return tuple([p._replace(text=escape(p.text)) if p.kind == "text" else p for p in path])
