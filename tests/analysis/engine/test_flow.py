"""One small program gets one verdict, in whichever language it is written. Nothing here is ever run."""

import pytest

from cmdguard._core.values import shown
from cmdguard._library import action_in, decided

PRELUDES = {
    "python": "python3 - <<'E'\nimport os, shutil, subprocess, sys\n",
    "javascript": "node - <<'E'\nconst fs = require('fs'), {execSync} = require('child_process')\n"
    "const wipe = path => fs.rmSync(path, {recursive: true});\n",
}

# The same program in bash and zsh, PowerShell, cmd, Python and JavaScript. X stands for a path or a command.
PROGRAMS = {
    "a loop over names": (
        "for d in build X; do rm -rf $d; done",
        "foreach ($d in 'build', 'X') { Remove-Item $d -Recurse }",
        "for %d in (build X) do rd /s /q %d",
        "for d in ['build', 'X']: shutil.rmtree(d)",
        "for (const d of ['build', 'X']) wipe(d)",
    ),
    "the second round of an open loop": (
        "d=build; while more; do rm -rf $d; d=X; done",
        "$d = 'build'; while (more) { Remove-Item $d -Recurse; $d = 'X' }",
        "set d=build\n:again\nrd /s /q %d%\nset d=X\nmore && goto again",
        "d = 'build'\nwhile more():\n    shutil.rmtree(d)\n    d = 'X'",
        "let d = 'build'; while (more()) { wipe(d); d = 'X' }",
    ),
    "the second round over files": (
        "d=build; for f in *.md; do rm -rf $d; d=X; done",
        "$d = 'build'; Get-ChildItem *.md | ForEach-Object { Remove-Item $d -Recurse; $d = 'X' }",
        "set d=build\nfor %f in (*.md) do (\nrd /s /q !d!\nset d=X\n)",
        "d = 'build'\nfor f in os.listdir():\n    shutil.rmtree(d)\n    d = 'X'",
        "let d = 'build'; for (const f of fs.readdirSync('.')) { wipe(d); d = 'X' }",
    ),
    "a count beside the path": (
        "n=; while more; do n=x$n; rm -rf X; done",
        "$n = ''; while (more) { $n = \"x$n\"; Remove-Item X -Recurse }",
        "set n=\n:again\nset n=x%n%\nrd /s /q X\nmore && goto again",
        "n = ''\nwhile more():\n    n = 'x' + n\n    shutil.rmtree('X')",
        "let n = ''; while (more()) { n = 'x' + n; wipe('X') }",
    ),
    "what a loop leaves": (
        "d=build; while more; do d=X; done; rm -rf $d",
        "$d = 'build'; while (more) { $d = 'X' }; Remove-Item $d -Recurse",
        "set d=build\n:again\nmore || goto done\nset d=X\ngoto again\n:done\nrd /s /q %d%",
        "d = 'build'\nwhile more(): d = 'X'\nshutil.rmtree(d)",
        "let d = 'build'; while (more()) d = 'X'; wipe(d)",
    ),
    "a search upwards": (
        'd=$PWD/src; while more; do d=$(dirname $d); done; rm -rf "${d:?}/build" X',
        '$d = "$PWD/src"; while (more) { $d = Split-Path $d }; Remove-Item "$d/build", X -Recurse',
        "set d=src\n:up\nmore && (set d=%d%\\..& goto up)\nrd /s /q %d%\\build X",
        "d = os.path.abspath('src')\nwhile more(): d = os.path.dirname(d)\n"
        "shutil.rmtree(d + '/build'); shutil.rmtree('X')",
        "const path = require('path'); let d = path.resolve('src')\n"
        "while (more()) d = path.dirname(d); wipe(d + '/build'); wipe('X')",
    ),
    "either branch": (
        "if more; then d=build; else d=X; fi; rm -rf $d",
        "if (more) { $d = 'build' } else { $d = 'X' }; Remove-Item $d -Recurse",
        "if exist more (set d=build) else set d=X\nrd /s /q %d%",
        "d = 'build' if more() else 'X'\nshutil.rmtree(d)",
        "wipe(more() ? 'build' : 'X')",
    ),
    "a move that must work": (
        "cd X && rm -rf ../X",
        "Set-Location X && Remove-Item ../X -Recurse",
        "cd X && rd /s /q ..\\X",
        "os.chdir('X'); shutil.rmtree('../X')",
        "process.chdir('X'); wipe('../X')",
    ),
    "a guard": (
        "[ -e X ] || cp README.md .env",
        "if (-not (Test-Path X)) { Copy-Item README.md .env }",
        "if not exist X copy /y README.md .env",
        "if not os.path.exists('X'): shutil.copy('README.md', '.env')",
        "fs.existsSync('X') || fs.copyFileSync('README.md', '.env')",
    ),
    "a guard around a child shell": (
        "[ -e X ] || sh -c 'cp README.md .env'",
        "if (-not (Test-Path X)) { sh -c 'cp README.md .env' }",
        'if not exist X sh -c "cp README.md .env"',
        "if not os.path.exists('X'): os.system('cp README.md .env')",
        "if (!fs.existsSync('X')) execSync('cp README.md .env')",
    ),
    "a guard that leaves": (
        "if [ -f X ]; then exit; fi; echo A=1 > .env",
        "if (Test-Path X -PathType Leaf) { exit }; Set-Content .env A=1",
        "if exist X exit /b\necho A=1> .env",
        "if os.path.isfile('X'): sys.exit()\nopen('.env', 'w').write('A=1')",
        "if (fs.existsSync('X')) process.exit(); fs.writeFileSync('.env', 'A=1')",
    ),
    "two guards": (
        "if [ ! -e X ] && [ ! -e b ]; then cp README.md .env; fi",
        "if (!(Test-Path X) -and !(Test-Path b)) { Copy-Item README.md .env }",
        "if not exist X if not exist b copy /y README.md .env",
        "if not os.path.exists('b') and not os.path.exists('X'): shutil.copy('README.md', '.env')",
        "if (!fs.existsSync('X') && !fs.existsSync('b')) fs.copyFileSync('README.md', '.env')",
    ),
    "a guard that has ended": (
        "if [ ! -e .env ]; then echo new; fi; cp README.md X",
        "if (-not (Test-Path .env)) { echo new }; Copy-Item README.md X",
        "if not exist .env echo new\ncopy /y README.md X",
        "if not os.path.exists('.env'): print('new')\nshutil.copy('README.md', 'X')",
        "if (!fs.existsSync('.env')) console.log('new'); fs.copyFileSync('README.md', 'X')",
    ),
    "the wrong side of a guard": (
        "[ -e .env ] && cp README.md X",
        "if (Test-Path .env) { Copy-Item README.md X }",
        "if exist .env copy /y README.md X",
        "if os.path.exists('.env'): shutil.copy('README.md', 'X')",
        "fs.existsSync('.env') && fs.copyFileSync('README.md', 'X')",
    ),
    "a copy that has succeeded": (
        "cp -r X ../kept && rm -rf notes",
        "Copy-Item X ../kept -Recurse && Remove-Item notes -Recurse",
        "xcopy X ..\\kept /e /h /i && rd /s /q notes",
        "shutil.copytree('X', '../kept'); shutil.rmtree('notes')",
        "fs.cpSync('X', '../kept', {recursive: true}); wipe('notes')",
    ),
    "a status that is tested": (
        "tar -cf ../kept.tar X; if [ $? -ne 0 ]; then exit; fi; rm -rf notes",
        "tar -cf ../kept.tar X; if ($lastexitcode -ne 0) { exit }; Remove-Item notes -Recurse",
        "tar -cf ../kept.tar X\nif errorlevel 1 exit /b\nrd /s /q notes",
        "subprocess.run(['tar', '-cf', '../kept.tar', 'X'], check=True); shutil.rmtree('notes')",
        "execSync('tar -cf ../kept.tar X'); wipe('notes')",
    ),
    "a failure that is passed over": (
        "tar -cf ../kept.tar X || echo failed; rm -rf notes",
        "tar -cf ../kept.tar X || echo failed; Remove-Item notes -Recurse",
        "tar -cf ../kept.tar X || echo failed\nrd /s /q notes",
        "subprocess.run(['tar', '-cf', '../kept.tar', 'X']); shutil.rmtree('notes')",
        "try { execSync('tar -cf ../kept.tar X') } catch {}; wipe('notes')",
    ),
    # In Python and JavaScript a move that fails ends the program.
    "a move that may fail": (
        "cd X; rm -rf *",
        "Set-Location X; Remove-Item * -Recurse",
        "cd X & rd /s /q .",
    ),
    "a move behind a guard": (
        "if [ -d X ]; then cd build; rm -rf *; fi",
        "if (Test-Path X) { Set-Location build; Remove-Item * -Recurse }",
        "if exist X (cd build & rd /s /q .)",
    ),
    "once": ("X", "X", "X", "os.system('X')", "execSync('X')"),
    "for each of two": (
        "for n in 1 2; do X; done",
        "1, 2 | ForEach-Object { X }",
        "for %n in (1 2) do X",
        "for n in 1, 2: os.system('X')",
        "[1, 2].forEach(() => execSync('X'))",
    ),
    "for a range": (
        "for ((n = 0; n < 2; n++)); do X; done",
        "foreach ($n in 1..2) { X }",
        "for /l %n in (1,1,2) do X",
        "[os.system('X') for n in range(2)]",
        "for (let n = 0; n < 2; n++) execSync('X')",
    ),
    "until it fails": (
        "while X; do :; done",
        "while (X) { }",
        ":again\nX && goto again",
        "while os.system('X') == 0: pass",
        "do { execSync('X') } while (more())",
    ),
    "by recursion": (
        "f() { X; more && f; }; f",
        "function f { X; if (more) { f } }; f",
        ":f\nX\nmore && call :f",
        "def f():\n    os.system('X')\n    if more(): f()\nf()",
        "function f() { execSync('X'); if (more()) f() }; f()",
    ),
    "after a loop": (
        "while more; do :; done; X",
        "while (more) { }; X",
        ":again\nmore && goto again\nX",
        "while more(): pass\nos.system('X')",
        "while (more()) {}; execSync('X')",
    ),
}
TREES = {"src": {"files.uncommitted-work"}, "dist": set()}
GUARDS = {"other": {"files.settings"}, ".env": set()}
WRITES = {".env": {"files.settings"}, "other": set()}
COPIES = {"docs": {"files.users-work"}, "notes": set()}
RULES = {
    "a loop over names": TREES,
    "the second round of an open loop": TREES,
    "the second round over files": TREES,
    "a count beside the path": TREES,
    "what a loop leaves": TREES,
    "a search upwards": TREES,
    "either branch": TREES,
    "a move that must work": TREES,
    "a guard": GUARDS,
    "a guard that leaves": GUARDS,
    "a guard around a child shell": GUARDS,
    "two guards": GUARDS,
    "a guard that has ended": WRITES,
    "the wrong side of a guard": WRITES,
    "a copy that has succeeded": COPIES,
    "a status that is tested": COPIES,
    "a failure that is passed over": {"notes": {"files.users-work"}},
    "a move that may fail": {"build": {"shell.unchecked-cd"}},
    "a move behind a guard": {"other": {"shell.unchecked-cd"}, "build": set()},
}
REPEATS = {
    "once": False,
    "for each of two": True,
    "for a range": True,
    "until it fails": True,
    "by recursion": True,
    "after a loop": False,
}


@pytest.fixture
def decisions(here, policy):
    def in_each_language(program, filling):
        texts = [text.replace("X", filling) for text in PROGRAMS[program]]
        languages = ("zsh", "bash", "powershell", "cmd", "python", "javascript")
        for language, text in zip(languages, texts[:1] + texts, strict=False):
            command, shell = (
                (f"{PRELUDES[language]}{text}\nE", "bash") if language in PRELUDES else (text, language)
            )
            yield language, decided(action_in(command, here.project, shell), policy)

    return lambda program, filling: dict(in_each_language(program, filling))


@pytest.mark.parametrize(("program", "path"), [(name, path) for name in RULES for path in RULES[name]])
def test_every_language_meets_the_same_rules(program, path, decisions):
    found = {
        language: {finding.rule for finding in decision.findings}
        for language, decision in decisions(program, path).items()
    }
    assert found == dict.fromkeys(found, RULES[program][path])


@pytest.mark.parametrize("program", REPEATS)
def test_a_call_knows_in_every_language_whether_it_may_repeat(program, decisions):
    found = {
        language: any(call.may_repeat for call in decision.calls if shown(call.argv[0]) == "git")
        for language, decision in decisions(program, "git stash drop").items()
    }
    assert found == dict.fromkeys(found, REPEATS[program])
