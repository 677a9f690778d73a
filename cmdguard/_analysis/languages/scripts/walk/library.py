"""The library functions in `names.py` that take a step."""

from __future__ import annotations

from cmdguard._analysis.languages.scripts.walk.choices import each_choice
from cmdguard._analysis.languages.scripts.walk.pure import Call, Values
from cmdguard._analysis.languages.scripts.walk.terms import (
    FOREIGN,
    NOTHING,
    Term,
    blurred,
    concatenate,
    is_relative,
    join_paths,
    split_path,
    spread,
    vague,
)
from cmdguard._analysis.scanners import Context, Found, Step
from cmdguard._analysis.urls import host_of, is_local
from cmdguard._core.model import Access, Flow, Operation, Run
from cmdguard._core.record import TYPE_CHECKING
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
)

if TYPE_CHECKING:
    from cmdguard._core.values import Source

_DOWNLOADED = FOREIGN - {Origin("socket")}
_SHELLS = ("sh", "bash", "zsh", "dash", "ash", "ksh")


class Library(Values):
    def __init__(self, language: str, context: Context) -> None:
        super().__init__(language, context)
        self.found: Found = []
        self.is_picking = False  # Under a condition on a loop's item.
        self.exported: dict[str, Term] = {}
        self.emptied: dict[str, int] = {}  # Files opened for writing and not yet written, with their steps.
        self.uses = 0  # How often a step has hung on a value.
        self.is_cut_short = False  # One hung on a value that a limit kept from being known.
        self.made: list[tuple[Value, Term]] = []  # What expressions gave, each after the folder of its time.

    def mentions(self) -> list[Value]:
        """The strings and paths that the script has made, from the folder that it started in.

        All below a folder counts only if the script changes files that it picks as it goes.
        """
        changed = [step.path for _, _, step in self.found if isinstance(step, Access)]
        picks_files = any(known(path) is None for path in changed)
        values = []
        for folder, term in self.made:
            for one in spread(each_choice(term)):
                path = one.value
                if one.name != "<number>" and (picks_files or "**" not in shown(path)):
                    is_below = is_relative(path) and not known_prefix(path).startswith("~/")
                    values.append(join_paths((folder, path)) if is_below else path)
        return values

    def emit(self, call: Call, step: Step) -> None:
        self.found.append((*call.span, step))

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

    def access(self, call: Call, op: str, path: Term, extent: str = "entry", detail: str = "") -> None:
        self.use(self.located(path.value))
        place = self.public(self.located(path.value))
        if op == "overwrite" and known(place) in self.files_read:
            op = "edit"
        if place and not known_prefix(path.value).startswith("php://") and not call.flag("noop", "dry_run"):
            self.emit(call, Access(op, place, extent, detail))

    def delete(self, call: Call) -> None:
        self.access(call, "delete", call.arg(0, "path"), "tree" if call.flag("recursive") else "entry")

    def delete_tree(self, call: Call) -> None:
        if call.name != "fs.rmdir" or call.flag("recursive"):
            for path in spread([call.arg(0, "path")]):
                self.access(call, "delete", path, "contents" if call.name == "fs.emptyDir" else "tree")

    def delete_each(self, call: Call) -> None:
        for path in call.operands():
            self.access(call, "delete", path)

    def delete_trees(self, call: Call) -> None:
        for path in call.operands():
            if path.name not in ("<true>", "<false>", "<number>"):
                self.access(call, "delete", path, "contents" if call.flag("keep_root") else "tree")

    def move(self, call: Call) -> None:
        for source in spread([call.arg(0, "src")]):
            self.access(call, "move", source, "tree")
        self.copy(call)

    def copy(self, call: Call) -> None:
        target = call.arg(1, "dst", "target")
        if shown(target.value).rpartition("/")[2] in ("", ".", ".."):
            target = Term(join_paths((target.value, split_path(call.arg(0, "src").value)[1])))
        self.access(call, "overwrite", target)

    def permissions(self, call: Call) -> None:
        mode = (known(call.arg(0).value) or "").removeprefix("0o") if "chmod" in call.name else ""
        for path in spread([call.arg(1 if "chmod" in call.name else 2)]):
            self.access(call, "permissions", path, "tree", mode[-3:] if mode.isdecimal() else mode)

    def write(self, call: Call) -> Term:
        appends = (
            call.flag("append")
            or call.arg(2).name == "FILE_APPEND"
            or "a" in (known(call.option("flag", "flags", "mode").value) or "")
        )
        file = self.opened(call, call.arg(0), "a" if appends else "w")
        if not call.name.endswith(("truncate", "Stream")):
            self.write_to(call._replace(args=[file, call.arg(1, "data")]))
        return file

    def append(self, call: Call) -> None:
        self.write_to(call._replace(args=[self.opened(call, call.arg(0), "a"), call.arg(1)]))

    def open(self, call: Call) -> Term:
        path = call.arg(0, "file")
        if self.language in ("ruby", "php") and known_prefix(path.value).startswith(("http://", "https://")):
            return call.result("network")
        file = self.opened(call, path, known(call.arg(1, "mode").value) or "r")
        step = self.found[file.payload][2] if isinstance(file.payload, int) else None
        if isinstance(step, Access) and step.op == "overwrite" and (place := known(step.path)):
            self.emptied[place] = len(self.found) - 1
        return file

    def read_anything(self, call: Call) -> Term:
        """PHP's `file_get_contents` takes a URL too."""
        return self.open(call._replace(args=call.args[:1]))._replace(name="")

    def hand_on(self, *terms: Term) -> None:
        """Whatever is given an open file may write to it."""
        if self.emptied:
            steps = {term.payload for term in terms if isinstance(term.payload, int)}
            self.emptied = {path: step for path, step in self.emptied.items() if step not in steps}

    def read(self, call: Call) -> Term:
        """A file that is opened for writing before it is read has lost its text."""
        index = self.emptied.pop(known(self.located(call.arg(0).value)) or "", None)
        if index is not None and isinstance(step := self.found[index][2], Access):
            self.found.append((*self.found[index][:2], Access("delete", step.path)))
        return super().read(call)

    def opened(self, call: Call, path: Term, mode: str) -> Term:
        ops = {"x": "create", "w": "overwrite", "a": "append", "+": "edit"}
        op = next((op for letter, op in ops.items() if letter in mode.partition(":")[0]), None)
        if op is None:
            return self.read(call._replace(args=[path]))._replace(name="<file>")
        count = len(self.found)
        self.access(call, op, path)
        return vague(name="<file>")._replace(payload=count if len(self.found) > count else None)

    def write_to(self, call: Call) -> None:
        """Add what is written to the step that opened the file."""
        index, written = call.arg(0).payload, self.public(call.arg(1).value)
        if not isinstance(index, int):
            return
        start, end, step = self.found[index]
        if isinstance(step, Access) and (step.content or known(written) or origins_of(written) & FOREIGN):
            ending = literal("\n" if call.name.endswith("puts") else "")
            self.found[index] = (
                start,
                end,
                step._replace(content=concatenate(step.content or (), written, ending)),
            )

    def perl_open(self, call: Call) -> None:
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

    def download(self, call: Call) -> None:
        file = self.opened(call, call.arg(1, "filename"), "w")
        self.write_to(call._replace(args=[file, call.result("network")]))

    def request(self, call: Call) -> Term:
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

    def method_and_url(self, call: Call) -> tuple[str, Value]:
        """Of `requests.delete(url)`, `session.request("DELETE", url)` or `fetch(url, {method})`."""
        args = call.args[call.name.startswith("<") :] or [call.option("url")]
        if call.name.endswith(".request") and self.language == "python":
            return shown(args[0].value), (args[1] if args[1:] else call.option("url")).value
        method = known(call.option("method").value) or call.name.rpartition(".")[2]
        return method, (args[0] if args[0].fields is None else call.option("url")).value

    def pipe(self, call: Call) -> Term:
        source, sink = call.arg(0), call.arg(1)
        if comes_from(source.value, "socket") and sink.name == "<shell>.stdin":
            self.emit(call, Flow("socket", "execute"))
        elif sink.name in ("<http>", "<socket>"):
            self.request(call._replace(args=[sink, source]))
        return sink

    def start(self, call: Call, argv: list[Value], code: Value = ()) -> Term:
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
        origin: Source | None = "network" if program in ("curl", "wget") else None
        return vague(f"{call.name}()", name="<shell>" if program in _SHELLS else "", origin=origin)

    def code(self, value: Value, origins: frozenset[Origin] = _DOWNLOADED) -> Value:
        is_file = len(value) == 1 and value[0].kind == "contents"
        return contents(value[0].text) if is_file else self.public(value, origins)

    def foreign(self, call: Call, code: Value) -> bool:
        origins = sorted(origins_of(code) & FOREIGN)
        for origin in origins:
            self.emit(call, Flow(origin.source, "execute"))
        return bool(origins)

    def shell(self, call: Call) -> Term:
        return self.start(call, [], call.arg(0, "cmd", "command").value)

    def spawn(self, call: Call) -> Term:
        words = spread(
            [call.args[0] if call.args and call.args[0].fields is None else call.option("args", "cmd")]
        )
        if self.language != "python":
            rest = call.option("args") if call.name == "Deno.Command" else call.arg(1)
            words += (
                spread([rest]) if rest.fields is None and rest.name not in ("<none>", "<function>") else ()
            )
        if not call.flag("shell"):
            return self.start(call, [word.value for word in words])
        return self.start(
            call, [], joined(word.value for word in words[: 1 if self.language == "python" else None])
        )

    def process(self, call: Call) -> Term:
        """PHP's `proc_open` takes shell code or a list, and a folder in the fourth place."""
        options = {"cwd": call.arg(3, "cwd"), "stdio": call.arg(1)}
        call = call._replace(options=options, args=[call.arg(0, "command")])
        return self.shell(call) if call.args[0].items is None else self.spawn_words(call)

    def spawn_words(self, call: Call) -> Term:
        return self.start(call, [word.value for word in call.operands()])

    def exec(self, call: Call) -> Term:
        """`os.execv(path, [name, *arguments])`"""
        words = [word.value for word in call.operands()]
        return self.start(call, words[:1] + words[2:])

    def system(self, call: Call) -> Term:
        """Ruby and Perl give a lone string to the shell, and run a list as it is."""
        if call.name == "IO.popen":
            call = call._replace(args=call.args[:1])
        words = call.operands()
        return self.start(call, [], words[0].value) if len(words) == 1 else self.spawn_words(call)

    def eval(self, call: Call) -> None:
        code = call.arg(len(call.args) - 1 if call.name == "Function" and call.args else 0).value
        self.use(code)
        if not self.foreign(call, code) and any(piece.kind != "unknown" for piece in code):
            cwd = self.public(self.folder) or None
            argv = (literal("-"), *self.context.argv)
            self.emit(call, Run(argv, self.code(code), self.language, call.name, cwd=cwd))

    def load(self, call: Call) -> None:
        self.eval(call._replace(args=[self.read(call)]))
