import os
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """Builds the wheel with a compiler. Gives its name, and a folder with it and its dependencies."""

    def unpack(compiler):
        site = tmp_path_factory.mktemp("site")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CC", compiler)
            builder = WheelBuilder(str(Path(__file__).parents[2]))
            (wheel,) = builder.build(directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"])
        zipfile.ZipFile(wheel).extractall(site)
        assert {path.name.partition("-")[0] for path in site.iterdir()} == {"cmdguard"}
        for folder in (entry for entry in sys.path if entry.endswith("-packages") and os.path.isdir(entry)):
            for package in Path(folder).iterdir():
                if not os.path.lexists(site / package.name):
                    (site / package.name).symlink_to(package)
        return Path(wheel).name, site

    return unpack


@pytest.fixture(scope="session")
def pure_wheel(unpacked):
    return unpacked("false")
