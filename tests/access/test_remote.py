"""Commands with --url, against a real server and against ones that misbehave."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from mms.cli.parsing import parse
from mms.cli.remote import ServerError, endpoint
from mms.cli.settings import Settings
from mms.cli.tools import call_once
from mms.errors import InvalidRequest, UsageError
from tests.support.process import MMS, http_server, run_mms

FACTS = [f"Note {number} on the engine: " + "é" * 200 for number in range(300)]
ADA = {"entities": [{"name": "Ada 東京", "entityType": "person", "observations": FACTS}]}


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    return tmp_path_factory.mktemp("remote") / "memory.db"


@pytest.fixture(scope="module")
def remote(memory):
    token = run_mms("access", "add", "laptop", "-m", memory).stdout.strip()
    with http_server(memory, "-t", "http") as url:
        call_once(Settings(url=url, auth_bearer=token), "create_entities", ADA)
        yield {"MMS_URL": url, "MMS_AUTH_BEARER": token}


@contextmanager
def answering(reply):
    """A server that reads one request, and sends `reply` or, given None, nothing at all."""
    done = threading.Event()

    def serve():
        with listener.accept()[0] as connection:
            while not connection.recv(65536).endswith(b"}"):
                pass
            done.wait() if reply is None else connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield Settings(url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        finally:
            done.set()
            thread.join()


@pytest.mark.parametrize(
    "words", ["search engine", "show Ada 東京", "history", "history -n 0", "history --json"]
)
def test_a_command_prints_the_same_from_a_server_as_from_the_file(mms, remote, memory, words):
    printed = mms(*words.split(), **remote)
    assert "Ada 東京" in printed
    assert printed == mms(*words.split(), "-m", memory, **remote)


def test_writes_are_undone_and_failures_keep_the_tools_words(mms, remote):
    bob = json.dumps({"entities": [{"name": "Bob", "entityType": "person"}]})
    with pytest.raises(InvalidRequest, match="read-only"):
        mms("call", "create_entities", bob, "--read-only", **remote)
    change = json.loads(mms("call", "create_entities", bob, **remote))["changeId"]
    assert "by laptop (command line)" in mms("history", "Bob", **remote)
    mms("undo", change, **remote)
    with pytest.raises(InvalidRequest, match='No entity "Bob"'):
        mms("show", "Bob", **remote)
    with pytest.raises(InvalidRequest, match="surrogate"):
        mms("call", "search_nodes", r'{"query": "\ud83d"}', **remote)


def test_doctor_checks_the_server_and_not_a_file_here(remote, memory):
    reader = run_mms("access", "add", "viewer", "--read-only", "-m", memory).stdout.strip()
    for token, status, told in (
        (remote["MMS_AUTH_BEARER"], 0, "read-write"),
        (reader, 0, "read-only"),
        ("wrong", 1, "refused the token"),
    ):
        done = run_mms("doctor", **remote | {"MMS_AUTH_BEARER": token})
        assert (done.returncode, told in done.stdout) == (status, True)
        assert remote["MMS_URL"] in done.stdout
        assert "memory.db" not in done.stdout + done.stderr
    assert run_mms("doctor", "--repair", **remote).returncode == 2


def test_a_missing_or_wrong_token_and_a_wrong_path_are_named(mms, remote):
    for change, message in (
        ({"MMS_AUTH_BEARER": ""}, "needs a token in MMS_AUTH_BEARER"),
        ({"MMS_AUTH_BEARER": "wröng"}, "refused the token in MMS_AUTH_BEARER"),
        ({"MMS_URL": remote["MMS_URL"] + "x"}, "404.*MCP is served at /mcp"),
    ):
        with pytest.raises(ServerError, match=message):
            mms("history", **remote | change)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (None, "No answer came from .*: timed out"),
        (b"", "No answer came"),
        (b"SSH-2.0\r\n", "No answer came"),
        (b"HTTP/1.0 200 OK\r\n\r\n<html>", "does not answer as mms does"),
        (b'HTTP/1.0 200 OK\r\n\r\n{"result":{"isError":true}}', "does not answer as mms does"),
        (b"HTTP/1.0 502 Bad Gateway\r\n\r\n<html>", "Is mms running behind the proxy"),
        (b"HTTP/1.0 307 Moved\r\nLocation: /other\r\n\r\n", "If /other is your server"),
    ],
)
def test_a_server_that_misbehaves_is_one_clear_line(reply, message):
    with answering(reply) as settings, pytest.raises(ServerError, match=message):
        call_once(settings, "read_graph", {}, timeout=0.2 if reply is None else None)


def test_a_server_that_is_down_is_one_line_and_no_trio_is_loaded():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/mcp"
        command = [sys.executable, "-X", "importtime", *MMS[1:], "undo", "1", "--url", url]
        ran = subprocess.run(command, capture_output=True, text=True)
    [line] = [line for line in ran.stderr.splitlines() if not line.startswith("import time:")]
    assert (ran.returncode, line.startswith(f"mms: Cannot reach {url}: ")) == (1, True)
    assert "mms.cli.remote" in ran.stderr
    assert "trio" not in ran.stderr


def test_a_token_crosses_plain_http_only_on_loopback_or_when_asked():
    for url in "https://memory.example", "http://localhost:1", "http://[::1]", "http://127.0.0.2":
        assert endpoint(url, has_token=True, allow_http=False) == url + "/mcp"
    for url in "http://memory.example/x", "http://192.0.2.1/x", "http://localhost.example/x":
        with pytest.raises(UsageError, match="--allow-http"):
            endpoint(url, has_token=True, allow_http=False)
        assert endpoint(url, has_token=True, allow_http=True) == url
        assert endpoint(url, has_token=False, allow_http=False) == url


@pytest.mark.parametrize(
    "url",
    ["SECRET", "ftp://a/SECRET", "https://a:SECRET", "https://SECRET@a", "https://a?t=SECRET"],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(UsageError, match="--url") as raised:
        endpoint(url, has_token=False, allow_http=False)
    assert "SECRET" not in str(raised.value)


def test_which_of_a_url_and_a_file_wins():
    url = "https://memory.example/mcp"
    assert parse(["history", "--url", url], {"MMS_SPACE": "work"}).settings.space is None
    assert parse(["history", "--space", "work"], {"MMS_URL": url}).settings.url is None
    assert parse(["purge", "--space", "work"], {"MMS_URL": url}).name == "purge"
    assert parse([], {"MMS_URL": url}).settings.url is None
    for words, variables, message in (
        (["history"], {"MMS_SPACE": "work"}, "MMS_SPACE and MMS_URL cannot be used together"),
        (["history", "--auth-bearer", "SECRET"], {}, "--auth-bearer"),
        (["purge"], {}, "works only on files"),
        (["backup", "monday.db"], {}, "works only on files"),
    ):
        with pytest.raises(UsageError, match=message):
            parse(words, {"MMS_URL": url} | variables)
