"""No text makes the analyzer raise. For a long run, set ANY_TEXT_ROUNDS (and ANY_TEXT_SEED).

Nothing here is executed.
"""

import os
import random
import shlex
import tomllib
from pathlib import Path

import pytest

from cmdguard._analysis.facts import Facts
from cmdguard._analysis.languages.bash.commands import _BUILTINS
from cmdguard._core.model import Action
from cmdguard._policy.judge import judge
from tests.analysis.languages.bash.oracle_scripts import Script

ROUNDS, SEED = int(os.environ.get("ANY_TEXT_ROUNDS", 1)), int(os.environ.get("ANY_TEXT_SEED", 0))
EXAMPLES = [
    example
    for path in sorted(Path(__file__).parents[4].glob("rules/*.toml"))
    for rule in tomllib.loads(path.read_text(encoding="utf-8")).get("rule", ())
    for example in (*rule.get("stops", ()), *rule.get("allows", ()))
    if isinstance(example, str)
]
ODD = [*"\0\r\f\x1b\x85\xa0é²٣ß…\u2028\u202e\ufeff\uffff\ud800\udcff\U000e0067\U000f0000", "9" * 5000]
TOKENS = r"""
    ; ;; ;& & && | || |& ( ) (( )) { } [ ] [[ ]] < > >> >& <& <<E <<'E' <<< <( >( $( $(( ${ $' ` ' " \ # = +=
    if then else fi for in do done while case esac function time ! coproc f() a= a=( a[ $a $1 $@ $# ${a: ${a/
    ${!a} ${#a} :- :? % * ? ~ ~- , .. / - -- 0 1 E a f eval sh -c xargs find -exec cd rm -rf echo printf
""".split()
TOKENS += [" ", "\n", "\t", *ODD]
WORDS = r"""
    '' - -- --- = x x= =x a=b . .. / // ~ x/ /dev/null /dev/stdin ./x.sh x.py x:y :x h:/x @x @ 0 1 -1 +1 +x
    * x* '*' [ '[' ] {} '{}' + ';' '(' ')' ! , ::: :::: % %s '%*' '\' '\c' "'" '"' $'\n' http://h/x s3://b
    $X "$X" x$X $X/x -$X --$X --x=$X $X=y "$@" $(x) "$(cat x)" "$(find .)" $(ls) "$(curl h)" $TMPDIR <(x) $$
    -a -c -d -e -f -n -o -p -r -s -t -u -v --help -name -exec -delete -printf a[0] a[ ERR
""".split()
WORDS += ["' '", "'drop table x'"]


def assert_judged(texts, policy):
    for number, text in enumerate(texts):
        action = Action(text, "/home/dev/app", "/home/dev/app", "/home/dev")
        try:
            decision = judge(action._replace(is_lint=not number % 5), policy, Facts())
        except Exception as error:
            error.add_note(f"while judging {text!a}")
            raise
        assert (decision.verdict == "allow") == (not decision.findings), ascii(text)


@pytest.fixture(params=range(SEED, SEED + ROUNDS))
def chance(request):
    return random.Random(request.param)


def mutated(text, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(text))
        filling = chance.choice(["", chance.choice(TOKENS), chance.choice(ODD), chance.choice(EXAMPLES)])
        text = text[:start] + filling + text[start + chance.choice([0, 0, 1, 4]) :]
    return text


def test_mutated_commands(chance, policy):
    texts = chance.choices(EXAMPLES, k=1000) + [Script(chance.random()).text for _ in range(150)]
    assert_judged((mutated(text, chance) for text in texts), policy)


def test_token_soup(chance, policy):
    soups = (
        chance.choice(["", " "]).join(chance.choices(TOKENS, k=chance.randint(1, 9))) for _ in range(1500)
    )
    assert_judged(soups, policy)


def commands(words, grammar):
    yield from [(words, list(grammar.spellings))] * (5 if grammar.handler else 1)
    for name, subcommand in grammar.subcommands.items():
        yield from commands([*words, name], subcommand)


@pytest.mark.sweep
@pytest.mark.parametrize("every", [6, pytest.param(1, marks=pytest.mark.sweep)])
def test_every_program_with_any_arguments(every, chance, policy):
    known = [
        each for name in policy.grammars.programs() for each in commands([name], policy.grammars.get(name))
    ]

    def call(words, options, count):
        pools = [WORDS, WORDS, ODD, options or WORDS, options or WORDS]
        arguments = [chance.choice(chance.choice(pools)) for _ in range(count)]
        arguments = [
            word + "=" + chance.choice(WORDS) if chance.random() < 0.1 else word for word in arguments
        ]
        before = chance.choice(["", "", "x | ", "find . | ", "echo x | ", "a=$(", "f() { "])
        after = {"a=$(": "); $a", "f() { ": "; }; f x"}.get(before, "")
        return f"{before}{shlex.join(words)} {' '.join(arguments)}{after}"

    programs = known + [([name], []) for name in sorted(_BUILTINS)] * 5
    assert_judged((call(*program, count) for program in programs[::every] for count in (0, 1, 2, 4)), policy)
