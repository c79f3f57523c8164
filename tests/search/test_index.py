"""The index stays what a rebuild would make it, and forgets what was deleted."""

import random
from contextlib import closing, suppress
from datetime import date

import pytest

from mms.database.connection import copy_pages, transaction
from mms.database.ids import PAST
from mms.errors import InvalidRequest
from mms.search import index
from mms.search.dates import Span, period_words
from mms.search.integrity import index_problems
from mms.search.rowids import END, matching_rows
from mms.search.synonyms import add_synonym, list_synonyms, remove_synonym
from tests.search.memory import Memory

WORDS = [
    "tea",
    "teas",
    "team",
    "deploy",
    "deployed",
    "C++",
    "node.js",
    "José",
    "部署方案",
    "サーバー",
]
WORDS += ["terraform", "PaymentGateway", "[todo]", "4021", "***", "the"]
QUERIES = [*WORDS, "te", "terrafrom", "tf", "gate", "tea deploy", "部署", "person", "red"]


def write_at_random(memory, rng):
    def text():
        return " ".join(rng.choices(WORDS, k=rng.randint(1, 3)))

    rows = memory.db.execute(
        "SELECT name, content FROM entity LEFT JOIN observation ON observation.id >> 24 = entity.id"
    ).fetchall() or [("nobody", None)]
    (name, fact), (other, _) = rng.choice(rows), rng.choice(rows)
    fact, tags = fact or "nothing", rng.choice([[], ["red"], ["red", "tea"]])
    [(last_change,)] = memory.db.execute("SELECT last_change_id FROM state")
    create = {"name": text(), "entityType": rng.choice(["person", "tea"]), "observations": [text()]}
    add = {"entityName": name, "contents": [text(), text()]}
    reword = {"entityName": name, "oldContent": fact, "newContent": text(), "tags": tags}
    tool, arguments = rng.choice(
        [
            ("create_entities", {"entities": [create]}),
            ("create_entities", {"entities": [{**create, "tags": tags}]}),
            ("add_observations", {"observations": [add]}),
            ("delete_entities", {"entityNames": [name], "permanent": rng.random() < 0.3}),
            ("delete_observations", {"deletions": [{"entityName": name, "observations": [fact]}]}),
            ("update_observations", reword),
            ("update_entities", {"name": name, "newName": text(), "entityType": text()}),
            ("update_entities", {"name": name, "aliases": [text()]}),
            ("merge_entities", {"sourceName": name, "targetName": other}),
            ("undo_change", {"changeId": max(1, last_change - rng.randrange(2))}),
        ]
    )
    with suppress(InvalidRequest):
        memory.call(tool, **arguments)


@pytest.mark.parametrize("seed", range(8))
def test_search_answers_as_from_a_fresh_index(memory, seed):
    rng = random.Random(seed)
    for _ in range(3):
        for _ in range(60):
            write_at_random(memory, rng)
        assert index_problems(memory.db) == []
        answers = [(memory.search(q), memory.search(q, tags=["red"])) for q in QUERIES]
        with closing(Memory().db) as db:
            copy_pages(memory.db, db)
            original, memory.db = memory.db, db
            with transaction(db):
                index.rebuild(db)
            assert [(memory.search(q), memory.search(q, tags=["red"])) for q in QUERIES] == answers
            memory.db = original
    assert any(plain["entities"] for plain, _ in answers)


def test_a_row_added_and_removed_before_a_flush_leaves_no_word(memory):
    with transaction(memory.db):
        writer = index.IndexWriter(memory.db)
        writer.remove_observation(1 << 24, writer.add_observation(1 << 24, "fleeting", (), 0))
        writer.flush()
    assert memory.db.execute("SELECT * FROM word").fetchall() == []


def test_a_word_that_went_can_return_in_the_same_change(memory):
    with transaction(memory.db):
        writer = index.IndexWriter(memory.db)
        words = writer.add_observation(1 << 24, "fleeting", (), 0)
        writer.flush()
        writer.remove_observation(1 << 24, words)
        writer.flush()
        writer.add_observation(2 << 24, "fleeting", (), 0)
        writer.flush()
    assert memory.db.execute("SELECT word, witness FROM word").fetchall() == [("fleeting", 2 << 24)]


def bytes_after_compacting(memory, path):
    with transaction(memory.db):
        index.compact(memory.db)
    assert index_problems(memory.db) == []
    return path.read_bytes()


@pytest.fixture
def on_disk(tmp_path):
    memory = Memory(str(tmp_path / "memory.db"))
    memory.db.execute("PRAGMA secure_delete = ON; PRAGMA synchronous = OFF").fetchall()
    yield memory, tmp_path / "memory.db"
    memory.db.close()


@pytest.mark.parametrize("keep", [{}, {"Bo": ["Likes tea"]}])
def test_compacting_leaves_no_deleted_word_in_the_file(on_disk, keep):
    memory, path = on_disk
    memory.create({"Zorbulon": ["Password is swordfish 秘密"], **keep})
    memory.call("delete_entities", entityNames=["Zorbulon"], permanent=True)
    left = bytes_after_compacting(memory, path)
    assert not [word for word in ("orbulon", "wordfish", "秘") if word.encode() in left]


def test_compacting_clears_an_index_of_one_segment(on_disk):
    memory, path = on_disk
    with transaction(memory.db):
        memory.db.execute("INSERT INTO posting (rowid, words) VALUES (7, 'swordfish')")
        memory.db.execute(
            "INSERT INTO posting (posting, rowid, words) VALUES ('delete', 7, 'swordfish')"
        )
    assert b"wordfish" in path.read_bytes()
    assert b"wordfish" not in bytes_after_compacting(memory, path)


def test_compacting_a_large_index_leaves_not_even_the_start_of_a_deleted_word(on_disk):
    """FTS5 keeps the start of the first word on each of its pages in a table of their own."""
    memory, path = on_disk
    rng = random.Random(0)

    def fact(mark):
        return " ".join(mark + "".join(rng.choices("abcdefgh", k=9)) + mark for _ in range(8))

    secret = "ъъъ"
    for number in range(60):
        memory.create({f"Kept {number}": [fact("") for _ in range(40)]})
        memory.create({f"Secret {number}": [fact(secret) for _ in range(10)]})
    terms = memory.db.execute("SELECT term FROM posting_idx").fetchall()
    assert sum(secret.encode() in term for (term,) in terms) > 20
    names = [f"Secret {number}" for number in range(60)]
    memory.call("delete_entities", entityNames=names[::2])
    memory.call("delete_entities", entityNames=names, permanent=True)
    assert secret.encode() not in bytes_after_compacting(memory, path)


def test_another_analyser_version_reindexes_and_keeps_synonyms(memory):
    memory.create({"Ash": ["Likes tea"]})
    add_synonym(memory.db, "chai", "tea")
    remove_synonym(memory.db, "js", "javascript")
    pairs = list_synonyms(memory.db)
    memory.db.execute("UPDATE analyser SET version = 'older'")
    memory.db.execute("UPDATE observation SET words = 'coffee'")
    memory.db.execute("UPDATE entity SET name_key = 'stale'")
    assert not index.is_current(memory.db)
    with transaction(memory.db):
        index.ensure_current(memory.db)
    assert index_problems(memory.db) == []
    assert list_synonyms(memory.db) == pairs
    assert memory.names("chai") == ["Ash"]
    assert memory.db.execute("SELECT name_key FROM entity").fetchall() == [("ash",)]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE observation SET content = 'Likes coffee'",
        "UPDATE entity SET name = 'Bo'",
        "DELETE FROM observation",
        "DELETE FROM entity_words",
        "INSERT INTO posting (rowid, words) VALUES (7, 'tea')",
        "INSERT INTO posting (posting) VALUES ('delete-all')",
        "DELETE FROM word WHERE word = 'tea'",
        "INSERT INTO word VALUES ('ghost', NULL, 1)",
    ],
)
def test_damage_is_reported_and_rebuilding_mends_it(memory, damage):
    memory.create({"Ash": ["Likes tea"]})
    memory.db.execute(damage)
    assert index_problems(memory.db)
    with transaction(memory.db):
        index.rebuild(memory.db)
    assert index_problems(memory.db) == []


def test_the_dates_in_a_fact_are_indexed_but_are_not_words(memory):
    memory.create({"Ash": ["Dentist on 2026-03-14"]})
    march = '"' + period_words(Span(date(2026, 3, 14), date(2026, 3, 14)))[0] + '"'
    for _ in range(2):
        assert matching_rows(memory.db, march, 0, END, 10) == [1 << 24]
        assert index_problems(memory.db) == []
        with transaction(memory.db):
            index.rebuild(memory.db)
    memory.call("delete_entities", entityNames=["Ash"])
    assert matching_rows(memory.db, march, 0, END, 10) == []


def test_a_past_fact_stays_in_the_index_through_a_rebuild(memory):
    memory.create({"Ash": ["Lived in Oslo"]}, validUntil="2001-01-01")
    for _ in range(2):
        assert matching_rows(memory.db, "oslo", 0, END, 10) == [PAST | 1 << 24]
        assert index_problems(memory.db) == []
        with transaction(memory.db):
            index.rebuild(memory.db)
