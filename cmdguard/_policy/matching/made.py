"""Files that are disposable by what was just done: their folder has been made, or they were copied."""

from __future__ import annotations

from cmdguard._analysis.facts import Unavailable
from cmdguard._core.model import UNKNOWN_NAME, File
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import shown
from cmdguard._core.wildcards import ancestry, is_pattern, is_within, matches
from cmdguard._policy.matching.files import in_real_folders

if TYPE_CHECKING:
    from cmdguard._analysis.facts.overlay import Overlay
    from cmdguard._analysis.services.history import Started
    from cmdguard._analysis.services.targets import Targets
    from cmdguard._core.model import Location, Site

_FOLDERS = ("repository", "work tree", "folder")
_LOSSES = ("delete", "shred", "overwrite", "edit", "discard", "format")


def is_in_new_folder(targets: Targets, effect: File, site: Site) -> bool:
    path, callers = effect.location.path, targets.history.at(site)
    makers = [
        maker
        for maker, made in targets.made()
        if made.kind in _FOLDERS and made.is_settled and is_within(path, made.name)
    ]
    if UNKNOWN_NAME in path and not makers and callers:
        # A lock such as "$DIR/$(hostname).lock" is known again by the very words that made it.
        operands = {shown(word) for each in callers for word in each.call.argv[1:] if shown(word)[:1] != "-"}
        makers = [
            maker
            for maker, made in targets.made()
            if made.kind == "folder"
            and made.name != UNKNOWN_NAME
            and operands == {shown(maker.call.argv[-1])}
            and all(each.call.cwd == maker.call.cwd for each in callers)
        ]
    return bool(callers) and all(any(map(started.follows, makers)) for started in callers)


def is_in_sessions_folder(disk: Overlay, location: Location) -> bool:
    named = (each for each in ancestry(location.path) if not is_pattern(each) and UNKNOWN_NAME not in each)
    folder, facts = next(named, ""), disk.facts
    if not folder or disk.former_path(location.path, follow=True, link=True):
        return False
    if not facts.made_in_session(facts.resolve(folder)):
        return False
    try:
        paths = facts.glob(location.pattern) if location.pattern else ()
    except Unavailable:
        return False
    # A glob may lead out through a link.
    return all(is_within(facts.resolve(path), facts.resolve(folder)) for path in paths)


def not_copied(targets: Targets, paths: list[str], site: Site) -> list[str]:
    """The paths of which no copy is known to be there by this site, and still there at the command's end."""
    callers, sources = targets.history.at(site), []
    for maker, copies in targets.copies():
        if callers and all(each.follows(maker) for each in callers):
            lost = _lost_after(targets, maker)
            sources += [copy.source for copy in copies if not _is_among(lost, copy.landing, targets)]
    safe = {*sources, *in_real_folders(sources, targets.history.facts)}
    return [path for path in paths if safe.isdisjoint(ancestry(path))]


def _lost_after(targets: Targets, maker: Started) -> list[str]:
    """Patterns for all that the rest of the command deletes or writes over."""
    effects, site = targets.history.engine.effects, maker.call.site
    start = next((number for number, (_, at) in enumerate(effects) if at == site), 0)
    paths = [
        effect.location.pattern or effect.location.path
        for effect, at in effects[start:]
        if type(effect) is File and effect.op in _LOSSES and at.span != site.span and not effect.assuming
    ]
    paths += [
        copy.landing
        for other, copies in targets.copies()
        if other.number > maker.number and other.call.argv != maker.call.argv
        for copy in copies
    ]
    paths += in_real_folders([path for path in paths if path.startswith("/")], targets.history.facts)
    return [path.replace(UNKNOWN_NAME, "*") for path in dict.fromkeys(paths)]


def _is_among(lost: list[str], landing: str, targets: Targets) -> bool:
    places = {landing, targets.history.facts.resolve(landing) if landing.startswith("/") else landing}
    return any(
        is_within(each, place) or any(each == folder or matches(each, folder) for folder in ancestry(place))
        for each in lost
        for place in places
    )
