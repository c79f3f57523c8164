"""A JSONL file as the store."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mms.errors import InvalidRequest, StorageError
from mms.formats.from_graph import graph_records
from mms.formats.jsonl_writer import jsonl
from mms.graph import integrity
from mms.graph.editor import Editor
from mms.graph.records import EntityRow
from mms.search.integrity import index_problems
from mms.search.synonyms import add_synonym, list_synonyms, remove_synonym
from mms.store.open import open_backend
from mms.store.user_files import index_file
from tests.files.support import (
    entity_line,
    graph,
    names,
    options,
    records,
    relation_line,
    serve,
    write,
)
from tests.support.files import connect, contents_of
from tests.support.graphs import entity
from tests.support.process import Process, run_mms

LIVE = {"storage": "jsonl"}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "memory.jsonl"


def test_four_processes_lose_nothing(file):
    with ExitStack() as stack:
        servers = [stack.enter_context(Process(file, "--storage", "jsonl")) for _ in range(4)]
        servers[0].call("create_entities", entities=[entity("Shared")])
        for turn in range(15):
            calls = [
                server.send(
                    "create_entities",
                    entities=[entity("Shared", f"{number} {turn}"), entity(f"{number} {turn}")],
                )
                for number, server in enumerate(servers)
            ]
            for server, call in zip(servers, calls, strict=True):
                server.result(call)
    entities, _ = graph(file, **LIVE)
    assert len(entities) == 61
    assert len(entities["Shared"][1]) == 60
    assert list(contents_of(file.parent)) == [file.name]


async def test_a_write_keeps_what_mms_does_not_use(file):
    untouched = [
        b'{"type": "header",  "v": 1}',
        entity_line("Noor", hue=2).encode(),
        b"<<< caf\xe9",
    ]
    mira = entity_line("Mira", {"text": "Sails", "id": 9}, hue=1)
    knows = relation_line("Mira", "knows", "Noor", weight=0.5)
    file.write_bytes(b"\r\n".join([*untouched, mira.encode(), knows.encode()]))
    async with serve(file, **LIVE) as memory:
        await memory.update_entities(name="Mira", newName="Mira K")
        assert "hue" not in json.dumps(await memory.open_nodes(names=["Mira K"], details=True))
        assert "line 3" in (await memory.read_graph())["notices"][0]

    *kept, mira, knows, end = file.read_bytes().split(b"\r\n")
    mira, knows = json.loads(mira), json.loads(knows)
    assert (kept, end) == (untouched, b"")
    assert (mira["name"], mira["observations"], mira["hue"]) == ("Mira K", ["Sails"], 1)
    assert mira["observationDetails"][0]["id"] == 9
    assert (knows["from"], knows["weight"]) == ("Mira K", 0.5)


async def test_a_write_keeps_keys_that_mms_reads_but_never_writes(file):
    theirs = {"timestamp": 1741064767, "accessCount": 5, "createdAt": "in spring"}
    write(file, entity_line("Mira", aliases="none", **theirs))
    async with serve(file, **LIVE) as memory:
        await memory.update_entities(name="Mira", newName="Mira K")
    assert json.loads(file.read_text()).items() >= (theirs | {"aliases": ["Mira"]}).items()


async def test_a_permanent_deletion_owns_up_to_the_lines_that_it_cannot_read(file):
    write(file, entity_line("Mira", "secret"), entity_line("Mira", "secret")[:-1])
    async with serve(file, **LIVE) as memory:
        deleted = await memory.delete_entities(entityNames=["Mira"], permanent=True)
    assert f"{file} (its lines that mms cannot read" in deleted["copies"][0]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
async def test_a_write_keeps_the_mode_and_a_link(file):
    write(file).chmod(0o664)
    link = file.with_name("link.jsonl")
    link.symlink_to(file)
    async with serve(link, **LIVE) as memory:
        await memory.create_entities(entities=[entity("Mira")])
    assert link.is_symlink()
    assert file.stat().st_mode & 0o777 == 0o664
    assert names(file, **LIVE) == {"Mira"}


async def test_reading_never_writes(file):
    before = write(file, '{"name":"Mira","observations":[1]}').read_bytes()
    async with serve(file, **LIVE) as memory:
        await memory.open_nodes(names=["Mira"])
    assert file.read_bytes() == before


async def test_an_edit_by_hand_shows_at_once_and_ends_the_history(file):
    async with serve(file, **LIVE) as memory:
        made = await memory.create_entities(entities=[entity("Mira", "Sails")])
        file.write_bytes(file.read_bytes().replace(b"Sails", b"Hikes"))
        assert (await memory.search_nodes(query="hikes"))["total"] == 1
        with pytest.raises(InvalidRequest):
            await memory.undo_change(changeId=made["changeId"])
        assert (await memory.create_entities(entities=[entity("Noor")]))["changeId"] > made[
            "changeId"
        ]


def test_an_untouched_line_is_read_whole_when_its_neighbour_changes(file):
    mira, noor = entity_line("Mira", "Sails"), entity_line("Noor", "Rows")
    links = [relation_line("Mira", "knows", "Noor"), '{"from":"Noor","to":"Mira"}']
    file.write_text("\n".join([mira, noor, *links]))
    _, relations = graph(file, **LIVE)
    assert len(relations) == 2

    file.write_text("\n".join([mira, "[", noor, "]", *links, entity_line("Mira", "Dives")]))
    entities, relations_after = graph(file, **LIVE)
    assert [list(entities[name][1]) for name in ("Mira", "Noor")] == [["Sails", "Dives"], ["Rows"]]
    assert relations_after == relations


async def test_a_cursor_outlives_an_edit_by_hand(file):
    lines = [entity_line(name) for name in "ABCD"]
    write(file, *lines)
    async with serve(file, **LIVE) as memory:
        first = await memory.read_graph(limit=2)
        write(file, entity_line("B", "edited"), *lines[2:])
        second = await memory.read_graph(limit=2, cursor=first["nextCursor"])
    assert [it["name"] for it in first["entities"] + second["entities"]] == ["D", "C", "B"]


async def test_undo_puts_a_line_back_in_its_place_with_its_keys(file):
    write(file, entity_line("Mira", hue=1), entity_line("Noor"))
    async with serve(file, **LIVE) as memory:
        deleted = await memory.delete_entities(entityNames=["Mira"])
        assert "Mira" not in file.read_text()
        await memory.undo_change(changeId=deleted["changeId"])
    assert json.loads(file.read_text().splitlines()[0])["hue"] == 1


async def test_a_file_left_with_only_foreign_lines_is_still_a_memory(file):
    write(file, '{"type":"header"}', entity_line("Mira"))
    async with serve(file, **LIVE) as memory:
        await memory.delete_entities(entityNames=["Mira"])
    assert names(file, **LIVE) == set()


def test_synonyms_are_kept_in_the_file(file):
    with open_backend(options(file, **LIVE)) as backend, backend.writing() as db:
        add_synonym(db, "skiff", "boat")
        remove_synonym(db, "js", "javascript")
        edited = list_synonyms(db)
    with open_backend(options(file, **LIVE)) as backend, backend.reading() as db:
        assert list_synonyms(db) == edited


def test_a_write_never_overwrites_an_edit_made_meanwhile(file):
    with open_backend(options(file, **LIVE)) as backend:
        with pytest.raises(StorageError, match="Another program changed"), backend.writing() as db:  # noqa: PT012
            editor = Editor(db, tool="test", now=0)
            editor.add_entity(EntityRow("Refused", "x", 0, 0, 0, 0))
            editor.finish()
            write(file, entity_line("By hand"))
        with backend.reading() as db:
            assert [it.name for it in graph_records(db)] == ["By hand"]


_NAME = st.sampled_from("ABC")
_LINE = st.builds(
    lambda name, facts, type: entity_line(name, *facts, type=type, createdAt=1),
    _NAME,
    st.lists(st.sampled_from(["one", "two"]), max_size=2),
    st.sampled_from("xy"),
) | st.builds(relation_line, _NAME, st.just("r"), _NAME)


@settings(max_examples=40)
@given(
    lines=st.lists(_LINE, min_size=6, max_size=6),
    versions=st.lists(st.sets(st.integers(0, 5)), min_size=3, max_size=3),
)
def test_following_edits_gives_the_same_as_reading_afresh(tmp_path_factory, lines, versions):
    file = tmp_path_factory.mktemp("live") / "memory.jsonl"
    with open_backend(options(file, **LIVE)) as backend:
        for turn, version in enumerate(versions):
            write(file, *(lines[number] for number in sorted(version)))
            os.utime(file, (turn, turn))  # long ago, so that it is not taken for a save under way
            afresh = sorted(repr(it[:3]) for it in records(file, storage="sqlite", read_only=True))
            with backend.reading() as db:
                assert sorted(repr(it[:3]) for it in graph_records(db)) == afresh
                assert integrity.problems(db) + index_problems(db) == []


async def test_a_file_that_has_been_served_live_stays_live(file):
    async with serve(file, **LIVE) as memory:
        await memory.create_entities(entities=[entity("Mira")])
    async with serve(file) as memory:
        await memory.create_entities(entities=[entity("Noor")])
    assert "Noor" in file.read_text()
    assert list(contents_of(file.parent)) == [file.name]

    assert names(file, storage="sqlite") == {"Mira", "Noor"}
    write(file, entity_line("Ola"))
    assert names(file) == {"Mira", "Noor"}


def add(path, name):
    with open_backend(options(path, **LIVE)) as backend, backend.writing() as db:
        editor = Editor(db, tool="test", now=0)
        editor.add_entity(EntityRow(name, "x", 0, 0, 0, 0))
        return editor.finish()


def test_history_outlasts_the_process_and_an_edit_of_other_lines(file):
    entities = json.dumps({"entities": [entity("Mira")]})
    made = run_mms("call", "create_entities", entities, "--memory", file, "--storage", "jsonl")
    write(file, entity_line("Noor"), file.read_text().strip())
    assert run_mms("undo", json.loads(made.stdout)["changeId"], "--memory", file).returncode == 0
    assert names(file) == {"Noor"}


def test_an_unchanged_file_is_not_read_again_and_loads_no_parser(file):
    os.utime(write(file, entity_line("Mira")), (1, 1))
    names(file, **LIVE)
    script = """if True:
        import sys
        from pathlib import Path
        from mms.store.live.jsonl_file import JsonlFile
        Path.read_bytes = None
        with JsonlFile(Path(sys.argv[1]), read_only=True).reading() as db:
            print(db.execute("SELECT name FROM entity").get)
        print({"trio", "mms.formats"} & sys.modules.keys())"""
    done = subprocess.run([sys.executable, "-c", script, file], capture_output=True, text=True)
    assert done.stdout.split() == ["Mira", "set()"], done.stderr


@pytest.mark.parametrize("mishap", ["deleted", "damaged", "another release's", "unwritable"])
def test_the_index_is_only_a_cache(file, monkeypatch, mishap):
    first = add(file, "Mira")
    if mishap == "deleted":
        index_file(file).unlink()
    elif mishap == "damaged":
        index_file(file).write_bytes(b"x" * 9000)
    elif mishap == "another release's":
        with closing(connect(index_file(file))) as db:
            db.execute("PRAGMA user_version = 99")
    else:
        monkeypatch.setenv("XDG_CACHE_HOME", str(file))
    assert add(file, "Noor") > first
    assert names(file, **LIVE) == {"Mira", "Noor"}


def test_the_index_of_a_deleted_memory_goes(file):
    add(file, "Mira")
    file.unlink()
    add(file.with_name("other.jsonl"), "Noor")
    assert not index_file(file).exists()


def test_a_write_that_reached_the_file_is_not_reported_as_failed(file):
    with open_backend(options(file, **LIVE)) as backend:
        with backend.writing() as db:
            editor = Editor(db, tool="test", now=0)
            editor.add_entity(EntityRow("Mira", "x", 0, 0, 0, 0))
            editor.finish()
            db.set_commit_hook(lambda: True)  # fails the commit, as a full disk would
        db.set_commit_hook(None)
        with backend.reading() as db:
            assert [it.name for it in graph_records(db)] == ["Mira"]


async def test_only_a_fact_that_never_had_a_date_is_tagged_undated(file):
    write(file, entity_line("Mira", "Sails tomorrow"))
    async with serve(file, storage="jsonl") as memory:
        await memory.add_observations(
            observations=[{"entityName": "Mira", "contents": ["Rows today"]}]
        )
        # An older server drops the dates and tags.
        write(file, entity_line("Mira", "Sails tomorrow", "Rows today", "Swims"))
        (mira,) = (await memory.open_nodes(names=["Mira"], details=True))["entities"]
    assert [it.get("tags") for it in mira["observationDetails"]] == [["undated"], None, None]


async def test_an_undated_fact_keeps_its_date_when_a_neighbour_changes(file):
    os.utime(write(file, entity_line("Mira", "Sails")), (1000, 1000))
    records(file, **LIVE)
    (mira,) = records(write(file, entity_line("Mira", "Sails", "Rows")), **LIVE)
    assert mira.created_at == mira.details["Sails"].created_at == 1_000_000
    assert mira.details["Rows"].created_at > 1_000_000


async def test_the_past_is_kept_where_the_older_servers_do_not_look(file):
    write(file, entity_line("Mira", "In Oslo"), relation_line("Mira", "knows", "Noor", weight=2))
    knows = {"from": "Mira", "to": "Noor", "relationType": "knows"}
    async with serve(file, **LIVE) as memory:
        await memory.update_observations(
            entityName="Mira", oldContent="In Oslo", newContent="In Rome", validFrom="2020-05-01"
        )
        await memory.delete_relations(relations=[knows], endedAt="2021")
        await memory.create_relations(relations=[knows | {"validFrom": "2023-01-01"}])
    mira, past, _, again = map(json.loads, file.read_text().splitlines())
    assert mira["observations"] == ["In Rome"]
    assert (
        mira["pastObservations"][0].items()
        >= {"content": "In Oslo", "validUntil": "2020-04-30"}.items()
    )
    assert past["type"] == "pastRelation"
    assert past["relation"].items() >= (knows | {"validUntil": "2021-12-31", "weight": 2}).items()
    assert (again["type"], again["validFrom"]) == ("relation", "2023-01-01")
    fresh = shutil.copy(file, file.with_name("fresh.jsonl"))
    assert list(jsonl(records(fresh, **LIVE))) == list(jsonl(records(file, **LIVE)))


async def test_dismissals_are_kept_and_go_with_their_side(file):
    write(file, entity_line("Ines", "Age 28", "Age 29"), entity_line("Ines D"))
    async with serve(file, **LIVE) as memory:
        await memory.dismiss_conflicts(
            conflicts=[{"entityName": "Ines", "observation1": "Age 28", "observation2": "Age 29"}],
            outdated=[{"entityName": "Ines", "observation": "Age 29"}],
            duplicateEntities=[["Ines", "Ines D"]],
        )
        fresh = shutil.copy(file, file.with_name("fresh.jsonl"))
        ines, _ = records(fresh, **LIVE)
        assert ines.dismissed == [("Age 28", "Age 29"), ("Age 29", "Age 29")]
        assert ines.distinct_from == ["Ines D"]
        await memory.delete_entities(entityNames=["Ines D"])
    assert "Ines D" not in file.read_text()


async def test_what_the_clock_has_ended_leaves_the_present_at_the_next_write(file, monkeypatch):
    write(file, entity_line("Ines", "Rows"), entity_line("Noor"), entity_line("Mira"))
    until = {"validUntil": "2100-01-01"}
    async with serve(file, **LIVE) as memory:
        await memory.create_entities(entities=[entity("Ines", "On leave", **until)])
        link = {"from": "Ines", "to": "Noor", "relationType": "covers for"}
        await memory.create_relations(relations=[link | until])
        monkeypatch.setattr("mms.times.now", lambda: 5 * 10**12)
        await memory.create_entities(entities=[entity("Mira", "Sails")])
    ines, _, _, covering = map(json.loads, file.read_text().splitlines())
    assert (ines["observations"], covering["type"]) == (["Rows"], "pastRelation")
    assert ines["pastObservations"][0]["content"] == "On leave"


def traces(file):
    parts = index_file(file).parent.glob(f"{index_file(file).stem}*")
    return b"".join(it.read_bytes() for it in (file, *parts)).lower()


async def test_forgetting_and_purging_reach_the_index(file):
    secret = {"text": "PIN is zebrafish", "id": 9}
    write(file, entity_line("Mira", secret, "Plays xylophone"), entity_line("Quokka", hue="wombat"))
    async with serve(file, **LIVE) as memory:
        deletion = {"entityName": "Mira", "observations": ["Plays xylophone"]}
        await memory.delete_observations(deletions=[deletion])
        deletion["observations"] = [secret["text"]]
        await memory.delete_observations(deletions=[deletion], permanent=True)
        await memory.delete_entities(entityNames=["Quokka"], permanent=True)
        words = (b"ebrafish", b"uokka", b"wombat", b"ylophon")
        assert [word for word in words if word in traces(file)] == [b"ylophon"]
        assert "Dropped 3 changes" in run_mms("purge", "--yes", "--memory", file).stdout
        assert b"ylophon" not in traces(file)


async def test_forgetting_reaches_the_index_of_a_checkout_that_was_removed(file):
    other = file.with_name("worktree.jsonl")
    for path in file, other:
        graph(write(path, entity_line("Mira", "PIN is zebrafish")), **LIVE)
    other.unlink()
    async with serve(file, **LIVE) as memory:
        assert b"ebrafish" in index_file(other).read_bytes()
        await memory.delete_entities(entityNames=["Mira"], permanent=True)
    assert not index_file(other).exists()


def test_settings_last(file):
    assert (
        run_mms(
            "config", "history-days", "7", "--memory", write(file), "--storage", "jsonl"
        ).returncode
        == 0
    )
    assert run_mms("config", "history-days", "--memory", file).stdout.strip() == "7"
