"""One server on its own copy of the graph, and the samples taken from it."""

import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from scripts.benchmark.client import (
    Client,
    Reply,
    ServerError,
    StdioClient,
    environment,
    peak_memory,
)
from scripts.benchmark.http_client import HttpClient, listening
from scripts.benchmark.login import sign_in
from scripts.benchmark.servers import LOGIN, Server, Stores

# Starting may load a whole file, and a command may work through the whole graph.
PROCESS_TIMEOUTS = 6


class WrongAnswer(Exception):
    pass


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise WrongAnswer(otherwise)


class Session:
    def __init__(self, server: Server, stores: Stores, folder: Path, timeout: float) -> None:
        self.server, self.stores, self.graph = server, stores, stores.graph
        self.folder, self.timeout = folder, timeout
        self.operation = ""  # the one last begun, which takes the blame for a problem
        self.patience = 0.0  # how long that one was given, or 0 while nothing is being timed
        self.samples: dict[str, list[tuple[float, int]]] = defaultdict(list)
        self.command_peaks: dict[str, int] = {}
        self.pid = self.port = self._peak = 0
        self._client: Client | None = None
        self._running = ExitStack()

    @property
    def client(self) -> Client:
        """Starts the server if it isn't running."""
        if self._client is None:
            self.copy_store()
            self.start(self.graph.ordinary[0]["name"])
        assert self._client
        return self._client

    def start(self, name: str) -> Reply:
        """Spawns the server and opens an entity, which may have to wait for the store to load."""
        argv, env = self.server.argv(self.folder, *self.server.flags), self.server.env(self.folder)
        client: Client
        if self.server.http:
            self.pid, self.port = self._running.enter_context(listening(argv, env))
            token = (
                sign_in(self.port, LOGIN, LOGIN) if "--oauth-user" in self.server.flags else None
            )
            client = HttpClient(self.port, self.timeout, token)
        else:
            client = StdioClient(argv, env, self.timeout)
            self.pid = client.process.pid
        self._running.enter_context(client)
        client.timeout *= PROCESS_TIMEOUTS
        client.initialize()
        reply = client.call("open_nodes", {"names": [name]})
        client.timeout, self._client = self.timeout, client
        return reply

    def copy_store(self) -> None:
        if self.folder.exists():
            return
        shutil.copytree(self.stores.filled(self.server), self.folder)
        # Otherwise the server's first fsync would pay for the copy.
        for path in self.folder.iterdir():
            if path.is_file():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())

    def wake(self) -> None:
        if isinstance(self._client, HttpClient):
            self._client.reconnect()

    def stop(self) -> None:
        self.peak_memory()
        self._client = None
        self._running.close()

    def reset(self) -> None:
        """The next call finds a new process on a new copy of the graph."""
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def peak_memory(self) -> int:
        """The most that any of this session's serving processes has held so far."""
        if self._client:
            self._peak = max(self._peak, peak_memory(self.pid) or 0)
        return self._peak

    @cached_property
    def offers(self) -> frozenset[str]:
        """The server's tools, each "tool.argument", and its resources' URIs."""
        offers = set()
        for tool in self.client.request("tools/list", {}).result["tools"]:
            arguments = tool["inputSchema"].get("properties", {})
            offers |= {tool["name"], *(f"{tool['name']}.{name}" for name in arguments)}
        for method, key, field in (
            ("resources/list", "resources", "uri"),
            ("resources/templates/list", "resourceTemplates", "uriTemplate"),
        ):
            try:
                offers |= {item[field] for item in self.client.request(method, {}).result[key]}
            except ServerError:
                continue  # a server need not have resources
        return frozenset(offers)

    def begin(self, operation: str, patience: float = 0) -> None:
        self.operation, self.patience = operation, patience

    def _begin_timed(self, operation: str) -> Client:
        self.begin(operation)
        client = self.client  # a start that times out says nothing of this operation's speed
        self.patience = self.timeout
        return client

    def record(self, operation: str, seconds: float, reply_bytes: int = 0) -> None:
        self.samples[operation].append((seconds, reply_bytes))
        self.patience = 0

    def call(self, tool: str, arguments: Mapping[str, Any], operation: str = "") -> Any:
        """A timed call. `operation` is its name in the results, by default the tool's."""
        reply = self._begin_timed(operation or tool).call(tool, arguments)
        self.record(self.operation, reply.seconds, reply.size)
        return reply.data

    def pages(self, tool: str, arguments: Mapping[str, Any], operation: str) -> list[Any]:
        """Follows the cursors to the end, and times all the pages as one."""
        client = self._begin_timed(operation)
        pages: list[Any] = []
        seconds, size = 0.0, 0
        while True:
            reply = client.call(tool, arguments)
            pages.append(page := reply.data)
            seconds, size = seconds + reply.seconds, size + reply.size
            if not (isinstance(page, dict) and "nextCursor" in page):
                self.record(operation, seconds, size)
                return pages
            if seconds > self.timeout:
                raise TimeoutError
            arguments = {**arguments, "cursor": page["nextCursor"]}

    def read(self, uri: str, operation: str = "") -> Any:
        reply = self._begin_timed(operation or uri).request("resources/read", {"uri": uri})
        self.record(self.operation, reply.seconds, reply.size)
        return reply.data

    def command(self, operation: str, *arguments: str, stdin: bytes = b"") -> str:
        """Times the server's program from spawn to exit, and returns what it printed."""
        return self.program(operation, self.server.argv(self.folder, *arguments), stdin)

    def program(self, operation: str, argv: Sequence[str], stdin: bytes = b"") -> str:
        self.begin(operation, self.timeout * PROCESS_TIMEOUTS)
        env = self.server.env(self.folder)
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
            started = time.perf_counter()
            with subprocess.Popen(
                argv, env=environment(env), stdin=subprocess.PIPE, stdout=out, stderr=log
            ) as process:
                watcher = threading.Thread(target=self._watch, args=(process,))
                watcher.start()
                process.communicate(stdin)
                seconds = time.perf_counter() - started
                watcher.join()
            if seconds >= self.patience:
                raise TimeoutError
            out.seek(0)
            log.seek(0)
            if process.returncode:
                raise ServerError((out.read() + log.read())[-500:].decode(errors="replace"))
            self.record(operation, seconds)
            return out.read().decode()

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        # A child's ru_maxrss starts from its parent's size, so its own peak has to be polled.
        deadline = time.monotonic() + self.patience
        while process.returncode is None:
            peak = max(self.command_peaks.get(self.operation, 0), peak_memory(process.pid) or 0)
            self.command_peaks[self.operation] = peak
            if time.monotonic() > deadline:
                process.kill()
            time.sleep(0.02)
