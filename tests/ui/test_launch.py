"""The command and the server, without a browser."""

import http.client
import json
import os
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from tests.support.process import run_mms
from tests.ui.launching import launch, launch_with_browser

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the browser here is a sh script")


def request(url, method="GET", body=None, **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request(method, url.removeprefix(f"http://{parts.netloc}"), body, headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def initialize(ui, **headers):
    params = {"protocolVersion": "2025-11-25", "capabilities": {}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
    return request(f"{ui.url}/mcp", "POST", body, **{"Content-Type": "application/json"}, **headers)


def token_of(ui):
    return ui.link.partition("#token=")[2]


def test_the_endpoint_needs_the_token_and_our_own_origin(ui):
    bearer = f"Bearer {token_of(ui)}"
    assert ui.url.startswith("http://127.0.0.1:")
    assert initialize(ui, Authorization=bearer, Origin=ui.url).status == 200
    assert initialize(ui).status == 401
    assert request(f"{ui.url}/launch").status == 401
    assert initialize(ui, Authorization="Bearer guess").status == 401
    assert initialize(ui, Authorization=bearer, Origin="http://other.example").status == 403
    assert request(f"{ui.url}/", Host="other.example").status == 403


@pytest.mark.parametrize(
    ("path", "type"),
    [("/", "text/html"), ("/views/entity.js", "text/javascript"), ("/styles/base.css", "text/css")],
)
def test_files_are_served_under_a_strict_policy(ui, path, type):
    response = request(ui.url + path)
    policy = response.headers["content-security-policy"]
    assert response.headers.get_content_type() == type
    assert response.headers["referrer-policy"] == "no-referrer"
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    assert "frame-ancestors 'none'" in policy
    assert token_of(ui).encode() not in response.body


@pytest.mark.parametrize("path", ["/../cli/ui.py", "/%2e%2e/version.py", "/views", "/none.js"])
def test_nothing_else_is_served(ui, path):
    assert request(ui.url + path, Authorization=f"Bearer {token_of(ui)}").status == 404


@pytest.fixture
def opened(assistant, memory, tmp_path):
    with launch_with_browser(memory, tmp_path, "--log-level", "debug") as launched:
        yield launched


def test_the_browser_gets_a_ticket_that_works_once_and_no_secret_is_logged(ui, opened):
    launched, address = opened
    assert token_of(launched) != token_of(ui)
    assert token_of(launched) not in address
    assert request(f"{launched.url}/open?guess").headers["location"] == "/"
    assert launched.url + request(address).headers["location"] == launched.link
    assert request(address).headers["location"] == "/"
    assert initialize(launched, Authorization=f"Bearer {token_of(launched)}x").status == 401

    launched.terminate()
    log = launched.stderr.read()
    assert launched.wait() == 0
    assert "401" in log
    assert token_of(launched) not in log
    assert urlsplit(address).query not in log


@pytest.mark.skipif(
    sys.platform != "linux" or os.getuid() != 0 or not shutil.which("bash"),
    reason="takes root on Linux, and bash, to connect as another user",
)
def test_another_user_cannot_spend_the_ticket(opened):
    launched, address = opened
    parts = urlsplit(address)
    script = (
        f"exec 3<>/dev/tcp/127.0.0.1/{parts.port}; "
        f"printf 'GET /open?{parts.query} HTTP/1.0\\r\\nHost: localhost\\r\\n\\r\\n' >&3; cat <&3"
    )
    reply = subprocess.check_output(["bash", "-c", script], user=65534, cwd="/", text=True)
    assert reply.startswith("HTTP/1.1 403")
    assert launched.url + request(address).headers["location"] == launched.link


def test_the_page_is_told_how_a_command_reaches_its_memory(tmp_path):
    memory = tmp_path / "my work.db"
    with launch(memory, "--no-browser") as ui:
        told = json.loads(request(f"{ui.url}/launch", Authorization=f"Bearer {token_of(ui)}").body)
    assert told == {"name": "my work", "flags": f"--memory '{memory}'", "isMissing": True}


def test_a_port_can_be_chosen_and_a_taken_one_is_reported(ui, memory):
    port = urlsplit(ui.url).port
    done = run_mms("ui", "--no-browser", "--memory", memory, "--port", port)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"Cannot listen on port {port} of 127.0.0.1: it is in use" in done.stderr
