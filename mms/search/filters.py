"""A search's filters, as conditions for SQL in which `e` is an entity and `o` an observation."""

import json
from math import isqrt
from typing import NamedTuple

from mms.database import Connection
from mms.database.ids import LAST_POSITION, PAST, POSITION_BITS
from mms.database.validity import HELD_THEN, When
from mms.search.rowids import matching_rows, one_of_each
from mms.search.text.words import tag_word

MOST_TAGS = 100

_FEW = 40  # at most one row in so many
_FACTS_PER_ENTITY = 5

_RELATED_SINCE = """
    EXISTS (SELECT 1 FROM relation WHERE from_id = e.id AND created_at >= :since)
    OR EXISTS (SELECT 1 FROM relation WHERE to_id = e.id AND created_at >= :since)"""
# Retyping, renaming and relating all count as a use, which is the cheaper thing to test.
_CHANGED_SINCE = f"""
    e.created_at >= :since
    OR e.used_at >= :since AND (e.updated_at >= :since OR {_RELATED_SINCE})"""


class Filters(NamedTuple):
    entity_type: str | None = None  # in any case
    tags: tuple[str, ...] = ()  # an observation must have them all
    since: int | None = None  # written or reworded since then; for an entity, changed in any way

    @property
    def choose_facts(self) -> bool:
        return bool(self.tags) or self.since is not None


NO_FILTERS = Filters()


class Conditions:
    """Each condition is empty or starts with AND, and takes its parameters from `values`."""

    def __init__(self, db: Connection, filters: Filters, when: When) -> None:
        self._db = db
        self.values: dict[str, object] = {"at": when.at}
        self.tags = ""  # for FTS5
        self.type = self.fact = ""
        if filters.entity_type is not None:
            wanted = filters.entity_type.casefold()
            types = db.execute("SELECT type FROM type_count WHERE kind = 'entity'")
            self.values["types"] = json.dumps([t for (t,) in types if t.casefold() == wanted])
            self.type = " AND e.type IN (SELECT value FROM json_each(:types))"
        if filters.since is not None:
            self.values["since"] = filters.since
            self.fact = " AND coalesce(o.updated_at, o.created_at) >= :since"
        if filters.tags:
            words = list(map(tag_word, filters.tags))
            self.tags = one_of_each([word] for word in words)
            for number, word in enumerate(words):
                self.values[f"tag{number}"] = f" {word} "
                self.fact += f" AND instr(' ' || o.words || ' ', :tag{number})"
        # The range of ids does the rest. Given `id < PAST` too, SQLite may take that for its end.
        holds = HELD_THEN if when.as_of else "coalesce(ends_at > :at, 1)"
        self.held = f" AND {holds}{self.fact}"
        self.entity = self.type
        if self.fact:
            ways = [] if filters.tags else [_CHANGED_SINCE]
            for base in (0, PAST)[: 1 + when.as_of]:
                first = f"({base} | (e.id << {POSITION_BITS}))"
                ways.append(f"""EXISTS (SELECT 1 FROM observation AS o WHERE o.id BETWEEN {first}
                    AND {first} + {LAST_POSITION}{self.held})""")
            self.entity += f" AND ({' OR '.join(ways)})"

    def few(self) -> tuple[list[int], list[int]] | None:
        """If few pass one of the filters: those observations, and any entities besides theirs."""
        entities, observations = self._db.execute(
            "SELECT entity_count, observation_count FROM state"
        ).fetchone()
        # Reading the n rows that pass costs in proportion to n. Testing a common word's rows until
        # a page of them has passed costs in proportion to size / n. With 30,000 entities, both
        # took about 25 ms at n = 2,400.
        size = entities + observations
        most = min(size // _FEW, isqrt(40 * size))
        if self.tags and len(rows := matching_rows(self._db, self.tags, 0, PAST, most + 1)) <= most:
            return rows, []
        found = self._of_type(most // _FACTS_PER_ENTITY, most) if self.type else None
        return found or (self._changed(most) if "since" in self.values else None)

    def _of_type(self, most_entities: int, most: int) -> tuple[list[int], list[int]] | None:
        (count,) = self._db.execute(
            f"SELECT total(count) FROM type_count AS e WHERE kind = 'entity'{self.type}",
            self.values,
        ).fetchone()
        if count > most_entities:
            return None
        entities = self._ids(f"SELECT id FROM entity AS e WHERE 1{self.type}", int(count))
        inside = f"""SELECT o.id FROM json_each(:ids) CROSS JOIN observation AS o ON o.id
            BETWEEN value << {POSITION_BITS} AND (value << {POSITION_BITS} | {LAST_POSITION})"""
        rows = self._ids(inside, most + 1, ids=str(entities))
        return (rows, entities) if len(rows) <= most else None

    def _changed(self, most: int) -> tuple[list[int], list[int]] | None:
        written = f"""SELECT id FROM observation
            WHERE coalesce(updated_at, created_at) >= :since AND +id < {PAST}"""
        if len(rows := self._ids(written, most + 1)) > most:
            return None
        changed = """
            SELECT id FROM entity WHERE (type != 'unknown') IN (0, 1) AND created_at >= :since
            UNION ALL SELECT id FROM entity WHERE used_at >= :since AND created_at < :since"""
        entities = self._ids(changed, most + 1)
        return (rows, entities) if len(entities) <= most else None

    def _ids(self, select: str, limit: int, **more: str) -> list[int]:
        statement = f"SELECT json_group_array(id) FROM ({select} LIMIT :limit)"
        found = self._db.execute(statement, {"limit": limit, **more, **self.values}).fetchone()[0]
        ids: list[int] = json.loads(found)
        return ids
