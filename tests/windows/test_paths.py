"""Windows' paths on any platform, and disks that ignore letter case or Unicode form."""

import os
import sys
import unicodedata

import pytest

from cmdguard._core.text import folded
from tests import workspace


@pytest.mark.parametrize(
    ("shell", "command", "rule"),
    [
        ("bash", "rm -rf E:/photos", "files.outside-project"),
        ("bash", "rm -rf 'E:\\photos'", "files.outside-project"),
        ("bash", "rm -rf ./E/photos", None),
        ("bash", "cd E:/photos && rm -rf old", "files.outside-project"),
        ("bash", "rm -rf /c/Windows", "files.system"),
        ("bash", "rm -rf /mnt/c/Windows/System32", "files.system"),
        ("bash", "rm -rf /c/Windows/Temp/build", None),
        ("bash", "rm -rf '\\\\nas\\photos\\2024'", "files.outside-project"),
        ("bash", "rm -rf '\\\\localhost\\c$\\Windows'", "files.system"),
        ("bash", "rm -rf '\\\\localhost\\c$\\Temp\\build'", None),
        ("bash", "dd if=disk.img of='\\\\.\\PhysicalDrive0'", "machine.write-device"),
        ("bash", "dd if='\\\\.\\PhysicalDrive0' of=disk.img", None),
        ("bash", "python -c \"import shutil; shutil.rmtree(r'E:\\photos')\"", "files.outside-project"),
        ("bash", "python -c \"import shutil; shutil.rmtree(r'C:\\Temp\\build')\"", None),
        ("powershell", "Remove-Item -Recurse D:\\", "files.system"),
        ("powershell", "Remove-Item -Recurse 'c:\\PROGRAM FILES'", "files.system"),
        ("powershell", "Remove-Item -Recurse -LiteralPath \\\\?\\C:\\Windows", "files.system"),
        ("powershell", "Remove-Item -Recurse -LiteralPath \\\\?\\C:\\Temp\\build", None),
        ("powershell", "Remove-Item -Recurse \\\\?\\UNC\\nas\\photos", "files.outside-project"),
        ("powershell", "Remove-Item C:\\Windows\\System32\\kernel32.dll", "files.critical"),
        ("powershell", "Add-Content C:\\Windows\\System32\\drivers\\etc\\hosts '::1 app'", None),
        ("powershell", "Remove-Item -Recurse $env:APPDATA", "files.outside-project"),
        ("powershell", "Remove-Item -Recurse $env:APPDATA\\npm-cache", None),
        ("cmd", "rd /s /q %SystemRoot%", "files.system"),
        ("cmd", "rd /s /q %TEMP%\\build", None),
        (
            "cmd",
            "mklink /j dist\\d %USERPROFILE%\\other-project && rd /s /q dist\\d\\src",
            "files.outside-project",
        ),
        ("cmd", "mklink /j dist\\d %USERPROFILE%\\other-project && rd dist\\d", None),
        ("bash", "ln -s ~/other-project dist/d; rm -rf dist/d/*", "files.outside-project"),
        ("bash", "ln -s ~/other-project dist/d; rm -rf dist/*", None),
    ],
)
def test_a_windows_path_is_judged_by_where_it_leads(shell, command, rule, fired):
    found = fired(command, shell=shell)
    assert rule in found if rule else not found, found


@pytest.fixture
def forgiving_disk(own, monkeypatch):
    """Where the disk heeds case or form, names are looked up as macOS would."""
    (own.home / "\u00e9").touch()
    if sys.platform == "win32" or (own.home / "E\u0301").exists():
        return own

    def found(path):
        folder, name = os.path.split(path)
        if not name or not str(path).lower().startswith(str(own.home).lower() + "/"):
            return path
        folder = found(folder)
        names = listdir(folder) if os.access(folder + "/.", os.F_OK) else []
        return os.path.join(folder, next((each for each in names if folded(each) == folded(name)), name))

    def forgiving(call):
        return lambda path, **rest: call(found(path) if isinstance(path, str) else path, **rest)

    listdir = os.listdir
    for name in ("stat", "lstat", "listdir", "scandir"):
        monkeypatch.setattr(os, name, forgiving(getattr(os, name)))
    return own


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("rm -rf SRC", "files.uncommitted-work"),
        ("rm -rf DOCS", None),
        ("rm -f Src/*.py", "files.users-work"),
        ("rm -f Tests/*.py", None),
        ("rm -f */MAIN.py", "files.users-work"),
        ("rm -rf ../APP", "files.project-root"),
        ("rm -rf ../APP/Dist", None),
        ("cd ~/App/SRC && rm Main.py", "files.users-work"),
        ("cd ~/App/SRC && rm Util.py", None),
    ],
)
def test_letter_case_is_ignored_where_the_disk_ignores_it(command, rule, forgiving_disk, fired):
    found = fired(command)
    assert rule in found if rule else not found, found


@pytest.mark.skipif(sys.platform == "win32", reason="NTFS keeps the two forms apart")
@pytest.mark.parametrize(("stored", "written"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_unicode_form_is_ignored_where_the_disk_ignores_it(stored, written, forgiving_disk, fired):
    workspace.write(
        forgiving_disk.project, {unicodedata.normalize(stored, "r\u00e9sum\u00e9/cv.md"): "work\n"}
    )
    assert fired("rm -rf " + unicodedata.normalize(written, "r\u00e9sum\u00e9")) == {"files.users-work"}
    assert not fired("rm -rf resume")


def test_letter_case_counts_where_the_disk_heeds_it(here, fired):
    if (here.project / "SRC").exists():
        pytest.skip("this disk ignores case")
    assert not fired("rm -rf SRC")
