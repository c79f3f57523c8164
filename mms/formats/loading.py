"""Puts records into a graph, through the primitive edits and in bounded memory."""

import marshal
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from typing import IO

from mms.errors import Mistake
from mms.formats.records import Details, EntityRecord, Place, Record, RelationRecord, SynonymRecord
from mms.formats.report import Report
from mms.graph import names, reads
from mms.graph.editor import Editor
from mms.graph.records import UNKNOWN_TYPE, Activity, Entity, Fact
from mms.search.synonyms import add_synonym, remove_synonym

_RELATIONS_PER_BATCH = 5_000
_NO_DETAILS = Details()


class Loader:
    """`undated` is the date of whatever has none. When `merging`, what the graph already held
    prevails, as it does against create_entities; otherwise the records do."""

    def __init__(self, editor: Editor, report: Report, undated: int, *, merging: bool = False):
        self._editor = editor
        self._db = editor.db
        self._report = report
        self._undated = undated
        self._merging = merging
        (last_id,) = self._db.execute("SELECT last_entity_id FROM state").fetchone()
        self._last_prevailing_id: int = last_id if merging else 0
        self._aliases: list[tuple[Place, int, str]] = []

    def load(self, records: Iterable[Record]) -> None:
        # Aliases and relations go last, since the entities that they name may be yet to come.
        with SpooledTemporaryFile(max_size=1_000_000) as waiting:
            batches = self._load_entities(records, waiting)
            for alias in self._aliases:
                self._load_alias(*alias)
            waiting.seek(0)
            for _ in range(batches):
                for *relation, line, item in marshal.load(waiting):
                    self._load_relation(Place(line, item), *relation)

    def _load_entities(self, records: Iterable[Record], waiting: IO[bytes]) -> int:
        relations = []
        batches = 1
        for record in records:
            if isinstance(record, EntityRecord):
                self._load_entity(record)
            elif isinstance(record, SynonymRecord):
                self._load_synonym(record)
            elif isinstance(record, RelationRecord):
                relations.append((*record[:4], *record.place))
                if len(relations) == _RELATIONS_PER_BATCH:
                    marshal.dump(relations, waiting)
                    relations.clear()
                    batches += 1
        marshal.dump(relations, waiting)
        return batches

    def _load_entity(self, record: EntityRecord) -> None:
        born = self._undated if record.created_at is None else record.created_at
        if record.details:
            facts = [
                _fact(content, record.details.get(content, _NO_DETAILS), born)
                for content in record.observations
            ]
        else:
            facts = [Fact(content, born) for content in record.observations]
        held = self._same_entity(record)
        entity_id = held.id if held else self._create(record, facts, born)
        if held:
            self._join(held, record)
        self._report.observations += len(self._editor.add_observations(entity_id, facts))
        self._aliases += [(record.place, entity_id, alias) for alias in record.aliases]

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

    def _create(self, record: EntityRecord, facts: list[Fact], born: int) -> int:
        updated = born
        if record.details and facts and record.created_at is None:
            born = min(fact.created_at for fact in facts)
            updated = max(fact.created_at for fact in facts)
        if record.updated_at is not None:
            updated = record.updated_at
        used = updated if record.used_at is None else record.used_at
        self._report.entities += 1
        activity = Activity(updated, used, record.use_count)
        return self.add_entity(record.name, record.type or UNKNOWN_TYPE, born, activity)

    def _join(self, held: Entity, record: EntityRecord) -> None:
        prevails = held.id <= self._last_prevailing_id
        if not prevails:
            self._report.repaired.add(record.place, "a repeated entity was joined to the first")
        if record.type is None or record.type in (UNKNOWN_TYPE, held.type):
            return
        if prevails and held.type != UNKNOWN_TYPE:
            self._report.repaired.add(record.place, "an existing entity kept its own type")
        else:
            self._editor.set_type(held.id, record.type)

    def _load_alias(self, place: Place, entity_id: int, alias: str) -> None:
        held = names.holder(self._db, alias)
        if held is None:
            self._editor.add_alias(entity_id, alias)
        elif held.id != entity_id:
            self._report.repaired.add(place, "an alias that names another entity was left out")

    def _load_relation(
        self, place: Place, from_name: str, to_name: str, type: str, created_at: int | None
    ) -> None:
        born = self._undated if created_at is None else created_at
        from_id, to_id = self._end(from_name, place, born), self._end(to_name, place, born)
        self._report.relations += self.add_relation(from_id, to_id, type, born)

    def _end(self, name: str, place: Place, born: int) -> int:
        if held := names.holder(self._db, name):
            return held.id
        self._report.repaired.add(place, "a relation's missing end was created, of type unknown")
        self._report.entities += 1
        return self.add_entity(name, UNKNOWN_TYPE, born, Activity(born, born, 0))

    def _load_synonym(self, record: SynonymRecord) -> None:
        try:
            if not record.is_removed:
                add_synonym(self._db, record.first, record.second)
            elif not self._merging:
                remove_synonym(self._db, record.first, record.second)
        except Mistake:
            self._report.repaired.add(Place(), "a synonym that could find nothing was left out")

    # A live file overrides these two, to give what it reloads its former id.

    def add_entity(self, name: str, type: str, born: int, activity: Activity) -> int:
        return self._editor.add_entity(name, type, born, activity)

    def add_relation(self, from_id: int, to_id: int, type: str, born: int) -> bool:
        return self._editor.add_relation(from_id, to_id, type, born)


def _fact(content: str, details: Details, undated: int) -> Fact:
    created_at = undated if details.created_at is None else details.created_at
    return Fact(content, created_at, *details[1:5])
