"""Search for callers that must decide for themselves whether a fact is worth showing."""

from itertools import islice
from typing import NamedTuple

from mms.database import Connection
from mms.database.validity import When
from mms.search.decay import Recency
from mms.search.postings import Reader
from mms.search.results import Position, Search


class Match(NamedTuple):
    id: int  # the observation's
    entity_id: int
    name: str
    content: str  # cut as a snippet is
    # The words of the text that the fact or its entity's name or type holds, weighed by rarity.
    # A word that occurs once in the memory counts 1.
    evidence: float
    is_by_name: bool  # whether the fact itself adds nothing to its entity's name or type


def matching_facts(db: Connection, text: str, now: int, limit: int) -> list[Match]:
    """The present facts that `search_nodes` would show first, in its order.

    A fact that was put ahead of the one that it replaces has the evidence of that one.
    """
    search = Search(Reader(db, When(now)), text, Position(), Recency(now, {}))
    candidates = search.candidates
    scores, unit = candidates.term_scores, candidates.unique_word
    found: list[Match] = []
    for hit in islice(search.hits(limit, may_stop=True), limit):
        label = scores[candidates.labels.get(hit.entity_id, 0)]
        own = [scores[search.terms_of(row)] for row in hit.rows]
        for place, (row, snippet) in enumerate(zip(hit.rows, hit.snippets, strict=True)):
            score = max(own[place:])
            weights = score / (unit or 1), score <= label
            found.append(Match(row.id, hit.entity_id, hit.name, snippet, *weights))
    return found[:limit]
