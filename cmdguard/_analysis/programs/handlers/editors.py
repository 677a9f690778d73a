"""Programs that pass text through a script: sed, awk, jq and cut."""

from __future__ import annotations

from cmdguard._analysis.programs.listings import TRUE, narrow_input
from cmdguard._core.model import Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    after,
    is_certain,
    joined,
    known_prefix,
    literal,
    shown,
    traits_of,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation
    from cmdguard._core.values import Trait

_ONE_COLUMN = r"(?:NR(?:>|!=)1)?\{print\$\d;?\}"


def editor(invocation: Invocation) -> None:
    """sed, awk and the like, whose first operand is their program unless an option gave it."""
    operands = [word for word in invocation.operands if word]  # BSD's `sed -i ''` has an empty suffix.
    in_place = invocation.has("in-place") or literal("inplace") in invocation.values("include")
    for path in operands if invocation.has("program", "program-file") else operands[1:]:
        invocation.read(path)
        if in_place:
            invocation.access("edit", path)
    if invocation.arguments.words == ["awk"] or invocation.has("n", "r", "raw-output"):
        fields(invocation)
    else:
        _passes_paths_on(invocation)


def fields(invocation: Invocation) -> None:
    """cut, awk, `sed -n` and `jq -r` pick values out of their input."""
    if not _passes_paths_on(invocation):
        traits: set[Trait] = {"field"}
        if "every-process" in traits_of(invocation.stdin) and _keeps_every_row(invocation):
            traits.add("every-process")
        invocation.stdout = tuple(p._replace(traits=p.traits | traits) for p in invocation.output())


def _keeps_every_row(invocation: Invocation) -> bool:
    """Of a table, but for its heading."""
    import re

    programs = [shown(word) for word in invocation.operands]
    if invocation.arguments.words == ["cut"]:
        return not programs
    return len(programs) == 1 and bool(re.fullmatch(_ONE_COLUMN, "".join(programs[0].split())))


def _passes_paths_on(invocation: Invocation) -> bool:
    if not any(piece.listing for piece in invocation.stdin):
        return False
    return _picked(invocation)


def awk(invocation: Invocation) -> None:
    editor(invocation)
    has_program = invocation.has("program")
    arguments = (*invocation.values("variable"), *invocation.operands[0 if has_program else 1 :])
    for program in invocation.values("program") if has_program else invocation.operands[:1]:
        if any([mark in shown(program) for mark in (">", "|", "system", "@")]):
            invocation.run(Run((literal("awk"), *arguments), program, "awk"))
        elif has_program and "{" not in shown(program):  # The name of its file.
            invocation.run_file(program, "awk", arguments)


def sed(invocation: Invocation) -> None:
    editor(invocation)
    scripts = invocation.values("program") or [word for word in invocation.operands if word][:1]
    if invocation.has("sandbox"):
        return
    for path in invocation.values("program-file"):
        invocation.run_file(path, "sed")
    if scripts and (invocation.has("program") or not invocation.has("program-file")):
        script = joined(scripts, "\n")
        # Most scripts have no letter that could write or run anything.
        if known_prefix(script) and not (is_certain(script) and set("weW").isdisjoint(shown(script))):
            invocation.stdout = invocation.output()
            lines = () if invocation.inputs else invocation.stdin
            invocation.run(Run((literal("sed"), lines), script, "sed"))


def _picked(invocation: Invocation) -> bool:
    """What cut, awk or sed make of `git status` is its paths."""
    is_status = any(piece.listing and piece.listing.form == "status" for piece in invocation.stdin)
    if is_status and not invocation.inputs and narrow_input(invocation, lambda _: TRUE):
        invocation.stdout = tuple(
            piece._replace(listing=piece.listing._replace(form="bare")) if piece.listing else piece
            for piece in invocation.output()
        )
        return True
    return False


def shell_escapes(invocation: Invocation) -> None:
    """`vim -c '!make'` and `less '+!make'`."""
    given = [after(word, 1) for word in invocation.operands if known_prefix(word).startswith("+")]
    for command in (*invocation.values("batch"), *given):
        before, mark, _ = known_prefix(command).partition("!")
        if mark and before.strip(": ") in ("", "sil", "silent") and not before.endswith(("l", "t")):
            invocation.run(Run(code=after(command, len(before) + 1), language="shell", stdin=()))
