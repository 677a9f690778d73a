"""Entering more code: reading its files, noticing recursion, and code that cannot be known."""

from __future__ import annotations

from cmdguard._analysis.engine.context import Code, Context, Frame
from cmdguard._analysis.facts import size_limit
from cmdguard._core.limits import MAX_JAVASCRIPT_LENGTH, STEPS_FOR_GLOBS, SURE_FILES_OF_A_GLOB
from cmdguard._core.model import Flow, LimitExceeded, Opaque, Operation, Run, Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    comes_from,
    compact,
    contents,
    foreign_source,
    literal,
    shown,
    traits_of,
)

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cmdguard._analysis.engine import Engine

_MAX_REENTRIES = 2
_STEPS_A_FILE = 5


def entered(
    engine: Engine, context: Context, name: str, site: Site, arguments: int = 0, inputs: object = None
) -> Context | None:
    """The context inside a function or file, or None where following it again would show nothing new."""
    earlier = [frame for frame in context.frames if frame.name == name]
    if earlier and context.forks > earlier[-1].forks and context.guards == earlier[-1].guards:
        if name.startswith("/") or context.followed:
            is_bomb = not engine.has_gaps and _is_as_before(earlier, context, inputs)
        else:
            is_bomb = _is_bomb(earlier[-1], site, inputs)
        if is_bomb:
            engine.emit(Operation("machine.fork-bomb", name), site, context.doubt)
            return None
    if len(earlier) > _MAX_REENTRIES and arguments >= min(frame.arguments for frame in earlier):
        is_unguarded = (context.guards, context.branches) == (earlier[0].guards, earlier[0].branches)
        # A script may have a way out that we did not see, as in a language whose branches we do not count.
        may_end = context.may_have_ended or context.followed or (engine.is_lint and engine.has_gaps)
        if is_unguarded and inputs is None and not may_end:
            raise LimitExceeded(f"endless recursion in {name}")
        return None
    frame = Frame(name, context.branches, context.guards, context.forks, arguments, inputs, [])
    return context._replace(frames=(*context.frames, frame), may_repeat=context.may_repeat or bool(earlier))


def _is_bomb(last: Frame, site: Site, inputs: object) -> bool:
    """It comes no nearer to an end, or each of its calls starts several more."""
    if site not in last.reentries:
        last.reentries.append(site)
    return inputs is None or inputs == last.inputs or len(last.reentries) > 1


def _is_as_before(earlier: list[Frame], context: Context, inputs: object) -> bool:
    """A script must be seen to start itself twice in the very same way, with no way out."""
    is_straight = context.branches == earlier[0].branches and not context.may_have_ended
    return len(earlier) > 1 and is_straight and inputs == earlier[-1].inputs


def sources(engine: Engine, context: Context, run: Run, site: Site) -> Iterator[tuple[Code, Context]]:
    """Each text that the code may be, with its files read, and the context in which to run it."""
    pattern = (
        run.code[0].text if run.may_repeat and len(run.code) == 1 and run.code[0].kind == "contents" else ""
    )
    files = engine.disk.selected(pattern) if pattern else None
    if files is None or files == [pattern]:
        yield from _texts(engine, context, run, site)
        return
    # A loop goes round more than once, and its glob would cost as much each time.
    key = run, context.cwd, context.machine
    is_repeat = key in engine.followed_globs
    engine.followed_globs.add(key)
    for number, file in enumerate(files):
        if number >= SURE_FILES_OF_A_GLOB:
            if is_repeat:
                return
            if engine.budget.work > STEPS_FOR_GLOBS:
                return _note_unread_files(engine, context, pattern, site)
        engine.budget.spend(_STEPS_A_FILE)
        yield from _texts(
            engine, context, run._replace(code=contents(file), argv=(literal(file), *run.argv[1:])), site
        )


def _note_unread_files(engine: Engine, context: Context, pattern: str, site: Site) -> None:
    """A script's own glob, as in a runner of tests, is stopped only for what it is known to do."""
    engine.has_gaps = True
    why = "unread-script" if context.followed else "unknown-code"
    engine.emit(Opaque(why, f"the unread rest of {pattern}"), site, context.doubt)


def _texts(engine: Engine, context: Context, run: Run, site: Site) -> Iterator[tuple[Code, Context]]:
    is_file = any(piece.kind == "contents" for piece in run.code)
    file = run.code[0].text if is_file and len(compact(run.code)) == 1 else ""
    texts, cut = engine.disk.texts(run.code)
    if (
        run.language == "javascript"
        and is_file
        and any(len(shown(text)) > MAX_JAVASCRIPT_LENGTH for text in texts)
    ):
        texts, cut = [], "a bundle"
    if cut == "size":
        raise LimitExceeded(f"more than {size_limit(file):,} bytes in {file or 'a file that it runs'}")
    if cut == "many":
        _note_unread_files(
            engine, context, " ".join([p.text for p in run.code if p.kind == "contents"]), site
        )
    elif cut:
        engine.emit(Opaque("unread-script", f"{file} is in part {cut}"), site, context.doubt)
    if file.startswith("/dev/fd/"):
        file, is_file = "", False
    has_forked = any([frame.name == file and frame.forks < context.forks for frame in context.frames])
    inputs = (run.argv, context.cwd, context.env.variables()) if has_forked else None
    inner = entered(engine, context, file, site, inputs=inputs) if file else context
    if inner is None:
        return
    if context.followed and engine.budget.is_tired_of(file):
        engine.has_gaps = True
        engine.emit(Opaque("unread-script", f"{file} is too costly to follow once more"), site, context.doubt)
        return
    # What the command itself wrote into the file is as much the agent's own as the rest of the command.
    written = [compact(version) for version in engine.disk.versions(file)] if file else []
    for text in texts:
        source = engine.placeholders.encode(text)
        if is_file:
            engine.budget.earn(len(source))
        engine.budget.spend(len(source) // 2_000)
        code = Code(run.language, source, text, run.argv, file, run.via, site)
        start = engine.budget.steps
        is_copy = False
        if len(text) == 1 and text[0].kind == "unknown" and comes_from(text, "file"):
            from cmdguard._analysis.engine.copies import readings

            for reading in readings(engine, code):
                is_copy = True
                yield reading, inner._replace(followed=True)
        if not is_copy:
            yield code, inner._replace(followed=context.followed or (is_file and text not in written))
        engine.budget.charge(file, engine.budget.steps - start)


def note_foreign_code(engine: Engine, code: Value, site: Site, doubt: str) -> bool:
    source = foreign_source(code)
    if source:
        engine.emit(Flow(source, "execute"), site, doubt)
    return source is not None


def note_unknown_code(engine: Engine, code: Value, site: Site, doubt: str) -> None:
    if not (traits_of(code) & {"script", "override"} or comes_from(code, "setup")):
        engine.emit(Opaque("unknown-code", shown(code)), site.parent or site, doubt)
