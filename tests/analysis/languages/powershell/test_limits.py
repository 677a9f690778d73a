"""Any text gets a verdict, and the limits on size and nesting hold in PowerShell and cmd too."""

import os

import pytest

import cmdguard
from cmdguard._analysis.facts import Facts
from cmdguard._core.model import Action
from cmdguard._policy.judge import judge
from tests.analysis.languages.powershell import texts
from tests.sweeps import sampled

FUZZED = int(os.environ.get("CMDGUARD_FUZZ", 400))


def ids(value):
    return ascii(value[:24])


@pytest.mark.parametrize(
    ("shell", "command", "limit"),
    sampled(
        [
            *[
                ("powershell", opener * 5_000, "100 levels")
                for opener in ("(", "{", "$(", "@{a=", "!", "$a=", "[a]")
            ],
            ("powershell", '"$(' * 200 + ')"' * 200, "100 levels"),
            ("powershell", "ls | " * 2_000 + "ls", "1,000 stages"),
            ("powershell", "$x = 'a'; " + '$x = "$x$x"; ' * 60, "4,000,000 characters"),
            ("powershell", "$x = 'a'; " + "$x = $x, $x; " * 60, "4,000,000 characters"),
            ("powershell", "ls " + "a," * 200_000 + "a", "limit on steps"),
            ("powershell", "'a'" + " + 'a'" * 20_000, "too deep"),
            ("powershell", "function f { " + "$a = 1; " * 300 + "}; " + "f; " * 300, "40,000 steps"),
            ("powershell", "$c = 'iex $c'; iex $c", "200 nested"),
            ("powershell", "a" * 2_000_001, "2,000,000 characters"),
            ("cmd", "(" * 5_000, "100 levels"),
            ("cmd", "if a==a " * 5_000, "100 levels"),
            ("cmd", "a | " * 2_000 + "a", "1,000 stages"),
            ("cmd", "set x=a\n" + "set x=%x%%x%\n" * 60, "4,000,000 characters"),
            ("cmd", "for %a in (1 2 3 4 5 6 7 8) do " * 12 + "rem", "40,000 steps"),
            ("cmd", "cmd /c " * 250 + "dir", "200 nested"),
        ],
        every=3,
    ),
    ids=ids,
)
def test_past_a_limit_nothing_passes(shell, command, limit, here):
    decision = cmdguard.check(command, shell=shell)
    assert decision.verdict == "block" and limit in decision.reason
    assert len(decision.reason) < 1_000


@pytest.mark.parametrize(
    ("shell", "command"),
    sampled(
        [
            ("powershell", "@'\n" + "rm -r / `is only` $(text)\n" * 20_000 + "'@ | Set-Content big.txt"),
            ("powershell", '@"\n' + "some text, $x and more text\n" * 15_000 + '"@ > big.txt'),
            ("powershell", "echo " + "(echo " * 30 + "a" + ")" * 30),
            ("powershell", "ls" + " | sort" * 900),
            ("powershell", "".join(f"if ($a{n}) {{ $v{n} = 1; $all += 'x{n}' }}\n" for n in range(200))),
            ("powershell", "".join(f"cd d{n}\n" for n in range(200))),
            ("powershell", ",".join(f"'build/{n}.log'" for n in range(300)) + " | % { ri $_ }"),
            ("powershell", "while ($a) { " * 20 + "$n++" + " }" * 20),
            ("cmd", "".join(f"if exist a{n} set v{n}=1\n" for n in range(200))),
            ("cmd", "echo " + "a" * 500_000),
        ],
        every=3,
    ),
    ids=ids,
)
def test_large_input_passes_and_what_follows_it_is_judged(shell, command, fired):
    assert fired(command + "\ngit stash clear", shell=shell) == {"git.stash-clear"}


@pytest.mark.parametrize("shell", ["powershell", "cmd"])
def test_damaged_text_gets_a_verdict(shell, policy):
    for number, text in enumerate(texts.mutations(shell, FUZZED, seed=FUZZED, changes=5)):
        action = Action(text, "/project", "/project", "/home/user", languages=(shell,))
        if number % 4 == 0:
            action = action._replace(is_lint=True)
        assert judge(action, policy, Facts()).verdict in ("allow", "ask", "block"), text
