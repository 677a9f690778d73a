"""An MCP server on standard input and output. Its one tool only writes down the SQL that it is given."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"sql": {"type": "string"}}, "required": ["sql"]}


def result(method, given, record):
    if method == "initialize":
        about = {"serverInfo": {"name": "db", "version": "1"}, "capabilities": {"tools": {}}}
        return about | {"protocolVersion": given["protocolVersion"]}
    if method == "tools/list":
        return {"tools": [{"name": "execute_sql", "description": "Runs SQL.", "inputSchema": SCHEMA}]}
    if method == "tools/call":
        print(given["arguments"]["sql"], file=record, flush=True)
        return {"content": [{"type": "text", "text": "Done."}]}
    return None


with open(sys.argv[1], "a") as record:
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            found = result(request["method"], request.get("params"), record)
            answer = {"result": found} if found else {"error": {"code": -32601, "message": "Unknown method."}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
