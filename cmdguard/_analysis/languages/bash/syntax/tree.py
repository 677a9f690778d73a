"""Our own syntax tree. Every span counts characters of the text that was given to `parse`."""

from __future__ import annotations

from cmdguard._core.record import NamedTuple

_ACTIVE = frozenset("*?[{~(")


class Text(NamedTuple):
    """Characters after quote removal. `'a'`, `\\a` and `$'a'` are quoted; `""` is a quoted empty text."""

    text: str
    quoted: bool


class Parameter(NamedTuple):
    """`$name`, or `${prefix name[subscript] operator operand/replacement}`."""

    name: str  # Empty where bash would say "bad substitution"; `operand` then holds the insides.
    quoted: bool
    source: str
    prefix: str = ""  # "#" or "!"
    subscript: Word | None = None
    operator: str = ""  # :- - := = :? ? :+ + % %% # ## / // /# /% ^ ^^ , ,, : @, or * of ${!x*}
    operand: Word | None = None  # For `:`, the offset.
    replacement: Word | None = None  # For `:`, the length.
    flags: tuple[tuple[str, Word], ...] = ()  # In zsh: each of `${(uj:,:)=x}`, with its argument.
    inner: Word | None = None  # In zsh: what stands in place of the name, as in `${${x:h}:t}`.


class Substitution(NamedTuple):
    """`$(body)` or backticks (kind `$`), `<(body)` (kind `<`), `>(body)` (kind `>`), zsh's `=(body)`."""

    body: Node
    quoted: bool
    source: str
    kind: str = "$"


class Arithmetic(NamedTuple):
    """`$((expression))` or `$[expression]`."""

    expression: Word
    quoted: bool
    source: str


class Array(NamedTuple):
    """`(a b)`, as the last part of `name=(a b)`."""

    elements: tuple[Word, ...]


Part = Text | Parameter | Substitution | Arithmetic | Array


class Word(NamedTuple):
    """Neighbouring texts that are quoted alike are one part. Braces, globs and `~` are unquoted text."""

    parts: tuple[Part, ...]
    start: int
    end: int

    @property
    def plain(self) -> str | None:
        """Its text, if bash has nothing to expand in it."""
        if len(self.parts) == 1 and isinstance(only := self.parts[0], Text):
            if only.quoted or (_ACTIVE.isdisjoint(only.text) and only.text.isascii()):
                return only.text
        return None


class Assignment(NamedTuple):
    """`name=value`, `name+=value` or `name[subscript]=value` before a command's words."""

    name: str
    value: Word
    append: bool = False
    subscript: Word | None = None


class Redirect(NamedTuple):
    """`2>target`. A heredoc's operator is `<<` and its target is the body, all of it quoted."""

    descriptor: str  # As written: "", "2" or "{name}".
    operator: str  # < > >> >| <> <& >& &> &>> <<< <<; in zsh also `|`, for a pipe beside the other redirects
    target: Word


class Simple(NamedTuple):
    """One command. The arguments of `local` and `export` are words, even those with `=`."""

    assignments: tuple[Assignment, ...]
    words: tuple[Word, ...]
    redirects: tuple[Redirect, ...]
    start: int
    end: int


class Test(NamedTuple):
    """`[[ words ]]`, each operator a word; or, if `arithmetic`, `(( one word ))`."""

    words: tuple[Word, ...]
    arithmetic: bool
    start: int
    end: int


class Sequence(NamedTuple):
    """`a; b`, lines, or `{ a; b; }`."""

    items: tuple[Node, ...]


class AndOr(NamedTuple):
    """`first && b || c`, kept flat, so that a long chain needs no recursion."""

    first: Node
    rest: tuple[tuple[str, Node], ...]


class Pipeline(NamedTuple):
    stages: tuple[Node, ...]


class Not(NamedTuple):
    body: Node


class Subshell(NamedTuple):
    """`( body )`; or, if `background`, `body &` and `coproc body`."""

    body: Node
    background: bool = False


class If(NamedTuple):
    branches: tuple[tuple[Node, Node], ...]  # (condition, body) for the `if` and each `elif`.
    otherwise: Node | None


class While(NamedTuple):
    """`while`. `until c` has the condition Not(c); `for ((a; b; c))` has one arithmetic Test of all three."""

    condition: Node
    body: Node


class For(NamedTuple):
    """`for name in words` or `select`; `words` is None with no `in`. zsh may have several names."""

    name: str  # With blanks between several.
    words: tuple[Word, ...] | None
    body: Node


class CaseArm(NamedTuple):
    patterns: tuple[Word, ...]
    body: Node
    falls_through: bool  # It ends in `;&` or `;;&`.


class Case(NamedTuple):
    subject: Word
    arms: tuple[CaseArm, ...]


class Function(NamedTuple):
    name: str
    body: Node


class Redirected(NamedTuple):
    """A compound command with redirects: `{ a; } >log`."""

    body: Node
    redirects: tuple[Redirect, ...]


class Always(NamedTuple):
    """zsh's `{ body } always { cleanup }`."""

    body: Node
    cleanup: Node


class Unreadable(NamedTuple):
    """Text that does not parse. `start` is the place to name in a message."""

    problem: str  # "an unclosed double quote"
    start: int
    end: int


Node = (
    Simple
    | Test
    | Sequence
    | AndOr
    | Pipeline
    | Not
    | Subshell
    | If
    | While
    | For
    | Case
    | Function
    | Redirected
    | Always
    | Unreadable
)


def name_of(command: Simple) -> str:
    """The command's first word, if that is plain text."""
    parts = command.words[0].parts if command.words else ()
    return parts[0].text if len(parts) == 1 and isinstance(parts[0], Text) else ""
