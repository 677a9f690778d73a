"""The hook's entries. Installed launchers test that this file exists and import from it, so these stay."""

import gc


def main() -> None:
    gc.disable()
    from cmdguard._agent.process import oneshot

    oneshot.main()


def take_over() -> None:
    """For a call that the resident server's client has begun."""
    gc.disable()
    from cmdguard._agent.process.resident import handover

    handover.main()
