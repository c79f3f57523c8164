"""Handing the page's token to a browser without putting it on a command line.

Other users can read a process's arguments. So the browser is started on a ticket, which is
redirected to the real link once, and never for another user's connection.
"""

import hmac
import os
import sys
from pathlib import Path

from mms.protocol.asgi import App, Receive, Refusal, Scope, Send, reply

TICKET_PATH = "/open"


def redeem_ticket(app: App, ticket: str, link: str) -> App:
    """Redirect the first request for `/open?TICKET` to `link`, and any other to the bare page."""
    is_spent = False

    async def redeemed(scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal is_spent
        if scope["path"] != TICKET_PATH:
            return await app(scope, receive, send)
        if _is_from_another_user(scope):
            raise Refusal(403, "This page belongs to another user.")
        location = "/"
        if not is_spent and hmac.compare_digest(scope["query_string"], ticket.encode()):
            location, is_spent = link, True
        headers = [("location", location), ("cache-control", "no-store")]
        return await reply(send, 303, headers=headers)

    return redeemed


def _is_from_another_user(scope: Scope) -> bool:
    """Linux only: /proc there shows others the browser's arguments, and us a socket's owner."""
    if sys.platform == "linux":
        ports = [f"{scope[end][1]:04X}" for end in ("client", "server")]
        for table in Path("/proc/net").glob("tcp*"):
            for line in table.read_text().splitlines()[1:]:
                _, local, remote, _, _, _, _, user, *_ = line.split()
                # Root can read the memory anyway, and relays Windows' browsers under WSL.
                if [local[-4:], remote[-4:]] == ports and int(user) not in (0, os.getuid()):
                    return True
    return False
