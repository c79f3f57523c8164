"""Scenarios with several HTTP clients at once, all driven from one thread."""

import json
import select
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from scripts.benchmark.checks import expect_entity, expect_stored, listed
from scripts.benchmark.client import encode
from scripts.benchmark.data import Record
from scripts.benchmark.http_client import HttpClient, listening
from scripts.benchmark.scenario import Round, Scenario
from scripts.benchmark.session import Session, expect

CLIENTS, CALLS_PER_CLIENT = 16, 50
CROWD = f"open_nodes from {CLIENTS} clients"
CROWD_ECHO = f"bare ASGI echo from {CLIENTS} clients"
IDLE = "open_nodes, idle"
BULK_ENTITIES = 5_000
BESIDE_READ = "open_nodes, beside detect_conflicts on the whole graph"
BESIDE_WRITE = f"open_nodes, beside the creation of {BULK_ENTITIES:,} entities"
PAUSE = 0.002


def crowd(session: Session, round: Round) -> None:
    entities = round.rng.choices(session.graph.ordinary, k=CLIENTS * CALLS_PER_CLIENT)
    requests = [
        encode({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": _open(entity)})
        for number, entity in enumerate(entities)
    ]
    session.begin(CROWD)
    with ExitStack() as stack:
        clients = [stack.enter_context(_another_client(session)) for _ in range(CLIENTS)]
        for reply in map(json.loads, _drive(session, CROWD, clients, requests)):
            text = reply["result"]["content"][0]["text"]
            expect_entity(session.graph, [json.loads(text)], entities[reply["id"]])
    session.begin(CROWD_ECHO)
    echo = [sys.executable, str(Path(__file__).with_name("echo.py"))]
    with listening(echo, {}) as (_, port), ExitStack() as stack:
        clients = [stack.enter_context(HttpClient(port, session.timeout)) for _ in range(CLIENTS)]
        replies = _drive(session, CROWD_ECHO, clients, requests)
        expect(sorted(replies) == sorted(requests), "the echo differs")


def _drive(
    session: Session, operation: str, clients: list[HttpClient], requests: list[bytes]
) -> list[bytes]:
    """Keeps one request in flight on each connection, after one each to warm it up."""
    for client in clients:
        client.send(requests[0])
        client.receive()
    unsent = list(requests)
    replies: list[bytes] = []
    ready = clients
    busy = {}
    started = time.perf_counter()
    while len(replies) < len(requests):
        for client in ready[: len(unsent)]:
            client.send(unsent.pop())
            busy[client.socket] = client
        ready = [busy.pop(each) for each in select.select(busy, [], [], session.timeout)[0]]
        if not ready:
            raise TimeoutError
        replies += [client.receive() for client in ready]
    # The inverse of the rate, so that it is a time like every other sample.
    session.record(operation, (time.perf_counter() - started) / len(requests))
    return replies


def beside_long_read(session: Session, round: Round) -> None:
    calls = iter(range(50))
    _small_reads(session, round, IDLE, lambda: next(calls, None) is None)
    with _another_client(session) as other:
        _beside(session, round, BESIDE_READ, other, {"name": "detect_conflicts", "arguments": {}})
        expect(listed(other.finish().data, "conflicts"), "no conflict was found")


def beside_bulk_write(session: Session, round: Round) -> None:
    new = [session.graph.new_entity(round.rng) for _ in range(BULK_ENTITIES)]
    with _another_client(session) as other:
        call = {"name": "create_entities", "arguments": {"entities": new}}
        _beside(session, round, BESIDE_WRITE, other, call)
        other.finish()
    expect_stored(session, new[-1])
    session.reset()


def _beside(
    session: Session, round: Round, operation: str, other: HttpClient, call: Record
) -> None:
    other.begin("tools/call", call)
    _small_reads(
        session, round, operation, lambda: bool(select.select([other.socket], [], [], 0)[0])
    )


def _small_reads(session: Session, round: Round, operation: str, done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + session.timeout
    while time.monotonic() < deadline:
        entity = round.rng.choice(session.graph.ordinary)
        reply = session.call("open_nodes", {"names": [entity["name"]]}, operation)
        expect_entity(session.graph, [reply], entity)
        time.sleep(PAUSE)
        if done():
            return
    raise TimeoutError


def _open(entity: Record) -> Record:
    return {"name": "open_nodes", "arguments": {"names": [entity["name"]]}}


@contextmanager
def _another_client(session: Session) -> Iterator[HttpClient]:
    session.client.request("ping", {})  # starts the server, if need be
    with HttpClient(session.port, session.timeout) as client:
        client.initialize()
        yield client


CONTENTION = (
    Scenario(crowd, budgets=2),
    Scenario(beside_long_read, budgets=2),
    Scenario(beside_bulk_write),
)
