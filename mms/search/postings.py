"""Reading the rows that hold some words, hold at the moment asked about, and pass the filters.

Whatever leaves this module is without the bit PAST. A position is never used twice in an entity,
so a search `asOf` some moment can treat the facts that held then like any others.
"""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from mms import times
from mms.database import Connection
from mms.database.ids import LAST_POSITION, PAST, POSITION_BITS
from mms.database.validity import HELD_THEN, SCHEDULED_OBSERVATIONS, SCHEDULED_RELATIONS, When
from mms.search.dates import UNDATED_TAG, is_undated
from mms.search.filters import NO_FILTERS, Conditions, Filters
from mms.search.query import Term
from mms.search.rowids import END, NAME_ROWS, ROWS_MATCHING, TYPE_ROWS, matching_rows

EXACT_TOTAL = 200  # a read is cut short only when it has met more entities than this
NO_BOUND = 1 << 32  # above every entity's id

_ROWS_PER_READ = 300  # enough to meet EXACT_TOTAL entities in one read, as a rule
_LISTED_PER_READ = 3  # listing so many rows costs about a sixth of reading and scanning one
_STARTS_SCANNED = 20_000  # no index holds starts, and only a question with no other words needs one

_COLUMNS = f"o.id & {PAST - 1}, content, words, coalesce(starts_at, created_at), valid_from"
_OVERVIEW = f"""
    SELECT entity_count, observation_count, last_entity_id,
        (SELECT max(id) FROM observation) >= {PAST}, (SELECT max(id) FROM relation) >= {PAST},
        (SELECT json_group_array(id) FROM {SCHEDULED_OBSERVATIONS} AND ends_at <= :at),
        EXISTS (SELECT 1 FROM {SCHEDULED_RELATIONS} AND ends_at <= :at),
        (SELECT json_group_array(type) FROM type_count WHERE kind = 'relation')
    FROM state"""


class Row(NamedTuple):
    """An observation."""

    id: int
    content: str
    words: str  # as the index holds them
    since: int  # when it began or, if that is unknown, was learnt
    valid_from: str | None

    @property
    def day(self) -> str:
        if not self.valid_from and is_undated(self.words):
            return UNDATED_TAG
        return day_of(self.since, self.valid_from)


def day_of(since: int, valid_from: str | None) -> str:
    return valid_from if valid_from and times.is_day(valid_from) else times.local_day(since)


class Postings(NamedTuple):
    """Where a term was found, highest id first."""

    names: list[int]  # entities
    types: list[int]
    observations: list[int]
    is_cut: bool = False
    has_more_entities: bool = False


class Reader:
    """In the statements here, `e` is an entity and `o` an observation."""

    def __init__(self, db: Connection, when: When, filters: Filters = NO_FILTERS) -> None:
        self.db, self.when, self.filters = db, when, filters
        self.is_filtered = filters != NO_FILTERS
        self.conditions = conditions = Conditions(db, filters, when)
        self.values = conditions.values
        *sizes, past_facts, past_relations, lapsed, lapsed_relations, types = db.execute(
            _OVERVIEW, self.values
        ).fetchone()
        self.entity_count, self.observation_count, self.last_entity_id = sizes
        self.relation_types: str = types  # a JSON list
        # The facts whose end the clock has passed since they were written lie among the present.
        self.lapsed: frozenset[int] = frozenset(json.loads(lapsed))
        self.has_past_facts = bool(past_facts)
        self.has_past_relations = bool(past_relations or lapsed_relations)
        self.are_counts_stored = not (when.as_of or self.lapsed or lapsed_relations)
        self._bases = (0, PAST) if when.as_of and past_facts else (0,)
        self._holds = conditions.held

        self._posting_test = ""
        if conditions.type:
            self._posting_test = f""" AND EXISTS (SELECT 1 FROM entity AS e WHERE e.id
                = (({END} - posting.rowid) & {PAST - 1}) >> {POSITION_BITS}{conditions.type})"""
        if filters.since is not None or when.as_of:
            self._posting_test += f""" AND EXISTS (SELECT 1 FROM observation AS o
                WHERE o.id = {END} - posting.rowid{self._holds})"""
        self.few: list[int] | None = None  # the entities that pass the filters, if few do
        self._few_observations: set[int] = set()
        if self.is_filtered and len(self._bases) == 1 and (few := conditions.few()):
            observations, entities = few
            # One filter chose these rows. They need reading only if something else may reject one.
            if when.as_of or sum(map(bool, (*filters[:2], filters.since is not None))) > 1:
                observations = self.passing_observations(observations)
            self._few_observations = set(observations) - self.lapsed
            holders = {row >> POSITION_BITS for row in self._few_observations}
            self.few = [*holders, *self.passing(list(set(entities) - holders))]

    @cached_property
    def _few_rows(self) -> list[tuple[int, str]]:
        """The index's rows for all that passes, highest first, with their words between spaces."""
        rows = self.db.execute(
            "SELECT o.id, words FROM json_each(?) CROSS JOIN observation AS o ON o.id = value",
            (str(sorted(self._few_observations)),),
        ).fetchall()
        for id, name_words, type_words in self.db.execute(
            """SELECT value, name_words, type_words
               FROM json_each(?) CROSS JOIN entity_words ON entity_id = value""",
            (str(sorted(self.few or ())),),
        ):
            rows += (NAME_ROWS + id, name_words), (TYPE_ROWS + id, type_words)
        return [(id, f" {words} ") for id, words in sorted(rows, reverse=True)]

    def postings(self, term: Term, before: int = NO_BOUND) -> Postings:
        """The matches among entities below `before`: all of them, or plenty of the newest."""
        if self.few is not None:
            return self._among_few(term, before)
        match = term.match
        if self.is_filtered or self.when.as_of or before != NO_BOUND:
            return self._read_on(match, before, [], [], [], END)
        # The past lies between the labels and the present, and is stepped over.
        low = TYPE_ROWS if self.has_past_facts or self.lapsed else 0
        rows = matching_rows(self.db, match, low, END, _ROWS_PER_READ)
        if len(rows) == _ROWS_PER_READ:
            return self._read_on(match, before, *_by_kind(rows), rows[-1])
        return (
            self._read_on(match, before, *_by_kind(rows), 0) if low else Postings(*_by_kind(rows))
        )

    def _among_few(self, term: Term, before: int) -> Postings:
        """Listing a row from the index is far cheaper than reading one, so that is tried first."""
        most = _LISTED_PER_READ * len(self._few_observations) + 1
        rows = matching_rows(self.db, term.match, 0, END, most)
        names, types, observations = _by_kind(rows if len(rows) < most else self._scan(term))
        entities = {id for id in self.few or () if id < before}
        return Postings(
            [id for id in names if id in entities],
            [id for id in types if id in entities],
            [
                it
                for it in observations
                if it in self._few_observations and it >> POSITION_BITS < before
            ],
        )

    def _scan(self, term: Term) -> list[int]:
        rows = self._few_rows
        if term.match.endswith("*"):  # a prefix, with more completions than its group lists
            start = f" {term.match[1:-2]}"
            return [id for id, words in rows if start in words]
        for group in term.groups:
            if len(group) == 1:  # as most are, and a substring is much quicker to find
                word = f" {group[0]} "
                rows = [row for row in rows if word in row[1]]
            else:
                words = set(group)
                rows = [row for row in rows if not words.isdisjoint(row[1].split())]
        return [id for id, _ in rows]

    def _read_on(
        self,
        match: str,
        before: int,
        names: list[int],
        types: list[int],
        observations: list[int],
        reached: int,
    ) -> Postings:
        """Go on below the row `reached` until each kind has ended or has plenty of entities."""
        has_more_entities = False
        for base, ids in ((NAME_ROWS, names), (TYPE_ROWS, types)):
            if reached > base:
                if len(ids) <= EXACT_TOTAL:
                    ids += self._labelled(match, base, min(reached, base + before))
                has_more_entities |= len(ids) > EXACT_TOTAL
        is_cut = has_more_entities
        entities = {row >> POSITION_BITS for row in observations}
        while len(entities) <= EXACT_TOTAL:
            # Skip the rest of the last entity, which may have thousands of rows more.
            high = observations[-1] & ~LAST_POSITION if observations else before << POSITION_BITS
            is_cut |= bool(observations)
            more = self.rows(match, 0, high, _ROWS_PER_READ)
            observations += more
            if len(more) < _ROWS_PER_READ:
                return Postings(names, types, observations, is_cut, has_more_entities)
            entities.update([row >> POSITION_BITS for row in more])
        return Postings(names, types, observations, True, True)

    def _labelled(self, match: str, base: int, high: int) -> list[int]:
        test = (
            self.conditions.entity
            and f"""AND EXISTS (SELECT 1 FROM entity AS e
            WHERE e.id = ({END} - posting.rowid) % {TYPE_ROWS}{self.conditions.entity})"""
        )
        return [row - base for row in self._matching(match, base, high, EXACT_TOTAL + 1, test)]

    def rows(self, match: str, low: int, high: int, limit: int) -> list[int]:
        """The highest matching observations from `low` up to but excluding `high`."""
        if self.conditions.tags:
            match = f"({match}) AND {self.conditions.tags}"
        test = self._posting_test
        rows = self._matching(match, low, high, limit, test)
        if self.lapsed and not self.lapsed.isdisjoint(rows):
            if len(rows) == limit:
                rows += self._matching(match, low, rows[-1], len(self.lapsed), test)
            rows = [row for row in rows if row not in self.lapsed][:limit]
        if PAST in self._bases:
            # Most of the past fails the test, so read no further than a row could make the list.
            low = rows[-1] if rows and len(rows) == limit else low
            ended = self._matching(match, PAST + low, PAST + high, limit, test)
            rows = sorted(rows + [row - PAST for row in ended], reverse=True)[:limit]
        return rows

    def ended_rows(self, match: str, low: int, high: int, limit: int) -> list[int]:
        """The same among those that have ended, unfiltered, and under their stored ids."""
        test = (
            self.when.as_of
            * f""" AND EXISTS (SELECT 1 FROM observation
            WHERE id = {END} - posting.rowid AND ends_at <= :at)"""
        )
        rows = self._matching(match, PAST + low, PAST + high, limit, test)
        if lapsed := [row for row in self.lapsed if low <= row < high]:
            test = (
                f"AND {END} - rowid IN (SELECT id FROM {SCHEDULED_OBSERVATIONS} AND ends_at <= :at)"
            )
            rows += self._matching(match, min(lapsed), max(lapsed) + 1, limit, test)
        return rows

    def _matching(self, match: str, low: int, high: int, limit: int, test: str) -> list[int]:
        """As `matching_rows`, with a further condition on each."""
        values = {"match": match, "low": low, "high": high, "limit": limit, **self.values}
        (found,) = self.db.execute(ROWS_MATCHING.format(test), values).fetchone()
        rows: list[int] = json.loads(found)
        return rows

    def entities_named(self, keys: list[str]) -> list[tuple[int, str, str]]:
        """The id of each entity with a name or alias of one of these keys, that name, its key."""
        test = self.conditions.entity
        return self.db.execute(
            f"""SELECT e.id, e.name, e.name_key FROM json_each(:keys)
                CROSS JOIN entity AS e ON e.name_key = value{test}
                UNION ALL SELECT e.id, a.name, a.name_key FROM json_each(:keys)
                CROSS JOIN alias AS a ON a.name_key = value
                CROSS JOIN entity AS e ON e.id = a.entity_id{test}""",
            {"keys": json.dumps(keys), **self.values},
        ).fetchall()

    def passing(self, ids: list[int]) -> list[int]:
        """Those of the entities that pass the filters."""
        if not self.is_filtered:
            return ids
        rows = self.db.execute(
            f"""SELECT e.id FROM json_each(:ids)
                CROSS JOIN entity AS e ON e.id = value{self.conditions.entity}""",
            {"ids": str(ids), **self.values},
        )
        return [id for (id,) in rows]

    def passing_observations(self, stored: list[int]) -> list[int]:
        """Those of the observations that hold and pass the filters, as do their entities."""
        rows = stored
        if self.conditions.fact or self.has_past_facts or not self.are_counts_stored:
            held = {row.id for row in self.observations([row & ~PAST for row in stored])}
            rows = [row for row in stored if row & ~PAST in held]
        if not self.is_filtered:
            return rows
        ids = set(self.passing(list({(row & ~PAST) >> POSITION_BITS for row in rows})))
        return [row for row in rows if (row & ~PAST) >> POSITION_BITS in ids]

    def observations(self, ids: Iterable[int]) -> list[Row]:
        """Those that exist, hold and pass the filters."""
        wanted = list(ids)
        if PAST in self._bases:
            wanted += [PAST | id for id in wanted]
        return self._select(
            "json_each(:ids) CROSS JOIN observation AS o ON o.id = value", "", wanted
        )

    def observations_of(
        self, entity_id: int, limit: int, *, newest: bool, below: int = LAST_POSITION
    ) -> list[Row]:
        """The same for an entity's first or last few, of those at positions `below`."""
        low = entity_id << POSITION_BITS
        found: list[Row] = []
        for base in self._bases:
            found += self._select(
                "observation AS o WHERE o.id BETWEEN :low AND :high",
                f"ORDER BY o.id {'DESC' if newest else ''} LIMIT :limit",
                low=base + low,
                high=base + low + below - 1,
                limit=limit,
            )
        return found if len(self._bases) == 1 else sorted(found, reverse=newest)[:limit]

    def begun_between(self, start: int, end: int, limit: int) -> list[int]:
        """Observations that began in this time or, if their start is unknown, were learnt in it."""
        rows = self.db.execute(
            f"""SELECT * FROM (
                    SELECT id FROM observation
                    WHERE coalesce(updated_at, created_at) BETWEEN ?1 AND ?2
                    AND starts_at IS NULL AND created_at >= ?1
                    ORDER BY coalesce(updated_at, created_at) DESC LIMIT ?3)
                UNION ALL SELECT * FROM (
                    SELECT id FROM (
                        SELECT id, starts_at FROM observation WHERE id < {PAST}
                        ORDER BY id DESC LIMIT {_STARTS_SCANNED})
                    WHERE starts_at BETWEEN ?1 AND ?2 LIMIT ?3)""",
            (start, end - 1, limit),
        )
        return [row & ~PAST for row in self.passing_observations([id for (id,) in rows])]

    def count_observations(self, entity_id: int, stored: int) -> int:
        """How many hold. The `stored` count is of those without the bit PAST."""
        if self.when.as_of:
            return self._count(entity_id, LAST_POSITION, f" AND {HELD_THEN}")
        return stored - self._lapsed_by_entity[entity_id]

    def count_passing(self, entity_id: int, below: int = LAST_POSITION) -> int:
        return self._count(entity_id, below, self._holds)

    @cached_property
    def _lapsed_by_entity(self) -> Counter[int]:
        return Counter(row >> POSITION_BITS for row in self.lapsed)

    def _count(self, entity_id: int, below: int, test: str) -> int:
        statement = f"SELECT count(*) FROM observation AS o WHERE id BETWEEN :low AND :high{test}"
        firsts = [base + (entity_id << POSITION_BITS) for base in self._bases]
        ranges = [{"low": low, "high": low + below - 1, **self.values} for low in firsts]
        return sum(self.db.execute(statement, values).fetchone()[0] for values in ranges)

    def _select(self, source: str, order: str, ids: object = (), **values: int) -> list[Row]:
        statement = f"SELECT {_COLUMNS} FROM {source}{self._holds} {order}"
        rows = self.db.execute(statement, {"ids": str(ids), **values, **self.values})
        return list(map(Row._make, rows))


def _by_kind(rows: list[int]) -> tuple[list[int], list[int], list[int]]:
    if not rows or rows[0] < TYPE_ROWS:
        return [], [], rows
    labels = rows[: bisect_left(rows, True, key=TYPE_ROWS.__gt__)]
    names = [row - NAME_ROWS for row in labels if row >= NAME_ROWS]
    return names, [row - TYPE_ROWS for row in labels[len(names) :]], rows[len(labels) :]
