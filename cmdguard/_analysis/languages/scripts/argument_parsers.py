"""Python's argparse. The script's parser is built again from its literals, and given the real arguments."""

from __future__ import annotations

import argparse

from cmdguard._analysis.languages.scripts.conditions import is_plain, plain
from cmdguard._analysis.languages.scripts.library import LibraryCall
from cmdguard._analysis.languages.scripts.terms import (
    UNSURE,
    Term,
    constant,
    doubted,
    members,
    sequence,
    vague,
)
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import FIRST_PLACEHOLDER, is_certain, known, shown

if TYPE_CHECKING:
    from typing import NoReturn

_GROUPS = ("add_argument_group", "add_mutually_exclusive_group")
_SETTINGS = ("dest", "action", "nargs", "aliases", "prefix_chars", "allow_abbrev", "add_help")
_UNMODELLED = ("", "namespace", "fromfile_prefix_chars", "argument_default", "parser_class")
_VALUES = ("default", "const")
_TYPES = {"str": "", "pathlib.Path": "<path>"}


class WantsHelp(Exception):
    """The script would print its help, and end."""


class _Unknowable(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """The fault may lie in an option that was added out of our sight."""
        raise _Unknowable

    def print_help(self, file: object = None) -> None:
        raise WantsHelp


class ParserModel:
    """A parser with all its subparsers."""

    def __init__(self) -> None:
        self.is_known = True
        self.was_used = False  # It has read the arguments.
        self.kinds: dict[str, str | None] = {}  # By destination; None where a function converts the word.
        self.held: list[Term] = []  # Defaults, which may be functions.


class ParserPart:
    """A parser, a group or a set of subparsers."""

    def __init__(self, model: ParserModel, real: object) -> None:
        self.model, self.real = model, real


def new_parser(call: LibraryCall) -> Term:
    return _made(ParserModel(), _Parser, call)


def use_parser(part: ParserPart, method: str, call: LibraryCall, command_line: Term) -> Term:
    model = part.model
    try:
        if method in _GROUPS:
            return _term(part)
        if method in ("add_subparsers", "add_parser"):
            return _made(model, getattr(part.real, method, None), call)
        if method in ("add_argument", "set_defaults"):
            _declare(part, method, call)
        elif method in ("parse_args", "parse_known_args"):
            given = call.arg(0, "args")
            words = command_line if given.name == "<none>" else given
            namespace = _parse(part, method, words, call)
            return namespace if method == "parse_args" else sequence([namespace, vague()])
    except (_Unknowable, argparse.ArgumentError, AttributeError, LookupError, TypeError, ValueError):
        model.is_known = False
    return call.result()


def _term(part: ParserPart) -> Term:
    return vague(name="<parser>")._replace(payload=part)


def _made(model: ParserModel, maker: object, call: LibraryCall) -> Term:
    try:
        if not callable(maker):
            raise _Unknowable
        settings = _settings(call)
        if "parents" in call.options:
            parents = [one.payload for one in call.options["parents"].items or [vague()]]
            settings["parents"] = [_inherited(model, parent) for parent in parents]
        names = [_literal(arg) for arg in call.args[:1]] if call.name.endswith("add_parser") else []
        return _term(ParserPart(model, maker(*names, **settings)))
    except (_Unknowable, argparse.ArgumentError, TypeError, ValueError):
        model.is_known = False
        return _term(ParserPart(model, None))


def _inherited(model: ParserModel, parent: object) -> object:
    if not isinstance(parent, ParserPart) or not parent.model.is_known:
        raise _Unknowable
    model.kinds |= parent.model.kinds
    model.held += parent.model.held
    return parent.real


def _literal(term: Term) -> object:
    if term.items is not None:
        return [_literal(item) for item in term.items]
    if term.name == "argparse.BooleanOptionalAction":
        return argparse.BooleanOptionalAction
    if term.name == "argparse.REMAINDER":
        return argparse.REMAINDER
    if known(term.value) is None and term.name not in ("<true>", "<false>", "<none>"):
        raise _Unknowable
    return plain(term)


def _settings(call: LibraryCall) -> dict[str, object]:
    if call.options.keys() & _UNMODELLED:
        raise _Unknowable
    return {key: _literal(call.options[key]) for key in _SETTINGS if key in call.options}


def _declare(part: ParserPart, method: str, call: LibraryCall) -> None:
    values = {key: term for key, term in call.options.items() if method == "set_defaults" or key in _VALUES}
    part.model.held += values.values()
    if not isinstance(part.real, _Parser) or "" in call.options:
        raise _Unknowable
    if method == "set_defaults":
        part.real.set_defaults(**values)
        return
    settings = _settings(call) | values
    if settings.get("action") == "version":
        settings["action"] = "help"
    elif settings.get("action") in ("append", "extend", "count") and "default" in values:
        settings["default"] = _literal(values["default"])  # argparse adds to it.
    action = getattr(part.real, method)(*map(_literal, call.args), **settings)
    kind = _TYPES.get(call.options["type"].name) if "type" in call.options else ""
    part.model.kinds[action.dest] = kind if part.model.kinds.get(action.dest, kind) == kind else None


def _parse(part: ParserPart, method: str, words: Term, call: LibraryCall) -> Term:
    if not part.model.is_known or not isinstance(part.real, _Parser) or words.items is None:
        raise _Unknowable
    if call.args[1:] or words.certainty < UNSURE:
        raise _Unknowable
    _settings(call)
    part.model.was_used = True
    items = members(words)
    # A word that is not known is stood in for, and put back afterwards.
    argv = [
        shown(word.value) if is_certain(word.value) else FIRST_PLACEHOLDER + str(n)
        for n, word in enumerate(items)
    ]
    by_text = dict(zip(argv, items, strict=True))
    parsed = part.real.parse_args(argv) if method == "parse_args" else part.real.parse_known_args(argv)[0]

    def term_of(value: object, kind: str | None) -> Term:
        if isinstance(value, list):
            return sequence([term_of(item, kind) for item in value], words.certainty)
        if isinstance(value, str):
            word = by_text.get(value) or constant(value, words.certainty)
        elif isinstance(value, bool | int) or value is None:
            return constant(value, words.certainty)
        else:
            word = value if isinstance(value, Term) else vague()
            word = word._replace(certainty=words.certainty) if is_plain(word) else word
            if word.name:
                return word
        return word if kind == "" else doubted(word._replace(name=kind) if kind else vague("an option", word))

    fields = {dest: term_of(value, part.model.kinds.get(dest, "")) for dest, value in vars(parsed).items()}
    return vague("the options", name="<options>")._replace(fields=fields)
