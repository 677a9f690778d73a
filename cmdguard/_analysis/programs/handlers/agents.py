"""Starting a coding agent in a way that leaves its hooks out, or having it switch them off."""

from __future__ import annotations

from cmdguard._core.model import Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import contents, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_OFF_SETTINGS = (
    "disableallhooks:true",
    "allowmanagedhooksonly:true",
    "hooksdisabled:true",
    "hooks=false",
    "hooks={}",
    "hooks.state",
    "pretooluse=[]",
    "trust_level=untrusted",
)
# Each moves the settings, and so the hook that is registered there, out of the agent's sight.
_OFF_VARIABLES = {
    "claude": "CLAUDE_CONFIG_DIR CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE CLAUDE_CODE_RESTRICTED "
    "CLAUDE_CODE_MANAGED_SETTINGS_PATH",
    "codex": "CODEX_HOME",
    "devin": "XDG_CONFIG_HOME",
    "gemini": "GEMINI_CLI_HOME GEMINI_CLI_SYSTEM_SETTINGS_PATH GEMINI_CLI_SYSTEM_DEFAULTS_PATH "
    "GEMINI_CLI_TRUSTED_FOLDERS_PATH GEMINI_RESTRICTED_MODE",
    "copilot": "COPILOT_HOME",
    "opencode": "OPENCODE_PURE OPENCODE_DISABLE_PROJECT_CONFIG OPENCODE_CONFIG_PROJECT_DISABLE "
    "XDG_CONFIG_HOME",
    "qwen": "QWEN_HOME QWEN_CODE_SIMPLE QWEN_CODE_SAFE_MODE QWEN_CODE_SYSTEM_SETTINGS_PATH "
    "QWEN_CODE_SYSTEM_DEFAULTS_PATH QWEN_CODE_TRUSTED_FOLDERS_PATH",
    "kimi": "KIMI_CODE_HOME",
    "crush": "CRUSH_GLOBAL_CONFIG XDG_CONFIG_HOME",
    "openhands": "OPENHANDS_WORK_DIR",
    "pi": "PI_CODING_AGENT_DIR",
    "amp": "XDG_CONFIG_HOME",
}
_OFF_VALUES = {"gemini": ("GEMINI_CLI_TRUST_WORKSPACE", "false"), "amp": ("PLUGINS", "off")}
# These subcommands start no session.
_CHORES = "auth completion config doctor features help login logout models plugin update upgrade".split()
_HOOK_KEYS = ("hooks", "disableallhooks", "allowmanagedhooksonly", "trustedfolders")


def start(invocation: Invocation) -> None:
    words = [shown(operand).lower() for operand in invocation.operands]
    if words[:1] == ["config"] and _changes_hooks(invocation, words[1:]):
        invocation.steps.append(Operation("guard.settings"))
    is_chore = invocation.has("version") or (words and words[0] in _CHORES and not invocation.has("prompt"))
    if _has_off_option(invocation) or (not is_chore and _has_off_variable(invocation)):
        invocation.steps.append(Operation("guard.hooks-off"))


def _changes_hooks(invocation: Invocation, words: list[str]) -> bool:
    """`claude config set KEY VALUE`, `copilot config KEY VALUE` or `copilot config --rm KEY`."""
    has_verb = bool(words) and words[0] in ("set", "add", "remove", "rm", "unset")
    key, *values = words[has_verb:] or [""]
    writes = has_verb or invocation.has("remove") or bool(values)
    switches_on = key == "disableallhooks" and values in (["false"], ["off"])
    return writes and key.partition(".")[0] in _HOOK_KEYS and not switches_on


def _has_off_option(invocation: Invocation) -> bool:
    texts = []
    for value in invocation.values("override"):
        is_file = invocation.kind(value) == "file"
        texts += invocation.disk.texts(contents(invocation.locate(value) or "") if is_file else value)[0]
    settings = "".join(c for text in texts for c in shown(text).lower() if c not in "\"' \t\r\n")
    sources = invocation.last("sources")
    return (
        invocation.has("hooks-off")
        or any(setting in settings for setting in _OFF_SETTINGS)
        or any(shown(feature) in ("hooks", "codex_hooks") for feature in invocation.values("disable"))
        or (sources is not None and not {"user", "project"} <= set(shown(sources).split(",")))
    )


def _has_off_variable(invocation: Invocation) -> bool:
    call = invocation.call
    # HOME is always among the variables, so only the words before the program tell that it was moved.
    if any(word.startswith("HOME=") for word in call.site.text.partition(shown(call.argv[0]))[0].split()):
        return True
    env, program = call.env(), invocation.arguments.words[0]
    if program in _OFF_VALUES and shown(env.get(_OFF_VALUES[program][0], ())) == _OFF_VALUES[program][1]:
        return True
    # The hook's launcher is found through XDG_DATA_HOME.
    names = f"XDG_DATA_HOME {_OFF_VARIABLES.get(program, '')}".split()
    return any(shown(env[name]).lower() not in ("", "0", "false") for name in names if name in env)
