"""An HTTP server as a process: starting, stopping, curl, and the deployment in the docs."""

import json
import os
import re
import shlex
import signal
import socket
import ssl
import subprocess
import sys
from functools import partial

import httpx2
import pytest
import trio
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from mms.cli.remote import ServerError
from mms.cli.settings import Settings
from mms.cli.tools import call_once
from scripts import soak
from tests.oauth.flows import PASSWORD, USER, Flows, bearer
from tests.protocol.messages import call, create, encode, listen, modern, request
from tests.support.process import MMS, ROOT
from tests.transports.proxy import free_port, program, start_nginx
from tests.transports.servers import (
    Http,
    connect,
    logged_url,
    mirrored,
    raw_post,
    running,
    serving,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
HTTP = ("-t", "http", "-p", "0")


def ask_without_reading(connection):
    listing = modern(request("tools/list"))
    while True:
        connection.sendall(raw_post(listing, **mirrored(listing)) * 100)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_despite_open_and_stalled_connections(tmp_path, number):
    with running(tmp_path, *HTTP) as process:
        url = logged_url(process)
        with connect(url) as stream, connect(url) as unfinished, connect(url) as stalled:
            stream.sendall(raw_post(listen(), **mirrored(listen())))
            soak.wait_for(stream, b"acknowledged")
            unfinished.sendall(raw_post(b"{", **{"Content-Length": 99}))
            stalled.settimeout(0.5)
            with pytest.raises(TimeoutError):
                ask_without_reading(stalled)
            process.send_signal(number)
            soak.wait_for(stream, b'"resultType":"complete"')
            # Far less than the minute after which the kernel would drop the stalled client.
            assert process.wait(timeout=20) == 0
        assert b"Traceback" not in process.stderr.read()


def test_a_port_in_use_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        with running(tmp_path, "-t", "http", "-p", port) as process:
            [line] = [line for line in process.stderr if port.encode() in line or b"Error" in line]
            assert b"in use" in line
            assert process.wait() == 1


def test_systemd_is_told_once_it_is_ready(tmp_path, tmp_path_factory):
    address = str(tmp_path_factory.mktemp("n") / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address)
        with running(tmp_path, *HTTP, env=os.environ | {"NOTIFY_SOCKET": address}) as process:
            assert manager.recv(100) == b"READY=1"
            connect(logged_url(process)).close()


@pytest.mark.parametrize("name", ["mms.service", "mms@.service"])
def test_systemd_accepts_the_unit(tmp_path, name):
    unit = tmp_path / name
    text = (ROOT / "scripts" / name).read_text()
    unit.write_text(text.replace("/opt/mms/bin/mms", sys.executable))
    for check in ["verify"], ["security", "--offline=true", "--threshold=20"]:
        done = subprocess.run([program("systemd-analyze"), *check, unit], capture_output=True)
        assert (done.returncode, b"/mms" in done.stderr) == (0, False), done.stderr


def test_the_template_serves_the_space_and_port_in_its_name_as_confined_as_the_unit(tmp_path):
    unit, template = [(ROOT / f"scripts/mms{at}.service").read_text() for at in ("", "@")]
    assert unit.partition("Restart=")[2] == template.partition("Restart=")[2]
    line = re.search("ExecStart=(.*)", template)[1].replace("/opt/mms/bin/mms", shlex.join(MMS))
    words = shlex.split(line.replace("%%", "%").replace("$$", "$").replace("%i", "my-work:0"))
    variables = os.environ | {"XDG_DATA_HOME": str(tmp_path)}
    with subprocess.Popen(words, stderr=subprocess.PIPE, env=variables) as process:
        try:
            call_once(Settings(url=logged_url(process)), "read_graph", {})
        finally:
            process.terminate()
    assert (process.returncode, (tmp_path / "mms/my-work.db").exists()) == (0, True)


def test_curl_needs_no_more_than_the_older_server_did(tmp_path):
    """No Accept or version header, no clientInfo and no notifications/initialized."""
    with running(
        tmp_path, *HTTP, "--auth-bearer", "mytoken", "--http-heartbeat", "50ms"
    ) as process:
        url = logged_url(process).replace("127.0.0.1", "localhost")
        curl = [program("curl"), "-s", "--noproxy", "*", url, "-H", "Authorization: Bearer mytoken"]
        post = ["-H", "Content-Type: application/json", "-d"]
        hello = request("initialize", protocolVersion="2025-03-26", capabilities={})
        head = subprocess.check_output([*curl, "-i", "-X", "POST", *post, encode(hello)], text=True)
        curl += ["-H", re.search("mcp-session-id: .*", head)[0]]
        with subprocess.Popen([*curl, "-N"], stdout=subprocess.PIPE) as listener:
            assert listener.stdout.readline() == b"event: message\n"
            found = subprocess.check_output([*curl, *post, encode(call("search_nodes", query="x"))])
            assert "isError" not in json.loads(found)["result"]
            subprocess.run([*curl, "--fail", "-X", "DELETE"], check=True)
            assert listener.wait() == 0


# The SDK's client leaves its generators unclosed when it is shut just as a ping arrives.
@pytest.mark.filterwarnings("ignore:Async generator .(httpx2|httpcore2):ResourceWarning")
async def test_the_documented_nginx_carries_a_client_and_heartbeats(service, tmp_path, nursery):
    program("nginx"), program("openssl")
    async with serving(service, auth_bearer="token", http_heartbeat=0.05) as direct:
        url = await start_nginx(nursery, tmp_path, direct.origin, free_port()) + "/mcp"
        async with httpx2.AsyncClient(
            verify=ssl.create_default_context(cafile=tmp_path / "fullchain.pem"),
            headers={"Authorization": "Bearer token"},
            trust_env=False,
        ) as secure:
            for mode in "legacy", "2026-07-28":
                transport = streamable_http_client(url, http_client=secure)
                async with Client(transport, mode=mode) as client:
                    result = await client.call_tool(**create(mode)["params"])
                    assert result.structured_content["entities"][0]["name"] == mode
            proxied = Http(secure, url, direct.stop)
            async with proxied.events(await proxied.session()) as events:
                assert (await events.message())["method"] == "ping"


async def test_a_whole_login_through_nginx_over_https(service, tmp_path, nursery, monkeypatch):
    program("nginx"), program("openssl")
    port = free_port()
    issuer = f"https://127.0.0.1:{port}"
    async with serving(
        service, oauth_user=USER, oauth_pass=PASSWORD, oauth_issuer=issuer
    ) as direct:
        await start_nginx(nursery, tmp_path, direct.origin, port)
        trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
        async with httpx2.AsyncClient(base_url=issuer, verify=trust, trust_env=False) as secure:
            challenge = (await secure.post("/mcp")).headers["www-authenticate"]
            resource = (await secure.get(re.search('metadata="(.*?)"', challenge)[1])).json()
            assert resource["authorization_servers"] == [issuer]
            flows = Flows(secure)
            client = await flows.register(client_name="Connector")
            first = await flows.sign_in(client, resource=resource["resource"])
            assert [cookie.secure for cookie in secure.cookies.jar] == [True]
            token = (await flows.refresh(client, first))["access_token"]
            assert await Http(secure, f"{issuer}/mcp", direct.stop).session(headers=bearer(token))

        read = partial(call_once, Settings(url=issuer, auth_bearer=token), "read_graph", {})
        with pytest.raises(ServerError, match="certificate is not trusted"):
            await trio.to_thread.run_sync(read)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "fullchain.pem"))
        assert await trio.to_thread.run_sync(read)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_short_soak_stays_flat():
    samples = list(soak.soak(soak.Load(rounds=4, streams=50, sessions=100, calls=100)))
    assert soak.growth(samples) == []
    leaked = samples[-1]._replace(descriptors=samples[-1].descriptors + 50)
    assert soak.growth([*samples[:-1], leaked]) == ["descriptors"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs TCP_USER_TIMEOUT")
async def test_a_client_that_never_reads_is_dropped(service, monkeypatch):
    monkeypatch.setattr("mms.transports.server._STALL_SECONDS", 1)
    async with serving(service) as http:
        with connect(http.url) as stalled, pytest.raises(ConnectionError):
            await trio.to_thread.run_sync(ask_without_reading, stalled)
        assert await http.session()
