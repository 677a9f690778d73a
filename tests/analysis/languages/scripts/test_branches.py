"""Which of a script's branches and functions are judged. The code in these tables is only ever read."""

import pytest

from cmdguard._analysis.languages.inline import scan
from cmdguard._analysis.scanners import Surroundings
from cmdguard._core.values import literal, unknown
from tests.analysis.languages.scans import describe, table

# Each script is run as `tool status`, and as `tool reset`. Only the second may delete `a`.
DISPATCH = {
    "python": r"""
if sys.argv[1] == 'reset': os.remove('a')
if len(sys.argv) > 1 and sys.argv[1].lower() in ('reset', 'wipe'): os.remove('a')
if 'reset' in sys.argv[1:]: os.remove('a')
if sys.argv[1:] == ['reset']: os.remove('a')
if sys.argv[1] != 'reset': sys.exit(0)¶os.remove('a')
if not sys.argv[1].startswith('re'): raise SystemExit¶os.remove('a')
def usage(): sys.exit(2)¶if sys.argv[1] != 'reset': usage()¶os.remove('a')
def main(argv):¶  cmd, *rest = argv¶  if cmd == 'status': return¶  os.remove('a')¶main(sys.argv[1:])
cmd = sys.argv[1] if len(sys.argv) > 1 else 'reset'¶if cmd == 'reset': os.remove('a')
hard = False¶for w in sys.argv[1:]:¶  if w == 'reset': hard = True¶if hard: os.remove('a')
match sys.argv[1]:¶  case 'status' | 'list': pass¶  case _: os.remove('a')
def reset(): os.remove('a')¶def status(): pass¶T = {'reset': reset, 'status': status}¶T[sys.argv[1]]()
def reset(): os.remove('a')¶T = {'reset': reset, 'status': lambda: 1}¶f = T.get(sys.argv[1])¶f()
p = argparse.ArgumentParser(); p.add_argument('c')¶if p.parse_args().c == 'reset': os.remove('a')
p = argparse.ArgumentParser(); s = p.add_subparsers(dest='c'); s.add_parser('reset'); s.add_parser('status')
  ¶a = p.parse_args()¶if a.c == 'status': pass¶else: os.remove('a')
def reset(a): os.remove(a.path)¶p = argparse.ArgumentParser(); s = p.add_subparsers()
  ¶r = s.add_parser('reset')¶r.add_argument('--path', default='a'); r.set_defaults(f=reset)
  ¶s.add_parser('status').set_defaults(f=print)
  ¶a = p.parse_args(); a.f(a)
def reset(): os.remove('a')¶def status(): pass¶globals()[sys.argv[1]]()
def reset(): os.remove('a')¶def status(): pass¶fire.Fire()
@cli.command()¶def reset(): os.remove('a')¶@cli.command('status')¶def show(): pass¶cli()
""",
    "javascript": r"""
if (process.argv[2] === 'reset') fs.rmSync('a')
if (!process.argv.includes('reset')) process.exit(0); fs.rmSync('a')
const [, , cmd = 'reset'] = process.argv; switch (cmd) { case 'status': break; default: fs.rmSync('a') }
const args = process.argv.slice(2); const cmd = args.shift(); cmd === 'reset' && fs.rmSync('a')
const commands = {status() {}, reset: () => fs.rmSync('a')}; commands[process.argv[2]]()
cli.command('status').action(() => 1); cli.command('reset [x]').option('-f').action(() => fs.rmSync('a'))
async function main(cmd) { if (cmd === 'status') return; await fs.rm('a') }; main(process.argv[2] ?? 'reset')
""",
    "ruby": r"""
File.delete 'a' if ARGV[0] == 'reset'
case ARGV.first¶when 'status' then puts 1¶else File.delete 'a'¶end
abort 'no' unless ARGV.include?('reset'); File.delete 'a'
def reset = File.delete('a')¶def main¶  cmd = ARGV.shift¶  reset if cmd == 'reset'¶end¶main
""",
    "perl": r"""
unlink 'a' if $ARGV[0] eq 'reset'
my $cmd = shift // 'reset'; if ($cmd eq 'status') { print 1 } elsif ($cmd eq 'reset') { unlink 'a' }
my ($cmd) = @ARGV; $cmd eq 'reset' or die; unlink 'a'
""",
    "php": r"""
if ($argc > 1 && $argv[1] === 'reset') unlink('a');
switch ($argv[1] ?? 'reset') { case 'status': break; case 'reset': unlink('a'); }
if (!in_array('reset', $argv)) exit(1); unlink('a');
match ($argv[1]) { 'status' => 1, default => unlink('a') };
""",
}
SCRIPTS = [
    (language, row.replace("¶", "\n"))
    for language, rows in DISPATCH.items()
    for row in rows.strip().replace("\n  ¶", "¶").splitlines()
]


def steps(language, code, *argv):
    words = tuple(unknown("$X") if word == "$X" else literal(word) for word in argv)
    found = scan(language, code, Surroundings("/home/u", literal("/p"), "tool", words))
    return " | ".join(dict.fromkeys(describe(step) for _, _, step in found))


@pytest.mark.parametrize(("language", "code"), SCRIPTS)
def test_the_arguments_select_the_branch(language, code):
    assert steps(language, code, "status") == ""
    assert steps(language, code, "reset") == "delete a"
    assert steps(language, code, "$X").startswith("delete ")


OPTIONS = """
def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", default="build", type=pathlib.Path)
    parser.add_argument("-j", type=int, default=4)
    group = parser.add_mutually_exclusive_group()
    group.add_argument("-c", "--clean", action="store_true", help="start afresh")
    args = parser.parse_args(argv)
    if args.clean:
        shutil.rmtree(args.out / "x")
    os.remove("log")
if __name__ == "__main__":
    sys.exit(main())
else:
    os.remove("imported")
"""


@pytest.mark.parametrize(
    ("argv", "expected"),
    [
        ("", "delete log"),
        ("src -j 2", "delete log"),
        ("--clean", "delete-tree build/x | delete log"),
        ("--cle src", "delete-tree src/x | delete log"),
        ("-cj2 $X", "delete-tree ?/x | delete log"),
        ("$X", "delete-tree ?/x | delete log"),
        ("--declared-elsewhere", "delete-tree ?/x | delete log"),
        ("--help", ""),
    ],
)
def test_argparse_flags(argv, expected):
    assert steps("python", OPTIONS, *argv.split()) == expected


# Each is run as `tool status`, and can delete `a` although a first look says that it cannot.
NOT_RULED_OUT = {
    "python": r"""
go = False¶def arm():¶  global go¶  go = True¶atexit.register(arm)¶if go: os.remove('a')
first = True¶while more():¶  if not first: os.remove('a')¶  first = False
n = 0¶for x in things():¶  if n == 3: os.remove('a')¶  n += 1
todo = []; fill(todo)¶if todo: os.remove('a')
o = {'hard': False}; load(o)¶if o['hard']: os.remove('a')
sys.argv.insert(1, 'reset')¶if sys.argv[1] == 'reset': os.remove('a')
def take(w): w.pop(0)¶words = sys.argv[1:]; take(words)¶if not words: os.remove('a')
ok = False¶try: risky(); ok = True¶except OSError: pass¶if not ok: os.remove('a')
def f():¶  ok = False¶  try: risky(); ok = True¶  finally:¶    if not ok: os.remove('a')¶f()
try: sys.exit(1)¶except SystemExit: pass¶os.remove('a')
with suppress(KeyError): raise KeyError¶os.remove('a')
def check():¶  if fine(): return¶  sys.exit(1)¶check(); os.remove('a')
def run(c):¶  if c == 'status': run('reset')¶  else: os.remove('a')¶run(sys.argv[1])
def run(hard=False):¶  if hard: os.remove('a')¶run(**settings)
mode = 1¶class A:¶  def go(self):¶    if mode == 1: os.remove('a')¶A().go(); mode = 2
for x in ['p']:¶  if skip(): continue¶  sys.exit(1)¶os.remove('a')
v = 0¶while more():¶  v = 1¶  if done(): break¶  v = 0¶if v == 1: os.remove('a')
def reset(): os.remove('a')¶T = {'reset': reset}¶for f in T.values(): f()
def reset(a): os.remove('a')¶p = argparse.ArgumentParser(); p.set_defaults(f=reset); elsewhere(p)
class A:¶  def __init__(self): os.remove('a')¶A()
@app.command()¶def reset(): os.remove('a')¶app()
""",
    "javascript": r"""
let go = false; on('x', () => { go = true }); on('y', () => { if (go) fs.rmSync('a') })
var go = false; if (x) { var go = true } if (go) fs.rmSync('a')
let go; if (x) go = true; if (!go) fs.rmSync('a')
for (let i = 0; i < n; i++) if (i === 3) fs.rmSync('a')
switch (process.argv[2]) { case 'status': log(); case 'reset': fs.rmSync('a') }
function f() { switch (process.argv[2]) { case 'status': if (x) break; return } fs.rmSync('a') } f()
on('error', () => process.exit(1)); x || process.exit(1); fs.rmSync('a')
const hard = process.argv.includes('x') ?? true; if (!hard) fs.rmSync('a')
run({done() { fs.rmSync('a') }})
if (require.main === module) fs.rmSync('a')
""",
    "ruby": r"""
o = {hard: false}; OptionParser.new { |p| p.on('-f') { o[:hard] = true } }.parse!; File.delete 'a' if o[:hard]
s = ''; File.delete 'a' if s
(raise 'x') rescue nil; File.delete 'a'
exit; END { File.delete 'a' }
""",
    "perl": r"""
my $hard = 0; GetOptions('hard' => \$hard); unlink 'a' if $hard
goto X; exit; X: unlink 'a'
use constant NAME => 'a'; unlink NAME
eval { die }; unlink 'a'
my $c = shift; $c =~ s/status/reset/; unlink 'a' if $c eq 'reset'
""",
    "php": r"""
$code = 0; exec($x, $out, $code); if ($code) unlink('a');
(new A)->go(); exit; class A { function go() { unlink('a'); } }
""",
}


@pytest.mark.parametrize(
    ("language", "code"),
    [
        (name, row.replace("¶", "\n"))
        for name, rows in NOT_RULED_OUT.items()
        for row in rows.strip().splitlines()
    ],
)
def test_what_may_change_unseen_rules_nothing_out(language, code):
    assert "delete a" in steps(language, code, "status").split(" | ")


UNCALLED = {
    "python": r"""
class A:¶  def __init__(self): os.remove('a') ==>
class A:¶  @staticmethod¶  def wipe(): os.remove('a')¶A() ==>
def reset(): os.remove('a')¶print(options.reset) ==>
def test_it(): os.remove('a') ==>
def test_it(): os.remove('a')¶pytest.main([__file__]) ==> delete a
def wipe(hard=False):¶  if hard: os.remove('a')¶wipe() ==>
def wipe(hard=False):¶  if hard: os.remove('a')¶wipe(hard=True) ==> delete a
class A:¶  def wipe(self, p): os.remove(p)¶  @staticmethod¶  def cut(p): os.remove(p)¶A().wipe('a');A.cut('b')
  ==> delete a | delete b
class A(Thread):¶  def run(self): os.remove('a')¶A().start() ==> delete a
list(map(os.remove, ['a', 'b'])) ==> delete a | delete b
p = ''¶def f():¶  global p¶  p = 'a'¶f(); os.remove(p + '/b') ==> delete a/b
""",
    "javascript": r"""
function wipe() { fs.rmSync('a') } module.exports = {wipe}; exports.cut = () => fs.rmSync('b') ==>
const o = {go() { this.wipe() }, wipe() { fs.rmSync('a') }, cut() { fs.rmSync('b') }}; o.go() ==> delete a
namespace A { export function wipe(p: string) { fs.rmSync(p) } } A.wipe('a') ==> delete a
import('fs').then(({rmSync}) => rmSync('a')) ==> delete a
export function wipe() { fs.rmSync('a') } ==>
A.prototype.wipe = function () { fs.rmSync('a') }; new A().wipe() ==> delete a
""",
    "ruby": r"""
def f = yield¶f { File.delete 'a' } ==> delete a
def wipe = File.delete('a')¶send :wipe ==> delete a
module A¶  def self.wipe(p) = File.delete(p)¶  def self.cut = File.delete('b')¶end¶A.wipe 'a' ==> delete a
""",
    "php": r"""
class A { const D = 'a'; static function wipe() { unlink(self::D); } } A::wipe(); ==> delete a
function wipe() { unlink('a'); } function CUT($p) { unlink($p); } cut('b'); ==> delete b
""",
}


@pytest.mark.parametrize(
    ("language", "code", "expected"), [(name, *row) for name, rows in UNCALLED.items() for row in table(rows)]
)
def test_only_what_is_called_is_judged(language, code, expected):
    assert steps(language, code) == expected
