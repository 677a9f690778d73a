"""Commands given to a container."""

from __future__ import annotations

from cmdguard._analysis.programs import wrapped
from cmdguard._core.model import Operation, Run
from cmdguard._core.paths import under
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, known, literal, shown, split_all, split_once, traits_of, unknown

if TYPE_CHECKING:
    from cmdguard._analysis.programs import Grammars
    from cmdguard._analysis.programs.invocation import Invocation


def _bind_mounts(invocation: Invocation) -> list[tuple[Value, Value]]:
    """Each writable (local path, path in the container). A source with no slash names a volume."""
    mounts: list[tuple[Value, Value]] = []
    for volume in invocation.values("volume"):
        source, target, *modes = [*split_all(volume, ":"), (), ()]
        is_path = source and (source[0].kind != "text" or source[0].text[0] in "./~")
        if is_path and "ro" not in ",".join(map(shown, modes)).split(","):
            mounts.append((source, target))
    for mount in invocation.values("mount"):
        fields = {
            shown(key): value or () for key, value in (split_once(f, "=") for f in split_all(mount, ","))
        }
        if shown(fields.get("type", ())) == "bind" and not fields.keys() & {"ro", "readonly"}:
            inside = fields.get("target") or fields.get("dst") or fields.get("destination")
            mounts.append((fields.get("source") or fields.get("src") or (), inside or ()))
    return mounts


def _is_argument(grammars: Grammars, program: str, word: str) -> bool:
    """Whether the word is an option or a subcommand of the program, and not a program itself."""
    name = grammars.canonical(program)
    subcommands = grammars.get(name).aliases
    is_program = "/" in word or grammars.canonical(word)
    return word.startswith("-") or word in subcommands or bool(subcommands and not is_program)


def run(invocation: Invocation) -> None:
    """`docker run`, where a bind mount makes a path in the container a local one."""
    argv = (*filter(None, invocation.values("entrypoint")), *invocation.values("command"))
    if argv and not invocation.has("entrypoint"):
        # An image's own entry point is usually the program that it is named for.
        program = shown(invocation.operands[0]).rpartition("/")[2].partition(":")[0]
        if _is_argument(invocation.grammars, program, shown(argv[0])):
            argv = (literal(program), *argv)
    mounts = tuple(
        (os.path.normpath(inside), under(invocation.cwd, source))
        for source, target in _bind_mounts(invocation)
        if source and (inside := known(target)) and invocation.call.machine == "local"
    )
    invocation.run(wrapped(invocation, Run(argv, mounts=mounts)))
    if invocation.has("detach"):
        create(invocation)


def create(invocation: Invocation) -> None:
    invocation.stdout = unknown("$(docker)", may_be_empty=False, traits=("new-container",))


def remove(invocation: Invocation) -> None:
    """An image's database is in an unnamed volume. A container that was just made has nothing there yet."""
    # A followed script is judged only by what is known to happen.
    older = [name for name in invocation.operands if not traits_of(name) & {"new-container", "script"}]
    if invocation.has("volumes") and (older or not invocation.operands):
        invocation.steps.append(Operation("container.remove-with-volumes", " ".join(map(shown, older))))
