"""What a checkpoint holds, and its stored form."""

from __future__ import annotations

from cmdguard._core import jsonio
from cmdguard._core.platform import os
from cmdguard._core.record import NamedTuple

VERSION = 1
STASH = "refs/stash"
BRANCHES = "refs/heads/"


class Item(NamedTuple):
    path: str  # Absolute, and with no link among its folders.
    kind: str  # "file", "link", "folder", or "staged" for the index's version of a file.
    mode: int = 0
    size: int = 0
    content: str = ""  # Its name in the store or, for a link, where it leads.


class Ref(NamedTuple):
    """A branch or a stash."""

    repository: str
    name: str  # `STASH`, or `BRANCHES` and a name.
    commit: str
    subject: str
    pack: str = ""  # The store's name for a git pack of the objects that nothing else keeps.
    size: int = 0

    @property
    def shown(self) -> str:
        return (
            f"stash '{self.subject}'" if self.name == STASH else f"branch {self.name.removeprefix(BRANCHES)}"
        )


class Gap(NamedTuple):
    """Something at risk that was not saved."""

    what: str
    why: str


class Checkpoint(NamedTuple):
    kind: str  # What it was made before: a "call", a "session", a "prompt" or an "undo".
    project: str
    session: str = ""
    command: str = ""
    items: tuple[Item, ...] = ()
    refs: tuple[Ref, ...] = ()
    gaps: tuple[Gap, ...] = ()
    id: str = ""
    time: float = 0.0

    @property
    def contents(self) -> set[str]:
        """The names that it needs in the store."""
        files = {item.content for item in self.items if item.kind in ("file", "staged")}
        return files | {ref.pack for ref in self.refs if ref.pack}

    @property
    def size(self) -> int:
        return sum(item.size for item in self.items) + sum(ref.size for ref in self.refs)


def encode(checkpoint: Checkpoint) -> bytes:
    return jsonio.dumps({"version": VERSION, **checkpoint._asdict()}).encode()


def decode(data: bytes) -> Checkpoint:
    """Raises ValueError for anything but a whole manifest of this version."""
    try:
        fields = jsonio.loads(data.decode())
        if fields.pop("version") != VERSION:
            raise ValueError("it has another version")
        for key, record in (("items", Item), ("refs", Ref), ("gaps", Gap)):
            fields[key] = tuple([record(*row) for row in fields[key]])
        checkpoint = Checkpoint(**fields)._replace(time=float(fields["time"]))
        paths = [item.path for item in checkpoint.items]
        if not all(os.path.isabs(path) and os.path.normpath(path) == path for path in paths):
            raise ValueError("it names a path that is not absolute")
        if not all(name.isalnum() for name in (checkpoint.id, *checkpoint.contents)):
            raise ValueError("it names a file outside the store")
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"it is incomplete: {error}") from None
    return checkpoint
