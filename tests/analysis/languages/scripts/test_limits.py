"""A script that takes more steps than a scan has."""

import pytest

from cmdguard._analysis.languages.inline import scan
from cmdguard._analysis.languages.scripts import walker
from cmdguard._core.model import LimitExceeded
from tests.analysis.languages.scans import CONTEXT, describe, steps


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    monkeypatch.setattr(walker, "MAX_SCAN_STEPS", 2_000)
    monkeypatch.setattr(walker, "MAX_SCAN_STEPS_IN_A_FILE", 2_000)


BUSY = (
    f"ten = {list('abcdefghij')}\n"
    + "".join(f"{' ' * n}for i{n} in ten:\n" for n in range(6))
    + "      x = 1\n"
)


@pytest.mark.parametrize(
    "code",
    [
        BUSY + "for p in ['a', '/']: shutil.rmtree(p)",
        BUSY + "[os.system(c) for c in ['ls', 'pwd']]",
        BUSY + "c = ['ls']; c.append('a'); subprocess.run(c)",
        "def wipe(p): shutil.rmtree(p)\nwipe('a')\n" + BUSY + "wipe('/')",
        f"for p in {['a'] * 5000}: db.execute(p)",
    ],
    ids=range(5),
)
def test_a_step_that_hangs_on_what_the_budget_cut_is_not_passed_over(code):
    assert steps("python", code).endswith(
        "unread-script more loops and calls in python code than can be followed"
    )
    with pytest.raises(LimitExceeded):
        scan("python", code, CONTEXT._replace(file=""))


def test_a_spent_budget_alone_stops_nothing():
    code = BUSY + "for p in ten: print(open(p).read())\nopen('a', 'w').write(i0); shutil.rmtree('/')"
    found = scan("python", code, CONTEXT._replace(file=""))
    assert [describe(step) for _, _, step in found] == ["overwrite a", "delete-tree /"]


def test_arguments_reach_the_end_of_a_long_chain_of_calls():
    code = "".join(f"def f{n}(p): f{n + 1}(p)\n" for n in range(30)) + "def f30(p): os.remove(p)\nf0('a')"
    assert steps("python", code) == "delete a"
