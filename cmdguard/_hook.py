"""The hook's entry. Installed launchers test that this file exists and import `main` from it, so it stays."""

from cmdguard._agent.process.oneshot import main

__all__ = ["main"]
