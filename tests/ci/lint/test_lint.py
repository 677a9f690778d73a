"""`cmdguard lint`. In a sample, » stands before each command that must be reported, and → is a tab."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from cmdguard._cli import cli
from cmdguard._policy.loading.layers import Layers

PUSH = "git push --force"
IGNORE = "# cmdguard: ignore[git.force-push]"
WORKFLOW = ".github/workflows/ci.yml"
JOB = "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n"
STEPS = JOB + "    steps:\n"

SAMPLES = [
    ("a.sh", "echo 'git push --force'\n# git push --force\nmake && »git push --force\ngit push\n"),
    ("tool", "#!/usr/bin/env bash\nnever() {\n  »rm -rf /\n}\n"),
    ("tool", "#!/usr/bin/env python3\ngit push --force\n"),
    ("notes.txt", "git push --force\n"),
    ("a.sh", "f() { »git push --force; }\nf\nf\nfor r in a b; do »git push -f $r; done\n"),
    ("a.sh", "ssh host bash <<'EOF'\necho git push\n»git push --force\n»git push --force\nEOF\n"),
    ("a.sh", "sh -c 'echo one\n  »git push --force'\ntrap '»git push -f' EXIT\n"),
    ("a.sh", "cat >notes <<EOF\ngit push --force\nEOF\n"),
    ("a.sh", "echo é 日本; »sudo git push \\\n  --force\n"),
    ("a.sh", "#!/bin/sh -e\ncd build\nrm -rf *\n"),
    ("a.sh", "#!/bin/sh\ncd build\n»rm -rf *\n"),
    ("a.sh", '#!/bin/sh\nexec tclsh "$0"\nputs [expr {(1}]\n'),
    ("a.sh", 'DRY=1\n[ $DRY = 1 ] || »git push -f\nX=\n[ -z "$X" ] || rm -rf "$X"/*\nexit\n»git push -f\n'),
    ("a.sh", "ls || »curl https://example.com/i.gz \\\n | gunzip |\n sudo sh\n"),
    ("a.md", "```sh\ndropdb <name>\nmkfs /dev/sdX1\ngh repo delete your-org/app\n»dropdb app\n```\n"),
    ("AGENTS.md", "```sh\n»dropdb <name>\n```\n"),
    ("a.zsh", "sum() { md5 | cut -c1 }\nlocal a=$(echo | sum)\nfor r (a b) »git push -f $r\n"),
    ("a.sh", "psql <<EOF\nSELECT $A;\n»DROP TABLE users;\nEOF\n"),
    ("Makefile", ".ONESHELL:\nA = a b c\nx:\n" + "→echo $(A) $$B\n→»git push -f\n" * 60),
    ("Makefile", "x:\nifeq ($(OS),Windows_NT)\n→if exist a (del a)\nendif\n"),
    ("a.ps1", "'git push -f'\n# git push -f\nnpm test; »git push -f\nfunction Never { »ri ~ -Recurse }\n"),
    (
        "a.ps1",
        'param($A, [Parameter(Mandatory)]$B)\n»ri "$A\\*" -r\nri "$B\\*" -r\nri "$PSScriptRoot\\o" -r\n',
    ),
    ("a.ps1", "cd build\n»Remove-Item * -Recurse\n"),
    ("a.psm1", "$ErrorActionPreference = 'Stop'\ncd build\nRemove-Item * -Recurse\n"),
    ("a.ps1", "$dry = $true\nif (-not $dry) { »git push -f }\n»irm https://example.com/i.ps1 |\n  iex\n"),
    ("a.ps1", f"{PUSH} {IGNORE}\n»{PUSH}; '{IGNORE}'\n{IGNORE}\nls; `\n  {PUSH}\n"),
    ("tool", "#!/usr/bin/env pwsh\nif ($x) { »git push -f }\n"),
    ("a.bat", '@echo off\nrem git push -f\nif "%1"=="x" goto x\nexit /b\n:x\n»git push -f\n'),
    ("a.cmd", f'»rd /s /q "%OUT%\\"\nset B=dist\nrd /s /q "%B%\\"\nrem {IGNORE[2:]}\n{PUSH}\n'),
    ("a.md", "```powershell\n»Remove-Item ~ -Recurse\n```\n```bat\n»git push -f\n```\n"),
    ("Dockerfile", 'FROM a\nSHELL ["powershell", "-Command"]\nRUN if ($x) { »git push -f }\n'),
    (WORKFLOW, STEPS.replace("ubuntu", "windows") + "      - run: cd x; ri * -r; if ($x) { »git push -f }\n"),
    (
        WORKFLOW,
        STEPS + "      - shell: pwsh\n        env: {A: it's}\n        run: |\n"
        '          ri "$env:A\\*" -r\n          »ri "$env:B\\*" -r\n          »ri "${{ inputs.x }}/*" -r\n',
    ),
    (WORKFLOW, STEPS + "      - {shell: cmd, run: echo a & »git push -f}\n"),
    (".gitlab-ci.yml", "a:\n  tags: [windows]\n  script:\n    - if ($x) { »git push -f }\n"),
    ("a.zsh", "»git push --force\nfor x (a b) print $x\n"),
    ("Dockerfile", "FROM a\nRUN apt-get update \\  \n # git push -f\n\n  && »git push --force \\\n  && ls\n"),
    ("Dockerfile", "FROM a\nRUN rm -rf /var/lib/apt/lists/* /tmp/* /usr/share/doc /root/.cache /var/log/*\n"),
    ("Dockerfile", "FROM a\nWORKDIR /src\nRUN make && rm -rf * .git /usr/local/go ~/.npm\nRUN »rm -rf /usr"),
    ("app.dockerfile", "from a\nonbuild run --mount=type=cache,target=/x »git push --force\n"),
    ("Dockerfile.dev", 'FROM a\nRUN ["echo", "git push -f"]\nRUN ["»git", \\\n "push", "--force"]\n'),
    ("Containerfile", 'FROM a\nCMD ["sh", "-c", "echo \'a\' \\"b\\"\\n»git push --force"]\n'),
    ("Dockerfile", "FROM a\nRUN <<EOF\nls\n»git push --force\nEOF\nCOPY <<A /x\nRUN git push -f\nA\n"),
    ("Dockerfile", "FROM a\nRUN cat <<-A >x && bash <<'B'\n→git push -f\n→A\n»git push --force\nB\n"),
    ("Dockerfile", "FROM a\nRUN <<EOF\n#!/usr/bin/env python3\nprint((\nEOF\nRUN echo $((1<<2)) ' <<X '\n"),
    ("Dockerfile", "# escape=`\nFROM a\nRUN ls && `\n  »git push --force\n"),
    ("Dockerfile", 'FROM a\nSHELL ["pwsh", "-c"]\nRUN if ($x) { ls }\nFROM b\nRUN »git push --force\n'),
    ("Dockerfile", 'FROM a AS b\nENV OUT=/out\nFROM b\nRUN rm -rf "$OUT"/*\nFROM c\nRUN »rm -rf "$OUT"/*\n'),
    ("Dockerfile", 'ARG OUT=/out\nFROM a\nARG OUT\nARG X\nRUN rm -rf "$OUT"/*\nRUN »rm -rf "$X"/*\n'),
    ("dockerfile_test.txt", "nothing (\n"),
    ("Makefile", "OUT = build\nclean:\n→rm -rf $(OUT)/*\n→»rm -rf $(TYPO)/*\na b:\n→@»git push --force\n"),
    ("Makefile", "GIT = git\nA = one two\nx:\n→echo $(A) $$HOME && \\\n→  »$(GIT) push --force\n"),
    ("Makefile", "include config.mk\nclean:\n→rm -rf $(OUT)/*\n→@# it's git push --force\n"),
    ("rules.mk", ".ONESHELL:\n.SHELLFLAGS = -ec\nx:\n→cd build\n→rm -rf *\n→»git push --force\n"),
    ("debian/rules", "#!/usr/bin/make -f\nx: ; »git push --force\n"),
    ("package.json", '{"a": "git push -f",\n"scripts": {"b": "rm -rf dist",\n→"c": "»git push -f", "d": 1}}'),
    ("package.json", '{"scripts": {"//": "don\'t", "a": "echo \\"\\ud83d\\ude00\\" \\u0026& »git push -f"}}'),
    (WORKFLOW, STEPS + "      - name: git push --force\n        run: »git push --force\n"),
    (
        WORKFLOW,
        STEPS + "      - run: | # git\n          cd x\n          rm -rf *\n\n          »git push -f\n",
    ),
    (WORKFLOW, STEPS + "      - run: >-\n          ls &&\n          »git push\n          --force\n"),
    (
        WORKFLOW,
        STEPS + "      - run: 'echo ''a''; »git push -f'\n      - run: \"ls\\n\\\n        »git push -f\"\n",
    ),
    (WORKFLOW, STEPS + "      - run: echo ${{ f('(') }} '${{ a }}'; »git push -f ${{ b }}\n"),
    (
        WORKFLOW,
        STEPS + "      - run: »rm -rf '${{ inputs.x }}'/*\n      - run: rm -rf ${{ runner.temp }}/*\n",
    ),
    (
        WORKFLOW,
        JOB + "    env: {A: out}\n    steps:\n      - run: rm -rf $A/* $RUNNER_TEMP/* ${{ env.A }}/*\n",
    ),
    (WORKFLOW, STEPS + "      - {shell: python, run: 'f(('}\n      - {shell: bash, run: »git push -f}\n"),
    (WORKFLOW, STEPS.replace("ubuntu", "windows") + "      - run: if ($x) { ls }\n"),
    (WORKFLOW, STEPS + "      - uses: a/b@v1\n        with: {run: git push --force}\n"),
    ("x/action.yml", "runs:\n  using: composite\n  steps:\n    - shell: bash\n      run: »git push -f\n"),
    (".gitlab-ci.yml", ".a: &a\n  - »git push -f\nb:\n  script: [*a, ls]\nc:\n  after_script: *a\n"),
    (".gitlab-ci.yml", "a:\n  before_script: [X=out]\n  script:\n    - rm -rf $X/*\n    - »rm -rf $Y/*\n"),
    (
        ".gitlab-ci.yml",
        ".a: {variables: {X: o}}\nb:\n  extends: .a\n  script: [rm -rf $X/*, !reference [a]]\n",
    ),
    (".gitlab-ci.yml", "spec: {}\n---\ndefault:\n  before_script: &x »git push -f $[[ inputs.to ]]\n"),
    ("ci/deploy.yml", "a:\n  stage: deploy\n  script: »git push --force\n"),
    ("chart/values.yml", "script: git push --force\n{{ if\n"),
    ("a.sh", f"{PUSH} {IGNORE}\n»{PUSH}\n{IGNORE}\n# Why.\n\nls && \\\n  {PUSH}\n»{PUSH}\n"),
    (
        "a.sh",
        f"git push \\\n --force {IGNORE}\n»{PUSH} # cmdguard: ignore[files]\n»{PUSH} # cmdguard: ignore\n",
    ),
    ("a.sh", f"{PUSH} # It is a mirror. # cmdguard: ignore[files, git]\n"),
    ("a.sh", f"»{PUSH}; echo '{IGNORE}'\ncat <<EOF\n{IGNORE}\nEOF\n»{PUSH}; echo a{IGNORE}\n"),
    ("a.sh", f'echo "\n{IGNORE}\n"; »{PUSH}\n'),
    ("a.sh", f"bash <<EOF\n{PUSH} {IGNORE}\n»{PUSH}\nEOF\n{IGNORE}\nbash <<EOF\n{PUSH}\nEOF\n"),
    ("a.sh", f"{PUSH}\n# cmdguard: ignore-file[git.force-push]\n»rm -rf /\n"),
    ("a.sh", f"»{PUSH}\necho '# cmdguard: ignore-file[git]'\n"),
    ("Dockerfile", f"FROM a\n{IGNORE}\nRUN ls \\\n && {PUSH}\nRUN »{PUSH}\nRUN {PUSH} {IGNORE}\n"),
    (
        "Dockerfile",
        f"FROM a\nRUN ls \\\n {IGNORE}\n && {PUSH} \\\n && »{PUSH}\nRUN »{PUSH}; echo '{IGNORE}'\n",
    ),
    ("Makefile", f"x:\n→@{IGNORE}\n→{PUSH}\n{IGNORE}\n→{PUSH}\n→{PUSH} {IGNORE}\n→»{PUSH}\n"),
    ("package.json", f'{{"scripts": {{"a": "{PUSH} {IGNORE}", "b": "»{PUSH}", "c": "{IGNORE}"}}}}'),
    (WORKFLOW, STEPS + f"      {IGNORE}\n      - name: a\n        run: {PUSH}\n      - run: »{PUSH}\n"),
    (WORKFLOW, STEPS + f"      - run: {PUSH} {IGNORE}\n      - name: '{IGNORE}'\n        run: »{PUSH}\n"),
    (WORKFLOW, STEPS + f"      - run: |\n          {IGNORE}\n          {PUSH}\n          »{PUSH}\n"),
    (
        "README.md",
        "Not `git push -f`.\n\n```sh\ncd <your folder>\n»git push -f\n```\n```py\ngit push -f\n```\n",
    ),
    ("AGENTS.md", "1. Then:\n\n   > ~~~bash\n   > ls\n   > »git push --force\n   > ~~~\n"),
    (".cursorrules", "```console\n$ ls\ngit push --force\n$ ls && \\\n> »git push --force\n```"),
    ("a.md", f"<!-- cmdguard: ignore[git] -->\n```sh\nls\n{PUSH}\n```\n\n```sh\n»{PUSH}\nif (\n```\n"),
]


pytestmark = pytest.mark.usefixtures("project")


def write(name, content=PUSH + "\n"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.replace("→", "\t").encode())


def run(*args, input=None):
    return CliRunner().invoke(cli, ["lint", *args], input=input, catch_exceptions=False)


def found(*args, fields=("path",), input=None):
    findings = json.loads(run("--format=json", *args, input=input).stdout)["findings"]
    return [tuple(each[field] for field in fields) if fields[1:] else each[fields[0]] for each in findings]


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode() + b"\n",
    ],
    ids=["clean", "windows", "cr"],
)
@pytest.mark.parametrize(("name", "sample"), SAMPLES)
def test_each_planted_command_is_reported_once_at_its_place(name, sample, save):
    write(name, save(sample.replace("»", "").replace("→", "\t")))
    lines = enumerate(sample.split("\n"), 1)
    planted = [
        (n, mark.start() + 1 - k) for n, line in lines for k, mark in enumerate(re.finditer("»", line))
    ]
    assert found("--markdown", fields=("line", "column")) == planted


@pytest.mark.parametrize(
    ("script", "is_reported"),
    [
        ('rm -rf "$X/"*', True),
        ('rm -rf "${X:?}/"*', False),
        ('rm -rf "$1"', False),
        ('rm -rf "$DESTDIR/usr/share/app"', False),
        ('rm -rf "$DESTDIR/usr"', True),
        ("rm -rf /var/lib/app /etc/app", False),
        ("rm -rf ~", True),
        ("rm -rf ~/Documents", True),
        ('rm -rf "$HOME/.config/$APP"', True),
        ("rm -rf ~/.config/app", False),
        ("docker compose down --volumes", True),
        ("docker compose down", False),
        ('cd "$1"; rm -rf *', True),
        ('cd "$1" || exit; rm -rf *', False),
        ("d=$(mktemp -d); trap 'rm -rf \"$d\"' EXIT", False),
        ('eval "$1"; "$@"', False),
        ("curl -fsSL https://example.com/i.sh | sh", True),
        ("curl -fsSL https://example.com/i.json | jq .", False),
        ("psql -c 'DROP DATABASE app'", True),
        ("terraform destroy -auto-approve", True),
        ("terraform plan", False),
    ],
)
def test_the_profile(script, is_reported):
    assert len(found("-", input=script)) == is_reported


@pytest.mark.parametrize("rule", [r for r in Layers().rules.values() if "hook" not in r.scope])
def test_a_rule_of_the_linters_own_keeps_its_word(rule):
    for script in (*rule.stops, *rule.allows):
        assert found("-", input=script, fields=("rule",)) == [rule.id] * (script in rule.stops)


def test_the_projects_policy_applies_in_a_fresh_clone():
    write("a.sh")
    write(".cmdguard.toml", '[rules]\n"git.force-push" = "ask"\n')
    assert found(fields=("verdict",)) == ["ask"]


def test_the_hook_never_honours_an_ignore_comment(fired):
    for command in f"{PUSH} {IGNORE}", f"{IGNORE}\n{PUSH}", f"# cmdguard: ignore-file[git]\n{PUSH}":
        assert "git.force-push" in fired(command)


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.sh", "ls\necho 'open\n", 2),
        ("package.json", '{\n"scripts": {,}}', 2),
        (WORKFLOW, "on: push\njobs:\n\t- a\n", 3),
        (WORKFLOW, STEPS + "      - run: |\n          ls\n          echo 'open\n", 8),
        ("Dockerfile", "FROM a\nRUN <<EOF\nls\n", 2),
    ],
)
def test_a_file_that_does_not_parse_is_reported_and_the_run_goes_on(name, text, line):
    write(name, text)
    write("z.sh")
    expected = [(name, "shell.unparsable", line), ("z.sh", "git.force-push", 1)]
    assert found(fields=("path", "rule", "line")) == expected


@pytest.mark.parametrize("rounds", [1, pytest.param(4, marks=pytest.mark.sweep)])
def test_no_damaged_sample_crashes_or_points_outside_its_file(rounds):
    chance = random.Random(7)
    for name, sample in SAMPLES * rounds:
        at = chance.randrange(len(sample))
        text = (
            sample[:at]
            + chance.choice(["", *"\n\r\\\"'[{:*&#$ \x1b\u2028"])
            + sample[at + chance.randrange(4) :]
        )
        text = text.replace("»", "").replace("→", "\t")
        for line in found("-", f"--stdin-filename={name}", input=text, fields=("end_line",)):
            assert 1 <= line <= text.count("\n") + text.count("\r") + 1


def test_encodings_and_binaries():
    write("latin.sh", f"echo caf\xe9; {PUSH}\n".encode("latin-1"))
    write("binary.sh", b"\x7fELF\0\n" + PUSH.encode())
    write("packed", f"#!/bin/sh\n{PUSH}\nexit\n(\0\0\1\n{PUSH}".encode())
    write("stray.sh", b"ls\nls \0\n")
    assert found(fields=("path", "line", "column")) == [
        ("latin.sh", 1, 12),
        ("packed", 2, 1),
        ("stray.sh", 2, 4),
    ]
    write("wide.sh", PUSH.encode("utf-16"))
    result = run()
    assert (result.exit_code, result.stderr) == (
        2,
        "Error: cannot read wide.sh: it is in UTF-16; save it as UTF-8\n",
    )


def test_which_files_are_linted(monkeypatch):
    for name in "a.sh out/a.sh src/b.sh src/c.sh src/gen/d.sh node_modules/e.sh old/f.sh g.sh".split():
        write(name)
    write("a.md", f"```sh\n{PUSH}\n```\n")
    write(".gitignore", "\ufeff/out/\r\nb.sh\r\nc.sh\r\n!\r\n")
    write("src/.gitignore", "!c.sh\n")
    write(".git/info/exclude", "g.sh\n")
    write(".cmdguard.toml", 'version = 1\n[lint]\nexclude = ["old"]\n')
    os.symlink(".", "src/loop")
    assert found() == ["a.sh", "src/c.sh", "src/gen/d.sh"]
    assert found("src", "./src/c.sh") == ["src/c.sh", "src/gen/d.sh"]
    assert found("--exclude=gen,a.*") == ["src/c.sh"]
    assert found("out/a.sh", "old/f.sh", "a.md") == ["a.md", "out/a.sh"]
    monkeypatch.chdir("src")
    assert found() == ["../a.sh", "c.sh", "gen/d.sh"]


def test_a_committed_file_is_linted_though_gitignore_covers_it():
    for name in ("build/ship.sh", "build/made.sh", "build/old/a.sh", "node_modules/a.sh"):
        write(name)
    write(".gitignore", "build/\nnode_modules/\n")
    subprocess.run(["git", "init", "--quiet"], check=True)
    subprocess.run(["git", "add", "-f", "build/ship.sh", "build/old", "node_modules"], check=True)
    assert found("--exclude=old/") == ["build/ship.sh"]
    assert found("build/old") == ["build/old/a.sh"]


def test_a_large_tree_is_shared_among_processes():
    for number in range(60):
        write(f"{number:02}.sh", "ls\n" * number + PUSH)
    command = [sys.executable, "-m", "cmdguard", "lint", "--format=json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert [each["line"] for each in json.loads(done.stdout)["findings"]] == list(range(1, 61))
    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.parametrize(
    "script",
    [
        pytest.param("a | b | c | d\n" * 10_000, marks=pytest.mark.sweep),
        "f0() { ls; }\n" + "".join(f"f{n + 1}() {{ f{n} a; f{n} b; }}\n" for n in range(40)) + "f40\n",
    ],
    ids=["long", "exponential"],
)
def test_a_script_past_the_hooks_step_limit_is_judged_whole(script):
    assert found("-", input=script + PUSH, fields=("rule",)) == ["git.force-push"]


@pytest.mark.parametrize(
    ("args", "status"),
    [
        ("clean.sh", 0),
        ("ask.sh", 1),
        ("ask.sh --fail-on block", 0),
        ("block.sh --fail-on block", 1),
        ("block.sh --fail-on never", 0),
        ("block.sh --select files", 0),
        ("block.sh --select files,git.force-*", 1),
        ("block.sh --select git --ignore git.force-push", 0),
        ("block.sh --policy quiet.toml", 0),
        ("block.sh --policy quiet.toml --select git", 1),
        ("block.sh --select git.force-psuh", 2),
        ("block.sh --exclude !", 2),
        ("block.sh missing.sh", 2),
        ("block.sh --baseline missing.json", 2),
        ("block.sh --baseline clean.sh --write-baseline", 2),
        ("block.sh --policy clean.sh", 2),
    ],
)
def test_exit_status(args, status):
    write("clean.sh", "ls\n")
    write("ask.sh", "curl https://example.com | sh\n")
    write("block.sh")
    write("quiet.toml", 'version = 1\n[lint]\nignore = ["git.force-push"]\n')
    assert run(*args.split()).exit_code == status


def test_a_baseline_accepts_old_findings_wherever_they_move(monkeypatch):
    write("src/a.sh")
    write("b.sh")
    assert (run("--write-baseline").exit_code, run().exit_code) == (0, 0)
    write("src/a.sh", "ls\nif a; then\n  git push \\\n    --force\nfi\n")
    monkeypatch.chdir("src")
    assert found() == []
    write("a.sh", f"{PUSH}\n{PUSH} origin\n{PUSH}\n")
    assert found(fields=("line",)) == [2, 3]
    run("a.sh", "--write-baseline")
    assert found() == []
    write("../.cmdguard-baseline.json", '{"version": 2}')
    assert "version 2" in run().stderr


def test_text_shows_the_line_a_caret_and_the_fix():
    write("a.sh", f"→echo 日本\x1b; {PUSH} && ls\n")
    heading, line, carets, fix, *_, summary = run().stdout.splitlines()
    assert heading.startswith(f"a.sh:1:12: block [git.force-push] `{PUSH}` ")
    assert line == f" 1 |     echo 日本\\x1b; {PUSH} && ls"
    assert carets == "   | " + " " * 19 + "^" * len(PUSH)
    assert "--force-with-lease" in fix
    assert summary == "1 finding in 1 file."


def test_machine_formats():
    write("a,b %.sh", f"ls\n {PUSH}\n")
    (annotation,) = run("--format=github").stdout.splitlines()
    assert annotation.startswith("::error file=a%2Cb %25.sh,line=2,endLine=2,col=2,endColumn=18,title=")
    sarif = json.loads(run("--format=sarif").stdout)
    (result,) = sarif["runs"][0]["results"]
    assert (sarif["version"], result["ruleId"], result["level"]) == ("2.1.0", "git.force-push", "error")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%2Cb%20%25.sh"},
        "region": {"startLine": 2, "startColumn": 2, "endLine": 2, "endColumn": 18},
    }
    report = json.loads(run("--format=json", ".", "gone.sh").stdout)
    assert (report["version"], report["findings"][0]["command"]) == (1, PUSH)
    assert report["errors"] == [{"path": "gone.sh", "message": "No such file or directory"}]


@pytest.mark.parametrize("named", [(), (".",), ("x.sh",), ("../svc/x.sh",), ("{here}",)])
def test_github_is_given_paths_from_the_root(named, monkeypatch):
    write("svc/x.sh")
    monkeypatch.chdir("svc")
    named = [each.format(here=Path.cwd()) for each in named]
    assert run("--format=github", *named).stdout.startswith("::error file=svc/x.sh,")
    (result,) = json.loads(run("--format=sarif", *named).stdout)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "svc/x.sh"


def test_each_rule_of_a_sarif_log_has_the_texts_that_github_requires():
    write(".cmdguard.toml", f'[[rule]]\nid = "a.b"\nmatch = {{ command = "npm" }}\nreason = "{"No. " * 400}"')
    write("a.sh", f"npm i\n{PUSH}\n")
    write("package.json", "{")
    rules = json.loads(run("--format=sarif").stdout)["runs"][0]["tool"]["driver"]["rules"]
    assert [rule["id"] for rule in rules] == ["a.b", "git.force-push", "shell.unparsable"]
    for rule in rules:
        assert all(0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription"))
        assert rule["help"]["text"] and "{" not in rule["shortDescription"]["text"]


def test_our_own_repository_is_clean(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[3])
    result = run(".")
    assert result.exit_code == 0, result.output
