"""A mock model on loopback, speaking just enough of Anthropic's, OpenAI's and Google's APIs.

It asks for each tool call of its script in turn, then ends the turn. It keeps every request, so a
test can see exactly what a client showed the model.
"""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

Json = dict[str, Any]
HOST = "127.0.0.1"


class ToolCall(NamedTuple):
    name: str
    arguments: Json


class Request(NamedTuple):
    body: Json
    results: list[str]  # what the client says that each call so far returned


def _anthropic_results(body: Json) -> list[Any]:
    blocks = (it for message in body["messages"] for it in message["content"])
    return [it["content"] for it in blocks if isinstance(it, dict) and it["type"] == "tool_result"]


def _anthropic_events(call: ToolCall | None, call_id: str) -> list[Json]:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if call:
        block = {
            "type": "tool_use",
            "id": call_id,
            "name": f"mcp__memory__{call.name}",
            "input": {},
        }
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"m{call_id}", "type": "message", "role": "assistant", "model": "mock"}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai_results(body: Json) -> list[Any]:
    return [it["output"] for it in body["input"] if it.get("type") == "function_call_output"]


def _openai_events(call: ToolCall | None, call_id: str) -> list[Json]:
    content = [{"type": "output_text", "text": "Done."}]
    item: Json = {"type": "message", "role": "assistant", "content": content}
    if call:
        item = {"type": "function_call", "call_id": call_id, "namespace": "mcp__memory"}
        item |= {"name": call.name, "arguments": json.dumps(call.arguments)}
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id}},
    ]


def _google_results(body: Json) -> list[Any]:
    parts = (it for message in body["contents"] for it in message["parts"])
    return [it["functionResponse"]["response"] for it in parts if "functionResponse" in it]


def _google_events(call: ToolCall | None, call_id: str) -> list[Json]:
    part: Json = {"text": "Done."}
    if call:
        part = {"functionCall": {"name": f"mcp_memory_{call.name}", "args": call.arguments}}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


# By how the request's path ends.
_APIS = {
    "/v1/messages": (_anthropic_results, _anthropic_events),
    "/v1/responses": (_openai_results, _openai_events),
    ":streamGenerateContent": (_google_results, _google_events),
}


@contextmanager
def mock_model(script: Sequence[ToolCall]) -> Iterator[tuple[str, list[Request]]]:
    """Yields the model's URL, and a list that fills with the requests."""
    requests: list[Request] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.partition("?")[0]
            if not (ending := next(filter(path.endswith, _APIS), None)):
                self.send_error(404)
                return
            results_in, events_for = _APIS[ending]
            body = json.loads(data)
            results = [it if isinstance(it, str) else json.dumps(it) for it in results_in(body)]
            requests.append(Request(body, results))
            step = len(results)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events_for(script[step] if step < len(script) else None, f"call{step}"):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever)
        thread.start()
        try:
            yield f"http://{HOST}:{server.server_port}", requests
        finally:
            server.shutdown()
            thread.join()
