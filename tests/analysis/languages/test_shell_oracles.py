"""Real bash and zsh are the oracles: each call that one makes of a recording stub must have been predicted.

For a long run:
`ORACLE_SCRIPTS=20000 ORACLE_SEED=1000 pytest -s tests/analysis/languages/test_shell_oracles.py`.
"""

import os
import re
import shlex
import shutil
import subprocess
from collections import Counter

import pytest

from cmdguard._analysis.actions import analyse
from cmdguard._analysis.facts.disk import disk_facts
from cmdguard._core.model import Action, Opaque
from cmdguard._core.values import Several, is_certain, shown
from tests.analysis.languages.bash.oracle_scripts import FILES, FOLDERS, TABLES, TOOLS, Script
from tests.analysis.languages.zsh.oracle_scripts import ZSH_TABLES

COUNT, SEED = int(os.environ.get("ORACLE_SCRIPTS", 80)), int(os.environ.get("ORACLE_SEED", 0))
LEAST_EXACT = 0.75
SHELLS = {"bash": ("bash --norc", TABLES), "zsh": ("zsh -f", ZSH_TABLES)}

# Its status follows from its number, so that both sides of a branch are met. Its output is an unknown.
STUB = """#!/bin/sh
printf '%s\\0' "$PWD" mark "$@" END-OF-CALL >>{log}
echo o p
case $1 in *[147]) exit 1; esac
"""
# What a machine may lack or refuse, each with a command that tells.
PROBES = {
    "env -C": "env -C . mark",
    "env --chdir": "env --chdir=. mark",
    "env -S": "env -S mark",
    "nice --": "nice --adjustment 1 mark",
    "\\time": "\\time -f '' mark",
    "-d :": "xargs -d : mark",
    "-d '": "xargs -d : mark",
    "xargs -a": "xargs -a k.txt mark 0",
    "chrt": "chrt -o 0 mark",
    "taskset": "taskset -c 0 mark",
    "ionice": "ionice -c 2 -n7 mark",
    "setsid": "setsid -w mark",
    "realpath": "realpath -m .",
}


class Sandbox:
    def __init__(self, root, grammars, shell):
        self.shell, self.tables = shell, SHELLS[shell][1]
        self.grammars, self.log, self.home = grammars, root / "calls", root / "home"
        for folder in ("bin", *FOLDERS):
            (root / folder).mkdir(parents=True)
        for name, text in FILES.items():
            (root / name).write_text(text)
        (root / "bin/mark").write_text(STUB.format(log=shlex.quote(str(self.log))))
        (root / "bin/mark").chmod(0o755)
        tools = {name: shutil.which(name) for name in (*TOOLS, shell)}
        for name in filter(tools.get, tools):
            (root / "bin" / name).symlink_to(tools[name])
        self.environ = {"PATH": str(root / "bin"), "HOME": str(self.home), "SHELL": "/bin/sh"}
        self.environ |= {"TMPDIR": str(self.home / "out"), "LC_ALL": "C.UTF-8"}
        if not tools["bash"] or self.run("((BASH_VERSINFO >= 5))"):
            pytest.skip("the oracle is bash 5, which is not on PATH")
        if not tools[shell]:
            pytest.skip(f"the oracle is {shell}, which is not on PATH")
        self.lacking = [f"{name} " for name in tools if not tools[name]]
        self.lacking += [text for text, probe in PROBES.items() if self.run(probe)]

    def run(self, text, shell="bash"):
        # All that it leaves in the background holds descriptor 9, so the pipe's end is theirs too.
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = ["/bin/sh", "-c", f'exec {SHELLS[shell][0]} -c "$0" 9>&1', text]
        return subprocess.run(
            command, cwd=self.home / "work", env=self.environ, timeout=120, **pipes
        ).returncode

    def compare(self, script):
        """How each distinct call that was made was predicted: "exact", "covered", "opaque" or "missed"."""
        shutil.rmtree(self.home / "out")
        (self.home / "out").mkdir()
        self.log.write_bytes(b"")
        work = str(self.home / "work")
        action = Action(script.text, work, work, str(self.home), languages=(self.shell,))
        analysis = analyse(action, self.grammars, disk_facts())
        self.run(script.text, self.shell)
        calls = [(call.cwd, *call.argv) for call in analysis.calls if shown(call.argv[0]).endswith("mark")]
        exact = {tuple(map(shown, call)) for call in calls if all(map(is_certain, call))}
        gave_up = any(
            isinstance(effect, Opaque) and effect.why in ("limit", "unknown-code")
            for effect, _ in analysis.effects
        )
        results = {}
        for record in set(self.log.read_bytes().decode(errors="replace").split("\0END-OF-CALL\0")[:-1]):
            made = tuple(record.split("\0"))
            if made in exact:
                results[made] = "exact"
            elif any(covers(call, made) for call in calls if shown(call[2:3] and call[2]) == made[2]):
                results[made] = "covered"
            else:
                results[made] = "opaque" if gave_up else "missed"
        return results

    def script(self, seed, pruned=()):
        return Script(seed, self.lacking, pruned, self.tables)

    def smallest(self, seed):
        """The seed's script, with all taken out that the miss does not need."""
        pruned = set()
        for place in self.script(seed).places:
            if not any(place[:length] in pruned for length in range(len(place))):
                if "missed" in self.compare(self.script(seed, pruned | {place})).values():
                    pruned.add(place)
        return self.script(seed, pruned)


def covers(call, made):
    """Only a word that is marked as several may stand for more or fewer than one."""
    folder, _, *words = call
    places = (os.path.normpath(shown(folder)) == made[0]) if is_certain(folder) else None
    if not (re.fullmatch(pattern(folder), made[0], re.S) if places is None else places):
        return False
    arguments = "".join(
        f"(?:\0{pattern(word, '.')})?" if isinstance(word, Several) else f"\0{pattern(word)}"
        for word in words
    )
    return bool(re.fullmatch(arguments, "".join(f"\0{word}" for word in made[2:]), re.S))


def pattern(value, anything="[^\0]"):
    def of_piece(piece):
        if piece.kind == "text":
            return f"(?:{re.escape(piece.text)})" + "?" * piece.may_be_empty
        if piece.kind == "glob":
            parts = re.split(r"\*|\?|\[.+?\]", piece.text)
            return f"{anything}*".join(map(re.escape, parts))
        return anything + ("*" if piece.may_be_empty else "+")

    return re.sub(r"X{6,}\d+", r"\\w+", "".join(map(of_piece, value)))  # Our name for what mktemp makes.


@pytest.mark.sweep
@pytest.mark.parametrize("count", [COUNT, pytest.param(300, marks=pytest.mark.sweep)])
@pytest.mark.parametrize("shell", SHELLS)
def test_each_call_that_the_shell_makes_was_predicted(shell, count, tmp_path, policy):
    sandbox = Sandbox(tmp_path.resolve(), policy.grammars, shell)
    tally, misses = Counter(), []
    for seed in range(SEED, SEED + count):
        results = sandbox.compare(sandbox.script(seed)).values()
        tally.update(results)
        if "missed" in results:
            misses.append(seed)
            print(f"seed {seed} has a missed call", flush=True)
    print(f"{count} scripts, {tally.total()} calls: {dict(tally)}")
    if misses:
        script = sandbox.smallest(misses[0])
        missed = [call for call, result in sandbox.compare(script).items() if result == "missed"]
        pytest.fail(f"seeds {misses}; the first comes down to\n{script.text}\nwhere {shell} ran {missed}")
    assert tally.total() > 2 * count
    assert tally["exact"] >= LEAST_EXACT * tally.total()
    assert tally["opaque"] <= 0.01 * tally.total()
