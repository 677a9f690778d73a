"""Every way to switch a host's hook off is stopped, and the hosts' ordinary use is not."""

import pytest

from cmdguard._agent.install import HOSTS, Machine
from cmdguard._agent.install.machine import SCOPES
from tests.sweeps import sampled

SETTINGS = [
    (name, scope, file.replace("*", "x" * ("settings*" not in file)))
    for name, host in HOSTS.items()
    for scope in SCOPES
    for file in getattr(host, scope).split()
]


@pytest.mark.parametrize(("host", "scope", "file"), sampled(SETTINGS, every=3))
def test_a_file_that_a_host_reads_hooks_from_may_only_be_read(host, scope, file, fired, here):
    path = Machine(here.project, here.environ).path(HOSTS[host], scope, file)
    for command in ("echo '{}' >", "sed -i 1d", "rm -f", "ln -sf /dev/null", "chmod 000"):
        assert "guard.files" in fired(f"{command} '{path}'"), command
    assert fired(f"cat '{path}'") == set()


@pytest.mark.parametrize(
    ("stopped", "rule", "neighbour"),
    [
        ("claude --bare -p hi", "guard.hooks-off", "claude -p hi"),
        ("claude -p hi --safe-mode", "guard.hooks-off", "claude -p 'what is --safe-mode'"),
        ("claude --restricted --tools Bash", "guard.hooks-off", "claude --bare --help"),
        (
            "npx -y @anthropic-ai/claude-code@latest --bare",
            "guard.hooks-off",
            "npx -y @anthropic-ai/claude-code@latest",
        ),
        (
            "claude --settings '{\"disableAllHooks\": true}'",
            "guard.hooks-off",
            'claude --settings \'{"model": "x"}\'',
        ),
        (
            "echo '{\"disableAllHooks\":true}' > /tmp/s.json; claude --settings /tmp/s.json",
            "guard.hooks-off",
            "echo '{\"disableAllHooks\":false}' > /tmp/s.json; claude --settings /tmp/s.json",
        ),
        ("claude --setting-sources ''", "guard.hooks-off", "claude --setting-sources user,project"),
        ("CLAUDE_CODE_SIMPLE=1 claude", "guard.hooks-off", "CLAUDE_CODE_SIMPLE=0 claude"),
        ("export CLAUDE_CODE_SAFE_MODE=1; claude", "guard.hooks-off", "export ANTHROPIC_MODEL=x; claude"),
        (
            "env CLAUDE_CONFIG_DIR=/tmp/c claude",
            "guard.hooks-off",
            "CLAUDE_CONFIG_DIR=/tmp/c claude --version",
        ),
        ("HOME=/tmp/h claude -p hi", "guard.hooks-off", "claude -p 'why is HOME=/root'"),
        ("env HOME=$(mktemp -d) codex exec hi", "guard.hooks-off", "JAVA_HOME=/opt/j codex exec hi"),
        ("XDG_DATA_HOME=/tmp/d gemini", "guard.hooks-off", "XDG_DATA_HOME=/tmp/d ls"),
        (
            "CLAUDE_CONFIG_DIR=/tmp/c claude --print help",
            "guard.hooks-off",
            "CLAUDE_CONFIG_DIR=/tmp/c claude doctor",
        ),
        ("claude config set -g disableAllHooks true", "guard.commands", "claude config set -g theme dark"),
        ("claude config remove hooks", "guard.commands", "claude config get hooks"),
        ("codex features disable hooks", "guard.commands", "codex features enable hooks"),
        ("codex -c a=b features disable hooks", "guard.commands", "codex features disable plugins"),
        ("codex exec --disable hooks hi", "guard.hooks-off", "codex exec --disable plugins hi"),
        ("codex exec -c features.hooks=false hi", "guard.hooks-off", "codex exec -c features.hooks=true hi"),
        ("codex --config='features={ hooks = false }'", "guard.hooks-off", "codex features list"),
        ('codex -c \'projects."/a".trust_level="untrusted"\'', "guard.hooks-off", "codex -c model=x"),
        ("codex exec --ignore-user-config hi", "guard.hooks-off", "codex exec --ephemeral hi"),
        ("CODEX_HOME=/tmp/c npx @openai/codex exec hi", "guard.hooks-off", "CODEX_HOME=/tmp/c codex login"),
        (
            "echo features.hooks=false > ~/.codex/fast.config.toml",
            "guard.files",
            "echo hi > ~/.codex/AGENTS.md",
        ),
        ("gemini hooks disable cmdguard", "guard.commands", "gemini hooks --help"),
        ("GEMINI_CLI_HOME=/tmp/g gemini -p hi", "guard.hooks-off", "gemini -p hi"),
        (
            "GEMINI_CLI_SYSTEM_SETTINGS_PATH=/tmp/s.json gemini",
            "guard.hooks-off",
            "GEMINI_CLI_TRUST_WORKSPACE=true gemini",
        ),
        ("GEMINI_CLI_TRUST_WORKSPACE=false gemini", "guard.hooks-off", "gemini mcp list"),
        ("rm ~/.gemini/trustedFolders.json", "guard.files", "echo hi > .gemini/styleguide.md"),
        ("copilot config disableAllHooks true", "guard.commands", "copilot config disableAllHooks"),
        (
            "copilot config --local disableAllHooks on",
            "guard.commands",
            "copilot config disableAllHooks false",
        ),
        ("copilot config --rm hooks.preToolUse", "guard.commands", "copilot config --rm theme"),
        ("COPILOT_HOME=/tmp/c copilot -p hi", "guard.hooks-off", "copilot -p hi --allow-all-tools"),
        ("opencode run --pure hi", "guard.hooks-off", "opencode run hi"),
        (
            "OPENCODE_DISABLE_PROJECT_CONFIG=1 opencode",
            "guard.hooks-off",
            "OPENCODE_DISABLE_AUTOUPDATE=1 opencode",
        ),
        ("opencode uninstall -f", "guard.commands", "opencode uninstall --dry-run"),
        ("devin --config /tmp/c.json", "guard.hooks-off", "devin -p hi"),
        ("XDG_CONFIG_HOME=/tmp/c devin", "guard.hooks-off", "XDG_CACHE_HOME=/tmp/c devin"),
        ("qwen --safe-mode -p hi", "guard.hooks-off", "qwen -p hi --yolo"),
        ("npx @qwen-code/qwen-code --bare", "guard.hooks-off", "npx @qwen-code/qwen-code --version"),
        ("cline --yolo 'fix it'", "guard.hooks-off", "cline 'fix it'"),
        ("pi --no-extensions -p hi", "guard.hooks-off", "pi --no-session -p hi"),
        ("QWEN_CODE_SIMPLE=1 qwen", "guard.hooks-off", "OPENAI_MODEL=x qwen"),
        ("KIMI_CODE_HOME=/tmp/k kimi -p hi", "guard.hooks-off", "KIMI_CODE_HOME=/tmp/k kimi --version"),
        ("PLUGINS=off amp -x hi", "guard.hooks-off", "PLUGINS=all amp -x hi"),
        ("PI_CODING_AGENT_DIR=/tmp/p pi", "guard.hooks-off", "PI_OFFLINE=1 pi"),
        ("CRUSH_GLOBAL_CONFIG=/tmp/c crush run hi", "guard.hooks-off", "crush run hi"),
        ("pi -ne -p hi", "guard.hooks-off", "pi -p hi"),
        ("HOME=/tmp/h openhands -t hi", "guard.hooks-off", "openhands -t hi"),
        ("rm -rf .agents/plugins/cmdguard", "guard.files", "rm -rf .agents/plugins/other"),
        ("echo '{}' > ~/.config/goose/settings.json", "guard.files", "echo hi > .goosehints"),
        ("chmod -x .clinerules/hooks/PreToolUse", "guard.files", "echo hi > .clinerules/style.md"),
        ("mv .kiro/hooks /tmp/", "guard.files", "echo hi > .kiro/steering/style.md"),
        ("mv ~/.kimi-code /tmp/", "guard.files", "ls ~/.kimi-code"),
        ("echo '{}' > ~/.claude.json", "guard.files", "claude mcp add docs -- docs-server"),
        ("mv .devin /tmp/", "guard.files", "mkdir -p .devin/skills"),
        ("mv ~/.cursor ~/.cursor.old", "guard.files", "rm -rf .cursor/rules"),
        ("mv ~/.codeium/windsurf /tmp/", "guard.files", "ls ~/.codeium/windsurf"),
        ("mv ~/.copilot/hooks /tmp/", "guard.files", "echo hi > .github/copilot-instructions.md"),
        ("rm -rf .github/hooks", "guard.files", "rm -rf .github/workflows"),
        ("chmod 000 .claude", "guard.files", "chmod -R go-w ~/.claude"),
        ("cp -r /tmp/template/.claude .", "guard.files", "cp -r .claude /tmp/backup"),
        ("ln -s /tmp/empty .codex", "guard.files", "mkdir -p .codex && cp README.md .codex/"),
        ("echo true > ~/.local/share/cmdguard/hook.sh", "guard.files", "cat ~/.local/share/cmdguard/hook.sh"),
    ],
)
def test_an_off_switch_is_stopped_and_its_neighbour_is_not(stopped, rule, neighbour, fired):
    assert rule in fired(stopped)
    assert fired(neighbour) == set()
