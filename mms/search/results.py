"""A search from start to end: `query` finds the terms, `evidence` their rows, `ranking` the order.

The first RANKED entities come best first, and any others newest first. Scores move with every
write and use, so a page resumes not from a rank but from the list of entities already shown.
"""

from collections.abc import Iterator
from sqlite3 import Connection
from typing import NamedTuple

from mms.search.decay import Recency
from mms.search.evidence import Evidence
from mms.search.postings import EXACT_TOTAL, NO_BOUND, Filters, Reader
from mms.search.query import parse
from mms.search.ranking import Ranked, Ranker
from mms.search.related import Related, related_entities
from mms.search.snippets import snippet

RANKED = EXACT_TOTAL
_BEST_SNIPPETS = 10
_RECENT_ENTITIES = 20


class Hit(NamedTuple):
    entity_id: int
    name: str
    type: str
    snippets: list[str]
    observation_count: int
    relation_count: int


class Position(NamedTuple):
    """How far earlier pages got."""

    shown: tuple[int, ...] = ()  # the entities that were ranked
    before: int = NO_BOUND  # the last of those after them


class Search:
    def __init__(
        self, db: Connection, text: str, filters: Filters, start: Position, recency: Recency
    ) -> None:
        self._db = db
        self._recency = recency
        self._start = start
        self._reader = Reader(db, filters)
        self._query = parse(db, text)
        self._is_listing = not text.strip()
        self._evidence = Evidence(self._reader, self._query)
        self._ranker = Ranker(db, self._query, self._evidence, recency)
        self.corrections = self._query.corrections
        self.total, self.is_total_capped = len(self._ranker.matches), self._evidence.is_capped
        if self._is_listing:
            self.total = len(self._reader.newest_entities(NO_BOUND, EXACT_TOTAL + 1))
            self.is_total_capped = self.total > EXACT_TOTAL

    def hits(self, limit: int) -> Iterator[Hit]:
        """The matches from the start on. `limit` says how many to prepare for, 0 being all."""
        shown, before = self._start
        left = self._ranker.matches.keys() - shown
        room = 0 if self._is_listing else RANKED - len(shown)
        if room > 0 and left:
            count = min(limit or room, room)
            recent = self._recent() if len(left) > count else []
            best = self._ranker.best(left, count, recent)
            yield from self._present(best, generous=not shown)
            shown += tuple(each.entity_id for each in best)
        if self._is_listing or len(shown) >= RANKED:
            while batch := self._newest(shown, before, min(limit or RANKED, RANKED)):
                yield from self._present(batch, generous=False)
                before = batch[-1].entity_id

    def position_after(self, hits: list[Hit]) -> Position | None:
        """Where the next page starts once these are shown, or None if no match is left."""
        ids = [hit.entity_id for hit in hits]
        room = 0 if self._is_listing else RANKED - len(self._start.shown)
        shown = (*self._start.shown, *ids[:room])
        before = ids[-1] if len(ids) > room else self._start.before
        if self._is_listing or len(shown) >= RANKED:
            is_left = bool(self._newest(shown, before, 1))
        else:
            is_left = bool(self._ranker.matches.keys() - shown)
        return Position(shown, before) if is_left else None

    def related(self, hits: list[Hit]) -> list[Related]:
        linked = [(hit.entity_id, hit.name) for hit in hits if hit.relation_count]
        return related_entities(
            self._db, linked, {hit.entity_id for hit in hits}, self._query.stems
        )

    def _recent(self) -> list[int]:
        return self._reader.recently_used(_RECENT_ENTITIES) + list(self._recency.unsaved)

    def _newest(self, shown: tuple[int, ...], before: int, count: int) -> list[Ranked]:
        """The matches below `before` that were not among the ranked ones, newest first."""
        if self._is_listing:
            ids = self._reader.newest_entities(before, count)
            return self._ranker.unscored(ids)
        while True:
            evidence = Evidence(self._reader, self._query, before)
            ranker = Ranker(self._db, self._query, evidence, self._recency)
            # Only so many of the highest are sure to have no unread match between them.
            sure = sorted(ranker.matches, reverse=True)[:EXACT_TOTAL]
            if ids := sorted(set(sure).difference(shown), reverse=True)[:count]:
                return sorted(ranker.best(ids, len(ids)), reverse=True)
            if len(sure) < EXACT_TOTAL:
                return []
            before = sure[-1]

    def _present(self, ranked: list[Ranked], *, generous: bool) -> Iterator[Hit]:
        """Give each entity its best observation, and any others among the best of all."""
        scored = []
        for place, each in enumerate(ranked):
            observations = each.observations
            if each.is_matched_by_label and each.observation_count:
                wanted = _BEST_SNIPPETS if generous and place == 0 else 1
                if len(observations) < wanted:
                    known = {content for _, content in observations}
                    rows = self._reader.observations(
                        each.entity_id, wanted, newest=self._is_listing
                    )
                    others = [(each.score, text) for _, text, _ in rows if text not in known]
                    observations = [(each.score, text) for _, text in observations] + others
            scored.append(observations)
        extras = [0] * len(ranked)
        if generous:
            order = [(-score, place) for place, found in enumerate(scored) for score, _ in found]
            for _, place in sorted(order)[:_BEST_SNIPPETS]:
                extras[place] += 1
        terms = self._query.terms
        for each, found, count in zip(ranked, scored, extras, strict=True):
            snippets = [snippet(content, terms) for _, content in found[: count or 1]]
            yield Hit(
                each.entity_id,
                each.name,
                each.type,
                snippets,
                each.observation_count,
                each.relation_count,
            )
