"""PowerShell, as a front end of the engine."""
