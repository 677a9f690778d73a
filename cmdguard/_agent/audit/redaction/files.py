"""What the log keeps of a file that holds settings or other data: only what the verdict hangs on."""

from __future__ import annotations

from cmdguard._agent.audit.redaction.signs import MARK
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

_ASSIGNMENT = r"[ \t]*(?:export +)?[A-Za-z_][\w.]{0,60}[ \t]*=(?![=\n]|$)"
# A line, or several if a quoted value spans them.
_ENTRY = rf"""(?P<name>{_ASSIGNMENT})?(?(name)(?:[ \t]*(?:"(?:[^"\\]|\\.)*"|'[^']*'))?)[^\n]*\n?"""
_CODE_ENDS = tuple(
    """.sh .bash .zsh .ksh .ps1 .psd1 .psm1 .bat .cmd .py .js .jsx .cjs .mjs .ts .tsx .cts .mts .rb
    .pl .pm .php .sql .mk .awk /makefile /gnumakefile /justfile /.justfile /package.json /.git /gitdir
    /commondir""".split()
)


class DataFiles:
    """Starts with every value hidden. `reveal` then gives back as few as it can."""

    def __init__(self, texts: dict[str, str], followed: set[str], redact: Callable[[str], str]) -> None:
        """`followed` are the files that commands were read from."""
        self._entries: dict[str, list[tuple[str, str]]] = {}
        self._values: dict[str, list[str]] = {}
        for path, text in texts.items():
            is_code = path in followed or text.startswith("#!") or f"/{path}".lower().endswith(_CODE_ENDS)
            entries = _entries(text) if not is_code or _may_assign(text) else []
            if not is_code or _are_settings(entries):
                self._values[path] = [entry[len(name) :] for entry, name in entries if name]
                self._entries[path] = [
                    (entry, _hidden(entry, name, is_code)) for entry, name in _entries(redact(text))
                ]
        self._all = [
            (path, number)
            for path, entries in self._entries.items()
            for number, (entry, hidden) in enumerate(entries)
            if entry != hidden
        ]
        self._shown: set[tuple[str, int]] = set()

    def texts(self) -> dict[str, str]:
        return {
            path: "".join(
                entry if (path, number) in self._shown else hidden
                for number, (entry, hidden) in enumerate(entries)
            )
            for path, entries in self._entries.items()
        }

    def hidden_values(self) -> list[str]:
        shown = "".join(self.texts().values())
        written = [value.strip() for values in self._values.values() for value in values]
        values = [
            each[1:].rpartition(each[0])[0] if each[:1] in ("'", '"') else each.partition(" ")[0]
            for each in written
        ]
        return [value for value in values if value not in shown]

    def reveal(self, is_enough: Callable[[dict[str, str]], bool], tries: int) -> bool:
        """Whether the texts are now enough. Each group of entries that cannot be hidden whole is halved."""
        if not self._all or (tries and is_enough(self.texts())):
            return True
        self._shown = set(self._all)
        if not (tries and is_enough(self.texts())):  # The verdict hangs on a secret.
            self._shown = set()
            return False
        groups = [self._all]
        for _ in range(tries):
            if not groups:
                break
            group = groups.pop()
            self._shown.difference_update(group)
            if not is_enough(self.texts()):
                self._shown.update(group)
                if half := len(group) // 2:
                    groups += [group[:half], group[half:]]
        self._shown.difference_update(*groups)
        return not groups


def _may_assign(text: str) -> bool:
    """No package.json does, so `npm test` need not import `re`."""
    return any(["=" in line and '"' not in line.partition("=")[0] for line in text.split("\n")])


def _entries(text: str) -> list[tuple[str, str]]:
    """Each with its start, up to the `=`, if it is an assignment."""
    import re

    return [(found[0], found["name"] or "") for found in re.finditer(_ENTRY, text) if found[0]]


def _are_settings(entries: list[tuple[str, str]]) -> bool:
    names = [name for entry, name in entries if entry.strip()[:1] not in ("", "#")]
    return 2 * sum(map(bool, names)) > len(names)


def _hidden(entry: str, name: str, is_code: bool) -> str:
    """It has as many lines as before, so that a reason names the same place."""
    if is_code and not name and not entry.lstrip().startswith("#"):
        return entry
    return (name + MARK if name else "") + "\n" * entry.count("\n")
