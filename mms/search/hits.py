"""An entity as a result shows it."""

from typing import NamedTuple

from mms.search.links import count_links
from mms.search.postings import Reader, Row


class Hit(NamedTuple):
    entity_id: int
    name: str
    type: str
    rows: list[Row]
    snippets: list[str]  # one for each row
    more_matches: int  # at least so many of its other facts match too
    observation_count: int
    relation_count: int


def counted(reader: Reader, hit: Hit) -> Hit:
    """Put right the stored counts, which know nothing of the clock or of `asOf`."""
    if reader.are_counts_stored:
        return hit
    return hit._replace(
        observation_count=reader.count_observations(hit.entity_id, hit.observation_count),
        relation_count=count_links(reader, hit.entity_id, hit.relation_count),
    )
