"""Reversing a change, unless that would lose or overwrite later work.

History holds a change as a list of edits, each with its old and new value. An undo is a new change
that goes through the list backwards and swaps each pair, so it can be undone in its turn:

    change 1   create Ash             entity: none -> Ash
    change 2   add "Likes tea"        observation: none -> Likes tea
    undo 1     refused, naming 2: taking Ash away would take "Likes tea" with it
    change 3   undo 2                 observation: Likes tea -> none
    change 4   undo 1                 allowed, since 2 and 3 cancel out

Two checks guard it. First, each edit is reduced to its claims: the names, texts and relations that
it touched. A later change with one of the same claims is a blocker, and is named in the refusal.
Then each inverse edit checks that the graph is as the change left it, which also catches writes
that history never saw or has had to forget.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from mms.database import Connection
from mms.database.ids import PAST
from mms.errors import InvalidRequest, NotFound
from mms.graph import dismissals, history, journal, names, periods, reads
from mms.graph.editor import Editor
from mms.graph.journal import EDIT_COLUMNS, Change, Edit
from mms.graph.periods import Row
from mms.graph.records import Relation

_NAMED_BLOCKERS = 10
# Dates stand in nothing's way, and nor does what was both done and undone since.
_IS_LATER = """
    change_id > ?2 AND kind != 'activity' AND NOT EXISTS (
        SELECT 1 FROM change AS link JOIN change AS head ON head.id = coalesce(link.chain, link.id)
        WHERE link.id = change_id AND head.id > ?2 AND head.undone_by IS NOT NULL)"""
_LATER_EDITS = f"""
    SELECT {EDIT_COLUMNS} FROM edit WHERE entity_id = ?1 AND {_IS_LATER} UNION ALL
    SELECT {EDIT_COLUMNS} FROM edit WHERE other_id = ?1 AND {_IS_LATER}"""


def undo(editor: Editor, change_id: int) -> Change:
    db = editor.db
    change = _undoable(db, change_id)
    if blockers := _blockers(db, change):
        listed = ", ".join(f"{it.id} ({it.tool})" for it in blockers[:_NAMED_BLOCKERS])
        if len(blockers) > _NAMED_BLOCKERS:
            listed += f" and {len(blockers) - _NAMED_BLOCKERS} more"
        raise InvalidRequest(
            f"Change {change.id} was not undone, because later changes would be lost or "
            f"overwritten: {listed}. Undo those first, in that order, or edit directly.",
            code="laterChanges",
            changeIds=[it.id for it in blockers[:_NAMED_BLOCKERS]],
        )
    editor.make_reversal(change.chain)
    editor.mark_changed()
    for edit in _edits_backwards(db, change.id):
        if not _reverse(editor, edit):
            raise InvalidRequest(
                f"Change {change.id} was not undone, because {names.quoted(edit.entity_name)} has "
                "changed since in a way that history doesn't hold. Edit it directly."
            )
    # In a chain, the changes that stand and those that are undone trade places.
    db.execute(
        "UPDATE change SET undone_by = iif(undone_by IS NULL, ?1, NULL)"
        " WHERE id = ?2 OR chain = ?2",
        (editor.change_id, change.chain),
    )
    return change


def _undoable(db: Connection, change_id: int) -> Change:
    change = journal.change(db, change_id)
    if change is None:
        reason = "is no longer in history" if change_id <= reads.revision(db) else "doesn't exist"
        raise NotFound(
            f"Change {change_id} {reason}. read_history lists what can be undone.", code="noChange"
        )
    if change.permanent:
        raise InvalidRequest(
            f"Change {change_id} cannot be undone: what it held was deleted permanently."
        )
    if change.undone_by:
        raise InvalidRequest(
            f"Change {change_id} was already undone, by change {change.undone_by}. "
            "To bring it back, undo that one."
        )
    return change


def _edits_backwards(db: Connection, change_id: int) -> Iterator[Edit]:
    """Read in batches, since the undo adds to the same table as it goes."""
    query = f"""
        SELECT {EDIT_COLUMNS} FROM edit WHERE change_id = ? AND step < ?
        ORDER BY step DESC LIMIT 1000"""
    before = reads.END
    while batch := list(journal.decode(db.execute(query, (change_id, before)))):
        yield from batch
        before = batch[-1].step


def _blockers(db: Connection, change: Change) -> list[Change]:
    """The later changes that still stand on what `change` did, newest first."""
    if change.id == reads.revision(db):
        return []
    claimed: set[Hashable] = set()
    involved: set[int] = set()
    for edit in _edits_backwards(db, change.id):
        claimed.update(_claims(edit))
        involved.update(_entities(edit))
        for name in edit.names:
            if holder := names.holder(db, name):
                involved.add(holder.id)
    needed = {("entity", id) for id in involved}
    clashing = {
        later.change_id
        for entity_id in involved
        for later in journal.decode(db.execute(_LATER_EDITS, (entity_id, change.id)))
        if any(claim in claimed or claim in needed for claim in _claims(later))
        or not claimed.isdisjoint(_repeats_relied_on(db, later))
        or any(("entity", id) in claimed for id in _entities(later))
    }
    chains = defaultdict(list)
    for later_id in sorted(clashing):
        if later := journal.change(db, later_id):
            chains[later.chain].append(later)
    # A change and its undo cancel out.
    return sorted((links[-1] for links in chains.values() if len(links) % 2), reverse=True)


def _entities(edit: Edit) -> list[int]:
    """The entities that must exist for the edit to make sense."""
    if edit.kind in ("activity", "synonym", "dismissal"):
        return []
    return [edit.entity_id, edit.other_id] if edit.other_id else [edit.entity_id]


def _claims(edit: Edit) -> Iterator[Hashable]:
    """What the edit changed, in terms under which two edits of the same thing compare equal."""
    yield from (("name", name) for name in edit.names)
    if edit.kind in ("entity", "type"):
        yield edit.kind, edit.entity_id
    elif edit.kind == "observation":
        for observation in edit.values:
            yield "text", reads.fingerprint(edit.entity_id, observation.fact.content)
    elif edit.kind == "relation":
        yield "relation", edit.entity_id, edit.other_id, edit.values[0].relation.type


def _repeats_relied_on(db: Connection, edit: Edit) -> Iterator[Hashable]:
    """For a merge, claims on all that the source held. Where the target held the same, the merge
    made no edit to it, yet taking it away now would lose the source's copy too."""
    source, target = edit.entity_id, edit.other_id
    if edit.kind == "entity" and target:
        for held in history.edits(db, edit.change_id, {source}):
            yield from _claims(
                held._replace(
                    entity_id=target if held.entity_id == source else held.entity_id,
                    other_id=target if held.other_id == source else held.other_id,
                )
            )


def _reverse(editor: Editor, edit: Edit) -> bool:
    """Apply the edit's inverse. Returns False if the graph is not as the edit left it."""
    db, entity_id, old, new = editor.db, edit.entity_id, edit.old, edit.new
    if edit.kind == "synonym":
        (editor.add_synonym if old else editor.remove_synonym)(*edit.values[0])
        return True
    if edit.kind == "dismissal":
        if new:
            editor.remove_dismissal(new)
        elif len(dismissals.sides(db, old)) == 2:
            editor.add_dismissal(old)
        return True
    entity = reads.entity(db, entity_id)
    if edit.kind == "entity" and old:
        if entity or names.holder(db, old.name):
            return False
        editor.put_entity(entity_id, old, edit.other_id)
        return True
    if entity is None:
        return edit.kind == "activity"
    match edit.kind:
        case "entity" if entity == (entity_id, new.name, new.type) and reads.is_bare(db, entity_id):
            editor.remove_entity(entity_id, edit.other_id)
        case "name" if entity.name == new and not names.holder(db, old):
            editor.set_name(entity_id, old)
        case "type" if entity.type == new:
            editor.set_type(entity_id, old)
        case "alias" if old and not names.holder(db, old.name):
            editor.put_alias(entity_id, old)
        case "alias" if new and new.name != entity.name and names.holder(db, new.name) == entity:
            editor.remove_alias(entity_id, new)
        case "observation":
            return _reverse_observation(editor, edit)
        case "relation":
            return _reverse_relation(editor, old and old.relation, new and new.relation)
        case "activity":
            _reverse_activity(editor, edit)
        case _:
            return False
    return True


def _reverse_observation(editor: Editor, edit: Edit) -> bool:
    db, old, new = editor.db, edit.old, edit.new
    if reads.observation(db, (new or old).id) != new:
        return False
    if old is None:
        editor.remove_observation(new)
        return True
    same = reads.find_observations(db, edit.entity_id, old.fact.content)
    if _would_repeat(old, new, same, editor.now):
        return False
    if new is None:
        editor.put_observations(edit.entity_id, [old])
    else:
        editor.replace_observation(new, old)
    return True


def _reverse_relation(editor: Editor, old: Relation | None, new: Relation | None) -> bool:
    db = editor.db
    if new and reads.relation(db, new.id) != new:
        return False
    if old:
        same = reads.find_relations(db, old.from_id, old.to_id, old.type)
        is_taken = not new and (reads.relation(db, old.id) or reads.relation(db, old.id ^ PAST))
        if is_taken or not reads.entity(db, old.to_id) or _would_repeat(old, new, same, editor.now):
            return False
    editor.replace_relation(new, old)
    return True


def _would_repeat(old: Row, new: Row | None, same: list[Row], now: int) -> bool:
    """Whether bringing `old` back in place of `new` would leave the same thing held twice now."""
    others = [row for row in same if row != new]
    return not periods.is_past(old, now) and bool(periods.repeated(old.period, others, now))


def _reverse_activity(editor: Editor, edit: Edit) -> None:
    """Turn back the entity's date and its use, each only if nothing has moved it on since."""
    current = editor.activity(edit.entity_id)
    restored = edit.old if current.use_count == edit.new.use_count else current
    dated = edit.old if current.updated_at == edit.new.updated_at else current
    editor.set_activity(edit.entity_id, restored._replace(updated_at=dated.updated_at))
