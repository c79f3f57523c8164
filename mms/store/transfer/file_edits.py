"""Carrying a file's edits over to what the memory already has from it: titles, tags and removals.

Marks cannot be turned back into text. To find what one stood for, the memory's own names and facts
are marked and compared with it.
"""

from collections import defaultdict
from collections.abc import Container
from functools import cached_property
from itertools import product

from mms import times
from mms.database import Connection
from mms.database.validity import When
from mms.formats.records import EntityRecord, RelationRecord
from mms.formats.report import Report
from mms.graph import facts, names, periods, reads, writes
from mms.graph.editor import Editor
from mms.store.transfer.marks import OWNER_BYTES, Marker, relation_item, tag_item

_EVERY_NAME = "SELECT name, id FROM entity UNION ALL SELECT name, entity_id FROM alias"


class Titles:
    """Renames the entity of a retitled note, so that what the assistant added stays with it."""

    def __init__(self, editor: Editor, marker: Marker, report: Report) -> None:
        self._editor = editor
        self._marker = marker
        self._report = report

    def follow(
        self, note: EntityRecord, words: set[bytes], former: set[bytes], in_use: Container[str]
    ) -> None:
        """`former` are the marks of what may be this note's last version, under another name.

        It is the same note if most lines of each version are in the other. A scratch file that
        was given a new subject is not.
        """
        if not former:
            return
        unowned = self._marker.owner("")
        former_words = sum(mark.startswith(unowned) for mark in former)
        if 2 * len(words & former) <= max(len(words), former_words):
            return
        db = self._editor.db
        name = next((self._names[mark] for mark in former if mark in self._names), None)
        held = names.holder(db, name) if name and name not in in_use else None
        # An entity of another type, such as a person, was only joined by the note.
        if held is None or held.type != (note.type or note.usual_type):
            return
        holder = names.holder(db, note.name)
        if held.name == name and holder in (None, held):
            writes.rename(self._editor, held, note.name)
            self._report.renamed += 1
        elif holder is None:  # it was renamed in the memory, and that name stays
            self._editor.add_alias(held.id, note.name)

    @cached_property
    def _names(self) -> dict[bytes, str]:
        found = self._editor.db.execute(_EVERY_NAME)
        return {self._marker.under(name)("name"): name for name, _ in found}


def is_known_by_alias(
    db: Connection, marker: Marker, link: RelationRecord, known: set[bytes]
) -> bool:
    """A link is no news just because one of its ends was retitled. It may have been deleted."""

    def former(name: str) -> list[str]:
        held = names.holder(db, name)
        return [name, *(alias.name for alias in reads.aliases(db, held.id))] if held else [name]

    return any(
        known.issuperset(marker.marks(link._replace(from_name=origin, to_name=target)))
        for origin, target in product(former(link.from_name), former(link.to_name))
    )


def add_tags(
    editor: Editor, marker: Marker, record: EntityRecord, known: set[bytes], report: Report
) -> None:
    """Give the facts that the memory has the tags that are new in their file."""
    mark, held = marker.under(record.name), names.holder(editor.db, record.name)
    for text, details in record.details.items():
        new = [tag for tag in details.tags if mark(tag_item(tag, text)) not in known]
        found = reads.find_observations(editor.db, held.id, text) if held and new else []
        for stored in periods.unended(found, editor.now):
            if lacking := [tag for tag in new if tag not in stored.fact.tags]:
                tags = (*stored.fact.tags, *lacking)
                editor.revise_observation(stored, stored.fact._replace(tags=tags))
                report.retagged.add(stored.id)


def end_marked(
    editor: Editor, marker: Marker, gone: set[bytes], present: set[bytes], report: Report
) -> set[bytes]:
    """End the facts and relations whose marks are gone, and remove such tags. Returns those marks.

    An entity may have marks under several names. What is still present under one of them stays.
    """
    db, end = editor.db, times.to_iso(editor.now)
    owners = {mark[:OWNER_BYTES] for mark in gone}
    names_of: dict[int, list[str]] = defaultdict(list)
    for name, entity_id in db.execute(_EVERY_NAME) if gone else ():
        names_of[entity_id].append(name)
    ended: set[bytes] = set()

    def has_gone(entity_id: int, *spellings: str) -> bool:
        marks = {marker.under(name)(item) for name in names_of[entity_id] for item in spellings}
        found = marks & gone if marks.isdisjoint(present) else set()
        ended.update(found)
        return bool(found)

    for entity_id, own_names in names_of.items():
        if owners.isdisjoint(map(marker.owner, own_names)):
            continue
        for stored in list(reads.observations(db, entity_id, When(editor.now))):
            text, tags = stored.fact.content, stored.fact.tags
            kept = tuple(tag for tag in tags if not has_gone(entity_id, tag_item(tag, text)))
            if has_gone(entity_id, f"fact {text}"):
                report.ended += facts.end(editor, entity_id, text, end)
            elif len(kept) < len(tags):
                editor.revise_observation(stored, stored.fact._replace(tags=kept))
                report.retagged.add(stored.id)
        for relation in periods.unended(reads.relations(db, entity_id), editor.now):
            items = (relation_item(relation.type, name) for name in names_of[relation.to_id])
            if relation.from_id == entity_id and has_gone(entity_id, *items):
                editor.end_relation(relation, end)
                report.ended += 1
    return ended
