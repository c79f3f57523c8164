"""`mms ui`: serve the page on loopback, and open it."""

import secrets
import threading
import webbrowser
from urllib.parse import urlencode

import trio

from mms.auth.ticket import TICKET_PATH, redeem_ticket
from mms.cli.arguments import command, switch
from mms.cli.http import serve_page
from mms.cli.memory import memory_options, open_service
from mms.cli.serving import stop_on_signal
from mms.cli.settings import SEMANTIC, Settings
from mms.cli.terminal import remark
from mms.protocol.asgi import App
from mms.store.paths import locate
from mms.transports.page import serve_files

# The default suits a model's context; a browser is better served by fewer, larger pages.
_REPLY_BYTES = 200_000


@command(
    "mms ui --space work",
    "read_only",
    *SEMANTIC,
    "history_days",
    browser=switch("only print the page's address; open no browser", default=True),
)
def ui(settings: Settings, browser: bool) -> None:
    trio.run(_serve, settings.replace(max_reply_bytes=_REPLY_BYTES), browser)


async def _serve(settings: Settings, browser: bool) -> None:
    token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    link = _link(settings, token)

    def wrap(mcp: App) -> App:
        return serve_files(redeem_ticket(mcp, ticket, link))

    async with (
        stop_on_signal() as stop,
        # A person looking around should not change what the assistant's searches rank first.
        open_service(settings, create=False, count_uses=False) as service,
        trio.open_nursery() as nursery,
    ):
        url = await nursery.start(serve_page, service, token, wrap, stop)
        print(url + link, flush=True)
        remark("Keep this link to yourself: it opens your memory. Press Ctrl-C to stop.")
        if browser:
            # Some browsers don't return until they are closed.
            address = f"{url}{TICKET_PATH}?{ticket}"
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()


def _link(settings: Settings, token: str) -> str:
    """What the page needs to know is in the fragment, which browsers never send anywhere."""
    launch = {"token": token}
    if (name := locate(memory_options(settings)).path.stem) != "memory":
        launch["name"] = name
    if settings.history_days == 0:
        launch["undo"] = "no"
    return f"/#{urlencode(launch, errors='replace')}"
