"""`cmdguard browse`.

`timeline`, `comparing` and `restores` work on the record. `app`, `dialogs`, `rows` and `looks` show it.
"""

from __future__ import annotations

import os
import sys

import click

from cmdguard._cli.common import Failure


@click.command()
def browse() -> None:
    """Look through this project's calls and what they changed, on a full screen, and restore from them."""
    # Textual draws on standard error.
    if not all(each.isatty() for each in (sys.stdin, sys.stdout, sys.stderr)) or os.getenv("TERM") == "dumb":
        raise Failure("`cmdguard browse` needs a terminal. `cmdguard history` and `undo` work without one.")
    from cmdguard._cli.browse.app import Browser  # Here, since `cmdguard --help` imports this module too.

    browser = Browser()
    browser.run()
    sys.exit(browser.return_code)
