"""What a permanent deletion erased, so that it can be repeated in a snapshot.

The request alone is not enough. Say that since Monday's snapshot Ash was renamed Ashley, and her
"PIN is 4711" was corrected to "PIN is 4712". To forget the latter takes both wordings from the
memory, but the snapshot knows neither that name nor that text. So we note which entities and texts
the deletion took away, and look for those. A snapshot can be older than all of history, so we also
note the positions of the facts, which a correction keeps, and the aliases that merges left.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from mms import times
from mms.database import Connection
from mms.database.ids import PAST, entity_of
from mms.database.validity import When
from mms.graph import forgetting, journal, lineage, names, periods, reads, writes
from mms.graph.editor import Editor
from mms.graph.records import Entity
from mms.search import index

# An id, and the time of creation: a snapshot may be of an earlier memory at the same path.
Identity = tuple[int, int]
_IDENTITY = "SELECT id, created_at FROM entity WHERE id = ?"


class Forgotten:
    """Forgets as `forgetting` does, and keeps what `repeat` needs to do the same in a snapshot."""

    def __init__(self) -> None:
        self._entity_names: set[str] = set()
        self._observations: defaultdict[str, set[str]] = defaultdict(set)
        self._entities: set[Identity] = set()
        self._texts: defaultdict[Identity, set[str]] = defaultdict(set)
        self._labels: defaultdict[Identity, set[str]] = defaultdict(set)
        self._positions: set[Identity] = set()
        self._present_names: dict[str, str] = {}  # of those who had a forgotten name

    def forget_entity(self, editor: Editor, name: str) -> bool:
        self._entity_names.add(name)
        with self._noting_losses(editor.db, name):
            return forgetting.forget_entity(editor, name)

    def forget_name(self, editor: Editor, name: str) -> list[Entity]:
        if bearers := forgetting.forget_name(editor, name):
            self._present_names[name] = bearers[0].name
        return bearers

    def forget_observations(self, editor: Editor, name: str, contents: Collection[str]) -> set[str]:
        self._observations[name].update(contents)
        family = _family(editor.db, name)
        positions = _positions(editor.db, family)
        with self._noting_losses(editor.db, name):
            found = forgetting.forget_observations(editor, name, contents)
        self._positions |= positions - _positions(editor.db, family)
        return found | self._forget_labels(editor, family, set(contents) - found)

    def _forget_labels(self, editor: Editor, family: set[int], texts: set[str]) -> set[str]:
        """A text that is no fact may be a source or a tag. One that is still in use stays."""
        if not texts:
            return set()
        db, entities = editor.db, _known(editor.db, family)[0]
        for entity_id in family:
            for row in periods.unended(list(reads.observations(db, entity_id, None)), editor.now):
                texts -= forgetting.labels_of(row.fact)
        for identity in entities:
            self._labels[identity] |= texts
        return forgetting.forget_labels(editor, family, texts)

    def was_asked(self) -> bool:
        """A snapshot may hold what was asked for, even if the memory did not."""
        return bool(self._entity_names or self._observations)

    def repeat(self, memory: Connection, db: Connection) -> None:
        """Inside a write transaction on a snapshot, `db`. What `memory` still holds is spared."""
        present_names = self._present_names | {
            name: survivor.name
            for name in self._entity_names
            if (survivor := _survivor(memory, db, name))
        }
        # These are ordinary changes, so that history links each former name to its bearer.
        editor = Editor(db, tool="forget", now=times.now())
        for name, present in present_names.items():
            _give_up_name(editor, name, present)
        editor.finish()

        editor = Editor(db, tool="forget", now=times.now(), keep_history=False)
        editor.make_permanent()
        for name, texts in self._former_wordings(memory, db).items():
            forgetting.forget_observations(editor, name, texts, memory)
        for identity, texts in self._texts.items():
            if known_as := _name_of(db, identity):
                forgetting.forget_observations(editor, known_as, texts, memory)
        for name, texts in self._observations.items():
            forgetting.forget_observations(editor, name, texts, memory)
        for identity, labels in self._labels.items():
            if known_as := _name_of(db, identity):
                forgetting.forget_labels(editor, _family(db, known_as), labels)
        for identity in self._entities:
            if known_as := _name_of(db, identity):
                forgetting.forget_entity(editor, known_as)
        for name in self._entity_names:
            if name in present_names or not forgetting.forget_entity(editor, name):
                forgetting.forget_name(editor, name)
        editor.finish()
        index.compact(db)

    def _former_wordings(self, memory: Connection, db: Connection) -> dict[str, set[str]]:
        """What the snapshot has in the positions that were emptied, by entity."""
        found = defaultdict(set)
        for id, created_at in self._positions:
            row = reads.observation(db, id) or reads.observation(db, id | PAST)
            owner = reads.entity(db, entity_of(id))
            if not (row and owner and row.fact.created_at == created_at):
                continue
            if not reads.find_observations(memory, owner.id, row.fact.content):
                found[owner.name].add(row.fact.content)
        return found

    @contextmanager
    def _noting_losses(self, db: Connection, name: str) -> Iterator[None]:
        family = _family(db, name)
        entities, texts = _known(db, family)
        aliases = [alias.name for id in family for alias in reads.aliases(db, id)]
        yield
        entities_left, texts_left = _known(db, family)
        self._entities |= entities - entities_left
        self._entity_names.update(it for it in aliases if not names.holder(db, it))
        if lost := texts - texts_left:
            for identity in entities_left:
                self._texts[identity] |= lost
            for alias in aliases:
                self._observations[alias] |= lost


def preview(editor: Editor, name: str, contents: Collection[str] | None) -> dict[str, list[str]]:
    """What forgetting these facts, or with None the whole entity, would take.

    That is the names of `entities`, and texts that are `present`, `past`, or only in `history`.
    It forgets them and rolls back, so the answer is exact. `editor` cannot be used afterwards.
    """
    db, family = editor.db, _family(editor.db, name)
    entities, texts = _known(db, family)
    called = {it: _last_name(db, it[0]) for it in entities}
    present, held = (
        {content for id in family for _, content in reads.contents(db, id, when)}
        for when in (When(editor.now), None)
    )
    db.execute("SAVEPOINT preview")
    editor.make_permanent()
    labels: set[str] = set()
    if contents is None:
        forgetting.forget_entity(editor, name)
    else:
        labels = Forgotten().forget_observations(editor, name, contents) - texts
    entities_left, texts_left = _known(db, family)
    db.execute("ROLLBACK TO preview; RELEASE preview")
    lost = texts - texts_left
    doomed = {
        "entities": {called[it] for it in entities - entities_left},
        "present": lost & present,
        "past": lost & (held - present),
        "history": (lost - held) | labels,
    }
    return {where: sorted(some) for where, some in doomed.items() if some}


def _last_name(db: Connection, entity_id: int) -> str:
    if entity := reads.entity(db, entity_id):
        return entity.name
    return [
        edit.entity_name for edit in journal.edits_of(db, [entity_id]) if edit.kind == "entity"
    ][-1]


def _family(db: Connection, name: str) -> set[int]:
    """Every entity that may hold, or have held, the facts of one by this name."""
    bearers = lineage.all_holders(db, name)
    return lineage.with_earlier_lives(db, lineage.with_merge_targets(db, bearers))


def _known(db: Connection, entity_ids: set[int]) -> tuple[set[Identity], set[str]]:
    """What the graph and its history hold of these entities."""
    entities: set[Identity] = set()
    texts: set[str] = set()
    for entity_id in entity_ids:
        if living := db.execute(_IDENTITY, (entity_id,)).fetchone():
            entities.add(living)
            texts.update(content for _, content in reads.contents(db, entity_id, None))
        for edit in journal.edits_of(db, [entity_id]):
            if edit.kind == "entity":
                entities.update((entity_id, row.created_at) for row in edit.values)
            elif edit.kind == "observation":
                texts.update(observation.fact.content for observation in edit.values)
    return entities, texts


def _positions(db: Connection, entity_ids: set[int]) -> set[Identity]:
    rows = (row for id in entity_ids for row in reads.observations(db, id, None))
    return {(id & ~PAST, fact.created_at) for id, fact in rows}


def _survivor(memory: Connection, db: Connection, name: str) -> Entity | None:
    """The snapshot's entity of that name, if it lives on in the memory under another."""
    if entity := names.exact(db, name):
        then, now = (it.execute(_IDENTITY, (entity.id,)).fetchone() for it in (db, memory))
        if then == now and (survivor := reads.entity(memory, entity.id)) and survivor.name != name:
            return survivor
    return None


def _name_of(db: Connection, identity: Identity) -> str | None:
    """Its name here, or its last one if it was deleted and nobody else has that now."""
    entity_id, created_at = identity
    if entity := reads.entity(db, entity_id):
        return entity.name if db.execute(_IDENTITY, (entity_id,)).fetchone() == identity else None
    rows = [
        row
        for edit in journal.edits_of(db, [entity_id])
        if edit.kind == "entity"
        for row in edit.values
    ]
    if rows and rows[-1].created_at == created_at and not names.exact(db, rows[-1].name):
        return str(rows[-1].name)
    return None


def _give_up_name(editor: Editor, name: str, present: str) -> None:
    """In a snapshot, the rename or merge that made this a former name may be yet to come."""
    if entity := names.exact(editor.db, name):
        holder = names.holder(editor.db, present)
        if holder and holder.id != entity.id:
            writes.merge(editor, entity, holder)
        else:
            writes.rename(editor, entity, present)
