"""The rules for writing, built from the editor's primitive edits."""

from collections.abc import Sequence
from typing import NamedTuple

from mms.errors import InvalidRequest, NotFound
from mms.graph import names, reads
from mms.graph.editor import Editor
from mms.graph.names import quoted
from mms.graph.records import UNKNOWN_TYPE, Entity, Fact, Link


class Created(NamedTuple):
    entity: Entity
    is_new: bool
    added: list[Fact]


def create_entities(editor: Editor, drafts: Sequence[tuple[str, str, list[Fact]]]) -> list[Created]:
    """Each draft is a name, a type and facts. If the name is taken, its holder gains the facts."""
    fresh: dict[str, tuple[str, list[Fact]]] = {}
    for name, type, facts in drafts:
        if name not in fresh and not names.holder(editor.db, name):
            fresh[name] = type, list({fact.content: fact for fact in facts}.values())
    now = editor.now
    ids = editor.add_entities(
        [(name, type, now, (now, now, 1), facts) for name, (type, facts) in fresh.items()]
    )
    created = {
        name: Created(Entity(id, name, type), True, facts)
        for id, (name, (type, facts)) in zip(ids, fresh.items(), strict=True)
    }
    return [
        created.pop(name) if name in created else _add_to_holder(editor, name, type, facts)
        for name, type, facts in drafts
    ]


def _add_to_holder(editor: Editor, name: str, type: str, facts: list[Fact]) -> Created:
    entity = names.require(editor.db, name)
    if entity.name != name and not _types_agree(entity.type, type):
        raise InvalidRequest(
            f"{quoted(name)} is an alias of {quoted(entity.name)}, whose type is "
            f"{quoted(entity.type)}, not {quoted(type)}. To add to that entity, use "
            "add_observations; for a different one, choose another name."
        )
    entity = _learn_type(editor, entity, type)
    return Created(entity, False, [fact for _, fact in editor.add_observations(entity.id, facts)])


def _types_agree(one: str, other: str) -> bool:
    return one.casefold() == other.casefold() or UNKNOWN_TYPE in (one, other)


def _learn_type(editor: Editor, entity: Entity, type: str) -> Entity:
    if entity.type != UNKNOWN_TYPE or type == UNKNOWN_TYPE:
        return entity
    editor.set_type(entity.id, type)
    return entity._replace(type=type)


def relate(editor: Editor, link: Link) -> Link | None:
    """Returns the relation under the stored names, if it is new."""
    origin = names.require(editor.db, link.from_name)
    target = names.require(editor.db, link.to_name)
    if not editor.add_relation(origin.id, target.id, link.type):
        return None
    editor.mark_used(origin.id)
    editor.mark_used(target.id)
    return Link(origin.name, target.name, link.type)


def delete_entity(editor: Editor, entity_id: int, merged_into: int | None = None) -> None:
    for relation in reads.relations(editor.db, entity_id):
        editor.remove_relation(relation)
    for observation in list(reads.observations(editor.db, entity_id)):
        editor.remove_observation(observation)
    for alias in reads.aliases(editor.db, entity_id):
        editor.remove_alias(entity_id, alias)
    editor.remove_entity(entity_id, merged_into)


def delete_observations(editor: Editor, name: str, contents: Sequence[str]) -> set[str]:
    """Returns the texts that were there to delete."""
    deleted = set()
    if entity := names.exact(editor.db, name):
        for content in contents:
            if observation := reads.find_observation(editor.db, entity.id, content):
                editor.remove_observation(observation)
                deleted.add(content)
    return deleted


def delete_relation(editor: Editor, link: Link) -> bool:
    origin = names.exact(editor.db, link.from_name)
    target = names.exact(editor.db, link.to_name)
    relation = origin and target and reads.find_relation(editor.db, origin.id, target.id, link.type)
    if relation:
        editor.remove_relation(relation)
    return bool(relation)


def merge(editor: Editor, source: Entity, target: Entity) -> tuple[int, int]:
    """Move all of `source` into `target`. Returns the observations and relations it gained."""
    if source.id == target.id:
        raise InvalidRequest(
            f"{quoted(source.name)} cannot be merged with itself. Name two entities."
        )
    facts = [observation.fact for observation in reads.observations(editor.db, source.id)]
    relations = reads.relations(editor.db, source.id)
    aliases = reads.aliases(editor.db, source.id)
    delete_entity(editor, source.id, merged_into=target.id)

    _learn_type(editor, target, source.type)
    for name in (source.name, *(alias.name for alias in aliases)):
        editor.add_alias(target.id, name)
    gained_observations = len(editor.add_observations(target.id, facts))
    gained_relations = 0
    for relation in relations:
        ends = (relation.from_id, relation.to_id)
        if target.id not in ends:
            from_id, to_id = (target.id if end == source.id else end for end in ends)
            gained_relations += editor.put_relation(relation._replace(from_id=from_id, to_id=to_id))
    return gained_observations, gained_relations


def replace_aliases(editor: Editor, entity: Entity, wanted: Sequence[str]) -> bool:
    """Returns whether that changed anything."""
    held = {alias.name: alias for alias in reads.aliases(editor.db, entity.id)}
    kept = dict.fromkeys(name for name in wanted if name != entity.name)
    for name, alias in held.items():
        if name not in kept:
            editor.remove_alias(entity.id, alias)
    for name in kept:
        if name not in held:
            _require_free(editor, entity, name)
            editor.add_alias(entity.id, name)
    return held.keys() != kept.keys()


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
            f"{quoted(holder.name)} are the same thing, use merge_entities."
        )


def update_observation(
    editor: Editor,
    entity: Entity,
    old_content: str,
    new_content: str,
    source: str | None,
    confidence: float | None,
    tags: Sequence[str] | None,
) -> bool:
    """Reword in place, keeping the meta not given. Returns whether a repeat was dropped."""
    old = reads.find_observation(editor.db, entity.id, old_content)
    if old is None:
        raise NotFound(_explain_missing_observation(editor, entity, old_content))
    repeat = None
    if new_content != old_content:
        repeat = reads.find_observation(editor.db, entity.id, new_content)
    inherited = repeat.fact if repeat else old.fact
    fact = old.fact._replace(
        content=new_content,
        source=source or old.fact.source or inherited.source,
        confidence=next(
            (it for it in (confidence, old.fact.confidence) if it is not None), inherited.confidence
        ),
        tags=(old.fact.tags or inherited.tags) if tags is None else tuple(tags),
    )
    if repeat:
        editor.remove_observation(repeat)
    if fact != old.fact:
        editor.replace_observation(old, fact._replace(updated_at=editor.now))
    return repeat is not None


def _explain_missing_observation(editor: Editor, entity: Entity, content: str) -> str:
    wanted = set(content.casefold().split())

    def likeness(held: str) -> float:
        words = set(held.casefold().split())
        shared = len(wanted & words)
        return shared / (len(wanted) + len(words) - shared) + (content in held)

    closest = max(
        (held for _, held in reads.contents(editor.db, entity.id)), key=likeness, default=""
    )
    problem = f"{quoted(entity.name)} has no observation {quoted(content)}."
    if closest and likeness(closest):
        return f"{problem} Did you mean {quoted(closest, 400)}? Give its exact text."
    return f"{problem} Use open_nodes to see their exact texts."
