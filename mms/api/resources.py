"""The resources: views of the graph that a client can read, or watch, without a tool call."""

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from mms import limits
from mms.api.paging import cut_to_fit
from mms.api.tool import Call, Result
from mms.api.tools import read_graph
from mms.api.tools.briefing import read_briefing
from mms.api.tools.open_nodes import open_nodes
from mms.errors import NotFound
from mms.graph import names, reads, usage
from mms.times import to_iso

_RECENT_ENTITIES = 20
_ENTITY_PREFIX = "memory://entities/"
_ROWS_WATCHED = 1_000


class Resource(NamedTuple):
    name: str
    title: str
    description: str


class View(NamedTuple):
    about: Resource
    read: Callable[[Call], Result]
    fingerprint: Callable[[Call], object]


def _recent(call: Call) -> Result:
    entities = [
        {"name": name, "entityType": type, "lastAccessedAt": to_iso(at), "accessCount": times}
        for name, type, (at, times) in usage.most_recent(
            call.db, _RECENT_ENTITIES, call.uses.unsaved.copy()
        )
    ]
    return cut_to_fit({"entities": entities}, call.budget)


def _revision(call: Call) -> object:
    """The totals move too when the clock ends a fact, which no write records."""
    return reads.revision(call.db), reads.totals(call.db, call.now)


def _briefing(call: Call) -> Result:
    return read_briefing(call, {})


VIEWS = {
    "memory://briefing": View(
        Resource("briefing", "Briefing", "What every conversation should start with."),
        _briefing,
        _briefing,
    ),
    "memory://graph/summary": View(
        Resource("summary", "Summary", "Counts, the types in use, and the newest entities."),
        read_graph.summary,
        _revision,
    ),
    "memory://graph/recent": View(
        Resource("recent", "Recently used", "The 20 entities last opened, found or written."),
        _recent,
        _recent,
    ),
    "memory://graph/types": View(
        Resource("types", "Types", "Every entity type and relation type, with its count."),
        read_graph.types,
        read_graph.types,
    ),
    "memory://knowledge-graph": View(
        Resource("knowledge-graph", "Knowledge graph", "The first page of the full graph."),
        read_graph.full,
        _revision,
    ),
}
ENTITY_TEMPLATE = _ENTITY_PREFIX + "{name}"
ENTITY = Resource("entity", "Entity", "One entity, with its observations and relations.")


def is_look_up(uri: str) -> bool:
    return uri not in VIEWS and len(uri) <= limits.NAME_CHARACTERS


def read(call: Call, uri: str) -> Result:
    if uri in VIEWS:
        return VIEWS[uri].read(call)
    name = _entity_name(uri)
    if name is None:
        raise NotFound(f"No resource {names.quoted(uri)}.")
    if names.find(call.db, name) is None:
        raise NotFound(names.explain_missing(call.db, name))
    return open_nodes(call, {"names": [name]})


def fingerprint(call: Call, uri: str) -> object:
    """A value that differs whenever the resource does. Taking it is not a use."""
    if uri in VIEWS:
        return VIEWS[uri].fingerprint(call)
    name = _entity_name(uri)
    entity = names.find(call.db, name) if name else None
    if entity is None:
        return None
    contents = tuple(islice(reads.contents(call.db, entity.id, call.present), _ROWS_WATCHED))
    links = tuple(islice(reads.named_relations(call.db, entity.id, call.present), _ROWS_WATCHED))
    if _ROWS_WATCHED in (len(contents), len(links)):
        return _revision(call)  # too large to compare each time, so any change may be to it
    return hash((entity, contents, links, *reads.aliases(call.db, entity.id)))


def _entity_name(uri: str) -> str | None:
    if not uri.startswith(_ENTITY_PREFIX):
        return None
    return names.normalise(unquote(uri.removeprefix(_ENTITY_PREFIX)))
