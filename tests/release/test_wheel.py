"""The built wheel holds all that the product needs, and works away from the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]


def test_the_wheel_works_by_itself(own, tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"cmdguard"}
    assert (site / "cmdguard/py.typed").exists()
    # Without `site`, the link to the checkout is not followed, and only the dependencies are found.
    others = [entry for entry in (sysconfig.get_path("purelib"), *sys.path) if entry.endswith("-packages")]
    environ = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *others])}

    def run(*arguments):
        command = [sys.executable, "-S", "-m", "cmdguard", *arguments]
        return subprocess.run(command, env=environ, capture_output=True, text=True)

    assert json.loads(run("check", "--json", "psql -c 'drop table a'").stdout)["verdict"] == "block"
    for arguments in (
        ["init"],
        ["install", "--host", "claude", "--host", "opencode"],
        ["doctor", "--host", "claude"],
    ):
        assert run(*arguments).returncode == 0
    assert str(site) in (own.home / ".local/share/cmdguard/hook.sh").read_text()
    (own.project / "ci.sh").write_text("git push -f\n")
    assert "ci.sh:1:1" in run("lint", "ci.sh").stdout
