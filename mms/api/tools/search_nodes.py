"""search_nodes: the entities that match some words, with their best observations."""

from contextlib import closing
from itertools import accumulate, islice
from operator import sub
from typing import Annotated, NotRequired, TypedDict

from mms import limits
from mms.api import paging, results
from mms.api.arguments import EXPECTED, Count, Cursor, KnownName, Tags, text
from mms.api.paging import Page
from mms.api.schemas import BOOLEAN, INTEGER, STRING, STRINGS, list_of, map_of, optional, record
from mms.api.times import Since, read_since
from mms.api.tool import Call, Result, Tool
from mms.errors import InvalidRequest
from mms.search.decay import Recency
from mms.search.postings import MOST_TAGS, NO_BOUND, NO_FILTERS, Filters, Reader
from mms.search.results import RANKED, Hit, Position, Search

_DEFAULT_LIMIT = 10
_CURSOR_BYTES_PER_HIT = 6


Query = Annotated[str, text(max_length=limits.QUERY_CHARACTERS)]


class SearchNodes(TypedDict):
    query: NotRequired[Annotated[Query, EXPECTED, "Keywords or a whole question, in any language"]]
    limit: NotRequired[Annotated[Count, "Entities per page; default 10, 0 for all that fit"]]
    entityType: NotRequired[KnownName]
    tags: NotRequired[Tags]
    since: NotRequired[Since]
    cursor: NotRequired[Cursor]


def search_nodes(call: Call, arguments: SearchNodes) -> Result:
    query = arguments.get("query", "").strip()
    limit = arguments.get("limit", _DEFAULT_LIMIT)
    entity_type, since = arguments.get("entityType") or None, arguments.get("since") or None
    tags = tuple(dict.fromkeys(filter(None, arguments.get("tags", ()))))
    if len(tags) > MOST_TAGS:
        raise InvalidRequest(
            f"A search takes at most {MOST_TAGS} tags; an observation must have them all."
        )
    filters = Filters(entity_type, tags, read_since(since, call.now))
    if not query and filters == NO_FILTERS:
        raise InvalidRequest(
            "query is empty. Give some words, or one of entityType, tags and since to list what "
            "fits it. read_graph lists everything."
        )
    scope = (query, entity_type, tags, since)
    cursor = arguments.get("cursor")
    start = _read_position(cursor, scope) if cursor else Position()
    wanted = min(len(start.shown) + (limit or RANKED), RANKED)
    meaning, pending = call.semantic.consult(call.db, query, wanted) if call.semantic else (None, 0)
    with closing(Reader(call.db, filters)) as reader:
        search = Search(reader, query, start, Recency(call.now, call.uses.unsaved), meaning)
        result: Result = {"entities": [], "total": search.total, "limit": limit, "hasMore": False}
        if search.is_total_capped:
            result["totalCapped"] = True
        if search.corrections:
            result["corrections"] = search.corrections
        if pending:
            result["semanticPending"] = pending
        hits, related = _fill(result, search, limit, call.budget - len(cursor or ""))
        position = search.position_after(hits)
    if related:
        result["relatedEntities"] = related
    if hits and query and not cursor:
        call.uses.add(hits[0].entity_id, call.now)
    if position:
        result["hasMore"] = True
        return paging.continued(result, scope, _numbers(position))
    return result


def _fill(
    result: Result, search: Search, limit: int, budget: int
) -> tuple[list[Hit], list[Result]]:
    """Put in as many hits as fit. Returns them, and the related entities that fit after them."""
    page = Page(
        budget - _CURSOR_BYTES_PER_HIT * min(limit or RANKED, RANKED, budget // 100), result
    )
    hits: list[Hit] = []
    stream = islice(search.hits(limit), limit or None)
    while batch := list(islice(stream, _DEFAULT_LIMIT)):
        entities = [
            {
                "name": name,
                "entityType": type,
                "snippets": snippets,
                "observationsCount": observations,
                "relationsCount": relations,
            }
            for _, name, type, snippets, observations, relations in batch
        ]
        taken = page.take_leading(entities)
        hits += batch[:taken]
        result["entities"] += entities[:taken]
        if taken < len(batch):
            break
    related = [
        {
            "name": name,
            "entityType": type,
            "relationType": relation_type,
            "relatedTo": related_to,
            "direction": direction,
        }
        for name, type, relation_type, related_to, direction in search.related(hits)
    ]
    return hits, related[: page.take_leading(related)]


def _numbers(position: Position) -> list[int]:
    """The gaps between ids take fewer digits than the ids."""
    ids = sorted(position.shown)
    return [position.before % NO_BOUND, *map(sub, ids, [0, *ids])]


def _read_position(cursor: str, scope: object) -> Position:
    before, *gaps = paging.resume(cursor, scope, (0,) * max(cursor.count("."), 1))
    return Position(tuple(accumulate(gaps)), before % NO_BOUND or NO_BOUND)


SEARCH_NODES = Tool(
    search_nodes,
    title="Search memory",
    description=(
        "Search memory. Do this before answering anything that past conversations may bear on, "
        "and before creating an entity. Returns the best entities with their matching "
        "observations, and entities one relation away. It matches words, so if nothing fits, try "
        "other words for the same thing."
    ),
    effect="reads",
    belongs={"until": "use asOf for what was true at a date"},
    result={
        "entities": list_of(
            record(
                {
                    **results.HEADING,
                    "snippets": STRINGS,
                    "observationsCount": INTEGER,
                    "relationsCount": INTEGER,
                }
            )
        ),
        "relatedEntities": optional(
            list_of(
                record(
                    {
                        **results.HEADING,
                        "relationType": STRING,
                        "relatedTo": STRING,
                        "direction": STRING,
                    }
                )
            )
        ),
        "total": INTEGER,
        "totalCapped": optional(BOOLEAN),
        "limit": INTEGER,
        "hasMore": BOOLEAN,
        "corrections": optional(map_of(STRING)),
        "semanticPending": optional(INTEGER),
        **paging.CONTINUED,
    },
)
