"""detect_conflicts: observations that contradict or repeat each other, and doubled entities."""

from typing import NotRequired, TypedDict

from mms.api import paging
from mms.api.arguments import Cursor, KnownName
from mms.api.paging import Page
from mms.api.schemas import STRING, STRINGS, list_of, optional, record
from mms.api.tool import Call, Result, Tool
from mms.database.ids import POSITION_BITS
from mms.graph import names, reads
from mms.graph.conflicts import Conflict, all_conflicts, duplicate_entities, start_of_next_stretch

CONFLICT = record(dict.fromkeys(("entityName", *Conflict._fields), STRING))

# Reading a large memory takes seconds. After each stretch of this many observations, what has been
# found so far is returned, with a cursor.
STRETCH = 20_000

_DUPLICATES, _CONFLICTS = range(2)


def conflict_result(entity_name: str, conflict: Conflict) -> Result:
    return {"entityName": entity_name, **conflict._asdict()}


class DetectConflicts(TypedDict):
    entityName: NotRequired[KnownName]
    cursor: NotRequired[Cursor]


def detect_conflicts(call: Call, arguments: DetectConflicts) -> Result:
    name = arguments.get("entityName")
    entity_id = None if name is None else names.require(call.db, name).id
    scope = ("conflicts", entity_id)
    stage, first, second = paging.resume(arguments.get("cursor"), scope, (_DUPLICATES, 0, 0))
    result: Result = {"conflicts": []}
    page = Page(call.budget, result)
    if stage == _DUPLICATES:
        for lowest_id, group in duplicate_entities(call.db, entity_id, first):
            if not page.take(group):
                return paging.continued(result, scope, (_DUPLICATES, lowest_id, 0))
            result.setdefault("duplicateEntities", []).append(group)
        first = 0
    while True:
        stop = None if entity_id else start_of_next_stretch(call.db, first, STRETCH)
        for place, conflict in all_conflicts(call.db, entity_id, (first, second), stop):
            entity = reads.entity(call.db, place[0] >> POSITION_BITS)
            assert entity is not None
            shown = conflict_result(entity.name, conflict)
            if not page.take(shown):
                return paging.continued(result, scope, (_CONFLICTS, *place))
            result["conflicts"].append(shown)
        if stop is None:
            return result
        first, second = stop, 0
        if any(result.values()):
            return paging.continued(result, scope, (_CONFLICTS, first, second))


DETECT_CONFLICTS = Tool(
    detect_conflicts,
    title="Detect conflicts",
    description=(
        "List observations that may contradict or repeat each other, in one entity or in all, and "
        "entities whose names differ only in form. These are hints: judge each, then update, "
        "delete or merge."
    ),
    effect="reads",
    result={
        "conflicts": list_of(CONFLICT),
        "duplicateEntities": optional(list_of(STRINGS)),
        **paging.CONTINUED,
    },
    is_look_up=lambda given: bool(given.get("entityName")),
)
