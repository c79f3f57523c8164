"""A live file that editors, git and the older servers write too."""

import json
import os
import sys
import threading
from contextlib import nullcontext

import pytest

from mms.errors import StorageError
from mms.store.errors import Overtaken
from mms.store.live import jsonl_file, mirror
from mms.store.transfer.import_paths import import_paths
from mms.store.user_files import index_file
from tests.files.support import (
    entity_line,
    names,
    options,
    records,
    serve,
    write,
    write_many,
)
from tests.support.files import contents_of
from tests.support.graphs import entity
from tests.support.process import run_mms

LIVE = {"storage": "jsonl"}


@pytest.fixture
def file(tmp_path):
    return write_many(tmp_path / "memory.jsonl", 20)


@pytest.fixture
def cannot_see_writers(monkeypatch):
    monkeypatch.setattr("mms.store.live.other_writers.has_writer", lambda _: None)


async def test_a_write_waits_for_a_program_that_has_truncated_the_file(file, cannot_see_writers):
    content = file.read_bytes()
    async with serve(file, **LIVE) as memory:
        file.write_bytes(b"")
        saving = threading.Timer(0.1, write, [file, content.decode(), entity_line("Theirs")])
        saving.start()
        await memory.create_entities(entities=[entity("Ours")])
        saving.join()
    assert len(names(file, **LIVE)) == 22


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows opens files unshared")
async def test_a_read_waits_for_a_program_that_holds_the_file_alone(file):
    import _winapi as win

    async with serve(file, **LIVE) as memory:
        handle = win.CreateFile(str(file), win.GENERIC_WRITE, 0, 0, win.OPEN_EXISTING, 0, 0)
        win.WriteFile(handle, b'{"type":')
        saving = threading.Timer(0.3, win.CloseHandle, [handle])
        saving.start()
        assert (await memory.read_graph())["totalEntities"] == 20
        saving.join()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says who has a file open")
async def test_however_long_the_other_program_takes(file, monkeypatch):
    monkeypatch.setattr(jsonl_file, "_SAVE_WAIT_SECONDS", 0.05)
    first, rest = file.read_bytes().split(b"\n", 1)
    async with serve(file, **LIVE) as memory:
        with file.open("wb", buffering=0) as other:
            other.write(first + b"\n")
            os.utime(file, (1, 1))
            with pytest.raises(StorageError, match="Another program is writing"):
                await memory.create_entities(entities=[entity("Ours")])
            summary = await memory.read_graph()
            assert summary["totalEntities"] == 20
            assert "from before it began" in summary["notices"][0]
            other.write(rest)
        await memory.create_entities(entities=[entity("Ours")])
    assert len(names(file, **LIVE)) == 21


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot replace an open file")
@pytest.mark.parametrize("swap", [jsonl_file.swap, lambda *_: False])
async def test_what_is_written_to_a_file_that_mms_replaced_is_kept(file, monkeypatch, swap):
    monkeypatch.setattr(jsonl_file, "swap", swap)
    async with serve(file, **LIVE) as memory:
        with file.open("r+") as other:
            await memory.create_entities(entities=[entity("Ours")])
            other.truncate()
            other.write(entity_line("Theirs"))
    (kept,) = file.parent.glob("memory.displaced-*")
    assert kept.read_text() == entity_line("Theirs")
    async with serve(file, **LIVE) as memory:
        assert f"kept in {kept}" in (await memory.read_graph())["notices"][0]


@pytest.mark.parametrize("has_seen_it", [False, True])
async def test_a_write_that_another_server_overwrites_is_kept(file, monkeypatch, has_seen_it):
    monkeypatch.setattr("mms.store.live.other_writers.PAUSE_SECONDS", 60)
    stale = file.read_text()
    async with serve(file, **LIVE) as memory:
        await memory.add_observations(observations=[{"entityName": "Gull 1", "contents": ["Ours"]}])
        write(file, file.read_text() if has_seen_it else stale, entity_line("Theirs"))
    kept = [it.read_text() for it in file.parent.glob("memory.displaced-*")]
    assert ['"Ours"' in it for it in kept] == ([] if has_seen_it else [True])


async def test_what_mms_itself_deleted_is_not_taken_for_overwritten(file, monkeypatch):
    monkeypatch.setattr("mms.store.live.other_writers.PAUSE_SECONDS", 60)
    async with serve(file, **LIVE) as memory:
        await memory.create_entities(entities=[entity("Ours")])
        await memory.delete_entities(entityNames=["Ours"])
        write(file, file.read_text(), entity_line("Theirs"))
    assert list(contents_of(file.parent)) == [file.name]


async def test_what_an_older_server_strips_is_kept(file):
    async with serve(file, **LIVE) as memory:
        await memory.create_entities(entities=[entity("Mira", "In Oslo")])
        await memory.update_observations(
            entityName="Mira", oldContent="In Oslo", newContent="In Rome"
        )
    known = [dict(list(json.loads(line).items())[:4]) for line in file.read_text().splitlines()]
    write(file, *(json.dumps(fields, separators=(",", ":")) for fields in known))
    assert not records(file, **LIVE)[-1].past
    (kept,) = file.parent.glob("memory.displaced-*")
    import_paths(options(file, **LIVE), [kept])
    assert [text for text, _ in records(file, **LIVE)[-1].past] == ["In Oslo"]


async def test_conflict_markers_refuse_writes_and_are_announced(file):
    ours, theirs = entity_line("Mira", "In Oslo"), entity_line("Mira", "In Rome")
    write(file, "<<<<<<< HEAD", ours, "=======", theirs, ">>>>>>> main")
    before = contents_of(file.parent)
    async with serve(file, **LIVE) as memory:
        with pytest.raises(StorageError, match=r"Nothing was written.*conflict markers"):
            await memory.create_entities(entities=[entity("Noor")])
        assert contents_of(file.parent) == before
        for reply in (
            await memory.read_graph(),
            await memory.search_nodes(query="Mira"),
            await memory.open_nodes(names=["Mira"]),
            await memory.read_briefing(),
        ):
            assert "conflict markers" in reply["notices"][0]
        start = json.dumps({"hook_event_name": "SessionStart", "source": "startup"})
        for command in ["show", "Mira"], ["export"], ["brief"], ["hook"]:
            ran = run_mms(*command, "--memory", file, input=start)
            assert "conflict markers" in ran.stdout + ran.stderr
        write(file, theirs)
        await memory.create_entities(entities=[entity("Noor")])


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that can swap names")
async def test_a_file_that_is_renamed_into_place_at_the_last_moment_is_kept(file, monkeypatch):
    def late_swap(draft, path, swap=jsonl_file.swap):
        write(path.with_name("theirs"), entity_line("Theirs")).replace(path)
        return swap(draft, path)

    monkeypatch.setattr(jsonl_file, "swap", late_swap)
    async with serve(file, **LIVE) as memory:
        await memory.create_entities(entities=[entity("Ours")])
    assert ["Theirs" in it.read_text() for it in file.parent.glob("*.displaced-*")] == [True]


async def test_a_secret_that_another_program_takes_out_leaves_the_index(file):
    async with serve(file, **LIVE) as memory:
        await memory.create_entities(entities=[entity("Mira", "Code is zebrafish")])
        file.write_text(file.read_text().replace("Code is zebrafish", "Sails"))
        await memory.read_graph()
        index = index_file(file)
        assert not [
            it for it in index.parent.glob(f"{index.name}*") if b"ebrafis" in it.read_bytes()
        ]


@pytest.mark.parametrize("times_overtaken", [2, 5])
async def test_a_write_that_is_overtaken_runs_again_but_not_for_ever(
    file, monkeypatch, times_overtaken
):
    theirs = [f"Theirs {number}" for number in range(times_overtaken)]
    waiting, render = list(theirs), mirror.render_stale

    def overtaken(db):
        if waiting:
            write(file, file.read_text().strip(), entity_line(waiting.pop()))
        return render(db)

    async with serve(file, **LIVE) as memory:
        monkeypatch.setattr(mirror, "render_stale", overtaken)
        with nullcontext() if times_overtaken < 5 else pytest.raises(Overtaken):
            assert (await memory.create_entities(entities=[entity("Ours")]))["entities"]
    found = names(file, **LIVE)
    assert found.issuperset(theirs)
    assert ("Ours" in found) == (times_overtaken < 5)
