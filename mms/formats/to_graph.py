"""Puts records into a graph, through the primitive edits. Only names stay in memory."""

import marshal
from collections.abc import Iterable, Sequence
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

from mms.errors import InvalidRequest
from mms.formats.records import Details, EntityRecord, Place, Record, RelationRecord, SynonymRecord
from mms.formats.report import Report
from mms.graph import names, reads
from mms.graph.editor import Editor
from mms.graph.records import UNKNOWN_TYPE, Activity, Entity, EntityRow, Fact, Relation

_RELATIONS_PER_BATCH = 25_000
_NO_DETAILS = Details()

_WaitingRelation = tuple[str, str, str, int, int, int, str]  # ends, type, date and place


class Former(NamedTuple):
    """The ids and uses of what was taken out of the graph, should the records bring it back."""

    entities: dict[str, tuple[int, Activity]]
    relations: dict[tuple[int, int, str], int]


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
        self._former = former or Former({}, {})
        self._began_empty = self._db.execute("SELECT 1 FROM entity").fetchone() is None
        self._created: dict[str, int] = {}  # ids by name
        self._aliases: list[tuple[Place, str, str]] = []

    def load(self, records: Iterable[Record]) -> None:
        # Aliases and relations go last, since the entities that they name may be yet to come.
        with SpooledTemporaryFile(max_size=1_000_000) as waiting:
            batch_sizes = self._load_entities(records, waiting)
            for alias in self._aliases:
                self._load_alias(*alias)
            waiting.seek(0)
            for size in batch_sizes:
                self._load_relations(marshal.loads(waiting.read(size)))

    def _load_entities(self, records: Iterable[Record], waiting: IO[bytes]) -> list[int]:
        relations: list[_WaitingRelation] = []
        batch_sizes = []
        for record in records:
            if isinstance(record, EntityRecord):
                self._load_entity(record)
            elif isinstance(record, SynonymRecord):
                self._load_synonym(record)
            elif isinstance(record, RelationRecord):
                born = self.undated if record.created_at is None else record.created_at
                relations.append((*record[:3], born, *record.place))
                if len(relations) == _RELATIONS_PER_BATCH:
                    batch_sizes.append(waiting.write(marshal.dumps(relations)))
                    relations.clear()
        return [*batch_sizes, waiting.write(marshal.dumps(relations))]

    def _load_entity(self, record: EntityRecord) -> None:
        born = self.undated if record.created_at is None else record.created_at
        contents = dict.fromkeys(record.observations)
        if record.details:
            facts = [_fact(text, record.details.get(text, _NO_DETAILS), born) for text in contents]
        else:
            facts = [Fact(text, born) for text in contents]
        may_be_held = record.name in self._created or not self._began_empty
        held = self._same_entity(record) if may_be_held else None
        if held:
            self._join(held, record)
            added = self._editor.add_observations(held.id, facts)
            self._report.observations += len(added)
        else:
            self._create(record, facts, born)
        for alias in record.aliases:
            self._aliases.append((record.place, held.name if held else record.name, alias))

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
        name, type = record.name, record.type or UNKNOWN_TYPE
        self._report.entities += 1
        self._report.observations += len(facts)
        if name in self._former.entities:
            entity_id, former = self._former.entities[name]
            activity = Activity(updated, max(used, former.used_at), former.use_count)
            self._editor.put_entity(entity_id, EntityRow(name, type, born, *activity))
        else:
            row = EntityRow(name, type, born, updated, used, record.use_count)
            entity_id = self._editor.add_entity(row)
        self._editor.add_observations(entity_id, facts)
        self._created[name] = entity_id

    def _join(self, held: Entity, record: EntityRecord) -> None:
        prevails = self._merging and held.name not in self._created
        if not prevails:
            self._report.repaired.add(record.place, "a repeated entity was joined to the first")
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
        for from_name, to_name, type, born, line, item, file in relations:
            place = Place(line, item, file)
            from_id = self._created.get(from_name) or self._end(from_name, place, born)
            to_id = self._created.get(to_name) or self._end(to_name, place, born)
            id = self._former.relations.get((from_id, to_id, type), 0)
            self._report.relations += self._editor.add_relation(
                Relation(id, from_id, to_id, type, born)
            )

    def _end(self, name: str, place: Place, born: int) -> int:
        if held := names.holder(self._db, name):
            return held.id
        self._report.repaired.add(place, "a relation's missing end was created, of type unknown")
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


def _fact(content: str, details: Details, undated: int) -> Fact:
    created_at = undated if details.created_at is None else details.created_at
    return Fact(content, created_at, *details[1:5])
