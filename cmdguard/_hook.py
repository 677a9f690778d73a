"""The hook's entries. Installed launchers test that this file exists and import from it, so these stay."""

import gc
import time


def main() -> None:
    began = time.monotonic()  # On a busy machine the imports alone take a second.
    gc.disable()
    from cmdguard._agent.process import oneshot

    oneshot.main(began)


def take_over() -> None:
    """For a call that the resident server's client has begun."""
    began = time.monotonic()
    gc.disable()
    from cmdguard._agent.process import oneshot

    oneshot.take_over(began)
