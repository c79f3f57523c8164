"""A client in the same process as the dispatcher and the real service."""

import json
import math
from contextlib import asynccontextmanager

import trio

from mms.cli.memory import open_service
from mms.cli.settings import Settings
from mms.protocol.dispatcher import Session
from mms.transports.duplex import Duplex
from tests.protocol.messages import MODERN, encode, initialize, modern


class Rigged:
    """The real service, but a tool call with the argument `rig` is held up or meets a bug."""

    def __init__(self, service, memory):
        self.memory = memory
        self._service = service
        self.release = trio.Event()
        self.held = trio.Semaphore(0)
        self.abandoned = trio.Semaphore(0)

    def __getattr__(self, name):
        return getattr(self._service, name)

    def connect(self, **terms):
        caller = self._service.connect(**terms)
        rigged = self

        class RiggedCaller:
            def __getattr__(self, name):
                return getattr(caller, name)

            def call_tool(self, name, arguments, client):
                if arguments.get("rig") == "bug at once":
                    raise KeyError(arguments["secret"])
                return rigged._finish(caller.call_tool(name, arguments, client), arguments)

        return RiggedCaller()

    async def _finish(self, pending, arguments):
        result = await pending
        if arguments.get("rig") == "bug":
            raise KeyError(arguments["secret"])
        if arguments.get("rig") == "hold":
            self.held.release()
            try:
                await self.release.wait()
            except trio.Cancelled:
                self.abandoned.release()
                raise
        return result


@asynccontextmanager
async def open_rigged(folder):
    memory = str(folder / "memory.db")
    async with open_service(Settings(memory=memory)) as service:
        yield Rigged(service, memory)


class Peer:
    def __init__(self, dispatcher, nursery):
        self.session = Session(dispatcher)
        self.revision = None
        outbox, self._inbox = trio.open_memory_channel(math.inf)
        self._duplex = Duplex(outbox.send, nursery)
        nursery.start_soon(self.session.send_updates, outbox.send)

    async def start(self, revision):
        self.revision = revision
        if revision != MODERN:
            return await self.ask(initialize(revision))
        return None

    async def send(self, message):
        if self.revision == MODERN and isinstance(message, dict):
            message = modern(message)
        data = encode(message)
        await self._duplex.deliver(self.session.handle(json.loads(data)), len(data))

    async def receive(self):
        data = await self._inbox.receive()
        assert b"\n" not in data
        return json.loads(data.decode())

    async def ask(self, message):
        await self.send(message)
        return await self.receive()

    async def error_code(self, message):
        return (await self.ask(message))["error"]["code"]
