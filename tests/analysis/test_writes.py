"""Which calls the hook may let through without saving first."""

import pytest

from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._core.model import Action
from cmdguard._policy.judge import judge

NOTHING = r"""
ls -la src && cat README.md | head -5 2>/dev/null
cd src; grep -rn "$NAME" . | sort -u | uniq -c > /dev/null 2>&1
export A=1; B=2; LC_ALL=C test -f x && echo "$A" >&2; pwd
for f in src/*; do wc -l "$f"; done
sed -n '1,20p' README.md
sed -n '/^def write/,/^ *end;w$/p;s/[/]we/here w/g' README.md
sed -e 's|[[:space:]|]*we||' -e '$a the end w x' README.md
awk -F: '{ print $1 }' README.md
find . -name '*.py' -type f | xargs grep -l x
rg --pretty -n x src/*.py
/usr/bin/grep x README.md
timeout 5 cat README.md
command -v node
env | grep X
git status --short; git -C src diff --stat; git log --oneline -5; git show HEAD:x
GIT_PAGER=cat git --no-pager log -p
git branch -a; git remote -v; git stash list; git tag
gh pr view 12 --json state | jq .state
"""
LISTED = r"""
grep x README.md > /tmp/out
ls 2>> errors.txt
cd src && ls | tee -a list.txt
> README.md
sed -n 'w out.txt' README.md
sed 's/a/b/gw out.txt' README.md
sed ': top w out.txt' README.md
"""
ANYTHING = r"""
pytest
unheard-of
./ls
/tmp/bin/ls
"$TOOL" x
python3 -c 'print(1)'
bash -c ls
source settings.sh
eval ls
ls $(make)
cat <(make)
ls() { make; }; ls
trap make EXIT
ls > "$OUT"
ls > "/tmp/$NAME"
cd "$DIR" && ls > list.txt
cd missing; ls > list.txt
PATH=./bin ls
PATH= ls
PATH=./bin:$PATH; ls
export LD_PRELOAD=./x.so; cat README.md
GIT_EXTERNAL_DIFF=./x git diff
RIPGREP_CONFIG_PATH=x rg a
env make
env -Smake
timeout 5 make
ls | xargs gofmt -w
ls | xargs sort
sort -o README.md README.md
sort -ruoREADME.md x
sort --out=README.md x
sort $OPTIONS x
sort "$A" x
sort x$A
sort *
uniq in out
uniq - out
uniq in -out
uniq src/*
tree -o out
file -C -m x
rg --pre ./x a
fd -x gofmt
find . -fprint out
find . -exec gofmt -w {} +
sed -i s/a/b/ README.md
sed -ni p README.md
sed -f script.sed README.md
sed e README.md
sed 's/a/b/e' README.md
sed "s/a/$B/" README.md
sed 's/we/b' README.md
awk '{ print > "out" }' README.md
awk '{ system("make") }' README.md
awk '@include "inplace"; 1' README.md
awk -f x.awk README.md
git diff --output=README.md
git log --outp README.md
git diff $OPTIONS
git -c diff.external=x diff
git grep -Ovim x
git branch new
git branch -D old
git stash
git stash pop
git st
git checkout .
gh pr checkout 12
gh run download 1
ls 'unclosed
"""
WINDOWS = [
    ("powershell", "Get-ChildItem src | Where-Object { $_.Name.EndsWith('x') } | Format-Table", "nothing"),
    ("powershell", "cd src; gc a.txt | select -First 3 > $null; git status", "nothing"),
    ("powershell", "Get-Content README.md > out.txt", "listed"),
    ("powershell", "Get-ChildItem | ForEach-Object { black $_ }", "anything"),
    ("powershell", "Get-ChildItem | Format-Table { black $_ }", "anything"),
    ("powershell", "Get-ChildItem | Sort-Object { black $_ }", "anything"),
    ("powershell", "Get-ChildItem | Select-Object @{ e = { black $_ } }", "anything"),
    ("powershell", "Get-ChildItem | ForEach-Object Encrypt", "anything"),
    ("powershell", "$x = [xml](Get-Content a.xml); $x.Save('a.xml')", "anything"),
    ("powershell", "[IO.StreamWriter]::new('README.md')", "anything"),
    ("powershell", "[IO.StreamWriter]'README.md'", "anything"),
    ("powershell", "(Get-Item README.md).Attributes = 'Hidden'", "anything"),
    ("powershell", "$env:Path = 'bin'; git status", "anything"),
    ("powershell", "./build.ps1", "anything"),
    ("cmd", "cd src && dir /b & type a.txt > nul", "nothing"),
    ("cmd", "sort /O README.md a.txt", "anything"),
    ("cmd", "set PATH=bin& git status", "anything"),
    ("zsh", "ls src/*(.)", "nothing"),
    ("zsh", "ls *(e:make:)", "anything"),
    ("zsh", "path=(bin); ls", "anything"),
]
IN_BASH = {"nothing": NOTHING, "listed": LISTED, "anything": ANYTHING}


@pytest.fixture
def writes(here, policy):
    def of(command="", **fields):
        action = Action(command, str(here.project), str(here.project), str(here.home), **fields)
        return judge(action, policy, disk_facts()).writes

    return of


@pytest.mark.parametrize("expected", IN_BASH)
def test_in_bash(expected, writes):
    assert [line for line in IN_BASH[expected].strip().splitlines() if writes(line) != expected] == []


def test_in_other_shells(writes):
    assert [case for case in WINDOWS if writes(case[1], languages=case[:1]) != case[2]] == []


def test_of_other_tools(writes):
    assert writes(files=(("edit", "README.md"),)) == "listed"
    assert writes(patch="*** Begin Patch\n*** Add File: a\n+x\n*** End Patch") == "listed"
    assert writes("ls", tool="mcp__box__run") == "anything"
    assert writes("ls", is_typed=True) == "anything"
