"""Import, export, backup, restore and purge."""

import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mms import times
from mms.errors import StorageError
from mms.formats.from_graph import graph_records
from mms.formats.records import EntityRecord, RelationRecord
from mms.graph import integrity
from mms.graph.dismissals import Dismissal
from mms.graph.editor import Editor
from mms.graph.names import normalise
from mms.graph.records import EntityRow, Fact, Relation
from mms.search.integrity import index_problems
from mms.store.open import open_backend
from mms.store.transfer.backup import back_up
from mms.store.transfer.import_export import FORMATS, export_to_file
from mms.store.transfer.import_paths import import_paths
from tests.files.support import (
    GO_GRAPH,
    entity_line,
    graph,
    names,
    options,
    records,
    relation_line,
    serve,
    write,
    write_go_database,
)
from tests.support.files import contents_of
from tests.support.graphs import entity
from tests.support.process import run_mms


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


def import_file(path, file, dry_run=False):
    return import_paths(options(path), [file], dry_run=dry_run, keep_history=True)


async def test_an_import_merges_as_one_change_that_can_be_undone(tmp_path, path):
    file = write(
        tmp_path / "more.jsonl",
        entity_line("Mira", "Sails", "Rows", type="pilot"),
        entity_line("M", "By her alias"),
        entity_line("Skipper", type="dog"),
        relation_line("M", "knows", "Noor"),
    )
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("Mira", "Sails")])
        await memory.update_entities(name="Mira", aliases=["M", "Skipper"])
        before = records(path)
        change_id, report = import_file(path, file)
        assert report.counts() == "2 entities, 2 observations and 1 relation"
        assert graph(path) == (
            {
                "Mira": ("person", ["Sails", "Rows", "By her alias"]),
                "Skipper": ("dog", []),
                "Noor": ("unknown", []),
            },
            {("Mira", "knows", "Noor")},
        )
        assert import_file(path, file)[0] is None
        await memory.undo_change(changeId=change_id)
    assert records(path) == before


async def test_an_import_of_many_batches_keeps_counts_and_history_in_step(
    tmp_path, path, monkeypatch
):
    monkeypatch.setattr("mms.formats.to_graph._RELATIONS_PER_BATCH", 4)
    monkeypatch.setattr("mms.graph.editor._EDITS_PER_FLUSH", 5)
    lines = [relation_line(f"E{n % 9}", "knows", f"E{n * n % 12}") for n in range(40)]
    lines += [entity_line(f"E{n % 8}", "same", f"fact {n}") for n in range(20)]
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("E1", "same")])
        before = records(path)
        change_id, report = import_file(path, write(tmp_path / "more.jsonl", *lines))
        assert report.counts() == "9 entities, 27 observations and 18 relations"
        assert await memory.store.read(integrity.problems) == []
        assert await memory.store.read(index_problems) == []
        imported = records(path)
        undo = await memory.undo_change(changeId=change_id)
        assert records(path) == before
        await memory.undo_change(changeId=undo["changeId"])
        assert records(path) == imported


async def test_two_exports_of_one_memory_agree_on_what_has_ended(tmp_path, path):
    early, late = tmp_path / "early.jsonl", tmp_path / "late.jsonl"
    knows = {"from": "Mira", "to": "Mira", "relationType": "knows"}
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("Mira", "In Oslo")])
        await memory.create_relations(relations=[knows])
        export_to_file(options(path), "jsonl", early)
        await memory.update_observations(
            entityName="Mira", oldContent="In Oslo", newContent="In Rome"
        )
        await memory.delete_relations(relations=[knows], endedAt="now")
        export_to_file(options(path), "jsonl", late)
    assert import_file(path, early)[0] is None
    import_file(other := tmp_path / "other.db", early)
    assert import_file(other, late)[1].ended == 2
    (mira, relation), (original, ended) = records(other), records(path)
    assert (mira.facts(), relation) == (original.facts(), ended)


async def test_undoing_an_import_takes_its_synonyms(tmp_path, path):
    file = write(tmp_path / "in.jsonl", '{"type":"synonym","words":["skiff","boat"]}')
    async with serve(path) as memory:
        await memory.undo_change(changeId=import_file(path, file)[0])
    assert records(path) == []


def test_databases_are_imported_and_left_as_they_were(tmp_path, path):
    sources = tmp_path / "sources"
    sources.mkdir()
    graph(write(sources / "ours.json", entity_line("Noor")))
    write_go_database(sources / "go.db")
    before = contents_of(sources)
    import_file(path, sources / "go.db")
    assert graph(path) == GO_GRAPH
    import_file(path, sources / "ours.db")
    assert names(path) == {"Mira", "灯台", "Noor"}
    assert contents_of(sources) == before


def test_a_dry_run_counts_only_what_is_new_and_writes_nothing(tmp_path, path):
    file = write(tmp_path / "more.jsonl", entity_line("Mira"), entity_line("Noor"))
    assert import_file(path, file, dry_run=True)[1].entities == 2
    assert not path.exists()
    graph(write(tmp_path / "memory.json", entity_line("Mira")))
    before = contents_of(tmp_path)
    assert import_file(path, file, dry_run=True)[1].entities == 1
    assert contents_of(tmp_path) == before


_TEXT = st.text(
    st.sampled_from('a "\\\n\r\t\0{},]\x85\u2028\ufeff東🌊e\u0301'), min_size=1, max_size=6
).filter(str.strip)
_NAME = _TEXT.map(normalise)
_MOMENT = st.integers(0, 4 * 10**12)
_FACT = st.builds(
    Fact,
    _TEXT,
    _MOMENT,
    st.none() | _MOMENT,
    st.none() | _TEXT,
    st.none() | st.floats(0, 1),
    st.lists(_NAME, max_size=2).map(tuple),
    st.sampled_from([None, "2001-02-03", "2001-02-03T04:05:06Z", "2999-01-01"]),
    st.sampled_from([None, None, "2002-03-04", "2002-03-04T05:06:07.008Z", "2999-12-31"]),
    st.none() | st.integers(1, 2**48),
)


@settings(max_examples=40)
@given(data=st.data(), free_names=st.lists(_NAME, min_size=4, max_size=4, unique=True))
def test_export_then_import_gives_back_the_same_graph(tmp_path_factory, data, free_names):
    folder = tmp_path_factory.mktemp("trip")
    with open_backend(options(folder / "first.db")) as backend, backend.writing() as db:
        editor = Editor(db, tool="test", now=times.now())
        ids = []
        for name in free_names[:2]:
            updated = data.draw(_MOMENT)
            row = EntityRow(name, data.draw(_NAME), data.draw(_MOMENT), updated, updated, 0)
            ids.append(editor.add_entity(row))
            editor.add_observations(ids[-1], data.draw(st.lists(_FACT, max_size=3)))
        for alias in free_names[2:]:
            editor.add_alias(data.draw(st.sampled_from(ids)), alias)
        editor.add_relation(Relation(0, *ids, data.draw(_NAME), data.draw(_MOMENT)))
        editor.add_relation(Relation(0, *ids, "knew", 0, "2001-01-01", "2002-01-01"))
        editor.add_dismissal(Dismissal.of("entity", *ids))
        editor.finish()
        before = list(graph_records(db))

    export_to_file(options(folder / "first.db"), "jsonl", folder / "out.jsonl")
    _, report = import_file(folder / "second.db", folder / "out.jsonl")
    assert records(folder / "second.db") == before
    assert report.remarks() == []

    # The older servers split at line ends, and expect these keys and plain strings.
    *entities, relation, past = map(
        json.loads, (folder / "out.jsonl").read_text("utf-8").splitlines()
    )
    assert [(it["type"], it["name"], it["entityType"], it["observations"]) for it in entities] == [
        ("entity", *it[:3]) for it in before[:2]
    ]
    assert (relation["from"], relation["to"], relation["relationType"]) == before[2][:3]
    assert past.keys() == {"type", "relation"}
    assert past["type"] != "relation"


AWKWARD = [
    EntityRecord("<b>&\x1b", "a_b", ["# [x](y)\n1. *z*"], aliases=["]]>"]),
    RelationRecord("<b>&\x1b", "<b>&\x1b", "- is"),
]


def test_markdown_keeps_text_as_text():
    assert "".join(FORMATS["markdown"](AWKWARD)).split("\n\n")[1:] == [
        "## \\<b\\>\\&&#27;",
        "Type: a_b",
        r"Also called: \]\]\>",
        r"- \# \[x\](y)<br>1\. \*z\*",
        "# Relations",
        "- \\<b\\>\\&&#27; → \\- is → \\<b\\>\\&&#27;\n",
    ]


def test_graphml_keeps_text_as_text():
    root = ElementTree.fromstring("".join(FORMATS["graphml"](AWKWARD)).encode())
    node, edge = root.find("{*}graph")
    assert [data.text for data in node] == ["<b>&\ufffd", "a_b", "# [x](y)\n1. *z*", "]]>"]
    assert edge.attrib == {"source": node.get("id"), "target": node.get("id")}


def test_no_command_overwrites_a_memory(tmp_path, path):
    other = tmp_path / "other.db"
    source = write(tmp_path / "memory.json", entity_line("Mira"), "unreadable")
    graph(source), graph(other)
    before = contents_of(tmp_path)
    for memory, target in (source, source), (path, source), (source, path), (source, other):
        with pytest.raises(StorageError, match=target.name):
            export_to_file(options(memory), "jsonl", target)
        with pytest.raises(StorageError, match=target.name):
            back_up(options(memory), target, force=target != other)
    assert contents_of(tmp_path) == before


def test_an_import_says_that_it_added_synonyms(tmp_path, path):
    file = write(tmp_path / "in.jsonl", '{"type":"synonym","words":["skiff","boat"]}')
    assert "Added 1 pair of synonyms" in run_mms("import", file, "--memory", path).stdout


def test_the_commands(tmp_path, path):
    exported = entity_line("灯台", "Lit", createdAt="2025-01-01T00:00:00Z")
    file = write(tmp_path / "in.jsonl", exported)
    assert "mms undo 1" in run_mms("import", file, "--memory", path).stdout
    assert "Backed up 1 entity" in run_mms("backup", tmp_path / "b.db", "--memory", path).stdout
    assert "Restored 1 entity" in run_mms("restore", tmp_path / "b.db", "--space", "copy").stdout
    assert json.loads(run_mms("export", "--space", "copy").stdout) == json.loads(exported)
