"""The cmd front end, for `cmd /c` and batch files: `syntax.py` reads the text, and `running.py` runs it."""
