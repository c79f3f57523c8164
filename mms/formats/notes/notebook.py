"""The notes of one import, which must have distinct names and may link to each other.

They are read twice: first for their names, so that any link can be resolved, then one at a time
for their facts. Only the names stay in memory.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mms import limits
from mms.formats.notes.files import MARKDOWN_SUFFIXES, NoteFile
from mms.formats.notes.naming import claude_code_project, with_project
from mms.formats.notes.note import Note, note_records, parse_note
from mms.formats.records import Place, Record
from mms.formats.report import Report
from mms.formats.text_files import NotText, read_text
from mms.graph.names import normalise

_ATTACHMENT = re.compile(
    r"(?i)\.(?:png|jpe?g|gif|svg|webp|heic|pdf|mp[34]|m4a|wav|mov|canvas|base|excalidraw|csv|zip"
    r"|docx?|xlsx?|pptx?)$"
)
_NOTE_SUFFIX = re.compile(rf"(?i)(?:{'|'.join(map(re.escape, MARKDOWN_SUFFIXES))})$")


class Memory(NamedTuple):
    """What the notes need to know of the memory that they are going into."""

    spelling: Callable[[str], str | None]  # the stored name that this one means, if any
    came_from: Callable[[str, str], bool]  # whether that entity holds a fact from that source


class _Head(NamedTuple):
    file: NoteFile
    name: str  # the one that it would have if it were alone
    handles: list[str]  # what a [[link]] may call it, the surest first


class Notebook:
    def __init__(self, files: Iterable[NoteFile], memory: Memory, report: Report) -> None:
        self._memory = memory
        self._report = report
        heads = [head for file in files if (head := self._head(file))]
        self.files = [head.file for head in heads]
        self.names = self._distinct_names(heads)
        self._by_path = {_path_key(path): name for path, name in self.names.items()}
        self._by_handle: dict[tuple[str, str], tuple[int, str]] = {}
        self._claims: dict[str, set[Path]] = defaultdict(set)  # the notes that go by each handle
        for head in heads:
            for rank, handle in enumerate(head.handles):
                self._claims[_link_key(handle)].add(head.file.path)
                for scope in _scopes(head.file.path):
                    key, entry = (scope, _link_key(handle)), (rank, self.names[head.file.path])
                    if key not in self._by_handle or rank < self._by_handle[key][0]:
                        self._by_handle[key] = entry
        self._missing: dict[str, str] = {}

    def records(self, file: NoteFile) -> Iterator[Record] | None:
        """None if the note can no longer be read."""
        note = self._read(file, self._report)
        if note is None:
            return None
        name, resolve = self.names[file.path], partial(self._resolve, file.path)
        return note_records(note, name, self._file_alias(note, name), resolve, self._report)

    def _file_alias(self, note: Note, name: str) -> list[str]:
        """People know Pasta.md as Pasta, even if its only heading is "Ingredients"."""
        stem, path = note.stem, note.file.path
        if note.is_exported or note.file.about or note.file.text is not None:
            return []
        words = re.findall(r"[^\W_]{3,}|[^\W\0-\u2fff]{2}", stem.casefold())
        is_telling = any(word not in name.casefold() for word in words)
        is_own = self._claims[_link_key(stem)] == {path} and with_project(stem, path) == stem
        return [stem] if is_telling and is_own else []

    def _read(self, file: NoteFile, report: Report) -> Note | None:
        try:
            return parse_note(file, file.text or read_text(file.path, limits.NOTE_BYTES), report)
        except (OSError, NotText) as error:
            cause = error.strerror if isinstance(error, OSError) else None
            self._report.unreadable.add(Place(file=file.label), cause or str(error))
            return None

    def _head(self, file: NoteFile) -> _Head | None:
        note = self._read(file, Report())  # its secrets are reported at the second reading
        if note is None:
            return None
        title = note.title()
        name = title if note.is_exported or file.about else with_project(title, file.path)
        parts = _NOTE_SUFFIX.sub("", file.label).split("/")
        paths = ["/".join(parts[start:]) for start in reversed(range(len(parts)))]
        handles = [paths[0], title, *paths[1:], *note.values("permalink"), *note.aliases()]
        return _Head(file, name, handles)

    def _distinct_names(self, heads: list[_Head]) -> dict[Path, str]:
        """Notes with the same title are told apart by their files.

        One that was imported before keeps the name that it had then.
        """
        groups = defaultdict(list)
        for head in heads:
            groups[head.name].append(head.file)
        names: dict[Path, str] = {}
        taken = set(groups)
        for name, files in groups.items():
            for file in files:
                choices = [name, *_longer_names(name, file, [it for it in files[:2] if it != file])]
                former = (it for it in choices if self._memory.came_from(it, file.label))
                free = (it for it in choices[1:] if it not in taken)
                chosen = next(former, None) or (name if len(files) == 1 else next(free, name))
                chosen = file.about or chosen
                names[file.path] = chosen
                taken.add(chosen)
        return names

    def _resolve(self, origin: Path, target: str, is_wikilink: bool) -> str | None:
        if not is_wikilink and re.match(r"[A-Za-z][\w+.-]*:|//", target):
            return None
        whole, target = target, re.split(r"#(?=.)|\^" if is_wikilink else "[#?]", target)[0].strip()
        if not target or len(target) > limits.NAME_CHARACTERS:
            return None
        if found := self._by_path.get(_path_key(origin.parent / target)):
            return found
        if not is_wikilink and not _NOTE_SUFFIX.search(target):
            return None
        for handle in whole, target:
            for scope in _scopes(origin):
                if entry := self._by_handle.get((scope, _link_key(handle))):
                    return entry[1]
        if not is_wikilink or _ATTACHMENT.search(target) or not re.search(r"[^\W\d]|\d-\d", target):
            return None
        name = normalise(_NOTE_SUFFIX.sub("", target).rstrip("/").rpartition("/")[2]) or target
        if project := claude_code_project(origin):
            name = f"{name} ({project})"
        key = name.casefold()
        if key not in self._missing:
            self._missing[key] = self._memory.spelling(name) or name
        return self._missing[key]


def _longer_names(name: str, file: NoteFile, namesakes: list[NoteFile]) -> list[str]:
    stem, folder = Path(file.label).stem, Path(file.label).parent.name
    marks = [stem, folder, f"{folder}/{stem}", file.label, str(file.path)]
    if _link_key(stem) == _link_key(name) or any(it.path.stem == stem for it in namesakes):
        marks[:2] = folder, stem
    return [f"{name} ({mark})" for mark in marks if mark]


def _scopes(path: Path) -> tuple[str, str]:
    """Where a link is looked up: in its own folder, then among all notes of its project."""
    return str(path.parent), claude_code_project(path) or ""


def _path_key(path: Path) -> str:
    return normalise(_NOTE_SUFFIX.sub("", os.path.normpath(path)))


def _link_key(handle: str) -> str:
    bare = _NOTE_SUFFIX.sub("", normalise(handle)).casefold().lstrip("./")
    return re.sub(r"[\s_-]+", " ", bare)
