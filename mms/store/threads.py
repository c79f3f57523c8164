"""One writer thread fed by a channel, a few reader threads, and the order of calls."""

import time
import traceback
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from contextlib import asynccontextmanager
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

import trio

from mms.database import Connection
from mms.errors import InvalidRequest, StorageError
from mms.store.backend import Backend

T = TypeVar("T")

# SQLite asks whether a read is still wanted after this many steps: about once a millisecond.
_STEPS_PER_CHECK = 50_000
_STEPS_PER_INLINE_CHECK = 250
_INLINE_SECONDS = 0.002


class Job(Generic[T]):
    """A function of a connection, on its way to a thread. Await it for the result.

    If that wait is cancelled, a job that has not begun is dropped and a read is interrupted. A
    write that has begun commits or rolls back whole, though nobody hears which.
    """

    __slots__ = ("_abandoned", "_done", "_on_done", "error", "result", "work", "writes")
    result: T

    def __init__(
        self, work: Callable[[Connection], T], writes: bool, on_done: Callable[[], None]
    ) -> None:
        self.work = work
        self.writes = writes
        self.error: Exception | None = None
        self._abandoned = False
        self._done = trio.Event()
        self._on_done = on_done

    def is_abandoned(self) -> bool:
        return self._abandoned

    def fail(self, error: Exception) -> None:
        _drop_cursors(error)
        self.error = error

    def finish(self) -> None:
        """Hand over the result or the error. Call this in trio's thread."""
        self._done.set()
        self._on_done()

    def __await__(self) -> Generator[Any, None, T]:
        try:
            yield from self._done.wait().__await__()
        except trio.Cancelled:
            self._abandoned = True
            raise
        if self.error:
            raise self.error
        return self.result


def run_read(backend: Backend, job: Job[Any]) -> None:
    if job.is_abandoned():
        return
    try:
        with backend.reading() as db:
            _run_until(job.is_abandoned, _STEPS_PER_CHECK, db, job)
    except Exception as error:
        job.fail(error)


def try_inline(backend: Backend, job: Job[Any]) -> bool:
    """Run a read here and now. If it would wait, runs long or fails, it is left for a reader."""
    deadline = time.perf_counter() + _INLINE_SECONDS
    try:
        with backend.reading_inline() as db:
            _run_until(lambda: time.perf_counter() > deadline, _STEPS_PER_INLINE_CHECK, db, job)
    except Exception:
        return False
    return True


def _run_until(stop: Callable[[], bool], steps: int, db: Connection, job: Job[Any]) -> None:
    db.set_progress_handler(stop, steps)
    try:
        job.result = job.work(db)
    except Exception as error:
        _drop_cursors(error)  # before another job can be lent this connection
        raise
    finally:
        db.set_progress_handler(None, 0)


def _drop_cursors(error: Exception) -> None:
    """A half-read cursor kept alive by the traceback would pin its connection's snapshot."""
    traceback.clear_frames(error.__traceback__)


def run_writes(backend: Backend, jobs: list[Job[Any]]) -> None:
    """Run jobs in order under one commit, or as few as their failures allow.

    A savepoint for each would triple the cost of the index. Instead, when a job fails halfway,
    the transaction is rolled back and the jobs before it are run again.
    """
    began = False
    failed_at: int | None = None
    try:
        with backend.writing() as db:
            began = True
            for position, job in enumerate(jobs):
                failed_at = position
                _run_write(db, job)
            failed_at = None
    except Exception as error:
        if not began or len(jobs) == 1:
            for job in jobs:
                job.fail(error)
        elif failed_at is None:
            # The commit failed, perhaps for the size of one job, so each gets its own chance.
            for job in jobs:
                run_writes(backend, [job])
        else:
            jobs[failed_at].fail(error)
            for others in filter(None, (jobs[:failed_at], jobs[failed_at + 1 :])):
                run_writes(backend, others)


def _run_write(db: Connection, job: Job[Any]) -> None:
    if job.is_abandoned():
        return
    job.error = None
    changes = db.total_changes()
    try:
        job.result = job.work(db)
    except InvalidRequest as mistake:
        if db.total_changes() != changes:
            raise
        job.fail(mistake)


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
        return ClientQueue(self._start, self._try_inline)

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

    def _try_inline(self, job: Job[Any]) -> bool:
        return not self._closed and try_inline(self.backend, job)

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
        self, start: Callable[[Job[Any]], None], try_inline: Callable[[Job[Any]], bool]
    ) -> None:
        self._start = start
        self._try_inline = try_inline
        self._waiting: deque[Job[Any]] = deque()
        self._running = 0
        self._writing = False
        self._has_read_inline = False

    def read(self, work: Callable[[Connection], T]) -> Job[T]:
        return self._join(Job(work, False, self._on_done))

    def read_inline(self, work: Callable[[Connection], T]) -> Awaitable[T]:
        """As `read`, for a look-up that takes less time than handing it to a thread would.

        It is tried for a moment on trio's thread, and may then be run again from the start.
        """
        job = Job(work, False, self._on_done)
        if self._running or self._has_read_inline or not self._try_inline(job):
            return self._join(job)
        # No other until this is awaited, so that a batch cannot hold trio's thread.
        self._has_read_inline = True
        return self._hand_over(job.result)

    def write(self, work: Callable[[Connection], T]) -> Job[T]:
        return self._join(Job(work, True, self._on_done))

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
