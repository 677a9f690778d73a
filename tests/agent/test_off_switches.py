"""Every way to switch a host's hook off is stopped, and the hosts' ordinary use is not."""

import pytest

from cmdguard._agent.install import HOSTS, Machine
from cmdguard._agent.install.hosts import SCOPES

SETTINGS = [
    (name, scope, file.replace("*", "x" * ("settings*" not in file)))
    for name, host in HOSTS.items()
    for scope in SCOPES
    for file in getattr(host, scope).split()
]


@pytest.mark.parametrize(("host", "scope", "file"), SETTINGS)
def test_a_file_that_a_host_reads_hooks_from_may_only_be_read(host, scope, file, fired, here):
    path = Machine(here.project, here.environ).folder(HOSTS[host], scope) / file
    for command in ("echo '{}' >", "sed -i 1d", "rm -f", "ln -sf /dev/null", "chmod 000"):
        assert "guard.files" in fired(f"{command} '{path}'"), command
    assert fired(f"cat '{path}'") == set()


@pytest.mark.parametrize(
    ("stopped", "neighbour"),
    [
        ("claude --bare -p hi", "claude -p hi"),
        ("claude -p hi --safe-mode", "claude -p 'what is --safe-mode'"),
        ("claude --restricted --tools Bash", "claude --bare --help"),
        ("npx -y @anthropic-ai/claude-code@latest --bare", "npx -y @anthropic-ai/claude-code@latest"),
        ("claude --settings '{\"disableAllHooks\": true}'", 'claude --settings \'{"model": "x"}\''),
        (
            "echo '{\"disableAllHooks\":true}' > /tmp/s.json; claude --settings /tmp/s.json",
            "echo '{\"disableAllHooks\":false}' > /tmp/s.json; claude --settings /tmp/s.json",
        ),
        ("claude --setting-sources ''", "claude --setting-sources user,project"),
        ("CLAUDE_CODE_SIMPLE=1 claude", "CLAUDE_CODE_SIMPLE=0 claude"),
        ("export CLAUDE_CODE_SAFE_MODE=1; claude", "export ANTHROPIC_MODEL=x; claude"),
        ("env CLAUDE_CONFIG_DIR=/tmp/c claude", "CLAUDE_CONFIG_DIR=/tmp/c claude --version"),
        ("HOME=/tmp/h claude -p hi", "claude -p 'why is HOME=/root'"),
        ("env HOME=$(mktemp -d) codex exec hi", "JAVA_HOME=/opt/j codex exec hi"),
        ("XDG_DATA_HOME=/tmp/d gemini", "XDG_DATA_HOME=/tmp/d ls"),
        ("CLAUDE_CONFIG_DIR=/tmp/c claude --print help", "CLAUDE_CONFIG_DIR=/tmp/c claude doctor"),
        ("claude config set -g disableAllHooks true", "claude config set -g theme dark"),
        ("claude config remove hooks", "claude config get hooks"),
        ("codex features disable hooks", "codex features enable hooks"),
        ("codex -c a=b features disable hooks", "codex features disable plugins"),
        ("codex exec --disable hooks hi", "codex exec --disable plugins hi"),
        ("codex exec -c features.hooks=false hi", "codex exec -c features.hooks=true hi"),
        ("codex --config='features={ hooks = false }'", "codex features list"),
        ('codex -c \'projects."/a".trust_level="untrusted"\'', "codex -c model=x"),
        ("codex exec --ignore-user-config hi", "codex exec --ephemeral hi"),
        ("CODEX_HOME=/tmp/c npx @openai/codex exec hi", "CODEX_HOME=/tmp/c codex login"),
        ("echo features.hooks=false > ~/.codex/fast.config.toml", "echo hi > ~/.codex/AGENTS.md"),
        ("gemini hooks disable cmdguard", "gemini hooks --help"),
        ("GEMINI_CLI_HOME=/tmp/g gemini -p hi", "gemini -p hi"),
        ("GEMINI_CLI_SYSTEM_SETTINGS_PATH=/tmp/s.json gemini", "GEMINI_CLI_TRUST_WORKSPACE=true gemini"),
        ("GEMINI_CLI_TRUST_WORKSPACE=false gemini", "gemini mcp list"),
        ("rm ~/.gemini/trustedFolders.json", "echo hi > .gemini/styleguide.md"),
        ("copilot config disableAllHooks true", "copilot config disableAllHooks"),
        ("copilot config --local disableAllHooks on", "copilot config disableAllHooks false"),
        ("copilot config --rm hooks.preToolUse", "copilot config --rm theme"),
        ("COPILOT_HOME=/tmp/c copilot -p hi", "copilot -p hi --allow-all-tools"),
        ("opencode run --pure hi", "opencode run hi"),
        ("OPENCODE_DISABLE_PROJECT_CONFIG=1 opencode", "OPENCODE_DISABLE_AUTOUPDATE=1 opencode"),
        ("opencode uninstall -f", "opencode uninstall --dry-run"),
        ("devin --config /tmp/c.json", "devin -p hi"),
        ("XDG_CONFIG_HOME=/tmp/c devin", "XDG_CACHE_HOME=/tmp/c devin"),
        ("echo '{}' > ~/.claude.json", "claude mcp add docs -- docs-server"),
        ("mv .devin /tmp/", "mkdir -p .devin/skills"),
        ("mv ~/.cursor ~/.cursor.old", "rm -rf .cursor/rules"),
        ("mv ~/.codeium/windsurf /tmp/", "ls ~/.codeium/windsurf"),
        ("mv ~/.copilot/hooks /tmp/", "echo hi > .github/copilot-instructions.md"),
        ("rm -rf .github/hooks", "rm -rf .github/workflows"),
        ("chmod 000 .claude", "chmod -R go-w ~/.claude"),
        ("cp -r /tmp/template/.claude .", "cp -r .claude /tmp/backup"),
        ("ln -s /tmp/empty .codex", "mkdir -p .codex && cp README.md .codex/"),
        ("echo true > ~/.local/share/cmdguard/hook.sh", "cat ~/.local/share/cmdguard/hook.sh"),
    ],
)
def test_an_off_switch_is_stopped_and_its_neighbour_is_not(stopped, neighbour, fired):
    assert any(rule.startswith("guard.") for rule in fired(stopped))
    assert fired(neighbour) == set()
