"""read_graph: the summary, or everything."""

from itertools import islice
from typing import Annotated, Literal, NotRequired, TypedDict

from mms.api import entity_pages, paging, results
from mms.api.arguments import Count, Cursor
from mms.api.entity_pages import begin_entity, fact_parts, put_entity, put_rows, relation_items
from mms.api.paging import Page
from mms.api.schemas import BOOLEAN, INTEGER, STRINGS, list_of, map_of, optional, record
from mms.api.tool import Call, Result, Tool
from mms.graph import reads

_SUMMARY_ENTITIES = 50
_MOST_SUMMARY_ENTITIES = 200
_DATE_OFFSET = 1 << 50  # a cursor holds no negative number, and a date may be before 1970
_ENTITIES, _RELATIONS = range(2)


class ReadGraph(TypedDict):
    mode: NotRequired[Literal["summary", "full"]]
    limit: NotRequired[Annotated[Count, "Entities per page"]]
    cursor: NotRequired[Cursor]


def read_graph(call: Call, arguments: ReadGraph) -> Result:
    cursor, limit = arguments.get("cursor"), arguments.get("limit")
    resumes_full = cursor is not None and paging.is_cursor_of(cursor, "full")
    if arguments.get("mode", "full" if resumes_full else "summary") == "full":
        return full(call, limit, cursor)
    return summary(call, limit, cursor)


def summary(call: Call, limit: int | None = None, cursor: str | None = None) -> Result:
    typed, date, id, after_type = paging.resume(cursor, "summary", (1, reads.END, reads.END, 0))
    before = typed, date - _DATE_OFFSET, id
    if limit is None:
        limit = _SUMMARY_ENTITIES
    limit = min(limit or _MOST_SUMMARY_ENTITIES, _MOST_SUMMARY_ENTITIES)
    totals = reads.totals(call.db, call.now)
    result: Result = {
        "totalEntities": totals.entities,
        "totalObservations": totals.observations,
        "totalRelations": totals.relations,
        "entityTypes": {},
        "relationTypes": {},
        "entities": [],
        "limit": limit,
        "hasMore": False,
    }
    if cursor is None and (notices := _notices(call)):
        result |= paging.cut_to_fit({"notices": notices}, call.budget // 2)
    page = Page(call.budget, result)
    newest = list(islice(reads.newest_entities(call.db, before), limit + 1))
    headings = [results.heading(entity) for _, entity in newest[:limit]]
    taken = page.take_leading(headings)
    result["entities"] = headings[:taken]
    result["hasMore"] = taken < len(newest)
    typed, date, id = newest[taken - 1][0] if taken else before
    after_type = _put_types(call, page, result, after_type)
    if result["hasMore"] or after_type != reads.END:
        return paging.continued(result, "summary", (typed, date + _DATE_OFFSET, id, after_type))
    return result


def _notices(call: Call) -> list[str]:
    notices = call.backend.notices(call.db)
    return notices + call.semantic.notices(call.db) if call.semantic else notices


def types(call: Call) -> Result:
    result: Result = {"entityTypes": {}, "relationTypes": {}}
    after_type = _put_types(call, Page(call.budget, result), result, 0)
    if after_type != reads.END:
        return paging.continued(result, "summary", (0, 0, 0, after_type))
    return result


def _put_types(call: Call, page: Page, result: Result, after: int) -> int:
    """Returns the id to resume after, which is END once all have been shown."""
    shown = []
    for type_id, kind, type, count in reads.type_counts(call.db, call.now, after):
        if not page.take(type, count):
            break
        shown.append((-count, type, kind))
        after = type_id
    else:
        after = reads.END
    for negated_count, type, kind in sorted(shown):
        result[f"{kind}Types"][type] = -negated_count
    return after


def full(call: Call, limit: int | None = None, cursor: str | None = None) -> Result:
    stage, first_id, after = paging.resume(cursor, "full", (_ENTITIES, 0, 0))
    result: Result = {"entities": [], "relations": []}
    page = Page(call.budget, result)
    if stage == _ENTITIES:
        with_upcoming = reads.entities_with_upcoming(call.db, call.now)
        contents = reads.contents_by_entity(call.db, call.now, first_id, after)
        for count, (entity, aliases, rows) in enumerate(contents):
            if entity.id != first_id:
                after = 0
            if limit and count == limit:
                return paging.continued(result, "full", (_ENTITIES, entity.id, 0))
            shown = begin_entity(entity, aliases, after)
            if entity.id in with_upcoming:
                held = reads.observations(call.db, entity.id, call.present, after)
                parts = ((id, fact_parts(fact, call.now)) for id, fact in held)
                stopped = entity_pages.put_entity_in_parts(
                    page, result["entities"], shown, parts, after
                )
            else:
                stopped = put_entity(page, result["entities"], shown, rows, after)
            if stopped is not None:
                return paging.continued(result, "full", (_ENTITIES, entity.id, stopped))
        after = 0
    links = relation_items(reads.named_relations(call.db, None, call.present, after), call.now)
    if (stopped := put_rows(page, result["relations"], links, after)) is not None:
        return paging.continued(result, "full", (_RELATIONS, 0, stopped))
    return result


READ_GRAPH = Tool(
    read_graph,
    title="Read the graph",
    description=(
        "Get an overview: counts, the types in use and the newest entities. Mode `full` pages "
        "through everything, which is long; to find something, use search_nodes."
    ),
    effect="reads",
    result={
        "totalEntities": optional(INTEGER),
        "totalObservations": optional(INTEGER),
        "totalRelations": optional(INTEGER),
        "entityTypes": optional(map_of(INTEGER)),
        "relationTypes": optional(map_of(INTEGER)),
        "entities": list_of(
            record(
                {
                    **results.HEADING,
                    "observations": optional(STRINGS),
                    "aliases": optional(STRINGS),
                    **entity_pages.UPCOMING,
                }
            )
        ),
        "relations": optional(list_of(results.RELATION)),
        "limit": optional(INTEGER),
        "hasMore": optional(BOOLEAN),
        "notices": optional(STRINGS),
        **paging.CONTINUED,
    },
    is_look_up=lambda given: given.get("mode") in (None, "summary") and not given.get("cursor"),
)
