"""An edited copy of a script, as in `sed 's/8080/80/' serve.sh | sh`, is judged by that script."""

from __future__ import annotations

from cmdguard._analysis.programs import program_name
from cmdguard._core.limits import MAX_VALUE_LENGTH
from cmdguard._core.model import File, LimitExceeded
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, contents, foreign_source, known, literal, paths_behind, shown

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code
    from cmdguard._core.model import Call

# What these print is their input, line for line, less some lines or with some words changed.
_FILTERS = ("cat", "envsubst", "grep", "gsed", "head", "perl", "sed", "tail", "tr")
_SUFFIXES = (
    ".sh",
    ".bash",
    ".zsh",
    ".ps1",
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".rb",
    ".pl",
    ".php",
    ".sql",
)
_RECENT_CALLS = 200


def readings(engine: Engine, code: Code) -> Iterator[Code]:
    """What to run for the code, if it is an edited copy. That is the script as it is meant, in its own place.

    A copy elsewhere that goes by `$0` may stray. Of that second reading, only changes to what is there count.
    """
    if not (found := _edited_script(engine, code.value)):
        return
    script, text = found
    code = code._replace(source=shown(text), value=text)
    yield code._replace(argv=(literal(script), *code.argv[1:])) if code.file else code
    if code.file and os.path.dirname(code.file) != os.path.dirname(script):
        before = len(engine.effects)
        yield code
        engine.effects[before:] = [
            (effect, site)
            for effect, site in engine.effects[before:]
            if type(effect) is not File
            or effect.location.pattern
            or engine.disk.facts.kind(effect.location.path)
        ]


def _edited_script(engine: Engine, code: Value) -> tuple[str, Value] | None:
    """The one readable script that filters have made the code from, and the code's likely text."""
    if len(code) != 1 or code[0].kind != "unknown" or foreign_source(code):
        return None
    # Reading a copy that the command has written adds the copy's own path.
    files = [path for path in paths_behind(code) if engine.disk.versions(path) == [contents(path)]]
    text = known(engine.disk.texts(contents(files[0]))[0][-1]) if len(files) == 1 else None
    if not text or not (text.startswith("#!") or files[0].lower().endswith(_SUFFIXES)):
        return None
    calls = _calls_since_reading(engine, files[0])
    made_by = code[0].text.removeprefix("$(").rstrip(")").partition(" ")[0]
    if made_by not in _FILTERS and not (calls[:-1] and all(map(_is_filter, calls[:-1]))):
        return None
    for call in calls:
        if program_name(call.argv[0]) in ("sed", "gsed", "perl"):
            for script in call.argv[1:]:
                text = _substituted(text, shown(script))
    return (files[0], literal(text)) if calls else None


def _is_filter(call: Call) -> bool:
    """An awk program that is only a pattern picks lines, as grep does."""
    name = program_name(call.argv[0])
    return name in _FILTERS or (name == "awk" and not any(set('{"') & set(shown(word)) for word in call.argv))


def _calls_since_reading(engine: Engine, path: str) -> list[Call]:
    readers = {
        (site.file, site.start)
        for effect, site in engine.effects[-2 * _RECENT_CALLS :]
        if type(effect) is File and effect.op == "read" and effect.location.path == path
    }
    calls = engine.calls[-_RECENT_CALLS:]
    return calls[
        next(
            (n for n, call in enumerate(calls) if (call.site.file, call.site.start) in readers), len(calls)
        ) :
    ]


def _substituted(text: str, script: str) -> str:
    """What sed's script brings in is judged too: in its place, where the pattern is plain, or else first."""
    for command in script.replace("\n", ";").split(";"):
        command = command.strip()
        if len(command) < 4 or command[0] != "s" or command[1].isalnum():
            continue
        mark = command[1]
        parts = [part.replace("\0", mark) for part in command[2:].replace("\\" + mark, "\0").split(mark)]
        if len(parts) != 3:
            continue
        pattern, new = parts[0].removeprefix("^").removesuffix("$"), parts[1].replace("\\n", "\n")
        old = pattern.removesuffix(".*").replace("\\.", ".")
        if old and old in text and "&" not in new:
            if len(text) + text.count(old) * len(new) > MAX_VALUE_LENGTH:
                raise LimitExceeded(f"a value of more than {MAX_VALUE_LENGTH:,} characters")
            lines = [line.partition(old) for line in text.split("\n")]
            takes_rest = pattern.endswith(".*")
            text = "\n".join(
                head + new + ("" if takes_rest else tail.replace(old, new)) if found else head
                for head, found, tail in lines
            )
        else:
            text = f"{new}\n{text}"
    return text
