"""Redirects: what a command reads, and which files its output lands in."""

from __future__ import annotations

from cmdguard._analysis.languages.bash.inputs import NOWHERE, SOCKET, is_socket, opened_to_read
from cmdguard._analysis.languages.bash.state import OUTPUT, Binding, Outcome, merge
from cmdguard._analysis.languages.bash.subshells import NO_OUTPUT, printed
from cmdguard._analysis.languages.bash.words import assigned_value, values_of
from cmdguard._analysis.programs.invocation import uploads
from cmdguard._core.model import Access, File, Site
from cmdguard._core.paths import absolute, under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, comes_from, known, literal, unknown

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.languages.bash.shell import World
    from cmdguard._analysis.languages.bash.syntax.tree import Redirect

_DISCARDED = Access("append", ())
_PIPE = Access("pipe", ())  # Where the output would have gone anyway.


def redirected(
    world: World, redirects: tuple[Redirect, ...], site: Site, act: Callable[[World], Outcome]
) -> Outcome:
    if not redirects:
        return act(world)
    stdin, destinations, earlier = _redirect(world, redirects, site)
    before, scope = world.state, world.scope
    # Where a file to read is missing, the command does not run.
    skipped = (
        before if any(piece.kind == "contents" for piece in stdin or ()) and stdin != scope.stdin else None
    )
    if not destinations:
        world.scope = scope._replace(stdin=stdin)
        outcome = act(world)
        return Outcome(outcome.ok, merge(outcome.failed or outcome.ok, skipped))
    world.scope = scope._replace(stdin=stdin, capturing=True)
    world.state = before.updated({OUTPUT: NO_OUTPUT})
    ok, failed = act(world)
    world.scope = scope
    output = printed([end for end in (ok, failed) if end])
    for destination in destinations:
        _deliver(world, destination, output, site, earlier)
    if _PIPE in destinations:
        world.state = before
        world.print(output)
        before = world.state
    failed = merge(failed or ok, skipped)  # The redirect itself may fail.
    return Outcome(ok and ok.restored([OUTPUT], before), failed and failed.restored([OUTPUT], before))


def _redirect(
    world: World, redirects: tuple[Redirect, ...], site: Site
) -> tuple[Value | None, list[Access], int]:
    """Return standard input, where standard output goes if not where it did, and how many effects were over
    before it was opened. Other writes are emitted."""
    stdin, earlier = world.scope.stdin, len(world.engine.effects)
    stdout: list[Access] = []
    opened: dict[str, Value] = {}
    has_multios = world.dialect and world.dialect.has_multios(world)
    for descriptor, operator, target in redirects:
        read_before = opened.get("0")
        reads = operator[0] == "<"
        descriptor = descriptor or ("0" if reads else "1")
        if operator == "|":
            if has_multios and descriptor == "1" and stdout:
                stdout.append(_PIPE)
            elif has_multios and descriptor == "0" and read_before and world.supposes("the pipe is read"):
                opened["0"], read_before = (world.scope.stdin or ()) + read_before, None
        elif operator in ("<<", "<<<"):
            opened[descriptor] = assigned_value(world, target) + literal("\n" if operator == "<<<" else "")
            earlier = earlier if stdout else len(world.engine.effects)
        else:
            path, *others = values_of(world, (target,)) or [()]
            text = known(path)
            write = None
            if operator[-1] == "&" and text is not None and (text.rstrip("-").isdigit() or text == "-"):
                opened[descriptor] = opened.get(text) or world.binding(f"<&{text}").value
                write = None if text == "1" else _DISCARDED
            elif is_socket(path):
                opened[descriptor] = SOCKET
            elif text in NOWHERE or not path:
                opened[descriptor], write = (), _DISCARDED
            elif reads:
                given = opened_to_read(world, path, "edit" if operator == "<>" else "read", site)
                if given is not None:
                    opened[descriptor] = given
            elif text != "/dev/stdout":
                write = Access("append" if operator.endswith(">>") else "overwrite", under(world.cwd, path))
            if comes_from(opened.get(descriptor, ()), "socket"):
                write = Access("upload", ())
            writes = [write] if write else []
            if write and write.path and has_multios:
                writes += [write._replace(path=under(world.cwd, other)) for other in others]
            if writes and descriptor == "1":
                stdout, writes = (stdout + writes, []) if has_multios else (writes, stdout)
            for write in writes:
                if write.path:
                    world.perform(write._replace(content=unknown("output")), site)
        if has_multios and read_before and descriptor == "0" and operator != "|":
            opened["0"] = read_before + opened["0"]
        stdin = opened.get("0", stdin)
    for descriptor, value in opened.items():
        # `exec 3<>/dev/tcp/...` keeps the descriptor for later commands.
        if value and descriptor not in ("0", "1", "2"):
            world.state = world.state.bind(f"<&{descriptor}", Binding((value,)))
            for folder in ("/dev/fd", "/proc/self/fd"):
                world.engine.disk.write(f"{folder}/{descriptor}", value, append=False, certain=True)
    return stdin, stdout, earlier


def _deliver(world: World, destination: Access, output: Value, site: Site, earlier: int) -> None:
    if destination.path:
        place = absolute((), destination.path)
        # `sort file > file` empties the file before sort reads it, and a pipeline's commands start together.
        if world.scope.piped_since is not None:
            earlier = world.scope.piped_since
        is_lost = destination.op == "overwrite" and any(
            isinstance(effect, File) and effect.op == "read" and effect.location.path == place
            for effect, _ in world.engine.effects[earlier:]
        )
        world.perform(destination._replace(content=() if is_lost else output), site)
    elif destination.op == "upload":
        for step in uploads(output):
            world.perform(step, site)
