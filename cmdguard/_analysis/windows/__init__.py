"""Windows' conventions, which cmd, PowerShell and the programs that they start all share."""
