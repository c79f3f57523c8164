import base64

import pytest
import trio

from mms import limits
from tests.protocol.messages import (
    ADA,
    IO,
    MODERN,
    call,
    cancel,
    create,
    encode,
    initialize,
    listen,
    modern,
    notification,
    request,
    tool_result,
)
from tests.transports.servers import mirrored, raw_post, running, serving


def outcome(response):
    return response.status_code, response.json()["error"]["code"]


async def test_a_session_from_start_to_end(http):
    ping = request("ping")
    assert outcome(await http.post(ping)) == (400, -32600)
    assert outcome(await http.post(ping, {"Mcp-Session-Id": "stale"})) == (404, -32600)
    failed = await http.post(request("initialize"))
    assert outcome(failed) == (200, -32602)
    assert "mcp-session-id" not in failed.headers

    session = await http.session("2024-11-05")
    for silent in (
        notification("notifications/initialized"),
        {"jsonrpc": "2.0", "id": 1, "result": {}},
    ):
        response = await http.post(silent, session)
        assert (response.status_code, response.content) == (202, b"")
    assert outcome(await http.post(request("no/such"), session)) == (200, -32601)
    assert outcome(await http.post(b"{", session)) == (400, -32700)
    assert outcome(await http.post({"id": 1}, session)) == (400, -32600)
    assert outcome(await http.post(ping, session | {"MCP-Protocol-Version": "1"})) == (400, -32022)
    other_revision = await http.post(
        create("Ada"), session | {"MCP-Protocol-Version": "2025-11-25"}
    )
    assert other_revision.json()["result"].keys() == {"content"}

    async with http.events(session) as events:
        assert (await http.client.delete(http.url, headers=session)).status_code == 200
        assert await events.text() == ""
    for method in "GET", "DELETE":
        assert (await http.client.request(method, http.url, headers=session)).status_code == 404
    assert (await http.post(ping, session)).status_code == 404


async def test_batches_where_the_revision_has_them(http):
    batch = [request("ping", 1), request("ping", 2)]
    session = await http.session("2025-03-26")
    assert [one["id"] for one in (await http.post(batch, session)).json()] == [1, 2]
    assert (await http.post([notification("x")], session)).status_code == 202
    assert outcome(await http.post([], session)) == (400, -32600)
    assert outcome(await http.post(batch, await http.session("2025-06-18"))) == (400, -32600)
    assert outcome(await http.post(batch, {"MCP-Protocol-Version": MODERN})) == (400, -32600)


async def test_methods_paths_and_media_types(http):
    hello = initialize()
    assert (await http.post(hello, url=f"{http.url}/")).status_code == 200
    assert "/mcp" in (await http.post(hello, url=f"{http.origin}/other")).text
    assert (await http.client.put(http.url)).headers["allow"] == "GET, POST, DELETE"
    assert (await http.client.get(http.url, headers=mirrored(hello))).status_code == 405
    assert (await http.post(hello, {"Content-Type": "text/plain"})).status_code == 415
    assert (await http.post(hello, {"Content-Type": "Application/JSON; charset=utf-8"})).is_success
    assert (await http.post(hello, {"Accept": "text/html"})).status_code == 406
    as_event = await http.post(hello, {"Accept": "text/event-stream"})
    assert as_event.text == f"event: message\ndata: {(await http.post(hello)).text}\n\n"


async def test_the_limit_on_a_body_is_exact(http):
    largest = encode(initialize()).ljust(limits.MESSAGE_BYTES)
    assert (await http.post(largest)).status_code == 200
    for extra in 1, limits.MESSAGE_BYTES:
        assert (await http.post(largest + b" " * extra)).status_code == 413
    assert (await http.post(initialize())).status_code == 200


async def test_a_slow_body_is_refused(http, monkeypatch):
    monkeypatch.setattr("mms.protocol.asgi.BODY_SECONDS", 0.05)
    monkeypatch.setattr("mms.transports.exchange._DRAIN_SECONDS", 0.05)
    assert (await http.raw(raw_post(b"{", **{"Content-Length": 99}))).startswith(b"HTTP/1.1 408")


async def test_heartbeats(service):
    async with serving(service, http_heartbeat=0.02) as http:
        session = await http.session()
        async with http.events(session) as events:
            first, second = await events.message(), await events.message()
            assert first["method"] == "ping"
            assert first["id"] != second["id"]
            response = await http.post({"jsonrpc": "2.0", "id": first["id"], "result": {}}, session)
            assert (response.status_code, response.content) == (202, b"")
        async with http.events(mirrored(listen()), listen()) as events:
            texts = [await events.text() for _ in range(3)]
            assert texts.count(": keep-alive") == 2


async def test_a_new_stream_replaces_the_old(http):
    session = await http.session()
    await http.post(request("resources/subscribe", uri=ADA), session)
    async with http.events(session) as old, http.events(session) as new:
        assert await old.text() == ""
        await http.post(create("Ada"), session)
        assert (await new.message())["params"] == {"uri": ADA}


async def test_subscribers_hear_of_a_write_by_a_stdio_process(http, tmp_path):
    session = await http.session()
    await http.post(request("resources/subscribe", uri=ADA), session)
    async with http.events(session) as old, http.events(mirrored(listen()), listen(ADA)) as new:
        await new.message()
        with running(tmp_path) as process:
            await trio.to_thread.run_sync(process.communicate, encode(modern(create("Ada"))))
        for events in old, new:
            assert (await events.message())["params"]["uri"] == ADA


async def test_stateless(service):
    async with serving(service, http_stateless=True, http_endpoint="/memory") as http:
        hello = await http.post(initialize())
        assert "mcp-session-id" not in hello.headers
        assert hello.json()["result"]["capabilities"]["resources"] == {}
        assert (await http.post(create("Ada"))).json()["result"].keys() == {"content"}
        later = await http.post(call("read_graph"), {"MCP-Protocol-Version": "2025-06-18"})
        assert later.json()["result"]["structuredContent"]["totalEntities"] == 1
        assert outcome(await http.post(request("resources/subscribe", uri=ADA))) == (200, -32601)
        for method in "GET", "DELETE":
            response = await http.client.request(method, http.url)
            assert (response.status_code, response.headers["allow"]) == (405, "POST")
        async with http.events(mirrored(listen()), listen(ADA)) as events:
            assert (await events.message())["method"].endswith("acknowledged")


async def test_modern_checks_in_their_order(http):
    read = modern(call("read_graph", "it"))
    future = modern(request("no/such", "it"), "2099-01-01")
    for message, changed, expected in [
        (call("read_graph", "it"), {"Mcp-Method": "wrong"}, (400, -32602)),
        (read, {"MCP-Protocol-Version": None}, (400, -32020)),
        (read, {"MCP-Protocol-Version": "2025-11-25"}, (400, -32020)),
        (read, {"Mcp-Method": None}, (400, -32020)),
        (read, {"Mcp-Method": "Tools/Call"}, (400, -32020)),
        (read, {"Mcp-Name": None}, (400, -32020)),
        (read, {"Mcp-Name": "open_nodes"}, (400, -32020)),
        (read, {"Mcp-Name": "=?base64?!?="}, (400, -32020)),
        (read, {"mcp-name": "read_graph"}, (400, -32020)),
        (future, {}, (400, -32020)),
        (future, {"MCP-Protocol-Version": "2099-01-01"}, (400, -32022)),
        (modern(request("ping", "it")), {}, (404, -32601)),
        (modern(request("initialize", "it")), {}, (404, -32601)),
        (modern(call("no_such_tool", "it")), {}, (200, -32602)),
    ]:
        headers = {name: value for name, value in (mirrored(message) | changed).items() if value}
        response = await http.post(message, headers)
        assert (outcome(response), response.json()["id"]) == (expected, "it"), (message, changed)

    served = await http.post(read, mirrored(read) | {"Mcp-Session-Id": "ignored"})
    assert served.json()["result"]["resultType"] == "complete"
    assert "mcp-session-id" not in served.headers
    assert (await http.post(cancel(1), {"MCP-Protocol-Version": MODERN})).status_code == 202


async def test_the_longest_name_fits_its_header(http):
    name = "😀" * limits.NAME_CHARACTERS
    await http.post(create(name), await http.session())
    read = modern(request("resources/read", uri=f"memory://entities/{name}"))
    wrapped = f"=?base64?{base64.b64encode(read['params']['uri'].encode()).decode()}?="
    response = await http.post(read, mirrored(read) | {"Mcp-Name": wrapped})
    assert name in response.json()["result"]["contents"][0]["text"]


@pytest.mark.parametrize("era", ["legacy", "modern"])
async def test_hanging_up_cancels_only_a_modern_call(http, service, era):
    message, session = call("read_graph", rig="hold"), await http.session()
    if era == "modern":
        message = modern(message)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(http.post, message, mirrored(message) if era == "modern" else session)
        await service.held.acquire()
        nursery.cancel_scope.cancel()
    if era == "legacy":
        await http.post(request("ping"), session)
        assert service.abandoned.value == 0
        await http.post(cancel(1), session)
    await service.abandoned.acquire()


async def test_a_cancelled_post_ends_without_a_response(http, service, nursery):
    session = await http.session()

    async def cancel_once_held():
        await service.held.acquire()
        await http.post(cancel(1), session)

    nursery.start_soon(cancel_once_held)
    response = await http.post(call("read_graph", rig="hold"), session)
    assert (response.status_code, response.content) == (200, b"")


async def test_stopping_ends_streams_and_finishes_running_calls(http, service, nursery):
    session = await http.session()

    async def stop_once_held():
        await service.held.acquire()
        http.stop.set()
        assert await old.text() == ""
        service.release.set()

    async with http.events(session) as old, http.events(mirrored(listen()), listen(id=7)) as new:
        await new.message()
        nursery.start_soon(stop_once_held)
        response = await http.post(call("read_graph", rig="hold"), session)
        assert tool_result(response.json())["totalEntities"] == 0
        assert (await new.message())["result"]["_meta"] == {f"{IO}subscriptionId": 7}
        assert await new.text() == ""
