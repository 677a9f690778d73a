"""Following, through a call that may run, where the user's work goes and what the agent makes."""

from __future__ import annotations

import time

from cmdguard._analysis.facts.repository import work_tree
from cmdguard._core.model import UNKNOWN_NAME, Command, File
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import known
from cmdguard._core.wildcards import ancestry, is_within

if TYPE_CHECKING:
    from cmdguard._agent.checkpoints.git_calls import GitCall
    from cmdguard._agent.session.start import Session
    from cmdguard._core.model import Decision, Site

_GIT_SECONDS = 0.5


def track(session: Session, decision: Decision, git: list[GitCall]) -> None:
    sources: dict[Site, list[str]] = {}
    written = _new_folders(decision)
    for effect, site in decision.effects:
        if type(effect) is not File or effect.location.machine != "local" or effect.assuming:
            continue
        if effect.op == "move":
            sources.setdefault(site, []).extend(_matches(effect))
        elif effect.op in ("overwrite", "append", "create") and not effect.location.pattern:
            written.append(path := _real(effect.location.path))
            moved = sources.get(site, [])
            named = [source for source in moved if os.path.basename(source) == os.path.basename(path)]
            for source in named or moved:
                session.ownership.note_move(source, path)
    # In the project, the record shows what is new. Elsewhere a change of time would make a file the agent's.
    outside = [path for path in written if UNKNOWN_NAME not in path and not is_within(path, session.project)]
    if outside:
        present = [path for path in outside if os.path.isfile(path)]
        session.ownership.note_users(filter(session.is_users, present))
        missing = [[each for each in ancestry(path) if not os.path.lexists(each)] for path in outside]
        session.ownership.note_made([folders[-1] for folders in missing if folders])
    for call in git:
        if call.name == "mv" and call.folder:
            _track_git_move(session, call)
        if call.name in ("stash pop", "stash apply") and call.folder and (top := work_tree(call.folder)):
            _track_stash(session, call, top)


def _real(path: str) -> str:
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _matches(effect: File) -> list[str]:
    if not effect.location.pattern:
        return [_real(effect.location.path)]
    from cmdguard._analysis.facts.listing import expand_glob

    return list(map(_real, expand_glob(effect.location.pattern)))


def _new_folders(decision: Decision) -> list[str]:
    folders = {call.site: known(call.cwd) for call in decision.calls if call.machine == "local"}
    return [
        os.path.realpath(os.path.join(folder, word))
        for effect, site in decision.effects
        if type(effect) is Command and (folder := folders.get(site))
        for word in filter(None, _made_by(effect))
    ]


def _made_by(command: Command) -> tuple[str | None, ...]:
    if command.words[:2] == ("git", "clone") and "folder" not in dict(command.options):
        last = command.words[-1] or ""
        is_source = last.endswith(".git") or ":" in last or len(command.words) == 3
        return (
            last.rstrip("/").replace(":", "/").rpartition("/")[2].removesuffix(".git") if is_source else last,
        )
    return command.words[1:] if command.words[0] == "mkdir" else ()


def _track_git_move(session: Session, call: GitCall) -> None:
    paths = [_real(os.path.normpath(os.path.join(call.folder, word))) for word in call.operands if word]
    for source in paths[:-1]:
        inside = os.path.join(paths[-1], os.path.basename(source))
        session.ownership.note_move(source, inside if os.path.isdir(paths[-1]) else paths[-1])


def _track_stash(session: Session, call: GitCall, top: str) -> None:
    from cmdguard._analysis.facts import history
    from cmdguard._analysis.facts.git import Git

    git = Git(top, session.environ, time.monotonic() + _GIT_SECONDS)
    name = next(iter(call.operands), None) or "0"
    if commit := history.commit_of(git, f"stash@{{{name}}}" if name.isdecimal() else name):
        if not session.ownership.was_stashed_in_session(commit):
            session.ownership.note_users(history.stashed_paths(git, commit))
