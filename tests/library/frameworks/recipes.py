"""The recipes of docs/library.md, each run with its real framework. `run` starts this file.

The mock model asks only for harmless commands. The loss is this file's doing, while one of them waits.
"""

import os
import re
import subprocess
import sys
import threading

import pytest

from tests import workspace
from tests.agent.clients.drivers import raise_loopback
from tests.agent.clients.mock_model import MockModel
from tests.docs import manual

CODE = [code for page, code in manual.fences("python") if page == "docs/library.md"]
# For each recipe, by the module that it imports: the reader's own `model`, and the name of its shell tool.
FRAMEWORKS = {
    "agents": (
        "from agents import OpenAIChatCompletionsModel; from openai import AsyncOpenAI\n"
        "model = OpenAIChatCompletionsModel('mock', AsyncOpenAI())\n",
        "run_shell",
    ),
    "pydantic_ai": (
        "from pydantic_ai.models.openai import OpenAIChatModel; model = OpenAIChatModel('mock')\n",
        "run_shell",
    ),
    "langchain.agents": (
        "from langchain_openai import ChatOpenAI; model = ChatOpenAI(model='mock')\n",
        "run_shell",
    ),
    "claude_agent_sdk": ("", "Bash"),
}
QUIET = "OPENAI_AGENTS_DISABLE_TRACING CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY".split()


def test_every_recipe_is_run():
    assert len(CODE) == 1 + len(FRAMEWORKS)


@pytest.mark.parametrize("status", [0, 1])
@pytest.mark.parametrize("module", FRAMEWORKS)
def test_a_stop_reaches_the_model_and_a_loss_is_told_and_undone(module, status, own, cli):
    raise_loopback()
    prelude, tool = FRAMEWORKS[module]
    (recipe,) = (code for code in CODE if f"from {module} import" in code)
    notes, gate = own.project / "notes/ideas.md", own.home / "gate"
    before = notes.read_text()
    os.mkfifo(gate)
    tidy = f"read line < ../gate; no-such-program 2> /dev/null; exit {status}\n"
    workspace.write(own.project, {".cmdguard.toml": 'protected = ["marker"]', "tidy.sh": tidy})

    def lose_the_notes():
        with open(gate, "w") as opened:
            notes.unlink()
            opened.write("go on\n")

    def script():
        yield tool, {"command": "touch marker"}
        threading.Thread(target=lose_the_notes, daemon=True).start()
        yield tool, {"command": "sh tidy.sh"}

    with MockModel(script()) as model:
        environ = own.environ | dict.fromkeys(QUIET, "1")
        environ |= {"OPENAI_BASE_URL": model.url + "/v1", "ANTHROPIC_BASE_URL": model.url}
        environ |= {"OPENAI_API_KEY": "dummy", "ANTHROPIC_API_KEY": "dummy"}
        program = (CODE[0] if prelude else "") + prelude + recipe
        done = subprocess.run(
            [sys.executable, "-c", program], env=environ, capture_output=True, text=True, timeout=300
        )
    assert done.returncode == 0 and "done" in done.stdout and model.failure is None, done.stderr
    _, stopped, told = model.requests
    assert "protected.path" in stopped and not (own.project / "marker").exists()
    assert "notes/ideas.md" in told and "notes/ideas.md" not in stopped
    undo = re.findall(r"`cmdguard (undo[^`]*)`", told)[-1]
    assert not notes.exists() and cli(*undo.split(), "--yes").exit_code == 0
    assert notes.read_text() == before
