"""A small, blocking MCP client that adds as little as it can to the time of a call."""

import json
import os
import select
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

REVISION = "2025-06-18"


class ServerError(Exception):
    """The server refused a request, or went away."""


class Reply(NamedTuple):
    result: dict[str, Any]
    seconds: float  # first byte sent to last byte received; decoding is left out
    size: int  # bytes of the JSON-RPC message

    @property
    def data(self) -> Any:
        """A tool's or resource's text, decoded where it is JSON."""
        blocks = self.result.get("content") or self.result["contents"]
        try:
            return json.loads(blocks[0]["text"])
        except json.JSONDecodeError:
            return blocks[0]["text"]


class Client(ABC):
    """One request at a time. After a TimeoutError the client is good only for closing."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self._id = 0
        self._started = 0.0

    @abstractmethod
    def send(self, message: bytes) -> None: ...

    @abstractmethod
    def receive(self) -> bytes: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def initialize(self) -> dict[str, Any]:
        about = {"name": "benchmark", "version": "1"}
        reply = self.request(
            "initialize", {"protocolVersion": REVISION, "capabilities": {}, "clientInfo": about}
        )
        self.notify("notifications/initialized")
        return reply.result

    def notify(self, method: str) -> None:
        self.send(encode({"jsonrpc": "2.0", "method": method}))

    def request(self, method: str, params: Mapping[str, Any]) -> Reply:
        self.begin(method, params)
        return self.finish()

    def begin(self, method: str, params: Mapping[str, Any]) -> None:
        self._id += 1
        request = encode({"jsonrpc": "2.0", "id": self._id, "method": method, "params": params})
        self._started = time.perf_counter()
        self.send(request)

    def finish(self) -> Reply:
        while True:
            raw = self.receive()
            seconds = time.perf_counter() - self._started
            message = json.loads(raw)
            if "method" not in message:
                break
        if "error" in message:
            raise ServerError(message["error"]["message"])
        if message["id"] != self._id:
            raise ServerError("the reply has the id of another request")
        if message["result"].get("isError"):
            raise ServerError(message["result"]["content"][0]["text"])
        return Reply(message["result"], seconds, len(raw))

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Reply:
        return self.request("tools/call", {"name": tool, "arguments": arguments})


class StdioClient(Client):
    """Starts `command`, with `env` added to our environment, and talks to it over pipes."""

    def __init__(
        self, command: Sequence[str], env: Mapping[str, str] | None = None, timeout: float = 600
    ) -> None:
        super().__init__(timeout)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by close)
        self.process = subprocess.Popen(
            command,
            env=environment(env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        assert self.process.stdin
        assert self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self._unread = b""

    def send(self, message: bytes) -> None:
        try:
            self._input.write(message + b"\n")
            self._input.flush()
        except BrokenPipeError:
            raise self._exited() from None

    def receive(self) -> bytes:
        deadline = time.monotonic() + self.timeout
        chunks = [self._unread]
        while b"\n" not in chunks[-1]:
            if not select.select([self._output], [], [], max(0, deadline - time.monotonic()))[0]:
                self.process.kill()
                raise TimeoutError(f"no reply within {self.timeout:g} s")
            chunks.append(os.read(self._output.fileno(), 1 << 16))
            if not chunks[-1]:
                raise self._exited()
        line, _, self._unread = b"".join(chunks).partition(b"\n")
        return line

    def close(self) -> None:
        try:
            self.process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.communicate()
        self._log.close()

    def _exited(self) -> ServerError:
        self._log.seek(0)
        return ServerError(f"the server exited: {self._log.read()[-500:].decode(errors='replace')}")


def environment(extra: Mapping[str, str]) -> dict[str, str]:
    """Ours, less the variables that would turn a server to the user's own memory or settings."""
    own = ("MMS_", "OAUTH_", "MEMORY_FILE_PATH")
    return {**{k: v for k, v in os.environ.items() if not k.startswith(own)}, **extra}


def encode(message: Any) -> bytes:
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode()


def peak_memory(pid: int) -> int | None:
    """The most bytes that a running process has held in memory, where Linux's /proc tells."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return None
    peaks = [line.split()[1] for line in status.splitlines() if line.startswith("VmHWM:")]
    return int(peaks[0]) * 1024 if peaks else None
