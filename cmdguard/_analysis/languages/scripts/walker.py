"""One pass over a script's syntax tree, which keeps track of simple names and hands calls to the library.

Loops over known lists and calls of local functions are followed while a budget of steps lasts; after that
each is read once, with unknown values. If a step then hangs on such a value, the scan says that it was cut
short.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce

from cmdguard._analysis.engine import flow
from cmdguard._analysis.engine.context import Found
from cmdguard._analysis.languages.scripts.conditions import (
    PathTest,
    absent_if,
    answer,
    compare,
    is_about_an_item,
    is_plain,
    plain,
    sure_items,
    truth,
)
from cmdguard._analysis.languages.scripts.jobs import runaway_job
from cmdguard._analysis.languages.scripts.library import Library, LibraryCall
from cmdguard._analysis.languages.scripts.meanings import meanings
from cmdguard._analysis.languages.scripts.scopes import (
    CHANGING,
    GROWING,
    Function,
    Namespace,
    Writes,
    is_local_in_ruby,
    keeps_its_names,
    predefined,
    written_in,
)
from cmdguard._analysis.languages.scripts.syntax.nodes import (
    Block,
    Coalesce,
    Definition,
    Label,
    Other,
    Script,
    chain,
)
from cmdguard._analysis.languages.scripts.terms import (
    GIVEN,
    NOTHING,
    UNSURE,
    WRITTEN,
    Term,
    across,
    as_item,
    blurred,
    concatenate,
    constant,
    doubted,
    each_choice,
    either,
    halves_of,
    joined_path,
    longest,
    members,
    part_of,
    sequence,
    skipped,
    spread,
    texts_of,
    unread,
    vague,
    widened,
)
from cmdguard._analysis.scanners import Surroundings
from cmdguard._analysis.steps import StepCounter
from cmdguard._core.limits import MAX_SCAN_STEPS, MAX_SCAN_STEPS_IN_A_FILE
from cmdguard._core.model import UNKNOWN_NAME, Operation
from cmdguard._core.record import TYPE_CHECKING, NamedTuple
from cmdguard._core.values import Value, is_certain, known, literal, shown, traits_of

if TYPE_CHECKING:
    from cmdguard._analysis.languages.scripts.argument_parsers import ParserModel

_MAKE_VALUES = frozenset((ast.Constant, ast.JoinedStr, ast.BinOp, ast.Call))
_ENVIRONMENTS = ("os.environ", "process.env", "Bun.env", "ENV", "%ENV", "$_ENV", "$_SERVER")
# How much a path has left.
_GOES_ON, _LEFT_LOOP, _LEFT_FUNCTION, _LEFT_PROCESS = range(4)
_MOST_NESTED_CALLS = 12
# The language or a test runner calls these without naming them.
_HOOKS = ("__", "constructor", "initialize")
_TESTS = ("test", "setUp", "tearDown", "setup", "teardown")
# Any other decorator may hand its function to a framework.
_INERT_DECORATORS = """staticmethod classmethod property setter cached_property cache lru_cache wraps
    contextmanager asynccontextmanager abstractmethod overload override""".split()
_LOOPS = ("forEach", "map", "flatMap", "each", "each_with_index")
_PARTS = "get group search match findall splitlines readline hexdigest digest len".split()
_TAKE_OPTIONS = ("parse!", "order!", "permute!", "GetOptions", "getopts", "getopt")  # Out of `ARGV`.
_CALL_BY_NAME = {
    "python": ("Fire",),
    "ruby": ("send", "public_send"),
    "php": ("call_user_func", "call_user_func_array"),
}
_CALL_BACK = ("then", "run_sync", "to_thread", "sync_to_async")  # They call a library function too.


class Branch(NamedTuple):
    changes: dict[str, Term]
    end: int = _GOES_ON
    result: Term = NOTHING
    found: Found | None = None  # None where it has learnt nothing.


_UNTAKEN = Branch({})


def walk(language: str, context: Surroundings, script: Script, size: int) -> Library:
    walker = Walker(language, context, script, size)
    walker.block(script.body)
    walker.finish()
    return walker.library


class Walker:
    def __init__(self, language: str, context: Surroundings, script: Script, size: int) -> None:
        self.language = language
        self.library = Library(language, context)
        self.meanings = meanings(language)
        self.scope = Namespace()
        spare = MAX_SCAN_STEPS_IN_A_FILE if context.file else MAX_SCAN_STEPS
        self.work = StepCounter(spare + size // 2, f"of {language} code")
        self.rereading = StepCounter(spare, "of loops")  # Their later rounds take nothing from what follows.
        self.open_modules = ["builtins", "globalThis", "global"]  # Their names need no prefix.
        path = Term(self.library.rooted(literal(context.file)).value) if context.file else vague("the script")
        self.predefined = predefined(language, context, path)
        self.span = script.span
        self.writes = Writes(script.body, language)
        self.changed: dict[int, object] = {}  # Lists and objects that were changed, maybe by another name.
        self.is_deferred = False  # In a function that runs at some other time than it is read.
        # Branches and loops.
        self.is_whole = script.error is None  # What did not parse may change anything.
        self.end = _GOES_ON
        self.has_left = False  # Some path has met a `continue` or the like.
        self.ruled_out = 0  # How often code was passed over.
        self.returned: list[Term] = []
        self.forks = 0  # How many other paths there are beside this one.
        self.rounds = 0  # How many loops are around.
        self.loop: Namespace | None = None  # The scope around what a `break` leaves.
        self.breaks: list[Branch] = []
        self.loop_writes: dict[ast.AST, set[str]] = {}
        # Functions.
        self.waiting: dict[str, list[Function]] = {}  # By the name that would call them, or ".method".
        self.heard = {""}
        self.methods: dict[str, Function] = {}  # By "Class.name".
        self.handed_on: list[Function] = []
        self.commands: list[tuple[set[str], Function]] = []  # click's and Typer's, with their names.
        self.entered: set[Definition] = set()
        self.read_whole: set[Definition] = set()  # No branch of them was ruled out by their arguments.
        self.acting: set[Definition] = set()  # Those in which a step hung on a value.
        self.put_off: list[tuple[Function, list[Term], dict[str, Term]]] = []  # Calls nested too deep.
        self.calling: list[Definition] = []
        self.recursive: set[Definition] = set()
        self.enclosing_class: tuple[ast.ClassDef, Namespace] | None = None
        self.parsers: list[ParserModel] = []

    def visit(self, node: ast.AST | None) -> Term:
        if node is None:
            return NOTHING
        self.work.steps += 1
        term: Term = getattr(self, f"on_{type(node).__name__}", self.on_Other)(node) or NOTHING
        if type(node) in _MAKE_VALUES:
            self.library.made.append((self.library.folder, term))
        return term

    # Names, and what they stand for.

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

    def assign(self, target: ast.AST | None, term: Term, owner: Namespace | None = None) -> None:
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

    def unpack(self, targets: list[ast.expr], term: Term, owner: Namespace | None) -> None:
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
            folder, last = halves_of(owner.value)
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

    # Branches. Each that is not ruled out is read, and the names are joined where they meet.

    def holds(self, test: Term) -> bool | None:
        return truth(test, self.language) if self.is_whole else None

    def leave(self, end: int) -> None:
        self.end = end if self.is_whole else _GOES_ON

    def block(self, body: Sequence[ast.stmt]) -> Term:
        if self.language != "python":  # Elsewhere a function is known before its place.
            for statement in body:
                is_class = isinstance(statement, ast.ClassDef) and self.language == "php"
                if is_class or (isinstance(statement, ast.FunctionDef) and statement.name):
                    self.visit(statement)
        term = NOTHING
        for statement in body:
            if isinstance(statement, Label):
                self.end = _GOES_ON
            if self.end:
                self.ruled_out += 1
            else:
                term = self.visit(statement)
        return term

    def branch(self, body: Sequence[ast.stmt], found: Found | None = None) -> Branch:
        """Read code without yet taking on what it changes."""
        outer, self.scope = self.scope, Namespace(self.scope)
        before, self.library.found = self.library.found, found or self.library.found
        result = self.block(body)
        path = Branch(self.scope.changes(), self.end, result, self.library.found)
        self.scope, self.end, self.library.found = outer, _GOES_ON, before
        return path

    def join(self, paths: Sequence[Branch], *, is_loop: bool = False) -> Term:
        """Go on from the end of any of the paths."""
        if len(paths) == 1:
            self.scope.names |= paths[0].changes
            self.end, self.library.found = paths[0].end, paths[0].found or self.library.found
            return paths[0].result
        going = [path for path in paths if not path.end]
        self.end = min(path.end for path in paths)
        self.library.found = reduce(
            Found.merged, [path.found or self.library.found for path in going or paths]
        )
        values: dict[str, list[Term]] = {}
        for path in going or paths:
            for label, term in path.changes.items():
                values.setdefault(label, []).append(term)
        counts = {label: len(terms) for label, terms in values.items()}
        for path in paths:
            if going and path.end:  # What a function changes for others outlives its `return`.
                for label in path.changes.keys() & self.writes.shared:
                    values.setdefault(label, []).append(path.changes[label])
        for label, terms in values.items():
            if counts.get(label, 0) < len(going or paths):
                before = self.scope.find(label) or self.predefined.get(label)
                terms[:0] = [before] if before else [] if self.language == "python" else [NOTHING]
            # A list that a loop fills is taken whole, and not as each of its beginnings.
            grows = (
                (is_loop or self.rounds) and len(terms) > 1 and all(one.items is not None for one in terms)
            )
            self.scope.names[label] = longest(terms) if grows else either(terms)
        return either(path.result for path in going)

    def fork(self, bodies: Sequence[tuple[Sequence[ast.stmt], Found]], picks: bool) -> list[Branch]:
        """One of the bodies runs, behind its guards. With `picks`, which one depends on a loop's item."""
        was_picking, had_left = self.library.is_picking, self.has_left
        paths, self.has_left = [], False
        self.forks += len(bodies) - 1
        for body, found in bodies:
            self.library.is_picking = was_picking or picks
            path = self.branch(body, found) if body else _UNTAKEN._replace(found=found)
            if picks and body:
                changes = {label: blurred(term) for label, term in path.changes.items()}
                path = path._replace(changes=changes, result=blurred(path.result))
            paths.append(path)
        self.library.is_picking = was_picking or (self.has_left and (picks or self.library.is_picking))
        self.has_left |= had_left
        self.forks -= len(bodies) - 1
        return paths

    def perhaps(self, body: Sequence[ast.stmt], *, picks: bool = False, found: Found | None = None) -> Term:
        """Read code that may not be reached, and give its value where it is."""
        paths = self.fork([(body, found or self.library.found), ([], self.library.found)], picks)
        self.join(paths)
        return NOTHING if paths[0].end else paths[0].result

    def on_Other(self, node: ast.AST) -> Term:
        terms = []
        for child in ast.iter_child_nodes(node):
            terms.append(self.visit(child))
            self.end = _GOES_ON
        return vague(UNKNOWN_NAME, *terms)

    def on_Block(self, node: Block) -> Term:
        return self.block(node.body)

    def on_Return(self, node: ast.Return) -> None:
        self.returned.append(self.visit(node.value))
        self.has_left = True
        self.leave(_LEFT_FUNCTION)

    def on_Raise(self, node: ast.Raise) -> None:
        self.visit(node.exc)
        self.leave(_LEFT_PROCESS)

    def on_If(self, node: ast.If) -> Term:
        bodies: list[tuple[Sequence[ast.stmt], Found]] = []
        rest: list[ast.stmt] = [node]
        picks, found = False, self.library.found
        while len(rest) == 1 and isinstance(arm := rest[0], ast.If):
            test, self.end = self.visit(arm.test), _GOES_ON
            holds, rest = self.holds(test), arm.orelse
            if holds is None:
                picks |= is_about_an_item(test)
                bodies.append((arm.body, _after(found, test, True)))
                found = _after(found, test, False)
            elif rest if holds else arm.body:
                self.ruled_out += 1
            if holds:
                rest = arm.body
                break
        return self.join(self.fork([*bodies, (rest, found)], picks))

    def on_IfExp(self, node: ast.IfExp) -> Term:
        return self.on_If(ast.If(node.test, [ast.Expr(node.body)], [ast.Expr(node.orelse)]))

    def on_BoolOp(self, node: ast.BoolOp) -> Term:
        decisive, picks, is_given = isinstance(node.op, ast.Or), False, False
        open_: list[Term] = []  # The operands that may be the result.
        found = self.library.found
        for operand in node.values:
            term = (
                self.perhaps([ast.Expr(operand)], picks=picks, found=found) if open_ else self.visit(operand)
            )
            found = _after(found, term, not decisive)
            holds = self.holds(term)
            if isinstance(node.op, Coalesce):
                holds = term.name != "<none>" if is_plain(term) and self.is_whole else None
            if holds is decisive or operand is node.values[-1]:
                self.ruled_out += operand is not node.values[-1]
                break
            if holds is None:
                picks |= is_about_an_item(term)
                open_.append(term)
            is_given |= term.certainty == GIVEN
        if not open_ or (holds is False and not decisive):
            return term._replace(certainty=GIVEN) if is_given and is_plain(term) else term
        if not decisive:
            both = vague(UNKNOWN_NAME, *[one for one in (*open_, term) if _tells_of_its_item(one)])
            absent = [path for one in (*open_, term) for path in absent_if(one, True)]
            return both._replace(payload=PathTest(absent_if_true=tuple(absent))) if absent else both
        return open_[0] if known(open_[0].value) else either([*open_, term])

    def on_Match(self, node: ast.Match) -> Term:
        self.scope.names["<subject>"] = self.visit(node.subject)
        arms = [(_matches(case), case.body) for case in node.cases]
        for case in node.cases:
            for part in ast.walk(case.pattern):
                if isinstance(part, ast.MatchAs | ast.MatchStar) and part.name:
                    self.scope.names[part.name] = vague(part.name)
        return self.visit(chain(arms, []))

    # Loops, and what else may be left midway: `switch` and `try`.

    def enclosed(self, body: Sequence[ast.stmt], *, may_not_run: bool = False) -> bool:
        """Read what a `break` leaves, and tell whether one does."""
        saved, self.loop, self.breaks = (self.loop, self.breaks), self.scope, []
        last = self.branch(body)
        paths = self.breaks + ([] if last.end == _LEFT_LOOP and self.breaks else [last])
        has_breaks, (self.loop, self.breaks) = bool(self.breaks), saved
        self.join([*paths, _UNTAKEN] if may_not_run else paths, is_loop=may_not_run)
        self.end = _GOES_ON if self.end == _LEFT_LOOP else self.end
        return has_breaks

    def on_Enclosure(self, node: Block) -> None:
        self.enclosed(node.body)

    def on_Break(self, node: ast.AST) -> None:
        changes: dict[str, Term] = {}
        scope = self.scope
        while self.loop and scope is not self.loop and scope.outer:
            changes = {label: term for label, term in changes.items() if label not in scope.own}
            changes, scope = scope.changes() | changes, scope.outer
        self.work.steps += len(changes) // 8
        self.breaks.append(
            Branch({k: blurred(v) for k, v in changes.items()} if self.library.is_picking else changes)
        )
        self.has_left = True
        self.leave(_LEFT_LOOP)

    on_Continue = on_Break

    def doubt_writes(self, node: ast.AST) -> None:
        """A loop's body is not read for every round, so no condition may rest on what the others change."""
        if node not in self.loop_writes:
            self.loop_writes[node] = written_in([node])
        for label in self.loop_writes[node]:
            if term := self.scope.find(label) or self.predefined.get(label):
                self.scope.names[label] = doubted(term)

    def round(self, body: Sequence[ast.stmt], *, may_not_run: bool) -> bool:
        saved = self.library.is_picking, self.has_left
        self.rounds += 1
        self.work.steps += 2
        has_breaks = self.enclosed(body, may_not_run=may_not_run)
        self.rounds -= 1
        self.library.is_picking, self.has_left = saved
        return has_breaks

    def repeat(self, node: ast.AST, one_round: Callable[[], object]) -> None:
        """Read a loop's body again while that gives new texts to the names that it started with."""
        self.doubt_writes(node)
        first = len(self.library.steps)
        labels = [label for label in self.loop_writes[node] if self.scope.find(label)]
        work, later = self.work, list[int]()

        def go_round(_: dict[str, Term]) -> tuple[dict[str, Term] | None, bool]:
            self.doubt_writes(node)
            one_round()
            later.append(len(self.library.steps))
            self.work = self.rereading
            return None if self.end or work.is_spent or self.rereading.is_spent else held(), False

        def held() -> dict[str, Term]:
            return {label: self.scope.find(label) or NOTHING for label in labels}

        def widen(names: dict[str, Term], earlier: dict[str, Term]) -> dict[str, Term]:
            self.scope.names |= {label: widened(term, earlier[label]) for label, term in names.items()}
            return held()

        def differs(names: dict[str, Term], earlier: dict[str, Term]) -> bool:
            return any(texts_of(term) != texts_of(earlier[label]) for label, term in names.items())

        flow.repeat(held(), go_round, lambda _, end: end, widen, differs)
        self.work = work
        self.library.retaken.update(range(later[0], later[-1]))
        self.library.may_repeat_from(first)

    def on_While(self, node: ast.While) -> None:
        if job := runaway_job(node, self.language):
            call = LibraryCall("", [], {}, self.span(job))
            self.library.emit(call, Operation("machine.fork-bomb", "a loop"))
        self.repeat(node, lambda: self.round([ast.If(node.test, node.body, [])], may_not_run=True))
        self.perhaps(node.orelse)

    def on_For(self, node: ast.For) -> None:
        collection = self.visit(node.iter)
        is_exact = collection.items is not None and collection.certainty > UNSURE
        first = len(self.library.steps)

        def take(item: Term, may_not_run: bool) -> bool:
            self.assign(node.target, item)
            return self.round(node.body, may_not_run=may_not_run)

        for count, item in enumerate(self.each(collection)):
            is_exact &= not self.work.is_spent
            if is_exact:
                is_exact = not take(item, False)
            elif is_certain(item.value):
                self.doubt_writes(node)
                take(item, True)
            else:  # It may stand for any number of items.
                self.repeat(node, partial(take, item, True))
            if count:
                self.library.may_repeat_from(first)
            if self.end:
                return
        self.perhaps(node.orelse)

    on_AsyncFor = on_For

    def each(self, collection: Term) -> Iterator[Term]:
        """The items of a loop. Once the budget is spent, one unknown stands for all that are left."""
        for one in each_choice(collection):
            whole = Term(unread(one.value))
            if one.items is None:
                yield as_item(vague(UNKNOWN_NAME, whole))
            for item in members(one):
                if self.work.is_spent and len(one.items or ()) > 1:
                    yield as_item(skipped(whole))
                    return
                yield as_item(item)

    def on_Try(self, node: ast.Try) -> Term:
        found, done = self.library.found, self.branch(node.body + node.orelse)
        # A handler starts from any point in the body.
        outer, self.scope = self.scope, Namespace(self.scope)
        self.join([Branch(done.changes), _UNTAKEN], is_loop=True)
        midway = self.scope.names = {label: doubted(term) for label, term in self.scope.names.items()}
        handled = self.fork(
            [(body, self.library.found) for body in ([], *[h.body for h in node.handlers])], False
        )[1:]
        self.scope = outer
        result = self.join([done, *[path._replace(changes=midway | path.changes) for path in handled]])
        if node.finalbody:
            end, self.end = self.end, _GOES_ON
            self.doubt_writes(node)
            self.library.found = self.library.found.merged(found)
            self.block(node.finalbody)
            self.end = self.end or end
        return result

    on_TryStar = on_Try

    # The script's own functions. One is read where it is called or, if it is only handed on, at the end.

    def hear(self, name: str) -> None:
        self.heard.add(name)
        self.handed_on += self.waiting.pop(name, ())

    def wait_for(self, name: str, function: Function) -> None:
        if name in self.heard:
            self.handed_on.append(function)
        else:
            self.waiting.setdefault(name, []).append(function)

    def hear_any(self, word: Term) -> None:
        """A function or method that is called by a string. If that is unknown, it may be any."""
        for one in each_choice(word):
            name = known(one.value)
            for key in [*self.waiting] if name is None else (name, "." + name):
                self.hear(key)

    def bound(self, function: Function, receiver: Term, args: list[Term]) -> list[Term]:
        """The arguments of a method, with Python's `self`."""
        is_static = "staticmethod" in map(_last_name, getattr(function.node, "decorator_list", ()))
        return [receiver, *args] if self.language == "python" and not is_static else args

    def hand_on(self, term: Term) -> Term:
        """The term is handed on, and so may any function in it be called."""
        for one in each_choice(term):
            parts = one.fields.values() if one.fields and not one.name else ()
            self.handed_on += [part.payload for part in (one, *parts) if isinstance(part.payload, Function)]
        return term

    def finish(self) -> None:
        for model in self.parsers:
            if not (model.is_known and model.was_used):
                for term in model.held:
                    self.hand_on(term)
        words = {known(word) for word in self.library.context.argv}
        chosen = [function for names, function in self.commands if names & words]
        if None in words or not (chosen or "--help" in words):
            chosen = [function for _, function in self.commands]
        self.handed_on += chosen
        self.is_deferred, self.library.found = True, self.library.found._replace(succeeded=())
        while self.put_off or self.handed_on:
            self.end = _GOES_ON
            if self.put_off:
                self.enter(*self.put_off.pop())
            elif (function := self.handed_on.pop()).node not in self.read_whole:
                self.read_whole.add(function.node)
                self.entered.discard(function.node)
                self.enter(function, [], {})

    def enter(
        self, function: Function, args: list[Term], keywords: dict[str, Term], is_exact: bool = False
    ) -> Term:
        """Read a function's body. With `is_exact`, what is not among these arguments was not passed."""
        node, closure = function
        if node in self.calling:
            self.recursive.add(node)
            self.handed_on.append(function)
            return vague(UNKNOWN_NAME, *args)
        if self.work.is_spent and node in self.entered:
            self.library.is_cut_short |= node in self.acting
            self.handed_on.append(function)
            return skipped(*args)
        if len(self.calling) > _MOST_NESTED_CALLS:
            self.put_off.append((function, args, keywords))
            return skipped(*args)
        uses, ruled_out = self.library.uses, self.ruled_out
        found, first_step = self.library.found, len(self.library.steps)
        self.entered.add(node)
        self.calling.append(node)
        saved = self.scope, self.returned, self.library.is_picking, self.has_left, self.loop, self.breaks
        self.scope, self.returned, self.loop, self.breaks = Namespace(closure, is_function=True), [], None, []
        end, self.end = self.end, _GOES_ON
        self.bind(node.args, args, keywords, is_exact)
        last = self.block(node.body) if isinstance(node.body, list) else self.visit(node.body)
        has_value = self.language in ("ruby", "perl") or isinstance(node, ast.Lambda)
        results = self.returned if self.end else [*self.returned, last if has_value else NOTHING]
        # A generator or coroutine does not run when it is called, and in JavaScript any function may be one.
        ends_all = self.end == _LEFT_PROCESS and not self.returned and is_exact and not self.breaks
        self.end = _LEFT_PROCESS if ends_all and self.language != "javascript" and not _is_lazy(node) else end
        is_definite = is_exact and not (self.forks or self.rounds or self.is_deferred or self.returned[1:])
        for name, term in self.outer_changes(node).items():
            if (before := closure.find(name)) or name in self.scope.shared:
                closure.names[name] = (
                    term if is_definite or term.items is not None else either([before or NOTHING, term])
                )
        self.scope, self.returned, self.library.is_picking, self.has_left, self.loop, self.breaks = saved
        self.calling.pop()
        self.library.found = found
        if node in self.recursive or not is_exact:
            self.library.may_repeat_from(first_step)
        if self.library.uses > uses:
            self.acting.add(node)
        if self.ruled_out == ruled_out:
            self.read_whole.add(node)
        return either(results)

    def bind(self, spec: ast.arguments, args: list[Term], keywords: dict[str, Term], is_exact: bool) -> None:
        names = [arg.arg for arg in spec.posonlyargs + spec.args]
        given = dict(zip(names, args, strict=False)) | keywords
        defaults: dict[str, ast.expr | None] = dict(zip(names[::-1], spec.defaults[::-1], strict=False))
        defaults |= {arg.arg: default for arg, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True)}
        for name in names + [arg.arg for arg in (*spec.kwonlyargs, spec.kwarg) if arg]:
            term = given.get(name)
            is_absent = term is None or (term.name == "<none>" and self.language == "javascript")
            if is_absent and defaults.get(name):
                term = self.visit(defaults[name]) if is_exact else None
            self.scope.names[name] = self.stored(term) if term else vague(name)
        if spec.vararg:
            self.scope.names[spec.vararg.arg] = sequence(args[len(names) :]) if is_exact or args else vague()
        self.scope.own.update(self.scope.names)

    def outer_changes(self, node: Definition) -> dict[str, Term]:
        changes = self.scope.changes()
        if not keeps_its_names(node, self.language):
            return changes
        if self.language == "ruby":
            return {name: term for name, term in changes.items() if not is_local_in_ruby(name)}
        return {name: term for name, term in changes.items() if name in self.scope.shared}

    def on_Global(self, node: ast.Global) -> None:
        self.scope.function().shared.update(node.names)

    on_Nonlocal = on_Global

    def on_Lambda(self, node: Definition) -> Term:
        return vague(name="<function>")._replace(payload=Function(node, self.scope))

    def on_FunctionDef(self, node: ast.FunctionDef) -> Term:
        term, function = self.on_Lambda(node), Function(node, self.scope)
        if not node.name:
            return term
        owner, scope = self.enclosing_class or (None, None)
        owner = owner if scope is self.scope else None
        if owner is None or self.language in ("python", "ruby"):
            self.scope.names[node.name] = term
        decorators = [one for one in node.decorator_list if _last_name(one) not in _INERT_DECORATORS]
        if command := next((one for one in decorators if _is_subcommand(one)), None):
            self.commands.append((_command_names(command, node.name), function))
        elif decorators or (owner and owner.bases and node.name.startswith(_TESTS)):
            self.handed_on.append(function)
        elif owner and (node.name.startswith(_HOOKS) or (owner.bases and node.name == "run")):
            self.wait_for(owner.name, function)
        elif node.name in ("__end__", "DESTROY"):
            self.handed_on.append(function)
        elif node.name.startswith(_TESTS):
            self.wait_for("pytest", function)
        self.wait_for("." + node.name if owner else node.name, function)
        if owner and not decorators:
            self.methods[f"{owner.name}.{node.name}"] = function
        return term

    on_AsyncFunctionDef = on_FunctionDef

    def on_ClassDef(self, node: ast.ClassDef) -> Term:
        for base in (*node.bases, *node.decorator_list):
            self.visit(base)
        outer, self.scope = self.scope, Namespace(self.scope)
        saved, self.enclosing_class = self.enclosing_class, (node, self.scope)
        self.block(node.body)
        inner, fields = self.scope, dict(self.scope.names)
        if self.language == "python":  # Methods do not see the names of their class.
            self.scope.names, fields = {}, {}
        self.scope, self.enclosing_class = outer, saved
        outer.names[node.name] = vague(node.name, name=node.name)._replace(fields=fields or None)
        if self.language == "php":
            inner.names["self"] = inner.names["static"] = outer.names[node.name]
        return outer.names[node.name]

    # Calls. Those of its own functions are followed, and the rest go to the library.

    def peek(self, node: ast.expr | None) -> Term:
        """A value that is only looked at, so that no function in it is taken to be called."""
        if isinstance(node, ast.Name):
            term = self.lookup(node.id)
            if not isinstance(term.payload, Function):
                self.hear(node.id.rpartition("::")[2])
                self.hear("." + node.id if self.language == "ruby" else "")
            return term
        if isinstance(node, ast.Subscript):
            return self.item_of(node)
        if isinstance(node, ast.Dict):
            return self.table(node)
        return self.visit(node)

    def table(self, node: ast.Dict) -> Term:
        fields: dict[str, Term] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            name, term = known(self.visit(key).value), self.peek(value)
            if name is None or not isinstance(term.payload, Function):
                self.hand_on(term)
            elif self.language != "python":  # It may be called through `this`.
                self.wait_for("." + name, term.payload)
            fields |= term.fields if key is None and term.fields is not None else {name or "": term}
        table = vague(UNKNOWN_NAME, *fields.values())._replace(fields=fields)
        return doubted(table) if "" in fields else table

    def field_of(self, owner: Term, key: str | None) -> Term:
        """A member, which may be a method of any of the script's classes."""
        if not owner.fields or key not in owner.fields:
            self.hand_on(owner)
            self.hear(f".{key}")
            self.hear(key or "" if self.language in ("ruby", "perl") else "")
        return self.member(owner, key)

    def receiver(self, node: ast.expr) -> Term:
        """As `peek`, but in Ruby a name alone may be a call."""
        return self.visit(node) if self.language == "ruby" else self.peek(node)

    def on_Call(self, node: ast.Call) -> Term:
        receiver, method = None, ""
        if isinstance(node.func, ast.Attribute):
            receiver, method = self.receiver(node.func.value), node.func.attr
            if method == "get" and receiver.fields and node.args and not receiver.name:
                key, *default = self.elements(node.args)[0] or [NOTHING]
                return either([self.entry(receiver, key), *default[:1]])
            is_own = f"{receiver.name}.{method}" in self.methods
            function = self.member(receiver, method) if is_own else self.field_of(receiver, method)
            is_property = not any(one.name.endswith((method, "<function>")) for one in each_choice(function))
            if is_property and not node.args and self.language in ("ruby", "perl"):
                return function
        else:
            function = self.peek(node.func)
        args, is_exact = self.elements(node.args)
        read = self.peek if method == "set_defaults" and function.name.startswith("<parser>") else self.visit
        keywords = {keyword.arg or "": read(keyword.value) for keyword in node.keywords}
        call = LibraryCall(function.name, args, keywords, self.span(node))
        if function.name.startswith(("argparse.ArgumentParser", "<parser>")):
            return self.use_parser(receiver, method, call)
        is_exact = (is_exact or self.language == "perl") and "" not in keywords
        if isinstance(function.payload, Function):
            return self.enter(function.payload, [*map(self.hand_on, args)], keywords, is_exact)
        if receiver is not None and (own := self.methods.get(function.name)):
            return self.enter(own, self.bound(own, receiver, [*map(self.hand_on, args)]), keywords, is_exact)
        return self.call_library(node, function, call, receiver)

    def call_library(self, node: ast.Call, function: Term, call: LibraryCall, receiver: Term | None) -> Term:
        args, keywords, last = call.args, call.options, function.name.rpartition(".")[2]
        method = node.func.attr if isinstance(node.func, ast.Attribute) else ""
        if last in _TAKE_OPTIONS:
            self.take_options()
        elif last in _CALL_BY_NAME.get(self.language, ()):
            for word in [*map(Term, self.library.context.argv)] if last == "Fire" else args[:1]:
                self.hear_any(word)
        elif function.name == "map" and len(args) == 2:
            return sequence([self.call_back(args[0], call, [item]) for item in self.each(args[1])])
        if receiver is not None and isinstance(node.func, ast.Attribute):
            if method in _LOOPS and args:
                return sequence([self.call_back(args[-1], call, [item]) for item in self.each(receiver)])
            if method in GROWING or method in CHANGING or method.endswith("!"):
                if taken := self.change(node.func.value, receiver, method, args):
                    return taken
        folder = self.library.folder
        result = self.apply(function, call, receiver)
        subcommands = (
            re.findall(r"\.command\.([\w:-]+)", result.name) if last in ("command", "action") else []
        )
        for callback in (*args, *keywords.values()):
            if subcommands and isinstance(callback.payload, Function):  # Of commander or yargs.
                self.commands.append(({subcommands[-1]}, callback.payload))
            elif callback.name == "<function>" or (method in _CALL_BACK and not known(callback.value)):
                given = receiver if receiver is not None and method == "then" else result
                given = as_item(vague()) if function.name.endswith(("filter", "select", "grep")) else given
                is_node_style = function.name.startswith("fs.") and method != "then"
                returned = self.call_back(callback, call, [NOTHING, given] if is_node_style else [given])
                result, self.library.folder = returned if method == "then" else result, folder
        return result

    def entry(self, table: Term, key: Term) -> Term:
        if table.name in ("globals", "locals", "sys.modules.__main__"):
            if name := known(key.value):
                return self.lookup(name)
            self.hear_any(key)
        terms = [self.field_of(table, known(one.value)) for one in each_choice(key)]
        if not all(map(is_plain, each_choice(key))):
            self.hand_on(table)
            terms = [*map(doubted, terms)]
        return either(terms)

    def call_back(self, callback: Term, call: LibraryCall, args: list[Term]) -> Term:
        """It may be called later, often or never."""
        saved, self.is_deferred = (self.is_deferred, self.end), True
        self.rounds += 1
        if isinstance(callback.payload, Function):
            result = self.enter(callback.payload, [*map(doubted, args)], {})
        else:
            owner = callback.name.rpartition(".")[0]
            is_method = owner and callback.name not in self.meanings
            result = self.apply(callback, call._replace(args=args), vague(name=owner) if is_method else None)
        self.rounds -= 1
        self.is_deferred, self.end = saved
        return result

    def apply(self, function: Term, call: LibraryCall, receiver: Term | None) -> Term:
        """Make the call once for each choice of function, receiver and arguments."""
        count, folder, found = len(call.args), self.library.folder, self.library.found
        folders: list[Value] = []

        def once(terms: list[Term]) -> Term:
            callee, owner, *rest = terms
            self.work.steps += 1
            self.library.folder, self.library.found = folder, found
            chosen = LibraryCall(
                "", rest[:count], dict(zip(call.options, rest[count:], strict=True)), call.span
            )
            if receiver is not None and receiver.choices:
                callee = self.member(owner, method)
            result = self.invoke(callee, chosen, None if receiver is None else owner)
            folders.append(self.library.folder)
            return result

        method = each_choice(function)[0].name.rpartition(".")[2]
        callee = NOTHING if receiver is not None and receiver.choices else function
        result = across(once, [callee, receiver or NOTHING, *call.args, *call.options.values()])
        if len(folders) > 1:
            self.library.found = found  # Only one of them is made.
        if len(set(folders)) > 1:
            self.library.folder = vague(UNKNOWN_NAME).value
        if function.choices and self.end:
            self.end = _GOES_ON
        return result

    def invoke(self, function: Term, call: LibraryCall, receiver: Term | None) -> Term:
        if isinstance(function.payload, Function):
            return self.enter(function.payload, call.args, call.options)
        name = function.name.replace("Sync", "")
        if self.language == "perl" and "." not in name:
            name = name.rpartition("::")[2]
        method = "." + name.rpartition(".")[2]
        asked = call.args if receiver is None else [receiver, *call.args]
        if known_answer := answer(method[1:], asked, self.language):
            return known_answer
        self.library.may_write_to(*asked, *call.options.values())
        meaning = self.meanings.get(name)
        if receiver is not None and (name.startswith(("<", ".")) if meaning else method in self.meanings):
            meaning, call = meaning or self.meanings[method], call._replace(args=asked)
        for arg in call.args[1 if call.args[1:] else 0 :]:
            if arg.fields and self.language != "python":
                call = call._replace(options=call.options | arg.fields)
        call = call._replace(name=name, is_sync="Sync" in function.name)
        if meaning == "attribute":
            return self.entry(call.arg(0), call.arg(1))
        if meaning == "exit":
            self.leave(_LEFT_PROCESS)
            return NOTHING
        result: Term | None = getattr(self.library, meaning)(call) if meaning else None
        if result is None:
            # `client.collection("users")` is named for its collection.
            is_named = method.lower().endswith(("collection", "db", "table", "knex", ".command"))
            part = known(call.arg(0).value) if is_named else None
            result = vague(
                f"{name.lstrip('.')}()", function, call.result(), name=f"{name}.{part}" if part else name
            )
            if method[1:] in _PARTS:
                result = result._replace(value=unread(result.value))
        return result

    def use_parser(self, receiver: Term | None, method: str, call: LibraryCall) -> Term:
        from cmdguard._analysis.languages.scripts import argument_parsers

        if receiver is None or not isinstance(receiver.payload, argument_parsers.ParserPart):
            parser = (
                argument_parsers.new_parser(call) if call.name == "argparse.ArgumentParser" else call.result()
            )
            self.parsers += (
                [parser.payload.model] if isinstance(parser.payload, argument_parsers.ParserPart) else []
            )
            return parser
        argv = self.current(self.predefined["sys.argv"])
        try:
            return argument_parsers.use_parser(
                receiver.payload, method, call, sequence(members(argv)[1:], argv.certainty)
            )
        except argument_parsers.WantsHelp:
            self.leave(_LEFT_PROCESS)
            return call.result()

    def take_options(self) -> None:
        name = "@ARGV" if self.language == "perl" else "ARGV"
        words = self.lookup(name)
        if any(not is_plain(word) or shown(word.value).startswith("-") for word in members(words)):
            self.note_change(words)
            self.scope.names[name] = self.predefined[name] = vague(name)

    def change(self, target: ast.expr, before: Term, method: str, args: list[Term]) -> Term | None:
        """A method that changes its receiver. Gives the item that it takes off the front, if it does."""
        self.note_change(before)
        if not isinstance(target, ast.Name):
            return None
        takes_first = (method, [plain(arg) for arg in args]) in (("shift", []), ("pop", [0]))
        if takes_first and before.items is not None:
            self.assign(target, sequence(members(before)[1:], before.certainty))
            return self.member(before, "0")
        if method in GROWING and all(one.items is not None for one in each_choice(before)):
            added = spread(args) if method == "extend" else args
            self.assign(target, either(self.grown(one, added) for one in each_choice(before)))
        elif method in ("sort", "reverse") or (method.endswith("!") and before.items is None):
            self.assign(target, doubted(before))
        elif (
            before.items is not None
            or before.choices
            or before.name == "FormData"
            or before.fields is not None
        ):
            self.assign(target, vague(target.id, before, *args, name=before.name))
        return None

    def grown(self, before: Term, added: list[Term]) -> Term:
        if self.work.is_spent:
            return skipped(before, *added)
        self.work.steps += len(before.items or ()) // 8
        return sequence([*members(before), *(map(blurred, added) if self.library.is_picking else added)])

    # The other expressions and statements.

    def on_Name(self, node: ast.Name) -> Term:
        term = self.peek(node)
        if self.language == "ruby" and isinstance(term.payload, Function) and term.payload.name:
            return self.enter(term.payload, [], {}, True)  # A method needs no brackets.
        return self.hand_on(term)

    def on_Constant(self, node: ast.Constant) -> Term:
        value = node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
        if value is None or isinstance(value, str) or (isinstance(value, int) and value.bit_length() < 64):
            return constant(value, WRITTEN)
        return vague()

    def on_JoinedStr(self, node: ast.JoinedStr) -> Term:
        parts = [self.visit(part) for part in node.values]
        if len(parts) == 1 and isinstance(node.values[0], ast.Constant):
            return parts[0]
        return across(lambda way: Term(concatenate(*[part.value for part in way])), parts)

    def on_Attribute(self, node: ast.Attribute) -> Term:
        return self.hand_on(self.field_of(self.receiver(node.value), node.attr))

    def on_Subscript(self, node: ast.Subscript) -> Term:
        return self.hand_on(self.item_of(node))

    def item_of(self, node: ast.Subscript) -> Term:
        owner, index = self.receiver(node.value), node.slice
        if isinstance(index, ast.Slice) and not index.upper and not index.step:
            return self.library.slice(LibraryCall("slice", [owner, self.visit(index.lower)], {}, (0, 0)))
        if owner.name == "Dir":
            return self.library.glob(LibraryCall("Dir", [self.visit(index)], {}, (0, 0)))
        term = self.entry(owner, self.visit(index))
        return term if owner.fields or owner.items else term._replace(value=unread(term.value))

    def on_List(self, node: ast.List) -> Term:
        items, is_sure = self.elements(node.elts)
        return sequence(items, WRITTEN if is_sure else UNSURE)

    def on_Dict(self, node: ast.Dict) -> Term:
        return self.hand_on(self.table(node))

    def on_Compare(self, node: ast.Compare) -> Term:
        terms = [self.visit(node.left), *map(self.receiver, node.comparators)]
        holds = compare(terms[0], node.ops[0], terms[1]) if len(terms) == 2 else None
        if holds is None:
            return vague(UNKNOWN_NAME, *terms)
        return constant(holds, max(WRITTEN, *[term.certainty for term in terms]))

    def on_UnaryOp(self, node: ast.UnaryOp) -> Term:
        term = self.visit(node.operand)
        if isinstance(node.op, ast.USub) and term.name == "<number>" and plain(term) == 1:
            return constant(-1, UNSURE)
        holds = self.holds(term) if isinstance(node.op, ast.Not) else None
        if holds is not None:
            return constant(not holds, max(WRITTEN, term.certainty))
        result = vague(UNKNOWN_NAME, term) if is_about_an_item(term) else vague()
        if isinstance(node.op, ast.Not) and isinstance(test := term.payload, PathTest):
            return result._replace(payload=PathTest(*reversed(test)))
        return result

    def on_BinOp(self, node: ast.BinOp) -> Term:
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        term = self.visit(chain[-1].left)
        for link in reversed(chain):
            term = self.combined(term, link.op, self.visit(link.right))
        return term

    def combined(self, left: Term, operator: ast.operator, right: Term) -> Term:
        return across(lambda way: self.combine(way[0], operator, way[1]), [left, right])

    def combine(self, left: Term, operator: ast.operator, right: Term) -> Term:
        if isinstance(operator, ast.Mod) and left.name != "<number>":
            return self.library.printf(LibraryCall("%", [left, right], {}, (0, 0)))
        if "<number>" in (left.name, right.name) or not isinstance(operator, ast.Add | ast.Div):
            return vague(UNKNOWN_NAME, left, right)
        if isinstance(operator, ast.Div) or (left.name == "<path>" and self.language == "ruby"):
            return Term(joined_path(left.value, right.value), "<path>")
        if left.items is not None or right.items is not None:
            self.work.steps += len(left.items or ()) // 8
            return skipped(left, right) if self.work.is_spent else sequence(spread([left, right]))
        return Term(concatenate(left.value, right.value))

    def on_ListComp(self, node: ast.ListComp | ast.DictComp) -> Term:
        outer, self.scope = self.scope, Namespace(self.scope)
        element = (
            ast.Tuple([node.key, node.value], ast.Load()) if isinstance(node, ast.DictComp) else node.elt
        )
        results = self.comprehend(element, node.generators)
        self.scope = outer
        return vague(UNKNOWN_NAME, *results) if isinstance(node, ast.DictComp) else sequence(results)

    def comprehend(self, element: ast.expr, generators: list[ast.comprehension]) -> list[Term]:
        if not generators:
            return [blurred(self.visit(element)) if self.library.is_picking else self.visit(element)]
        was_picking, first, results = self.library.is_picking, len(self.library.steps), []
        for item in self.each(self.visit(generators[0].iter)):
            self.assign(generators[0].target, item)
            for test in generators[0].ifs:
                self.library.is_picking |= is_about_an_item(self.visit(test))
            results += self.comprehend(element, generators[1:])
            self.library.is_picking = was_picking
        self.library.may_repeat_from(first)
        return results

    def on_With(self, node: ast.With) -> None:
        folder, managers = self.library.folder, []
        for item in node.items:
            managers.append(self.visit(item.context_expr))
            self.assign(item.optional_vars, managers[-1])
        has_moved, succeeded = self.library.folder != folder, self.library.found.succeeded
        self.block(node.body)
        self.library.may_write_to(*managers)
        if has_moved:
            self.library.folder = folder
        # A manager may swallow an exception.
        self.library.found = self.library.found._replace(succeeded=succeeded)
        if self.end == _LEFT_PROCESS:
            self.end = _GOES_ON

    def on_Assign(self, node: ast.Assign) -> Term:
        is_held = all(isinstance(target, ast.Name) or _is_export(target) for target in node.targets)
        term = self.receiver(node.value) if is_held else self.visit(node.value)
        for target in node.targets:
            if isinstance(target, ast.Attribute) and isinstance(term.payload, Function):
                self.wait_for("." + target.attr, term.payload)
            self.assign(target, term)
        return term

    def on_AnnAssign(self, node: ast.AnnAssign) -> Term | None:
        if node.value is None and (self.language == "python" or not node.simple):
            return None
        term = self.receiver(node.value) if node.value else self.visit(None)
        owner = self.scope if node.simple else self.scope.function()
        self.assign(node.target, term, None if self.language == "python" else owner)
        return term

    def on_AugAssign(self, node: ast.AugAssign) -> None:
        before = self.visit(node.target)
        self.assign(node.target, self.combined(before, node.op, self.visit(node.value)))
        self.note_change(before)

    def on_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            self.assign(target, vague())

    def on_NamedExpr(self, node: ast.NamedExpr) -> Term:
        self.assign(node.target, term := self.visit(node.value))
        return term

    def on_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            self.scope.names[alias.asname or name] = vague(name, name=name)

    def on_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        for alias in node.names:
            if alias.name != "*":
                self.scope.names[alias.asname or alias.name] = self.member(
                    vague(module, name=module), alias.name
                )
            elif module not in self.open_modules and any(name.startswith(module) for name in self.meanings):
                self.open_modules.append(module)

    def on_Expr(self, node: ast.Expr) -> Term:
        return self.visit(node.value)

    on_Await = on_FormattedValue = on_Expr

    on_Tuple = on_Set = on_List

    on_SetComp = on_GeneratorExp = on_DictComp = on_ListComp

    on_AsyncWith = on_With


def _after(found: Found, test: Term, outcome: bool) -> Found:
    return reduce(Found.without, absent_if(test, outcome), found)


def _tells_of_its_item(term: Term) -> bool:
    """All but a test of an item's kind."""
    return is_about_an_item(term) or "item" not in traits_of(term.value)


def _matches(case: ast.match_case) -> ast.expr:
    subject = ast.Name("<subject>", ast.Load())
    patterns = case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]
    values = [pattern.value for pattern in patterns if isinstance(pattern, ast.MatchValue)]
    if len(values) == len(patterns):
        test: ast.expr = ast.Compare(subject, [ast.In()], [ast.List(values, ast.Load())])
    else:
        is_default = isinstance(case.pattern, ast.MatchAs) and not case.pattern.pattern
        test = ast.Constant(True) if is_default else Other(subject)
    return ast.BoolOp(ast.And(), [test, case.guard]) if case.guard else test


def _is_lazy(node: Definition) -> bool:
    if isinstance(node, ast.AsyncFunctionDef) or getattr(node, "decorator_list", None):
        return True
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node))


def _last_name(node: ast.expr) -> str:
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _is_subcommand(decorator: ast.expr) -> bool:
    """`@cli.command()`, but not `@click.command()`, which is the whole program."""
    callee = decorator.func if isinstance(decorator, ast.Call) else decorator
    return (
        isinstance(callee, ast.Attribute) and callee.attr == "command" and _last_name(callee.value) != "click"
    )


def _command_names(decorator: ast.expr, function: str) -> set[str]:
    dashed = function.lower().replace("_", "-")
    given = {str(part.value) for part in ast.walk(decorator) if isinstance(part, ast.Constant)}
    return given | {function, dashed, re.sub("-(command|cmd)$", "", dashed)}


def _is_export(target: ast.expr) -> bool:
    """Nothing imports a script that is being run, so nothing calls what it exports."""
    while isinstance(target, ast.Attribute) and target.attr != "exports":
        target = target.value
    return getattr(target, "attr", None) == "exports" or getattr(target, "id", None) == "exports"
