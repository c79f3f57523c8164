"""Putting entities and relations on a page, as far as they fit.

Each function returns None if everything went on, and otherwise the key to resume after: usually an
id. Within an entity's aliases it is the number shown so far, which is below any observation's id.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from mms.api import results
from mms.api.paging import Page
from mms.api.schemas import INTEGER, NUMBER, STRING, STRINGS, list_of, optional, record
from mms.api.tool import Result
from mms.graph.records import Alias, Entity, Fact, Period
from mms.times import to_iso

T = TypeVar("T")

_DETAIL = record(
    {
        "content": STRING,
        "createdAt": STRING,
        "updatedAt": optional(STRING),
        **results.PERIOD,
        "source": optional(STRING),
        "confidence": optional(NUMBER),
        "tags": optional(STRINGS),
    }
)
UPCOMING = {"upcoming": optional(list_of(record({"content": STRING, "validFrom": STRING})))}
ENTITY_IN_FULL = record(
    {
        **results.ENTITY,
        "aliases": optional(STRINGS),
        **UPCOMING,
        "pastCount": optional(INTEGER),
        "createdAt": optional(STRING),
        "updatedAt": optional(STRING),
        "observationDetails": optional(list_of(_DETAIL)),
        "pastObservations": optional(list_of(_DETAIL)),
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


def put_entity_in_parts(
    page: Page,
    entities: list[Result],
    shown: Result,
    rows: Iterable[tuple[int, Result]],
    after: int,
) -> int | None:
    """As `put_entity`, where a fact shows in several lists. A row has its item for each of them."""
    if "aliases" in shown and not page.is_slight(shown["aliases"]):
        return _put_aliases(page, entities, shown, after)
    unplaced = [shown]
    for key, parts in rows:
        if not page.take(*unplaced, *parts.values(), *(it for it in parts if it not in shown)):
            return after
        entities += unplaced
        unplaced = []
        for name, item in parts.items():
            shown.setdefault(name, []).append(item)
        after = key
    if unplaced and not page.take(shown):
        return after
    entities += unplaced
    return None


def fact_parts(fact: Fact, at: int, *, details: bool = False) -> Result:
    """What a fact that has not ended adds to its entity. A start that is yet to come is shown."""
    parts: Result = {"observations": fact.content}
    if details:
        parts["observationDetails"] = detail(fact)
    elif fact.period.starts_after(at):
        parts["upcoming"] = {"content": fact.content, "validFrom": fact.valid_from}
    return parts


def relation_items(
    rows: Iterable[tuple[Any, ...]], at: int, *, details: bool = False
) -> Iterator[tuple[int, Result]]:
    """From the rows of `reads.named_relations`. A start that is yet to come is always shown."""
    for id, _, _, type, _, valid_from, valid_until, origin, target in rows:
        item = {"from": origin, "to": target, "relationType": type}
        if details:
            item |= results.period(Period(valid_from, valid_until))
        elif valid_from and Period(valid_from).starts_after(at):
            item["validFrom"] = valid_from
        yield id, item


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


def detail(fact: Fact) -> Result:
    shown: Result = {"content": fact.content, "createdAt": to_iso(fact.created_at)}
    if fact.updated_at is not None:
        shown["updatedAt"] = to_iso(fact.updated_at)
    return shown | results.period(fact.period) | meta(fact)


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
