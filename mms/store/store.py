"""One writer thread fed by a channel, a few reader threads, and the order of calls."""

from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

import trio

from mms.database import Connection
from mms.errors import StorageError
from mms.store.backend import Backend
from mms.store.workers import Job, run_read, run_writes, try_glance

T = TypeVar("T")

_READERS = 4
_WAITING_WRITES = 4096
_WRITES_PER_COMMIT = 64
_READS_PER_CLIENT = _READERS - 1  # so that one client cannot hold every reader


@asynccontextmanager
async def open_store(backend: Backend) -> AsyncIterator["Store"]:
    """Yields at once; jobs wait until the backend is prepared. Leaving waits for running jobs."""
    store = Store(backend)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(store._run)
        try:
            yield store
        finally:
            store._close()


class Store:
    """Runs functions of a connection, each in a transaction, off trio's thread.

    A write may be run again if one that shared its commit fails, so it must have no effects
    outside the database.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._send_write, self._receive_write = trio.open_memory_channel[Job[Any]](_WAITING_WRITES)
        self._reads: SimpleQueue[Job[Any] | None] = SimpleQueue()
        self._closed = False
        self._token = trio.lowlevel.current_trio_token()

    def client_queue(self) -> "ClientQueue":
        return ClientQueue(self._start, self._try_glance)

    def read(self, work: Callable[[Connection], T]) -> Job[T]:
        return self.client_queue().read(work)

    def write(self, work: Callable[[Connection], T]) -> Job[T]:
        return self.client_queue().write(work)

    def _start(self, job: Job[Any]) -> None:
        if self._closed:
            self._refuse(job, "The memory is closed.")
        elif not job.writes:
            self._reads.put(job)
        elif self.backend.read_only:
            self._refuse(job, "This memory is open with --read-only, so it cannot be changed.")
        else:
            try:
                self._send_write.send_nowait(job)
            except trio.WouldBlock:
                self._refuse(job, "Too many writes are waiting. Nothing was written; try again.")

    def _try_glance(self, job: Job[Any]) -> bool:
        return not self._closed and try_glance(self.backend, job)

    def _refuse(self, job: Job[Any], reason: str) -> None:
        job.error = StorageError(reason)
        self._token.run_sync_soon(job.finish)

    async def _run(self) -> None:
        # Shielded, because the threads must outlive every job that they have been given.
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(self.backend.prepare, thread_name="mms writer")
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_in_thread, self._write_until_closed, "mms writer")
                for _ in range(_READERS):
                    nursery.start_soon(_in_thread, self._read_until_closed, "mms reader")

    def _close(self) -> None:
        self._closed = True
        self._send_write.close()
        for _ in range(_READERS):
            self._reads.put(None)

    def _read_until_closed(self) -> None:
        while job := self._reads.get():
            run_read(self.backend, job)
            self._token.run_sync_soon(job.finish)

    def _write_until_closed(self) -> None:
        jobs: list[Job[Any]] = []
        while jobs := trio.from_thread.run(self._exchange_writes, jobs):
            run_writes(self.backend, jobs)

    async def _exchange_writes(self, finished: list[Job[Any]]) -> list[Job[Any]]:
        """Answer the last batch and wait for the next, which is empty once the store is closed."""
        for job in finished:
            job.finish()
        jobs = []
        try:
            jobs.append(await self._receive_write.receive())
            while len(jobs) < _WRITES_PER_COMMIT:
                jobs.append(self._receive_write.receive_nowait())
        except (trio.WouldBlock, trio.EndOfChannel):
            pass
        return jobs


async def _in_thread(loop: Callable[[], None], name: str) -> None:
    await trio.to_thread.run_sync(loop, thread_name=name)


class ClientQueue:
    """One client's jobs, which take effect in the order given.

    Neighbouring reads run side by side and neighbouring writes may share a commit, but neither
    kind overtakes the other.
    """

    def __init__(
        self, start: Callable[[Job[Any]], None], try_glance: Callable[[Job[Any]], bool]
    ) -> None:
        self._start = start
        self._try_glance = try_glance
        self._waiting: deque[Job[Any]] = deque()
        self._running = 0
        self._writing = False
        self._has_glanced = False

    def read(self, work: Callable[[Connection], T]) -> Job[T]:
        return self._join(Job(work, False, self._on_done))

    def glance(self, work: Callable[[Connection], T]) -> Awaitable[T]:
        """As `read`, for a look-up that takes less time than handing it to a thread would.

        It is tried for a moment on trio's thread, and may then be run again from the start.
        """
        job = Job(work, False, self._on_done)
        if self._running or self._has_glanced or not self._try_glance(job):
            return self._join(job)
        # No other until this is awaited, so that a batch cannot hold trio's thread.
        self._has_glanced = True
        return self._hand_over(job.result)

    def write(self, work: Callable[[Connection], T]) -> Job[T]:
        return self._join(Job(work, True, self._on_done))

    async def _hand_over(self, result: T) -> T:
        self._has_glanced = False
        await trio.lowlevel.checkpoint()
        return result

    def _join(self, job: Job[T]) -> Job[T]:
        self._waiting.append(job)
        self._advance()
        return job

    def _on_done(self) -> None:
        self._running -= 1
        self._advance()

    def _advance(self) -> None:
        while self._waiting:
            writes = self._waiting[0].writes
            room = _WRITES_PER_COMMIT if writes else _READS_PER_CLIENT
            if self._running and (writes != self._writing or self._running >= room):
                return
            self._writing = writes
            self._running += 1
            self._start(self._waiting.popleft())
