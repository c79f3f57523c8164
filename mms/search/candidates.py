"""The first stage of a search: which rows hold which terms, and how much each term tells.

FTS5 can rank, but only by visiting every row that matches, and in a large memory a common word is
in half of them. So the index is asked only for lists of rows, newest first, and the work is bounded
by reading each list only as far as it is worth:

1. A rare term's rows are all read. A common term's list is cut once it has met 200 entities.
2. An old fact may lie beyond the cut. It can rank well only if something else points to it, so the
   common terms are looked for again in just those places: in the rows of the rare terms, in the
   entities that the query names or that were used lately, and where two common terms meet.

Take "Zelda tea oolong", among 100,000 entities of which a fifth mention tea:

    zelda    1 name                all read
    oolong   3 rows                all read
    tea      the newest 300 rows   cut; Zelda's old "Drinks tea" is not among them

The 3 rows of "oolong" are then checked for "tea", and so is Zelda. That finds every fact that holds
two of the words, for some 300 rows read in place of 20,000. What is missed is an old fact with
"tea" alone, which could only have tied with the 300. Later pages reach those.

A set of terms is a bit mask, in which bit n stands for the query's nth term.
"""

from collections.abc import Callable, Iterable
from heapq import nlargest
from math import log
from typing import NamedTuple

from mms.database.ids import LAST_POSITION, POSITION_BITS, observation_range
from mms.search.owner import is_first_person, owner_ids
from mms.search.postings import EXACT_TOTAL, NO_BOUND, Postings, Reader, Row
from mms.search.query import Query, Term

# Bounds on work. None changes a result in a memory too small to have a common term.
_FOLLOWED_WEIGHT = 0.55  # lighter terms are only guesses, and not worth more reading
_FOLLOWED_TERMS = 6  # the rarest; each costs a statement for each entity in focus
_CHECKED_ROWS = 60  # up to this many rows are cheaper to read than to look for in a long list
_MEETINGS = 40  # twice the shortlist
_ENOUGH_ROWS = 10  # to fill a page
_FOCUS_ENTITIES = 4  # a question seldom names more
_RECENT_ENTITIES = 8  # most of a page
_FOCUS_ROWS = 8  # an entity this small is cheaper to read than to search
_ROWS_IN_NAMED_ENTITY = 300  # as many as one read of a whole list gives

# What an entity's facts gain, as a multiple of what the words of its name are worth. The question
# sets hardly notice, but "when does Heron deploy?" must prefer Heron's facts to those that cite it.
_NAME = 0.6
_WHOLE_NAME = 2.0  # if the query holds all of that name
# What "my" is worth, as a share of a word that occurs once. It is well under a name, since "how do
# I deploy Heron?" is about Heron.
_OWNER = 0.6
_REACHED = 0.95  # along a relation: where all else is equal, the entity that was named leads


class TermScores(dict[int, float]):
    """Maps a set of terms to the sum, over their concepts, of the best term's value."""

    def __init__(self, terms: list[Term], values: list[float]) -> None:
        self[0] = 0.0
        self._values = values
        same_concept: dict[int, int] = {}
        for place, term in enumerate(terms):
            same_concept[term.concept] = same_concept.get(term.concept, 0) | 1 << place
        self._same_concept = [same_concept[term.concept] for term in terms]

    def __missing__(self, mask: int) -> float:
        score, rest = 0.0, mask
        while rest:
            place = rest.bit_length() - 1
            rivals = rest & self._same_concept[place]
            rest ^= rivals
            best = self._values[place]
            while rivals := rivals ^ 1 << place:
                place = rivals.bit_length() - 1
                best = max(best, self._values[place])
            score += best
        self[mask] = score
        return score


class _Common(NamedTuple):
    bit: int
    term: Term
    first_group: frozenset[str]


class Candidates:
    def __init__(
        self, reader: Reader, query: Query, recent: Callable[[], list[int]], before: int = NO_BOUND
    ) -> None:
        """Looks at the entities below `before`. `recent` gives those last used, latest first."""
        self._reader = reader
        self._before = before
        self._common: list[_Common] = []
        self.rows: dict[int, int] = {}  # by observation, the terms that it holds
        self.names: dict[int, int] = {}  # by entity, those in its names
        self.labels: dict[int, int] = {}  # those in its names or type
        self.entities: dict[int, int] = {}  # those anywhere in it; only matches are listed
        self.similar: list[int] = []  # the observations that match by meaning
        self.runners_up: list[int] = []  # the next closest, which make no match
        self.admitted: list[int] = []  # those that match by their date alone
        self.is_capped = False  # whether more entities match than were read
        self.named = [each for each in reader.entities_named(query.name_keys) if each[0] < before]
        self.owners = owner_ids(reader.db) if is_first_person(query.text) else []
        self.pointed: list[int] = []  # the entities that the query means without naming them
        self.concepts_in_facts: set[int] = set()
        self.admitting = 0  # the terms that make a match alone

        terms = query.terms
        found = [reader.postings(term, before) for term in terms]
        self.term_scores, self.name_scores = _term_scores(reader, terms, found)
        self.unique_word = _rarity(1, reader.observation_count + reader.entity_count)
        rare: list[Term] = []
        rare_rows: set[int] = set()
        for place, (term, postings) in enumerate(zip(terms, found, strict=True)):
            bit = 1 << place
            self._note_rows(postings.observations, bit)
            if postings.names or postings.types:
                self._note_labels(postings.names, postings.types, bit)
            if term.admits:
                self.admitting |= bit
                if postings.observations:
                    self.concepts_in_facts.add(term.concept)
                self.is_capped |= postings.has_more_entities
            if postings.is_cut:
                self._common.append(_Common(bit, term, frozenset(term.groups[0])))
            elif term.weight >= _FOLLOWED_WEIGHT and postings.observations:
                rare.append(term)
                rare_rows.update(postings.observations)
        if self._common:
            self._follow_common_terms(rare, rare_rows, recent)
        if (admitting := self.admitting) != (1 << len(terms)) - 1:
            self.entities = {id: mask for id, mask in self.entities.items() if mask & admitting}
        for id, _, key in self.named:
            if key == query.name_keys[0] and id not in self.labels:
                self.labels[id] = 0
                self.entities.setdefault(id, 0)
        # By entity, what all its facts gain for its being the one meant.
        self.bonuses = {id: _NAME * self.name_scores[mask] for id, mask in self.names.items()}
        for id, _, _ in self.named:
            self.bonuses[id] = _WHOLE_NAME * self.name_scores[self.names.get(id, 0)]
        for id in self.owners:
            self.bonuses[id] = self.bonuses.get(id, 0.0) + _OWNER * self.unique_word

    def point_at(self, entity_id: int, origin: int, terms: int, unknown_words: int) -> None:
        """Make a match of an entity that the query leads to from `origin`, by these words."""
        if entity_id in self.pointed or not self._reader.passing([entity_id]):
            return
        self.pointed.append(entity_id)
        terms |= self.labels.get(origin, 0)
        self.labels[entity_id] = self.labels.get(entity_id, 0) | terms
        self.entities[entity_id] = self.entities.get(entity_id, 0) | terms
        bonus = _REACHED * self.bonuses.get(origin, 0.0) + unknown_words * self.unique_word
        self.bonuses[entity_id] = max(bonus, self.bonuses.get(entity_id, 0.0))
        if self._common and len(self.pointed) <= _FOCUS_ENTITIES:
            self._search_entity(entity_id, self._common[:_FOLLOWED_TERMS])

    def admit_rows(self, rows: list[int]) -> None:
        """Make matches of these observations, whatever their words."""
        self.admitted = [row for row in rows if row >> POSITION_BITS < self._before]
        self._note_rows(self.admitted, 0)

    def telling_terms(self, entity_id: int) -> int:
        """The terms by which one of its facts matches, other than through its name or type."""
        return self.admitting & ~self.labels.get(entity_id, 0)

    def count_matches(self, entities: list[int]) -> dict[int, int]:
        """For each of these, how many of the observations read hold such a term."""
        telling = {id: self.telling_terms(id) for id in entities}
        counts = dict.fromkeys(entities, 0)
        for row, mask in self.rows.items():
            if (id := row >> POSITION_BITS) in telling and mask & telling[id]:
                counts[id] += 1
        return counts

    def admit_similar(self, rows: list[int]) -> None:
        self.similar = [row for row in rows if row >> POSITION_BITS < self._before]
        for row in self.similar:
            self.entities.setdefault(row >> POSITION_BITS, 0)

    def complete(self, observations: Iterable[Row]) -> None:
        """Note the common terms in these observations, which may lie beyond what was read."""
        if not self._common:
            return
        rows, entities = self.rows, self.entities
        for row, _, text, _, _ in observations:
            words, mask = text.split(), 0
            for bit, term, first_group in self._common:
                if not first_group.isdisjoint(words) and (
                    len(term.groups) == 1 or not any(map(set(words).isdisjoint, term.groups))
                ):
                    mask |= bit
            if mask:
                rows[row] = rows.get(row, 0) | mask
                entities[row >> POSITION_BITS] = entities.get(row >> POSITION_BITS, 0) | mask

    def _follow_common_terms(
        self, rare: list[Term], rare_rows: set[int], recent: Callable[[], list[int]]
    ) -> None:
        self._common.sort(key=lambda each: -self.term_scores[each.bit])
        followed = [each for each in self._common if each.term.weight >= _FOLLOWED_WEIGHT]
        del followed[_FOLLOWED_TERMS:]
        focus = [id for id, _, _ in self.named[:_FOCUS_ENTITIES]] + self._reader.passing(
            self.owners
        )
        focus += nlargest(
            _FOCUS_ENTITIES, self.names, key=lambda id: self.name_scores[self.names[id]]
        )
        if len(rare_rows) < _ENOUGH_ROWS and not self.named:
            # Many will tie, and the entities last used should win.
            focus += self._reader.passing(recent()[:_RECENT_ENTITIES])
        for id in dict.fromkeys(focus):
            if id < self._before:
                self._search_entity(id, followed)

        if len(rare_rows) > _CHECKED_ROWS:
            any_rare = " OR ".join(f"({term.match})" for term in rare)
            for bit, term, _ in followed:
                self._note_rows(self._meetings([f"({any_rare})", term.match], len(rare_rows)), bit)
        elif rare_rows:
            self.complete(self._reader.observations(rare_rows))
        self._meet_each_other(list({each.term.concept: each for each in followed[::-1]}.values()))

    def _search_entity(self, entity_id: int, common: list[_Common]) -> None:
        newest = self._reader.observations_of(entity_id, _FOCUS_ROWS, newest=True)
        self.complete(newest)
        if len(newest) == _FOCUS_ROWS:
            low, high = observation_range(entity_id)[0], newest[-1][0]
            for bit, term, _ in common:
                rows = self._reader.rows(term.match, low, high, _ROWS_IN_NAMED_ENTITY)
                self._note_rows(rows, bit)

    def _meet_each_other(self, common: list[_Common]) -> None:
        """Find rows with the two rarest terms, narrowing by the next while there are too many."""
        common.sort(key=lambda each: -self.term_scores[each.bit])
        matches = [each.term.match for each in common]
        met: list[int] = []
        for count in range(2, len(matches) + 1):
            rows = self._meetings(matches[:count], _MEETINGS)
            met = rows + met
            if len(rows) < _MEETINGS:
                break
        if len(met) < _ENOUGH_ROWS and len(matches) > 2:
            met += self._meetings([f"({matches[0]} OR {matches[1]})", matches[2]], _MEETINGS)
        if met:
            self.complete(self._reader.observations(dict.fromkeys(met[:_CHECKED_ROWS])))

    def _meetings(self, matches: list[str], limit: int) -> list[int]:
        return self._reader.rows(" AND ".join(matches), 0, self._before << POSITION_BITS, limit)

    def _note_rows(self, found: list[int], bit: int) -> None:
        _mark(self.rows, found, bit)
        _mark(self.entities, [row >> POSITION_BITS for row in found], bit)

    def _note_labels(self, names: list[int], types: list[int], bit: int) -> None:
        _mark(self.names, names, bit)
        _mark(self.labels, names + types, bit)
        _mark(self.entities, names + types, bit)


def _mark(masks: dict[int, int], keys: list[int], bit: int) -> None:
    if len(keys) > 4 * len(masks):
        marked = dict.fromkeys(keys, bit)
        for key in masks.keys() & marked.keys():
            marked[key] |= masks[key]
        masks.update(marked)
    else:
        known = masks.get
        for key in keys:
            masks[key] = known(key, 0) | bit


def _term_scores(
    reader: Reader, terms: list[Term], found: list[Postings]
) -> tuple[TermScores, TermScores]:
    """What the terms are worth anywhere, and in a name: their weight times their rarity there."""
    entities, observations = reader.entity_count, reader.observation_count
    values, name_values = [], []
    typed: dict[int, float] = {}
    for term, postings in zip(terms, found, strict=True):
        names = _count_entities(postings.names, entities)
        count = names + _count_entities(postings.types, entities) + len(postings.observations)
        if postings.is_cut and postings.observations:
            count += _count_unread(postings.observations, observations, reader.last_entity_id)
        rarity = _rarity(count, observations + entities)
        # A stand-in for a common word gains nothing by being rare itself.
        rarity = min(rarity, typed.setdefault(term.concept, rarity))
        values.append(term.weight * rarity)
        # A name that many facts mention still picks out its entity.
        name_values.append(term.weight * max(rarity, _rarity(names, entities)) if names else 0.0)
    scores = TermScores(terms, values)
    return scores, TermScores(terms, name_values) if any(name_values) else scores


def _rarity(count: float, total: int) -> float:
    """BM25's inverse document frequency."""
    return log(1 + (max(total - count, 0) + 0.5) / (count + 0.5))


def _count_entities(ids: list[int], total: int) -> float:
    if len(ids) <= EXACT_TOTAL:
        return len(ids)
    return len(ids) * max(1, total / (ids[0] - ids[-1] + 1))


def _count_unread(rows: list[int], total: int, last_entity_id: int) -> float:
    """Guess how many more observations hold a term from how close together these lie."""
    first, last = rows[0], rows[-1]
    if entities := (first >> POSITION_BITS) - (last >> POSITION_BITS):
        spanned = max((entities + 1) * total / last_entity_id, first & LAST_POSITION, len(rows))
    else:
        spanned = first - last + 1
    return max(0, len(rows) * (total / spanned - 1))
