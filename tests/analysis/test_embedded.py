"""The scanners for other languages. The code in these tables is only ever read."""

import random
import subprocess
import sys
import warnings

import pytest

from cmdguard._analysis import treesitter
from cmdguard._analysis.languages.inline import scan
from cmdguard._analysis.languages.sql.tokens import dialect_tokens, ordinary_tokens
from cmdguard._analysis.scanners import LANGUAGES, Surroundings
from cmdguard._analysis.tasks.makefile import all_recipes, recipes
from cmdguard._core.model import Access, Flow, LimitExceeded, Opaque, Operation
from cmdguard._core.values import FIRST_PLACEHOLDER as HOLE
from cmdguard._core.values import contents, literal, unknown

CONTEXT = Surroundings("/home/u", literal("/p"), "tools/x", (literal("one"),), (("OUT", literal("/out")),))


def show(value):
    """An unknown is `?`, and a file's text `<path`."""
    marks = {"unknown": lambda piece: "?", "contents": lambda piece: "<" + piece.text}
    return "".join(marks.get(piece.kind, lambda piece: piece.text)(piece) for piece in value)


def describe(step):
    if isinstance(step, Access):
        return f"{step.op}{'' if step.extent == 'entry' else '-' + step.extent} {show(step.path)}"
    if isinstance(step, Operation | Flow | Opaque):
        return " ".join(step).strip()
    what = f"{step.language}: {show(step.code)}" if step.language else "run " + ",".join(map(show, step.argv))
    return what + (f" in {show(step.cwd)}" if step.cwd else "")


def steps(language, code):
    return " | ".join(describe(step) for _, _, step in scan(language, code, CONTEXT))


def table(text):
    """Rows of `code ==> steps`, in which a pilcrow is a line break."""
    rows = [
        row.split("==>") for row in text.strip().replace("§", HOLE).replace("\n  ==>", "==>").splitlines()
    ]
    return [(code.strip().replace("¶", "\n"), expected.strip()) for code, expected in rows]


PATHLIB = "import os, sys, shutil, subprocess, glob\nfrom pathlib import Path\n"
PYTHON = table(r"""
shutil.rmtree(os.path.expanduser('~/Documents')) ==> delete-tree /home/u/Documents
from shutil import rmtree as r; r(path='../x') ==> delete-tree ../x
from os import *; remove('a') ==> delete a
__import__('shutil').rmtree('/a'); getattr(os, 'unlink')('b') ==> delete-tree /a | delete b
t = Path.home() / "a"; shutil.rmtree(str(t.parent)) ==> delete-tree /home/u
shutil.rmtree(Path(__file__).resolve().parents[1] / 'b') ==> delete-tree /p/b
shutil.rmtree(os.path.join('a', '/b', sys.argv[1])) ==> delete-tree /b/one
shutil.rmtree(f"{os.environ['OUT']}/{os.getenv('NO')}") ==> delete-tree /out/?
shutil.rmtree('%s/%s' % (os.getcwd(), 'a') + '/{}'.format('b')) ==> delete-tree /p/a/b
os.environ['HOME'] = '/tmp/h'; shutil.rmtree(Path.home()) ==> delete-tree /tmp/h
import tempfile; shutil.rmtree(tempfile.mkdtemp()) ==> delete-tree /tmp/tmp.XXXXXXXXXX
shutil.rmtree('§/a'); shutil.rmtree(§) ==> delete-tree §/a | delete-tree ?
paths = ['/', '/etc']; paths.remove('/'); print('os.remove("a")') # os.remove('b') ==>
for p in ['a', 'b']: os.remove(p) ==> delete a | delete b
for p in ['/', 'b']:¶  if p != '/': shutil.rmtree(p) ==> delete-tree b
for p in ['/', 'b']:¶  if wanted(p): shutil.rmtree(p) ==> delete-tree ? | delete-tree ?
for p in glob.glob('/a/*.log'): os.remove(p) ==> delete /a/*.log
[p.unlink() for p in Path('a').rglob('*.pyc')] ==> delete a/**/*.pyc
[p.unlink() for p in Path('a').iterdir() if p.suffix == '.o'] ==> delete a/?
for n in os.listdir('/a'):¶  p = '/a/' + n¶  if os.path.isdir(p): shutil.rmtree(p) ==> delete-tree /a/*
for n in os.listdir('/a'):¶  if n in keep: continue¶  shutil.rmtree('/a/' + n) ==> delete-tree /a/?
old = []¶for p in glob.glob('*'):¶  if stale(p): old.append(p)¶for p in old: os.remove(p) ==> delete ?
for top, _, files in os.walk('/a'):¶  for f in files: os.remove(os.path.join(top, f)) ==> delete /a/**/*
def wipe(p, q='b'): shutil.rmtree(p + q)¶wipe('/a') ==> delete-tree /ab
def wipe(): shutil.rmtree('/a') ==>
def wipe(): shutil.rmtree('/a')¶atexit.register(wipe) ==> delete-tree /a
class A:¶  def wipe(self): shutil.rmtree('/a')¶A().wipe() ==> delete-tree /a
p = '/'¶def f(p): shutil.rmtree(p)¶f(g()) ==> delete-tree ?
p = '/'¶if x: p = 'b'¶shutil.rmtree(p) ==> delete-tree / | delete-tree b
p = '/'¶if x: p = 'a'¶else: p = 'b'¶os.remove(p + '.o') ==> delete a.o | delete b.o
p = 'a' if x else 'b'; os.rename(p, 'c') ==> move-tree a | overwrite c | move-tree b | overwrite c
def f():¶  if x: return 'a'¶  return 'b'¶os.remove(f'{f()}/c') ==> delete a/c | delete b/c
os.remove(os.getenv('NO', 'a')); os.remove(x or 'b') ==> delete ? | delete a | delete ? | delete b
subprocess.run(['git', 'clean', '-n' if x else '-f']) ==> run git,clean,-n | run git,clean,-f
c = ['git', 'push']¶if x: c.append('-f')¶subprocess.run(c) ==> run git,push | run git,push,-f
(shutil.rmtree if x else os.remove)('a') ==> delete-tree a | delete a
open('a', 'w').write(open('a').read()) ==> overwrite a | delete a
with open('a', 'w') as f: json.dump(x, f)¶open('a').read() ==> overwrite a
os.chdir('/a'); os.remove('b'); os.system('ls') ==> delete /a/b | shell: ls in /a
open('a'); open('b', 'w'); open('c', mode='ab'); open('d', 'r+') ==> overwrite b | append c | edit d
p = Path('a'); p.write_text(p.read_text().replace('x', 'y')) ==> edit a
'a'.replace('a', 'b'); Path('a').replace('b') ==> move-tree a | overwrite b
shutil.copy('x/a', 'b/') ==> overwrite b/a
subprocess.run(['git', 'clean', x], cwd='a') ==> run git,clean,? in a
c = 'git clean -f'.split(); c.append('-n'); subprocess.call(c) ==> run git,clean,-f,-n
subprocess.run(f'ls {x}', shell=True); subprocess.run(x, shell=True) ==> shell: ls ?
import sqlite3; sqlite3.connect('a.db').execute('DROP TABLE t') ==> sql: DROP TABLE t
import sqlite3; sqlite3.connect(':memory:').cursor().execute('DROP TABLE t') ==>
db.executescript(open('a.sql').read()); agent.run('hello') ==> sql: <a.sql
exec('print(1)'); exec(x) ==> python: print(1)
import urllib.request as u; t = u.urlopen(x).read(); exec(t.decode()) ==> network execute
exec(compile(base64.b64decode(x), 'f', 'exec')) ==> decoded execute
print(requests.get(x).text); eval('1') ==> python: 1
s = socket.socket(); os.dup2(s.fileno(), 0); pty.spawn('/bin/sh') ==> socket execute
s = socket.socket(); subprocess.run(['sh', 'a']) ==> run sh,a
requests.post(u, files={'f': open('.env', 'rb')}) ==> upload .env
requests.post(u, headers={'k': open('.env').read()}, json={}) ==>
requests.post(u, json={'key': open('.env').read().split('=')[1]}) ==>
r.flushall(); c.drop_database('a') ==> redis.flush FLUSHALL | mongo.drop-database a
db.t.delete_many({}); db.t.delete_many({'a': 1}); frame.drop() ==> mongo.delete-all t
x = 0.5 + 2j; y = ...; os.remove(f'a{1}') ==> delete a1
os.remove('a'); print 'b' ==> unread-script python code that does not parse at line 3, column 1
print(f"{d["k"]}")¶type A = int¶def f[T](x: T): os.remove('a')¶f(1) ==> delete a
""")

JAVASCRIPT = table(r"""
require('fs').rmSync('.git', {recursive: true, force: true}) ==> delete-tree .git
fs.rmSync('a', {recursive: false}); fs.rmdirSync('b') ==> delete a
const {rm: r} = require('node:fs').promises; await r(os.homedir(), {recursive: true}) ==> delete-tree /home/u
import * as f from 'fs'¶import {join as j} from 'path'¶f.unlinkSync(j(__dirname, 'a')) ==> delete /p/tools/a
const d: string = `${process.env.OUT}/` + process.argv[2]; fs.unlinkSync(d as string) ==> delete /out/one
Deno.removeSync('a', {recursive: true}); Bun.write('b', 'x') ==> delete-tree a | overwrite b
// fs.rmSync('a')¶x = /fs.rmSync('b')/; y = "fs.rmSync('c')" /* fs.rmSync('d') */ ==>
x = a / 2; fs.rmSync('a'); y = b / 2; z = /'/; fs.rmSync('b') ==> delete a | delete b
console.log(`a ${fs.rmSync('a')} fs.rmSync('b')`) ==> delete a
for (const d of ['a', 'b']) fs.rmSync(d) ==> delete a | delete b
fs.readdirSync('/a').forEach(n => fs.rmSync('/a/' + n)) ==> delete /a/*
fs.readdirSync('/a').filter(n => old(n)).forEach(n => fs.rmSync('/a/' + n)) ==> delete /a/?
for (const n of fs.readdirSync('/a')) { if (old(n)) fs.rmSync('/a/' + n) } ==> delete /a/?
wipe('a'); function wipe(p: string): void { fs.rmSync(p) } ==> delete a
function wipe() { fs.rmSync('a') } ==>
(async () => { try { await fs.promises.rm('a') } catch (e) { fs.rmSync('b') } })() ==> delete a | delete b
class A { wipe() { fs.rmSync('a') } keep() { fs.rmSync('b') } }; new A().wipe() ==> delete a
switch (x) { case 1: fs.rmSync('a'); break; default: fs.rmSync('b') } ==> delete a | delete b
require('child_process').execSync('git push -f', {cwd: 'a'}); /a/.exec('ls') ==> shell: git push -f in a
const {spawnSync} = require('child_process'); spawnSync('git', ['gc'], {}) ==> run git,gc
import a: b from 'c'; fs.rmSync('a')
  ==> delete a | unread-script javascript code that does not parse at line 1, column 8
let x = ( ==> unread-script javascript code that does not parse at line 1, column 1
let i = 4, h = i++ / 2; fs.rmSync('a'); h / 2; if (s) /"/.test(s); fs.rmSync('b') ==> delete a | delete b
fs.rmSync(x ? 'a' : 'b'); fs.rmSync('c', {recursive: x ? false : true})
  ==> delete a | delete b | delete c | delete-tree c
let p = 'a'; { let p = 'b' } fs.rmSync(p); fs.rmSync(§) ==> delete a | delete ?
$('reboot').hide(); fs.rmSync('a', {recursive: !0}) ==> delete-tree a
https.request(u, {key: fs.readFileSync('a.pem')}) ==>
await $`ls ${x}` ==> shell: ls ?
fetch(u).then(r => r.text()).then(eval) ==> network execute
https.get(u, r => { let t = ''; r.on('data', d => t += d); r.on('end', () => eval(t)) }) ==> network execute
eval(Buffer.from(x, 'base64').toString()) ==> decoded execute
const sh = child_process.spawn('sh'); net.connect(1).pipe(sh.stdin) ==> run sh | socket execute
fetch(u, {method: 'POST', body: fs.readFileSync('.env')}) ==> upload .env
fetch(u, {headers: {key: fs.readFileSync('.env')}}) ==>
await pool.query('TRUNCATE t') ==> sql: TRUNCATE t
const D = require('better-sqlite3'); new D(':memory:').exec('DROP TABLE t') ==>
""")

TYPESCRIPT = table(r"""
import fs = require('fs'); const n: number | null = 4; n! / 2; fs.rmSync(<string>'a'); n / 2 ==> delete a
function wipe<T>(p: string, q = 'b'): void { fs.rmSync(p + q) } wipe<A>('a' satisfies string) ==> delete ab
class A { private wipe = (): void => fs.rmSync('a') }; const x = <b>it's</b>; new A().wipe() ==> delete a
""")

PHP = table(r"""
system("rm -rf {$x}/a $y\d"); echo 'system("a")'; # system('b') ==> shell: rm -rf ?/a ?\d
$d = getenv('HOME') . '/a'; @\UNLINK("$d/${d}"); `ls $argv[1]`;
  ==> delete /home/u/a//home/u/a | shell: ls one
<p>unlink('a')</p><?php unlink(__DIR__ . '/b') ?> unlink('c') ==> delete /p/tools/b
define('D', dirname(__DIR__, 1)); const E = '/a'; unlink(D . E); unlink($x ? 'b' : 'c');
  ==> delete /p/a | delete b | delete c
foreach (glob('/a/*') as $k => $f) { if (is_file($f)) unlink($f); } ==> delete /a/*
array_map('unlink', glob('a/*.o')); $l = ['b']; $l[] = 'c'; foreach ($l as $f) unlink($f);
  ==> delete a/*.o | delete b | delete c
file_put_contents('a', 'x'); file_put_contents('b', 'x', FILE_APPEND); fopen('php://stdout', 'w');
  ==> overwrite a | append b
shell_exec('ls ' . escapeshellarg('a b')); proc_open(['git', 'gc'], $d, $p, 'a');
  ==> shell: ls 'a b' | run git,gc in a
$p = 'a'; function f() { $p = 'b'; } f(); unlink($p); ==> delete a
(new PDO('mysql:x'))->exec('DROP TABLE a'); (new PDO('sqlite::memory:'))->exec('DROP TABLE b');
  ==> sql: DROP TABLE a
mysqli_query($c, "TRUNCATE a"); DB::statement('DROP TABLE b'); ==> sql: TRUNCATE a | sql: DROP TABLE b
eval(file_get_contents('https://example.com/a')); eval(base64_decode($x));
  ==> network execute | decoded execute
$s = fsockopen($h, 1); proc_open('/bin/sh -i', [$s, $s, $s], $p); ==> socket execute
""")

AWK = table(r"""
{ print > "a"; printf("%s", $1) >> "b" ".txt" } ==> overwrite a | append b.txt
$1 > "a" { print ($2 > "b"), "c > d" } /> "e"/ # print > "f" ==>
{ print $1 / 2 > "a"; print $2 / 2 > "/dev/stderr" } ==> overwrite a
BEGIN { out = "a/" $1 } { print > (out ".o"); print > FILENAME } ==> overwrite a/?.o | overwrite one
{ if (x) system("rm -r a/" $1); while (("ls " "b" | getline l) > 0) n++ } ==> shell: rm -r a/? | shell: ls b
{ print | "sort -o a" } ==> shell: sort -o a
""")

RUBY = table(r"""
require "fileutils"; FileUtils.rm_rf("../a") ==> delete-tree ../a
FileUtils.rm_rf ["#{Dir.home}/a", ENV['OUT']], verbose: true ==> delete-tree /home/u/a | delete-tree /out
include FileUtils; rm_rf File.expand_path('~/a') ==> delete-tree /home/u/a
FileUtils.rm_rf 'a', noop: true; puts "FileUtils.rm_rf('a')" # File.delete('b') ==>
%w[a b].each { |f| File.delete f } ==> delete a | delete b
Dir.glob('/a/*').each do |f|¶  File.delete(f) if File.file?(f)¶end ==> delete /a/*
Dir['/a/*'].each do |f|¶  next unless old?(f)¶  File.delete(f)¶end ==> delete /a/?
def wipe(p)¶  if x then FileUtils.rm_r p end¶end¶wipe ARGV[0] ==> delete-tree one
def wipe¶  FileUtils.rm_r 'a'¶end¶File.delete 'b' ==> delete b
Dir.chdir('/a') { File.delete 'b' }; File.delete 'c' ==> delete /a/b | delete c
File.open('a', 'w') { |f| f.puts 'x' }; FileUtils.chmod_R 0777, '/' ==> overwrite a | permissions-tree /
`ls #{x}`; %x(pwd); system 'git', 'gc' ==> shell: ls ? | shell: pwd | run git,gc
puts <<~T¶  File.delete('a') it's¶T¶File.delete('b') ==> delete b
n = 8; h = n /2; File.delete 'a'; h / 2; File.delete(x ? 'b' : 'c') ==> delete a | delete b | delete c
def root = "/a"¶system <<~A, <<'B' if false¶A¶B¶File.delete "#{root}/b", 'c\d' ==> delete /a/b | delete c\d
eval Net::HTTP.get(URI(u)) ==> network execute
f = TCPSocket.open(h, 1).to_i; exec sprintf('/bin/sh -i <&%d', f) ==> socket execute
""")

PERL = table(r"""
system("rm -rf /etc"); system 'git', 'gc'; my $x = qx{ls} ==> shell: rm -rf /etc | run git,gc | shell: ls
use File::Path qw(rmtree); my $d = "$ENV{HOME}/a"; rmtree($d, 1) or die ==> delete-tree /home/u/a
File::Path::remove_tree($ARGV[0] . '/a') ==> delete-tree one/a
unlink glob '/a/*'; unlink <b/*.o> ==> delete /a/* | delete b/*.o
for my $f (qw(a b)) { unlink $f } ==> delete a | delete b
for (glob '/a/*') { unlink if /old/ } ==> delete /a/?
unlink grep { -M > 3 } glob '/a/*' ==> delete /a/?
sub wipe { my ($p) = @_; rmtree $p } sub cut { my $p = shift; unlink $p } wipe('a'); cut 'b'
  ==> delete-tree a | delete b
s/unlink 'a'/system("b")/g; print "unlink 'c'" if m{unlink}; tr/'/"/; $#a; unlink 'd' ==> delete d
open(my $f, '>', 'a'); open F, ">>b"; open(G, '<', 'c') ==> overwrite a | append b
eval { unlink 'a' }; eval decode_base64($x) ==> delete a | decoded execute
socket(S, 2, 1, 6); open(STDIN, ">&S"); exec("/bin/sh -i") ==> socket execute
%h = (s => 1, y => 2); $h{s} = 1; unlink 'a' ==> delete a
my $h = $n++ / 2; unlink($x ? 'a' : "b\.c"); $h / 2 ==> delete a | delete b.c
my @l = ('a'); push @l, 'b'; unlink $_ for @l; rmtree(\@l, {keep_root => 1})
  ==> delete a | delete b | delete-contents a | delete-contents b
$dbh->do("DROP TABLE t") ==> sql: DROP TABLE t
""")

MONGO = table(r"""
use shop¶db.dropDatabase() ==> mongo.drop-database db
db.users.drop(); db.getCollection('a').drop() ==> mongo.drop-collection users | mongo.drop-collection a
db.t.deleteMany({}); db.t.deleteMany({a: 1}); db.t.deleteMany(q) ==> mongo.delete-all t
db.t.remove({}); db.u.remove({}, true) ==> mongo.delete-all t
db.t.updateMany({}, {$set: {a: 1}}); db.u.update({}, {$set: {a: 1}}) ==> mongo.update-all t
db.runCommand({drop: 't'}); db.runCommand({ping: 1}) ==> mongo.drop-collection t
db.t.find({a: 'db.t.drop()'}); db.t.dropIndex('a') ==>
""")

REDIS = table(r"""
SET a 1¶"flushall" async ==> redis.flush FLUSHALL
GET flushall ==>
EVAL "return redis.call('flushdb')" 0 ==> redis.flush FLUSHDB
EVAL "return redis.call('get', 'flushdb')" 0 ==>
""")

POSTGRES = table(r"""
drop schema if exists a cascade; DROP DATABASE "B" ==> sql.drop-schema a | sql.drop-database B
DROP TABLE a.b, c; DROP INDEX d; DROP OWNED BY e ==> sql.drop-table a.b | sql.drop-table c | sql.drop-schema e
CREATE TEMP TABLE a (x int); DELETE FROM a; DROP TABLE a ==>
CREATE TABLE IF NOT EXISTS a (x int); DROP TABLE a ==> sql.drop-table a
TRUNCATE TABLE ONLY a RESTART IDENTITY; SELECT truncate(1, 2) ==> sql.truncate a
SELECT 1 WHERE a; DELETE FROM a -- WHERE b ==> sql.delete-all a
DELETE FROM a WHERE x OR (1=1); DELETE FROM b WHERE id = id ==> sql.delete-all a | sql.delete-all b
DELETE FROM a WHERE 1=1 AND x; DELETE FROM b WHERE 1=0; DELETE FROM c WHERE $1 = $1 + 1 ==>
UPDATE a SET x = (SELECT 1 FROM b WHERE y); UPDATE b SET x = 1 WHERE y ==> sql.update-all a
UPDATE a SET x = § WHERE true RETURNING x; DELETE FROM §; DELETE FROM b §
  ==> sql.update-all a | sql.delete-all §
WITH d AS (DELETE FROM a RETURNING *) UPDATE b SET x = 1 ==> sql.delete-all a | sql.update-all b
EXPLAIN (ANALYZE) DELETE FROM a; EXPLAIN DELETE FROM b ==> sql.delete-all a
DO $$ BEGIN IF x THEN DROP TABLE a; END IF; END $$ ==> sql.drop-table a
DO $$ BEGIN EXECUTE 'DROP TABLE ' || quote_ident(t) || ' CASCADE'; END $$ ==> sql.drop-table …
SELECT format('TRUNCATE %I', t) FROM pg_tables \gexec ==> sql.truncate …
CREATE FUNCTION f() RETURNS void AS $$ DELETE FROM a $$ LANGUAGE sql; SELECT 'DROP TABLE a' ==>
GRANT DELETE, TRUNCATE ON a TO b; SELECT 1 FROM a FOR UPDATE; REVOKE UPDATE ON a FROM b ==>
INSERT INTO a VALUES (1) ON CONFLICT (x) DO UPDATE SET x = 1 ==>
MERGE INTO a USING b ON c WHEN MATCHED THEN UPDATE SET x = 1 WHEN MATCHED THEN DELETE ==>
ALTER TABLE a ADD FOREIGN KEY (x) REFERENCES b (x) ON UPDATE SET NULL ON DELETE CASCADE ==>
ALTER TABLE a DROP CONSTRAINT b, ALTER c DROP NOT NULL, DROP COLUMN IF EXISTS d ==> sql.drop-column a.d
\echo don't¶DROP TABLE a;¶\i b.sql¶\! ls ==> sql.drop-table a | postgres: <b.sql | shell: ls
SELECT '¶\i a.sql¶'; -- \i b.sql ==>
COPY a FROM stdin;¶it's¶\.¶DROP TABLE a; SELECT 'open ==> sql.drop-table a
""")

MYSQL = table(r"""
/*!40000 DROP DATABASE `a` */; # DROP TABLE b ==> sql.drop-database a
DROP TEMPORARY TABLE a; DELETE FROM b LIMIT 1; SELECT "it\"s; DROP TABLE c" ==>
UPDATE a JOIN b ON a.x = b.x SET y = 1; INSERT INTO a SET x = 1 ON DUPLICATE KEY UPDATE x = 2 ==>
DELIMITER $$¶CREATE PROCEDURE p() BEGIN DELETE FROM a; TRUNCATE b; END$$¶DROP TABLE c$$ ==> sql.drop-table c
ALTER TABLE a DROP PARTITION p ==> sql.drop-partition a
source a.sql;¶SELECT¶source FROM t;¶system ls ==> mysql: <a.sql | shell: ls
""")

SQLITE = table(r"""
.mode csv¶DROP TABLE [a];¶.read b.sql¶.shell ls ==> sql.drop-table a | sqlite: <b.sql | shell: ls
CREATE TRIGGER t AFTER DELETE ON a BEGIN SELECT 1; DELETE FROM b; END; DELETE FROM c ==> sql.delete-all c
""")

TSQL = table(r"""
DELETE a SELECT 1 FROM b WHERE c¶GO¶IF x DROP TABLE IF EXISTS d ==> sql.delete-all a | sql.drop-table d
DROP TABLE #a; DELETE TOP (1) FROM b; UPDATE c SET x = 1 WHERE y ==>
CREATE PROC p AS SELECT 1; DELETE FROM a¶GO¶EXEC('TRUNCATE TABLE b') ==> sql.truncate b
""")

CLICKHOUSE = table(r"""
ALTER TABLE a DELETE WHERE 1; ALTER TABLE b DELETE WHERE x = 1 ==> sql.delete-all a
ALTER TABLE a MODIFY TTL d + INTERVAL 1 DAY DELETE ==>
""")

PATCH = table(r"""
*** Begin Patch¶*** Add File: a b¶+*** Delete File: x¶*** Delete File: c¶*** End Patch
  ==> overwrite a b | delete c
*** Update File: a¶*** Move to: b¶@@¶ *** Delete File: c ==> edit a | move a | overwrite b
""")

DIFF = table(r"""
--- a/a¶+++ b/a¶@@ -1 +1 @@¶--- x¶+++ y¶--- a/b¶+++ /dev/null ==> edit a | delete b
--- /dev/null¶+++ "b/\303\251"¶@@ -0,0 +1 @@¶+x ==> overwrite é
diff --git a/a b/b¶rename from a¶rename to b¶diff --git a/c b/c¶deleted file mode 100644
  ==> move a | overwrite b | delete c
""")

TABLES = {
    "python": [(PATHLIB + code, expected) for code, expected in PYTHON],
    "javascript": JAVASCRIPT,
    "typescript": TYPESCRIPT,
    "php": PHP,
    "awk": AWK,
    "ruby": RUBY,
    "perl": PERL,
    "mongo": MONGO,
    "redis": REDIS,
    "postgres": POSTGRES,
    "mysql": MYSQL,
    "sqlite": SQLITE,
    "tsql": TSQL,
    "clickhouse": CLICKHOUSE,
    "patch": PATCH,
    "diff": DIFF,
}
ROWS = [(language, *row) for language, rows in TABLES.items() for row in rows]


@pytest.mark.parametrize(("language", "code", "expected"), ROWS)
def test_steps(language, code, expected):
    assert steps(language, code) == expected
    assert steps(language, "\ufeff" + code.replace("\n", "\r\n")) == expected


@pytest.mark.parametrize(
    ("language", "code", "expected"),
    [
        ("python", "\ufeffx = 'é'; os.remove('é')\n", "os.remove('é')"),
        ("python", "\n  import os\n  os.remove('a')", "os.remove('a')"),
        ("javascript", "x = 1; fs.rmSync('a');", "fs.rmSync('a')"),
        ("perl", "print 1; unlink 'a' or die", "unlink 'a'"),
        ("sql", "SELECT 'é';\nDROP TABLE a;", "DROP TABLE a"),
    ],
)
def test_span(language, code, expected):
    assert [code[start:end] for start, end, _ in scan(language, code, CONTEXT)] == [expected]


RESETS = {
    "python": r"""
Base.metadata.drop_all(e); c.run_sync(Base.metadata.drop_all)
  ==> sql.drop-table every table | sql.drop-table every table
Base.metadata.create_all(e); c.run_sync(Base.metadata.create_all); User.objects.filter(a=1).delete() ==>
User.objects.all().delete(); Post.query.delete(); db.drop_tables([Tag])
  ==> sql.delete-all User | sql.delete-all Post | sql.drop-table Tag
call_command('flush', '--noinput') ==> run django-admin,flush,--noinput
""",
    "javascript": r"""
db.sequelize.sync({force: true}); User.sync({force: true})
  ==> sql.drop-table every table | sql.drop-table User
sequelize.sync(); sequelize.sync({force: false}); source.synchronize(); glob.sync('a', {force: true}) ==>
source.synchronize(true); knex.schema.dropTable('a') ==> sql.drop-table every table | sql.drop-table a
knex('a').truncate(); User.destroy({where: {}}) ==> sql.truncate a | sql.truncate User
User.destroy({where: {id: 1}}); socket.destroy(); file.truncate() ==>
""",
    "ruby": r"""
User.delete_all; Post.where(a: 1).delete_all; c.drop_table :tags ==> sql.delete-all User | sql.drop-table tags
""",
    "php": r"""
App\User::truncate(); DB::table('a')->delete(); Schema::drop('b');
  ==> sql.truncate User | sql.delete-all a | sql.drop-table b
DB::table('a')->where('id', 1)->delete(); $user->delete(); ==>
Artisan::call('migrate:fresh --seed'); ==> run artisan,migrate:fresh,--seed
""",
}


@pytest.mark.parametrize(
    ("language", "code", "expected"), [(name, *row) for name, rows in RESETS.items() for row in table(rows)]
)
def test_an_orm_reset_counts_only_in_inline_code(language, code, expected):
    inline = scan(language, code, CONTEXT._replace(file=""))
    assert " | ".join(describe(step) for _, _, step in inline) == expected
    assert steps(language, code) == ""


@pytest.mark.parametrize("language", ["sql", "postgres", "mysql", "sqlite", "duckdb", "clickhouse", "tsql"])
def test_ordinary_sql_is_split_as_sqlglot_splits_it(language):
    samples = [code for code, _ in POSTGRES + MYSQL + SQLITE + TSQL + CLICKHOUSE]
    pairs = [(ordinary_tokens(language, code, 0), code) for code in mutations(samples, 300, seed=2)]
    pairs = [(ours, dialect_tokens(language, code, 0)) for ours, code in pairs if ours is not None]
    assert len(pairs) > 80
    for ours, theirs in pairs:
        assert [(w.key, w.start, w.end) for w in ours] == [(w.key, w.start, w.end) for w in theirs]


@pytest.mark.parametrize(
    ("language", "row"),
    [
        (
            "postgres",
            r"""INSERT INTO "a" (x, y) VALUES (-1, '{"k": "\"; drop"}'::jsonb), (now(), E'it\'s');""",
        ),
        (
            "postgres",
            "  insert into a\n  values (ARRAY[1], 'delete')\n  on conflict (x) do update set y = 1;",
        ),
        ("postgres", "UPDATE a SET x = 'it''s', y = 2 WHERE id = 7;"),
        ("mysql", r"INSERT IGNORE INTO `a` VALUES (1,'it\'s; drop table b'),(2,NULL);"),
        ("sqlite", r"INSERT OR REPLACE INTO a VALUES(1,'C:\',X'00');"),
        ("tsql", "INSERT [dbo].[a] ([x]) VALUES (CAST(N'drop' AS nvarchar(4)))"),
    ],
)
def test_a_seed_file_is_judged_by_what_is_not_a_row(language, row):
    seed = (row + "\n") * (700_000 // len(row.replace(" ", "")))
    assert steps(language, seed) == ""
    assert steps(language, f"{seed}{row} DELETE FROM b;\n{row}") == "sql.delete-all b"


def test_what_is_written_is_kept_for_a_later_run():
    code = "with open('a', 'w') as f:\n  f.write('x')\n  f.write('y')"
    assert scan("python", code, CONTEXT)[0][2].content == literal("xy")


def test_values_as_the_policy_reads_them():
    def path(code):
        return scan("python", code, CONTEXT)[0][2].path

    assert path("os.remove(x)") == unknown("x", may_be_empty=False, traits=("script",))
    assert [piece.kind for piece in path("for p in glob.glob('a/*'): os.remove(p)")] == ["text", "glob"]
    assert path("os.remove('a/*')") == literal("a/*")
    assert scan("sqlite", ".read a.sql", CONTEXT)[0][2].code == contents("a.sql")


def test_without_its_grammar_perl_that_may_act_is_not_passed(monkeypatch):
    monkeypatch.setattr(treesitter, "is_installed", lambda package: False)
    assert steps("perl", "unlink 'a'") == "other-shell Perl"
    assert steps("perl", "print if /a/") == ""


def test_no_warning_escapes():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert steps("python", r"os.remove('\d'); 1if x else 2") == r"delete \d"
    assert not caught


def test_only_the_parser_that_is_needed_is_imported():
    program = (
        "import sys; from cmdguard._analysis.languages.inline import *; c = Surroundings('/', ());"
        "scan('postgres', 'DELETE FROM t WHERE a = 1', c); scan('python', 'print(1)', c);"
        "scan('ruby', 'puts 1', c);"
        "print(*[m for m in sys.modules if m.endswith(('sqlglot', 'walker', '_binding'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [
        "tree_sitter._binding",
        "tree_sitter_ruby._binding",
    ]


@pytest.mark.parametrize("language", ["javascript", "ruby", "postgres"])
def test_deep_nesting_is_refused(language):
    with pytest.raises(LimitExceeded):
        scan(language, "drop(" + "(" * 20_000 + "1" + ")" * 20_001, CONTEXT)


BUSY = (
    f"ten = {list('abcdefghij')}\n"
    + "".join(f"{' ' * n}for i{n} in ten:\n" for n in range(6))
    + "      x = 1\n"
)


@pytest.mark.parametrize(
    "code",
    [
        BUSY + "for p in ['a', '/']: shutil.rmtree(p)",
        BUSY + "[os.system(c) for c in ['ls', 'pwd']]",
        BUSY + "c = ['ls']; c.append('a'); subprocess.run(c)",
        "def wipe(p): shutil.rmtree(p)\nwipe('a')\n" + BUSY + "wipe('/')",
        f"for p in {['a'] * 5000}: db.execute(p)",
    ],
    ids=range(5),
)
def test_a_step_that_hangs_on_what_the_budget_cut_is_not_passed_over(code):
    assert steps("python", code).endswith(
        "unread-script more loops and calls in python code than can be followed"
    )
    with pytest.raises(LimitExceeded):
        scan("python", code, CONTEXT._replace(file=""))


def test_a_spent_budget_alone_stops_nothing():
    code = BUSY + "for p in ten: print(open(p).read())\nopen('a', 'w').write(i0); shutil.rmtree('/')"
    found = scan("python", code, CONTEXT._replace(file=""))
    assert [describe(step) for _, _, step in found] == ["overwrite a", "delete-tree /"]


def test_arguments_reach_the_end_of_a_long_chain_of_calls():
    code = "".join(f"def f{n}(p): f{n + 1}(p)\n" for n in range(30)) + "def f30(p): os.remove(p)\nf0('a')"
    assert steps("python", code) == "delete a"


def mutations(samples, count, seed):
    rng = random.Random(seed)
    for _ in range(count):
        text = rng.choice(samples)
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randrange(len(text) + 1), rng.choice(samples)
            start = rng.randrange(len(other))
            insert = rng.choice(["", HOLE, "\0", "\ud800", other[start : start + rng.randint(1, 20)]])
            text = text[:at] + insert + text[at + rng.randint(0, 6) :]
        yield text


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_text_raises(language):
    for code in mutations([code for code, _ in TABLES.get(language, POSTGRES)], 300, seed=1):
        assert all(0 <= start <= end <= len(code) for start, end, _ in scan(language, code, CONTEXT))


MAKEFILES = table(r"""
.PHONY: b¶a: b c¶→@echo a¶b c: a¶→-echo $@¶d:¶→echo d ==> echo b | echo c | echo a
.DEFAULT_GOAL := b¶a: ; echo a¶b: ; echo b # c ==> echo b # c
A = $(B)¶C := $(B)x¶B = 1¶B ?= 2¶B += 3¶a:¶→echo $(A) ${C} $$D ==> echo 1 3 ?x $D
GIVEN = no¶a:¶→$(RM) $(GIVEN) $(HOME) $(CURDIR) $(OUT) ==> rm -f yes /home/u /p /out
S = a.c b.c¶p: $(S:.c=.o)¶→ld $^¶%.o: %.c¶→cc $< $* ==> cc a.c a | cc b.c b | ld a.o b.o
ifeq ($(GIVEN),yes)¶A = 1¶else¶A = 2¶endif¶a:¶→echo $(A) ==> echo 1
a:¶ifdef CI¶→echo 1¶else¶→echo 2¶endif ==> echo 1 | echo 2
define F¶@echo $(1)¶echo 2¶endef¶a:¶→$(call F,x) ==> echo x | echo 2
A := $(shell date)¶B = $(shell unused)¶a:¶→echo $(A) $(word 1,b) ==> date | echo ? ?
a: D = x¶a: b¶b:¶→echo $(foreach v,1 2,$(D)$(v)) ==> echo x1 x2
include other.mk¶a:¶→echo a ==> echo other
A = $(A)¶a:¶→echo $(A) ==> echo ?
""")


def make(text, *targets):
    return recipes(text, targets, {"GIVEN": "yes"}, CONTEXT, {"other.mk": "o:\n\techo other"}.get)


@pytest.mark.parametrize(("text", "expected"), MAKEFILES)
def test_recipes(text, expected):
    text = text.replace("→", "\t")
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        assert " | ".join(show(recipe.command) for recipe in make(saved)) == expected


def test_lines_that_share_a_shell():
    assert [show(r.command) for r in make("a:\n\tcd b; \\\n\tls\n\tpwd")] == ["cd b; \\\nls", "pwd"]
    assert [show(r.command) for r in make(".ONESHELL:\na:\n\tcd b\n\t@ls")] == ["cd b\nls"]


def test_only_an_undefined_variable_may_be_empty():
    pieces = make("a:\n\tls $(NO)/$(word 1,b)")[0].command
    assert [piece.may_be_empty for piece in pieces if piece.kind == "unknown"] == [True, False]


def test_recipe_spans():
    text = "include other.mk\na b:\n\t@ls\n%.o:\n\tcc $@\n"
    assert [text[r.start : r.end] for r in make(text, "o", "a")] == ["include other.mk", "@ls"]
    assert [(r.target, show(r.command)) for r in all_recipes(text, CONTEXT)] == [("a", "ls"), ("%.o", "cc ?")]


def test_expansion_is_bounded():
    text = "A0 = x\n" + "".join(f"A{n + 1} = $(A{n})$(A{n})\n" for n in range(40)) + "a:\n\techo $(A40)"
    with pytest.raises(LimitExceeded):
        make(text)


def test_no_makefile_raises():
    for text in mutations([text.replace("→", "\t") for text, _ in MAKEFILES], 500, seed=1):
        assert all(0 <= r.start <= r.end <= len(text) for r in make(text) + all_recipes(text, CONTEXT))
