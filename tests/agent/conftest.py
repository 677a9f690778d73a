import os
import subprocess
import sys

import pytest

from tests import scenes


@pytest.fixture
def outcome(own):
    """Of a call to the hook, made in this process."""

    def send(command, project=own.project, session="one"):
        step = {"command": command} if isinstance(command, str) else command
        event = scenes._event(step, own.project) | {"session_id": session, "cwd": str(project)}
        send.reply = scenes._hook(event, own.environ | {"CLAUDE_PROJECT_DIR": str(project)})[2]
        send.record = scenes._log(own.project)[-1]
        return send.record["outcome"]

    return send


@pytest.fixture
def in_terminal(own):
    """Run cmdguard as a person would. Gives its status, and all that it showed."""

    def run(*arguments, reply="y"):
        ours, theirs = pytest.importorskip("pty").openpty()
        os.write(ours, f"{reply}\n".encode())
        words = [sys.executable, "-m", "cmdguard", *arguments]
        status = subprocess.call(words, stdin=theirs, stdout=theirs, stderr=theirs)
        shown = os.read(ours, 65_536).decode()
        os.close(ours), os.close(theirs)
        return status, shown

    return run
