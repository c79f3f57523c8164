"""Reads memory files in every form that people have: JSONL, one document, or an array.

The form is told from the content. Nothing is dropped silently: each repair, unreadable record and
unused key goes into the report.
"""

import io
from collections.abc import Generator, Iterable, Iterator, Mapping
from itertools import compress
from pathlib import Path
from typing import Any, BinaryIO

from mms.errors import StorageError
from mms.formats.json_recovery import STRAY_COMMA, Piece, is_unicode, scan
from mms.formats.json_values import (
    Fields,
    as_confidence,
    as_count,
    as_end,
    as_moment,
    as_objects,
    as_pairs,
    as_start,
    as_string,
    as_texts,
    take,
)
from mms.formats.jsonl_writer import as_json
from mms.formats.records import (
    NOTHING,
    Details,
    EntityRecord,
    OtherRecord,
    Place,
    Record,
    RelationRecord,
    SynonymRecord,
)
from mms.formats.report import Report
from mms.graph.names import normalise
from mms.graph.records import UNKNOWN_TYPE

_ENTITY_TYPE = ("entityType", "entity_type")
_RELATION_TYPE = ("relationType", "relation_type", "relationshipType")
_CONTENT = ("content", "text")
_CREATED = ("createdAt", "created_at", "timestamp")
_UPDATED = ("updatedAt", "updated_at", "lastModified")
# mms reads these but never writes them, so a live file must keep them like any unknown key.
_NEVER_WRITTEN = (*_CREATED[1:], *_UPDATED[1:], "lastAccessedAt", "accessCount")
_KINDS = ("entity", "relation", "pastrelation", "synonym")
_PROSE = (*_CONTENT, "contents", "fact", "memory", "note", "observation", "observations")
_BARE_ENDS = ({"from", "to"}, {"from_entity", "to_entity"})
_LISTS = {"entities": "entity", "relations": "relation", "relationships": "relation"}


class NotAMemory(StorageError):
    pass


class _Unreadable(Exception):
    pass


def read_records(
    file: BinaryIO, path: Path, report: Report, known: Mapping[str, Record] = NOTHING
) -> Generator[Record, None, None]:
    """Yield the file's records. Raises NotAMemory at the end if none of them was a memory's.

    `known` gives the record to yield for each line that need not be parsed.
    """
    reader = _Reader(report)
    unreadable, unused = report.unreadable.count, len(report.unused_records)  # of earlier files
    # Escaped, the bytes of a bad line cost that line alone, and can be written back.
    lines = io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape")
    try:
        for piece in scan(lines, known):
            if piece.is_known:
                reader.found_memory = True
                yield known[piece.text]
            else:
                yield from reader.read(piece)
    except RecursionError:
        raise StorageError(f"{path} holds JSON that is nested too deeply to read.") from None
    finally:
        lines.detach()
    if not reader.found_memory and (
        report.unreadable.count > unreadable or len(report.unused_records) > unused
    ):
        cause = "it holds no entity or relation"
        for place, fault in report.unreadable.kept[unreadable : unreadable + 1]:
            cause += f" ({place}: {fault})"
        raise NotAMemory(f"{path} is not a memory file: {cause}.")


def read_again(line: str) -> Record:
    """The record of a sound line from a file that has been read before."""
    reader = _Reader(Report())
    reader.found_memory = True
    (record,) = reader.read(next(scan([line])))
    return record


def read_rows(rows: Iterable[Fields], report: Report) -> Iterator[Record]:
    """Yield the records of objects that were never text."""
    return _Reader(report).read_items((row, None) for row in rows)


class _Reader:
    def __init__(self, report: Report) -> None:
        self.found_memory = False
        self._report = report
        self._place = Place()

    def read(self, piece: Piece) -> Iterator[Record]:
        self._place = Place(piece.line)
        if piece.fault:
            self._report.unreadable.add(self._place, piece.fault)
            yield OtherRecord(piece.text)
            return
        for remark in piece.repairs:
            self._repair(remark)
        value = piece.value
        if isinstance(value, list):
            yield from self.read_items((item, None) for item in value)
        elif (items := self._take_graph(value)) is not None:
            if value:
                self._report.unused_keys.update(value)
                yield OtherRecord(as_json(value))
            yield from self.read_items(items)
        elif value:
            is_sound_line = "\n" not in piece.text and STRAY_COMMA not in piece.repairs
            yield from self._read_one(value, None, piece.text if is_sound_line else None)

    def _take_graph(self, fields: Fields) -> list[tuple[Any, str]] | None:
        """If this is a whole graph in one object, remove its records and give each its kind."""
        if _stated_kind(fields) or _guess_kind(fields):
            return None
        lists = {key: _listed(fields[key]) for key in _LISTS if fields.get(key) is not None}
        if not lists:
            # Such as {"version": 1, "graph": {...}}. Later in a file, it would be an old snapshot.
            for key, inner in fields.items() if not self.found_memory else ():
                if isinstance(inner, dict) and _holds_entities(inner):
                    items = self._take_graph(inner)
                    if not inner:
                        del fields[key]
                    return items
            return None
        is_typed = "type" in fields or "_type" in fields
        if None in lists.values() or (
            is_typed and (self.found_memory or not _holds_entities(fields))
        ):
            return None
        if not any(lists.values()):
            # Another program's, if it has something else to list.
            if any(isinstance(value, list) and value for value in fields.values()):
                return None
            self.found_memory = True
        for key in _LISTS:
            fields.pop(key, None)
        return [(item, _LISTS[key]) for key, items in lists.items() for item in items or ()]

    def read_items(self, items: Iterable[tuple[Any, str | None]]) -> Iterator[Record]:
        for number, (item, kind) in enumerate(items, start=1):
            self._place = Place(self._place.line, number)
            yield from self._read_one(item, kind, None)

    def _read_one(self, value: Any, kind: str | None, text: str | None) -> list[Record]:
        try:
            if not isinstance(value, dict):
                raise _Unreadable("not a JSON object")
            if records := self._classify(dict(value), kind, text):
                self.found_memory = True
                return records
            if any(value.get(key) for key in _PROSE):
                raise _Unreadable("text that belongs to no entity")
            stated = as_string(value.get("type", value.get("_type")))
            self._report.unused_records.add(stated or "untyped")
        except _Unreadable as error:
            self._report.unreadable.add(self._place, str(error))
        return [OtherRecord(text or as_json(value))]

    def _classify(self, fields: Fields, kind: str | None, text: str | None) -> list[Record]:
        """Build the records by taking keys out of `fields`; what remains is unused."""
        if stated := _stated_kind(fields):
            key, kind = stated
            del fields[key]
        kind = kind or _guess_kind(fields)
        # Much other JSON has these keys, so they count only alone, and after other records.
        if kind is None and self.found_memory and fields.keys() - {"type"} in _BARE_ENDS:
            self._repair('a record with only "from" and "to" was taken for a relation')
            kind = "relation"
        if kind == "entity":
            return self._entity(fields, text)
        if kind == "relation":
            return [self._relation(fields, text)]
        if kind == "pastrelation":
            return [self._past_relation(fields, text)]
        return [self._synonym(fields)] if kind == "synonym" else []

    def _entity(self, fields: Fields, text: str | None) -> list[Record]:
        name = self._take_name(fields, "name")
        if name is None:
            raise _Unreadable("an entity without a name")
        entity_type = self._take_type(fields, *_ENTITY_TYPE)
        if entity_type is None:
            self._repair("an entity without a type")
        observations, details = self._observations(fields)
        entity = EntityRecord(
            name, entity_type, observations, details, place=self._place, text=text
        )
        if not fields:
            return [entity]
        kept = _never_written(fields)
        entity = entity._replace(
            aliases=[normalise(alias) for alias in take(fields, as_texts, "aliases") or ()],
            created_at=take(fields, as_moment, *_CREATED),
            updated_at=take(fields, as_moment, *_UPDATED),
            used_at=take(fields, as_moment, "lastAccessedAt"),
            use_count=take(fields, as_count, "accessCount") or 0,
            past=self._past_observations(fields),
            dismissed=take(fields, as_pairs, "dismissedConflicts") or (),
            distinct_from=take(fields, as_texts, "distinctFrom") or (),
        )
        relations = self._nested_relations(name, fields)
        self._report.unused_keys.update(fields)
        # A line that is kept as written must stand for one record.
        return [entity._replace(unused=fields | kept, text=None if relations else text), *relations]

    def _observations(self, fields: Fields) -> tuple[list[str], dict[str, Details]]:
        items = fields.pop("observations", None)
        if not isinstance(items, list):
            self._repair("no list of observations")
            items = [] if items is None else [items]
        contents = []
        details = {}
        for item in items:
            if isinstance(item, dict) and (content := take(item, as_string, *_CONTENT)) is not None:
                details[self._mend(content)] = self._details(item)
                item = content
            if not isinstance(item, str) and item is not None:
                self._repair("an observation that was not text is now its JSON")
                item = as_json(item)
            if not item or item.isspace():
                self._repair("an empty observation was left out")
            else:
                contents.append(item if item.isascii() else self._mend(item))
        for item in take(fields, as_objects, "observationDetails") or ():
            if (content := take(item, as_string, "content")) is not None:
                details[content] = self._details(item)
        return contents, details

    def _past_observations(self, fields: Fields) -> list[tuple[str, Details]]:
        items = as_objects(fields.get("pastObservations")) or []
        # One with no end that can be read must not pass for the present.
        usable = [
            (as_string(item.get("content")) or "").strip()
            and (as_end(item.get("validUntil")) or as_start(item.get("validFrom")))
            and ("validUntil" not in item or as_end(item["validUntil"]))
            for item in items
        ]
        if all(usable):
            take(fields, as_objects, "pastObservations")
        else:
            self._report.unreadable.add(self._place, "a past observation without a text or a date")
            fields["pastObservations"] = [
                it for it, ok in zip(items, usable, strict=True) if not ok
            ]
        return [
            (self._mend(item.pop("content")), self._details(item))
            for item in compress(items, usable)
        ]

    def _details(self, fields: Fields) -> Details:
        details = Details(
            take(fields, as_moment, *_CREATED),
            take(fields, as_moment, *_UPDATED),
            take(fields, lambda value: as_string(value) and self._mend(value), "source"),
            take(fields, as_confidence, "confidence"),
            tuple(take(fields, as_texts, "tags") or ()),
            take(fields, as_start, "validFrom"),
            take(fields, as_end, "validUntil"),
            take(fields, as_count, "series"),
            fields,
        )
        self._report.unused_keys.update(fields)
        return details

    def _nested_relations(self, name: str, fields: Fields) -> list[Record]:
        relations: list[Record] = []
        unread = []
        for item in take(fields, as_objects, "relations") or ():
            has_ends = item.keys() >= {"source", "target"} or "from_entity" in item
            ends = {} if has_ends else {"from": name}
            try:
                relations.append(self._relation(ends | item, None))
            except _Unreadable as error:
                self._report.unreadable.add(self._place, str(error))
                unread.append(item)
        if unread:
            fields["relations"] = unread
        return relations

    def _relation(self, fields: Fields, text: str | None) -> RelationRecord:
        from_name = self._take_name(fields, "from", "source", "from_entity", "fromEntity")
        to_name = self._take_name(fields, "to", "target", "to_entity", "toEntity")
        if from_name is None or to_name is None:
            raise _Unreadable(f'a relation without "{"to" if from_name else "from"}"')
        relation_type = self._take_type(fields, *_RELATION_TYPE)
        if relation_type is None:
            self._repair("a relation without a type is now of type unknown")
        created_at = valid_from = valid_until = None
        if fields:
            kept = _never_written(fields)
            created_at = take(fields, as_moment, *_CREATED)
            valid_from = take(fields, as_start, "validFrom")
            valid_until = take(fields, as_end, "validUntil")
            self._report.unused_keys.update(fields)
            fields |= kept
        return RelationRecord(
            from_name,
            to_name,
            relation_type or UNKNOWN_TYPE,
            created_at,
            self._place,
            fields,
            text,
            valid_from,
            valid_until,
        )

    def _past_relation(self, fields: Fields, text: str | None) -> RelationRecord:
        inner = fields.pop("relation", None)
        relation = self._relation(fields | inner, text) if isinstance(inner, dict) else None
        if relation is None or relation.valid_until is None:
            raise _Unreadable("a past relation without an end")
        return relation._replace(is_past=True)

    def _synonym(self, fields: Fields) -> SynonymRecord:
        words = as_texts(fields.get("words"))
        if words is None or len(words) != 2:
            raise _Unreadable("a synonym without two words")
        return SynonymRecord(words[0], words[1], fields.get("removed") is True)

    def _take_type(self, fields: Fields, *keys: str) -> str | None:
        if isinstance(value := fields.get(keys[0]), list | dict) and value:
            self._repair("a type that was not text is now its JSON")
            fields[keys[0]] = as_json(value)
        return self._take_name(fields, *keys, "type")

    def _take_name(self, fields: Fields, *keys: str) -> str | None:
        for key in keys:
            value = fields.get(key)
            if type(value) in (str, int, float) and (name := normalise(self._mend(str(value)))):
                del fields[key]
                return name
        fields.pop(keys[0], None)
        return None

    def _mend(self, text: str) -> str:
        if is_unicode(text):
            return text
        self._repair("half a character is now U+FFFD")
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _repair(self, remark: str) -> None:
        if (self._place, remark) not in self._report.repaired.kept[-5:]:
            self._report.repaired.add(self._place, remark)


def _stated_kind(fields: Fields) -> tuple[str, str] | None:
    """The key that says what kind of record this is, and the kind."""
    for key in "type", "_type":
        if (kind := str(fields.get(key)).lower()) in _KINDS:
            return key, kind
    return None


def _listed(value: object) -> list[Any] | None:
    """A graph's records, which some programs keep in an object, by name."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    items = [{"name": name} | item for name, item in value.items() if isinstance(item, dict)]
    return items if len(items) == len(value) and all(map(_guess_kind, items)) else None


def _holds_entities(fields: Fields) -> bool:
    items = _listed(fields.get("entities")) or ()
    return any(isinstance(item, dict) and _guess_kind(item) for item in items)


def _never_written(fields: Fields) -> Fields:
    return {key: fields[key] for key in _NEVER_WRITTEN if key in fields}


def _guess_kind(fields: Fields) -> str | None:
    """Both a name and a mark of a memory are needed, since much other JSON has names."""
    if "name" in fields and any(key in fields for key in (*_ENTITY_TYPE, "observations")):
        return "entity"
    return "relation" if any(key in fields for key in _RELATION_TYPE) else None
