"""Perl. A variable's name has the sigil of the whole: `$a[0]` is an item of `@a`."""

from __future__ import annotations

import ast

from cmdguard._analysis.languages.scripts.syntax import nodes
from cmdguard._analysis.languages.scripts.syntax.lowering import Lowering, assigned
from cmdguard._analysis.languages.scripts.syntax.nodes import (
    Block,
    Enclosure,
    Other,
    declaration,
    listed,
    name,
)
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._analysis.treesitter import Node

_TEXT = ("escape_sequence", "escaped_delimiter", "heredoc_end")
_ON_THE_TOPIC = ("unlink", "eval", "glob", "rmdir")  # With no argument, they take `$_`; so does a file test.
_ON_AN_ARRAY = ("shift", "pop", "push", "unshift", "splice")
_EDITS = ("substitution_regexp", "transliteration_expression")


class Perl(Lowering):
    SILENT = ("comment", "pod", "heredoc_content", "data_section", "eof_marker")
    BLOCKS = ("block", "package_statement", "class_statement")
    WRAPPERS = ("expression_statement", "refgen_expression", "localization_expression")

    on_number = Lowering.number
    on_binary_expression = on_lowprec_logical_expression = Lowering.binary
    on_equality_expression = on_relational_expression = Lowering.binary
    on_unary_expression = on_logical_not_expression = Lowering.unary
    on_preinc_expression = on_postinc_expression = Lowering.unary
    on_return_expression = Lowering.returning
    on_loopex_expression = Lowering.breaking

    def __init__(self, language: str, code: str) -> None:
        super().__init__(language, code)
        self.bodies = self.heredocs(("heredoc_token", "command_heredoc_token"), "heredoc_content")
        self.arguments = "@ARGV"  # What a bare `shift` takes from.

    def variable(self, node: Node | None, sigil: str) -> ast.expr:
        label = self.first(node)
        reference = self.first(label)  # `@$list`, `@{$list}`
        return self.value(reference) if reference else name(sigil + self.text(label))

    def on_scalar(self, node: Node) -> ast.expr:
        return self.variable(node, {"scalar": "$", "array": "@", "hash": "%"}[node.type])

    on_array = on_hash = on_scalar

    def on_array_element_expression(self, node: Node) -> ast.expr:
        owner, *rest = self.children(node) or [node]
        sigil = "@" if node.type.startswith("array") else "%"
        whole = self.variable(owner, sigil) if owner.type == "container_variable" else self.value(owner)
        return nodes.subscript(whole, self.value(rest[-1] if rest else None))

    on_hash_element_expression = on_array_element_expression

    def on_bareword(self, node: Node) -> ast.expr:
        return (
            self.named_call(node, self.text(node), [])
            if self.text(node)[:1].islower()
            else name(self.text(node))
        )

    def on_filehandle(self, node: Node) -> ast.expr:
        return name(self.text(node))

    def on_autoquoted_bareword(self, node: Node) -> ast.expr:
        return ast.Constant(self.text(node))

    def on_undef_expression(self, node: Node) -> ast.expr:
        return assigned(self.value(self.first(node)), ast.Constant(None))

    def on_string_literal(self, node: Node) -> ast.expr:
        return self.raw(self.word(node, "content"), self.text(node)[-1:])

    def on_interpolated_string_literal(self, node: Node) -> ast.expr:
        content = node.child_by_field_name("content")
        return self.interpolated(content, content.end_byte) if content else ast.Constant("")

    def interpolated(self, content: Node, end: int) -> ast.expr:
        holes = [child for child in content.named_children if child.type not in _TEXT]
        return self.template(content.start_byte, end, holes)

    def on_command_string(self, node: Node) -> ast.expr:
        function = "`" if node.type == "command_string" else "glob"
        return self.call(node, name(function), [self.on_interpolated_string_literal(node)])

    on_fileglob_expression = on_command_string

    def on_heredoc_token(self, node: Node) -> ast.expr:
        body, quote = self.bodies.get(node.start_byte), self.text(node)[-1:]
        if not body or not body.children:
            return Other()
        end = body.children[-1].start_byte
        text = (
            ast.Constant(self.between(body.start_byte, end)) if quote == "'" else self.interpolated(body, end)
        )
        return self.call(node, name("`"), [text]) if quote == "`" else text

    on_command_heredoc_token = on_heredoc_token

    def on_quoted_word_list(self, node: Node) -> ast.expr:
        return listed([ast.Constant(word) for word in self.word(node, "content").split()])

    def on_match_regexp(self, node: Node) -> ast.expr:
        return Other(name("$_"))

    def on_substitution_regexp(self, node: Node) -> ast.expr:
        return assigned(name("$_"), Other(name("$_")))

    def operation(self, left: ast.expr, operator: str, node: Node) -> ast.expr:
        if operator not in ("=~", "!~"):
            return super().operation(left, operator, node)
        right = node.child_by_field_name("right")
        return assigned(left, Other(left)) if right and right.type in _EDITS else Other(left)

    def elements(self, parts: list[Node]) -> list[ast.expr]:
        """The `key => value` pairs become one dictionary, in the place of the first."""
        if len(parts) != 1 or parts[0].type != "list_expression":
            return self.values(parts)
        items: list[ast.expr] = []
        pairs, after_arrow = ast.Dict([], []), False
        for child in parts[0].children:
            if child.type == "=>" and items and items[-1] is not pairs:
                after_arrow = True
            elif child.is_named and child.type not in self.SILENT and after_arrow:
                pairs.keys.append(items.pop())
                pairs.values.append(self.value(child))
                if len(pairs.keys) == 1:
                    items.append(pairs)
                after_arrow = False
            elif child.is_named and child.type not in self.SILENT:
                items.append(self.value(child))
        return items

    def on_list_expression(self, node: Node) -> ast.expr:
        items = self.elements([node])
        return items[0] if len(items) == 1 and isinstance(items[0], ast.Dict) else listed(items)

    def on_parenthesized_expression(self, node: Node) -> ast.expr:
        return self.value(self.first(node)) if self.first(node) else listed([])

    def on_anonymous_array_expression(self, node: Node) -> ast.expr:
        return listed(self.elements(self.children(node)))

    def on_anonymous_hash_expression(self, node: Node) -> ast.expr:
        items = self.elements(self.children(node)) or [ast.Dict([], [])]
        return items[0] if isinstance(items[0], ast.Dict) else Other(*items)

    def declared(self, node: Node) -> ast.expr:
        return self.optional(node, "variable") or listed(self.values(self.children(node)))

    def on_variable_declaration(self, node: Node) -> ast.stmt:
        return declaration(self.declared(node), None)

    def on_assignment_expression(self, node: Node) -> ast.expr | ast.stmt:
        left = node.child_by_field_name("left")
        if not left or self.word(node, "operator") != "=":
            return self.assignment(node)
        is_new = left.type == "variable_declaration"
        target, value = self.declared(left) if is_new else self.value(left), self.field(node, "right")
        if left.type == "parenthesized_expression" and not isinstance(target, ast.List):
            target = listed([target])
        if isinstance(target, ast.List):
            target.elts = [nodes.starred(one) if _is_array(one) else one for one in target.elts]
        if isinstance(target, ast.List) or _is_array(target):
            value = listed([value])
        return declaration(target, value) if is_new else assigned(target, value)

    def named_call(self, node: Node, word: str, args: list[ast.expr]) -> ast.expr:
        word = word.lstrip("&").removeprefix("CORE::").removeprefix("main::")
        if word in _ON_AN_ARRAY:
            return self.call(node, nodes.attribute(args[0] if args else name(self.arguments), word), args[1:])
        if not args and (word in _ON_THE_TOPIC or word.startswith("-")):
            args = [name("$_")]
        return name(word) if word == "__FILE__" else self.call(node, name(word), args)

    def on_function(self, node: Node) -> ast.expr:
        return self.named_call(node, self.text(node), [])

    def on_function_call_expression(self, node: Node) -> ast.expr:
        function = node.child_by_field_name("function")
        parts = [child for child in self.children(node) if child != function]
        return self.named_call(node, self.text(function), self.elements(parts))

    on_ambiguous_function_call_expression = on_function_call_expression
    on_func0op_call_expression = on_func1op_call_expression = on_function_call_expression

    def on_coderef_call_expression(self, node: Node) -> ast.expr:
        return self.call(node, self.value(self.first(node)), self.elements(self.children(node)[1:]))

    def on_method_call_expression(self, node: Node) -> ast.expr:
        invocant = node.child_by_field_name("invocant")
        owner = (
            name(self.text(invocant)) if invocant and invocant.type == "bareword" else self.value(invocant)
        )
        args = self.elements(node.children_by_field_name("arguments"))
        return self.call(node, nodes.attribute(owner, self.word(node, "method")), args)

    def on_map_grep_expression(self, node: Node) -> ast.expr:
        callback = Block([nodes.function("", self.body(node, "callback"), [(name("$_"), None)])])
        items = listed(self.values(one for one in node.children_by_field_name("list") if one.is_named))
        return self.call(node, nodes.attribute(items, self.text(node.children[0])), [callback])

    def on_sort_expression(self, node: Node) -> ast.expr:
        items = listed(self.values(one for one in node.children_by_field_name("list") if one.is_named))
        return self.call(node, nodes.attribute(items, "sort"), [])

    def on_eval_expression(self, node: Node) -> ast.expr | ast.stmt:
        code = self.first(node)
        if code and code.type == "block":
            return nodes.attempt(self.statements([code]), [[]], [])
        return self.named_call(node, "eval", self.values(self.children(node)))

    def on_do_expression(self, node: Node) -> ast.expr | ast.stmt:
        code = self.first(node)
        is_block = code and code.type == "block"
        return (
            ast.If(ast.Constant(True), self.statements(self.children(node)), [])
            if is_block
            else self.other(node)
        )

    def on_subroutine_declaration_statement(self, node: Node) -> ast.stmt:
        outer, self.arguments = self.arguments, "@_"
        signature = [one for part in node.children if part.type == "signature" for one in self.children(part)]
        parameters = [(self.value(self.first(one)), self.optional(one, "default")) for one in signature]
        body, self.arguments = self.body(node), outer
        identifier = self.word(node, "name").rpartition("::")[2]
        return nodes.function(identifier, body, parameters or [(nodes.starred(name("@_")), None)])

    on_anonymous_subroutine_expression = on_method_declaration_statement = on_subroutine_declaration_statement

    def on_statement_label(self, node: Node) -> ast.expr:
        return Block([nodes.Label(), *self.statements(self.children(node)[1:])])

    def on_use_statement(self, node: Node) -> ast.expr:
        given = self.values(self.children(node)[1:]) if self.word(node, "module") == "constant" else []
        pairs = given[0] if given and isinstance(given[0], ast.Dict) else ast.Dict([], [])
        return Block(
            [
                ast.Assign([name(str(key.value))], value)
                for key, value in zip(pairs.keys, pairs.values, strict=True)
                if isinstance(key, ast.Constant)
            ]
        )

    def on_block_statement(self, node: Node) -> ast.expr:
        return Enclosure(self.statements(self.children(node)))

    def on_phaser_statement(self, node: Node) -> ast.expr | ast.stmt:
        body = self.statements(self.children(node))
        return nodes.function("__end__", body) if self.word(node, "phase") == "END" else Enclosure(body)

    def test(self, node: Node) -> ast.expr:
        test = self.value(
            next((one for one in node.children_by_field_name("condition") if one.is_named), None)
        )
        return nodes.negated(test) if any(one.type in ("unless", "until") for one in node.children) else test

    def on_conditional_statement(self, node: Node) -> ast.expr:
        arms, rest = [], [node]
        while rest and rest[0].type != "else":
            arms.append((self.test(rest[0]), self.body(rest[0], "block")))
            rest = [child for child in rest[0].named_children if child.type in ("elsif", "else")]
        return nodes.chain(arms, self.body(rest[0], "block") if rest else [])

    def on_conditional_expression(self, node: Node) -> ast.expr:
        return ast.IfExp(self.test(node), self.field(node, "consequent"), self.field(node, "alternative"))

    def on_postfix_conditional_expression(self, node: Node) -> ast.stmt:
        return ast.If(self.test(node), self.statements(self.children(node)[:1]), [])

    def on_postfix_loop_expression(self, node: Node) -> ast.stmt:
        return ast.While(Other(self.test(node)), self.statements(self.children(node)[:1]), [])

    def on_loop_statement(self, node: Node) -> ast.expr:
        body = self.statements(child for child in self.children(node) if child.type == "block")
        has_test = any(one.is_named for one in node.children_by_field_name("condition"))
        test = self.test(node) if has_test else ast.Constant(True)
        loop = ast.While(test, body + self.body(node, "iterator"), [])
        return Enclosure([*self.body(node, "initialiser"), loop])

    on_cstyle_for_statement = on_loop_statement

    def on_for_statement(self, node: Node) -> ast.expr:
        target = self.optional(node, "variable") or name("$_")
        items = listed(self.values(one for one in node.children_by_field_name("list") if one.is_named))
        is_postfix = node.type == "postfix_for_expression"
        body = self.statements(self.children(node)[:1]) if is_postfix else self.body(node, "block")
        return Enclosure([declaration(target, None), ast.For(target, items, body, [])])

    on_postfix_for_expression = on_for_statement

    def on_try_statement(self, node: Node) -> ast.stmt:
        handlers = [self.body(node, "catch_block")]
        return nodes.attempt(self.body(node, "try_block"), handlers, self.body(node, "finally_block"))


def _is_array(target: ast.expr) -> bool:
    return isinstance(target, ast.Name) and target.id.startswith("@")
