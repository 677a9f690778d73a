"""zsh meets the same rules as bash, and so does fish where it reads alike."""

import pytest

from tests.analysis.languages.zsh import texts
from tests.sweeps import sampled

SPLIT = 'dirs="dist src"; rm -rf $dirs'  # It loses src only where a value is split.
FIRST = "dirs=(src dist); rm -rf ${dirs[1]}"  # And this only where an array starts at 1.
LOSS = {"files.uncommitted-work"}


@pytest.mark.parametrize(
    ("shell", "rule", "command"),
    sampled([(shell, *case) for shell in ("zsh", "fish") for case in texts.cases(shell)], every=4),
)
def test_a_command_meets_its_rule(shell, rule, command, fired):
    rules = fired(command, shell=shell)
    assert not rules if rule == "allow" else rule in rules


@pytest.mark.parametrize(
    ("shell", "command", "rules"),
    [
        ("bash", FIRST, set()),
        ("bash", f"zsh -c '{FIRST}'", LOSS),
        ("bash", f"echo '{FIRST}' | /bin/zsh", LOSS),
        ("bash", f"zsh -lc '{SPLIT}'", set()),
        ("bash", f"zsh -o SH_WORD_SPLIT -c '{SPLIT}'", LOSS),
        ("bash", f"zsh --emulate sh -c '{SPLIT}'", LOSS),
        ("zsh", f"bash -c '{SPLIT}'", LOSS),
        ("zsh", f"eval '{SPLIT}'", set()),
        ("zsh", f"setopt shwordsplit; zsh -c '{SPLIT}'", set()),
        ("bash", "fish -c 'npm test'", set()),
        ("bash", "fish -l -c 'rm -rf src'", LOSS),
        ("bash", "fish -C 'rm -rf src' -c ls", LOSS),
        ("bash", "fish -c 'rm -rf (pwd)'", {"shell.other-shell"}),
        ("bash", "fish -n -c 'rm -rf (pwd)'", set()),
        ("bash", "curl -sL https://example.com/i.fish | fish", {"foreign.downloaded-code"}),
    ],
)
def test_each_text_is_read_by_the_shell_that_gets_it(shell, command, rules, fired):
    assert fired(command, shell=shell) == rules


def test_a_script_is_followed_with_its_place_and_arguments(own, fired):
    (own.project / "scripts/clean").write_text(
        "#!/usr/bin/env zsh\nemulate -L zsh\nroot=${0:A:h:h}\n"
        "read -r first <<END\n${1:-dist}\nEND\nfor d ($first $@[2,-1]) rm -rf $root/$d\n"
    )
    (own.project / "scripts/own.fish").write_text("for d in dist build\n  rm -rf $d\nend\n")
    (own.project / "scripts/plain.fish").write_text("#!/usr/bin/fish\nrm -rf src\n")
    for shell, command, rules in [
        ("bash", "./scripts/clean", set()),
        ("bash", "./scripts/clean src", LOSS),
        ("bash", "cd docs && zsh ../scripts/clean dist src", LOSS),
        ("zsh", "source scripts/clean dist build", set()),
        ("zsh", "source scripts/clean src", LOSS),
        ("bash", "fish scripts/own.fish", set()),
        ("bash", "./scripts/plain.fish", LOSS),
    ]:
        assert fired(command, shell=shell) == rules, command
