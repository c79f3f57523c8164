"""The primitive edits. Every change to a graph is made of these, so the search index, the counts
and the history cannot fall out of step with it.

They trust their caller: names are normalised and free, and ids exist. `writes` holds the rules.
An `add_` method chooses the id and skips a repeat; a `put_` method writes the row as it is given,
which is what undo needs.
"""

from collections.abc import Iterable, Sequence

from pydantic_core import to_json

from mms.database import Connection
from mms.database.ids import LAST_POSITION, POSITION_BITS, entity_of
from mms.errors import InvalidRequest
from mms.graph import dismissals, periods, reads, settings
from mms.graph.dismissals import Dismissal, Subject
from mms.graph.journal import NO_ENTITY, Journal, Kind, NamedRelation, Synonym
from mms.graph.records import Activity, Alias, EntityRow, Fact, Observation, Relation
from mms.graph.tallies import Tallies
from mms.search import synonyms
from mms.search.dates import worded_at
from mms.search.index import IndexWriter
from mms.search.text.words import name_key

# Buffered work is written out this often, which bounds the memory that a large change needs.
_EDITS_PER_FLUSH = 10_000

_INSERT_ENTITY = f"""
    INSERT INTO entity (id, {", ".join(EntityRow._fields)}, name_key, observation_count,
                        relation_count) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0)"""
_INSERT_OBSERVATION = f"""
    INSERT INTO observation (id, {", ".join(Fact._fields)}, starts_at, ends_at, fingerprint, words)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_INSERT_RELATION = "INSERT INTO relation VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"


class Editor:
    """Makes one change, inside the caller's write transaction. End with `finish`.

    Rows can be read back at once, but counts and the index only after `finish`.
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
        keep_history = keep_history and settings.HISTORY_DAYS.get(db) > 0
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
                old = self._tallies.entity(entity_id)
                updated_at = self.now if updated else old.updated_at
                self.set_activity(entity_id, Activity(updated_at, self.now, old.use_count + 1))
        self._tallies.last_change_id = self.change_id
        self._flush()
        if self._journal:
            self._journal.close(self.now, self._tool, self._client, self._chain, self._permanent)
        return self.change_id

    # Entities

    def add_entity(self, row: EntityRow) -> int:
        entity_id = self._tallies.last_entity_id = self._tallies.last_entity_id + 1
        self.put_entity(entity_id, row)
        return entity_id

    def put_entity(self, entity_id: int, row: EntityRow, merged_into: int | None = None) -> None:
        self.db.execute(_INSERT_ENTITY, (entity_id, *row, name_key(row.name)))
        self._tallies.entities[entity_id] = row
        self._tallies.types["entity", row.type] += 1
        self._index.refresh_entity(entity_id)
        self._note("entity", entity_id, None, row, other_id=merged_into)

    def remove_entity(self, entity_id: int, merged_into: int | None = None) -> None:
        """Remove an entity that has no observation, relation or alias left."""
        self._lapse_dismissals("entity", entity_id)
        row = self._tallies.entity(entity_id)
        self.db.execute("DELETE FROM entity WHERE id = ?", (entity_id,))
        self._used.pop(entity_id, None)
        self._tallies.drop_entity(entity_id)
        self._tallies.types["entity", row.type] -= 1
        self._index.refresh_entity(entity_id)
        self._note("entity", entity_id, row, None, other_id=merged_into, freed=row.name)

    def set_name(self, entity_id: int, name: str) -> None:
        self._lapse_dismissals("entity", entity_id)
        old = self._tallies.entity(entity_id)
        self._tallies.entities[entity_id] = old._replace(name=name)
        self.db.execute(
            "UPDATE entity SET name = ?, name_key = ? WHERE id = ?",
            (name, name_key(name), entity_id),
        )
        self._names_changed(entity_id)
        self._note("name", entity_id, old.name, name, freed=old.name)

    def set_type(self, entity_id: int, type: str) -> None:
        old = self._tallies.entity(entity_id)
        self._tallies.entities[entity_id] = old._replace(type=type)
        self.db.execute("UPDATE entity SET type = ? WHERE id = ?", (type, entity_id))
        self._tallies.types["entity", old.type] -= 1
        self._tallies.types["entity", type] += 1
        self._names_changed(entity_id)
        self._note("type", entity_id, old.type, type)

    def activity(self, entity_id: int) -> Activity:
        return self._tallies.entity(entity_id).activity

    def set_activity(self, entity_id: int, activity: Activity) -> None:
        old = self._tallies.entity(entity_id)
        self._tallies.entities[entity_id] = old._replace(**activity._asdict())
        self.db.execute(
            "UPDATE entity SET updated_at = ?, used_at = ?, use_count = ? WHERE id = ?",
            (*activity, entity_id),
        )
        self._note("activity", entity_id, old.activity, activity)

    def _names_changed(self, entity_id: int) -> None:
        self.mark_used(entity_id, updated=True)
        self._index.refresh_entity(entity_id)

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
        self._names_changed(entity_id)
        self._note("alias", entity_id, None, alias)

    def remove_alias(self, entity_id: int, alias: Alias) -> None:
        self.db.execute("DELETE FROM alias WHERE name = ?", (alias.name,))
        self._names_changed(entity_id)
        self._note("alias", entity_id, alias, None, freed=alias.name)

    # Observations

    def add_observations(self, entity_id: int, facts: Iterable[Fact]) -> list[Observation]:
        """Append the facts that the entity doesn't hold yet, and return those."""
        entity = self._tallies.entity(entity_id)
        id = entity_id << POSITION_BITS | entity.next_position
        added: list[Observation] = []
        by_text: dict[str, list[Observation]] = {}
        for fact in facts:
            if (same := by_text.get(fact.content)) is None:
                same = by_text[fact.content] = (
                    reads.find_observations(self.db, entity_id, fact.content)
                    if entity.next_position
                    else []
                )
            if not (same and periods.repeated(fact.period, same, self.now)):
                new = Observation(periods.placed(id, fact.valid_until, self.now), fact)
                added.append(new)
                same.append(new)
                id += 1
        if entity.next_position + len(added) > LAST_POSITION:
            raise InvalidRequest("That entity has no room for more observations. Start another.")
        if added:
            self._tallies.take_positions(entity_id, len(added))
            self.put_observations(entity_id, added)
        return added

    def put_observations(self, entity_id: int, observations: Sequence[Observation]) -> None:
        self._insert_observations(entity_id, observations)
        for observation in observations:
            self._note("observation", entity_id, None, observation)

    def remove_observation(self, observation: Observation) -> None:
        self._lapse_dismissals("observation", observation.id)
        self._delete_observation(observation.id)
        self._note("observation", entity_of(observation.id), observation, None)

    def revise_observation(self, old: Observation, fact: Fact) -> None:
        """Put another fact in an observation's position."""
        self.replace_observation(
            old, Observation(periods.placed(old.id, fact.valid_until, self.now), fact)
        )

    def replace_observation(self, old: Observation, new: Observation) -> None:
        if (old.id, old.fact.content) != (new.id, new.fact.content):
            self._lapse_dismissals("observation", old.id)
        self._delete_observation(old.id)
        self._insert_observations(entity_of(old.id), [new])
        self._note("observation", entity_of(old.id), old, new)

    def _insert_observations(self, entity_id: int, observations: Sequence[Observation]) -> None:
        self.mark_used(entity_id, updated=True)
        self._tallies.count_observations(entity_id, [id for id, _ in observations], 1)
        rows = []
        for id, fact in observations:
            content, tags = fact.content, fact.tags
            starts_at = fact.period.starts_at if fact.valid_from else None
            worded = worded_at(fact.created_at, fact.updated_at, starts_at)
            words = self._index.add_observation(id, content, tags, worded)
            rows.append(
                (
                    id,
                    content,
                    fact.created_at,
                    fact.updated_at,
                    fact.source,
                    fact.confidence,
                    to_json(tags).decode() if tags else None,
                    fact.valid_from,
                    fact.valid_until,
                    fact.series,
                    starts_at,
                    fact.period.ends_at if fact.valid_until else None,
                    reads.fingerprint(entity_id, content),
                    words,
                )
            )
        self.db.executemany(_INSERT_OBSERVATION, rows)

    def _delete_observation(self, observation_id: int) -> None:
        entity_id, key = entity_of(observation_id), (observation_id,)
        self.mark_used(entity_id, updated=True)
        self._tallies.count_observations(entity_id, [observation_id], -1)
        (words,) = self.db.execute("SELECT words FROM observation WHERE id = ?", key).fetchone()
        self._index.remove_observation(observation_id, words)
        self.db.execute("DELETE FROM observation WHERE id = ?", key)

    # Relations

    def add_relation(self, relation: Relation) -> bool:
        """Returns whether it was new. One with the id 0 is given a fresh one."""
        same = reads.find_relations(self.db, relation.from_id, relation.to_id, relation.type)
        if same and periods.repeated(relation.period, same, self.now):
            return False
        if not (id := relation.id):
            id = self._tallies.last_relation_id = self._tallies.last_relation_id + 1
        self.put_relation(relation._replace(id=periods.placed(id, relation.valid_until, self.now)))
        return True

    def put_relation(self, relation: Relation) -> None:
        self.replace_relation(None, relation)

    def remove_relation(self, relation: Relation) -> None:
        self.replace_relation(relation, None)

    def end_relation(self, relation: Relation, valid_until: str) -> None:
        ended = relation._replace(valid_until=valid_until)
        id = periods.placed(relation.id, valid_until, self.now)
        self.replace_relation(relation, ended._replace(id=id))

    def replace_relation(self, old: Relation | None, new: Relation | None) -> None:
        """The two have the same ends."""
        if old:
            self.db.execute("DELETE FROM relation WHERE id = ?", (old.id,))
            self._tallies.count_relation(old, -1)
        if new:
            period = new.period
            self.db.execute(_INSERT_RELATION, (*new, period.starts_at, period.ends_at))
            self._tallies.count_relation(new, 1)
        either = old or new
        assert either is not None
        to_name = self._tallies.entity(either.to_id).name if self._journal else ""
        before, after = old and NamedRelation(old, to_name), new and NamedRelation(new, to_name)
        self._note("relation", either.from_id, before, after, other_id=either.to_id)

    # Synonyms

    def add_synonym(self, first: str, second: str) -> bool:
        """Returns whether the pair was new."""
        if is_new := synonyms.add_synonym(self.db, first, second):
            self._note("synonym", NO_ENTITY, None, Synonym(first, second))
        return is_new

    def remove_synonym(self, first: str, second: str) -> bool:
        """Returns whether there was such a pair."""
        if was_there := synonyms.remove_synonym(self.db, first, second):
            self._note("synonym", NO_ENTITY, Synonym(first, second), None)
        return was_there

    # Dismissed conflicts

    def add_dismissal(self, dismissal: Dismissal) -> bool:
        """Returns whether it was new."""
        self.db.execute("INSERT OR IGNORE INTO dismissal VALUES (?, ?, ?)", dismissal)
        if is_new := self.db.changes() > 0:
            entity_id, other_id = dismissal.entity_ids
            self._note("dismissal", entity_id, None, dismissal, other_id=other_id)
        return is_new

    def remove_dismissal(self, dismissal: Dismissal) -> None:
        query = "DELETE FROM dismissal WHERE (subject, first_id, second_id) = (?, ?, ?)"
        self.db.execute(query, dismissal)
        if self.db.changes():
            entity_id, other_id = dismissal.entity_ids
            self._note("dismissal", entity_id, dismissal, None, other_id=other_id)

    def _lapse_dismissals(self, subject: Subject, id: int) -> None:
        for dismissal in dismissals.involving(self.db, subject, id):
            self.remove_dismissal(dismissal)

    # Bookkeeping

    def _note(
        self,
        kind: Kind,
        entity_id: int,
        old: object,
        new: object,
        *,
        other_id: int | None = None,
        freed: str | None = None,
    ) -> None:
        """The last step of each edit."""
        if self._journal and not self._permanent:
            name = "" if entity_id == NO_ENTITY else self._tallies.entity(entity_id).name
            self._journal.note(kind, entity_id, name, other_id, old, new, freed)
        self._changed = True
        self._unflushed_edits += 1
        if self._unflushed_edits >= _EDITS_PER_FLUSH:
            self._flush()

    def _flush(self) -> None:
        self._unflushed_edits = 0
        self._tallies.flush()
        if self._journal:
            self._journal.flush()
        self._index.flush()
