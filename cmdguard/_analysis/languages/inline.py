"""The front end for code in other languages: it is scanned, and the steps found go to the engine."""

from __future__ import annotations

from cmdguard._analysis.engine.calls import perform, record
from cmdguard._analysis.engine.flow import success_of
from cmdguard._analysis.engine.nesting import note_foreign_code, note_unknown_code
from cmdguard._analysis.scanners import SCRIPTS, SQL, Guarded, Scanned, Surroundings
from cmdguard._core.model import Access, LimitExceeded, Opaque, Run
from cmdguard._core.paths import absolute, under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.text import BYTE_ORDER_MARK
from cmdguard._core.values import (
    Piece,
    Value,
    compact,
    contents,
    is_certain,
    is_wholly_unknown,
    joined,
    literal,
    shown,
    split_all,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    from cmdguard._analysis.engine import Engine
    from cmdguard._analysis.engine.context import Code, Context
    from cmdguard._core.model import Step

_SIGNS_OF_HOME = ("~/", "HOME", "USERPROFILE", ".home", "homedir", "expanduser", "/home/", "/Users/")
_LONGEST_SEARCHED = 30_000
_READ_WHOLE = ("sed", "patch")  # Their scanners miss no write.
_PROGRAMMING_LANGUAGES = ("python", "javascript", "typescript", "ruby", "perl", "php", "other")


def run(code: Code, context: Context, engine: Engine) -> Value | None:
    whole, text = code.site(0, 0), code.value
    engine.has_unlisted_writes |= code.language not in _READ_WHOLE or not is_certain(text)
    # In the middle an unknown may be some value. As the start, or as the last line, it is code.
    ends = text[:1]
    if text[1:] and code.language in _PROGRAMMING_LANGUAGES:
        ends += tuple([line[0] for line in split_all(text, "\n")[-1:]])
    if any([piece.kind != "text" for piece in ends]) and code.language not in ("patch", "diff"):
        is_foreign = note_foreign_code(engine, ends, code.parent or whole, context.doubt)
        is_unknown = is_wholly_unknown(joined(split_all(text, " \t\n"), ""))
        if not is_foreign and is_unknown and code.language in _PROGRAMMING_LANGUAGES:
            note_unknown_code(engine, text, whole, context.doubt)

    def mention(values: Callable[[], list[Value]]) -> None:
        if context.machine == "local" and (not context.followed or _speaks_of_home(code.source)):
            engine.mentions.append(lambda: [(context.cwd, _restored(each, engine)) for each in values()])

    if code.language not in (*SCRIPTS, "sed", "patch", "diff"):
        mention(lambda: _strings_in(code.source))
    if code.language == "other":
        return None
    if code.language in _PROGRAMMING_LANGUAGES:
        engine.budget.charge_scan(code.file, len(code.source))
    env = context.env.variables()
    given = Surroundings(
        shown(env.get("HOME", ())), context.cwd, code.file, code.argv[1:], (*env.items(),), mention
    )
    successes: dict[tuple[int, int, Step], tuple[str, ...]] = {}
    scanned = scan(code.language, code.source, given)
    is_chained = any([isinstance(step, Guarded) and step.follows for _, _, step in scanned])
    for start, end, step in scanned:
        engine.budget.spend(1)
        found = context.found
        if isinstance(step, Guarded):
            for path in step.absent:
                found = found.without(absolute(context.cwd, _restored(literal(path), engine)) or "")
            found = found.with_success(*[key for each in step.follows for key in successes.get(each, ())])
            step = step.step
        placed, site = _placed(step, context.cwd, engine), code.site(start, end)
        here, engine.shown_by_success = context._replace(found=found), ()
        if is_chained and isinstance(placed, Access):  # Only a call can be said to follow another.
            record(engine, here, (literal(placed.op), placed.path), site)
        perform(engine, here, [placed], site)
        if isinstance(placed, Run):
            is_shell = placed.language == "shell"
            noted = engine.shown_by_success if is_shell else success_of(engine, site, placed.argv)
            successes[start, end, step] = noted
    return None


def scan(language: str, code: str, context: Surroundings) -> Scanned:
    """What the code would do, in order, each step with its span in `code`."""
    if code.startswith(BYTE_ORDER_MARK):
        return [(start + 1, end + 1, step) for start, end, step in _scan(language, code[1:], context)]
    return _scan(language, code, context)


def _scan(language: str, code: str, context: Surroundings) -> Scanned:
    if language in SCRIPTS:
        from cmdguard._analysis.languages.scripts import scan as scanner
    elif language in SQL:
        from cmdguard._analysis.languages.sql import scan as scanner
    elif language == "awk":
        from cmdguard._analysis.languages.awk import scan as scanner
    elif language == "sed":
        from cmdguard._analysis.languages.sed import scan as scanner
    elif language == "redis":
        from cmdguard._analysis.languages.redis import scan as scanner
    elif language in ("patch", "diff"):
        from cmdguard._analysis.languages.patch import scan as scanner
    else:
        return [(0, len(code), Opaque("unknown-code", language))]
    try:
        return scanner(language, code, context)
    except RecursionError:
        raise LimitExceeded(f"more nesting in {language} code than can be read") from None


def _speaks_of_home(script: str) -> bool:
    """Finding a script's paths takes a walk of it, which is spent only where one likely leads outside."""
    return len(script) <= _LONGEST_SEARCHED and any([sign in script for sign in _SIGNS_OF_HOME])


def _strings_in(source: str) -> list[Value]:
    """For a language whose values are not followed: what is quoted, and bare paths such as `.output /x`."""
    import re

    found = re.findall(r"""'([^'\n]*)'|"([^"\n]*)"|(?<!\S)((?:~|\.\.)?/[^\s;'"]+)""", source)
    return [literal("".join(groups)) for groups in found]


def _placed(step: Step, cwd: Value, engine: Engine) -> Step:
    """The step with its paths absolute, and with the unknowns that its placeholders stand for."""
    if isinstance(step, Access) and step.path:
        content = None if step.content is None else _restored(step.content, engine)
        return step._replace(path=under(cwd, _restored(step.path, engine)), content=content)
    if isinstance(step, Run):
        code = _restored(step.code, engine)
        if len(code) == 1 and code[0].kind == "contents":
            code = contents(absolute(cwd, literal(code[0].text)) or "/")
        folder = None if step.cwd is None else _restored(step.cwd, engine)
        argv = tuple([_restored(word, engine) for word in step.argv])
        return step._replace(argv=argv, code=code, cwd=folder)
    return step


def _restored(value: Value, engine: Engine) -> Value:
    pieces: list[Piece] = []
    for held in value:
        has_placeholders = held.kind == "text" and not held.text.isascii()
        pieces += engine.placeholders.decode(held.text) if has_placeholders else (held,)
    return compact(pieces)
