import re

from cmdguard._core import limits
from tests.docs.manual import ROOT


def test_each_figure_in_the_manual_is_a_limit():
    page = (ROOT / "docs/limits.md").read_text("utf-8").partition("## What blocks")[2]
    figures = {int(text.replace(",", "")) for text in re.findall(r"(?<![.\d])\d[\d,]*+(?!\.\d)", page)}
    assert len(figures) > 15
    assert figures <= {value for name, value in vars(limits).items() if name.isupper()}


def test_a_host_waits_until_the_hook_has_given_up():
    assert limits.DEADLINE_SECONDS + limits.GRACE_SECONDS < limits.HOST_TIMEOUT_SECONDS
