"""The entities one relation away from the best hits."""

from collections.abc import Collection, Sequence
from sqlite3 import Connection
from typing import Literal, NamedTuple

from mms.search.english import stem
from mms.search.words import index_words

_MOST_RELATED = 10
_HITS_FOLLOWED = 3
_RELATIONS_WEIGHED = 16  # of each hit, in each direction, newest first

_RELATIONS = f"""
    SELECT * FROM (
        SELECT entity.id, name, entity.type, relation.type, 'outgoing' FROM relation
        CROSS JOIN entity ON entity.id = to_id
        WHERE from_id = ?1 ORDER BY relation.id DESC LIMIT {_RELATIONS_WEIGHED})
    UNION ALL SELECT * FROM (
        SELECT entity.id, name, entity.type, relation.type, 'incoming' FROM relation
        CROSS JOIN entity ON entity.id = from_id
        WHERE to_id = ?1 ORDER BY relation.id DESC LIMIT {_RELATIONS_WEIGHED})"""


class Related(NamedTuple):
    name: str
    type: str
    relation_type: str
    related_to: str
    direction: Literal["outgoing", "incoming"]


def related_entities(
    db: Connection, hits: Sequence[tuple[int, str]], stems: Collection[str]
) -> list[Related]:
    """For hits given by id and name. Relations that the query speaks of come first."""
    found: dict[tuple[int, int], Related] = {}
    for id, name in hits[:_HITS_FOLLOWED]:
        for other_id, other, type, relation, direction in db.execute(_RELATIONS, (id,)).fetchall():
            if other_id != id and (other_id, id) not in found:
                found.setdefault((id, other_id), Related(other, type, relation, name, direction))
    related = list(found.values())
    if len(related) > _MOST_RELATED:
        types = {each.relation_type for each in related}
        asked = {t for t in types if any(stem(word) in stems for word in index_words(t))}
        related.sort(key=lambda each: each.relation_type not in asked)
    return related[:_MOST_RELATED]
