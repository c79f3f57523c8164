"""Servers for the tests of transports, and plain clients for them."""

import json
import math
import re
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import trio

from mms.cli.http import serve_http
from mms.cli.settings import Settings
from tests.protocol.messages import MODERN, encode, initialize
from tests.support.process import ROOT


@contextmanager
def running(folder, *flags, launch=("-m", "mms"), **options):
    """An mms process on the memory in `folder`, with pipes unless told otherwise."""
    command = [sys.executable, *launch, "--memory", str(folder / "memory.db"), *flags]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=ROOT, **pipes | {"bufsize": 0} | options) as process:
        try:
            yield process
        finally:
            process.kill()


def logged_url(process):
    for line in process.stderr:
        if found := re.search(rb"Serving MCP at (\S+)", line):
            return found[1].decode()
    raise AssertionError("The server ended without logging its URL")


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30)


def raw_post(message, path="/mcp", **headers):
    body = encode(message)
    headers = {"Host": "localhost", "Content-Type": "application/json"} | headers
    headers.setdefault("Content-Length", len(body))
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"POST {path} HTTP/1.1\r\n{lines}\r\n".encode() + body


def mirrored(message):
    """The headers of a modern request."""
    headers = {"MCP-Protocol-Version": MODERN, "Mcp-Method": message["method"]}
    if name := message["params"].get("name") or message["params"].get("uri"):
        headers["Mcp-Name"] = name
    return headers


class Events:
    def __init__(self):
        self._sink, self._lines = trio.open_memory_channel(math.inf)

    async def pump(self, response):
        """httpx closes its nested generators when cancelled, but not when merely left."""
        with self._sink:
            async for line in response.aiter_lines():
                self._sink.send_nowait(line)

    async def text(self):
        """The next event or comment, or "" at the end."""
        lines = []
        while line := await anext(self._lines, ""):
            lines.append(line)
        return "\n".join(lines)

    async def message(self):
        return json.loads((await self.text()).removeprefix("event: message\ndata: "))


class Http:
    def __init__(self, client, url, stop):
        self.client = client
        self.url = url
        self.origin = url.rpartition("/")[0]
        self.stop = stop

    async def post(self, message, headers=(), url=None):
        headers = {"Content-Type": "application/json", **dict(headers)}
        return await self.client.post(url or self.url, content=encode(message), headers=headers)

    async def session(self, revision="2025-11-25", headers=()):
        response = await self.post(initialize(revision), headers)
        return {"Mcp-Session-Id": response.headers["mcp-session-id"], **dict(headers)}

    @asynccontextmanager
    async def events(self, headers=(), message=None):
        method = "POST" if message else "GET"
        async with self.client.stream(method, self.url, headers=headers, json=message) as response:
            assert response.status_code == 200
            assert response.headers["content-type"] == "text/event-stream"
            async with trio.open_nursery() as nursery:
                events = Events()
                nursery.start_soon(events.pump, response)
                yield events
                nursery.cancel_scope.cancel()

    async def raw(self, data):
        """Send bytes on a connection of their own, and return the start of the reply."""
        async with await trio.open_tcp_stream("127.0.0.1", urlsplit(self.url).port) as stream:
            try:
                await stream.send_all(data)
                return bytes(await stream.receive_some())
            except trio.BrokenResourceError:
                return b""


@asynccontextmanager
async def serving(service, **settings):
    """A server in this process, on a free loopback port."""
    stop = trio.Event()
    defaults = {"transport": "http", "port": 0, "memory": service.memory}
    settings = Settings(**defaults | settings)
    async with trio.open_nursery() as nursery:
        url = await nursery.start(serve_http, service, settings, stop)
        async with httpx2.AsyncClient(verify=False, trust_env=False, timeout=30) as client:
            yield Http(client, url, stop)
        stop.set()
