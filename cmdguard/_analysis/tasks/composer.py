"""The scripts of a composer.json. One that names a PHP method is not followed."""

from __future__ import annotations

from cmdguard._analysis.tasks.npm import Manifest, above, manifest, strings, table
from cmdguard._core.model import Run, Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, known, literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_AUTOLOADING = ("pre-autoload-dump", "post-autoload-dump")
_EVENTS = {
    "install": ("pre-install-cmd", *_AUTOLOADING, "post-install-cmd"),
    "update": ("pre-update-cmd", *_AUTOLOADING, "post-update-cmd"),
    "dump-autoload": _AUTOLOADING,
}


def run(invocation: Invocation) -> None:
    """`composer run-script NAME`, or `composer NAME` where that is none of its own commands."""
    if invocation.operands and not invocation.has("no-run") and (project := _project(invocation)):
        name, *arguments = invocation.operands
        aliases = table(project.data, "scripts-aliases")
        meant = next((key for key, others in aliases.items() if known(name) in strings(others)), shown(name))
        _run_script(invocation, project, meant, arguments)


def events(invocation: Invocation) -> None:
    if not invocation.has("no-run", "no-scripts") and (project := _project(invocation)):
        for name in _EVENTS[invocation.arguments.words[-1]]:
            _run_script(invocation, project, name, [])


def _project(invocation: Invocation) -> Manifest | None:
    if (name := known(invocation.call.env().get("COMPOSER", ()))) and (
        here := invocation.locate(literal("."))
    ):
        return manifest(invocation, here, name)
    return next(iter(above(invocation, "composer.json")), None)


def _run_script(invocation: Invocation, project: Manifest, name: str, arguments: list[Value]) -> None:
    text = project.text
    start = max(text.find(f'"{name}"', max(text.find('"scripts"'), 0)), 0)
    site = Site(text, start, start + len(f'"{name}"'), project.path)
    env: list[tuple[str, Value | None]] = []
    for line in strings(table(project.data, "scripts").get(name)):
        first, _, rest = line.partition(" ")
        if first == "@putenv":
            variable, equals, value = rest.partition("=")
            env.append((variable, literal(value) if equals else None))
        elif "::" not in first or rest:
            code, folder = literal(_as_shell(line, bool(arguments))), literal(project.folder)
            via = f"composer run {name}"
            invocation.run(
                Run((literal("sh"), *arguments), code, "shell", via, folder, tuple(env), site=site)
            )


def _as_shell(line: str, has_arguments: bool) -> str:
    """`@php` and `@composer` are those programs, and any other `@NAME` is another script."""
    if has_arguments and "additional_args" not in line:
        line += " @additional_args"
    line = line.replace("@no_additional_args", "").replace("@additional_args", '"$@"')
    first, _, rest = line.partition(" ")
    if first in ("@php", "@composer"):
        return line[1:]
    return f"composer run-script -- {first[1:]} {rest}" if first.startswith("@") else line
