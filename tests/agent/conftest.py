import uuid

import pytest

from tests import scenes


@pytest.fixture
def outcome(own):
    """Of a call to the hook, made in this process."""

    def send(command, project=own.project, session="one"):
        step = {"command": command} if isinstance(command, str) else command
        event = scenes._event(step | {"call_id": uuid.uuid4().hex}, own.project) | {
            "session_id": session,
            "cwd": str(project),
        }
        send.reply = scenes._hook(event, own.environ | {"CLAUDE_PROJECT_DIR": str(project)})[2]
        send.record = scenes._log(own.project)[-1]
        return send.record["outcome"]

    return send
