"""The counts that a change moves, gathered in memory and saved together."""

from collections import defaultdict

from mms.database import Connection
from mms.graph.journal import EntityRow
from mms.graph.records import Activity


class OpenEntity:
    """An entity's row while a change is at work on it."""

    __slots__ = (
        "activity",
        "created_at",
        "name",
        "next_position",
        "observation_count",
        "relation_count",
        "type",
    )

    def __init__(self, row: EntityRow, observation_count: int, relation_count: int) -> None:
        self.name, self.type, self.created_at, self.activity, self.next_position = row
        self.observation_count = observation_count
        self.relation_count = relation_count

    def row(self) -> EntityRow:
        return EntityRow(self.name, self.type, self.created_at, self.activity, self.next_position)


class Tallies:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self.last_change_id: int
        self.last_entity_id: int
        self.last_relation_id: int
        self.last_change_id, self.last_entity_id, self.last_relation_id = db.execute(
            "SELECT last_change_id, last_entity_id, last_relation_id FROM state"
        ).fetchone()
        self.open_entities: dict[int, OpenEntity] = {}
        self.types: defaultdict[tuple[str, str], int] = defaultdict(int)
        self.observations = 0

    def entity(self, entity_id: int) -> OpenEntity:
        opened = self.open_entities.get(entity_id)
        if opened is None:
            name, type, created_at, *activity, next_position, observations, relations = (
                self._db.execute(
                    "SELECT name, type, created_at, updated_at, used_at, use_count, next_position,"
                    " observation_count, relation_count FROM entity WHERE id = ?",
                    (entity_id,),
                ).fetchone()
            )
            row = EntityRow(name, type, created_at, Activity(*activity), next_position)
            opened = self.open_entities[entity_id] = OpenEntity(row, observations, relations)
        return opened

    def flush(self) -> None:
        self._db.executemany(
            "UPDATE entity SET updated_at = ?, used_at = ?, use_count = ?, next_position = ?,"
            " observation_count = ?, relation_count = ? WHERE id = ?",
            [
                (*it.activity, it.next_position, it.observation_count, it.relation_count, entity_id)
                for entity_id, it in self.open_entities.items()
            ],
        )
        added = {"entity": 0, "relation": 0}
        for (kind, type), count in self.types.items():
            added[kind] += count
            self._count_type(kind, type, count)
        self._db.execute(
            "UPDATE state SET last_change_id = ?, last_entity_id = ?, last_relation_id = ?,"
            " entity_count = entity_count + ?, observation_count = observation_count + ?,"
            " relation_count = relation_count + ?",
            (
                self.last_change_id,
                self.last_entity_id,
                self.last_relation_id,
                added["entity"],
                self.observations,
                added["relation"],
            ),
        )
        self.open_entities.clear()
        self.types.clear()
        self.observations = 0

    def _count_type(self, kind: str, type: str, count: int) -> None:
        if count:
            self._db.execute(
                "INSERT INTO type_count (kind, type, count) VALUES (?, ?, ?)"
                " ON CONFLICT DO UPDATE SET count = count + excluded.count",
                (kind, type, count),
            )
        if count < 0:
            self._db.execute(
                "DELETE FROM type_count WHERE kind = ? AND type = ? AND count = 0", (kind, type)
            )
