"""A search with no words: the entities that pass the filters, newest first."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from mms.database.ids import LAST_POSITION, PAST, POSITION_BITS
from mms.search.hits import Hit, counted
from mms.search.postings import EXACT_TOTAL, NO_BOUND, Reader, Row
from mms.search.snippets import window

_FACTS_SHOWN = 10  # of those that pass, unless the caller asks for all
_FACTS_PER_READ = 500
_ROWS_PER_ENTITY = 8  # few have more facts with one tag
_BYTES_AROUND_SNIPPET = 16  # its date, quotes and commas
_EPOCH = 1 << 60  # added to a date in a cursor, which holds no negative number

# An entity known only as the end of a relation comes after all others.
_NEWEST = """
    SELECT created_at, id, name, type, observation_count, relation_count FROM entity AS e
    WHERE {} = :is_known AND (created_at, id) < (:created_at, :id){}
    ORDER BY created_at DESC, id DESC"""
_OF_TYPE = "SELECT coalesce(sum(count), 0) FROM type_count AS e WHERE kind = 'entity'"

# Where a page starts: below an entity's key of three numbers or, with a fourth above 0, in that
# entity and below that position.
Start = tuple[int, ...]
FIRST: Start = (1, 2 * _EPOCH, 0, 0)


class Listing:
    def __init__(self, reader: Reader, start: Start, budget: int) -> None:
        """One entity's facts take at most half the `budget`, and go on in the next page."""
        self._reader, self._room = reader, budget // 2
        self._start = (*start[:2], min(start[2], NO_BOUND), start[3] & LAST_POSITION)
        self._after: dict[int, Start] = {}
        if reader.few is not None:
            self.total = len(reader.few)
        elif reader.filters.choose_facts:
            self.total = self._count_up_to(EXACT_TOTAL + 1)
        elif reader.is_filtered:
            query = _OF_TYPE + reader.conditions.type
            (self.total,) = reader.db.execute(query, reader.values).fetchone()
        else:
            self.total = reader.entity_count
        is_counted = reader.few is not None or not reader.filters.choose_facts
        self.is_total_capped = not is_counted and self.total > EXACT_TOTAL

    def hits(self, limit: int) -> Iterator[Hit]:
        reader, below = self._reader, self._start[3]
        for key, (name, type, *counts) in self._entities(self._start):
            id = key[2]
            if key != self._start[:3]:
                below = 0
            if not reader.filters.choose_facts:
                rows, more = reader.observations_of(id, 1, newest=True), 0
            else:
                rows, more = self._passing(id, below, _FACTS_SHOWN if limit else _FACTS_PER_READ)
            goes_on = more > 0 and not limit
            self._after[id] = (*key, rows[-1].id & LAST_POSITION if goes_on else 0)
            snippets = [window(row.content, ()) for row in rows]
            yield counted(reader, Hit(id, name, type, rows, snippets, more, *counts))
            if goes_on:
                return

    def position_after(self, hits: list[Hit]) -> Start | None:
        """Where the next page starts once these are shown, or None if nothing is left."""
        start = self._after[hits[-1].entity_id] if hits else self._start
        is_first_of_more = self._start[:3] == FIRST[:3] and self.total > len(hits)
        return start if is_first_of_more or next(self._entities(start), None) else None

    def _count_up_to(self, most: int) -> int:
        """The index lists a tag's rows much faster than entities can be tested for it."""
        if tags := self._reader.conditions.tags:
            rows = self._reader.rows(tags, 0, PAST, _ROWS_PER_ENTITY * most)
            if len({row >> POSITION_BITS for row in rows}) >= most:
                return most
        return sum(1 for _ in islice(self._entities(FIRST), most))

    def _passing(self, entity_id: int, below: int, most: int) -> tuple[list[Row], int]:
        """The newest of its facts that pass and fit, and how many more pass."""
        below = below or LAST_POSITION
        rows = self._reader.observations_of(entity_id, most, newest=True, below=below)
        is_all, room = len(rows) < most, self._room
        for count, row in enumerate(rows):
            snippet = json.dumps(window(row.content, ()), ensure_ascii=False)
            room -= len(snippet.encode()) + _BYTES_AROUND_SNIPPET
            if room < 0 and count:
                rows, is_all = rows[:count], False
                break
        if is_all:
            return rows, 0
        return rows, self._reader.count_passing(entity_id, below=rows[-1].id & LAST_POSITION)

    def _entities(self, start: Start) -> Iterator[tuple[tuple[int, int, int], list[Any]]]:
        reader = self._reader
        known, test = "(type != 'unknown')", reader.conditions.entity
        if reader.few is not None:  # the plus keeps SQLite off the index of all entities
            known, test = f"+{known}", " AND id IN (SELECT value FROM json_each(:few))"
        for is_known, created_at, id, below in (start, (0, *FIRST[1:]))[: 1 + bool(start[0])]:
            key = {"is_known": is_known, "created_at": created_at - _EPOCH, "id": id + bool(below)}
            values = {"few": str(reader.few), **key, **reader.values}
            for at, found, *rest in reader.db.execute(_NEWEST.format(known, test), values):
                yield (is_known, at + _EPOCH, found), rest
