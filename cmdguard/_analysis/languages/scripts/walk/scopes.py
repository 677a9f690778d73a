"""What the names in a script stand for."""

from __future__ import annotations

import ast

from cmdguard._analysis.languages.scripts.syntax.nodes import Definition, Script
from cmdguard._analysis.languages.scripts.walk.choices import each_choice, either
from cmdguard._analysis.languages.scripts.walk.conditions import sure_items
from cmdguard._analysis.languages.scripts.walk.names import meanings
from cmdguard._analysis.languages.scripts.walk.predefined import predefined
from cmdguard._analysis.languages.scripts.walk.stores import Stores
from cmdguard._analysis.languages.scripts.walk.terms import (
    GIVEN,
    NOTHING,
    UNSURE,
    WRITTEN,
    Term,
    constant,
    doubted,
    part_of,
    sequence,
    split_path,
    spread,
    vague,
)
from cmdguard._analysis.languages.scripts.walk.writes import Writes
from cmdguard._analysis.scanners import Context
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.record import NamedTuple
from cmdguard._core.values import known, literal

_SPARE_STEPS_IN_A_FILE, _SPARE_STEPS_INLINE = 20_000, 100_000
_MAKE_VALUES = frozenset((ast.Constant, ast.JoinedStr, ast.BinOp, ast.Call))
_ENVIRONMENTS = ("os.environ", "process.env", "Bun.env", "ENV", "%ENV", "$_ENV", "$_SERVER")


class Scope:
    def __init__(self, outer: Scope | None = None, *, is_function: bool = False) -> None:
        self.outer = outer
        self.is_function = is_function
        self.names: dict[str, Term] = {}
        self.own: set[str] = set()  # Declared here, so that an outer name is hidden and not changed.
        self.shared: set[str] = set()  # `global` and `nonlocal`.

    def find(self, name: str) -> Term | None:
        scope: Scope | None = self
        while scope is not None and name not in scope.names:
            scope = scope.outer
        return None if scope is None else scope.names[name]

    def function(self) -> Scope:
        return self if self.is_function or self.outer is None else self.outer.function()

    def changes(self) -> dict[str, Term]:
        """What was assigned here to the names of outer scopes."""
        return {name: term for name, term in self.names.items() if name not in self.own}


class Function(NamedTuple):
    node: Definition
    closure: Scope

    @property
    def name(self) -> str:
        return "" if isinstance(self.node, ast.Lambda) else self.node.name


class Names:
    def __init__(self, language: str, context: Context, script: Script, size: int) -> None:
        self.language = language
        self.library = Stores(language, context)
        self.meanings = meanings(language)
        self.scope = Scope()
        self.steps_left = (_SPARE_STEPS_IN_A_FILE if context.file else _SPARE_STEPS_INLINE) + size // 2
        self.open_modules = ["builtins", "globalThis", "global"]  # Their names need no prefix.
        path = Term(self.library.rooted(literal(context.file)).value) if context.file else vague("the script")
        self.predefined = predefined(language, context, path)
        self.span = script.span
        self.writes = Writes(script.body, language)
        self.changed: dict[int, object] = {}  # Lists and objects that were changed, maybe by another name.
        self.is_deferred = False  # In a function that runs at some other time than it is read.

    def visit(self, node: ast.AST | None) -> Term:
        if node is None:
            return NOTHING
        self.steps_left -= 1
        term: Term = getattr(self, f"on_{type(node).__name__}", self.on_Other)(node) or NOTHING
        if type(node) in _MAKE_VALUES:
            self.library.made.append((self.library.folder, term))
        return term

    def on_Other(self, node: ast.AST) -> Term:
        return vague(UNKNOWN_NAME, *[self.visit(child) for child in ast.iter_child_nodes(node)])

    def lookup(self, name: str) -> Term:
        term = self.scope.find(name) or self.predefined.get(name)
        if term is None:
            names = (f"{module}.{name}" for module in self.open_modules[3:])
            return vague(name, name=next((one for one in names if one in self.meanings), name))
        if name in self.writes.shared or (self.is_deferred and name in self.writes.repeated):
            return doubted(term)
        return self.current(term)

    def current(self, term: Term) -> Term:
        return doubted(term) if id(term.fields or term.items) in self.changed else term

    def note_change(self, term: Term) -> None:
        for one in each_choice(term):
            if one.fields or one.items or (one.items is not None and one.certainty == GIVEN):
                self.changed[id(one.fields or one.items)] = one

    def stored(self, term: Term) -> Term:
        """Code that we do not read may change a list, and in Perl and PHP any variable that it is passed."""
        if term.choices:
            return term._replace(choices=tuple(map(self.stored, term.choices)))
        may_change = term.items is not None or self.language in ("perl", "php")
        return term._replace(certainty=UNSURE) if may_change and term.certainty == WRITTEN else term

    def assign(self, target: ast.AST | None, term: Term, owner: Scope | None = None) -> None:
        """With an owner, the names are declared in that scope."""
        if isinstance(target, ast.Name):
            self.scope.names[target.id] = self.stored(term)
            if owner:
                owner.own.add(target.id)
        elif isinstance(target, ast.List | ast.Tuple):
            self.unpack(target.elts, term, owner)
        elif isinstance(target, ast.Dict):
            for key, value in zip(target.keys, target.values, strict=True):
                self.assign(value, self.member(term, known(self.visit(key).value)), owner)
        elif isinstance(target, ast.BoolOp):  # A pattern's default.
            default = self.visit(target.values[-1])
            is_given = known(term.value) is not None
            chosen = term if is_given else default if term.name == "<none>" else either([term, default])
            self.assign(target.values[0], chosen if term.certainty > UNSURE else doubted(chosen), owner)
        elif isinstance(target, ast.Attribute):
            self.assign_member(target.value, target.attr, term)
        elif isinstance(target, ast.Subscript):
            self.assign_member(target.value, known(self.visit(target.slice).value), term)

    def unpack(self, targets: list[ast.expr], term: Term, owner: Scope | None) -> None:
        is_placed = not any(isinstance(target, ast.Starred) for target in targets[:-1])
        for index, target in enumerate(targets):
            parts = []
            for whole in each_choice(term):
                items = [part_of(whole, item) for item in whole.items or ()] if is_placed else []
                if isinstance(target, ast.Starred) and items:
                    parts.append(sequence(items[index:], whole.certainty))
                elif index < len(items):
                    parts.append(items[index])
                elif is_placed and sure_items(whole) is not None and not isinstance(target, ast.Starred):
                    parts.append(constant(None, GIVEN))
                else:
                    parts.append(vague(UNKNOWN_NAME, whole))
            self.assign(target.value if isinstance(target, ast.Starred) else target, either(parts), owner)

    def assign_member(self, holder: ast.expr, field: str | None, term: Term) -> None:
        whole = self.lookup(holder.id) if isinstance(holder, ast.Name) else self.visit(holder)
        if f"{whole.name}.{field}" in self.predefined:
            self.predefined[f"{whole.name}.{field}"] = doubted(term)
        elif whole.name in _ENVIRONMENTS and field:
            self.library.environment[field], self.library.exported[field] = term.value, term
        elif whole.items is not None:
            self.note_change(whole)
            self.assign(holder, vague(UNKNOWN_NAME, whole, term))
        else:
            self.note_change(whole)
            if isinstance(holder, ast.Name) and whole.payload is None and len(whole.fields or ()) < 256:
                fields = (whole.fields or {}) | {field or "": term}
                changed = vague(holder.id, whole, term, name=whole.name)._replace(fields=fields)
                self.scope.names[holder.id] = (
                    changed if field and whole.certainty >= UNSURE else doubted(changed)
                )

    def member(self, owner: Term, key: str | None) -> Term:
        if owner.choices:
            return either(self.member(choice, key) for choice in owner.choices)
        if owner.fields and key in owner.fields:
            return self.current(part_of(owner, owner.fields[key]))
        name = f"{owner.name}.{key or UNKNOWN_NAME}"
        if name in self.predefined:
            return self.current(self.predefined[name])
        if owner.name in _ENVIRONMENTS and key not in ("get", "fetch", "copy"):
            return self.library.variable(key)
        if owner.items is not None and key and key.isdecimal() and len(key) < 9:
            if int(key) >= len(owner.items):
                return constant(None, GIVEN) if owner.certainty > UNSURE else NOTHING
            item = part_of(owner, owner.items[int(key)])
            return vague(UNKNOWN_NAME, item) if any(piece.kind == "glob" for piece in item.value) else item
        if key == "length" and (items := sure_items(owner)) is not None:
            return constant(len(items), owner.certainty)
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
        if owner.name in self.open_modules[:3]:
            name = key or ""
        return vague(name.lstrip("."), owner, name=name)

    def elements(self, nodes: list[ast.expr]) -> tuple[list[Term], bool]:
        """The items of a list or the arguments of a call, and whether their number is sure."""
        terms: list[Term] = []
        is_sure = True
        for node in nodes:
            term = self.visit(node.value if isinstance(node, ast.Starred) else node)
            is_spread = isinstance(node, ast.Starred) or self.language == "perl"
            terms += spread([term]) if is_spread else [term]
            is_sure &= not is_spread or term.certainty > UNSURE
        return terms, is_sure
