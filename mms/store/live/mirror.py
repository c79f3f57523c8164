"""Keeps the index of a live JSONL file and the file's lines in step, in both directions.

The index is an ordinary memory with one more table, `line`. That holds the file's lines in order,
each with the entity or relation that it stands for.

Writing. Triggers list the entities and relations that a transaction touched, whatever tool ran.
Only their lines are rendered again, and the file is all the lines joined. So the others stay byte
for byte, and keys that mms does not use are carried over from the old line to the new.

Reading. When another program has changed the file, its lines are compared with the table's. What
a changed line stood for is taken out of the graph and loaded again, under the id that it had. Only
those lines are parsed.

    file    1 Mira: Sails          2 Noor: Rows          3 Mira knows Noor
    mms adds a fact to Noor        line 2 is rendered; 1 and 3 are copied
    an editor changes line 1       Mira and her relation are loaded again; Noor is not touched
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

from mms import times
from mms.database import Connection
from mms.database.ids import PAST, POSITION_BITS
from mms.database.validity import SCHEDULED_OBSERVATIONS, SCHEDULED_RELATIONS
from mms.formats.from_graph import entity_record, relation_record, synonym_records
from mms.formats.json_reader import read_again, read_records
from mms.formats.jsonl_writer import EMPTY_GRAPH, jsonl_line
from mms.formats.records import Details, EntityRecord, OtherRecord, Record, RelationRecord
from mms.formats.report import Report
from mms.formats.to_graph import Former, Loader, load_dismissals
from mms.graph import names, periods, reads, writes
from mms.graph.editor import Editor
from mms.search import index
from mms.search.synonyms import seed_synonyms

Key = tuple[Literal["entity", "relation", "synonyms", "other"], int]
Lines = dict[int, bytes]  # by position
# A record's keys that mms does not use, under "", and those of each fact, under its text.
Unused = dict[str, dict[str, Any]]

_SYNONYMS: Key = ("synonyms", 0)
# For each table, the line that a row belongs to. Ending a row must not move it to another.
_OWNERS = {
    "entity": "'entity', {}.id",
    "alias": "'entity', {}.entity_id",
    "observation": f"'entity', ({{}}.id & ~{PAST}) >> {POSITION_BITS}",
    "relation": f"'relation', {{}}.id & ~{PAST}",
    "synonym": "'synonyms', 0",
}
_EVENTS = ("INSERT", "new"), ("DELETE", "old")
_MARK_STALE = "BEGIN INSERT OR IGNORE INTO stale"


def track_changes(db: Connection) -> None:
    """Call this once the first reading is done, which would be slowed for nothing."""
    triggers = [
        f"{event} ON {table} {_MARK_STALE} VALUES ({owner.format(row)})"
        for table, owner in _OWNERS.items()
        for event, row in _EVENTS
    ]
    triggers += [
        "UPDATE ON entity"
        " WHEN (old.name, old.type, old.updated_at) != (new.name, new.type, new.updated_at)"
        f" {_MARK_STALE} VALUES ('entity', new.id)",
        f"UPDATE OF name ON entity WHEN old.name != new.name {_MARK_STALE}"
        f" SELECT 'relation', id & ~{PAST} FROM relation WHERE from_id = new.id OR to_id = new.id",
    ]
    triggers += [
        f"{event} ON dismissal {_MARK_STALE} SELECT 'entity',"
        f" iif({row}.subject = 'entity', {row}.{side}, {row}.{side} >> {POSITION_BITS})"
        for event, row in _EVENTS
        for side in ("first_id", "second_id")
    ]
    for number, trigger in enumerate(triggers):
        db.execute(f"CREATE TRIGGER IF NOT EXISTS stale_{number} AFTER {trigger}; END")


def all_lines(db: Connection) -> Lines:
    return dict(db.execute("SELECT position, text FROM line"))


def content(db: Connection, lines: Lines) -> bytes:
    joined = _joined(map(lines.__getitem__, sorted(lines)))
    if joined and not db.execute("SELECT 1 FROM entity").fetchone():
        joined += f"{EMPTY_GRAPH}\n".encode()
    return joined


def _joined(lines: Iterable[bytes]) -> bytes:
    return b"\n".join([*filter(None, lines), b""])


# From the graph to the lines


class Rendered(NamedTuple):
    """The lines that one transaction has changed."""

    by_position: Lines
    before: bytes
    after: bytes


# Nothing is written when the clock ends a fact, so its line goes on showing it to older servers.
_MARK_LAPSED = f"""
    INSERT OR IGNORE INTO stale
    SELECT kind, line.id FROM (SELECT id FROM {SCHEDULED_RELATIONS} AND ends_at <= ?1) AS lapsed
    CROSS JOIN line ON (kind, line.id) = ('relation', lapsed.id)
    WHERE NOT instr(text, CAST('"pastRelation"' AS BLOB))
    UNION SELECT kind, line.id
    FROM (SELECT id, content FROM {SCHEDULED_OBSERVATIONS} AND ends_at <= ?1) AS lapsed
    CROSS JOIN line ON (kind, line.id) = ('entity', lapsed.id >> {POSITION_BITS})
    WHERE lapsed.content IN (SELECT value FROM json_each(
        iif(json_valid(CAST(text AS TEXT)), CAST(text AS TEXT), '{{}}'), '$.observations'))"""


def render_stale(db: Connection) -> Rendered:
    if db.execute("SELECT 1 FROM stale").fetchone():
        db.execute(_MARK_LAPSED, (times.now(),))
    before: Lines = {}
    after: Lines = {}
    for key in db.execute("SELECT kind, id FROM stale ORDER BY rowid").fetchall():
        query = "SELECT position, text, unused FROM line WHERE kind = ? AND id = ? ORDER BY 1"
        rows = db.execute(query, key).fetchall()
        if not rows:
            query = (
                "INSERT INTO line VALUES (NULL, ?, ?, x'', NULL) RETURNING position, text, unused"
            )
            rows = db.execute(query, key).fetchall()
        _, _, unused = rows[0]
        line = _render(db, key, json.loads(unused or "{}"))
        for position, text, _ in rows:  # a repeated entity is joined into its first line
            before[position], after[position], line = text, line, b""
    db.executemany("UPDATE line SET text = ?2 WHERE position = ?1", after.items())
    db.execute("DELETE FROM stale")
    return Rendered(after, _joined(before.values()), _joined(after.values()))


def drop_leftovers(db: Connection) -> None:
    """After forgetting: the keys that were kept for an undo must go with what they belonged to."""
    for position, kind, id, text, stored in db.execute(
        "SELECT * FROM line WHERE unused IS NOT NULL"
    ).fetchall():
        unused = json.loads(stored)
        held = {text for _, text in reads.contents(db, id, None)} if kind == "entity" else set()
        kept = {key: unused[key] for key in unused if text and (not key or key in held)}
        if kept != unused:
            db.execute("UPDATE line SET unused = ? WHERE position = ?", (_stored(kept), position))


def _render(db: Connection, key: Key, unused: Unused) -> bytes:
    kind, id = key
    records: Sequence[Record] = []
    if kind == "synonyms":
        records = synonym_records(db)
    elif kind == "entity" and (entity := reads.entity(db, id)):
        records = [_with_unused(entity_record(db, entity, times.now()), unused)]
    elif kind == "relation" and (found := reads.relation(db, id) or reads.relation(db, id | PAST)):
        records = [relation_record(db, found, times.now())._replace(unused=unused.get("", {}))]
    return "\n".join(map(jsonl_line, records)).encode()


def _with_unused(record: EntityRecord, unused: Unused) -> EntityRecord:
    details = dict(record.details)
    for text in unused.keys() & record.observations:
        details[text] = details.get(text, Details(record.created_at))._replace(unused=unused[text])
    past = [(text, found._replace(unused=unused.get(text, {}))) for text, found in record.past]
    return record._replace(details=details, past=past, unused=unused.get("", {}))


# From the lines to the graph


def follow(db: Connection, file: BinaryIO, path: Path, report: Report, undated: int) -> None:
    """Make the graph and the lines those of a file that another program has changed."""
    editor = Editor(db, tool="reload", now=times.now(), keep_history=False)
    editor.make_reversal(0)  # the dates are the file's
    editor.mark_changed()
    outlines = _outlines(db)
    read = [(record, _line_of(record)) for record in read_records(file, path, report, outlines)]
    former = Former({}, {}, {})
    unchanged = _unload_changed(editor, read, former)
    for number, (_, line) in enumerate(read):
        if line not in unchanged and (text := line.decode(errors="surrogateescape")) in outlines:
            read[number] = read_again(text), line
    db.execute("DELETE FROM synonym")
    seed_synonyms(db)
    Loader(editor, report, undated, former=former).load(
        record for record, line in read if line not in unchanged
    )
    for record, line in read:
        if line in unchanged and isinstance(record, EntityRecord) and record.distinct_from:
            load_dismissals(editor, record)  # the other side may have been unloaded
    editor.finish()
    if former.entities:
        index.compact(db)  # the edit may have taken out a secret, whose words the index would keep
    _store_lines(db, read, unchanged)
    db.execute("DELETE FROM stale")


def _outlines(db: Connection) -> dict[str, Record]:
    """For each line held, a record with only the names, which is enough unless it is loaded again.

    A line with unused keys or `distinctFrom` is left out, since each reading needs those.
    """
    is_plain = "unused IS NULL AND length(text) AND NOT instr(text, CAST('distinctFrom' AS BLOB))"
    outlines: dict[str, Record] = {}
    for text, name in db.execute(
        f"""SELECT CAST(text AS TEXT), name FROM line CROSS JOIN entity USING (id)
            WHERE kind = 'entity' AND {is_plain}"""
    ):
        outlines[text] = EntityRecord(name, None, text=text)
    for text, from_name, to_name in db.execute(
        f"""SELECT CAST(text AS TEXT),
                   (SELECT name FROM entity WHERE id = from_id),
                   (SELECT name FROM entity WHERE id = to_id)
            FROM relation CROSS JOIN line ON (kind, line.id) = ('relation', relation.id & ~{PAST})
            WHERE {is_plain}"""
    ):
        outlines[text] = RelationRecord(from_name, to_name, "", text=text)
    return outlines


def _line_of(record: Record) -> bytes:
    """Empty if the record cannot be written back as it was."""
    text = getattr(record, "text", None) or ""
    return text.encode(errors="surrogateescape")


def _unload_changed(
    editor: Editor, read: list[tuple[Record, bytes]], former: Former
) -> dict[bytes, Key]:
    """Returns the lines that the graph still holds as they are."""
    db = editor.db
    held: dict[Key, list[bytes]] = defaultdict(list)
    for kind, id, line in db.execute(
        "SELECT kind, id, text FROM line WHERE kind IN ('entity', 'relation') AND length(text)"
        " ORDER BY position"
    ):
        held[kind, id].append(line)
    lines_by_name = defaultdict(list)
    for record, line in read if held else ():
        if isinstance(record, EntityRecord):
            lines_by_name[record.name].append(line)
    changed = [
        entity
        for entity in reads.entities(db)
        if held.get(("entity", entity.id)) != lines_by_name.get(entity.name, [])
    ]
    for entity in changed:
        former.note_entity(db, entity)
        held.pop(("entity", entity.id), None)
        for relation in reads.relations(db, entity.id):
            former.note_relation(relation)
            held.pop(("relation", relation.id & ~PAST), None)
        writes.delete_entity(editor, entity.id)
        _drop_changes(db, entity.id)
    lines = {line for _, line in read}
    for (kind, id), own in list(held.items()):
        if kind == "relation" and not lines.issuperset(own):
            relation_now = reads.relation(db, id) or reads.relation(db, id | PAST)
            assert relation_now is not None
            former.note_relation(relation_now)
            editor.remove_relation(relation_now)
            del held[kind, id]
    return {line: key for key, own in held.items() for line in own}


def _drop_changes(db: Connection, entity_id: int) -> None:
    """Whoever edited the entity may have taken out a secret, which its history would keep."""
    query = "SELECT DISTINCT change_id FROM edit WHERE entity_id = ?1 OR other_id = ?1"
    change_ids = db.execute(query, (entity_id,)).fetchall()
    db.executemany("DELETE FROM edit WHERE change_id = ?", change_ids)
    db.executemany("DELETE FROM change WHERE id = ?", change_ids)


def _store_lines(
    db: Connection, read: list[tuple[Record, bytes]], unchanged: dict[bytes, Key]
) -> None:
    entity_ids = dict(db.execute("SELECT name, id FROM entity"))
    lines: list[tuple[Key, bytes]] = []
    unused: dict[Key, Unused] = defaultdict(dict)
    for record, line in read:
        key = _SYNONYMS
        if isinstance(record, OtherRecord):
            key = "other", 0
        elif isinstance(record, EntityRecord):
            key = "entity", entity_ids[record.name]
            for text, details in (*record.details.items(), *record.past):
                if details.unused:
                    unused[key][text] = dict(details.unused)
        elif isinstance(record, RelationRecord):
            key = unchanged.get(line) or ("relation", _relation_id(db, record, entity_ids))
            # A line that names an end by an alias must not outlive the alias.
            if record.from_name not in entity_ids or record.to_name not in entity_ids:
                line = b""
        if isinstance(record, EntityRecord | RelationRecord) and record.unused:
            unused[key].setdefault("", {}).update(record.unused)
        lines.append((key, line))
    listed = {key for key, _ in lines}
    missing_ends: list[Key] = [("entity", id) for id in sorted(entity_ids.values())]
    lines += [(key, b"") for key in missing_ends if key not in listed]

    # A key with any line that cannot be kept gets one new line, in the place of its first.
    to_render = {key for key, line in lines if not line}
    rendered = {key: _render(db, key, unused.get(key, {})) for key in to_render}
    db.execute("DELETE FROM line")
    db.executemany(
        "INSERT INTO line VALUES (NULL, ?, ?, ?, ?)",
        (
            (*key, rendered.pop(key, b"") if key in to_render else line, _stored(unused.get(key)))
            for key, line in lines
        ),
    )


def _stored(unused: Unused | None) -> str | None:
    return json.dumps(unused) if unused else None


def _relation_id(db: Connection, record: RelationRecord, ids: dict[str, int]) -> int:
    ends = record.from_name, record.to_name
    from_id, to_id = (ids.get(name) or names.require(db, name).id for name in ends)
    same = reads.find_relations(db, from_id, to_id, record.type)
    found = same[0] if len(same) == 1 else periods.repeated(record.period, same, times.now())
    return (found or same[0]).id & ~PAST
