"""Importing a file again brings only what has changed in it."""

import hashlib
import shutil
from contextlib import closing

import pytest

from mms.errors import InvalidRequest
from mms.store.open import open_backend
from mms.store.sqlite.migrate import adopt_sources
from mms.store.transfer.import_paths import import_paths
from tests.files.support import entity_line, graph, names, options, relation_line, serve, write
from tests.support.files import connect

MIRA = entity_line("Mira", "PIN is 4711", "Lives in Oslo", aliases=["M"])
NOOR = entity_line("Noor", "Rows")
KNOWS = relation_line("Mira", "knows", "Noor")


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "memory.json", MIRA, NOOR, KNOWS)


def import_file(memory, file, force=False):
    return import_paths(options(memory), [file], dry_run=False, keep_history=True, force=force)


async def forget_the_pin(memory):
    deletion = {"entityName": "Mira", "observations": ["PIN is 4711"]}
    await memory.delete_observations(deletions=[deletion], permanent=True)


def search_notices(path):
    with open_backend(options(path)) as backend, backend.reading() as db:
        return backend.search_notices(db)


async def test_what_was_forgotten_corrected_or_deleted_stays_so(file):
    async with serve(file) as memory:
        await forget_the_pin(memory)
        await memory.update_observations(
            entityName="Mira", oldContent="Lives in Oslo", newContent="Lives in Rome"
        )
        await memory.update_entities(name="Mira", newName="Mira K", entityType="pilot")
        await memory.delete_entities(entityNames=["Noor"], permanent=True)
    assert search_notices(file) == []

    write(file, MIRA.replace('Oslo"', 'Oslo", "Has a cat"'), NOOR, entity_line("Ola"), KNOWS)
    assert "has changed since" in search_notices(file)[0]
    _, report = import_file(file, file)
    assert report.was_read_before
    assert graph(file) == (
        {"Mira K": ("pilot", ["Lives in Rome", "Has a cat"]), "Ola": ("person", [])},
        set(),
    )
    assert search_notices(file) == []


async def test_a_line_that_left_and_came_back_is_no_news_unless_forced(file):
    async with serve(file) as memory:
        await forget_the_pin(memory)
    import_file(file, write(file, NOOR))
    assert import_file(file, write(file, MIRA, NOOR))[0] is None
    assert import_file(file, file, force=True)[1].observations == 1


def test_a_type_that_changed_in_the_file_is_news(file):
    graph(file)
    import_file(file, write(file, entity_line("Noor", "Rows", type="pilot")))
    assert graph(file)[0]["Noor"] == ("pilot", ["Rows"])


async def test_an_import_that_was_undone_has_read_nothing(tmp_path, file):
    path = tmp_path / "other.db"
    async with serve(path) as memory:
        await memory.undo_change(changeId=import_file(path, file)[0])
        undo = await memory.undo_change(changeId=import_file(path, file)[0])
        await memory.undo_change(changeId=undo["changeId"])
        await forget_the_pin(memory)
    assert import_file(path, file)[0] is None


async def test_a_file_that_was_moved_is_still_known(tmp_path, file):
    async with serve(file) as memory:
        await forget_the_pin(memory)
    (tmp_path / "moved").mkdir()
    assert (
        import_file(tmp_path / "memory.db", file.rename(tmp_path / "moved" / file.name))[0] is None
    )


async def test_the_memory_alone_confirms_no_guess(tmp_path, file, monkeypatch):
    async with serve(file) as memory:
        await forget_the_pin(memory)
    stolen = shutil.copy(tmp_path / "memory.db", tmp_path / "stolen.db")
    assert hashlib.sha256(file.read_bytes()).hexdigest().encode() not in stolen.read_bytes()

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another machine"))
    for guess in "4710", "4711":
        write(file, MIRA.replace("4711", guess), NOOR, KNOWS)
        with pytest.raises(InvalidRequest, match=r"another user or machine.*--force"):
            import_file(stolen, file)
    import_file(stolen, file, force=True)
    assert import_file(stolen, file)[0] is None


@pytest.mark.parametrize("changed_before_upgrade", [False, True])
async def test_a_source_that_0_1_0_migrated(tmp_path, file, changed_before_upgrade):
    async with serve(file) as memory:
        await forget_the_pin(memory)
    with closing(connect(tmp_path / "memory.db")) as db:
        db.execute("DELETE FROM reading")
        db.execute("UPDATE copy SET digest = ?", (hashlib.sha256(file.read_bytes()).hexdigest(),))
        if changed_before_upgrade:
            write(file, MIRA)
        adopt_sources(db)
    write(file, MIRA, entity_line("Ola"))
    if changed_before_upgrade:
        with pytest.raises(InvalidRequest, match="earlier release"):
            import_file(file, file)
    else:
        assert import_file(file, file)[1].counts() == "1 entity, 0 observations and 0 relations"
        assert names(file) == {"Mira", "Noor", "Ola"}
