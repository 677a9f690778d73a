"""YAML and JSON, and the tools that give them a shape of their own."""

from __future__ import annotations

import re

import yaml

from cmdguard._analysis.yaml_loader import Loader
from cmdguard._core.model import UNKNOWN_NAME

_MAX_ENTRIES = 50_000  # Aliases let a small file stand for a huge one.
_RUBY_VARIABLE = re.compile(
    r"""ENV(?:\[|\.fetch[( ])\s*['"](?P<name>\w+)['"]\s*[\])]?(?:\.presence)?
    (?:\s*(?:,|\{|\|\|)\s*(?:['"](?P<text>[^'"\#]*)['"]|(?P<number>\d+)|nil)\s*[)}]?)?""",
    re.VERBOSE,
)
_IF_SET = re.compile(
    r"""<%-?\s*if ENV\[['"](?P<name>\w+)['"]\](?:\.present\?)?\s*-?%>"""
    r"(?P<lines>(?:[^<]|<(?!%[^=]))*)<%-?\s*end\s*-?%>"
)
_RUBY_ASSIGNMENT = re.compile(r"<%-?\s*[a-z_]\w* = [^%;\n]*%>")
_START, _END = "\N{LEFT DOUBLE ANGLE BRACKET}", "\N{RIGHT DOUBLE ANGLE BRACKET}"  # No syntax to YAML.


def _loaded(text: str) -> dict[object, object]:
    try:
        document = yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise ValueError from error
    if not isinstance(document, dict | None):
        raise ValueError("it is no mapping")
    return document or {}


def _flattened(document: dict[object, object]) -> dict[str, str]:
    """A mapping or a list is listed too, with its own name for a value."""
    entries: dict[str, str] = {}
    pending = [("", key, value) for key, value in document.items()]
    for prefix, key, value in pending:
        if len(pending) > _MAX_ENTRIES:
            raise ValueError("it is too large")
        if isinstance(value, dict | list):
            inner = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [(f"{prefix}{key}.", name, item) for name, item in inner]
            value = key
        entries[f"{prefix}{key}"] = "" if value is None else str(value)
    return entries


def read_yaml(text: str) -> dict[str, str]:
    return _flattened(_loaded(text))


def read_kubeconfig(text: str) -> dict[str, str]:
    """`current-context`, and `server.CONTEXT` for each context."""
    document = _loaded(text)

    def named(kind: str, key: str) -> dict[str, str]:
        items = document.get(kind + "s")
        entries = (
            [_flattened(item) for item in items if isinstance(item, dict)] if isinstance(items, list) else []
        )
        return {entry.get("name", ""): entry.get(f"{kind}.{key}", "") for entry in entries}

    servers = named("cluster", "server")
    entries = {
        f"server.{name}": servers.get(cluster, "") for name, cluster in named("context", "cluster").items()
    }
    return entries | {"current-context": str(document.get("current-context") or "")}


def read_rails(text: str) -> dict[str, str]:
    """`database.yml`, as `ENVIRONMENT.ENTRY.key`. A lone database is the entry `primary`."""
    text = re.sub(r"(?m)^\s*#.*|<%#.*?%>", "", text)
    text = _RUBY_ASSIGNMENT.sub("", _IF_SET.sub(_if_harmless, text))
    if re.search(r"<%(?!=)", text):
        raise ValueError("its lines hang on code")
    entries = {}
    for environment, settings in _loaded(re.sub(r"<%=(.*?)-?%>", _reference, text, flags=re.DOTALL)).items():
        if not isinstance(settings, dict):
            continue
        has_several = all(isinstance(value, dict) for value in settings.values())
        for number, (name, database) in enumerate(
            (settings if has_several else {"primary": settings}).items()
        ):
            prefix = f"{environment}.{name}."
            own = f"{str(name).upper()}_DATABASE_URL"
            is_primary = name == "primary" or (number == 0 and "primary" not in settings)
            entries[f"entries.{environment}.{name}"] = str(name)
            entries[prefix + "variables"] = f"{own} DATABASE_URL" if is_primary else own
            for key, value in _flattened(database).items():
                entries[prefix + key] = value.replace(_START, "${").replace(_END, "}")
    return entries


def _if_harmless(block: re.Match[str]) -> str:
    """Rails writes `if ENV["DB_HOST"]` around the host. An empty value is as good as none."""
    places = re.findall(r"(?m)^\s*(?:host|url|database|<<):\s*(?:<%=)?(.*?)(?:%>)?\s*$", block["lines"])
    found = [_RUBY_VARIABLE.fullmatch(place.strip()) for place in places]
    is_same = all(each and each["name"] == block["name"] and not each["text"] for each in found)
    return block["lines"] if is_same else block[0]


def _reference(tag: re.Match[str]) -> str:
    found = _RUBY_VARIABLE.fullmatch(tag[1].strip())
    if not found:
        return UNKNOWN_NAME
    return f"{_START}{found['name']}:-{found['text'] or found['number'] or ''}{_END}"


def read_azure(text: str) -> dict[str, str]:
    """`default` is the name of the subscription in use."""
    entries = read_yaml(text)
    chosen = [key for key, value in entries.items() if key.endswith(".isDefault") and value == "True"]
    return {"default": entries.get(chosen[0].removesuffix("isDefault") + "name", "")} if chosen else {}


def read_compose(text: str) -> dict[str, str]:
    """Its services, the volumes that `down -v` removes, and the fixed names of those."""
    document = _loaded(text)
    services, volumes = document.get("services"), document.get("volumes")
    entries = {f"services.{name}": str(name) for name in services} if isinstance(services, dict) else {}
    if isinstance(volumes, dict):
        for key, given in volumes.items():
            settings = given if isinstance(given, dict) else {}
            if not settings.get("external"):
                entries |= {f"volumes.{key}": str(key), f"names.{key}": str(settings.get("name") or "")}
    if "include" in document:
        entries["volumes.included"] = UNKNOWN_NAME
    return entries
