"""The aliases that PowerShell starts with, for the cmdlets that have a grammar."""

_CMDLETS = {
    "add-content": "ac",
    "clear-content": "clc",
    "clear-item": "cli",
    "convert-path": "cvpa",
    "copy-item": "copy cpi cp",
    "export-csv": "epcsv",
    "foreach-object": "% foreach",
    "get-childitem": "dir gci ls",
    "get-content": "gc type cat",
    "get-item": "gi",
    "get-location": "gl pwd",
    "import-module": "ipmo",
    "invoke-command": "icm",
    "invoke-expression": "iex",
    "invoke-restmethod": "irm",
    "invoke-webrequest": "iwr curl wget",
    "move-item": "mi move mv",
    "new-alias": "nal",
    "new-item": "ni md mkdir",
    "new-variable": "nv",
    "pop-location": "popd",
    "push-location": "pushd",
    "remove-item": "del erase rd ri rm rmdir",
    "remove-variable": "rv",
    "clear-variable": "clv",
    "rename-item": "ren rni",
    "resolve-path": "rvpa",
    "select-object": "select",
    "select-string": "sls",
    "set-alias": "sal",
    "set-item": "si",
    "set-location": "cd chdir sl",
    "set-variable": "set sv",
    "sort-object": "sort",
    "start-job": "sajb",
    "start-process": "saps start",
    "stop-process": "spps",
    "get-process": "gps",
    "tee-object": "tee",
    "where-object": "? where",
    "write-output": "echo write",
}
ALIASES = {alias: name for name, aliases in _CMDLETS.items() for alias in aliases.split()}

UNIX_PROGRAMS = frozenset("cat cp ls mkdir mv rm rmdir sort tee".split())
"""Aliases only on Windows. With an option that the cmdlet lacks, such as `-rf`, the program is meant."""

DOWNLOADERS = ("curl", "wget")
"""Aliases only in Windows PowerShell 5.1. With a parameter such as `-OutFile`, the cmdlet is meant."""

CMD_BUILTINS = {"rd": "rd", "rmdir": "rd", "del": "erase", "erase": "erase"}
"""With an option such as `/s`, cmd's builtin is meant, though PowerShell would only give an error."""
