"""`mms` with no command: serve until the input ends or a signal asks for a stop."""

import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from mms.cli.memory import open_service
from mms.cli.settings import Settings
from mms.transports.stdio import serve_stdio


def serve(settings: Settings) -> None:
    trio.run(_serve, settings)


@asynccontextmanager
async def stop_on_signal() -> AsyncIterator[trio.Event]:
    """An event that SIGTERM or SIGINT sets. A second signal ends the process at once."""
    stop = trio.Event()

    async def watch(signals: AsyncIterator[int]) -> None:
        async for number in signals:
            if stop.is_set():
                signal.signal(number, signal.SIG_DFL)
                signal.raise_signal(number)
            stop.set()

    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch, signals)
            yield stop
            nursery.cancel_scope.cancel()


async def _serve(settings: Settings) -> None:
    async with stop_on_signal() as stop, open_service(settings, prune_history=True) as service:
        if settings.transport == "stdio":
            await serve_stdio(service, stop)
        else:
            from mms.cli.http import serve_http

            await serve_http(service, settings, stop)
