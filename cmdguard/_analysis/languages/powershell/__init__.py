"""The PowerShell front end: `syntax/` reads the text, and `running.py` is where its evaluation starts."""
