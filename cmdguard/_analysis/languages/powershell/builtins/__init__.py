"""The cmdlets that work on the shell itself. Each function is named for its cmdlet."""
