"""A model on the loopback interface that makes given tool calls, in any of four vendors' protocols."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def new_id():
    return f"call_{uuid.uuid4().hex}"


def anthropic(call, tokens):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    if call:
        block = {"type": "tool_use", "id": new_id(), "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {
        "id": new_id(),
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [],
        "usage": usage,
    }
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def responses(call, tokens):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    if call and isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": new_id(), "name": call[0], "input": call[1]}
    elif call:
        item = {
            "type": "function_call",
            "call_id": new_id(),
            "name": call[0],
            "arguments": json.dumps(call[1]),
        }
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r", "usage": usage}},
    ]


def gemini(call, _):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "done"}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def chat(call, _):
    delta = {"role": "assistant", "content": "done"}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        calls = [{"index": 0, "id": new_id(), "type": "function", "function": function}]
        delta = {"role": "assistant", "tool_calls": calls}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    chunk = {"id": "c", "created": 1, "model": "m", "object": "chat.completion.chunk", "usage": usage}
    return [
        chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]},
    ]


def whole_chat(call):
    first, last = chat(call, 1)
    choice = {
        "index": 0,
        "message": first["choices"][0]["delta"],
        "finish_reason": last["choices"][0]["finish_reason"],
    }
    return first | {"object": "chat.completion", "choices": [choice]}


PROTOCOLS = {
    "/messages": anthropic,
    "/responses": responses,
    ":streamGenerateContent": gemini,
    "/chat/": chat,
}


class MockModel(ThreadingHTTPServer):
    """Plays a script: a generator of calls, each a (tool, arguments)."""

    def __init__(self, script, tokens=1):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = script
        self.tokens = tokens  # How full the context is said to be at a call.
        self.requests = []  # Those that offer tools; the others ask for a title or a summary.
        self.failure = "The client never made the last call."
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def take_turn(self, request):
        if not json.loads(request).get("tools"):
            return None
        self.requests.append(request)
        try:
            return next(self.script)
        except StopIteration:
            self.failure = None if isinstance(self.failure, str) else self.failure
        except Exception as error:
            self.failure = error
        return None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        protocol = next((speak for part, speak in PROTOCOLS.items() if part in self.path), None)
        if protocol is None:
            return self.send_error(404)
        call = self.server.take_turn(request)
        if protocol is chat and not json.loads(request).get("stream"):
            return self.send_body("application/json", json.dumps(whole_chat(call)))
        body = "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in protocol(call, self.server.tokens if call else 1)
        )
        body += "data: [DONE]\n\n" if protocol is chat else ""
        self.send_body("text/event-stream", body)

    def send_body(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
