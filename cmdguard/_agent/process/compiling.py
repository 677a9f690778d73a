"""Compiling outside a call. On a busy machine it would take a call's whole time, again and again."""

from __future__ import annotations

import os
import sys

from cmdguard import _policy
from cmdguard._core import places
from cmdguard._core.platform import claim_folder, end_process_in
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping

_COMPILING_SECONDS = 300


def compile_ahead(project: str, environ: Mapping[str, str]) -> None:
    """The policy, and our bytecode, which uv does not write. A call reports whatever is wrong with either."""
    import compileall
    from contextlib import suppress

    with suppress(_policy.PolicyError):
        _policy.load(project, environ)
    if os.access(places.PACKAGE, os.W_OK):
        compileall.compile_dir(places.PACKAGE, quiet=2)


def compile_behind(project: str) -> None:
    """A child finishes the policy that this process had no time for."""
    if sys.platform == "win32":
        return
    try:
        if os.fork():
            return
    except OSError:
        return
    try:
        os.setsid()
        os.closerange(0, 256)  # The host waits for its pipes.
        end_process_in(_COMPILING_SECONDS)
        places.make_private_folder(folder := places.cache_dir(os.environ))
        if claim_folder(folder):  # One such child is enough.
            _policy.load(project, os.environ)
    finally:
        os._exit(0)
