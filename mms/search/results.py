"""A search from start to end: `query` finds the terms, `candidates` their rows, `paths` the
relations asked about, and `ranking` the order.

The first RANKED entities come best first, and any others newest first. Scores move with every
write and use, so a page resumes not from a rank but from the list of entities already shown.
"""

from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from mms.database.ids import PAST, POSITION_BITS
from mms.search.candidates import Candidates
from mms.search.decay import Recency
from mms.search.hits import Hit, counted
from mms.search.links import Link
from mms.search.meaning import Meaning
from mms.search.past import Past, past_matches
from mms.search.paths import Walk
from mms.search.period import Period, with_period
from mms.search.postings import EXACT_TOTAL, NO_BOUND, Reader, Row
from mms.search.query import parse
from mms.search.ranking import Ranked, Ranker
from mms.search.related import related_entities
from mms.search.snippets import window
from mms.search.subjects import asks_for_advice, is_about_asker
from mms.search.succession import with_successors

RANKED = EXACT_TOTAL
_BEST_SNIPPETS = 10
# Shares of the best score. The answer to a sentence often holds few of its words: on `locomo-b`, a
# cut at 0.5 loses 0.6 points and one at 0.3 loses 0.3.
_FALL_OFF, _FALL_OFF_FOR_SENTENCE = 0.5, 0.3
_SENTENCE = 4  # concepts
_SAME_WORDS = 0.75  # of what the best match's words are worth
_ALWAYS_SHOWN = 3  # so few matches cost hardly more than the cursor that would stand for them
# Looking for later facts adds about 7% to a search for each entity. On a short page all get it, and
# on a long one the first few that are near the best.
_SHORT_PAGE, _SUCCEEDED, _NEAR_BEST = 5, 3, 0.8
_PADDING = 0.5  # of what the words of an entity's best fact are worth
_SMALL_ENTITY = 4  # facts
_OPENING_FACTS = 3  # an entity's first facts tend to say what it is
_LEARNT = 20  # facts, for "what happened last week?"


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
        self._reader, self._start, self._recency, self._meaning = reader, start, recency, meaning
        self._last_used: list[int] | None = None
        query = parse(reader.db, text, reader.observation_count)
        self.query, self.period = with_period(query, reader.when.at)
        self.candidates = candidates = Candidates(reader, self.query, self._recent)
        if meaning:
            similar, is_capped, runners_up = meaning.nearest(reader.passing_observations)
            candidates.admit_similar([row & ~PAST for row in similar])
            candidates.runners_up = [row & ~PAST for row in runners_up]
            candidates.is_capped |= is_capped
        if self.period and self.period.is_all:
            candidates.admit_rows(reader.begun_between(*self.period[:2], _LEARNT))
        is_advice = not candidates.entities and asks_for_advice(text)
        if candidates.owners and (is_advice or is_about_asker(text)):
            candidates.point_at(candidates.owners[0], candidates.owners[0], 0, 3)
        self.walk = Walk(reader, self.query, candidates)
        for chain in self.walk.chains:
            if chain.used and not chain.guesses:
                candidates.point_at(
                    chain.end, chain.start, *self.walk.terms_used(chain, self.query)
                )
        self._left = candidates.entities.keys() - start.shown
        self._best: Ranked | None = None
        self.total, self.is_total_capped = len(candidates.entities), candidates.is_capped

    def hits(self, limit: int, *, may_stop: bool = False) -> Iterator[Hit]:
        """The matches from the start on. `limit` says how many to prepare for, 0 being all.

        With `may_stop`, the first page ends where relevance falls off.
        """
        shown, before = self._start
        room = RANKED - len(shown)
        if room > 0 and self._left:
            count = min(limit or room, room)
            recent = self._recent() if len(self._left) > count else ()
            best = self._ranker(self.candidates).best(self._left, count, recent)
            if best and not shown:
                self._best = best[0]
                is_aimed = self.candidates.owners or self.walk.is_complete
                if may_stop and (is_aimed or self.total > _ALWAYS_SHOWN):
                    best = [each for each in best if self._is_relevant(each, best[0])]
            yield from self._present(best, self.candidates, is_first_page=not shown)
            shown += tuple(each.entity_id for each in best)
        while len(shown) >= RANKED:
            batch, candidates = self._newest(shown, before, min(limit or RANKED, RANKED))
            if not batch:
                return
            yield from self._present(batch, candidates, is_first_page=False)
            before = batch[-1].entity_id

    def position_after(self, hits: list[Hit]) -> Position | None:
        """Where the next page starts once these are shown, or None if no match is left."""
        ids = [hit.entity_id for hit in hits]
        room = max(RANKED - len(self._start.shown), 0)
        shown = (*self._start.shown, *ids[:room])
        before = ids[-1] if len(ids) > room else self._start.before
        if len(shown) >= RANKED:
            is_left = bool(self._newest(shown, before, 1)[0])
        else:
            is_left = len(self._left) > len(ids)
        return Position(shown, before) if is_left else None

    def paths(self) -> list[tuple[Link, ...]]:
        return [chain.links for chain in self.walk.chains if len(chain.links) > 1]

    def related(self, hits: list[Hit]) -> list[Link]:
        """For the first page, once `hits` has run."""
        is_by_name = bool(self._best and self._best.is_matched_by_label)
        return related_entities(self._reader, self.walk, hits, is_by_name=is_by_name)

    @property
    def is_answered_by_relations(self) -> bool:
        best, chains = self._best, self.walk.chains
        if best and best.observation_count and any(chain.guesses for chain in chains):
            return False  # one of its facts is as likely to answer as a guess is
        return self.walk.is_complete or (bool(chains) and (not best or best.is_matched_by_label))

    def past(self) -> list[Past]:
        reader, best = self._reader, self._best
        if not (reader.has_past_facts or reader.has_past_relations or reader.lapsed):
            return []
        candidates, score = self.candidates, 0.0
        if best and best.observations:
            score = candidates.term_scores[self.terms_of(best.observations[0][1])]
        first = best and best.entity_id
        return past_matches(reader, self.query, candidates, self.walk, self.period, first, score)

    def terms_of(self, row: Row) -> int:
        """Those that a fact holds, itself or in its entity's name or type."""
        candidates = self.candidates
        return candidates.rows.get(row.id, 0) | candidates.labels.get(row.id >> POSITION_BITS, 0)

    def _is_relevant(self, entity: Ranked, best: Ranked) -> bool:
        """A name multiplies a score, so an entity with the same words in a fact is kept too."""
        share = _FALL_OFF if len(self.query.concepts) < _SENTENCE else _FALL_OFF_FOR_SENTENCE
        if entity.exactness or entity.score >= share * best.score:
            return True
        if self.walk.is_complete:
            return False
        terms, best_terms = (
            self.terms_of(each.observations[0][1])
            if each.observations
            else self.candidates.labels.get(each.entity_id, 0)
            for each in (entity, best)
        )
        scores = self.candidates.term_scores
        is_dated = self.period and terms & self.period.term
        return bool(is_dated) or scores[terms] >= _SAME_WORDS * scores[best_terms] > 0

    def _ranker(self, candidates: Candidates) -> Ranker:
        return Ranker(
            self._reader, self.query, candidates, self._recency, self._meaning, self.period
        )

    def _recent(self) -> list[int]:
        if self._last_used is None:
            self._last_used = self._recency.last_used(self._reader.db)
        return self._last_used

    def _newest(
        self, shown: tuple[int, ...], before: int, count: int
    ) -> tuple[list[Ranked], Candidates]:
        """The matches below `before` that were not among the ranked ones, newest first."""
        while True:
            candidates = Candidates(self._reader, self.query, list, before)
            candidates.admit_similar(self.candidates.similar)
            candidates.admit_rows(self.candidates.admitted)
            # Only so many of the highest are sure to have no unread match between them.
            sure = sorted(candidates.entities, reverse=True)[:EXACT_TOTAL]
            if ids := sorted(set(sure).difference(shown), reverse=True)[:count]:
                ranked = self._ranker(candidates).best(ids, len(ids))
                return sorted(ranked, key=attrgetter("entity_id"), reverse=True), candidates
            if len(sure) < EXACT_TOTAL:
                return [], candidates
            before = sure[-1]

    def _present(
        self, ranked: list[Ranked], candidates: Candidates, *, is_first_page: bool
    ) -> Iterator[Hit]:
        """Give each entity its best observation, and any others among the best of all."""
        reader, terms = self._reader, self.query.terms
        offers = [self._observations(each, is_first_page and each is ranked[0]) for each in ranked]
        counts = [0] * len(ranked)
        if is_first_page:
            order = [(-score, place) for place, found in enumerate(offers) for score, _ in found]
            for _, place in sorted(order)[:_BEST_SNIPPETS]:
                counts[place] += 1
        matches = candidates.count_matches([each.entity_id for each in ranked])
        for place, (each, found, count) in enumerate(zip(ranked, offers, counts, strict=True)):
            id = each.entity_id
            rows = [row for _, row in found[: count or 1]]
            if self.period and self.period.is_relative:
                rows = [row for row in rows if self._may_be_in(self.period, row)] or rows
            is_leading = place < _SUCCEEDED and each.score >= _NEAR_BEST * ranked[0].score
            if is_first_page and (is_leading or len(ranked) <= _SHORT_PAGE):
                known = [row for _, row in found]
                rows = with_successors(reader, each, rows, known, candidates.rows)
            more, telling = matches[id], candidates.telling_terms(id)
            for row in rows:
                more -= bool(candidates.rows.get(row.id, 0) & telling)
            if each.is_matched_by_label and reader.filters.choose_facts:
                more = reader.count_passing(id) - len(rows)
            snippets = [window(row.content, terms) for row in rows]
            sizes = each.observation_count, each.relation_count
            yield counted(reader, Hit(id, each.name, each.type, rows, snippets, more, *sizes))

    def _may_be_in(self, period: Period, row: Row) -> bool:
        """Not if all that it has of the query is "this week", said of another week."""
        terms = self.candidates.rows.get(row.id, 0)
        return not terms or bool(terms & ~period.written) or period.start <= row.since < period.end

    def _matching_observations(self, entity: Ranked, is_first: bool) -> list[tuple[float, Row]]:
        found, query = entity.observations, self.query
        if self._meaning or self.period or not found:
            return found
        best = self.terms_of(found[0][1])
        met = {term.concept for n, term in enumerate(query.terms) if best >> n & 1}
        if len(met) < len(query.concepts) and not query.is_keywords:
            # The match may only say what the entity is, and another of its facts the answer.
            if is_first and len(found) < entity.observation_count <= _SMALL_ENTITY:
                rows = self._reader.observations_of(entity.entity_id, _SMALL_ENTITY, newest=True)
                known = {row for _, row in found}
                return found + [(0.0, row) for row in rows if row not in known]
            return found
        return found if len(query.concepts) >= _SENTENCE else self._without_padding(entity)

    def _without_padding(self, entity: Ranked) -> list[tuple[float, Row]]:
        """Beside "Day rate is 280", "Three coffees a day" is no answer to "day rate".

        A later fact with one of the words is kept, since it may be the newer word on the matter.
        """
        best, scores = entity.observations[0][1], self.candidates.term_scores
        label = self.candidates.labels.get(entity.entity_id, 0)
        least = 0.0
        if any(map(best.words.__contains__, self.query.pairs)):
            least = _PADDING * scores[self.terms_of(best) & ~label]
        return [
            (score, row)
            for score, row in entity.observations
            if scores[self.terms_of(row) & ~label] > (least if row.since <= best.since else 0)
        ] or entity.observations

    def _observations(self, entity: Ranked, is_first: bool) -> list[tuple[float, Row]]:
        """Where only its name or type matches, any of an entity's facts may be the one sought."""
        if not entity.is_matched_by_label:
            return self._matching_observations(entity, is_first)
        if not (entity.observation_count or self._reader.when.as_of):
            return entity.observations
        id = entity.entity_id
        wanted = _BEST_SNIPPETS if is_first else 1
        rows = [row for _, row in entity.observations]
        if self.walk.is_complete:  # the relations answer, so it is enough to say what the entity is
            wanted, rows = min(wanted, _OPENING_FACTS), []
        if len(rows) < wanted:
            others = self._reader.observations_of(id, wanted, newest=False)
            if wanted > _OPENING_FACTS and entity.observation_count > wanted:
                room = max(wanted - len(rows) - _OPENING_FACTS, 0)
                others[_OPENING_FACTS:] = self._reader.observations_of(id, room, newest=True)
            rows += sorted(others, key=lambda row: (-row.since, row.id))
        return [(entity.score, row) for row in list(dict.fromkeys(rows))[:wanted]]
