"""Git's pathspecs, as the paths that they select."""

from __future__ import annotations

from cmdguard._analysis.programs.git import CHANGED, top_of
from cmdguard._analysis.programs.listings import MAYBE, TAKE, found
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Value, known, literal, split_all
from cmdguard._core.wildcards import escape, is_pattern

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation
    from cmdguard._core.values import Test

_SHORT_MAGIC = {"/": "top", "!": "exclude", "^": "exclude"}


class Pathspec(NamedTuple):
    """`:(top,exclude)docs`, or `:/!docs`, is the pattern docs with the magic top and exclude."""

    pattern: str
    magic: tuple[str, ...]


def parse(text: str) -> Pathspec:
    if text.startswith(":("):
        magic, _, pattern = text[2:].partition(")")
        return Pathspec(pattern, tuple(magic.split(",")))
    if not text.startswith(":"):
        return Pathspec(text, ())
    pattern = text[1:].lstrip("/!^")
    signs = text[1 : len(text) - len(pattern)]
    return Pathspec(pattern.removeprefix(":"), tuple([_SHORT_MAGIC[sign] for sign in signs]))


def listed(invocation: Invocation) -> list[Value]:
    """The lines of `--pathspec-from-file`."""
    file = invocation.last("pathspec-file")
    if file is None:
        return []
    text = invocation.read(file)
    if not any(piece.listing for piece in text):
        text = invocation.disk.texts(text)[0][-1]
    lines = split_all(text, "\n\0")
    if lines and all(known(line) or line[0].listing for line in lines):
        return lines
    # A list that cannot be known may name any file that has changes.
    return [found(invocation, literal("."), ("and", ("git", *CHANGED), MAYBE, TAKE))]


def places(invocation: Invocation, specs: list[Value]) -> tuple[str, ...] | None:
    """The files and folders that the pathspecs name, unless one is a pattern, has magic or is not known."""
    texts = [known(spec) for spec in specs]
    if ":/" in texts and not excludes_some(specs):
        return ()
    if any(not text or text.startswith(":") or is_pattern(text) for text in texts):
        return None
    named = tuple(filter(None, map(invocation.locate, specs)))
    return named if len(named) == len(specs) else None


def excludes_some(specs: list[Value]) -> bool:
    return any("exclude" in parse(known(spec) or "").magic for spec in specs)


def selected(invocation: Invocation, specs: list[Value], states: tuple[str, ...] = ()) -> list[Value]:
    """The paths, or only those in one of the `states`.

    Exclusions apply to all the other pathspecs, or with no others to the current folder.
    """
    parsed = [parse(text) if (text := known(spec)) else None for spec in specs]
    excluded = [each for each in parsed if each and "exclude" in each.magic]
    left_out = set(excluded)
    pairs = [(spec, each) for spec, each in zip(specs, parsed, strict=True) if each not in left_out]
    if excluded and not pairs:
        pairs = [(literal("."), Pathspec(".", ()))]
    return [_path(invocation, spec, each, excluded, states) if each else spec for spec, each in pairs]


def _path(
    invocation: Invocation, written: Value, spec: Pathspec, excluded: list[Pathspec], states: tuple[str, ...]
) -> Value:
    if not (states or excluded or spec.magic or is_pattern(spec.pattern)):
        return written
    here, root = invocation.locate(literal(".")), known(top_of(invocation))
    if not (here and root):
        return () if states else literal(spec.pattern or ".")
    if not (states or excluded) and spec.magic == ("top",) and not is_pattern(spec.pattern):
        return literal(os.path.join(root, spec.pattern))

    def covers(each: Pathspec) -> Test:
        """Git's `*` crosses folders, whether or not the shell has had a go at it."""
        pattern = escape(each.pattern) if "literal" in each.magic else each.pattern.replace("**/", "*")
        path = os.path.normpath(os.path.join(escape(root if "top" in each.magic else here), pattern))
        kind = "ipath" if "icase" in each.magic else "path"
        return ("or", (kind, path), (kind, path + "/*"))

    among: Test = ("git", *(states or CHANGED)) if states or excluded else ("type", "fl")
    is_outward = "top" in spec.magic or spec.pattern.startswith(("..", "/"))
    tests = (covers(spec), *[("not", covers(each)) for each in excluded])
    return found(invocation, literal(root if is_outward else here), ("and", among, *tests, TAKE))
