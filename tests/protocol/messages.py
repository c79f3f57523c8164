"""Messages as clients send them, spelled out here so that they owe nothing to the server's code."""

import json

LEGACY = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
MODERN = "2026-07-28"
REVISIONS = [*LEGACY, MODERN]
IO = "io.modelcontextprotocol/"
ADA = "memory://entities/Ada"


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


def modern(message, version=MODERN):
    meta = {f"{IO}protocolVersion": version, f"{IO}clientCapabilities": {}}
    return message | {"params": message["params"] | {"_meta": meta}}


def initialize(revision=LEGACY[-1], **params):
    return request("initialize", 0, protocolVersion=revision, capabilities={}, **params)


def call(tool, id=1, **arguments):
    return request("tools/call", id, name=tool, arguments=arguments)


def create(name, *observations, id=1):
    entity = {"name": name, "entityType": "person", "observations": list(observations)}
    return call("create_entities", id, entities=[entity])


def listen(*uris, id=1):
    return modern(
        request("subscriptions/listen", id, notifications={"resourceSubscriptions": uris})
    )


def cancel(id):
    return notification("notifications/cancelled", requestId=id)


def encode(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


def tool_result(response):
    return json.loads(response["result"]["content"][0]["text"])
