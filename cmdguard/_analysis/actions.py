"""What an action would run, and with which effects: the engine, with a front end for each language."""

from __future__ import annotations

import _thread
import sys

from cmdguard._analysis.engine import Engine
from cmdguard._analysis.engine.calls import perform
from cmdguard._analysis.engine.context import Code, Context, Environment
from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.overlay import Overlay
from cmdguard._core.limits import MAX_COMMAND_LENGTH
from cmdguard._core.model import Access, Action, Command, LimitExceeded, Opaque, Operation, Run, Site
from cmdguard._core.paths import under
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import literal

if TYPE_CHECKING:
    from cmdguard._analysis.engine import FrontEnd
    from cmdguard._analysis.facts import Facts
    from cmdguard._analysis.programs import Grammars
    from cmdguard._core.model import Call, Effect, Text
    from cmdguard._core.values import Value

_PYTHON_FRAMES = 12_000
_FAULTS = ("unparsable", "unreadable")


class _Reading(NamedTuple):
    """A command as one shell would run it."""

    effects: list[tuple[Effect, Site]]
    calls: list[Call]
    environments: list[Environment]
    faults: list[tuple[Opaque, Site]]
    last_folder: Value | None


class _DeepRecursion:
    """Analysing raises the recursion limit, which all threads share. The last to leave this puts it back."""

    def __init__(self) -> None:
        self._lock, self._users, self._limit = _thread.allocate_lock(), 0, 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = sys.getrecursionlimit()
            self._users += 1

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and sys.getrecursionlimit() == _PYTHON_FRAMES:
                sys.setrecursionlimit(self._limit)


deep_recursion = _DeepRecursion()


def analyse(
    action: Action, grammars: Grammars, facts: Facts, watched: frozenset[str] = frozenset()
) -> Engine:
    """Past a limit, the effects found so far stand, and an Opaque stands for all the rest."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))  # See `deep_recursion`.
    engine = Engine(Overlay(facts), grammars, _front_end, is_lint=action.is_lint)
    engine.watched, engine.home = watched, action.home
    if engine.is_lint:
        engine.budget.fit_to_linted(len(action.command))
    given = {"HOME": action.home, **dict(action.env)}
    variables = tuple([(name, literal(text)) for name, text in given.items() if name.isidentifier()])
    context = Context(literal(action.cwd), Environment(None, variables))
    whole = Site(action.command, 0, len(action.command))
    try:
        engine.placeholders.encode(action.unknowns)
        first, *others = action.texts
        _run_text(engine, context, action, first)
        last_folder = engine.last_folder
        for text in others:  # Each has a shell of its own.
            _run_text(engine, context, action, text)
        engine.last_folder = last_folder
        _change_files(engine, context, action)
    except (LimitExceeded, Unavailable) as limit:
        engine.effects.append((Opaque("limit", str(limit)), whole))
    except RecursionError:
        engine.effects.append((Opaque("limit", "nesting too deep to follow"), whole))
    return engine


def _front_end(language: str) -> FrontEnd:
    """Each is imported only when its language is met."""
    if language == "shell":
        from cmdguard._analysis.languages.bash.running import run
    elif language == "zsh":
        from cmdguard._analysis.languages.zsh.running import run
    elif language == "fish":
        from cmdguard._analysis.languages.fish import run
    elif language == "powershell":
        from cmdguard._analysis.languages.powershell.running import run
    elif language == "cmd":
        from cmdguard._analysis.languages.cmd.running import run
    elif language == "typed":
        from cmdguard._analysis.languages.typed import run
    else:
        from cmdguard._analysis.languages.inline import run
    return run


def _run_text(engine: Engine, context: Context, action: Action, text: Text) -> None:
    if len(text.source) > MAX_COMMAND_LENGTH:
        raise LimitExceeded(f"more than {MAX_COMMAND_LENGTH:,} characters")
    if text.languages[1:]:
        _run_each_reading(engine, context, action, text)
    elif text.languages:
        _run_as(engine, context, action, text, text.languages[0])
    elif action.destroys:
        # As a command too, so that an exception can name the tool.
        for effect in Command((action.tool,), ()), Operation("mcp.destroy", action.tool):
            engine.emit(effect, Site(text.source, 0, len(text.source), via=action.tool), "")


def _run_as(engine: Engine, context: Context, action: Action, text: Text, language: str) -> None:
    if not text.source:
        return
    if language == "bash":
        language = "typed" if text.is_typed else "shell"
    code = Code(language, text.source, literal(text.source), via=action.tool)
    if language == "typed":
        from cmdguard._analysis.languages import typed

        typed.run_in_terminal(code, context, engine, action.running)
    else:
        _front_end(language)(code, context, engine)


def _run_each_reading(engine: Engine, context: Context, action: Action, text: Text) -> None:
    """Each reading that parses is judged. Where none does, the first is."""
    earlier = engine.effects, engine.calls, engine.environments
    readings = []
    for language in text.languages:
        engine.disk, engine.last_folder = Overlay(engine.disk.facts), None
        engine.effects, engine.calls, engine.environments = [], [], []
        _run_as(engine, context, action, text, language)
        faults = [(e, site) for e, site in engine.effects if isinstance(e, Opaque) and e.why in _FAULTS]
        readings.append(
            _Reading(engine.effects, engine.calls, engine.environments, faults, engine.last_folder)
        )
    parsed = [each for each in readings if all(site.parent for _, site in each.faults)] or readings[:1]
    # Nested code that only a wrong reading has garbled is not held against the command.
    is_excused = not all(each.faults for each in parsed)
    engine.effects, engine.calls, engine.environments = earlier
    engine.last_folder = parsed[0].last_folder
    for number, each in enumerate(parsed):
        # Readings that agree must not look like a command that is run twice.
        if all(each.effects != other.effects for other in parsed[:number]):
            engine.effects += [pair for pair in each.effects if not (is_excused and pair in each.faults)]
        engine.calls += each.calls
        engine.environments += each.environments


def _change_files(engine: Engine, context: Context, action: Action) -> None:
    for op, path in action.files:
        place = action.home + path[1:] if path.startswith("~/") else path
        description = f"{op} {path}"
        access = Access(op, under(context.cwd, literal(place)))
        if op == "empty":
            access = access._replace(op="overwrite", content=())
        perform(engine, context, [access], Site(description, 0, len(description), via=action.tool))
    if action.patch:
        patch = Run(code=literal(action.patch), language="patch")
        perform(engine, context, [patch], Site("apply_patch", 0, len("apply_patch")))
