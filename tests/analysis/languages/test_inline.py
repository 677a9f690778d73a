"""What all scans share, and the small languages: awk, Redis's commands and patches."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cmdguard._analysis.languages.inline import scan
from cmdguard._core.model import LimitExceeded
from tests.analysis.languages.scans import CONTEXT, check_damaged, check_row, rows_of, steps, table

AWK = table(r"""
{ print > "a"; printf("%s", $1) >> "b" ".txt" } ==> overwrite a | append b.txt
$1 > "a" { print ($2 > "b"), "c > d" } /> "e"/ # print > "f" ==>
{ print $1 / 2 > "a"; print $2 / 2 > "/dev/stderr" } ==> overwrite a
BEGIN { out = "a/" $1 } { print > (out ".o"); print > FILENAME } ==> overwrite a/?.o | overwrite one
{ if (x) system("rm -r a/" $1); while (("ls " "b" | getline l) > 0) n++ } ==> shell: rm -r a/? | shell: ls b
{ print | "sort -o a" } ==> shell: sort -o a
""")


REDIS = table(r"""
SET a 1¶"flushall" async ==> redis.flush FLUSHALL
GET flushall ==>
EVAL "return redis.call('flushdb')" 0 ==> redis.flush FLUSHDB
EVAL "return redis.call('get', 'flushdb')" 0 ==>
""")


PATCH = table(r"""
*** Begin Patch¶*** Add File: a b¶+*** Delete File: x¶*** Delete File: c¶*** End Patch
  ==> overwrite a b | delete c
*** Update File: a¶*** Move to: b¶@@¶ *** Delete File: c ==> edit a | move a | overwrite b
""")


DIFF = table(r"""
--- a/a¶+++ b/a¶@@ -1 +1 @@¶--- x¶+++ y¶--- a/b¶+++ /dev/null ==> edit a | delete b
--- /dev/null¶+++ "b/\303\251"¶@@ -0,0 +1 @@¶+x ==> overwrite é
diff --git a/a b/b¶rename from a¶rename to b¶diff --git a/c b/c¶deleted file mode 100644
  ==> move a | overwrite b | delete c
""")

TABLES = {"awk": AWK, "redis": REDIS, "patch": PATCH, "diff": DIFF}


@pytest.mark.parametrize(("language", "code", "expected"), rows_of(TABLES))
def test_steps(language, code, expected):
    check_row(language, code, expected)


@pytest.mark.parametrize(
    ("language", "code", "expected"),
    [
        ("python", "\ufeffx = 'é'; os.remove('é')\n", "os.remove('é')"),
        ("python", "\n  import os\n  os.remove('a')", "os.remove('a')"),
        ("javascript", "x = 1; fs.rmSync('a');", "fs.rmSync('a')"),
        ("perl", "print 1; unlink 'a' or die", "unlink 'a'"),
        ("sql", "SELECT 'é';\nDROP TABLE a;", "DROP TABLE a"),
    ],
)
def test_span(language, code, expected):
    assert [code[start:end] for start, end, _ in scan(language, code, CONTEXT)] == [expected]


def test_only_the_parser_that_is_needed_is_imported():
    program = (
        "import sys; from cmdguard._analysis.languages.inline import *; c = Surroundings('/', ());"
        "scan('postgres', 'DELETE FROM t WHERE a = 1', c); scan('python', 'print(1)', c);"
        "scan('ruby', 'puts 1', c);"
        "print(*[m for m in sys.modules if m.endswith(('sqlglot', 'walker', '_binding'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [
        "tree_sitter._binding",
        "tree_sitter_ruby._binding",
    ]


@pytest.mark.parametrize("language", ["javascript", "ruby", "postgres"])
def test_deep_nesting_is_refused(language):
    with pytest.raises(LimitExceeded):
        scan(language, "drop(" + "(" * 20_000 + "1" + ")" * 20_001, CONTEXT)


@pytest.mark.parametrize("language", TABLES)
def test_no_text_raises(language):
    check_damaged(language, TABLES[language])


def test_scans_in_many_threads_give_what_one_gives():
    samples = [
        ("python", "os.remove('\\d')"),
        ("javascript", "fs.rmSync('a')"),
        ("ruby", "File.delete 'a'"),
        ("php", "unlink('a');"),
        ("mysql", "SET @a = 1; DROP TABLE a"),
    ] * 20
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(steps, *zip(*samples, strict=True))) == [steps(*each) for each in samples]
