"""The library functions in `names.py` that only work out a value."""

from __future__ import annotations

import re

from cmdguard._analysis.languages.scripts.walk.choices import either
from cmdguard._analysis.languages.scripts.walk.terms import (
    NOTHING,
    Term,
    as_glob,
    as_item,
    blurred,
    concatenate,
    constant,
    doubted,
    is_relative,
    join_paths,
    members,
    normalized,
    sequence,
    split_path,
    spread,
    substitute,
    text,
    unread,
    vague,
)
from cmdguard._analysis.scanners import Context
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import (
    Origin,
    Piece,
    Value,
    after,
    comes_from,
    joined,
    known,
    known_prefix,
    literal,
    shown,
)

if TYPE_CHECKING:
    from cmdguard._core.values import Source

TEMPORARY = "/tmp/tmp.XXXXXXXXXX"


class Call(NamedTuple):
    name: str
    args: list[Term]
    options: dict[str, Term]  # Keyword arguments, and the fields of an object of options.
    span: tuple[int, int]

    def arg(self, index: int, *keywords: str) -> Term:
        if index < len(self.args):
            return self.args[index]
        return self.option(*keywords)

    def option(self, *keywords: str) -> Term:
        return next((self.options[key] for key in keywords if key in self.options), NOTHING)

    def flag(self, *keywords: str) -> bool:
        option = self.option(*keywords)
        return option.name == "<true>" or known(option.value) not in (None, "", "0")

    def operands(self) -> list[Term]:
        return [arg for arg in spread(self.args) if arg.fields is None and arg.name != "<function>"]

    def result(self, origin: Source | None = None, name: str = "") -> Term:
        parts = (*self.args, *self.options.values())
        return vague(f"{self.name}()", *parts, name=name or self.name, origin=origin)


class Values:
    """Each method is one meaning. The state is that of the script's process."""

    def __init__(self, language: str, context: Context) -> None:
        self.language = language
        self.context = context
        self.folder: Value = ()  # Where the script has moved to, from the folder that it started in.
        self.environment = {"HOME": literal(context.home), "PWD": context.cwd, **dict(context.env)}
        self.files_read: set[str] = set()
        self.has_socket = self.is_attached = False

    def located(self, path: Value) -> Value:
        return join_paths((self.folder, path)) if is_relative(path) else path

    def variable(self, name: str | None) -> Term:
        value = self.environment.get(name or "")
        return Term(value) if value else vague(f"${name or UNKNOWN_NAME}")

    def rooted(self, path: Value) -> Term:
        path = self.located(path or literal("."))
        return Term(normalized(join_paths((self.context.cwd, path)) if is_relative(path) else path), "<path>")

    def same(self, call: Call) -> Term:
        stripped = call.name.endswith("strip") and len(call.args) > 1
        return call.result() if stripped or not call.args else doubted(call.args[0])

    def path(self, call: Call) -> Term:
        path = join_paths(arg.value for arg in call.args) or literal(".")
        return Term(path if ".." in shown(path) else normalized(path), "<path>")

    def join(self, call: Call) -> Term:
        return Term(join_paths((arg.value for arg in spread(call.args)), from_root=False))

    def join_from_root(self, call: Call) -> Term:
        return Term(join_paths(arg.value for arg in call.args))

    def absolute(self, call: Call) -> Term:
        return self.like(call, self.rooted(join_paths(arg.value for arg in call.operands())).value)

    def like(self, call: Call, path: Value) -> Term:
        """A path object from a method of one, and a string from any other function."""
        return Term(path, "<path>" if "Path" in call.name or call.name.startswith("<path>") else "")

    def expand_user(self, call: Call) -> Term:
        path = call.arg(0).value
        if known_prefix(path).startswith("~/") or known(path) == "~":
            path = concatenate(self.variable("HOME").value, after(path, 1))
        return self.like(call, path)

    def expand_path(self, call: Call) -> Term:
        parts = [self.expand_user(call._replace(args=[arg])) for arg in reversed(call.args)]
        return self.absolute(call._replace(args=parts))

    def expand_variables(self, call: Call) -> Term:
        return substitute(call.arg(0), r"\$(\w+)|\$\{(\w+)\}", lambda m: self.variable(m[1] or m[2]))

    def parent(self, call: Call) -> Term:
        path, levels = call.arg(0).value, known(call.arg(1).value) or "1"  # PHP's `dirname` takes a count.
        for _ in range(int(levels) if levels.isdecimal() and len(levels) < 3 else 1):
            path = split_path(path)[0]
        return self.like(call, path)

    def basename(self, call: Call) -> Term:
        return Term(split_path(call.arg(0).value)[1])

    def home(self, call: Call) -> Term:
        return self.like(call, self.variable("HOME").value)

    def getenv(self, call: Call) -> Term:
        term = self.variable(known(call.arg(0).value))
        has_default = self.language != "php" and known(term.value) is None
        return doubted(either([term, call.arg(1, "default")])) if has_default else term

    def temporary(self, call: Call) -> Term:
        return text(TEMPORARY)

    def temporary_root(self, call: Call) -> Term:
        return text("/tmp")

    def glob(self, call: Call) -> Term:
        if self.language == "perl":
            return sequence([Term(as_glob(self.expand_user(call).value))])
        if call.name.startswith("<path>"):
            depth = literal("**" if call.name.endswith("rglob") else "")
            pattern = join_paths((call.arg(0).value, as_glob(depth), as_glob(call.arg(1, "pattern").value)))
            return sequence([Term(pattern, "<path>")])
        if call.options.keys() & {"root_dir", "cwd", "base", "ignore", "exclude"}:
            return call.result()
        return sequence(Term(as_glob(pattern.value)) for pattern in spread([call.arg(0, "pathname")]))

    def names(self, call: Call) -> Term:
        return sequence([Term((Piece("glob", "*"),))])

    def children(self, call: Call) -> Term:
        folder = call.args[0].value if call.args else ()
        return sequence([Term(join_paths((folder, (Piece("glob", "*"),))), "<path>")])

    def walk(self, call: Call) -> Term:
        folder = self.like(call, join_paths((call.arg(0, "top").value, (Piece("glob", "**"),))))
        return sequence([sequence([folder, self.names(call), self.names(call)])])

    def some(self, call: Call) -> Term:
        return sequence(blurred(as_item(item)) for item in call.operands())

    def first(self, call: Call) -> Term:
        whole = call.arg(0)
        return (members(whole) or [constant(None, whole.certainty) if whole.items == () else call.result()])[
            0
        ]

    def slice(self, call: Call) -> Term:
        items, start = call.arg(0).items, known(call.arg(1).value) or ""
        simple = len(call.args) == 2 and start.isdecimal() and len(start) < 9
        if items is None or not simple or any(piece.kind == "glob" for i in items for piece in i.value):
            return call.result()
        return sequence(members(call.arg(0))[int(start) :], call.arg(0).certainty)

    def split(self, call: Call) -> Term:
        words = known(call.arg(0).value)
        if words is None:
            return vague(UNKNOWN_NAME, *[Term(unread(arg.value)) for arg in call.args])
        if call.name != "shlex.split":
            return sequence(map(text, words.split(known(call.arg(1).value) or None)))
        import shlex

        try:
            return sequence(map(text, shlex.split(words)))
        except ValueError:
            return call.result()

    def join_text(self, call: Call) -> Term:
        if call.name == "shlex.join":
            quoted = [self.quote(call._replace(args=[word])) for word in call.operands()]
            return Term(joined(word.value for word in quoted))
        separator, *words = call.args or [NOTHING]
        if separator.items is not None:
            separator, words = call.arg(1), [separator]
        between = known(separator.value)
        if between is None:
            return call.result()
        return Term(concatenate(joined((word.value for word in spread(words)), between)))

    def quote(self, call: Call) -> Term:
        word = known(call.arg(0).value)
        return doubted(call.arg(0)) if word is None else text("'" + word.replace("'", "'\\''") + "'")

    def format(self, call: Call) -> Term:
        rest, numbered = iter(call.args[1:]), {str(n): arg for n, arg in enumerate(call.args[1:])}

        def fill(match: re.Match[str]) -> Term:
            if match[1] is None:
                return text(match[0][0])
            return (numbered | call.options).get(match[1], NOTHING) if match[1] else next(rest, NOTHING)

        return substitute(call.arg(0), r"\{\{|\}\}|\{([^{}:!]*)(?:[:!][^{}]*)?\}", fill)

    def printf(self, call: Call) -> Term:
        rest = iter(spread(call.args[1:]))
        pattern = r"%%|%(?:\(\w+\))?[-\d.]*[a-z]"
        return substitute(call.arg(0), pattern, lambda m: text("%") if m[0] == "%%" else next(rest, NOTHING))

    def module(self, call: Call) -> Term:
        name = (known(call.arg(0).value) or "").removeprefix("node:").removeprefix("bun:")
        if call.name == "__import__" and len(call.args) + len(call.options) == 1:
            name = name.partition(".")[0]
        return vague(name, name="fs" if name in ("fs/promises", "fs-extra", "graceful-fs") else name)

    def read(self, call: Call) -> Term:
        path = known(self.located(call.arg(0).value))
        if not path:
            return call.result()
        self.files_read.add(path)
        return Term((Piece("contents", path, True, frozenset((Origin("opened", path),))),))

    def read_from(self, call: Call) -> Term:
        return Term(call.args[0].value)

    def decode(self, call: Call) -> Term:
        return call.result("decoded")

    def buffer(self, call: Call) -> Term:
        encoded = known(call.arg(1).value) in ("base64", "base64url", "hex")
        return self.decode(call) if encoded else doubted(call.arg(0))

    def client(self, call: Call) -> Term:
        return vague(call.name, name="<http>", origin="network")

    def socket(self, call: Call) -> Term:
        self.has_socket = True
        return vague(call.name, name="<socket>", origin="socket")

    def attach(self, call: Call) -> None:
        self.is_attached |= comes_from(call.arg(0).value, "socket")

    def connect(self, call: Call) -> Term:
        place = known(call.arg(0, "database", "url").value) if call.args or call.options else ""
        is_scratch = place in ("", "sqlite://") or re.search(f":memory:|mode=memory|{TEMPORARY}", place or "")
        return self.memory(call) if is_scratch else call.result()

    def memory(self, call: Call) -> Term:
        return vague(call.name, name="<memory>")

    def chdir(self, call: Call) -> None:
        self.folder = concatenate(self.located(call.arg(0, "path").value))
