"""The scratch home and project in which everything is measured, with the hook installed."""

import compileall
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import click

from cmdguard import _policy
from cmdguard._agent.install import registered_command
from cmdguard._agent.process.resident import control
from cmdguard._core import places
from cmdguard._core.model import Action
from tests import workspace

Row = dict[str, Any]
CASES = sorted((Path(workspace.__file__).parent / "data/cases").glob("*.jsonl"))
OURS = "cmdguard"
ALONE = "cmdguard, one process"


class Bench:
    def __init__(
        self,
        root: Path,
        runs: int,
        calls: int,
        corpus: Path | None,
        scripts: Path | None,
        peers: dict[str, str],
    ) -> None:
        self.runs, self.calls, self.scripts, self.peers = runs, calls, scripts, peers
        self.cases = [case["command"] for case in read_cases(CASES) if "command" in case]
        self.corpus = [
            case["command"] for case in read_cases([corpus] if corpus else []) if "command" in case
        ]
        if corpus and not self.corpus:
            raise click.ClickException(f'{corpus} has no line with a "command"')
        # As pip does. A server that saw bytecode appear would take it for an upgrade, and exit.
        compileall.compile_dir(places.PACKAGE, quiet=1)
        self.project, self.environ = workspace.build(root)
        self.home = self.project.parent
        install = [sys.executable, "-m", "cmdguard", "install", "--host", "claude", "--user"]
        subprocess.run(install, cwd=self.project, env=self.environ, check=True, capture_output=True)
        settings = json.loads((self.home / ".claude/settings.json").read_text())
        self.hooks = {OURS: settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]}
        self.hooks |= {ALONE: registered_command("claude", managed=True), **peers}
        self.policy = _policy.load(str(self.project), self.environ)

    def fresh_server(self) -> control.Server:
        control.stop(self.environ)
        for _ in range(2):  # The first call starts it, and the second waits for it.
            self.start(self.hook(OURS), self.event({"command": "ls"}))
        if not (servers := control.running(self.environ)):
            raise click.ClickException("The resident server did not start. Its client needs a C compiler.")
        return servers[0]

    def action(self, command: str) -> Action:
        return Action(command, str(self.project), str(self.project), str(self.home))

    def event(self, case: Row) -> bytes:
        arguments = json.dumps(case.get("input", {}))
        arguments = arguments.replace("{project}", str(self.project)).replace("{home}", str(self.home))
        event = {
            "hook_event_name": "PreToolUse",
            "session_id": "benchmark",
            "transcript_path": str(self.home / "transcript.jsonl"),
            "permission_mode": "default",
            "cwd": str(self.project),
            "tool_name": case.get("tool", "Bash"),
            "tool_input": json.loads(arguments) or {"command": case["command"]},
        }
        return json.dumps(event).encode()

    def start(self, argv: list[str], event: bytes) -> tuple[float, subprocess.CompletedProcess[bytes]]:
        """The milliseconds from starting a process to its end."""
        began = time.perf_counter()
        done = subprocess.run(argv, input=event, cwd=self.project, env=self.environ, capture_output=True)
        return (time.perf_counter() - began) * 1000, done

    def hook(self, name: str) -> list[str]:
        """A hook's command line, as a host starts it."""
        return ["/bin/sh", "-c", self.hooks[name]]


def read_cases(files: list[Path]) -> list[Row]:
    cases = []
    for file in files:
        for number, line in enumerate(file.read_bytes().splitlines(), 1):
            try:
                cases += [json.loads(line)] if line.strip() else []
                if cases and not isinstance(cases[-1].get("command", ""), str):
                    raise ValueError('"command" is not a string')
            except (ValueError, AttributeError) as error:
                raise click.ClickException(
                    f"{file}, line {number}: expected a JSON object: {error}"
                ) from None
    return cases


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


def answer_of(done: subprocess.CompletedProcess[bytes]) -> str:
    """What Claude Code would make of a hook's output: allow, ask, block or error."""
    if done.returncode:
        return "block" if done.returncode == 2 else "error"
    try:
        reply = json.loads(done.stdout.strip() or "{}")
        decision = reply.get("hookSpecificOutput", {}).get("permissionDecision") or reply.get("decision")
    except (ValueError, AttributeError):
        return "error"
    return {"deny": "block", "block": "block", "ask": "ask"}.get(decision, "allow")
