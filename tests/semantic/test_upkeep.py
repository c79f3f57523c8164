"""The vectors stay right, whichever process changes the memory."""

import shutil

import pytest
import trio

from mms.search.semantic import stored
from mms.store.paths import MemoryOptions
from mms.store.sqlite.purge import purge_database
from mms.store.transfer.backup import back_up, restore
from mms.store.transfer.import_export import export_to_file
from tests.semantic.memories import COUNT, DOG, FACTS, WIFE, entities, open_semantic, rows
from tests.support.files import contents_of
from tests.support.service import open_local

pytestmark = pytest.mark.usefixtures("model_files")

DANA, CELLO = "Dana Whitfield", "Plays the cello"
VECTORS = """SELECT name, content, components FROM vector LEFT JOIN observation USING (id)
             LEFT JOIN entity ON entity.id = (vector.id >> 24) % (1 << 32) ORDER BY 1, 2"""


async def embed_one_batch(memory, path):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(memory.embed)
        while not rows(path, "SELECT 1 FROM vector"):
            await trio.sleep(0.005)
        nursery.cancel_scope.cancel()


async def test_edits_made_without_the_flag_leave_no_stale_vector(path, model_files):
    from mms.search.semantic.model import Model

    model = Model(model_files)

    async def check(pending):
        assert await memory.pending() == pending
        await memory.embed()
        vectors = rows(path, VECTORS)
        assert len(vectors) == (await plain.read_graph())["totalObservations"]
        for name, content, vector in vectors:
            assert vector == model.observation(content, model.name_part(name))

    async with open_semantic(path) as memory, open_local(path) as plain:
        await plain.create_entities(entities=entities(FACTS))
        await check(COUNT)
        edit = await plain.update_observations(
            entityName=DANA, oldContent=DOG, newContent=CELLO, correction=True
        )
        assert await memory.snippets("labrador") == []
        await check(1)
        assert await memory.snippets("violin") == [CELLO]
        await plain.undo_change(changeId=edit["changeId"])
        assert await memory.snippets("violin") == []
        await check(1)
        await plain.update_entities(name="Tennis", newName="Pottery")
        await check(1)
        await plain.update_entities(name="Pottery", entityType="hobby", aliases=["Class"])
        await check(0)
        merge = await plain.merge_entities(sourceName=DANA, targetName="Acme")
        await check(5)
        assert await memory.names("labrador") == ["Acme"]
        await plain.undo_change(changeId=merge["changeId"])
        await check(5)
        assert await memory.names("labrador") == [DANA]
        await plain.delete_entities(entityNames=[DANA])
        await check(0)
        assert await memory.names("labrador") == []


async def test_a_purge_leaves_no_trace_of_a_deleted_vector(path):
    async with open_semantic(path) as memory:
        await memory.create(FACTS)
        await memory.embed()
        vectors = {content: vector for _, content, vector in rows(path, VECTORS)}
        deletion = {"entityName": DANA, "observations": [WIFE]}
        await memory.delete_observations(deletions=[deletion], permanent=True)
        await trio.to_thread.run_sync(purge_database, path)
        assert await memory.pending() == 0
        assert await memory.snippets("labrador") == [DOG]
    content = b"".join(contents_of(path.parent).values())
    assert vectors[DOG] in content
    assert vectors[WIFE] not in content


async def test_a_restore_under_a_running_server_is_followed(path, tmp_path):
    options, backup, export = MemoryOptions(str(path)), tmp_path / "b.db", tmp_path / "b.jsonl"
    async with open_semantic(path) as memory:
        await memory.create(FACTS)
        await memory.embed()
        back_up(options, backup, force=False)
        export_to_file(options, "jsonl", export)
        await memory.delete_entities(entityNames=[DANA])
    async with open_semantic(path) as memory:  # which has never seen Dana's vectors
        await memory.embed()
        for source in (backup, export):
            await trio.to_thread.run_sync(restore, options, source)
            assert await memory.pending() == COUNT
            await memory.embed()
            assert await memory.snippets("labrador") == [DOG]
            assert len(rows(path, VECTORS)) == COUNT


async def test_what_changes_while_it_is_embedded_is_not_stored(path):
    async with open_semantic(path) as memory:
        await memory.embed()
        await memory.create(FACTS)
        store = memory.service.store
        ids = [id for (id,) in rows(path, "SELECT id FROM observation")]
        sources = await store.read(lambda db: stored.sources(db, ids, unstored=True))
        await memory.update_observations(
            entityName=DANA, oldContent=DOG, newContent=CELLO, correction=True
        )
        await memory.update_entities(name="Tennis", newName="Pottery")
        await memory.delete_entities(entityNames=["Acme"], permanent=True)
        made, digest = dict.fromkeys(sources, b"x"), (await store.read(stored.state)).digest
        await store.write(lambda db: stored.save(db, made, "another model's", 1, 0))
        assert rows(path, VECTORS) == []
        for _ in range(2):
            await store.write(lambda db: stored.save(db, made, digest, 1, 0))
        kept = {content for _, content, _ in rows(path, VECTORS)}
        assert kept == {*FACTS[DANA], *FACTS["Falcon"]} - {DOG}
        assert await store.read(stored.problems) == []


async def test_work_goes_newest_first_and_resumes(path):
    async with open_semantic(path) as memory:
        await memory.create({f"Note {n}": [f"Fact {n}"] for n in range(100)})
        memory.now += 1
        await memory.add_observations(observations=[{"entityName": "Note 0", "contents": [DOG]}])
        await embed_one_batch(memory, path)
    first = rows(path, "SELECT content FROM vector JOIN observation USING (id) ORDER BY id")
    older = [(f"Fact {n}",) for n in range(101 - len(first), 100)]
    assert first == [(DOG,), *older]
    rows(path, "UPDATE embedder SET worked_at = 0")  # as if the restart had taken a while
    async with open_semantic(path) as memory:
        await memory.embed()
        assert await memory.pending() == 0
    assert rows(path, "SELECT vector_count, last_serial FROM embedder") == [(101, 101)]


async def test_processes_share_the_work(path, monkeypatch):
    monkeypatch.setattr("mms.times.now", lambda: 1_000_000)
    async with open_semantic(path) as first, open_semantic(path) as second:
        await first.create({f"Note {n}": [f"Fact {n}"] for n in range(140)})
        await embed_one_batch(first, path)
        done = len(rows(path, VECTORS))
        await second.embed(0.3)
        assert await second.pending() == 140 - done > 0
        monkeypatch.setattr("mms.times.now", lambda: 1_005_000)  # the first has stopped
        await second.embed()

        await second.create(FACTS)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(first.embed)
            nursery.start_soon(second.embed)
        assert await first.snippets("labrador") == await second.snippets("labrador") == [DOG]
    assert rows(path, "SELECT vector_count, last_serial FROM embedder") == [(140 + COUNT,) * 2]


async def test_a_new_model_replaces_the_vectors_and_an_older_server_yields(path, other_model):
    async with open_semantic(path) as older, open_semantic(path, other_model) as newer:
        await older.create(FACTS)
        await older.embed()
        before = rows(path, VECTORS)
        await newer.embed()
        after = rows(path, VECTORS)
        assert len(after) == COUNT
        assert not set(before) & set(after)

        assert await older.pending() == COUNT
        await older.embed()
        assert rows(path, VECTORS) == after
        assert await older.snippets("marital") == await newer.snippets("marital") == [WIFE]
        assert str(other_model) in (await older.notices())[0]
        assert await newer.notices() == []
    async with open_semantic(path, replaces=False) as command:
        await command.embed()
        assert await command.snippets("labrador") == [DOG]
    assert rows(path, VECTORS) == after


async def test_read_only_holds_what_it_cannot_store(path):
    async with open_semantic(path) as writer:
        await writer.create({"Ash": [CELLO]})
        await writer.embed()
        await writer.create(FACTS)
        async with open_semantic(path, read_only=True) as reader:
            await reader.embed()
            assert await reader.pending() == 0
            assert await reader.snippets("labrador") == [DOG]
            assert await reader.snippets("violin") == [CELLO]
            assert len(rows(path, VECTORS)) == 1

            await writer.update_observations(
                entityName=DANA, oldContent=DOG, newContent="Collects stamps"
            )
            assert await reader.snippets("labrador") == []
            await reader.embed()
            assert await reader.snippets("postage") == ["Collects stamps"]

            await writer.embed()
            await writer.create({"Bo": ["Has a beagle puppy"]})
            await reader.embed()
            assert await reader.names("labrador") == ["Bo"]


@pytest.mark.parametrize("read_only", [False, True])
async def test_live_jsonl_is_embedded_and_left_as_it_is(tmp_path, read_only):
    path = tmp_path / "memory.jsonl"
    line = '{"type": "entity", "name": "Ash", "entityType": "person", "observations": ["%s"]}\n'
    path.write_text(line % DOG)
    async with open_semantic(path, storage="jsonl", read_only=read_only) as memory:
        await memory.embed()
        assert await memory.snippets("labrador") == [DOG]
        path.write_text(line % CELLO)
        assert await memory.snippets("labrador") == []
        await memory.embed()
        assert await memory.snippets("violin") == [CELLO]
    assert path.read_text() == line % CELLO
    assert list(tmp_path.iterdir()) == [path]


async def test_a_model_that_cannot_load_is_a_notice_until_it_can(path, other_model, tmp_path):
    from mms.search.semantic.files import ModelError

    folder = tmp_path / "model"

    def damage():
        (folder / "model.onnx").write_bytes(b"half a download")
        shutil.copy(other_model / "tokenizer.json", folder)

    async with open_semantic(path, folder) as memory:
        await memory.create(FACTS)
        for step, cause in ((list, "no such folder"), (folder.mkdir, "needs"), (damage, "onnx")):
            step()
            with pytest.raises(ModelError):
                await memory.embed()
            (notice,) = await memory.notices()
            assert str(folder) in notice
            assert cause in notice
            assert await memory.pending() == COUNT
            assert await memory.snippets("retriever") == [DOG]
        shutil.copy(other_model / "model.onnx", folder)
        await memory.embed()
        assert await memory.notices() == []


async def test_past_facts_have_vectors_that_follow_a_rename(path):
    async with open_semantic(path) as memory:
        await memory.create({DANA: [CELLO]})
        await memory.create({DANA: [DOG]}, validUntil="2001-01-01")
        for name in (DANA, "Dana Okafor"):
            assert await memory.pending() == 2
            await memory.embed()
            assert [row[:2] for row in rows(path, VECTORS)] == [(name, DOG), (name, CELLO)]
            assert await memory.pending() == 0
            await memory.update_entities(name=name, newName="Dana Okafor")
        assert await memory.service.store.read(stored.problems) == []
