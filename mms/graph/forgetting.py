"""Permanent deletion: out of the graph, and out of history in every earlier wording."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from mms.database import Connection
from mms.graph import journal, lineage, names, reads, writes
from mms.graph.editor import Editor
from mms.graph.journal import EDIT_COLUMNS, Edit


def forget_entity(editor: Editor, name: str) -> bool:
    """Returns whether there was anything by that name, living or deleted."""
    db = editor.db
    living = names.exact(db, name)
    forgotten = _called(db, name)
    if not forgotten:
        return False
    # A merge that was undone leaves copies in the history of an entity that lives on.
    if targets := lineage.with_merge_targets(db, forgotten) - forgotten:
        texts = {text for edit in _edits_of(db, forgotten) for text in _texts(edit)}
        if living:
            texts.add(name)
            texts.update(alias.name for alias in reads.aliases(db, living.id))
            texts.update(content for _, content in reads.contents(db, living.id))
        _erase_texts(editor, targets, {it for it in texts if not _is_held(db, targets, it)})
    if living:
        writes.delete_entity(editor, living.id)
    for entity_id in forgotten:
        _erase(editor, "entity_id = ?1 OR other_id = ?1", (entity_id,))
    return True


def forget_observations(editor: Editor, name: str, contents: Sequence[str]) -> set[str]:
    """Returns the texts that were there, in the entity or in its history."""
    family = lineage.with_merge_targets(editor.db, _called(editor.db, name))
    deleted = writes.delete_observations(editor, name, contents)
    return deleted | _erase_texts(editor, family, set(contents), only="observation")


def _called(db: Connection, name: str) -> set[int]:
    """The entity of that name, living or deleted, with all that is part of its past."""
    holder = names.holder(db, name)
    if holder is None:
        found = lineage.deleted_holders(db, name)
    elif holder.name == name:
        found = {holder.id}
    else:  # while the name is an alias, deleting needs its entity's exact name
        found = lineage.deleted_as(db, name)
    return lineage.with_earlier_lives(db, found)


def _erase_texts(
    editor: Editor, entity_ids: set[int], texts: set[str], only: str | None = None
) -> set[str]:
    """Erase these entities' edits that hold any of `texts`. Returns the texts found.

    An edit that reworded one leads on to its other wording, unless that is still in the graph.
    """
    holding = defaultdict(list)
    for edit in _edits_of(editor.db, entity_ids):
        if only in (None, edit.kind):
            for text in _texts(edit):
                holding[text].append(edit)
    found = texts & holding.keys()
    living = {id for id in entity_ids if reads.entity(editor.db, id)}
    pending = list(found)
    while pending:
        for edit in holding.pop(pending.pop(), ()):
            _erase(editor, "change_id = ? AND step = ?", (edit.change_id, edit.step))
            pending.extend(
                text
                for text in _texts(edit)
                if text in holding and not _is_held(editor.db, living, text)
            )
    return found


def _edits_of(db: Connection, entity_ids: Iterable[int]) -> Iterator[Edit]:
    for entity_id in entity_ids:
        query = f"SELECT {EDIT_COLUMNS} FROM edit WHERE entity_id = ?"
        yield from journal.decode(db.execute(query, (entity_id,)))


def _texts(edit: Edit) -> list[str]:
    if edit.kind == "observation":
        return [observation.fact.content for observation in edit.values]
    return edit.names


def _is_held(db: Connection, entity_ids: set[int], text: str) -> bool:
    holder = names.holder(db, text)
    return (holder is not None and holder.id in entity_ids) or any(
        reads.find_observation(db, entity_id, text) for entity_id in entity_ids
    )


def _erase(editor: Editor, which: str, parameters: tuple[int, ...]) -> None:
    """Delete edits. The changes that held them are no longer whole, so cannot be undone."""
    editor.mark_changed()
    editor.db.execute(
        f"UPDATE change SET permanent = 1 WHERE id IN (SELECT change_id FROM edit WHERE {which})",
        parameters,
    )
    editor.db.execute(f"DELETE FROM edit WHERE {which}", parameters)
