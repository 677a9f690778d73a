"""The names that a script starts with: its path, and its arguments."""

from __future__ import annotations

from cmdguard._analysis.languages.scripts.walk.terms import (
    GIVEN,
    UNSURE,
    Term,
    constant,
    sequence,
    split_path,
    text,
)
from cmdguard._analysis.scanners import Context
from cmdguard._core.values import is_certain


def command_line(context: Context, *before: Term) -> Term:
    """An unknown or a glob may be any number of words, so from there on no word's place is sure."""
    words, certainty = [word._replace(certainty=GIVEN) for word in before], GIVEN
    for value in context.argv:
        certainty = certainty if is_certain(value) else UNSURE
        words.append(Term(value)._replace(certainty=certainty))
    return sequence(words, certainty)


def predefined(language: str, context: Context, script: Term) -> dict[str, Term]:
    folder = Term(split_path(script.value)[0])
    started_as = script if context.file else text("-")
    if language == "python":
        constants = {"sys.executable": "python3", "os.sep": "/", "os.curdir": ".", "os.pardir": ".."}
        return {name: text(value) for name, value in constants.items()} | {
            "__file__": script,
            "__name__": constant("__main__", GIVEN),
            "sys.argv": command_line(context, started_as),
        }
    if language in ("ruby", "perl"):
        names = {"__FILE__": script, "$0": script, "__dir__": folder}
        names |= dict.fromkeys(("$FindBin::Bin", "$FindBin::RealBin"), folder)
        return names | dict.fromkeys(("ARGV", "@ARGV"), command_line(context))
    if language == "php":
        argv = command_line(context, started_as)
        names = {
            "__FILE__": script,
            "__DIR__": folder,
            "DIRECTORY_SEPARATOR": text("/"),
            "PHP_EOL": text("\n"),
        }
        names |= {"PHP_BINARY": text("php"), "$argv": argv, "$_SERVER.argv": argv}
        return names | ({"$argc": constant(len(argv.items or ()), GIVEN)} if argv.certainty == GIVEN else {})
    names = dict.fromkeys(("__filename", "import.meta.filename", "import.meta.url"), script)
    argv = command_line(context, text("node"), script)
    if context.file:
        names |= dict.fromkeys(("__dirname", "import.meta.dirname", "import.meta.dir"), folder)
    else:
        # After `-e` the arguments come second, but after `-`, and in other runtimes, third.
        argv = sequence(
            word._replace(certainty=UNSURE) for word in command_line(context, text("node")).items or ()
        )
    return names | {"process.argv": argv, "Bun.argv": argv, "Deno.args": command_line(context)}
