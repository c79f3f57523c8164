"""Reading from the index the rows that hold some words and pass the filters."""

from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from pydantic_core import from_json, to_json

from mms.database.ids import LAST_POSITION, POSITION_BITS, observation_range
from mms.search.rows import NAME_ROWS, TYPE_ROWS, entity_of
from mms.search.words import tag_word

EXACT_TOTAL = 200  # a read is cut short only when it has met more entities than this
NO_BOUND = 1 << 32  # above every entity's id
MOST_TAGS = 100

_ROWS_PER_READ = 300


class Filters(NamedTuple):
    entity_type: str | None = None  # in any case
    tags: tuple[str, ...] = ()  # an observation must have them all
    since: int | None = None  # an observation must have been written or reworded since then


NO_FILTERS = Filters()


class Postings(NamedTuple):
    rows: list[int]  # highest first
    is_cut: bool
    has_more_entities: bool


class Reader:
    def __init__(self, db: Connection, filters: Filters) -> None:
        self.db = db
        self._is_filtered = filters != NO_FILTERS
        self._tags = "".join(f' AND "{tag_word(tag)}"' for tag in filters.tags)
        self._values: dict[str, object] = {"since": filters.since}
        self._type_test = self._fact_test = self._entity_test = ""
        if filters.entity_type is not None:
            wanted = filters.entity_type.casefold()
            types = db.execute("SELECT type FROM type_count WHERE kind = 'entity'")
            self._values["types"] = to_json(
                [t for (t,) in types if t.casefold() == wanted]
            ).decode()
            self._type_test = " AND e.type IN (SELECT value FROM json_each(:types))"
        if filters.since is not None:
            self._fact_test = " AND coalesce(o.updated_at, o.created_at) >= :since"
        for number, tag in enumerate(filters.tags):
            self._values[f"tag{number}"] = f" {tag_word(tag)} "
            self._fact_test += f" AND instr(' ' || o.words || ' ', :tag{number})"
        if self._fact_test:
            is_new = "" if filters.tags else "e.created_at >= :since OR"
            self._entity_test = f""" AND ({is_new} EXISTS (
                SELECT 1 FROM observation AS o WHERE o.id BETWEEN e.id << {POSITION_BITS}
                AND e.id << {POSITION_BITS} | {LAST_POSITION}{self._fact_test}))"""
        self._entity_test = self._type_test + self._entity_test

    def postings(self, match: str, before: int = NO_BOUND) -> Postings:
        """The matching rows of entities below `before`: all of them, or plenty of the newest."""
        spans = [(0, NAME_ROWS + NO_BOUND)]
        if self._is_filtered or before != NO_BOUND:
            spans = [(0, before << POSITION_BITS)]
            spans += [(base, base + before) for base in (TYPE_ROWS, NAME_ROWS)]
        found: list[int] = []
        is_cut = has_more_entities = False
        while spans:
            low, high = spans.pop()
            rows = self.rows(match, low, high, _ROWS_PER_READ)
            found += rows
            if len(rows) < _ROWS_PER_READ:
                continue
            last = rows[-1]
            base = last - last % TYPE_ROWS
            if base:
                is_enough = found[-EXACT_TOTAL - 1] < base + TYPE_ROWS
                next_high = base if is_enough else last
            else:
                entities = {row >> POSITION_BITS for row in found if row < TYPE_ROWS}
                is_enough = len(entities) > EXACT_TOTAL
                # Skip the rest of this entity, which may have thousands of rows more.
                next_high = 0 if is_enough else last & ~LAST_POSITION
            is_cut |= is_enough or not base
            has_more_entities |= is_enough
            if next_high > low:
                spans.append((low, next_high))
        return Postings(found, is_cut, has_more_entities)

    def rows(self, match: str, low: int, high: int, limit: int) -> list[int]:
        """The highest matching rows from `low` up to but excluding `high`, of one kind if filtered."""
        test = ""
        if self._is_filtered and low >= TYPE_ROWS:
            test = f""" AND EXISTS (SELECT 1 FROM entity AS e
                WHERE e.id = posting.rowid % {TYPE_ROWS}{self._entity_test})"""
        elif self._is_filtered:
            match = f"({match}){self._tags}"
            test = self._observation_test("posting.rowid")
        (rows,) = self.db.execute(
            f"""SELECT json_group_array(rowid) FROM (
                    SELECT rowid FROM posting(:match) WHERE rowid >= :low AND rowid < :high{test}
                    ORDER BY rowid DESC LIMIT :limit)""",
            {"match": match, "low": low, "high": high, "limit": limit, **self._values},
        ).fetchone()
        found: list[int] = from_json(rows)
        return found

    def entities_named(self, keys: list[str]) -> list[tuple[int, str, str]]:
        """The id of each entity with a name or alias of one of these keys, that name, its key."""
        return self.db.execute(
            f"""SELECT e.id, e.name, e.name_key FROM json_each(:keys)
                CROSS JOIN entity AS e ON e.name_key = value{self._entity_test}
                UNION ALL SELECT e.id, a.name, a.name_key FROM json_each(:keys)
                CROSS JOIN alias AS a ON a.name_key = value
                CROSS JOIN entity AS e ON e.id = a.entity_id{self._entity_test} LIMIT {EXACT_TOTAL}""",
            {"keys": to_json(keys).decode(), **self._values},
        ).fetchall()

    def recently_used(self, limit: int) -> list[int]:
        rows = self.db.execute(
            f"""SELECT id FROM (SELECT * FROM entity ORDER BY used_at DESC LIMIT {limit}) AS e
                WHERE 1{self._entity_test}""",
            self._values,
        )
        return [id for (id,) in rows]

    def newest_entities(self, before: int, limit: int) -> list[int]:
        """Those that pass the filters, whatever their words."""
        if not self._tags:
            statement = f"""SELECT id FROM entity AS e WHERE id < :before{self._entity_test}
                            ORDER BY id DESC LIMIT {limit}"""
            return [id for (id,) in self.db.execute(statement, {"before": before, **self._values})]
        found: dict[int, None] = {}
        match, high = self._tags.removeprefix(" AND "), before << POSITION_BITS
        while len(found) < limit and (rows := self.rows(match, 0, high, _ROWS_PER_READ)):
            found.update(dict.fromkeys(map(entity_of, rows)))
            high = rows[-1] & ~LAST_POSITION
        return list(found)[:limit]

    def observations(
        self, entity_id: int, limit: int, *, newest: bool = False
    ) -> list[tuple[int, str, str]]:
        """The id, text and words of an entity's first or last observations that pass."""
        low, high = observation_range(entity_id)
        return self.db.execute(
            f"""SELECT id, content, words FROM observation AS o
                WHERE id BETWEEN :low AND :high{self._fact_test}
                ORDER BY id {"DESC" if newest else ""} LIMIT :limit""",
            {"low": low, "high": high, "limit": limit, **self._values},
        ).fetchall()

    def words(self, rows: Iterable[int]) -> list[tuple[int, str]]:
        """What the index holds for each of the rows."""
        return self.db.execute(
            f"""SELECT value, coalesce(CASE
                    WHEN value < {TYPE_ROWS} THEN (SELECT words FROM observation WHERE id = value)
                    ELSE (SELECT iif(value < {NAME_ROWS}, type_words, name_words) FROM entity_words
                          WHERE entity_id = value % {TYPE_ROWS}) END, '')
                FROM json_each(?)""",
            (str(list(rows)),),
        ).fetchall()

    def _observation_test(self, row: str) -> str:
        test = ""
        if self._type_test:
            test += f""" AND EXISTS (SELECT 1 FROM entity AS e
                WHERE e.id = {row} >> {POSITION_BITS}{self._type_test})"""
        if self._values["since"] is not None:
            test += (
                f" AND EXISTS (SELECT 1 FROM observation AS o WHERE o.id = {row}{self._fact_test})"
            )
        return test
