"""Finds out what each path of an import holds, and reads it with the right reader.

The readers that need a Markdown or YAML parser are imported only for a file that needs them.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from mms import limits, times
from mms.database import Connection
from mms.errors import StorageError, UsageError
from mms.formats import csv_reader, detection, lists, markdown_export
from mms.formats.fact_rows import as_name
from mms.formats.notes.files import NOTE_SUFFIXES, NoteFile, find_notes, readable_name
from mms.formats.records import EntityRecord, Place, Record, RelationRecord
from mms.formats.redaction import without_secrets
from mms.formats.report import Report
from mms.formats.text_files import NotText, encoding_of, read_text
from mms.graph import names, reads
from mms.graph.settings import HISTORY_DAYS
from mms.search.owner import owner_ids
from mms.store import copies
from mms.store.errors import explained
from mms.store.paths import MemoryOptions, expand_path, locate
from mms.store.transfer.backup import require_other_file
from mms.store.transfer.import_export import import_readings
from mms.store.transfer.readings import Reading, paths_under
from mms.store.transfer.sources import modified_at, open_source, progress_bar

# Whatever is pasted counts as one file, so that pasting a list again revives nothing.
STANDARD_INPUT = Path("/(standard input)")

_NOTES_PER_TICK = 10


def claude_code_folders() -> list[Path]:
    home = expand_path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    folders = [path for path in sorted(home.glob("projects/*/memory")) if any(path.glob("*.md"))]
    if not folders:
        raise StorageError(f"Claude Code has no memory under {home / 'projects'}.")
    return folders


def import_paths(
    options: MemoryOptions,
    paths: Sequence[Path],
    entity: str | None = None,
    *,
    dry_run: bool = False,
    keep_history: bool = True,
    force: bool = False,
) -> tuple[int | None, Report]:
    """Returns the id of the change, if it made one, and the account of what was new."""
    report, location = Report(), locate(options)
    for path in paths:
        require_other_file(location, path)
    with ExitStack() as stack:
        inputs = _Inputs(paths, entity and as_name(entity), report, stack)

        def read(db: Connection) -> Iterator[Reading]:
            report.can_be_undone = keep_history and not dry_run and HISTORY_DAYS.get(db) > 0
            return inputs.readings(db)

        change_id = import_readings(
            options, read, report, dry_run=dry_run, keep_history=keep_history, force=force
        )
    return change_id, report


class _Inputs:
    """Every path is opened and checked at once, so a bad one stops the import before it writes."""

    def __init__(
        self, paths: Sequence[Path], entity: str | None, report: Report, stack: ExitStack
    ) -> None:
        self._entity = entity
        self._report = report
        self._stack = stack
        self._files: list[Callable[[str], Reading]] = []
        self._notes: dict[Path, NoteFile] = {}
        self._folders: list[Path] = []
        self._single_notes: list[Path] = []
        self._about_owner: set[Path] = set()
        self._has_owner = False
        self._has_several = len(paths) > 1
        for path in dict.fromkeys(paths):
            with explained(path):
                self._add(path)
        if entity is not None and not self._has_owner:
            raise UsageError("--entity is for a list or a note, but this input names its entities.")

    def readings(self, db: Connection) -> Iterator[Reading]:
        owner = self._owner(db)
        for read in self._files:
            yield read(owner)
        if self._notes:
            yield from self._note_readings(db, owner)

    def _note_readings(self, db: Connection, owner: str) -> Iterator[Reading]:
        from mms.formats.notes.notebook import Memory, Notebook

        memory = Memory(partial(_spelling, db), partial(_came_from, db))
        files = [
            note._replace(about=owner) if note.path in self._about_owner else note
            for note in self._notes.values()
        ]
        with progress_bar("notes") as show:
            notebook = Notebook(_shown(files, show, 0, 0.1), memory, self._report)
            titles = set(notebook.names.values())
            for note in _shown(notebook.files, show, 0.1, 1):
                if (records := notebook.records(note)) is not None:
                    yield Reading(
                        note.path,
                        records,
                        modified_at(note.path),
                        ends_gone=note.path != STANDARD_INPUT,
                        is_note=True,
                        is_about_owner=note.about is not None,
                        names_in_use=titles,
                    )
        # Forgetting lists the copies that it cannot reach: each folder, rather than all its notes.
        for path in self._folders + self._single_notes:
            copies.remember(db, path, "imported")
        for folder in self._folders:
            for path in paths_under(db, folder):
                if path.suffix.lower() in NOTE_SUFFIXES and not os.path.lexists(path):
                    yield Reading(path, (), times.now(), ends_gone=True, is_note=True)

    def _owner(self, db: Connection) -> str:
        if self._entity is not None:
            return _spelling(db, self._entity) or self._entity
        for entity_id in owner_ids(db) if self._has_owner else ():
            if owner := reads.entity(db, entity_id):
                return owner.name
        return "user"

    def _add(self, path: Path) -> None:
        if path.is_dir():
            folder = path.resolve()
            notes = find_notes(folder, self._report)
            if not notes:
                raise StorageError(
                    f"{path} holds no notes. To import another kind of file, name it."
                )
            self._folders.append(folder)
            for note in notes:
                self._notes.setdefault(note.path, note)
        elif path.is_file():
            self._add_file(path.resolve(), path)
        else:
            # A pipe can be read only once, and its form must be known before its reader is.
            copy = Path(self._stack.enter_context(tempfile.TemporaryDirectory()), "input")
            with copy.open("wb") as target, _open_pipe(path) as pipe:
                shutil.copyfileobj(pipe, target)
            try:
                self._add_file(STANDARD_INPUT, copy)
            except StorageError as error:
                raise StorageError(str(error).replace(str(copy), "The input")) from None

    def _add_file(self, identity: Path, path: Path) -> None:
        """`identity` is what the memory knows the file by."""
        is_pipe = identity == STANDARD_INPUT
        label = "standard input" if is_pipe else readable_name(path.name)
        with path.open("rb") as file:
            head = file.read(detection.HEAD_BYTES)
        form = detection.form_of(head, path.suffix, has_entity=self._entity is not None)
        if form == "note":
            self._add_note(identity, _text(path, limits.NOTE_BYTES))
        elif form == "export":
            lines = self._stack.enter_context(
                path.open(encoding=encoding_of(head), errors="surrogateescape")
            )
            records = markdown_export.read_markdown_export(lines, label, self._report)
            self._files.append(lambda _: Reading(identity, records, modified_at(path)))
        elif found := self._row_reader(form, path, label):
            read, is_whole = found
            ends_gone = is_whole and not is_pipe
            reading = Reading(identity, (), modified_at(path), ends_gone, is_about_owner=True)
            self._files.append(lambda owner: reading._replace(records=read(owner)))
            self._has_owner = True
        else:
            whole = self._stack.enter_context(open_source(path, report=self._report)).reading
            if self._has_several:
                self._report.name_file(label)  # its first record has been read
                whole = whole._replace(records=self._naming_file(whole.records, label))
            self._files.append(lambda _: whole._replace(path=None) if is_pipe else whole)

    def _naming_file(self, records: Iterable[Record], label: str) -> Iterator[Record]:
        """The reader of memory files reports by line alone."""
        for record in records:
            if isinstance(record, EntityRecord | RelationRecord):
                record = record._replace(place=record.place._replace(file=label))
            yield record
        self._report.name_file(label)

    def _add_note(self, path: Path, text: str) -> None:
        from mms.formats.notes.note import parse_note

        is_untitled = False
        if path == STANDARD_INPUT:
            file = NoteFile(path, "standard input", text)
            note = parse_note(file, text, Report())
            is_untitled = note.title() == note.stem
        else:
            file = NoteFile(path, readable_name(f"{path.parent.name}/{path.name}"))
            self._single_notes.append(path)
        self._notes.setdefault(path, file)
        if is_untitled or self._entity is not None:
            self._about_owner.add(path)
            self._has_owner = True

    def _row_reader(
        self, form: detection.Form, path: Path, label: str
    ) -> tuple[Callable[[str], Iterable[Record]], bool] | None:
        """A function of the owner's name, and whether what the file lacks has ended.

        That cannot be said of an empty file, which may be a failed export, or of another tool's,
        which may be one page of many.
        """
        if form == "table":
            table = csv_reader.parse_table(self._clean_text(path, label), label, self._report)
            return partial(csv_reader.read_table, table, label, self._report), len(table) > 1
        if form == "list":
            text = self._clean_text(path, label)
            return partial(lists.read_list, text, label), bool(text.strip())
        if form == "other tool":
            from mms.formats import other_tools

            if export := other_tools.parse_export(_text(path)):
                return partial(other_tools.read_export, export, label, self._report), False
        return None

    def _clean_text(self, path: Path, label: str) -> str:
        return without_secrets(_text(path), Place(1, file=label), self._report)


@contextmanager
def _open_pipe(path: Path) -> Iterator[BinaryIO]:
    if path == STANDARD_INPUT:
        yield sys.stdin.buffer
    else:
        with path.open("rb") as pipe:
            yield pipe


def _text(path: Path, most_bytes: int = limits.TEXT_FILE_BYTES) -> str:
    try:
        return read_text(path, most_bytes)
    except NotText as error:
        raise StorageError(f"{path} is {error}.") from None


def _shown(
    notes: Sequence[NoteFile], show: Callable[[float], None], start: float, end: float
) -> Iterator[NoteFile]:
    for count, note in enumerate(notes):
        if count % _NOTES_PER_TICK == 0:
            show(start + (end - start) * count / len(notes))
        yield note


def _spelling(db: Connection, name: str) -> str | None:
    """The name or alias that differs at most in case. It stays the same after a rename."""
    held = names.find(db, name)
    spellings = [held.name, *(it.name for it in reads.aliases(db, held.id))] if held else []
    fitting = [it for it in spellings if it.casefold() == name.casefold()]
    return fitting[0] if fitting and name not in fitting else None


def _came_from(db: Connection, name: str, source: str) -> bool:
    held = names.holder(db, name)
    facts = reads.observations(db, held.id, None) if held else ()
    return any(fact.source == source for _, fact in facts)
