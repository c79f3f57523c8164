"""read_briefing: what every conversation should start with, or what bears on one prompt."""

from typing import Annotated, NotRequired, TypedDict

from mms.api.arguments import UNLISTED, Count, KnownContent
from mms.api.paging import CUT, cut_to_fit
from mms.api.schemas import BOOLEAN, STRING, STRINGS, list_of, map_of, optional, record
from mms.api.tool import Call, Result, Tool
from mms.briefing import prompt, text
from mms.briefing.project import names_of
from mms.briefing.sections import Item
from mms.graph import names

_MOST_PROJECTS = 10
_FRAME_BYTES = 200
_ITEM = record(
    {
        "entityName": STRING,
        "entityType": STRING,
        **dict.fromkeys(("observation", "relation", "date", "until", "due"), optional(STRING)),
        "open": optional(BOOLEAN),
    }
)


class ReadBriefing(TypedDict):
    project: NotRequired[Annotated[KnownContent, "The project being worked on: name or path"]]
    maxBytes: NotRequired[Count]
    # The rest are for programs, and would only distract a model. See docs/briefing.md.
    projects: NotRequired[Annotated[list[KnownContent], UNLISTED]]
    prompt: NotRequired[Annotated[KnownContent, UNLISTED]]
    shown: NotRequired[Annotated[list[KnownContent], UNLISTED]]
    details: NotRequired[Annotated[bool, UNLISTED]]


def read_briefing(call: Call, arguments: ReadBriefing) -> Result:
    if "project" in arguments:
        projects = [arguments["project"]]
    elif "projects" in arguments:
        projects = arguments["projects"][:_MOST_PROJECTS]
    else:
        projects = names_of(call.place.folder) if call.place.folder else []
    default = prompt.DEFAULT_BYTES if "prompt" in arguments else text.DEFAULT_BYTES
    max_bytes = min(arguments.get("maxBytes") or default, call.budget - _FRAME_BYTES)
    more: Result = {}
    if "prompt" in arguments:
        shown = set(arguments.get("shown", ()))
        brief = prompt.remind(
            call.db,
            call.now,
            arguments["prompt"],
            projects=projects,
            shown=shown,
            max_bytes=max_bytes,
        )
    else:
        chosen = text.choose(call.db, call.now, call.place.space, projects, max_bytes)
        brief = text.written_out(chosen)
        if "project" in arguments and all(it.name != "project" for it in chosen.sections):
            more["message"] = names.explain_missing(call.db, arguments["project"])
        if notices := call.backend.search_notices(call.db):
            more["notices"] = notices
        if arguments.get("details"):
            more["sections"] = {it.name: list(map(_described, it.items)) for it in chosen.sections}
    if "shown" in arguments:
        more["keys"] = brief.keys
    return cut_to_fit({"briefing": brief.text, **more}, call.budget)


def _described(item: Item) -> Result:
    shown = {
        "entityName": item.entity.name,
        "entityType": item.entity.type,
        item.kind: item.text,
        "date": item.day,
        "until": item.until,
        "due": item.due,
        "open": item.is_open,
    }
    return {key: value for key, value in shown.items() if value}


READ_BRIEFING = Tool(
    read_briefing,
    title="Read the briefing",
    description=(
        "Call this first in a conversation. It says who the user is, their preferences, what is "
        "open or coming up, the present project's facts, and what else is known."
    ),
    effect="reads",
    result={
        "briefing": STRING,
        "keys": optional(STRINGS),
        "sections": optional(map_of(list_of(_ITEM))),
        "notices": optional(STRINGS),
        **CUT,
    },
)
