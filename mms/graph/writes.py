"""The rules for writing entities and relations, built from the editor's primitive edits."""

from collections.abc import Sequence
from typing import NamedTuple

from mms.errors import InvalidRequest
from mms.graph import facts, names, periods, reads
from mms.graph.editor import Editor
from mms.graph.names import quoted
from mms.graph.records import (
    UNKNOWN_TYPE,
    Entity,
    EntityRow,
    Fact,
    Link,
    Observation,
    Period,
    Relation,
)


class Created(NamedTuple):
    entity: Entity
    is_new: bool
    added: list[Observation]


def create_entity(editor: Editor, name: str, type: str, given: Sequence[Fact]) -> Created:
    """If the name is taken, its holder gains the facts."""
    holder = names.holder(editor.db, name)
    if holder is None:
        now = editor.now
        entity = Entity(editor.add_entity(EntityRow(name, type, now, now, now, 1)), name, type)
    elif holder.name == name or _types_agree(holder.type, type):
        entity = _learn_type(editor, holder, type)
    else:
        raise InvalidRequest(
            f"{quoted(name)} is an alias of {quoted(holder.name)}, whose type is "
            f"{quoted(holder.type)}, not {quoted(type)}. To add to that entity, use "
            "add_observations; for a different one, choose another name.",
            code="nameTaken",
            name=name,
            holder=holder.name,
        )
    return Created(entity, holder is None, editor.add_observations(entity.id, given))


def _types_agree(one: str, other: str) -> bool:
    return one.casefold() == other.casefold() or UNKNOWN_TYPE in (one, other)


def _learn_type(editor: Editor, entity: Entity, type: str) -> Entity:
    if entity.type != UNKNOWN_TYPE or type == UNKNOWN_TYPE:
        return entity
    editor.set_type(entity.id, type)
    return entity._replace(type=type)


def relate(editor: Editor, origin: Entity, target: Entity, type: str, period: Period) -> bool:
    """Returns whether the relation is new."""
    if is_new := editor.add_relation(Relation(0, origin.id, target.id, type, editor.now, *period)):
        editor.mark_used(origin.id)
        editor.mark_used(target.id)
    return is_new


def find_relations(editor: Editor, link: Link) -> list[Relation]:
    origin = names.exact_or_me(editor.db, link.from_name)
    target = names.exact_or_me(editor.db, link.to_name)
    if origin is None or target is None:
        return []
    return reads.find_relations(editor.db, origin.id, target.id, link.type)


def delete_relation(editor: Editor, link: Link) -> bool:
    """Its earlier periods stay, unless they are all there is. Returns whether there was any."""
    found = find_relations(editor, link)
    for relation in periods.unended(found, editor.now) or found:
        editor.remove_relation(relation)
    return bool(found)


def end_relation(editor: Editor, link: Link, end: str) -> bool:
    """Returns whether there was one that had not ended."""
    for relation in periods.unended(find_relations(editor, link), editor.now)[:1]:
        facts.check_end(
            " ".join([link.from_name, link.type, link.to_name]), relation, end, editor.now
        )
        if relation.valid_until != end:
            editor.end_relation(relation, end)
        return True
    return False


def delete_entity(editor: Editor, entity_id: int, merged_into: int | None = None) -> None:
    for relation in reads.relations(editor.db, entity_id):
        editor.remove_relation(relation)
    for observation in list(reads.observations(editor.db, entity_id, None)):
        editor.remove_observation(observation)
    for alias in reads.aliases(editor.db, entity_id):
        editor.remove_alias(entity_id, alias)
    editor.remove_entity(entity_id, merged_into)


def merge(editor: Editor, source: Entity, target: Entity) -> tuple[int, int]:
    """Move all of `source` into `target`, its past too.

    Returns how many present observations and relations the target gained.
    """
    if source.id == target.id:
        raise InvalidRequest(
            f"{quoted(source.name)} cannot be merged with itself. Name two entities."
        )
    held = [observation.fact for observation in reads.observations(editor.db, source.id, None)]
    relations = reads.relations(editor.db, source.id)
    aliases = reads.aliases(editor.db, source.id)
    delete_entity(editor, source.id, merged_into=target.id)

    _learn_type(editor, target, source.type)
    for name in (source.name, *(alias.name for alias in aliases)):
        editor.add_alias(target.id, name)
    gained = periods.unended(facts.adopt(editor, target.id, held), editor.now)
    facts.keep_meta(editor, target.id, held)
    facts.widen(editor, target.id, held)
    gained_relations = 0
    for relation in relations:
        ends = (relation.from_id, relation.to_id)
        if target.id not in ends:
            from_id, to_id = (target.id if end == source.id else end for end in ends)
            moved = relation._replace(from_id=from_id, to_id=to_id)
            if editor.add_relation(moved):
                gained_relations += not periods.is_past(relation, editor.now)
            else:
                _widen_relation(editor, moved)
    return len(gained), gained_relations


def _widen_relation(editor: Editor, repeat: Relation) -> None:
    same = reads.find_relations(editor.db, repeat.from_id, repeat.to_id, repeat.type)
    if held := periods.repeated(repeat.period, same, editor.now):
        period = periods.widened(held.period, repeat.period, editor.now)
        if period != held.period:
            editor.replace_relation(held, held._replace(**period._asdict()))


def replace_aliases(
    editor: Editor, entity: Entity, wanted: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Returns the aliases that were added, and those that were removed."""
    held = {alias.name: alias for alias in reads.aliases(editor.db, entity.id)}
    kept = dict.fromkeys(name for name in wanted if name != entity.name)
    added = [name for name in kept if name not in held]
    removed = [name for name in held if name not in kept]
    for name in removed:
        editor.remove_alias(entity.id, held[name])
    for name in added:
        _require_free(editor, entity, name)
        editor.add_alias(entity.id, name)
    return added, removed


def rename(editor: Editor, entity: Entity, name: str) -> None:
    """Give the entity a different name, and keep the old one as an alias."""
    _require_free(editor, entity, name)
    for alias in reads.aliases(editor.db, entity.id):
        if alias.name == name:
            editor.remove_alias(entity.id, alias)
    editor.set_name(entity.id, name)
    editor.add_alias(entity.id, entity.name)


def _require_free(editor: Editor, entity: Entity, name: str) -> None:
    holder = names.holder(editor.db, name)
    if holder and holder.id != entity.id:
        role = "another entity" if holder.name == name else f"an alias of {quoted(holder.name)}"
        raise InvalidRequest(
            f"{quoted(name)} is already {role}. If {quoted(entity.name)} and "
            f"{quoted(holder.name)} are the same thing, use merge_entities.",
            code="nameTaken",
            name=name,
            holder=holder.name,
        )
