"""Keeping the index in step with the graph. Everything here runs in the caller's transaction.

The index has two parts. `posting` (FTS5) lists the rows that hold each word. It stores no text, so
deleting a row means handing it the same words again, which are kept beside the row for that.

`word` lists the words in use, for finding other forms, completions and corrections. A word must
leave it with the last row that holds it, and counting those rows would write a page for each word
of each fact. So a word names one row that holds it, its *witness*. Say facts 1 and 2 both hold
"tea", and 1 came first. Adding or deleting 2 writes nothing in `word`. Deleting 1 asks `posting`
for another holder, which becomes the witness; if there is none, "tea" goes.
"""

import json
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from mms.database import Connection
from mms.search.dates import date_words, day_at, worded_at
from mms.search.rowids import END, NAME_ROWS, TYPE_ROWS
from mms.search.synonyms import rekey_synonyms, seed_synonyms
from mms.search.text.stemming import stem
from mms.search.text.words import (
    ANALYSER_VERSION,
    LONGEST_WORD,
    index_words,
    is_listed,
    name_key,
    plain_word,
    tag_word,
)

# These two bound the memory that a rebuild or an import takes.
_BATCH = 5_000
_REMEMBERED_CHUNKS = 100_000
_ANY_HOLDER = f"""
    SELECT value, (SELECT {END} - rowid FROM posting('"' || value || '"') LIMIT 1)
    FROM json_each(?)"""


class Analyser(dict[str, str]):
    """Maps each stretch of text between spaces to its words, working out each one only once."""

    def __init__(self) -> None:
        self.witnesses: dict[str, int] = {}  # words met since the last flush, and where first
        self._row = 0

    def words(self, row: int, text: str, tags: Sequence[str] = ()) -> str:
        self._row = row
        chunks = " ".join([text, *tags]).split() if tags else text.split()
        words = " ".join(map(self.__getitem__, chunks))
        return " ".join([words, *map(tag_word, tags)]) if tags else words

    def __missing__(self, chunk: str) -> str:
        if words := plain_word(chunk):
            self.witnesses.setdefault(words, self._row)
        else:
            found = index_words(chunk)
            for word in found:
                self.witnesses.setdefault(word, self._row)
            words = " ".join(found)
        if len(chunk) < LONGEST_WORD:
            self[chunk] = words
        return words


class IndexWriter:
    """Gathers the index work of one change. Searches see none of it until `flush`."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._analyser = Analyser()
        self._added: dict[int, str] = {}
        self._removed: dict[int, str] = {}
        self._withdrawn: list[tuple[int, str]] = []  # added and removed between two flushes
        self._entities: set[int] = set()
        self._learnt: tuple[int | None, date] = None, date.min

    def add_observation(self, id: int, content: str, tags: Sequence[str], worded: int) -> str:
        """Returns the words, which the caller stores and hands back to remove the row."""
        words = self._analyser.words(id, content, tags)
        if worded != self._learnt[0]:  # the facts of one call share it
            self._learnt = worded, day_at(worded)
        if dates := date_words(content, self._learnt[1]):
            words = " ".join([words, *dates])
        self._added[id] = words
        return words

    def remove_observation(self, id: int, words: str) -> None:
        if self._added.pop(id, None) is None:
            self._removed[id] = words
        else:
            self._withdrawn.append((id, words))

    def refresh_entity(self, entity_id: int) -> None:
        """Note that the entity came or went, or that its name, aliases or type changed."""
        self._entities.add(entity_id)

    def flush(self) -> None:
        if self._entities:
            self._analyse_entities()
        if self._removed:
            self._db.executemany(
                "INSERT INTO posting (posting, rowid, words) VALUES ('delete', ?, ?)",
                _in_stored_order(self._removed),
            )
        if self._added:
            self._db.executemany(
                "INSERT INTO posting (rowid, words) VALUES (?, ?)", _in_stored_order(self._added)
            )
        if self._analyser.witnesses:
            self._learn_words()
        if self._removed or self._withdrawn:
            self._forget_words()
        if len(self._analyser) > _REMEMBERED_CHUNKS:
            self._analyser.clear()
        self._added.clear()
        self._removed.clear()
        self._withdrawn.clear()

    def _analyse_entities(self) -> None:
        rows = entity_texts(self._db, sorted(self._entities))
        self._entities.clear()
        present, absent = [], []
        for id, names, entity_type, old_name_words, old_type_words in rows:
            name_row, type_row = NAME_ROWS + id, TYPE_ROWS + id
            if old_name_words is not None:
                self._removed[name_row], self._removed[type_row] = old_name_words, old_type_words
            if names is None:
                absent.append((id,))
                continue
            name_words = self._added[name_row] = self._analyser.words(name_row, names)
            type_words = self._added[type_row] = self._analyser.words(type_row, entity_type)
            present.append((id, name_words, type_words))
        if present:
            self._db.executemany("INSERT OR REPLACE INTO entity_words VALUES (?, ?, ?)", present)
        if absent:
            self._db.executemany("DELETE FROM entity_words WHERE entity_id = ?", absent)

    def _learn_words(self) -> None:
        witnesses = self._analyser.witnesses
        met = sorted(filter(is_listed, witnesses))
        new = self._db.execute(
            "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT word FROM word)",
            (json.dumps(met),),
        ).fetchall()
        if new:
            self._db.executemany(
                "INSERT INTO word VALUES (?1, nullif(?2, ?1), ?3)",
                [(word, stem(word), witnesses[word]) for (word,) in new],
            )
        witnesses.clear()

    def _forget_words(self) -> None:
        lost: dict[int, set[str]] = {}
        for row, old in (*self._removed.items(), *self._withdrawn):
            kept = self._added.get(row, "").split()
            lost.setdefault(row, set()).update(set(old.split()).difference(kept))
        words = set[str]().union(*lost.values())
        listed = self._db.execute(
            "SELECT word, witness FROM json_each(?) CROSS JOIN word ON word = value",
            (json.dumps(list(words)),),
        ).fetchall()
        orphans = [word for word, witness in listed if word in lost.get(witness, ())]
        if not orphans:
            return
        # A fact that ends or is merged is added again under another id, and needs no search.
        moved = {word: row for row, text in self._added.items() for word in text.split()}
        found = [(word, moved[word]) for word in orphans if word in moved]
        if sought := [word for word in orphans if word not in moved]:
            found += self._db.execute(_ANY_HOLDER, (json.dumps(sought),)).fetchall()
        if held := [(word, row) for word, row in found if row is not None]:
            self._db.executemany("UPDATE word SET witness = ?2 WHERE word = ?1", held)
        if gone := [(word,) for word, row in found if row is None]:
            self._db.executemany("DELETE FROM word WHERE word = ?", gone)
            self._analyser.clear()  # or a word that returns would not be listed again


def _in_stored_order(rows: dict[int, str]) -> list[tuple[int, str]]:
    """FTS5 starts a new segment whenever the row id goes down."""
    return [(END - row, rows[row]) for row in sorted(rows, reverse=True)]


def entity_texts(db: Connection, ids: list[int]) -> list[Any]:
    """Each id with its names and type, then the words kept for those. What is gone is null."""
    return db.execute(
        """SELECT value,
                  name || coalesce((SELECT ' ' || group_concat(name, ' ') FROM (
                      SELECT name FROM alias WHERE entity_id = value ORDER BY name)), ''),
                  entity.type, name_words, type_words
           FROM json_each(?) LEFT JOIN entity ON entity.id = value
                             LEFT JOIN entity_words ON entity_words.entity_id = value""",
        (str(ids),),
    ).fetchall()


def is_current(db: Connection) -> bool:
    return db.execute("SELECT version FROM analyser").fetchall() == [(ANALYSER_VERSION,)]


def ensure_current(db: Connection) -> None:
    """Seed a new store, or reindex one whose text was analysed by other rules."""
    if is_current(db):
        return
    is_new = db.execute("SELECT 1 FROM analyser").fetchone() is None
    rebuild(db)
    if is_new:
        seed_synonyms(db)


def rebuild(db: Connection) -> None:
    """Make the index afresh from the graph."""
    db.execute("INSERT INTO posting (posting) VALUES ('delete-all')")
    # Small pages let a read skip more of a long list. With the default of 4,050 bytes, a small
    # write also put 1.6 more pages in the WAL.
    db.execute("INSERT INTO posting (posting, rank) VALUES ('pgsz', 1000)")
    for table in ("word", "entity_words", "analyser"):
        db.execute(f"DELETE FROM {table}")
    db.execute("INSERT INTO analyser VALUES (?)", (ANALYSER_VERSION,))
    rekey_synonyms(db)
    writer = IndexWriter(db)
    for observations in _batches(
        db, "observation", "content, tags, words, created_at, updated_at, starts_at"
    ):
        changed = []
        for id, content, tags, old_words, *moments in observations:
            worded = worded_at(*moments)
            words = writer.add_observation(id, content, json.loads(tags) if tags else (), worded)
            if words != old_words:
                changed.append((words, id))
        db.executemany("UPDATE observation SET words = ? WHERE id = ?", changed)
        writer.flush()
    for entities in _batches(db, "entity", "name"):
        for id, _ in entities:
            writer.refresh_entity(id)
        _rekey(db, "entity", [name for _, name in entities])
        writer.flush()
    _rekey(db, "alias", [name for (name,) in db.execute("SELECT name FROM alias")])
    compact(db)


def compact(db: Connection) -> None:
    """Merge the index into one segment, which drops every trace of deleted rows from it.

    FTS5 deletes a row by writing its words again, marked as deleted, so a permanent deletion must
    end with this. Its own `secure-delete` would double the cost of every ordinary deletion, and
    switching that on just for a permanent one would miss the wordings deleted earlier.
    """
    # A lone segment is not rewritten, though it may hold deleted words. This makes a second.
    db.execute("INSERT INTO posting (rowid, words) VALUES (0, '0')")
    db.execute("INSERT INTO posting (posting, rowid, words) VALUES ('delete', 0, '0')")
    db.execute("INSERT INTO posting (posting) VALUES ('optimize')")


def _rekey(db: Connection, table: str, names: list[str]) -> None:
    db.executemany(
        f"UPDATE {table} SET name_key = ?1 WHERE name = ?2 AND name_key != ?1",
        [(name_key(name), name) for name in names],
    )


def _batches(db: Connection, table: str, columns: str) -> Iterator[list[Any]]:
    statement = f"SELECT id, {columns} FROM {table} WHERE id > ? ORDER BY id LIMIT {_BATCH}"
    last = -1
    while rows := db.execute(statement, (last,)).fetchall():
        yield rows
        last = rows[-1][0]
