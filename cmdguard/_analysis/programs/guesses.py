"""What the words of a program with no grammar give away: a command that it wraps, or what it destroys."""

from __future__ import annotations

from cmdguard._analysis.programs.phrases import is_rehearsal
from cmdguard._analysis.programs.verbs import deed, parts
from cmdguard._core.model import Operation, Run
from cmdguard._core.record import TYPE_CHECKING
from cmdguard._core.values import Value, known, known_prefix, shown

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cmdguard._analysis.programs.grammar import Grammars
    from cmdguard._analysis.programs.invocation import Invocation

_MAX_GUESSES = 3
_INTRODUCES = ("--", "-c", "-x", "-e", "--command", "--exec", "--run")
_TAKES_NO_VALUE = ("-y", "--yes", "-f", "--force", "-q", "--quiet", "-v", "--verbose", "--debug", "--json")
_ONLY_MENTIONS = (
    "help",
    "explain",
    "man",
    "doc",
    "docs",
    "search",
    "find",
    "grep",
    "which",
    "install",
    "add",
)
# Programs whose names are also the everyday subcommands of others: `vagrant halt`, `conan install`.
_EVERYDAY = """
    apply at batch console copy del delete delta env erase format g halt init install jar migrate move patch
    poweroff ps reboot rename script shutdown split trash unlink watch wipe
""".split()
# An option's value often names a language: `shellcheck --shell bash x.sh`.
_LANGUAGES = (
    "sh",
    "bash",
    "zsh",
    "dash",
    "ksh",
    "fish",
    "pwsh",
    "python",
    "node",
    "ruby",
    "perl",
    "php",
    "lua",
)


def guess(invocation: Invocation) -> None:
    """A script that can be read speaks for itself, and so does a grammar that says what is run."""
    argv, found = invocation.call.argv, invocation.arguments
    place = invocation.locate(argv[0]) if "/" in shown(argv[0]) else None
    if (place and _is_followed(invocation.disk.text(place))) or any(type(s) is Run for s in invocation.steps):
        return
    if runs := list(_wrapped_commands(argv, invocation.grammars)):
        # To the matcher, all that is reached from this call is now only a guess.
        invocation.steps += [Operation("unknown.arguments"), *runs]
        invocation.stdout = invocation.output()
        argv = argv[: len(argv) - len(runs[0].argv) + 1]  # What follows the known program is its own.
    if not (invocation.has("help") or is_rehearsal(found)) and (words := _destructive(found.words[0], argv)):
        invocation.steps.append(Operation("unknown.destroy", words))


def _is_followed(text: str | None) -> bool:
    """Of a program in any language but shell we see too little to go by."""
    first_line = (text or "").partition("\n")[0]
    return bool(text) and (not first_line.startswith("#!") or "sh" in first_line.rpartition("/")[2])


def _wrapped_commands(argv: tuple[Value, ...], grammars: Grammars) -> Iterator[Run]:
    """Each known program among the arguments, with the words after it."""
    texts = [known(word) or "" for word in argv]
    guesses = 0
    for index in range(1, len(texts)):
        text, before = texts[index], texts[index - 1]
        if before in _ONLY_MENTIONS or guesses == _MAX_GUESSES:
            return
        folder, _, name = text.rpartition("/")
        program = grammars.canonical(name) if text == name or folder.endswith("bin") else None
        if program is None:
            continue
        is_value = before.startswith("-") and "=" not in before
        is_doubtful = name in _EVERYDAY or index + 1 == len(texts) or (is_value and program in _LANGUAGES)
        if before in _INTRODUCES or not is_doubtful:
            guesses += 1
            yield Run(argv[index:], via=texts[0].rpartition("/")[2])


def _destructive(name: str, argv: tuple[Value, ...]) -> str:
    """The words of the subcommand, if they say that it destroys something lasting."""
    words: list[str] = []
    before = ""
    for word in argv[1:]:
        text = known(word) or known_prefix(word) + "?"
        if text == "--":
            break
        may_be_value = before.startswith("-") and "=" not in before and before not in _TAKES_NO_VALUE
        before = text
        if text.startswith("-") or may_be_value:
            continue
        if not parts(text) and known(word):
            break  # Subcommands come before any file's name or other value.
        words.append(text)
    said = deed(words)
    if said and not said.annihilates and (named := deed([name, *words])) and named.destroys_what_lasts:
        said = named  # The program's name may be the noun: `acme-backups rm monday`.
    return " ".join(words) if said and said.destroys_what_lasts else ""
