"""Checking that the index agrees with the graph. It reads everything and writes nothing."""

import json
from collections.abc import Iterator
from itertools import groupby, islice

from mms.database import Connection
from mms.search.dates import DATE_MARK
from mms.search.index import Analyser, entity_texts, is_current
from mms.search.rowids import END, NAME_ROWS, TYPE_ROWS
from mms.search.text.words import is_listed

_BATCH = 10_000


def index_problems(db: Connection) -> list[str]:
    """What `rebuild` would put right, in sentences that quote no memory."""
    if not is_current(db):
        return ["The search index was made by another version of mms or Python."]
    stale = expected = 0
    for row, stored, fresh in _rows(db):
        stale += stored != fresh and _undated(stored) != _undated(fresh)
        expected += sum([hash((word, END - row)) for word in set((stored or "").split())])

    # Sums of hashes compare the two sets of pairs without holding either in memory.
    indexed = unlisted = listed = 0
    pairs = db.execute("SELECT term, doc FROM posting_pair")
    for word, group in groupby(pairs, lambda pair: pair[0]):
        indexed += sum(map(hash, group))
        if is_listed(word):
            listed += 1
            unlisted += not db.execute("SELECT 1 FROM word WHERE word = ?", (word,)).fetchone()
    (words,) = db.execute("SELECT count(*) FROM word").fetchone()

    found = []
    if stale:
        found.append(
            f"The words kept for {stale:,} rows of the search index differ from their text."
        )
    if indexed != expected:
        found.append("The search index lacks words of the graph, or holds some that are gone.")
    if wrong := unlisted + words - (listed - unlisted):
        found.append(f"The list of words and the search index differ in {wrong:,} words.")
    return found


def _undated(words: str | None) -> list[str] | None:
    """The words for a fact's dates depend on the time zone in which it was written."""
    return None if words is None else [it for it in words.split() if not it.startswith(DATE_MARK)]


def _rows(db: Connection) -> Iterator[tuple[int, str | None, str | None]]:
    """Each row's id, the words kept for it, and those that its text gives now."""
    analyser = Analyser()
    observations = db.execute("SELECT id, content, tags, words FROM observation")
    while batch := list(islice(observations, _BATCH)):
        for id, content, tags, words in batch:
            yield id, words, analyser.words(id, content, json.loads(tags) if tags else ())
        analyser = Analyser()
    ids = db.execute("SELECT id FROM entity UNION SELECT entity_id FROM entity_words")
    while batch := list(islice(ids, _BATCH)):
        for id, names, type, name_words, type_words in entity_texts(db, [id for (id,) in batch]):
            yield NAME_ROWS + id, name_words, names and analyser.words(0, names)
            yield TYPE_ROWS + id, type_words, type and analyser.words(0, type)
        analyser = Analyser()
