"""Keeps a private database and the lines of a JSONL file in step, in both directions.

Each entity and relation has one line. A line that nobody changed is written back as it was, and
one that is read back unchanged costs no work in the database.
"""

import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from mms import times
from mms.database import Connection
from mms.database.ids import POSITION_BITS
from mms.formats.from_graph import entity_record, relation_record, synonym_records
from mms.formats.jsonl_writer import jsonl_line
from mms.formats.records import Details, EntityRecord, OtherRecord, Record, RelationRecord
from mms.formats.report import Report
from mms.formats.to_graph import Former, Loader
from mms.graph import names, reads, retention, writes
from mms.graph.editor import Editor
from mms.graph.records import Relation
from mms.search.synonyms import seed_synonyms

Key = tuple[Literal["entity", "relation", "synonyms", "other"], int]
# In the file's order. What was deleted keeps an empty line, and with it its place for an undo.
Lines = dict[Key, bytes]
# The records that had keys which mms does not use, to give those back to a rewritten line.
Originals = dict[Key, list[EntityRecord | RelationRecord]]
# Each record of a file with its line, which is empty if it cannot be written back as it was.
Read = list[tuple[Record, bytes]]

_SYNONYMS: Key = ("synonyms", 0)
# Without it, a file left with only other programs' lines would be refused as no memory.
_EMPTY_GRAPH = b'{"entities":[],"relations":[]}'
_OWNERS = {
    "entity": "'entity', {}.id",
    "alias": "'entity', {}.entity_id",
    "observation": f"'entity', {{}}.id >> {POSITION_BITS}",
    "relation": "'relation', {}.id",
    "synonym": "'synonyms', 0",
}


def _track_changes(db: Connection) -> None:
    """Have SQLite list the lines that a transaction makes stale, whatever tool it ran."""
    db.execute("CREATE TEMP TABLE IF NOT EXISTS stale (kind, id, UNIQUE (kind, id))")
    db.execute("DELETE FROM stale")
    triggers = [
        f"{event} ON {table} BEGIN INSERT OR IGNORE INTO stale VALUES ({owner.format(row)})"
        for table, owner in _OWNERS.items()
        for event, row in (("INSERT", "new"), ("DELETE", "old"))
    ]
    triggers += [
        "UPDATE ON entity"
        " WHEN (old.name, old.type, old.updated_at) != (new.name, new.type, new.updated_at)"
        " BEGIN INSERT OR IGNORE INTO stale VALUES ('entity', new.id)",
        "UPDATE OF name ON entity BEGIN INSERT OR IGNORE INTO stale"
        " SELECT 'relation', id FROM relation WHERE from_id = new.id OR to_id = new.id",
    ]
    for number, trigger in enumerate(triggers):
        db.execute(f"CREATE TEMP TRIGGER IF NOT EXISTS stale_{number} AFTER {trigger}; END")


class Mirror:
    """Never changed in place, so it can be dropped along with a transaction that fails."""

    def __init__(self, lines: Lines, originals: Originals) -> None:
        self._lines = lines
        self._originals = originals

    def content(self, db: Connection) -> bytes:
        lines = list(filter(None, self._lines.values()))
        if lines and not reads.totals(db, times.now()).entities:
            lines.append(_EMPTY_GRAPH)
        return b"\n".join([*lines, b""])

    def has_other_lines(self) -> bool:
        return any(kind == "other" for kind, _ in self._lines)

    def after_write(self, db: Connection) -> "Mirror | None":
        """None if the transaction changed nothing that the file holds."""
        stale = db.execute("SELECT kind, id FROM stale ORDER BY rowid").fetchall()
        if not stale:
            return None
        db.execute("DELETE FROM stale")
        rewritten = {key: _render(db, key, self._originals.get(key, [])) for key in stale}
        return Mirror(self._lines | rewritten, self._originals)

    def after_reading(
        self, db: Connection, records: Iterable[Record], report: Report, undated: int
    ) -> "Mirror":
        """Make the database hold these records, and forget its history."""
        retention.drop_history(db)
        # From the clock, so that an id from another process or an earlier file matches nothing.
        db.execute(
            "UPDATE state SET last_change_id = max(last_change_id + 1, ?)",
            (time.time_ns() // 1000,),
        )
        editor = Editor(db, tool="reload", now=times.now(), keep_history=False)
        editor.make_reversal(0)  # the dates are the file's
        former = Former({}, {})  # so that cursors and ranking carry on
        read = [(record, _line_of(record)) for record in records]
        unchanged = self._unload_changed(editor, read, former)
        db.execute("DELETE FROM synonym")
        seed_synonyms(db)
        loader = Loader(editor, report, undated, former=former)
        loader.load(record for record, line in read if line not in unchanged)
        editor.finish()
        mirror = _arrange(db, read, unchanged)
        _track_changes(db)
        return mirror

    def _unload_changed(self, editor: Editor, read: Read, former: Former) -> Mapping[bytes, Key]:
        """Returns the lines that the database still holds as they are."""
        held = {key: line for key, line in self._lines.items() if line and key[0] != "other"}
        if not held:
            return {}
        old_lines, new_lines = set(held.values()), {line for _, line in read}
        changed = [key for key, line in held.items() if line not in new_lines]
        for record, line in read:
            # A second line for an entity changes it, though the first is still there.
            if (
                line not in old_lines
                and isinstance(record, EntityRecord)
                and (entity := names.exact(editor.db, record.name))
            ):
                changed.append(("entity", entity.id))
        for kind, id in changed:
            if held.pop((kind, id), None) is None:
                continue
            if kind == "entity":
                for relation in _unload_entity(editor, id, former):
                    held.pop(("relation", relation.id), None)
            elif kind == "relation":
                _unload_relation(editor, id, former)
        return {line: key for key, line in held.items()}


def _unload_entity(editor: Editor, entity_id: int, former: Former) -> list[Relation]:
    """Returns the relations that went with it."""
    entity = reads.entity(editor.db, entity_id)
    assert entity is not None
    former.entities[entity.name] = entity_id, editor.activity(entity_id)
    relations = reads.relations(editor.db, entity_id)
    former.relations.update((relation[1:4], relation.id) for relation in relations)
    writes.delete_entity(editor, entity_id)
    return relations


def _unload_relation(editor: Editor, relation_id: int, former: Former) -> None:
    relation = reads.relation(editor.db, relation_id)
    assert relation is not None
    former.relations[relation.from_id, relation.to_id, relation.type] = relation_id
    editor.remove_relation(relation)


def _arrange(db: Connection, read: Read, unchanged: Mapping[bytes, Key]) -> Mirror:
    """The lines of a file that has just been loaded. An empty one is yet to be rendered."""
    entity_ids = dict(db.execute("SELECT name, id FROM entity"))
    lines: Lines = {}
    originals: Originals = {}
    for number, (record, line) in enumerate(read):
        if isinstance(record, OtherRecord):
            lines["other", number] = record.text.encode(errors="surrogateescape")
        elif isinstance(record, EntityRecord | RelationRecord):
            if isinstance(record, EntityRecord):
                key: Key = "entity", entity_ids[record.name]
            else:
                key = unchanged.get(line) or ("relation", _relation_id(db, record, entity_ids))
                # A line that names an end by an alias must not outlive the alias.
                if record.from_name not in entity_ids or record.to_name not in entity_ids:
                    line = b""
            lines[key] = line if lines.get(key, line) == line else b""
            if _has_unused(record):
                originals.setdefault(key, []).append(record)
    for entity_id in sorted(entity_ids.values()):  # the ends that relations lacked
        lines.setdefault(("entity", entity_id), b"")
    lines[_SYNONYMS] = b""
    return Mirror(
        {key: line or _render(db, key, originals.get(key, [])) for key, line in lines.items()},
        originals,
    )


def _relation_id(db: Connection, record: RelationRecord, ids: Mapping[str, int]) -> int:
    from_id, to_id = (ids.get(name) or names.require(db, name).id for name in record[:2])
    return reads.find_relations(db, from_id, to_id, record.type)[0].id


def _render(db: Connection, key: Key, originals: Iterable[EntityRecord | RelationRecord]) -> bytes:
    if key == _SYNONYMS:
        return "\n".join(map(jsonl_line, synonym_records(db))).encode()
    unused: dict[str, Any] = {}
    for original in originals:
        unused |= original.unused
    if key[0] == "relation":
        relation = relation_record(db, key[1])
        return jsonl_line(relation._replace(unused=unused)).encode() if relation else b""
    if (entity := reads.entity(db, key[1])) is None:
        return b""
    record = entity_record(db, entity)
    details = dict(record.details)
    for original in originals:
        if isinstance(original, EntityRecord):
            for content in original.details.keys() & record.observations:
                stored = details.get(content, Details(record.created_at))
                details[content] = stored._replace(unused=original.details[content].unused)
    return jsonl_line(record._replace(details=details, unused=unused)).encode()


def _has_unused(record: EntityRecord | RelationRecord) -> bool:
    details = record.details.values() if isinstance(record, EntityRecord) else ()
    return bool(record.unused) or any(found.unused for found in details)


def _line_of(record: Record) -> bytes:
    return (
        (record.text or "").encode() if isinstance(record, EntityRecord | RelationRecord) else b""
    )
