"""Checking that the counts kept for speed agree with the rows, and mending them."""

from mms.database import Connection
from mms.database.ids import LAST_POSITION, POSITION_BITS

_TOTALS = """
    (SELECT count(*) FROM entity), (SELECT count(*) FROM observation),
    (SELECT count(*) FROM relation)"""
_TOTAL_COLUMNS = "entity_count, observation_count, relation_count"
_COUNTS = f"""
    (SELECT count(*) FROM observation WHERE id BETWEEN entity.id << {POSITION_BITS}
        AND entity.id << {POSITION_BITS} | {LAST_POSITION}),
    (SELECT count(*) FROM relation WHERE from_id = entity.id OR to_id = entity.id)"""
_TYPES = """
    SELECT 'entity', type, count(*) FROM entity GROUP BY type UNION ALL
    SELECT 'relation', type, count(*) FROM relation GROUP BY type"""
_KEPT_TYPES = "SELECT kind, type, count FROM type_count"
_ENTITIES = "(SELECT id FROM entity)"

_CHECKS = {
    "The totals are wrong.": f"SELECT 1 FROM state WHERE ({_TOTAL_COLUMNS}) != ({_TOTALS})",
    "An entity's counts are wrong.": (
        f"SELECT 1 FROM entity WHERE (observation_count, relation_count) != ({_COUNTS})"
    ),
    "The counts of types are wrong.": (
        f"SELECT 1 FROM ({_TYPES} EXCEPT {_KEPT_TYPES}) UNION ALL"
        f" SELECT 1 FROM ({_KEPT_TYPES} EXCEPT SELECT * FROM ({_TYPES}))"
    ),
    "An observation belongs to no entity.": (
        f"SELECT 1 FROM observation WHERE id >> {POSITION_BITS} NOT IN {_ENTITIES}"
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
    db.execute(f"UPDATE entity SET (observation_count, relation_count) = ({_COUNTS})")
    db.execute("DELETE FROM type_count")
    db.execute(f"INSERT INTO type_count (kind, type, count) {_TYPES}")
