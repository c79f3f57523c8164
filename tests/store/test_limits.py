"""Each limit, at it and one past it, in a real server whose memory is capped."""

import json
import sys

import pytest

from mms import limits
from tests.support.graphs import entity
from tests.support.process import Process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits")

CAP_BYTES = 400 * 1024 * 1024
CAP_CPU_SECONDS = 60


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    import resource

    with Process(tmp_path_factory.mktemp("limits") / "memory.db") as server:
        server.call("create_entities", entities=[entity("Ash")])
        for kind, cap in (resource.RLIMIT_DATA, CAP_BYTES), (resource.RLIMIT_CPU, CAP_CPU_SECONDS):
            resource.prlimit(server.popen.pid, kind, (cap, cap))
        yield server


def create(*entities):
    return "create_entities", {"entities": entities}


def words(size):
    return " ".join(f"w{number}" for number in range(size))[: size - 1] + "x"


CALLS = {
    "name": (limits.NAME_CHARACTERS, lambda size: create(entity("𝒩" * size))),
    "type": (
        limits.NAME_CHARACTERS,
        lambda size: create(entity("Typed") | {"entityType": "t" * size}),
    ),
    "tag": (limits.NAME_CHARACTERS, lambda size: create(entity("Tagged", "a", tags=["t" * size]))),
    "observation": (limits.OBSERVATION_CHARACTERS, lambda size: create(entity("Ash", words(size)))),
    "items": (
        limits.ITEMS_PER_CALL,
        lambda size: create(*(entity(f"Gull {number}") for number in range(size))),
    ),
    "query": (limits.QUERY_CHARACTERS, lambda size: ("search_nodes", {"query": words(size)})),
}


@pytest.mark.parametrize("kind", CALLS)
def test_a_limit_on_arguments(server, kind):
    limit, call = CALLS[kind]
    tool, arguments = call(limit + 1)
    refused = server.reply(server.send(tool, **arguments))["result"]
    assert refused["isError"]
    assert f"than {limit:,}" in refused["content"][0]["text"]
    tool, arguments = call(limit)
    assert server.call(tool, **arguments)


def of_size(size):
    facts = [f"{number} " + "tide " * 6_000 for number in range(limits.MESSAGE_BYTES // 30_100)]
    params = {"name": "create_entities", "arguments": {"entities": [entity("Large", *facts)]}}
    message = {"jsonrpc": "2.0", "id": "raw", "method": "tools/call", "params": params}
    return json.dumps(message)[:-1].ljust(size - 1) + "}"


def of_depth(depth):
    nest = "[" * (depth - 2) + "]" * (depth - 2)
    return '{"jsonrpc":"2.0","id":"raw","method":"ping","params":{"a":' + nest + "}}"


@pytest.mark.parametrize(
    ("limit", "message"), [(limits.MESSAGE_BYTES, of_size), (limits.JSON_DEPTH, of_depth)]
)
def test_a_limit_on_messages(server, limit, message):
    def reply_to(line):
        server.popen.stdin.write(f"{line}\n".encode())
        server.popen.stdin.flush()
        return server.reply("raw")

    assert reply_to(message(limit + 1))["error"]["code"] == -32600
    assert not reply_to(message(limit))["result"].get("isError")
