"""The service in this process, on a real database, with a clock that tests can move."""

import json
from contextlib import asynccontextmanager

from mms.api.service import open_service
from mms.store.open import open_memory
from mms.store.paths import MemoryOptions

START = 1_767_225_600_000  # 2026-01-01T00:00:00Z


class Local:
    """Tools are async methods: `await local.open_nodes(names=["Ash"])`. Mistakes are raised."""

    def __init__(self):
        self.now = START
        self.service = None

    def __getattr__(self, tool):
        async def call(**arguments):
            return json.loads(await self.service.connect().call_tool(tool, arguments, "tests"))

        return call

    async def pages(self, tool, **arguments):
        pages = [await getattr(self, tool)(**arguments)]
        while cursor := pages[-1].get("nextCursor"):
            pages.append(await getattr(self, tool)(**arguments | {"cursor": cursor}))
        return pages


@asynccontextmanager
async def open_local(path, storage=None, **options):
    local = Local()
    async with (
        open_memory(MemoryOptions(str(path), storage=storage)) as store,
        open_service(store, clock=lambda: local.now, is_server=False, **options) as service,
    ):
        local.service = service
        yield local
