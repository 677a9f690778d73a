"""Git's commands that change the files of a work tree, or its index."""

from __future__ import annotations

from cmdguard._analysis.programs.git import emit, has_only, pathspecs, refs, top_of
from cmdguard._analysis.programs.git.settings import settings
from cmdguard._analysis.programs.invocation import read_file
from cmdguard._core.model import Manner, Operation
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, comes_from, contents, known, literal, paths_behind, shown
from cmdguard._core.wildcards import is_pattern

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_WHOLE_TREE = ("", ".", "*", ":", ":/", ":/.", ":/*", ":(top)", "..")
_MOST_IGNORE_LINES = 300
_COMMITS_LESS = "p patch interactive o only pathspec-from-file dry-run short porcelain long z null".split()


def _discard(invocation: Invocation, specs: list[Value], source: list[Value]) -> None:
    """The files are taken from the commit `source`, or with none from the index."""
    if not specs or not all(specs):
        return  # Git refuses an empty pathspec.
    emit(invocation, "discard", map(known, source), pathspecs.places(invocation, specs))
    takes_a_side = invocation.has("side")
    if not (takes_a_side or pathspecs.excludes_some(specs)):
        if any(_is_whole_tree(invocation, spec) for spec in specs):
            invocation.steps.append(Operation("git.discard-all"))
            return
    for path in pathspecs.selected(invocation, specs):
        invocation.access("discard", path, "tree", Manner(version="side" if takes_a_side else "file"))


def _is_whole_tree(invocation: Invocation, spec: Value) -> bool:
    text, place = known(spec), invocation.locate(spec)
    if text is not None and text != "/" and text.rstrip("/").removeprefix("./") in _WHOLE_TREE:
        return True
    return place is not None and place == known(top_of(invocation))


def checkout(invocation: Invocation) -> None:
    if invocation.has("patch"):
        return
    count = _revisions_before_paths(invocation)
    specs = invocation.operands[count:] + pathspecs.listed(invocation)
    is_revision = not specs or (count == 0 and _is_also_a_revision(invocation, specs))
    if not is_revision:
        _discard(invocation, specs, invocation.operands[:count][:1])
    if is_revision is None:
        if invocation.has("force"):
            invocation.steps.append(Operation("git.forced-switch"))
            emit(invocation, "discard", [None])
        emit(invocation, "switch", [None])
    elif is_revision:
        switch(invocation)


def _is_also_a_revision(invocation: Invocation, specs: list[Value]) -> bool | None:
    """A branch wins over a file of its name, where that stands alone with no `--`. None if it may."""
    name = known(specs[0])
    is_alone = specs == invocation.operands[:1] and invocation.arguments.separator != 0
    if not (name and is_alone) or name.startswith((".", ":", "/")) or is_pattern(name):
        return False
    return refs.names_commit(invocation, name)


def _revisions_before_paths(invocation: Invocation) -> int:
    operands, separator = invocation.operands, invocation.arguments.separator
    if separator is not None and operands[separator:]:
        return separator
    if not operands or invocation.has("new-branch", "orphan", "reset-branch"):
        return len(operands)
    # With no `--`, the first operand can be a path only if there is one by that name.
    first = known(operands[0])
    if first is None:
        return 0 if operands[0][0].listing else 1
    is_path = first in _WHOLE_TREE or first.startswith(":") or is_pattern(first)
    return 0 if is_path or invocation.kind(operands[0]) else 1


def switch(invocation: Invocation) -> None:
    """Also `git checkout` where it names no files."""
    target = invocation.operands[:1]
    if invocation.has("force"):
        invocation.steps.append(Operation("git.forced-switch"))
        emit(invocation, "discard", map(known, target))
    if branch := invocation.last("reset-branch"):
        refs.set_branch(invocation, branch, target)
    elif branch := invocation.last("new-branch") or invocation.last("create"):
        refs.add_branch(invocation, branch, target)
    orphan = invocation.last("orphan")
    invocation.disk.notes[_orphan_note(invocation)] = orphan or ()
    if branch:
        emit(invocation, "switch", [known(branch)])
    elif orphan or invocation.has("track"):
        emit(invocation, "switch", [None])
    elif target or invocation.has("detach"):
        op = "detach" if invocation.has("detach") else "switch"
        emit(invocation, op, [known(target[0]) if target else "HEAD"])


def _orphan_note(invocation: Invocation) -> str:
    return f"the new branch with no history in {invocation.locate(literal('.'))}"


def restore(invocation: Invocation) -> None:
    if invocation.has("patch"):
        return
    specs = invocation.operands + pathspecs.listed(invocation)
    if invocation.has("worktree") or not invocation.has("staged"):
        _discard(invocation, specs, invocation.values("source")[-1:])
    elif not invocation.has("source"):
        emit(invocation, "unstage", paths=pathspecs.places(invocation, specs))


def reset(invocation: Invocation) -> None:
    """A lone operand is a commit, unless there is a file by that name."""
    operands, separator = invocation.operands, invocation.arguments.separator
    has_mode = invocation.has("hard", "soft", "keep", "merge")
    names_files = len(operands) > 1 or (separator == 0 and operands) or any(map(invocation.kind, operands))
    target = [] if names_files and not has_mode else [word for word in operands if known(word) != "HEAD"]
    if invocation.has("hard", "merge"):
        emit(invocation, "discard", map(known, target))
    elif not has_mode:
        emit(invocation, "unstage", paths=None)
    if target:
        emit(invocation, "move-head", [known(target[0]) if len(target) == 1 else None])


def read_tree(invocation: Invocation) -> None:
    if invocation.has("reset") and invocation.has("update") and not invocation.has("dry-run"):
        emit(invocation, "discard", map(known, invocation.operands))


def clean(invocation: Invocation) -> None:
    if invocation.has("only-ignored"):
        invocation.arguments.options.append(("ignored", ()))
    if invocation.has("dry-run"):
        emit(invocation, "keep")
        return
    specs, excluded = invocation.operands, [known(each) for each in invocation.values("exclude")]
    has_hidden_options = not all(known(spec) or spec[0].kind == "glob" for spec in specs if spec)
    # An exclusion can also make a file ignored, or no longer so.
    upsets_rules = (
        "core.excludesfile" in settings(invocation)
        or any(each is None or each.startswith("!") for each in excluded)
        or bool(excluded and invocation.has("only-ignored"))
    )
    is_open = has_hidden_options or upsets_rules
    takes = {
        "untracked": is_open or not invocation.has("only-ignored"),
        "ignored": is_open or invocation.has("ignored"),
        "folders": bool(specs) or invocation.has("d"),
        "repositories": has_hidden_options or len(invocation.values("force")) > 1,
    }
    paths = pathspecs.places(invocation, specs or [literal(".")])
    emit(invocation, "clean", () if is_open else excluded, paths, filter(takes.get, takes))


def add(invocation: Invocation) -> None:
    if invocation.has("dry-run"):
        emit(invocation, "keep")
        return
    is_plain = has_only(invocation, "all", "update", "force", "verbose")
    files = ["tracked"] if invocation.has("update") else ["tracked", "untracked"]
    if invocation.has("force"):
        files.append("ignored")
    specs = invocation.operands
    is_exact = is_plain and (specs or invocation.has("all", "update"))
    emit(invocation, "stage", paths=pathspecs.places(invocation, specs) if is_exact else None, files=files)
    if not invocation.has("update") and (specs or invocation.has("all")):
        _stage(invocation, specs or [literal(":/")], invocation.has("force"))


def update_index(invocation: Invocation) -> None:
    """It heeds no ignore rule."""
    if invocation.has("add"):
        _stage(invocation, invocation.operands, is_forced=True)


def _stage(invocation: Invocation, specs: list[Value], is_forced: bool) -> None:
    """So that a rule can keep secrets out of git. A copy that the command has made stands for its source."""
    specs = [spec for spec in specs if known(spec)]
    if specs and not is_forced:
        specs += _newly_ignored(invocation)
    is_plain = pathspecs.places(invocation, specs) is not None
    states = () if is_plain else ("untracked", "ignored") if is_forced else ("untracked",)
    for path in pathspecs.selected(invocation, specs, states):
        invocation.access("read", path, "tree", Manner(staging="forced" if is_forced else "staged"))
    for spec in specs:
        place = invocation.locate(spec)
        for piece in read_file(invocation.disk, invocation.cwd, spec):
            if piece.kind == "contents" and piece.text != place and "edited" not in piece.traits:
                invocation.access("read", literal(piece.text), "entry", Manner(staging="forced"))


def _newly_ignored(invocation: Invocation) -> list[Value]:
    """After `echo .env >> .gitignore`, the pathspecs that leave out what git does not yet ignore."""
    file = invocation.locate(literal(".gitignore"))
    if not file or invocation.disk.versions(file) == [contents(file)]:
        return []
    from cmdguard._analysis.facts.ignores import lines_of

    old, _ = invocation.disk.facts.text(file) or ("", "")
    lines = lines_of((invocation.disk.text(file) or "").removeprefix(old))
    if len(lines) > _MOST_IGNORE_LINES:
        return []
    for line in lines:
        if not line.is_ignored:  # What it lets back in is staged, whatever the other lines say.
            for path in pathspecs.selected(invocation, [*map(literal, line.patterns)], ("untracked",)):
                invocation.access("read", path, "tree", Manner(staging="staged"))
    return [literal(":(exclude)" + each) for line in lines if line.is_ignored for each in line.patterns]


def commit(invocation: Invocation) -> None:
    takes_less = invocation.operands or invocation.has(*_COMMITS_LESS)
    if invocation.has("all") and not takes_less:
        emit(invocation, "stage", files=["tracked"])
    emit(invocation, "commit", paths=None if takes_less else ())


def remove(invocation: Invocation) -> None:
    """Unforced, `git rm` refuses to lose changes, but it still deletes."""
    specs = invocation.operands + pathspecs.listed(invocation)
    if invocation.has("dry-run"):
        emit(invocation, "keep")
        return
    emit(invocation, "unstage", paths=pathspecs.places(invocation, specs), files=["tracked"])
    if invocation.has("cached"):
        return
    is_orphan = bool(invocation.disk.notes.get(_orphan_note(invocation)))  # The old branch keeps the files.
    for path in pathspecs.selected(invocation, specs):
        if not is_orphan:
            invocation.access("move", path, "tree", Manner(fate="away"))
        if invocation.has("force"):
            invocation.access("discard", path, "tree", Manner(version="file"))


def move(invocation: Invocation) -> None:
    if invocation.has("dry-run") or len(invocation.operands) < 2:
        return
    *sources, destination = invocation.operands
    is_folder = len(sources) > 1 or invocation.kind(destination) == "folder"
    for source in sources:
        invocation.access("move", source, "tree")
    for source in sources:
        name = known(source)
        inside = literal("/" + os.path.basename(shown(source).rstrip("/"))) if is_folder and name else ()
        invocation.access("overwrite" if invocation.has("force") else "create", destination + inside)


def apply(invocation: Invocation) -> None:
    """`git diff | git apply -R` is `git restore`. A diff that was saved to a file can be applied again."""
    is_saved = comes_from(invocation.stdin, "file")
    if invocation.has("reverse") and not invocation.has("dry-run") and not is_saved:
        _discard(invocation, list(map(literal, paths_behind(invocation.stdin, "changes"))), [])
