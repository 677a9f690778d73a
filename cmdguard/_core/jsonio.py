"""JSON for the hot path: the standard library's C codec, without the 2 ms that `import json` takes."""

from __future__ import annotations

import _json

from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any


class _Options:
    """What the scanner reads of a `JSONDecoder`."""

    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(text: str) -> Any:
    """Raises ValueError, as `json.loads` does."""
    trimmed = text.strip(" \t\r\n")
    try:
        value, end = _json.make_scanner(_Options)(trimmed, 0)  # type: ignore[arg-type]
        if end == len(trimmed):
            return value
    except (StopIteration, SystemError, ValueError, AttributeError):
        pass  # The scanner can word an error only once `json` is imported. A later one may want more options.
    import json

    return json.loads(text)


def dumps(value: object) -> str:
    """One line of ASCII."""
    encode = _json.make_encoder(
        None, str, _json.encode_basestring_ascii, None, ": ", ", ", False, False, True
    )
    return "".join(encode(value, 0))
