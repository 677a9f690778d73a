"""Requests that delete or publish by their body or their path, whatever their method."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from urllib.parse import unquote_plus

from cmdguard._analysis.programs.verbs import deed
from cmdguard._core.model import Operation, Run
from cmdguard._core.values import Value, literal, shown

if TYPE_CHECKING:
    from cmdguard._analysis.programs.invocation import Invocation

# A query is the whole body (ClickHouse), a form's field (InfluxDB) or a key of JSON (GraphQL, Supabase).
_QUERY = re.compile(
    r"""(?:^|[?&])(?:q|query|sql)=(?P<field>[^&]*)
    |"(?:q|query|sql|statement)"\s*:\s*"(?P<json>(?:[^"\\]|\\.)*)""",
    re.VERBOSE,
)
_MUTATION = re.compile(r"\s*mutation\b[^{]*\{\s*(?:\w+\s*:\s*)?(\w+)")
_STATEMENT = re.compile(r"\s*(?:drop|truncate|delete\s+from|alter\s+table|update\s+\S+\s+set)\s", re.I)
# To a search engine or a model, "drop table syntax" is only a question.
_DATABASE = re.compile(r"sql|query|database|statement|clickhouse|:8123|:8443|/db\b", re.I)
_REPOSITORY = re.compile(r"(?:/repos/[^/]+|/api/v4/projects)/[^/]+/?$")
_PUBLIC = re.compile(r'\b(?:visibility"?\s*[:=]\s*"?public|private"?\s*:?[:=]\s*false)\b')
# Elasticsearch's, Prometheus's and InfluxDB's.
_ENDPOINTS = ("/_delete_by_query", "/admin/tsdb/delete_series", "/api/v2/delete")


def judge(invocation: Invocation, url: Value, bodies: list[Value]) -> None:
    address = shown(url)
    path, _, parameters = address.partition("?")
    if path.endswith(_ENDPOINTS):
        invocation.steps.append(Operation("http.delete", address))
    if _REPOSITORY.search(path) and any(map(_PUBLIC.search, (parameters, *map(shown, bodies)))):
        invocation.steps.append(Operation("forge.make-public", address))
    for query in _queries(address, list(map(shown, bodies))):
        if mutation := _MUTATION.match(query):
            if (said := deed([mutation[1]])) and said.destroys_what_lasts:
                invocation.steps.append(Operation("http.delete", f"by {mutation[1]} at {address}"))
        elif query.lower().startswith(("drop measurement ", "drop series ")):  # InfluxDB's, which is not SQL.
            invocation.steps.append(Operation("store.delete", query))
        elif _STATEMENT.match(query) and _DATABASE.search(address):
            invocation.run(Run(code=literal(query), language="sql", stdin=()))


def _queries(address: str, bodies: list[str]) -> list[str]:
    found = list(bodies)
    for text in (address, *bodies):
        for match in _QUERY.finditer(text):
            escaped = re.sub(r"\\[nrt]", " ", match["json"] or "")
            found.append(unquote_plus(match["field"] or "") or re.sub(r"\\(.)", r"\1", escaped))
    return found
