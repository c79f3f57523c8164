"""MCP on standard input and output: one JSON message a line."""

import logging
import os
import sys

import trio

from mms import limits
from mms.errors import UsageError
from mms.protocol import jsonrpc
from mms.protocol.dispatcher import Answer, Session, open_dispatcher
from mms.protocol.service import Service
from mms.transports import GRACE_SECONDS
from mms.transports.descriptors import Input, Output
from mms.transports.duplex import Duplex
from mms.transports.lines import LineFramer, Overlong

logger = logging.getLogger(__name__)

_TO_A_PERSON = (
    "mms is waiting for an MCP client to send it JSON-RPC on standard input.\n"
    "`mms setup` helps connect an assistant, and `mms --help` lists the commands. Ctrl-C stops it."
)


async def serve_stdio(service: Service, stop: trio.Event) -> None:
    """Serve until input ends and all calls that were read are answered, or the client has gone.

    Setting `stop` ends input early, and leaves running calls a moment to finish. Descriptor 1
    points at stderr from now on, so that a stray `print` cannot corrupt a message.
    """
    if sys.stdin is None or sys.stdout is None:
        raise UsageError("Standard input or output is closed, so there is no client to serve.")
    if sys.stdin.isatty():
        print(_TO_A_PERSON, file=sys.stderr)
    output = Output(os.dup(1))
    os.dup2(2, 1)
    with output.unblocked():
        await _serve(service, Input(0), output, stop)


async def _serve(service: Service, input: Input, output: Output, stop: trio.Event) -> None:
    reading = trio.CancelScope()

    async def wind_down() -> None:
        reading.cancel()
        await trio.sleep(GRACE_SECONDS)
        helpers.cancel_scope.cancel()

    async def obey_stop() -> None:
        await stop.wait()
        await wind_down()

    async def write() -> None:
        error = await output.pump()
        logger.info("Stopping, as replies can no longer be sent: %s", error.strerror)
        await wind_down()

    async with open_dispatcher(service) as dispatcher, trio.open_nursery() as helpers:
        helpers.start_soon(obey_stop)
        helpers.start_soon(write)
        session = Session(dispatcher)
        async with trio.open_nursery() as calls:
            calls.start_soon(session.send_updates, output.write_line)
            with reading:
                await _read(input, session, Duplex(output.write_line, calls))
            session.close()
        await output.flush()
        helpers.cancel_scope.cancel()


async def _read(input: Input, session: Session, duplex: Duplex) -> None:
    framer = LineFramer(limits.MESSAGE_BYTES)
    while True:
        data = await input.read()
        for line in framer.feed(data):
            await duplex.deliver(_answer(session, line), len(line))
        if not data:
            return


def _answer(session: Session, line: bytes | Overlong) -> Answer:
    if isinstance(line, Overlong):
        return session.refuse(jsonrpc.too_large(line.edges))
    try:
        return session.handle(jsonrpc.parse(line))
    except jsonrpc.RpcError as error:
        return session.refuse(error)
