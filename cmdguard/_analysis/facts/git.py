"""Running git in a way that takes no lock and runs nothing of the repository's."""

from __future__ import annotations

import os
import sys
import time

from cmdguard._analysis.facts import Unavailable
from cmdguard._core import platform
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import IO

    Sink = Callable[[bytes], object]

_INERT = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "log.showSignature": "false",
    "protocol.allow": "never",  # A partial clone would fetch what it lacks.
    "safe.directory": "*",  # The check of ownership guards against the commands that are switched off here.
}
# Of git's variables, only those that say where the user's settings are.
_HEEDED = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_ATTR_NOSYSTEM")


class Failed(Unavailable):
    """Git ran, and refused."""


class Git:
    """One work tree's repository, until a deadline by `time.monotonic`. A failure raises Unavailable."""

    def __init__(self, top: str, environ: Mapping[str, str], deadline: float) -> None:
        self.top, self.environ, self.deadline = top, environ, deadline
        self._settings = dict(_INERT)
        self.warnings = ""  # Of the latest command.
        self.filters: set[str] = set()  # Those that have been switched off: "lfs".

    def switch_off_filters(self) -> None:
        """To compare a touched file with the index, git would pass it through its clean filter."""
        for key in self.fields("config", "-z", "--name-only", "--list"):
            if key.startswith("filter."):
                name = key.rpartition(".")[0]
                self.filters.add(name.removeprefix("filter."))
                self._settings |= {f"{name}.clean": "", f"{name}.process": "", f"{name}.required": "false"}

    def keep_to_one_core(self) -> None:
        self._settings["core.preloadIndex"] = "false"

    def output(self, *arguments: str, given: list[str] | bytes | None = None) -> bytes:
        chunks: list[bytes] = []
        self.feed(list(arguments), chunks.append, given)
        return b"".join(chunks)

    def feed(self, arguments: list[str], sink: Sink, given: list[str] | bytes | None) -> None:
        """The lines that are `given` are its input, which unlike a command line may be of any length."""
        if given is None:
            return self.stream(arguments, sink)
        with _scratch_file() as file:
            file.write(given if isinstance(given, bytes) else os.fsencode("".join([f"{x}\n" for x in given])))
            file.seek(0)
            self.stream(arguments, sink, file)

    def fields(self, *arguments: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.output(*arguments)).split("\0")[:-1]

    def lines(self, *arguments: str, given: list[str] | None = None) -> list[str]:
        return os.fsdecode(self.output(*arguments, given=given)).split("\n")[:-1]

    def absolute(self, names: list[str]) -> tuple[str, ...]:
        """The paths of names that git has listed, each once."""
        return tuple(platform.os.path.normpath(f"{self.top}/{name}") for name in dict.fromkeys(names) if name)

    def stream(self, arguments: list[str], sink: Sink, given: IO[bytes] | None = None) -> None:
        top = platform.native(self.top)
        env = {key: value for key, value in self.environ.items() if key[:4] != "GIT_" or key in _HEEDED}
        settings = [*_settings_in(self.environ), *self._settings.items()]  # The last one wins.
        # A relative entry would find a `git` in the repository.
        folders = list(filter(os.path.isabs, self.environ.get("PATH", os.defpath).split(os.pathsep)))
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "1"}
        env |= {"GIT_DIR": os.path.join(top, ".git"), "GIT_WORK_TREE": top, "LC_ALL": "C"}
        env |= {"GIT_CONFIG_COUNT": str(len(settings)), "PATH": os.pathsep.join(folders)}
        for index, (key, value) in enumerate(settings):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        # Git before 2.31 ignores the settings in the environment; it refuses this option instead.
        options = ["-C", top, "--config-env=cmdguard.inert=GIT_OPTIONAL_LOCKS"]
        try:
            status, errors = _run([_program(folders), *options, *arguments], env, given, sink, self.deadline)
        except TimeoutError:
            raise Unavailable("git did not answer in time") from None
        except ValueError as error:  # A name that no file can have.
            raise Unavailable(f"git could not be started: {error}") from None
        self.warnings = os.fsdecode(errors)
        if status:
            raise Failed("git failed: " + self.warnings.strip().partition("\n")[0])


def _scratch_file() -> IO[bytes]:
    if sys.platform == "linux" and hasattr(os, "memfd_create"):  # It needs no slow import, and no free disk.
        return open(os.memfd_create("input"), "r+b")
    import tempfile

    return tempfile.TemporaryFile()


def _settings_in(environ: Mapping[str, str]) -> list[tuple[str, str]]:
    count = environ.get("GIT_CONFIG_COUNT", "")
    numbers = range(min(int(count), len(environ)) if count.isdecimal() else 0)
    pairs = [(environ.get(f"GIT_CONFIG_KEY_{n}"), environ.get(f"GIT_CONFIG_VALUE_{n}", "")) for n in numbers]
    return [(key, value) for key, value in pairs if key]


def _program(folders: list[str]) -> str:
    for folder in folders:
        path = os.path.join(folder, "git.exe" if sys.platform == "win32" else "git")
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise Unavailable("git could not be started: it is not on the PATH")


if sys.platform == "win32":

    def _run(
        argv: list[str], env: dict[str, str], given: IO[bytes] | None, sink: Sink, deadline: float
    ) -> tuple[int, bytes]:
        import subprocess

        stdin, timeout = given or subprocess.DEVNULL, max(deadline - time.monotonic(), 0)
        try:
            done = subprocess.run(argv, env=env, stdin=stdin, capture_output=True, timeout=timeout)
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        except OSError as error:
            raise Unavailable(f"git could not be started: {error}") from None
        sink(done.stdout)
        return done.returncode, done.stderr

else:

    def _run(
        argv: list[str], env: dict[str, str], given: IO[bytes] | None, sink: Sink, deadline: float
    ) -> tuple[int, bytes]:
        """Importing `subprocess` would take several times as long as git does to answer."""
        (output, output_end), (errors, errors_end) = os.pipe(), os.pipe()
        with open(output, "rb", 0), open(errors, "rb", 0), open(os.devnull, "rb", 0) as nothing:
            streams = enumerate(((given or nothing).fileno(), output_end, errors_end))
            try:
                actions = [(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in streams]
                child = os.posix_spawn(argv[0], argv, env, file_actions=actions)
            except OSError as error:
                raise Unavailable(f"git could not be started: {error}") from None
            finally:
                os.close(output_end)
                os.close(errors_end)
            complaints: list[bytes] = []
            try:
                _drain({output: sink, errors: complaints.append}, deadline)
            except BaseException:
                try:
                    os.kill(child, 9)
                except ProcessLookupError:
                    pass
                raise
            finally:
                try:
                    status = os.waitpid(child, 0)[1]
                except ChildProcessError:  # This process ignores SIGCHLD, so no status is kept for it.
                    status = len(complaints)
        return status, b"".join(complaints)

    def _drain(sinks: dict[int, Sink], deadline: float) -> None:
        import select

        waiting = select.poll()  # Unlike `select`, it takes a descriptor above 1023.
        for descriptor in sinks:
            waiting.register(descriptor, select.POLLIN)
        while sinks:
            left = deadline - time.monotonic()
            if left <= 0 or not (ready := waiting.poll(min(left, 3600) * 1000)):
                raise TimeoutError
            for descriptor, _ in ready:
                if chunk := os.read(descriptor, 1 << 16):
                    sinks[descriptor](chunk)
                else:
                    waiting.unregister(descriptor)
                    del sinks[descriptor]
