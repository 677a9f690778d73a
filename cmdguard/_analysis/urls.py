"""Whether a request stays on this machine."""

from __future__ import annotations

from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.values import FIRST_PLACEHOLDER, Value

_THIS_MACHINE = ("localhost", "0.0.0.0", "0", "[::1]", "[::]", "host.docker.internal", "")


def host_of(url: Value) -> str | None:
    """The host's name, in lower case. It is empty in a bare path or `:3000/x`, and None where unknown."""
    text = "".join([piece.text if piece.kind in ("text", "glob") else UNKNOWN_NAME for piece in url]).lower()
    scheme, separator, rest = text.partition("://")
    authority = rest if separator and "/" not in scheme else text
    for end in "/?#":
        authority = authority.partition(end)[0]
    host = authority.rpartition("@")[2]
    host = host[: host.find("]") + 1] if host.startswith("[") else host.partition(":")[0]
    return None if UNKNOWN_NAME in host or max(host, default="") >= FIRST_PLACEHOLDER else host


def is_local(host: str | None) -> bool:
    if host is None:
        return False
    is_loopback = host.startswith("127.") and host.replace(".", "").isdecimal()
    return is_loopback or host in _THIS_MACHINE or host.endswith(".localhost")
