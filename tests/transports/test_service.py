"""An HTTP server as a process: starting, stopping, curl, and the deployment in the docs."""

import json
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import closing

import httpx2
import pytest
import trio
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from scripts import soak
from tests.protocol.messages import call, create, encode, listen, modern, request
from tests.support.process import ROOT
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
MANUAL = (ROOT / "docs/deploying.md").read_text(encoding="utf-8")


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"no {name}")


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


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "mms.service"
    text = (ROOT / "scripts/mms.service").read_text()
    unit.write_text(text.replace("/opt/mms/bin/mms", sys.executable))
    for check in ["verify"], ["security", "--offline=true", "--threshold=20"]:
        done = subprocess.run([program("systemd-analyze"), *check, unit], capture_output=True)
        assert (done.returncode, b"mms.service" in done.stderr) == (0, False), done.stderr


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


def nginx_as_documented(folder, port, upstream):
    """The command for an nginx with the manual's configuration, on loopback and in `folder`."""
    key, certificate = folder / "privkey.pem", folder / "fullchain.pem"
    make = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *make.split(), *names], check=True, capture_output=True)
    site = re.search("```nginx\n(.*?)```", MANUAL, re.DOTALL)[1]
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
    site = site.replace("http://127.0.0.1:8080", upstream)
    site = site.replace("/etc/letsencrypt/live/memory.example.com", str(folder))
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; {scratch} {site} }}"
    )
    return [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]


# The SDK's client leaves its generators unclosed when it is shut just as a ping arrives.
@pytest.mark.filterwarnings("ignore:Async generator .(httpx2|httpcore2):ResourceWarning")
async def test_the_documented_nginx_carries_a_client_and_heartbeats(service, tmp_path, nursery):
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = free.getsockname()[1]
    url = f"https://127.0.0.1:{port}/mcp"
    program("nginx"), program("openssl")
    async with serving(service, auth_bearer="token", http_heartbeat=0.05) as direct:
        await nursery.start(trio.run_process, nginx_as_documented(tmp_path, port, direct.origin))
        while not (tmp_path / "nginx.pid").exists():
            await trio.sleep(0.01)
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
