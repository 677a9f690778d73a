"""Reading a lockfile that is YAML."""

from __future__ import annotations

import yaml

from cmdguard._ci.diff.lockfiles.model import table

# Every scalar stays text, so the version 1.10 is not 1.1. PyYAML is not always built with libyaml.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_DEPTH = 100  # Far deeper nesting would overflow libyaml's stack.


def documents(source: str) -> list[dict[str, object]]:
    try:
        depth = 0
        for event in yaml.parse(source, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                raise ValueError(f"it is nested past the limit of {_MAX_DEPTH} levels")
        return [table(document) for document in yaml.load_all(source, _LOADER)]
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).replace('in "<unicode string>",', "at").split())) from None
