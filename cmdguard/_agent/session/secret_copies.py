"""The files into which a session has copied or packed a secret, so that a later call cannot send them.

A session's file has a line of JSON for each write: the path, and the secrets that went into it. With none,
the path has since been given other content. Lines are only appended, so two hooks need no lock.
"""

from __future__ import annotations

from cmdguard._core import jsonio, places
from cmdguard._core.model import UNKNOWN_NAME, File
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import is_pattern, is_within

if TYPE_CHECKING:
    from cmdguard._agent.session import Judged, Session
    from cmdguard._core.model import Action
    from cmdguard._policy.matching.labels import Labels

_MOST_COMPARED_BYTES = 200_000
_SHORTEST_SECRET = 4


def note_call(session: Session, action: Action, judged: Judged) -> None:
    """Before a call runs. What cannot be noted is no reason to stop it."""
    writes = [effect for effect, _ in judged.decision.effects if type(effect) is File and _is_write(effect)]
    if not writes:
        return
    copies = _noted(session)
    if not copies and not any([write.made_from for write in writes]):
        return
    from cmdguard._analysis.facts import Unavailable
    from cmdguard._policy.matching.labels import Labels

    labels = Labels(action, judged.policy, judged.facts.aside(), local=True)
    lines = []
    try:
        sources = tuple(dict.fromkeys([source for write in writes for source in write.made_from]))
        if not copies and not _secrets_in(sources, copies, labels):
            return  # A script may copy thousands of files, and one question about them all is far quicker.
        for write in writes:
            path = os.path.realpath(write.location.path)
            secrets = _secrets_in(write.made_from, copies, labels)
            if write.op != "overwrite" or write.location.extent != "entry":
                secrets = sorted({*secrets, *copies.get(path, ())})
            if secrets != copies.get(path, []):
                copies[path] = secrets
                lines.append(jsonio.dumps([path, secrets]))
        if lines:
            _append(session, lines)
    except (OSError, ValueError, Unavailable):
        pass


def still_secret(session: Session) -> list[str]:
    """Of the noted copies, those that are there, and from which the secret values were not left out."""
    return [
        path
        for path, secrets in _noted(session).items()
        if os.path.exists(path) and not all([_is_redacted(path, secret) for secret in secrets])
    ]


def _is_write(effect: File) -> bool:
    place = effect.location
    is_named = place.machine == "local" and UNKNOWN_NAME not in place.path and not place.pattern
    return effect.op in ("overwrite", "append", "edit", "create") and is_named and not place.filter


def _secrets_in(sources: tuple[str, ...], copies: dict[str, list[str]], labels: Labels) -> list[str]:
    paths = [path for each in sources for path in (labels.facts.glob(each) if is_pattern(each) else [each])]
    real = [os.path.realpath(path) for path in paths]
    found = {*labels.having("secret", paths + real), *labels.having("home", real)}
    for copy, secrets in copies.items():
        for path in real:
            if is_within(path, copy) or (is_within(copy, path) and path not in labels.anchors.projects):
                found.update(secrets)
    return sorted(found)


def _is_redacted(copy: str, secret: str) -> bool:
    """Whether the copy shows some of the file in plain text, but none of its secret values."""
    import re

    from cmdguard._core.addresses import is_secret

    text, original = _text_of(copy), _text_of(secret)
    if text is None or original is None:
        return False
    if not text.strip():
        return True
    settings = re.findall(r"""(?m)([\w.-]{1,200})["']?[ \t]*[=:][ \t]*["']?([^\s"',]+)""", original)
    values = [value for name, value in settings if is_secret(name) or "@" in value]
    values = [each for each in values or [value for _, value in settings] if len(each) >= _SHORTEST_SECRET]
    is_plain = text.strip() in original or any([len(name) > 2 and name in text for name, _ in settings])
    is_key = "PRIVATE KEY" in original
    return bool(values) and is_plain and not is_key and not any([value in text for value in values])


def _text_of(path: str) -> str | None:
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _MOST_COMPARED_BYTES:
            return None
        with open(path, "rb") as file:
            data = file.read()
    except OSError:
        return None
    # An archive shows its members' names.
    return None if b"\0" in data else data.decode(errors="replace")


def _noted(session: Session) -> dict[str, list[str]]:
    try:
        with open(places.SECRET_COPIES.path(session.environ, session.key), "rb") as file:
            lines = file.read().splitlines()
    except OSError:
        return {}
    copies = {}
    for line in lines:
        try:
            path, secrets = jsonio.loads(line.decode())
            copies[str(path)] = list(map(str, secrets))
        except (ValueError, TypeError):
            continue  # A hook was killed as it wrote this line.
    return copies


def _append(session: Session, lines: list[str]) -> None:
    path = places.SECRET_COPIES.path(session.environ, session.key)
    if not os.path.exists(path):
        places.make_private_folder(os.path.dirname(path))
        places.SECRET_COPIES.tidy(session.environ)
    with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab", buffering=0) as file:
        file.write("".join(["\n" + line for line in lines]).encode())
