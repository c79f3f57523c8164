"""Checking that the counts kept for speed agree with the rows, and mending them."""

from mms.database import Connection
from mms.database.ids import LAST_POSITION, PAST, POSITION_BITS

_TOTALS = f"""
    (SELECT count(*) FROM entity), (SELECT count(*) FROM observation WHERE id < {PAST}),
    (SELECT count(*) FROM relation WHERE id < {PAST}),
    (SELECT count(*) FROM observation WHERE id >= {PAST})"""
_TOTAL_COLUMNS = "entity_count, observation_count, relation_count, past_observation_count"
_OBSERVATIONS = f"""
    SELECT count(*) FROM observation WHERE id BETWEEN entity.id << {POSITION_BITS} | {{0}}
        AND entity.id << {POSITION_BITS} | {{0}} | {LAST_POSITION}"""
_RELATIONS = f"""
    SELECT count(*) FROM relation
    WHERE (from_id = entity.id OR to_id = entity.id) AND id & {PAST} = {{0}}"""
_COUNTS = f"""
    ({_OBSERVATIONS.format(0)}), ({_RELATIONS.format(0)}),
    ({_OBSERVATIONS.format(PAST)}) + ({_RELATIONS.format(PAST)})"""
_COUNT_COLUMNS = "observation_count, relation_count, past_count"
_TYPES = f"""
    SELECT 'entity', type, count(*) FROM entity GROUP BY type UNION ALL
    SELECT 'relation', type, count(*) FROM relation WHERE id < {PAST} GROUP BY type"""
_KEPT_TYPES = "SELECT kind, type, count FROM type_count"
_ENTITIES = "(SELECT id FROM entity)"

_CHECKS = {
    "The totals are wrong.": f"SELECT 1 FROM state WHERE ({_TOTAL_COLUMNS}) != ({_TOTALS})",
    "An entity's counts are wrong.": (
        f"SELECT 1 FROM entity WHERE ({_COUNT_COLUMNS}) != ({_COUNTS})"
    ),
    "The counts of types are wrong.": (
        f"SELECT 1 FROM ({_TYPES} EXCEPT {_KEPT_TYPES}) UNION ALL"
        f" SELECT 1 FROM ({_KEPT_TYPES} EXCEPT SELECT * FROM ({_TYPES}))"
    ),
    "An observation belongs to no entity.": (
        f"SELECT 1 FROM observation WHERE (id & ~{PAST}) >> {POSITION_BITS} NOT IN {_ENTITIES}"
    ),
    "An alias belongs to no entity.": f"SELECT 1 FROM alias WHERE entity_id NOT IN {_ENTITIES}",
    "A relation leads to no entity.": (
        f"SELECT 1 FROM relation WHERE from_id NOT IN {_ENTITIES} OR to_id NOT IN {_ENTITIES}"
    ),
}


def problems(db: Connection) -> list[str]:
    return [problem for problem, query in _CHECKS.items() if db.execute(query).fetchone()]


def repair(db: Connection) -> None:
    """Count afresh. Rows that belong to no entity are left for their owner to look at."""
    db.execute(f"UPDATE state SET ({_TOTAL_COLUMNS}) = ({_TOTALS})")
    db.execute(f"UPDATE entity SET ({_COUNT_COLUMNS}) = ({_COUNTS})")
    db.execute("DELETE FROM type_count")
    db.execute(f"INSERT INTO type_count (kind, type, count) {_TYPES}")
