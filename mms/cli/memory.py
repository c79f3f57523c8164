"""Opening the memory that the settings name."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mms.api import service
from mms.cli.settings import Settings
from mms.protocol.service import Service
from mms.store.opening import open_memory
from mms.store.paths import MemoryOptions


def memory_options(settings: Settings) -> MemoryOptions:
    return MemoryOptions(
        settings.memory, settings.space, settings.storage, settings.auto_migrate, settings.read_only
    )


@asynccontextmanager
async def open_service(
    settings: Settings, *, create: bool = True, prune_history: bool = False, count_uses: bool = True
) -> AsyncIterator[Service]:
    """Only a server should prune: a command cannot know how many days the servers keep."""
    async with (
        open_memory(memory_options(settings), create=create) as store,
        service.open_service(
            store,
            max_reply_bytes=settings.max_reply_bytes,
            history_days=settings.history_days,
            prune_history=prune_history,
            count_uses=count_uses,
        ) as opened,
    ):
        yield opened
