"""Windows' own programs and cmd's builtins, where a grammar cannot say what they do."""

from __future__ import annotations

from cmdguard._analysis.facts import ANY_DEPTH
from cmdguard._analysis.programs.handlers import files
from cmdguard._analysis.windows.lines import join_line
from cmdguard._core.model import Manner, Operation, Run
from cmdguard._core.paths import under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Listing,
    Piece,
    Search,
    Value,
    after,
    compact,
    known,
    known_prefix,
    literal,
    replaced,
    shown,
    traits_of,
    unknown_name,
    word_pattern,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation
    from cmdguard._core.values import Test

_ERASING = ("cle", "for", "del")  # diskpart takes `clean`, `format` and `delete` by their first letters.


def _halves(path: Value) -> tuple[Value, str | None]:
    """The folder of a whole path, and its last name if that is known."""
    path = compact(path)
    for index in reversed(range(len(path))):
        head, slash, tail = path[index].text.rpartition("/")
        if slash and path[index].kind in ("text", "glob"):
            folder = compact((*path[:index], path[index]._replace(text=head))) or literal("/")
            return folder, known((*literal(tail), *path[index + 1 :]))
    return path, "*"


def matching(path: Value, kind: str, is_deep: bool) -> Value:
    """What a path's last name selects in its folder, and maybe below. `kind` is f, d or ""."""
    folder, name = _halves(path)
    tests: list[Test] = [("type", kind)] if kind else []
    if name not in ("*", "*.*", ".", ""):
        tests.append(("maybe",) if name is None else ("iname", name))
    search = Search(shown(folder), 1, ANY_DEPTH if is_deep else 1, ("and", *tests, ("take",)))
    return (
        Piece("listing", shown(path), listing=Listing(folder, search), traits=traits_of(folder) - {"name"}),
    )


def _globbed(path: Value) -> Value:
    """Brackets are no wildcard here, and `*.*` is every name."""
    last = path[-1]
    if last.kind != "text" or not ("*" in last.text or "?" in last.text):
        return path
    return path[:-1] + word_pattern(last.text[:-2] if last.text.endswith("*.*") else last.text)


def _inside(invocation: Invocation, path: Value) -> Value:
    """A folder stands for what is in it."""
    is_folder = invocation.kind(path) == "folder" or shown(path).endswith("/")
    return path + literal("/*") if is_folder else path


def erase(invocation: Invocation) -> None:
    for path in filter(None, invocation.operands):
        if invocation.has("subfolders") and not path[0].listing:
            invocation.access("delete", matching(under(invocation.cwd, _inside(invocation, path)), "f", True))
        else:
            invocation.access("delete", _globbed(_inside(invocation, path)))


def list_folder(invocation: Invocation) -> None:
    """`dir /b`, whose lines a `for /f` takes for paths."""
    if invocation.has("bare"):
        attributes = shown(invocation.last("attributes") or ()).lower()
        kind = "d" if invocation.has("folders") or attributes == "d" else "f" if attributes == "-d" else ""
        paths = [under(invocation.cwd, path) for path in invocation.operands if path] or [invocation.cwd]
        if not invocation.has("subfolders") or not invocation.operands:
            paths = [_inside(invocation, path) for path in paths]
        found = [matching(path, kind, invocation.has("subfolders")) + literal("\n") for path in paths]
        invocation.stdout = tuple(piece for line in found for piece in line)


def _placed(invocation: Invocation) -> None:
    """With no destination, it is the current folder."""
    operands = [_globbed(path) for path in invocation.operands if path]
    if operands and shown(operands[0]).lower() == "nul":
        operands[0] = literal("/dev/null")
    invocation.operands = operands if len(operands) > 1 else [*operands, literal(".")]


def copy(invocation: Invocation) -> None:
    _placed(invocation)
    files.copy(invocation)


def move(invocation: Invocation) -> None:
    _placed(invocation)
    files.move(invocation)


def rename(invocation: Invocation) -> None:
    """It never replaces a file."""
    for path in invocation.operands[:-1]:
        invocation.access("move", path, "tree", Manner(fate="kept"))
        old, name = invocation.locate(path), known(invocation.operands[-1])
        if old and name:
            invocation.disk.relocate(old, f"{old.rpartition('/')[0]}/{name.rpartition('/')[2]}", link=False)


def link(invocation: Invocation) -> None:
    places = list(map(invocation.locate, invocation.operands[:2]))
    if len(places) == 2 and places[0] and places[1] and not invocation.has("hard"):
        invocation.disk.relocate(places[1], places[0], link=True)


def for_files(invocation: Invocation) -> None:
    folder = under(invocation.cwd, invocation.last("folder") or literal("."))
    # A date leaves some of the files out, which an unknown name says too.
    mask = unknown_name("a date") if invocation.has("date") else ()
    path = folder + literal("/") + (invocation.last("mask") or mask or literal("*"))
    listing, code = matching(path, "", invocation.has("subfolders")), invocation.last("command") or ()
    for name in ("@path", "@file", "@relpath", "@PATH", "@FILE", "@RELPATH"):
        code = replaced(code, name, listing)
    invocation.run(Run(code=code, language="cmd", cwd=folder))


def diskpart(invocation: Invocation) -> None:
    script = invocation.read(invocation.last("script") or literal("-"))
    for text in invocation.disk.texts(script)[0]:
        for line in shown(text).lower().splitlines():
            if line.strip().startswith(_ERASING):
                invocation.steps.append(Operation("windows.erase-disk", line.strip()))


def cmd(invocation: Invocation) -> None:
    """The rest of the command line after `/c` is the code, less its first and last quote."""
    words = invocation.call.argv[1:]
    for index, word in enumerate(words):
        prefix = known_prefix(word)
        switch = prefix.lstrip("/").lower()  # Git Bash needs `//c`, or it takes it for a drive.
        if prefix.startswith("/") and switch[:1] in ("c", "k", "r"):
            attached = after(word, len(prefix) - len(switch) + 1)
            line = join_line([attached, *words[index + 1 :]] if attached else words[index + 1 :])
            invocation.run(Run(code=_unquoted(line), language="cmd", via="cmd /c"))
            return
    invocation.run(Run(code=invocation.stdin, language="cmd", stdin=()))


def _unquoted(line: Value) -> Value:
    parts = shown(line).split('"')
    is_program = (
        len(parts) == 3 and parts[1][1:2] == ":" and parts[1].lower().endswith((".exe", ".bat", ".cmd"))
    )
    if not known_prefix(line).startswith('"') or is_program:
        return line
    pieces = list(after(line, 1))
    for index in reversed(range(len(pieces))):
        head, quote, tail = pieces[index].text.rpartition('"')
        if quote and pieces[index].kind == "text":
            pieces[index] = pieces[index]._replace(text=head + tail)
            break
    return compact(pieces)


def kill(invocation: Invocation) -> None:
    """taskkill, where only a filter by user or by state says which processes it ends."""
    filters = [shown(each).lower() for each in invocation.values("filter")]
    is_wide = filters and all(each.startswith(("username ", "status eq running")) for each in filters)
    if is_wide and not invocation.has("some") and shown(invocation.last("image") or literal("*")) == "*":
        invocation.steps.append(Operation("machine.kill-all"))
