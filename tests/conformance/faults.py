"""For each check, one way to spoil the small server's messages so that it fails.

A fault takes a request and the messages that would answer it, and returns those to send.
"""

import json

IO = "io.modelcontextprotocol/"
GONE = object()


def on(*marks, unless=None):
    """Match the requests whose JSON holds all these marks."""

    def matches(request):
        text = json.dumps(request, default=repr, ensure_ascii=False)
        return all(mark in text for mark in marks) and not (unless and unless in text)

    return matches


def when(condition, spoil):
    matches = on(condition) if isinstance(condition, str) else condition
    return lambda request, sent: spoil(request, sent) if matches(request) else sent


def put(condition, path, value, which=-1):
    """Set, or with GONE remove, what lies at a path in an answer that has such a place."""

    def spoil(request, sent):
        *steps, last = [int(step) if step.isdigit() else step for step in path.split()]
        try:
            parent = sent[which]
            for step in steps:
                parent = parent[step]
            if value is GONE:
                del parent[last]
            else:
                parent[last] = value(request) if callable(value) else value
        except LookupError:
            pass
        return sent

    return when(condition, spoil)


def answer(condition, **outcome):
    return when(
        condition, lambda request, _: [{"jsonrpc": "2.0", "id": request.get("id"), **outcome}]
    )


def refuse(condition, code=-32603):
    return answer(condition, error={"code": code, "message": "broken"})


def drop(condition):
    return when(condition, lambda *_: [])


def precede(condition, method, params=None, **more):
    message = {"jsonrpc": "2.0", "method": method, "params": params or {}, **more}
    return when(condition, lambda _, sent: [message, *sent])


def first_tool(path, value):
    return put(on("tools/list", unless="cursor"), f"result tools 0 {path}", value)


def first_property(value):
    return first_tool("inputSchema properties text", value)


def undeclare(capability):
    return put("", f"result capabilities {capability}", GONE)


def both(one, other):
    return lambda request, sent: other(request, one(request, sent))


def versioned(condition, version):
    return put(condition, "result protocolVersion", version)


ECHO = on("tools/call", "echo", '"text"')
BAD_ECHO = on("tools/call", "echo", unless='"text"')
LOG = ("notifications/message", {"level": "info", "data": "hello"})
MALFORMED = ("not-json", "not-an-object", "version", "method", "params", "null-id")

FAULTS = {
    "jsonrpc/unknown-method": refuse("no/"),
    "jsonrpc/string-id": put('"900001"', "id", 900001),
    "jsonrpc/zero-id": drop('"id": 0'),
    "jsonrpc/integer-id": put(str(2**53 - 1), "id", 2**31 - 1),
    "jsonrpc/reads-utf-8": put(
        "東京", "id", lambda request: request["id"].encode().decode("latin-1")
    ),
    "jsonrpc/params-optional": refuse(on("tools/list", unless="params")),
    "jsonrpc/requests-in-flight": drop('"id": 5'),
    "jsonrpc/notification-unanswered": refuse("notifications/zqx"),
    **{f"malformed/{name}": refuse("malformed") for name in MALFORMED},
    "batch/empty": refuse("malformed"),
    "lifecycle/initialize-result": put("initialize", "result serverInfo version", GONE),
    "lifecycle/ping": put("ping", "result pong", True),
    "lifecycle/unknown-capability": refuse("experimental"),
    "lifecycle/early-ping": refuse("ping"),
    "lifecycle/no-early-request": precede("experimental", "roots/list", id="early"),
    "lifecycle/unknown-version": versioned("1999", "1999-01-01"),
    "lifecycle/offers-latest": versioned("1999", "2024-11-05"),
    "lifecycle/honours-offer": versioned("1999", "2025-12-31"),
    "modern/discover": put("server/discover", "result capabilities", GONE),
    "modern/lists-own-version": put("server/discover", "result supportedVersions", ["2025-11-25"]),
    "modern/extension-names": put(
        "server/discover", "result capabilities extensions", {"small": {}}
    ),
    "modern/client-info-optional": refuse(on(unless="clientInfo"), -32602),
    "modern/capabilities-required": answer(on(unless="clientCapabilities"), result={}),
    "modern/unsupported-version": refuse("1999", -32602),
    "modern/unsupported-version-data": put("1999", "error data requested", GONE),
    "modern/removed-methods": answer("ping", result={}),
    "modern/result-type": put("prompts/get", "result resultType", GONE),
    "modern/server-info": put("prompts/get", "result _meta", GONE),
    "modern/ttl": put("resources/read", "result ttlMs", -1),
    "modern/cache-scope": put("prompts/list", "result cacheScope", "shared"),
    "modern/reserved-codes": refuse("no/", -32002),
    "modern/legacy-codes": refuse("no/", -32000),
    "modern/no-server-requests": precede("prompts/list", "ping", id="mine"),
    "modern/no-unasked-logs": precede("prompts/list", *LOG),
    "lists/declared": undeclare("prompts"),
    "lists/pages-end": put("cursor", "result nextCursor", ""),
    "lists/invalid-cursor": answer("!zqx", result={"tools": []}),
    "lists/one-cache-scope": put("cursor", "result cacheScope", "public"),
    "tools/list": first_tool("inputSchema type", "array"),
    "tools/unique-names": first_tool("name", "clock"),
    "tools/name-format": first_tool("name", "say it"),
    "tools/input-schema": first_property({"type": "str"}),
    "tools/output-schema": first_tool("outputSchema required", True),
    "tools/header-parameters": first_property({"type": "number", "x-mcp-header": "Text"}),
    "tools/result": put(ECHO, "result content", "hello"),
    "tools/structured-result": put(ECHO, "result structuredContent text", 7),
    "tools/structured-as-text": put(ECHO, "result content", []),
    "tools/unknown-tool": answer("tools/call", result={"content": [], "isError": True}),
    "tools/name-required": refuse("tools/call"),
    "tools/arguments-optional": refuse(on("tools/call", unless="arguments")),
    "tools/input-validated": put(BAD_ECHO, "result isError", False),
    "tools/input-error-is-result": refuse(BAD_ECHO, -32602),
    "portability/plain-root": first_tool("inputSchema anyOf", [{"required": ["text"]}]),
    "portability/no-references": first_property({"$ref": "#"}),
    "portability/typed-properties": first_property({"description": "anything"}),
    "portability/one-type": first_property({"type": ["null", "string"]}),
    "portability/array-items": first_property({"type": "array"}),
    "portability/output-dialect": first_tool(
        "outputSchema $schema", "http://json-schema.org/draft-07/schema#"
    ),
    "portability/short-names": first_tool("name", "e" * 64),
    "portability/descriptions": first_tool("description", GONE),
    "portability/no-bare-array": answer(
        ECHO, result={"content": [{"type": "text", "text": "[1]"}]}
    ),
    "portability/plain-errors": put(BAD_ECHO, "result structuredContent", {"error": "no text"}),
    "resources/list": put("resources/list", "result resources 0 name", GONE),
    "resources/uri-syntax": put("resources/list", "result resources 0 uri", "small://my logo"),
    "resources/unique-uris": put("resources/list", "result resources 0 uri", "small://size"),
    "resources/templates": put("templates/list", "result resourceTemplates 0 name", 7),
    "resources/template-syntax": put(
        "templates/list", "result resourceTemplates 0 uriTemplate", "small://{id"
    ),
    "resources/read": put("resources/read", "result contents 0 uri", GONE),
    "resources/blob-encoding": put("small://logo", "result contents 0 blob", "not base64!"),
    "resources/not-found-legacy": refuse("no/such"),
    "resources/not-found": answer("no/such", result={"contents": []}),
    "resources/uri-required": refuse("resources/read"),
    "resources/subscribe": refuse("resources/subscribe", -32601),
    "prompts/list": put("prompts/list", "result prompts 0 arguments 0 required", "true"),
    "prompts/unique-names": put("prompts/list", "result prompts 0 name", "wave"),
    "prompts/get": put("prompts/get", "result messages 0 role", "system"),
    "prompts/unknown-prompt": refuse("prompts/get"),
    "prompts/missing-argument": answer("prompts/get", result={"messages": []}),
    "completion/result": put("completion/complete", "result completion values", [1]),
    "completion/at-most-100": put("completion/complete", "result completion values", ["a"] * 101),
    "completion/declared": undeclare("completions"),
    "completion/unknown-prompt": refuse("completion/complete"),
    "completion/missing-argument": refuse("completion/complete"),
    "cancellation/too-late": refuse("notifications/cancelled"),
    "cancellation/unknown-request": refuse("notifications/cancelled"),
    "cancellation/malformed": refuse("notifications/cancelled"),
    "meta/own-keys": refuse("org.example/note", -32602),
    "meta/progress-token": refuse('"progressToken": 7', -32602),
    "logging/set-level": refuse("logging/setLevel", -32601),
    "logging/invalid-level": answer("zqx", result={}),
    "listen/acknowledged-first": put(
        "subscriptions/listen", "method", "notifications/tools/list_changed"
    ),
    "listen/acknowledges-subset": put(
        "subscriptions/listen", "params notifications promptsListChanged", True
    ),
    "listen/subscription-id": put(
        "subscriptions/listen",
        f"params _meta {IO}subscriptionId",
        lambda request: int(request["id"]),
    ),
    "listen/several": refuse("resourcesListChanged"),
    "listen/only-requested": precede("prompts/list", "notifications/tools/list_changed"),
    "traffic/only-messages": when("prompts/list", lambda _, sent: ["hello", *sent]),
    "traffic/utf-8": put("prompts/get", "result description", "caf\udcff"),
    "traffic/jsonrpc-member": put("prompts/list", "jsonrpc", GONE),
    "traffic/result-or-error": put("no/", "result", None),
    "traffic/error-object": put("no/", "error code", "-32601"),
    "traffic/no-stray-response": when(
        "prompts/list", lambda _, sent: [sent[-1] | {"id": "whose?"}, *sent]
    ),
    "traffic/one-response": when("prompts/list", lambda _, sent: sent * 2),
    "traffic/no-null-fields": first_tool("title", None),
    "traffic/server-messages": put(ECHO, "params progress", "half", which=0),
    "traffic/content-of-revision": put(
        ECHO, "result content", [{"type": "resource_link", "uri": "small://logo", "name": "logo"}]
    ),
    "traffic/meta-keys": put("prompts/list", "result _meta", {"my key!": 1}),
    "traffic/logging-declared": both(undeclare("logging"), precede("prompts/list", *LOG)),
    "traffic/changes-declared": precede("prompts/list", "notifications/prompts/list_changed"),
    "traffic/client-capabilities": precede("prompts/list", "roots/list", id="mine"),
    "progress/active-token": when(ECHO, lambda _, sent: sent[::-1]),
    "progress/increases": put(ECHO, "params progress", 2, which=0),
}
