"""Finding the present facts of an entity that deny, replace or repeat each other.

`search.changes` judges a pair. This module chooses the pairs, since an entity of 20,000 facts has
200 million. In a small entity, a fact is compared with every one before it. In a large one, a few
of its words are looked up, each giving the last few facts that hold it, and the fact is compared
with those that share the most and the rarest. That is a fixed amount of work for each fact.

A reading of the whole entity notes the holders of each word as it goes. A write can't afford the
reading, and asks the search index for them instead.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from heapq import nlargest
from itertools import chain, groupby, islice, pairwise
from typing import Any, NamedTuple

from mms.database import Connection
from mms.database.ids import LAST_POSITION, PAST, entity_of, observation_range
from mms.database.validity import PRESENT
from mms.graph import dismissals
from mms.search import dates
from mms.search.changes import Statement, Verdict, compare
from mms.search.rowids import matching_rows
from mms.search.text.english import STOP_WORDS
from mms.search.text.words import tag_word

# A thousand lines made from one template are half a million pairs, which would help nobody.
PARTNERS = 3
SMALL_ENTITY = 40
_WORDS_LOOKED_UP = 5
_HOLDERS_OF_A_WORD = 12
_COMPARED = 6
_ROWS_PER_FETCH = 250

_ROWS = f"""
    SELECT id, content, words, created_at, updated_at, starts_at, ends_at FROM observation
    WHERE {{}} AND {PRESENT} ORDER BY id"""
_IN_RANGE = _ROWS.format("id BETWEEN :first AND :last")
_LISTED = _ROWS.format("id IN (SELECT value FROM json_each(:ids))")


class Held:
    """A present observation, with what it takes to compare it."""

    def __init__(self, row: tuple[Any, ...]) -> None:
        self.id: int = row[0]
        self.content: str = row[1]
        self.words: str = row[2]
        self._times: tuple[int, int | None, int | None] = row[3:6]
        self.began: int = row[3] if row[5] is None else row[5]  # or, if unknown, was learnt
        self.ends_at: int | None = row[6]

    @cached_property
    def statement(self) -> Statement:
        return Statement(self.content)

    @property
    def learnt(self) -> date:
        return dates.day_at(dates.worded_at(*self._times))

    def has_tag(self, tag: str) -> bool:
        return tag_word(tag) in self.words.split()

    @property
    def is_open_item(self) -> bool:
        return self.has_tag("todo") or self.content.startswith(("TODO", "Todo:", "todo:"))

    def outdated_since(self, today: date) -> date | None:
        """The last day of which its own words speak, if that is over and nobody gave it an end."""
        if self.ends_at is not None or dates.DATE_MARK not in self.words:
            return None
        last = dates.last_day(self.content, self.learnt)
        return last if last and last < today else None


class Conflict(NamedTuple):
    older: Held  # by date, not by position
    newer: Held
    verdict: Verdict


def read_range(db: Connection, now: int, first: int, last: int) -> Iterator[Held]:
    cursor = db.execute(_IN_RANGE, {"first": first, "last": last, "at": now})
    # Python lets go of the interpreter for each row and takes it straight back. Done between all
    # comparisons, that would keep a waiting thread from ever being given its turn.
    try:
        while rows := list(islice(cursor, _ROWS_PER_FETCH)):
            yield from map(Held, rows)
    finally:
        cursor.close()


def read_listed(db: Connection, now: int, ids: Iterable[int]) -> list[Held]:
    return list(map(Held, db.execute(_LISTED, {"ids": str(list(ids)), "at": now})))


def review(
    db: Connection, now: int, start: int, last: int
) -> Iterator[tuple[Held, list[Conflict]]]:
    """Each present fact from the id `start` to `last`, with its conflicts with those before it."""
    rows = read_range(db, now, start & ~LAST_POSITION, last)
    for _, facts in groupby(rows, lambda fact: entity_of(fact.id)):
        earlier = _Earlier()
        for fact, following in pairwise(chain(facts, [None])):
            assert fact is not None
            if fact.id >= start:
                yield fact, conflicts_of(db, fact, earlier.partners(fact), following)
            earlier.facts.append(fact)


def new_conflicts(
    db: Connection, now: int, entity_id: int, added_ids: Sequence[int]
) -> Iterator[Conflict]:
    """The conflicts that observations just added to one entity are part of."""
    query = "SELECT observation_count FROM entity WHERE id = ?"
    (count,) = db.execute(query, (entity_id,)).fetchone()
    first, last = observation_range(entity_id)
    if count <= SMALL_ENTITY * len(added_ids):
        for _, found in review(db, now, min(added_ids), last):
            yield from found
        return
    for fact, following in pairwise([*read_listed(db, now, added_ids), None]):
        assert fact is not None
        yield from conflicts_of(
            db, fact, partners_in_index(db, now, fact, first, fact.id), following
        )


def start_of_next_stretch(db: Connection, start: int, length: int) -> int:
    """The id that begins the first entity after `length` observations from `start`, or PAST."""
    (found,) = db.execute(
        """SELECT min(id) FROM observation WHERE id > :positions | (
               SELECT id FROM observation WHERE id >= :start ORDER BY id LIMIT 1 OFFSET :length)""",
        {"positions": LAST_POSITION, "start": start, "length": length},
    ).fetchone()
    return min(int(found or PAST), PAST)


def conflicts_of(
    db: Connection, fact: Held, partners: Iterable[Held], following: Held | None = None
) -> list[Conflict]:
    """Its conflicts with some partners, the most pressing first.

    `following` is the next fact, which shows whether the first two items of a list are just that.
    """
    roots = fact.statement.roots
    related = (other for other in partners if not roots.isdisjoint(other.statement.roots))
    found = [conflict for other in related if (conflict := _judge(other, fact))]
    if not found:
        return found
    if doubtful := [it for it in found if it.verdict.may_be_list]:
        if following and (third := _judge(fact, following)) and third.verdict.may_be_list:
            doubtful.append(third)
        if _is_list({side for conflict in doubtful for side in conflict[:2]}):
            found = [it for it in found if not it.verdict.may_be_list]
    found = [
        it for it in found if not dismissals.holds(db, "observation", it.older.id, it.newer.id)
    ]
    return sorted(found, key=urgency)[:PARTNERS]


def urgency(conflict: Conflict) -> tuple[bool, int]:
    """Repeats last, and otherwise the most recent partners first."""
    return conflict.verdict.type == "potential_duplicate", -conflict.older.id


def _judge(first: Held, second: Held) -> Conflict | None:
    if (first.began, first.id) > (second.began, second.id):
        first, second = second, first
    if first.ends_at is not None and first.ends_at <= second.began:
        return None  # already settled: one is set to end as the other begins
    verdict = compare(first.statement, second.statement)
    return verdict and Conflict(first, second, verdict)


def _is_list(alike: set[Held]) -> bool:
    """Three facts of one form may be a value that changed twice, unless two came at once."""
    return len(alike) > 3 or (len(alike) == 3 and len({fact.began for fact in alike}) < 3)


def partners_in_index(db: Connection, now: int, fact: Held, low: int, high: int) -> list[Held]:
    """Its likeliest partners among the ids from `low` up to but excluding `high`."""
    ids = _likeliest(
        fact, lambda word: matching_rows(db, f'"{word}"', low, high, _HOLDERS_OF_A_WORD)
    )
    return read_listed(db, now, ids) if ids else []


class _Earlier:
    """The facts of an entity that have been read so far."""

    def __init__(self) -> None:
        self.facts: list[Held] = []
        self._listed = 0
        self._places: defaultdict[str, list[int]] = defaultdict(list)

    def partners(self, fact: Held) -> list[Held]:
        if len(self.facts) <= SMALL_ENTITY:
            return self.facts
        for place in range(self._listed, len(self.facts)):
            for word in set(self.facts[place].words.split()):
                self._places[word].append(place)
        self._listed = len(self.facts)
        places = _likeliest(fact, lambda word: self._places[word][-_HOLDERS_OF_A_WORD:])
        return [self.facts[place] for place in places]


def _likeliest(fact: Held, holders_of: Callable[[str], Sequence[int]]) -> list[int]:
    scores: defaultdict[int, float] = defaultdict(float)
    for word in _telling_words(fact):
        holders = holders_of(word)
        for holder in holders:
            scores[holder] += 1 / len(holders)
    return [holder for _, holder in nlargest(_COMPARED, zip(scores.values(), scores, strict=True))]


def _telling_words(fact: Held) -> list[str]:
    """A partner has the same opening or, if it is what the fact says is over, the same end."""
    indexed = dict.fromkeys(fact.words.split()[:40])
    words = [word for word in indexed if word not in STOP_WORDS and word[0] != ":"]
    if len(words) > _WORDS_LOOKED_UP:
        words[_WORDS_LOOKED_UP - 1 : -1] = []
    return words + fact.statement.usual_verb
