"""Reading history, for the whole graph or for one entity."""

import heapq
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from mms.database import Connection
from mms.graph import journal, lineage, names
from mms.graph.journal import CHANGE_COLUMNS, EDIT_COLUMNS, Change, Edit

# An entity's dates and use counts are restored by undo, but are not news to anyone.
_SHOWN = "kind != 'activity'"
_EDITS = f"SELECT {EDIT_COLUMNS} FROM edit WHERE change_id = ? AND step > ? AND {_SHOWN}"
_ENDS = ("entity_id", "other_id")
_NAMED = 3


def subjects(db: Connection, name: str) -> set[int]:
    """The ids whose edits make up the history of `name`, living or not."""
    if living := names.holder(db, name):
        found = {living.id} | lineage.deleted_as(db, name)
    elif not (found := lineage.former_holders(db, name)):
        if not (living := names.find(db, name)):
            raise names.missing(db, name, " History holds no such name either.")
        return subjects(db, living.name)
    return lineage.with_merged(db, found)


def changes(
    db: Connection, about: set[int] | None, newest: int, since: int
) -> Iterator[tuple[Change, set[int] | None]]:
    """From change `newest` backwards, each with the part of `about` that it touched.

    Clocks can be wrong, so a change from before `since` is skipped and doesn't end the list.
    """
    if about is None:
        query = f"SELECT {CHANGE_COLUMNS} FROM change WHERE id <= ? AND at >= ? ORDER BY id DESC"
        yield from ((Change(*row), None) for row in db.execute(query, (newest, since)))
        return
    sources = [_touches(db, end, id, newest) for id in about for end in _ENDS]
    for change_id, touches in groupby(heapq.merge(*sources, reverse=True), itemgetter(0)):
        if (change := journal.change(db, change_id)) and change.at >= since:
            yield change, {entity_id for _, entity_id in touches}


def _touches(db: Connection, end: str, entity_id: int, newest: int) -> Iterator[tuple[int, int]]:
    query = f"""
        SELECT change_id FROM edit WHERE {end} = ? AND change_id <= ? AND {_SHOWN}
        ORDER BY change_id DESC LIMIT 1"""
    while row := db.execute(query, (entity_id, newest)).fetchone():
        (change_id,) = row
        yield change_id, entity_id
        newest = change_id - 1


def summary(db: Connection, change: Change) -> str | None:
    """What a deletion or a merge did. Its edits say so only after all that the entity held."""
    if change.tool not in ("delete_entities", "merge_entities"):
        return None
    query = "SELECT entity_name, other_id FROM edit WHERE change_id = ? AND kind = 'entity' LIMIT ?"
    removed = db.execute(query, (change.id, _NAMED + 1)).fetchall()
    if not removed:
        return None
    listed = ", ".join(name for name, _ in removed[:_NAMED])
    if change.tool == "delete_entities":
        return f"Deleted {listed}{' and others' * (len(removed) > _NAMED)}"
    query = "SELECT entity_name FROM edit WHERE change_id = ? AND entity_id = ? LIMIT 1"
    _, target_id = removed[0]
    target = db.execute(query, (change.id, target_id)).fetchone()
    # Forgetting the source's name erases the alias that it left, and puts another in its place.
    query = "SELECT 1 FROM edit WHERE change_id = ? AND kind = 'alias' AND new ->> 'name' = ?"
    if not db.execute(query, (change.id, listed)).fetchone():
        listed = "an entity whose name was forgotten"
    return f"Merged {listed} into {target[0]}" if target else None


def edits(db: Connection, change_id: int, about: set[int] | None, after: int = 0) -> Iterator[Edit]:
    """A change's edits in the order made, from the step after `after`."""
    if about is None:
        yield from journal.decode(db.execute(f"{_EDITS} ORDER BY step", (change_id, after)))
        return
    sources = [
        db.execute(f"{_EDITS} AND {end} = ? ORDER BY step", (change_id, after, id))
        for id in about
        for end in _ENDS
    ]
    previous = None
    for edit in journal.decode(heapq.merge(*sources, key=itemgetter(1))):
        if edit.step != previous:
            yield edit
        previous = edit.step
