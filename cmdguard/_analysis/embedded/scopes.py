"""What the names in a script stand for, through its branches and loops."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from cmdguard._analysis.embedded.context import Context
from cmdguard._analysis.embedded.library import Library
from cmdguard._analysis.embedded.names import meanings
from cmdguard._analysis.embedded.terms import (
    NOTHING,
    Term,
    as_item,
    blurred,
    sequence,
    skipped,
    split_path,
    spread,
    text,
    unread,
    vague,
)
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.values import known, literal, traits_of

_SPARE_STEPS_IN_A_FILE, _SPARE_STEPS_INLINE = 20_000, 100_000
_ENVIRONMENTS = ("os.environ", "process.env", "Bun.env", "ENV", "%ENV")
# Asking what kind of thing an item is does not pick among the items.
_KIND_TESTS = """exists lexists isdir isfile islink is_dir is_file is_symlink isDirectory isFile existsSync
    exist? directory? file? -e -d -f -l""".split()


class Scope(dict[str, Term]):
    def __init__(self, outer: Scope | None = None) -> None:
        self.outer = outer
        self.own: set[str] = set()  # Declared here, so that an outer name is hidden and not changed.
        self.shared: set[str] = set()  # Python's `global` and `nonlocal`.

    def find(self, name: str) -> Term | None:
        scope: Scope | None = self
        while scope is not None and name not in scope:
            scope = scope.outer
        return None if scope is None else scope[name]

    def merge(self, name: str, term: Term) -> None:
        """The name may or may not have been given this value."""
        before = self.find(name)
        if before is None or before.name == "<none>" or (before.items is not None and term.items is not None):
            self[name] = term
        elif before.value != term.value and term.name != "<none>":
            self[name] = vague(
                name, before, term, name=term.name if term.name == before.name == "<path>" else ""
            )


def is_about_an_item(test: Term) -> bool:
    return "item" in traits_of(test.value) and test.name.rpartition(".")[2] not in _KIND_TESTS


class Names:
    def __init__(self, language: str, context: Context, size: int) -> None:
        self.language = language
        self.library = Library(language, context)
        self.meanings = meanings(language)
        self.scope = Scope()
        self.steps_left = (_SPARE_STEPS_IN_A_FILE if context.file else _SPARE_STEPS_INLINE) + size // 2
        self.open_modules = ["builtins", "globalThis", "global"]  # Their names need no prefix.
        self.has_left = False  # A `continue` or the like was met.
        self.predefined = _predefined(language, context, self.library)

    def visit(self, node: ast.AST | None) -> Term:
        if node is None:
            return NOTHING
        self.steps_left -= 1
        method = getattr(self, f"on_{type(node).__name__}", None)
        if method is None:
            return vague(UNKNOWN_NAME, *[self.visit(child) for child in ast.iter_child_nodes(node)])
        return method(node) or NOTHING

    def block(self, body: list[ast.stmt]) -> Term:
        for statement in body:
            if isinstance(statement, ast.FunctionDef) and self.language != "python":
                self.visit(statement)
        term = NOTHING
        for statement in body:
            term = self.visit(statement)
        return term

    def maybe(self, *branches: list[ast.stmt], picks: bool = False) -> None:
        """Read code that may not run."""
        outer, was_picking, had_left = self.scope, self.library.is_picking, self.has_left
        scopes, self.has_left = [], False
        for branch in branches:
            self.scope, self.library.is_picking = Scope(outer), was_picking or picks
            self.block(branch)
            scopes.append(self.scope)
        for scope in scopes:
            for name in scope.keys() - scope.own:
                outer.merge(name, blurred(scope[name]) if picks else scope[name])
        self.scope = outer
        self.library.is_picking = was_picking or (self.has_left and (picks or self.library.is_picking))
        self.has_left |= had_left

    def picks(self, test: ast.expr) -> bool:
        """Read a condition, and tell whether it picks among a loop's items."""
        if isinstance(test, ast.BoolOp):
            was_picking, picks = self.library.is_picking, False
            for value in test.values:
                picks |= self.picks(value)
                self.library.is_picking |= picks
            self.library.is_picking = was_picking
            return picks
        if isinstance(test, ast.UnaryOp):
            return self.picks(test.operand)
        return is_about_an_item(self.visit(test))

    def assign(self, target: ast.AST | None, term: Term, *, declare: bool = False) -> None:
        if isinstance(target, ast.Name):
            self.scope[target.id] = term
            if declare:
                self.scope.own.add(target.id)
        elif isinstance(target, ast.List | ast.Tuple):
            items = () if any(isinstance(e, ast.Starred) for e in target.elts) else term.items or ()
            for index, element in enumerate(target.elts):
                item = items[index] if index < len(items) else vague(UNKNOWN_NAME, term)
                self.assign(element, item, declare=declare)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, term, declare=declare)
        elif isinstance(target, ast.Dict):
            for key, value in zip(target.keys, target.values, strict=True):
                self.assign(value, self.member(term, known(self.visit(key).value)), declare=declare)
        elif isinstance(target, ast.Attribute | ast.Subscript):
            owner = self.visit(target.value)
            field = (
                target.attr if isinstance(target, ast.Attribute) else known(self.visit(target.slice).value)
            )
            if owner.name in _ENVIRONMENTS and field:
                self.library.environment[field], self.library.exported[field] = term.value, term
            elif owner.items is not None:
                self.assign(target.value, vague(UNKNOWN_NAME, owner, term))
            elif (
                isinstance(target.value, ast.Name) and owner.payload is None and len(owner.fields or ()) < 256
            ):
                fields = (owner.fields or {}) | {field or "": term}
                self.scope[target.value.id] = vague(target.value.id, owner, term, name=owner.name)._replace(
                    fields=fields
                )

    def member(self, owner: Term, key: str | None) -> Term:
        if owner.fields and key in owner.fields:
            return owner.fields[key]
        if owner.name in _ENVIRONMENTS and key not in ("get", "fetch", "copy"):
            return self.library.variable(key)
        if owner.items is not None and key and key.isdecimal() and len(key) < 9:
            item = owner.items[int(key)] if int(key) < len(owner.items) else NOTHING
            return vague(UNKNOWN_NAME, item) if any(piece.kind == "glob" for piece in item.value) else item
        if owner.name == "<path>" and key in ("parent", "name", "path") and self.language == "python":
            folder, last = split_path(owner.value)
            return {"parent": Term(folder, "<path>"), "name": Term(last), "path": Term(owner.value)}[key]
        if owner.name == "<path>" and key == "parents":
            folders = [owner]
            for _ in range(8):
                folders.append(self.member(folders[-1], "parent"))
            return sequence(folders[1:])
        if key in ("promises", "default", "posix") and self.language != "python":
            return owner
        name = f"{owner.name}.{key or UNKNOWN_NAME}"
        if owner.name in self.open_modules[:3]:
            name = key or ""
        return self.predefined.get(name) or vague(name.lstrip("."), owner, name=name)

    def each(self, collection: Term) -> Iterator[Term]:
        """The items of a loop. Once the budget is spent, one unknown stands for all that are left."""
        whole = Term(unread(collection.value))
        if collection.items is None:
            yield as_item(vague(UNKNOWN_NAME, whole))
        for item in collection.items or ():
            if self.steps_left < 0 and len(collection.items or ()) > 1:
                yield as_item(skipped(whole))
                return
            yield as_item(item)

    def elements(self, nodes: list[ast.expr]) -> list[Term]:
        terms: list[Term] = []
        for node in nodes:
            term = self.visit(node.value if isinstance(node, ast.Starred) else node)
            terms += spread([term]) if isinstance(node, ast.Starred) or self.language == "perl" else [term]
        return terms


def _predefined(language: str, context: Context, library: Library) -> dict[str, Term]:
    arguments = [Term(value) for value in context.argv]
    script = Term(library.rooted(literal(context.file)).value) if context.file else vague("the script")
    folder = Term(split_path(script.value)[0])
    if language == "python":
        argv = sequence([script, *arguments])
        constants = {"sys.executable": "python3", "os.sep": "/", "os.curdir": ".", "os.pardir": ".."}
        return {name: text(value) for name, value in constants.items()} | {
            "__file__": script,
            "sys.argv": argv,
        }
    if language in ("ruby", "perl"):
        names = {"__FILE__": script, "$0": script, "__dir__": folder, "$FindBin::Bin": folder}
        return names | dict.fromkeys(("ARGV", "@ARGV"), sequence(arguments))
    argv = sequence([text("node"), *([script] if context.file else []), *arguments])
    names = dict.fromkeys(("__filename", "import.meta.filename", "import.meta.url"), script)
    if context.file:
        names |= dict.fromkeys(("__dirname", "import.meta.dirname", "import.meta.dir"), folder)
    return names | {"process.argv": argv, "Bun.argv": argv, "Deno.args": sequence(arguments)}
