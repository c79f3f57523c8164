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

import os
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mms.database import Connection
from mms.database.validity import When
from mms.errors import InvalidRequest
from mms.formats.notes.own_words import own_words
from mms.formats.records import Details, EntityRecord, Record, RelationRecord
from mms.formats.report import Report
from mms.formats.to_graph import Loader
from mms.graph import names, reads
from mms.graph.editor import Editor
from mms.store import copies
from mms.store.transfer.file_edits import Titles, add_tags, end_marked, is_known_by_alias
from mms.store.transfer.marks import Marker, unpack, with_period
from mms.store.user_files import key_file
from mms.wording import plural


class Reading(NamedTuple):
    """One file's records. Without a path, nothing is remembered of them."""

    path: Path | None
    records: Iterable[Record]
    undated: int  # the date of whatever has none
    ends_gone: bool = False  # whether what has left the file since its last reading becomes past
    is_note: bool = False  # whether its facts begin with their headings, which may change
    is_about_owner: bool = False  # whether the memory, and not the file, named an entity
    names_in_use: Container[str] = ()  # by the notes that are imported with it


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
    titles = Titles(editor, ledger.marker, report)

    def news() -> Iterator[Record]:
        # Links wait until every retitled note has been renamed.
        links: list[tuple[RelationRecord, int, set[bytes], set[bytes]]] = []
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
                    words = ledger.note_words(record)
                    if not reading.is_about_owner:
                        former = ledger.marks_as_another(reading.path, marks[0], words)
                        titles.follow(record, set(words.values()), former, reading.names_in_use)
                    record = ledger.without_withdrawn(record, words, known, editor.now, report)
                if not known:
                    yield record
                elif known.issuperset(marks):
                    continue
                elif reading.is_note and isinstance(record, RelationRecord):
                    links.append((record, reading.undated, ledger.last, known))
                else:
                    if isinstance(record, EntityRecord):
                        add_tags(editor, ledger.marker, record, known, report)
                    yield from _new_part(
                        editor, ledger.marker, record, known, is_edited=reading.ends_gone
                    )
        for link, undated, last, known in links:
            if not is_known_by_alias(editor.db, ledger.marker, link, last):
                loader.undated = undated
                yield from _new_part(editor, ledger.marker, link, known, is_edited=True)

    loader.load(news())
    ended = end_marked(editor, ledger.marker, *ledger.gone_and_present(), report)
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
    folder = Path(copies.stored_path(folder))
    return [path for path in _paths(db) if path.is_relative_to(folder)]


def _paths(db: Connection) -> list[Path]:
    return [Path(path) for (path,) in db.execute("SELECT DISTINCT path FROM reading ORDER BY 1")]


def _new_part(
    editor: Editor, marker: Marker, record: Record, known: set[bytes], *, is_edited: bool
) -> Iterator[Record]:
    """What is new in a record. In a file that `is_edited`, that is younger than its entity."""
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
        is_new = [mark(item) not in known for item in with_period(f"fact {text}", details)]
        # A new period alone must not bring back a text that was deleted.
        return is_new[0] or bool(is_new[-1] and held and reads.find_observations(db, held.id, text))

    present = record.facts()[: len(record.observations)]
    news = record._replace(
        aliases=[alias for alias in record.aliases if mark(f"alias {alias}") not in known],
        observations=[text for text, details in present if is_news(text, details)],
        past=[fact for fact in record.past if is_news(*fact)],
    )
    if is_edited:
        news = news._replace(created_at=None, updated_at=None)
    if held:
        if mark(f"type {record.type}") not in known and record.type not in (None, held.type):
            editor.set_type(held.id, str(record.type))
        # It may have been renamed, merged or retyped since. The file knows nothing of that.
        yield news._replace(name=held.name, type=None)
    elif news.facts():
        yield news


class _File(NamedTuple):
    path: str
    before: set[bytes]  # its marks at the last reading
    now: bytearray  # kept packed, since a migration may have millions
    ends_gone: bool


class _Ledger:
    """The marks of the files in one import."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self.marker = Marker()
        self._files: list[_File] = []
        self._missing = [path for path in _paths(db) if not os.path.exists(path)]
        self._in_missing: set[bytes] | None = None
        self._held: set[int] | None = None

    def begin(self, reading: Reading, *, force: bool) -> set[bytes]:
        """Turn to the next file. Returns the marks to pass over."""
        assert reading.path is not None
        path = copies.stored_path(reading.path)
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

    def note_words(self, note: EntityRecord) -> dict[str, bytes]:
        """Mark the own words of each fact, under no entity, to know it under another heading."""
        mark, counts = self.marker.under(""), Counter(map(own_words, note.observations))
        # With the count in its mark, a second line with the same words is news.
        marks = {words: mark(f"words {count} {words}") for words, count in counts.items()}
        self._files[-1].now.extend(b"".join(marks.values()))
        return marks

    def marks_as_another(self, path: Path, name: bytes, words: dict[str, bytes]) -> set[bytes]:
        """The marks that a note may have had under another name than the one marked `name`.

        They are its file's last, or else those of the most similar note that has left its folder.
        """
        if before := self._files[-1].before:
            return set() if name in before else before
        left = self._left_folders.get(path.parent, {})
        shared = Counter(left[mark] for mark in words.values() if mark in left)
        return self._recall(str(shared.most_common(1)[0][0]))[0] if shared else set()

    @cached_property
    def _left_folders(self) -> dict[Path, dict[bytes, Path]]:
        """For each folder, the missing file that had each mark."""
        folders: dict[Path, dict[bytes, Path]] = {}
        for path in self._missing:
            last = self._recall(str(path))[0]
            folders.setdefault(path.parent, {}).update(dict.fromkeys(last, path))
        return folders

    def without_withdrawn(
        self,
        note: EntityRecord,
        marks: dict[str, bytes],
        known: set[bytes],
        now: int,
        report: Report,
    ) -> EntityRecord:
        """Leave out the facts that only look new, of lines that the memory has since dropped.

        Renaming a heading turns "Bank › PIN is 4711" into "Money › PIN is 4711", and a new title
        changes every mark but the `marks` of own words. If the note had those words last time and
        the memory has them no longer, they were forgotten, deleted or ended.
        """
        of_fact = self.marker.under(note.name)
        kept = [
            text
            for text in note.observations
            if not known
            or marks[own_words(text)] not in self.last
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

    @property
    def last(self) -> set[bytes]:
        """What the current file held at its last reading, perhaps under another path."""
        return self._files[-1].before or self._last_in_missing

    @cached_property
    def _last_in_missing(self) -> set[bytes]:
        return set().union(*(self._recall(str(path))[0] for path in self._missing))

    def gone_and_present(self) -> tuple[set[bytes], set[bytes]]:
        """What has left a file that `ends_gone`, and if anything has, what the files hold now."""
        gone = set().union(*(file.before for file in self._files if file.ends_gone))
        present = set().union(*(unpack(bytes(file.now)) for file in self._files if gone))
        return gone - present, present

    def save(self, change_id: int | None, ended: set[bytes]) -> None:
        key_id = self.marker.key_id
        for path, before, packed, _ in self._files:
            added, gone = bytes(packed), b""
            if before:
                now = unpack(added)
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
            marks = unpack(added)
            last |= marks
            last -= unpack(gone)
            ever |= marks
            ever -= unpack(ended)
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
        key_ids = {key_id for (key_id,) in self._db.execute(query, (copies.stored_path(path),))}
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
