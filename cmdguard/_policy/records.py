"""The parts of a compiled policy. `marshal` stores only plain tuples, so each is kept as its fields."""

from __future__ import annotations

from cmdguard._core.record import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cmdguard._analysis.programs.grammar import Shelves
    from cmdguard._core.model import Verdict
    from cmdguard._policy.patterns import Pattern


class Rewrite(NamedTuple):
    """How to change a command so that it passes: `--force` to `--force-with-lease`, or `rm` to `trash`."""

    of: str  # The one program that it applies to, if there is one.
    programs: tuple[str, ...]  # The first of these that is installed takes its place.
    options: dict[str, str]  # The new word for an option's name, or for "*".


class Rule(NamedTuple):
    """What a finding says."""

    id: str
    verdict: Verdict
    reason: str
    instead: str
    liftable: bool = False  # Whether the hook may let its stop through, once all that is lost has been saved.
    at_stake: str = ""  # What a reason should look up and name: one of AT_STAKE.


AT_STAKE = ("changes", "untracked", "stashes", "work")


class Way(NamedTuple):
    """An alternative that is made from the stopped call's words. An empty condition asks nothing."""

    say: str
    commands: tuple[str, ...]
    operation: str
    shell: str
    change: dict[str, str]
    keep: tuple[str, ...] | None  # None keeps every option.


class Clause(NamedTuple):
    """What every kind of match has: the rule that it speaks for, and where it applies."""

    rule: str
    verdict: Verdict
    scope: tuple[str, ...]
    target: tuple[str, ...] = ()  # These three ask about the call's surroundings; an empty one asks nothing.
    branch: tuple[str, ...] = ()
    env: tuple[tuple[str, tuple[str, ...]], ...] = ()


class CommandMatch(NamedTuple):
    """A call of one program, with its words and options named as its grammar names them."""

    words: tuple[str, ...]
    unless: tuple[tuple[str, ...], ...]
    with_options: tuple[tuple[str, ...], ...]  # All the options of any one of these.
    without: tuple[str, ...]
    options: dict[str, tuple[str, ...]]
    operands: tuple[str, ...]


class FileMatch(NamedTuple):
    """An effect on files. An empty field asks nothing."""

    ops: tuple[str, ...]
    extent: tuple[str, ...]
    by: tuple[str, ...]
    machine: tuple[str, ...]
    detail: tuple[str, ...]
    unless_detail: tuple[str, ...]
    labels: tuple[str, ...]
    unless: tuple[str, ...]
    path: tuple[Pattern, ...]
    holds: tuple[str, ...]
    git: tuple[str, ...]
    exists: bool
    folder: bool | None
    users_work: bool
    unless_tracked_script: bool
    unless_whole_service: bool

    @property
    def is_costly(self) -> bool:
        """Whether it takes a search or a question to git."""
        return bool(self.git or self.holds)


class NameMatch(NamedTuple):
    """An effect that is told by its name, such as the operation `sql.drop-table`."""

    kind: str  # "operation", "flow", "opaque" or "assuming"
    names: tuple[str, ...]
    subjects: tuple[str, ...]


class Exemption(NamedTuple):
    """An `[[exception]]`. An empty field covers every rule, command or path."""

    rules: tuple[str, ...]
    commands: tuple[CommandMatch, ...]
    path: tuple[Pattern, ...]
    target: tuple[str, ...] = ()
    project: str = ""

    def covers(self, rule: str) -> bool:
        return rule in self.rules or not self.rules


class Lockfile(NamedTuple):
    tool: str  # What writes it.
    manifests: tuple[str, ...]  # What it is made from.


class Signs(NamedTuple):
    """What shows a target on this machine to be disposable."""

    words: tuple[str, ...]
    names: tuple[str, ...]
    ports: tuple[str, ...]


class Disposal(NamedTuple):
    """Which targets are disposable."""

    local_hosts: tuple[str, ...]
    lifted: dict[str, tuple[str, ...]]  # For a built-in rule, the kinds of target that lift it.
    signs: dict[str, tuple[tuple[str, ...], ...]]  # The fields of each kind's `Signs`.
    listed: tuple[str, ...]  # `disposable_targets`


class Settings(NamedTuple):
    """The values in force. The key `b` of the table `[a]` is the field `a_b`."""

    mode: str
    on_error: str
    migrations: str
    resident: bool
    checkpoints_enabled: bool
    checkpoints_lifts: str
    checkpoints_max_files: int
    checkpoints_max_file_mb: int
    checkpoints_max_save_mb: int
    checkpoints_max_store_mb: int
    checkpoints_max_days: int


class Compiled(NamedTuple):
    """What the cache holds. Each `bytes` stays packed until it is needed."""

    settings: bytes  # The fields of `Settings`, by name.
    grammars: Shelves
    quiet: dict[str, bytes]  # By program, the tables of grammars/writes/.
    secrets: dict[str, tuple[str, ...]]  # By program.
    rules: dict[str, bytes]
    rewrites: dict[str, bytes]
    ways: bytes  # By rule, each still packed.
    audited: frozenset[str]  # The rules that the hook only logs.
    briefing: str
    matches: dict[str, bytes]  # A clause and a match, for each that concerns "command git" or "file delete".
    sets: bytes
    lockfiles: bytes
    exceptions: bytes
    generated: tuple[tuple[tuple[str, ...], str], ...]  # Paths, and the command that makes them.
    lint: dict[str, tuple[str, ...]]
    tools: bytes
    targets: dict[str, bytes]  # Each program's declarations.
    watched: frozenset[str]  # The words that mark a call whose success may settle a later target.
    disposal: bytes
    migrations: dict[str, list[list[str]]]  # By program, the words that follow it.
