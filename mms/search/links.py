"""Reading an entity's relations. The work is bounded, however many it has."""

import json
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from mms.database.validity import SCHEDULED_RELATIONS
from mms.search.postings import Reader

_NEWEST = 12  # in each direction
_SCANNED = 2_000  # in each direction, for those of a type that is asked about: about 0.3 ms


class Link(NamedTuple):
    """A relation, seen from one of its ends."""

    origin: str  # the name of that end
    other_id: int
    other: str
    other_type: str
    other_degree: int
    is_outgoing: bool
    type: str
    since: int
    valid_from: str | None
    valid_until: str | None

    @property
    def ends(self) -> tuple[str, str]:
        """From and to."""
        return (self.origin, self.other) if self.is_outgoing else (self.other, self.origin)


def links_of(reader: Reader, entity_id: int, types: Collection[str] | None = None) -> list[Link]:
    """The newest that hold, of any type or of these."""
    if types is None:
        return _read(reader, entity_id, reader.when.holds, "")
    test = "WHERE type IN (SELECT value FROM json_each(:asked))"
    return _read(reader, entity_id, reader.when.holds, test, asked=json.dumps(list(types)))


def ended_links_of(reader: Reader, entity_id: int) -> list[Link]:
    return _read(reader, entity_id, "1", f"WHERE {reader.when.ended}")


def links_between(reader: Reader, origins: list[int], others: list[int]) -> list[tuple[int, Link]]:
    """Each with the id of its origin. It takes two look-ups for each pair of entities."""
    select = f"""
        SELECT a.value, (SELECT name FROM entity WHERE id = a.value), b.value, name, e.type,
            relation_count, {{}}, r.type, coalesce(starts_at, r.created_at), valid_from, valid_until
        FROM json_each(:origins) AS a CROSS JOIN json_each(:others) AS b
        CROSS JOIN (SELECT * FROM relation INDEXED BY relation_by_ends WHERE {reader.when.holds})
            AS r ON {{}} = a.value AND {{}} = b.value
        CROSS JOIN entity AS e ON e.id = b.value"""
    rows = reader.db.execute(
        f"{select.format(1, 'from_id', 'to_id')} UNION ALL {select.format(0, 'to_id', 'from_id')}",
        {"origins": str(origins), "others": str(others), "at": reader.when.at},
    )
    return [(row[0], Link._make(row[1:])) for row in rows]


def count_links(reader: Reader, entity_id: int, stored: int) -> int:
    """How many hold. The `stored` count is of those without the bit PAST."""
    values = {"id": entity_id, "at": reader.when.at}
    if reader.when.as_of:
        statement = f"""SELECT count(*) FROM relation
            WHERE (from_id = :id OR to_id = :id) AND {reader.when.holds}"""
        return int(reader.db.execute(statement, values).fetchone()[0])
    statement = f"""SELECT count(*) FROM {SCHEDULED_RELATIONS}
        AND ends_at <= :at AND :id IN (from_id, to_id)"""
    return stored - int(reader.db.execute(statement, values).fetchone()[0])


def _read(reader: Reader, entity_id: int, holds: str, test: str, **values: str) -> list[Link]:
    rows = reader.db.execute(
        _statement(holds, test), {"id": entity_id, "at": reader.when.at, **values}
    )
    return list(map(Link._make, rows))


@cache
def _statement(holds: str, test: str) -> str:
    def select(is_outgoing: int, near: str, far: str) -> str:
        rows = f"SELECT * FROM relation WHERE {near} = :id AND {holds} ORDER BY id DESC"
        if test:
            rows = f"SELECT * FROM ({rows} LIMIT {_SCANNED}) {test}"
        return f"""
            SELECT (SELECT name FROM entity WHERE id = :id), e.id, name, e.type, relation_count,
                {is_outgoing}, r.type, coalesce(starts_at, r.created_at), valid_from, valid_until
            FROM ({rows} LIMIT {_NEWEST}) AS r CROSS JOIN entity AS e ON e.id = {far}
            WHERE e.id != :id"""

    return f"{select(1, 'from_id', 'to_id')} UNION ALL {select(0, 'to_id', 'from_id')}"
