"""open_nodes: whole entities by name, with their relations."""

from collections.abc import Mapping, Sequence
from typing import Any

from mms import limits
from mms.api import paging, results
from mms.api.entity_pages import (
    ENTITY_IN_FULL,
    begin_entity,
    put_entity,
    put_entity_in_detail,
    put_rows,
)
from mms.api.paging import Page
from mms.api.schemas import (
    BOOLEAN,
    KNOWN_NAME,
    STRINGS,
    list_of,
    map_of,
    optional,
    texts,
)
from mms.api.tool import Arguments, Call, Result, Tool
from mms.graph import names, reads
from mms.graph.records import Entity

# The pages go through the names twice, so that a hub's relations never hold back a fact.
_ENTITIES, _RELATIONS = range(2)
_SUGGESTIONS_PER_PAGE = 10
_FEW_NAMES = 10


def open_nodes(call: Call, arguments: Arguments) -> Result:
    return open_named(
        call, arguments["names"], arguments.get("details", False), arguments.get("cursor")
    )


def open_named(
    call: Call, wanted: Sequence[str], details: bool = False, cursor: str | None = None
) -> Result:
    begun: list[int] = []
    result = _fill_page(call, wanted, details, cursor, begun)
    # Only now, since a read that is interrupted may be run again.
    for entity_id in begun:
        call.uses.add(entity_id, call.now)
    return result


def _fill_page(
    call: Call, wanted: Sequence[str], details: bool, cursor: str | None, begun: list[int]
) -> Result:
    """Adds to `begun` the entities that start on this page."""
    stage, start, after = paging.resume(cursor, wanted, (_ENTITIES, 0, 0))
    result: Result = {"entities": [], "relations": []}
    page = Page(call.budget, result)
    found = {name: names.find(call.db, name) for name in dict.fromkeys(wanted)}
    # Each entity is shown under the first of its names to be asked for.
    places: dict[int, int] = {}
    for place, entity in enumerate(found.values()):
        if entity:
            places.setdefault(entity.id, place)
    remaining = list(enumerate(found.items()))

    if stage == _ENTITIES:
        for place, (name, entity) in remaining[start:]:
            stopped = None
            if entity is None:
                stopped = None if _put_missing(call, page, result, name) else 0
            elif places[entity.id] == place:
                stopped = _put_opened(call, page, result, entity, after, details)
                if not after and stopped != 0:
                    begun.append(entity.id)
            if stopped is not None:
                return paging.continued(result, wanted, (_ENTITIES, place, stopped))
            after = 0
        start = 0

    for place, (_, entity) in remaining[start:]:
        if entity and places[entity.id] == place:
            links = (
                (id, {"from": origin, "to": target, "relationType": type})
                for id, from_id, to_id, origin, target, type in reads.links(
                    call.db, entity.id, after
                )
                if places.get(from_id, place) >= place <= places.get(to_id, place)
            )
            if (stopped := put_rows(page, result["relations"], links, after)) is not None:
                return paging.continued(result, wanted, (_RELATIONS, place, stopped))
        after = 0
    return result


def _put_opened(
    call: Call, page: Page, result: Result, entity: Entity, after: int, details: bool
) -> int | None:
    db, entities = call.db, result["entities"]
    shown = begin_entity(entity, reads.aliases(db, entity.id), after)
    if details:
        return put_entity_in_detail(db, page, entities, shown, entity.id, after)
    return put_entity(page, entities, shown, reads.contents(db, entity.id, after), after)


def _put_missing(call: Call, page: Page, result: Result, name: str) -> bool:
    wanted = len(result.get("notFound", ())) < _SUGGESTIONS_PER_PAGE
    near = names.suggestions(call.db, name) if wanted else []
    if not (page.take(name, {name: near}) if near else page.take(name)):
        return False
    result.setdefault("notFound", []).append(name)
    if near:
        result.setdefault("suggestions", {})[name] = near
    return True


def _is_first_page_of_few(given: Mapping[str, Any]) -> bool:
    wanted = given.get("names")
    return (
        isinstance(wanted, list)
        and len(wanted) <= _FEW_NAMES
        and not given.get("cursor")
        and all(isinstance(name, str) and len(name) <= limits.NAME_CHARACTERS for name in wanted)
    )


OPEN_NODES = Tool(
    open_nodes,
    title="Open entities",
    description=(
        "Read entities by name or alias: all their observations, and their relations in and out. "
        "Use it after search_nodes when the snippets are not enough."
    ),
    effect="reads",
    arguments={
        "names": texts(KNOWN_NAME),
        "details": optional(BOOLEAN, "Add dates, source, confidence and tags"),
        **paging.CURSOR,
    },
    result={
        "entities": list_of(ENTITY_IN_FULL),
        "relations": list_of(results.RELATION),
        "notFound": optional(STRINGS),
        "suggestions": optional(map_of(STRINGS)),
        **paging.CONTINUED,
    },
    is_look_up=_is_first_page_of_few,
)
