"""The entities one relation away from the best hits."""

from collections.abc import Collection, Container, Sequence
from typing import Literal, NamedTuple

from mms.database import Connection
from mms.search.text.stemming import stem
from mms.search.text.words import index_words

_MOST_RELATED = 10
_HITS_FOLLOWED = 3
_RELATIONS_WEIGHED = 12  # of each hit, in each direction, newest first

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
    db: Connection, hits: Sequence[tuple[int, str]], shown: Container[int], stems: Collection[str]
) -> list[Related]:
    """For hits given by id and name, best first.

    A relation that the query speaks of comes before the others, and is given even if its other
    end is `shown` already.
    """
    is_asked: dict[str, bool] = {}
    asked: list[Related] = []
    others: list[Related] = []
    followed = set()
    for id, name in hits[:_HITS_FOLLOWED]:
        if len(asked) + len(others) >= _MOST_RELATED:
            break
        followed.add(id)
        for other_id, other, type, relation, direction in db.execute(_RELATIONS, (id,)).fetchall():
            if relation not in is_asked:
                is_asked[relation] = _speaks_of(stems, relation)
            if is_asked[relation] and other_id not in followed:
                asked.append(Related(other, type, relation, name, direction))
            elif other_id not in shown:
                others.append(Related(other, type, relation, name, direction))
    return (asked + others)[:_MOST_RELATED]


def _speaks_of(stems: Collection[str], relation: str) -> bool:
    lowered = relation.lower()
    return any(each[:3] in lowered for each in stems) and any(
        stem(word) in stems for word in index_words(relation)
    )
