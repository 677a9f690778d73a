"""Taking over a call that the client could not get answered."""

from __future__ import annotations

import os
import sys

from cmdguard._agent.process import oneshot
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NoReturn


def main() -> NoReturn:
    """The arguments are those that client.c adds."""
    descriptor, ticket, milliseconds, address, hung = sys.argv[1:]
    with open(int(descriptor), "rb") as pipe:
        received = pipe.read()
    response = oneshot.judge_and_log(received, ticket, spent=int(milliseconds) / 1000)
    if address and response.resident and not os.environ.get("CMDGUARD_PROBE"):
        try:
            from cmdguard._agent.process.resident.starting import start_server

            start_server(address, hung=bool(hung))
        except Exception:
            pass  # Without a server the calls are slower, and nothing else.
    oneshot.finish(response.reply)
