"""The second stage of a search: scoring the observations, and from them the entities.

Every observation gets a rough score from the terms that it and its entity hold. The best are then
read, and scored again with their neighbours, their wording and how lately their entity was used.
"""

import re
from collections.abc import Collection
from operator import itemgetter
from typing import NamedTuple

from mms.database.ids import LAST_POSITION, PAST, POSITION_BITS
from mms.search.candidates import Candidates
from mms.search.decay import Recency
from mms.search.meaning import Meaning
from mms.search.period import Period
from mms.search.postings import Reader, Row
from mms.search.query import Query
from mms.search.text.words import stands_alone

# Beside each weight is what it rests on. A figure is the points lost without it, on the tuning part
# of the sets in docs/search.md. Those with an example change no figure, and decide only that case.

# A term counts in full in the observation or its entity's name or type. It loses the first share
# if it is in the next observation, and the second too if it is further off. Facts learnt together
# lie together, and one often names what the next leaves out: 2.5 on `locomo` and `locomo-b`.
_OWN, _NEXT, _ENTITY = 0.66, 0.22, 0.12
_BEGAN = 0.3  # of a word that occurs once, for beginning or being learnt in the period asked about
_AS_TYPED = 1.15  # for the whole query, letter for letter: "java" prefers "Java" to "Javas"
_PAIR = 0.1  # for each two of its words side by side: "machine code", not "code for a machine"
_MOST_PAIRS = 12  # bounds the work for a pasted text
_QUOTE = 3  # words; a query this long is seldom in a text by chance
_LONG_TEXT = 1_500  # characters; a text this long loses a sixth, so a fact leads a pasted page
# What a cosine of 1 adds, as a share of the best score by words. Below 1, a keyword's best match
# outranks any match by meaning alone. At 2, `locomo` lost 1.6.
_MEANING = 0.8
# If the best match holds little of a long question, words have failed and meaning should count for
# more. So that score is taken to be at least this much of a rare word for each concept past two.
# It gains 5 on both parts of `preferences`; at 0.75, `locomo-b` loses 0.7.
_KEYWORDS, _UNMET = 2, 0.5
# As with words, a fact gains this share of what a closer neighbour has over it: about 0.5 on both
# parts of the LoCoMo sets, and much the same from 0.25 to 0.45.
_NEXT_MEANING = 0.35

_SHORTLIST = 20  # 10 loses 0.9 on `locomo`, and 40 gains nothing
_NEAREST = 10  # so many of the closest in meaning join them, to fill a page if no word matches
_NEIGHBOURED = 8  # the observations next to this many of the best are read too: 1.6 on `locomo`
_ROUGH_ENTITY = 0.45  # shortlists an entity that has the query's words in different facts
_FIRST, _TIE_BREAK = 1e6, 1e-6  # more than any score, and less than any difference between two
_WORD = re.compile(r"\w+")


class Ranked(NamedTuple):
    """Tuples of these sort from worst to best."""

    exactness: int  # above 0 if the query is the entity's name or alias
    score: float
    entity_id: int
    name: str
    type: str
    observation_count: int
    relation_count: int
    observations: list[tuple[float, Row]]  # the best that match, with their scores, best first
    is_matched_by_label: bool  # whether no observation adds to what its name and type match


class Ranker:
    def __init__(
        self,
        reader: Reader,
        query: Query,
        candidates: Candidates,
        recency: Recency,
        meaning: Meaning | None,
        period: Period | None,
    ) -> None:
        self._period = period
        self._reader = reader
        self._candidates = candidates
        self._recency = recency
        self._meaning = meaning
        self._concept_count = len(query.concepts)
        self._phrase = query.text.lower().strip(" ?.!？。")
        self._is_quotable = len(_WORD.findall(self._phrase)) >= _QUOTE
        self._pairs = query.pairs[:_MOST_PAIRS]
        self._bonus = candidates.bonuses
        self._exactness: dict[int, int] = {}
        for id, name, key in candidates.named:
            if key == query.name_keys[0]:
                exactness = 1 + (name.lower() == query.text.lower()) + (name == query.text)
                self._exactness[id] = max(exactness, self._exactness.get(id, 0))

    def best(
        self, among: Collection[int], count: int, recent: Collection[int] = ()
    ) -> list[Ranked]:
        """The best `count` of these matching entities, best first. Ties go to `recent` ones."""
        return sorted(self.score(self._shortlist(among, count, recent)), reverse=True)[:count]

    def _shortlist(self, among: Collection[int], count: int, recent: Collection[int]) -> list[int]:
        candidates = self._candidates
        term_scores, labels = candidates.term_scores, candidates.labels
        entities = candidates.entities
        base = {id: _ROUGH_ENTITY * term_scores[entities[id]] for id in among}
        labelled = [id for id in labels if id in base]
        for id in labelled:
            base[id] += term_scores[labels[id]] + _FIRST * self._exactness.get(id, 0)
        for id in base.keys() & self._bonus.keys():
            base[id] += self._bonus[id]
        for id in base.keys() & recent:
            base[id] += _TIE_BREAK
        rough = {
            row: term_scores[mask] + base[id]
            for row, mask in candidates.rows.items()
            if (id := row >> POSITION_BITS) in base
        }
        rough.update({label_row(id): base[id] for id in labelled})
        rows = sorted(rough, key=rough.__getitem__, reverse=True)

        chosen = rows[:_SHORTLIST]
        listed = {row >> POSITION_BITS for row in chosen}
        count = min(count, len(base))
        for row in rows:
            if len(listed) >= count:
                break
            if row >> POSITION_BITS not in listed:
                chosen.append(row)
                listed.add(row >> POSITION_BITS)
        for row in rows[:_NEIGHBOURED]:
            id = row >> POSITION_BITS
            adds_to_name = id in candidates.names and candidates.rows.get(row, 0) & ~labels[id]
            for near in (row - 1, row + 1):
                if near >> POSITION_BITS == id and (near in rough or adds_to_name):
                    chosen.append(near)
        close = candidates.similar + candidates.runners_up
        if similar := [row for row in close if row >> POSITION_BITS in base]:
            closest: dict[int, int] = {}
            for row in similar:
                closest.setdefault(row >> POSITION_BITS, row)
            chosen += similar[:_NEAREST] + list(closest.values())[:count]
        return list(dict.fromkeys(chosen))

    def score(self, rows: list[int]) -> list[Ranked]:
        """The entities of these rows, in the order of their first rows."""
        candidates = self._candidates
        observations = self._reader.observations(rows)
        candidates.complete(observations)
        term_scores, held = candidates.term_scores, candidates.rows.get
        labels, anywhere = candidates.labels.get, candidates.entities.get
        scores: dict[int, list[tuple[float, Row]]] = {row >> POSITION_BITS: [] for row in rows}
        telling, quoted = set(), set()
        period = self._period
        for observation in observations:
            row, content, words, since, _ = observation
            id = row >> POSITION_BITS
            label = labels(id, 0)
            own = held(row, 0) | label
            everything = anywhere(id, 0)
            if own != label:
                telling.add(id)
            if own == everything:
                score = term_scores[own]
            else:
                beside = own | held(row - 1, 0) | held(row + 1, 0)
                score = _OWN * term_scores[own] + _NEXT * term_scores[beside]
                score += _ENTITY * term_scores[everything]
            if period and period.start <= since < period.end and not own & period.term:
                score += _BEGAN * candidates.unique_word
                if period.is_all:
                    telling.add(id)
            if self._is_in(content):
                score *= _AS_TYPED
                if self._is_quotable or len(content) <= len(self._phrase) + 1:
                    quoted.add(content)
            if own != label and self._pairs:
                score *= 1 + _PAIR * sum(map(words.__contains__, self._pairs))
            scores[id].append((score * (1 + len(content) / _LONG_TEXT) ** -0.25, observation))

        ranked = self._entities(scores, telling, quoted)
        return self._blend(ranked, observations, self._meaning) if self._meaning else ranked

    def _entities(
        self, scores: dict[int, list[tuple[float, Row]]], telling: set[int], quoted: set[str]
    ) -> list[Ranked]:
        """Add to their observations' scores what the entities' names and use are worth."""
        term_scores, labels = self._candidates.term_scores, self._candidates.labels.get
        rows = self._reader.db.execute(
            """SELECT e.id, name, e.type, observation_count, relation_count, used_at, use_count
               FROM json_each(?) CROSS JOIN entity AS e ON e.id = value""",
            (str(list(scores)),),
        ).fetchall()
        # A name that holds only part of the query does not outrank a fact that is quoted.
        quote_bonus = 0.0
        if quoted and not any(self._is_in(name) for _, name, *_ in rows):
            quote_bonus = max(self._bonus.get(id, 0.0) for id in scores)
        ranked = []
        for id, name, type, observation_count, relation_count, used_at, uses in rows:
            bonus, lift = self._bonus.get(id, 0.0), self._recency.lift(id, used_at, uses)
            if_quoted = max(bonus, quote_bonus)
            found = [
                ((score + (if_quoted if row.content in quoted else bonus)) * lift, row)
                for score, row in scores[id]
            ]
            found.sort(key=itemgetter(0), reverse=True)
            score = found[0][0] if found else 0.0
            if (label := labels(id)) is not None:
                score = max(score, (term_scores[label] + bonus) * lift)
            exactness = self._exactness.get(id, 0)
            counts = observation_count, relation_count
            ranked.append(
                Ranked(exactness, score, id, name, type, *counts, found, id not in telling)
            )
        return ranked

    def _blend(
        self, ranked: list[Ranked], observations: list[Row], meaning: Meaning
    ) -> list[Ranked]:
        """Add closeness in meaning to the scores by words."""
        held, labels = self._candidates.rows.get, self._candidates.labels.get
        rows = [row.id for row in observations]
        admitting = self._candidates.admitting
        worded = [it for it in rows if held(it, 0) & admitting & ~labels(it >> POSITION_BITS, 0)]
        if self._reader.when.as_of:  # a fact that held then may be stored with the bit PAST
            rows, worded = (
                [row | base for row in ids for base in (0, PAST)] for ids in (rows, worded)
            )
        cosines = {row & ~PAST: it for row, it in meaning.similarities(rows, worded).items()}
        cosines = {
            row: it + _NEXT_MEANING * (max(it, *(cosines.get(row + by, 0) for by in (-1, 1))) - it)
            for row, it in cosines.items()
        }
        best_score = max([each.score for each in ranked], default=0.0) or 1.0
        unmet = (self._concept_count - _KEYWORDS) * self._candidates.unique_word
        scale = _MEANING * max(best_score, _UNMET * unmet)
        best_cosine = max([0.0, *cosines.values()])
        # The query, letter for letter, is as close as anything can be.
        cosines |= {row.id: best_cosine for row in observations if self._is_in(row.content)}

        def blended(score: float, cosine: float | None) -> float:
            if cosine is None:  # with no vector, it is taken to be as close as its words suggest
                cosine = best_cosine * score / best_score
            return score + scale * max(cosine, 0.0)

        result = []
        for each in ranked:
            is_labelled = each.entity_id in self._candidates.labels
            found = [(blended(score, cosines.get(row.id)), row) for score, row in each.observations]
            found.sort(key=itemgetter(0), reverse=True)
            score = found[0][0] if found else blended(each.score, None)
            if is_labelled and self._is_in(each.name):
                score = max(score, blended(each.score, best_cosine))
            is_by_label = is_labelled and each.is_matched_by_label
            result.append(
                each._replace(score=score, observations=found, is_matched_by_label=is_by_label)
            )
        return result

    def _is_in(self, text: str) -> bool:
        return self._phrase in (lower := text.lower()) and stands_alone(self._phrase, lower)


def label_row(entity_id: int) -> int:
    """Stands for an entity's name and type among observations. None has this position."""
    return entity_id << POSITION_BITS | LAST_POSITION
