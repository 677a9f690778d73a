"""What the shell gets when it opens a path for reading."""

from __future__ import annotations

from cmdguard._analysis.programs.invocation import read_file
from cmdguard._core.model import Access, Site
from cmdguard._core.paths import STANDARD_INPUT, under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Origin, Value, known, known_prefix, unknown

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import World

NOWHERE = ("/dev/null", "/dev/stderr", "/dev/tty", "/dev/fd/2")
SOCKET = unknown("a socket", origins=[Origin("socket")])


def is_socket(path: Value) -> bool:
    return known_prefix(path).startswith(("/dev/tcp/", "/dev/udp/"))


def opened_to_read(world: World, path: Value, op: str, site: Site) -> Value | None:
    """None for a name of standard input itself."""
    if is_socket(path):
        return SOCKET
    if not path or known(path) in NOWHERE:
        return ()
    if known(path) in STANDARD_INPUT:
        return None
    place = under(world.cwd, path)
    text = read_file(world.engine.disk, (), place)
    world.perform(Access(op, place), site)
    return text
