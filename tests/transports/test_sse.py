import pytest

from tests.protocol.messages import ADA, call, create, initialize, modern, request, tool_result
from tests.transports.servers import serving


@pytest.fixture
async def http(service):
    async with serving(service, transport="sse") as http:
        yield http


async def endpoint(http, events):
    name, data = (await events.text()).split("\n")
    assert name == "event: endpoint"
    assert data.startswith("data: /message?sessionId=")
    return http.origin + data.removeprefix("data: ")


async def test_answers_and_updates_travel_on_the_stream(http):
    async with http.events() as events:
        url = await endpoint(http, events)
        for message in initialize("2024-11-05"), request("resources/subscribe", uri=ADA):
            response = await http.post(message, url=url)
            assert (response.status_code, response.content) == (202, b"")
            assert "result" in await events.message()
        await http.post(create("Ada"), url=url)
        both = [await events.message(), await events.message()]
        assert {"uri": ADA} in [one.get("params") for one in both]
        await http.post(modern(call("read_graph")), url=url)
        assert tool_result(await events.message())["totalEntities"] == 1
        assert (await http.post(b"{", url=url)).json()["error"]["code"] == -32700


async def test_a_session_ends_with_its_stream(http, service):
    async with http.events() as events:
        url = await endpoint(http, events)
        await http.post(modern(call("read_graph", rig="hold")), url=url)
        await service.held.acquire()
    await service.abandoned.acquire()
    assert (await http.post(initialize(), url=url)).status_code == 404


async def test_wrong_requests(http):
    assert (await http.post(initialize(), url=f"{http.origin}/message")).status_code == 400
    assert (await http.client.get(f"{http.origin}/message")).status_code == 405
    assert "/sse" in (await http.post(initialize(), url=f"{http.origin}/mcp")).text
    probe = await http.post(modern(request("server/discover")))
    assert (probe.status_code, probe.headers["content-type"]) == (405, "text/plain; charset=utf-8")


async def test_only_a_legacy_client_is_pinged(service):
    async with (
        serving(service, transport="sse", http_heartbeat=0.02) as http,
        http.events() as events,
    ):
        url = await endpoint(http, events)
        assert await events.text() == ": keep-alive"
        await http.post(initialize(), url=url)
        while "protocolVersion" not in await events.text():
            pass
        assert (await events.message())["method"] == "ping"


async def test_stopping_answers_running_calls_and_ends_the_stream(http, service):
    async with http.events() as events:
        await http.post(modern(call("read_graph", rig="hold")), url=await endpoint(http, events))
        http.stop.set()
        await service.held.acquire()
        service.release.set()
        assert "result" in await events.message()
        assert await events.text() == ""
