"""Any text gets a verdict, and the limits on size and nesting hold in zsh too."""

import os

import pytest

import cmdguard
from cmdguard._analysis.engine import budget
from cmdguard._analysis.facts import Facts
from cmdguard._core.model import Action
from cmdguard._policy.judge import judge
from tests.analysis.languages.bash.oracle_scripts import Script
from tests.analysis.languages.zsh import texts
from tests.analysis.languages.zsh.oracle_scripts import ZSH_TABLES
from tests.sweeps import sampled

FUZZED = int(os.environ.get("CMDGUARD_FUZZ", 600))
OPENERS = ("( ", "{", "$(", "=(", "${", "${a:-", "a(", "() ", "f() ", "time ", "repeat 2 ", "for a (b) ")


def ids(value):
    return ascii(value[:24])


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        *[("echo; " + opener * 5_000, "100 levels") for opener in OPENERS],
        ("echo ${a" + "[1]" * 5_000 + "}", "100 levels"),
        ("[[ " + "( " * 5_000, "100 levels"),
        ("ls | " * 2_000 + "ls", "1,000 stages"),
        ("x=a; " + "x=$x$x; " * 60, "4,000,000 characters"),
        ("x=aaaaaaaa; " + "x=${x:gs/a/aaaaaaaa/}; " * 60, "4,000,000 characters"),
        ("x=aaaaaaaa; echo ${x" + ":gs/a/aaaaaaaa/" * 60 + "}", "4,000,000 characters"),
        ("x='\\'; echo " + "${(q)" * 60 + "x" + "}" * 60, "4,000,000 characters"),
        ("x=aaaaaaaa; echo " + "${(j:aaaaaaaa:)${(s::)" * 30 + "x" + "}}" * 30, "limit"),
        ("x=({1..99}); echo " + "${^x}" * 9, "10,000 words"),
        ("echo " + "a " * 200_000, "limit on steps"),
        ("c='${(e)c}'; echo ${(e)c}", "200 nested"),
        ("f() { : a(+f) }; f", "endless recursion"),
        ("noglob " * 300 + "ls", "200 nested"),
        ("a" * 2_000_001, "2,000,000 characters"),
    ],
    ids=ids,
)
def test_past_a_limit_nothing_passes(command, limit, here):
    decision = cmdguard.check(command, shell="zsh")
    assert decision.verdict == "block" and limit in decision.reason
    assert len(decision.reason) < 1_000


@pytest.mark.parametrize(
    ("shell", "command"),
    [
        ("zsh", "cat <<'E' >big.txt\n" + "rm -r / `is only` $(text)\n" * 20_000 + "E"),
        ("zsh", "echo " + "$a[" * 200),
        ("zsh", "echo " + "(a|b)" * 90 + "(.)"),
        ("zsh", "echo '" + "a/" * 20_000 + "'*"),
        ("zsh", "case a in " + "((a|b)$(case b in " * 12 + "a) ;; esac)) ;; " * 12 + "esac"),
        ("zsh", "".join(f"if [[ -d a{n} ]] {{ v{n}=1; all+=(x{n}) }}\n" for n in range(200))),
        ("zsh", "ls " + " ".join(f"d{n}/*(N)" for n in range(200))),
        ("fish", "echo " + "'a' \"b\" c\\; " * 5_000),
    ],
    ids=ids,
)
def test_large_input_passes_and_what_follows_it_is_judged(shell, command, fired):
    assert fired(command + "\ngit stash clear", shell=shell) == {"git.stash-clear"}


@pytest.mark.sweep
@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_damaged_text_gets_a_verdict(shell, policy):
    damaged = list(texts.mutations(shell, FUZZED, seed=FUZZED, changes=4))
    if shell == "zsh":
        damaged += [Script(seed, tables=ZSH_TABLES).text for seed in range(FUZZED // 10)]
    for number, text in enumerate(damaged):
        action = Action(text, "/project", "/project", "/home/user", languages=(shell,))
        if number % 4 == 0 and shell == "zsh":
            action = action._replace(is_lint=True)
        try:
            assert judge(action, policy, Facts()).verdict in ("allow", "ask", "block")
        except Exception as error:
            error.add_note(f"while judging {text!a}")
            raise


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize(
    "line", sampled(["t[k{}]=v", "a[{}]=v", "a+=(v{})", 's+="{} $U"', 'echo "{} $U"'], every=3)
)
def test_a_long_table_or_text_is_judged_to_its_end(line, shell, fired):
    lines = "\n".join(map(line.format, range(2_000)))
    assert fired(f"typeset -A t; a=(); s=\n{{ {lines}; }} >out.txt; git push -f", shell=shell) == {
        "git.force-push"
    }


@pytest.mark.parametrize("steps", [2_000, pytest.param(budget.MAX_STEPS, marks=pytest.mark.sweep)])
@pytest.mark.parametrize("doubling", ["x=($x $x); ", "x+=($x); "])
def test_an_array_that_doubles_meets_the_limit_on_steps(doubling, steps, here, monkeypatch):
    monkeypatch.setattr(budget, "MAX_STEPS", steps)
    assert f"{steps:,} steps" in cmdguard.check("x=(a); " + doubling * 60, shell="zsh").reason
