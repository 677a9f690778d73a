"""A finding in words for the script's author, where the hook's are for an agent."""

from __future__ import annotations

import re
import tomllib
from functools import cache
from importlib.resources import files

from cmdguard._ci.lint.scripts import PROJECT
from cmdguard._core.model import File, Finding
from cmdguard._core.wildcards import ancestry

_VERBS = {"move": "would move", "permissions": "would change the owner or mode of all in"}


@cache
def _fixes() -> dict[str, str]:
    return tomllib.loads(files(__package__).joinpath("fixes.toml").read_text("utf-8"))


def fix(rule: str, instead: str = "") -> str:
    return _fixes().get(rule) or _fixes().get(rule.partition(".")[0]) or instead


def message(finding: Finding) -> str:
    text, effect = finding.reason, finding.effect
    if isinstance(effect, File) and effect.manner.selection == "filtered":
        text = re.sub(r"would delete(?: all that is in| in)?", "would delete what it finds in", text, count=1)
    if isinstance(effect, File) and effect.assuming and effect.op in _VERBS:
        text = re.sub(r"would delete(?: what it finds in| in)?", _VERBS[effect.op], text, count=1)
    # Where the checkout lies is not known, so its folders have no names.
    for level, folder in enumerate(ancestry(PROJECT)[:-1]):
        name = "/".join([".."] * level)
        text = text.replace(f"{folder}/", f"{name}/" if name else "").replace(
            folder, name or "the working folder"
        )
    return text
