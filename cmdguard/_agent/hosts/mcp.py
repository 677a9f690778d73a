"""What a call of an MCP tool does, going by the policy's `[[tool]]` tables."""

from __future__ import annotations

from cmdguard._agent.hosts import shells
from cmdguard._agent.hosts.events import BadEvent, Terminal
from cmdguard._agent.hosts.fields import at, from_json_text, json_object, quoted
from cmdguard._agent.hosts.tools import expand_home, moved, whole_text
from cmdguard._analysis.scanners import LANGUAGES
from cmdguard._core.jsonio import dumps
from cmdguard._core.limits import MAX_TOOL_NAME_LENGTH
from cmdguard._core.model import Text
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.wildcards import matches
from cmdguard._policy.tools import words_of

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

    from cmdguard._agent.hosts.events import Event, ForeignCall
    from cmdguard._policy.tools import ToolShape

_LANGUAGE_NAMES = {
    **dict.fromkeys(("shell", "shellscript", "terminal"), "bash"),
    **dict.fromkeys(("py", "python3", "ipython"), "python"),
    **dict.fromkeys(("js", "node", "nodejs", "node.js"), "javascript"),
    **dict.fromkeys(("ts", "bun", "deno"), "typescript"),
    **dict.fromkeys(("bat", "batch"), "cmd"),
    "rb": "ruby",
    "ps1": "powershell",
    "postgresql": "postgres",
}
_PREPOSITIONS = ("from", "in", "of", "on", "for", "to")


def resolved(event: Event, shapes: Iterable[ToolShape], environ: Mapping[str, str]) -> Event:
    """The event with an action, if any table finds one. Tables only add to each other."""
    call = event.foreign
    assert call is not None
    if len(call.name) > MAX_TOOL_NAME_LENGTH:
        raise BadEvent(f"the tool's name is longer than the limit of {MAX_TOOL_NAME_LENGTH:,} characters")
    name = words_of(call.name)
    # The user names the server, so where it can be told from the tool, its name excuses nothing.
    own_name = words_of(call.name.replace("/", "__").rpartition("__")[2])
    place, written, terminal = call.place, None, None
    code: list[Text] = []
    files: list[tuple[str, str]] = []
    for shape in shapes:
        if not _is_for(shape, name, own_name, call.arguments):
            continue
        reader = _Reader(call, shape, environ)
        found = list(reader.code())
        if found and not code:
            place = moved(place, "".join(reader.texts(shape.cwd)[:1]))
        # What an earlier table has read needs no guess.
        settled = {text.source for text in code} if shape.guess else set()
        code += [text for text in found if text.source.strip() and text.source not in settled]
        if found and (shape.typed or (shape.command and not shape.guess)):
            terminal = Terminal("mcp", keeps_folder=False)
        files += reader.files()
    if not code and not files:
        return event
    if len(files) == 1 and files[0][0] == "overwrite":
        written = whole_text(json_object(call.name, call.arguments))
        if written is not None and not written.strip():
            files = [("empty", files[0][1])]
    action = place.with_texts(*dict.fromkeys(code or [Text("")]))._replace(
        files=tuple(dict.fromkeys(files)), tool=call.name, destroys=not all([text.languages for text in code])
    )
    return event._replace(action=action, cwd=action.cwd, written=written, terminal=terminal)


def _is_for(shape: ToolShape, name: str, own_name: str, arguments: object) -> bool:
    if shape.verbs:
        is_named = _does(shape, own_name.partition("_by_")[0].split("_"))
    else:
        is_named = any([matches(f"*_{pattern}", f"_{name}") for pattern in shape.name])
    return (
        is_named
        and not any([f"_{word}_" in f"_{own_name}_" for word in shape.unless])
        and all([at(arguments, key) for key in shape.with_arguments])
        and not any([at(arguments, key) for key in shape.without])
    )


def _does(shape: ToolShape, words: list[str]) -> bool:
    """`delete_s3_bucket` and `bucket_delete`, but not `delete_bucket_tag` or `remove_user_from_project`."""

    def is_object(word: str) -> bool:
        return word in shape.objects or word.removesuffix("s") in shape.objects

    if len(words) > 1 and words[-1] in shape.verbs and is_object(words[-2]):
        return True
    if not is_object(words[-1]):
        return False
    for word in reversed(words[:-1]):
        if word in shape.verbs or word in _PREPOSITIONS:
            return word in shape.verbs
    return False


class _Reader:
    """One table's reading of one call."""

    def __init__(self, call: ForeignCall, shape: ToolShape, environ: Mapping[str, str]) -> None:
        self.call, self.shape, self.environ = call, shape, environ
        if not shape.guess and not shape.destroys:
            json_object(call.name, call.arguments)

    def code(self) -> Iterator[Text]:
        shape = self.shape
        yield from (Text(text, ("sql",)) for text in self.texts(shape.sql))
        if language := self._language():
            for text in self.texts(shape.code):
                yield from _python_texts(text) if language == "python" else [Text(text, (language,))]
        yield from (Text(text, is_typed=True) for text in self.texts(shape.typed))
        for command in (*self._commands(), *self.texts(shape.commands)):
            named = "".join(self.texts(shape.shell, strict=False))
            languages = shells.possible("mcp", self.call.name, named, command, self.environ)
            if shape.guess:
                languages = tuple(["bash" if each == "zsh" else each for each in languages])
            yield Text(command, languages, is_typed=shape.guess and "bash" in languages)
        # As commands, these meet exactly the rules and checkpoints that `rm` and `mv` do.
        if paths := self._paths(shape.delete):
            yield Text(quoted(["rm", "-r", "--", *paths], "path"))
        if (sources := self._paths(shape.move)) and (destinations := self._paths(shape.to)):
            yield Text(quoted(["mv", "--", *sources, destinations[0]], "path"))
        if shape.destroys:
            yield Text(dumps(self.call.arguments), languages=())

    def files(self) -> list[tuple[str, str]]:
        appends = at(self.call.arguments, "mode") == "append" or at(self.call.arguments, "append") is True
        files = [("append" if appends else "overwrite", path) for path in self._paths(self.shape.write)]
        return files + [("edit", path) for path in self._paths(self.shape.edit)]

    def texts(self, keys: tuple[str, ...], strict: bool = True) -> list[str]:
        """Each of these arguments is a string or a list of them, if it is there."""
        found = []
        for key in keys:
            value = _decoded_list(at(self.call.arguments, key))
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict) and key in self.shape.commands:
                    item = item.get("command", item)  # A batch may give each command a label.
                if isinstance(item, str):
                    found.append(item)
                elif value is not None and strict and not self.shape.guess:
                    raise BadEvent(f"the `{key}` of `{self.call.name}` is not a string or a list of strings")
        return found

    def _language(self) -> str:
        """Empty for one that we cannot read."""
        named = "".join(self.texts(self.shape.language_in, strict=False)[:1]).strip().lower()
        if not named:
            return self.shape.language
        named = _LANGUAGE_NAMES.get(named, named)
        return named if named in LANGUAGES else shells.shell_named(named)

    def _paths(self, keys: tuple[str, ...]) -> list[str]:
        return [expand_home(path, self.call.place.home) for path in self.texts(keys) if path]

    def _commands(self) -> Iterator[str]:
        """A command is a text for a shell, or a list of words."""
        for key in self.shape.command:
            if not (words := self.texts((key,))):
                continue
            is_text = isinstance(_decoded_list(at(self.call.arguments, key)), str)
            command = words[0] if is_text else _from_words(words)
            if more := self.texts(self.shape.args, strict=False):
                command += " " + quoted(more, "args")
            for text in self.texts(self.shape.stdin):
                command = f"{quoted(['printf', '%s', text], 'stdin')} | {{ {command}\n}}" if text else command
            yield command


def _python_texts(code: str) -> Iterable[Text]:
    """With `!ls` or `%%bash` in it, it is meant for a notebook's kernel."""
    if any([line.lstrip()[:1] in ("!", "%") for line in code.split("\n")]):
        from cmdguard._agent.hosts.workspace import ipython_texts
        from cmdguard._analysis.languages.scripts.syntax.trees import is_sound

        if not is_sound("python", code):
            return ipython_texts([code])
    return [Text(code, ("python",))]


def _decoded_list(value: object) -> object:
    inner = from_json_text(value) if isinstance(value, str) and value.startswith("[") else value
    return inner if isinstance(inner, list) else value


def _from_words(words: list[str]) -> str:
    """Servers that take words still make pipelines and redirects of these."""
    operators = ("|", ">", ">>", "<", "&&", "||", ";")
    return " ".join([word if word in operators else quoted([word], "command") for word in words])
