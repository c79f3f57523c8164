"""A whole search: `query` finds the terms, `candidates` their rows, `ranking` the order.

The first RANKED entities come best first, and any others newest first. Scores move with every
write and use, so a page resumes not from a rank but from the list of entities already shown.
"""

from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from mms.search.candidates import Candidates
from mms.search.decay import Recency
from mms.search.meaning import Meaning
from mms.search.postings import EXACT_TOTAL, NO_BOUND, Reader
from mms.search.query import parse
from mms.search.ranking import Ranked, Ranker, label_row
from mms.search.related import Related, related_entities
from mms.search.snippets import LONGEST_SNIPPET, window

RANKED = EXACT_TOTAL
_BEST_SNIPPETS = 10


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
        self,
        reader: Reader,
        text: str,
        start: Position,
        recency: Recency,
        meaning: Meaning | None = None,
    ) -> None:
        self._db = reader.db
        self._recency = recency
        self._start = start
        self._last_used: list[int] | None = None
        self._reader = reader
        self._query = parse(reader.db, text)
        self._is_listing = text in ("", "*") and reader.is_filtered
        self._candidates = Candidates(self._reader, self._query, self._recent)
        self._meaning = meaning
        if meaning:
            similar, is_capped = meaning.nearest(self._reader.passing_observations)
            self._candidates.admit_similar(similar)
            self._candidates.is_capped |= is_capped
        self._ranker = Ranker(self._reader, self._query, self._candidates, recency, meaning)
        self._left = self._candidates.entities.keys() - start.shown
        self.corrections = self._query.corrections
        self.total, self.is_total_capped = (
            len(self._candidates.entities),
            self._candidates.is_capped,
        )
        if self._is_listing:
            self._listed = self._reader.newest_entities(NO_BOUND, EXACT_TOTAL + 1)
            self.total = len(self._listed)
            self.is_total_capped = self.total > EXACT_TOTAL

    def hits(self, limit: int) -> Iterator[Hit]:
        """The matches from the start on. `limit` says how many to prepare for, 0 being all."""
        shown, before = self._start
        room = 0 if self._is_listing else RANKED - len(shown)
        if room > 0 and self._left:
            count = min(limit or room, room)
            recent = self._recent() if len(self._left) > count else ()
            best = self._ranker.best(self._left, count, recent)
            yield from self._present(best, is_first_page=not shown)
            shown += tuple(each.entity_id for each in best)
        if self._is_listing or len(shown) >= RANKED:
            while batch := self._newest(shown, before, min(limit or RANKED, RANKED)):
                yield from self._present(batch, is_first_page=False)
                before = batch[-1].entity_id

    def position_after(self, hits: list[Hit]) -> Position | None:
        """Where the next page starts once these are shown, or None if no match is left."""
        ids = [hit.entity_id for hit in hits]
        room = 0 if self._is_listing else max(RANKED - len(self._start.shown), 0)
        shown = (*self._start.shown, *ids[:room])
        before = ids[-1] if len(ids) > room else self._start.before
        if self._is_listing or len(shown) >= RANKED:
            is_left = bool(self._newest(shown, before, 1))
        else:
            is_left = len(self._left) > len(ids)
        return Position(shown, before) if is_left else None

    def related(self, hits: list[Hit]) -> list[Related]:
        linked = [(hit.entity_id, hit.name) for hit in hits if hit.relation_count]
        shown = {hit.entity_id for hit in hits}
        return related_entities(self._db, linked, shown, self._query.stems)

    def _recent(self) -> list[int]:
        if self._last_used is None:
            self._last_used = self._recency.last_used(self._db)
        return self._last_used

    def _newest(self, shown: tuple[int, ...], before: int, count: int) -> list[Ranked]:
        """The matches below `before` that were not among the ranked ones, newest first."""
        if self._is_listing:
            ids = [id for id in self._listed if id < before][:count]
            if len(ids) < count and self.is_total_capped:
                ids = self._reader.newest_entities(before, count)
            return self._ranker.score(list(map(label_row, ids)))
        while True:
            candidates = Candidates(self._reader, self._query, list, before)
            candidates.admit_similar(self._candidates.similar)
            # Only so many of the highest are sure to have no unread match between them.
            sure = sorted(candidates.entities, reverse=True)[:EXACT_TOTAL]
            if ids := sorted(set(sure).difference(shown), reverse=True)[:count]:
                ranker = Ranker(self._reader, self._query, candidates, self._recency, self._meaning)
                return sorted(ranker.best(ids, len(ids)), key=attrgetter("entity_id"), reverse=True)
            if len(sure) < EXACT_TOTAL:
                return []
            before = sure[-1]

    def _present(self, ranked: list[Ranked], *, is_first_page: bool) -> Iterator[Hit]:
        """Give each entity its best observation, and any others among the best of all."""
        facts = [
            self._observations(each, _BEST_SNIPPETS if is_first_page and each is ranked[0] else 1)
            for each in ranked
        ]
        counts = [0] * len(ranked)
        if is_first_page:
            order = [(-score, place) for place, found in enumerate(facts) for score, _ in found]
            for _, place in sorted(order)[:_BEST_SNIPPETS]:
                counts[place] += 1
        terms = self._query.terms
        for each, found, count in zip(ranked, facts, counts, strict=True):
            snippets = [
                text if len(text) <= LONGEST_SNIPPET else window(text, terms)
                for _, text in found[: count or 1]
            ]
            sizes = each.observation_count, each.relation_count
            yield Hit(each.entity_id, each.name, each.type, snippets, *sizes)

    def _observations(self, entity: Ranked, wanted: int) -> list[tuple[float, str]]:
        """Where only its name or type matches, any of an entity's facts may be the one sought."""
        if not entity.is_matched_by_label or not entity.observation_count:
            return entity.observations
        texts = [text for _, text in entity.observations]
        if len(texts) < wanted:
            rows = self._reader.observations_of(entity.entity_id, wanted, newest=self._is_listing)
            texts += [text for _, text, _ in rows if text not in texts]
        return [(entity.score, text) for text in texts[:wanted]]
