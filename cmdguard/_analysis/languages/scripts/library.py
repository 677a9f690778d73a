"""What the library functions in `meanings.py` do: the values that they give, and the steps that they take."""

from __future__ import annotations

import re

from cmdguard._analysis.engine.context import NOTHING_FOUND, Found
from cmdguard._analysis.languages.scripts.conditions import PathTest
from cmdguard._analysis.languages.scripts.terms import (
    FOREIGN,
    NOTHING,
    Term,
    as_glob,
    as_item,
    blurred,
    concatenate,
    constant,
    doubted,
    each_choice,
    either,
    halves_of,
    is_relative,
    joined_path,
    members,
    normalized,
    sequence,
    spread,
    substitute,
    text,
    unread,
    vague,
)
from cmdguard._analysis.scanners import Guarded, Scanned, Surroundings
from cmdguard._analysis.urls import host_of, is_local
from cmdguard._core.model import UNKNOWN_NAME, Access, Flow, Manner, Operation, Run, Step
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import (
    Origin,
    Piece,
    Value,
    after,
    comes_from,
    contents,
    joined,
    known,
    known_prefix,
    literal,
    origins_of,
    paths_behind,
    shown,
    traits_of,
    unknown,
)

if TYPE_CHECKING:
    from cmdguard._core.values import Source

TEMPORARY = "/tmp/tmp.XXXXXXXXXX"
_DOWNLOADED = FOREIGN - {Origin("socket")}
_SHELLS = ("sh", "bash", "zsh", "dash", "ash", "ksh")
_THROWING = ("subprocess.check_", "shutil.", "FileUtils.")
_PLAIN_COPY = {"src", "dst", "dirs_exist_ok", "symlinks", "recursive", "preserveTimestamps", "preserve"}
_MOST_SUCCESSES = 8
_SQL_START = (
    r"(?i)\s*(--|/\*|(alter|begin|create|delete|do|drop|explain|insert|pragma|select|set|start|truncate"
    r"|update|use|with)\b)"
)
_STORE_OPERATIONS = {
    "dropdatabase": "mongo.drop-database",
    "dropcollection": "mongo.drop-collection",
    "drop": "mongo.drop-collection",
    "deletemany": "mongo.delete-all",
    "remove": "mongo.delete-all",
    "updatemany": "mongo.update-all",
    "update": "mongo.update-all",
    "flushall": "redis.flush",
    "flushdb": "redis.flush",
}


class LibraryCall(NamedTuple):
    name: str
    args: list[Term]
    options: dict[str, Term]  # Keyword arguments, and the fields of an object of options.
    span: tuple[int, int]
    is_sync: bool = False  # Its name has Node's `Sync`, which `name` is without.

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


class Library:
    """Each method is one meaning. The state is that of the script's process."""

    def __init__(self, language: str, context: Surroundings) -> None:
        self.language = language
        self.context = context
        self.folder: Value = ()  # Where the script has moved to, from the folder that it started in.
        self.environment = {"HOME": literal(context.home), "PWD": context.cwd, **dict(context.env)}
        self.files_read: set[str] = set()
        self.has_socket = self.is_attached = False
        self.steps: list[tuple[int, int, Step]] = []
        self.found = NOTHING_FOUND  # What the way here has shown. A success is known by its step's number.
        self._found: list[Found] = []  # The same at each step.
        self.retaken: set[int] = set()  # The steps of a loop's later rounds.
        self.is_picking = False  # Under a condition on a loop's item.
        self.exported: dict[str, Term] = {}
        self.emptied: dict[str, int] = {}  # Files opened for writing and not yet written, with their steps.
        self.uses = 0  # How often a step has hung on a value.
        self.is_cut_short = False  # One hung on a value that a limit kept from being known.
        self.made: list[tuple[Value, Term]] = []  # What expressions gave, each after the folder of its time.

    def scanned(self) -> Scanned:
        """The steps in order. Of a loop's later rounds only the new ones count."""
        taken: Scanned = []
        seen = set()
        for index, ((start, end, step), found) in enumerate(zip(self.steps, self._found, strict=True)):
            follows = tuple([self.steps[int(number)] for number in found.succeeded])
            entry = start, end, Guarded(step, found.absent, follows) if found.absent or follows else step
            if index not in self.retaken or entry not in seen:
                taken.append(entry)
                seen.add(entry)
        return taken

    def may_repeat_from(self, first: int) -> None:
        for index, (start, end, step) in enumerate(self.steps[first:], first):
            if isinstance(step, Run) and not step.may_repeat:
                self.steps[index] = start, end, step._replace(may_repeat=True)

    def mentions(self) -> list[Value]:
        """The strings and paths that the script has made, from the folder that it started in.

        All below a folder counts only if the script changes files that it picks as it goes.
        """
        changed = [step.path for _, _, step in self.steps if isinstance(step, Access)]
        picks_files = any(known(path) is None for path in changed)
        values = []
        for folder, term in self.made:
            for one in spread(each_choice(term)):
                path = one.value
                if one.name != "<number>" and (picks_files or "**" not in shown(path)):
                    is_below = is_relative(path) and not known_prefix(path).startswith("~/")
                    values.append(joined_path(folder, path) if is_below else path)
        return values

    # Those that only work out a value.

    def located(self, path: Value) -> Value:
        return joined_path(self.folder, path) if is_relative(path) else path

    def variable(self, name: str | None) -> Term:
        value = self.environment.get(name or "")
        return Term(value) if value else vague(f"${name or UNKNOWN_NAME}")

    def rooted(self, path: Value) -> Term:
        path = self.located(path or literal("."))
        return Term(normalized(joined_path(self.context.cwd, path) if is_relative(path) else path), "<path>")

    def same(self, call: LibraryCall) -> Term:
        stripped = call.name.endswith("strip") and len(call.args) > 1
        return call.result() if stripped or not call.args else doubted(call.args[0])

    def path(self, call: LibraryCall) -> Term:
        path = joined_path(*[arg.value for arg in call.args]) or literal(".")
        return Term(path if ".." in shown(path) else normalized(path), "<path>")

    def join(self, call: LibraryCall) -> Term:
        return Term(joined_path(*[arg.value for arg in spread(call.args)], from_root=False))

    def join_from_root(self, call: LibraryCall) -> Term:
        return Term(joined_path(*[arg.value for arg in call.args]))

    def absolute(self, call: LibraryCall) -> Term:
        return self.like(call, self.rooted(joined_path(*[arg.value for arg in call.operands()])).value)

    def like(self, call: LibraryCall, path: Value) -> Term:
        """A path object from a method of one, and a string from any other function."""
        return Term(path, "<path>" if "Path" in call.name or call.name.startswith("<path>") else "")

    def expand_user(self, call: LibraryCall) -> Term:
        path = call.arg(0).value
        if known_prefix(path).startswith("~/") or known(path) == "~":
            path = concatenate(self.variable("HOME").value, after(path, 1))
        return self.like(call, path)

    def expand_path(self, call: LibraryCall) -> Term:
        parts = [self.expand_user(call._replace(args=[arg])) for arg in reversed(call.args)]
        return self.absolute(call._replace(args=parts))

    def expand_variables(self, call: LibraryCall) -> Term:
        return substitute(call.arg(0), r"\$(\w+)|\$\{(\w+)\}", lambda m: self.variable(m[1] or m[2]))

    def parent(self, call: LibraryCall) -> Term:
        path, levels = call.arg(0).value, known(call.arg(1).value) or "1"  # PHP's `dirname` takes a count.
        for _ in range(int(levels) if levels.isdecimal() and len(levels) < 3 else 1):
            path = halves_of(path)[0]
        return self.like(call, path)

    def basename(self, call: LibraryCall) -> Term:
        return Term(halves_of(call.arg(0).value)[1])

    def home(self, call: LibraryCall) -> Term:
        return self.like(call, self.variable("HOME").value)

    def getenv(self, call: LibraryCall) -> Term:
        term = self.variable(known(call.arg(0).value))
        has_default = self.language != "php" and known(term.value) is None
        return doubted(either([term, call.arg(1, "default")])) if has_default else term

    def temporary(self, call: LibraryCall) -> Term:
        return text(TEMPORARY)

    def temporary_root(self, call: LibraryCall) -> Term:
        return text("/tmp")

    def glob(self, call: LibraryCall) -> Term:
        if self.language == "perl":
            return sequence([Term(as_glob(self.expand_user(call).value))])
        if call.name.startswith("<path>"):
            depth = literal("**" if call.name.endswith("rglob") else "")
            pattern = joined_path(call.arg(0).value, as_glob(depth), as_glob(call.arg(1, "pattern").value))
            return sequence([Term(pattern, "<path>")])
        if call.options.keys() & {"root_dir", "cwd", "base", "ignore", "exclude"}:
            return call.result()
        return sequence(Term(as_glob(pattern.value)) for pattern in spread([call.arg(0, "pathname")]))

    def names(self, call: LibraryCall) -> Term:
        return sequence([Term((Piece("glob", "*"),))])

    def children(self, call: LibraryCall) -> Term:
        folder = call.args[0].value if call.args else ()
        return sequence([Term(joined_path(folder, (Piece("glob", "*"),)), "<path>")])

    def walk(self, call: LibraryCall) -> Term:
        folder = self.like(call, joined_path(call.arg(0, "top").value, (Piece("glob", "**"),)))
        return sequence([sequence([folder, self.names(call), self.names(call)])])

    def some(self, call: LibraryCall) -> Term:
        return sequence(blurred(as_item(item)) for item in call.operands())

    def first(self, call: LibraryCall) -> Term:
        whole = call.arg(0)
        if whole.items:
            return members(whole)[0]
        return call.result() if whole.items is None else constant(None, whole.certainty)

    def slice(self, call: LibraryCall) -> Term:
        items, start = call.arg(0).items, known(call.arg(1).value) or ""
        simple = len(call.args) == 2 and start.isdecimal() and len(start) < 9
        if items is None or not simple or any(piece.kind == "glob" for i in items for piece in i.value):
            return call.result()
        return sequence(members(call.arg(0))[int(start) :], call.arg(0).certainty)

    def split(self, call: LibraryCall) -> Term:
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

    def join_text(self, call: LibraryCall) -> Term:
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

    def quote(self, call: LibraryCall) -> Term:
        word = known(call.arg(0).value)
        return doubted(call.arg(0)) if word is None else text("'" + word.replace("'", "'\\''") + "'")

    def format(self, call: LibraryCall) -> Term:
        rest, numbered = iter(call.args[1:]), {str(n): arg for n, arg in enumerate(call.args[1:])}

        def fill(match: re.Match[str]) -> Term:
            if match[1] is None:
                return text(match[0][0])
            return (numbered | call.options).get(match[1], NOTHING) if match[1] else next(rest, NOTHING)

        return substitute(call.arg(0), r"\{\{|\}\}|\{([^{}:!]*)(?:[:!][^{}]*)?\}", fill)

    def printf(self, call: LibraryCall) -> Term:
        rest = iter(spread(call.args[1:]))
        pattern = r"%%|%(?:\(\w+\))?[-\d.]*[a-z]"
        return substitute(call.arg(0), pattern, lambda m: text("%") if m[0] == "%%" else next(rest, NOTHING))

    def module(self, call: LibraryCall) -> Term:
        name = (known(call.arg(0).value) or "").removeprefix("node:").removeprefix("bun:")
        if call.name == "__import__" and len(call.args) + len(call.options) == 1:
            name = name.partition(".")[0]
        return vague(name, name="fs" if name in ("fs/promises", "fs-extra", "graceful-fs") else name)

    def exists(self, call: LibraryCall) -> Term:
        path = known(self.located(call.arg(0, "path").value))
        return call.result()._replace(payload=PathTest(absent_if_false=(path,)) if path else None)

    def read_from(self, call: LibraryCall) -> Term:
        return Term(call.args[0].value)

    def decode(self, call: LibraryCall) -> Term:
        return call.result("decoded")

    def buffer(self, call: LibraryCall) -> Term:
        encoded = known(call.arg(1).value) in ("base64", "base64url", "hex")
        return self.decode(call) if encoded else doubted(call.arg(0))

    def client(self, call: LibraryCall) -> Term:
        return vague(call.name, name="<http>", origin="network")

    def socket(self, call: LibraryCall) -> Term:
        self.has_socket = True
        return vague(call.name, name="<socket>", origin="socket")

    def attach(self, call: LibraryCall) -> None:
        self.is_attached |= comes_from(call.arg(0).value, "socket")

    def connect(self, call: LibraryCall) -> Term:
        place = known(call.arg(0, "database", "url").value) if call.args or call.options else ""
        is_scratch = place in ("", "sqlite://") or re.search(f":memory:|mode=memory|{TEMPORARY}", place or "")
        return self.memory(call) if is_scratch else call.result()

    def memory(self, call: LibraryCall) -> Term:
        return vague(call.name, name="<memory>")

    def chdir(self, call: LibraryCall) -> None:
        self.folder = concatenate(self.located(call.arg(0, "path").value))

    # Those that act on files, programs and the network.

    def emit(self, call: LibraryCall, step: Step) -> None:
        self.steps.append((*call.span, step))
        self._found.append(self.found)

    def use(self, *values: Value) -> None:
        self.uses += 1
        self.is_cut_short |= "skipped" in traits_of(*values)

    def public(self, value: Value, origins: frozenset[Origin] = _DOWNLOADED) -> Value:
        """A value as the rest of the analysis may see it."""
        pieces = [
            Piece(piece.kind, piece.text)
            if piece.kind in ("text", "glob")
            else Piece("unknown", piece.text, False, piece.origins & origins, None, frozenset(("script",)))
            for piece in (blurred(Term(value)).value if self.is_picking else value)
        ]
        return concatenate(tuple(pieces))

    def access(
        self,
        call: LibraryCall,
        op: str,
        path: Term,
        extent: str = "entry",
        mode: str = "",
        content: Value | None = None,
    ) -> None:
        self.use(self.located(path.value))
        place = self.public(self.located(path.value))
        if op == "overwrite" and known(place) in self.files_read:
            op = "edit"
        if place and not known_prefix(path.value).startswith("php://") and not call.flag("noop", "dry_run"):
            self.emit(call, Access(op, place, extent, Manner(mode), content))

    def delete(self, call: LibraryCall) -> None:
        self.access(call, "delete", call.arg(0, "path"), "tree" if call.flag("recursive") else "entry")

    def delete_tree(self, call: LibraryCall) -> None:
        if call.name != "fs.rmdir" or call.flag("recursive"):
            for path in spread([call.arg(0, "path")]):
                self.access(call, "delete", path, "contents" if call.name == "fs.emptyDir" else "tree")

    def delete_each(self, call: LibraryCall) -> None:
        for path in call.operands():
            self.access(call, "delete", path)

    def delete_trees(self, call: LibraryCall) -> None:
        for path in call.operands():
            if path.name not in ("<true>", "<false>", "<number>"):
                self.access(call, "delete", path, "contents" if call.flag("keep_root") else "tree")

    def move(self, call: LibraryCall) -> None:
        for source in spread([call.arg(0, "src")]):
            self.access(call, "move", source, "tree")
        self.write_copy(call)

    def copy(self, call: LibraryCall) -> None:
        """A plain copy between known paths is read as `cp`, after which its source is disposable."""
        source, target = call.arg(0, "src").value, call.arg(1, "dst", "target").value
        is_plain = call.options.keys() <= _PLAIN_COPY and len(call.operands()) <= 2 and not self.is_picking
        if not (is_plain and known(source) and known(target) and self.throws(call)):
            return self.write_copy(call)
        is_tree = call.name.endswith(("tree", "cp_r", "fs.copy")) or call.flag("recursive")
        flags = "-R" if self.language == "ruby" else "-RT"
        words = ["cp", flags, "--"] if is_tree else ["cp", "--"]
        self.start(call._replace(options={}), [*map(literal, words), source, target])

    def throws(self, call: LibraryCall) -> bool:
        """Whether the script goes on after the call only if that has succeeded."""
        if self.language == "javascript":
            return call.is_sync and call.name != "child_process.spawn"
        return call.name.startswith(_THROWING) or call.flag("check", "exception")

    def write_copy(self, call: LibraryCall) -> None:
        target = call.arg(1, "dst", "target")
        if shown(target.value).rpartition("/")[2] in ("", ".", ".."):
            target = Term(joined_path(target.value, halves_of(call.arg(0, "src").value)[1]))
        source = known(self.located(call.arg(0, "src").value))
        content = unknown(source, origins=[Origin("file", source)], traits=("script",)) if source else None
        self.access(call, "overwrite", target, content=content)

    def archive(self, call: LibraryCall) -> Term:
        return Term(call.arg(0, "file", "name").value, "<archive>")

    def write_member(self, call: LibraryCall) -> None:
        if source := known(self.located(call.arg(1, "filename", "name").value)):
            self.access(
                call, "append", call.arg(0), content=unknown(source, origins=[Origin("file", source)])
            )

    def unpack(self, call: LibraryCall) -> None:
        """As `python -m zipfile -e` does."""
        archive, folder = call.arg(0, "filename").value, call.arg(1, "path", "extract_dir").value
        if "members" not in call.options:
            words = [literal("zipfile"), literal("-e"), archive or vague().value, folder or literal(".")]
            self.start(call._replace(options={}), words)

    def kill(self, call: LibraryCall) -> None:
        if known(call.arg(0).value) == "-1" and known(call.arg(1).value) != "0":
            self.emit(call, Operation("machine.kill-all"))

    def permissions(self, call: LibraryCall) -> None:
        mode = (known(call.arg(0).value) or "").removeprefix("0o") if "chmod" in call.name else ""
        for path in spread([call.arg(1 if "chmod" in call.name else 2)]):
            self.access(call, "permissions", path, "tree", mode[-3:] if mode.isdecimal() else mode)

    def write(self, call: LibraryCall) -> Term:
        appends = (
            call.flag("append")
            or call.arg(2).name == "FILE_APPEND"
            or "a" in (known(call.option("flag", "flags", "mode").value) or "")
        )
        file = self.opened(call, call.arg(0), "a" if appends else "w")
        if not call.name.endswith(("truncate", "Stream")):
            self.write_to(call._replace(args=[file, call.arg(1, "data")]))
        return file

    def append(self, call: LibraryCall) -> None:
        self.write_to(call._replace(args=[self.opened(call, call.arg(0), "a"), call.arg(1)]))

    def open(self, call: LibraryCall) -> Term:
        path = call.arg(0, "file")
        if self.language in ("ruby", "php") and known_prefix(path.value).startswith(("http://", "https://")):
            return call.result("network")
        file = self.opened(call, path, known(call.arg(1, "mode").value) or "r")
        step = self.steps[file.payload][2] if isinstance(file.payload, int) else None
        if isinstance(step, Access) and step.op == "overwrite" and (place := known(step.path)):
            self.emptied[place] = len(self.steps) - 1
        return file

    def read_anything(self, call: LibraryCall) -> Term:
        """PHP's `file_get_contents` takes a URL too."""
        return self.open(call._replace(args=call.args[:1]))._replace(name="")

    def may_write_to(self, *terms: Term) -> None:
        """Whatever is given an open file may write to it."""
        if self.emptied:
            steps = {term.payload for term in terms if isinstance(term.payload, int)}
            self.emptied = {path: step for path, step in self.emptied.items() if step not in steps}

    def read(self, call: LibraryCall) -> Term:
        """A file that is opened for writing before it is read has lost its text."""
        index = self.emptied.pop(known(self.located(call.arg(0).value)) or "", None)
        if index is not None and isinstance(step := self.steps[index][2], Access):
            self.emit(call._replace(span=self.steps[index][:2]), Access("delete", step.path))
        path = known(self.located(call.arg(0).value))
        if not path:
            return call.result()
        self.files_read.add(path)
        return Term((Piece("contents", path, True, frozenset((Origin("opened", path),))),))

    def opened(self, call: LibraryCall, path: Term, mode: str) -> Term:
        ops = {"x": "create", "w": "overwrite", "a": "append", "+": "edit"}
        op = next((op for letter, op in ops.items() if letter in mode.partition(":")[0]), None)
        if op is None:
            return self.read(call._replace(args=[path]))._replace(name="<file>")
        count = len(self.steps)
        self.access(call, op, path)
        return vague(name="<file>")._replace(payload=count if len(self.steps) > count else None)

    def write_to(self, call: LibraryCall) -> None:
        """Add what is written to the step that opened the file."""
        index, written = call.arg(0).payload, self.public(call.arg(1).value)
        if not isinstance(index, int):
            return
        start, end, step = self.steps[index]
        if not isinstance(step, Access):
            return
        if step.op != "edit" and (sources := paths_behind(call.arg(1).value, "opened")):
            written += unknown(UNKNOWN_NAME, origins=[Origin("file", path) for path in sources])
        if step.content or known(written) or origins_of(written):
            ending = literal("\n" if call.name.endswith("puts") else "")
            self.steps[index] = (
                start,
                end,
                step._replace(content=concatenate(step.content or (), written, ending)),
            )

    def perl_open(self, call: LibraryCall) -> None:
        how = call.arg(1).value
        prefix = known_prefix(how)
        mode = prefix[: len(prefix) - len(prefix.lstrip("+<>|-& "))]
        rest = call.args[2:] or [Term(after(how, len(mode)))]
        if "&" in mode:
            self.is_attached |= self.has_socket and call.arg(0).name == "STDIN"
        elif "|" in mode:
            self.system(call._replace(args=rest))
        elif shown(how).rstrip().endswith("|"):
            self.shell(call._replace(args=[Term(concatenate(how, literal(" cat")))]))
        else:
            self.opened(call, rest[0], "a" if ">>" in mode else "w" if ">" in mode else mode)

    def download(self, call: LibraryCall) -> None:
        file = self.opened(call, call.arg(1, "filename"), "w")
        self.write_to(call._replace(args=[file, call.result("network")]))

    def request(self, call: LibraryCall) -> Term:
        sent = call.args[1 : 4 if call.name.endswith(".request") or call.name.startswith("<") else 2]
        if self.language == "javascript":  # An object there may be the options, where a key only signs in.
            sent = [
                term
                for term in sent
                if not {"headers", "key", "cert", "ca", "agent"} & {*(term.fields or ())}
            ]
        sent += [call.option(key) for key in ("data", "files", "json", "content", "body")]
        method, url = self.method_and_url(call)
        host = host_of(url)
        if not (host and is_local(host)):
            for path in paths_behind(joined(term.value for term in sent), "opened"):
                self.emit(call, Access("upload", literal(path)))
        if method.upper() == "DELETE" and host and not is_local(host):
            self.emit(call, Operation("http.delete", shown(url)))
        return vague(
            f"{call.name}()", name="<http>" if self.language == "javascript" else "", origin="network"
        )

    def method_and_url(self, call: LibraryCall) -> tuple[str, Value]:
        """Of `requests.delete(url)`, `session.request("DELETE", url)` or `fetch(url, {method})`."""
        args = call.args[call.name.startswith("<") :] or [call.option("url")]
        if call.name.endswith(".request") and self.language == "python":
            return shown(args[0].value), (args[1] if args[1:] else call.option("url")).value
        method = known(call.option("method").value) or call.name.rpartition(".")[2]
        return method, (args[0] if args[0].fields is None else call.option("url")).value

    def pipe(self, call: LibraryCall) -> Term:
        source, sink = call.arg(0), call.arg(1)
        if comes_from(source.value, "socket") and sink.name == "<shell>.stdin":
            self.emit(call, Flow("socket", "execute"))
        elif sink.name in ("<http>", "<socket>"):
            self.request(call._replace(args=[sink, source]))
        return sink

    def start(self, call: LibraryCall, argv: list[Value], code: Value = ()) -> Term:
        """Run a program, or shell code."""
        self.use(code, *argv)
        first = code or (argv[0] if argv else ())
        program = known_prefix(first).partition(" ")[0].rpartition("/")[2]
        streams = origins_of(code, *[call.option(key).value for key in ("stdin", "stdio", "in")])
        if program in _SHELLS and (self.is_attached or Origin("socket") in streams):
            self.emit(call, Flow("socket", "execute"))
        elif first and first[0].kind == "unknown" and len(first) == 1:
            self.foreign(call, code)
        elif first:
            folder, stdin = call.option("cwd", "chdir"), call.option("input", "stdin_data")
            cwd = self.folder if folder.name == "<none>" else self.located(folder.value)
            env = self.exported | (call.option("env").fields or {})
            run = Run(
                # A download that is only an argument in shell code is not itself run.
                code=self.code(code, frozenset()),
                argv=tuple(map(self.public, argv)),
                language="shell" if code else "",
                via="backticks" if call.name == "`" else call.name,
                cwd=self.public(cwd) or None,
                env=tuple((name, self.public(term.value)) for name, term in env.items() if name),
                stdin=None if stdin is NOTHING else self.code(stdin.value),
            )
            self.emit(call, run)
            if self.throws(call):
                kept = self.found.succeeded[-_MOST_SUCCESSES:]
                self.found = self.found._replace(succeeded=(*kept, str(len(self.steps) - 1)))
        origin: Source | None = "network" if program in ("curl", "wget") else None
        return vague(f"{call.name}()", name="<shell>" if program in _SHELLS else "", origin=origin)

    def code(self, value: Value, origins: frozenset[Origin] = _DOWNLOADED) -> Value:
        is_file = len(value) == 1 and value[0].kind == "contents"
        return contents(value[0].text) if is_file else self.public(value, origins)

    def foreign(self, call: LibraryCall, code: Value) -> bool:
        origins = sorted(origins_of(code) & FOREIGN)
        for origin in origins:
            self.emit(call, Flow(origin.source, "execute"))
        return bool(origins)

    def shell(self, call: LibraryCall) -> Term:
        return self.start(call, [], call.arg(0, "cmd", "command").value)

    def spawn(self, call: LibraryCall) -> Term:
        words = spread(
            [call.args[0] if call.args and call.args[0].fields is None else call.option("args", "cmd")]
        )
        if self.language != "python":
            rest = call.option("args") if call.name == "Deno.Command" else call.arg(1)
            if rest.fields is None and rest.name not in ("<none>", "<function>"):
                words += spread([rest])
        if not call.flag("shell"):
            return self.start(call, [word.value for word in words])
        return self.start(
            call, [], joined(word.value for word in words[: 1 if self.language == "python" else None])
        )

    def process(self, call: LibraryCall) -> Term:
        """PHP's `proc_open` takes shell code or a list, and a folder in the fourth place."""
        options = {"cwd": call.arg(3, "cwd"), "stdio": call.arg(1)}
        call = call._replace(options=options, args=[call.arg(0, "command")])
        return self.shell(call) if call.args[0].items is None else self.spawn_words(call)

    def spawn_words(self, call: LibraryCall) -> Term:
        return self.start(call, [word.value for word in call.operands()])

    def exec(self, call: LibraryCall) -> Term:
        """`os.execv(path, [name, *arguments])`"""
        words = [word.value for word in call.operands()]
        return self.start(call, words[:1] + words[2:])

    def system(self, call: LibraryCall) -> Term:
        """Ruby and Perl give a lone string to the shell, and run a list as it is."""
        if call.name == "IO.popen":
            call = call._replace(args=call.args[:1])
        words = call.operands()
        return self.start(call, [], words[0].value) if len(words) == 1 else self.spawn_words(call)

    def eval(self, call: LibraryCall) -> None:
        code = call.arg(len(call.args) - 1 if call.name == "Function" and call.args else 0).value
        self.use(code)
        if not self.foreign(call, code) and any(piece.kind != "unknown" for piece in code):
            cwd = self.public(self.folder) or None
            argv = (literal("-"), *self.context.argv)
            self.emit(call, Run(argv, self.code(code), self.language, call.name, cwd=cwd))

    def load(self, call: LibraryCall) -> None:
        self.eval(call._replace(args=[self.read(call)]))

    # Those that act on a database.

    def sql(self, call: LibraryCall) -> None:
        is_first = call.name == "sql" or (call.name == "pg_query" and not call.args[1:])
        code = call.arg(0 if is_first else 1, "sql", "query", "text").value
        self.use(code[:1])
        is_file = len(code) == 1 and code[0].kind == "contents" and code[0].text.lower().endswith(".sql")
        if not call.name.startswith("<memory>") and (is_file or re.match(_SQL_START, known_prefix(code))):
            method = call.name.rpartition(".")[2]
            self.emit(call, Run(code=self.code(code, frozenset()), language="sql", via=method))

    def reset(self, call: LibraryCall, operation: str, subject: str) -> None:
        """An ORM's way to lose data. In a file, it is how tests, seeds and migrations clear their own."""
        if not self.context.file and not call.name.startswith("<memory>"):
            self.emit(call, Operation(f"sql.{operation}", subject))

    def model(self, call: LibraryCall) -> None:
        """Every row of a Django, Rails or Eloquent model."""
        parts = call.name.split(".")[:-1]
        if parts[-1:] == ["all"]:
            parts.pop()
        if parts[-1:] in (["objects"], ["query"]):
            parts.pop()
        elif self.language == "python":
            return
        if (table := _table(parts)) and len(call.args) == 1:
            self.reset(call, "delete-all", table)

    def truncate(self, call: LibraryCall) -> None:
        """Sequelize's `User.truncate()` and `User.destroy({where: {}})`, and the like of Knex and Laravel."""
        *parts, method = call.name.split(".")
        takes_all = method == "truncate" or call.flag("truncate") or call.option("where").fields == {}
        table = "every table" if "sequelize" in call.name.lower() and not _table(parts) else _table(parts)
        if takes_all and table and known(call.arg(1).value) is None:
            self.reset(call, "truncate", table)

    def drop_table(self, call: LibraryCall) -> None:
        for table in spread([call.arg(1)]):
            self.reset(call, "drop-table", known(table.value) or table.name or UNKNOWN_NAME)

    def drop_all(self, call: LibraryCall) -> None:
        if call.arg(1, "bind").name != "<memory>":
            self.reset(call, "drop-table", "every table")

    def synchronize(self, call: LibraryCall) -> None:
        """Sequelize's `sync({force: true})` and TypeORM's `synchronize(true)` drop each table first."""
        *parts, method = call.name.split(".")
        is_forced = call.arg(1).name == "<true>" if method == "synchronize" else call.flag("force")
        if is_forced and len(call.args) == 2 and "match" not in call.options:
            self.reset(call, "drop-table", _table(parts) or "every table")

    def manage(self, call: LibraryCall) -> None:
        """A framework's command, run from within: `call_command("flush")`, `Artisan::call("db:wipe")`."""
        program = "artisan" if self.language == "php" else "django-admin"
        if not self.context.file and (words := known(call.arg(0).value)):
            rest = [word.value for word in call.operands()[1:]]
            self.start(call, [literal(program), *map(literal, words.split()), *rest])

    def store(self, call: LibraryCall) -> None:
        owner, _, method = call.name.rpartition(".")
        method, subject, first = (
            method.replace("_", "").lower(),
            owner.rpartition(".")[2],
            call.arg(1, "filter"),
        )
        if method.endswith("command"):
            method, first = next(iter((first.fields or {}).items()), (shown(first.value), NOTHING))
            method, first = method.lower(), first if method == "drop" else NOTHING
            applies = method.startswith("drop")
        elif method == "drop" and subject.lower() in ("sequelize", "schema"):
            self.reset(call, "drop-table", known(first.value) or "every table")
            return
        elif method == "drop":
            applies = self.language == "mongo" or (first is NOTHING and "mongo" in owner.lower())
        elif method.startswith(("delete", "remove", "update")):
            applies = first.fields == {} or (
                len(call.args) == 1 and method == "deletemany" and not call.options
            )
            applies &= method != "update" or call.flag("multi") or call.arg(4).name == "<true>"
            applies &= method != "remove" or not (call.flag("justOne") or call.arg(2).name == "<true>")
        else:
            applies = True
        if applies and method in _STORE_OPERATIONS and not owner.startswith("<memory>"):
            subject = method.upper() if method.startswith("flush") else known(first.value) or subject
            self.emit(call, Operation(_STORE_OPERATIONS[method], subject))


def _table(parts: list[str]) -> str:
    """The last part of a dotted name, if it is a model (`db.User`) or a table (`knex("users")`)."""
    is_table = len(parts) > 1 and parts[-2].lower() in ("table", "knex", "db") and parts[-1] != "sequelize"
    return parts[-1] if parts and (parts[-1][:1].isupper() or is_table) else ""
