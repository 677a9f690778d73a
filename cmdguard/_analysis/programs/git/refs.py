"""Git's commands that make, move and delete branches and other refs."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.programs.git import emit, has_only, ref_note
from cmdguard._analysis.programs.git.settings import settings
from cmdguard._core.model import Operation
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, after, known, known_prefix, literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_BRANCHES = "refs/heads/"


def push(invocation: Invocation) -> None:
    """A refspec can say what an option does: `+main` forces, and `:main` deletes."""
    given = settings(invocation)
    remote = f"remote.{shown(invocation.operands[0]).lower() if invocation.operands else 'origin'}."
    if shown(given.get(remote + "mirror", ())).lower() in ("true", "yes", "on", "1"):
        invocation.arguments.options.append(("mirror", ()))
    for refspec in invocation.operands[1:] or [given.get(remote + "push", ())]:
        prefix = known_prefix(refspec)
        if prefix.startswith("+"):
            invocation.arguments.options.append(("force", ()))
        if prefix.lstrip("+").startswith(":") and shown(refspec).lstrip("+") != ":":
            invocation.arguments.options.append(("delete", ()))


def _full(name: Value, prefix: str = _BRANCHES) -> str | None:
    """`@{-1}` stays as it is, for git to look up."""
    text = known(name)
    return text if text is None or text.startswith("@") else prefix + text


def _start(words: list[Value]) -> str | None:
    return known(words[0]) if words else "HEAD"


def names_commit(invocation: Invocation, name: str) -> bool | None:
    """None where that cannot be told, as after the call has itself made or deleted a ref of that name."""
    folder, notes = invocation.locate(literal(".")), invocation.disk.notes
    if any(ref_note(ref) in notes for ref in (name, _BRANCHES + name, "refs/tags/" + name)):
        return None
    try:
        return bool(folder and invocation.disk.facts.names_commit(folder, name))
    except Unavailable:
        return None


def add_branch(invocation: Invocation, name: Value, start: list[Value]) -> None:
    emit(invocation, "add-ref", [_full(name), _start(start)])


def set_branch(invocation: Invocation, name: Value, start: list[Value]) -> None:
    """A branch is set to a commit, or with no `start` to HEAD, whatever it held."""
    emit(invocation, "set-ref", [_full(name), _start(start)])
    folder, branch = invocation.locate(literal(".")), known(name)
    if folder and branch:
        try:
            orphans = invocation.disk.facts.orphans(folder, branch, _start(start) or "")
        except Unavailable:
            orphans = True
        if orphans:
            invocation.steps.append(Operation("git.orphan-commits", branch))


def branch(invocation: Invocation) -> None:
    operands, is_forced = invocation.operands, invocation.has("force", "force-delete", "force-rename")
    if invocation.has("delete", "force-delete"):
        prefix = "refs/remotes/" if invocation.has("remotes") else _BRANCHES
        emit(invocation, "delete-ref" if is_forced else "forget-ref", [_full(w, prefix) for w in operands])
    elif operands and invocation.has("rename", "force-rename"):
        (set_branch if is_forced else add_branch)(invocation, operands[-1], operands[:-1])
        emit(invocation, "forget-ref", [_full(operands[0]) if operands[1:] else "HEAD"])
    elif operands and is_forced:
        set_branch(invocation, operands[0], operands[1:])
    elif operands and has_only(invocation, "track"):
        add_branch(invocation, operands[0], operands[1:])
    else:
        emit(invocation, "keep")


def tag(invocation: Invocation) -> None:
    operands = invocation.operands
    if invocation.has("delete", "force"):
        named = operands if invocation.has("delete") else operands[:1]
        emit(invocation, "forget-ref", [_full(word, "refs/tags/") for word in named])
    elif operands and has_only(invocation, "annotate"):
        emit(invocation, "add-ref", [_full(operands[0], "refs/tags/"), _start(operands[1:])])
    else:
        emit(invocation, "keep")


def update_ref(invocation: Invocation) -> None:
    """Also `git refs update`."""
    operands = invocation.operands
    if invocation.has("delete"):
        delete_ref(invocation)
    elif operands[1:] and known_prefix(operands[0]).startswith(_BRANCHES):
        set_branch(invocation, after(operands[0], len(_BRANCHES)), operands[1:])


def delete_ref(invocation: Invocation) -> None:
    names = [known(word) for word in invocation.operands[:1]]
    if names == ["refs/stash"]:
        emit(invocation, "drop-stash", [None])
    else:
        emit(invocation, "delete-ref", names)


def rebase(invocation: Invocation) -> None:
    """It may end on another branch than it starts on."""
    if invocation.operands[1:] or invocation.has("abort", "continue", "root"):
        emit(invocation, "switch", [None])
    emit(invocation, "integrate")
