"""The steps that a client and the owner's browser take, over any httpx2 client."""

import base64
import hashlib
import re
import secrets
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import httpx2

USER = "ada"
PASSWORD = "correct horse battery stäple"
CALLBACK = "https://client.example/callback"
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:-1]


def present(**parameters):
    return {name: value for name, value in parameters.items() if value is not None}


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def ticket_of(page):
    return re.search(r'name="ticket" value="([^"]+)"', page.text)[1]


def refusal(response):
    return response.status_code, response.json()["error"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def authorization(client, **changes):
    """The parameters of a good request to /authorize. A change to None leaves one out."""
    good = {
        "response_type": "code",
        "client_id": client["client_id"],
        "redirect_uri": client["redirect_uris"][0],
        "code_challenge": CHALLENGE,
        "code_challenge_method": "S256",
        "state": secrets.token_hex(4),
    }
    return present(**good | changes)


@dataclass
class Flows:
    http: httpx2.AsyncClient

    async def try_register(self, **metadata):
        return await self.http.post("/register", json={"redirect_uris": [CALLBACK]} | metadata)

    async def register(self, **metadata):
        response = await self.try_register(**metadata)
        assert response.status_code == 201, response.text
        return response.json()

    async def open_form(self, client, **changes):
        return await self.http.get("/authorize", params=authorization(client, **changes))

    async def submit(self, page, headers=None, **changes):
        fields = {"ticket": ticket_of(page), "username": USER, "password": PASSWORD} | changes
        return await self.http.post(page.url, data=fields, headers=headers)

    async def code(self, client, **changes):
        response = await self.submit(await self.open_form(client, **changes))
        assert response.status_code == 303, response.text
        return query_of(response.headers["location"])["code"]

    async def post_as(self, client, path, headers=None, **fields):
        own = {"client_id": client["client_id"], "client_secret": client.get("client_secret")}
        return await self.http.post(path, data=present(**own | fields), headers=headers)

    async def exchange(self, client, code, **changes):
        good = {"redirect_uri": client["redirect_uris"][0], "code_verifier": VERIFIER}
        return await self.post_as(
            client, "/token", grant_type="authorization_code", code=code, **good | changes
        )

    async def sign_in(self, client, **changes):
        response = await self.exchange(client, await self.code(client, **changes))
        assert response.status_code == 200, response.text
        return response.json()

    async def try_refresh(self, client, tokens, **extra):
        token = tokens["refresh_token"]
        return await self.post_as(
            client, "/token", grant_type="refresh_token", refresh_token=token, **extra
        )

    async def refresh(self, client, tokens, **extra):
        response = await self.try_refresh(client, tokens, **extra)
        assert response.status_code == 200, response.text
        return response.json()
