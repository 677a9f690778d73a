"""JavaScript and TypeScript, whose grammar extends it."""

from __future__ import annotations

import ast

from cmdguard._analysis.languages.scripts.syntax import nodes
from cmdguard._analysis.languages.scripts.syntax.lowering import Lowering
from cmdguard._analysis.languages.scripts.syntax.nodes import Block, Enclosure, Other, declaration, name
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.treesitter import Node

_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}


class JavaScript(Lowering):
    SILENT = (
        *("comment", "hash_bang_line", "type_annotation", "type_arguments", "empty_statement"),
        *("interface_declaration", "type_alias_declaration", "ambient_declaration", "export_clause"),
    )
    BLOCKS = ("sequence_expression", "export_statement", "class_body", "finally_clause")
    WRAPPERS = (
        *("expression_statement", "parenthesized_expression", "await_expression", "template_substitution"),
        *("as_expression", "satisfies_expression", "non_null_expression", "type_assertion"),
        "computed_property_name",
    )
    NAMES = (
        *("identifier", "this", "import", "meta_property"),
        *("shorthand_property_identifier", "shorthand_property_identifier_pattern"),
    )

    on_number = Lowering.number
    on_binary_expression = Lowering.binary
    on_assignment_expression = on_augmented_assignment_expression = Lowering.assignment
    on_unary_expression = on_update_expression = Lowering.unary
    on_return_statement = Lowering.returning
    on_throw_statement = Lowering.raising
    on_break_statement = on_continue_statement = Lowering.breaking

    def on_true(self, node: Node) -> ast.expr:
        return ast.Constant(_CONSTANTS[node.type])

    on_false = on_null = on_undefined = on_true

    def on_string(self, node: Node) -> ast.expr:
        holes = [child for child in node.named_children if child.type == "template_substitution"]
        return self.template(node.start_byte + 1, node.end_byte - 1, holes)

    on_template_string = on_string

    def on_property_identifier(self, node: Node) -> ast.expr:
        return ast.Constant(self.text(node))

    def on_array(self, node: Node) -> ast.expr:
        items: list[ast.expr] = []
        before = "["
        for child in node.children:
            if child.type == "," and before in ("[", ","):  # `[, , command] = process.argv`
                items.append(Other())
            elif child.is_named and child.type not in self.SILENT:
                items.append(self.value(child))
            before = before if child.type in self.SILENT else child.type
        return nodes.listed(items)

    on_array_pattern = on_array

    def on_spread_element(self, node: Node) -> ast.expr:
        return nodes.starred(self.value(self.first(node)))

    on_rest_pattern = on_spread_element

    def on_object(self, node: Node) -> ast.expr:
        pairs = ast.Dict([], [])
        for member in self.children(node):
            if member.type in ("pair", "pair_pattern"):
                key, value = self.optional(member, "key"), self.field(member, "value")
            elif member.type in ("spread_element", "rest_pattern"):
                key, value = None, self.value(self.first(member))
            elif member.type == "method_definition":
                key, value = self.field(member, "name"), Block([self.function(member, "")])
            else:
                key, value = ast.Constant(self.word(member, "left") or self.text(member)), self.value(member)
            pairs.keys.append(key)
            pairs.values.append(value)
        return pairs

    on_object_pattern = on_object

    def on_assignment_pattern(self, node: Node) -> ast.expr:
        """A target with its default."""
        return ast.BoolOp(ast.Or(), [self.field(node, "left"), self.field(node, "right")])

    on_object_assignment_pattern = on_assignment_pattern

    def on_member_expression(self, node: Node) -> ast.expr:
        return nodes.attribute(self.field(node, "object"), self.word(node, "property"))

    def on_subscript_expression(self, node: Node) -> ast.expr:
        return nodes.subscript(self.field(node, "object"), self.field(node, "index"))

    def on_call_expression(self, node: Node) -> ast.expr:
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        arguments = node.child_by_field_name("arguments")
        if arguments and arguments.type == "template_string":
            return self.call(node, self.value(callee), [self.value(arguments)])
        is_jquery = callee and callee.type == "identifier" and self.text(callee) == "$"
        function = Other() if is_jquery else self.value(callee)  # Only as a tag does `$` run a command.
        return self.call(node, function, self.values(self.children(arguments)))

    on_new_expression = on_call_expression

    def on_ternary_expression(self, node: Node) -> ast.expr:
        test, chosen, other = (self.field(node, f) for f in ("condition", "consequence", "alternative"))
        return ast.IfExp(test, chosen, other)

    def on_lexical_declaration(self, node: Node) -> ast.expr:
        in_block = node.type == "lexical_declaration"
        return Block(
            [
                declaration(self.field(one, "name"), self.optional(one, "value"), in_block=in_block)
                for one in self.children(node)
            ]
        )

    on_variable_declaration = on_lexical_declaration

    def on_import_statement(self, node: Node) -> ast.stmt:
        targets: list[ast.expr] = []
        clause = self.first(node)
        for part in self.children(clause):
            if part.type == "named_imports":
                given = [one for one in self.children(part) if one.type == "import_specifier"]
                keys: list[ast.expr | None] = [ast.Constant(self.word(one, "name")) for one in given]
                targets.append(
                    ast.Dict(keys, [name(self.word(one, "alias") or self.word(one, "name")) for one in given])
                )
            elif part.type in ("identifier", "namespace_import"):
                targets.append(self.value(self.first(part) or part))
        source = self.optional(node, "source") or (self.field(clause, "source") if clause else Other())
        return ast.Assign(targets, self.call(node, name("import"), [source]))

    def function(self, node: Node, identifier: str) -> ast.FunctionDef:
        parameters: list[tuple[ast.expr, ast.expr | None]] = []
        given = self.children(node.child_by_field_name("parameters"))
        for one in given or node.children_by_field_name("parameter"):
            target = one.child_by_field_name("pattern") or one.child_by_field_name("left") or one
            parameters.append(
                (self.value(target), self.optional(one, "value") or self.optional(one, "right"))
            )
        body = node.child_by_field_name("body")
        if body and body.type == "statement_block":
            return nodes.function(identifier, self.body(node), parameters)
        return nodes.function(identifier, [ast.Return(self.value(body))], parameters)

    def on_function_declaration(self, node: Node) -> ast.stmt:
        return self.function(node, self.word(node, "name"))

    on_generator_function_declaration = on_function_expression = on_function_declaration
    on_generator_function = on_arrow_function = on_method_definition = on_function_declaration

    def on_field_definition(self, node: Node) -> ast.stmt:
        value = node.child_by_field_name("value")
        if value and value.type == "arrow_function":
            return self.function(value, self.word(node, "property") or self.word(node, "name"))
        return ast.Expr(self.value(value))

    on_public_field_definition = on_field_definition

    def on_class_declaration(self, node: Node) -> ast.stmt:
        bases = self.values(child for child in node.named_children if child.type == "class_heritage")
        return nodes.class_of(self.word(node, "name"), bases, self.body(node))

    on_class = on_abstract_class_declaration = on_internal_module = on_class_declaration

    def on_statement_block(self, node: Node) -> ast.stmt:
        """A block keeps its names to itself, as a branch does."""
        return ast.If(ast.Constant(True), self.statements(self.children(node)), [])

    def body(self, node: Node, field: str = "body") -> list[ast.stmt]:
        return self.unbraced(node.children_by_field_name(field))

    def unbraced(self, parts: list[Node]) -> list[ast.stmt]:
        is_block = len(parts) == 1 and parts[0].type == "statement_block"
        return self.statements(self.children(parts[0]) if is_block else parts)

    def on_labeled_statement(self, node: Node) -> ast.expr:
        return Enclosure(self.body(node))

    def on_if_statement(self, node: Node) -> ast.expr:
        arms, rest = [], [node]
        while len(rest) == 1 and rest[0].type == "if_statement":
            arms.append((self.field(rest[0], "condition"), self.body(rest[0], "consequence")))
            rest = self.children(rest[0].child_by_field_name("alternative"))
        return nodes.chain(arms, self.unbraced(rest))

    def on_switch_statement(self, node: Node) -> ast.expr:
        cases = self.children(node.child_by_field_name("body"))
        return nodes.switch(
            self.field(node, "value"), [(self.optional(c, "value"), self.body(c)) for c in cases]
        )

    def on_for_in_statement(self, node: Node) -> ast.expr:
        target, items = self.field(node, "left"), self.field(node, "right")
        items = items if self.word(node, "operator") == "of" else Other(items)
        return Enclosure([declaration(target, None), ast.For(target, items, self.body(node), [])])

    def on_while_statement(self, node: Node) -> ast.expr:
        condition = node.child_by_field_name("condition")
        is_endless = condition is not None and condition.type == "empty_statement"
        test = ast.Constant(True) if is_endless else self.field(node, "condition")
        body = self.body(node) + self.body(node, "increment")
        loop = ast.While(Other(test) if node.type == "do_statement" else test, body, [])
        return Enclosure([*self.body(node, "initializer"), loop])

    on_for_statement = on_do_statement = on_while_statement

    def on_try_statement(self, node: Node) -> ast.stmt:
        handlers = [
            [declaration(self.field(handler, "parameter"), Other()), *self.body(handler)]
            for handler in node.children_by_field_name("handler")
        ]
        return nodes.attempt(self.body(node), handlers, self.body(node, "finalizer"))
