"""The first stage of a search: which rows hold which terms, and how much each term tells.

A rare term's rows are all read. Of a common term's, only the newest are, and then those where it
meets something else that the query asks for, which is what keeps old facts findable.
"""

from collections.abc import Iterable
from heapq import nlargest
from itertools import combinations
from math import log

from mms.database.ids import LAST_POSITION, POSITION_BITS, observation_range
from mms.search.postings import NO_BOUND, Postings, Reader
from mms.search.query import Query, Term
from mms.search.rows import NAME_ROWS, TYPE_ROWS

_COMMON_TERMS = 6  # the most that are followed up
_CHECKED_ROWS = 100  # up to this many rows are cheaper to read than to look for in a long list
_MEETINGS = 60
POW = 1
_FOCUS_ENTITIES = 4
_FOCUS_ROWS = 12
_RECENT_ENTITIES = 8


class Worth(dict[int, float]):
    """Maps a set of terms, as a bit mask, to the sum over ideas of the best term's value."""

    def __init__(self, terms: list[Term], values: list[float]) -> None:
        self._ideas = [term.idea for term in terms]
        self._values = values

    def __missing__(self, mask: int) -> float:
        best: dict[int, float] = {}
        rest = mask
        while rest:
            bit = rest.bit_length() - 1
            rest ^= 1 << bit
            idea, value = self._ideas[bit], self._values[bit]
            if value > best.get(idea, 0.0):
                best[idea] = value
        worth = self[mask] = sum(best.values(), 0.0)
        return worth


class Evidence:
    def __init__(self, reader: Reader, query: Query, before: int = NO_BOUND) -> None:
        self._reader = reader
        self._before = before
        self._terms = query.terms
        self.masks: dict[int, int] = {}  # by row: the terms that it holds
        self.admitting = 0  # the terms that make a match
        self.is_capped = False  # whether more entities match than were read
        self.named = [each for each in reader.entities_named(query.name_keys) if each[0] < before]
        self._common: list[tuple[int, Term]] = []

        total, last_entity_id = reader.db.execute(
            "SELECT observation_count, last_entity_id FROM state"
        ).fetchone()
        counts, rare_rows = [], set()
        for bit, term in enumerate(query.terms):
            postings = reader.postings(term.match, before)
            self._note(postings.rows, 1 << bit)
            counts.append(_count(postings, total, last_entity_id))
            if term.admits:
                self.admitting |= 1 << bit
                self.is_capped |= postings.has_more_entities
            if postings.is_cut:
                self._common.append((1 << bit, term))
            elif term.admits and term.weight >= 0.5:
                rare_rows.update(postings.rows)
        values = _values(query.terms, counts, total + last_entity_id)
        self.worth = Worth(query.terms, values)
        if self._common:
            self._follow_common_terms(rare_rows)

    def complete(self, rows: Iterable[int]) -> None:
        """Find out which common terms these rows hold, if that is not known."""
        if self._common:
            self._note_words(self._reader.words(rows))

    def _follow_common_terms(self, rare_rows: set[int]) -> None:
        common = nlargest(_COMMON_TERMS, self._common, key=lambda each: self.worth[each[0]])
        common = [each for each in common if each[1].weight >= 0.5]
        names = [row for row in rare_rows if row >= NAME_ROWS]
        best_names = nlargest(_FOCUS_ENTITIES, names, key=lambda row: self.worth[self.masks[row]])
        named = [id for id, _, _ in self.named[:_FOCUS_ENTITIES]]
        recent = self._reader.recently_used(_RECENT_ENTITIES)
        self.complete(NAME_ROWS + id for id in {*named, *recent} if id < self._before)
        for id in {*named, *recent, *(row - NAME_ROWS for row in best_names)}:
            if id < self._before:
                self._search_entity(id, common if id in named else [])

        if len(rare_rows) <= _CHECKED_ROWS:
            self.complete(rare_rows)
        else:
            common_bits = sum(bit for bit, _ in self._common)
            rare = " OR ".join(
                f"({term.match})"
                for bit, term in enumerate(self._terms)
                if term.admits and term.weight >= 0.5 and not common_bits >> bit & 1
            )
            for bit, term in common:
                self._meet([f"({rare})", term.match], bit, len(rare_rows))

        distinct = list({term.idea: (bit, term) for bit, term in reversed(common)}.values())[::-1]
        groups = [distinct[:size] for size in range(len(distinct), 2, -1)]
        for group in [*groups, *combinations(distinct[:3], 2)]:
            mask = sum(bit for bit, _ in group)
            if self._meet([term.match for _, term in group], mask, _MEETINGS) == _MEETINGS:
                break

    def _search_entity(self, entity_id: int, terms: list[tuple[int, Term]]) -> None:
        newest = self._reader.observations(entity_id, _FOCUS_ROWS, newest=True)
        self._note_words((id, words) for id, _, words in newest)
        if len(newest) == _FOCUS_ROWS:
            low, high = observation_range(entity_id)
            for bit, term in terms:
                self._note(self._reader.rows(term.match, low, high, 5 * _MEETINGS), bit)

    def _meet(self, matches: list[str], mask: int, limit: int) -> int:
        rows = self._reader.rows(" AND ".join(matches), 0, self._before << POSITION_BITS, limit)
        self._note(rows, mask)
        return len(rows)

    def _note(self, rows: list[int], mask: int) -> None:
        masks = self.masks
        both = {row: masks[row] | mask for row in masks.keys() & rows} if masks else {}
        masks.update(dict.fromkeys(rows, mask))
        masks.update(both)

    def _note_words(self, rows: Iterable[tuple[int, str]]) -> None:
        for row, text in rows:
            lacks = set(text.split()).isdisjoint
            for bit, term in self._common:
                if not any(map(lacks, term.groups)):
                    self.masks[row] = self.masks.get(row, 0) | bit


def _count(postings: Postings, total: int, last_entity_id: int) -> float:
    """How many rows hold the term. If not all were read, judge by how close together they lie."""
    rows = postings.rows
    if not postings.is_cut:
        return len(rows)
    observations = [row for row in rows if row < TYPE_ROWS]
    if not observations:
        return (
            len(rows)
            * last_entity_id
            / (rows[0] % TYPE_ROWS - min(r % TYPE_ROWS for r in rows) + 1)
        )
    first, last = observations[0], observations[-1]
    entities = (first >> POSITION_BITS) - (last >> POSITION_BITS)
    if entities:
        spanned = max((entities + 1) * total / last_entity_id, first & LAST_POSITION)
    else:
        spanned = first - last + 1
    return max(len(rows), len(observations) * total / max(spanned, len(observations)))


def _values(terms: list[Term], counts: list[float], total: int) -> list[float]:
    """Each term's weight times BM25's measure of rarity."""
    values = []
    rarest: dict[int, float] = {}
    for term, count in zip(terms, counts, strict=True):
        rarity = log(1 + (max(total - count, 0) + 0.5) / (count + 0.5)) ** POW
        # A stand-in for a common word gains nothing by being rare itself.
        values.append(term.weight * min(rarity, rarest.setdefault(term.idea, rarity)))
    return values
