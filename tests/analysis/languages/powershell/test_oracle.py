"""The parser beside PowerShell's own, which only parses. `.ci/run` installs it."""

import shutil

import pytest

from tests.analysis.languages.powershell import texts
from tests.analysis.languages.powershell.oracle import disagreements, our_reading

needs_pwsh = pytest.mark.skipif(not shutil.which("pwsh"), reason="the oracle is pwsh, which is not on PATH")


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ('cmd /c "rd /s /q \\"C:\\x\\""', [["cmd", "/c", "rd /s /q \\", "C:\\x\\"]]),
        ("git checkout -- . 2>$null", [["git", "checkout", "--", "."]]),
        ("git log --format='%h %s'; ls", [["git", "log", "--format=%h %s"], ["ls"]]),
        ("echo a>b 'c'd", [["echo", "a>b", "c", "d"]]),
        ('\'$(a)\'; "$(b)"; "`$(c)"', [["b"]]),
    ],
)
def test_quoting_is_read_as_powershell_reads_it(text, commands):
    assert our_reading(text)["commands"] == commands


@needs_pwsh
def test_our_texts_are_read_as_the_real_parser_reads_them():
    assert disagreements(texts.commands("powershell")) == []


@needs_pwsh
def test_damaged_texts_that_powershell_would_run_are_read_alike():
    damaged = list(texts.mutations("powershell", 1_000, seed=1))
    misread = [text for text, _, real in disagreements(damaged) if real is not None]
    assert len(misread) <= len(damaged) // 100, misread
