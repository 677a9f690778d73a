"""Shell in the files of make, just, Task and mise, through the readers that the hook follows."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache

from cmdguard._analysis.scanners import Surroundings
from cmdguard._analysis.tasks.interpreters import language_of, shell_options
from cmdguard._analysis.tasks.just import syntax as just_syntax
from cmdguard._analysis.tasks.just.justfile import Module
from cmdguard._analysis.tasks.make.makefile import all_recipes
from cmdguard._analysis.tasks.mise import Tasks
from cmdguard._analysis.tasks.plans import Caller, Plan, TaskSource, planned
from cmdguard._analysis.tasks.taskfile import Taskfile
from cmdguard._ci.lint.pipelines.steps import yaml_document
from cmdguard._ci.lint.scripts import HOME, PROJECT, Document, LintedFile, LintedScript, looks_like_cmd
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.values import Value, literal, shown

_WINDOW = 200
_FOR_WINDOWS = re.compile(r"(?im)Windows_NT|^!\s*(?:if|include)")  # A test for it, or nmake's directives.


def makefile(file: LintedFile) -> Document:
    text = file.text
    settings = dict(re.findall(r"(?m)^(SHELL|\.SHELLFLAGS)[ \t]*[:?+]*=(.*)", text))
    program = settings.get("SHELL", "sh")
    options = shell_options(["sh" if "$" in program else program, settings.get(".SHELLFLAGS", "")])
    # With nothing included, a variable that the file does not set may really be empty.
    is_whole = not re.search(r"(?m)^ *[-s]?include\s", text)
    document, has_windows = Document(), bool(_FOR_WINDOWS.search(text)) or looks_like_cmd(text)
    for start, end, target, command, _ in all_recipes(text, Surroundings(HOME, literal(PROJECT))):
        code = tuple(p._replace(traits=p.traits - {"script"}) for p in command) if is_whole else command
        if options is not None and not re.fullmatch(r"#.*", shown(code)):
            is_cmd = looks_like_cmd(shown(code))
            # What is left unexpanded may hold the rest of a construct, as `$(Q)if` does.
            must_parse = all(piece.kind == "text" for piece in code) and not has_windows
            must_parse &= "$(error" not in text[start:end]  # Then make stops before any shell starts.
            place = _compared(shown(code), text[start:end], start)
            script = LintedScript(code, place, options, must_parse=must_parse, task=target)
            document.scripts.append(replace(script, shell="cmd", options="") if is_cmd else script)
            document.data.append((start, end))
            document.blocks.append((start, end))
    return document


def justfile(file: LintedFile) -> Document:
    def fill(plan: Plan) -> None:
        Module(plan, TaskSource(file.path, file.text)).run_all()

    document = _tasks(file, Document(problems=just_syntax.parse(file.text).problems[:1]), fill)
    for recipe in just_syntax.parse(file.text).recipes:
        if recipe.lines:  # A comment above a recipe covers all of it.
            header = file.text.rfind(f"\n{recipe.name}", 0, recipe.lines[0].start) + 1
            document.blocks.append((header or recipe.lines[0].start, recipe.lines[-1].end))
    return document


def taskfile(file: LintedFile) -> Document:
    def fill(plan: Plan) -> None:
        Taskfile(plan, TaskSource(file.path, file.text), {}).run_all()

    document = _tasks(file, yaml_document(file.text), fill)
    document.setters = ("includes:",)
    return document


def mise(file: LintedFile) -> Document:
    def fill(plan: Plan) -> None:
        tasks = Tasks(plan)
        root = re.sub(r"(/\.config)?(/\.?mise)?$", "", posixpath.dirname(file.path))
        tasks.load(root, [TaskSource(file.path, file.text)])
        tasks.run("*")

    return _tasks(file, Document(), fill)


def _tasks(file: LintedFile, document: Document, fill: Callable[[Plan], None]) -> Document:
    """The jobs that stand in the file itself. Another file that it leads to is linted by itself."""
    caller = Caller(literal(posixpath.dirname(file.path)), {"HOME": literal(HOME)}, file.read)
    for job in planned(caller, fill):
        language = language_of(job.interpreter)
        if job.source.path != file.path or language not in ("shell", "powershell", "cmd"):
            continue
        code = _suspected(job.code)
        script = LintedScript(
            code,
            _compared(shown(code), file.text[job.start : job.end], job.start),
            shell_options(job.interpreter) or "",
            dict(job.env),
            posixpath.normpath("".join(p.text if p.kind == "text" else UNKNOWN_NAME for p in job.cwd)),
            # What is left unexpanded may hold the rest of a construct.
            must_parse=all(piece.kind == "text" for piece in code) and "windows" not in file.text,
            shell="bash" if language == "shell" else language,
            task=job.task,
        )
        document.scripts.append(script)
        document.data.append((job.start, job.end))
        document.blocks.append((job.start, job.end))
    return document


def _suspected(code: Value) -> Value:
    """A variable that nothing sets is held against the file."""
    return tuple(p._replace(traits=p.traits - {"script"}) if "environment" in p.traits else p for p in code)


def _compared(expanded: str, written: str, start: int) -> Callable[[int], int]:
    """A word that expansion kept leads to itself, and any other to the reference that it came from."""

    @cache
    def pairs() -> list[tuple[int, int]]:
        words = [
            list(re.finditer(r"\$[({]\w+[)}]|\{\{ *[\w.-]+ *\}\}|\w+|[^\s\\@]", text))
            for text in (expanded, written)
        ]
        found, here, there = [(0, 0)], 0, 0
        while here < len(words[0]) and there < len(words[1]):
            # Comparing takes quadratic time, so it goes by windows and keeps the first half of each.
            ours, theirs = words[0][here : here + _WINDOW], words[1][there : there + _WINDOW]
            matcher = SequenceMatcher(None, [w[0] for w in ours], [w[0] for w in theirs], autojunk=False)
            twins = [
                min(other + step * (tag == "equal"), len(theirs) - 1)
                for tag, first, last, other, _ in matcher.get_opcodes()
                for step in range(last - first)
            ]
            kept = len(ours) if len(ours) < _WINDOW else _WINDOW // 2
            found += [(ours[n].start(), theirs[twins[n]].start()) for n in range(kept)]
            here, there = here + kept, there + twins[min(kept, len(twins) - 1)]
        return found

    return lambda offset: start + pairs()[bisect_right(pairs(), offset, key=lambda pair: pair[0]) - 1][1]
