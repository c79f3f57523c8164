"""The memory as the protocol sees it: each request becomes one job for the store."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from copy import copy
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import trio
from pydantic_core import from_json, to_json

from mms import limits, times
from mms.api.tool import Call, Place
from mms.api.tools import READ_ONLY_INSTRUCTIONS, TOOLS, introduced
from mms.api.uses import UseLog
from mms.database import Connection
from mms.errors import StorageError
from mms.graph import reads, retention, usage
from mms.graph.settings import PURPOSE
from mms.graph.similar import complete_names
from mms.store.backend import Backend
from mms.store.threads import Store
from mms.version import VERSION

if TYPE_CHECKING:
    from mms.api.semantic import Semantic
    from mms.graph.forgotten import Forgotten

log = logging.getLogger(__name__)
T = TypeVar("T")

CATALOGUE_FILE = Path(__file__).with_name("catalogue.json")

_POLL_SECONDS = 0.2
_LAPSE_SECONDS = 60  # a fact can end by the clock, with no write to notice
_COMPLETIONS = 101  # one more than a reply holds, which shows whether there are more
_CLIENT_CHARACTERS = 100
_PURPOSE_SECONDS = 0.3
_SETTLED_SECONDS = 1  # by when a client has had its first answers
_PRUNING_SECONDS = 3600


@asynccontextmanager
async def open_service(
    store: Store,
    *,
    max_reply_bytes: int = 40_000,
    history_days: int | None = None,
    is_server: bool = True,
    count_uses: bool = True,
    clock: times.Clock = times.now,
    semantic: "Semantic | None" = None,
    place: Place | None = None,
) -> AsyncIterator["MemoryService"]:
    """A server prunes history, and stores `history_days` for all to follow. A command does neither,
    though with 0 it keeps no history of its own writes."""
    uses = UseLog(store, counting=count_uses)
    keep_history = is_server or history_days != 0
    service = MemoryService(store, uses, max_reply_bytes, keep_history, clock, semantic)
    service.place = place or service.place
    async with trio.open_nursery() as nursery:
        nursery.start_soon(uses.keep_saving)
        if is_server:
            nursery.start_soon(_import_the_rest)
        if is_server and not store.backend.read_only:
            if history_days is not None:
                # In line from this moment, so that no client's write comes before it.
                storing = store.write(lambda db: retention.set_days(db, history_days, clock()))
                nursery.start_soon(_log_outcome, storing)
            nursery.start_soon(service.keep_pruning)
        yield service
        nursery.cancel_scope.cancel()
    await uses.save()


class MemoryService:
    place = Place()

    def __init__(
        self,
        store: Store,
        uses: UseLog,
        budget: int,
        keep_history: bool,
        clock: times.Clock,
        semantic: "Semantic | None",
    ) -> None:
        self.store = store
        self.uses = uses
        self._budget = budget
        self._purpose = ""
        self._keep_history = keep_history
        self._clock = clock
        self._semantic = semantic

    @cached_property
    def catalogue(self) -> Mapping[str, Any]:
        catalogue: dict[str, Any] = from_json(CATALOGUE_FILE.read_bytes())
        catalogue["serverInfo"]["version"] = VERSION
        return self._introduced(
            _without_writes(catalogue) if self.store.backend.read_only else catalogue
        )

    @property
    def read_only_catalogue(self) -> Mapping[str, Any]:
        return self._introduced(_without_writes(self.catalogue))

    def _introduced(self, catalogue: Mapping[str, Any]) -> Mapping[str, Any]:
        instructions = introduced(catalogue["instructions"], self.place.space, self._purpose)
        return {**catalogue, "instructions": instructions}

    async def read_purpose(self) -> None:
        """For the instructions. The handshake must not wait for a lock or a migration."""
        with trio.move_on_after(_PURPOSE_SECONDS), suppress(StorageError):
            self._purpose = await self.store.read(PURPOSE.get)

    def connect(self, *, reply_bytes: int | None = None, count_uses: bool = True) -> "Caller":
        if reply_bytes is None and count_uses:
            return Caller(self)
        adjusted = copy(self)
        adjusted._budget = reply_bytes or self._budget
        adjusted.uses = self.uses if count_uses else self.uses.without_counting()
        return Caller(adjusted)

    def job(
        self, work: Callable[[Call], T], tool: str = "", client: str | None = None
    ) -> Callable[[Connection], T]:
        rest = self.uses, self.store.backend, tool, client, self._semantic, self._keep_history
        return lambda db: work(Call(db, self._clock(), self._budget, *rest, place=self.place))

    async def wait_for_change(self, seen: object) -> object:
        # Polling is the only way to hear of other processes, and runs only while someone listens.
        version = self.store.backend.version()
        while (state := await self.store.read(self.job(_state))) == seen:
            with trio.move_on_after(_LAPSE_SECONDS):
                version = await self.store.wait_for_version(version, _POLL_SECONDS)
        return state

    async def fingerprint(self, uri: str) -> object:
        from mms.api import resources

        return await self.store.read(self.job(lambda call: resources.fingerprint(call, uri)))

    async def keep_pruning(self) -> NoReturn:
        await trio.sleep(_SETTLED_SECONDS)
        while True:
            try:
                await self.prune()
            except StorageError as error:
                log.warning("Old history was not pruned: %s", error)
            await trio.sleep(_PRUNING_SECONDS)

    async def prune(self) -> None:
        """Drop expired history in small batches, resting so that other writers get their turn."""
        now = self._clock()
        if await self.store.read(lambda db: retention.has_expired(db, now)):
            while await self.store.write(lambda db: retention.prune(db, now)):
                await trio.sleep(0.01)


async def _import_the_rest() -> None:
    """What start-up left out. A server may outlive an upgrade, and must not then mix releases."""
    await trio.sleep(_SETTLED_SECONDS)
    list(TOOLS.values())
    for module in ("mms.api.prompts", "mms.api.resources", "mms.graph.forgotten"):
        import_module(module)


async def _log_outcome(storing: Awaitable[str | None]) -> None:
    try:
        if loss := await storing:
            log.warning("%s", loss)
    except StorageError as error:
        log.warning("--history-days was not stored: %s", error)


def _without_writes(catalogue: Mapping[str, Any]) -> Mapping[str, Any]:
    tools = catalogue["tools"]
    return {
        **catalogue,
        "tools": [it for it in tools if it["annotations"]["readOnlyHint"]],
        "withheldTools": [it["name"] for it in tools if not it["annotations"]["readOnlyHint"]],
        "instructions": READ_ONLY_INSTRUCTIONS,
    }


def _state(call: Call) -> object:
    db = call.db
    return reads.revision(db), reads.totals(db, call.now), usage.most_recent(db, 1, {})


def _erase(backend: Backend, forgotten: "Forgotten", reply: bytes) -> bytes:
    """A permanent deletion is answered only once its bytes are gone, or it says where they are."""
    if not (forgotten.was_asked() and (left := backend.erase(forgotten.repeat))):
        return reply
    result = from_json(reply)
    result["message"] += f" Its text may remain in {'; '.join(left)}. Repeat this call to be sure."
    result["mayRemain"] = left
    return to_json(result)


class Caller:
    """One connection's calls. Each takes its place in line when made, not when awaited."""

    def __init__(self, service: MemoryService) -> None:
        self._job = service.job
        self._backend = service.store.backend
        self._has_model = service._semantic is not None
        self._queue = service.store.client_queue()

    def call_tool(
        self, name: str, arguments: Mapping[str, Any], client: str | None
    ) -> Awaitable[bytes]:
        tool = TOOLS[name]
        client = client and client[:_CLIENT_CHARACTERS]
        if tool.writes and arguments.get("permanent"):
            from mms.graph.forgotten import Forgotten

            forgotten = Forgotten()
            job = self._job(
                lambda call: to_json(tool.call(call._replace(forgotten=forgotten), arguments)),
                name,
                client,
            )
            return self._queue.write(job, then=partial(_erase, self._backend, forgotten))
        job = self._job(lambda call: to_json(tool.call(call, arguments)), name, client)
        if tool.writes:
            return self._queue.write(job)
        # Running a model can't be interrupted.
        is_look_up = tool.is_look_up(arguments) and not (self._has_model and "query" in arguments)
        return self._queue.read(job, is_look_up=is_look_up, kind=name)

    def read_resource(self, uri: str) -> Awaitable[bytes]:
        from mms.api import resources

        job = self._job(lambda call: to_json(resources.read(call, uri)))
        return self._queue.read(job, is_look_up=resources.is_look_up(uri))

    def get_prompt(self, name: str, arguments: Mapping[str, str]) -> Awaitable[str]:
        from mms.api.prompts import PROMPTS

        prompt = PROMPTS[name]
        return self._read(lambda call: prompt.render(call, arguments[prompt.argument]))

    def complete(self, reference: str, argument: str, typed: str) -> Awaitable[list[str]]:
        from mms.api import resources
        from mms.api.prompts import PROMPTS

        prompt = PROMPTS.get(reference)
        offers_names = (reference, argument) == (resources.ENTITY_TEMPLATE, "name") or (
            prompt is not None and prompt.completes_names and prompt.argument == argument
        )
        wanted = offers_names and len(typed) <= limits.NAME_CHARACTERS
        return self._read(
            lambda call: complete_names(call.db, typed, _COMPLETIONS) if wanted else []
        )

    def _read(self, work: Callable[[Call], T]) -> Awaitable[T]:
        return self._queue.read(self._job(work))
