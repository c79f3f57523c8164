"""The counts that a change moves, gathered in memory and saved together."""

from collections import defaultdict

from mms.database import Connection
from mms.database.ids import PAST
from mms.graph.records import EntityRow, Relation

_SELECT_ENTITY = f"SELECT {', '.join(EntityRow._fields)} FROM entity WHERE id = ?"


class _Gains:
    """What one entity's stored numbers have yet to gain."""

    positions = observations = relations = past = 0


class Tallies:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self.last_change_id: int
        self.last_entity_id: int
        self.last_relation_id: int
        self.last_change_id, self.last_entity_id, self.last_relation_id = db.execute(
            "SELECT last_change_id, last_entity_id, last_relation_id FROM state"
        ).fetchone()
        self.entities: dict[int, EntityRow] = {}  # those that the change is at work on
        self._gains: defaultdict[int, _Gains] = defaultdict(_Gains)
        self._all_observations = self._all_past_observations = 0
        self.types: defaultdict[tuple[str, str], int] = defaultdict(int)  # by kind and name

    def entity(self, entity_id: int) -> EntityRow:
        if entity_id not in self.entities:
            row = self._db.execute(_SELECT_ENTITY, (entity_id,)).fetchone()
            self.entities[entity_id] = EntityRow._make(row)
        return self.entities[entity_id]

    def take_positions(self, entity_id: int, count: int) -> None:
        row = self.entity(entity_id)
        self.entities[entity_id] = row._replace(next_position=row.next_position + count)
        self._gains[entity_id].positions += count

    def count_observations(self, entity_id: int, ids: list[int], step: int) -> None:
        past = sum(id >= PAST for id in ids) if max(ids) >= PAST else 0
        gains = self._gains[entity_id]
        gains.observations += step * (len(ids) - past)
        self._all_observations += step * (len(ids) - past)
        gains.past += step * past
        self._all_past_observations += step * past

    def count_relation(self, relation: Relation, step: int) -> None:
        for end in {relation.from_id, relation.to_id}:
            if relation.id < PAST:
                self._gains[end].relations += step
            else:
                self._gains[end].past += step
        if relation.id < PAST:
            self.types["relation", relation.type] += step

    def drop_entity(self, entity_id: int) -> None:
        """Its stored counts went with its row, and start from nothing if it is put back."""
        self._gains.pop(entity_id, None)

    def flush(self) -> None:
        self._db.executemany(
            "UPDATE entity SET next_position = next_position + ?,"
            " observation_count = observation_count + ?, relation_count = relation_count + ?,"
            " past_count = past_count + ? WHERE id = ?",
            [
                (it.positions, it.observations, it.relations, it.past, entity_id)
                for entity_id, it in sorted(self._gains.items())
            ],
        )
        self._gains.clear()
        self.entities.clear()
        self._save_totals()

    def _save_totals(self) -> None:
        added = {"entity": 0, "relation": 0}
        for (kind, type), count in self.types.items():
            added[kind] += count
            self._count_type(kind, type, count)
        self.types.clear()
        self._db.execute(
            "UPDATE state SET last_change_id = ?, last_entity_id = ?, last_relation_id = ?,"
            " entity_count = entity_count + ?, observation_count = observation_count + ?,"
            " past_observation_count = past_observation_count + ?,"
            " relation_count = relation_count + ?",
            (
                self.last_change_id,
                self.last_entity_id,
                self.last_relation_id,
                added["entity"],
                self._all_observations,
                self._all_past_observations,
                added["relation"],
            ),
        )
        self._all_observations = self._all_past_observations = 0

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
