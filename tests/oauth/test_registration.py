import json

import pytest

from mms.auth.oauth import records
from mms.auth.oauth.urls import is_allowed_redirect, redirect_matches
from tests.oauth.flows import CALLBACK, query_of, refusal
from tests.oauth.site import ISSUER, MINUTE, SECOND

# What each client registers, a URI that it may come with later, and its other parameters.
REAL_CLIENTS = {
    "Claude": (
        {
            "redirect_uris": ["https://claude.ai/api/mcp/auth_callback"],
            "token_endpoint_auth_method": "client_secret_post",
        },
        [],
        {"resource": f"{ISSUER}/mcp"},
    ),
    "Claude Code": (
        {"redirect_uris": ["http://localhost/callback"]},
        ["http://localhost:53121/callback"],
        {"resource": f"{ISSUER}/"},
    ),
    "ChatGPT": (
        {
            "redirect_uris": [
                "https://chatgpt.com/connector_platform_oauth_redirect",
                "https://chatgpt.com/connector/oauth/Ab3_x",
            ]
        },
        [],
        {"ui_locales": "en-US"},
    ),
    "Codex": (
        {"redirect_uris": ["http://127.0.0.1:41001/callback/Zk9"]},
        ["http://127.0.0.1:41777/callback/Zk9"],
        {"scope": "mcp offline_access", "resource": f"{ISSUER}/mcp"},
    ),
    "Cursor": (
        {
            "redirect_uris": [
                "cursor://anysphere.cursor-mcp/oauth/callback",
                "https://www.cursor.com/agents/mcp/oauth/callback",
                "http://localhost:8787/callback",
            ]
        },
        [],
        {},
    ),
    "VS Code": (
        {
            "redirect_uris": [
                "https://vscode.dev/redirect",
                "https://insiders.vscode.dev/redirect",
                "http://127.0.0.1/",
                "http://127.0.0.1:33418/",
            ],
            "grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"],
        },
        ["http://127.0.0.1:59656/", "http://127.0.0.1:59656"],
        {},
    ),
    "mcp-remote": (
        {"redirect_uris": ["http://localhost:3334/oauth/callback"], "scope": "openid email"},
        ["http://localhost:9696/oauth/callback"],
        {"scope": "openid email profile"},
    ),
    "Python SDK": (
        {"redirect_uris": ["http://localhost:3030/callback"], "token_endpoint_auth_method": None},
        [],
        {"scope": "mcp offline_access", "prompt": "consent"},
    ),
}


@pytest.mark.parametrize("name", REAL_CLIENTS)
async def test_a_real_client_signs_in_through_each_of_its_redirects(site, name):
    metadata, later_uris, parameters = REAL_CLIENTS[name]
    client = await site.register(client_name=name, **metadata)
    for uri in metadata["redirect_uris"] + later_uris:
        redirect = await site.submit(await site.open_form(client, redirect_uri=uri, **parameters))
        location = redirect.headers["location"]
        assert location.startswith(f"{uri}?code=")
        response = await site.exchange(client, query_of(location)["code"], redirect_uri=uri)
        assert await site.login_of(await site.refresh(client, response.json()))


async def test_the_answer_says_what_was_really_granted(site):
    response = await site.try_register(
        client_name="Example",
        grant_types=["implicit"],
        response_types=["token"],
        logo_uri="javascript:alert(1)",
        client_id="mine",
        software_statement="nonsense",
    )
    assert response.headers["cache-control"] == "no-store"
    granted = response.json()
    assert granted.pop("client_id") != "mine"
    assert granted.pop("client_id_issued_at") > 0
    assert granted == {
        "client_name": "Example",
        "redirect_uris": [CALLBACK],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }


async def test_only_the_two_secret_methods_get_a_secret(site):
    for method in ("none", "private_key_jwt", None, 5, ["none"], {}):
        client = await site.register(token_endpoint_auth_method=method)
        assert client["token_endpoint_auth_method"] == "none"
        assert "client_secret" not in client
    for method in ("client_secret_post", "client_secret_basic"):
        client = await site.register(token_endpoint_auth_method=method)
        assert client["token_endpoint_auth_method"] == method
        assert client["client_secret"]
        assert client["client_secret_expires_at"] == 0


async def test_a_name_is_cut_and_loses_what_cannot_be_seen(site):
    for asked, granted in (
        ("Cl\u202eau\x00\n\x1bde\u2066\u2028\ud800 東京", "Claude 東京"),
        ("x" * 500, "x" * 100),
        ("\u200f ", None),
        (["x"], None),
    ):
        body = json.dumps({"redirect_uris": [CALLBACK], "client_name": asked})
        response = await site.http.post("/register", content=body)
        assert response.json().get("client_name") == granted


@pytest.mark.parametrize(
    "uri",
    [
        "https://a.example",
        "https://a.example:8443/x?y=1",
        "https://xn--e1afmkfd.example/",
        "http://[::1]:9/x",
        "com.example.app:/callback",
        "app:///callback",
        "https://a.example/" + "x" * 1982,
    ],
)
def test_allowed_redirects(uri):
    assert is_allowed_redirect(uri)


@pytest.mark.parametrize(
    "uri",
    [
        *(f"{scheme}://a.example/x" for scheme in ("http", "HTTP", "ftp", "ws", "wss", "file")),
        *(f"{scheme}:x" for scheme in ("javascript", "JavaScript", "data", "vbscript", "blob")),
        "about:blank",
        "java\tscript:x",
        "",
        "/callback",
        "//a.example/x",
        "https:a.example",
        "https:///a.example",
        "https://[",
        "https://a.example:99999/",
        "https://%61.example/",
        "https://a.example/#",
        "https://a.example/a b",
        "https://a.example/\n",
        "https://a.example\\@b.example/",
        "https://claude.ai@a.example/",
        "app://claude.ai@a.example/",
        "https://пример.example/",
        "http://localhost.a.example/",
        "http://127.0.0.1.a.example/",
        "https://a.example/" + "x" * 1983,
    ],
)
def test_refused_redirects(uri):
    assert not is_allowed_redirect(uri)


@pytest.mark.parametrize(
    ("asked", "registered", "matches"),
    [
        ("http://[::1]:2/cb?a=1", "http://[::1]:1/cb?a=1", True),
        ("http://localhost:2/", "http://localhost", True),
        ("http://127.0.0.1:1/cb", "http://localhost:1/cb", False),
        ("http://localhost:2/other", "http://localhost:1/cb", False),
        ("http://localhost:2/cb?a=1", "http://localhost:1/cb", False),
        ("http://localhost:2/cb#", "http://localhost:1/cb", False),
        ("http://a@localhost:2/cb", "http://localhost:1/cb", False),
        ("http://localhost:2/c\r\nb", "http://localhost:1/cb", False),
        ("https://localhost:2/cb", "https://localhost:1/cb", False),
        ("https://a.example:443/cb", "https://a.example/cb", False),
        ("https://a.example/cb/", "https://a.example/cb", False),
    ],
)
def test_only_a_loopback_port_may_differ(asked, registered, matches):
    assert redirect_matches(asked, registered) == matches


async def test_the_exchange_must_repeat_the_port(site):
    client = await site.register(redirect_uris=["http://localhost:1/cb"])
    code = await site.code(client, redirect_uri="http://localhost:2/cb")
    assert refusal(await site.exchange(client, code)) == (400, "invalid_grant")


async def test_the_redirect_may_be_left_out_only_when_there_is_one(site, client):
    code = await site.code(client, redirect_uri=None)
    assert (await site.exchange(client, code, redirect_uri=None)).status_code == 200
    with_two = await site.register(redirect_uris=[CALLBACK, CALLBACK + "2"])
    assert (await site.open_form(with_two, redirect_uri=None)).status_code == 400


async def test_a_redirect_is_added_to_and_never_rewritten(site):
    for uri, start in {"app:///cb": "?code=", "https://a.example/?x=%20&y": "&code="}.items():
        redirect = await site.submit(await site.open_form(await site.register(redirect_uris=[uri])))
        assert redirect.headers["location"].startswith(uri + start)


async def test_bad_registrations_are_refused_and_store_nothing(site):
    for uris in (None, [], CALLBACK, [5], [CALLBACK] * 11, [CALLBACK, "http://a.example/"]):
        assert refusal(await site.try_register(redirect_uris=uris)) == (400, "invalid_redirect_uri")
    for body in (b"", b"{", b"[]", b'{"a":"\xff"}', b"[" * 16_000, b'{"a":1,"a":2}', b"9" * 9000):
        assert refusal(await site.http.post("/register", content=body)) == (400, "invalid_request")
    assert (await site.try_register(padding="x" * 16_384)).status_code == 413
    assert site.count("client") == 0


async def test_sixty_registrations_a_minute(site):
    for _ in range(60):
        await site.register()
    site.clock.now += 15 * SECOND
    refused = await site.try_register()
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "45")
    site.clock.now += MINUTE - 15 * SECOND
    await site.register()


async def test_only_clients_that_never_logged_in_make_room(site, client, monkeypatch):
    monkeypatch.setattr(records, "CLIENTS_WITHOUT_LOGIN", 3)
    tokens = await site.sign_in(client)
    await site.post_as(client, "/revoke", token=tokens["refresh_token"])
    others = [await site.register() for _ in range(5)]
    statuses = [(await site.open_form(each)).status_code for each in (client, *others)]
    assert statuses == [200, 400, 400, 200, 200, 200]
