"""The tools that add to the graph."""

from collections.abc import Iterable, Sized

from mms import limits
from mms.api import results
from mms.api.schemas import (
    CONTENT,
    KNOWN_NAME,
    META,
    NAME,
    STRING,
    STRINGS,
    Field,
    expected,
    items,
    list_of,
    map_of,
    optional,
    record,
    texts,
)
from mms.api.tool import Arguments, Call, Result, Tool
from mms.api.tools.conflicts import CONFLICT, conflict_result
from mms.errors import InvalidRequest
from mms.graph import names, writes
from mms.graph.conflicts import new_conflicts
from mms.graph.records import Entity, Fact
from mms.graph.similar import similar_names

_CONFLICTS_SHOWN = 3
# Meta is stored with each observation beside it, so a small call could otherwise fill the disk.
_META_CHARACTERS_PER_CALL = 8 * limits.MESSAGE_BYTES
_META_UNUSED = (
    "source, confidence and tags were stored only with the observations that were added. "
    "To change those of one already held, use update_observations."
)


def create_entities(call: Call, arguments: Arguments) -> Result:
    _check_meta(arguments["entities"], "observations")
    editor = call.editor()
    created: list[tuple[int, str]] = []
    existing: dict[int, Entity] = {}
    echoes: dict[int, Result] = {}
    meta_unused = False
    given = arguments["entities"]
    drafts = [
        (item["name"], item["entityType"], _facts(call, item, item.get("observations", ())))
        for item in given
    ]
    outcomes = writes.create_entities(editor, drafts)
    for item, (_, _, facts), (entity, is_new, added) in zip(given, drafts, outcomes, strict=True):
        meta_unused |= _leaves_meta_unused(item, facts, added)
        if is_new:
            created.append((entity.id, entity.name))
        else:
            existing[entity.id] = entity
        if is_new or added or entity.id in echoes:
            echo = echoes.setdefault(entity.id, {**results.heading(entity), "observations": []})
            echo["entityType"] = entity.type
            echo["observations"] += [fact.content for fact in added]
    return results.written(
        call,
        editor.finish(),
        {"entities": list(echoes.values())},
        existing=[results.heading(entity) for entity in existing.values()],
        similar=similar_names(call.db, created),
        message=meta_unused and _META_UNUSED,
    )


def create_relations(call: Call, arguments: Arguments) -> Result:
    editor = call.editor()
    links = [writes.relate(editor, results.read_link(item)) for item in arguments["relations"]]
    added = [results.relation(link) for link in links if link]
    return results.written(call, editor.finish(), {"relations": added})


def add_observations(call: Call, arguments: Arguments) -> Result:
    _check_meta(arguments["observations"], "contents")
    editor = call.editor()
    added_to = []
    added_ids: dict[Entity, list[int]] = {}
    meta_unused = False
    for item in arguments["observations"]:
        entity = names.require(call.db, item["entityName"])
        facts = _facts(call, item, item["contents"])
        added = editor.add_observations(entity.id, facts)
        meta_unused |= _leaves_meta_unused(item, facts, added)
        contents = [fact.content for _, fact in added]
        added_to.append({"entityName": entity.name, "addedObservations": contents})
        added_ids.setdefault(entity, []).extend(observation.id for observation in added)
    change_id = editor.finish()
    conflicts: list[Result] = []
    for entity, ids in added_ids.items():
        if ids and (room := _CONFLICTS_SHOWN - len(conflicts)):
            found = new_conflicts(call.db, entity.id, ids, room)
            conflicts += (conflict_result(entity.name, conflict) for conflict in found)
    return results.written(
        call,
        change_id,
        {"results": added_to},
        possibleConflicts=conflicts,
        message=meta_unused and _META_UNUSED,
    )


def _facts(call: Call, item: Arguments, contents: Iterable[str]) -> list[Fact]:
    tags = tuple(dict.fromkeys(item["tags"])) if "tags" in item else ()
    rest = (call.now, None, item.get("source"), item.get("confidence"), tags)
    return [Fact(content, *rest) for content in contents]


def _leaves_meta_unused(item: Arguments, facts: Sized, added: Sized) -> bool:
    if added and len(added) == len(facts):
        return False
    return "source" in item or "confidence" in item or bool(item.get("tags"))


def _check_meta(given: list[Arguments], contents: str) -> None:
    size = sum(
        (len(item.get("source", "")) + sum(map(len, item.get("tags", ())))) * len(item[contents])
        for item in given
        if ("source" in item or "tags" in item) and contents in item
    )
    if size > _META_CHARACTERS_PER_CALL:
        raise InvalidRequest("source and tags are too long for so many observations. Shorten them.")


CREATE_ENTITIES = Tool(
    create_entities,
    title="Create entities",
    description=(
        "Remember new people, projects, places or ideas, each with its facts. Search first: the "
        "thing may be known under another name. An existing name gains the new observations and "
        "is listed in `existing`; `similar` shows old names close to a new one, to merge if they "
        "are the same. source, confidence and tags describe the observations beside them."
    ),
    effect="adds",
    arguments={
        "entities": items(
            {
                "name": Field(NAME, "Unique, as a person would say it"),
                "entityType": Field(NAME, "Such as person or project; reuse the types in use"),
                "observations": expected(texts(CONTENT), "One short, self-contained fact each"),
                **META,
            }
        )
    },
    result={
        "entities": list_of(record(results.ENTITY)),
        "existing": optional(list_of(record(results.HEADING))),
        "similar": optional(map_of(STRINGS)),
        "message": optional(STRING),
        **results.ECHO,
    },
)

CREATE_RELATIONS = Tool(
    create_relations,
    title="Create relations",
    description=(
        'Link entities that exist. Use the active voice: from "Ash", relationType "works at", '
        'to "Acme". Returns the relations that were new.'
    ),
    effect="adds",
    arguments={"relations": items(results.link_fields(NAME))},
    result={"relations": list_of(results.RELATION), **results.ECHO},
)

ADD_OBSERVATIONS = Tool(
    add_observations,
    title="Add observations",
    description=(
        "Add facts to entities that exist, one short, self-contained fact per string. Repeats are "
        "skipped. If a fact replaces an old one, use update_observations instead; "
        "`possibleConflicts` shows old facts that a new one may repeat or contradict."
    ),
    effect="adds",
    arguments={
        "observations": items({"entityName": KNOWN_NAME, "contents": texts(CONTENT), **META})
    },
    result={
        "results": list_of(record({"entityName": STRING, "addedObservations": STRINGS})),
        "possibleConflicts": optional(list_of(CONFLICT)),
        "message": optional(STRING),
        **results.ECHO,
    },
)
