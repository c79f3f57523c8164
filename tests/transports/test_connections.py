"""What goes wrong on one connection stays on it."""

import logging
from urllib.parse import urlsplit

import pytest
import trio

from tests.protocol.messages import ADA, create, listen
from tests.transports.servers import mirrored, serving

GET = b"GET /mcp HTTP/1.1\r\nHost: localhost\r\n"
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
KEYLESS = GET + b"Connection: Upgrade\r\nUpgrade: websocket\r\n"
WEBSOCKET = KEYLESS + b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %b==\r\n" % (b"A" * 22)
HTTP2 = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


async def read_until_closed(http, data):
    received = b""
    async with await trio.open_tcp_stream("127.0.0.1", urlsplit(http.url).port) as stream:
        await stream.send_all(data)
        with trio.fail_after(20):
            async for chunk in stream:
                received += chunk
    return received


async def test_other_protocols_are_refused(http):
    assert (await http.raw(b"\x16\x03\x01 TLS\r\n\r\n")).startswith(b"HTTP/1.1 400")
    assert (await http.raw(WEBSOCKET + b"\r\n")).startswith(b"HTTP/1.1 403")


async def test_a_bad_request_costs_only_its_own_connection(http, caplog):
    caplog.set_level(logging.INFO, "mms")
    async with http.events(mirrored(listen(ADA)), listen(ADA)) as events:
        await events.message()
        for bad in [
            GET + b"Upgrade: h2c\r\nHTTP2-Settings: x\r\n\r\n",
            WEBSOCKET + b"Sec-WebSocket-Protocol: priv\xe9\r\n\r\n",
            *[WEBSOCKET + b"\r\ndata before the handshake"] * 10,
        ]:
            await http.raw(bad)
        await http.post(create("Ada"), await http.session())
        assert (await events.message())["params"]["uri"] == ADA
    assert "Dropped a connection from 127.0.0.1" in caplog.text
    assert "Traceback" not in caplog.text
    assert "priv" not in caplog.text


@pytest.mark.parametrize(
    "sent",
    [b"", GET, HEALTH, HTTP2, HEALTH + HTTP2, KEYLESS + b"\r\n"],
    ids=["nothing", "half", "request", "http2", "request and http2", "websocket"],
)
async def test_an_idle_connection_is_closed_but_a_quiet_stream_is_not(service, monkeypatch, sent):
    monkeypatch.setattr("mms.transports.connections.IDLE_SECONDS", 0.3)
    async with (
        serving(service) as http,
        http.events(mirrored(listen(ADA)), listen(ADA)) as events,
    ):
        await events.message()
        received = await read_until_closed(http, sent)
        assert received.startswith(b"HTTP/1.1 200") == sent.startswith(HEALTH)
        await http.post(create("Ada"), await http.session())
        assert (await events.message())["params"]["uri"] == ADA
