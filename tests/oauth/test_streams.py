"""An open stream lasts no longer than the right to open it."""

from contextlib import asynccontextmanager, closing

import httpx2
import pytest
import trio

from tests.oauth.flows import PASSWORD, USER, Flows, bearer
from tests.protocol.conftest import service as service
from tests.protocol.messages import ADA, create, initialize, listen, request
from tests.support.files import connect
from tests.transports.servers import mirrored, serving

RECHECK_SECONDS = 0.02


@pytest.fixture
def signed_in(service, store, monkeypatch):
    monkeypatch.setattr("mms.transports.events.RECHECK_SECONDS", RECHECK_SECONDS)
    oauth = {"oauth_user": USER, "oauth_pass": PASSWORD, "oauth_store": str(store)}

    @asynccontextmanager
    async def start(**settings):
        async with (
            serving(service, http_heartbeat=0, **oauth, **settings) as http,
            httpx2.AsyncClient(base_url=http.origin, verify=False, trust_env=False) as browser,
        ):
            flows = Flows(browser)
            client = await flows.register()
            yield http, flows, client, await flows.sign_in(client)

    return start


def expire_access_tokens(store):
    with closing(connect(store)) as db, db:
        db.execute("UPDATE mms_oauth_access_token SET expires_at = 0")


@pytest.mark.parametrize("revoked", ["access_token", "refresh_token"])
async def test_revoking_ends_a_listen_and_spares_other_logins(signed_in, revoked):
    async with signed_in() as (http, flows, client, tokens):
        own, other = bearer(tokens["access_token"]), await flows.sign_in(client)
        other = bearer(other["access_token"])
        async with (
            http.events(own | mirrored(listen(ADA)), listen(ADA)) as ended,
            http.events(other | mirrored(listen(ADA)), listen(ADA)) as spared,
        ):
            await ended.message(), await spared.message()
            await flows.post_as(client, "/revoke", token=tokens[revoked])
            assert await ended.text() == ""
            await http.post(create("Ada"), await http.session(headers=other))
            assert (await spared.message())["params"]["uri"] == ADA


async def test_a_stream_ends_with_its_token_and_the_next_misses_nothing(signed_in, store):
    async with signed_in() as (http, flows, client, tokens):
        session = await http.session(headers=bearer(tokens["access_token"]))
        await http.post(request("resources/subscribe", uri=ADA), session)
        async with http.events(session) as events:
            expire_access_tokens(store)
            assert await events.text() == ""
        session |= bearer((await flows.refresh(client, tokens))["access_token"])
        await http.post(create("Ada"), session)
        async with http.events(session) as events:
            assert (await events.message())["params"]["uri"] == ADA


async def test_an_sse_session_outlasts_a_token_but_not_its_login(signed_in, store):
    async with (
        signed_in(transport="sse") as (http, flows, client, tokens),
        http.events(bearer(tokens["access_token"])) as events,
    ):
        url = http.origin + (await events.text()).rpartition(" ")[2]
        expire_access_tokens(store)
        await trio.sleep(3 * RECHECK_SECONDS)
        tokens = await flows.refresh(client, tokens)
        await http.post(initialize(), bearer(tokens["access_token"]), url)
        assert "result" in await events.message()
        await flows.post_as(client, "/revoke", token=tokens["refresh_token"])
        assert await events.text() == ""


async def test_an_sse_client_is_told_to_post_under_the_issuers_path(signed_in):
    issuer = "http://localhost/memory/"
    async with (
        signed_in(transport="sse", oauth_issuer=issuer) as (http, _, _, tokens),
        http.events(bearer(tokens["access_token"])) as events,
    ):
        assert "data: /memory/message?sessionId=" in await events.text()
