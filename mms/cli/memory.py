"""Opening the memory that the settings name."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from mms.api import service
from mms.cli.settings import Settings
from mms.protocol.service import Service
from mms.store.open import open_memory
from mms.store.paths import MemoryOptions


def memory_options(settings: Settings) -> MemoryOptions:
    return MemoryOptions(
        settings.memory, settings.space, settings.storage, settings.auto_migrate, settings.read_only
    )


@asynccontextmanager
async def open_service(
    settings: Settings,
    *,
    create: bool = True,
    prune_history: bool = False,
    count_uses: bool = True,
    is_brief: bool = False,
) -> AsyncIterator[Service]:
    """Only a server should prune: a command cannot know how many days the servers keep."""
    if settings.semantic:
        from mms.cli.semantic import open_semantic, require_extra

        require_extra()
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(
            open_memory(memory_options(settings), create=create)
        )
        semantic = None
        if settings.semantic:
            semantic = await stack.enter_async_context(
                open_semantic(store, settings, is_server=prune_history, is_brief=is_brief)
            )
        opened = await stack.enter_async_context(
            service.open_service(
                store,
                max_reply_bytes=settings.max_reply_bytes,
                history_days=settings.history_days,
                prune_history=prune_history,
                count_uses=count_uses,
                semantic=semantic,
            )
        )
        stack.callback(store.backend.stopping.set)  # before the service saves its use counts
        yield opened
