"""Changing the offending words of a command, and only those, so that it passes."""

from __future__ import annotations

import os
import shlex
import shutil
from typing import Any

from cmdguard._facts import Facts
from cmdguard._guard import judge
from cmdguard._model import Action, Call, Decision
from cmdguard._policy import Policy
from cmdguard._programs import arguments, program_name
from cmdguard._syntax import parse
from cmdguard._syntax.tree import Sequence, Simple, Text, Word
from cmdguard._values import literal

Edit = tuple[int, int, str]


def rewritten(action: Action, decision: Decision, policy: Policy, facts: Facts) -> str | None:
    """The new command, if there is one and the whole policy allows it."""
    command = action.command
    edits: set[Edit] = set()
    for finding in decision.findings:
        site = finding.site
        rewrite = policy.rule(finding.rule).get("rewrite") if finding.rule in policy.rule_ids else None
        call = next((call for call in decision.calls if call.site == site), None)
        # The code of `bash -c` can be changed too, where it stands in the command as it is.
        if rewrite and call and not site.file and command.count(site.source) == 1:
            offset = command.index(site.source) + site.start
            edits.update(
                (offset + start, offset + end, text) for start, end, text in _edits(call, rewrite, policy)
            )
    for start, end, text in sorted(edits, reverse=True):
        command = command[:start] + text + command[end:]
    passes = edits and judge(action._replace(command=command), policy, facts).verdict == "allow"
    return command if passes else None


def _edits(call: Call, rewrite: dict[str, Any], policy: Policy) -> list[Edit]:
    node = parse(call.site.text)
    node = node.items[0] if isinstance(node, Sequence) and len(node.items) == 1 else node
    words = node.words if isinstance(node, Simple) else ()
    name = program_name(call.argv[0]) or ""
    first = next((n for n, word in enumerate(words) if os.path.basename(_text(word)) == name), None)
    canonical = policy.grammars.canonical(name)
    grammar = arguments.read(name, policy.grammars.get(canonical) if canonical else {}, call.argv[1:])[
        0
    ].grammar
    if first is None or (canonical or name) != rewrite.get("of", canonical or name):
        return []
    edits = []
    if "program" in rewrite:
        path = policy.environ.get("PATH", "")
        program = next((p for p in rewrite["program"] if shutil.which(p.split()[0], path=path)), None)
        if program is None or call.machine != "local":
            return []
        edits.append((words[first].start, words[first].end, program))
    for previous, word in zip(words[first:], words[first + 1 :], strict=False):
        text = _text(word)
        if text == "--":
            break
        if text.startswith("-") and (new := _option_words(text, grammar, rewrite.get("options", {}))) != text:
            gap = call.site.text[previous.end : word.start]
            edits.append((previous.end if not new and gap.isspace() else word.start, word.end, new))
    return edits


def _text(word: Word) -> str:
    return "".join(part.text if isinstance(part, Text) else "\0" for part in word.parts)


def _option_words(text: str, grammar: dict[str, Any], changes: dict[str, str]) -> str:
    """With force changed, `-uf` becomes `-u --force-with-lease`."""
    spellings = (
        [text] if text.startswith("--") or not text[1:].isalpha() else ["-" + letter for letter in text[1:]]
    )
    words = []
    for spelling in spellings:
        options = arguments.read("", grammar, (literal(spelling),))[0].options
        words.append(changes.get(options[0][0] if options else "", changes.get("*", spelling)))
    return (
        text if words == spellings else " ".join(shlex.quote(word) for word in dict.fromkeys(words) if word)
    )
