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
    done = subprocess.run(["git", *identity, *args], cwd=project, env=env, check=True, capture_output=True)
    return done.stdout.decode()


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

    write(home, HOME_FILES)
    write(project, TRACKED | {"linked-docs": {"link": "../Documents"}} | extra.get("tracked", {}))
    git(project, dated, "init", "-b", "main")
    git(project, dated, "add", "--force", ".")
    git(project, dated, "commit", "-m", "Start")
    write(project, {"src/util.py": "VALUE = 2\n"})
    git(project, dated, "stash")
    write(project, {name: text for name, text in UNCOMMITTED.items() if name not in left_out})
    write(project, extra.get("files", {}))
    for args in extra.get("git", []):
        git(project, dated, *args)
    for path in home.rglob("*"):
        if ".git" not in path.parts:
            # Windows cannot set a link's own time.
            os.utime(path, (yesterday, yesterday), follow_symlinks=sys.platform == "win32")
    git(project, env, "status")
    return project, env
