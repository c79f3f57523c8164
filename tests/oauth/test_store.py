import logging
import os
import re
import stat
import sys
import threading
from contextlib import closing

import pytest
import trio
import trio.testing

from mms.auth.oauth import schema
from mms.auth.oauth.records import Records
from mms.database.schema import APPLICATION_ID
from mms.errors import StorageError
from mms.times import DAY
from tests.oauth.flows import PASSWORD, VERIFIER, bearer, refusal
from tests.oauth.site import GRACE, HandClock, open_site
from tests.support.files import connect, contents_of

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")


def run_sql(path, script):
    with closing(connect(path)) as db:
        db.execute(script).fetchall()


def bytes_on_disk(store):
    return b"".join(contents_of(store.parent).values())


def modes(folder):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}


async def test_no_secret_reaches_the_store_its_wal_or_the_log(store, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "authlib")
    async with open_site(store) as site:
        client = await site.register(token_endpoint_auth_method="client_secret_basic")
        await site.submit(await site.open_form(client), username=PASSWORD, password="hunter2")
        code = await site.code(client)
        first = (await site.exchange(client, code)).json()
        issued = [first, await site.refresh(client, first), await site.refresh(client, first)]
        await site.post_as(client, "/revoke", token=first["access_token"])
        await site.login_of(first)
        site.clock.now += GRACE
        await site.try_refresh(client, first)
        assert os.path.getsize(f"{store}-wal") > 0
        written = bytes_on_disk(store) + caplog.text.encode()

    assert client["client_id"].encode() in written
    assert b"Failed sign-in" in written
    tokens = [each[kind] for each in issued for kind in ("access_token", "refresh_token")]
    for secret in (PASSWORD, "hunter2", VERIFIER, client["client_secret"], code, *tokens):
        assert secret.encode() not in written


@posix_only
async def test_files_are_private_under_umask_000(tmp_path):
    store = tmp_path / "new" / "a.db"
    umask = os.umask(0)
    try:
        async with open_site(store) as site:
            await site.register()
            assert modes(tmp_path) == {"new": 0o700}
            assert modes(store.parent) == {"a.db": 0o600, "a.db-wal": 0o600, "a.db-shm": 0o600}
    finally:
        os.umask(umask)


@posix_only
async def test_an_existing_file_is_tightened_and_its_tables_are_left_alone(store):
    run_sql(store, "PRAGMA journal_mode = WAL; PRAGMA user_version = 7; CREATE TABLE client (a);")
    run_sql(store, "INSERT INTO client VALUES ('theirs')")
    store.chmod(0o666)
    async with open_site(store) as site:
        assert await site.login_of(await site.sign_in(await site.register()))
        assert set(modes(store.parent).values()) == {0o600}
    with closing(connect(store)) as db:
        assert db.execute("SELECT * FROM client, pragma_user_version").fetchall() == [("theirs", 7)]


async def assert_refused_untouched(store, cause):
    before = store.read_bytes()
    with pytest.raises(StorageError, match=f"{re.escape(str(store))}.*--oauth-store.*{cause}"):
        async with open_site(store):
            pass
    assert store.read_bytes() == before


async def test_a_file_that_is_not_a_database_stops_startup(store):
    store.write_text('{"type":"entity","name":"Ada"}\n' * 20)
    await assert_refused_untouched(store, "not a database")


async def test_a_memory_is_not_taken_for_a_store(store):
    run_sql(store, f"PRAGMA application_id = {APPLICATION_ID}")
    await assert_refused_untouched(store, "holds a memory")


async def test_a_newer_or_damaged_store_stops_startup(store):
    async with open_site(store):
        pass
    run_sql(store, "UPDATE mms_oauth_state SET version = version + 1")
    await assert_refused_untouched(store, "newer mms")
    store.write_bytes(store.read_bytes()[:-4096] + b"\xff" * 4096)
    await assert_refused_untouched(store, "(damaged|malformed)")


async def test_a_folder_is_refused_by_name(tmp_path):
    with pytest.raises(StorageError, match="--oauth-store"):
        async with open_site(tmp_path):
            pass


@pytest.mark.parametrize("change", [{"user": "bob"}, {"password": "a new one\udcff"}])
async def test_new_credentials_sign_everything_out_but_keep_the_clients(store, change):
    async with open_site(store) as site:
        client = await site.register()
        code, tokens = await site.code(client), await site.sign_in(client)
    async with open_site(store, **change) as site:
        assert await site.login_of(tokens) is None
        assert refusal(await site.try_refresh(client, tokens)) == (400, "invalid_grant")
        assert refusal(await site.exchange(client, code)) == (400, "invalid_grant")
        assert (await site.open_form(client)).status_code == 200


def test_the_sweep_erases_salts_then_expired_rows_every_fifteen_minutes(store):
    trio_clock = trio.testing.MockClock()

    async def pass_a_sweep(site):
        await trio.testing.wait_all_tasks_blocked()
        trio_clock.jump(15 * 60)
        await trio.testing.wait_all_tasks_blocked()
        await site.register()  # takes its turn after the sweep

    async def main():
        async with open_site(store) as site:
            client = await site.register()
            first = await site.sign_in(client)
            await site.refresh(client, first)
            with closing(connect(store)) as db:
                [(salt,)] = db.execute("SELECT max(salt) FROM mms_oauth_refresh_token")
            site.clock.now += GRACE
            await pass_a_sweep(site)
            tables = ("code", "access_token", "refresh_token", "family")
            assert [site.count(table) for table in tables] == [0, 0, 2, 1]
            assert salt not in bytes_on_disk(store)

            site.clock.now += 30 * DAY
            await pass_a_sweep(site)
            assert [site.count(table) for table in tables] == [0, 0, 0, 0]
            assert (await site.open_form(client)).status_code == 200

    trio.run(main, clock=trio_clock)


async def test_a_late_replay_is_still_recognised_after_a_sweep(store):
    clock = HandClock()
    async with open_site(store, clock) as site:
        client = await site.register()
        first = await site.sign_in(client)
        head = await site.refresh(client, first)
    clock.now += DAY
    async with open_site(store, clock) as site:
        await site.try_refresh(client, first)
        assert refusal(await site.try_refresh(client, head)) == (400, "invalid_grant")


async def test_a_busy_store_is_503_and_loses_nothing(store, monkeypatch):
    monkeypatch.setattr(schema, "LOCK_WAIT_SECONDS", 0.01)
    async with open_site(store) as site:
        client = await site.register()
        tokens = await site.sign_in(client)
        with closing(connect(store)) as other:
            other.execute("BEGIN IMMEDIATE")
            busy = await site.try_refresh(client, tokens)
            assert refusal(busy) == (503, "temporarily_unavailable")
            assert (await site.open_form(client)).status_code == 503
            assert await site.login_of(tokens)
        assert await site.login_of(await site.refresh(client, tokens))


async def test_a_refresh_that_fails_halfway_is_undone(store):
    async with open_site(store, replay_grace=0) as site:
        client = await site.register()
        tokens = await site.sign_in(client)
        run_sql(store, "ALTER TABLE mms_oauth_access_token RENAME TO away")
        assert (await site.try_refresh(client, tokens)).status_code == 503
        checked = await site.http.post("/mcp", headers=bearer(tokens["access_token"]))
        assert checked.status_code == 503
        run_sql(store, "ALTER TABLE away RENAME TO mms_oauth_access_token")
        assert await site.login_of(await site.refresh(client, tokens))


async def test_a_token_check_does_not_wait_behind_a_login(site, client, monkeypatch):
    tokens = await site.sign_in(client)
    is_writing, may_finish = threading.Event(), threading.Event()
    add_code = Records.add_code

    def stall(*arguments):
        add_code(*arguments)
        is_writing.set()
        may_finish.wait()

    monkeypatch.setattr(Records, "add_code", stall)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(site.code, client)
        try:
            assert await trio.to_thread.run_sync(is_writing.wait, 30)
            with trio.fail_after(30):
                assert await site.login_of(tokens)
        finally:
            may_finish.set()
