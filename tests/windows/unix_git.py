"""A pytest plugin for Wine, where no git for Windows is to be had: Linux's git answers in its place.

Wine starts a Unix program but gives no handle or pipe to it, so each call goes through files. This serves
only the tests' own process: a hook that they start finds no git.
"""

import _winapi
import os
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

_DRIVE_C = os.environ["WINEPREFIX"] + "/drive_c"
_FOLDER = Path(tempfile.mkdtemp())
_run = subprocess.run


def pytest_configure():
    (_FOLDER / "git.exe").touch()
    os.environ["PATH"] += os.pathsep + str(_FOLDER)
    subprocess.run = _run_or_forward


def _unix(word):
    word = os.fspath(word)
    if word == os.devnull:
        return "/dev/null"
    return _DRIVE_C + word[2:].replace("\\", "/") if re.match(r"C:[\\/]", word, re.IGNORECASE) else word


def _run_or_forward(argv, **options):
    if isinstance(argv, str) or Path(argv[0]).stem != "git":
        return _run(argv, **options)
    folder = Path(tempfile.mkdtemp(dir=_FOLDER))
    stdin = options.get("stdin")
    (folder / "in").write_bytes(options.get("input") or (stdin.read() if hasattr(stdin, "read") else b""))
    environ = options.get("env") or os.environ
    given = [f"{name}={_unix(value)}" for name, value in environ.items() if re.match("GIT_|HOME$", name)]
    git = shlex.join(["/usr/bin/env", *given, "/usr/bin/git", *map(_unix, argv[1:])])
    cwd, files = (shlex.quote(_unix(each)) for each in (options.get("cwd") or os.getcwd(), folder))
    script = f"cd {files}; (cd {cwd} && {git}) <in >out 2>err; echo $? >draft; /bin/mv draft status"
    (folder / "script").write_bytes(script.encode())
    line = subprocess.list2cmdline(["sh", _unix(folder / "script")])
    _winapi.CreateProcess("Z:\\bin\\sh", line, None, None, False, 0, None, None, subprocess.STARTUPINFO())
    while not (folder / "status").exists():
        time.sleep(0.002)
    if "worktree" in argv:  # Git for Windows notes where a work tree lies by its Windows path.
        for note in Path(options.get("cwd") or os.getcwd()).glob(".git/worktrees/*/gitdir"):
            note.write_bytes(note.read_bytes().replace(_DRIVE_C.encode(), b"C:"))
    said = [(folder / name).read_bytes().replace(_DRIVE_C.encode(), b"C:") for name in ("out", "err")]
    if options.get("text"):
        said = [each.decode() for each in said]
    done = subprocess.CompletedProcess(argv, int((folder / "status").read_text()), *said)
    if options.get("check"):
        done.check_returncode()
    return done
