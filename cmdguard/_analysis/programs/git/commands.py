"""Git's commands whose meaning lies in their operands."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._analysis.programs.git import pathspecs
from cmdguard._analysis.programs.git import settings as gitconfig
from cmdguard._analysis.programs.listings import MAYBE, TAKE, found
from cmdguard._core.model import Operation, Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Origin,
    Value,
    after,
    comes_from,
    known,
    known_prefix,
    literal,
    paths_behind,
    shown,
    unknown,
    unknown_name,
)
from cmdguard._core.wildcards import is_pattern

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation
    from cmdguard._core.values import Test

_WHOLE_TREE = ("", ".", "*", ":", ":/", ":/.", ":/*", ":(top)", "..")


def push(invocation: Invocation) -> None:
    """A refspec can say what an option does: `+main` forces, and `:main` deletes."""
    settings = gitconfig.settings(invocation)
    remote = f"remote.{shown(invocation.operands[0]).lower() if invocation.operands else 'origin'}."
    if shown(settings.get(remote + "mirror", ())).lower() in ("true", "yes", "on", "1"):
        invocation.arguments.options.append(("mirror", ()))
    for refspec in invocation.operands[1:] or [settings.get(remote + "push", ())]:
        prefix = known_prefix(refspec)
        if prefix.startswith("+"):
            invocation.arguments.options.append(("force", ()))
        if prefix.lstrip("+").startswith(":") and shown(refspec).lstrip("+") != ":":
            invocation.arguments.options.append(("delete", ()))


def _discard(invocation: Invocation, specs: list[Value]) -> None:
    if not all(specs):
        return  # Git refuses an empty pathspec.
    takes_a_side = invocation.has("side")
    for path in [] if takes_a_side or pathspecs.excludes_some(specs) else specs:
        if _is_whole_tree(invocation, path):
            invocation.steps.append(Operation("git.discard-all"))
            return
    for path in pathspecs.selected(invocation, specs):
        invocation.access("discard", path, "tree", "side" if takes_a_side else "file")


def _is_whole_tree(invocation: Invocation, spec: Value) -> bool:
    text, place = known(spec), invocation.locate(spec)
    if text is not None and text != "/" and text.rstrip("/").removeprefix("./") in _WHOLE_TREE:
        return True
    return place is not None and place == known(pathspecs.top(invocation))


def checkout(invocation: Invocation) -> None:
    operands, separator = invocation.operands, invocation.arguments.separator
    if invocation.has("patch"):
        return
    if separator is not None and operands[separator:]:
        specs = operands[separator:]
    elif invocation.has("new-branch", "orphan", "reset-branch"):
        switch(invocation)
        specs = []
    else:
        # With no `--`, the first operand is a path only if there is one by that name.
        first = known(operands[0]) if operands else None
        is_path = first is not None and (
            first in _WHOLE_TREE or first.startswith(":") or is_pattern(first) or invocation.kind(operands[0])
        )
        specs = (
            operands if is_path or (operands and operands[0][:1] and operands[0][0].listing) else operands[1:]
        )
    specs = specs + pathspecs.listed(invocation)
    _discard(invocation, specs)
    if invocation.has("force") and not specs:
        invocation.steps.append(Operation("git.forced-switch"))


def _force(invocation: Invocation, name: Value | None, start: list[Value]) -> None:
    """A branch is set to a commit, or with no `start` to HEAD, whatever it held."""
    folder, branch = invocation.locate(literal(".")), known(name) if name else None
    if folder and branch:
        try:
            orphans = invocation.disk.facts.orphans(
                folder, branch, (known(start[0]) or "") if start else "HEAD"
            )
        except Unavailable:
            orphans = True
        if orphans:
            invocation.steps.append(Operation("git.orphan-commits", branch))


def switch(invocation: Invocation) -> None:
    """Also `git checkout` where it makes a branch."""
    _force(invocation, invocation.last("reset-branch"), invocation.operands)
    invocation.disk.notes[_orphan_note(invocation)] = invocation.last("orphan") or ()


def _orphan_note(invocation: Invocation) -> str:
    return f"the new branch with no history in {invocation.locate(literal('.'))}"


def add_work_tree(invocation: Invocation) -> None:
    _force(invocation, invocation.last("reset-branch"), invocation.operands[1:])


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


def branch(invocation: Invocation) -> None:
    operands = invocation.operands
    if not operands or invocation.has("delete", "force-delete"):
        return
    if invocation.has("force-rename") or (invocation.has("rename") and invocation.has("force")):
        _force(invocation, operands[-1], operands[:-1])
    elif invocation.has("force"):
        _force(invocation, operands[0], operands[1:])


def update_ref(invocation: Invocation) -> None:
    operands = invocation.operands
    if operands[1:] and not invocation.has("delete") and known_prefix(operands[0]).startswith("refs/heads/"):
        _force(invocation, after(operands[0], len("refs/heads/")), operands[1:])


def restore(invocation: Invocation) -> None:
    if not invocation.has("patch") and (invocation.has("worktree") or not invocation.has("staged")):
        _discard(invocation, invocation.operands + pathspecs.listed(invocation))


def remove(invocation: Invocation) -> None:
    """Unforced, `git rm` refuses to lose changes, but it still deletes."""
    if invocation.has("cached", "dry-run"):
        return
    is_orphan = bool(invocation.disk.notes.get(_orphan_note(invocation)))  # The old branch keeps the files.
    for path in pathspecs.selected(invocation, invocation.operands + pathspecs.listed(invocation)):
        if not is_orphan:
            invocation.access("move", path, "tree", "away")
        if invocation.has("force"):
            invocation.access("discard", path, "tree", "file")


def stash(invocation: Invocation) -> None:
    """With -u or -a, the files that git does not track leave the work tree too."""
    operands = invocation.operands
    task = known(operands[0]) if operands and invocation.arguments.separator != 0 else None
    if invocation.has("untracked", "all") and task in (None, "push", "save"):
        states = ("untracked", "ignored") if invocation.has("all") else ("untracked",)
        specs = operands if task is None else operands[1:] if task == "push" else []
        for path in pathspecs.selected(invocation, specs or [literal(":/")], states):
            invocation.access("stash", path, "tree")


def rev_parse(invocation: Invocation) -> None:
    if (
        len(invocation.arguments.options) == 1
        and not invocation.operands
        and (top := pathspecs.top(invocation))
    ):
        if invocation.has("top"):
            invocation.stdout = top + literal("\n")
        elif invocation.has("git-dir"):
            invocation.stdout = top + literal("/.git\n")


def ls_files(invocation: Invocation) -> None:
    """Unless only changes are listed, any file that the pathspecs cover may be."""
    specs = [known(spec) for spec in invocation.operands]
    if invocation.has("other-output") or None in specs:
        return
    patterns = [f"./{spec}".removesuffix("/.") + end for spec in specs for end in ("", "/*")] or ["*"]
    outside_git: Test = ("or", ("and", ("name", ".git"), ("prune",), ("not", ("true",))), ("type", "fl"))
    states = list(pathspecs.CHANGED) if invocation.has("modified") else []
    if invocation.has("others"):
        states.append("untracked")
    among: Test = ("git", *states) if states and not invocation.has("cached") else outside_git
    test: Test = ("and", among, ("or", *(("path", pattern) for pattern in patterns)), MAYBE, TAKE)
    invocation.stdout = found(invocation, literal("."), test, form="bare") + literal("\n")


def diff(invocation: Invocation) -> None:
    """Whatever it is compared with, the list holds the files with uncommitted changes."""
    if invocation.has("names") and invocation.arguments.separator is None:
        invocation.stdout = found(
            invocation, literal("."), ("and", ("git", *pathspecs.CHANGED), TAKE), form="bare"
        ) + literal("\n")
    elif not invocation.has("names", "reverse"):
        separator = invocation.arguments.separator
        words = [word for word in invocation.operands[:separator] if known(word) != "HEAD"]
        if all(map(invocation.kind, words)):  # Any other word is a commit.
            specs = (
                words + invocation.operands[len(invocation.operands) if separator is None else separator :]
            )
            places = filter(None, map(invocation.locate, specs or [pathspecs.top(invocation)]))
            invocation.stdout = unknown("$(git diff)", origins=[Origin("changes", p) for p in places])


def apply(invocation: Invocation) -> None:
    """`git diff | git apply -R` is `git restore`. A diff that was saved to a file can be applied again."""
    is_saved = comes_from(invocation.stdin, "file")
    if invocation.has("reverse") and not invocation.has("dry-run") and not is_saved:
        _discard(invocation, list(map(literal, paths_behind(invocation.stdin, "changes"))))


def foreach(invocation: Invocation) -> None:
    """One operand is shell code; several are a command. Either runs in each submodule's folder."""
    command, folder = tuple(invocation.operands), unknown_name("$sm_path")
    invocation.run(
        Run((), command[0], "shell", cwd=folder) if len(command) == 1 else Run(command, cwd=folder)
    )
