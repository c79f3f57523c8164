import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from mms.errors import StorageError
from mms.protocol.dispatcher import LISTENS_PER_SESSION, MESSAGES_PER_BATCH
from mms.protocol.subscriptions import URI_CHARACTERS, URIS_PER_SUBSCRIBER, Subscriber
from mms.transports.duplex import CALLS_IN_FLIGHT
from tests.protocol.messages import (
    ADA,
    IO,
    MODERN,
    call,
    cancel,
    create,
    initialize,
    listen,
    modern,
    notification,
    request,
    tool_result,
)
from tests.protocol.peer import Peer


async def assert_silent(peer):
    await wait_all_tasks_blocked()
    assert (await peer.ask(request("tools/list", "follow-up")))["id"] == "follow-up"


async def test_only_ping_is_served_before_the_handshake(peer):
    assert (await peer.ask(request("ping")))["result"] == {}
    assert await peer.error_code(request("tools/list")) == -32600
    assert await peer.error_code(request("server/discover")) == -32601
    assert await peer.error_code(request("initialize")) == -32602
    assert await peer.error_code(call("read_graph")) == -32600


async def test_both_eras_share_a_connection(peer):
    assert "result" in await peer.ask(modern(request("server/discover")))
    await peer.ask(initialize("2024-11-05"))
    await peer.send(modern(call("read_graph", "new")))
    await peer.send(request("tools/call", "old", name="read_graph", _meta={"progressToken": 1}))
    results = {one["id"]: one["result"] for one in [await peer.receive(), await peer.receive()]}
    assert results["old"].keys() == {"content"}
    assert results["new"].keys() == {"content", "structuredContent", "resultType", "_meta"}


async def test_modern_requests_need_their_envelope_and_have_no_legacy_methods(peer):
    assert (
        await peer.error_code(request("tools/list", _meta={f"{IO}protocolVersion": MODERN}))
        == -32602
    )
    assert await peer.error_code(modern(request("tools/list"), version=[])) == -32602
    for message in request("ping"), initialize(), request("resources/subscribe", uri=ADA):
        assert await peer.error_code(modern(message)) == -32601


async def test_history_names_the_client_in_both_eras(peer):
    await peer.ask(initialize(clientInfo={"name": "old \ud800"}))
    await peer.ask(create("Ada"))
    message = modern(create("Bob"))
    message["params"]["_meta"][f"{IO}clientInfo"] = {"name": "new", "version": "1"}
    await peer.ask(message)
    changes = tool_result(await peer.ask(call("read_history")))["changes"]
    assert [change["client"] for change in changes] == ["new", "old ?"]


async def test_notifications_and_responses_get_no_answer(peer):
    await peer.start("2025-11-25")
    for message in [
        notification("notifications/initialized"),
        notification("no/such"),
        notification("tools/call", **create("Ada")["params"]),
        cancel("unknown"),
        cancel([]),
        {"jsonrpc": "2.0", "method": "ping", "params": 7},
        {"jsonrpc": "2.0", "id": 1, "result": {}},
        {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": ""}},
    ]:
        await peer.send(message)
    assert tool_result(await peer.ask(call("read_graph", 2)))["totalEntities"] == 0


async def test_a_batch_is_run_in_order_and_answered_together(peer):
    await peer.start("2025-03-26")
    batch = [create("Ada", id="w"), notification("x"), 7, call("open_nodes", "r", names=["Ada"])]
    written, junk, read, hello, new = await peer.ask([*batch, initialize(), listen(ADA)])
    assert (written["id"], junk["id"], read["id"]) == ("w", None, "r")
    assert tool_result(read)["entities"][0]["name"] == "Ada"
    assert [one["error"]["code"] for one in (junk, hello, new)] == [-32600] * 3

    await peer.send([notification("x")])
    await assert_silent(peer)
    assert len(await peer.ask([request("ping")] * MESSAGES_PER_BATCH)) == MESSAGES_PER_BATCH
    assert await peer.error_code([request("ping")] * (MESSAGES_PER_BATCH + 1)) == -32600
    assert await peer.error_code([]) == -32600


async def test_later_revisions_have_no_batches(peer):
    await peer.start("2025-06-18")
    assert await peer.error_code([create("Ada")]) == -32600
    assert tool_result(await peer.ask(call("read_graph")))["totalEntities"] == 0


@pytest.mark.parametrize("revision", ["2025-11-25", MODERN])
async def test_a_cancelled_call_is_stopped_and_never_answered(peer, service, revision):
    await peer.start(revision)
    await peer.send(call("read_graph", 0, rig="hold"))
    await peer.send(call("read_graph", "0", rig="hold"))
    await service.held.acquire()
    await service.held.acquire()
    await peer.send(cancel(0))
    await service.abandoned.acquire()
    service.release.set()
    assert (await peer.receive())["id"] == "0"

    await peer.send(call("read_graph", 5))
    await peer.send(cancel(5))
    await assert_silent(peer)


async def test_a_client_cannot_cancel_the_call_of_another(peer, dispatcher, service, nursery):
    other = Peer(dispatcher, nursery)
    await peer.send(modern(call("read_graph", rig="hold")))
    await other.send(cancel(1))
    service.release.set()
    assert "result" in await peer.receive()


@pytest.mark.parametrize("rig", ["bug", "bug at once"])
async def test_a_bug_fails_its_call_alone_and_is_logged_without_data(peer, caplog, rig):
    await peer.start("2025-03-26")
    secret = "my " + "diagnosis"
    failed, served = await peer.ask([call("read_graph", rig=rig, secret=secret), create("Ada")])
    assert failed["error"]["code"] == -32603
    assert "result" in served
    assert "KeyError" in caplog.text
    assert "peer.py" in caplog.text
    assert secret not in caplog.text + failed["error"]["message"]


async def test_intake_pauses_while_too_many_calls_are_in_flight(peer, service, nursery):
    await peer.start(MODERN)
    taken = []

    async def flood():
        for id in range(2 * CALLS_IN_FLIGHT):
            taken.append(id)
            await peer.send(call("open_nodes", id, names=["Ada"], rig="hold"))

    nursery.start_soon(flood)
    for _ in range(CALLS_IN_FLIGHT):
        await service.held.acquire()
    await wait_all_tasks_blocked()
    assert len(taken) == CALLS_IN_FLIGHT
    service.release.set()
    ids = [(await peer.receive())["id"] for _ in range(2 * CALLS_IN_FLIGHT)]
    assert sorted(ids) == taken


async def test_only_subscribers_of_what_changed_hear_of_it(peer, dispatcher, nursery):
    writer, leaver, listener = (Peer(dispatcher, nursery) for _ in range(3))
    for client in peer, writer, leaver:
        await client.start("2025-11-25")
    await listener.start(MODERN)
    for uri in "test://anything", "memory://entities/Bob", ADA:
        await peer.ask(request("resources/subscribe", uri=uri))
    await leaver.send(request("resources/subscribe", uri=ADA))
    await leaver.ask(request("resources/unsubscribe", uri=ADA))
    await leaver.receive()
    await listener.ask(listen(ADA, id=7))
    await listener.send(cancel(7))

    for fact in "first", "second":
        await writer.ask(create("Ada", fact))
        assert (await peer.receive())["params"] == {"uri": ADA}
    for client in peer, writer, leaver, listener:
        await assert_silent(client)


async def test_a_change_is_still_told_after_the_memory_was_unreadable(peer, service, monkeypatch):
    monkeypatch.setattr("mms.protocol.subscriptions._LONGEST_REST", 0.01)
    await peer.start(MODERN)
    await peer.ask(listen(ADA, id=7))
    failed = trio.Event()

    async def unreadable(uri):
        failed.set()
        raise StorageError("The memory is locked.")

    service.fingerprint = unreadable
    await peer.ask(create("Ada"))
    await failed.wait()
    assert (await peer.ask(listen("test://new", id=8)))["error"]["code"] == -32603
    del service.fingerprint
    assert (await peer.receive())["params"]["uri"] == ADA


async def test_unread_updates_do_not_pile_up(dispatcher, peer):
    unread, witness = Subscriber(dispatcher.watcher), Subscriber(dispatcher.watcher)
    for subscriber in unread, witness:
        subscriber.subscribe([ADA])
    await dispatcher.watcher.settle([ADA])
    for fact in "first", "second", "third":
        await peer.ask(modern(create("Ada", fact)))
        assert await anext(witness) == ADA
    assert await anext(unread) == ADA
    with trio.move_on_after(0.01) as waited:
        await anext(unread)
    assert waited.cancelled_caught


async def test_subscriptions_are_bounded(peer):
    uris = [f"test://{number}" for number in range(URIS_PER_SUBSCRIBER + 1)]
    assert await peer.error_code(listen(*uris)) == -32602
    assert await peer.error_code(listen("x" * (URI_CHARACTERS + 1))) == -32602
    assert "method" in await peer.ask(listen("x" * URI_CHARACTERS, *uris[2:]))
    for id in range(2, LISTENS_PER_SESSION + 1):
        assert (await peer.ask(listen(id=id)))["params"]["notifications"] == {}
    assert await peer.error_code(listen(id=0)) == -32602
