"""The Markdown and notes exports read back as the same graph, and a part can be exported."""

import json
import tempfile
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mms.errors import NotFound, StorageError
from mms.formats.from_graph import graph_records
from mms.formats.selection import selected_records
from mms.graph.names import normalise
from mms.store.transfer.export_notes import export_notes
from mms.store.transfer.import_export import export_to_file, exported
from tests.files.support import entity_line, options, relation_line, write
from tests.notes.support import Memory
from tests.support.process import run_mms

PARTS = [*"aA1 \n\r\t\0\x1b\xa0\u2028\ufeff\\`*_#[]|<>&~-.,:/\"'猫", " → ", "-->", "<br>", "&#9;"]
PARTS += ["e\u0301", "[[a]]", "~~", "CON", "null", "Relations", "Memory", "Type: ", "<!-- {} -->"]
texts = st.lists(st.sampled_from(PARTS), min_size=1, max_size=5).map("".join).filter(str.strip)
names = texts.map(normalise)


def as_jsonl(memory, select=graph_records):
    return sorted(exported(options(memory.path), "jsonl", select))


@settings(max_examples=10)
@given(
    st.lists(names, min_size=4, max_size=4, unique=True), st.lists(texts, min_size=4, unique=True)
)
def test_both_exports_read_back_exactly(called, facts):
    first, second, alias, type = called
    when = {"createdAt": "2025-01-02T03:04:05.678Z"}
    details = {"content": facts[0], "source": facts[1], "tags": [type], "confidence": 0.5}
    past = {"content": facts[1], "validFrom": "2020-01-01", "validUntil": "2021-01-01"}
    more = {"observationDetails": [details | when], "pastObservations": [past], "aliases": [alias]}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        original, from_file, from_folder = (Memory(folder / f"{it}.db") for it in "abc")
        lines = [
            entity_line(first, *facts, type=type, **more),
            entity_line(second, type="unknown", updatedAt="2025-06-01T00:00:00Z", **when),
            relation_line(first, type, second),
            relation_line(second, alias, second, validUntil="2021-01-01", **when),
        ]
        original.take(write(folder / "in.jsonl", *lines))
        export_to_file(options(original.path), "markdown", folder / "out.md")
        export_notes(options(original.path), folder / "out", graph_records)
        assert from_file.take(folder / "out.md").remarks() == []
        assert from_folder.take(folder / "out").remarks() == []
        assert as_jsonl(from_file) == as_jsonl(original) == as_jsonl(from_folder)


def test_the_first_releases_markdown_is_read(memory):
    memory.take_text(
        "old.txt",
        "# Memory\n\n## A\\_\n\nType: boat\n\nAlso called: B, C\n\n- 1\\. x<br>y\n\n"
        "# Relations\n\n- A\\_ → tows → A\\_\n",
    )
    assert memory.facts == {"A_": ["1. x\ny"]}
    assert memory.entities["A_"].aliases == ["B", "C"]
    assert memory.relations == {("A_", "tows", "A_")}


@pytest.fixture
def harbour(tmp_path, memory):
    tagged = [{"content": "Leaks", "tags": ["todo"]}]
    lines = [
        entity_line("Ash", "Rows"),
        entity_line("Lund, Bo", "Sings"),
        entity_line("Marten", "Leaks", "Is blue", type="boat", observationDetails=tagged),
        relation_line("Ash", "sails", "Marten"),
        relation_line("Ash", "knows", "Lund, Bo"),
    ]
    memory.take(write(tmp_path / "in.jsonl", *lines))
    return memory


def test_a_part_names_nothing_outside_it(harbour):
    def part(entities=(), types=(), tags=()):
        select = partial(selected_records, entities=entities, types=types, tags=tags)
        lines = map(json.loads, as_jsonl(harbour, select))
        return [it.get("observations") or it["relationType"] for it in lines]

    assert part(types=["Person"]) == [["Rows"], ["Sings"], "knows"]
    assert part(entities=["ash", "Marten"]) == [["Rows"], ["Leaks", "Is blue"], "sails"]
    assert part(tags=["todo"]) == [["Leaks"]]
    for filters in {"entities": ["Cy"]}, {"types": ["person"], "tags": ["todo"]}:
        with pytest.raises(NotFound):
            part(**filters)


def test_exported_notes_can_be_edited_and_read_back(tmp_path, harbour):
    folder = tmp_path / "vault"
    words = "--entity", "Ash", "--entity", "Lund, Bo", "-o", folder, "--memory", harbour.path
    assert "Wrote 2 notes" in run_mms("export", "--format", "notes", *words).stdout
    text = (folder / "Ash.md").read_text(encoding="utf-8")
    assert "\n- Rows\n\n## Relations\n\n- knows [[Lund, Bo]]" in text
    edited = text.replace("- Rows\n", "- Rows\n- [ ] Call **Cy**\n") + "- owes [[Lund, Bo]]\n"
    (folder / "Ash.md").write_text(edited, encoding="utf-8")
    report = harbour.take(folder)
    assert report.counts() == "0 entities, 1 observation and 1 relation"
    assert harbour.facts["Ash"] == ["Rows", "To do: Call Cy"]
    with pytest.raises(StorageError, match="already exists"):
        export_notes(options(harbour.path), folder, graph_records)


def test_every_entity_gets_a_file_of_its_own_inside_the_folder(tmp_path, memory):
    called = ["../up", "a/b", "A B", "a b 2", "nul", ".", "CLAUDE", "猫" * 300]
    memory.take(write(tmp_path / "in.jsonl", *map(entity_line, called)))
    export_notes(options(memory.path), tmp_path / "vault", graph_records)
    assert {path.stem for path in (tmp_path / "vault").iterdir()} == {
        *("up", "a b", "A B 2", "a b 2 2", "nul_", "Untitled", "CLAUDE (entity)", "猫" * 50)
    }
