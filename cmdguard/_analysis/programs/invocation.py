"""One reading of one call, and the behaviour that its grammar and handler build up from it."""

from __future__ import annotations

from cmdguard._analysis.programs.arguments import read as read_arguments
from cmdguard._analysis.programs.grammar import NO_GRAMMAR
from cmdguard._core.model import PLAINLY, UNKNOWN_NAME, Access, Call, Flow, Manner, Run, Step
from cmdguard._core.paths import STANDARD_INPUT, absolute, under
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Origin,
    Value,
    comes_from,
    contents,
    derived,
    known,
    known_prefix,
    origins_of,
    paths_behind,
    shown,
    traits_of,
    unknown,
    word_pattern,
)
from cmdguard._core.wildcards import ancestry

if TYPE_CHECKING:
    from cmdguard._analysis.facts.overlay import Overlay
    from cmdguard._analysis.programs.arguments import Arguments
    from cmdguard._analysis.programs.grammar import Grammars

_MOST_REENTRIES = 2


def read_file(disk: Overlay, cwd: Value, path: Value) -> Value:
    """What reading a file gives: the text that the command wrote there, or the promise of the disk's."""
    place = absolute(cwd, path)
    if place is None:
        if pattern := disk.pattern_for(path):
            return contents(pattern)
        # "$DIR/.env" is a .env, wherever it is.
        _, slash, name = (known(path[-1:]) or "").rpartition("/")
        return unknown(shown(path), origins=[Origin("file", f"/{UNKNOWN_NAME}/{name}")] if slash else ())
    versions = disk.versions(place)
    origin = Origin("file", place)
    if len(versions) > 1:
        origins, traits = origins_of(*versions) | {origin}, traits_of(*versions)
        return (contents(place)[0]._replace(origins=origins, traits=traits),)
    return tuple(piece._replace(origins=piece.origins | {origin}) for piece in versions[0])


class Invocation:
    def __init__(self, call: Call, arguments: Arguments, disk: Overlay, grammars: Grammars) -> None:
        self.call, self.arguments, self.disk, self.grammars = call, arguments, disk, grammars
        self.operands = arguments.operands
        self.stdin = call.stdin or ()
        self.steps: list[Step] = []
        self.stdout: Value | None = None
        self.inputs: list[Value] = []  # The files read, from which unknown output is taken to be made.
        self.cwd = call.cwd
        for level in arguments.levels:
            if level.chdir:
                for folder in self.values(level.chdir):
                    self.cwd = under(self.cwd, folder)

    def values(self, name: str) -> list[Value]:
        """The values of an option, or the operands in a role."""
        in_role = self.arguments.role(name)
        return [value for key, value in self.arguments.options if key == name] if in_role is None else in_role

    def has(self, *names: str) -> bool:
        return any(map(self.values, names))

    def last(self, name: str) -> Value | None:
        values = self.values(name)
        return values[-1] if values else None

    def locate(self, path: Value) -> str | None:
        """The absolute path, where it is known and on this machine."""
        return absolute(self.cwd, path) if self.call.machine == "local" else None

    def folders_above(self, folder: Value) -> list[str]:
        """The folder and each one above it, if it is known."""
        place = self.locate(folder)
        return list(ancestry(place)) if place else []

    def kind(self, path: Value) -> str:
        place = self.locate(path)
        return self.disk.kind(place) if place else ""

    def access(
        self,
        op: str,
        path: Value,
        extent: str = "entry",
        manner: Manner = PLAINLY,
        content: Value | None = None,
    ) -> None:
        if path:
            self.steps.append(Access(op, under(self.cwd, path), extent, manner, content))

    def read(self, path: Value, extent: str = "entry") -> Value:
        if known(path) in STANDARD_INPUT:
            return self.stdin
        self.access("read", path, extent)
        self.inputs.append(
            self.content_of(path) if extent == "tree" else read_file(self.disk, self.cwd, path)
        )
        return self.inputs[-1]

    def content_of(self, path: Value) -> Value:
        """Of a file, or of a folder with all that the command has put into it."""
        content, place = read_file(self.disk, self.cwd, path), self.locate(path)
        if place and place != known(self.call.cwd) and self.disk.kind(place) == "folder":
            below = {origin for origin in self.disk.origins_below(place) if origin.source == "file"}
            return tuple([piece._replace(origins=piece.origins | below) for piece in content])
        return content

    def send(self, data: Value) -> None:
        """Data leaves the machine: each file that it was made from is uploaded."""
        self.steps += uploads(data)

    def upload(self, path: Value) -> None:
        self.send(self.read(path, "tree"))

    def output(self) -> Value:
        if self.stdout is not None:
            return self.stdout
        return derived(f"$({self.arguments.words[0]})", self.stdin, *self.inputs, *self.operands)

    def run(self, run: Run) -> None:
        if (
            run.site
            and [site[1:4] for site in self.call.site.chain()].count(run.site[1:4]) >= _MOST_REENTRIES
        ):
            return  # A task that calls itself shows nothing new.
        if run.argv or run.code:
            # The shell resolves a folder against the caller's, so pass one on only if it differs.
            if not run.machine and self.cwd is not self.call.cwd:
                run = run._replace(cwd=self.cwd if run.cwd is None else under(self.cwd, run.cwd))
            self.steps.append(run._replace(via=run.via or " ".join(self.arguments.words)))

    def run_file(
        self,
        path: Value,
        language: str,
        arguments: tuple[Value, ...] = (),
        env: tuple[tuple[str, Value], ...] = (),
    ) -> None:
        if known(path) in STANDARD_INPUT:
            self.run(Run((path, *arguments), self.stdin, language, env=env, stdin=()))
        elif known_prefix(path).startswith(("http://", "https://")):  # As deno and uv take it.
            self.steps.append(Flow("network", "execute"))
        elif pattern := self.disk.pattern_for(path):
            self.run(Run((path, *arguments), contents(pattern), language, env=env, may_repeat=True))
        elif (place := absolute(self.cwd, path)) is not None:
            if not self.grammars.canonical(name := os.path.basename(place)):
                # So that a rule on `./deploy.sh` holds for `bash deploy.sh` too.
                self.steps.append(read_arguments(name, NO_GRAMMAR, arguments)[0].command())
            is_glob = any([piece.kind == "glob" for piece in path])
            self.run(Run((path, *arguments), contents(place), language, env=env, may_repeat=is_glob))


def uploads(data: Value) -> list[Access | Flow]:
    steps: list[Access | Flow] = [Flow("socket", "execute")] if comes_from(data, "shell") else []
    return steps + [Access("upload", word_pattern(path), "tree") for path in paths_behind(data)]


def is_remote(path: Value) -> bool:
    """`host:path`, as scp and rsync tell it from a local name: a colon before any slash."""
    for piece in path:
        if piece.kind in ("text", "glob"):
            head, slash, _ = piece.text.partition("/")
            if ":" in head or slash:
                return ":" in head
    return False


def is_assignment(word: Value) -> bool:
    name, equals, _ = known_prefix(word).partition("=")
    return bool(equals and name) and "/" not in name
