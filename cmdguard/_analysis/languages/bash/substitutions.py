"""`$(command)`, `<(command)` and `>(command)`."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.inputs import opened_to_read
from cmdguard._analysis.languages.bash.state import ERREXIT, Binding
from cmdguard._analysis.languages.bash.subshells import capture
from cmdguard._analysis.languages.bash.syntax.tree import Simple, Substitution
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Piece, Value, compact, literal, replaced, shown, unlikely, without_nul

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.languages.bash.syntax.tree import Word
    from cmdguard._analysis.languages.bash.world import World

    Expand = Callable[[World, tuple[Word, ...]], list[Value]]


def substitute(world: World, part: Substitution, expand: Expand) -> Value:
    shell, body = world.shell, part.body
    scope = world.scope._replace(outer=world, doubt=world.doubt, tested=False)
    state = world.state.bind(ERREXIT, Binding(None))
    if isinstance(body, Simple) and not body.words and [r.operator for r in body.redirects] == ["<"]:
        file = (expand(world, (body.redirects[0].target,)) or [()])[0]
        output = opened_to_read(world, file, "read", scope.site(body.start, body.end))
        if output is None:
            output = scope.stdin or ()
    else:
        if part.kind == ">":
            scope = scope._replace(stdin=scope.stdin or world.unknown(part.source))
        upsets = shell.engine.upsets
        output = world.once(lambda: capture(shell, body, state, scope))
        # If the end is empty, the newlines before it are dropped too.
        shell.engine.upsets += bool(output) and output[-1].may_be_empty and "\n" in shown(output[:-1])
        shell.engine.upsets += any(piece.kind == "glob" for piece in output)  # A listing of it may be empty.
        is_anything = len(output) == 1 and output[0].kind == "unknown" and output[0].may_be_empty
        if shell.engine.upsets > upsets and not is_anything and world.supposes("the output is upset"):
            output = unlikely(part.source, output)
    if part.kind == ">":
        world.print(output)
    if part.kind != "$":
        path = f"/dev/fd/{shell.engine.disk.fresh_name()}"
        shell.engine.disk.write(path, output, append=False, certain=True)
        return literal(path)
    if world.dialect:
        # zsh keeps a NUL, and splits at it. No value of ours holds one, so a newline stands in.
        output = replaced(output, "\0", literal("\n"))
    # A search may find nothing.
    output = tuple([p._replace(may_be_empty=True) if p.listing else p for p in without_nul(output)])
    while output and output[-1].kind == "text" and output[-1].text.endswith("\n"):
        output = compact((*output[:-1], output[-1]._replace(text=output[-1].text.rstrip("\n"))))
    if len(output) == 1 and output[0].kind == "unknown" and shown(output).startswith(("$(", "$>")):
        output = (output[0]._replace(text=part.source),)
    return world.fresh(tuple(map(_without_files, output)))


def _without_files(piece: Piece) -> Piece:
    """`$(grep TOKEN .env | cut -d= -f2)` is one value, and no longer the file."""
    if "field" not in piece.traits:
        return piece
    origins = frozenset(origin for origin in piece.origins if origin.source != "file")
    return piece._replace(origins=origins, traits=piece.traits - {"field"})
