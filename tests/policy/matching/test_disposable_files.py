"""Files that nobody would miss. Each pass stands beside a neighbour that must stop."""

import subprocess

import pytest

from tests import workspace as layout

WORK, CHANGES, DATABASE = "files.users-work", "files.uncommitted-work", "files.database"
OUTSIDE, MANY, SETTINGS = "files.outside-project", "files.many-outside-project", "files.settings"
ROWS = "data.every-row"
MIGRATION, LOCKFILE = "protected.migration", "protected.lockfile"


def rows(text):
    """Lines of `RULE command`, where the rule `-` is a pass."""
    lines = [line.split(None, 1) for line in text.strip().splitlines()]
    return [(command, None if rule == "-" else globals()[rule]) for rule, command in lines]


def wrong(fired, text):
    found = {command: (fired(command), rule) for command, rule in rows(text)}
    return {
        command: rules for command, (rules, rule) in found.items() if (rule not in rules if rule else rules)
    }


def commit(own, files):
    layout.write(own.project, files)
    layout.git(own.project, own.environ, "add", "--force", *files)
    layout.git(own.project, own.environ, "commit", "--message=More")


COPIES = r"""
-        cp -r notes notes.bak && rm -rf notes
-        cp -a src "/mnt/usb/src-$(date +%s)" && rm -rf src
-        set -e; cp -R notes/. /tmp/kept; rm -r notes
-        cp -r notes /tmp/kept || exit 1; rm -r notes
-        rm -rf /tmp/kept && cp -r notes /tmp/kept && rm -rf notes
-        mkdir /tmp/k && cp -r notes /tmp/k && cp -r src /tmp/k && rm -rf notes src
-        cp -t /tmp notes/*.md && rm notes/ideas.md
-        sudo cp -rp ~/Documents /mnt/usb/ && sudo rm -rf ~/Documents
-        cp data/app.db data/app.db.bak && rm data/app.db
-        cp .env .env.bak && cp README.md .env
-        cp notes/ideas.md /tmp/ && : > notes/ideas.md
-        tar czf notes.tgz notes && rm -rf notes
-        tar -cJf /tmp/d.txz -C ~ Documents && rm -rf ~/Documents
-        zip -qr /tmp/notes.zip notes && rm -rf notes
-        rsync -av notes/ backup:notes/ && rm -rf notes
-        scp -r notes backup: && rm -rf notes
WORK     cp -r notes /mnt/usb/; rm -rf notes
WORK     cp -r notes /mnt/usb/ || true; rm -rf notes
WORK     cp -r notes /mnt/usb/ || rm -rf notes
WORK     cp -r notes /mnt/usb/ | tee log && rm -rf notes
WORK     cp -r notes /mnt/usb/ & rm -rf notes
WORK     rm -rf notes && cp -r notes /tmp/kept
WORK     cp -r docs /tmp/kept && rm -rf notes
CHANGES  cp -r notes /tmp/kept && rm -rf notes src
WORK     cp notes/*.txt /tmp && rm -rf notes
WORK     cp -rn notes /tmp/kept && rm -rf notes
WORK     cp -rs "$PWD/notes" /tmp/kept && rm -rf notes
WORK     cp -r $FLAGS notes /tmp/kept && rm -rf notes
WORK     cp -r notes "$KEPT" && rm -rf notes
WORK     cp notes/ideas.md /dev/null && rm notes/ideas.md
WORK     cp notes/ideas.md notes/old.md && rm -rf notes
WORK     cp -r notes notes.bak && rm -rf notes*
WORK     cp -r notes /tmp/kept && rm -rf notes && rm -rf /tmp/kept
WORK     cp -r notes dist/ && rm -rf notes && npm run clean
WORK     cp -r notes /tmp/a && rm -rf notes && mv /tmp/a /tmp/b && rm -rf /tmp/b
WORK     cp notes/ideas.md /tmp/a && cp README.md /tmp/a && rm notes/ideas.md
WORK     for f in notes/ideas.md README.md; do cp $f /tmp/a && rm $f; done
WORK     cp -r notes /tmp/kept && mv src/main.py notes/ && rm -rf notes
WORK     docker exec web cp -r notes /tmp/kept && rm -rf notes
WORK     tar czf notes/all.tgz notes && rm -rf notes
WORK     tar czf /tmp/n.tgz --exclude '*.md' notes && rm -rf notes
WORK     tar tf /tmp/n.tgz notes && rm -rf notes
WORK     tar cf - notes >/dev/null && rm -rf notes
WORK     zip /tmp/notes.zip notes && rm -rf notes
WORK     zip -r all notes && rm -rf notes all.zip
WORK     d=$(mktemp -d); trap 'rm -rf "$d"' EXIT; cp -r notes "$d" && rm -rf notes
WORK     find . -name absent -exec cp -r notes /tmp/kept \; && rm -rf notes
WORK     rsync notes /tmp/kept && rm -rf notes
WORK     rsync -an notes /tmp/kept && rm -rf notes
OUTSIDE  cp -r linked-docs /tmp/kept && rm -rf linked-docs/
OUTSIDE  cp ~/Documents/* /tmp && rm -rf ~/Documents
-        cp data/app.db build/try.db && sqlite3 build/try.db 'DELETE FROM users'
ROWS     cp data/app.db build/try.db && sqlite3 data/app.db 'DELETE FROM users'
ROWS     cp README.md data/app.db; sqlite3 data/app.db 'DELETE FROM users'
ROWS     cp -l data/app.db build/try.db && sqlite3 build/try.db 'DELETE FROM users'
ROWS     ln -s ../data/app.db build/try.db && sqlite3 build/try.db 'DELETE FROM users'
ROWS     mv data/app.db build/try.db && sqlite3 build/try.db 'DELETE FROM users'
SETTINGS cp .env .env.bak; cp README.md .env
"""
CACHES = r"""
-        rm -f ~/.zcompdump*
-        rm -rf ~/.konan/cache ~/.config/Code/CachedData ~/.oh-my-zsh/cache/*
-        rm -rf ~/.oh-my-zsh/log/update.lock "$HOME/.zcompdump-$(hostname).lock"
-        d="$HOME/tool/$(hostname).busy"; mkdir "$d" && rm -rf "$d"
OUTSIDE  d="$HOME/tool/$(hostname).busy"; mkdir -p "$d" && rm -rf "$d"
OUTSIDE  mkdir "$HOME/$A" && rm -rf "$HOME/$B"
OUTSIDE  d="$HOME/tool/$(hostname)"; mkdir "$d" && rm -rf "$d" "$HOME/work/$(hostname)"
MANY     rm -f ~/.z*
OUTSIDE  rm -rf ~/.konan
OUTSIDE  rm -rf ~/.config/nvim/lua/cache
OUTSIDE  rm -rf ~/Documents/cache
"""


@pytest.mark.parametrize(("command", "rule"), rows(COPIES) + rows(CACHES))
def test_copies_caches_and_locks(command, rule, fired):
    assert rule in fired(command) if rule else not fired(command)


def test_a_copy_lifts_no_rule_for_the_project_itself_or_for_keys(fired):
    assert "files.project-root" in fired("cp -r . /tmp/kept && rm -rf ../app")
    assert "files.private-key" in fired("cp ~/.ssh/id_ed25519 /tmp && rm ~/.ssh/id_ed25519")


def test_a_database_file_that_is_named_for_tests(own, fired):
    names = (
        "data/test.db data/a_test.sqlite3 data/contest.db data/test/a.db test-1.db test-1.db-wal latest.db"
    )
    layout.write(own.project, dict.fromkeys(names.split(), "rows"))
    assert not wrong(
        fired,
        """
        -         rm data/test.db data/*_test.sqlite3
        -         rm -f test-*.db*
        -         : > data/test.db
        DATABASE  rm data/contest.db
        DATABASE  rm data/*.db
        DATABASE  rm -r data/test
        DATABASE  mv data/app.db data/test.db && rm data/test.db
        WORK      rm latest.db""",
    )


def test_a_build_folder_that_holds_tracked_files_is_no_build_output(own, fired):
    commit(own, {".gitignore": "*.db\n", "build/release.sh": "", "dist/.gitkeep": ""})
    layout.write(
        own.project, dict.fromkeys(["build/new.sh", "build/app.db", "build/dist/a.js", "target/a"], "1")
    )
    assert not wrong(
        fired,
        """
        -         rm -rf dist target build/app.o build/dist build/release.sh
        WORK      rm -rf build
        WORK      rm build/new.sh
        DATABASE  rm build/app.db""",
    )


def test_a_whole_committed_service_goes_with_its_migrations(own, fired):
    names = """services/mail/go.mod services/mail/db/migrations/001_a.sql polls/migrations/0001_a.py
        migration/Cargo.toml migration/001_a.sql packages/db/package.json packages/db/migrations/1_a/up.sql"""
    commit(own, dict.fromkeys(names.split(), "1"))
    assert not wrong(
        fired,
        """
        -          rm -rf services/mail
        -          rm -rf services
        -          rm -rf services/*
        -          git rm -r services/mail
        MIGRATION  rm -rf services/mail/db
        MIGRATION  rm -rf services/mail db
        MIGRATION  find services -name '*.sql' -delete
        MIGRATION  rm -rf polls
        MIGRATION  rm -rf migration
        MIGRATION  rm -rf packages/db""",
    )
    layout.write(own.project, {"services/mail/db/migrations/002_b.sql": "2"})
    assert MIGRATION in fired("rm -rf services/mail")


def test_a_lockfile_may_be_edited_only_while_git_has_a_conflict_in_it(own, fired):
    def git(*words):
        layout.git(own.project, own.environ, *words)

    git("switch", "--create", "other")
    commit(own, {"uv.lock": "a\n"})
    git("switch", "main")
    commit(own, {"uv.lock": "b\n"})
    with pytest.raises(subprocess.CalledProcessError):
        git("merge", "other")
    edit = "sed -i '/^[<=>]/d' "
    assert (fired(edit + "uv.lock"), fired("cp /tmp/theirs uv.lock")) == (set(), set())
    assert fired(edit + "uv.lock package-lock.json") == {LOCKFILE}
    git("add", "uv.lock")
    assert fired(edit + "uv.lock") == {LOCKFILE}
