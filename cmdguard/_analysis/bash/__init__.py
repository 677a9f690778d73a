"""The bash front end: `syntax/` reads the text, and `running.py` is where its evaluation starts."""

from cmdguard._analysis.actions import MAX_COMMAND_LENGTH, analyse

__all__ = ["MAX_COMMAND_LENGTH", "analyse"]
