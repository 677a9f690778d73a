"""Which way a condition goes, where the script's arguments and its literals settle that."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable

from cmdguard._analysis.languages.scripts.terms import UNSURE, Term, constant, each_choice, members, text
from cmdguard._core.record import NamedTuple
from cmdguard._core.values import FIRST_PLACEHOLDER, is_certain, shown, traits_of

Plain = bool | int | str | None

_CONSTANTS: dict[str, Plain] = {"<true>": True, "<false>": False, "<none>": None}
_ORDERS: dict[type[ast.cmpop], Callable[[int, int], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FALSE: dict[str, tuple[Plain, ...]] = {"ruby": (), "perl": ("", "0", 0), "php": ("", "0", 0)}
_EMPTY_LISTS_ARE_FALSE = ("python", "perl", "php")
# Asking what kind of thing an item is does not pick among the items.
_KIND_TESTS = """exists lexists isdir isfile islink is_dir is_file is_symlink isDirectory isFile existsSync
    exist? directory? file? -e -d -f -l file_exists is_link""".split()


class PathTest(NamedTuple):
    """The payload of `os.path.exists(".env")`, and of the conditions made from it."""

    absent_if_true: tuple[str, ...] = ()
    absent_if_false: tuple[str, ...] = ()


def absent_if(test: Term, outcome: bool) -> tuple[str, ...]:
    """The paths at which there is nothing, where the test comes out so."""
    shows = test.payload if isinstance(test.payload, PathTest) else PathTest()
    return shows.absent_if_true if outcome else shows.absent_if_false


def is_about_an_item(test: Term) -> bool:
    return any(
        "item" in traits_of(one.value) and one.name.rpartition(".")[2] not in _KIND_TESTS
        for one in each_choice(test)
    )


def is_plain(term: Term) -> bool:
    """Whether the term is sure to be the text, number or constant that `plain` gives."""
    if term.certainty <= UNSURE or term.items is not None or term.fields is not None:
        return False
    is_text = is_certain(term.value) and max(shown(term.value), default="") < FIRST_PLACEHOLDER
    return is_text or term.name in _CONSTANTS


def plain(term: Term) -> Plain:
    return int(shown(term.value)) if term.name == "<number>" else _CONSTANTS.get(term.name, shown(term.value))


def sure_items(term: Term) -> tuple[Term, ...] | None:
    return members(term) if term.items is not None and term.certainty > UNSURE else None


def truth(term: Term, language: str) -> bool | None:
    if term.choices:
        return _agreed({truth(choice, language) for choice in term.choices})
    if (items := sure_items(term)) is not None:
        return bool(items) or language not in _EMPTY_LISTS_ARE_FALSE
    if not is_plain(term):
        return None
    value = plain(term)
    return bool(value) if term.name in _CONSTANTS else value not in _FALSE.get(language, ("", 0))


def compare(left: Term, relation: ast.cmpop, right: Term) -> bool | None:
    return _agreed({_compare(a, relation, b) for a in each_choice(left) for b in each_choice(right)})


def _agreed(answers: set[bool | None]) -> bool | None:
    return answers.pop() if len(answers) == 1 else None


def _compare(left: Term, relation: ast.cmpop, right: Term) -> bool | None:
    if isinstance(relation, ast.NotEq | ast.IsNot | ast.NotIn):
        holds = _compare(left, ast.In() if isinstance(relation, ast.NotIn) else ast.Eq(), right)
        return None if holds is None else not holds
    if isinstance(relation, ast.In):
        return _contains(right, left)
    lists = sure_items(left), sure_items(right)
    if lists[0] is not None and lists[1] is not None and isinstance(relation, ast.Eq):
        pairs = {compare(a, relation, b) for a, b in zip(lists[0], lists[1], strict=False)}
        return False if False in pairs or len(lists[0]) != len(lists[1]) else _agreed(pairs | {True})
    if lists[0] is not None and right.name == "<number>":  # Perl counts an array that stands for a number.
        left = constant(len(lists[0]), left.certainty)
    if not is_plain(left) or not is_plain(right):
        return None
    a, b = plain(left), plain(right)
    if type(relation) in _ORDERS:
        return _ORDERS[type(relation)](a, b) if type(a) is int and type(b) is int else None
    if type(a) is type(b):
        return a == b
    # Most of these languages convert before they compare, but none takes nothing for something.
    return False if None in (a, b) and (a or b) else None


def _contains(whole: Term, part: Term) -> bool | None:
    if whole.items is not None:
        answers = {compare(item, ast.Eq(), part) for item in members(whole)}
        return True if True in answers else _agreed(answers | {False}) if whole.certainty > UNSURE else None
    if is_plain(whole) and is_plain(part) and isinstance(a := plain(whole), str):
        return shown(part.value) in a if isinstance(plain(part), str) else None
    return None


def answer(question: str, args: list[Term], language: str) -> Term | None:
    """The result of a call that only asks about its arguments. A method's receiver is the first."""
    if question == "in_array" and len(args) > 1:
        question, args = "includes", [args[1], args[0]]
    if not args or args[2:]:
        return None
    subject, items = args[0], sure_items(args[0])
    words = plain(subject) if is_plain(subject) else None
    result: Plain = None
    if args[1:] and question in ("includes", "include?"):
        result = compare(args[1], ast.In(), subject)
    elif args[1:] and question in ("startswith", "startsWith", "start_with?", "str_starts_with"):
        prefix = plain(args[1]) if is_plain(args[1]) else None
        result = words.startswith(prefix) if isinstance(words, str) and isinstance(prefix, str) else None
    elif args[1:]:
        return None
    elif question in ("len", "length", "size", "count", "scalar") and items is not None:
        result = len(items)
    elif question == "empty?" and items is not None:
        result = not items
    elif question == "empty" and language == "php" and (holds := truth(subject, language)) is not None:
        result = not holds
    elif question in ("isset", "defined", "nil?") and is_plain(subject):
        result = (words is None) == (question == "nil?")
    elif question in ("lower", "toLowerCase", "downcase", "lc", "strtolower") and isinstance(words, str):
        return text(words.lower())._replace(certainty=subject.certainty)
    return None if result is None else constant(result, max(arg.certainty for arg in args))
