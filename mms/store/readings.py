"""Remembers what a file held when it was last read, so that importing it again brings only news.

A memory drifts away from the file that it came from: facts are corrected, deleted and forgotten.
Comparing the file with the memory would bring all of those back. So the file is compared with
itself, as it was. Each name, type, alias, fact and relation that is read leaves a *mark*, a short
hash, and whatever has a known mark is passed over.

    memory.json, first read    Mira: "PIN is 4711", "Lives in Oslo"    three marks are stored
    in mms                     the PIN is forgotten; Oslo becomes Rome
    memory.json, read again    the same, and "Has a cat"               only the cat is added

A plain hash would give the PIN away to anyone who has the database and tries 10,000 texts. So the
hashes are keyed, and the key stays in the user's state folder, out of the database and its backups.
Without that key the marks say nothing, and the import is refused unless it is forced.
"""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mms import times
from mms.database import Connection
from mms.database.validity import When
from mms.errors import InvalidRequest
from mms.formats.notes.own_words import own_words
from mms.formats.records import Details, EntityRecord, Record, RelationRecord, SynonymRecord
from mms.formats.report import Report
from mms.formats.to_graph import Loader
from mms.graph import facts, names, periods, reads
from mms.graph.editor import Editor
from mms.store import copies
from mms.store.user_files import key_file, secret_key
from mms.wording import plural

# A mark starts with a hash of its entity's name, which narrows the search for what it stood for.
_OWNER_BYTES = 2
_MARK_BYTES = 8


class Reading(NamedTuple):
    """One file's records. Without a path, nothing is remembered of them."""

    path: Path | None
    records: Iterable[Record]
    undated: int  # the date of whatever has none
    ends_gone: bool = False  # whether what has left the file since its last reading becomes past
    is_note: bool = False  # whether its facts begin with their headings, which may change
    is_about_owner: bool = False  # whether the memory, and not the file, named an entity


def load(
    editor: Editor,
    readings: Iterable[Reading],
    report: Report,
    *,
    merging: bool = False,
    force: bool = False,
) -> int | None:
    """Make one change of all that is new, and return its id if there was any.

    With `force`, what was read before counts as new too.
    """
    loader = Loader(editor, report, 0, merging=merging)
    ledger = _Ledger(editor.db)

    def news() -> Iterator[Record]:
        for reading in readings:
            loader.undated = reading.undated
            if reading.path is None:
                yield from reading.records
                continue
            known = ledger.begin(reading, force=force)
            report.was_read_before |= bool(known)
            for record in reading.records:
                if known and reading.is_about_owner and isinstance(record, EntityRecord):
                    record = ledger.under_former_name(record, known)
                marks = ledger.note(record)
                if reading.is_note and isinstance(record, EntityRecord):
                    record = ledger.without_withdrawn(record, known, editor.now, report)
                if not known:
                    yield record
                elif not known.issuperset(marks):
                    yield from _new_part(editor, ledger.marker, record, known, reading.ends_gone)

    loader.load(news())
    ended = _end_marked(editor, ledger.marker, ledger.gone_from_notes(), report)
    change_id = editor.finish()
    ledger.save(change_id, ended)
    return change_id


def remember(db: Connection, reading: Reading) -> None:
    """Record a file as read, for a memory that got its contents by another way."""
    ledger = _Ledger(db)
    ledger.begin(reading, force=True)
    for record in reading.records:
        ledger.note(record)
    ledger.save(None, set())


def paths_under(db: Connection, folder: Path) -> list[Path]:
    """The files in or below a folder that have been read, whether or not they still exist."""
    folder = Path(copies.as_text(folder))
    return [path for path in _paths(db) if path.is_relative_to(folder)]


def _paths(db: Connection) -> list[Path]:
    return [Path(path) for (path,) in db.execute("SELECT DISTINCT path FROM reading ORDER BY 1")]


class _Marker:
    def __init__(self) -> None:
        self._keyed = hashlib.blake2b(key=secret_key(), digest_size=_MARK_BYTES)
        self.key_id = self._keyed.digest()

    def under(self, name: str) -> Callable[[str], bytes]:
        """Gives the marks of the items that belong to an entity."""
        named = self._keyed.copy()
        named.update(f"{len(name)} {name}".encode())
        owner = named.digest()[:_OWNER_BYTES]

        def mark(item: str) -> bytes:
            hashed = named.copy()
            hashed.update(item.encode())
            return owner + hashed.digest()[_OWNER_BYTES:]

        return mark

    def marks(self, record: Record) -> list[bytes]:
        match record:
            case EntityRecord():
                owner, items = record.name, ["name", f"type {record.type}"]
                items += (f"alias {alias}" for alias in record.aliases)
                items += (f"dismissed {it}" for it in (*record.dismissed, *record.distinct_from))
                for text, details in record.facts():
                    items += _with_period(f"fact {text}", details)
            case RelationRecord():
                owner = record.from_name
                items = _with_period(_relation_item(record.type, record.to_name), record)
            case SynonymRecord():
                owner, items = "", [f"synonym {record.first}\0{record.second}"]
            case _:
                return []
        return list(map(self.under(owner), items))


def _relation_item(type: str, to_name: str) -> str:
    return f"relation {type}\0{to_name}"


def _with_period(item: str, dated: Details | RelationRecord) -> list[str]:
    """A period has a mark of its own, so that a new end is news, and the text is still known."""
    if dated.valid_from or dated.valid_until:
        return [item, f"period {dated.valid_from} {dated.valid_until} {item}"]
    return [item]


def _new_part(
    editor: Editor, marker: _Marker, record: Record, known: set[bytes], is_note: bool
) -> Iterator[Record]:
    """Of a record with a mark that is not known."""
    db = editor.db
    if isinstance(record, RelationRecord):
        origin, target = names.holder(db, record.from_name), names.holder(db, record.to_name)
        is_held = origin and target and reads.find_relations(db, origin.id, target.id, record.type)
        if is_held or marker.marks(record)[0] not in known:
            yield record
        return
    if not isinstance(record, EntityRecord) or marker.under(record.name)("name") not in known:
        yield record
        return

    mark, held = marker.under(record.name), names.holder(db, record.name)

    def is_news(text: str, details: Details) -> bool:
        is_new = [mark(item) not in known for item in _with_period(f"fact {text}", details)]
        # A new period alone must not bring back a text that was deleted.
        return is_new[0] or bool(is_new[-1] and held and reads.find_observations(db, held.id, text))

    present = record.facts()[: len(record.observations)]
    news = record._replace(
        aliases=[alias for alias in record.aliases if mark(f"alias {alias}") not in known],
        observations=[text for text, details in present if is_news(text, details)],
        past=[fact for fact in record.past if is_news(*fact)],
        created_at=None if is_note else record.created_at,  # a note's date is not its additions'
    )
    if held:
        if mark(f"type {record.type}") not in known and record.type not in (None, held.type):
            editor.set_type(held.id, str(record.type))
        # It may have been renamed, merged or retyped since. The file knows nothing of that.
        yield news._replace(name=held.name, type=None)
    elif news.facts():
        yield news


def _end_marked(editor: Editor, marker: _Marker, gone: set[bytes], report: Report) -> set[bytes]:
    """Make past the facts and relations that have these marks. Returns the marks of those found."""
    db, end = editor.db, times.to_iso(editor.now)
    owners = {mark[:_OWNER_BYTES] for mark in gone}
    ended = set()
    every_name = "SELECT name, id FROM entity UNION ALL SELECT name, entity_id FROM alias"
    for name, entity_id in db.execute(every_name).fetchall() if gone else ():
        mark = marker.under(name)
        if mark("")[:_OWNER_BYTES] not in owners:
            continue
        for _, text in list(reads.contents(db, entity_id, When(editor.now))):
            if (found := mark(f"fact {text}")) in gone:
                report.ended += facts.end(editor, entity_id, text, end)
                ended.add(found)
        for relation in periods.unended(reads.relations(db, entity_id), editor.now):
            if relation.from_id == entity_id:
                targets = db.execute(
                    f"SELECT name FROM ({every_name}) WHERE id = ?", (relation.to_id,)
                )
                if marks := gone & {mark(_relation_item(relation.type, it)) for (it,) in targets}:
                    editor.end_relation(relation, end)
                    report.ended += 1
                    ended |= marks
    return ended


class _File(NamedTuple):
    path: str
    before: set[bytes]  # its marks at the last reading
    now: bytearray  # kept packed, since a migration may have millions
    ends_gone: bool


class _Ledger:
    """The marks of the files in one import."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self.marker = _Marker()
        self._files: list[_File] = []
        self._missing = [path for path in _paths(db) if not os.path.exists(path)]
        self._in_missing: set[bytes] | None = None
        self._held: set[int] | None = None

    def begin(self, reading: Reading, *, force: bool) -> set[bytes]:
        """Turn to the next file. Returns the marks to pass over."""
        assert reading.path is not None
        path = copies.as_text(reading.path)
        before, known = self._recall(path)
        if not known and not force:
            known = self._known_by_another_path(reading.path, reading.ends_gone)
            if not known:
                self._require_never_read(reading.path)
        self._files.append(_File(path, before, bytearray(), reading.ends_gone))
        return set() if force else known

    def note(self, record: Record) -> list[bytes]:
        marks = self.marker.marks(record)
        self._files[-1].now.extend(b"".join(marks))
        return marks

    def under_former_name(self, record: EntityRecord, known: set[bytes]) -> EntityRecord:
        """A list names nobody, so its marks are under whatever the owner was called at the time."""
        held = names.holder(self._db, record.name)
        aliases = [alias.name for alias in reads.aliases(self._db, held.id)] if held else []
        former = (it for it in (record.name, *aliases) if self.marker.under(it)("name") in known)
        return record._replace(name=next(former, record.name))

    def without_withdrawn(
        self, note: EntityRecord, known: set[bytes], now: int, report: Report
    ) -> EntityRecord:
        """Leave out the facts that only look new, of lines that the memory has since dropped.

        Renaming a heading turns "Bank › PIN is 4711" into "Money › PIN is 4711", and a new title
        changes every mark. So a fact's own words get a mark too, under no entity. If the note had
        them last time and the memory has them no longer, they were forgotten, deleted or ended.
        """
        of_words, of_fact = self.marker.under(""), self.marker.under(note.name)
        counts = Counter(map(own_words, note.observations))
        # With the count in its mark, a second line with the same words is news.
        marks = {words: of_words(f"words {count} {words}") for words, count in counts.items()}
        self._files[-1].now.extend(b"".join(marks.values()))
        last = self._files[-1].before or self._last_in_missing
        kept = [
            text
            for text in note.observations
            if not known
            or marks[own_words(text)] not in last
            or of_fact(f"fact {text}") in known
            or hash(own_words(text)) in self._words_held(now)
        ]
        if count := len(note.observations) - len(kept):
            report.skipped.add(note.place, f"{plural(count, 'line')} that the memory had dropped")
        return note._replace(observations=kept)

    def _words_held(self, now: int) -> set[int]:
        if self._held is None:
            query = f"SELECT content FROM observation WHERE {When(now).holds}"
            self._held = {hash(own_words(it)) for (it,) in self._db.execute(query, {"at": now})}
        return self._held

    @cached_property
    def _last_in_missing(self) -> set[bytes]:
        return set().union(*(self._recall(str(path))[0] for path in self._missing))

    def gone_from_notes(self) -> set[bytes]:
        """What has left a file that `ends_gone`, and is in no other file of this import."""
        gone = set().union(*(file.before for file in self._files if file.ends_gone))
        for file in self._files if gone else ():
            gone -= _unpack(bytes(file.now))
        return gone

    def save(self, change_id: int | None, ended: set[bytes]) -> None:
        key_id = self.marker.key_id
        for path, before, packed, _ in self._files:
            added, gone = bytes(packed), b""
            if before:
                now = _unpack(added)
                added, gone = b"".join(now - before), b"".join(before - now)
                if not added and not gone:
                    continue
            self._db.execute(
                "INSERT INTO reading VALUES (NULL, ?, ?, ?, 0, ?, ?, ?)",
                (path, key_id, change_id, added, gone, b"".join(before & ended)),
            )

    def _recall(self, path: str) -> tuple[set[bytes], set[bytes]]:
        """The marks of the file's last reading, and those of all its readings.

        A line that left the file and came back is no news, unless its leaving ended the fact.
        """
        last: set[bytes] = set()
        ever: set[bytes] = set()
        for added, gone, ended in self._db.execute(
            "SELECT added, gone, ended FROM reading"
            " WHERE path = ? AND key_id = ? AND NOT undone ORDER BY id",
            (path, self.marker.key_id),
        ):
            marks = _unpack(added)
            last |= marks
            last -= _unpack(gone)
            ever |= marks
            ever -= _unpack(ended)
        return last, ever

    def _known_by_another_path(self, path: Path, is_note: bool) -> set[bytes]:
        """A file that was moved keeps its name. A note may have been renamed too."""
        if not is_note:
            return self._known_in(it for it in self._missing if it.name == path.name)
        if self._in_missing is None:
            self._in_missing = self._known_in(
                it for it in self._missing if it.suffix == path.suffix
            )
        return self._in_missing

    def _known_in(self, paths: Iterable[Path]) -> set[bytes]:
        return set().union(*(self._recall(str(path))[1] for path in paths))

    def _require_never_read(self, path: Path) -> None:
        query = "SELECT DISTINCT key_id FROM reading WHERE path = ? AND NOT undone"
        key_ids = {key_id for (key_id,) in self._db.execute(query, (copies.as_text(path),))}
        if self.marker.key_id in key_ids:
            return
        if key_ids:
            why = f"by another user or machine, whose key is not in {key_file()}"
        elif copies.is_watched(self._db, path):
            why = "by an earlier release, which kept no record of what it held"
        else:
            return
        raise InvalidRequest(
            f"{path} was read before {why}. mms cannot tell its news from what was corrected, "
            "deleted or forgotten since. Import a file that has only the new lines, or give "
            "--force to bring in all that this memory lacks."
        )


def _unpack(packed: bytes) -> set[bytes]:
    return {packed[at : at + _MARK_BYTES] for at in range(0, len(packed), _MARK_BYTES)}
