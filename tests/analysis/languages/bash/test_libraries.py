"""The linter analyses a long library once, and each script that sources it still gets its own answer."""

import json
from pathlib import Path

import pytest

from cmdguard._analysis.languages.bash import libraries

STEPS = "".join(f"    echo {n}\n" for n in range(20))
LIBRARY = f"""\
# {"A long library. " * 50}
OUT=build
TOP=$ROOT
[ -n "$KEPT" ] || OTHER=1
die() {{ echo "$1"; exit 1; }}
usage() {{\n{STEPS}    die usage\n}}
need() {{ : "${{d:?}}"; }}
where() {{ echo /usr; }}
wipe() {{\n{STEPS}    rm -rf "$1"\n}}
enter() {{\n{STEPS}    cd "$(mktemp -d)"\n}}
choose() {{\n{STEPS}    CHOSEN=$(pick)\n    local mine=1\n}}
"""
SCRIPTS = [
    ('. ./lib.sh\nrm -rf "$OUT"/*', False),
    ('. ./lib.sh\nrm -rf "$UNSET"/*', True),
    ('ROOT=build\n. ./lib.sh\nrm -rf "$TOP"/*', False),
    ('ROOT=/usr\n. ./lib.sh\nrm -rf "$TOP"/*', True),
    ('KEPT=/usr\n. ./lib.sh\nrm -rf "$KEPT"', True),
    ('. ./lib.sh\nd=$(pick)\n[ -n "$d" ] || die none\nrm -rf "$d"/*', False),
    ('. ./lib.sh\nd=$(pick)\n[ -n "$d" ] || where\nrm -rf "$d"/*', True),
    ('. ./lib.sh\nd=$(pick)\n[ -n "$d" ] || usage\nrm -rf "$d"/*', False),
    ('. ./lib.sh\nd=$(pick)\nneed\nrm -rf "$d"/*', False),
    ('. ./lib.sh\nrm -rf "$(where)"', True),
    (". ./lib.sh\nwipe /usr", True),
    (". ./lib.sh\nwipe build", False),
    (". ./lib.sh\ncd /\nenter\nrm -rf usr", False),
    ('. ./lib.sh\nCHOSEN=/usr\nchoose\nrm -rf "$CHOSEN"', False),
    ('. ./lib.sh\nmine=/usr\nchoose\nrm -rf "$mine"', True),
]


@pytest.fixture
def lint(own, cli):
    def reported(files):
        for name, text in files.items():
            Path(name).write_text(text + "\n")
        report = json.loads(cli("lint", "--format=json", *files).stdout)
        assert report["errors"] == []
        return {finding["path"] for finding in report["findings"]}

    return reported


@pytest.mark.parametrize("order", [list, reversed])
def test_each_script_gets_its_own_answer_from_one_analysis(order, lint, monkeypatch):
    analysed, original = [], libraries._analysed
    monkeypatch.setattr(libraries, "_libraries", {})
    monkeypatch.setattr(libraries, "_analysed", lambda *given: analysed.append(1) or original(*given))
    scripts = {f"{number:02}.sh": script for number, script in enumerate(order(SCRIPTS))}
    reported = lint({"lib.sh": LIBRARY} | {name: text for name, (text, _) in scripts.items()})
    assert {text: name in reported for name, (text, _) in scripts.items()} == dict(SCRIPTS)
    assert len(analysed) == 1


def test_a_library_is_analysed_again_when_what_it_sources_has_changed(lint):
    files = {"lib.sh": LIBRARY + ". ./settings.sh", "a.sh": '. ./lib.sh\nrm -rf "$OUT"'}
    assert lint(files | {"settings.sh": "OUT=dist"}) == set()
    assert lint(files | {"settings.sh": "OUT=/usr"}) == {"a.sh"}


def test_libraries_may_source_each_other(lint):
    files = {"one.sh": LIBRARY + ". ./two.sh", "two.sh": LIBRARY + ". ./one.sh\nOUT=/usr"}
    assert lint(files | {"a.sh": '. ./one.sh\nrm -rf "$OUT"'}) == {"a.sh"}
