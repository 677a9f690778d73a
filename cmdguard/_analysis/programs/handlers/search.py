"""Programs that list paths."""

from __future__ import annotations

from cmdguard._analysis.facts import ANY_DEPTH
from cmdguard._analysis.programs.listings import MAYBE, TAKE, TRUE, found, regex_test
from cmdguard._core.model import Run
from cmdguard._core.paths import absolute
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Several,
    Value,
    derived,
    joined,
    known,
    literal,
    replaced,
    shown,
    traits_of,
    with_operands,
)

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation
    from cmdguard._core.values import Test

_NEWLINE = literal("\n")
_MATCHERS = {"-name": "name", "-iname": "iname", "-path": "path", "-ipath": "ipath", "-wholename": "path"}
_MATCHERS |= {"-type": "type", "-mtime": "mtime", "-mmin": "mmin", "-xtype": "xtype", "-size": "size"}
_MATCHERS |= {"-newermt": "since"}
_ALWAYS_TRUE = "-depth -d -xdev -mount -follow -noleaf -daystart -true -nowarn -ignore_readdir_race -ls -quit"
_UNDECIDED_ALONE = "-false -nouser -nogroup -readable -writable -executable"
_EXECUTORS = ("-exec", "-execdir", "-ok", "-okdir")


class _Expression:
    """find's expression. Each action is ("action", its number) until `only` picks one."""

    def __init__(self, words: list[Value], cwd: Value, flavour: str) -> None:
        self._words, self._cwd, self._flavour = words[::-1], cwd, flavour
        self.actions: list[tuple[str, list[Value]]] = []
        self.depths = {"-mindepth": 0, "-maxdepth": ANY_DEPTH}
        self.test: Test = self._either()
        while self._words:  # After a comma or a stray parenthesis.
            self._words.pop()
            self.test = ("and", ("or", self.test, TRUE), self._either())
        if not self.actions:
            self.test = ("and", self.test, self._action("-print", []))

    def _peek(self) -> str | None:
        return known(self._words[-1]) if self._words else ")"

    def _next(self) -> Value:
        return self._words.pop() if self._words else ()

    def _either(self) -> Test:
        tests = [self._both()]
        while self._peek() in ("-o", "-or"):
            self._next()
            tests.append(self._both())
        return ("or", *tests)

    def _both(self) -> Test:
        tests = []
        while self._peek() not in ("-o", "-or", ")", ","):
            tests.append(self._primary())
        return ("and", *tests)

    def _action(self, name: str, words: list[Value]) -> Test:
        self.actions.append((name, words))
        return ("action", str(len(self.actions) - 1))

    def _primary(self) -> Test:
        name = known(self._next()) or ""
        if name in ("!", "-not"):
            return ("not", self._primary())
        if name == "(":
            test = self._either()
            self._next()
            return test
        if name in _EXECUTORS:
            words: list[Value] = []
            while self._words and not (
                self._peek() == ";" or (self._peek() == "+" and words[-1:] == [_BRACES])
            ):
                words.append(self._next())
            if self._next() == literal("+"):
                words[-1] = Several(_BRACES)
            return ("and", self._action("-execdir" if name.endswith("dir") else "-exec", words), MAYBE)
        if name in ("-delete", "-print", "-print0"):
            return self._action(name, [])
        if name in ("-printf", "-fprint", "-fprint0", "-fls", "-fprintf"):
            return self._action(name, [self._next() for _ in range(1 + (name == "-fprintf"))])
        if name in ("-prune", "-empty"):
            return (name[1:],)
        if name in ("-a", "-and", *_ALWAYS_TRUE.split()):
            return TRUE
        if name in _UNDECIDED_ALONE.split() or not name.startswith("-"):
            return MAYBE
        value = self._next()
        argument = known(value)
        if argument is None and name in ("-name", "-iname", "-path", "-ipath"):
            return _partly_known(_MATCHERS[name], value)
        if name in self.depths and argument and argument.isdecimal() and len(argument) < 5:
            self.depths[name] = int(argument)
            return TRUE
        if name == "-regextype":
            is_extended = any(word in (argument or "") for word in ("extended", "egrep", "awk"))
            self._flavour = "extended" if is_extended else "emacs" if argument == "emacs" else "basic"
            return TRUE
        if name in ("-regex", "-iregex"):
            return regex_test(
                argument, self._flavour, "path", "^(?:{})$" if name == "-regex" else "(?i)^(?:{})$"
            )
        if name == "-newer" and argument and (reference := absolute(self._cwd, literal(argument))):
            return ("newer", reference)
        return (_MATCHERS[name], argument) if name in _MATCHERS and argument else MAYBE

    def only(self, action: int, test: Test | None = None) -> Test:
        test = test or self.test
        if test[0] == "action":
            return TAKE if test[1] == str(action) else TRUE
        return with_operands(test, lambda operand: self.only(action, operand))


_BRACES = literal("{}")


def _partly_known(matcher: str, pattern: Value) -> Test:
    """`"*.$EXT.tmp"` fits no more than `*.*.tmp`. A followed script's own unknown is not held against it."""
    wider = "".join([piece.text if piece.kind in ("text", "glob") else "*" for piece in pattern])
    if not wider.strip("*") and "script" in traits_of(pattern):
        return ("not", TRUE)
    return ("and", (matcher, wider), MAYBE)


def _is_leading_option(word: str) -> bool:
    """GNU's and BSD's options before the paths, which BSD lets be bundled: `-dsx`."""
    letters = word[1:].removesuffix("f")
    return (
        word in ("--", "-D")
        or word.startswith("-O")
        or (len(word) > 1 and word[0] == "-" and not letters.strip("EHLPXdsx"))
    )


def find(invocation: Invocation) -> None:
    words, follows = list(invocation.call.argv[1:]), False
    roots: list[Value] = []
    while words and _is_leading_option(option := known(words[0]) or ""):
        follows |= option[1] != "D" and not {"H", "L"}.isdisjoint(option)
        if option.endswith("f"):  # BSD's way to name a path.
            roots += words[1:2]
        del words[: 2 if option == "-D" or option.endswith("f") else 1]
    while words and (known(words[0]) or "")[:1] not in ("-", "(", "!"):
        roots.append(words.pop(0) + literal("/") if follows else words.pop(0))
    expression = _Expression(
        words, invocation.cwd, "extended" if literal("-E") in invocation.call.argv else "emacs"
    )
    least, greatest = expression.depths.values()
    lines: list[Value] = []
    for number, (action, arguments) in enumerate(expression.actions):
        for root in filter(None, roots or [literal(".")]):
            path = found(invocation, root, expression.only(number), least, greatest)
            if action == "-delete":
                invocation.access("delete", path)
            elif action.startswith("-exec"):
                argv = tuple(replaced(word, "{}", path) for word in arguments)
                invocation.run(
                    Run(argv, via="find -exec", cwd=path if action == "-execdir" else None, may_repeat=True)
                )
                lines.append(derived("$(find)"))
            elif action.startswith("-f"):
                invocation.access("overwrite", arguments[0])
            else:
                lines.append(derived("$(find)") if arguments and shown(arguments[0])[:-2] != "%p" else path)
    only_reads = len(lines) == 1 and expression.actions[0][1][:1] == [literal("cat")]
    invocation.stdout = None if only_reads else joined([*lines, ()], "\n")


def fd(invocation: Invocation) -> None:
    words = list(invocation.operands)
    command = [word for word in invocation.values("exec") if word]
    if command:  # The option is final, so the rest of the command stands after the true operands.
        argv = list(invocation.call.argv)
        count = len(argv) - 1 - argv.index(command[-1]) if command[-1] in argv else 0
        words, command = words[: len(words) - count], command + words[len(words) - count :]
    pattern = known(words[0]) if words else "."
    tests: list[Test] = []
    if not invocation.has("hidden"):
        tests.append(("or", ("and", ("name", ".?*"), ("prune",), ("not", TRUE)), TRUE))
    if invocation.has("glob"):
        tests.append(("iname", pattern) if pattern else MAYBE)
    elif pattern not in ("", "."):
        tests.append(regex_test(pattern, "perl", "name", "(?i){}"))
    for option, test in (("extension", "iname"), ("type", "type")):
        texts = [f"*.{shown(v)}" if test == "iname" else shown(v)[:1] for v in invocation.values(option)]
        tests += [("or", *((test, text) for text in texts))] if texts else []
    if invocation.has("narrowing"):
        tests.append(MAYBE)
    paths = [found(invocation, root, ("and", *tests, TAKE), 1) for root in words[1:] or [literal(".")]]
    invocation.stdout = None if command else joined([*paths, ()], "\n")
    if not command:
        return
    for path in paths:
        argv = [replaced(word, "{}", path) for word in command if known(word) != ";"]
        invocation.run(
            Run((*argv, *([] if any("{" in shown(word) for word in command) else [path])), may_repeat=True)
        )


def ls(invocation: Invocation) -> None:
    names = invocation.operands
    if invocation.has("long", "recursive"):
        return
    if names and (invocation.has("directory") or all(name and name[-1].kind == "glob" for name in names)):
        invocation.stdout = joined([*names, ()], "\n")
    elif not names:
        visible = TRUE if invocation.has("all") else ("not", ("name", ".*"))
        invocation.stdout = found(invocation, literal("."), ("and", visible, TAKE), 1, 1, "bare") + _NEWLINE
