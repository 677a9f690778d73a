"""Calls in a script: those of its own functions are followed, and the rest go to the library."""

from __future__ import annotations

import ast
import re

from cmdguard._analysis.languages.scripts.syntax.nodes import Script
from cmdguard._analysis.languages.scripts.walk.choices import across, each_choice, either
from cmdguard._analysis.languages.scripts.walk.conditions import answer, is_plain, plain
from cmdguard._analysis.languages.scripts.walk.flow import GOES_ON, LEFT_PROCESS
from cmdguard._analysis.languages.scripts.walk.functions import Functions
from cmdguard._analysis.languages.scripts.walk.pure import Call
from cmdguard._analysis.languages.scripts.walk.scopes import Function
from cmdguard._analysis.languages.scripts.walk.terms import (
    NOTHING,
    Term,
    as_item,
    blurred,
    doubted,
    members,
    sequence,
    skipped,
    spread,
    unread,
    vague,
)
from cmdguard._analysis.languages.scripts.walk.writes import CHANGING, GROWING
from cmdguard._analysis.scanners import Context
from cmdguard._core.model import UNKNOWN_NAME
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, known, shown

if TYPE_CHECKING:
    from cmdguard._analysis.languages.scripts.walk.options import Model

_LOOPS = ("forEach", "map", "flatMap", "each", "each_with_index")
_PARTS = "get group search match findall splitlines readline hexdigest digest len".split()
_TAKE_OPTIONS = ("parse!", "order!", "permute!", "GetOptions", "getopts", "getopt")  # Out of `ARGV`.
_CALL_BY_NAME = {
    "python": ("Fire",),
    "ruby": ("send", "public_send"),
    "php": ("call_user_func", "call_user_func_array"),
}
_CALL_BACK = ("then", "run_sync", "to_thread", "sync_to_async")  # They call a library function too.


class Calls(Functions):
    def __init__(self, language: str, context: Context, script: Script, size: int) -> None:
        super().__init__(language, context, script, size)
        self.parsers: list[Model] = []

    def finish(self) -> None:
        for model in self.parsers:
            for term in () if model.is_known and model.was_used else model.held:
                self.mention(term)
        super().finish()

    def peek(self, node: ast.expr | None) -> Term:
        """A value that is only looked at, so that no function in it is taken to be called."""
        if isinstance(node, ast.Name):
            term = self.lookup(node.id)
            if not isinstance(term.payload, Function):
                self.hear(node.id.rpartition("::")[2])
                self.hear("." + node.id if self.language == "ruby" else "")
            return term
        if isinstance(node, ast.Dict):
            return self.table(node)
        return self.visit(node)

    def table(self, node: ast.Dict) -> Term:
        fields: dict[str, Term] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            name, term = known(self.visit(key).value), self.peek(value)
            if name is None or not isinstance(term.payload, Function):
                self.mention(term)
            elif self.language != "python":  # It may be called through `this`.
                self.wait_for("." + name, term.payload)
            fields |= term.fields if key is None and term.fields is not None else {name or "": term}
        table = vague(UNKNOWN_NAME, *fields.values())._replace(fields=fields)
        return doubted(table) if "" in fields else table

    def field_of(self, owner: Term, key: str | None) -> Term:
        """A member, which may be a method of any of the script's classes."""
        if not owner.fields or key not in owner.fields:
            self.mention(owner)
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
        call = Call(function.name, args, keywords, self.span(node))
        if function.name.startswith(("argparse.ArgumentParser", "<parser>")):
            return self.use_parser(receiver, method, call)
        is_exact = (is_exact or self.language == "perl") and "" not in keywords
        if isinstance(function.payload, Function):
            return self.enter(function.payload, [*map(self.mention, args)], keywords, is_exact)
        if receiver is not None and (own := self.methods.get(function.name)):
            return self.enter(own, self.bound(own, receiver, [*map(self.mention, args)]), keywords, is_exact)
        return self.call_library(node, function, call, receiver)

    def call_library(self, node: ast.Call, function: Term, call: Call, receiver: Term | None) -> Term:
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
            self.mention(table)
            terms = [*map(doubted, terms)]
        return either(terms)

    def call_back(self, callback: Term, call: Call, args: list[Term]) -> Term:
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

    def apply(self, function: Term, call: Call, receiver: Term | None) -> Term:
        """Make the call once for each choice of function, receiver and arguments."""
        count, folder = len(call.args), self.library.folder
        folders: list[Value] = []

        def once(terms: list[Term]) -> Term:
            callee, owner, *rest = terms
            self.steps_left -= 1
            self.library.folder = folder
            chosen = Call("", rest[:count], dict(zip(call.options, rest[count:], strict=True)), call.span)
            if receiver is not None and receiver.choices:
                callee = self.member(owner, method)
            result = self.invoke(callee, chosen, None if receiver is None else owner)
            folders.append(self.library.folder)
            return result

        method = each_choice(function)[0].name.rpartition(".")[2]
        callee = NOTHING if receiver is not None and receiver.choices else function
        result = across(once, [callee, receiver or NOTHING, *call.args, *call.options.values()])
        if len(set(folders)) > 1:
            self.library.folder = vague(UNKNOWN_NAME).value
        if function.choices and self.end:
            self.end = GOES_ON
        return result

    def invoke(self, function: Term, call: Call, receiver: Term | None) -> Term:
        if isinstance(function.payload, Function):
            return self.enter(function.payload, call.args, call.options)
        name = function.name.replace("Sync", "")
        if self.language == "perl" and "." not in name:
            name = name.rpartition("::")[2]
        method = "." + name.rpartition(".")[2]
        asked = call.args if receiver is None else [receiver, *call.args]
        if known_answer := answer(method[1:], asked, self.language):
            return known_answer
        self.library.hand_on(*asked, *call.options.values())
        meaning = self.meanings.get(name)
        if receiver is not None and (name.startswith(("<", ".")) if meaning else method in self.meanings):
            meaning, call = meaning or self.meanings[method], call._replace(args=asked)
        for arg in call.args[1 if call.args[1:] else 0 :]:
            if arg.fields and self.language != "python":
                call = call._replace(options=call.options | arg.fields)
        call = call._replace(name=name)
        if meaning == "attribute":
            return self.entry(call.arg(0), call.arg(1))
        if meaning == "exit":
            self.leave(LEFT_PROCESS)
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

    def use_parser(self, receiver: Term | None, method: str, call: Call) -> Term:
        from cmdguard._analysis.languages.scripts.walk import options

        if receiver is None or not isinstance(receiver.payload, options.Part):
            parser = options.new_parser(call) if call.name == "argparse.ArgumentParser" else call.result()
            self.parsers += [parser.payload.model] if isinstance(parser.payload, options.Part) else []
            return parser
        argv = self.current(self.predefined["sys.argv"])
        try:
            return options.use_parser(
                receiver.payload, method, call, sequence(members(argv)[1:], argv.certainty)
            )
        except options.WantsHelp:
            self.leave(LEFT_PROCESS)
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
        if self.steps_left < 0:
            return skipped(before, *added)
        self.steps_left -= len(before.items or ()) // 8
        return sequence([*members(before), *(map(blurred, added) if self.library.is_picking else added)])
