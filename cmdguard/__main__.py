"""The `cmdguard` command."""

import sys


def main() -> None:
    if sys.argv[1:] == ["hook"]:
        from cmdguard import _hook  # Importing click would take longer than the whole hook does.

        _hook.main()
    from cmdguard._cli import run

    run()


if __name__ == "__main__":
    main()
