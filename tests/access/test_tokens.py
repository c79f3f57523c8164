"""`mms access` beside a running server."""

import shutil
import sys
from contextlib import asynccontextmanager
from functools import partial

import httpx2
import pytest
import trio

from mms.cli.memory import open_service
from mms.cli.settings import Settings
from mms.errors import InvalidRequest, NotFound, UsageError
from tests.oauth.flows import PASSWORD, USER, Flows, bearer
from tests.protocol.messages import (
    ADA,
    call,
    create,
    initialize,
    listen,
    modern,
    request,
    tool_result,
)
from tests.protocol.peer import Rigged
from tests.transports.servers import mirrored, serving

OAUTH = {"oauth_user": USER, "oauth_pass": PASSWORD}


@pytest.fixture(autouse=True)
def quick_rechecks(monkeypatch):
    monkeypatch.setattr("mms.transports.events.RECHECK_SECONDS", 0.02)


async def ask(http, token, message):
    return await http.post(modern(message), mirrored(message) | (bearer(token) if token else {}))


async def status(http, token=None):
    return (await ask(http, token, call("read_graph"))).status_code


async def sign_in(http, name, **fields):
    async with httpx2.AsyncClient(base_url=http.origin, verify=False, trust_env=False) as browser:
        flows = Flows(browser)
        client = await flows.register(client_name=name)
        redirect = await flows.submit(await flows.open_form(client), **fields)
        code = httpx2.URL(redirect.headers["location"]).params["code"]
        return (await flows.exchange(client, code)).json()["access_token"]


@asynccontextmanager
async def serving_file(path, storage=None, **flags):
    async with (
        open_service(Settings(memory=str(path), storage=storage)) as service,
        serving(Rigged(service, str(path)), storage=storage, **flags) as http,
    ):
        await status(http)  # by its answer, the memory exists
        yield http


def test_a_token_is_printed_alone_and_stored_only_as_a_hash(access, tmp_path):
    token = access("add", "Ada's", "laptop")
    assert token.startswith("mms_")
    assert token.split() == [token]
    stored = tmp_path / "memory.db.tokens"
    assert token.removeprefix("mms_").encode() not in stored.read_bytes()
    assert sys.platform == "win32" or stored.stat().st_mode & 0o777 == 0o600
    heading, row = access().splitlines()
    assert heading.split("  ")[0] == "NAME"
    assert row.startswith("Ada's laptop  token  -        read-write  2")
    assert row.endswith("never")


def test_mistakes_are_explained_and_listing_makes_no_file(access, tmp_path):
    assert access("--json") == []
    with pytest.raises(NotFound):
        access("revoke", "laptop")
    assert list(tmp_path.iterdir()) == []
    access("add", "laptop")
    with pytest.raises(InvalidRequest, match="already"):
        access("add", "Laptop")
    with pytest.raises(NotFound, match="laptop"):
        access("revoke", "lapto")
    for words in ["add"], ["add", "a\nb"], ["add", "x" * 41], ["remove", "laptop"], ["--read-only"]:
        with pytest.raises(UsageError):
            access(*words)
    assert len(access("--json")) == 1


@pytest.mark.parametrize("beside", [{}, {"auth_bearer": "fixed"}, OAUTH])
async def test_a_token_works_until_it_is_revoked_streams_included(service, access, beside):
    async with serving(service, http_heartbeat=0, **beside) as http:
        ada, bob = [await trio.to_thread.run_sync(access, "add", name) for name in ("ada", "bob")]
        assert [await status(http, it) for it in (ada, ada + "x", None)] == [200, 401, 401]
        assert await status(http, "fixed") == (200 if "auth_bearer" in beside else 401)
        session = await http.session(headers=bearer(ada))
        assert (await http.post(request("ping"), session | bearer(bob))).status_code == 404
        async with (
            http.events(session) as legacy,
            http.events(bearer(ada) | mirrored(listen(ADA)), listen(ADA)) as ended,
            http.events(bearer(bob) | mirrored(listen(ADA)), listen(ADA)) as spared,
        ):
            await ended.message(), await spared.message()
            assert access("revoke", "ADA") == 'Revoked 1 token named "ADA".'
            await ask(http, bob, create("Ada"))
            assert (await spared.message())["params"]["uri"] == ADA
            assert (await ended.text(), await legacy.text()) == ("", "")
        assert await status(http, ada) == 401
        access("revoke", "bob")
        assert [await status(http, it) for it in (bob, None)] == [401, 401]


async def test_nothing_more_is_sent_to_a_revoked_sse_session(service, access, monkeypatch):
    monkeypatch.setattr("mms.transports.events.RECHECK_SECONDS", 1000)
    token = await trio.to_thread.run_sync(access, "add", "ada")
    async with serving(service, transport="sse") as http, http.events(bearer(token)) as events:
        url = http.origin + (await events.text()).rpartition(" ")[2]
        await http.post(modern(call("read_graph", rig="hold")), bearer(token), url)
        await service.held.acquire()
        access("revoke", "ada")
        service.release.set()
        assert await events.text() == ""


async def test_the_first_token_shuts_out_those_already_connected(service, access):
    async with serving(service, http_heartbeat=0) as http:
        session = await http.session()
        async with http.events(session) as events:
            token = await trio.to_thread.run_sync(access, "add", "ada")
            assert await events.text() == ""
        assert (await http.post(request("ping"), session)).status_code == 401
        proxied = bearer(token) | {"Host": "memory.example"}
        assert (await http.post(initialize(), proxied)).status_code == 200


@pytest.mark.parametrize("kind", ["token", "login"])
async def test_a_read_only_caller_is_not_offered_or_allowed_writes(service, access, kind):
    async with serving(service, **OAUTH) as http:
        writer = await trio.to_thread.run_sync(access, "add", "writer")
        if kind == "token":
            reader = await trio.to_thread.run_sync(access, "add", "reader", "--read-only")
        else:
            reader = await sign_in(http, "reader", rights="read")
        await ask(http, writer, create("Ada"))
        everything, offered = [
            (await ask(http, who, request("tools/list"))).json()["result"]["tools"]
            for who in (writer, reader)
        ]
        assert offered == [it for it in everything if it["annotations"]["readOnlyHint"]]
        session = await http.session("2025-03-26", bearer(reader))
        for tool in (it["name"] for it in everything if it not in offered):
            assert "read-only" in (await ask(http, reader, call(tool))).json()["error"]["message"]
        assert "error" in (await http.post([create("Bob")], session)).json()[0]
        opened = tool_result((await http.post(call("open_nodes", names=["Ada"]), session)).json())
        assert (len(opened["entities"]), service.uses.unsaved) == (1, {})
        assert [grant["readOnly"] for grant in access("--json")] == [False, True]


async def test_history_and_the_list_name_each_token_and_login(service, access):
    async with serving(service, **OAUTH) as http:
        token = await trio.to_thread.run_sync(access, "add", "ada")
        logins = [await sign_in(http, name) for name in ("Claude", "Claude", "")]
        for number, who in enumerate([token, logins[0], logins[2]]):
            hello = initialize(clientInfo={"name": "claude-code", "version": "1"})
            id = (await http.post(hello, bearer(who))).headers["mcp-session-id"]
            await http.post(create(f"Entity {number}"), bearer(who) | {"Mcp-Session-Id": id})
        changes = tool_result((await ask(http, token, call("read_history"))).json())["changes"]
        assert [change["client"] for change in changes] == [
            f"{name} (claude-code)" for name in ("client.example", "Claude", "ada")
        ]
        while not all(grant["lastUsedAt"] for grant in access("--json")):
            await trio.sleep(0.01)
        assert [(it["name"], it["kind"], it["sentTo"]) for it in access("--json")] == [
            ("ada", "token", None),
            *((name, "login", "client.example") for name in ("Claude", "Claude", "client.example")),
        ]

        async with http.events(await http.session(headers=bearer(logins[1]))) as events:
            assert access("revoke", "claude") == 'Revoked 2 logins named "claude".'
            assert await events.text() == ""
        assert [await status(http, who) for who in (*logins, token)] == [401, 401, 200, 200]


async def test_a_damaged_or_lost_file_of_tokens_lets_nobody_in(service, access, tmp_path):
    token = await trio.to_thread.run_sync(access, "add", "ada")
    async with serving(service) as http:
        (tmp_path / "memory.db.tokens").write_text("not a database")
        assert [await status(http, token), await status(http)] == [503, 401]
        (tmp_path / "memory.db.tokens").unlink()
        assert [await status(http, token), await status(http)] == [401, 401]
        assert await status(http, await trio.to_thread.run_sync(access, "add", "ada")) == 200


async def test_no_restore_move_or_lost_file_opens_a_database(mms, access, tmp_path):
    run = partial(trio.to_thread.run_sync, mms)
    memory, old, new = (tmp_path / f"{name}.db" for name in ("memory", "old", "new"))
    async with serving_file(memory) as http:
        await ask(http, None, create("Ada"))
    await run("backup", old, "-m", memory)
    token = access("add", "ada")
    await run("backup", new, "-m", memory)
    access("revoke", "ada")

    await run("restore", new, "-m", memory)
    async with serving_file(memory, allow_unauthenticated=True) as http:
        assert [await status(http, token), await status(http)] == [401, 401]

    await run("restore", old, "-m", memory)
    (tmp_path / "memory.db.tokens").unlink()
    async with serving_file(memory) as http:
        assert await status(http) == 401

    for copied, expected in (new, 401), (old, 200):
        async with serving_file(shutil.copy(copied, tmp_path / f"moved-{copied.name}")) as http:
            assert await status(http) == expected


@pytest.mark.parametrize("flags", [["--storage", "jsonl"], []])
async def test_git_clean_does_not_open_a_live_jsonl_file(mms, tmp_path, flags):
    memory = tmp_path / "memory.jsonl"
    line = '{"type":"entity","name":"Ada","entityType":"person","observations":[]}\n'
    memory.write_text(line)
    token = mms("access", "add", "ada", "-m", memory, *flags).strip()
    assert (memory.read_text(), (tmp_path / "memory.db").exists()) == (line, False)
    async with serving_file(memory, "jsonl") as http:
        assert [await status(http, token), await status(http)] == [200, 401]
    for path in set(tmp_path.iterdir()) - {memory}:
        path.unlink()
    async with serving_file(memory, "jsonl") as http:
        assert await status(http) == 401
