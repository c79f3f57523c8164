"""Soak an HTTP server of our own, and fail if it grows. Linux only: python -m scripts.soak

Each round opens streams, abandons sessions, leaves a client that never reads and one that hangs up
mid-reply, and meanwhile writes and searches. The first half of the rounds fill the session table
and the caches; after that, memory, threads, descriptors and the WAL must stay flat.
"""

import argparse
import json
import socket
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from mms.transports.server import allow_many_connections
from scripts.benchmark.client import REVISION
from scripts.benchmark.http_client import HOST, HttpClient, listening

TIMEOUT = 60
HELLO = {"protocolVersion": REVISION, "capabilities": {}}
WATCHED = "memory://entities/Counter"
MODERN = "2026-07-28"
MEGABYTE = 1024 * 1024


class Load(NamedTuple):
    """All but `rounds` are per round."""

    rounds: int = 8
    streams: int = 1_000
    sessions: int = 5_000
    calls: int = 1_000


class Sample(NamedTuple):
    memory_mb: float
    threads: int
    descriptors: int
    wal_mb: float
    median_ms: float
    slowest_ms: float


def modern_post(method: str, **params: object) -> bytes:
    params["_meta"] = {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    return (
        f"POST /mcp HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
        f"MCP-Protocol-Version: {MODERN}\r\nMcp-Method: {method}\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


def connect(port: int, request: bytes) -> socket.socket:
    connection = socket.create_connection((HOST, port), TIMEOUT)
    connection.sendall(request)
    return connection


def wait_for(connection: socket.socket, text: bytes) -> None:
    received = b""
    while text not in received:
        if not (data := connection.recv(65536)):
            raise ConnectionError(f"A stream ended before {text!r}: {received!r}")
        received += data


def work(client: HttpClient, number: int, calls: int) -> Iterator[float]:
    """Yields the time of each call."""
    for step in range(calls // 4):
        fact = {"entityName": "Counter", "contents": [f"Round {number}, step {step}"]}
        yield client.call("add_observations", {"observations": [fact]}).seconds
        yield client.call("search_nodes", {"query": f"step {step}"}).seconds
        yield client.call("open_nodes", {"names": ["Counter"]}).seconds
        deletion = {"entityName": "Counter", "observations": fact["contents"]}
        yield client.call("delete_observations", {"deletions": [deletion]}).seconds


def run_round(pid: int, port: int, wal: Path, number: int, load: Load) -> Sample:
    with ExitStack() as stack:
        listen = modern_post(
            "subscriptions/listen", notifications={"resourceSubscriptions": [WATCHED]}
        )
        streams = [stack.enter_context(connect(port, listen)) for _ in range(load.streams)]
        for stream in streams:
            wait_for(stream, b"acknowledged")
        stack.enter_context(connect(port, modern_post("tools/list") * 300))
        with connect(port, modern_post("tools/list") * 3) as leaver:
            leaver.recv(100)

        client = stack.enter_context(HttpClient(port, TIMEOUT))
        for _ in range(load.sessions):
            client.request("initialize", HELLO)
        counter = {"name": "Counter", "entityType": "test", "observations": [f"Round {number}"]}
        client.call("create_entities", {"entities": [counter]})
        times = list(work(client, number, load.calls))
        for stream in streams:
            wait_for(stream, b"resources/updated")

        process = Path("/proc", str(pid))
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        return Sample(
            memory_mb=int(status["VmRSS"].split()[0]) / 1024,
            threads=int(status["Threads"]),
            descriptors=len(list((process / "fd").iterdir())),
            wal_mb=wal.stat().st_size / MEGABYTE if wal.exists() else 0,
            median_ms=statistics.median(times) * 1000,
            slowest_ms=max(times) * 1000,
        )


def soak(load: Load) -> Iterator[Sample]:
    allow_many_connections()
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "mms", "-t", "http", "-p", "0", "-m", f"{folder}/soak.db"]
        with listening(command, {}) as (pid, port):
            for number in range(load.rounds):
                yield run_round(pid, port, Path(folder, "soak.db-wal"), number, load)


def growth(samples: list[Sample]) -> list[str]:
    """What is larger in the last round than in the whole first half, beyond its usual jitter."""
    warm, last = samples[: len(samples) // 2], samples[-1]
    # A closed connection's descriptor lingers for a few seconds, and the WAL restarts at 4 MB.
    allowed = {"memory_mb": 10, "threads": 4, "descriptors": 4 * len(samples), "wal_mb": 5}
    return [
        name
        for name, jitter in allowed.items()
        if getattr(last, name) > max(getattr(sample, name) for sample in warm) + jitter
    ]


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in Load()._asdict().items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    print(*(f"{name:>12}" for name in Sample._fields))
    samples = []
    for sample in soak(Load(**vars(parser.parse_args()))):
        print(*(f"{value:12.5g}" for value in sample), flush=True)
        samples.append(sample)
    grown = growth(samples)
    return f"These grew: {', '.join(grown)}" if grown else None


if __name__ == "__main__":
    sys.exit(main())
