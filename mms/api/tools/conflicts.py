"""The tools that list facts which may be stale or doubled, and that dismiss such a hint."""

from collections.abc import Iterator
from itertools import chain, combinations
from typing import Annotated, NotRequired, TypedDict

from pydantic_core import core_schema

from mms import times
from mms.api import paging, results
from mms.api.arguments import UNLISTED, Cursor, KnownContent, KnownName
from mms.api.paging import Page
from mms.api.schemas import STRING, STRINGS, list_of, optional, record
from mms.api.tool import Call, Result, Tool
from mms.database.ids import PAST, entity_of, observation_range
from mms.errors import InvalidRequest
from mms.graph import conflicts, facts, names, reads, similar
from mms.graph.conflicts import Conflict, PresentFact
from mms.graph.dismissals import Dismissal
from mms.graph.records import Entity
from mms.search.dates import day_at
from mms.wording import plural

_FIELDS = ("entityName", "observation1", "observation2", "date1", "date2", "type", "reason")
CONFLICT = dict.fromkeys(_FIELDS, STRING)
_DELETION = record({"entityName": STRING, "observations": STRINGS})
_SETTLING = record({"deletions": list_of(_DELETION), "endedAt": optional(STRING)})
HINT = record({**CONFLICT, "settle": record({"tool": STRING, "arguments": _SETTLING})})
HINTS_NOTE = "For each of possibleConflicts: make its `settle` call, unless both facts are right."

# Reading a large memory takes seconds. After each stretch of this many observations, what has been
# found so far is returned, with a cursor.
STRETCH = 20_000
_MOST_IN_A_GROUP = 20

# A cursor holds one of these stages, then the place within it.
_TYPES, _ENTITIES, _FACTS = range(3)
Finding = tuple[tuple[int, int, int], str, object]  # its place, the list that it goes in, itself


class DetectConflicts(TypedDict):
    entityName: NotRequired[KnownName]
    cursor: NotRequired[Cursor]


class Pair(TypedDict):
    entityName: KnownName
    observation1: KnownContent
    observation2: KnownContent
    # A conflict may be copied whole from a reply.
    date1: NotRequired[Annotated[KnownContent, UNLISTED]]
    date2: NotRequired[Annotated[KnownContent, UNLISTED]]
    reason: NotRequired[Annotated[KnownContent, UNLISTED]]
    settle: NotRequired[Annotated[object, core_schema.any_schema(), UNLISTED]]


class Outdated(TypedDict):
    entityName: KnownName
    observation: KnownContent
    until: NotRequired[Annotated[KnownContent, UNLISTED]]


class DismissConflicts(TypedDict):
    conflicts: NotRequired[list[Pair]]
    outdated: NotRequired[list[Outdated]]
    duplicateEntities: NotRequired[list[list[KnownName]]]


def hint(call: Call, entity: Entity, conflict: Conflict) -> Result:
    """A conflict as a write reports it: with the call that settles it."""
    older, newer, verdict = conflict
    deletion = {"entityName": entity.name, "observations": [older.content]}
    arguments: Result = {"deletions": [deletion]}
    if verdict.type != "potential_duplicate":
        arguments["endedAt"] = _end_before(newer.began, call.now)
    elif len(newer.content) <= len(older.content):
        deletion["observations"] = [newer.content]
    settle = {"tool": "delete_observations", "arguments": arguments}
    return _described(entity.name, conflict) | {"settle": settle}


def _end_before(start: int, now: int) -> str:
    """If the successor begins with a day, the day before: as `endedAt`, today would mean now."""
    day = times.local_day(start)
    if start == times.start_of(day) and times.end_before(day) != times.local_day(now):
        return times.end_before(day)
    return "now" if start == now else times.to_iso(start)


def _described(entity_name: str, conflict: Conflict) -> Result:
    older, newer, verdict = conflict
    days = times.local_day(older.began), times.local_day(newer.began)
    values = entity_name, older.content, newer.content, *days, verdict.type, verdict.reason
    return dict(zip(_FIELDS, values, strict=True))


def detect_conflicts(call: Call, arguments: DetectConflicts) -> Result:
    name = arguments.get("entityName")
    entity_id = None if name is None else names.require(call.db, name).id
    scope = ("conflicts", entity_id)
    start = paging.resume(arguments.get("cursor"), scope, (_TYPES, 0, 0))
    result: Result = {"conflicts": []}
    page = Page(call.budget, result)
    first, end = observation_range(entity_id) if entity_id else (0, PAST - 1)
    first = max(first, start[1]) if start[0] == _FACTS else first
    findings = _alike(call, entity_id) if start[0] < _FACTS else iter(())
    while True:
        last = end if entity_id else conflicts.start_of_next_stretch(call.db, first, STRETCH) - 1
        for place, key, finding in chain(findings, _stale(call, first, last)):
            if place >= start:
                if not page.take(finding):
                    return paging.continued(result, scope, place)
                result.setdefault(key, []).append(finding)
        if last >= end:
            return result
        first = last + 1
        if any(result.values()):
            return paging.continued(result, scope, (_FACTS, first, 0))


def _alike(call: Call, entity_id: int | None) -> Iterator[Finding]:
    if entity_id is None:
        for number, types in enumerate(similar.duplicate_relation_types(call.db, call.now)):
            yield (_TYPES, number, 0), "duplicateRelationTypes", types
    for ids in similar.duplicate_entities(call.db, entity_id):
        group = similar.names_of(call.db, ids, len(ids))
        yield (_ENTITIES, ids[0], ids[1]), "duplicateEntities", group


def _stale(call: Call, first: int, last: int) -> Iterator[Finding]:
    today = day_at(call.now)
    for fact, found in conflicts.review(call.db, call.now, first, last):
        if (day := conflicts.outdated_since(call.db, fact, today)) and not fact.is_open_item:
            shown = {"entityName": _entity_name(call, fact), "observation": fact.content}
            yield (_FACTS, fact.id, 0), "outdated", shown | {"until": day.isoformat()}
        for conflict in sorted(found, key=lambda it: it.older.id + it.newer.id):
            partner_id = conflict.older.id + conflict.newer.id - fact.id
            yield (
                (_FACTS, fact.id, partner_id),
                "conflicts",
                _described(_entity_name(call, fact), conflict),
            )


def _entity_name(call: Call, fact: PresentFact) -> str:
    entity = reads.entity(call.db, entity_of(fact.id))
    assert entity is not None
    return entity.name


def dismiss_conflicts(call: Call, arguments: DismissConflicts) -> Result:
    editor = call.editor()
    wanted = []
    for pair in arguments.get("conflicts", ()):
        entity = names.require(call.db, pair["entityName"])
        texts = pair["observation1"], pair["observation2"]
        one, other = (facts.require(editor, entity, text).id for text in texts)
        if one == other:
            raise InvalidRequest("observation1 and observation2 must be two different facts.")
        wanted.append(Dismissal.of("observation", one, other))
    for item in arguments.get("outdated", ()):
        entity = names.require(call.db, item["entityName"])
        id = facts.require(editor, entity, item["observation"]).id
        wanted.append(Dismissal("observation", id, id))
    for group in arguments.get("duplicateEntities", ()):
        ids = {names.require_exact(call.db, name).id for name in group}
        if not 2 <= len(ids) <= _MOST_IN_A_GROUP:
            raise InvalidRequest(
                f"Each item of duplicateEntities must be a list of 2 to {_MOST_IN_A_GROUP} "
                'different entities, as in [["Ines", "Ines Duarte"]].'
            )
        wanted += (Dismissal("entity", *pair) for pair in combinations(sorted(ids), 2))
    if not wanted:
        raise InvalidRequest("Nothing to dismiss. Give conflicts, outdated or duplicateEntities.")
    count = sum(map(editor.add_dismissal, wanted))
    message = f"Dismissed {plural(count, 'hint')}." if count else "Those were already dismissed."
    return results.outcome(call, editor.finish(), message)


DETECT_CONFLICTS = Tool(
    detect_conflicts,
    title="Detect conflicts",
    description=(
        "List facts that may be outdated, replaced, contradicted or repeated, and names that may "
        "be one entity. These are hints: judge each, then end (endedAt), delete, merge or dismiss."
    ),
    effect="reads",
    result={
        "conflicts": list_of(record(CONFLICT)),
        "outdated": optional(
            list_of(record({"entityName": STRING, "observation": STRING, "until": STRING}))
        ),
        "duplicateEntities": optional(list_of(STRINGS)),
        "duplicateRelationTypes": optional(list_of(STRINGS)),
        **paging.CONTINUED,
    },
    is_look_up=lambda given: bool(given.get("entityName")),
)

DISMISS_CONFLICTS = Tool(
    dismiss_conflicts,
    title="Dismiss conflicts",
    description="These are right as they stand: keep them out of detect_conflicts until changed.",
    effect="adds",
    result=results.OUTCOME,
)
