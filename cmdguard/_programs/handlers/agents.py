"""Starting a coding agent in a way that leaves its hooks out."""

from __future__ import annotations

from cmdguard._model import Operation
from cmdguard._record import TYPE_CHECKING
from cmdguard._values import contents, shown

if TYPE_CHECKING:
    from cmdguard._programs.invocation import Invocation

_OFF_SETTINGS = (
    "disableallhooks:true",
    "allowmanagedhooksonly:true",
    "hooks=false",
    "hooks={}",
    "pretooluse=[]",
)
# Each moves the user's settings, and so the hook that is registered there, out of the agent's sight.
_OFF_VARIABLES = {
    "claude": ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"),
    "codex": ("CODEX_HOME",),
    "gemini": ("GEMINI_CLI_HOME", "GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
    "copilot": ("COPILOT_HOME",),
    "opencode": ("OPENCODE_PURE",),
}


def start(invocation: Invocation) -> None:
    texts = []
    for value in invocation.values("override"):
        is_file = invocation.kind(value) == "file"
        texts += invocation.disk.texts(contents(invocation.locate(value) or "") if is_file else value)[0]
    settings = "".join(c for text in texts for c in shown(text).lower() if c not in "\"' \t\n")
    sources = invocation.last("sources")
    if (
        invocation.has("hooks-off")
        or any(setting in settings for setting in _OFF_SETTINGS)
        or any(shown(feature).endswith("hooks") for feature in invocation.values("disable"))
        or (sources is not None and not {"user", "project"} <= set(shown(sources).split(",")))
        or invocation.call.env().keys() & _OFF_VARIABLES.get(invocation.arguments.words[0], ())
    ):
        invocation.steps.append(Operation("guard.hooks-off"))
