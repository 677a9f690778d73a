"""What the words of a call resolve to. Each row is a way in which bash once disagreed with us."""

import json
from pathlib import Path

import pytest

from cmdguard._analysis.actions import analyse
from cmdguard._analysis.facts import Facts
from cmdguard._core.model import Action, File, Opaque
from cmdguard._core.values import is_certain, shown

TRAPS = [
    json.loads(line) for line in (Path(__file__).parents[3] / "data/traps.jsonl").read_bytes().splitlines()
]


@pytest.fixture
def run(policy):
    return lambda script: analyse(Action(script, "/app", "/app", "/home/dev"), policy.grammars, Facts())


def marks(analysis):
    """The arguments of each `mark` call, joined by `|`, with `?` for a word that is not known."""
    calls = [call.argv[1:] for call in analysis.calls if shown(call.argv[0]) == "mark"]
    return {"|".join(shown(word) if is_certain(word) else "?" for word in words) for words in calls}


EXACT = [
    # Words
    ('a=x:~/y:~; mark "$a"', {"x:/home/dev/y:/home/dev"}),
    ('a=x=~/y; mark "$a" of=~/y:~/z --to=~/y', {"x=~/y|of=/home/dev/y:/home/dev/z|--to=~/y"}),
    ('a=(x=~/y); mark "$a" x=~/{y,z}', {"x=~/y|x=~/y|x=~/z"}),
    ("mark é=~/y", {"é=~/y"}),
    ('unset a; mark "${a:+x}" y', {"|y"}),
    ('mark "${X:+x}"', {"", "x"}),
    ("printf 'x\\0y' | xargs mark", {"x"}),
    ('a=(x y); f() { local a=("${a[@]}" z); mark "${a[@]}"; }; f', {"x|y|z"}),
    ("b=; [[ $X || ${b:?} ]]; mark x", {"x"}),
    ("b=; [[ ${b:?} || $X ]]; mark x", set()),
    ('cd "${X:?}" && mark "$(realpath d/..)"', {"?"}),
    ("dirname | xargs -d : mark", {""}),
    ("a=x; t && export a; a=y; sh -c 'mark $a'", {"y", "?"}),
    ("f() { declare -x a=z; }; a=x; a=y f; mark $a", {"x", "y", "z"}),
    ("a=y eval 'declare -g a=z; mark $a'", {"y", "z"}),
    ("set -- x y; IFS=; mark ${*%z}", {"x|y", "x y"}),
    ("a=(x y); IFS=; mark ${a[*]%z}", {"x|y", "xy"}),
    ("set -a; a=(x y); a[1]=z; b=(x); c=x; bash -c 'mark $a $b $c'", {"?|?|x"}),
    ("printf '%s:%s\\n' *.txt y | xargs -d : mark", {"?"}),
    ("IFS=:; set -- '' x; mark $@", {"x", "|x"}),
    ('a=(x y z); unset "a[0]"; a=u; mark "${a[@]}"', {"u|?"}),
    ("a=x; a=y eval 'unset a; mark $a'", {"", "?"}),
    ("f() { local a=y; declare -g a=z; }; a=x; f; mark $a", {"x", "z"}),
    ("echo x | { exec <f; read a; mark $a; }", {"?"}),
    ("{ echo x; find .; } | xargs -0 mark", {"x|?", "?"}),
    ("mark ~nobody/x", {"/home/nobody/x", "~nobody/x"}),
    ("a=1 ab=2 ac=3; mark $a{b,c} ${a}{b,c}", {"2|3|1b|1c"}),
    ("export a={x,y}; mark $a", {"y"}),
    ("mark \"$(printf 'x\\0y')\"", {"xy"}),
    ('a=1; mark "$(if t; then a=2; fi; mark $a)"', {"1", "2", "?"}),
    # Variables
    ("a=x; declare -n r=a; r=y; mark $a $r", {"y|y"}),
    ("readonly a=x; export a=y; mark $a", {"x", "y"}),
    ("declare -u a; a=x; mark $a", {"?"}),
    ("a=x; local a=y; mark $a", {"x", "y"}),
    ("f() { a=y; local a=z; }; a=x; f; mark $a", {"y"}),
    ("f() { if t; then local a; fi; a=y; }; a=x; f; mark $a", {"x", "y"}),
    ("f() { local a=y; g; mark $a; }; g() { local a=z; }; a=x; f; mark $a", {"x", "y"}),
    ("f() { export a; }; a=x; a=y f; mark $a", {"x", "y"}),
    ("f() { unset a; mark $a; }; a=x; a=y f", {"", "?"}),
    ("a=; a=${a:=x} t; mark $a", {"x"}),
    ("f() { mark x; }; export -f f; bash -c f", {"x"}),
    ("f() { mark x; }; bash -c f", set()),
    ("f() { local a; mark $a; }; a=x f", {"", "x"}),
    ('f() { mark "${*:+x}"; }; f ""', {"", "x"}),
    ('f() { [ $# -gt 0 ] || return; mark $1; shift; f "$@"; }; f u v w x y', set("uvwxy")),
    ("set -- x; . <(echo set -- z) y; mark $1", {"x", "z"}),
    ("cd / && pushd /app && pushd +1 && mark $PWD", {"/", "/app"}),
    ("pushd -n /x; popd && mark $PWD", {"?"}),
    ("a=x; a=y eval 'declare -g a=z; a=u'; mark $a", {"z", "u"}),
    ("a=x; a=y eval 'declare -g a=z'; a=u; a=y t; mark $a", {"u"}),
    ("export a=x; declare -g a=z; a=u; a=y t; mark $a", {"u"}),
    ("a=y eval 'declare -g a=z; a=u t; mark $a'", {"y", "z"}),
    ('a=(*.txt); a=x; mark "${a[@]}"', {"x|?"}),
    ('mapfile -t a < f; a=x; a=y; mark "${a[@]}"', {"y", "y|?"}),
    ('for a in *.txt; do a=x; mark "${a[@]}"; done', {"x"}),
    # A glob or an unquoted unknown may be any number of words.
    ('f() { mark "$2"; }; f $(t) y', {"y", "?"}),
    ('f() { mark "$2"; }; f "$(t)" y', {"y"}),
    ("set -- *.txt; mark $#", {"?"}),
    ('set -- *.txt y; shift; mark "$@"', {"y", "?"}),
    ('set -- -x -y; shift $n; mark "$@"', {"", "?"}),
    # Reading
    ("IFS=: read -r a b <<< x:y:; mark $a $b", {"x|y"}),
    ('IFS=: read -ra a <<< x::y; mark "${a[@]}"', {"x||y"}),
    ("read -r <<< ' x '; mark \"$REPLY\"", {" x "}),
    ("read -r a <<< x:~; mark $a", {"x:/home/dev"}),
    ("echo x | { read a; read b; mark $b; }", {"x", "?"}),
    ("mapfile -t a < <(printf 'x\\n\\ny\\0z\\n'); mark \"${a[@]}\"", {"x||y"}),
    ("a=x; { a=y; } <missing; mark $a", {"x", "y"}),
    # Control
    ("a=x; t | a=y; mark $a", {"x"}),
    ("shopt -s lastpipe; a=x; t | a=y; mark $a", {"x", "y"}),
    ("trap 'mark $a' ERR; a=x; false; a=y", {"x", "y"}),
    ("trap 'mark $a' EXIT; a=x; false; a=y", {"y"}),
    ('a=$(find . -name x); if [ -n "$a" ]; then mark y; else mark z; fi', {"y", "z"}),
    ("a=!; test x = x -o $a = x && mark y || mark z", {"y", "z"}),
    ("a=u; test x = x -o $a = x || mark z", set()),
    # Output
    ("mark \"$(echo -e 'x\\0101\\cy')\" \"$(printf '\\101')\"", {"xA|A"}),
    ("mark \"$(printf %q 'x y$')\"", {"x\\ y\\$"}),
    ('mark "$(basename x y z)" "$(: >(echo x))"', {"|x"}),
    # xargs
    ("echo 'x  y' | xargs -I{} mark {}", {"x  y"}),
    ("""echo "$X'y' z" | xargs mark""", {"?"}),
    ("echo x y z | xargs -E y mark", {"x"}),
    ("echo x y | xargs -E y mark", {"x"}),
    ("echo -n x y | xargs -E y mark", {"x|y"}),
    ("printf 'x\\ny' | xargs -E y mark", {"x"}),
    ('echo "x $Y z" | xargs -E y mark', {"x|?|z", "?"}),
    ("printf 'x \\ny\\nz\\n' | xargs -L1 mark", {"x|y", "z"}),
    ("printf x::y | xargs -d : mark", {"x||y"}),
    ("""echo "x '' 'y z' u'v" | xargs mark""", {"x||y z"}),
]


@pytest.mark.parametrize(("script", "calls"), EXACT)
def test_calls_are_those_that_bash_may_make(script, calls, run):
    assert marks(run(script)) == calls


@pytest.mark.parametrize(
    ("script", "may_be_empty"),
    [
        ('mark "$(find . -name x)"', True),
        ('find . -name x | while read -r a; do mark "$a"; done', False),
        ('find . -name x | while read -r a b; do mark "$b"; done', True),
        ('read -r a < <(find . -name x); mark "$a"', True),
        ('read -r a < <(find . -name x) && mark "$a"', False),
        ('mark "$(ls *.txt)"', True),
        ("sort f | xargs -d : mark", True),
        ("sort f | xargs -r mark", False),
        ('ls *.txt > f; mark "$(cat f)"', True),
        ('mark "$(if t; then echo; else echo x; fi)"', True),
        ('mark "$(if t; then echo y; else echo x; fi)"', False),
        ('set -u; mark "$(echo "$X")"', True),
        ('set -u; mark "$X"', False),
        ('mark "$(dirname $X)"', True),
        ('mark "$(dirname "$X")"', False),
        ('mark "$(basename "$X")"', True),
        ('set -u; a+=; mark "$a"', True),
        ('mark "$(echo; cat f)"', True),
        ('set -- $X $Y; mark "$*"', True),
        ('find . | while IFS=. read -r a b; do mark "$a"; done', True),
        ('mark "${RANDOM:3}"', True),
        ('for a in "$X"; do mark "$a"; done', True),
        ('for a in $X; do mark "$a"; done', False),
        ('set -- x; while t; do set -- "$@" x; done; mark "$1"', False),
        ('set -- x; while t; do set -- "$@" x; done; mark "$2"', True),
        ('set -- x ""; while t; do set -- "$@" x; done; mark "$@"', True),
        ("IFS=.; for a in *.txt; do mark $a; done", True),
        ('IFS=.; for a in *.txt; do mark "$a"; done', False),
    ],
)
def test_a_word_is_held_not_to_be_empty_only_where_it_cannot_be(script, may_be_empty, run):
    words = [call.argv[1] for call in run(script).calls if shown(call.argv[0]) == "mark"]
    assert any(all(piece.may_be_empty for piece in word) for word in words) == may_be_empty


@pytest.mark.parametrize(
    ("items", "all_have_it"),
    [("x$Y", False), ("x$(find . -name y)", False), ("x*.txt", True), ('"x$(find . -name y)"', True)],
)
def test_only_the_first_item_of_a_split_word_has_its_prefix(items, all_have_it, run):
    calls = run(f'for a in {items}; do mark "$a"; done').calls
    words = [shown(call.argv[1]) for call in calls if shown(call.argv[0]) == "mark"]
    assert words and all(word.startswith("x") for word in words) == all_have_it


@pytest.mark.parametrize(
    ("script", "deleted"),
    [
        ('a=$(find . -name x); rm -r "$a"/*', {"/app/…", "/"}),
        ('a=$(find . -name x); rm -r "${a:?}"/*', {"/app/…"}),
        ("find d -name x -execdir rm -r y \\;", {"/app/d/…/y"}),
        ('find d -name x -print0 | while read -rd "" a; do rm "$a"; done', {"/app/d"}),
        ('f() { rm -r "$2"; }; f $X y', {"/app/y"}),
        ('echo y | { read a; rm -r "$a"; }', {"/app/y"}),
    ],
)
def test_an_unlikely_value_is_no_target(script, deleted, run):
    files = [effect for effect, _ in run(script).effects if isinstance(effect, File)]
    assert {file.location.path for file in files if file.op == "delete"} == deleted


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        ('for f in dist/*.zip; do rm -rf "${f%.zip}" "${f%.zip}.d" "${f%.zip}"/x; done', None),
        ('for f in ~/*.zip; do rm -rf "${f%.zip}"; done', "files.outside-project"),
        ('f() { cd "$2" && rm -rf out; }; f $X dist', None),
        ('f() { cd "$2" && rm -rf out; }; f $X ~', "files.outside-project"),
        ('echo dist | { read a; rm -rf "$a"/*; }', None),
        ('a=$(find dist -type d); [[ -n $a && ! -a keep ]] && rm -rf "$a"/*', None),
        ('a=$(find dist -type d); [[ -n $a || ! -a keep ]] && rm -rf "$a"/*', "shell.empty-variable"),
        ('true | { read a; rm -rf "$a"/*; }', "files.system"),
        ("cd a; cd b; cd c; cd d; rm -rf out", None),
        ("cd a; cd b; cd c; cd d; rm -rf *", "shell.unchecked-cd"),
        ('rm -rf "$(echo "$(dirname $X)")"', "shell.unknown-path"),
        ('echo "dist/$X" | xargs rm -rf', None),
        ('echo "./$X" | xargs rm -rf', "shell.empty-variable"),
        ("rm -rf $(ls -d dist/*)", None),
        ("rm -rf $(ls -d ~/*)", "files.system"),
        ("rm -rf $(find . -name __pycache__)", None),
        ('rm -rf "$(find . -name __pycache__)"/*', "shell.empty-variable"),
        ('read -r a < <(find dist -type d); rm -rf "$a"/*', "files.system"),
        ('read -r a < <(find dist -type d); rm -rf "$a"', None),
        ('if read -r a < <(find dist -type d); then rm -rf "$a"/*; fi', None),
        ('rm -rf "$(realpath dist)"/*', None),
        ('rm -rf "$(realpath missing/dist)"/*', "shell.empty-variable"),
    ],
)
def test_only_a_likely_value_stops_a_command(script, rule, fired):
    assert rule in fired(script) if rule else not fired(script)


@pytest.mark.parametrize("trap", TRAPS, ids=lambda trap: trap["id"])
def test_traps_resolve_to_the_calls_that_bash_made(trap, run):
    analysis = run(trap["script"])
    calls = {tuple(map(shown, call.argv)) for call in analysis.calls}
    assert {call for call in calls if call[0] == "mark"} == set(map(tuple, trap["runs"]))
    assert not any(
        isinstance(effect, Opaque) and effect.why == "unparsable" for effect, _ in analysis.effects
    )
