"""No value of any one parameter makes the server fail."""

import json

from tests.oauth.flows import CALLBACK, authorization
from tests.oauth.site import SECOND

ODD_TEXTS = [" ", "\0", "\r\nX: y", '"\\', "東京", "%", "{0}", "a" * 43 + "\n", "http://[", "1.2.3"]
ODD_JSON = [*ODD_TEXTS, "\ud800", "a:\ud800", "a://[x]", "https://[:]", None, 1.5, True, [], {}]
TOKEN_FIELDS = ["client_id", "client_secret", "resource", "scope"]


async def test_odd_parameters(site, client):
    page, tokens = await site.open_form(client), await site.sign_in(client)
    for text in ODD_TEXTS:
        site.clock.now += 60 * SECOND
        code = await site.code(client)
        responses = [
            await site.exchange(client, text),
            await site.try_refresh(client, {"refresh_token": text}),
            await site.post_as(client, "/revoke", token=text, token_type_hint=text),
        ]
        for name in [*authorization(client), "scope", "resource", "prompt", "response_mode"]:
            query = authorization(client, **{name: text})
            responses.append(await site.http.get("/authorize", params=query))
        for name in ("ticket", "username", "password", "decision"):
            responses.append(await site.submit(page, **{name: text}))
        for name in ("code_verifier", "redirect_uri", *TOKEN_FIELDS):
            responses.append(await site.exchange(client, code, **{name: text}))
        for name in TOKEN_FIELDS:
            responses.append(await site.try_refresh(client, tokens, **{name: text}))
        assert {response.status_code for response in responses} <= {200, 303, 400, 401, 403}, text


async def test_odd_registrations(site):
    for value in ODD_JSON:
        site.clock.now += 60 * SECOND
        for name in ("redirect_uris", "client_name", "token_endpoint_auth_method"):
            for odd in (value, [value]):
                body = json.dumps({"redirect_uris": [CALLBACK], name: odd})
                response = await site.http.post("/register", content=body)
                assert response.status_code in (201, 400), body
                if response.status_code == 201:
                    assert (await site.open_form(response.json())).status_code == 200, body
