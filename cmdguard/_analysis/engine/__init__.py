"""What the analysis of one action shares, whatever languages it passes through.

A language is a front end with one entry, `run(code, context, engine)`, which returns what the code prints.
It hands the programs that it starts to `calls.run_program`, the paths that it changes to `files.touch`, and
any other effect to `Engine.emit`. Code in another language comes back to the engine as a `Run`.
"""

from __future__ import annotations

from cmdguard._analysis.engine.budget import Budget
from cmdguard._analysis.engine.placeholders import Placeholders
from cmdguard._analysis.programs import program_name
from cmdguard._core.model import File
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from cmdguard._analysis.engine.context import Code, Context, Environment
    from cmdguard._analysis.facts.overlay import Overlay
    from cmdguard._analysis.programs import Grammars
    from cmdguard._analysis.programs.arguments import Arguments
    from cmdguard._core.model import Call, Construct, Effect, Mentioned, Site
    from cmdguard._core.values import Value

    FrontEnd = Callable[[Code, Context, "Engine"], Value | None]


class Engine:
    """The record of what would run, with the disk as it will be by then."""

    def __init__(
        self, disk: Overlay, grammars: Grammars, front_end: Callable[[str], FrontEnd], is_lint: bool
    ) -> None:
        self.disk, self.grammars, self.front_end = disk, grammars, front_end
        self.is_lint = is_lint  # The code will run elsewhere and later.
        self.budget = Budget()
        self.placeholders = Placeholders()
        self.calls: list[Call] = []
        self.environments: list[Environment] = []  # Those of the calls.
        self.watched: frozenset[str] = frozenset()  # Words that mark a call whose success matters later.
        self.noted: set[str] = set()  # The calls whose success a front end keeps track of.
        self.shown_by_success: tuple[str, ...] = ()  # Those that a shell's success shows, for its parent.
        # How the cmdlets among them were read, since their parameters are objects and no words.
        self.bound: dict[str, Arguments] = {}
        self.effects: list[tuple[Effect, Site]] = []
        self.pipelines: list[tuple[str, list[int]]] = []  # The source of each, and where its commands start.
        self.last_folder: Value | None = None  # Where the command leaves its shell, if it comes to its end.
        self.followed_globs: set[object] = set()  # The runs of each file that a glob names.
        self.unwaited: dict[int, object] = {}  # The shells that have jobs in the background, by their ids.
        self.has_gaps = False  # Code that we could not read may have set any variable.
        self.has_unlisted_writes = False  # Files may change in a way that is neither a call nor an effect.
        self.upsets = 0  # How often an unknown may have upset the output, as when `${X:?}` ends a shell.
        self.memory: dict[str, object] = {}  # What each front end keeps between its runs, under its name.
        self.home = ""
        self.constructs: list[Construct] = []  # Of a linted script's own text.
        # For each piece of inline code, what gives its strings and paths, each after its folder.
        self.mentions: list[Callable[[], Iterable[tuple[Value, Value]]]] = []
        self._mentioned: Mentioned | None = None

    def leaves_running(self) -> bool:
        names = {program_name(call.argv[0]) or "" for call in self.calls if call.machine == "local"}
        grammars = self.grammars
        return bool(self.unwaited) or any([grammars.get(grammars.canonical(name)).detaches for name in names])

    def mentioned(self) -> Mentioned:
        if self._mentioned is None:
            from cmdguard._analysis.engine.mentions import mentioned

            values = [pair for mentions in self.mentions for pair in mentions()]
            self._mentioned = mentioned(self.calls, self.effects, values, self.home)
        return self._mentioned

    def emit(self, effect: Effect, site: Site, doubt: str) -> None:
        """All but a recursive delete is judged on the supposition that each `cd` works."""
        if not doubt:
            self.effects.append((effect, site))
            return
        self.has_unlisted_writes |= isinstance(effect, File) and effect.op != "read"
        if isinstance(effect, File) and effect.op == "delete" and not effect.assuming:
            self.effects.append((effect._replace(assuming="failed-cd", culprit=doubt), site))
