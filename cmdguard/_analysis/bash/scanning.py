"""Code in another language, whose steps are performed as if the shell had made them."""

from __future__ import annotations

from cmdguard._analysis import embedded
from cmdguard._analysis.bash.commands import note_foreign_code, note_unknown_code, perform
from cmdguard._analysis.bash.world import World
from cmdguard._analysis.programs.invocation import absolute, under
from cmdguard._core.model import Access, Behaviour, Run, Site
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Value,
    compact,
    contents,
    is_wholly_unknown,
    joined,
    literal,
    shown,
    split_all,
)

if TYPE_CHECKING:
    pass

_PROGRAMMING_LANGUAGES = ("python", "javascript", "ruby", "perl", "other")


def scan(world: World, run: Run, text: Value, site: Site) -> None:
    analysis, scope = world.analysis, world.scope
    if text and text[0].kind != "text" and run.language not in ("patch", "diff"):
        is_foreign = note_foreign_code(world, text[:1], site)
        is_unknown = is_wholly_unknown(joined(split_all(text, " \t\n"), ""))
        if not is_foreign and is_unknown and run.language in _PROGRAMMING_LANGUAGES:
            note_unknown_code(world, text, scope.site(0, 0))
    if run.language == "other":
        return
    slots = world.state.slots().items()
    env = tuple((name, held[-1].value) for name, held in slots if held[-1].exported and held[-1].items)
    context = embedded.Context(shown(world.binding("HOME").value), world.cwd, scope.file, run.argv[1:], env)

    def restored(value: Value) -> Value:
        return compact(
            piece
            for held in value
            for piece in (
                analysis.decode(held.text) if held.kind == "text" and not held.text.isascii() else (held,)
            )
        )

    for start, end, step in embedded.scan(run.language, scope.source, context):
        analysis.spend(1)
        if isinstance(step, Access):
            content = None if step.content is None else restored(step.content)
            step = (
                step._replace(path=under(world.cwd, restored(step.path)), content=content)
                if step.path
                else step
            )
        elif isinstance(step, Run):
            code = restored(step.code)
            if len(code) == 1 and code[0].kind == "contents":
                code = contents(absolute(world.cwd, literal(code[0].text)) or "/")
            cwd = None if step.cwd is None else restored(step.cwd)
            step = step._replace(argv=tuple(map(restored, step.argv)), code=code, cwd=cwd)
        perform(world, Behaviour((step,)), scope.site(start, end))
