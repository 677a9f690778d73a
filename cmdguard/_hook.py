"""The hook's entries. Installed launchers test that this file exists and import from it, so these stay."""

from cmdguard._agent.process.oneshot import main

__all__ = ["main", "take_over"]


def take_over() -> None:
    """For a call that the resident server's client has begun."""
    from cmdguard._agent.process.resident import handover

    handover.main()
