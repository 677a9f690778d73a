"""PHP. Functions are named in lower case and without their namespace, as PHP finds them."""

from __future__ import annotations

import ast
import re

from cmdguard._analysis.languages.scripts.syntax import nodes
from cmdguard._analysis.languages.scripts.syntax.lowering import Lowering, assigned
from cmdguard._analysis.languages.scripts.syntax.nodes import Block, Enclosure, Other, name
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.treesitter import Node

_TEXT = ("string_content", "escape_sequence")
_ON_AN_ARRAY = {
    f"array_{verb}": verb for verb in ("shift", "pop", "push", "unshift", "splice", "slice", "filter")
}


class Php(Lowering):
    SILENT = ("comment", "php_tag", "text", "text_interpolation", "namespace_use_declaration")
    BLOCKS = (
        *("compound_statement", "colon_block", "declaration_list", "namespace_definition"),
        *("const_declaration", "declare_statement"),
    )
    WRAPPERS = (
        *("expression_statement", "parenthesized_expression", "error_suppression_expression"),
        *("array_element_initializer", "by_ref"),
    )
    NAMES = ("variable_name", "relative_scope")

    on_integer = Lowering.number
    on_binary_expression = Lowering.binary
    on_augmented_assignment_expression = on_reference_assignment_expression = Lowering.assignment
    on_unary_op_expression = on_update_expression = Lowering.unary
    on_return_statement = Lowering.returning
    on_throw_expression = Lowering.raising
    on_break_statement = on_continue_statement = Lowering.breaking

    def on_name(self, node: Node) -> ast.expr:
        return name(self.text(node).rpartition("\\")[2])

    on_qualified_name = on_name

    def on_dynamic_variable_name(self, node: Node) -> ast.expr:
        inner = self.first(node)  # `"${dir}"`
        return name("$" + self.text(inner)) if inner and inner.type == "name" else self.other(node)

    def on_boolean(self, node: Node) -> ast.expr:
        return ast.Constant({"true": True, "false": False}.get(self.text(node).lower()))

    on_null = on_boolean

    def on_cast_expression(self, node: Node) -> ast.expr:
        return self.field(node, "value") if self.word(node, "type") == "string" else self.other(node)

    def on_string(self, node: Node) -> ast.expr:
        return self.raw(self.text(node).lstrip("bB")[1:-1])

    def on_encapsed_string(self, node: Node) -> ast.expr:
        parts, holes = node.named_children, []
        if not parts:
            return ast.Constant("")
        for child in node.children:
            if child.type in ("{", "}") or (child.is_named and child.type not in _TEXT):
                holes.append(child)
        margin = node.type != "heredoc_body"
        return self.template(node.start_byte + margin, node.end_byte - margin, holes)

    def value(self, node: Node | None) -> ast.expr:
        """The braces of `"{$dir}"` stand for no text."""
        return ast.Constant("") if node and node.type in ("{", "}") else super().value(node)

    def escape(self, match: re.Match[str]) -> str:
        return match[0] if match[4] and match[4] not in 'ntr\\$"`' else super().escape(match)

    def on_heredoc(self, node: Node) -> ast.expr:
        body = node.child_by_field_name("value")
        return (
            self.on_encapsed_string(body)
            if body and node.type == "heredoc"
            else ast.Constant(self.text(body))
        )

    on_nowdoc = on_heredoc

    def on_shell_command_expression(self, node: Node) -> ast.expr:
        return self.call(node, name("`"), [self.on_encapsed_string(node)])

    def on_array_creation_expression(self, node: Node) -> ast.expr:
        elements = [self.children(element) for element in self.children(node)]
        if all(len(parts) < 2 for parts in elements):
            return nodes.listed([self.value(parts[0]) for parts in elements if parts])
        pairs = [parts for parts in elements if parts]
        keys: list[ast.expr | None] = [self.value(parts[0]) if parts[1:] else Other() for parts in pairs]
        return ast.Dict(keys, [self.value(parts[-1]) for parts in pairs])

    def on_list_literal(self, node: Node) -> ast.expr:
        kinds = " ".join(child.type for child in node.children)
        targets = self.values(self.children(node))
        is_plain = not re.search(r"=>|[\[(,] ,", kinds)  # With keys or gaps, no place tells its value.
        return nodes.listed(targets if is_plain else [nodes.starred(target) for target in targets])

    def on_variadic_unpacking(self, node: Node) -> ast.expr:
        return nodes.starred(self.value(self.first(node)))

    def on_subscript_expression(self, node: Node) -> ast.expr:
        owner, *index = self.values(self.children(node)) or [Other()]
        return nodes.subscript(owner, index[0] if index else Other())

    def on_assignment_expression(self, node: Node) -> ast.expr:
        left = node.child_by_field_name("left")
        if left and left.type == "subscript_expression" and len(self.children(left)) == 1:  # `$list[] = 1`
            return self.call(
                node, nodes.attribute(self.value(self.first(left)), "push"), [self.field(node, "right")]
            )
        return self.assignment(node)

    def on_const_element(self, node: Node) -> ast.expr:
        parts = self.values(self.children(node))
        return assigned(parts[0], parts[-1]) if parts else Other()

    def on_member_access_expression(self, node: Node) -> ast.expr:
        return nodes.attribute(self.value(self.first(node)), self.word(node, "name"))

    on_nullsafe_member_access_expression = on_member_access_expression

    def on_class_constant_access_expression(self, node: Node) -> ast.expr:
        return nodes.attribute(self.value(self.first(node)), self.text(node).rpartition(":")[2])

    def invoked(self, node: Node, callee: ast.expr) -> ast.Call:
        call = self.call(node, callee, [])
        for argument in [
            one for part in node.children if part.type == "arguments" for one in self.children(part)
        ]:
            value = self.value(next(reversed(self.children(argument)), None))
            if keyword := self.word(argument, "name"):
                call.keywords.append(ast.keyword(keyword, value))
            else:
                call.args.append(value)
        return call

    def on_function_call_expression(self, node: Node) -> ast.expr:
        callee = self.field(node, "function")
        word = callee.id.lower() if isinstance(callee, ast.Name) and callee.id[:1] != "$" else ""
        call = self.invoked(node, name(word) if word else callee)
        first, *rest = call.args or [Other()]
        if word == "define" and rest and (label := _literal(first)):
            return assigned(name(label), rest[0])
        if word == "array_map" and rest:
            callback = name(label.lower()) if (label := _literal(first)) else first
            return self.call(node, nodes.attribute(rest[0], "map"), [callback])
        return (
            self.call(node, nodes.attribute(first, _ON_AN_ARRAY[word]), rest)
            if word in _ON_AN_ARRAY
            else call
        )

    def on_member_call_expression(self, node: Node) -> ast.expr:
        return self.invoked(node, self.on_member_access_expression(node))

    on_nullsafe_member_call_expression = on_scoped_call_expression = on_member_call_expression

    def on_object_creation_expression(self, node: Node) -> ast.expr:
        return self.invoked(node, self.value(self.first(node)))

    def on_exit_statement(self, node: Node) -> ast.expr:
        return self.call(node, name("exit"), self.values(self.children(node)))

    def on_function_definition(self, node: Node) -> ast.stmt:
        parameters: list[tuple[ast.expr, ast.expr | None]] = []
        for one in self.children(node.child_by_field_name("parameters")):
            target = self.field(one, "name")
            is_rest = one.type == "variadic_parameter"
            parameters.append(
                (nodes.starred(target) if is_rest else target, self.optional(one, "default_value"))
            )
        body = [ast.Return(self.field(node, "body"))] if node.type == "arrow_function" else self.body(node)
        word = self.word(node, "name")
        return nodes.function(
            word.lower() if node.type == "function_definition" else word, [*body], parameters
        )

    on_method_declaration = on_anonymous_function = on_arrow_function = on_function_definition

    def on_named_label_statement(self, node: Node) -> ast.stmt:
        return nodes.Label()

    def on_global_declaration(self, node: Node) -> ast.stmt:
        return ast.Global([self.text(child) for child in self.children(node)])

    def on_class_declaration(self, node: Node) -> ast.stmt:
        bases = self.values(child for child in node.named_children if child.type == "base_clause")
        return nodes.class_of(self.word(node, "name"), bases, self.body(node))

    on_trait_declaration = on_enum_declaration = on_anonymous_class = on_class_declaration

    def on_if_statement(self, node: Node) -> ast.expr:
        arms, otherwise = [], []
        for clause in (node, *node.children_by_field_name("alternative")):
            if clause.type == "else_clause":
                otherwise = self.body(clause)
            else:
                arms.append((self.field(clause, "condition"), self.body(clause)))
        return nodes.chain(arms, otherwise)

    def on_conditional_expression(self, node: Node) -> ast.expr:
        test, chosen = self.field(node, "condition"), self.optional(node, "body")
        other = self.field(node, "alternative")
        return ast.IfExp(test, chosen, other) if chosen else ast.BoolOp(ast.Or(), [test, other])

    def on_switch_statement(self, node: Node) -> ast.expr:
        cases = [
            (
                self.optional(case, "value"),
                self.statements(self.children(case)[case.type == "case_statement" :]),
            )
            for case in self.children(node.child_by_field_name("body"))
        ]
        return nodes.switch(self.field(node, "condition"), cases)

    def on_match_expression(self, node: Node) -> ast.expr:
        cases = [
            (
                self.values(self.children(arm.child_by_field_name("conditional_expressions"))),
                self.body(arm, "return_expression"),
            )
            for arm in self.children(node.child_by_field_name("body"))
        ]
        return nodes.choice(self.field(node, "condition"), cases)

    def on_foreach_statement(self, node: Node) -> ast.expr | ast.stmt:
        parts = self.children(node)
        if len(parts) < 2:
            return self.other(node)
        names = self.values(self.children(parts[1]) if parts[1].type == "pair" else parts[1:2]) or [Other()]
        keys: list[ast.stmt] = [ast.Assign([key], Other()) for key in names[:-1]]
        return Block([*keys, ast.For(names[-1], self.value(parts[0]), self.statements(parts[2:]), [])])

    def on_while_statement(self, node: Node) -> ast.expr:
        test = self.field(node, "condition")
        body = self.body(node) + self.body(node, "update")
        loop = ast.While(Other(test) if node.type == "do_statement" else test, body, [])
        return Enclosure([*self.body(node, "initialize"), loop])

    on_for_statement = on_do_statement = on_while_statement

    def on_try_statement(self, node: Node) -> ast.stmt:
        handlers = [self.body(part) for part in node.children if part.type == "catch_clause"]
        last = [one for part in node.children if part.type == "finally_clause" for one in self.body(part)]
        return nodes.attempt(self.body(node), handlers, last)


def _literal(node: ast.expr) -> str:
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    return str(parts[0].value) if len(parts) == 1 and isinstance(parts[0], ast.Constant) else ""
