"""The counts and dates that a change moves, gathered in memory and saved together."""

from collections import defaultdict

from mms.database import Connection
from mms.database.ids import PAST
from mms.graph.records import EntityRow, Relation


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
        # What the stored counts have yet to gain: by entity id, and by kind and name of type.
        self._observations: defaultdict[int, int] = defaultdict(int)
        self._relations: defaultdict[int, int] = defaultdict(int)
        self._past: defaultdict[int, int] = defaultdict(int)
        self._all_observations = self._all_past_observations = 0
        self.types: defaultdict[tuple[str, str], int] = defaultdict(int)

    def entity(self, entity_id: int) -> EntityRow:
        if entity_id not in self.entities:
            query = f"SELECT {', '.join(EntityRow._fields)} FROM entity WHERE id = ?"
            self.entities[entity_id] = EntityRow(*self._db.execute(query, (entity_id,)).fetchone())
        return self.entities[entity_id]

    def count_observations(self, entity_id: int, ids: list[int], step: int) -> None:
        past = sum(id >= PAST for id in ids) if max(ids) >= PAST else 0
        self._observations[entity_id] += step * (len(ids) - past)
        self._all_observations += step * (len(ids) - past)
        if past:
            self._past[entity_id] += step * past
            self._all_past_observations += step * past

    def count_relation(self, relation: Relation, step: int) -> None:
        counts = self._relations if relation.id < PAST else self._past
        counts[relation.from_id] += step
        if relation.to_id != relation.from_id:
            counts[relation.to_id] += step
        if relation.id < PAST:
            self.types["relation", relation.type] += step

    def drop_entity(self, entity_id: int) -> None:
        """Its stored counts went with its row, and start from nothing if it is put back."""
        for counts in (self._observations, self._relations, self._past):
            counts.pop(entity_id, None)

    def flush(self) -> None:
        self._db.executemany(
            "UPDATE entity SET updated_at = ?, used_at = ?, use_count = ?, next_position = ?"
            " WHERE id = ?",
            [
                (it.updated_at, it.used_at, it.use_count, it.next_position, entity_id)
                for entity_id, it in self.entities.items()
            ],
        )
        self.entities.clear()
        self._save_totals()
        for column, counts in (
            ("observation_count", self._observations),
            ("relation_count", self._relations),
            ("past_count", self._past),
        ):
            if counts:
                statement = f"UPDATE entity SET {column} = {column} + ?2 WHERE id = ?1"
                self._db.executemany(statement, sorted(counts.items()))
                counts.clear()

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
