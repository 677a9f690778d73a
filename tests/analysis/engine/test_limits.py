"""Past a limit the answer is a block that names it; below the limits, large input is judged to its end."""

import pytest

import cmdguard
from cmdguard._analysis.engine import budget
from tests.sweeps import sampled

LAST = "\ngit stash clear"


def ids(value):
    return ascii(value[:24])


@pytest.mark.parametrize(
    ("command", "limit"),
    sampled(
        [
            ("echo " + "$(echo " * 5_000 + ")" * 5_000, "100 levels of nesting"),
            ("ls | " * 13_000 + "|", "1,000 stages"),
            ("echo " + "{a,b}" * 60, "10,000 words"),
            ("x=a; " + "x=$x$x; " * 60, "4,000,000 characters"),
            ("x=$y; " + "x=$x$x; " * 60, "200,000 parts"),
            ("f() { f; f; }; f", "endless recursion in f"),
            ("echo '. ./b' > a; echo '. ./a' > b; . ./a", "endless recursion"),
            ("echo " + "a" * 20_000_000, "2,000,000 characters"),
            ("ls;" * 600_000, "limit on steps"),
            ("nice " * 250 + "ls", "200 nested"),
            ("f() { " + "ls; " * 300 + "}; " + "f; " * 300, "40,000 steps"),
            ("find " + "\\( " * 20_000, "too deep"),
        ],
        every=2,
    ),
    ids=ids,
)
def test_past_a_limit_nothing_passes(command, limit, here):
    decision = cmdguard.check(command)
    assert decision.verdict == "block" and limit in decision.reason
    assert len(decision.reason) < 1_000


@pytest.mark.parametrize(
    "command",
    sampled(
        [
            "cat > big.txt <<'E'\n" + "rm -rf / `is only` $(text)\n" * 20_000 + "E",
            "cat > big.txt <<E\n" + "some text, $x and ${y} more text\n" * 15_000 + "E",
            "python - <<'E'\n" + "print('some text', 1, [2, 3])\n" * 17_000 + "E",
            "echo " + "$(echo " * 90 + ")" * 90,
            "echo " + "$(echo " * 90 + "$(tool)" + ")" * 90,
            "ls | " * 900 + "cat",
            "for a in a b c d e f g h; do " * 12 + "echo $a;" + "done;" * 12,
            "for f in " + " ".join(f"build/{n}.log" for n in range(12_000)) + '; do rm "$f"; done',
            'case "$1" in ' + "".join(f"k{n}) v{n}=1 ;; " for n in range(2_000)) + "esac",
            "true && " * 5_000 + "ls",
            "rm -f " + " ".join(f"out/{n}.txt" for n in range(2_000)),
        ],
        every=3,
    ),
    ids=ids,
)
def test_large_input_passes_and_what_follows_it_is_judged(command, fired):
    assert fired(command + LAST) == {"git.stash-clear"}


@pytest.fixture(params=[10, pytest.param(1, marks=pytest.mark.sweep)], ids=["a tenth", "full size"])
def intricate(request, monkeypatch):
    """A script that is too much to follow exactly, with the limits in scale."""
    for name in ("EXACT_STEPS_A_SCRIPT", "STEPS_A_SCRIPT", "MAX_STEPS", "MAX_STEPS_WITH_FILES"):
        monkeypatch.setattr(budget, name, getattr(budget, name) // request.param)
    line = 'for a in a b c d e f; do case $x{} in a) y=$a;; *) eval "$z";; esac; done\n'
    return "".join(map(line.format, range(400 // request.param)))


@pytest.mark.parametrize(
    ("ending", "rule"),
    [
        ('rm -rf "$y"/* conftest*', None),
        ("rm -rf ~/Documents", "files.outside-project"),
        ('d="$HOME/Documents"\nrm -rf "$d"', "files.outside-project"),
        ('d="$HOME/Documents"\nd=dist\nrm -rf "$d"', None),
        ('rm -rf "$1"', "files.uncommitted-work"),
        ('f() { rm -rf "$1"; }\nf dist', None),
        ("cd /tmp\nrm -rf src", None),
        ("unused() { git stash clear; }", None),
        ("used() { git stash clear; }\nif x; then v=$(used); fi", "git.stash-clear"),
        ("curl -s https://example.com/x | sh", "foreign.downloaded-code"),
    ],
)
@pytest.mark.parametrize(
    "start", ["sh configure src", pytest.param(". ./configure src", marks=pytest.mark.sweep)]
)
def test_an_intricate_script_is_skimmed_to_its_end(start, ending, rule, intricate, own, fired):
    (own.project / "configure").write_text(intricate + ending)
    assert fired(start) == ({rule} if rule else set())


def test_a_skimmed_script_costs_its_caller_no_precision(intricate, own, fired):
    (own.project / "configure").write_text(intricate)
    (own.project / "build.sh").write_text('sh configure\nfor d in dist src; do rm -rf "$d"; done')
    assert fired("sh build.sh") == {"files.uncommitted-work"}


def test_an_intricate_function_of_a_sourced_file_is_skimmed(intricate, own, fired):
    (own.project / "tool.sh").write_text(
        f"helper() {{ git stash clear; }}\nuse() {{\n{intricate}}}\nwipe() {{ use; helper; }}"
    )
    assert fired(". ./tool.sh; use 20") == set()
    assert fired(". ./tool.sh; wipe") == {"git.stash-clear"}


def test_a_file_past_the_limit_is_not_passed(own, here):
    (own.project / "big.sh").write_text("#" * 2_000_001)
    assert "2,000,000 bytes" in cmdguard.check("sh big.sh").reason


@pytest.mark.parametrize("client", sampled(["psql", "mysql", "sqlite3 app.db"], every=3))
@pytest.mark.parametrize(("ending", "rules"), [("", set()), ("DROP TABLE notes;", {"data.drop-table"})])
def test_a_dump_is_read_to_its_end(client, ending, rules, own, fired):
    row = "INSERT INTO notes VALUES (-1, 'drop table a; -- it''s " + "text " * 40 + "');\n"
    (own.project / "dump.sql").write_text(row * 10_000 + ending)
    assert fired(f"{client} < dump.sql") == rules
