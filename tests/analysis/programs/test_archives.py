"""An archive that is on the disk is judged by the names in it."""

import io
import tarfile
import zipfile

import pytest

CASES = [
    (["./.claude/settings.json"], "tar xf a.tgz", "guard.files"),
    ([".cmdguard.toml"], "unzip a.zip", "guard.files"),
    ([".claude/settings.json"], "cd src && tar xf ../a.tgz -C ~", "guard.files"),
    (["other/.cmdguard.toml"], "tar xf a.tgz --strip-components 1", "guard.files"),
    (["other/.cmdguard.toml"], "unzip -j a.zip", "guard.files"),
    (["other/.cmdguard.toml"], "tar xf a.tgz", None),
    ([".cmdguard.toml", "docs/a.md"], "tar xf a.tgz docs", None),
    (["db/migrations/0001_init.sql"], "unzip -o a.zip", "protected.migration"),
    (["db/migrations/0001_init.sql"], "unzip a.zip", None),
    (["0002_more.sql"], "unzip -o a.zip -d db/migrations", None),
    (["uv.lock"], "python3 -m tarfile -e a.tgz", "protected.lockfile"),
    ([".env"], "tar xf a.tgz", "files.settings"),
    ([".env"], "tar xkf a.tgz", None),
    (["../.config/cmdguard/policy.toml"], "tar xf a.tgz -P", "guard.files"),
    (["README.md", *[f"{number}.txt" for number in range(3_000)]], "unzip -o a.zip", None),
]


def pack(folder, names):
    with zipfile.ZipFile(folder / "a.zip", "w") as zipped, tarfile.open(folder / "a.tgz", "w:gz") as tarred:
        for name in names:
            zipped.writestr(name, "")
            tarred.addfile(tarfile.TarInfo(name), io.BytesIO())


def test_its_members_decide(own, fired):
    for names, command, rule in CASES:
        pack(own.project, names)
        assert fired(command) == ({rule} if rule else set()), (names[:2], command)


@pytest.mark.parametrize("kept", [0, 3, 30, -9])
def test_a_damaged_one_is_judged_by_its_folder(kept, own, fired):
    pack(own.project, ["a", "b"])
    for path in own.project / "a.zip", own.project / "a.tgz":
        path.write_bytes(path.read_bytes()[:kept])
    assert fired("tar xf a.tgz; unzip -o a.zip") == set()
    assert fired("unzip -o a.zip -d ~/.claude") == {"guard.files"}
