"""Permanent deletion: out of the graph and out of history, as if it had never been there.

Every edit that holds the forgotten thing is erased. The other edits of the same changes stay, and
can still be undone. A fact takes its earlier wordings with it:

    change 1   add "PIN is 4711" and "Likes tea"     after forgetting "PIN is 4712": only the tea
    change 2   correct the PIN to "PIN is 4712"      empty, so it can no longer be undone
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from mms.database import Connection
from mms.graph import journal, lineage, names, periods, reads, writes
from mms.graph.editor import Editor
from mms.graph.journal import Edit
from mms.graph.records import Entity, Fact, Observation


def forget_entity(editor: Editor, name: str) -> bool:
    """Returns whether there was an entity by that name, living or deleted."""
    db = editor.db
    living = names.exact(db, name)
    forgotten = _entities_called(db, name)
    if not forgotten:
        return False
    # A merge that was undone leaves copies in the history of an entity that lives on.
    if targets := lineage.with_merge_targets(db, forgotten) - forgotten:
        texts = {text for edit in journal.edits_of(db, forgotten) for text in _texts(edit)}
        if living:
            texts.add(name)
            texts.update(alias.name for alias in reads.aliases(db, living.id))
            texts.update(content for _, content in reads.contents(db, living.id, None))
        unheld = {text for text in texts if not _is_held(db, targets, text)}
        _erase_edits(
            editor, [it for it in journal.edits_of(db, targets) if unheld & set(_texts(it))]
        )
    if living:
        writes.delete_entity(editor, living.id)
    for entity_id in forgotten:
        _erase(editor, "entity_id = ?1 OR other_id = ?1", (entity_id,))
    return True


def forget_name(editor: Editor, name: str) -> list[Entity]:
    """Forget an alias or a former name. Returns the entities that had it, which live on.

    Where history used the name, it now uses the entity's present one.
    """
    db = editor.db
    holder = names.holder(db, name)
    bearers = {}
    for entity_id in lineage.all_holders(db, name):
        if (living := lineage.successor(db, entity_id)) and living.name != name:
            bearers[entity_id] = living
    if holder and holder.name != name:
        alias = next(it for it in reads.aliases(db, holder.id) if it.name == name)
        editor.remove_alias(holder.id, alias)
    for entity_id, living in bearers.items():
        family = lineage.with_merge_targets(db, [entity_id])
        naming = [
            it for it in journal.edits_of(db, family) if it.kind != "entity" and name in it.names
        ]
        _erase_edits(editor, naming)
        _rename_in_history(db, entity_id, name, living.name)
        editor.mark_changed()
    return list(dict.fromkeys(bearers.values()))


def _rename_in_history(db: Connection, entity_id: int, name: str, instead: str) -> None:
    values = {"entity": entity_id, "name": name, "instead": instead}
    for column in ("entity_name", "freed_name"):
        db.execute(
            f"UPDATE edit SET {column} = :instead WHERE entity_id = :entity AND {column} = :name",
            values,
        )
    for kind, end, field in (("entity", "entity_id", "name"), ("relation", "other_id", "to_name")):
        for side in ("old", "new"):
            db.execute(
                f"""UPDATE edit SET {side} = json_set({side}, '$.{field}', :instead)
                    WHERE {end} = :entity AND kind = '{kind}' AND {side} ->> '{field}' = :name""",
                values,
            )


def forget_observations(
    editor: Editor, name: str, contents: Collection[str], memory: Connection | None = None
) -> set[str]:
    """Returns the texts that were there: present, past or in history.

    Naming a fact's latest wording forgets them all; naming an earlier one forgets just that. In a
    snapshot an earlier one may look like the latest, so those that `memory` has kept are spared.
    """
    db = editor.db
    # `name` may come from a line of history, so it is followed through renames and merges.
    holder, bearers = names.holder(db, name), lineage.all_holders(db, name)
    owners = (
        [holder] if holder else list(filter(None, (lineage.successor(db, it) for it in bearers)))
    )
    family = lineage.with_earlier_lives(db, bearers | {owner.id for owner in owners})
    family = lineage.with_merge_targets(db, family)
    holding: defaultdict[str, list[Edit]] = defaultdict(list)
    for edit in journal.edits_of(db, family):
        if edit.kind == "observation":
            for text in set(_texts(edit)):
                holding[text].append(edit)
    held = [
        observation
        for owner in set(owners)
        for content in contents
        for observation in reads.find_observations(db, owner.id, content)
    ]
    found = {it.fact.content for it in held} | (holding.keys() & contents)
    latest = periods.unended(held, editor.now) + _deleted_while_true(holding, found, editor.now)

    doomed = set(held)
    if series := {it.fact.series for it in latest} - {None}:
        for owner in owners:
            rows = reads.observations(db, owner.id, None)
            for it in [row for row in rows if row.fact.series in series]:
                if not (memory and reads.find_observations(memory, owner.id, it.fact.content)):
                    doomed.add(it)
    for observation in sorted(doomed):
        editor.remove_observation(observation)

    wordings = {it.fact.content for it in (*doomed, *latest) if it.fact.series in series}
    wordings.update(
        value.fact.content
        for edits in holding.values()
        for edit in edits
        for value in edit.values
        if value.fact.series in series
    )
    living = {id for id in family if reads.entity(db, id)}
    wordings = _with_corrected(holding, wordings | {it.fact.content for it in latest})
    # An earlier wording may since have been stated again, as a fact of its own.
    gone = found | {text for text in wordings if not _is_held(db, living, text)}
    _erase_edits(editor, [edit for text in gone for edit in holding.get(text, ())])
    return found


def forget_labels(editor: Editor, entity_ids: set[int], labels: set[str]) -> set[str]:
    """Forget sources and tags, but not the facts that bear them. Returns those that were there."""
    db = editor.db
    found: set[str] = set()
    for row in [row for id in entity_ids for row in reads.observations(db, id, None)]:
        if borne := labels & labels_of(fact := row.fact):
            found |= borne
            source = None if fact.source in borne else fact.source
            tags = tuple(tag for tag in fact.tags if tag not in borne)
            editor.replace_observation(
                row, Observation(row.id, fact._replace(source=source, tags=tags))
            )
    for edit in [it for it in journal.edits_of(db, entity_ids) if it.kind == "observation"]:
        if borne := labels & {it for row in edit.values for it in labels_of(row.fact)}:
            found |= borne
            _erase_edits(editor, [edit])
    return found


def labels_of(fact: Fact) -> set[str]:
    return set(filter(None, (fact.source, *fact.tags)))


def _deleted_while_true(
    holding: dict[str, list[Edit]], texts: set[str], now: int
) -> list[Observation]:
    """Those of the texts that were last seen being deleted, not ended or reworded."""
    last = [max(holding[text], key=_order) for text in texts if text in holding]
    return periods.unended([edit.old for edit in last if edit.new is None], now)


def _order(edit: Edit) -> tuple[int, int]:
    return edit.change_id, edit.step


def _with_corrected(holding: dict[str, list[Edit]], texts: set[str]) -> set[str]:
    """The texts, and all that history shows were reworded into them or out of them."""
    found, pending = set(texts), list(texts)
    while pending:
        fresh = {text for edit in holding.get(pending.pop(), ()) for text in _texts(edit)} - found
        found |= fresh
        pending += fresh
    return found


def _entities_called(db: Connection, name: str) -> set[int]:
    """The entity of that name, living or deleted, with those merged into it or deleted as it."""
    holder = names.holder(db, name)
    if holder is None:
        found = lineage.deleted_holders(db, name)
    elif holder.name == name:
        found = {holder.id}
    else:  # while the name is an alias, deleting needs its entity's exact name
        found = lineage.deleted_as(db, name)
    return lineage.with_earlier_lives(db, found)


def _texts(edit: Edit) -> list[str]:
    if edit.kind == "observation":
        return [observation.fact.content for observation in edit.values]
    return edit.names


def _is_held(db: Connection, entity_ids: set[int], text: str) -> bool:
    holder = names.holder(db, text)
    return (holder is not None and holder.id in entity_ids) or any(
        reads.find_observations(db, entity_id, text) for entity_id in entity_ids
    )


def _erase_edits(editor: Editor, edits: Iterable[Edit]) -> None:
    for edit in edits:
        _erase(editor, "change_id = ? AND step = ?", _order(edit))


def _erase(editor: Editor, which: str, parameters: tuple[Any, ...]) -> None:
    """Delete edits. A change that has none left to show is marked, since it cannot be undone."""
    db = editor.db
    erased = db.execute(f"DELETE FROM edit WHERE {which} RETURNING change_id", parameters)
    db.executemany(
        """UPDATE change SET permanent = 1 WHERE id = ?1
           AND NOT EXISTS (SELECT 1 FROM edit WHERE change_id = ?1 AND kind != 'activity')""",
        set(erased.fetchall()),
    )
    editor.mark_changed()
