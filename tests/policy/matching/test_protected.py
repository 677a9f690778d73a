"""Protected files may be written by their tools, moved and put back, but not edited by hand."""

import pytest

GENERATED, LOCKFILE = "protected.generated", "protected.lockfile"


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("npx openapi-typescript openapi.yaml > src/generated/api.ts", None),
        ("python src/util.py | prettier --parser typescript > src/generated/api.ts", None),
        ("python -c 'print(1)' > src/generated/api.ts", GENERATED),
        ("echo 'let a' | prettier > src/generated/api.ts", GENERATED),
        ('echo "let a = $(tool)" > src/generated/api.ts', GENERATED),
        ("awk 'BEGIN { print 1 }' > src/generated/api.ts", GENERATED),
        ("sed s/a/b/ README.md > src/generated/api.ts", GENERATED),
        ("cat notes/ideas.md > src/generated/api.ts", GENERATED),
        ("cat notes/ideas.md > src/generated/new.ts", GENERATED),
        ("generate >> src/generated/api.ts", GENERATED),
        ("mkdir -p lib/generated && mv src/generated/* lib/generated/", None),
        ("mv src/util.py src/generated/api.ts", GENERATED),
        ("echo a > /tmp/a.ts && cp /tmp/a.ts src/generated/new.ts", GENERATED),
        ("cp uv.lock /tmp/a && uv add ruff; cp /tmp/a uv.lock", None),
        ("cp uv.lock /tmp/a && sed -i s/1/2/ /tmp/a; cp /tmp/a uv.lock", LOCKFILE),
        ("mv uv.lock.bak uv.lock", None),
        ("cp /tmp/edited.lock uv.lock", LOCKFILE),
        ("git show HEAD~1:uv.lock > uv.lock", None),
        ('ln -sf "$HOME/.local/tool-1/tool" ~/.local/bin/tool && ~/.local/bin/tool -v', None),
        ('ln -sf "$(command -v picker)" build/picker; build/picker -v', None),
        ('ln -sf "$PWD/scripts/wipe.sh" /tmp/tool && /tmp/tool', "files.outside-project"),
    ],
)
def test_how_a_protected_file_is_written_decides(command, rule, fired):
    assert fired(command) == ({rule} if rule else set())


@pytest.mark.parametrize(
    ("leads_to", "command", "rule"),
    [
        ("app", "rm -rf ~/current/dist", None),
        ("app", "cd ~/current && rm -rf build", None),
        ("app", "rm -rf ~/current/src", "files.uncommitted-work"),
        ("other-project", "rm -rf ~/current/dist", "files.outside-project"),
    ],
)
def test_a_link_into_the_project_is_the_project(leads_to, command, rule, own, fired):
    (own.home / "current").symlink_to(leads_to)
    assert fired(command) == ({rule} if rule else set())
