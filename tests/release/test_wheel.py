"""The built wheel holds all that the product needs, and works away from the checkout."""

import json
import os
import platform
import shutil
import subprocess
import sys

import pytest
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename

from cmdguard._agent.install.client import client_path, client_works


def run(site, *arguments):
    # Without `site`, the link to the checkout is not followed.
    command, environ = [sys.executable, "-S", "-m", "cmdguard", *arguments], {"PYTHONPATH": str(site)}
    return subprocess.run(command, env=os.environ | environ, capture_output=True, text=True)


@pytest.mark.sweep
def test_a_wheel_that_was_built_with_no_compiler_guards(pure_wheel, own):
    name, site = pure_wheel
    assert name.endswith("-py3-none-any.whl") and (site / "cmdguard/py.typed").exists()
    assert json.loads(run(site, "check", "--json", "psql -c 'drop table a'").stdout)["verdict"] == "block"
    for arguments in ("init", "install --host claude --host opencode", "doctor --host claude"):
        done = run(site, *arguments.split())
        assert done.returncode == 0, done
    assert "no compiled client" in done.stdout
    assert str(site) in (own.home / ".local/share/cmdguard/hook.sh").read_text()
    (own.project / "ci.sh").write_text("git push -f\n")
    assert "ci.sh:1:1" in run(site, "lint", "ci.sh").stdout


@pytest.mark.sweep
@pytest.mark.skipif(not shutil.which("cc") or sys.platform == "win32", reason="needs a C compiler")
def test_a_wheel_brings_the_client_to_a_machine_with_no_compiler(unpacked, own):
    name, site = unpacked("cc")
    (tag,) = parse_wheel_filename(name)[3]
    assert tag in sys_tags() and tag.platform.endswith(platform.machine()) and tag.abi == "none"
    assert os.environ["CC"] == "false" and run(site, "install", "--host", "claude").returncode == 0
    assert client_works(client_path(os.environ))
