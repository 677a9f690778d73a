"""`cmdguard.check`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import cmdguard


def test_the_library_is_typed_quiet_and_leaves_no_trace(own, capfd):
    decision = cmdguard.check("git push -f", cwd=own.project)
    assert isinstance(decision, cmdguard.Decision) and isinstance(decision.findings[0], cmdguard.Finding)
    assert (decision.verdict, decision.allowed, bool(decision)) == ("block", False, False)
    assert cmdguard.check("ls") == cmdguard.Decision("allow")
    assert capfd.readouterr() == ("", "")
    assert not (own.home / ".local").exists()
    with pytest.raises(cmdguard.PolicyError, match="no such file"):
        cmdguard.check("ls", policy="absent.toml")
    with pytest.raises(TypeError):
        cmdguard.check(["ls"])


def test_the_library_is_thread_safe(here):
    commands = [
        "rm -rf src",
        "ls | wc",
        "make wipe",
        "psql -c 'drop table a'",
        "if",
        "$(" * 99 + ")" * 99,
    ] * 8
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(cmdguard.check, commands)) == list(map(cmdguard.check, commands))
