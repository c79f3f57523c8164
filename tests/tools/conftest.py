"""Each test here runs over every transport, with the real MCP client and a real mms process."""

import json
from contextlib import ExitStack, closing
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp_types import Implementation

from mms.database.connection import connect
from mms.graph.retention import drop_history
from tests.support.graphs import join_entities
from tests.support.process import MMS, http_server

BUDGET = 40_000
LEGACY, MODERN = "2025-11-25", "2026-07-28"
WAYS = {
    "stdio": (LEGACY, []),
    "stdio-modern": (MODERN, []),
    "live-jsonl": (LEGACY, ["--storage", "jsonl"]),
    "http": (LEGACY, ["-t", "http"]),
    "http-stateless": (LEGACY, ["-t", "http", "--http-stateless"]),
    "http-modern": (MODERN, ["-t", "http"]),
    "sse": (LEGACY, ["-t", "sse"]),
}


class Memory:
    """Tools are methods that return their result. `ask` reaches the client's other methods."""

    def __init__(self, portal, client, path):
        self._portal, self.client, self.path = portal, client, path

    def ask(self, method, *arguments, **keywords):
        return self._portal.call(partial(getattr(self.client, method), *arguments, **keywords))

    def __getattr__(self, tool):
        def call(**arguments):
            result = self.ask("call_tool", tool, arguments)
            (block,) = result.content
            assert not result.is_error, block.text
            assert len(block.text.encode()) <= BUDGET
            assert json.loads(block.text) == result.structured_content
            return result.structured_content

        return call

    def refusal(self, tool, /, **arguments):
        result = self.ask("call_tool", tool, arguments)
        assert result.is_error, result
        assert result.structured_content is None
        return result.content[0].text

    def pages(self, tool, /, **arguments):
        pages = [getattr(self, tool)(**arguments)]
        while cursor := pages[-1].get("nextCursor"):
            assert pages[-1]["truncated"] is True
            pages.append(getattr(self, tool)(**arguments | {"cursor": cursor}))
        assert "truncated" not in pages[-1]
        return pages

    def opened(self, name, **arguments):
        (found,) = join_entities(self.pages("open_nodes", names=[name], **arguments))
        return found

    def resource(self, uri):
        (contents,) = self.ask("read_resource", uri).contents
        assert contents.mime_type == "application/json"
        return json.loads(contents.text)


@pytest.fixture(scope="module", params=WAYS)
def connected(request, tmp_path_factory):
    revision, flags = WAYS[request.param]
    path = tmp_path_factory.mktemp("tools") / ("memory.jsonl" if "jsonl" in flags else "memory.db")
    with ExitStack() as stack:
        if "-t" in flags:
            url = stack.enter_context(http_server(path, *flags))
            target = sse_client(url) if "sse" in flags else url
        else:
            target = StdioServerParameters(command=MMS[0], args=[*MMS[1:], "-m", str(path), *flags])
        portal = stack.enter_context(start_blocking_portal("trio"))
        client = Client(
            target,
            mode="auto" if revision == MODERN else "legacy",
            client_info=Implementation(name="tester", version="1"),
        )
        stack.enter_context(portal.wrap_async_context_manager(client))
        assert client.protocol_version == revision
        memory = Memory(portal, client, path)
        memory.knows_client = "--http-stateless" not in flags
        yield memory


@pytest.fixture
def memory(connected):
    """An empty memory with no history, on a server that the module's tests share."""
    yield connected
    if connected.path.suffix == ".jsonl":
        connected.path.write_text("\n")
        return
    with closing(connect(connected.path)) as db:
        names = [name for (name,) in db.execute("SELECT name FROM entity")]
        connected.delete_entities(entityNames=names)
        drop_history(db)
