"""PowerShell itself as a program, and the cmdlets whose effects a grammar cannot say."""

from __future__ import annotations

from cmdguard._analysis.programs import program_name
from cmdguard._analysis.windows.environment import with_slashes
from cmdguard._core.model import Access, Manner, Opaque, Operation, Run
from cmdguard._core.paths import under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Origin, Value, joined, known, literal, paths_behind, shown, unknown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

_SWITCHES = ("command", "file", "encodedcommand", "workingdirectory", "commandwithargs", "version", "help")
_SETTINGS = (
    *("executionpolicy", "windowstyle", "inputformat", "outputformat", "configurationname"),
    *("configurationfile", "custompipename", "settingsfile", "psconsolefile", "encodedarguments"),
)
_SHORT = {
    "ec": "encodedcommand",
    "wd": "workingdirectory",
    "cwa": "commandwithargs",
    "w": "windowstyle",
    "ep": "executionpolicy",
    "if": "inputformat",
    "of": "outputformat",
    "ea": "encodedarguments",
    "i": "interactive",
    "s": "sta",
}


def powershell(invocation: Invocation) -> None:
    """Its options take any prefix, in any case. The first other word is a file, or to 5.1 a command."""
    words = list(invocation.call.argv[1:])
    is_old = (program_name(invocation.call.argv[0]) or "").lower().startswith("powershell")
    option = ""
    while words and option not in ("command", "commandwithargs", "file", "encodedcommand"):
        word = (known(words[0]) or "").lower()
        given = word.lstrip("-/")
        if not (given.isalpha() and word != given) or (word[0] == "/" and invocation.kind(words[0])):
            option = "command" if is_old else "file"
            break
        option = _SHORT.get(given) or next((n for n in (*_SWITCHES, *_SETTINGS) if n.startswith(given)), "")
        if option == "help" or (option == "version" and not is_old):
            return
        if option == "workingdirectory" and words[1:]:
            invocation.cwd = under(invocation.cwd, with_slashes(words[1]))
        del words[: 2 if option in (*_SETTINGS, "workingdirectory", "version") else 1]
    via = f"{invocation.arguments.words[0]} -{option.title()}"
    if not words or known(words[0]) == "-":
        invocation.run(Run(code=invocation.stdin, language="powershell", stdin=()))
    elif option == "file":
        invocation.run_file(with_slashes(words[0]), "powershell", tuple(words[1:]))
    elif option == "encodedcommand":
        _run_encoded(invocation, words[0])
    elif option == "commandwithargs":
        invocation.run(Run(tuple(words), words[0], "powershell", via))
    else:
        invocation.run(Run(code=joined(words), language="powershell", via=via))


def _run_encoded(invocation: Invocation, word: Value) -> None:
    import binascii

    code = unknown(shown(word), origins=[Origin("decoded")])
    try:
        if (text := known(word)) is not None:
            code = literal(binascii.a2b_base64(text).decode("utf-16-le"))
    except ValueError:
        invocation.steps.append(Opaque("unreadable", "an -EncodedCommand that is not base64 of UTF-16"))
    else:
        invocation.run(Run(code=code, language="powershell", via="pwsh -EncodedCommand"))


def get_content(invocation: Invocation) -> None:
    texts = [invocation.read(path) for path in invocation.values("path")]
    if not invocation.has("part"):
        invocation.stdout = tuple(piece for text in texts for piece in text)


def write(invocation: Invocation) -> None:
    """Set-Content and its kin. What they write is their input."""
    is_added = invocation.has("append") or invocation.arguments.words == ["add-content"]
    for path in invocation.values("path") or invocation.values("file"):
        if path and not (invocation.has("no-clobber") and invocation.kind(path)):
            # `(Get-Content file) -replace ... | Set-Content file` only edits the file.
            manner = Manner(is_edit=invocation.locate(path) in paths_behind(invocation.stdin))
            invocation.access("append" if is_added else "overwrite", path, "entry", manner, invocation.stdin)


def _with_destination(invocation: Invocation) -> None:
    *sources, destination = invocation.operands
    invocation.operands = [*sources, destination or literal(".")]


def copy(invocation: Invocation) -> None:
    from cmdguard._analysis.programs.handlers import files

    _with_destination(invocation)
    files.copy(invocation)


def move(invocation: Invocation) -> None:
    """Without -Force it replaces no file."""
    from cmdguard._analysis.programs.handlers import files

    _with_destination(invocation)
    if not invocation.has("force"):
        invocation.arguments.options.append(("no-clobber", ()))
    files.move(invocation)


def new_item(invocation: Invocation) -> None:
    kind = shown(invocation.last("type") or ()).lower()
    name, target = invocation.last("name"), invocation.last("target")
    for path in invocation.values("path") or [literal(".")]:
        invocation.stdout = path = under(invocation.cwd, path + literal("/") + name if name else path)
        place = invocation.locate(path)
        if kind.startswith("d"):
            if place:
                invocation.disk.make_folder(place)
        elif kind.startswith(("j", "s")):
            if place and (source := invocation.locate(with_slashes(target or ()))):
                invocation.disk.relocate(source, place, link=True)
        elif invocation.has("force") or not invocation.kind(path):
            # With -Force it empties a file that is there.
            manner = Manner(is_new=not invocation.has("force"))
            invocation.steps.append(Access("overwrite", path, "entry", manner, target or invocation.stdin))


def web_request(invocation: Invocation) -> None:
    from cmdguard._analysis.programs.handlers.network import request, save

    bodies = [invocation.stdin, *invocation.values("body"), *map(invocation.read, invocation.values("file"))]
    request(invocation, invocation.last("method"), invocation.values("url"), bodies)
    for path in invocation.values("destination"):
        save(invocation, path)


def stop_process(invocation: Invocation) -> None:
    if "*" in map(shown, invocation.values("name")):
        invocation.steps.append(Operation("machine.kill-all"))
