"""A job, and running one in a transaction. `threads` decides when, and on which thread."""

import time
import traceback
from collections.abc import Callable, Generator
from typing import Any, Generic, TypeVar

import trio

from mms.database import Connection
from mms.errors import InvalidRequest
from mms.store.backend import Backend
from mms.store.errors import Overtaken

T = TypeVar("T")

# SQLite asks whether a read is still wanted after this many steps: about once a millisecond.
_STEPS_PER_CHECK = 50_000
_STEPS_PER_INLINE_CHECK = 250
_RETRIES = 4  # of a write to a live file that another program keeps changing


class Job(Generic[T]):
    """A function of a connection, on its way to a thread. Await it for the result.

    If that wait is cancelled, a job that has not begun is dropped and a read is interrupted. A
    write that has begun commits or rolls back whole, though nobody hears which.
    """

    __slots__ = ("_abandoned", "_done", "_on_done", "error", "result", "then", "work", "writes")
    result: T

    def __init__(
        self, work: Callable[[Connection], T], writes: bool, on_done: Callable[[], None]
    ) -> None:
        self.work = work
        self.writes = writes
        self.then: Callable[[T], T] | None = None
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


def try_inline(backend: Backend, job: Job[Any], seconds: float) -> bool:
    """Run a read here and now. If it would wait, runs long or fails, it is left for a reader."""
    deadline = time.perf_counter() + seconds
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


def run_writes(backend: Backend, jobs: list[Job[Any]], retries: int = _RETRIES) -> None:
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
        if retries and isinstance(error, Overtaken):
            run_writes(backend, jobs, retries - 1)
        elif not began or len(jobs) == 1 or isinstance(error, Overtaken):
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
    else:
        for job in jobs:
            if job.then and hasattr(job, "result") and not job.error:
                try:
                    job.result = job.then(job.result)
                except Exception as error:
                    job.fail(error)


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
