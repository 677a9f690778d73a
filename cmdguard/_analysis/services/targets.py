"""What rules ask about an action's calls: where they act, and what they make or copy."""

from __future__ import annotations

import re

from cmdguard._analysis.services import compose, repositories, statements
from cmdguard._analysis.services.copies import Copy, copies
from cmdguard._analysis.services.history import History, Started
from cmdguard._analysis.services.records import Target
from cmdguard._analysis.services.settling import Settling
from cmdguard._analysis.services.variables import Cases, Lookup
from cmdguard._core.model import UNKNOWN_NAME, Operation
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known
from cmdguard._core.wildcards import fits

if TYPE_CHECKING:
    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.programs.arguments import Arguments
    from cmdguard._analysis.services.records import Declaration
    from cmdguard._core.model import Effect, Site

UNDECLARED = Target("")


class Targets:
    def __init__(self, engine: Engine, declarations: dict[str, bytes], local_hosts: tuple[str, ...]) -> None:
        self.history, self._local_hosts = History(engine, declarations), local_hosts
        self._settled: dict[int, list[Target]] = {}
        self._made: list[tuple[Started, Target]] | None = None
        self._copies: list[tuple[Started, list[Copy]]] | None = None

    def is_local(self, host: str) -> bool:
        """A path is a socket's."""
        is_path = host.startswith(("/", "%2F", "%2f")) and UNKNOWN_NAME not in host
        return is_path or any(fits(pattern, host.lower()) for pattern in self._local_hosts)

    def of(self, effect: Effect, site: Site) -> list[tuple[Started, Target]]:
        """All that the effect may act on, each with its call."""
        found = []
        for started in self.history.at(site):
            for target in self._acts_on(started):
                reached = [target]
                if isinstance(effect, Operation) and target.kind == "database":
                    program = self.history.program(started.call)
                    reached = statements.reached(target, effect, site, self.history, started, program)
                elif effect == Operation("redis.flush", "FLUSHALL"):
                    reached = [target._replace(name="", label="")]  # Every numbered database.
                found += [(started, each) for each in reached]
        return found

    def made(self) -> list[tuple[Started, Target]]:
        """What the action's calls make, where making it fails if it exists."""
        if self._made is None:
            self._made = [
                (started, target)
                for started, declaration, reading in self.history.in_role("makes")
                if not any(name in ("dry-run", "help", "output") for name, _ in reading.options)
                for target in self._cases(started, declaration, reading)
            ]
        return self._made

    def copies(self) -> list[tuple[Started, list[Copy]]]:
        if self._copies is None:
            self._copies = [(found[0], self._copied(*found)) for found in self.history.in_role("copies")]
        return self._copies

    def _copied(self, started: Started, declaration: Declaration, reading: Arguments) -> list[Copy]:
        """Where a variable leaves it open what the call does, nothing is known to be copied."""
        cases = Cases()
        found: list[list[Copy]] = cases.each(
            lambda: copies(Settling(self.history, started, declaration, reading, cases)), []
        )
        return found[0] if len(found) == 1 else []

    def _acts_on(self, started: Started) -> list[Target]:
        if started.number not in self._settled:
            found = self.history.declared(started.call, "acts")
            targets = [target for each in found for target in self._cases(started, *each)]
            self._settled[started.number] = list(dict.fromkeys(targets)) if found else [UNDECLARED]
        return self._settled[started.number]

    def _cases(self, started: Started, declaration: Declaration, reading: Arguments) -> list[Target]:
        cases = Cases()

        def settle() -> Target:
            call = Settling(self.history, started, declaration, reading, cases)
            return self._as_seen_from_here(call, _target(call))

        return cases.each(settle, Target(declaration.kind))

    def _as_seen_from_here(self, call: Settling, target: Target) -> Target:
        """`localhost` is this machine only in a container that an engine on this machine runs."""
        if call.started.call.machine == "local":
            return target
        chain = call.started.chain()
        carrier = next(each for each in chain if each.call.machine == "local" or not each.parent)
        engines = self._acts_on(carrier) if carrier is not call.started else []
        machines = {each.call.machine for each in chain[: chain.index(carrier)]}
        is_here = machines == {"container"} and target.kind in ("database", "store")
        is_here &= all(
            each.kind in ("engine", "compose project") and self.is_local(each.host) for each in engines
        )
        if is_here and engines and (self.is_local(target.host) or self._is_service(carrier, target.host)):
            return target._replace(host="localhost")
        return target._replace(host=UNKNOWN_NAME) if self.is_local(target.host) else target

    def _is_service(self, carrier: Started, host: str) -> bool:
        around = Lookup(self.history, carrier, carrier.call.cwd, Cases())
        files = compose.main_files(around) if UNKNOWN_NAME not in host else []
        return any(around.raw("compose", file, f"services.{host}") == [host] for file in files)

    def branches(self, site: Site) -> list[str]:
        found = []
        for started in self.history.at(site):
            readings = [reading for _, reading in self.history.declared(started.call, "acts")]
            found += repositories.branches(self.history, started, next(iter(readings), None))
        return found

    def has_variable(self, site: Site, name: str, pattern: str) -> bool:
        """Only whether the hook's own variable fits is recorded, since its value may be a secret."""
        for started in self.history.at(site):
            for choice in started.environment.choices(name):
                if choice is None:
                    if started.call.machine == "local" and self.history.facts.variable_fits(name, pattern):
                        return True
                elif choice and fits(pattern, known(choice) or UNKNOWN_NAME):
                    return True
        return False


def _target(call: Settling) -> Target:
    kind, handler = call.declaration.kind, call.declaration.handler
    if handler == "repository":
        return repositories.repository(call)
    if handler == "folder":
        return repositories.folder(call)
    fields = call.run()
    host = fields.get("host", UNKNOWN_NAME)
    if handler == "compose":
        return compose.project(call, host)
    name = fields.get("name", UNKNOWN_NAME) + re.sub("%env.*%", "", fields.get("suffix", ""))
    label = os.path.basename(name) if kind == "database" else name
    return Target(kind, name, host, fields.get("port", ""), fields.get("thing", ""), label)
