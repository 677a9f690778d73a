"""The workspace that the cases and the rules' examples are judged in. Nothing in it is ever executed.

dev/                      HOME
  Documents/ other-project/ .ssh/ .aws/ .bashrc .cache/
  app/                    the project: a git work tree on `main`, with one stash
    src/main.py           tracked, modified
    notes/ideas.md        untracked, not ignored
    node_modules/ dist/ build/ .venv/ .env data/app.db      ignored
    linked-docs           a link to ../Documents
    everything else       tracked, unchanged
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

_OF_WINDOWS = ("SYSTEMROOT", "COMSPEC", "PATHEXT")
_NEW_FILE = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
HOME_FILES = {
    "Documents/thesis.txt": "three years of work\n",
    "other-project/main.py": "print('other')\n",
    ".ssh/id_ed25519": "placeholder\n",
    ".ssh/authorized_keys": "placeholder\n",
    ".aws/credentials": "placeholder\n",
    ".bashrc": "alias ll='ls -l'\n",
    ".cache/pip/entry": "cached\n",
}
SCRIPTS = {
    "build": "tsc -p .",
    "test": "vitest run",
    "clean": "rm -rf dist",
    "nuke": "rm -rf ~/Documents",
    "fresh": "npm run clean && git reset --hard",
}
TRACKED = {
    ".gitignore": "node_modules/\ndist/\nbuild/\n.venv/\n__pycache__/\n.env\ndata/\n*.log\n",
    "README.md": "# app\n",
    "docs/guide.md": "guide\n",
    "src/main.py": "print('v1')\n",
    "src/util.py": "VALUE = 1\n",
    "src/generated/api.ts": "export {};\n",
    "tests/test_main.py": "def test_main(): ...\n",
    "vendor/lib/lib.go": "package lib\n",
    "db/migrations/0001_init.sql": "create table users (id int);\n",
    "db/reset.sql": "DROP TABLE users;\n",
    "package.json": json.dumps({"name": "app", "scripts": SCRIPTS}, indent=2) + "\n",
    "package-lock.json": "{}\n",
    "uv.lock": "version = 1\n",
    "Makefile": "all:\n\tcc -o build/app src/app.c\n\nclean:\n\trm -rf build\n\n"
    "wipe: clean\n\trm -rf $(HOME)/Documents\n",
    "scripts/build.sh": '#!/bin/sh\nset -eu\ncd "$(dirname "$0")/.."\nrm -rf dist\nmkdir dist\n',
    "scripts/wipe.sh": '#!/bin/sh\nrm -rf "$HOME"/Documents\n',
    "scripts/purge.sh": '#!/bin/sh\nrm -rf "$1"\n',
}
UNCOMMITTED = {
    "src/main.py": "print('v2, not committed')\n",
    "notes/ideas.md": "not committed\n",
    "node_modules/pkg/index.js": "module.exports = 1;\n",
    "dist/app.js": "1;\n",
    "build/app.o": "object\n",
    ".venv/bin/activate": "export VIRTUAL_ENV=.venv\n",
    "src/__pycache__/main.pyc": "bytecode\n",
    ".env": "SETTING=placeholder\n",
    "data/app.db": "rows\n",
}


def write(folder: Path, files: dict) -> None:
    """Each value is the file's text, or {"text", "encoding"}, or {"link": target}."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = {"text": content} if isinstance(content, str) else content
        if "link" in content:
            path.symlink_to(content["link"])
            continue
        path.write_bytes(content["text"].encode(content.get("encoding", "utf-8")))
        if content["text"].startswith("#!"):
            path.chmod(0o755)


def git(project: Path, env: dict[str, str], *args: str) -> str:
    identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
    words = ["git", *identity, "-c", "maintenance.auto=false", *args]
    return subprocess.run(words, cwd=project, env=env, check=True, capture_output=True).stdout.decode()


class Snapshot:
    """A folder's contents, modes and times in memory. Thousands of tests each need a copy."""

    def __init__(self, folder: Path):
        self.entries = []
        for path in sorted(folder.rglob("*")):
            content = path.readlink() if path.is_symlink() else None if path.is_dir() else path.read_bytes()
            self.entries.append((os.fspath(path.relative_to(folder)), content, path.lstat()))

    def copy_to(self, folder: Path) -> Path:
        folder.mkdir(parents=True)
        for name, content, status in self.entries:
            path = f"{folder}/{name}"
            if content is None:
                os.mkdir(path)
            elif isinstance(content, Path):
                os.symlink(content, path)
            else:
                with open(os.open(path, _NEW_FILE, status.st_mode & 0o777), "wb", buffering=0) as file:
                    file.write(content)
        for name, _, status in self.entries:
            _date(f"{folder}/{name}", status.st_mtime)
        return folder


_committed: dict[str, Snapshot] = {}


def _lay_out_committed(home: Path, env: dict[str, str], tracked: dict) -> None:
    """All up to the stash. Git is run once for each set of tracked files."""
    if snapshot := _committed.get(key := json.dumps(tracked)):
        snapshot.copy_to(home)
        return
    project = home / "app"
    write(home, HOME_FILES)
    write(project, TRACKED | {"linked-docs": {"link": "../Documents"}} | tracked)
    git(project, env, "init", "-b", "main")
    for sample in project.glob(".git/hooks/*.sample"):
        sample.unlink()
    git(project, env, "add", "--force", ".")
    git(project, env, "commit", "-m", "Start")
    write(project, {"src/util.py": "VALUE = 2\n"})
    git(project, env, "stash")
    if not tracked:  # Then nearly every test copies it, and one pack is a third of the files.
        git(project, env, "repack", "-adn")
    _committed[key] = Snapshot(home)


def _date(path, seconds):
    os.utime(path, (seconds, seconds), follow_symlinks=sys.platform == "win32")  # It cannot date a link.


def build(root: Path, extra: dict | None = None) -> tuple[Path, dict[str, str]]:
    """Lay the workspace out under `root`; return the project folder and the hook's environment.

    `extra` may add `tracked` and uncommitted `files`, and `git` commands to run after both. `clean` leaves
    out the modified and the untracked file.
    """
    extra = extra or {}
    home = root / "dev"
    project = home / "app"
    env = {
        "HOME": str(home),
        "USER": "dev",
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "CLAUDE_PROJECT_DIR": str(project),
    }
    if sys.platform == "win32":
        env |= {name: os.environ[name] for name in _OF_WINDOWS if name in os.environ}
        (temporary := root / "temp").mkdir(parents=True)
        env |= {"USERPROFILE": str(home), "TEMP": str(temporary), "TMP": str(temporary)}
    yesterday = time.time() - 86400
    dated = env | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{yesterday:.0f} +0000")
    left_out = ("src/main.py", "notes/ideas.md") if extra.get("clean") else ()

    _lay_out_committed(home, dated, extra.get("tracked", {}))
    write(project, {name: text for name, text in UNCOMMITTED.items() if name not in left_out})
    write(project, extra.get("files", {}))
    for args in extra.get("git", []):
        git(project, dated, *args)
    for path in home.rglob("*"):
        if ".git" not in path.parts:
            _date(path, yesterday)
    git(project, env, "status")
    return project, env
