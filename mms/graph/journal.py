"""How changes and their edits are written down and read back."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json, to_json

from mms.database import Connection
from mms.graph.records import Activity, Alias, Fact, Observation, Relation

Kind = Literal["entity", "name", "type", "alias", "observation", "relation", "activity"]


class EntityRow(NamedTuple):
    """All that it takes to put a removed entity back."""

    name: str
    type: str
    created_at: int
    activity: Activity
    next_position: int


class NamedRelation(NamedTuple):
    relation: Relation
    to_name: str


class Edit(NamedTuple):
    """One step: an addition has no `old`, a removal no `new`, and swapping them reverses it."""

    change_id: int
    step: int
    kind: Kind
    entity_id: int
    entity_name: str
    other_id: int | None
    old: Any
    new: Any

    @property
    def values(self) -> list[Any]:
        return [value for value in (self.old, self.new) if value is not None]

    @property
    def names(self) -> list[str]:
        """The names and aliases that it took or gave up."""
        if self.kind in ("entity", "alias"):
            return [value.name for value in self.values]
        return self.values if self.kind == "name" else []


class Change(NamedTuple):
    id: int
    at: int
    tool: str
    client: str | None
    chain: int
    undone_by: int | None
    permanent: bool


_VALUE_READERS: dict[Kind, Callable[[Any], Any]] = {
    "entity": lambda v: EntityRow(v[0], v[1], v[2], Activity(*v[3]), v[4]),
    "name": str,
    "type": str,
    "alias": Alias._make,
    "observation": lambda v: Observation(v[0], Fact._make([*v[1][:-1], tuple(v[1][-1])])),
    "relation": lambda v: NamedRelation(Relation(*v[0]), v[1]),
    "activity": Activity._make,
}

EDIT_COLUMNS = "change_id, step, kind, entity_id, entity_name, other_id, old, new"
CHANGE_COLUMNS = "id, at, tool, client, coalesce(chain, id), undone_by, permanent"


def decode(rows: Iterable[tuple[Any, ...]]) -> Iterator[Edit]:
    """Edits from rows of EDIT_COLUMNS."""
    for *where, old, new in rows:
        read = _VALUE_READERS[where[2]]
        yield Edit._make([*where, old and read(from_json(old)), new and read(from_json(new))])


def change(db: Connection, change_id: int) -> Change | None:
    row = db.execute(f"SELECT {CHANGE_COLUMNS} FROM change WHERE id = ?", (change_id,)).fetchone()
    return Change(*row) if row else None


class Journal:
    """Collects the edits of one change."""

    def __init__(self, db: Connection, change_id: int) -> None:
        self._db = db
        self._change_id = change_id
        self._rows: list[tuple[Any, ...]] = []
        self._steps = 0

    def note(
        self,
        kind: Kind,
        entity_id: int,
        entity_name: str,
        other_id: int | None,
        old: object,
        new: object,
        freed_name: str | None,
    ) -> None:
        self._steps += 1
        self._rows.append(
            (
                self._change_id,
                self._steps,
                kind,
                entity_id,
                entity_name,
                other_id or 0,
                "" if old is None else to_json(old).decode(),
                "" if new is None else to_json(new).decode(),
                freed_name or "",
            )
        )

    def flush(self) -> None:
        # sqlite3 is slow to bind None.
        self._db.executemany(
            "INSERT INTO edit VALUES"
            " (?, ?, ?, ?, ?, nullif(?, 0), nullif(?, ''), nullif(?, ''), nullif(?, ''))",
            self._rows,
        )
        self._rows.clear()

    def close(
        self, at: int, tool: str, client: str | None, chain: int | None, permanent: bool
    ) -> None:
        self._db.execute(
            "INSERT INTO change VALUES (?, ?, ?, ?, ?, NULL, ?)",
            (self._change_id, at, tool, client, chain, permanent),
        )
