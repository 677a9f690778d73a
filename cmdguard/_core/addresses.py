"""Connection strings: the name, host and port in them, and never their passwords."""

from __future__ import annotations

from cmdguard._core.model import UNKNOWN_NAME

_PARTS = {
    **dict.fromkeys(("dbname", "database", "initial catalog", "data source"), "name"),
    **dict.fromkeys(("host", "hostaddr", "server", "socket"), "host"),
    "port": "port",
    "service": "service",
    "usedevelopmentstorage": "emulator",
    **dict.fromkeys(("blobendpoint", "queueendpoint", "tableendpoint"), "url"),
}
_FILE_SCHEMES = ("sqlite", "file", "duckdb")
_SECRET_WORDS = ("PASS", "SECRET", "TOKEN", "KEY", "PWD", "CREDENTIAL", "AUTH")


def is_secret(variable: str) -> bool:
    return any(word in variable.upper() for word in _SECRET_WORDS)


def without_secrets(text: str) -> str:
    """Only what says where a connection string leads. Any other text stays as it is."""
    if "=" in text.partition("://")[0] and "?" not in text.partition("=")[0]:
        separator = ";" if ";" in text else " "
        return separator.join(_telling(text.split(separator))) or UNKNOWN_NAME
    head, at, tail = text.rpartition("@")
    if at and ":" in head:
        if "?" in head:
            return UNKNOWN_NAME  # The `@` may end a password or lie in a parameter.
        start = head.partition("://")[0] + "://" if "://" in head else ""
        text = start + tail
    address, *parameters = text.replace("?", "&").replace(";", "&").split("&")
    kept = "&".join(_telling(parameters))
    return f"{address}?{kept}" if kept else address


def _telling(pairs: list[str]) -> list[str]:
    return [
        pair for pair in pairs if pair.partition("=")[0].strip().lower() in _PARTS or pair == UNKNOWN_NAME
    ]


def parts_of(text: str) -> dict[str, str] | None:
    """What a URL or a list of `key=value` says of name, host and port. None for any other text."""
    text = without_secrets(text).removeprefix("jdbc:")
    scheme, colon, rest = text.partition(":")
    if colon and scheme.startswith(_FILE_SCHEMES):
        return {"name": rest.partition("?")[0].removeprefix("//"), "host": "localhost"}
    if "://" not in text.partition("=")[0]:
        return _pairs(text.split(";" if ";" in text else " ")) if "=" in text else None
    address, _, parameters = rest.removeprefix("//").partition("?")
    authority, _, path = address.partition("/")
    parts = host_and_port(authority) | {"name": path}
    if UNKNOWN_NAME in address:
        parts["name"] = path or UNKNOWN_NAME
    return {key: value for key, value in (parts | _pairs(parameters.split("&"))).items() if value}


def host_and_port(text: str) -> dict[str, str]:
    if text.startswith("["):
        host, _, port = text[1:].partition("]")
        return {"host": host, "port": port.removeprefix(":")}
    host, _, port = text.partition(":")
    is_one = port.isdecimal() or port == UNKNOWN_NAME
    return {"host": host, "port": port} if is_one and "," not in host else {"host": text}


def _pairs(pairs: list[str]) -> dict[str, str]:
    parts: dict[str, str] = {}
    for pair in pairs:
        key, _, value = (each.strip(" '\"") for each in pair.partition("="))
        part = _PARTS.get(key.lower())
        if pair == UNKNOWN_NAME or part == "service":
            return {"name": UNKNOWN_NAME, "host": UNKNOWN_NAME}
        if part == "emulator" and value.lower() == "true":
            parts |= {"host": "127.0.0.1", "port": "10000"}  # Azurite's.
        elif part == "url":
            parts |= parts_of(value) or {}
        elif part in ("name", "host", "port") and value:
            # libpq connects to `hostaddr`, whatever `host` says.
            if key.lower() == "hostaddr" or part not in parts or not any("hostaddr" in p for p in pairs):
                parts[part] = value
    return parts
