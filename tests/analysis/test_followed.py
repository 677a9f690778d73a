"""Loops, recursion and followed scripts are stopped for what they would really do, and for nothing else."""

import pytest

NAMES = " ".join(f"old{n}" for n in range(600))
BOMB = "machine.fork-bomb"


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("for i in 1 2 3 4; do rm -rf runs/$i; done", "files.users-work"),
        ("for i in 4 5 6 7; do rm -rf runs/$i; done", None),
        ("for ((i = 0; i <= 3; i++)); do rm -rf runs/$i; done", "files.users-work"),
        ("for ((i = 0; i < 3; i++)); do rm -rf runs/$i; done", None),
        ("n=9; for ((i=1; i<$n; ++i)); do rm -rf runs/$i; done", "files.users-work"),
        ("for i in {2000..1}; do rm -rf runs/$i; done", "files.users-work"),
        ("for i in {2000..1}; do rm -rf build/$i; done", None),
        (f"for d in {NAMES} src; do rm -rf $d; done", "files.uncommitted-work"),
        (f"for d in {NAMES} ../other-project; do rm -rf $d; done", "files.outside-project"),
        (f"for d in {NAMES} dist; do rm -rf $d; done", None),
        ("for a in {a..z}{a..z}; do for d in dist build; do rm -rf $d; done; done", None),
        ("while true; do sleep 1000 & done", BOMB),
        ("until false; do (yes | gzip) & n=1; done", BOMB),
        ("for ((;;)); do ./worker & done", BOMB),
        ("while true; do ./worker & wait; done", None),
        ("while true; do ./worker & sleep 60; done", None),
        ("while read -r job; do ./worker $job & done < jobs.txt", None),
        ("while :; do ./worker & break; done", None),
        ("f() { f | f & }; f", BOMB),
        ("f() { if true; then f | f & fi; }; f", BOMB),
        ("f() { sleep 1 && f | f & }; f", BOMB),
        ('f() { if [ "$1" != / ]; then f "$(dirname "$1")" | cat; fi; }; f "$D"', None),
        ('f() { [ -d "$1" ] || return; f "$1/x" & }; f "$D"', None),
        ('f() { [ -d "$1" ] && f "$1/x" | cat; }; f "$D"', None),
        ('f() { for d in "$1"/*; do f "$d" & done; }; f "$D"', None),
    ],
    ids=lambda value: str(value)[-50:],
)
def test_loops_and_recursion(command, rule, own, fired):
    (own.project / "runs/3").mkdir(parents=True)
    (own.project / "runs/3/results.csv").write_text("1\n")
    assert fired(command) == ({rule} if rule else set())


COSTLY = 'f0() { [ -d "$1" ] && echo "$1"; }\n' + "".join(
    f"f{n + 1}() {{ " + "".join(f'f{n} "$1{letter}"; ' for letter in "abcde") + "}\n" for n in range(5)
)
TOOL = COSTLY + 'tool() { case "$1" in wipe) rm -rf ~/Documents ;; use) f5 x ;; esac; }\n'
SHARDS = 'for a in {a..z}; do for b in {a..z}; do mkdir -p "build/$a$b"; touch "build/$a$b/x"; done; done\n'


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        (TOOL + "tool use", None),
        (TOOL + "tool use; tool use; tool wipe", "files.outside-project"),
        (
            COSTLY + 'drop() { f1 x; rm -rf "$1"; }; f5 x\n' + "drop dist\n" * 30 + "drop src",
            "files.uncommitted-work",
        ),
        (SHARDS + "cd ~\nrm -rf Documents", "files.outside-project"),
        (SHARDS + "cd build\nrm -rf Documents", None),
        (SHARDS + "for d in dist build; do rm -rf $d; done", None),
        ("cd stage\nrm -rf *", "shell.unchecked-cd"),
        ("git clone https://example.com/stage.git\ncd stage\nrm -rf *", None),
        ("tar xf stage.tar\ncd stage\nrm -rf .git", None),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_followed_script(script, rule, own, fired):
    (own.project / "job.sh").write_text(script)
    assert fired("bash job.sh") == ({rule} if rule else set())
