"""A small MCP server that passes every check, until it is told to fail one.

It uses the standard library alone, so that it starts at once. Faults that change a message are
in `faults.py`. The rest are branches, here and in the transports, that test `self.fault`.
"""

import copy
import json
import os

from tests.conformance.faults import FAULTS
from tests.conformance.small_memory import TOOL_NAMES, Memory

LEGACY = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
MODERN = "2026-07-28"
IO = "io.modelcontextprotocol/"
INFO = {"name": "small", "version": "1"}
CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {},
    "resources": {"subscribe": True},
    "completions": {},
    "logging": {},
    "extensions": {"org.example/small": {}},
}


def tool(name, read_only=False, **more):
    annotations = {"readOnlyHint": read_only}
    return {
        "name": name,
        "description": name,
        "inputSchema": {"type": "object"},
        "annotations": annotations,
    } | more


ECHO = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
REGION = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
LISTS = {
    "tools/list": (
        "tools",
        [
            tool("echo", True, inputSchema=ECHO, outputSchema=ECHO),
            tool("clock", True, inputSchema=REGION),
            *map(tool, ["launch", *TOOL_NAMES]),
        ],
    ),
    "prompts/list": (
        "prompts",
        [{"name": "greet", "arguments": [{"name": "who", "required": True}]}, {"name": "wave"}],
    ),
    "resources/list": (
        "resources",
        [{"uri": "small://logo", "name": "logo"}, {"uri": "small://size", "name": "size"}],
    ),
    "resources/templates/list": (
        "resourceTemplates",
        [{"uriTemplate": "small://notes/{id}", "name": "note"}],
    ),
}
PAGE_SIZE = 10


class Refusal(Exception):
    def __init__(self, code, data=None):
        self.error = {"code": code, "message": "refused"} | ({"data": data} if data else {})


def notice(method, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params}


def error(request_id, code):
    return {"jsonrpc": "2.0", "id": request_id, "error": Refusal(code).error}


def is_well_formed(message):
    return (
        isinstance(message, dict)
        and message.get("jsonrpc") == "2.0"
        and isinstance(message.get("method", ""), str)
        and isinstance(message.get("params", {}), dict)
        and message.get("id", 0) is not None
    )


class SmallServer:
    """`contrary` makes it choose, wherever the specification lets it, what mms does not."""

    def __init__(self, fault="", path=None, contrary=False):
        self.fault = fault
        self.contrary = contrary
        self.memory = Memory(fault, path)
        self.tamper = FAULTS.get(fault, lambda request, sent: sent)
        self.calls = []
        self.watchers = {}  # subscription id, or None for a legacy one: how to reach the watcher
        self.count = 0

    def receive(self, data, push):
        """Return the messages that answer `data`. `push` reaches this client at a later time."""
        try:
            message = json.loads(data)
        except ValueError:
            return self.complain(data, -32700)
        if not isinstance(message, list):
            return self.handle(message, push)
        if not message or self.fault == "batch/requests":
            return self.complain(message, -32600)
        answers = [answer for each in message for answer in self.handle(each, push)]
        return [answers] if answers or self.fault == "batch/notifications" else []

    def complain(self, about, code):
        return [] if self.contrary else self.tamper({"malformed": about}, [error(None, code)])

    def handle(self, message, push):
        if not is_well_formed(message):
            return self.complain(message, -32600)
        sent = []
        if "method" in message and "id" in message:
            try:
                self.serve(message, sent, push)
            except Refusal as refusal:
                sent.append({"jsonrpc": "2.0", "id": message["id"], "error": refusal.error})
        elif message.get("method") == "notifications/cancelled":
            cancelled = str(message["params"]["requestId"])
            if self.watchers.pop(cancelled, None) and self.fault == "listen/cancelled":
                sent.append(error(int(cancelled), -32603))
        return self.tamper(message, copy.deepcopy(sent))

    def serve(self, request, sent, push):
        method, params = request["method"], request.get("params", {})
        meta = params.get("_meta", {})
        modern = IO + "protocolVersion" in meta or method == "server/discover"
        if modern:
            self.check_modern(method, meta)
        if method == "subscriptions/listen":
            self.watchers[str(request["id"])] = push, request["id"], params["notifications"]
            tag = {IO + "subscriptionId": request["id"]}
            sent.append(
                notice(
                    "subscriptions/acknowledged", notifications=params["notifications"], _meta=tag
                )
            )
            return
        if method == "resources/subscribe":
            self.watchers[None] = push, None, {"resourceSubscriptions": [params["uri"]]}
        if method == "resources/unsubscribe":
            self.watchers.pop(None, None)
        if method == "tools/call" and "progressToken" in meta:
            sent += [
                notice("progress", progressToken=meta["progressToken"], progress=n) for n in (1, 2)
            ]
        try:
            result = self.result(method, params, modern)
        except KeyError:
            raise Refusal(-32602) from None
        if modern:
            result |= {
                "resultType": "complete",
                "ttlMs": 0,
                "cacheScope": "private",
                "_meta": {IO + "serverInfo": INFO},
            }
        sent.append({"jsonrpc": "2.0", "id": request["id"], "result": result})

    def check_modern(self, method, meta):
        version = meta.get(IO + "protocolVersion")
        if not version or IO + "clientCapabilities" not in meta or IO + "logLevel" in meta:
            raise Refusal(-32602)
        if version != MODERN:
            raise Refusal(-32022, {"supported": [MODERN], "requested": version})
        if method in ("ping", "logging/setLevel"):
            raise Refusal(-32601)
        if self.fault == "modern/any-request-first" and method == "tools/list" and not self.count:
            raise Refusal(-32600)
        self.count += 1

    def result(self, method, params, modern):
        if method in LISTS:
            return self.page(method, params.get("cursor"))
        match method:
            case "initialize":
                version = (
                    params["protocolVersion"] if params["protocolVersion"] in LEGACY else LEGACY[-1]
                )
                return {
                    "protocolVersion": version,
                    "capabilities": CAPABILITIES,
                    "serverInfo": INFO,
                }
            case "server/discover":
                return {"supportedVersions": [MODERN], "capabilities": CAPABILITIES}
            case "ping" | "resources/subscribe" | "resources/unsubscribe":
                return {}
            case "logging/setLevel":
                return {"info": {}}[params["level"]]
            case "tools/call":
                return self.call(params["name"], params.get("arguments", {}))
            case "resources/read":
                contents = {
                    "small://logo": {"blob": "AAEC"},
                    "small://size": {"text": str(len(self.memory.entities))},
                }
                if params["uri"] not in contents:
                    raise Refusal(-32602 if modern else -32002)
                return {"contents": [{"uri": params["uri"]} | contents[params["uri"]]]}
            case "prompts/get":
                who = "all" if params["name"] == "wave" else params["arguments"]["who"]
                return {"messages": [{"role": "user", "content": {"type": "text", "text": who}}]}
            case "completion/complete":
                values = {"who": ["Ada"], "id": ["1"]}[params["argument"]["name"]]
                return {"completion": {"values": values}}
        raise Refusal(-32601)

    def page(self, method, cursor):
        field, items = LISTS[method]
        start = {None: 0, "": PAGE_SIZE}[cursor]  # the empty string is a cursor like any other
        page = items[start : start + PAGE_SIZE]
        if self.fault == "tools/stable-order" and self.count % 4 < 2:
            page = page[::-1]
        if self.fault == "modern/same-lists":
            page = [*page, tool(f"tool-{os.getpid()}")]
        if self.contrary and field == "resources":
            page = [*page, {"uri": f"small://news/{self.count}", "name": "news"}]
        return {field: page} | ({"nextCursor": ""} if items[start + PAGE_SIZE :] else {})

    def call(self, name, arguments):
        self.calls.append(name)
        if name not in ("echo", "clock", "launch", *TOOL_NAMES):
            raise Refusal(-32602)
        try:
            if name in TOOL_NAMES:
                value = self.memory.call(name, arguments)
                self.announce()
            else:
                value = {"text": arguments["text"] if name == "echo" else "noon"}
        except KeyError as missing:
            return {"content": [{"type": "text", "text": f"no {missing}"}], "isError": True}
        return {
            "content": [{"type": "text", "text": json.dumps(value)}],
            "structuredContent": value,
        }

    def announce(self):
        for push, subscription, wanted in self.watchers.values():
            if wanted.get("resourceSubscriptions") and self.fault != "memory/announces-change":
                tag = {} if subscription is None else {IO + "subscriptionId": subscription}
                push(notice("resources/updated", uri="small://size", _meta=tag))


def to_bytes(message):
    # The escape stands for the byte 0xFF, which is in no UTF-8 text.
    return json.dumps(message, ensure_ascii=False).encode(errors="surrogateescape")
