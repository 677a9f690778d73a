"""Changing the offending words of a command, and only those, so that it passes."""

from __future__ import annotations

import shlex
import shutil
from itertools import pairwise

from cmdguard._analysis.facts import Facts
from cmdguard._analysis.languages.bash.syntax import parse
from cmdguard._analysis.languages.bash.syntax.tree import Sequence, Simple, Text, Word
from cmdguard._analysis.programs import arguments, program_name
from cmdguard._core.model import Action, Call, Decision, File, Site
from cmdguard._core.platform import os
from cmdguard._core.values import known, literal
from cmdguard._policy import Policy
from cmdguard._policy.judge import judge
from cmdguard._policy.records import Rewrite

Edit = tuple[int, int, str]
_FLAG = ("", "flag")


def rewritten(action: Action, decision: Decision, policy: Policy, facts: Facts) -> str | None:
    """The new command, if there is one and the whole policy allows it."""
    command = action.command
    calls = {call.site: call for call in reversed(decision.calls)}
    spared = {site for effect, site in decision.effects if _spares_folders(effect, facts)}
    edits: set[Edit] = set()
    for finding in decision.findings:
        site = finding.site
        rewrite = policy.rewrite(finding.rule)
        if not rewrite:
            return None  # `trash .git` would pass, but it is no cure for `rm -rf src .git`.
        if site in calls and site not in spared and (offset := _offset(site, command)) >= 0:
            offset += site.start
            found = _edits(calls[site], rewrite, policy)
            edits.update((offset + start, offset + end, text) for start, end, text in found)
    for start, end, text in sorted(edits, reverse=True):
        command = command[:start] + text + command[end:]
    passes = edits and judge(action._replace(command=command), policy, facts).verdict == "allow"
    return command if passes else None


def _spares_folders(effect: object, facts: Facts) -> bool:
    """`rm *` leaves folders alone, and a trash program would not."""
    if not isinstance(effect, File) or effect.op != "delete" or effect.location.extent != "entry":
        return False
    return bool(effect.location.pattern) or facts.kind(effect.location.path) == "folder"


def _offset(site: Site, command: str) -> int:
    """Where the site's source stands in the command, as the code of `bash -c` may; or -1."""
    parent = site.parent
    if site.source == command or site.file or parent is None:
        return 0 if site.source == command and not site.file else -1
    outer = _offset(parent, command)
    if outer < 0 or parent.source == site.source:
        return outer
    # A heredoc's body, or the text that is piped to a shell, lies outside the command that runs it.
    for start, text in (parent.start, parent.text), (0, parent.source):
        if text.count(site.source) == 1:
            return outer + start + text.index(site.source)
    return -1


def _edits(call: Call, rewrite: Rewrite, policy: Policy) -> list[Edit]:
    name = program_name(call.argv[0]) or ""
    canonical = policy.grammars.canonical(name)
    words = _own_words(call, name)
    if not words or rewrite.of not in ("", canonical or name):
        return []
    edits = []
    if rewrite.programs:
        path = policy.environ.get("PATH", "")
        program = next((p for p in rewrite.programs if shutil.which(p.split()[0], path=path)), None)
        if program is None or call.machine != "local":
            return []
        edits.append((words[0].start, words[0].end, program))
    reading = arguments.read(name, policy.grammars.get(canonical), call.argv[1:])[0]
    given = set(map(known, call.argv))
    for previous, word in pairwise(words):
        text = _text(word)
        if text in ("--", ";", "+"):  # The last two end the command of `find -exec`.
            break
        if text.startswith("-") and text in given:
            new = _option_words(text, reading, rewrite.options)
            gap = call.site.text[previous.end : word.start]
            if new != text:
                edits.append((previous.end if not new and gap.isspace() else word.start, word.end, new))
    return edits


def _own_words(call: Call, name: str) -> tuple[Word, ...]:
    """The site's words without those of its wrappers. In `sudo -u git git push`, the next word tells."""
    node = parse(call.site.text)
    node = node.items[0] if isinstance(node, Sequence) and len(node.items) == 1 else node
    words = node.words if isinstance(node, Simple) else ()
    starts = [n for n, word in enumerate(words) if os.path.basename(_text(word)) == name]
    if len(starts) > 1 and starts[0]:
        following = list(map(known, call.argv[1:2]))
        starts = [n for n in starts if list(map(_text, words[n + 1 : n + 2])) == following]
    return words[starts[0] :] if starts else ()


def _text(word: Word) -> str:
    return "".join(part.text if isinstance(part, Text) else "\0" for part in word.parts)


def _option_words(text: str, reading: arguments.Arguments, changes: dict[str, str]) -> str:
    """With force changed, `-uf` becomes `-u --force-with-lease`."""
    grammar, spellings, rest = reading.grammar, [], text
    while len(rest) > 2 and rest[1] != "-" and grammar.spellings.get(rest[:2], _FLAG)[1] == "flag":
        spellings.append(rest[:2])
        rest = "-" + rest[2:]
    spellings.append(rest)
    words = []
    for spelling in spellings:
        options = arguments.read("", grammar, (literal(spelling),))[0].options
        words.append(changes.get(options[0][0] if options else "", changes.get("*", spelling)))
    changed = " ".join(shlex.quote(word) for word in words if word)
    return text if words == spellings else changed
