"""Daily snapshots, and permanent deletions that leave no byte in any file that mms made."""

import shutil
from contextlib import closing

import pytest
import trio

from mms import times
from mms.graph.retention import drop_history
from mms.graph.settings import SNAPSHOTS
from mms.store.locks import locked
from mms.store.sqlite import snapshots
from mms.store.sqlite.sqlite_file import SqliteFile
from mms.store.transfer.backup import back_up, restore
from mms.store.user_files import index_file
from tests.files.support import graph, names, options, records, serve
from tests.store.test_released_memory import RELEASED
from tests.support.files import connect, contents_of
from tests.support.graphs import entity
from tests.support.process import run_mms


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def next_day(monkeypatch):
    def move():
        later = times.now() + times.DAY
        monkeypatch.setattr(times, "now", lambda: later)

    return move


async def create(path, *entities):
    async with serve(path) as memory:
        await memory.create_entities(entities=list(entities))


def holders(folder, *words):
    """The files that hold any of the words."""
    found = contents_of(folder).items()
    return [name for name, data in found if any(it.encode() in data.lower() for it in words)]


def forget(memory, name, *observations):
    deletions = [{"entityName": name, "observations": list(observations)}]
    return memory.delete_observations(deletions=deletions, permanent=True)


async def test_one_is_taken_on_each_day_with_writes_and_the_newest_are_kept(path, next_day):
    async with serve(path) as memory:
        await memory.store.write(lambda db: SNAPSHOTS.put(db, 2))
    assert snapshots.listed(path) == []
    for name in "ABC":
        await create(path, entity(name))
        await create(path, entity(f"{name} later"))
        next_day()
        async with serve(path) as memory:
            await memory.open_nodes(names=[name])  # writes a use count, which is no change
        next_day()
    assert [names(it, read_only=True) for it in snapshots.listed(path)] == [
        {"A", "A later", "B"},
        {"A", "A later", "B", "B later", "C"},
    ]
    restore(options(path), snapshots.listed(path)[0])
    assert names(path) == {"A", "A later", "B"}


async def test_none_is_taken_when_the_setting_is_0(path):
    async with serve(path) as memory:
        await memory.store.write(lambda db: SNAPSHOTS.put(db, 0))
        await memory.create_entities(entities=[entity("Mira")])
    assert list(path.parent.iterdir()) == [path]


async def test_calls_go_on_while_one_is_taken(path, monkeypatch):
    began, may_end = trio.Event(), trio.Event()
    take = snapshots.take

    def take_slowly(db, memory):
        if not may_end.is_set():
            trio.from_thread.run_sync(began.set)
            trio.from_thread.run(may_end.wait)
        take(db, memory)

    monkeypatch.setattr(snapshots, "take", take_slowly)
    monkeypatch.setattr("mms.store.threads._IDLE_SECONDS", 0.01)
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("Before")])
        await began.wait()
        await memory.create_entities(entities=[entity("Meanwhile")])
        assert (await memory.search_nodes(query="Meanwhile"))["total"] == 1
        may_end.set()
    assert len(snapshots.listed(path)) == 1


async def test_forgetting_follows_a_fact_back_through_renames_and_corrections(path, next_day):
    await create(path, entity("Ash", "Code is zebrafish", "Sings"), entity("Elm", "Rows"))
    next_day()
    async with serve(path) as memory:
        await memory.update_entities(name="Ash", newName="Ashley")
        await memory.update_observations(
            entityName="Ashley", oldContent="Code is zebrafish", newContent="Code is xylophone"
        )
    async with serve(path) as memory:
        assert len(holders(path.parent, "zebrafish")) >= 3
        reply = await forget(memory, "Ashley", "Code is xylophone")
        assert reply["message"] == "Deleted 1 observation permanently."
        assert holders(path.parent, "ebrafis", "ylophon") == []
    first, _ = snapshots.listed(path)
    assert graph(first, read_only=True)[0] == {
        "Ash": ("person", ["Sings"]),
        "Elm": ("person", ["Rows"]),
    }


async def test_a_former_source_or_tag_is_forgotten_without_its_fact(path, next_day):
    await create(path, entity("Ash", "Sings", source="zebrafish", tags=["xylophone", "art"]))
    next_day()
    async with serve(path) as memory:
        await memory.update_entities(name="Ash", newName="Ashley")
        change = {"oldContent": "Sings", "newContent": "Hums", "source": "Bo", "tags": ["art"]}
        await memory.update_observations(entityName="Ashley", **change)
        for text, count in ("zebrafish", 1), ("xylophone", 1), ("art", 0):
            assert (await forget(memory, "Ashley", text))["deleted"] == count
        assert holders(path.parent, "ebrafis", "ylophon") == []
        (ash,) = (await memory.open_nodes(names=["Ashley"], details=True))["entities"]
    rows = ash["observationDetails"] + ash["pastObservations"]
    assert [(it["content"], it["tags"]) for it in rows] == [("Hums", ["art"]), ("Sings", ["art"])]
    assert graph(snapshots.listed(path)[0], read_only=True)[0] == {"Ash": ("person", ["Sings"])}


@pytest.mark.parametrize("change", ["rename", "merge"])
@pytest.mark.parametrize("forgotten", ["Quokka", "Elm"])
async def test_forgetting_a_name_or_an_entity_reaches_its_earlier_self(path, change, forgotten):
    others = [entity("Elm")] * (change == "merge")
    await create(path, entity("Quokka", "Hums"), entity("Oak"), *others)
    async with serve(path) as memory:
        if change == "merge":
            await memory.merge_entities(sourceName="Quokka", targetName="Elm")
        else:
            await memory.update_entities(name="Quokka", newName="Elm")
        await memory.delete_entities(entityNames=[forgotten], permanent=True)
        assert holders(path.parent, "uokka") == []
    kept = {"Elm": ("person", ["Hums"])} if forgotten == "Quokka" else {}
    (snapshot,) = snapshots.listed(path)
    assert graph(snapshot, read_only=True)[0] == {"Oak": ("person", []), **kept}


async def test_forgetting_reaches_a_memory_from_0_1_0_and_its_copy(path):
    shutil.copy(RELEASED, path)
    async with serve(path) as memory:
        await memory.read_graph()
        assert any("before-upgrade" in name for name in holders(path.parent, "oboe"))
        reply = await forget(memory, "Ashley", "Plays oboe")
        assert reply["message"] == "Deleted 1 observation permanently."
        assert holders(path.parent, "oboe") == []
    (kept,) = path.parent.glob("memory.before-upgrade-*")
    assert names(kept, read_only=True) == {"Ashley", "Heron"}


async def test_forgetting_says_when_a_reader_or_a_lock_is_in_the_way(path, monkeypatch):
    monkeypatch.setattr("mms.store.sqlite.wal._ERASE_WAIT_SECONDS", 0.02)
    await create(path, entity("Ash", "Code is zebrafish"))
    async with serve(path) as memory:
        with closing(SqliteFile(path)) as other, other.reading() as db:
            db.execute("SELECT * FROM observation").fetchall()
            with locked(snapshots.folder(path), 0):
                monkeypatch.setattr(memory.store.backend, "_lock_wait", 0.02)
                message = (await forget(memory, "Ash", "Code is zebrafish"))["message"]
        assert f"may remain in {snapshots.folder(path)} (" in message
        assert f"{path} (until a process that is still reading" in message
        assert "may remain" not in (await forget(memory, "Ash", "Code is zebrafish"))["message"]
        assert holders(path.parent, "ebrafis") == []


async def test_restore_lists_snapshots_and_says_what_would_change(path):
    await create(path, entity("Ash", "Sings"), entity("Elm"))
    async with serve(path) as memory:
        await memory.delete_entities(entityNames=["Ash"])
        await memory.create_entities(entities=[entity("Elm", "Rows")])
    (snapshot,) = snapshots.listed(path)
    before = contents_of(path.parent)
    assert f"{snapshot}  2 entities" in run_mms("restore", "--memory", path).stdout
    rehearsal = run_mms("restore", snapshot.stem, "--dry-run", "--memory", path).stdout
    assert rehearsal.splitlines()[1:] == [
        "Would return (2):",
        "  Ash (person)",
        "  Ash: Sings",
        "Would go (1):",
        "  Elm: Rows",
    ]
    assert contents_of(path.parent) == before


async def test_no_stale_row_is_left_in_the_pages_of_a_copy(path):
    """Copying splits pages, and SQLite clears the space that a row leaves only if told to."""
    shutil.copy(RELEASED, path)
    with closing(connect(path)) as db:
        for number in range(100):
            insert = "INSERT INTO change VALUES (?, 0, ?, NULL, NULL, NULL, 0)"
            db.execute(insert, (-number, f"marker {number:03} " + "x" * 100))
    await create(path, entity("Oak"))
    for name, data in contents_of(path.parent).items():
        assert max(data.count(b"marker %03d" % number) for number in range(100)) <= 1, name


async def test_forgetting_names_the_index_of_a_source_that_was_served_live(path):
    source = path.with_suffix(".jsonl")
    async with serve(source, storage="jsonl") as memory:
        await memory.create_entities(entities=[entity("Ash", "Code is zebrafish")])
    async with serve(source, storage="sqlite") as memory:
        reply = await forget(memory, "Ash", "Code is zebrafish")
    assert f"{index_file(source)} (a cache of {source})" in reply["copies"]


async def expire_history(memory):
    await memory.store.write(drop_history)


async def test_forgetting_finds_in_a_snapshot_what_history_no_longer_links(path):
    await create(
        path,
        entity("Ash", "Code is zebrafish", "Sings"),
        entity("Quokka", "Hums"),
        entity("Elm"),
        entity("Fir", "Word is xylophone", "Rows"),
    )
    async with serve(path) as memory:
        await memory.update_observations(
            entityName="Ash", oldContent="Code is zebrafish", newContent="Code", correction=True
        )
        await memory.merge_entities(sourceName="Quokka", targetName="Elm")
        await memory.merge_entities(sourceName="Fir", targetName="Ash")
        await expire_history(memory)
        await forget(memory, "Ash", "Code", "Word is xylophone")
        await memory.delete_entities(entityNames=["Elm"], permanent=True)
        assert holders(path.parent, "ebrafis", "uokka", "ylophon") == []
    (snapshot,) = snapshots.listed(path)
    assert graph(snapshot, read_only=True)[0] == {
        "Ash": ("person", ["Sings"]),
        "Fir": ("person", ["Rows"]),
    }


async def test_a_snapshot_keeps_the_entity_that_once_had_a_forgotten_one_s_name(path):
    await create(path, entity("Ash", "Sings"))
    async with serve(path) as memory:
        await memory.update_entities(name="Ash", newName="Ashley")
        await memory.update_entities(name="Ashley", aliases=[])
        await memory.create_entities(entities=[entity("Ash", "Rows")])
        await memory.delete_entities(entityNames=["Ash"], permanent=True)
    (snapshot,) = snapshots.listed(path)
    assert graph(snapshot, read_only=True)[0] == {"Ashley": ("person", ["Sings"])}


@pytest.mark.parametrize("storage", ["sqlite", "jsonl"])
async def test_forgetting_what_is_long_gone_clears_the_index_and_lists_copies(path, storage):
    path = path.with_suffix(".jsonl") if storage == "jsonl" else path
    deletions = [{"entityName": "Ash", "observations": ["Code is zebrafish"]}]
    async with serve(path, storage=storage) as memory:
        await memory.create_entities(entities=[entity("Ash", "Code is zebrafish")])
        back_up(options(path), path.with_name("monday"), force=False)
        await memory.delete_observations(deletions=deletions)
        await expire_history(memory)
        reply = await forget(memory, "Ash", "Code is zebrafish")
        assert holders(path.parent, "ebrafis") == ["monday"]
    assert reply["copies"] == [f"{path.with_name('monday')} (backup)"]
    assert "copies were not touched" in reply["message"]


async def test_a_past_wording_goes_alone_from_a_snapshot_in_which_it_is_the_latest(path):
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("Ash", "In Oslo")])
        await memory.update_observations(
            entityName="Ash", oldContent="In Oslo", newContent="In Rome"
        )
    async with serve(path) as memory:
        await memory.update_observations(
            entityName="Ash", oldContent="In Rome", newContent="In Bern"
        )
        await forget(memory, "Ash", "In Rome")
    ((snapshot,),) = [records(it, read_only=True) for it in snapshots.listed(path)]
    assert [text for text, _ in snapshot.facts()] == ["In Oslo"]
