"""The primitive edits. Every change to a graph is made of these, so the search index, the counts
and the history cannot fall out of step with it.

They trust their caller: names are normalised and free, and ids exist. `writes` holds the rules.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic_core import to_json

from mms.database import Connection
from mms.database.ids import LAST_POSITION, POSITION_BITS
from mms.errors import InvalidRequest
from mms.graph import reads
from mms.graph.journal import EntityRow, Journal, Kind, NamedRelation
from mms.graph.records import Activity, Alias, Fact, Observation, Relation
from mms.graph.tallies import OpenEntity, Tallies
from mms.search.index import IndexWriter
from mms.search.text.words import name_key

# Buffered work is written out this often, which bounds the memory that a large change needs.
_EDITS_PER_FLUSH = 10_000

_INSERT = "INSERT INTO observation (id, content, created_at, fingerprint, words"
_INSERT_PLAIN = f"{_INSERT}) VALUES (?, ?, ?, ?, ?)"
_INSERT_WITH_META = (
    f"{_INSERT}, updated_at, source, confidence, tags) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
)

# Plain tuples will do for a Fact and an Activity, and are several times quicker to make and encode.
FactFields = tuple[str, int, int | None, str | None, float | None, Sequence[str]]
NewEntity = tuple[str, str, int, tuple[int, int, int], Sequence[FactFields]]


class Editor:
    """Makes one change, inside the caller's write transaction. End with `finish`.

    Rows can be read back at once, but counts, dates and the index only after `finish`.
    """

    def __init__(
        self,
        db: Connection,
        *,
        tool: str,
        client: str | None = None,
        now: int,
        keep_history: bool = True,
    ) -> None:
        self.db = db
        self.now = now
        self._tool = tool
        self._client = client
        self._tallies = Tallies(db)
        self._index = IndexWriter(db)
        self.change_id = self._tallies.last_change_id + 1
        self._journal = Journal(db, self.change_id) if keep_history else None
        self._last_old_entity_id = self._tallies.last_entity_id
        self._used: dict[int, bool] = {}  # entity id: whether it was also updated
        self._unflushed_edits = 0
        self._changed = False
        self._permanent = False
        self._chain: int | None = None

    def make_permanent(self) -> None:
        """Keep no edits of this change, only the fact that it happened."""
        self._permanent = True

    def make_reversal(self, chain: int) -> None:
        """Mark this change as an undo, which restores dates and so sets none of its own."""
        self._chain = chain

    def mark_changed(self) -> None:
        """Count this as a change even if it makes no edit."""
        self._changed = True

    def mark_used(self, entity_id: int, *, updated: bool = False) -> None:
        if entity_id <= self._last_old_entity_id:
            self._used[entity_id] = updated or self._used.get(entity_id, False)

    def finish(self) -> int | None:
        """Write out what is buffered. Returns the change's id, or None if nothing changed."""
        if not self._changed:
            return None
        if self._chain is None:
            for entity_id, updated in self._used.items():
                old = self._tallies.entity(entity_id).activity
                updated_at = self.now if updated else old.updated_at
                self.set_activity(entity_id, Activity(updated_at, self.now, old.use_count + 1))
        self._tallies.last_change_id = self.change_id
        self._flush()
        if self._journal:
            self._journal.close(self.now, self._tool, self._client, self._chain, self._permanent)
        return self.change_id

    # Entities

    def put_entity(self, entity_id: int, row: EntityRow, merged_into: int | None = None) -> None:
        self.db.execute(
            "INSERT INTO entity VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, 0, ?)",
            (entity_id, *row[:3], *row.activity, row.next_position, name_key(row.name)),
        )
        self._tallies.open_entities[entity_id] = OpenEntity(row, 0, 0)
        self._tallies.types["entity", row.type] += 1
        self._index.refresh_entity(entity_id)
        self._note("entity", entity_id, row.name, None, row, other_id=merged_into)

    def is_bare(self, entity_id: int) -> bool:
        """Whether the entity has no observation, relation or alias, and so can be removed."""
        entity = self._tallies.entity(entity_id)
        return not (
            entity.observation_count or entity.relation_count or reads.aliases(self.db, entity_id)
        )

    def remove_entity(self, entity_id: int, merged_into: int | None = None) -> None:
        """Remove an entity that is bare."""
        row = self._tallies.entity(entity_id).row()
        self.db.execute("DELETE FROM entity WHERE id = ?", (entity_id,))
        del self._tallies.open_entities[entity_id]
        self._used.pop(entity_id, None)
        self._tallies.types["entity", row.type] -= 1
        self._index.refresh_entity(entity_id)
        self._note("entity", entity_id, row.name, row, None, other_id=merged_into, freed=row.name)

    def set_name(self, entity_id: int, name: str) -> None:
        entity = self._updating(entity_id)
        old, entity.name = entity.name, name
        self.db.execute(
            "UPDATE entity SET name = ?, name_key = ? WHERE id = ?",
            (name, name_key(name), entity_id),
        )
        self._index.refresh_entity(entity_id)
        self._note("name", entity_id, name, old, name, freed=old)

    def set_type(self, entity_id: int, type: str) -> None:
        entity = self._updating(entity_id)
        old, entity.type = entity.type, type
        self.db.execute("UPDATE entity SET type = ? WHERE id = ?", (type, entity_id))
        self._tallies.types["entity", old] -= 1
        self._tallies.types["entity", type] += 1
        self._index.refresh_entity(entity_id)
        self._note("type", entity_id, entity.name, old, type)

    def activity(self, entity_id: int) -> Activity:
        return self._tallies.entity(entity_id).activity

    def set_activity(self, entity_id: int, activity: Activity) -> None:
        entity = self._tallies.entity(entity_id)
        old, entity.activity = entity.activity, activity
        self._note("activity", entity_id, entity.name, old, activity)

    # Aliases

    def add_alias(self, entity_id: int, name: str) -> None:
        (position,) = self.db.execute(
            "SELECT coalesce(max(position), 0) + 1 FROM alias WHERE entity_id = ?", (entity_id,)
        ).fetchone()
        self.put_alias(entity_id, Alias(name, position))

    def put_alias(self, entity_id: int, alias: Alias) -> None:
        self.db.execute(
            "INSERT INTO alias VALUES (?, ?, ?, ?)",
            (alias.name, entity_id, alias.position, name_key(alias.name)),
        )
        self._index.refresh_entity(entity_id)
        self._note("alias", entity_id, self._updating(entity_id).name, None, alias)

    def remove_alias(self, entity_id: int, alias: Alias) -> None:
        self.db.execute("DELETE FROM alias WHERE name = ?", (alias.name,))
        self._index.refresh_entity(entity_id)
        name = self._updating(entity_id).name
        self._note("alias", entity_id, name, alias, None, freed=alias.name)

    # Observations

    def add_observations(self, entity_id: int, facts: Iterable[Fact]) -> list[Observation]:
        """Append the facts whose text the entity doesn't hold yet, and return those."""
        entity = self._tallies.entity(entity_id)
        fresh: dict[str, Fact] = {}
        for fact in facts:
            if fact.content not in fresh and not (
                entity.observation_count
                and reads.find_observation(self.db, entity_id, fact.content)
            ):
                fresh[fact.content] = fact
        if entity.next_position + len(fresh) > LAST_POSITION:
            raise InvalidRequest("That entity has no room for more observations. Start another.")
        first_id = entity_id << POSITION_BITS | entity.next_position
        entity.next_position += len(fresh)
        added = list(map(Observation._make, enumerate(fresh.values(), first_id)))
        if added:
            self.put_observations(entity_id, added)
        return added

    def put_observations(self, entity_id: int, observations: Sequence[Observation]) -> None:
        entity = self._updating(entity_id)
        self._insert_observations(observations)
        entity.observation_count += len(observations)
        self._tallies.observations += len(observations)
        for id, fact in observations:
            self._note("observation", entity_id, entity.name, None, (id, tuple(fact)))

    def remove_observation(self, observation: Observation) -> None:
        entity_id = observation.id >> POSITION_BITS
        entity = self._updating(entity_id)
        self._delete_observation(observation.id)
        entity.observation_count -= 1
        self._tallies.observations -= 1
        self._note(
            "observation", entity_id, entity.name, (observation.id, tuple(observation.fact)), None
        )

    def replace_observation(self, old: Observation, fact: Fact) -> None:
        entity_id = old.id >> POSITION_BITS
        new = Observation(old.id, fact)
        self._delete_observation(old.id)
        self._insert_observations([new])
        self._note("observation", entity_id, self._updating(entity_id).name, old, new)

    def _insert_observations(self, observations: Iterable[tuple[int, FactFields]]) -> None:
        index, fingerprint = self._index.add_observation, reads.fingerprint
        plain, with_meta = [], []
        for id, (content, created_at, updated_at, source, confidence, tags) in observations:
            mark = fingerprint(id >> POSITION_BITS, content)
            row = id, content, created_at, mark, index(id, content, tags)
            if updated_at is None and source is None and confidence is None and not tags:
                plain.append(row)
            else:
                listed = to_json(tags).decode() if tags else None
                with_meta.append((*row, updated_at, source, confidence, listed))
        # sqlite3 is slow to bind None: four of them take as long as the insert itself.
        if plain:
            self.db.executemany(_INSERT_PLAIN, plain)
        if with_meta:
            self.db.executemany(_INSERT_WITH_META, with_meta)

    def _delete_observation(self, observation_id: int) -> None:
        key = (observation_id,)
        (words,) = self.db.execute("SELECT words FROM observation WHERE id = ?", key).fetchone()
        self._index.remove_observation(observation_id, words)
        self.db.execute("DELETE FROM observation WHERE id = ?", key)

    # Relations

    def add_relation(self, from_id: int, to_id: int, type: str) -> bool:
        """Returns whether it was new."""
        relation = Relation(self._tallies.last_relation_id + 1, from_id, to_id, type, self.now)
        is_new = self.put_relation(relation)
        self._tallies.last_relation_id += is_new
        return is_new

    def put_relation(self, relation: Relation) -> bool:
        """Returns whether it was new."""
        query = "INSERT OR IGNORE INTO relation VALUES (?, ?, ?, ?, ?)"
        self.db.execute(query, relation)
        if not self.db.changes():
            return False
        from_name, named = self._count_relation(relation, 1)
        self._note("relation", relation.from_id, from_name, None, named, other_id=relation.to_id)
        return True

    def remove_relation(self, relation: Relation) -> None:
        self.db.execute("DELETE FROM relation WHERE id = ?", (relation.id,))
        from_name, named = self._count_relation(relation, -1)
        self._note("relation", relation.from_id, from_name, named, None, other_id=relation.to_id)

    def _count_relation(self, relation: Relation, step: int) -> tuple[str, NamedRelation]:
        origin = self._tallies.entity(relation.from_id)
        target = self._tallies.entity(relation.to_id)
        origin.relation_count += step
        if target is not origin:
            target.relation_count += step
        self._tallies.types["relation", relation.type] += step
        return origin.name, NamedRelation(relation, target.name)

    # Many at once, for a file's worth

    def add_entities(self, entities: Sequence[NewEntity]) -> range:
        """Each with its observations, among which no text may come twice. Returns the new ids."""
        first_id = self._tallies.last_entity_id + 1
        ids = range(first_id, first_id + len(entities))
        rows = []
        observations: list[tuple[int, FactFields]] = []
        for entity_id, (name, type, born, activity, facts) in zip(ids, entities, strict=True):
            count = len(facts)
            if count > LAST_POSITION:
                raise InvalidRequest("An entity has more observations than there is room for.")
            rows.append((entity_id, name, type, born, *activity, count, count, name_key(name)))
            observations += enumerate(facts, entity_id << POSITION_BITS)
            self._tallies.types["entity", type] += 1
            self._index.refresh_entity(entity_id)
        self.db.executemany("INSERT INTO entity VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?)", rows)
        self._insert_observations(observations)
        self._tallies.last_entity_id += len(entities)
        self._tallies.observations += len(observations)
        if self._journal:
            for entity_id, (name, *fields, facts) in zip(ids, entities, strict=True):
                self._note("entity", entity_id, name, None, (name, *fields, 0))
                for observation in enumerate(map(tuple, facts), entity_id << POSITION_BITS):
                    self._note("observation", entity_id, name, None, observation)
        else:
            self._count_edits(len(entities) + len(observations))
        return ids

    def add_relations(self, relations: Sequence[tuple[int, int, str, int]]) -> int:
        """As `add_relation`, each with its date. Returns how many were new."""
        self._flush()  # the counts change in the rows, so no entity may be open
        last_id = self._tallies.last_relation_id
        self.db.executemany(
            "INSERT OR IGNORE INTO relation VALUES (?, ?, ?, ?, ?)",
            [(id, *relation) for id, relation in enumerate(relations, last_id + 1)],
        )
        added = self.db.execute("SELECT * FROM relation WHERE id > ?", (last_id,)).fetchall()
        self._tallies.last_relation_id += len(relations)
        ends = Counter(end for row in added for end in {row[1], row[2]})
        self.db.executemany(
            "UPDATE entity SET relation_count = relation_count + ?2 WHERE id = ?1",
            sorted(ends.items()),
        )
        for row in added:
            self._tallies.types["relation", row[3]] += 1
        if self._journal:
            links = list(reads.links(self.db, after=last_id))
            for row, (_, from_id, to_id, from_name, to_name, _) in zip(added, links, strict=True):
                self._note("relation", from_id, from_name, None, (row, to_name), other_id=to_id)
        else:
            self._count_edits(len(added))
        return len(added)

    # Bookkeeping

    def _updating(self, entity_id: int) -> OpenEntity:
        self.mark_used(entity_id, updated=True)
        return self._tallies.entity(entity_id)

    def _note(
        self,
        kind: Kind,
        entity_id: int,
        entity_name: str,
        old: object,
        new: object,
        *,
        other_id: int | None = None,
        freed: str | None = None,
    ) -> None:
        """The last step of each edit: it may flush, which closes the open entities."""
        if self._journal and not self._permanent:
            self._journal.note(kind, entity_id, entity_name, other_id, old, new, freed)
        self._count_edits(1)

    def _count_edits(self, count: int) -> None:
        self._changed = self._changed or count > 0
        self._unflushed_edits += count
        if self._unflushed_edits >= _EDITS_PER_FLUSH:
            self._flush()

    def _flush(self) -> None:
        self._unflushed_edits = 0
        self._tallies.flush()
        if self._journal:
            self._journal.flush()
        self._index.flush()
