""".NET's calls that touch files, build paths, download or decode."""

from __future__ import annotations

from cmdguard._analysis.facts import ANY_DEPTH
from cmdguard._analysis.languages.powershell import variables
from cmdguard._analysis.languages.powershell.data import (
    NULL,
    BlockText,
    Data,
    DiskItem,
    Instance,
    Items,
    String,
    leaves,
    not_empty,
    one_of,
    plain,
    string,
    text,
    truth,
)
from cmdguard._analysis.languages.powershell.listings import searched
from cmdguard._analysis.languages.powershell.paths import joined_path, leaf_of, parent_of, temporary_file
from cmdguard._analysis.programs.invocation import read_file, uploads
from cmdguard._analysis.windows.environment import with_slashes
from cmdguard._core.model import Access, Manner, Run, Site
from cmdguard._core.paths import under
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import (
    Origin,
    Value,
    known,
    known_prefix,
    literal,
    origins_of,
    paths_behind,
    unknown,
    unknown_name,
)

if TYPE_CHECKING:
    from cmdguard._analysis.languages.powershell.shell import Shell
    from cmdguard._core.values import Source, Test

_FILE_TYPES = ("io.file", "io.directory", "microsoft.visualbasic.fileio.filesystem")
_WRITES = {"writeall": "overwrite", "appendall": "append", "create": "overwrite", "openwrite": "edit"}
_FOLDERS = {
    "userprofile": "",
    **dict.fromkeys(("mydocuments", "personal"), "/Documents"),
    **dict.fromkeys(("desktop", "desktopdirectory"), "/Desktop"),
    "mypictures": "/Pictures",
    "mymusic": "/Music",
    "myvideos": "/Videos",
    "applicationdata": "/AppData/Roaming",
    "localapplicationdata": "/AppData/Local",
}


def construct(shell: Shell, kind: Instance, arguments: list[Data]) -> Data:
    if kind.name in ("io.fileinfo", "io.directoryinfo") and arguments:
        return one_of(*[DiskItem(place) for place in _places(shell, arguments[0])])
    if kind.name.startswith(
        ("collections.generic.list", "collections.arraylist", "collections.generic.hashset")
    ):
        return Items(
            [leaf for argument in arguments if isinstance(argument, Items) for leaf in argument.items]
        )
    return kind


def static_property(shell: Shell, kind: Instance, name: str, source: str) -> Data:
    if kind.name == "environment" and name == "currentdirectory":
        return String(shell.context.cwd)
    if kind.name.endswith(("+specialfolder", "searchoption", "recycleoption")):
        return string(name)
    if kind.name == "io.path" and name.endswith("directoryseparatorchar"):
        return string("/")
    return String(unknown_name(source)) if kind.name == "datetime" else shell.unknown(source, False)


def call(shell: Shell, target: Data, name: str, arguments: list[Data], site: Site) -> Data | None:
    """What the method gives, or None if nothing is known of it."""
    kind = target.name if isinstance(target, Instance) else ""
    first = arguments[0] if arguments else NULL
    if isinstance(target, Instance) and name == "new":
        return construct(shell, target, arguments)
    if kind in _FILE_TYPES:
        return one_of(*[_on_disk(shell, name, place, arguments[1:], site) for place in _places(shell, first)])
    if kind == "io.compression.zipfile" and name == "extracttodirectory" and arguments[1:]:
        words = [literal("unzip"), with_slashes(text(first)), literal("-d"), with_slashes(text(arguments[1]))]
        words += [literal("-o")] if arguments[2:] and truth(arguments[-1]) else []
        shell.perform([Run(tuple(words), via="ZipFile.ExtractToDirectory")], site)
    if kind == "io.path":
        return _of_paths(shell, name, [text(leaf) for argument in arguments for leaf in leaves(argument)])
    if kind == "environment":
        return _of_environment(shell, name, arguments)
    if kind in ("guid", "datetime", "math", "random"):
        return String(unknown_name(site.text[:80]))
    if kind.endswith("scriptblock") and name == "create":
        return BlockText(text(first, "\n"))
    if name == "frombase64string":
        return _from(shell, "decoded", site, first)
    if name.startswith(("download", "upload")) or name in ("getstringasync", "getbytearrayasync", "openread"):
        return _over_network(shell, name, arguments, site)
    if kind == "diagnostics.process" and name == "start" and text(first):
        from cmdguard._analysis.windows.lines import split_line

        words = split_line(text(Items(arguments[1:])))
        shell.perform([Run((with_slashes(text(first)), *words), via="Process.Start")], site)
    return None


def _from(shell: Shell, source: Source, site: Site, made_from: Data = NULL) -> String:
    return shell.fresh(unknown(site.text[:80], origins={Origin(source), *origins_of(text(made_from))}))


def _places(shell: Shell, data: Data) -> list[Value]:
    """.NET starts from the process's folder, which `Set-Location` leaves as it is. Authors often forget."""
    path = with_slashes(text(data))
    return list(dict.fromkeys([under(shell.context.cwd, path), under(shell.cwd, path)])) if path else []


def _on_disk(shell: Shell, name: str, place: Value, rest: list[Data], site: Site) -> Data:
    words = [(plain(argument) or "").lower() for argument in rest]
    write = next((op for prefix, op in _WRITES.items() if name.startswith(prefix)), None)
    if name.startswith("delete"):
        is_tree = name == "deletedirectory" or (
            name == "delete" and bool(rest) and truth(rest[0]) is not False
        )
        op = "move" if "sendtorecyclebin" in words else "delete"
        shell.perform([Access(op, place, "tree" if is_tree else "entry")], site)
    elif name == "createdirectory":
        shell.perform([Run((literal("mkdir"), literal("--"), place), via=site.text[:40])], site)
        return DiskItem(place)
    elif write:
        content = text(rest[0], "\n") if rest and name.startswith(("write", "append")) else None
        manner = Manner(is_edit=known(place) in paths_behind(content or ()))
        shell.perform([Access(write, place, manner=manner, content=content)], site)
    elif name in ("move", "copy") and rest:
        program = literal("mv" if name == "move" else "cp")
        flags = literal("-T" if "true" in words[1:] else "-Tn")
        for other in _places(shell, rest[0])[:1]:
            shell.perform([Run((program, flags, literal("--"), place, other), via=site.text[:40])], site)
    elif name.startswith("read"):
        shell.perform([Access("read", place)], site)
        return shell.fresh(read_file(shell.engine.disk, (), place))
    elif name.endswith(("files", "directories", "filesystementries")):
        tests: list[Test] = (
            [("type", "f" if name.endswith("files") else "d")] if "entries" not in name else []
        )
        if rest:
            tests.append(("iname", words[0]) if words[0] else ("maybe",))
        return DiskItem(searched(place, tests, ANY_DEPTH if rest[1:] else 1))
    elif name == "getparent":
        return DiskItem(parent_of(shell, place))
    else:
        return shell.unknown(site.text[:80])
    return NULL


def _of_paths(shell: Shell, name: str, paths: list[Value]) -> Data | None:
    if name == "gettemppath":
        return String(joined_path(not_empty(text(variables.read(shell, "env:TEMP"))), literal("/")))
    if name == "gettempfilename":
        return temporary_file(shell)
    if name in ("getrandomfilename", "getfilenamewithoutextension", "getextension"):
        return String(unknown_name("a file's name"))
    if not paths:
        return None
    if name in ("combine", "join"):
        # A part that is a whole path replaces those before it.
        starts = [n for n, path in enumerate(paths) if known_prefix(with_slashes(path)).startswith("/")]
        first, *rest = paths[starts[-1] if starts and name == "combine" else 0 :]
        return String(joined_path(not_empty(first) if rest else first, *rest))  # An empty part is left out.
    if name == "getfullpath":
        return String(under(shell.cwd, not_empty(with_slashes(paths[0]))))
    if name == "getdirectoryname":
        return String(parent_of(shell, paths[0]))
    return String(leaf_of(paths[0])) if name == "getfilename" else None


def _of_environment(shell: Shell, name: str, arguments: list[Data]) -> Data | None:
    key = plain(arguments[0]) if arguments else None
    if key is None:
        return None
    if name == "getfolderpath" and key.lower() in _FOLDERS:
        return String(text(variables.read(shell, "HOME")) + literal(_FOLDERS[key.lower()]))
    if name == "getenvironmentvariable":
        return variables.read(shell, f"env:{key}")
    if name == "setenvironmentvariable" and len(arguments) == 2:
        variables.assign(shell, f"env:{key}", arguments[1])
        return NULL
    return None


def _over_network(shell: Shell, name: str, arguments: list[Data], site: Site) -> Data:
    """The methods of WebClient and HttpClient. The address comes first, and a file or a body last."""
    from cmdguard._analysis.urls import host_of, is_local

    answer = _from(shell, "network", site)
    places = _places(shell, arguments[-1])[:1] if arguments[1:] else []
    if name.startswith("downloadfile"):
        shell.perform([Access("overwrite", place, content=answer.value) for place in places], site)
    elif name.startswith("upload") and places and not is_local(host_of(text(arguments[0]))):
        is_file = name.startswith("uploadfile")
        shell.perform(
            uploads(read_file(shell.engine.disk, (), places[0]) if is_file else text(arguments[-1])), site
        )
    return answer
