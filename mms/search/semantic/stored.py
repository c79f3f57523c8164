"""The vectors in the database. Triggers delete those whose observation has changed."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from mms.database import Connection
from mms.database.ids import LAST_POSITION, PAST, POSITION_BITS

_RECENT_ENTITIES = 32
_ROWS_PER_READ = 2_000
_HAS_NO_VECTOR = "NOT EXISTS (SELECT 1 FROM vector WHERE vector.id = o.id)"
_IS_ORPHAN = "NOT EXISTS (SELECT 1 FROM observation WHERE observation.id = vector.id)"


class State(NamedTuple):
    revision: int
    observation_count: int  # past ones too
    # The rest is the row of the table `embedder`, and empty until there is one.
    model: str = ""
    digest: str = ""
    epoch: int = 0
    vector_count: int = 0
    last_serial: int = 0
    worker: int = 0
    worked_at: int = 0


class Source(NamedTuple):
    """All that a vector is made from."""

    id: int
    name: str
    content: str


def state(db: Connection) -> State:
    row = db.execute(
        """SELECT last_change_id, observation_count + past_observation_count, embedder.*
           FROM state LEFT JOIN embedder"""
    ).fetchone()
    return State(*row[:2]) if row[2] is None else State(*row)


def start_afresh(db: Connection, model: str, digest: str) -> None:
    db.execute("DELETE FROM vector")
    db.execute("DELETE FROM embedder")
    db.execute("INSERT INTO embedder VALUES (?, ?, random(), 0, 0, 0, 0)", (model, digest))


def sources(db: Connection, ids: Iterable[int], *, unstored: bool) -> list[Source]:
    """Those of these observations that still exist and, if `unstored`, have no vector."""
    rows = db.execute(
        f"""SELECT o.id, name, content FROM json_each(?)
            CROSS JOIN observation AS o ON o.id = value
            CROSS JOIN entity ON entity.id = (o.id & ~{PAST}) >> {POSITION_BITS}
            WHERE {_HAS_NO_VECTOR if unstored else 1}""",
        (str(list(ids)),),
    )
    return list(map(Source._make, rows))


def newest(
    db: Connection, limit: int, excluding: Collection[int], *, unstored: bool, recent: bool
) -> list[int]:
    """Observations' ids. With `recent`, only the entities last used are looked at."""
    tables = "observation AS o"
    if recent:
        tables = f"""(SELECT id FROM entity ORDER BY used_at DESC LIMIT {_RECENT_ENTITIES}) AS e
            CROSS JOIN (SELECT 0 AS bit UNION ALL SELECT {PAST})
            CROSS JOIN observation AS o ON o.id BETWEEN e.id << {POSITION_BITS} | bit
            AND e.id << {POSITION_BITS} | bit | {LAST_POSITION}"""
    rows = db.execute(
        f"""SELECT o.id FROM {tables}
            WHERE {_HAS_NO_VECTOR if unstored else 1}
            AND o.id NOT IN (SELECT value FROM json_each(?))
            ORDER BY coalesce(o.updated_at, o.created_at) DESC, o.id DESC LIMIT ?""",
        (str(list(excluding)), limit),
    )
    return [id for (id,) in rows]


def save(db: Connection, made: Mapping[Source, bytes], digest: str, worker: int, now: int) -> None:
    """Leaves out what was changed, or stored by another process, while it was being embedded."""
    before = state(db)
    if before.digest != digest:
        return
    unchanged = made.keys() & sources(db, (source.id for source in made), unstored=True)
    if not unchanged:
        return
    numbered = enumerate(sorted(unchanged), before.last_serial + 1)
    db.executemany(
        "INSERT INTO vector VALUES (?, ?, ?)",
        [(source.id, serial, made[source]) for serial, source in numbered],
    )
    is_done = before.vector_count + len(unchanged) >= before.observation_count
    db.execute(
        """UPDATE embedder SET vector_count = vector_count + ?1, last_serial = last_serial + ?1,
                               worker = ?2, worked_at = ?3""",
        (len(unchanged), worker, 0 if is_done else now),
    )


def vectors(db: Connection, ids: Iterable[int]) -> list[tuple[int, bytes]]:
    return db.execute(
        "SELECT value, components FROM json_each(?) CROSS JOIN vector ON vector.id = value",
        (str(list(ids)),),
    ).fetchall()


def vectors_after(db: Connection, serial: int) -> Iterator[list[tuple[int, bytes]]]:
    rows = db.execute("SELECT id, components FROM vector WHERE serial > ?", (serial,))
    while batch := list(islice(rows, _ROWS_PER_READ)):
        yield batch


def problems(db: Connection) -> list[str]:
    count, orphans = db.execute(f"SELECT count(*), total({_IS_ORPHAN}) FROM vector").fetchone()
    if orphans or count != state(db).vector_count:
        return ["The vectors for search by meaning do not match the observations."]
    return []


def repair(db: Connection) -> None:
    """Sound vectors are kept, since making them again may take minutes."""
    db.execute(f"DELETE FROM vector WHERE {_IS_ORPHAN}")
    db.execute("UPDATE embedder SET vector_count = (SELECT count(*) FROM vector), epoch = random()")
