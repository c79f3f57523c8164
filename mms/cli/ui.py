"""`mms ui`: serve the page on loopback, and open it."""

import secrets
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlencode, urlsplit

import trio

from mms.auth.bearer import fixed_token, require_bearer
from mms.auth.launch_link import TICKET_PATH, redeem_ticket
from mms.cli.arguments import command, switch
from mms.cli.http import serve_page
from mms.cli.memory import memory_options, open_service
from mms.cli.relay import relay
from mms.cli.remote import Server
from mms.cli.serving import stop_on_signal
from mms.cli.settings import REMOTE, SEMANTIC, Settings
from mms.cli.terminal import remark
from mms.graph.settings import HISTORY_DAYS
from mms.protocol.asgi import App
from mms.protocol.dispatcher import open_dispatcher
from mms.store.open import read_memory
from mms.store.paths import locate
from mms.transports.events import Streams
from mms.transports.page import serve_files
from mms.transports.streamable import StreamableHttp

# The default suits a model's context; a browser is better served by fewer, larger pages.
_REPLY_BYTES = 200_000


@command(
    "mms ui --space work",
    "read_only",
    *SEMANTIC,
    "history_days",
    *REMOTE,
    browser=switch("only print the page's address; open no browser", default=True),
)
def ui(settings: Settings, browser: bool) -> None:
    trio.run(_serve, settings.replace(max_reply_bytes=_REPLY_BYTES), browser)


async def _serve(settings: Settings, browser: bool) -> None:
    token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    link = _link(settings, token)

    async with (
        stop_on_signal() as stop,
        _open_mcp(settings, stop) as mcp,
        trio.open_nursery() as nursery,
    ):
        app = serve_files(redeem_ticket(require_bearer(mcp, fixed_token(token)), ticket, link))
        url = await nursery.start(serve_page, app, stop)
        print(url + link, flush=True)
        remark("Keep this link to yourself: it opens your memory. Press Ctrl-C to stop.")
        if browser:
            # Some browsers don't return until they are closed.
            address = f"{url}{TICKET_PATH}?{ticket}"
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()


@asynccontextmanager
async def _open_mcp(settings: Settings, stop: trio.Event) -> AsyncIterator[App]:
    """No use is counted: looking around should not change what an assistant finds first."""
    if settings.url:
        server = Server(settings, count_uses=False)
        # A wrong URL or token is better told here than in the browser.
        await trio.to_thread.run_sync(server.ask, "server/discover", {}, "mms ui")
        yield relay(server)
        return
    async with (
        open_service(settings, create=False, count_uses=False) as service,
        open_dispatcher(service) as dispatcher,
    ):
        yield StreamableHttp(dispatcher, Streams(settings.http_heartbeat, stop), "/mcp")


def _keeps_history(settings: Settings) -> bool:
    if settings.url or settings.history_days == 0:
        return settings.history_days != 0
    with read_memory(memory_options(settings)) as db:
        return HISTORY_DAYS.get(db) > 0


def _link(settings: Settings, token: str) -> str:
    """What the page needs to know is in the fragment, which browsers never send anywhere."""
    launch = {"token": token}
    if settings.url:
        launch["name"] = urlsplit(settings.url).netloc
    elif (name := locate(memory_options(settings)).path.stem) != "memory":
        launch["name"] = name
    if not _keeps_history(settings):
        launch["undo"] = "no"
    return f"/#{urlencode(launch, errors='replace')}"
