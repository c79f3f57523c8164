"""What `mms ui --url` puts between the page and a server."""

from contextlib import asynccontextmanager

import trio

from mms.cli.http import serve_page
from mms.cli.relay import relay
from mms.cli.remote import Server
from mms.cli.settings import Settings
from tests.oauth.flows import bearer
from tests.protocol.messages import ADA, call, create, listen, modern, tool_result
from tests.transports.servers import Http, mirrored, serving


@asynccontextmanager
async def relaying(upstream, token):
    stop = trio.Event()
    server = Server(Settings(url=upstream.url, auth_bearer=token), count_uses=False)
    async with trio.open_nursery() as nursery:
        url = await nursery.start(serve_page, relay(server), 0, stop)
        yield Http(upstream.client, f"{url}/mcp", stop)
        stop.set()


async def ask(page, message):
    return await page.post(modern(message), mirrored(message) | bearer("the page's own"))


async def test_calls_and_streams_pass_under_the_servers_token_and_count_no_use(service):
    async with (
        serving(service, auth_bearer="token") as upstream,
        relaying(upstream, "token") as page,
    ):
        async with page.events(mirrored(listen(ADA)), listen(ADA)) as events:
            await events.message()
            await ask(page, create("Ada"))
            assert (await events.message())["params"]["uri"] == ADA
        opened = tool_result((await ask(page, call("open_nodes", names=["Ada"]))).json())
        assert (opened["entities"][0]["name"], service.uses.unsaved) == ("Ada", {})


async def test_a_refusal_reaches_the_page_as_one_line(service):
    async with serving(service, auth_bearer="token") as upstream, relaying(upstream, "old") as page:
        refused = await ask(page, call("read_graph"))
    assert (refused.status_code, "refused the token" in refused.text) == (502, True)
