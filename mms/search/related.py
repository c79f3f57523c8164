"""The single relations that a reply shows: those asked about, or else a little context."""

from mms.search.hits import Hit
from mms.search.links import Link, links_of
from mms.search.paths import Walk
from mms.search.postings import Reader

_MOST_RELATED = 10
_FEW = 3


def related_entities(
    reader: Reader, walk: Walk, hits: list[Hit], *, is_by_name: bool
) -> list[Link]:
    """`is_by_name` says that none of the first hit's facts answers, so one of its relations may.

    Where a fact does answer, they are shown only if so few that they say what the entity is. Some
    out of many would be beside the point.
    """
    if walk.chains:
        return [chain.links[0] for chain in walk.chains if len(chain.links) == 1][:_MOST_RELATED]
    if not (hits and hits[0].relation_count):
        return []
    is_context = is_by_name or hits[0].relation_count <= _FEW
    if not (is_context or walk.asked_types):
        return []
    links = links_of(reader, hits[0].entity_id)
    if asked := [link for link in links if walk.fit(link)[0]]:
        return asked[:_MOST_RELATED]
    shown = {hit.entity_id for hit in hits}
    return [link for link in links if is_context and link.other_id not in shown][:_MOST_RELATED]
