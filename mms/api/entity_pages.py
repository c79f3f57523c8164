"""Putting entities and relations on a page, as far as they fit.

Each function returns None if everything went on, and otherwise the id to resume after.
"""

import sqlite3
from collections.abc import Iterator
from itertools import islice

from mms.api import forms
from mms.api.paging import Page
from mms.api.shapes import NUMBER, STRING, STRINGS, Fields, list_of, optional, record
from mms.api.tool import Result
from mms.graph import reads
from mms.graph.records import Entity, Fact, Link
from mms.times import to_iso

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
        **forms.ENTITY,
        "aliases": optional(STRINGS),
        "createdAt": optional(STRING),
        "updatedAt": optional(STRING),
        "observationDetails": optional(list_of(record(_DETAIL))),
    }
)

# Measuring many items at once is much quicker than measuring each.
_BATCH = 64


def put_entity(
    db: sqlite3.Connection,
    page: Page,
    entities: list[Result],
    entity: Entity,
    after: int = 0,
    details: bool = False,
) -> int | None:
    """An entity is never listed without an observation, unless it has none."""
    shown: Result = {"name": entity.name, "entityType": entity.type, "observations": []}
    if not after and (aliases := reads.aliases(db, entity.id)):
        shown["aliases"] = [alias.name for alias in aliases]
    if details:
        return _put_in_detail(db, page, entities, entity, shown, after)
    rows = reads.contents(db, entity.id, after)
    if first := next(rows, None):
        shown["observations"].append(first[1])
    if not page.take(shown):
        return after
    entities.append(shown)
    after = first[0] if first else after
    while batch := list(islice(rows, _BATCH)):
        contents = [content for _, content in batch]
        taken = page.take_leading(contents)
        shown["observations"] += contents[:taken]
        after = batch[taken - 1][0] if taken else after
        if taken < len(batch):
            return after
    return None


def _put_in_detail(
    db: sqlite3.Connection,
    page: Page,
    entities: list[Result],
    entity: Entity,
    shown: Result,
    after: int,
) -> int | None:
    created_at, activity = reads.dates(db, entity.id)
    shown["createdAt"] = to_iso(created_at)
    shown["updatedAt"] = to_iso(activity.updated_at)
    shown["observationDetails"] = []
    unplaced = [shown]
    for observation_id, fact in reads.observations(db, entity.id, after):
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


def _detail(fact: Fact) -> Result:
    detail: Result = {"content": fact.content, "createdAt": to_iso(fact.created_at)}
    if fact.updated_at is not None:
        detail["updatedAt"] = to_iso(fact.updated_at)
    return detail | meta(fact)


def meta(fact: Fact) -> Result:
    """The meta that a fact has."""
    given = {"source": fact.source, "confidence": fact.confidence, "tags": fact.tags or None}
    return {key: value for key, value in given.items() if value is not None}


def put_relations(
    page: Page, relations: list[Result], links: Iterator[tuple[int, Link]], after: int
) -> int | None:
    while batch := list(islice(links, _BATCH)):
        shown = [forms.relation(link) for _, link in batch]
        taken = page.take_leading(shown)
        relations += shown[:taken]
        after = batch[taken - 1][0] if taken else after
        if taken < len(batch):
            return after
    return None
