"""Taking values of a known type out of a host's JSON."""

from __future__ import annotations

from cmdguard._agent.hosts.events import BadEvent
from cmdguard._core.jsonio import loads
from cmdguard._core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from cmdguard._agent.hosts.events import JsonObject


def at(value: object, route: str) -> object:
    """What `tool_call.input` or `roots.0` leads to, or None."""
    for key in route.split("."):
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and key.isdigit() and int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value


def first(fields: object, routes: str) -> object:
    """The first of these fields that is filled in."""
    for route in routes.split():
        if (value := at(fields, route)) not in (None, ""):
            return value
    return None


def text(fields: object, routes: str) -> str:
    """The same, for optional fields that must be strings."""
    for route in routes.split():
        value = at(fields, route)
        if value is not None and not isinstance(value, str):
            raise BadEvent(f"`{route}` is not a string")
        if value:
            return value
    return ""


def required_text(tool: str, arguments: object, routes: str) -> str:
    """A field that may be empty, but must be there."""
    if all([at(arguments, route) is None for route in routes.split()]):
        raise BadEvent(f"the `{routes.split()[0]}` of `{tool}` is missing or not a string")
    return text(arguments, routes)


def json_object(tool: str, arguments: object) -> JsonObject:
    if not isinstance(arguments, dict):
        raise BadEvent(f"the input of `{tool}` is not a JSON object")
    return arguments


def from_json_text(value: object) -> object:
    """Some hosts send an object or a list as JSON text."""
    if not isinstance(value, str):
        return value
    try:
        inner: object = loads(value)
    except (ValueError, RecursionError):
        return value
    return inner if isinstance(inner, dict | list) else value


def quoted(words: object, name: str) -> str:
    """A list of words as the shell text that stands for exactly those words."""
    import shlex

    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise BadEvent(f"`{name}` is not a list of strings")
    return shlex.join(words)
