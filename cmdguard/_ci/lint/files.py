"""How each kind of file holds its shell."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from cmdguard._analysis.tasks.interpreters import language_of, shebang
from cmdguard._ci.lint import formats, runners
from cmdguard._ci.lint.dockerfile import dockerfile
from cmdguard._ci.lint.pipelines import azure, bitbucket, circleci, github, gitlab
from cmdguard._ci.lint.scripts import Document, LintedFile

Reader = Callable[[LintedFile], Document]

_BY_PATH: tuple[tuple[str, Reader], ...] = (
    (r"\.(md|mdx|mdc|markdown)|/\.(cursor|windsurf|cline)rules", formats.markdown),
    (
        r"\.(sh|bash|ksh|dash|command)|/\.(bashrc|bash_\w+(?<!history)|profile|envrc)|/\.husky/[\w-]+",
        formats.shell,
    ),
    (r"\.bats", formats.bats),
    (r"\.zsh|/\.z(shrc|shenv|profile)", formats.zsh),
    (r"\.psm?1", formats.powershell),
    (r"\.(bat|cmd)", formats.batch),
    (r"/(gnu)?makefile|\.(mk|make)", runners.makefile),
    (r"[/.]justfile|\.just", runners.justfile),
    (r"[/.]taskfile([._-][^/]*)?\.ya?ml|/\.?taskfiles?/.+\.ya?ml", runners.taskfile),
    (r"/\.?mise(\.\w+)*\.toml|/\.?mise/config\.toml", runners.mise),
    (r"/package\.json", formats.package_json),
    (r"(/\.(github|gitea|forgejo)/workflows/[^/]+|/action)\.ya?ml", github.read),
    (r"(\.gitlab-ci|/\.gitlab(-ci|/ci)/.+)\.ya?ml", gitlab.read),
    (r"/\.circleci/.+\.ya?ml", circleci.read),
    (r"(azure-pipelines?[^/]*|/\.?azure[-_]?pipelines/.+|\.vsts-ci)\.ya?ml", azure.read),
    (r"/bitbucket-pipelines\.ya?ml", bitbucket.read),
    (r"[/.](docker|container)file([._-][^/]*)?(?<!ignore)(?<!\.py)(?<!\.[jtr]s)(?<!\.go)", dockerfile),
)
# Other YAML is known by holding both of two patterns.
_BY_CONTENT: tuple[tuple[str, str, Reader], ...] = (
    (r"^jobs:", r"runs-on:", github.read),
    (r"^ *steps:", r"^ *- (script|bash|pwsh|powershell): |^ *- task: \w+@\d", azure.read),
    (r"^stages:|^ +stage:", r"script:", gitlab.read),
    (r"^version: *['\"]?3", r"^tasks:", runners.taskfile),
    (r"^version: *['\"]?2", r"^ +- run:", circleci.read),
)


def reader(path: str, head: str, *, named: bool) -> Reader | None:
    """How to read the file that starts with `head`. A `named` one needs no sign of being shell."""
    words = shebang(head)
    found = next((read for end, read in _BY_PATH if re.search(f"(?:{end})$", path, re.IGNORECASE)), None)
    if found is formats.bats or re.search(r"\bbats\b", " ".join(words)):
        return formats.bats
    if found is runners.justfile and head.lstrip().startswith("{"):
        return None  # The JSON of justbuild, another tool.
    if found not in (None, formats.shell, formats.zsh) and not words:
        is_sure = found is not dockerfile or not re.search(r"(?i)file[._-][^/]*$", path)
        return found if is_sure or re.search(r"(?im)^[ \t]*(FROM|RUN) (?!\S+ import)", head) else None
    if found and head.startswith("#compdef "):
        return formats.zsh
    words = formats.declared_shell(head) or words
    if (language := language_of(words)) == "shell":
        is_zsh = any(word.endswith("zsh") for word in words) or (
            found is formats.zsh and words == shebang(head)
        )
        return formats.zsh if is_zsh else formats.shell
    if language == "powershell":
        return formats.powershell
    if program := re.search(r"\b(g?make|just)\b", " ".join(words)):
        return runners.justfile if program[1] == "just" else runners.makefile
    if found or words:
        return None if words and found is formats.shell else found
    if path.lower().endswith((".yml", ".yaml")):
        fitting = (read for *signs, read in _BY_CONTENT if all(re.search(s, head, re.M) for s in signs))
        return next(fitting, None)
    return formats.shell if named and not Path(path).suffix else None
