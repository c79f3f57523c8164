"""The OAuth wrapper in this process, on a real store, with a clock that tests move by hand."""

from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, replace
from pathlib import Path

import httpx2

from mms.auth.oauth.app import open_oauth
from mms.auth.oauth.settings import OAuthSettings
from mms.cli.settings import Settings
from mms.protocol.asgi import TEXT, reply
from mms.transports.exchange import complete_exchanges
from tests.oauth.flows import PASSWORD, USER, Flows, bearer
from tests.support.files import connect

ISSUER = "https://memory.example"
SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
GRACE = 75 * MINUTE


@dataclass
class HandClock:
    now: int = 1_800_000_000_000

    def __call__(self):
        return self.now


@dataclass
class Site(Flows):
    clock: HandClock
    store: Path

    async def login_of(self, tokens):
        """The login that the app behind OAuth is told of, or None if the token is refused."""
        response = await self.http.post("/mcp", headers=bearer(tokens["access_token"]))
        assert response.status_code in (200, 401)
        return response.text if response.status_code == 200 else None

    def count(self, rows):
        with closing(connect(self.store)) as db:
            return db.execute(f"SELECT count(*) FROM mms_oauth_{rows}").fetchone()[0]


async def tell_login(scope, receive, send):
    await reply(send, 200, b"%d" % scope["login"].id, TEXT)


@asynccontextmanager
async def open_site(store, clock=None, *, url=ISSUER, peer="127.0.0.1", **changes):
    clock = clock or HandClock()
    grace = Settings().oauth_refresh_replay_grace
    settings = replace(OAuthSettings(USER, PASSWORD, store, "", grace), **changes)
    async with open_oauth(tell_login, settings, clock=clock) as app:
        transport = httpx2.ASGITransport(complete_exchanges(app), client=(peer, 50_000))
        async with httpx2.AsyncClient(transport=transport, base_url=url) as http:
            yield Site(http, clock, store)
