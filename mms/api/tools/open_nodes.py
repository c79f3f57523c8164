"""open_nodes: whole entities by name, with their relations."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from mms import limits
from mms.api import entity_pages, paging, results
from mms.api.arguments import Cursor, KnownName
from mms.api.entity_pages import ENTITY_IN_FULL, begin_entity, fact_parts, put_rows, relation_items
from mms.api.paging import Page
from mms.api.schemas import STRINGS, list_of, map_of, optional
from mms.api.times import AsOf, read_when
from mms.api.tool import Call, Result, Tool
from mms.graph import names, reads
from mms.graph.records import Entity
from mms.times import to_iso

_SUGGESTIONS_PER_PAGE = 10
_FEW_NAMES = 10
# Relations get this much of each page, so that neither they nor the facts hold back the other.
_RELATIONS_SHARE = 0.25

# A row's key says where a page stopped, and rises through an entity. It is the row's id, except
# that past rows come after all others, and that "newest" puts the negated date above the id.
_PAST_KEYS = 1 << 120
_DATE_SHIFT = 60
_LATEST = 1 << 50


class OpenNodes(TypedDict):
    names: list[KnownName]
    details: NotRequired[Annotated[bool, "Add dates, source, tags, and what is past"]]
    asOf: NotRequired[AsOf]
    order: NotRequired[Literal["stored", "newest"]]
    cursor: NotRequired[Cursor]


def open_nodes(call: Call, arguments: OpenNodes) -> Result:
    opening = _Opening(call, arguments)
    result = opening.fill_page(arguments.get("cursor"))
    # Only now, since a read that is interrupted may be run again.
    for entity_id in opening.begun:
        call.uses.add(entity_id, call.now)
    return result


class _Opening:
    """One page. It goes through the names twice, for facts and for relations, and the cursor holds
    how far each has got: a place among the names, and a key within that entity."""

    def __init__(self, call: Call, arguments: OpenNodes) -> None:
        self._db = call.db
        self._when = read_when(arguments.get("asOf"), call.now)
        self._details = arguments.get("details", False)
        self._newest = arguments.get("order") == "newest"
        self._scope = [arguments["names"], arguments.get("asOf"), self._newest]
        self._found = [(it, names.find(call.db, it)) for it in dict.fromkeys(arguments["names"])]
        # Each entity is shown under the first of its names to be asked for.
        self._places: dict[int, int] = {}
        for place, (_, entity) in enumerate(self._found):
            if entity:
                self._places.setdefault(entity.id, place)
        self._result: Result = {"entities": [], "relations": []}
        if not arguments.get("cursor") and (notices := call.backend.search_notices(call.db)):
            self._result |= paging.cut_to_fit({"notices": notices}, call.budget // 4)
        self._page = Page(call.budget, self._result)
        self._echo_length = min(limits.NAME_CHARACTERS, call.budget // 16)
        self.begun: list[int] = []  # the entities that start on this page

    def fill_page(self, cursor: str | None) -> Result:
        facts = links = 0, 0
        if cursor is not None:
            numbers = paging.resume(cursor, self._scope, (0,) * 6)
            facts, links = _position(numbers[:3]), _position(numbers[3:])
        with self._page.share(_RELATIONS_SHARE):
            links = self._put_relations(*links)
        facts = self._put_entities(*facts)
        links = self._put_relations(*links)
        if min(facts[0], links[0]) >= len(self._found):
            return self._result
        return paging.continued(self._result, self._scope, (*_numbers(*facts), *_numbers(*links)))

    def _put_entities(self, start: int, after: int) -> tuple[int, int]:
        for place, (name, entity) in enumerate(self._found[start:], start):
            stopped = None
            if entity is None:
                stopped = None if self._put_missing(name) else 0
            elif self._places[entity.id] == place:
                stopped = self._put_entity(entity, after)
                if not after and stopped != 0:
                    self.begun.append(entity.id)
            if stopped is not None:
                return place, stopped
            after = 0
        return len(self._found), 0

    def _put_entity(self, entity: Entity, after: int) -> int | None:
        db, when, entities = self._db, self._when, self._result["entities"]
        shown = begin_entity(entity, reads.aliases(db, entity.id), after)
        counts = reads.counts(db, entity.id, when)
        if counts.past:
            shown["pastCount"] = counts.past
        if self._details:
            created_at, activity = reads.dates(db, entity.id)
            shown["createdAt"], shown["updatedAt"] = to_iso(created_at), to_iso(activity.updated_at)
            shown["observationDetails"] = []
        if self._details or self._newest or counts.upcoming:
            rows = self._fact_rows(entity.id, after)
            return entity_pages.put_entity_in_parts(self._page, entities, shown, rows, after)
        contents = reads.contents(db, entity.id, when, after)
        return entity_pages.put_entity(self._page, entities, shown, contents, after)

    def _fact_rows(self, entity_id: int, after: int) -> Iterator[tuple[int, Result]]:
        db, when = self._db, self._when
        if after < _PAST_KEYS and self._newest:
            rank, id = divmod(after, 1 << _DATE_SHIFT)
            before = _LATEST - rank, (1 << _DATE_SHIFT) - 1 - id
            for (began, id), (_, fact) in reads.newest_observations(db, entity_id, when, before):
                key = (_LATEST - began + 1 << _DATE_SHIFT) - 1 - id
                yield key, fact_parts(fact, when.at, details=self._details)
        elif after < _PAST_KEYS:
            for id, fact in reads.observations(db, entity_id, when, after):
                yield id, fact_parts(fact, when.at, details=self._details)
        if self._details:
            for id, fact in reads.past_observations(db, entity_id, when, _past_id(after)):
                yield _PAST_KEYS + id, {"pastObservations": entity_pages.detail(fact)}

    def _put_missing(self, name: str) -> bool:
        wanted = len(self._result.get("notFound", ())) < _SUGGESTIONS_PER_PAGE
        near = names.suggestions(self._db, name) if wanted else []
        if len(name) > self._echo_length:
            name = f"{name[: self._echo_length]}…"
        if not (self._page.take(name, {name: near}) if near else self._page.take(name)):
            return False
        self._result.setdefault("notFound", []).append(name)
        if near:
            self._result.setdefault("suggestions", {})[name] = near
        return True

    def _put_relations(self, start: int, after: int) -> tuple[int, int]:
        db, when = self._db, self._when
        for place, (_, entity) in enumerate(self._found[start:], start):
            if entity and self._places[entity.id] == place:
                if after < _PAST_KEYS:
                    rows = reads.named_relations(db, entity.id, when, min(after, reads.END))
                    if (stopped := self._put_links("relations", rows, place, after)) is not None:
                        return place, stopped
                if self._details:
                    after = _past_id(after)
                    rows = reads.past_relations(db, entity.id, when, after)
                    stopped = self._put_links("pastRelations", rows, place, after)
                    if stopped is not None:
                        return place, _PAST_KEYS + stopped
            after = 0
        return len(self._found), 0

    def _put_links(
        self, key: str, rows: Iterator[tuple[Any, ...]], place: int, after: int
    ) -> int | None:
        """A relation between two of the entities is shown with the first."""
        places = self._places
        if len(places) > 1:
            rows = (
                it for it in rows if places.get(it[1], place) >= place <= places.get(it[2], place)
            )
        items = relation_items(rows, self._when.at, details=self._details)
        shown = self._result.get(key, [])
        stopped = put_rows(self._page, shown, items, after)
        if shown:
            self._result[key] = shown
        return stopped


def _past_id(key: int) -> int:
    return min(max(key - _PAST_KEYS, 0), reads.END)


def _numbers(place: int, key: int) -> tuple[int, int, int]:
    """A key can be too long for one of a cursor's numbers."""
    return place, *divmod(key, 1 << _DATE_SHIFT)


def _position(numbers: tuple[int, ...]) -> tuple[int, int]:
    place, high, low = numbers
    return place, (high << _DATE_SHIFT) + low


def _is_first_page_of_few(given: Mapping[str, Any]) -> bool:
    wanted = given.get("names")
    return (
        isinstance(wanted, list)
        and len(wanted) <= _FEW_NAMES
        and not (given.get("cursor") or given.get("asOf") or given.get("order"))
        and all(isinstance(name, str) and len(name) <= limits.NAME_CHARACTERS for name in wanted)
    )


OPEN_NODES = Tool(
    open_nodes,
    title="Open entities",
    description=(
        "Read entities by name or alias: all their present facts and relations. Use it when the "
        "snippets of search_nodes are not enough."
    ),
    effect="reads",
    result={
        "entities": list_of(ENTITY_IN_FULL),
        "relations": list_of(results.RELATION),
        "pastRelations": optional(list_of(results.RELATION)),
        "notFound": optional(STRINGS),
        "suggestions": optional(map_of(STRINGS)),
        "notices": optional(STRINGS),
        **paging.CONTINUED,
    },
    is_look_up=_is_first_page_of_few,
)
