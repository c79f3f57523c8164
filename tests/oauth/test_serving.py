"""OAuth in front of the real transports, in a real process, with the Python SDK as the client."""

import os
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager, closing
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.sse import sse_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from tests.oauth.flows import CALLBACK, PASSWORD, Flows, bearer, query_of, refusal
from tests.oauth.process import run_server
from tests.oauth.site import HOUR
from tests.support.files import connect, contents_of

PAGE_ORIGIN = "https://inspector.example"
PING = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


@pytest.fixture(scope="module")
def http_server(tmp_path_factory):
    flags = ("--log-level", "debug", "--cors-origin", PAGE_ORIGIN)
    with run_server(tmp_path_factory.mktemp("http"), *flags) as server:
        yield server


@pytest.fixture(scope="module")
def sse_server(tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("sse"), "-t", "sse", "--log-level", "debug") as server:
        yield server


@asynccontextmanager
async def open_flows(server):
    accept = {"Accept": "application/json, text/event-stream"}
    # Loading certificates is most of what a client costs, and there is no TLS here.
    async with httpx2.AsyncClient(base_url=server.issuer, headers=accept, verify=False) as http:
        yield Flows(http)


class Owner:
    """The SDK's storage, and the person at the browser."""

    def __init__(self, flows):
        self.flows = flows
        self.client = None
        self.issued = []
        self.callbacks = []

    async def get_tokens(self):
        return self.issued[-1] if self.issued else None

    async def set_tokens(self, tokens):
        self.issued.append(tokens)

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client

    async def visit(self, url):
        redirect = await self.flows.submit(await self.flows.http.get(url))
        self.callbacks.append(query_of(redirect.headers["location"]))

    async def come_back(self):
        return AuthorizationCodeResult(**self.callbacks[-1])


def age_access_tokens_by_an_hour(server):
    with closing(connect(server.store)) as db, db:
        db.execute("UPDATE mms_oauth_access_token SET expires_at = expires_at - ?", (HOUR,))


@pytest.mark.parametrize(
    ("transport", "mode", "method"),
    [
        ("http", "auto", "none"),
        ("http", "legacy", "client_secret_post"),
        ("http", "auto", "client_secret_basic"),
        ("sse", "legacy", "none"),
    ],
)
async def test_the_sdk_registers_signs_in_calls_and_refreshes(
    http_server, sse_server, transport, mode, method
):
    server = sse_server if transport == "sse" else http_server
    metadata = OAuthClientMetadata(redirect_uris=[CALLBACK], token_endpoint_auth_method=method)
    entity = {"name": method, "entityType": "method", "observations": ["It works"]}
    async with open_flows(server) as flows:
        owner = Owner(flows)
        auth = OAuthClientProvider(server.url, metadata, owner, owner.visit, owner.come_back)
        if transport == "sse":
            connection = Client(sse_client(server.url, auth=auth), mode=mode)
        else:
            connection = Client(server.url, auth=auth, mode=mode)
        async with connection as client:
            await client.call_tool("create_entities", {"entities": [entity]})
            age_access_tokens_by_an_hour(server)
            opened = await client.call_tool("open_nodes", {"names": [method]})

    assert opened.structured_content["entities"] == [entity]
    assert owner.client.token_endpoint_auth_method == method
    assert len(owner.callbacks) == 1
    assert len({tokens.refresh_token for tokens in owner.issued}) >= 2

    secrets = [PASSWORD, owner.callbacks[0]["code"], owner.client.client_secret or PASSWORD]
    secrets += [token for t in owner.issued for token in (t.access_token, t.refresh_token)]
    written = b"".join(contents_of(server.store.parent).values())
    assert b"Signed" in written
    assert not [secret for secret in secrets if secret.encode() in written]


async def test_a_session_works_only_for_the_login_that_opened_it(http_server):
    async with open_flows(http_server) as flows:
        client = await flows.register()
        own, other = await flows.sign_in(client), await flows.sign_in(client)
        opened = await flows.http.post("/mcp", json=INITIALIZE, headers=bearer(own["access_token"]))
        session = {"Mcp-Session-Id": opened.headers["mcp-session-id"]}

        theirs = session | bearer(other["access_token"])
        assert (await flows.http.post("/mcp", json=PING, headers=theirs)).status_code == 404
        assert (await flows.http.delete("/mcp", headers=theirs)).status_code == 404
        assert (await flows.http.post("/mcp", json=PING, headers=session)).status_code == 401
        renewed = session | bearer((await flows.refresh(client, own))["access_token"])
        assert (await flows.http.post("/mcp", json=PING, headers=renewed)).status_code == 200


async def test_an_sse_session_works_only_for_the_login_that_opened_it(sse_server):
    async with open_flows(sse_server) as flows:
        client = await flows.register()
        own, other = [bearer((await flows.sign_in(client))["access_token"]) for _ in range(2)]
        with httpx2.stream("GET", sse_server.url, headers=own) as stream:
            lines = stream.iter_lines()
            path = next(line for line in lines if line.startswith("data:")).split()[1]
            statuses = [
                (await flows.http.post(path, json=PING, headers=who)).status_code
                for who in ({}, other, own)
            ]
    assert statuses == [401, 404, 202]


async def test_cors_covers_everything_but_the_login_page(http_server):
    async with open_flows(http_server) as flows:
        client = await flows.register()
        flows.http.headers["Origin"] = PAGE_ORIGIN
        document = "/.well-known/oauth-authorization-server"
        asked = {
            "Access-Control-Request-Method": "GET",
            "Access-Control-Request-Headers": "mcp-protocol-version",
        }
        for path in (document, "/register", "/token", "/revoke", "/mcp"):
            preflight = await flows.http.options(path, headers=asked)
            assert preflight.is_success
            assert "mcp-protocol-version" in preflight.headers["access-control-allow-headers"]
            response = await flows.http.request("GET" if path == document else "POST", path)
            assert response.headers["access-control-allow-origin"] == PAGE_ORIGIN
            assert "access-control-allow-credentials" not in response.headers
        assert response.status_code == 401
        assert "WWW-Authenticate" in response.headers["access-control-expose-headers"]

        page = await flows.open_form(client)
        assert "access-control-allow-origin" not in page.headers
        assert (await flows.submit(page, {"Origin": "null"})).status_code == 303


async def test_a_rotation_survives_a_kill_and_the_variables_are_heeded(tmp_path):
    store = tmp_path / "elsewhere" / "logins.db"
    variables = {"OAUTH_ISSUER": "http://localhost/", "OAUTH_STORE_PATH": str(store)}
    with run_server(tmp_path, **variables) as server:
        async with open_flows(server) as flows:
            client = await flows.register()
            first = await flows.sign_in(client, resource="http://localhost/mcp")
            head = await flows.refresh(client, first)
    assert store.exists()
    assert not server.store.exists()

    with run_server(tmp_path, **variables, OAUTH_REFRESH_REPLAY_GRACE="0") as server:
        async with open_flows(server) as flows:
            assert (await flows.refresh(client, first))["refresh_token"] == head["refresh_token"]
            await flows.refresh(client, head)
            assert refusal(await flows.try_refresh(client, head)) == (400, "invalid_grant")


def run_mms(*arguments, memory, python_flags=()):
    return subprocess.run(
        [sys.executable, *python_flags, "-m", "mms", "-m", memory, *arguments],
        env=os.environ | {"OAUTH_USER": "ada", "OAUTH_PASS": "secret"},
        input='{"jsonrpc":"2.0","id":1,"method":"ping"}\n',
        capture_output=True,
        text=True,
        timeout=60,
    )


def test_the_memory_itself_is_refused_as_the_store_and_stays_usable(tmp_path):
    memory = tmp_path / "memory.db"
    assert run_mms(memory=memory).returncode == 0
    refused = run_mms("-t", "http", "-p", "0", "--oauth-store", memory, memory=memory)
    assert refused.returncode == 2
    assert "--oauth-store" in refused.stderr
    assert len(refused.stderr.splitlines()) == 1
    assert run_mms("call", "read_graph", "{}", memory=memory).returncode == 0


def test_stdio_imports_nothing_of_authlib(tmp_path):
    ran = run_mms(memory=tmp_path / "memory.db", python_flags=("-X", "importtime"))
    assert '"id":1' in ran.stdout
    assert "mms.transports.stdio" in ran.stderr
    assert "authlib" not in ran.stderr


@pytest.mark.parametrize(
    "flags",
    [
        ("--oauth-pass", "hunter2"),
        ("--oauth-pass", PASSWORD, "--oauth-issuer", "https://memory.example/mcp"),
    ],
)
def test_a_refused_setting_leaves_the_memory_fit_for_the_earlier_release(tmp_path, flags):
    released = Path(__file__).parents[1] / "fixtures/0.1.0/memory.db"
    memory = Path(shutil.copy(released, tmp_path))
    refused = run_mms("-t", "http", "-p", "0", *flags, memory=memory)
    assert (refused.returncode, flags[-2] in refused.stderr) == (2, True)
    assert memory.read_bytes() == released.read_bytes()
