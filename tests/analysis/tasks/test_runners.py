"""Task runners are followed into their files: each stop stands beside its nearest harmless neighbour."""

import json

import pytest

from tests import workspace
from tests.sweeps import sampled

JUST = {
    "justfile": """\
import 'more.just'
mod web
out := "dist"
export KEEP := "src"
flag := if out == "dist" { "--soft" } else { "--hard" }
docs := home_directory() / "Documents"
alias r := reset

build:
    cargo build
reset: build
    @-git reset \\
        --hard
fresh: build && reset
purge dir=out *rest:
    rm -rf {{dir}} {{ rest }}
both: (purge "build") (purge "src")
rewind:
    git reset {{flag}}
exported:
    rm -rf "$KEEP"
documents:
    rm -rf {{quote(docs)}}
lines:
    cd /tmp
    rm -rf src
script:
    #!/usr/bin/env bash
    set -e
    cd /tmp
    rm -rf src
python where:
    #!/usr/bin/env python3
    import shutil
    shutil.rmtree("{{where}}")
[working-directory: 'docs']
elsewhere:
    rm -rf src
[positional-arguments]
positional where:
    rm -rf "$1"
[windows]
tidy:
    git reset --hard
[unix]
tidy:
    echo {{{{tidy}}
again:
    test -f done || just again
[arg("force", long, value="--force")]
ship force="":
    git push {{force}}
system:
    {{ if os() == "macos" { "git reset --hard" } else { "true" } }}
""",
    "more.just": "imported:\n  git reset --hard\n",
    "web/mod.just": "clean:\n  rm -rf src\nup:\n  rm -rf ../src\n",
    "ops/justfile": "stamp := `git reset --hard`\nall:\n  true\n",
    "new/justfile": "what is ? this\n\nreset:\n  git reset --hard\n",
}
JUST_CASES = """
just | just build | just --list | just -n reset | just --dry-run fresh | just --show reset | just missing ==>
just reset | just r | just build reset | just fresh | just imported | cd docs && just reset ==> git.reset-hard
just --no-deps fresh | just rewind | just tidy | just again | just ship | just new/what ==>
just out=x rewind | just --set out x --yes rewind | just system | just new/reset ==> git.reset-hard
just ops/ | just -f ops/justfile | just -c git reset --hard ==> git.reset-hard
just purge | just purge build | just script | just python dist | just elsewhere | just positional dist ==>
just purge src | just purge dist src ==> files.uncommitted-work
just out=src purge | just both | just exported ==> files.uncommitted-work
just lines | just python src | just positional src | just web up | just web::up ==> files.uncommitted-work
just web clean | just web | just -f justfile -d docs purge src | just KEEP=dist exported ==>
just documents ==> files.outside-project
just ship --force ==> git.force-push
"""

TASK = {
    "Taskfile.yml": """\
version: '3'
includes:
  db: ./tasks/db.yml
  docs: {taskfile: ./tasks/db.yml, dir: docs, aliases: [d]}
vars:
  OUT: '{{.OUT | default "dist"}}'
  MODE: {sh: cat mode.txt}
env: {KEEP: src}
tasks:
  default: go build
  reset:
    aliases: [r]
    cmds: [git reset --hard]
  fresh: {deps: [default, reset]}
  later:
    cmds:
      - defer: {task: reset}
  clean: rm -rf {{.OUT}} {{.CLI_ARGS}}
  wipe:
    internal: true
    cmd: rm -rf {{.DIR}}
  one: [{task: wipe, vars: {DIR: build}}]
  two: [{task: wipe, vars: {DIR: build}}, {task: wipe, vars: {DIR: src}}]
  each:
    cmds:
      - {for: [dist, src], cmd: 'rm -rf {{.ITEM}}'}
  exported: rm -rf "$KEEP"
  moved: {dir: docs, cmd: rm -rf src}
  rooted: {dir: docs, cmd: 'rm -rf {{.ROOT_DIR}}/src'}
  ship: git push {{if .FORCE}}--force{{end}}
  maybe: git reset {{if eq .MODE "hard"}}--hard{{else}}--soft{{end}}
  rm:*: rm -rf {{index .MATCH 0}}
  empty: rm -rf {{.NOWHERE}}/*
  loaded: {dotenv: [.env], cmd: 'rm -rf {{.STAGE}}/* $CACHE/*'}
  loop: [{task: loop}, task loop]
""",
    "tasks/db.yml": "version: '3'\ntasks:\n  clean: rm -rf src\n  up: [{task: ':reset'}]\n",
    "broken/Taskfile.yml": "tasks: [\n",
}
TASK_CASES = """
task | task --list | task --dry reset | task --summary reset | task loop | task -d broken | task ship ==>
task reset | task r | task default reset | task fresh | task later | task db:up | task d:up ==> git.reset-hard
task maybe | cd docs && go-task -s reset | task -C 2 reset ==> git.reset-hard
task clean | task clean -- build | task one | task moved | task docs:clean | task rm:dist | task loaded ==>
task clean OUT=src | OUT=src task clean | task clean -- src | task two | task each ==> files.uncommitted-work
task exported | task rooted | task db:clean | task rm:src ==> files.uncommitted-work
KEEP=dist task exported | task empty NOWHERE=dist | task -t tasks/db.yml clean ==>
task ship FORCE=1 ==> git.force-push
"""

MISE = {
    "mise.toml": """\
[vars]
out = "src"
[env]
KEEP = "{{config_root}}/src"
[tasks]
build = "cargo build"
ls = "git reset --hard"
[tasks.reset]
alias = "r"
run = ["echo", "git reset --hard"]
[tasks.fresh]
depends = ["res*"]
[tasks.clean]
run = "rm -rf"
[tasks.purge]
run = "rm -rf {{arg(name='dir', default='dist')}}"
[tasks.out]
run = "rm -rf {{ vars.out }}"
[tasks.kept]
run = 'rm -rf "$KEEP"'
[tasks.moved]
dir = "docs"
run = "rm -rf src"
[tasks.python]
run = '''
#!/usr/bin/env python
import shutil; shutil.rmtree("src")
'''
""",
    "mise.ci.toml": "[tasks.build]\nrun = [{ task = 'reset' }]\n",
    ".mise/tasks/db/up": "#!/bin/sh\n#MISE depends=['reset']\n",
    "mise-tasks/wipe": '#!/bin/sh\nrm -rf "$1"\n',
}
MISE_CASES = """
mise run build | mise ls | mise run -n reset | mise run --skip-deps fresh | mise install | mise tasks ==>
mise run reset | mise reset | mise r r ==> git.reset-hard
mise run ls | mise run fresh | mise tasks run reset ==> git.reset-hard
mise run build ::: reset | mise -E ci run build | mise run db:up | cd docs && mise reset ==> git.reset-hard
mise run clean dist | mise run purge | mise run moved | mise wipe dist ==>
mise run clean src | mise run purge src | mise out | mise kept | mise python ==> files.uncommitted-work
mise wipe src | mise run clean -- src ==> files.uncommitted-work
"""


def package(name, needs=(), **scripts):
    return json.dumps({"name": name, "scripts": scripts, "dependencies": dict.fromkeys(needs, "*")})


MONOREPO = {
    "package.json": package("root", all="turbo run all", wipe="git reset --hard", top="git reset --hard"),
    "pnpm-workspace.yaml": "packages:\n  - 'libs/**' # all\n  - '!libs/old'\ncatalog:\n  - other\n",
    "turbo.json": """{ // Comments are allowed.
      "tasks": {"build": {"dependsOn": ["^build"]},
      "test": {"dependsOn": ["@app/db#reset"]}, "//#top": {},}}""",
    "nx.json": '{"targetDefaults": {"build": {"dependsOn": ["^build"]}}}',
    "libs/db/package.json": package("@app/db", reset="git reset --hard", build="git reset --hard"),
    "libs/web/package.json": package("web", ["@app/db"], build="tsc", test="jest", clean="rm -rf"),
    "libs/ui/package.json": package("ui", build="tsc", all="tsc"),
    "libs/old/package.json": package("old", all="git reset --hard"),
    "apps/api/project.json": json.dumps(
        {
            "name": "api",
            "tags": ["server"],
            "targets": {
                "clean": {"command": "rm -rf {projectRoot}/src"},
                "wipe": {"executor": "nx:run-commands", "options": {"commands": [{"command": "rm -rf src"}]}},
                "moved": {"command": "rm -rf src", "options": {"cwd": "{projectRoot}"}},
                "ship": {"command": "git push", "configurations": {"hard": {"command": "git push --force"}}},
                "seed": {"dependsOn": [{"projects": ["@app/db"], "target": "reset"}]},
                "drop": {"command": "rm -rf {args.dir}"},
            },
        }
    ),
}
MONOREPO_CASES = """
turbo run reset | npx turbo reset ==> git.reset-hard
pnpm turbo run test | turbo build --filter=web | turbo top ==> git.reset-hard
turbo build --filter ./libs/db | turbo reset --filter=web... | cd libs/web && turbo build ==> git.reset-hard
turbo build --filter=ui | turbo build -F web --only | turbo reset --filter='!@app/db' | turbo wipe ==>
turbo reset --dry-run | turbo reset --dry=json ==>
npm run all | cd libs/ui && turbo build | turbo prune reset ==>
turbo clean -- ../../src | nx wipe api | nx run api:wipe | cd apps/api && nx wipe ==> files.uncommitted-work
nx run-many -t clean wipe -p tag:server ==> files.uncommitted-work
nx affected --target=wipe | nx drop api --dir=src ==> files.uncommitted-work
nx clean api | nx moved api | nx ship api | nx run-many -t wipe --exclude web api | nx reset | nx build ui ==>
nx drop api --dir=dist | nx run-many -t build -p ui | nx show project api ==>
nx run api:ship:hard | nx ship api -c hard ==> git.force-push
nx run @app/db:reset | nx build web | nx seed api | nx exec -- git reset --hard ==> git.reset-hard
lerna run reset | lerna exec -- git reset --hard | pnpm -r reset | pnpm recursive run reset ==> git.reset-hard
yarn workspaces foreach -A run reset ==> git.reset-hard
yarn workspaces run reset | yarn workspace @app/db reset ==> git.reset-hard
lerna run build --scope ui | pnpm -r all | pnpm -F '!@app/db' build | yarn workspace web build ==>
"""

BUILT_IN = {
    "package.json": package(
        "app",
        **dict.fromkeys(("build", "audit", "link", "why", "postpack"), "git reset --hard"),
        check="yarn check",
        publish="pnpm publish",
    )
}
BUILT_IN_CASES = """
bun build a.ts | bun audit | pnpm audit | yarn why x | yarn link | yarn unlink src/main.py ==>
npm run check | npm run publish ==>
bun run build | pnpm build | pnpm run audit | yarn run why | pnpm pack ==> git.reset-hard
"""

MAKE = {
    "Makefile": "a:\n\tgit reset --hard\nb:\n\t@+git reset --hard\nc:\n\t$(MAKE) a\nd:\n\t$(MAKE) b\n4:\n"
}
MAKE_CASES = """
make -j 4 | make -sj 8 | make -j $(nproc) ==> git.reset-hard
make --jobs 2 -l 1.5 | make -n b | make -n d | make c ==> git.reset-hard
make 4 | make -j2 4 | make -n a | make -n c | make -v b ==>
"""


@pytest.mark.parametrize(
    ("files", "cases"),
    [
        pytest.param(JUST, JUST_CASES, id="just"),
        pytest.param(TASK, TASK_CASES, id="task"),
        pytest.param(MISE, MISE_CASES, id="mise"),
        pytest.param(MONOREPO, MONOREPO_CASES, id="monorepo"),
        pytest.param(BUILT_IN, BUILT_IN_CASES, id="built-in"),
        pytest.param(MAKE, MAKE_CASES, id="make"),
    ],
)
@pytest.mark.parametrize(
    "saved", sampled([str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], every=2), ids=["lf", "crlf"]
)
def test_a_runner_is_followed(files, cases, saved, own, fired):
    workspace.write(
        own.project, {name: text if text.startswith("#!") else saved(text) for name, text in files.items()}
    )
    rows = [line.split(" ==>") for line in cases.strip().splitlines()]
    expected = {command: set(rule.split()) for commands, rule in rows for command in commands.split(" | ")}
    assert {command: fired(command) for command in expected} == expected


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        (
            "justfile",
            'a0 := "x"\n' + "".join(f"a{n + 1} := a{n} + a{n}\n" for n in range(60)) + "r:\n",
            "just",
        ),
        ("justfile", "a := " + "(" * 20_000, "just"),
        ("Taskfile.yml", "vars:\n  A: &a [*a, *a]\ntasks: {default: ls}\n", "task"),
    ],
    ids=["doubling", "nesting", "aliases"],
)
def test_a_file_that_never_ends_is_refused(name, text, command, own, fired):
    (own.project / name).write_text(text)
    assert fired(command) == {"shell.limit"}
