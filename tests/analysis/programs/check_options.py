"""Compare the grammars' options with what the programs' completions and help say of them.

    python -m tests.analysis.programs.check_options [--fig FOLDER] [--ask [PROGRAM]...]

FOLDER is the `build` folder of the npm package @withfig/autocomplete, which Node.js reads. Each PROGRAM, such
as `rsync` or `git restore`, is asked for its help and nothing else; with none, those of USUAL that are
installed are. The exit status is 1 if there is a disagreement that tests/data/accepted-options.txt lacks.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from cmdguard._policy.loading.layers import Layers

ACCEPTED = Path(__file__).parents[2] / "data/accepted-options.txt"
# Not every program heeds --help, so only those that are known to are asked unbidden.
USUAL = """
    base64 blkdiscard chmod chown chroot cp curl cut env fallocate fdisk flock grep head install ionice ln ls
    make mkdir mktemp mv nice patch realpath rm rsync script sed sfdisk shred sort stdbuf su tar taskset tee
    timeout touch truncate unshare watch wget wipefs xargs
""".split()
USUAL += map("git {}".format, "apply branch checkout clean commit mv push rebase restore rm switch".split())

# Prints, for each of the programs named on its input, {"git push": {"-o": true, "-f": false}}.
READ_FIG = """
import fs from "fs";
const list = (x) => (x == null ? [] : [x].flat()), found = {};
function walk(spec, path, inherited) {
  const own = {}, passed = { ...inherited };
  for (const option of list(spec.options).filter(Boolean)) {
    const [value] = list(option.args);
    const joined = option.requiresSeparator || option.requiresEquals;
    for (const name of list(option.name)) {
      own[name] = value ? (value.isOptional || joined ? null : true) : false;
      if (option.isPersistent) passed[name] = own[name];
    }
  }
  found[path] = { ...inherited, ...own };
  for (const inner of list(spec.subcommands).filter(Boolean))
    for (const name of list(inner.name))
      if (path.split(" ").length < 4) walk(inner, `${path} ${name}`, passed);
}
for (const name of JSON.parse(fs.readFileSync(0))) {
  const file = `${process.argv[1]}/${name}.js`;
  if (fs.existsSync(file)) walk((await import(file)).default, name, {});
}
process.stdout.write(JSON.stringify(found));
"""

_SPELLING = r"(-[\w?]|--(?:\[no-\])?\w[\w.-]*)(\[?[= ]?\[?(?:<[^>]+>|[A-Z][^\s,]*|(?<==)[^\s,]+)\]?)?"


def from_fig(folder, programs):
    """For each command, each spelling: True if it takes a value, False if not, None if it may."""
    command = ["node", "--input-type=module", "-e", READ_FIG, os.path.abspath(folder)]
    done = subprocess.run(command, input=json.dumps(programs), stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout)


def from_help(text):
    """The same, from lines such as `  -T, --temp-dir=DIR   create temporary files in DIR`."""
    options = {}
    for line in text.splitlines():
        head = re.split(r"\s{2,}|\t", re.sub(r",\s+(?=-)", ", ", line.strip()))[0]
        if not re.fullmatch(rf"{_SPELLING}(, {_SPELLING})*", head) or len(line) - len(line.lstrip()) > 8:
            continue
        found = re.findall(_SPELLING, head)
        values = [value for _, value in found if value]
        takes = None if any(value.lstrip()[0] == "[" for value in values) else bool(values)
        options |= {spelling.replace("[no-]", ""): takes for spelling, _ in found}
    return options


def help_of(title):
    words = title.split()
    asking = {"git": ["-h"], "curl": ["--help", "all"]}.get(words[0], ["--help"])
    with tempfile.TemporaryDirectory() as empty:
        environ = {"PATH": os.environ["PATH"], "HOME": empty, "COLUMNS": "200"}
        done = subprocess.run(
            [*words, *asking], cwd=empty, env=environ, input="", capture_output=True, text=True, timeout=20
        )
    return done.stdout + done.stderr


def levels(title, grammar):
    yield title, grammar
    for name, inner in grammar.subcommands.items():
        yield from levels(f"{title} {name}", inner)


def counts_operands(grammar):
    """Elsewhere, a value that is left among the operands shifts nothing that matters."""
    by_place = any(effect.source == "operands" and effect.kind != "read" for effect in grammar.effects)
    return bool(grammar.operands or grammar.handler or by_place)


def disagreements(grammar, options):
    for spelling, takes in options.items():
        if not re.fullmatch(r"--?\w[\w.-]*", spelling):
            continue
        others = (spelling[1:], "-" + spelling) if grammar.style == "go" else ()
        kind = next((grammar.spellings[s][1] for s in (spelling, *others) if s in grammar.spellings), "")
        if takes and kind == "flag":
            yield spelling, "takes a value, but is declared a flag"
        elif takes and not kind and counts_operands(grammar):
            yield spelling, "takes a value, but is not declared"
        elif takes is False and kind == "option":
            yield spelling, "takes no value, but is declared to"
        elif not takes and not kind and grammar.style == "gnu" and spelling.startswith("--"):
            longer = {entry for full, entry in grammar.spellings.items() if full.startswith(spelling)}
            if [kind for _, kind in longer] == ["option"]:
                yield spelling, "needs no value, but may be read as short for one that does"


def accepted():
    """Lines of `COMMAND: SPELLING...  # why`, where `*` is every spelling."""
    lines = (line.partition("#")[0].partition(": ") for line in ACCEPTED.read_text().splitlines())
    return {(title, spelling) for title, _, spellings in lines for spelling in spellings.split()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fig", metavar="FOLDER")
    parser.add_argument("--ask", metavar="PROGRAM", nargs="*")
    given = parser.parse_args()
    if given.ask == []:
        given.ask = [title for title in USUAL if shutil.which(title.split()[0])]
    given.ask = given.ask or []
    grammars = Layers().grammars
    programs = grammars.programs()
    tables = {title: level for name in programs for title, level in levels(name, grammars.get(name))}
    if unknown := set(given.ask) - set(tables):
        parser.error(f"no grammar has the title {min(unknown)!r}")
    if not (given.fig or given.ask):
        parser.error("name a source, with --fig or --ask")
    source = from_fig(given.fig, programs) if given.fig else {}
    for title in given.ask:
        source[title] = source.get(title, {}) | from_help(help_of(title))

    compared, excused, faults = sorted(tables.keys() & source.keys()), accepted(), {}
    for title in compared:
        for spelling, fault in disagreements(tables[title], source[title]):
            if not any(f"{title} ".startswith(f"{at} ") and each in (spelling, "*") for at, each in excused):
                faults.setdefault((title, fault), []).append(spelling)
    for (title, fault), spellings in faults.items():
        print(f"{title}: {fault}: {' '.join(spellings)}")
    options = sum(len(source[title]) for title in compared)
    print(f"{len(compared)} of {len(tables)} tables, {options} spellings, {len(faults)} disagreements")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
