"""Puts records into a graph, through the primitive edits. Only names stay in memory."""

import marshal
from collections.abc import Iterable, Sequence
from datetime import date
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

from mms.database import Connection
from mms.errors import InvalidRequest
from mms.formats.records import EntityRecord, Place, Record, RelationRecord, SynonymRecord
from mms.formats.report import Report
from mms.graph import names, periods, reads
from mms.graph.dismissals import Dismissal
from mms.graph.editor import Editor
from mms.graph.facts import adopt
from mms.graph.records import UNKNOWN_TYPE, Entity, EntityRow, Fact, Observation, Relation
from mms.search.dates import UNDATED_TAG, dates_in, day_at

_RELATIONS_PER_BATCH = 25_000

# Ends, type, dates, period and place, as plain values that marshal can write.
_WaitingRelation = tuple[str, str, str, int, int | None, str | None, str | None, int, int, str]


class Former(NamedTuple):
    """What was taken out of the graph to be loaded again, and has more to it than a file says.

    Keeping its ids lets cursors carry on, and keeping its dates stops undated facts from looking
    new whenever their neighbour changes.
    """

    entities: dict[str, tuple[int, EntityRow]]
    facts: dict[tuple[str, str], Fact]
    relations: dict[tuple[int, int, str], Relation]

    def note_entity(self, db: Connection, entity: Entity) -> None:
        query = f"SELECT {', '.join(EntityRow._fields)} FROM entity WHERE id = ?"
        row = EntityRow(*db.execute(query, (entity.id,)).fetchone())
        self.entities[entity.name] = entity.id, row
        for _, fact in reads.observations(db, entity.id, None):
            self.facts[entity.name, fact.content] = fact

    def note_relation(self, relation: Relation) -> None:
        self.relations.setdefault((relation.from_id, relation.to_id, relation.type), relation)


class Loader:
    """`undated` is the date of whatever has none. When `merging`, what the graph already held
    prevails, as it does against create_entities; otherwise the records do."""

    def __init__(
        self,
        editor: Editor,
        report: Report,
        undated: int,
        *,
        merging: bool = False,
        former: Former | None = None,
    ) -> None:
        self._editor = editor
        self._db = editor.db
        self._report = report
        self.undated = undated
        self._merging = merging
        self._former = former or Former({}, {}, {})
        self._began_empty = self._db.execute("SELECT 1 FROM entity").fetchone() is None
        self._created: dict[str, int] = {}  # ids by name
        self._aliases: list[tuple[Place, str, str]] = []
        self._with_dismissals: list[EntityRecord] = []

    def load(self, records: Iterable[Record]) -> None:
        # Aliases and relations go last, since the entities that they name may be yet to come.
        with SpooledTemporaryFile(max_size=1_000_000) as waiting:
            batch_sizes = self._load_entities(records, waiting)
            for alias in self._aliases:
                self._load_alias(*alias)
            waiting.seek(0)
            for size in batch_sizes:
                self._load_relations(marshal.loads(waiting.read(size)))
        for record in self._with_dismissals:
            load_dismissals(self._editor, record)

    def _load_entities(self, records: Iterable[Record], waiting: IO[bytes]) -> list[int]:
        relations: list[_WaitingRelation] = []
        batch_sizes = []
        for record in records:
            if isinstance(record, EntityRecord):
                self._load_entity(record)
            elif isinstance(record, SynonymRecord):
                self._load_synonym(record)
            elif isinstance(record, RelationRecord):
                dates = self.undated, record.created_at, record.valid_from, record.valid_until
                link = record.from_name, record.to_name, record.type
                relations.append((*link, *dates, *record.place))
                if len(relations) == _RELATIONS_PER_BATCH:
                    batch_sizes.append(waiting.write(marshal.dumps(relations)))
                    relations.clear()
        return [*batch_sizes, waiting.write(marshal.dumps(relations))]

    def _load_entity(self, record: EntityRecord) -> None:
        born = (
            (record.updated_at or self.undated) if record.created_at is None else record.created_at
        )
        facts = self._facts(record, born)
        may_be_held = record.name in self._created or not self._began_empty
        held = self._same_entity(record) if may_be_held else None
        if held:
            self._join(held, record)
            if self._merging and held.name not in self._created:
                facts = [fact for fact in facts if not self._update_own_copy(held, fact)]
            self._count(held.name, adopt(self._editor, held.id, facts))
        else:
            self._create(record, facts, born)
        if record.dismissed or record.distinct_from:
            self._with_dismissals.append(record)
        for alias in record.aliases:
            self._aliases.append((record.place, held.name if held else record.name, alias))

    def _facts(self, record: EntityRecord, born: int) -> list[Fact]:
        """An undated fact is as old as its entity."""
        if record.details or record.past:
            facts = [
                details.as_fact(text, born if details.created_at is None else details.created_at)
                for text, details in record.facts()
            ]
        else:
            facts = [Fact(text, born) for text in record.observations]
        if record.created_at is None:
            day = day_at(born)
            for at, (_, details) in enumerate(record.facts()):
                if details.created_at is None:
                    facts[at] = self._guessed(record.name, facts[at], day)
        return facts

    def _guessed(self, name: str, fact: Fact, day: date) -> Fact:
        """A fact that the file doesn't date. It is tagged if its meaning hangs on the guess."""
        if former := self._former.facts.get((name, fact.content)):
            fact, is_unsure = (
                fact._replace(created_at=former.created_at),
                UNDATED_TAG in former.tags,
            )
        else:
            is_unsure = not all(it.is_fixed(fact.content) for it in dates_in(fact.content, day))
        if is_unsure and UNDATED_TAG not in fact.tags:
            return fact._replace(tags=(*fact.tags, UNDATED_TAG))
        return fact

    def _update_own_copy(self, entity: Entity, fact: Fact) -> bool:
        """Whether the graph has this very fact, as when two exports of one memory meet.

        It may have ended in only one of the two, and then it has ended.
        """
        for held in reads.find_observations(self._db, entity.id, fact.content):
            if (held.fact.created_at, held.fact.valid_from) == (fact.created_at, fact.valid_from):
                if fact.valid_until and not held.fact.valid_until:
                    series = held.fact.series or fact.series
                    ended = held.fact._replace(valid_until=fact.valid_until, series=series)
                    self._editor.revise_observation(held, ended)
                    self._report.ended += 1
                return True
        return False

    def _update_own_relation(self, relation: Relation) -> bool:
        """As `_update_own_copy`."""
        for held in reads.find_relations(self._db, relation.from_id, relation.to_id, relation.type):
            if (held.created_at, held.valid_from) == (relation.created_at, relation.valid_from):
                if relation.valid_until and not held.valid_until:
                    self._editor.end_relation(held, relation.valid_until)
                    self._report.ended += 1
                return True
        return False

    def _same_entity(self, record: EntityRecord) -> Entity | None:
        held = names.holder(self._db, record.name)
        if held is None or held.name == record.name:
            return held
        if self._merging and record.type in (None, UNKNOWN_TYPE, held.type):
            return held
        for alias in reads.aliases(self._db, held.id):
            if alias.name == record.name:
                self._editor.remove_alias(held.id, alias)
        self._report.repaired.add(record.place, "this name is no longer another entity's alias")
        return None

    def _create(self, record: EntityRecord, facts: Sequence[Fact], born: int) -> None:
        updated = born
        if record.details and facts and record.created_at is None:
            dates = [fact.created_at for fact in facts]
            born, updated = min(dates), max(dates)
        if record.updated_at is not None:
            updated = record.updated_at
        used = updated if record.used_at is None else record.used_at
        name, type = record.name, record.type or record.usual_type or UNKNOWN_TYPE
        self._report.entities += 1
        if name in self._former.entities:
            entity_id, former = self._former.entities[name]
            born = former.created_at if record.created_at is None else born
            used = max(used, former.used_at)
            row = EntityRow(name, type, born, updated, used, former.use_count, former.next_position)
            self._editor.put_entity(entity_id, row)
        else:
            row = EntityRow(name, type, born, updated, used, record.use_count)
            entity_id = self._editor.add_entity(row)
        self._count(name, self._editor.add_observations(entity_id, facts))
        self._created[name] = entity_id

    def _count(self, name: str, added: Sequence[Observation]) -> None:
        self._report.observations += len(added)
        if added:
            self._report.samples.offer(name, added[len(added) // 2].fact.content)

    def _join(self, held: Entity, record: EntityRecord) -> None:
        prevails = self._merging and held.name not in self._created
        if not prevails:
            self._report.repaired.add(record.place, "a repeated entity was joined to the first")
        if record.type is None and record.usual_type and held.type == UNKNOWN_TYPE:
            self._editor.set_type(held.id, record.usual_type)
        if record.type is None or record.type in (UNKNOWN_TYPE, held.type):
            return
        if prevails and held.type != UNKNOWN_TYPE:
            self._report.repaired.add(record.place, "an existing entity kept its own type")
        else:
            self._editor.set_type(held.id, record.type)

    def _load_alias(self, place: Place, name: str, alias: str) -> None:
        held = names.holder(self._db, alias)
        if held is None:
            self._editor.add_alias(names.require_exact(self._db, name).id, alias)
        elif held.name != name:
            self._report.repaired.add(place, "an alias that names another entity was left out")

    def _load_relations(self, relations: list[_WaitingRelation]) -> None:
        for from_name, to_name, type, undated, stated, start, end, line, item, file in relations:
            place, born = Place(line, item, file), undated if stated is None else stated
            from_id = self._created.get(from_name) or self._end(from_name, place, born)
            to_id = self._created.get(to_name) or self._end(to_name, place, born)
            relation = Relation(0, from_id, to_id, type, born, start, end)
            if former := self._former.relations.pop((from_id, to_id, type), None):
                born = former.created_at if stated is None else stated
                relation = relation._replace(id=former.id, created_at=born)
            has_new_end = from_name in self._created or to_name in self._created
            if has_new_end or not (self._merging and self._update_own_relation(relation)):
                self._report.relations += self._editor.add_relation(relation)

    def _end(self, name: str, place: Place, born: int) -> int:
        if held := names.holder(self._db, name):
            return held.id
        if place.file and not place.line and not place.item:  # a note's link, where it is usual
            self._report.only_linked += 1
        else:
            remark = "a relation's missing end was created, of type unknown"
            self._report.repaired.add(place, remark)
        self._create(EntityRecord(name, None), (), born)
        return self._created[name]

    def _load_synonym(self, record: SynonymRecord) -> None:
        try:
            if not record.is_removed:
                self._report.synonyms += self._editor.add_synonym(record.first, record.second)
            elif not self._merging:
                self._editor.remove_synonym(record.first, record.second)
        except InvalidRequest:
            self._report.repaired.add(Place(), "a synonym that could find nothing was left out")


def load_dismissals(editor: Editor, record: EntityRecord) -> None:
    """Those whose two sides are in the graph."""
    db = editor.db
    entity = names.require(db, record.name)
    for name in record.distinct_from:
        if (other := names.exact(db, name)) and other.id != entity.id:
            editor.add_dismissal(Dismissal.of("entity", entity.id, other.id))
    for pair in record.dismissed:
        first, second = (
            periods.unended(reads.find_observations(db, entity.id, text), editor.now)
            for text in pair
        )
        if first and second:
            editor.add_dismissal(Dismissal.of("observation", first[0].id, second[0].id))
