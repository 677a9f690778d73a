"""The hook's entries. Installed launchers test that this file exists and import from it, so these stay."""

import gc

from cmdguard._core.bytecode import take_short_way


def main() -> None:
    gc.disable()
    take_short_way()
    from cmdguard._agent.process import oneshot

    oneshot.main()


def take_over() -> None:
    """For a call that the resident server's client has begun."""
    gc.disable()
    take_short_way()
    from cmdguard._agent.process.resident import handover

    handover.main()
