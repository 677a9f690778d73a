"""One project's versions and checkpoints, in SQLite.

Its write lock is the record's one lock. The system frees it when a process dies, and what that process had
not committed never happened.
"""

from __future__ import annotations

import time

from cmdguard._agent.checkpoints.versions import Checkpoint, SessionNote, Unsaved, Version
from cmdguard._core import jsonio
from cmdguard._core.platform import native, os, sync
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite3 as sqlite
    from collections.abc import Iterable
    from typing import Any

    from cmdguard._agent.checkpoints.versions import Key
else:
    import _sqlite3 as sqlite  # `sqlite3` adds adapters for dates, which take longer to import than a look.

__all__ = ["Error", "Journal", "OperationalError", "UnknownFormat", "is_damage", "sqlite"]

FORMAT = 2
Error, OperationalError = sqlite.Error, sqlite.OperationalError
_WAIT_SECONDS = 0.02  # SQLite waits without running signal handlers, which keep the deadline.
_VERSION_COLUMNS = ", ".join(Version._fields[:-1])
_CHECKPOINT_COLUMNS = ", ".join(Checkpoint._fields[:-1])
_TABLES = (
    f"create table versions ({_VERSION_COLUMNS}, number integer primary key)",
    f"create table checkpoints ({_CHECKPOINT_COLUMNS}, tick integer primary key autoincrement)",
    "create table notes (name primary key, value) without rowid",
    "create index by_birth on versions (born)",
    "create index by_death on versions (died)",
    "create index by_maker on versions (maker)",
    "create index by_taker on versions (taker)",
    "create index by_path on versions (path)",
    "create index due on versions (notice) where notice = 'due'",
    "create index open_calls on checkpoints (is_open) where is_open = 1",
    f"pragma user_version = {FORMAT}",
)


class UnknownFormat(Exception):
    """The file is no journal that this release can read."""


def is_damage(problem: BaseException) -> bool:
    return isinstance(problem, UnknownFormat) or type(problem) is sqlite.DatabaseError


def _stored(value: object) -> object:
    """SQLite takes no text that is not Unicode, as a file's name may be."""
    if isinstance(value, str) and not (value.isascii() and "\0" not in value):
        return value.encode(errors="surrogatepass")
    return value


def _loaded(row: tuple[Any, ...]) -> tuple[Any, ...]:
    if bytes not in map(type, row):
        return row
    return tuple([each.decode(errors="surrogatepass") if type(each) is bytes else each for each in row])


def _is_unusual(version: Version) -> bool:
    return bool(version.unsaved) or not version.scope


class Journal:
    def __init__(self, path: str) -> None:
        try:  # Its log takes the same mode. Closing a file that another thread has locked would unlock it.
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            pass
        self._path, self._inode = path, os.stat(path).st_ino
        self._db = sqlite.connect(
            native(path), timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._is_prepared = False
        self._seen = -1
        self._living: dict[Key, Version] | None = None
        self._unusual: dict[Key, Version] = {}  # Those of the living that are unsaved or followed.
        self._living_bytes = 0
        self._notes: dict[str, Any] = {}

    @property
    def is_there(self) -> bool:
        try:
            return os.stat(self._path).st_ino == self._inode
        except OSError:
            return False

    def close(self) -> None:
        self._db.close()

    def lock(self, deadline: float) -> None:
        """Begin a transaction. Raises Unsaved at the deadline."""
        while True:
            try:
                self._prepare()
                self._db.execute("begin immediate")
                break
            except sqlite.OperationalError as problem:
                if problem.sqlite_errorcode & 0xFF != sqlite.SQLITE_BUSY:
                    raise
                if time.monotonic() > deadline:
                    raise Unsaved("another process is still saving this project") from None
                time.sleep(0.002)
        if (seen := self.value("pragma data_version")) != self._seen:
            self._forget()
            self._check_format()
            self._seen = seen

    def _prepare(self) -> None:
        if not self._is_prepared:
            if not self.value("pragma page_count"):
                self._db.execute("pragma auto_vacuum = full")
            # A power cut may then take the last transactions, but damages nothing.
            for setting in ("journal_mode = wal", "synchronous = normal", "wal_autocheckpoint = 250"):
                self._db.execute(f"pragma {setting}")
            self._is_prepared = True

    def _check_format(self) -> None:
        if not (found := self.value("pragma user_version")):
            for statement in _TABLES:
                self._db.execute(statement)
        elif found != FORMAT:
            raise UnknownFormat(f"it has the format {found}")

    def commit(self) -> None:
        self._db.execute("commit")

    def roll_back(self) -> None:
        self._forget()
        if self._db.in_transaction:
            self._db.execute("rollback")

    def _forget(self) -> None:
        self._living, self._notes, self._seen = None, {}, -1

    def sync(self) -> None:
        """What is committed then outlasts a power cut. SQLite syncs the file when it empties the log."""
        if os.path.exists(log := self._path + "-wal"):
            sync(native(log))

    def shrink(self) -> None:
        """Outside a transaction."""
        self._db.execute("pragma wal_checkpoint(truncate)")

    def run(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        return list(map(_loaded, self._db.execute(statement, tuple(map(_stored, values)))))

    def value(self, query: str, *values: object) -> Any:
        rows = self.run(query, *values)
        return rows[0][0] if rows else None

    def _insert(self, table: str, columns: str, row: Iterable[object]) -> int:
        values = tuple(map(_stored, row))
        statement = f"insert into {table} ({columns}) values ({', '.join('?' * len(values))})"
        return self._db.execute(statement, values).lastrowid or 0

    def versions(self, where: str = "1", *values: object) -> list[Version]:
        rows = self.run(f"select * from versions where {where}", *values)
        return [tuple.__new__(Version, row) for row in rows]

    def at(self, tick: int, where: str = "1") -> list[Version]:
        return self.versions(f"born <= ?1 and (died = 0 or died > ?1) and ({where})", tick)

    @property
    def living(self) -> dict[Key, Version]:
        if self._living is None:
            self._living = {each[:2]: each for each in self.versions("died = 0")}
            self._unusual = {key: each for key, each in self._living.items() if _is_unusual(each)}
            self._living_bytes = sum([each.size for each in self._living.values() if each.content])
        return self._living

    @property
    def unsaved(self) -> list[Version]:
        """Of the living."""
        return [each for each in self._unusual.values() if each.unsaved] if self.living else []

    @property
    def followed(self) -> list[Version]:
        """The living that no tree lists."""
        return [each for each in self._unusual.values() if not each.scope] if self.living else []

    @property
    def living_bytes(self) -> int:
        return self._living_bytes if self.living else 0

    def stashed_paths(self, stash: Version) -> set[str]:
        """The paths that it has changes for, in each work tree of its repository."""
        tops = [
            each.path for each in self.living.values() if each.kind == "head" and each.scope == stash.scope
        ]
        return {f"{top}/{name}" for top in tops for name in stash.detail.split("\0")[1:]}

    def has_returned(self, version: Version) -> bool:
        """Then what became of it afterwards, such as an edit, a move or another loss, is another matter."""
        where = "path = ? and name = '' and born > ? and content = ? limit 1"
        is_saved = version.kind == "file" and version.content != ""
        return is_saved and bool(self.versions(where, version.path, version.died, version.content))

    def add(self, version: Version) -> Version:
        version = version._replace(number=self._insert("versions", _VERSION_COLUMNS, version[:-1]))
        self._remember(version)
        return version

    def change(self, version: Version, **fields: Any) -> Version:
        columns = ", ".join([f"{name} = ?" for name in fields])
        self.run(f"update versions set {columns} where number = ?", *fields.values(), version.number)
        if (
            self._living is not None
            and (now := self._living.get(version.key))
            and now.number == version.number
        ):
            del self._living[version.key]
            self._unusual.pop(version.key, None)
            self._living_bytes -= now.size if now.content else 0
            self._remember(now := now._replace(**fields))
            return now
        return version._replace(**fields)

    def _remember(self, version: Version) -> None:
        if self._living is not None and not version.died:
            self._living[version.key] = version
            self._living_bytes += version.size if version.content else 0
            if _is_unusual(version):
                self._unusual[version.key] = version

    def remove(self, where: str, *values: object) -> None:
        self.run(f"delete from versions where {where}", *values)
        self._living = None

    def checkpoints(self, where: str = "1", *values: object, most: int = -1) -> list[Checkpoint]:
        """The latest first."""
        rows = self.run(f"select * from checkpoints where {where} order by tick desc limit {most}", *values)
        return [tuple.__new__(Checkpoint, row) for row in rows]

    def has_changed_since(self, moment: float) -> bool:
        return any([each.time >= moment for each in self.checkpoints(most=1)])

    def mark(self, checkpoint: Checkpoint, steady: float) -> Checkpoint:
        """Add a checkpoint at the next tick."""
        checkpoint = checkpoint._replace(id=os.urandom(5).hex(), time=time.time(), steady=steady)
        return checkpoint._replace(tick=self._insert("checkpoints", _CHECKPOINT_COLUMNS, checkpoint[:-1]))

    def adopt(self, checkpoint: Checkpoint) -> None:
        """Add one that has its id and tick already."""
        self._insert("checkpoints", _CHECKPOINT_COLUMNS + ", tick", checkpoint)

    def session(self, key: str) -> SessionNote:
        return SessionNote(*self.note(f"session {key}", ()))

    def note_session(self, key: str, **fields: Any) -> None:
        self.set_note(f"session {key}", list(self.session(key)._replace(**fields)))

    def has_due_notices(self) -> bool:
        return bool(self.run("select 1 from versions where notice = 'due' limit 1"))

    def note(self, name: str, default: Any = None) -> Any:
        """What was last given to `set_note`, which must not be changed in place."""
        if name not in self._notes:
            text = self.value("select value from notes where name = ?", name)
            self._notes[name] = jsonio.loads(text) if text else None
        return default if self._notes[name] is None else self._notes[name]

    def set_note(self, name: str, value: object) -> None:
        if self.note(name) != value:
            self.run("delete from notes where name = ?", name)
            if value is not None:
                self.run("insert into notes values (?, ?)", name, jsonio.dumps(value))
            self._notes[name] = value
