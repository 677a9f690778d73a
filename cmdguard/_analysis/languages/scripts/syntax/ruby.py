"""Ruby. A block becomes a function that is the call's last argument."""

from __future__ import annotations

import ast

from cmdguard._analysis.languages.scripts.syntax import nodes
from cmdguard._analysis.languages.scripts.syntax.lowering import Lowering, assigned
from cmdguard._analysis.languages.scripts.syntax.nodes import Block, Enclosure, Other, name, negated
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.treesitter import Node

_CONSTANTS = {"true": True, "false": False, "nil": None}


def _is_statement(node: Node) -> bool:
    """Elsewhere a bare word is more likely a variable than a call."""
    return node.parent is not None and node.parent.type.endswith(("body", "body_statement", "do", "modifier"))


class Ruby(Lowering):
    SILENT = ("comment", "heredoc_body", "uninterpreted", "empty_statement")
    BLOCKS = ("then", "else", "do", "block_body", "parenthesized_statements", "interpolation", "begin_block")
    WRAPPERS = ("pattern", "in", "superclass", "block_argument")
    NAMES = ("constant", "self", "global_variable", "instance_variable", "class_variable")

    on_integer = Lowering.number
    on_binary = Lowering.binary
    on_assignment = on_operator_assignment = Lowering.assignment
    on_unary = Lowering.unary
    on_break = on_next = Lowering.breaking

    def __init__(self, language: str, code: str) -> None:
        super().__init__(language, code)
        self.bodies = self.heredocs(("heredoc_beginning",), "heredoc_body")

    def on_identifier(self, node: Node) -> ast.expr:
        word = "it" if self.text(node) == "_1" else self.text(node)
        is_call = word in ("exit", "abort") or (word == "fork" and _is_statement(node))
        return self.call(node, name(word), []) if is_call else name(word)

    def on_true(self, node: Node) -> ast.expr:
        return ast.Constant(_CONSTANTS[node.type])

    on_false = on_nil = on_true

    def on_simple_symbol(self, node: Node) -> ast.expr:
        return ast.Constant(self.text(node).removeprefix(":"))

    on_hash_key_symbol = on_simple_symbol

    def on_string(self, node: Node) -> ast.expr:
        parts = node.named_children
        if not parts:
            return ast.Constant("")
        start, end = parts[0].start_byte, parts[-1].end_byte
        opener = self.between(node.start_byte, start)
        if opener.startswith(("'", "%q")):
            return self.raw(self.between(start, end), opener[-1] + self.between(end, node.end_byte))
        return self.template(start, end, [part for part in parts if part.type == "interpolation"])

    on_bare_string = on_bare_symbol = on_delimited_symbol = on_string

    def on_chained_string(self, node: Node) -> ast.expr:
        return ast.JoinedStr(self.values(self.children(node)))

    def on_subshell(self, node: Node) -> ast.expr:
        return self.call(node, name("`"), [self.on_string(node)])

    def on_heredoc_beginning(self, node: Node) -> ast.expr:
        body, quote = self.bodies.get(node.start_byte), self.text(node)[-1:]
        if not body or not body.children:
            return Other()
        start, end = body.start_byte, body.children[-1].start_byte
        if quote == "'":
            return ast.Constant(self.between(start, end))
        text = self.template(start, end, [part for part in body.children if part.type == "interpolation"])
        return self.call(node, name("`"), [text]) if quote == "`" else text

    def elements(self, node: Node | None) -> list[ast.expr]:
        """The `key: value` pairs become one dictionary, in the place of the first."""
        items: list[ast.expr] = []
        pairs = ast.Dict([], [])
        for child in self.children(node):
            if child.type not in ("pair", "hash_splat_argument"):
                items.append(self.value(child))
                continue
            if not pairs.keys:
                items.append(pairs)
            pairs.keys.append(self.optional(child, "key"))
            pairs.values.append(self.optional(child, "value") or self.value(self.first(child)))
        return items

    def on_array(self, node: Node) -> ast.expr:
        return nodes.listed(self.elements(node))

    on_string_array = on_symbol_array = on_left_assignment_list = on_right_assignment_list = on_array
    on_destructured_parameter = on_destructured_left_assignment = on_array

    def on_hash(self, node: Node) -> ast.expr:
        return (self.elements(node) or [ast.Dict([], [])])[0]

    def on_splat_argument(self, node: Node) -> ast.expr:
        return nodes.starred(self.value(self.first(node)))

    on_rest_assignment = on_splat_parameter = on_splat_argument

    def on_scope_resolution(self, node: Node) -> ast.expr:
        scope, word = self.optional(node, "scope"), self.word(node, "name")
        return nodes.attribute(scope, word) if scope else name(word)

    def on_element_reference(self, node: Node) -> ast.expr:
        indexes = self.children(node)[1:]
        if len(indexes) == 1 and indexes[0].type == "range" and self.word(indexes[0], "end") in ("", "-1"):
            return nodes.subscript(self.field(node, "object"), ast.Slice(self.optional(indexes[0], "begin")))
        index = self.value(indexes[0]) if len(indexes) == 1 else Other(*self.values(indexes))
        return nodes.subscript(self.field(node, "object"), index)

    def on_call(self, node: Node) -> ast.expr | ast.stmt:
        receiver, method = self.optional(node, "receiver"), self.word(node, "method") or "call"
        arguments = node.child_by_field_name("arguments")
        if not receiver and method in ("include", "extend"):
            return ast.ImportFrom(self.text(self.first(arguments)), [ast.alias("*")], 0)
        if not receiver and method == "loop" and (block := node.child_by_field_name("block")):
            return Enclosure([ast.While(ast.Constant(True), self.body(block), [])])
        args = self.elements(arguments) + self.values(node.children_by_field_name("block"))
        if not receiver and method in ("raise", "fail"):
            return ast.Raise(Other(*args))
        return self.call(node, nodes.attribute(receiver, method) if receiver else name(method), args)

    def operation(self, left: ast.expr, operator: str, node: Node) -> ast.expr:
        if operator == "<<":
            return assigned(left, super().operation(left, "+", node))
        return super().operation(left, operator, node)

    def function(self, node: Node, identifier: str, body: list[ast.stmt]) -> ast.FunctionDef:
        parameters = [
            (self.value(one), None)
            if one.type in ("identifier", "splat_parameter", "destructured_parameter")
            else (self.field(one, "name"), self.optional(one, "value"))
            for one in self.children(node.child_by_field_name("parameters"))
            if one.type != "keyword_parameter"
        ]
        # A keyword's value comes in the dictionary that ends the arguments.
        keywords = [
            one
            for one in self.children(node.child_by_field_name("parameters"))
            if one.type == "keyword_parameter"
        ]
        if keywords:
            pattern = ast.Dict([ast.Constant(self.word(one, "name")) for one in keywords], [])
            pattern.values = [self.field(one, "name") for one in keywords]
            parameters.append((pattern, None))
        return nodes.function(identifier, body, parameters or ([] if identifier else [(name("it"), None)]))

    def on_method(self, node: Node) -> ast.stmt:
        return self.function(node, self.word(node, "name"), self.body(node))

    on_singleton_method = on_block = on_do_block = on_method

    def on_lambda(self, node: Node) -> ast.stmt:
        block = node.child_by_field_name("body")
        return self.function(node, "", self.body(block) if block else [])

    def on_end_block(self, node: Node) -> ast.stmt:
        return nodes.function("__end__", self.statements(self.children(node)))

    def on_class(self, node: Node) -> ast.stmt:
        bases = self.values(node.children_by_field_name("superclass"))
        return nodes.class_of(self.word(node, "name").rpartition(":")[2], bases, self.body(node))

    on_module = on_class

    def on_singleton_class(self, node: Node) -> ast.expr:
        return Block(self.body(node))

    def on_return(self, node: Node) -> ast.stmt:
        values = self.elements(self.first(node))
        return ast.Return(values[0] if len(values) == 1 else nodes.listed(values) if values else None)

    def on_body_statement(self, node: Node) -> ast.expr | ast.stmt:
        parts = self.children(node)
        body = self.statements(part for part in parts if part.type not in ("rescue", "ensure"))
        handlers = [self.body(part) for part in parts if part.type == "rescue"]
        last = self.statements(one for part in parts if part.type == "ensure" for one in self.children(part))
        return nodes.attempt(body, handlers, last) if handlers or last else Block(body)

    on_begin = on_body_statement

    def on_rescue_modifier(self, node: Node) -> ast.stmt:
        return nodes.attempt(self.body(node), [self.body(node, "handler")], [])

    def test(self, node: Node) -> ast.expr:
        test = self.field(node, "condition")
        return negated(test) if node.type.startswith(("unless", "until")) else test

    def on_if(self, node: Node) -> ast.expr:
        arms, rest = [], [node]
        while rest and rest[0].type in ("if", "unless", "elsif"):
            arms.append((self.test(rest[0]), self.body(rest[0], "consequence")))
            rest = rest[0].children_by_field_name("alternative")
        return nodes.chain(arms, self.statements(rest))

    on_unless = on_if

    def on_if_modifier(self, node: Node) -> ast.stmt:
        return ast.If(self.test(node), self.body(node), [])

    on_unless_modifier = on_if_modifier

    def on_conditional(self, node: Node) -> ast.expr:
        return ast.IfExp(self.test(node), self.field(node, "consequence"), self.field(node, "alternative"))

    def on_case(self, node: Node) -> ast.expr:
        cases = [
            (self.values(arm.children_by_field_name("pattern")), self.body(arm))
            if arm.type == "when"
            else ([], self.statements([arm]))
            for arm in self.children(node)
            if arm.type in ("when", "else")
        ]
        return nodes.choice(self.field(node, "value"), cases)

    def on_in_clause(self, node: Node) -> ast.stmt:
        return ast.If(Other(), self.body(node), [])

    def on_while(self, node: Node) -> ast.stmt:
        """After `begin ... end`, the test comes last, and so rules nothing out."""
        test = self.test(node)
        return ast.While(Other(test) if node.type.endswith("modifier") else test, self.body(node), [])

    on_until = on_while_modifier = on_until_modifier = on_while

    def on_for(self, node: Node) -> ast.stmt:
        return ast.For(self.field(node, "pattern"), self.field(node, "value"), self.body(node), [])
