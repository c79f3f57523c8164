"""search_nodes: the entities that match some words, with their best observations."""

from collections.abc import Iterator, Mapping
from itertools import accumulate, islice
from operator import sub
from typing import Annotated, Any, NotRequired, TypedDict

from mms import limits, times
from mms.api import paging, results
from mms.api.arguments import Count, Cursor, KnownName, Tags, text
from mms.api.paging import Page
from mms.api.schemas import BOOLEAN, INTEGER, STRING, STRINGS, list_of, map_of, optional, record
from mms.api.times import AsOf, Since, read_since, read_when
from mms.api.tool import Call, Result, Tool
from mms.errors import InvalidRequest
from mms.search import listing
from mms.search.decay import Recency
from mms.search.filters import MOST_TAGS, Filters
from mms.search.hits import Hit
from mms.search.links import Link
from mms.search.past import Past
from mms.search.postings import NO_BOUND, Reader, day_of
from mms.search.results import RANKED, Position, Search
from mms.search.snippets import window

_DEFAULT_LIMIT = 10
_CURSOR_BYTES_PER_HIT = 6
_SHORT_QUERY = 120  # characters

Query = Annotated[str, text(max_length=limits.QUERY_CHARACTERS)]


class SearchNodes(TypedDict):
    query: NotRequired[Annotated[Query, "Keywords or a whole question; * for the newest"]]
    limit: NotRequired[Annotated[Count, "Entities per page; 0 for all that fit"]]
    entityType: NotRequired[KnownName]
    tags: NotRequired[Tags]
    since: NotRequired[Since]
    asOf: NotRequired[AsOf]
    cursor: NotRequired[Cursor]


def search_nodes(call: Call, arguments: SearchNodes) -> Result:
    query, cursor = arguments.get("query", "").strip(), arguments.get("cursor")
    entity_type, since = arguments.get("entityType") or None, arguments.get("since") or None
    as_of = arguments.get("asOf") or None
    tags = tuple(dict.fromkeys(filter(None, arguments.get("tags", ()))))
    if len(tags) > MOST_TAGS:
        raise InvalidRequest(
            f"A search takes at most {MOST_TAGS} tags; an observation must have them all."
        )
    filters = Filters(entity_type, tags, read_since(since, call.now))
    reader = Reader(call.db, read_when(as_of, call.now), filters)
    scope = (query, entity_type, tags, since, as_of)
    limit = arguments.get("limit", _DEFAULT_LIMIT)
    result: Result = {"entities": [], "total": 0, "limit": limit, "hasMore": False}
    if not cursor and (notices := call.backend.search_notices(call.db)):
        result |= paging.cut_to_fit({"notices": notices}, call.budget // 4)
    budget = call.budget - len(cursor or "")
    budget -= _CURSOR_BYTES_PER_HIT * min(limit or RANKED, RANKED, budget // 100)
    if query in ("", "*"):
        position = _list(reader, paging.resume(cursor, scope, listing.FIRST), result, budget)
    else:
        start = _read_position(cursor, scope) if cursor else Position()
        result, position = _search(call, reader, query, start, result, budget, "limit" in arguments)
    if position:
        result["hasMore"] = True
        return paging.continued(result, scope, position)
    return result


def _list(reader: Reader, start: listing.Start, result: Result, budget: int) -> list[int]:
    """Fill the result, and return where the next page starts if there is one."""
    found = listing.Listing(reader, start, budget)
    _count(result, found.total, found.is_total_capped)
    hits = _fill(result, Page(budget, result), found.hits(result["limit"]), batch_size=1)
    return list(found.position_after(hits) or ())


def _search(
    call: Call,
    reader: Reader,
    query: str,
    start: Position,
    result: Result,
    budget: int,
    is_limit_given: bool,
) -> tuple[Result, list[int]]:
    """The result filled, and where the next page starts if there is one."""
    limit = result["limit"]
    wanted = min(len(start.shown) + (limit or RANKED), RANKED)
    meaning, pending = call.semantic.consult(call.db, query, wanted) if call.semantic else (None, 0)
    search = Search(reader, query, start, Recency(call.now, call.uses.unsaved), meaning)
    _count(result, search.total, search.is_total_capped)
    if search.query.corrections:
        result["corrections"] = search.query.corrections
    if pending:
        result["semanticPending"] = pending
    page = Page(budget, result)
    hits = _fill(result, page, search.hits(limit, may_stop=not is_limit_given))
    position = search.position_after(hits)
    if not start.shown:
        result = _with_relations_and_past(result, page, search, hits)
        if hits:  # after the last statement, since a look-up that is interrupted runs again
            call.uses.add(hits[0].entity_id, call.now)
    return result, _numbers(position) if position else []


def _count(result: Result, total: int, is_capped: bool) -> None:
    result["total"] = total
    if is_capped:
        result["totalCapped"] = True


def _fill(
    result: Result, page: Page, found: Iterator[Hit], batch_size: int = _DEFAULT_LIMIT
) -> list[Hit]:
    """Put in as many hits as fit, and return those."""
    hits: list[Hit] = []
    stream = islice(found, result["limit"] or None)
    while batch := list(islice(stream, batch_size)):
        entities = list(map(_entity, batch))
        taken = page.take_leading(entities)
        hits += batch[:taken]
        result["entities"] += entities[:taken]
        if taken < len(batch):
            break
    return hits


def _with_relations_and_past(result: Result, page: Page, search: Search, hits: list[Hit]) -> Result:
    """A model acts on what it reads first, so whichever part answers the question leads."""
    past = search.past()
    parts: dict[str, list[object]] = {
        "paths": [list(map(_step, links)) for links in search.paths()],
        "relatedEntities": list(map(_related, search.related(hits))),
        "past": [_past(each, search) for each in past],
    }
    for key, items in parts.items():
        count = len(items)
        while items and not page.take_if_room(items):
            items.pop()
        if items:
            result[key] = items
        if len(items) < count:
            result["truncated"] = True
    leading = ["past"] if past and past[0].is_asked_for else []
    if search.is_answered_by_relations:
        leading += ["paths", "relatedEntities"]
    return {key: result[key] for key in leading if key in result} | result if leading else result


def _entity(hit: Hit) -> Result:
    entity = {
        "name": hit.name,
        "entityType": hit.type,
        "snippets": hit.snippets,
        "dates": [row.day for row in hit.rows],
        "observationsCount": hit.observation_count,
        "relationsCount": hit.relation_count,
    }
    if hit.more_matches:
        entity["moreMatches"] = hit.more_matches
    return entity


def _related(link: Link) -> Result:
    end = {"until": times.day_of(link.valid_until)} if link.valid_until else {}
    return {
        "name": link.other,
        "entityType": link.other_type,
        "relationType": link.type,
        "relatedTo": link.origin,
        "direction": "outgoing" if link.is_outgoing else "incoming",
        "since": day_of(link.since, link.valid_from),
        **end,
    }


def _step(link: Link) -> Result:
    source, target = link.ends
    return {"from": source, "relationType": link.type, "to": target}


def _past(past: Past, search: Search) -> Result:
    start = {"from": past.since} if past.since else {}
    content = window(past.content, search.query.terms)
    shown: Result = {
        "entityName": past.entity_name,
        "content": content,
        **start,
        "until": past.until,
    }
    if past.since and past.since > past.until:
        shown["calledOff"] = True  # or the dates would read as something that took place
    return shown


def _numbers(position: Position) -> list[int]:
    """The gaps between ids take fewer digits than the ids."""
    ids = sorted(position.shown)
    return [position.before % NO_BOUND, *map(sub, ids, [0, *ids])]


def _read_position(cursor: str, scope: object) -> Position:
    before, *gaps = paging.resume(cursor, scope, (0,) * max(cursor.count("."), 1))
    return Position(tuple(accumulate(gaps)), before % NO_BOUND or NO_BOUND)


def _is_first_page_for_few_words(given: Mapping[str, Any]) -> bool:
    query = given.get("query")
    return (
        isinstance(query, str)
        and len(query) <= _SHORT_QUERY
        and given.get("limit", 1) in range(1, _DEFAULT_LIMIT + 1)
        and not any(map(given.get, ("cursor", "tags", "since", "asOf", "entityType")))
    )


SEARCH_NODES = Tool(
    search_nodes,
    title="Search memory",
    description=(
        "Search memory before answering anything that past conversations may bear on, and before "
        "creating an entity. Returns the best facts with their dates, the relations asked about, "
        "and what is `past`. Where facts disagree, trust the later. If nothing fits, try other "
        "words."
    ),
    effect="reads",
    is_look_up=_is_first_page_for_few_words,
    belongs={"until": "use asOf for what was true at a date"},
    result={
        "entities": list_of(
            record(
                {
                    **results.HEADING,
                    "snippets": STRINGS,
                    "dates": STRINGS,
                    "observationsCount": INTEGER,
                    "relationsCount": INTEGER,
                    "moreMatches": optional(INTEGER),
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
                        "since": STRING,
                        "until": optional(STRING),
                    }
                )
            )
        ),
        "paths": optional(list_of(list_of(results.RELATION))),
        "past": optional(
            list_of(
                record(
                    {
                        "entityName": STRING,
                        "content": STRING,
                        "from": optional(STRING),
                        "until": STRING,
                        "calledOff": optional(BOOLEAN),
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
        "notices": optional(STRINGS),
        **paging.CONTINUED,
    },
)
