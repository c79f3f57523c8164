"""Putting entities and relations on a page, as far as they fit.

Each function returns None if everything went on, and otherwise the id to resume after. Within an
entity's aliases that is the number shown so far, which is below the id of any observation.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

from mms.api import results
from mms.api.paging import Page
from mms.api.schemas import NUMBER, STRING, STRINGS, Fields, list_of, optional, record
from mms.api.tool import Result
from mms.database import Connection
from mms.graph import reads
from mms.graph.records import Alias, Entity, Fact
from mms.times import to_iso

T = TypeVar("T")

_DETAIL: Fields = {
    "content": STRING,
    "createdAt": STRING,
    "updatedAt": optional(STRING),
    "source": optional(STRING),
    "confidence": optional(NUMBER),
    "tags": optional(STRINGS),
}
ENTITY_IN_FULL = record(
    {
        **results.ENTITY,
        "aliases": optional(STRINGS),
        "createdAt": optional(STRING),
        "updatedAt": optional(STRING),
        "observationDetails": optional(list_of(record(_DETAIL))),
    }
)

# Measuring many items at once is much quicker than measuring each.
_BATCH = 64


def begin_entity(entity: Entity, aliases: Sequence[Alias], after: int) -> Result:
    shown: Result = {"name": entity.name, "entityType": entity.type, "observations": []}
    if len(aliases) > after:
        shown["aliases"] = [alias.name for alias in aliases[after:]]
    return shown


def put_entity(
    page: Page, entities: list[Result], shown: Result, rows: Iterator[tuple[int, str]], after: int
) -> int | None:
    """An entity is listed with an observation, unless it has none or its aliases fill the page."""
    if "aliases" in shown and not page.is_slight(shown["aliases"]):
        return _put_aliases(page, entities, shown, after)
    batch = list(islice(rows, _BATCH))
    shown["observations"] = [content for _, content in batch]
    if not page.take_if_room(shown):
        batch, rows = batch[:1], chain(batch[1:], rows)
        del shown["observations"][1:]
        if not page.take(shown):
            return after
    elif len(batch) < _BATCH:
        entities.append(shown)
        return None
    entities.append(shown)
    return put_rows(page, shown["observations"], rows, batch[-1][0] if batch else after)


def put_entity_in_detail(
    db: Connection, page: Page, entities: list[Result], shown: Result, id: int, after: int
) -> int | None:
    created_at, activity = reads.dates(db, id)
    shown["createdAt"] = to_iso(created_at)
    shown["updatedAt"] = to_iso(activity.updated_at)
    shown["observationDetails"] = []
    if "aliases" in shown and not page.is_slight(shown["aliases"]):
        return _put_aliases(page, entities, shown, after)
    unplaced = [shown]
    for observation_id, fact in reads.observations(db, id, after):
        detail = _detail(fact)
        if not page.take(*unplaced, fact.content, detail):
            return after
        entities += unplaced
        unplaced = []
        shown["observations"].append(fact.content)
        shown["observationDetails"].append(detail)
        after = observation_id
    if unplaced and not page.take(shown):
        return after
    entities += unplaced
    return None


def _put_aliases(page: Page, entities: list[Result], shown: Result, after: int) -> int:
    """Too many to ride along with an observation, so they end the page."""
    first, *rest = shown["aliases"]
    shown["aliases"] = [first]
    if not page.take(shown):
        return after
    entities.append(shown)
    taken = page.take_leading(rest)
    shown["aliases"] += rest[:taken]
    return after + 1 + taken


def _detail(fact: Fact) -> Result:
    detail: Result = {"content": fact.content, "createdAt": to_iso(fact.created_at)}
    if fact.updated_at is not None:
        detail["updatedAt"] = to_iso(fact.updated_at)
    return detail | meta(fact)


def meta(fact: Fact) -> Result:
    """The meta that a fact has."""
    given = {"source": fact.source, "confidence": fact.confidence, "tags": fact.tags or None}
    return {key: value for key, value in given.items() if value is not None}


def put_rows(page: Page, into: list[T], rows: Iterator[tuple[int, T]], after: int) -> int | None:
    """Each row is an id and an item."""
    while batch := list(islice(rows, _BATCH)):
        items = [item for _, item in batch]
        taken = page.take_leading(items)
        into += items[:taken]
        after = batch[taken - 1][0] if taken else after
        if taken < len(batch):
            return after
    return None
