"""Opening the memory that the settings name."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mms.api.service import MemoryService
from mms.cli.settings import Settings
from mms.store.opening import open_memory
from mms.store.paths import MemoryOptions


def memory_options(settings: Settings) -> MemoryOptions:
    return MemoryOptions(
        settings.memory, settings.space, settings.storage, settings.auto_migrate, settings.read_only
    )


@asynccontextmanager
async def open_service(settings: Settings, *, create: bool = True) -> AsyncIterator[MemoryService]:
    async with open_memory(memory_options(settings), create=create) as store:
        yield MemoryService(
            store, max_reply_bytes=settings.max_reply_bytes, history_days=settings.history_days
        )
