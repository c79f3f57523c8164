"""`mms` with no command: serve until the input ends or a signal asks for a stop."""

import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from mms.cli.arguments import command, flag, switch
from mms.cli.memory import open_service
from mms.cli.settings import Serving, Settings, flags_of
from mms.transports.stdio import serve_stdio


@command(
    "mms -m memory.jsonl\nmms -t http --port 9000",
    *flags_of(Serving),
    migrate=flag("FILE", "make a database from this memory file, then exit"),
    migrate_to=flag("PATH", "the database to make (default: FILE with the ending .db)"),
    dry_run=switch("report what would be done, and write nothing"),
    force=switch("replace the file to be written if it exists"),
)
def serve(
    settings: Settings, migrate: str | None, migrate_to: str | None, dry_run: bool, force: bool
) -> None:
    if migrate:
        from mms.cli import transfers

        transfers.migrate(migrate, migrate_to, dry_run=dry_run, force=force)
    else:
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
    if settings.transport != "stdio":
        from mms.cli.http import oauth_settings, serve_http

        # Refuse a bad value now. Opening may upgrade the memory, which shuts an older mms out.
        oauth_settings(settings)
    async with stop_on_signal() as stop, open_service(settings, is_server=True) as service:
        if settings.transport == "stdio":
            await serve_stdio(service, stop)
        else:
            await serve_http(service, settings, stop)
