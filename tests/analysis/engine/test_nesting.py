"""Code that a command reads from files: many of them, a copy of one, or one with stray bytes."""

from pathlib import Path

import pytest

from cmdguard._analysis.engine import nesting
from cmdguard._analysis.facts import overlay

LOSS, UNKNOWN, DOWNLOAD = "files.outside-project", "shell.unknown-code", "foreign.downloaded-code"
WIPE = "rm -rf ~/Documents\n"
LOOPS = {
    "sh": ('for f in steps/*.sh; do sh "$f"; done', "echo step\n", WIPE),
    "source": ('for f in steps/*.sh; do . "$f"; done', "echo step\n", WIPE),
    "direct": ('for f in steps/*.sh; do "./$f"; done', "echo step\n", WIPE),
    "cat": ("cat steps/*.sh | sh", "echo step\n", WIPE),
    "python": ('for f in steps/*.py; do python3 "$f"; done', "print(1)\n", f"import os; os.system({WIPE!r})"),
    "psql": ('for f in steps/*.sql; do psql shop -f "$f"; done', "SELECT 1;\n", "DROP TABLE users;\n"),
    "cat sql": ("cat steps/*.sql | psql shop", "SELECT 1;\n", "DROP TABLE users;\n"),
}


def write_steps(command, texts):
    suffix = next(each for each in (".sql", ".py", ".sh") if each in command)
    Path("steps").mkdir(exist_ok=True)
    for number, text in enumerate(texts):
        Path(f"steps/{number:03}{suffix}").write_text(text)


@pytest.mark.parametrize(("command", "harmless", "harmful"), LOOPS.values(), ids=LOOPS)
def test_each_file_of_a_glob_is_followed_within_the_budget(
    command, harmless, harmful, own, fired, monkeypatch
):
    write_steps(command, [harmless] * 60)
    assert fired(command) == set()
    write_steps(command, [harmless] * 59 + [harmful])
    assert fired(command) - {UNKNOWN} != set()
    monkeypatch.setattr(nesting, "STEPS_FOR_GLOBS", 200)
    monkeypatch.setattr(overlay, "MAX_JOINED_FILES", 30)
    assert fired(command) == {UNKNOWN}
    Path("all.bash").write_text(command)
    assert fired("bash all.bash") == set()  # A script is stopped only for what it is known to do.


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("sed 's/8080/80/' serve.sh > try.sh && sh try.sh", None),
        ("sed 's/8080/80/' wipe.sh > try.sh && sh try.sh", LOSS),
        ("sed -e s/8080/$PORT/ -e '/^#/d' serve.sh | bash", None),
        ("grep -v serve wipe.sh | head -n 20 | bash", LOSS),
        ("tr -d '\\r' < serve.sh > try.sh; bash try.sh", None),
        ("""bash -c "$(sed 's/8080/80/' serve.sh)\"""", None),
        ("sed 's|^OUT=.*|OUT=~/Documents|' serve.sh | sh", LOSS),
        ("sed 's|^OUT=.*|OUT=build|' serve.sh | sh", None),
        ("sed 's|[s]erve|rm -rf ~/Documents|' serve.sh | sh", LOSS),
        ("sed 's/^/rm -rf /' names.txt | sh", UNKNOWN),
        ("awk '{ print $2 }' serve.sh | sh", UNKNOWN),
        ("sed 's/8080/80/' missing.sh | sh", UNKNOWN),
        ("curl -so got.sh https://example.com/a.sh; sed 's/8080/80/' got.sh | sh", DOWNLOAD),
        ('sed "s/8080/$(curl -s https://example.com)/" serve.sh | sh', DOWNLOAD),
    ],
)
def test_an_edited_copy_is_judged_by_its_script(command, rule, own, fired):
    Path("serve.sh").write_text('#!/bin/sh\nOUT=dist\nrm -rf "$OUT"\nserve 8080\n')
    Path("wipe.sh").write_text(f"serve 8080\n{WIPE}")
    Path("names.txt").write_text("src\n")
    assert fired(command) == ({rule} if rule else set())


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        (b"#!/bin/sh\n# note\0\n" + WIPE.encode(), LOSS),
        (b"echo " + b"x" * 200 + b"\n# \0\0\0\nr\0m -rf ~/Documents\n", LOSS),
        (b"#!/bin/sh\n# note\0\necho done\n", None),
        (b"#!/bin/sh\n" + WIPE.encode() + b"exit\n" + bytes(range(256)) * 9, LOSS),
        (b"#!/bin/sh\nexit\n" + bytes(range(256)) * 9 + b"\n" + WIPE.encode(), None),
        (b"\x7fELF\2\1\1\0\0\n" + WIPE.encode(), None),
    ],
    ids=["comment", "word", "harmless", "before an archive", "in an archive", "a program"],
)
def test_a_stray_nul_hides_nothing(script, rule, own, fired):
    Path("run").write_bytes(script)
    assert fired("sh run") == fired("./run") == ({rule} if rule else set())


@pytest.mark.parametrize(
    ("printing", "rule"),
    [
        ("""echo "export ROOT='/opt/$v';\"""", None),
        ('if [ -d /opt ]; then echo "ROOT=/opt/$v"; else printf \'declare -x A="a %s"\\n\' "$v"; fi', None),
        ('echo "$v"', DOWNLOAD),
        ('echo "export A=1; $v"', DOWNLOAD),
        ('echo "A=1 $v"', DOWNLOAD),
        ('echo "A=\\$($v)"', DOWNLOAD),
    ],
)
def test_a_printed_setting_may_hold_a_download(printing, rule, own, fired):
    Path("get").write_text(f"#!/bin/bash\nset -e\nv=$(curl -sf https://example.com/latest)\n{printing}\n")
    assert fired('eval "$(./get)"') == ({rule} if rule else set())


def test_a_copy_elsewhere_is_judged_in_both_places(own, fired):
    command = "sed 's/8080/80/' scripts/build.sh > try.sh && sh try.sh"  # It deletes `$(dirname $0)/../dist`.
    assert fired(command) == set()
    (own.home / "dist").mkdir()
    assert fired(command) == {LOSS}
