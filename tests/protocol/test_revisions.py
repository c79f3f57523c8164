"""Every kind of reply, in every revision, against the SDK's wire types."""

import jsonschema
import pytest
from mcp_types import jsonrpc, methods

from tests.protocol.messages import (
    ADA,
    IO,
    LEGACY,
    MODERN,
    REVISIONS,
    call,
    create,
    initialize,
    listen,
    modern,
    request,
    tool_result,
)

every_revision = pytest.mark.parametrize("revision", REVISIONS)
AWKWARD = 'Says "東京" \\ \n \u2028 😀'


def result_of(method, revision, response):
    """Dumping the model drops nulls and fields that the revision lacks, so it must drop nothing."""
    jsonrpc.JSONRPCResponse.model_validate(response)
    result = response["result"]
    assert methods.serialize_server_result(method, revision, result) == result
    if revision == MODERN:
        assert result["resultType"] == "complete"
    return result


async def checked(peer, message):
    result = result_of(message["method"], peer.revision, await peer.ask(message))
    if peer.revision == MODERN:
        assert result["_meta"][f"{IO}serverInfo"]["name"]
        assert ("ttlMs" in result) == (message["method"] in methods.CACHEABLE_METHODS)
    return result


def params_of(revision, message):
    jsonrpc.JSONRPCNotification.model_validate(message)
    methods.parse_server_notification(message["method"], revision, message["params"])
    return message["params"]


@pytest.mark.parametrize("revision", LEGACY)
async def test_handshake(peer, revision):
    result = result_of("initialize", revision, await peer.start(revision))
    assert result["protocolVersion"] == revision
    assert result["instructions"]
    assert result["capabilities"]["resources"] == {"subscribe": True}
    assert ("completions" in result["capabilities"]) == (revision != "2024-11-05")
    if revision < "2025-06-18":
        assert result["serverInfo"].keys() == {"name", "version"}
    assert await checked(peer, request("ping")) == {}


@pytest.mark.parametrize("wanted", [MODERN, "1999-01-01", ""])
async def test_handshake_offers_its_latest_for_any_other_revision(peer, wanted):
    assert (await peer.ask(initialize(wanted)))["result"]["protocolVersion"] == "2025-11-25"


async def test_discovery(peer):
    await peer.start(MODERN)
    result = await checked(peer, request("server/discover"))
    assert sorted(result["supportedVersions"]) == REVISIONS
    assert result["instructions"]

    peer.revision = None
    error = (await peer.ask(modern(request("tools/list"), "2099-01-01")))["error"]
    assert error["code"] == -32022
    assert error["data"] == {"supported": result["supportedVersions"], "requested": "2099-01-01"}


@every_revision
async def test_tools(peer, revision):
    await peer.start(revision)
    structured = revision >= "2025-06-18"
    tools = {one["name"]: one for one in (await checked(peer, request("tools/list")))["tools"]}
    for tool in tools.values():
        assert ("annotations" in tool) == (revision != "2024-11-05")
        assert ("outputSchema" in tool) == structured
        assert structured or "title" not in tool

    await checked(peer, create("Ada", AWKWARD))
    result = await checked(peer, call("open_nodes", names=["Ada"]))
    value = tool_result({"result": result})
    assert value["entities"][0]["observations"] == [AWKWARD]
    assert "東京" in result["content"][0]["text"]
    assert result.get("structuredContent") == (value if structured else None)
    if structured:
        jsonschema.validate(value, tools["open_nodes"]["outputSchema"])

    for mistake in call("merge_entities"), create("Bad", "half \ud800 a pair"):
        result = await checked(peer, mistake)
        assert result["isError"]
        assert "structuredContent" not in result
        assert result["content"][0]["text"].encode()


@every_revision
async def test_resources_prompts_and_completion(peer, revision):
    await peer.start(revision)
    await peer.ask(create("Ada", AWKWARD))
    resources = (await checked(peer, request("resources/list")))["resources"]
    for uri in [ADA, *(resource["uri"] for resource in resources)]:
        [content] = (await checked(peer, request("resources/read", uri=uri)))["contents"]
        assert content["uri"] == uri
        assert content["text"].startswith("{")

    prompts = (await checked(peer, request("prompts/list")))["prompts"]
    assert len(prompts) == 3
    for prompt in prompts:
        arguments = {argument["name"]: "Ada" for argument in prompt["arguments"]}
        got = await checked(peer, request("prompts/get", name=prompt["name"], arguments=arguments))
        assert "Ada" in got["messages"][0]["content"]["text"]
    if revision < "2025-06-18":
        assert not any("title" in item for item in [*resources, *prompts, *prompts[0]["arguments"]])

    [template] = (await checked(peer, request("resources/templates/list")))["resourceTemplates"]
    for ref, name in [
        ({"type": "ref/resource", "uri": template["uriTemplate"]}, "name"),
        ({"type": "ref/prompt", "name": "memory-review"}, "entity_name"),
    ]:
        asked = request("completion/complete", ref=ref, argument={"name": name, "value": "A"})
        assert (await checked(peer, asked))["completion"] == {"values": ["Ada"], "hasMore": False}


@every_revision
async def test_errors(peer, revision):
    await peer.start(revision)
    typed = {"name": "name", "value": ""}
    for code, message in [
        (-32601, request("logging/setLevel", level="info")),
        (-32602, request("tools/list", cursor="page 2")),
        (-32602, request("tools/call")),
        (-32602, call("no_such_tool")),
        (-32602, request("tools/call", name="read_graph", arguments=[])),
        (-32602, request("resources/read", uri=7)),
        (-32602, request("resources/read", uri="memory://entities/\ud800")),
        (-32602, request("prompts/get", name="no-such-prompt")),
        (-32602, request("prompts/get", name="memory-recall")),
        (-32602, request("prompts/get", name="memory-recall", arguments={"topic": 7})),
        (-32602, request("completion/complete", ref={}, argument=typed)),
        (-32602, request("completion/complete", ref={"type": "ref/resource", "uri": "x"})),
    ]:
        response = await peer.ask(message)
        assert jsonrpc.JSONRPCError.model_validate(response).error.code == code, message
        assert response["id"] == 1

    error = (await peer.ask(request("resources/read", uri=ADA)))["error"]
    assert error["code"] == (-32602 if revision == MODERN else -32002)
    assert error["data"] == {"uri": ADA}

    nameless = await peer.ask("not a message")
    assert nameless["error"]["code"] == -32600
    assert nameless.get("id", "absent") == ("absent" if revision >= "2025-11-25" else None)


@pytest.mark.parametrize("revision", LEGACY)
async def test_legacy_subscription(peer, revision):
    await peer.start(revision)
    assert await checked(peer, request("resources/subscribe", uri=ADA)) == {}
    await peer.send(create("Ada"))
    [update] = [one for one in [await peer.receive(), await peer.receive()] if "method" in one]
    assert params_of(revision, update) == {"uri": ADA}
    assert await checked(peer, request("resources/unsubscribe", uri=ADA)) == {}


@pytest.mark.parametrize("id", [0, "0"])
async def test_modern_subscription(peer, id):
    await peer.start(MODERN)
    label = {f"{IO}subscriptionId": id}
    acknowledged = params_of(MODERN, await peer.ask(listen(ADA, id=id)))
    assert acknowledged == {"notifications": {"resourceSubscriptions": [ADA]}, "_meta": label}
    await peer.send(create("Ada"))
    [update] = [one for one in [await peer.receive(), await peer.receive()] if "method" in one]
    assert params_of(MODERN, update) == {"uri": ADA, "_meta": label}

    peer.session.close()
    assert result_of("subscriptions/listen", MODERN, await peer.receive())["_meta"] == label
    assert params_of(MODERN, await peer.receive())["requestId"] == id
