"""Opening the memory that the settings name."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mms.cli.settings import Settings
from mms.store.paths import MemoryOptions, locate

if TYPE_CHECKING:
    from mms.api.service import MemoryService


def memory_options(settings: Settings) -> MemoryOptions:
    memory = settings.memory
    # As in git. A client may be started in any folder of a repository.
    if memory and memory.startswith(":/"):
        memory = str(repository_root() / memory[2:])
    return MemoryOptions(
        memory, settings.space, settings.storage, settings.auto_migrate, settings.read_only
    )


def memory_name(settings: Settings) -> str:
    """The URL or file that the settings lead to."""
    return settings.url or str(locate(memory_options(settings)).path)


def repository_root() -> Path:
    """The top of the git repository that the working directory is in, or else that directory."""
    here = Path.cwd()
    return next((it for it in (here, *here.parents) if (it / ".git").exists()), here)


@asynccontextmanager
async def open_service(
    settings: Settings,
    *,
    create: bool = True,
    is_server: bool = False,
    count_uses: bool = True,
    is_brief: bool = False,
) -> AsyncIterator["MemoryService"]:
    """A server prunes history. A command that `is_brief` waits for the semantic model."""
    # These load trio, which a command that only reads does without.
    from mms.api import service
    from mms.api.tool import Place
    from mms.store.open import open_memory

    # Only a server that a client started has that client's project as its working folder.
    folder = os.curdir if is_server and settings.transport == "stdio" else None

    if settings.semantic:
        from mms.cli.semantic import open_semantic, require_extra

        require_extra()
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(
            open_memory(memory_options(settings), create=create, is_brief=is_brief)
        )
        semantic = None
        if settings.semantic:
            semantic = await stack.enter_async_context(
                open_semantic(store, settings, is_server=is_server, is_brief=is_brief)
            )
        opened = await stack.enter_async_context(
            service.open_service(
                store,
                max_reply_bytes=settings.max_reply_bytes,
                history_days=settings.history_days,
                is_server=is_server,
                count_uses=count_uses,
                semantic=semantic,
                place=Place(settings.space, folder),
            )
        )
        stack.callback(store.backend.stopping.set)  # before the service saves its use counts
        if is_server:
            await opened.read_purpose()
        yield opened
