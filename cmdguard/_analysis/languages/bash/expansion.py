"""Word expansion: from what is written to the values that a program is given.

In order: words and tildes, field splitting, parameters (`${x:-default}`, `"$@"`), and substitutions.
"""

from __future__ import annotations

from cmdguard._analysis.engine.context import Spacing
from cmdguard._analysis.languages.bash.lookup import blurred, integer, is_displaced, lookup, settled, value_of
from cmdguard._analysis.languages.bash.shell import Abort
from cmdguard._analysis.languages.bash.state import ERREXIT, INHERITED, NOUNSET, Binding
from cmdguard._analysis.languages.bash.subshells import capture
from cmdguard._analysis.languages.bash.syntax.tree import (
    Arithmetic,
    Array,
    Parameter,
    Part,
    Simple,
    Substitution,
    Text,
    Word,
)
from cmdguard._core.limits import MAX_VALUE_LENGTH, MAX_VALUE_PIECES
from cmdguard._core.model import LimitExceeded
from cmdguard._core.platform import os
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Piece,
    Several,
    Value,
    compact,
    is_certain,
    joined,
    known_prefix,
    literal,
    maybe_empty,
    replaced,
    shown,
    unknown_name,
    unlikely,
    without_nul,
    word_pattern,
)
from cmdguard._core.wildcards import escape, is_pattern, matches

if TYPE_CHECKING:
    from cmdguard._analysis.languages.bash.shell import World
    from cmdguard._core.values import Trait


_MOST_SPACED = 200
_BLANKS = " \t\n"
_LONGEST_MATCHED = 1_000


def expand(world: World, words: tuple[Word, ...], role: str = "argument") -> list[Value]:
    if world.dialect:
        return world.dialect.expand(world, words, role)
    values: list[Value] = []
    for word in words:
        if (text := word.plain) is not None:
            values.append(world.engine.placeholders.decode(text))
            continue
        variants = brace_variants(world, word)
        for parts in variants:
            fields = Fields(world, True)
            fields.add_parts(parts, "" if variants[1:] else role)
            values += fields.finish()
    return values


def brace_variants(world: World, word: Word) -> list[tuple[Part, ...]]:
    if not any(isinstance(p, Text) and not p.quoted and ("{" in p.text or "(" in p.text) for p in word.parts):
        return [word.parts]
    from cmdguard._analysis.languages.bash.braces import expand_braces

    variants = expand_braces(word.parts)
    world.engine.budget.spend(len(variants) // 2)
    return variants


def expand_one(world: World, word: Word | None, role: str = "") -> Value:
    if world.dialect:
        return world.dialect.expand_one(world, word, role)
    return Fields(world, False).one(word, role)


def expand_pattern(world: World, word: Word | None) -> str | None:
    if world.dialect:
        return world.dialect.expand_pattern(world, word)
    return Fields(world, False).pattern(word)


def add_part(fields: Fields, parts: tuple[Part, ...], index: int, role: str) -> None:
    """The word's role decides where `~` is expanded: "argument", "assigned", "operand" or none of those."""
    world, part = fields.world, parts[index]
    if isinstance(part, Text):
        text = part.text
        if not part.quoted and "~" in text:
            _add_with_tildes(fields, parts, index, role)
        elif part.quoted:
            fields.add(world.engine.placeholders.decode(text))
        else:
            fields.add_written(text, role)
    elif isinstance(part, Parameter):
        _add_parameter(fields, part)
    elif isinstance(part, Substitution):
        fields.add_expansion(_substitute(world, part), part.quoted)
    elif isinstance(part, Arithmetic):
        calculate(world, expand_one(world, part.expression))
        fields.add(unknown_name(part.source))
    else:
        fields.add(literal("(") + joined(expand(world, part.elements)) + literal(")"))


def calculate(world: World, expression: Value) -> None:
    """We do no sums, but a variable that the expression may assign is from now on some number."""
    text = "".join(piece.text if piece.kind == "text" else " " for piece in expression)
    for name in assigned_by_sum(text):
        world.assign(name, (unknown_name(f"${name}"),))


def assigned_by_sum(expression: str) -> list[str]:
    for comparison in ("==", "!=", "<=", ">="):
        expression = expression.replace(comparison, " ")
    return names_in(expression) if "=" in expression or "++" in expression or "--" in expression else []


def names_in(text: str) -> list[str]:
    return [*filter(str.isidentifier, "".join([c if c.isalnum() or c == "_" else " " for c in text]).split())]


def _add_with_tildes(fields: Fields, parts: tuple[Part, ...], index: int, role: str) -> None:
    """`~` is expanded where a word starts. In an assignment, and in `of=~/x`, also after a colon."""
    first, part = parts[0], parts[index]
    assert isinstance(part, Text)
    text, name = part.text, ""
    if role == "argument" and isinstance(first, Text) and not first.quoted and "=" in first.text:
        name = first.text.partition("=")[0]
        name = name if name.isascii() else ""
    if name.isidentifier() and not index:
        fields.add_written(name + "=", role)
        text = text[len(name) + 1 :]
    segments = text.split(":") if role == "assigned" or name.isidentifier() else [text]
    for number, segment in enumerate(segments):
        fields.add_written(":" if number else "", role)
        user = segment[1:].partition("/")[0].partition(":")[0]
        is_ended = len(segment) > len(user) + 1 or number + 1 < len(segments) or index + 1 == len(parts)
        if (
            segment.startswith("~")
            and (number or not index)
            and is_ended
            and (home := _home(fields.world, user))
        ):
            fields.add(home)
            segment = segment[len(user) + 1 :]
        fields.add_written(segment, role)


def _home(world: World, user: str) -> Value:
    home = value_of(world, {"+": "PWD", "-": "OLDPWD"}.get(user, "HOME"))
    if user in ("", "+", "-", os.path.basename(shown(home))):
        return home
    if not user.replace("-", "_").isidentifier() or (user != "root" and world.supposes(f"no user {user}")):
        return ()
    return literal("/root" if user == "root" else f"/home/{user}")


class Fields:
    """Collects the fields of one word. With `split` off there is just one, as in an assignment."""

    def __init__(self, world: World, split: bool) -> None:
        self.world, self.split = world, split
        self._done: list[Value] = []
        self._pieces: list[Piece] = []
        self._started = False  # Even if empty, as after `""`.
        self._length = 0
        self.several = False

    def add_parts(self, parts: tuple[Part, ...], role: str) -> None:
        for index in range(len(parts)):
            add_part(self, parts, index, role)

    def one(self, word: Word | None, role: str = "") -> Value:
        """Another word's value, as for an assignment: no braces, splitting or globs."""
        fields = type(self)(self.world, False)
        fields.add_parts(word.parts if word else (), role)
        return joined(fields.finish())

    def pattern(self, word: Word | None) -> str | None:
        """Another word as a pattern, with its quoted parts escaped; None if it is not known."""
        if word is None:
            return ""
        pattern, is_known = "", True
        for part in word.parts:
            value = self.one(Word((part,), 0, 0))
            quoted = isinstance(part, Array) or part.quoted
            is_known &= is_certain(value) and (quoted or not {"(", "\\"} & set(shown(value)))
            pattern += escape(shown(value)) if quoted else shown(value)
        return pattern if is_known else None

    def add(self, value: Value) -> None:
        self._pieces += value
        self._started = True
        self._length += sum([len(piece.text) for piece in value])
        check_size(self._length, len(self._pieces))

    def add_unquoted(self, value: Value) -> None:
        self.add(value)
        self.several |= not is_certain(value)

    def add_written(self, text: str, role: str) -> None:
        """Unquoted text. That of an operand, as in `${x:-a b}`, is split like the value that it replaces."""
        decode = self.world.engine.placeholders.decode
        if role == "operand" or not self.split:
            self.add_expansion(decode(text), False)
        else:
            self.add_unquoted(decode(text, word_pattern))

    def add_expansion(self, value: Value, quoted: bool) -> None:
        if quoted or not self.split:
            self.add(value)
            return
        if self.world.engine.is_lint:
            expanded, written = self.world.spacing
            self.world.spacing = Spacing((*expanded[-_MOST_SPACED:], *value), written)
        separators = field_separators(self.world)
        is_name = any(piece.kind in ("glob", "listing") for piece in value)
        if is_name and (separators or "").strip(_BLANKS) and self.world.supposes("a file's name is split"):
            value = unlikely(shown(value), value)
        for piece in value:
            if piece.kind != "text" or piece.may_be_empty:
                self.add_unquoted((piece,))
            elif separators is None:
                self.add_unquoted(self.world.unknown(piece.text, False))
            else:
                self._add_split(piece, separators)

    def _add_split(self, piece: Piece, separators: str) -> None:
        text, start, after_blank = piece.text, 0, False
        cuts = (
            [n for n, c in enumerate(text) if c in separators] if any(c in text for c in separators) else []
        )
        for end in (*cuts, len(text)):
            if end > start:
                self._add_word(text[start:end], piece)
                after_blank = False
            if end < len(text):
                # Blanks only end a field; any other separator also makes an empty one, unless it joins them.
                is_blank = text[end] in _BLANKS
                self._started |= not is_blank and not after_blank
                after_blank = is_blank and (self._started or after_blank)
                self.end_field()
            start = end + 1

    def _add_word(self, text: str, whole: Piece) -> None:
        """One of the words into which a text was split."""
        found = word_pattern(text)
        self.add_unquoted(tuple([p._replace(origins=whole.origins, traits=whole.traits) for p in found]))

    def end_field(self) -> None:
        if self._started:
            field = compact(self._pieces)
            self._done.append(Several(field) if self.several else field)
        self._pieces, self._started, self.several = [], False, False

    def finish(self) -> list[Value]:
        self.end_field()
        self.world.engine.budget.spend(len(self._done) // 16 + self._length // 20_000)
        return self._done


def check_size(characters: int, pieces: int = 1) -> None:
    if characters > MAX_VALUE_LENGTH or pieces > MAX_VALUE_PIECES:
        raise LimitExceeded(
            f"a value of more than {MAX_VALUE_LENGTH:,} characters or {MAX_VALUE_PIECES:,} parts"
        )


def field_separators(world: World) -> str | None:
    binding = world.binding("IFS")
    if binding is INHERITED or binding.items is None:
        return _BLANKS
    return shown(binding.value) if is_certain(binding.value) else None


def _add_parameter(fields: Fields, part: Parameter) -> None:
    world, name, operator = fields.world, part.name, part.operator
    subscript = None
    if part.subscript is not None:
        subscript = fields.pattern(part.subscript) or "?"
    is_list = name in ("@", "*") or subscript in ("@", "*")
    if name == "#" or part.prefix == "#":
        items, counted = lookup(world, "@" if name == "#" else name, subscript)
        text = shown(joined(items or ()))
        if is_list or name == "#":
            counted &= not any(isinstance(item, Several) for item in items or ())
        else:
            counted &= is_certain(joined(items or ())) and text.isascii()  # Else it hangs on the locale.
        size = len(items or ()) if is_list or name == "#" else len(text)
        fields.add(literal(str(size)) if counted else unknown_name(part.source))
        return
    if part.prefix == "!" and not is_list and operator not in ("*", "@"):
        pointer = value_of(world, name)
        name = shown(pointer) if is_certain(pointer) and shown(pointer).replace("_", "").isalnum() else ""
    elif part.prefix:
        name = ""
    items, counted = lookup(world, name, subscript) if name else ((world.unknown(part.source),), False)

    held = items or ()

    if operator.lstrip(":") in ("-", "=", "+", "?"):
        items = defaulted(fields, part, name, items, counted)
        if items is None:
            return
    elif items is None and not is_list and world.state.is_on(NOUNSET):
        raise Abort
    elif operator == ":" and is_list:
        whole = (value_of(world, "0"), *(items or ())) if name in ("@", "*") else items or ()
        span = span_of(fields, part, len(whole))
        # `"${@:1:$#-1}"`: we do no sums, but the items that it may take are known.
        start = None if span or not counted else integer(fields.pattern(part.operand) or "?")
        if start is not None and start >= 0 and world.supposes("a slice takes all the rest"):
            span = slice(start, None)
        if not (span and counted):
            items, counted = (blurred(world, part.source, (), *(items or ())),), False
        elif is_displaced(world, name, whole):
            items, counted = (unlikely(part.source, *whole),), False
        else:
            items = whole[span]
    elif operator or not name:
        counted &= not any(isinstance(item, Several) for item in items or ())
        items = tuple(transformed(fields, part, item) for item in items or (() if is_list else ((),)))

    is_joined = not fields.split or (part.quoted and "*" in (name, subscript))
    if is_list and is_joined and held[1:] and is_displaced(world, name, held):
        items = (unlikely(part.source, *held),)
    elif is_joined and "*" in (name, subscript):
        separators = field_separators(world)
        items = (blurred(world, "$*", ()) if separators is None else joined(items or (), separators[:1]),)
    elif not fields.split or not (is_list or items):
        items = (joined(items or ()),)
    for index, item in enumerate(items or ()):
        # With `IFS=:`, bash joins unquoted items by a colon and splits them again, which keeps empty ones.
        separators = field_separators(world) if index and not part.quoted else None
        is_glued = separators == "" and bool(operator)
        joint = " " if is_glued and subscript != "*" else (separators or "")[:1].strip()
        if (joint or is_glued) and world.supposes("items are joined"):
            fields.add_expansion(literal(joint), False)
        elif index:
            fields.end_field()
        fields.add_expansion(item, part.quoted)
        fields.several |= "@" in (part.name, subscript, part.prefix and operator) and (
            isinstance(item, Several) or not counted
        )


def defaulted(
    fields: Fields, part: Parameter, name: str, items: tuple[Value, ...] | None, counted: bool
) -> tuple[Value, ...] | None:
    """The items for `:-`, `:=`, `:+` and `:?`, or None if the operand was added in their place."""
    world, kind, strict = fields.world, part.operator[-1], part.operator[0] == ":"
    value = joined(items or ())
    if not items or (strict and not value):
        # Whether a list of one empty item counts as empty hangs on where it stands.
        present = bool(items) and name in ("@", "*") and world.supposes("an empty item counts")
    elif (counted and not (strict and maybe_empty(value))) or (
        not maybe_empty(value) and not world.state.is_on(NOUNSET)
    ):
        present = True
    else:
        present = kind == "?" or world.supposes(f"{name} is set")
        if present:
            # A value that is given to override a default is the user's own choice.
            mark: set[Trait] = {"override"} if kind != "?" and part.operand and part.operand.parts else set()
            items = tuple(settled(item, strict, mark) for item in items)
            if kind in "?=" and name.isidentifier() and part.subscript is None and name != "PWD":
                world.assign(name, items, world.binding(name).exported)
            if kind == "?":
                world.engine.upsets += 1
                fields.one(part.operand)
    if present != (kind == "+"):
        return items if present else ()
    if kind in "?=":
        default = fields.one(part.operand)
        if kind == "?":
            raise Abort
        world.assign(name or "_", (default,))
        return (default,)
    if part.quoted:
        fields.add(())
    fields.add_parts(part.operand.parts if part.operand else (), "operand")
    return None


def span_of(fields: Fields, part: Parameter, size: int) -> slice | None:
    offset = integer(fields.pattern(part.operand) or "?")
    length = integer(fields.pattern(part.replacement) or "?") if part.replacement else size
    if offset is None or length is None:
        return None
    too_far_back = 0 if fields.world.dialect else size
    start = offset if offset >= 0 else size + offset if -offset <= size else too_far_back
    return slice(start, start + length if length >= 0 else length)


def transformed(fields: Fields, part: Parameter, value: Value) -> Value:
    world, operator, text = fields.world, part.operator, shown(value)
    is_plain = all(piece.kind == "text" for piece in value) and len(text) <= _LONGEST_MATCHED
    result: str | None = None
    if operator == ":":
        span = span_of(fields, part, len(text))
        result = text[span] if span else None
    else:
        pattern = fields.pattern(part.operand)
        replacement = fields.one(part.replacement)
        if pattern == "/" and operator[:1] == "%" and value and not is_plain:
            last = value[-1]._replace(text=value[-1].text.removesuffix("/"))
            if last.kind in ("text", "glob"):
                return (*value[:-1], last) if last.text else value[:-1]
        if is_plain and pattern is not None and is_certain(replacement) and "&" not in shown(replacement):
            world.engine.budget.spend(len(text) // 50)
            result = _edited(text, operator, pattern, shown(replacement))
    if is_plain and result is not None:
        return tuple(piece._replace(may_be_empty=maybe_empty(value)) for piece in literal(result))
    if value and value[-1].kind in ("glob", "listing"):
        # `${f%.zip}` for f in `dist/*.zip` is some name in dist, not all that the shorter glob selects.
        if world.supposes("the folder is edited too"):
            # The linter does not suppose that cutting the least from a file's name leaves nothing.
            return settled(
                unlikely(part.source, value), world.engine.is_lint and operator in ("%", "#"), set()
            )
        folder = literal(known_prefix(value))
        if listing := value[0].listing:
            folder = (literal(listing.filter[0]) if is_certain(listing.root) else listing.root) + literal("/")
        return (() if operator[:1] == "#" else folder) + unknown_name(part.source)
    if not maybe_empty(value) and world.supposes("an edit leaves nothing"):
        return unlikely(part.source, value)
    return blurred(world, part.source, value)


def _edited(text: str, operator: str, pattern: str, replacement: str) -> str | None:
    if operator in ("^^", ",,", "^", ",") and not pattern:
        head = text if len(operator) == 2 else text[:1]
        return (head.upper() if operator[0] == "^" else head.lower()) + text[len(head) :]
    cuts = range(len(text) + 1)
    if operator in ("#", "##", "/#"):
        cut = next((n for n in cuts[:: 1 if operator == "#" else -1] if matches(pattern, text[:n])), None)
        return text if cut is None else replacement + text[cut:]
    if operator in ("%", "%%", "/%"):
        cut = next((n for n in cuts[:: -1 if operator == "%" else 1] if matches(pattern, text[n:])), None)
        return text if cut is None else text[:cut] + replacement
    if operator in ("/", "//") and not is_pattern(pattern):
        return text.replace(pattern, replacement, 1 if operator == "/" else -1) if pattern else text
    if operator in ("/", "//") and 0 < len(text) <= 100:
        result, start = "", 0
        while start < len(text):
            end = next((n for n in cuts[:start:-1] if matches(pattern, text[start:n])), None)
            result, start = (result + replacement, end) if end else (result + text[start], start + 1)
            if end and operator == "/":
                break
        return result + text[start:]
    return None


def _substitute(world: World, part: Substitution) -> Value:
    """`$(command)`, `<(command)` and `>(command)`."""
    shell, body = world.shell, part.body
    scope = world.scope._replace(outer=world, doubt=world.doubt, tested=False)
    state = world.state.bind(ERREXIT, Binding(None))
    if isinstance(body, Simple) and not body.words and [r.operator for r in body.redirects] == ["<"]:
        from cmdguard._analysis.languages.bash.inputs import opened_to_read

        file = (expand(world, (body.redirects[0].target,)) or [()])[0]
        output = opened_to_read(world, file, "read", scope.site(body.start, body.end))
        if output is None:
            output = scope.stdin or ()
    else:
        if part.kind == ">":
            scope = scope._replace(stdin=scope.stdin or world.unknown(part.source))
        upsets = shell.engine.upsets
        output = world.once(lambda: capture(shell, body, state, scope))
        # If the end is empty, the newlines before it are dropped too.
        shell.engine.upsets += bool(output) and output[-1].may_be_empty and "\n" in shown(output[:-1])
        shell.engine.upsets += any(piece.kind == "glob" for piece in output)  # A listing of it may be empty.
        is_anything = len(output) == 1 and output[0].kind == "unknown" and output[0].may_be_empty
        if shell.engine.upsets > upsets and not is_anything and world.supposes("the output is upset"):
            output = unlikely(part.source, output)
    if part.kind == ">":
        world.print(output)
    if part.kind != "$":
        path = f"/dev/fd/{shell.engine.disk.fresh_name()}"
        shell.engine.disk.write(path, output, append=False, certain=True)
        return literal(path)
    if world.dialect:
        # zsh keeps a NUL, and splits at it. No value of ours holds one, so a newline stands in.
        output = replaced(output, "\0", literal("\n"))
    # A search may find nothing.
    output = tuple([p._replace(may_be_empty=True) if p.listing else p for p in without_nul(output)])
    while output and output[-1].kind == "text" and output[-1].text.endswith("\n"):
        output = compact((*output[:-1], output[-1]._replace(text=output[-1].text.rstrip("\n"))))
    if len(output) == 1 and output[0].kind == "unknown" and shown(output).startswith(("$(", "$>")):
        output = (output[0]._replace(text=part.source),)
    return world.fresh(tuple(map(_without_files, output)))


def _without_files(piece: Piece) -> Piece:
    """`$(grep TOKEN .env | cut -d= -f2)` is one value, and no longer the file."""
    if "field" not in piece.traits:
        return piece
    origins = frozenset(origin for origin in piece.origins if origin.source != "file")
    return piece._replace(origins=origins, traits=piece.traits - {"field"})
