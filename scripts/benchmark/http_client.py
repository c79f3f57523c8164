"""The same client over Streamable HTTP, on h11 and one kept-alive connection."""

import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import h11

from scripts.benchmark.client import REVISION, Client, ServerError, environment

HOST = "127.0.0.1"


class HttpClient(Client):
    def __init__(self, port: int, timeout: float, token: str | None = None) -> None:
        super().__init__(timeout)
        self._address = (HOST, port)
        self._headers = {
            b"host": f"{HOST}:{port}".encode(),
            b"content-type": b"application/json",
            b"accept": b"application/json, text/event-stream",
            b"mcp-protocol-version": REVISION.encode(),
        }
        if token:
            self._headers[b"authorization"] = f"Bearer {token}".encode()
        self._connect()

    def _connect(self) -> None:
        self.socket = socket.create_connection(self._address, self.timeout)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._http = h11.Connection(h11.CLIENT)

    def reconnect(self) -> None:
        """Keeps the MCP session, on a connection that the server can't have closed as idle."""
        self.close()
        self._connect()

    def send(self, message: bytes) -> None:
        headers = [*self._headers.items(), (b"content-length", b"%d" % len(message))]
        request = h11.Request(method="POST", target="/mcp", headers=headers)
        events = (request, h11.Data(message), h11.EndOfMessage())
        self.socket.sendall(b"".join(self._http.send(event) or b"" for event in events))

    def receive(self) -> bytes:
        status, body = 0, bytearray()
        while not isinstance(event := self._http.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                if not (data := self.socket.recv(1 << 16)):
                    raise ServerError("the server closed the connection")
                self._http.receive_data(data)
            elif isinstance(event, h11.Response):
                status = event.status_code
                self._headers.update(h for h in event.headers if h[0] == b"mcp-session-id")
            elif isinstance(event, h11.Data):
                body += event.data
        if status >= 300:
            raise ServerError(f"HTTP {status}: {body[:200].decode(errors='replace')}")
        if self._http.our_state is h11.MUST_CLOSE:
            self.reconnect()
        else:
            self._http.start_next_cycle()
        return bytes(body)

    def notify(self, method: str) -> None:
        super().notify(method)
        self.receive()

    def close(self) -> None:
        self.socket.close()


@contextmanager
def listening(command: Sequence[str], env: Mapping[str, str]) -> Iterator[tuple[int, int]]:
    """Runs a server that logs its loopback URL, and yields its process id and port."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("wb") as log:
        process = subprocess.Popen(
            command, env=environment(env), stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        try:
            deadline = time.monotonic() + 60
            while not (url := re.search(rf"http://{HOST}:(\d+)\D", Path(log.name).read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise ServerError(f"no URL was logged: {Path(log.name).read_text()[-500:]}")
                time.sleep(0.02)
            yield process.pid, int(url[1])
        finally:
            process.kill()
            process.wait()
