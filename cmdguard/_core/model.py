"""The types that the stages share: an action becomes calls, calls have effects, effects meet rules."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Search, Value

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal

    Verdict = Literal["allow", "ask", "block"]
    Writes = Literal["nothing", "listed", "anything"]

SHELLS = ("bash", "zsh", "fish", "powershell", "cmd")
STRICTNESS = {"allow": 0, "ask": 1, "block": 2}


class LimitExceeded(Exception):
    """Input is past a limit that docs/limits.md states. The message names it: "more than 64 nested ..."."""


class Text(NamedTuple):
    """Some code that an action runs."""

    source: str
    # Each that it may be read as: of SHELLS or, for an MCP tool, a scanned language. None, if it is no code.
    languages: tuple[str, ...] = ("bash",)
    is_typed: bool = False  # It goes to a terminal, where the reader may be bash or any other program.


class Action(NamedTuple):
    """One thing that an agent is about to do: run a command, change files, or apply a patch."""

    command: str = ""
    cwd: str = "/"
    project: str = ""  # The host's project folder; `cwd` if the host names none.
    home: str = ""
    env: tuple[tuple[str, str], ...] = ()  # Only what the host passes with the call.
    files: tuple[tuple[str, str], ...] = ()  # (One of FILE_OPS or "empty", a path that may be relative)
    patch: str = ""  # Text in the `*** Begin Patch` format.
    languages: tuple[str, ...] = ("bash",)  # Of `command`, as for a `Text`.
    is_typed: bool = False  # Likewise.
    also: tuple[Text, ...] = ()  # More texts that the call runs, each apart.
    running: str = ""  # The command that typed text may go to.
    tool: str = ""  # The MCP tool that is called.
    destroys: bool = False  # That tool destroys a resource. Its arguments are a text in no language.
    is_lint: bool = False  # The command is a file that will run elsewhere and later.
    is_throwaway: bool = False  # A linted `command` runs on a machine that is thrown away after it.
    unknowns: Value = ()  # What the placeholder characters in a linted `command` stand for, in order.

    @property
    def texts(self) -> tuple[Text, ...]:
        return (Text(self.command, self.languages, self.is_typed), *self.also)

    def with_texts(self, first: Text, *also: Text) -> Action:
        return self._replace(
            command=first.source, languages=first.languages, is_typed=first.is_typed, also=also
        )


class Site(NamedTuple):
    """A span of some source text, and how that text was reached."""

    source: str
    start: int
    end: int
    file: str = ""  # Where the source was read from, if it is a followed file.
    via: str = ""  # The step from `parent` to here: "sudo", "bash -c", "npm run clean".
    parent: Site | None = None

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def span(self) -> tuple[str, int, int]:
        """The same for a wrapper and the program that it starts."""
        return self.source, self.start, self.end

    @property
    def line(self) -> int:
        return self.source.count("\n", 0, self.start) + 1

    def chain(self) -> list[Site]:
        """The sites from the agent's own command down to this one."""
        sites = [self]
        while parent := sites[-1].parent:
            sites.append(parent)
        return sites[::-1]


class Call(NamedTuple):
    """A program about to start."""

    argv: tuple[Value, ...]
    env: Callable[[], dict[str, Value]]  # The exported variables that the command itself set.
    cwd: Value
    stdin: Value | None  # None where nothing is piped or redirected into it.
    machine: str  # "local", "ssh" or "container".
    site: Site
    doubt: str = ""  # It starts in this folder only if this `cd` has failed.
    may_repeat: bool = False  # It is in a loop, or is started for each of some items.
    follows: tuple[str, ...] = ()  # The `success_key` of each call that is known to have succeeded by then.


FILE_OPS = (
    *("delete", "shred", "move", "permissions", "format", "discard", "stash"),
    *("overwrite", "append", "edit", "create", "read", "upload"),
)
ACTS_ON_LINKS = ("delete", "move", "discard", "stash")  # The others act on what a link leads to.


class Manner(NamedTuple):
    """What more is known of how a path is changed. Each field is for some of the FILE_OPS."""

    mode: str = ""  # Of permissions: "777", or "locked" where the owner is locked out.
    content: str = ""  # What is written: "empty", "copied", "restored", "generated", "unpacked", "link".
    is_edit: bool = False  # A write's text is made from the file's own.
    is_new: bool = False  # It is written only where nothing was.
    fate: str = ""  # What is moved is "kept" at a path that is listed too, or goes "away" by `git rm`.
    version: str = ""  # A discard puts back git's "file", or one "side" of a conflict.
    staging: str = ""  # What `git add` reads is "staged", or "forced" even where git ignores it.
    selection: str = ""  # What is deleted is an unknown "list", was "moved" there first, or is "filtered".

    @property
    def words(self) -> list[str]:
        """As a rule's `detail` names them."""
        edited, new = "edited" if self.is_edit else "", "new" if self.is_new else ""
        words = self.mode, self.content, edited, new, self.fate, self.version, self.staging, self.selection
        return [word for word in words if word]


PLAINLY = Manner()


class Access(NamedTuple):
    """Something done to a path, as the program was told it: maybe relative, a glob or unknown."""

    op: str  # One of FILE_OPS.
    path: Value
    extent: str = "entry"  # Or "tree", with all below it; or "contents", only what is below it.
    manner: Manner = PLAINLY
    content: Value | None = None  # What is written, where that is known.


class Location(NamedTuple):
    """An access's path made absolute. An unknown part of it is `UNKNOWN_NAME`."""

    path: str
    extent: str = "entry"
    pattern: str = ""  # The path as a glob pattern, if it is one.
    filter: Search | None = None
    follow: bool = False  # Whether a link at the path's end is followed.
    machine: str = "local"


UNKNOWN_NAME = "\N{HORIZONTAL ELLIPSIS}"


class File(NamedTuple):
    op: str
    location: Location
    manner: Manner = PLAINLY
    assuming: str = ""  # Or it happens only after an "empty-variable" or a "failed-cd".
    culprit: str = ""  # That variable or `cd`, as written.
    made_from: tuple[str, ...] = ()  # The files from which a write's content comes.


class Command(NamedTuple):
    """A call as its grammar reads it: `git -C app push -f origin` has the words git, push and origin."""

    words: tuple[str | None, ...]  # The program, its subcommands and its operands; None where unknown.
    options: tuple[tuple[str, str | None], ...]  # (name, value); a flag's value is "".


class Operation(NamedTuple):
    """Something done to a thing that is not a file: ("sql.drop-table", "users")."""

    name: str
    subject: str = ""


class Flow(NamedTuple):
    """Data of some origin ("network", "decoded", "socket") reaches a sink ("execute")."""

    origin: str
    sink: str


class Opaque(NamedTuple):
    """The one route for "could not tell"."""

    why: str  # One of OPAQUE_CAUSES.
    detail: str = ""


OPAQUE_CAUSES = (
    "unparsable",
    "unreadable",
    "unread-script",
    "unknown-code",
    "unknown-program",
    "other-shell",
    "limit",
)


GIT_OPS = (
    "enter",  # Every call has this. One that has no other may do anything.
    "keep",  # It changes no file but by its File effects, and moves or removes no branch, tag or stash.
    "fetch",  # Remote branches move.
    "integrate",  # The branch that is checked out gets other commits: a merge, a pull, a rebase.
    *("stage", "unstage", "commit", "stash"),  # Done to the `files` at the `paths`.
    "discard",  # The changes at the `paths` go. Any name is the commit that the files are taken from.
    "clean",  # The `files` at the `paths` go, but for the patterns in `names`.
    *("switch", "detach", "move-head"),  # To the name.
    *("add-ref", "set-ref"),  # A full name, and a revision. Only "set-ref" replaces one that exists.
    *("delete-ref", "forget-ref"),  # Full names. What is forgotten is merged, renamed or only a tag.
    *("apply-stash", "pop-stash", "drop-stash"),  # Its number. An unknown one stands for all.
    *("make", "remove-work-tree"),  # The `paths` are the folders of clones or work trees.
)


class GitEffect(NamedTuple):
    """What git does to a repository: `git -C app stash drop 1` is ("drop-stash", "/p/app", ("1",))."""

    op: str  # One of GIT_OPS.
    folder: str  # Where git acts; empty if that is not known, or not on this machine.
    names: tuple[str | None, ...] = ()  # None where unknown.
    paths: tuple[str, ...] | None = ()  # Absolute; empty for the whole work tree, and None for some of it.
    # "tracked", "untracked" or "ignored"; for a clean also untracked "folders" and "repositories".
    files: tuple[str, ...] = ()
    may_repeat: bool = False


Effect = File | Command | Operation | GitEffect | Flow | Opaque


class Run(NamedTuple):
    """What a program goes on to run: an argument list, or code in a language."""

    argv: tuple[Value, ...] = ()  # With code, its $0 and arguments.
    code: Value = ()
    language: str = (
        ""  # "shell", or one of the front ends in `_analysis/actions.py`; empty for an argument list.
    )
    via: str = ""  # How a reason names this step; the program's name by default.
    cwd: Value | None = None  # Relative to the caller's.
    env: tuple[tuple[str, Value | None], ...] = ()  # None unsets.
    fresh_env: bool = False
    stdin: Value | None = None  # In place of the caller's.
    machine: str = ""
    mounts: tuple[tuple[str, Value], ...] = ()  # (path in the container, local path)
    site: Site | None = None  # Where the code stands, if it was taken out of a file.
    may_repeat: bool = False  # It is started once for each of some items, as by `xargs -n 1`.


Step = Access | Command | Operation | GitEffect | Flow | Opaque | Run


class Behaviour(NamedTuple):
    steps: tuple[Step, ...] = ()
    stdout: Value | None = None  # None: unknown, and made from what the program was given.


class Finding(NamedTuple):
    """One rule's objection."""

    rule: str
    verdict: Verdict
    reason: str
    instead: str
    effect: Effect
    site: Site
    locked: bool = False  # The managed layer demands it.
    target: str = ""  # Where the call acts, if that is settled: "the database shop on db.example.com".
    target_names: tuple[str, ...] = ()  # The same as a policy spells it: "db.example.com/shop".
    paths: tuple[str, ...] = ()  # Those for which the rule holds.


class Mentioned(NamedTuple):
    """What an action's words and inline code may name on this machine, absolute and normal. Few exist."""

    paths: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()  # Globs, spelled as `Location.pattern` is.


class Construct(NamedTuple):
    """For the linter: a span of its script, as the parser has read it."""

    kind: str  # A "function", an "arm" of `case` or `if`, a "pipeline", or an "assignment" of something.
    name: str  # The function's or the variable's, or the arm's patterns or test.
    start: int
    end: int


class Decision(NamedTuple):
    verdict: Verdict
    findings: tuple[Finding, ...] = ()  # The strictest first.
    calls: tuple[Call, ...] = ()
    effects: tuple[tuple[Effect, Site], ...] = ()
    last_folder: str = ""  # Where the command leaves its shell if it works; empty if that is not known.
    find_mentioned: Callable[[], Mentioned] = Mentioned  # Put off, since only a call that may write asks.
    # Whether the call at the first site runs only once the one at the second has succeeded.
    follows: Callable[[Site, Site], bool] = lambda _site, _earlier: False
    find_writes: Callable[[], Writes] = lambda: "anything"  # Put off, since only the hook asks.
    leaves_running: bool = False  # A program that it starts may go on after the call has ended.
    constructs: tuple[Construct, ...] = ()

    @property
    def writes(self) -> Writes:
        """With "listed", only the paths of its File effects, which are all known and no globs."""
        return self.find_writes()
