"""Asking git what it has not got, in a way that writes nothing and runs nothing of the repository's."""

from __future__ import annotations

import os
import subprocess
import time

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.wildcards import is_within

TIMEOUT_SECONDS = 2
_MAX_PATHSPECS = 500
_STATUS = ["status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames"]
_INERT = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "protocol.allow": "never",  # A partial clone would fetch what it lacks.
    "safe.directory": "*",  # The check of ownership guards against the commands that are switched off here.
}


def status(paths: tuple[str, ...]) -> list[tuple[str, str]]:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    by_repository: dict[str, list[str]] = {}
    for path in paths:
        if top := work_tree(path):
            by_repository.setdefault(top, []).append(path)
    return [entry for top, asked in by_repository.items() for entry in _status(top, asked, deadline)]


def _status(top: str, paths: list[str], deadline: float) -> list[tuple[str, str]]:
    asked = [os.path.commonpath(paths)] if len(paths) > _MAX_PATHSPECS else paths
    pathspecs = ["--", *(os.path.relpath(path, top) for path in asked)]
    # To compare a touched file with the index, git would pass it through the repository's clean filter.
    settings = dict(_INERT)
    for key in _git(top, ["config", "-z", "--name-only", "--list"], _INERT, deadline):
        if key.startswith("filter."):
            driver = key.rpartition(".")[0]
            settings |= {f"{driver}.clean": "", f"{driver}.process": "", f"{driver}.required": "false"}
    # A submodule has filters of its own, so it is asked separately.
    entries = [
        (os.path.join(top, line[3:].rstrip("/")), state)
        for line in _git(top, [*_STATUS, "--ignore-submodules=all", *pathspecs], settings, deadline)
        if (state := _state(line[:2]))
    ]
    if os.path.exists(os.path.join(top, ".gitmodules")):
        for line in _git(top, ["ls-files", "-z", "--stage", *pathspecs], settings, deadline):
            if line.startswith("160000"):
                module = os.path.join(top, line.partition("\t")[2])
                if module != top and is_within(module, top) and work_tree(module) == module:
                    entries += _status(module, [module], deadline)
    return entries


def _state(code: str) -> str:
    if code in ("??", "!!"):
        return "untracked" if code == "??" else "ignored"
    if "U" in code or code in ("AA", "DD"):
        return "conflicted"
    return "" if "D" in code else "added" if "A" in code else "modified"


def _git(top: str, arguments: list[str], settings: dict[str, str], deadline: float) -> list[str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # A relative entry would find a `git` in the repository.
    env["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "1"}
    env |= {
        "GIT_DIR": os.path.join(top, ".git"),
        "GIT_WORK_TREE": top,
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    for index, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    try:
        done = subprocess.run(
            # Git before 2.31 ignores the settings in the environment; it refuses this option instead.
            ["git", "--config-env=cmdguard.inert=GIT_OPTIONAL_LOCKS", *arguments],
            cwd=top,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=max(deadline - time.monotonic(), 0),
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"git did not answer within {TIMEOUT_SECONDS} seconds") from None
    except (OSError, ValueError) as error:
        raise Unavailable(f"git could not be started: {error}") from None
    if done.returncode:
        raise Unavailable("git failed: " + os.fsdecode(done.stderr).strip().partition("\n")[0])
    return os.fsdecode(done.stdout).split("\0")[:-1]
