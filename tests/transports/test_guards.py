import base64
import logging
import random

import pytest

from mms.errors import UsageError
from mms.transports.posts import accepts, decode_name
from tests.protocol.messages import create, initialize, listen, modern, request
from tests.transports.servers import mirrored, serving

TOKEN = "s3cret-token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
PAGE = "https://app.example"


async def status(http, **headers):
    return (await http.post(initialize(), headers)).status_code


async def test_only_loopback_hosts_and_our_own_origin_by_default(http):
    port = http.origin.rpartition(":")[2]
    for host in "localhost", f"LOCALHOST:{port}", "127.0.0.1:1", f"[::1]:{port}":
        assert await status(http, Host=host) == 200
    for host in (
        "a.example",
        "localhost.a.example",
        "127.0.0.1.a.example",
        "localhost@a.example",
        "",
    ):
        assert await status(http, Host=host) == 403, host
    for origin in http.origin, f"http://localhost:{port}", f"http://[::1]:{port}":
        assert await status(http, Origin=origin) == 200
    for origin in [
        *(PAGE, "null", "", "http://localhost", "http://localhost:1"),
        *(f"http://localhost.a.example:{port}", f"http://localhost:{port}.a.example"),
    ]:
        assert await status(http, Origin=origin) == 403, origin

    assert "--allowed-host" in (await http.client.get(http.url, headers={"Host": "a"})).text
    refused = await http.client.options(http.url, headers={"Origin": PAGE})
    assert "--cors-origin" in refused.text
    assert "access-control-allow-origin" not in refused.headers


async def test_listed_hosts_and_origins(service):
    listed = {"allowed_host": ("NAS.lan:8080",), "cors_origin": ("https://App.example:443/",)}
    async with serving(service, **listed) as http:
        assert await status(http, Host="nas.lan", Origin=PAGE) == 200
        assert await status(http, Host="other.lan") == 403
        assert await status(http, Origin="http://app.example") == 403
        asking = {"Origin": PAGE, "Access-Control-Request-Headers": "mcp-session-id, mcp-method"}
        preflight = await http.client.options(http.url, headers=asking)
        assert preflight.status_code == 204
        assert preflight.headers["access-control-allow-origin"] == PAGE
        assert preflight.headers["access-control-allow-headers"] == "mcp-session-id, mcp-method"
        assert "access-control-allow-credentials" not in preflight.headers


@pytest.mark.parametrize("transport", ["http", "sse"])
async def test_every_method_needs_the_token(service, transport):
    async with serving(service, transport=transport, auth_bearer=TOKEN) as http:
        for method in "GET", "POST", "DELETE":
            for url in http.url, f"{http.origin}/message", f"{http.url}?access_token={TOKEN}":
                response = await http.client.request(method, url)
                assert (response.status_code, response.headers["www-authenticate"]) == (
                    401,
                    "Bearer",
                )
        for wrong in "Bearer", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN}x", b"Bearer \xe9":
            assert await status(http, Authorization=wrong) == 401
        health = await http.client.get(f"{http.origin}/healthz", headers={"Host": "a.example"})
        assert (health.status_code, health.text) == (200, "ok\n")


async def test_with_a_token_any_host_and_origin_may_ask(service):
    async with serving(service, auth_bearer=TOKEN) as http:
        assert await status(http, Host="a.example", Origin=PAGE, **BEARER) == 200
        assert await status(http, Authorization=f"bearer  {TOKEN}") == 200
        assert (await http.client.options(http.url, headers={"Origin": PAGE})).status_code == 204
        refused = await http.post(initialize(), {"Origin": PAGE})
        assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, "*")
        assert "WWW-Authenticate" in refused.headers["access-control-expose-headers"]
    async with serving(service, auth_bearer=TOKEN, cors_origin=(PAGE,)) as http:
        assert await status(http, Origin="https://other.example", **BEARER) == 403


async def test_cors_covers_oauth_but_not_its_login_page(service, tmp_path):
    oauth = {"oauth_user": "ada", "oauth_pass": TOKEN, "memory": str(tmp_path / "memory.db")}
    async with serving(service, cors_origin=(PAGE,), **oauth) as http:
        for method, path in [
            ("GET", "/.well-known/oauth-protected-resource/mcp"),
            *(("POST", path) for path in ("/register", "/token", "/revoke", "/mcp")),
            ("OPTIONS", "/token"),
        ]:
            response = await http.client.request(
                method, http.origin + path, headers={"Origin": PAGE}
            )
            assert response.headers["access-control-allow-origin"] == PAGE
        for origin in PAGE, "null":
            login = await http.client.get(f"{http.origin}/authorize", headers={"Origin": origin})
            assert login.status_code == 400
            assert "access-control-allow-origin" not in login.headers
    assert (tmp_path / "memory.oauth.db").exists()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
async def test_only_loopback_is_bound_without_authentication(service, monkeypatch, host):
    monkeypatch.delattr("mms.transports.server.listen")
    with pytest.RaisesGroup(
        pytest.RaisesExc(UsageError, match="--allow-unauthenticated"), flatten_subgroups=True
    ):
        async with serving(service, host=host):
            pass


async def test_a_failure_is_one_log_line_without_secrets(service, caplog):
    caplog.set_level(logging.DEBUG, "mms")
    async with serving(service, auth_bearer=TOKEN) as http:
        caplog.clear()
        session = await http.session(headers=BEARER)
        await http.post(create("Ada", "private"), {"Authorization": "Bearer private"})
        await http.post(b'{"private"', session)
        await http.client.get(f"{http.origin}/a%0A%1Bb?code=private", headers=session)
    assert [line.partition(": ")[2][:3] for line in caplog.messages] == ["401", "400", "404"]
    assert caplog.messages[2].startswith("GET /a??b from 127.0.0.1")
    for secret in "private", TOKEN, session["Mcp-Session-Id"]:
        assert secret not in caplog.text


async def test_damaged_headers_meet_no_bug(http, caplog):
    rng = random.Random(1)
    pieces = ["", ",", ";", ":", "=", "q=0", "*/*", "[", "]", "=?base64?", "?=", "é", "9" * 30, "/"]
    message = modern(request("resources/read", uri="memory://graph/types"))
    sound = mirrored(message) | {
        "Host": "localhost:80",
        "Origin": http.origin,
        "Accept": "application/json",
        "Content-Type": "application/json",
        "Mcp-Session-Id": "abc",
    }
    statuses = set()
    for _ in range(250):
        name = rng.choice(list(sound))
        at = rng.randrange(len(sound[name]) + 1)
        value = sound[name][:at] + "".join(rng.choices(pieces, k=2)) + sound[name][at + 1 :]
        response = await http.post(message, sound | {name: value.encode()})
        statuses.add(response.status_code)
    assert statuses == {200, 400, 403, 406, 415}, caplog.text
    assert (await http.post(listen(), mirrored(listen()) | {"Accept": "application/json"})).is_error


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        (None, True),
        ("*/*", True),
        ("text/event-stream, Application/JSON ; q=0.5", True),
        ("application/*;q=0.001", True),
        ("application/json;q=1.0", True),
        ("application/json;q=0.0, */*", False),
        ("application/jsonl", False),
    ],
)
def test_accept(accept, expected):
    assert accepts(accept, "application/json") == expected


def test_a_wrapped_name_is_decoded_once():
    rng = random.Random(2)
    for _ in range(300):
        name = "".join(rng.choices(["a", " ", "%20", "张", "😀", "\n", "=?base64?", "?="], k=4))
        assert decode_name(f"=?base64?{base64.b64encode(name.encode()).decode()}?=") == name
    assert decode_name("a%20b") == "a%20b"
    for malformed in "=?base64?YQ?=", "=?base64?/w==?=", "=?base64?Y Q==?=", "é":
        assert decode_name(malformed) is None
