"""Git's commands that make and remove clones, work trees and submodules."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.programs.git import emit, pathspecs, refs, top_of
from cmdguard._core.model import Manner, Operation, Run
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, known, literal, shown, unknown_name
from cmdguard._core.wildcards import is_within

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation


def _acts_on(invocation: Invocation, op: str, folders: list[Value]) -> None:
    places = tuple(filter(None, map(invocation.locate, folders)))
    emit(invocation, op, paths=places if places and len(places) == len(folders) else None)


def clone(invocation: Invocation) -> None:
    """With no folder given, `git clone host:team/app.git` makes `app`."""
    source = known(invocation.operands[0]) if invocation.operands else None
    name = (source or "").rstrip("/").removesuffix("/.git").replace(":", "/").rpartition("/")[2]
    name = name.removesuffix(".git").removesuffix(".bundle")
    implied = [literal(name + ".git" * invocation.has("bare", "mirror"))] if name else []
    _acts_on(invocation, "make", invocation.operands[1:2] or implied)


def init(invocation: Invocation) -> None:
    _acts_on(invocation, "make", invocation.operands[:1] or [literal(".")])


def add_work_tree(invocation: Invocation) -> None:
    _acts_on(invocation, "make", invocation.operands[:1])
    if name := invocation.last("reset-branch"):
        refs.set_branch(invocation, name, invocation.operands[1:])
    elif name := invocation.last("new-branch"):
        refs.add_branch(invocation, name, invocation.operands[1:])


def remove_work_tree(invocation: Invocation) -> None:
    _acts_on(invocation, "remove-work-tree", invocation.operands)


def remove_named_work_tree(invocation: Invocation) -> None:
    """A manager of work trees takes a branch or a short name, which ends the name of the tree's folder."""
    here = invocation.locate(literal("."))
    linked = invocation.disk.facts.work_trees(here) if here and invocation.has("force") else ()
    names = [(known(name) or "").rpartition("/")[2] for name in invocation.operands]
    trees = [
        tree
        for tree in (linked if names else linked[:1])
        if invocation.disk.kind(tree + "/.git") == "file" and tree.endswith(tuple(names or [""]))
    ]
    try:
        states = {state for tree in trees for _, state, _ in invocation.disk.facts.status((tree,))}
    except Unavailable:
        states = {"unknown"}
    if states - {"ignored"}:
        invocation.steps.append(Operation("vcs.discard-file"))


def _submodules(invocation: Invocation) -> list[Value]:
    """Those that the operands name, or else all."""
    top = shown(top_of(invocation))
    lines = (invocation.disk.text(f"{top}/.gitmodules") or "").splitlines() if top else []
    pairs = [line.partition("=") for line in lines]
    folders = [
        os.path.normpath(os.path.join(top, value.strip().strip('"')))
        for key, _, value in pairs
        if key.strip().lower() == "path"
    ]
    roots = pathspecs.places(invocation, invocation.operands) or [top]
    named = [folder for folder in folders if any(is_within(folder, root) for root in roots)]
    return [literal(folder) for folder in named if invocation.disk.kind(folder + "/.git")]


def update_submodules(invocation: Invocation) -> None:
    """With force, each is checked out anew over its changes."""
    emit(invocation, "keep")
    if invocation.has("force"):
        for folder in _submodules(invocation):
            invocation.access("discard", folder, "tree", Manner(version="file"))


def remove_submodules(invocation: Invocation) -> None:
    _acts_on(invocation, "remove-work-tree", _submodules(invocation))


def foreach(invocation: Invocation) -> None:
    """One operand is shell code; several are a command. Either runs in each submodule's folder."""
    command, folder = tuple(invocation.operands), unknown_name("$sm_path")
    run = Run((), command[0], "shell") if len(command) == 1 else Run(command)
    invocation.run(run._replace(cwd=folder, may_repeat=True))
