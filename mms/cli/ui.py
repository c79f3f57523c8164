"""`mms ui`: serve the page on loopback, and open it."""

import secrets
import shlex
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import urlsplit

import trio

from mms.auth.bearer import fixed_token, require_bearer
from mms.auth.launch_link import TICKET_PATH, redeem_ticket
from mms.cli.arguments import command, flag, switch
from mms.cli.http import serve_page
from mms.cli.memory import memory_name, memory_options, open_service
from mms.cli.relay import relay
from mms.cli.remote import Server
from mms.cli.serving import stop_on_signal
from mms.cli.settings import REMOTE, SEMANTIC, Settings
from mms.cli.terminal import remark
from mms.cli.values import whole_number
from mms.protocol.asgi import App, Receive, Refusal, Scope, Send
from mms.protocol.dispatcher import open_dispatcher
from mms.store.paths import locate
from mms.transports.events import Streams
from mms.transports.page import serve_files, tell_of_launch
from mms.transports.streamable import StreamableHttp
from mms.wording import without_surrogates

# The default suits a model's context; a browser is better served by fewer, larger pages.
_REPLY_BYTES = 200_000
_POLL_SECONDS = 0.25


@command(
    "mms ui --space work",
    "read_only",
    *SEMANTIC,
    "history_days",
    *REMOTE,
    port=flag(
        "PORT",
        "with mms ui: the page's port (default: a free one)",
        whole_number(0, 65_535),
        default=0,
        short="p",
    ),
    browser=switch("only print the page's address; open no browser", default=True),
)
def ui(settings: Settings, port: int, browser: bool) -> None:
    trio.run(_serve, settings.replace(max_reply_bytes=_REPLY_BYTES), port, browser)


async def _serve(settings: Settings, port: int, browser: bool) -> None:
    token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    link = f"/#token={token}"  # browsers never send the fragment anywhere

    async with (
        stop_on_signal() as stop,
        _open_once_made(settings, stop) as mcp,
        trio.open_nursery() as nursery,
    ):
        app = serve_files(redeem_ticket(require_bearer(mcp, fixed_token(token)), ticket, link))
        url = await nursery.start(serve_page, app, port, stop)
        print(url + link, flush=True)
        remark("Keep this link to yourself: it opens your memory. Press Ctrl-C to stop.")
        if browser:
            # Some browsers don't return until they are closed.
            address = f"{url}{TICKET_PATH}?{ticket}"
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()


@asynccontextmanager
async def _open_once_made(settings: Settings, stop: trio.Event) -> AsyncIterator[App]:
    """A missing memory is waited for and not made, since its path may be a slip of the finger."""
    if not _is_missing(settings):
        async with _open_mcp(settings, stop) as mcp:
            yield mcp
        return
    remark(f"There is no memory at {memory_name(settings)} yet. The page says how to start one.")
    opened: App | None = None
    is_over = trio.Event()

    async def open_when_made() -> None:
        nonlocal opened
        while _is_missing(settings):
            if is_over.is_set():
                return
            await trio.sleep(_POLL_SECONDS)
        async with _open_mcp(settings, stop) as opened:
            await is_over.wait()

    async def refuse(scope: Scope, receive: Receive, send: Send) -> None:
        raise Refusal(404, "There is no memory yet.")

    meanwhile = tell_of_launch(refuse, _launch(settings, is_missing=True))

    async def once_open(scope: Scope, receive: Receive, send: Send) -> None:
        await (opened or meanwhile)(scope, receive, send)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(open_when_made)
        yield once_open
        is_over.set()


@asynccontextmanager
async def _open_mcp(settings: Settings, stop: trio.Event) -> AsyncIterator[App]:
    """No use is counted: looking around should not change what an assistant finds first."""
    if settings.url:
        server = Server(settings, count_uses=False)
        # A wrong URL or token is better told here than in the browser.
        await trio.to_thread.run_sync(server.ask, "server/discover", {}, "mms ui")
        yield tell_of_launch(relay(server), _launch(settings))
        return
    async with (
        open_service(settings, create=False, count_uses=False) as service,
        open_dispatcher(service) as dispatcher,
    ):
        mcp = StreamableHttp(dispatcher, Streams(settings.http_heartbeat, stop), "/mcp")
        yield tell_of_launch(mcp, _launch(settings))


def _is_missing(settings: Settings) -> bool:
    return not (settings.url or locate(memory_options(settings)).holds_memory())


def _launch(settings: Settings, *, is_missing: bool = False) -> dict[str, object]:
    """What the page needs that no tool tells. `flags` lead a command to the same memory."""
    path = memory_name(settings)
    flags = []
    if settings.url:
        flags = ["--url", settings.url]
    elif settings.space:
        flags = ["--space", settings.space]
    elif settings.memory:
        flags = ["--memory", path]
    name = urlsplit(path).netloc if settings.url else Path(path).stem
    return {
        "name": "" if name == "memory" else without_surrogates(name),
        "flags": without_surrogates(shlex.join(flags)),
        "isMissing": is_missing,
    }
