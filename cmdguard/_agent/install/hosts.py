"""Where each host keeps its hooks, and how it wants them written."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 10
SCOPES = ("user", "project", "managed")  # A later one's settings override an earlier one's.


@dataclass(frozen=True)
class Host:
    name: str
    title: str
    programs: str
    folders: tuple[str, str]  # Its folder in a project and under home, if it is in use there.
    moved_by: tuple[str, str]  # A variable, and the folder under home that it replaces.
    system: tuple[str, str]  # Its managed folder on Linux and on macOS.
    # The files that it reads: a project's are under the project, the others under the folders above.
    # We write to the first of each.
    project: str
    user: str
    managed: str
    events: str  # Those before a call; the first is for shell commands.
    briefing_events: str = ""  # Those at which the model is told of the policy.
    tools: str = ""  # The shell tool first.
    matching: str = (
        "names"  # A matcher is whole "names" if plain, else a regex; or always a "search" or "full".
    )
    grouped: bool = True  # Whether handlers are listed in groups that share a matcher.
    command_key: str = "command"
    timeout: tuple[str, int] | None = ("timeout", 1)  # The key, and its units to a second.
    extras: Mapping[str, Any] = field(default_factory=dict)  # For a handler that guards calls.
    required: Mapping[str, Any] = field(default_factory=dict)  # At the top of the file.
    comments: str = ""  # A glob for the files that may hold comments.
    chokes_on_bom: bool = False
    any_shell: bool = False  # It may start a hook in the user's shell, which may be fish.
    off_switches: tuple[tuple[str, bool], ...] = ()
    next_step: str = ""
    managed_step: str = ""


_TABLE = (
    Host(
        "devin",
        "Devin CLI",
        programs="devin",
        folders=(".devin", ".config/devin"),
        moved_by=("XDG_CONFIG_HOME", ".config"),
        system=("", ""),
        project=".devin/hooks.v1.json .devin/config.json .devin/config.local.json",
        user="config.json",
        managed="",
        events="PreToolUse",
        briefing_events="SessionStart PostCompaction",
        tools="exec write_to_process write edit notebook_edit apply_patch",
        matching="search",
        comments="config*.json",
        any_shell=True,
    ),
    Host(
        "claude",
        "Claude Code",
        programs="claude",
        folders=(".claude", ".claude"),
        moved_by=("CLAUDE_CONFIG_DIR", ".claude"),
        system=("/etc/claude-code", "/Library/Application Support/ClaudeCode"),
        project=".claude/settings.json .claude/settings.local.json",
        user="settings.json",
        managed="managed-settings.json managed-settings.d/*.json",
        events="PreToolUse",
        briefing_events="SessionStart",
        tools="Bash Monitor PowerShell Write Edit MultiEdit NotebookEdit",
        extras={"onFailure": "block"},
        off_switches=(("disableAllHooks", True), ("allowManagedHooksOnly", True)),
    ),
    Host(
        "codex",
        "Codex CLI",
        programs="codex",
        folders=(".codex", ".codex"),
        moved_by=("CODEX_HOME", ".codex"),
        system=("/etc/codex", "/etc/codex"),
        project=".codex/hooks.json .codex/config.toml",
        user="hooks.json config.toml",
        managed="hooks.json config.toml requirements.toml",
        events="PreToolUse",
        briefing_events="SessionStart",
        tools="Bash apply_patch",
        extras={"onFailure": "block"},
        chokes_on_bom=True,
        any_shell=True,
        off_switches=(
            ("features.hooks", False),
            ("features.codex_hooks", False),
            ("allow_managed_hooks_only", True),
        ),
        next_step="Codex skips a hook, silently, until it is trusted: start `codex` and trust it in /hooks.",
        managed_step="So that no project turns hooks off, set `features.hooks = true` in requirements.toml.",
    ),
    Host(
        "gemini",
        "Gemini CLI",
        programs="gemini",
        folders=(".gemini", ".gemini"),
        moved_by=("GEMINI_CLI_HOME", ""),
        system=("/etc/gemini-cli", "/Library/Application Support/GeminiCli"),
        project=".gemini/settings.json",
        user="settings.json",
        managed="settings.json",
        events="BeforeTool",
        briefing_events="SessionStart",
        tools="run_shell_command write_file replace",
        matching="search",
        timeout=("timeout", 1000),
        extras={"name": "cmdguard"},
        comments="settings.json",
        chokes_on_bom=True,
        off_switches=(("hooksConfig.enabled", False),),
        next_step="Gemini CLI runs hooks only in a folder that you have trusted.",
        managed_step="So that no project turns hooks off, set `hooksConfig.enabled` to true in that file.",
    ),
    Host(
        "copilot",
        "Copilot CLI",
        programs="copilot",
        folders=(".github/hooks", ".copilot"),
        moved_by=("COPILOT_HOME", ".copilot"),
        system=("/etc/github-copilot", "/etc/github-copilot"),
        project=".github/hooks/cmdguard.json .github/hooks/*.json .github/copilot/settings*.json",
        user="hooks/cmdguard.json hooks/*.json settings.json",
        managed="policy.d/cmdguard.json policy.d/*.json",
        events="preToolUse",
        briefing_events="sessionStart",
        tools="bash powershell create edit apply_patch",
        matching="full",
        grouped=False,
        command_key="bash",
        timeout=("timeoutSec", 1),
        required={"version": 1},
        comments="settings*.json",
        chokes_on_bom=True,
        off_switches=(("disableAllHooks", True),),
        next_step="Copilot CLI runs a project's hooks only in a folder that you have trusted.",
    ),
    Host(
        "cursor",
        "Cursor",
        programs="cursor cursor-agent",
        folders=(".cursor", ".cursor"),
        moved_by=("", ""),
        system=("/etc/cursor", "/Library/Application Support/Cursor"),
        project=".cursor/hooks.json",
        user="hooks.json",
        managed="hooks.json",
        events="preToolUse",
        briefing_events="sessionStart",
        tools="Shell Write Delete",
        grouped=False,
        extras={"failClosed": True},
        required={"version": 1},
        any_shell=True,
        next_step="Cursor runs a project's hooks only in a workspace that you have trusted.",
    ),
    Host(
        "windsurf",
        "Windsurf Cascade",
        programs="windsurf",
        folders=(".windsurf", ".codeium/windsurf"),
        moved_by=("", ""),
        system=("/etc/windsurf", "/Library/Application Support/Windsurf"),
        project=".windsurf/hooks.json .devin/hooks.json",
        user="hooks.json",
        managed="hooks.json",
        events="pre_run_command pre_write_code",
        grouped=False,
        timeout=None,
        extras={"show_output": True},
    ),
    Host(
        "opencode",
        "OpenCode",
        programs="opencode",
        folders=(".opencode", ".config/opencode"),
        moved_by=("XDG_CONFIG_HOME", ".config"),
        system=("", ""),
        project=".opencode/plugins/cmdguard.js",
        user="plugins/cmdguard.js",
        managed="",
        events="tool.execute.before",
        grouped=False,
        timeout=None,
    ),
)
HOSTS = {host.name: host for host in _TABLE}


@dataclass(frozen=True)
class Machine:
    """The places that settings are looked for in."""

    project: Path
    environ: Mapping[str, str]
    root: Path = Path("/")

    @classmethod
    def around(cls, folder: Path, environ: Mapping[str, str]) -> Machine:
        """The project is the git work tree around a folder, unless that is home: dotfiles are no project."""
        trees = (tree for tree in (folder, *folder.parents) if (tree / ".git").exists())
        here = cls(folder, environ)
        return cls(next((tree for tree in trees if tree != here.home.resolve()), folder), environ)

    @property
    def home(self) -> Path:
        return Path(self.environ.get("HOME") or Path.home())

    def folder(self, host: Host, scope: str) -> Path:
        if scope == "project":
            return self.project
        if scope == "managed":
            return self.root / host.system[sys.platform == "darwin"].lstrip("/")
        variable, replaced = host.moved_by
        if moved := self.environ.get(variable):
            return Path(moved, Path(host.folders[1]).relative_to(replaced))
        return self.home / host.folders[1]

    def files(self, host: Host, scope: str) -> list[Path]:
        """The settings files that exist."""
        found = (sorted(self.folder(host, scope).glob(name)) for name in getattr(host, scope).split())
        return list(dict.fromkeys(path for paths in found for path in paths))

    def target(self, host: Host, scope: str) -> Path:
        """The file that we write to."""
        # A newer Cascade ignores its old file where the new one exists.
        if host.name == "windsurf" and (existing := self.files(host, scope)):
            return existing[-1]
        return self.folder(host, scope).joinpath(getattr(host, scope).split()[0])

    def uses(self, host: Host) -> bool:
        folders = (self.project / host.folders[0], self.folder(host, "user"))
        programs = (shutil.which(name, path=self.environ.get("PATH", "")) for name in host.programs.split())
        return any(folder.is_dir() for folder in folders) or any(programs)
