"""How changes and their edits are written down and read back."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json, to_json

from mms.database import Connection
from mms.graph.dismissals import Dismissal
from mms.graph.records import Activity, Alias, EntityRow, Fact, Observation, Relation

Kind = Literal[
    "entity", "name", "type", "alias", "observation", "relation", "activity", "synonym", "dismissal"
]

NO_ENTITY = 0  # the entity_id of an edit to the synonyms


class NamedRelation(NamedTuple):
    relation: Relation
    to_name: str


class Synonym(NamedTuple):
    first: str
    second: str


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


EDIT_COLUMNS = "change_id, step, kind, entity_id, entity_name, other_id, old, new"
CHANGE_COLUMNS = "id, at, tool, client, coalesce(chain, id), undone_by, permanent"
_UNSET = tuple(Fact._field_defaults.values())
_INSERT = "INSERT INTO edit VALUES (?, ?, ?, ?, ?, ?, CAST(? AS TEXT), CAST(? AS TEXT), ?)"


def encode(value: Any) -> bytes | None:
    """A record is stored as one flat JSON object, which may leave out the fields that are unset."""
    if value is None:
        return None
    if isinstance(value, Observation):
        id, fact = value
        # Most facts have nothing else, and spelling them out here saves a large write a tenth.
        if fact == (fact.content, fact.created_at, *_UNSET):
            value = {"id": id, "content": fact.content, "created_at": fact.created_at}
        else:
            value = _fields(fact) | {"id": id}
    elif isinstance(value, NamedRelation):
        value = _fields(value.relation) | {"to_name": value.to_name}
    elif isinstance(value, tuple):
        value = value._asdict()  # type: ignore[attr-defined]
    return to_json(value)


def _fields(record: Fact | Relation) -> dict[str, Any]:
    return {name: it for name, it in record._asdict().items() if it is not None}


def _observation(id: int, tags: Iterable[str] = (), **fact: Any) -> Observation:
    return Observation(id, Fact(**fact, tags=tuple(tags)))


def _relation(to_name: str, **relation: Any) -> NamedRelation:
    return NamedRelation(Relation(**relation), to_name)


_RECORDS: dict[Kind, Callable[..., Any]] = {
    "entity": EntityRow,
    "alias": Alias,
    "observation": _observation,
    "relation": _relation,
    "activity": Activity,
    "synonym": Synonym,
    "dismissal": Dismissal,
}


def _decode(kind: Kind, stored: str | None) -> Any:
    value = stored and from_json(stored)
    return _RECORDS[kind](**value) if isinstance(value, dict) else value


def decode(rows: Iterable[tuple[Any, ...]]) -> Iterator[Edit]:
    """Edits from rows of EDIT_COLUMNS."""
    for change_id, step, kind, entity_id, entity_name, other_id, old, new in rows:
        old, new = _decode(kind, old), _decode(kind, new)
        yield Edit(change_id, step, kind, entity_id, entity_name, other_id, old, new)


def edits_of(db: Connection, entity_ids: Iterable[int]) -> Iterator[Edit]:
    """Each entity's, oldest first."""
    query = f"SELECT {EDIT_COLUMNS} FROM edit WHERE entity_id = ? ORDER BY change_id, step"
    for entity_id in entity_ids:
        yield from decode(db.execute(query, (entity_id,)))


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
                other_id,
                encode(old),
                encode(new),
                freed_name,
            )
        )

    def flush(self) -> None:
        self._db.executemany(_INSERT, self._rows)
        self._rows.clear()

    def close(
        self, at: int, tool: str, client: str | None, chain: int | None, permanent: bool
    ) -> None:
        self._db.execute(
            "INSERT INTO change VALUES (?, ?, ?, ?, ?, NULL, ?)",
            (self._change_id, at, tool, client, chain, permanent),
        )
