"""Reading from the index the rows that hold some words and pass the filters."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from pydantic_core import from_json, to_json

from mms.database import Connection
from mms.database.ids import LAST_POSITION, POSITION_BITS, observation_range
from mms.search.rowids import END, NAME_ROWS, ROWS_MATCHING, TYPE_ROWS, matching_rows, one_of_each
from mms.search.subset import find_candidates, index_of
from mms.search.text.words import tag_word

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
    """Where a term was found, highest id first."""

    names: list[int]  # entities
    types: list[int]
    observations: list[int]
    is_cut: bool = False
    has_more_entities: bool = False


class Reader:
    """In the statements here, `e` is an entity and `o` an observation."""

    def __init__(self, db: Connection, filters: Filters) -> None:
        self.db = db
        self.is_filtered = filters != NO_FILTERS
        self._values: dict[str, object] = {}
        self._tags = ""  # for FTS5
        self._observation_test = self._entity_test = self._posting_test = ""
        self._few: list[int] | None = None  # the entities that pass, newest first, if few do
        self._index = db  # or an index of those few
        if self.is_filtered:
            self._prepare(filters)

    def close(self) -> None:
        if self._index is not self.db:
            self._index.close()

    def _prepare(self, filters: Filters) -> None:
        wanted_types = None
        if filters.entity_type is not None:
            wanted = filters.entity_type.casefold()
            types = self.db.execute("SELECT type FROM type_count WHERE kind = 'entity'")
            same = [type for (type,) in types if type.casefold() == wanted]
            self._values["types"] = wanted_types = to_json(same).decode()
            self._entity_test = " AND e.type IN (SELECT value FROM json_each(:types))"
            self._posting_test = f""" AND EXISTS (SELECT 1 FROM entity AS e
                WHERE e.id = ({END} - posting.rowid) >> {POSITION_BITS}{self._entity_test})"""
        if filters.since is not None:
            self._values["since"] = filters.since
            self._observation_test = " AND coalesce(o.updated_at, o.created_at) >= :since"
            self._posting_test += f""" AND EXISTS (SELECT 1 FROM observation AS o
                WHERE o.id = {END} - posting.rowid{self._observation_test})"""
        tags = list(map(tag_word, filters.tags))
        self._tags = one_of_each([word] for word in tags)
        for number, word in enumerate(tags):
            self._values[f"tag{number}"] = f" {word} "
            self._observation_test += f" AND instr(' ' || o.words || ' ', :tag{number})"
        if self._observation_test:
            is_new = "" if filters.tags else "e.created_at >= :since OR"
            self._entity_test += f""" AND ({is_new} EXISTS (
                SELECT 1 FROM observation AS o WHERE o.id BETWEEN e.id << {POSITION_BITS}
                AND (e.id << {POSITION_BITS} | {LAST_POSITION}){self._observation_test}))"""
        if candidates := find_candidates(self.db, self._tags, wanted_types, filters.since):
            rows = self.passing_observations(candidates.observations)
            few = {row >> POSITION_BITS for row in rows}.union(self.passing(candidates.entities))
            self._few = sorted(few, reverse=True)
            self._index = index_of(self.db, rows, self._few)

    def postings(self, match: str, before: int = NO_BOUND) -> Postings:
        """The matches among entities below `before`: all of them, or plenty of the newest."""
        if self.is_filtered or before != NO_BOUND:
            return self._read_on(match, before, [])
        rows = matching_rows(self.db, match, 0, END, _ROWS_PER_READ)
        if len(rows) == _ROWS_PER_READ:
            return self._read_on(match, before, rows)
        return Postings(*_by_kind(rows))

    def _read_on(self, match: str, before: int, rows: list[int]) -> Postings:
        """Go on from the rows read so far until each kind has ended or has plenty of entities."""
        names, types, observations = _by_kind(rows)
        reached = rows[-1] if rows else END
        has_more_entities = False
        for base, ids in ((NAME_ROWS, names), (TYPE_ROWS, types)):
            if reached > base:
                if len(ids) <= EXACT_TOTAL:
                    high = min(reached, base + before)
                    ids += [row - base for row in self.rows(match, base, high, EXACT_TOTAL + 1)]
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

    def rows(self, match: str, low: int, high: int, limit: int) -> list[int]:
        """As `matching_rows`, but filtered. The span must hold rows of one kind only."""
        if not self.is_filtered or self._few is not None:
            return matching_rows(self._index, match, low, high, limit)
        if low >= TYPE_ROWS:
            test = f"""AND EXISTS (SELECT 1 FROM entity AS e
                WHERE e.id = ({END} - posting.rowid) % {TYPE_ROWS}{self._entity_test})"""
        else:
            test = self._posting_test
            if self._tags:
                match = f"({match}) AND {self._tags}"
        values = {"match": match, "low": low, "high": high, "limit": limit, **self._values}
        rows: list[int] = from_json(
            self.db.execute(ROWS_MATCHING.format(test), values).fetchone()[0]
        )
        return rows

    def entities_named(self, keys: list[str]) -> list[tuple[int, str, str]]:
        """The id of each entity with a name or alias of one of these keys, that name, its key."""
        return self.db.execute(
            f"""SELECT e.id, e.name, e.name_key FROM json_each(:keys)
                CROSS JOIN entity AS e ON e.name_key = value{self._entity_test}
                UNION ALL SELECT e.id, a.name, a.name_key FROM json_each(:keys)
                CROSS JOIN alias AS a ON a.name_key = value
                CROSS JOIN entity AS e ON e.id = a.entity_id{self._entity_test}""",
            {"keys": to_json(keys).decode(), **self._values},
        ).fetchall()

    def passing(self, ids: list[int]) -> list[int]:
        """Those of the entities that pass the filters."""
        if not self.is_filtered:
            return ids
        rows = self.db.execute(
            f"""SELECT e.id FROM json_each(:ids)
                CROSS JOIN entity AS e ON e.id = value{self._entity_test}""",
            {"ids": str(ids), **self._values},
        )
        return [id for (id,) in rows]

    def passing_observations(self, rows: list[int]) -> list[int]:
        """Those of the observations that pass the filters, as do their entities."""
        if not self.is_filtered:
            return rows
        if self._observation_test:
            rows = [row for row, _, _ in self.observations(rows)]
        ids = set(self.passing(list({row >> POSITION_BITS for row in rows})))
        return [row for row in rows if row >> POSITION_BITS in ids]

    def newest_entities(self, before: int, limit: int) -> list[int]:
        """Those that pass the filters, whatever their words."""
        if self._few is not None:
            return [id for id in self._few if id < before][:limit]
        if not self._tags:
            statement = f"""SELECT id FROM entity AS e WHERE id < :before{self._entity_test}
                            ORDER BY id DESC LIMIT :limit"""
            rows = self.db.execute(statement, {"before": before, "limit": limit, **self._values})
            return [id for (id,) in rows]
        found: dict[int, None] = {}
        high = before << POSITION_BITS
        while len(found) < limit and (tagged := self.rows(self._tags, 0, high, _ROWS_PER_READ)):
            found.update({row >> POSITION_BITS: None for row in tagged})
            high = tagged[-1] & ~LAST_POSITION
        return list(found)[:limit]

    def observations(self, rows: Iterable[int]) -> list[tuple[int, str, str]]:
        """The id, text and words of those of the rows that exist and pass the filters."""
        return self.db.execute(
            f"""SELECT o.id, content, words FROM json_each(:rows)
                CROSS JOIN observation AS o ON o.id = value{self._observation_test}""",
            {"rows": str(list(rows)), **self._values},
        ).fetchall()

    def observations_of(
        self, entity_id: int, limit: int, *, newest: bool
    ) -> list[tuple[int, str, str]]:
        """The same for an entity's first or last few."""
        low, high = observation_range(entity_id)
        return self.db.execute(
            f"""SELECT id, content, words FROM observation AS o
                WHERE id BETWEEN :low AND :high{self._observation_test}
                ORDER BY id {"DESC" if newest else ""} LIMIT :limit""",
            {"low": low, "high": high, "limit": limit, **self._values},
        ).fetchall()


def _by_kind(rows: list[int]) -> tuple[list[int], list[int], list[int]]:
    if not rows or rows[0] < TYPE_ROWS:
        return [], [], rows
    labels = rows[: bisect_left(rows, True, key=TYPE_ROWS.__gt__)]
    names = [row - NAME_ROWS for row in labels if row >= NAME_ROWS]
    return names, [row - TYPE_ROWS for row in labels[len(names) :]], rows[len(labels) :]
