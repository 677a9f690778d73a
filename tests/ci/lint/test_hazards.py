"""The famous ways to lose data, each in many spellings, beside the spellings that are safe."""

import json

import pytest
from click.testing import CliRunner

from cmdguard._cli import cli

# Each line is a script, with ¶ for a newline, under the rule that it meets.
SCRIPTS = r"""
==> shell.empty-variable
find ${LOG_ROOT}/ -type f -mtime +10 -delete
find "$LOGS/" -name '*.log' -mtime +10 -delete
find "$LOGS"/* -mmin +60 -exec rm -f {} +
find "$LOGS/" -type d -ctime +7 -exec rm -rf {} \;
find $LOGS/ -mtime +3 -print0 | xargs -0 rm -f
find $LOGS -type f -mtime +10 -delete
find $LOGS -name '*.log' -mtime +10 -exec rm {} \;
find "$OUT/" -mindepth 1 -delete
find "$ROOT/var" -type f -delete
find "$SITE/" -type f -exec chmod 644 {} +
d=$(grep dir app.conf)¶find "$d/" -atime +30 -delete
chown -R www-data: "$DOCROOT/"
sudo chown --recursive app:app $APP_DIR/*
chown -hR app "${BASE}/${NAME}"
chgrp -R staff /$SHARE
chmod -R 777 "$1/"
chmod 755 -R ${TARGET}/usr
chown -R app "$HOME/$SUB"
mv "$SRC"/* /backup/
mv -t /backup $SRC/*
mv "$ROOT/etc" "$ROOT/etc.old"
mv ~/"$PROJECT" /tmp/trash
rsync -a --delete empty/ "$DEST/"
cd $WORK_DIR && rm -rf *
cd ${WORK_DIR} || exit 1¶rm -rf ./*
set -e¶cd $1¶rm -rf -- *
(cd $(cat dir.txt) && rm -fr *)
cd $WORK && find . -delete
cd $WORK && find . -type f -mtime +7 -delete
cd $WORK && chown -R app .
cd $WORK && mv * /tmp/old
cd "$WORK" && rm -rf *
cd "$WORK/" && rm -rf *
cd "$ROOT/usr" || exit¶rm -rf ./*
if cd $WORK; then rm -rf *; fi
R="$(cd "${0%/*}" && echo $PWD)"¶rm -rf "$R/"*
R=$(cd "$(dirname "$0")" && pwd)¶rm -rf "$R"/*
rm -rf "$DESTDIR/usr/local/bin"
rm -rf "../../$v"/*
==> lint.split-path
rm -rf $2Applications/Player.app 2>/dev/null
rm -rf $1/Library/Receipts/Player.pkg
volume=$3¶sudo rm -r ${volume}/opt/player
rm -rf $VOLUME/Applications/Player.app
rm -rf /Volumes/$DISK/Backups
rm -rf $1
dir=${1%/}¶rm -rf $dir/exports
rm -rf $@
drop() { rm -rf $1/cache; }¶drop "$1"
read -r target¶rm -rf $target/old
for disk in /Volumes/*; do rm -rf $disk/Applications/Player.app; done
D="/Volumes/Disk 1"¶rm -rf $D/Player
D="$HOME/My Games/Player"¶rm -rf $D
D="Old Builds"¶rm -rf $D/player
rm -rf ~/Library/Application Support/Player
rm -rf /Applications/Media Player.app
chown -R app $1/data
==> lint.dot-glob
chown -R app:app /home/app/.*
cd /srv/app && chown -R app .*
chown -R app * .*
chmod -R go-rwx "$HOME"/.*
chgrp -R staff "${DIR:?}"/.?*
chown -R app /srv/app/{*,.*}
rm -rf /srv/app/.*/*
find /srv/app/.* -delete
for f in /srv/app/.*; do chown -R app "$f"; done
==> lint.shared-folder
PREFIX=${PREFIX:-/usr/local}¶rm -rf "$PREFIX/bin"
: "${PREFIX:=/usr/local}"¶rm -rf "$PREFIX"/share/*
prefix=/usr/local¶libdir=$prefix/lib¶rm -r $libdir
P=/usr/local¶for d in bin include; do rm -rf "$P/$d"; done
PREFIX="${1:-$HOME/.local}"¶rm -rf "$PREFIX/bin"
==> files.system
PREFIX=/usr¶rm -rf "$PREFIX/lib"
rm -rf "${PREFIX:-/usr}/share"
rm -rf /usr /lib/gpu-switch/xorg
rm -rf "$HOME" /.cache/app
find / -type f -mtime +10 -delete
==>
find "${LOG_ROOT:?}/" -type f -mtime +10 -delete
find "$LOGS" -type f -mtime +10 -delete
find "$DESTDIR/usr/lib" -name '*.la' -delete
find $BUILD -name '*.o' -delete
find "$ROOT/var/log/app" -mtime +10 -delete
find . -type f -mtime +30 -delete
find / -name '*.pyc' -delete
find /usr -type d -empty -delete
set -u¶chown -R app "$DOCROOT/"
chown -R app "$DOCROOT"
chown app "$DOCROOT/"
chown -R app "$ROOT/srv/app"
chown -R app:app /home/app
chown -R "$user:" "/home/$user"
[ -d "$SRC" ] && mv "$SRC"/* /backup/
mv report.txt "$DEST/"
mv "$SRC"/*.log /backup/
cd "${WORK_DIR:?}" && rm -rf ./*
cd $WORK/build && rm -rf *
cd $WORK && rm -rf build
WORK=out¶cd $WORK && rm -rf *
d=$(mktemp -d)¶cd $d && rm -rf *
[ -n "$WORK" ] || exit¶cd $WORK && rm -rf *
R=$(cd "$(dirname "$0")/.." && pwd)¶rm -rf "$R/lib" "$R/bin"
v=$(pick)¶rm -R "../../$v" "./$v"
rm -rf "$2/Applications/Player.app"
rm -rf "${1:?}"/*.tmp
rm -rf $BUILD_DIR/cache $TMP
clean() { rm -rf $1; }
rm -rf /usr/share/$1/site-lisp/app
DIRS="build dist/js"¶rm -rf $DIRS
rm -rf /opt/App docs/html
rm -rf "$HOME/Library/Application Support/Player" /Applications/Media\ Player.app
chown -R app /srv/app/.[!.]* /srv/app/.??* /srv/app/.git*
rm -rf /srv/app/.*
mv /srv/app/.* /srv/new/
#!/bin/zsh¶chown -R app /srv/app/.*
PREFIX=/usr/local¶rm -rf "$PREFIX/share/app" "$PREFIX/bin/app"
rm -rf "$RUNNER_TEMP"/* "$BATS_TEST_TMPDIR"/*
init() { WORK=$(mktemp -d); }¶clean() { rm -rf "$WORK"/*; }
dropdb app_test; kubectl --context kind-dev delete namespace app
"""


def _cases():
    rule = ""
    for line in SCRIPTS.strip().splitlines():
        if line.startswith("==>"):
            rule = line[3:].strip()
        else:
            yield line.replace("¶", "\n"), rule


def findings(script):
    return json.loads(CliRunner().invoke(cli, ["lint", "--format=json", "-"], script).stdout)["findings"]


@pytest.mark.parametrize(("script", "rule"), list(_cases()))
def test_a_spelling(script, rule, project):
    assert [each["rule"] for each in findings(script)] == rule.split()


@pytest.mark.parametrize(
    ("script", "says"),
    [
        ('mv "$SRC"/* out', "would move / if $SRC is empty"),
        ('chmod -R 700 "$D/"', "would change the owner or mode of all in / if $D is empty"),
        ("find $D/ -mtime +1 -delete", "would delete what it finds in / if $D is empty"),
        ("cd $D && rm -rf *", "would delete ~ if $D is empty"),
        ('rm -rf "../../$v"/*', "would delete ../.. if $v is empty"),
    ],
)
def test_the_message_says_what_would_happen(script, says, project):
    assert says in findings(script)[0]["message"]


@pytest.mark.parametrize(
    "script",
    ['chown -R app "$DOCROOT/"', "rm -rf $2/cache", "chmod -R 700 .*", "find $LOGS/ -mtime +9 -delete"],
)
def test_the_hook_leaves_these_to_the_linter(script, own, fired):
    (own.project / "job.sh").write_text(script)
    assert fired("sh job.sh a b") == set()


def test_a_long_row_of_unknown_words_is_no_limit(project):
    assert [each["rule"] for each in findings('"$Q" ' * 500 + "git push --force")] == ["git.force-push"]
