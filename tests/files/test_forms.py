"""Each form of memory file gives its graph, whether migrated, imported or served live."""

import io
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mms import times
from mms.errors import StorageError
from mms.formats.json_reader import read_records
from mms.formats.records import Details, EntityRecord
from mms.formats.report import Report
from mms.store.transfer.import_paths import import_paths
from tests.files.support import entity_line, graph, options, records, relation_line, write

FACTS = ["Sails, never rows", "Born in Tromsø", "one\ntwo\u2028three 🌊"]
MIRA = entity_line("Mira", *FACTS)
LAMP = entity_line("灯台", type="project")
KEEPS = relation_line("Mira", "keeps", "灯台")
OBJECTS = [json.loads(line) for line in (MIRA, LAMP, KEEPS)]
UNTYPED = [{key: value for key, value in it.items() if key != "type"} for it in OBJECTS]
DOCUMENT = {"version": 1, "entities": UNTYPED[:2], "relations": UNTYPED[2:]}
CLEAN = ({"Mira": ("person", FACTS), "灯台": ("project", [])}, {("Mira", "keeps", "灯台")})
EMPTY = ({}, set())

DAMAGED = "\n".join(
    [
        MIRA + LAMP,
        '{"type":"entity","name":"Bare"}',
        '{"type":"entity","name":"Odd","entityType":"x","observations":[null,7," ","ok \\udc00"]}',
        "=======",
        '{"type":"relation","to":"Mira","relationType":"knows"}',
        '{"type":"entity","name":"Cut","observations":["a' + KEEPS,
        '{"type":"entity","name":"Open","observations":[',
        entity_line("Last"),
        '{"type":"enti',
    ]
)

FORMS = {
    "no final newline": (f"{MIRA}\n{LAMP}\n{KEEPS}", CLEAN),
    "windows": (f"\ufeff{KEEPS}\r\n\r\n{MIRA}\r\n \r\n{LAMP}\r\n", CLEAN),
    "files joined": (f"\ufeff{MIRA}\n\ufeff{LAMP}\r{KEEPS}", CLEAN),
    "document": (json.dumps(DOCUMENT, indent=2), CLEAN),
    "document on a line": (json.dumps(DOCUMENT), CLEAN),
    "document cut short": (json.dumps(DOCUMENT, indent=2)[:-6], CLEAN),
    "document with a tab": (
        json.dumps({"entities": [{"name": "A", "observations": ["a b"]}]}, indent=1).replace(
            "a b", "a\tb"
        ),
        ({"A": ("unknown", ["a\tb"])}, set()),
    ),
    "document with a type": (json.dumps(DOCUMENT | {"type": "graph", "observations": []}), CLEAN),
    "document in a wrapper": (json.dumps({"saved": "today", "graph": DOCUMENT}), CLEAN),
    "document by name": (
        json.dumps(
            {"entities": {it["name"]: it for it in UNTYPED[:2]}, "relationships": UNTYPED[2:]}
        ),
        CLEAN,
    ),
    "other records that look like ours": (
        f"{MIRA}\n{LAMP}\n{KEEPS}\n"
        + json.dumps({"type": "snapshot", "entities": [UNTYPED[0] | {"name": "Old"}]})
        + '\n{"type":"session","from":"May","to":"June","id":1}',
        CLEAN,
    ),
    "commented out": (
        f"{MIRA}\n{LAMP}\n{KEEPS}\n// {entity_line('A')}\n#{entity_line('B')}",
        CLEAN,
    ),
    "line ends spelled out": ("\\n".join([KEEPS] * 5 + [MIRA, LAMP]), CLEAN),
    "a relation's type as its type": (
        f'{MIRA}\n{LAMP}\n{{"type":"relation","from":"Mira","to":"灯台","type":"keeps"}}',
        CLEAN,
    ),
    "a nested relation's provenance": (
        entity_line("Mira", *FACTS, relations=[{"to": "灯台", "type": "keeps", "source": "chat"}])
        + LAMP,
        CLEAN,
    ),
    "several types": (entity_line("A", type=["x", "y"]), ({"A": ('["x","y"]', [])}, set())),
    "array": (json.dumps(OBJECTS, indent=1), CLEAN),
    "indented records": ("\n".join(json.dumps(it, indent=2) for it in OBJECTS), CLEAN),
    "stray commas": (f"{MIRA[:-2]},],}}\n[\n{LAMP},\n{KEEPS},\n]", CLEAN),
    "empty": ("", EMPTY),
    "blank": (" \n\n", EMPTY),
    "empty object": ("{}", EMPTY),
    "empty document": ('{"entities": [], "relations": null, "version": 1}', EMPTY),
    "dangling": (
        f"{MIRA}\n{KEEPS}",
        ({"Mira": ("person", FACTS), "灯台": ("unknown", [])}, CLEAN[1]),
    ),
    "repeated": (
        "\n".join(
            [
                entity_line("Zoë", "a", "a"),
                entity_line("zoë", type="boat"),
                entity_line(" Zoe\u0308", "b", "a", type="pilot"),
                *[relation_line("Zoë", "sails", "zoë")] * 2,
            ]
        ),
        ({"Zoë": ("pilot", ["a", "b"]), "zoë": ("boat", [])}, {("Zoë", "sails", "zoë")}),
    ),
    "extra keys": (
        f'{{"type":"header"}}\n{MIRA[:-1]},"hue":1}}\n{LAMP}\n{KEEPS[:-1]},"weight":2}}',
        CLEAN,
    ),
    "other spellings": (
        """{"_type":"entity","name":"A","entityType":"x","observations":[{"text":"one"}]}
           {"name":"B","type":"y","observations":"two","relations":[{"to":"A","relationType":"r"}]}
           {"source":"A","target":"B","relation_type":"s"}""",
        ({"A": ("x", ["one"]), "B": ("y", ["two"])}, {("B", "r", "A"), ("A", "s", "B")}),
    ),
    "snake case ends": (
        f'{MIRA}\n{LAMP}\n{{"from_entity":"Mira","to_entity":"灯台","relation_type":"keeps"}}',
        CLEAN,
    ),
    "a key given twice": (
        '{"type":"entity","name":"A","observations":["a"],"entityType":"x","observations":["b"]}',
        ({"A": ("x", ["a", "b"])}, set()),
    ),
    "a past with no end": (
        entity_line("A", pastObservations=[{"content": "a"}, {"content": "b", "validUntil": "?"}]),
        ({"A": ("person", [])}, set()),
    ),
    "past the limits": (
        entity_line("n" * 2000, "o " * 20_000),
        ({"n" * 2000: ("person", ["o " * 20_000])}, set()),
    ),
    "damaged": (
        DAMAGED,
        (
            CLEAN[0]
            | {"Bare": ("unknown", []), "Odd": ("x", ["7", "ok \ufffd"]), "Last": ("person", [])},
            CLEAN[1],
        ),
    ),
}


def read(content):
    report = Report()
    return list(read_records(io.BytesIO(content), Path("some.json"), report)), report


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_its_graph(tmp_path, form):
    text, expected = FORMS[form]
    file = tmp_path / "memory.json"
    file.write_bytes(text.encode())
    import_paths(options(tmp_path / "other.db"), [file])

    assert graph(tmp_path / "other.db") == expected
    assert graph(file, storage="jsonl") == expected
    assert graph(file, storage="sqlite") == expected
    assert file.read_bytes() == text.encode()


def test_damage_is_reported_by_line():
    _, report = read(DAMAGED.encode())
    assert [place.line for place, _ in report.unreadable.kept] == [4, 5, 6, 7, 9]
    assert {place.line for place, _ in report.repaired.kept} == {2, 3}


def test_a_record_of_a_document_is_reported_by_number():
    _, report = read(json.dumps({"entities": [UNTYPED[0], {"entityType": "x"}]}).encode())
    assert report.remarks() == ["unreadable, line 1, record 2: an entity without a name"]


def test_what_is_not_used_is_named_once():
    lines = ['{"type":"header"}', *(entity_line(name, hue=1) for name in "AB")]
    assert read("\n".join(lines).encode())[1].remarks() == [
        "keys that mms does not use: 'hue'",
        "records that mms does not use: 'header'",
    ]


def test_text_that_would_be_lost_is_reported():
    lines = [MIRA, '{"text": "Rows"}', '{"name":"A","name":"B","observations":[],"type":"x"}']
    assert read("\n".join(lines).encode())[1].remarks() == [
        "unreadable, line 2: text that belongs to no entity",
        "repaired, line 3: a key was given twice, and only its last value is used",
    ]


def test_bytes_that_are_not_utf8_cost_only_their_line():
    found, report = read(entity_line("Zoë").encode("cp1252") + b"\n" + LAMP.encode())
    assert [it.name for it in found if isinstance(it, EntityRecord)] == ["灯台"]
    assert report.remarks() == ["unreadable, line 1: not UTF-8 text"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n "name": "app",\n "type": "module"\n}', "no entity or relation"),
        (b'[{"name": "Mira", "age": 3}]', "no entity or relation"),
        (b'{"entities": [1, 2]}', "not a JSON object"),
        (b'{"entities": [], "facts": ["Sails"]}', "no entity or relation"),
        (b'{"from": "Mira", "to": "Noor"}', "no entity or relation"),
        (rb'{"name":"A","observations":["C:\Users"]}', "backslash"),
        (b"name,type\nMira,person", "line 1: not JSON"),
        (MIRA.encode("utf-16"), "not UTF-8"),
        (b"[" * 100_000, "too deep"),
        (b'{"type":' * 100_000, "too deep"),
        (b'{"name":x' * 100_000, "broken"),
    ],
    ids=range(11),
)
def test_a_file_without_a_record_is_refused_by_name(content, cause):
    with pytest.raises(StorageError, match=rf"some\.json is not a memory file.*{cause}"):
        read(content)


@pytest.mark.parametrize("stated", ["2025-03-04T05:06:07Z", 1741064767, 1741064767000])
def test_stated_dates_are_kept(tmp_path, stated):
    file = write(
        tmp_path / "memory.jsonl",
        entity_line("A", "as old as A", createdAt=stated),
        entity_line("B", {"text": "dated", "timestamp": stated}),
    )
    moment = times.from_iso("2025-03-04T05:06:07")
    for entity in records(file):
        assert entity.created_at == moment
        (content,) = entity.observations
        assert entity.details.get(content, Details(entity.created_at)).created_at == moment


_KEYS = "type name entityType observations from to relationType relations entities aliases text"
_KEYS += " createdAt observationDetails content tags confidence source words accessCount"
_VALUES = st.recursive(
    st.sampled_from(
        ["entity", "relation", "synonym", "A", "B", "", "\ud800", None, 1e999, -1, 2**70]
    ),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=6)
    ),
    max_leaves=12,
)
_LINES = st.one_of(
    st.builds(
        lambda base, more: json.dumps(base | more),
        st.sampled_from(OBJECTS),
        st.dictionaries(st.sampled_from(_KEYS.split()), _VALUES, max_size=3),
    ),
    st.builds(lambda cut: MIRA[:cut], st.integers(0, len(MIRA) - 1)),
    _VALUES.map(json.dumps),
)


@settings(max_examples=60)
@given(before=st.lists(_LINES, max_size=3), after=st.lists(_LINES, max_size=3))
def test_a_sound_line_survives_any_neighbours(tmp_path_factory, before, after):
    file = tmp_path_factory.mktemp("any") / "memory.jsonl"
    write(file, *before, entity_line("Sound", "kept"), *after)
    assert graph(file, storage="jsonl")[0]["Sound"] == ("person", ["kept"])
