"""One writer thread fed by a channel, a few reader threads, and the order of calls.

A call becomes a `Job`: a function of a connection. Each client has a `ClientQueue`, which holds a
job back while it could overtake an earlier one. Say a client sends write A, write B and read C
without waiting. A and B go down the channel, and the writer runs both in one transaction, with one
fsync. C is held until both are done, then goes to a reader, and so sees them.

When no job has ended for a second, the writer checkpoints the database and closes it.
"""

import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from queue import SimpleQueue
from typing import Any, TypeVar

import trio

from mms.database import Connection
from mms.errors import StorageError
from mms.store.backend import Backend
from mms.store.errors import READ_ONLY
from mms.store.jobs import Job, run_read, run_writes, try_inline

T = TypeVar("T")

log = logging.getLogger(__name__)

_INLINE_SECONDS = 0.005  # as long as a busy thread may keep the GIL from trio anyway
# An overrun wastes what about 40 look-ups save. In a large memory, where most searches would
# overrun, only one in this many is tried.
_OVERRUN_COST = 150
_READERS = 4
_WAITING_WRITES = 4096
_WRITES_PER_COMMIT = 64
_READS_PER_CLIENT = _READERS - 1  # so that one client cannot hold every reader
_IDLE_SECONDS = 1.0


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
        # None asks the writer to close the files.
        channel = trio.open_memory_channel[Job[Any] | None](_WAITING_WRITES)
        self._send_write, self._receive_write = channel
        self._batches: SimpleQueue[list[Job[Any]] | None] = SimpleQueue()
        self._writer_busy = trio.lowlevel.ParkingLot()
        self._reads: SimpleQueue[Job[Any] | None] = SimpleQueue()
        self._closed = False
        self._token = trio.lowlevel.current_trio_token()
        self._used = trio.Event()
        self._used_at = 0.0
        self._idle_timer = trio.CancelScope()
        self._credit: dict[str, int] = {}  # by kind of look-up

    def client_queue(self) -> "ClientQueue":
        return ClientQueue(self)

    async def wait_for_version(self, seen: object, interval: float) -> object:
        """Return the backend's version once it is not `seen`, looking every `interval` seconds.

        Polling with reads would keep the database open. Get the version before reading, so that
        no write can fall between the two.
        """
        await trio.sleep(interval)
        while (version := self.backend.version()) == seen:
            await trio.sleep(interval)
        return version

    def read(self, work: Callable[[Connection], T]) -> Awaitable[T]:
        return self.client_queue().read(work)

    def write(self, work: Callable[[Connection], T]) -> Job[T]:
        return self.client_queue().write(work)

    def _start(self, job: Job[Any]) -> None:
        if self._closed:
            self._refuse(job, "The memory is closed.")
        elif not job.writes:
            self._reads.put(job)
        elif self.backend.read_only:
            self._refuse(job, READ_ONLY)
        else:
            try:
                self._send_write.send_nowait(job)
            except trio.WouldBlock:
                self._refuse(job, "Too many writes are waiting. Nothing was written; try again.")

    def _try_inline(self, job: Job[Any], kind: str) -> bool:
        """Each look-up adds 1 to its kind's credit, and one that overruns takes much more away."""
        credit = min(self._credit.get(kind, _OVERRUN_COST) + 1, _OVERRUN_COST)
        self._credit[kind] = credit
        if self._closed or credit < 0:
            return False
        self._note_use()
        start = time.perf_counter()
        is_done = try_inline(self.backend, job, _INLINE_SECONDS)
        if not is_done and time.perf_counter() - start > _INLINE_SECONDS:
            self._credit[kind] -= _OVERRUN_COST
        return is_done

    def _note_use(self) -> None:
        self._used_at = trio.current_time()
        self._used.set()

    def _refuse(self, job: Job[Any], reason: str) -> None:
        job.error = StorageError(reason)
        self._token.run_sync_soon(job.finish)

    async def _run(self) -> None:
        # Shielded, because the threads must outlive every job that they have been given.
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(self.backend.prepare, thread_name="mms writer")
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_in_thread, self._write_until_closed, "mms writer")
                nursery.start_soon(self._feed_writer)
                for _ in range(_READERS):
                    nursery.start_soon(_in_thread, self._read_until_closed, "mms reader")
                with self._idle_timer:
                    await self._release_when_idle()

    async def _release_when_idle(self) -> None:
        self._note_use()
        while True:
            await self._used.wait()
            while (idle_at := self._used_at + _IDLE_SECONDS) > trio.current_time():
                await trio.sleep_until(idle_at)
            self._used = trio.Event()
            await _in_thread(self._take_snapshot, "mms snapshot")
            await self._send_write.send(None)

    def _close(self) -> None:
        self._closed = True
        self._idle_timer.cancel()
        self._send_write.close()
        for _ in range(_READERS):
            self._reads.put(None)

    def _read_until_closed(self) -> None:
        while job := self._reads.get():
            run_read(self.backend, job)
            self._token.run_sync_soon(job.finish)

    async def _feed_writer(self) -> None:
        """Hand the writer all that has come down the channel, each time that it is free.

        `trio.from_thread.run` would let it fetch its own work, but adds a fifth to the round trip.
        """
        try:
            async for first in self._receive_write:
                batch = [first]
                with suppress(trio.WouldBlock, trio.EndOfChannel):
                    while len(batch) < _WRITES_PER_COMMIT:
                        batch.append(self._receive_write.receive_nowait())
                self._batches.put(list(filter(None, batch)))
                await self._writer_busy.park()
        finally:
            self._batches.put(None)

    def _write_until_closed(self) -> None:
        while (jobs := self._batches.get()) is not None:
            if jobs:
                run_writes(self.backend, jobs)
            else:
                self._release()
            self._token.run_sync_soon(self._finish_batch, jobs)

    def _finish_batch(self, jobs: list[Job[Any]]) -> None:
        for job in jobs:
            job.finish()
        self._writer_busy.unpark()

    def _release(self) -> None:
        with _logging_failure("The database was not closed"):
            if not self.backend.release():
                self._token.run_sync_soon(self._note_use)

    def _take_snapshot(self) -> None:
        with _logging_failure("No snapshot was taken"):
            self.backend.take_snapshot()


@contextmanager
def _logging_failure(what: str) -> Iterator[None]:
    """For work that no call waits for, and that the next pause tries again."""
    try:
        yield
    except Exception as error:
        # A bug's message might hold a memory.
        log.error(
            "%s: %s", what, error if isinstance(error, StorageError) else type(error).__name__
        )


async def _in_thread(loop: Callable[[], None], name: str) -> None:
    await trio.to_thread.run_sync(loop, thread_name=name)


class ClientQueue:
    """One client's jobs, which take effect in the order given.

    Neighbouring reads run side by side and neighbouring writes may share a commit, but neither
    kind overtakes the other.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: deque[Job[Any]] = deque()
        self._running = 0
        self._writing = False
        self._has_read_inline = False

    def read(
        self, work: Callable[[Connection], T], *, is_look_up: bool = False, kind: str = ""
    ) -> Awaitable[T]:
        """A look-up should take less time than handing it to a thread would.

        So it is first tried for a moment on trio's thread, and may be run again from the start.
        Those of a `kind` that keeps taking too long go straight to a thread.
        """
        job = Job(work, False, self._on_done)
        may_inline = is_look_up and not self._running and not self._has_read_inline
        if not (may_inline and self._store._try_inline(job, kind)):
            return self._join(job)
        # No other until this is awaited, so that a batch cannot hold trio's thread.
        self._has_read_inline = True
        return self._hand_over(job.result)

    def write(
        self, work: Callable[[Connection], T], then: Callable[[T], T] | None = None
    ) -> Job[T]:
        """`then` runs once on the writer thread, after the commit, and may amend the result."""
        job = Job(work, True, self._on_done)
        job.then = then
        return self._join(job)

    async def _hand_over(self, result: T) -> T:
        self._has_read_inline = False
        await trio.lowlevel.checkpoint()
        return result

    def _join(self, job: Job[T]) -> Job[T]:
        self._waiting.append(job)
        self._advance()
        return job

    def _on_done(self) -> None:
        self._running -= 1
        self._store._note_use()
        self._advance()

    def _advance(self) -> None:
        while self._waiting:
            writes = self._waiting[0].writes
            room = _WRITES_PER_COMMIT if writes else _READS_PER_CLIENT
            if self._running and (writes != self._writing or self._running >= room):
                return
            self._writing = writes
            self._running += 1
            self._store._start(self._waiting.popleft())
