"""Following an entity through history: its earlier names, its merges and its deletion."""

from collections.abc import Iterable
from typing import NamedTuple

from mms.database import Connection
from mms.graph import names, reads
from mms.graph.records import Entity

_MERGED_INTO = """
    SELECT entity_id FROM edit INDEXED BY edit_by_merge
    WHERE other_id = ? AND kind = 'entity' AND other_id IS NOT NULL"""
_MERGE_TARGETS = """
    SELECT other_id FROM edit WHERE entity_id = ? AND kind = 'entity' AND other_id IS NOT NULL"""
_NAMES_BORNE = """
    SELECT name FROM entity WHERE id = ?1 UNION
    SELECT freed_name FROM edit WHERE entity_id = ?1 AND kind IN ('entity', 'name')
        AND freed_name IS NOT NULL"""
# Removing an entity is the last edit that can be made to it.
_LAST_EDIT = """
    SELECT entity_name, other_id FROM edit WHERE entity_id = ?
    ORDER BY change_id DESC, step DESC LIMIT 1"""


def former_holders(db: Connection, name: str) -> set[int]:
    """The entities that once had this name or alias, and have given it up."""
    return {id for (id,) in db.execute("SELECT entity_id FROM edit WHERE freed_name = ?", (name,))}


def all_holders(db: Connection, name: str) -> set[int]:
    """The former holders, and the entity that has the name now."""
    holder = names.holder(db, name)
    return former_holders(db, name) | ({holder.id} if holder else set())


def deleted_as(db: Connection, name: str) -> set[int]:
    """The entities that bore this name when they were deleted, and have not come back."""
    return {id for id in former_holders(db, name) if _fate(db, id) == _Fate(name, merged_into=None)}


def deleted_holders(db: Connection, name: str) -> set[int]:
    """Those that were deleted as `name` or, failing that, under a later name."""
    return deleted_as(db, name) or {
        id
        for id in former_holders(db, name)
        if (fate := _fate(db, id)) and fate.merged_into is None
    }


def successor(db: Connection, entity_id: int) -> Entity | None:
    """The entity itself, or the living one that one or more merges have made it part of."""
    seen = set()
    while entity_id not in seen and (fate := _fate(db, entity_id)) and fate.merged_into:
        seen.add(entity_id)
        entity_id = fate.merged_into
    return reads.entity(db, entity_id)


def with_merged(db: Connection, entity_ids: Iterable[int]) -> set[int]:
    """The entities, and all that were merged into them and still are."""
    found = set(entity_ids)
    pending = list(found)
    while pending:
        target = pending.pop()
        for (source,) in db.execute(_MERGED_INTO, (target,)).fetchall():
            if source not in found and (fate := _fate(db, source)) and fate.merged_into == target:
                found.add(source)
                pending.append(source)
    return found


def with_earlier_lives(db: Connection, entity_ids: Iterable[int]) -> set[int]:
    """As `with_merged`, and those that were deleted under a name that one of them has borne."""
    found: set[int] = set()
    seen_names: set[str] = set()
    fresh = set(entity_ids)
    while fresh := with_merged(db, fresh) - found:
        found |= fresh
        borne = {name for id in fresh for (name,) in db.execute(_NAMES_BORNE, (id,))} - seen_names
        seen_names |= borne
        fresh = {id for name in borne for id in deleted_as(db, name)} - found
    return found


def with_merge_targets(db: Connection, entity_ids: Iterable[int]) -> set[int]:
    """The entities, and all that a merge has ever carried their facts to, undone or not."""
    found = set(entity_ids)
    pending = list(found)
    while pending:
        fresh = {id for (id,) in db.execute(_MERGE_TARGETS, (pending.pop(),))} - found
        found |= fresh
        pending.extend(fresh)
    return found


class _Fate(NamedTuple):
    """How an entity came to be gone."""

    last_name: str
    merged_into: int | None  # None if it was deleted


def _fate(db: Connection, entity_id: int) -> _Fate | None:
    if reads.entity(db, entity_id):
        return None
    row = db.execute(_LAST_EDIT, (entity_id,)).fetchone()
    return _Fate(*row) if row else None
