"""The writer and reader threads, on their good days and their bad ones."""

import threading

import pytest
import trio

from mms.errors import InvalidRequest, StorageError
from mms.store.open import open_memory
from mms.store.paths import MemoryOptions
from mms.store.threads import ClientQueue

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


@pytest.fixture
async def store(tmp_path):
    async with open_memory(MemoryOptions(str(tmp_path / "m.db"))) as opened:
        await opened.write(lambda db: db.execute("CREATE TABLE t (n)").fetchall())
        yield opened


def insert(n, then=None):
    def work(db):
        db.execute("INSERT INTO t VALUES (?)", (n,))
        if then:
            raise then
        return n

    return work


def look_up(line, work):
    return line.read(work, is_look_up=True)


def numbers(db):
    return [n for (n,) in db.execute("SELECT n FROM t")]


async def outcome(job):
    try:
        return await job
    except Exception as error:
        return type(error)


async def test_a_failing_write_does_not_take_down_those_that_share_its_commit(store):
    def refuse(db):
        raise InvalidRequest("before any change")

    works = [
        insert(1),
        insert(2, InvalidRequest()),
        refuse,
        insert(3),
        insert(4, KeyError()),
        insert(5),
    ]
    line = store.client_queue()
    jobs = [line.write(work) for work in works]
    assert [await outcome(job) for job in jobs] == [
        1,
        InvalidRequest,
        InvalidRequest,
        3,
        KeyError,
        5,
    ]
    assert await store.read(numbers) == [1, 3, 5]


async def test_a_read_sees_the_writes_before_it_and_none_after(store):
    line = store.client_queue()
    jobs = [(line.write(insert(n)), line.read(numbers)) for n in range(50)]
    for n, (_, read) in enumerate(jobs):
        assert await read == list(range(n + 1))


async def test_a_write_that_has_begun_ends_whole_and_one_that_has_not_is_dropped(store):
    began, release = threading.Event(), threading.Event()

    def slow(db):
        began.set()
        release.wait()
        return insert(1)(db)

    running = store.write(slow)
    await trio.to_thread.run_sync(began.wait)
    for job in (running, store.write(insert(2))):
        with trio.move_on_after(0):
            await job
    assert await store.read(numbers) == []
    release.set()
    await store.write(insert(3))
    assert await store.read(numbers) == [1, 3]


async def test_a_cancelled_read_is_interrupted(store):
    began = threading.Event()

    def endless(db):
        began.set()
        db.execute(ENDLESS).fetchall()

    line = store.client_queue()
    running = line.read(endless)
    await trio.to_thread.run_sync(began.wait)
    with trio.move_on_after(0):
        await running
    assert await line.write(insert(1)) == 1


@pytest.mark.parametrize("read", [ClientQueue.read, look_up])
async def test_a_failed_read_does_not_pin_its_snapshot(store, read):
    for n in range(3):
        await store.write(insert(n))

    def fail_halfway(db):
        rows = db.execute("SELECT n FROM t")
        mistake = InvalidRequest(next(rows))
        raise mistake  # its traceback leads back here, so only a collection would free the rows

    with pytest.raises(InvalidRequest) as kept:
        await read(store.client_queue(), fail_halfway)
    await store.write(insert(3))
    assert await read(store.client_queue(), numbers) == [0, 1, 2, 3]
    assert kept.value.args == ((0,),)


def thread_after(steps):
    def work(db):
        db.execute(ENDLESS.replace("FROM n)", f"FROM n LIMIT {steps})")).fetchall()
        return threading.current_thread() is threading.main_thread()

    return work


async def test_a_look_up_runs_in_place_unless_it_is_slow_or_must_wait_its_turn(store, monkeypatch):
    line = store.client_queue()
    assert await look_up(line, thread_after(1_000_000)) is False
    monkeypatch.setattr("mms.store.threads._INLINE_SECONDS", 60)
    first, second = look_up(line, thread_after(1)), look_up(line, thread_after(1))
    assert (await first, await second) == (True, False)
    line.write(insert(1))
    assert await look_up(line, numbers) == [1]
    looked_up, written = look_up(line, numbers), line.write(insert(2))
    assert (await looked_up, await written) == ([1], 2)
    assert await outcome(look_up(line, insert(3))) is StorageError


async def test_a_look_up_that_nobody_awaits_holds_up_nothing(store, monkeypatch):
    monkeypatch.setattr("mms.store.threads._INLINE_SECONDS", 60)
    line = store.client_queue()
    look_up(line, numbers).close()
    with trio.fail_after(20):
        assert await line.write(insert(1)) == 1


async def test_a_reader_cannot_write(store):
    assert await outcome(store.read(insert(1))) is StorageError
    assert await store.read(numbers) == []


async def test_a_closed_store_refuses_instead_of_hanging(tmp_path):
    async with open_memory(MemoryOptions(str(tmp_path / "m.db"))) as store:
        unawaited = store.write(lambda db: 1)
    assert await unawaited == 1
    with pytest.raises(StorageError, match="closed"):
        await store.read(numbers)


async def test_a_kind_of_look_up_that_keeps_overrunning_is_seldom_run_twice(store):
    tried_inline = []

    def slow_inline(db):
        if threading.current_thread() is threading.main_thread():
            tried_inline.append(1)
            db.execute(ENDLESS).fetchall()

    line = store.client_queue()
    for _ in range(120):
        await line.read(slow_inline, is_look_up=True, kind="slow")
    assert 2 <= len(tried_inline) <= 4
    thread = await line.read(lambda db: threading.current_thread(), is_look_up=True, kind="other")
    assert thread is threading.main_thread()
