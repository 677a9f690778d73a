"""What a loop, a guard, a success and a failed `cd` mean in every language, and what a script may spend."""

from __future__ import annotations

from cmdguard._analysis.engine.budget import TooIntricate
from cmdguard._analysis.engine.context import success_key
from cmdguard._core.model import Construct, File
from cmdguard._core.paths import under
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Value, is_certain, known, literal, maybe_empty, shown, unknown
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Self, TypeVar

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code, Context
    from cmdguard._core.model import Site

    Item = TypeVar("Item")
    State = TypeVar("State")

MAX_FOLDERS, MAX_DOUBTS = 8, 3
EXACT_ROUNDS, MERGED_ROUNDS, WIDENED_ROUNDS = 24, 2, 5
_RECENT_CALLS = 30
_WATCHED_WORDS, _MAX_NOTED = 16, 40  # Each note slows every later merge.
_MAKE_NOTHING = ("cd", "pushd", "echo", "printf", "[", "test", "ls", "rm")
_ONLY_LOOK = ("set-location", "push-location", "test-path", "remove-item", "write-host", "write-output")


class Folder(NamedTuple):
    """One place that may be the working folder. After `cd build;` there are two."""

    path: Value
    doubt: str = ""  # Only if this `cd` failed.
    stayed: bool = False  # Only if the last command failed.


def fewer(folders: Iterable[Folder]) -> tuple[Folder, ...]:
    """Each folder once, the likely ones first. One unknown stands for too many of those."""
    distinct: dict[Value, Folder] = {}
    for folder in sorted(folders, key=lambda folder: (bool(folder.doubt), folder.stayed)):
        distinct.setdefault(folder.path, folder)
    likely = [folder for folder in distinct.values() if not folder.doubt]
    doubtful = [folder for folder in distinct.values() if folder.doubt]
    if len(likely) > MAX_FOLDERS:
        likely = [Folder(unknown("$PWD", may_be_empty=False))]
    return (*likely, *riskiest(doubtful, lambda folder: folder.path))


def riskiest(doubtful: list[Item], path_of: Callable[[Item], Value]) -> list[Item]:
    """Of the folders that failed moves may have left, the shallowest have the most to lose."""
    if len(doubtful) <= MAX_DOUBTS:
        return doubtful
    ranked = sorted(
        doubtful, key=lambda each: (not is_certain(path_of(each)), shown(path_of(each)).count("/"))
    )
    return ranked[:MAX_DOUBTS]


def destination(here: Value, path: Value) -> Value:
    """Where `cd` leads if it works. The path has forward slashes."""
    if not path:
        return here
    folder = under(here, tuple([piece._replace(may_be_empty=False) for piece in path]))
    if all([piece.kind == "text" for piece in folder]):
        return literal(os.path.normpath("/" + shown(folder).lstrip("/")))
    return folder


def cannot_fail(engine: Engine, context: Context, folder: Value) -> bool:
    """Whether `cd` to it is sure to work. In a followed script only what is known to happen counts."""
    path, disk = known(folder), engine.disk
    if path is None:
        return context.followed
    if is_within(known(context.cwd) or "", path) or disk.is_fresh(path):
        return True
    if path in context.found.folders and not is_removed(engine, path):
        return True
    return context.followed and (disk.kind(path) == "folder" or _is_likely_made(engine, path))


def is_removed(engine: Engine, folder: str) -> bool:
    return any(
        type(effect) is File and effect.op in ("delete", "move") and is_within(folder, effect.location.path)
        for effect, _ in engine.effects
    )


def _is_likely_made(engine: Engine, folder: str) -> bool:
    """An earlier program that was told of the name has likely made it, as `git clone` and `tar` do."""
    name = os.path.basename(folder)
    return any(
        name in shown(word)
        for call in engine.calls[-_RECENT_CALLS:]
        if shown(call.argv[0]).lower() not in (*_MAKE_NOTHING, *_ONLY_LOOK)
        for word in call.argv
    )


def may_stray(engine: Engine, context: Context, path: Value) -> bool:
    """Whether to judge `cd "$X"` for an empty X too, with which it succeeds and does not lead there."""
    return bool(path) and maybe_empty(path) and not (context.followed or engine.is_lint)


def success_of(engine: Engine, site: Site, argv: Sequence[Value]) -> tuple[str, ...]:
    """What to note where the call has succeeded, if a verdict may hang on that, as after `createdb x &&`."""
    if engine.watched.isdisjoint([word[0].text for word in argv[:_WATCHED_WORDS] if word]):
        return ()
    key = success_key(site, argv)
    if key not in engine.noted and len(engine.noted) >= _MAX_NOTED:
        return ()
    engine.noted.add(key)
    return (key,)


def note_pipeline(engine: Engine, code: Code, stages: list[tuple[int, int]]) -> None:
    engine.pipelines.append((code.source, [start for start, _ in stages]))
    if engine.is_lint and code.parent is None and stages:
        engine.constructs.append(Construct("pipeline", "", stages[0][0], stages[-1][1]))


def end_in(engine: Engine, code: Code, folder: Value) -> None:
    """A front end that has come to the end of its code says where it likeliest is."""
    if code.parent is None:
        engine.last_folder = folder


def repeat(
    state: State,
    go_round: Callable[[State], tuple[State | None, bool]],
    merged: Callable[[State, State], State],
    widened: Callable[[State, State], State],
    differs: Callable[[State, State], object],
) -> None:
    """Go round a loop until nothing new can happen.

    `go_round` tests the condition and runs the body, in a context that `may_repeat`, and keeps the states in
    which the loop is left. It returns the state for the next round, if there is one, and whether that round
    is sure to come. While it is, as in a loop over known arguments, each round is exact. After that the
    rounds are merged, and then `widened(state, earlier)` makes unknown whatever still changes.
    """
    exact = inexact = 0
    while True:
        end, is_sure = go_round(state)
        if end is None or not differs(end, state):
            return
        if is_sure and not inexact and exact < EXACT_ROUNDS:
            state, exact = end, exact + 1
            continue
        joined, inexact = merged(state, end), inexact + 1
        if inexact >= MERGED_ROUNDS:
            joined = widened(joined, state)
        if not differs(joined, state) or inexact >= MERGED_ROUNDS + WIDENED_ROUNDS:
            return
        state = joined


class Share:
    """`with Share(engine) as share:` around a followed script, whose steps are no part of its caller's."""

    def __init__(self, engine: Engine, steps: int | None = None) -> None:
        self._engine = engine
        self._steps = engine.budget.share if steps is None else steps

    def __enter__(self) -> Self:
        budget = self._engine.budget
        self._start, self._outer = budget.steps, (budget.exact_steps, budget.script_steps)
        budget.exact_steps, budget.script_steps = self._start + budget.exact_share, self._start + self._steps
        return self

    def __exit__(self, *_: object) -> None:
        budget = self._engine.budget
        budget.exact_steps, budget.script_steps = [n + budget.steps - self._start for n in self._outer]

    @property
    def is_far_overdrawn(self) -> bool:
        budget = self._engine.budget
        return budget.steps > budget.exact_steps + 2 * self._steps

    def follow(self, exactly: Callable[[], Item], skimmed: Callable[[], Item], least: int = 0) -> Item:
        """Follow some code if the share allows, or if it takes at most `least` steps. Else skim it."""
        engine, budget, disk = self._engine, self._engine.budget, self._engine.disk
        budget.script_steps = max(budget.script_steps, budget.steps + least)
        try:
            return exactly()
        except TooIntricate:
            budget.script_steps, engine.disk, engine.has_gaps = float("inf"), disk, True
            result = skimmed()
            budget.script_steps = budget.steps
            return result
