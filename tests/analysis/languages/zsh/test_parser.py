"""The parser beside zsh's own. `.ci/run` installs it.

zsh is given each text as the body of a function that is never called, so it only parses. It then prints that
function in long forms, which shows where it took each command to start and end. (`zsh -n` shows less, and
expands words.)
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cmdguard._analysis.languages.bash.syntax import parse, tree, unreadable
from cmdguard._analysis.languages.zsh.syntax import ZshReader
from tests.analysis.languages.zsh import texts

pytestmark = pytest.mark.skipif(not shutil.which("zsh"), reason="the oracle is zsh, which is not on PATH")
MUTATED = int(os.environ.get("CMDGUARD_FUZZ", 1_000))
REPRINT = """
while IFS= read -rd '' text; do
  ( functions[f]=$text; (( $+functions[f] )) && print -rn -- $functions[f] ) 2>/dev/null
  printf '\\0%d\\0' $?
done
"""


def reprints(sources, home):
    """Each text as zsh prints it, or None where it refuses it."""
    given, environ = "".join(text + "\0" for text in sources), {"HOME": str(home), "LC_ALL": "C.UTF-8"}
    command = [shutil.which("zsh"), "-fc", REPRINT]
    done = subprocess.run(
        command, input=given.encode(), env=environ, cwd=home, capture_output=True, timeout=600
    )
    fields = done.stdout.decode(errors="replace").split("\0")[:-1]
    return [text if status == "0" else None for text, status in zip(fields[::2], fields[1::2], strict=True)]


def outline(node):
    """The tree without its places, its groups and the insides of its words."""
    if isinstance(node, tree.Simple):
        name = tree.name_of(node)
        return [("(anonymous)" if name.startswith("(anon") else name, len(node.assignments), len(node.words))]
    if not isinstance(node, tuple) or isinstance(node, tree.Word | tree.Test):
        return []
    inside = [each for child in node for each in outline(child)]
    return inside if type(node) in (tuple, tree.Sequence) else [(type(node).__name__, inside)]


def reading(text):
    node = parse(text, None, ZshReader)
    return None if unreadable(node) else outline(node)


def misread(sources, home):
    """How many texts zsh accepts, and those of them that we refuse or take apart in another way."""
    accepted = [pair for pair in zip(sources, reprints(sources, home), strict=True) if pair[1] is not None]
    readings = [(text, reading(text), reading(real)) for text, real in accepted]
    return len(accepted), [text for text, ours, real in readings if ours is None or ours != real]


def test_our_texts_are_read_as_zsh_reads_them(tmp_path):
    accepted, wrong = misread([command for _, command in texts.cases("zsh")], tmp_path)
    assert accepted > 100 and wrong == []


def test_damaged_texts_that_zsh_would_run_are_read_alike(tmp_path):
    accepted, wrong = misread(list(texts.mutations("zsh", MUTATED, seed=MUTATED)), tmp_path)
    print(f"zsh accepts {accepted} of {MUTATED}, and {len(wrong)} of those are misread")
    unnoticed = [
        text for text in wrong if reading(text) is not None
    ]  # The others are refused, and so stopped.
    assert accepted > MUTATED // 4 and len(wrong) <= accepted // 20, wrong
    assert len(unnoticed) <= accepted // 75, unnoticed


@pytest.mark.skipif("ZSH_FUNCTIONS" not in os.environ, reason="set ZSH_FUNCTIONS to a folder of zsh files")
def test_the_functions_that_come_with_zsh_are_read_alike(tmp_path):
    files = [path for path in Path(os.environ["ZSH_FUNCTIONS"]).rglob("*") if path.is_file()]
    sources = [path.read_text("utf-8", "replace") for path in files if path.suffix != ".zwc"]
    accepted, wrong = misread(sources, tmp_path)
    print(f"zsh accepts {accepted} of {len(sources)}, and {len(wrong)} of those are misread")
    assert accepted > 500 and len(wrong) <= accepted // 200, [text[:60] for text in wrong]
