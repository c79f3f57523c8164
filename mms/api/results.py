"""The parts that several tools' results share."""

from mms.api.paging import CUT, cut_to_fit
from mms.api.schemas import BOOLEAN, INTEGER, STRING, STRINGS, Fields, optional, record
from mms.api.tool import Call, Result
from mms.graph.records import Entity, Link, Period

HEADING = {"name": STRING, "entityType": STRING}
ENTITY = {**HEADING, "observations": STRINGS}
PERIOD = {"validFrom": optional(STRING), "validUntil": optional(STRING)}
RELATION = record({"from": STRING, "to": STRING, "relationType": STRING, **PERIOD})
CHANGE = {"changeId": optional(INTEGER)}
ECHO = {**CHANGE, **CUT}
OUTCOME: Fields = {"success": BOOLEAN, "message": STRING, **CHANGE}


def period(of: Period) -> Result:
    if not any(of):
        return {}
    bounds = {"validFrom": of.valid_from, "validUntil": of.valid_until}
    return {key: bound for key, bound in bounds.items() if bound}


def relation(link: Link) -> Result:
    return {"from": link.from_name, "to": link.to_name, "relationType": link.type}


def heading(entity: Entity) -> Result:
    return {"name": entity.name, "entityType": entity.type}


def written(call: Call, change_id: int | None, result: Result, **if_any: object) -> Result:
    """A write's result, within the budget. The keyword parts are left out when empty."""
    for key, value in (*if_any.items(), ("changeId", change_id)):
        if value:
            result[key] = value
    return cut_to_fit(result, call.budget)


def outcome(call: Call, change_id: int | None, message: str) -> Result:
    return written(call, change_id, {"success": True, "message": message})
