import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cmdguard._analysis.languages.bash.syntax import lowering, parse, tree, unreadable
from cmdguard._analysis.languages.bash.syntax.tree import (
    Parameter,
    Simple,
    Substitution,
    Text,
    Unreadable,
    Word,
)
from cmdguard._core.escapes import ansi_c
from cmdguard._core.model import LimitExceeded

TRAPS = [
    json.loads(line) for line in (Path(__file__).parents[3] / "data/traps.jsonl").read_bytes().splitlines()
]


@pytest.fixture(autouse=True)
def deep_recursion():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 5000))
    yield
    sys.setrecursionlimit(limit)


def find(kind, node):
    found = [node] if isinstance(node, kind) else []
    return found + [match for child in node if isinstance(child, tuple) for match in find(kind, child)]


def text_of(word):
    return "".join(part.text for part in word.parts if isinstance(part, Text))


def commands(script):
    return [[text_of(word) for word in simple.words] for simple in find(Simple, parse(script))]


def show(node):
    """A tree in one line, with each word and simple command as its text."""
    if isinstance(node, Word):
        return text_of(node)
    if isinstance(node, Simple) and not (node.assignments or node.redirects):
        return " ".join(map(show, node.words))
    if hasattr(node, "_fields"):
        fields = [show(value) for name, value in node._asdict().items() if name not in ("start", "end")]
        return f"{type(node).__name__}({' '.join(filter(None, fields))})"
    if isinstance(node, tuple):
        return ",".join(map(show, node))
    return str(node or "")


@pytest.mark.parametrize("trap", TRAPS, ids=lambda trap: trap["id"])
def test_traps_give_the_commands_that_bash_runs(trap):
    assert sorted(words for words in commands(trap["script"]) if words[:1] == ["mark"]) == trap["runs"]
    assert unreadable(parse(trap["script"])) == []


STRUCTURES = [
    ("a | b | c && d || e |& f", "AndOr(Pipeline(a,b,c) &&,d,||,Pipeline(e,f))"),
    ("a && b & c", "Sequence(Subshell(AndOr(a &&,b) True),c)"),
    ("! a | b && c", "AndOr(Not(Pipeline(a,b)) &&,c)"),
    ("a &&\n\n # note\n b", "AndOr(a &&,b)"),
    ("time -p a | time b", "Pipeline(a,time b)"),
    ("if a; then b; elif c; then d; e; else f; fi", "If(a,b,c,Sequence(d,e) f)"),
    ("if !(a)then(b)fi", "If(Not(Subshell(a)),Subshell(b))"),
    ("until a; do b & done <f", "Redirected(While(Not(a) Subshell(b True)) Redirect(< f))"),
    ("for x in a do; { b; }", "For(x a,do b)"),
    ("for ((i=0; i<2; i++)) do a; done", "While(Test(i=0; i<2; i++ True) a)"),
    ("f() for x do a; done 2>g", "Function(f Redirected(For(x a) Redirect(2 > g)))"),
    ("function f\n{ a; }", "Function(f Sequence(a))"),
    ("coproc N { a; }; b", "Sequence(Subshell(Sequence(a) True),b)"),
    ("a && b >f c", "AndOr(a &&,Simple(b,c Redirect(> f)))"),
]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        *STRUCTURES,
        ("", "Sequence()"),
        ("time -v a", "time -v a"),
        ("case x in (a|b) c;& d) ;; esac", "Case(x CaseArm(a,b c True),CaseArm(d Sequence()))"),
        ("case x in esac", "Case(x)"),
        ("[[ ! -f a && ( b < c || d =~ (e f)|g ) ]]", "Test(!,-f,a,&&,(,b,<,c,||,d,=~,(e f)|g,))"),
        ("x=1 y[a b]+=2 c z=3", "Simple(Assignment(x 1),Assignment(y 2 True a b) c,z=3)"),
        (">&-a {fd}<f 2&>g", "Simple(a,2 Redirect(>& -),Redirect({fd} < f),Redirect(&> g))"),
        ("a <<-E <<'F'\n\tb\\\n\tc\n\tE\n$d\\", "Simple(a Redirect(<< b\tc\n),Redirect(<< $d\\))"),
        ("i\\\nf x\\\n=1; then a 2\\\n>\\\n>f; fi", "If(Simple(Assignment(x 1)),Simple(a Redirect(2 >> f)))"),
        ("\U000f0000 {1..\U000e0067} \ud800; b", "Sequence(\U000f0000 {1..\U000e0067} \ud800,b)"),
    ],
    ids=ascii,
)
def test_structure(script, expected):
    assert show(parse(script)) == expected


@pytest.mark.parametrize(("script", "expected"), STRUCTURES)
def test_tree_sitter_reads_a_flat_list_as_we_do(script, expected, monkeypatch):
    monkeypatch.setattr(lowering, "_flat", lambda skeleton: None)
    assert show(parse(script)) == expected


def test_a_tree_that_loses_a_command_is_not_accepted(monkeypatch):
    whole = lowering._nested
    monkeypatch.setattr(lowering, "_nested", lambda skeleton: whole(skeleton)[:2])
    problems = [error.problem for error in unreadable(parse("(a); b"))]
    assert problems == ["commands that tree-sitter does not read"]


@pytest.mark.parametrize(
    ("word", "parts"),
    [
        ("a'b'\\c\"d\"*", [Text("a", False), Text("bcd", True), Text("*", False)]),
        ('""', [Text("", True)]),
        ('"$@"', [Parameter("@", True, "$@")]),
        ("$10", [Parameter("1", False, "$1"), Text("0", False)]),
        ('"\\a\\$"', [Text("\\a$", True)]),
        ("$'a\\0b'", [Text("a", True)]),
        ("!(a b|c)", [Text("!(a b|c)", False)]),
    ],
)
def test_parts_of_a_word(word, parts):
    assert list(parse(f": {word}").words[1].parts) == parts


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("${#}", ("", "#", "", "", "", "")),
        ("${#x[@]}", ("#", "x", "@", "", "", "")),
        ("${#:-0}", ("", "#", "", ":-", "0", "")),
        ("${!x*}", ("!", "x", "", "*", "", "")),
        ("${10##*/}", ("", "10", "", "##", "*/", "")),
        ("${x////_}", ("", "x", "", "//", "/", "_")),
        ("${x: -1:2}", ("", "x", "", ":", " -1", "2")),
        ("${x:-{a}}", ("", "x", "", ":-", "{a", "")),
        ("${(f)x}", ("", "", "", "", "(f)x", "")),
        ("${ x }", ("", "", "", "", " x ", "")),
    ],
)
def test_parameters(word, expected):
    part = parse(f": {word}").words[1].parts[0]
    fields = (part.prefix, part.name, part.subscript, part.operator, part.operand, part.replacement)
    assert tuple(map(show, fields)) == expected


@pytest.mark.parametrize(
    ("word", "quoted"), [('"${x:-*}"', True), ("${x:-*}", False), ('"${x#*}"', False), ("\"${x%'*'}\"", True)]
)
def test_double_quotes_reach_a_default_but_not_a_pattern(word, quoted):
    assert parse(word).words[0].parts[0].operand.parts == (Text("*", quoted),)


@pytest.mark.parametrize(
    ("script", "runs"),
    [
        ("x=(['$(mark)']=1)", True),
        ("x=(['$(mark)'])", False),
        ("x=([<(mark)]=1)", True),
        ("x=([${y:-\\`mark\\`}]=1)", True),
        ("x[<(mark)]", True),
        ("x[1<(mark)]=1", False),
        ("x=1 >f y[ ; mark ; ]=1", True),
        ("x=1 y[ ; mark ; ]=1", False),
        (": ${x['$(mark)']}", True),
        (": ${x:'$(mark)'}", True),
        (": \"${x#'$(mark)'}\"", False),
        (": \"${x:-$'\\x24(mark)'}\"", True),
        (': "${x:-"`: \\"; mark; \\"`"}"', True),
        (': "`: \\"; mark; \\"`"', False),
        (": ${ mark; }", True),
        (': "${ mark; }"', True),
        (": ${| { :; }; mark\n}/b", True),
        (": $(: <<E\nE (mark))", True),
        (": <<E\nE (mark))", False),
        ("local x=(a $(mark))", True),
    ],
)
def test_hidden_commands(script, runs):
    assert (["mark"] in commands(script)) == runs
    assert unreadable(parse(script)) == []


def test_spans_index_the_given_text():
    script = "é `b \\$x \\`c 1\\`` <<-E\n\t\\\n\t$(d 2)\n\tE\ne  3 # note"
    spans = [script[simple.start : simple.end] for simple in find(Simple, parse(script))]
    assert spans[1:] == ["b \\$x \\`c 1\\`", "c 1", "d 2", "e  3"]


@pytest.mark.parametrize(
    ("script", "problem", "place"),
    [
        ('a "b', "an unclosed double quote", 2),
        ("a $'b\\'", "an unclosed single quote", 2),
        ("a `b", "an unclosed backtick", 2),
        ("a $(b", "an unclosed `$(`", 2),
        ("a ${b", "an unclosed `${`", 2),
        ("a; if b; then c", "an `if` with no `fi`", 3),
        ("{ a }", "a `{` with no `}`", 0),
        ("if a; then fi", "an unexpected `fi`", 11),
        ("f() { : $(done); }", "an unexpected `done`", 10),
        ("a &&", "a `&&` with no command after it", 2),
        ("for x { a; }", "an unexpected `{`", 6),
        ("a & ;", "an unexpected `;`", 4),
        ("a | ! b", "an unexpected `!`", 4),
        ("a >", "a `>` with no target", 2),
        ("echo x=(a)", "an unexpected `(`", 7),
        ("[[ a b ]]", "an unexpected `b`", 5),
        ("(a) \x1b[2J", "an unexpected word", 4),
        ("$(a <<E)\nb\nE", "a heredoc whose body is outside its substitution", 0),
        ("a\nb\0c", "a NUL character", 3),
        ("for x; do\r\n", "a `for` with no `do` (the line ends in CRLF, and bash reads the CR as text)", 0),
    ],
)
def test_an_error_is_named_and_placed(script, problem, place):
    assert unreadable(parse(script))[0][:2] == (problem, place)


@pytest.mark.parametrize(
    ("script", "kept"),
    [
        ("a; b && )\nc", "a c"),
        ("a\nif b; then\nc", "a c"),
        ("a <<E; )\nb\nE\nc", "a c"),
        ("a\nb\0", "a"),
    ],
)
def test_commands_beside_an_error_are_kept(script, kept):
    assert " ".join(words[0] for words in commands(script)) == kept
    assert len(unreadable(parse(script))) == 1


@pytest.mark.parametrize("script", ["a `b )`", "a <<E\n$(b\nE", "a <<E\n`\nE"])
def test_an_error_that_bash_meets_late_stays_in_its_substitution(script):
    parsed = parse(script)
    assert unreadable(parsed) == []
    assert find(Unreadable, find(Substitution, parsed)[0])


@pytest.mark.parametrize(
    ("opener", "closer"), [("$(", ")"), ("{ ", "; }"), ("( ", " )"), ('"${x:-', '}"'), ("$(( ", " ))")]
)
def test_nesting_is_limited(opener, closer):
    assert unreadable(parse(opener * 100 + "a" + closer * 100)) == []
    with pytest.raises(LimitExceeded, match="more than 100 levels"):
        parse(opener * 101 + "a" + closer * 101)


def test_a_pipeline_is_limited_but_a_list_is_not():
    assert len(parse("a|" * 999 + "a").stages) == 1000
    with pytest.raises(LimitExceeded, match="more than 1,000 stages"):
        parse("a|" * 13_000)
    assert len(parse("a|b|c && " * 5000 + "d").rest) == 5000


def test_reading_twice_is_limited():
    assert len(find(tree.Subshell, parse("$((" * 40 + "a" + ") )" * 40))) == 40
    with pytest.raises(LimitExceeded, match="more than 100,000 characters"):
        parse("$((" * 40 + "a " * 5000 + ") )" * 40)
    with pytest.raises(LimitExceeded, match="a second time"):
        parse("".join(f"a <<E{number}\n$(" for number in range(5000)))


@pytest.mark.parametrize("delimiter", ["E", "'E'"])
def test_a_large_heredoc(delimiter):
    body = "it's a line (of text)\n" * 25_000
    first, second = parse(f"a <<{delimiter}\n{body}E\nb").items
    assert (first.redirects[0].target.parts, show(second)) == ((Text(body, True),), "b")


@pytest.mark.parametrize(
    ("written", "decoded"),
    [
        (r"\t\e\\\'\q", "\t\x1b\\'\\q"),
        (r"\101\x41\x{41}\u0041\U00000041\cA\0", "AAAAA\x01\0"),
        (r"\xc3\xa9\xff", "é\udcff"),
        ("\\x\\U00110000\\", "\\x\ufffd\\"),
    ],
    ids=ascii,
)
def test_ansi_c(written, decoded):
    assert ansi_c(written) == decoded


def test_no_text_raises():
    generator = random.Random(1)
    pieces = [*"'\"`\\$(){}[]<>|&;#=!\n\t \0\ud800", "$(", "${", "$((", "<<E", "\\\n", " if ", "[[ ", "x=("]
    for _ in range(5000):
        text = generator.choice(TRAPS)["script"]
        for _ in range(generator.randint(1, 5)):
            at = generator.randint(0, len(text))
            text = text[:at] + generator.choice(pieces) + text[at + generator.randint(0, 2) :]
        for node in find((Word, Simple, Unreadable), parse(text)):
            assert 0 <= node.start <= node.end <= len(text), text


def test_threads_get_the_same_trees():
    scripts = [trap["script"] for trap in TRAPS] * 5
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(parse, scripts)) == list(map(parse, scripts))


def test_tree_sitter_is_loaded_only_for_nesting_and_bashlex_never():
    program = """
import sys
import cmdguard
from cmdguard._analysis.languages.bash.syntax import parse
for text in "a $(b) >f | c && d; e &", "(a) | b; if":
    parse(text)
    print(*[name for name in ("tree_sitter", "bashlex") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\ntree_sitter\n"
