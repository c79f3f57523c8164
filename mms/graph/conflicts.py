"""Finding the present facts of an entity that deny, replace or repeat each other.

`search.changes` judges a pair. This module chooses the pairs, since an entity of 20,000 facts has
200 million. In a small entity, a fact is compared with every one before it. In a large one, three
of its words each give the last few facts that hold them, and it is compared with those that share
the most and the rarest. For "Batch size is 2000", "size" may give twelve facts and "batch" two; one
that is in both lists comes first. That is a fixed amount of work for each fact.

A reading of the whole entity notes the holders of each word as it goes. A write can't afford the
reading, and asks the search index for them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import chain, groupby, islice, pairwise, starmap
from typing import NamedTuple

from mms.database import Connection
from mms.database.ids import LAST_POSITION, PAST, POSITION_BITS, observation_range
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
_HOLDERS = 12  # of each word
_COMPARED = 4
_ROWS_PER_FETCH = 250
_TODO = tag_word("todo")

_ROWS = f"""
    SELECT id, content, words, created_at, updated_at, starts_at, ends_at, source
    FROM observation
    WHERE {{}} AND {PRESENT} ORDER BY id"""
_IN_RANGE = _ROWS.format("id BETWEEN :first AND :last")
_LISTED = _ROWS.format("id IN (SELECT value FROM json_each(:ids))")


class PresentFact:
    """A present observation, with what it takes to compare it."""

    def __init__(
        self,
        id: int,
        content: str,
        words: str,
        created_at: int,
        updated_at: int | None,
        starts_at: int | None,
        ends_at: int | None,
        source: str | None,
    ) -> None:
        self.id, self.content, self.words, self.source = id, content, words, source
        self.created_at, self.updated_at = created_at, updated_at
        self.starts_at, self.ends_at = starts_at, ends_at
        self.began = created_at if starts_at is None else starts_at
        self.statement = Statement(content, words)

    @property
    def learnt(self) -> date:
        return dates.day_at(dates.worded_at(self.created_at, self.updated_at, self.starts_at))

    def was_written_beside(self, other: "PresentFact") -> bool:
        """Whether they came from one source at one time, as the rows of an imported table do."""
        return self.source is not None and (self.source, self.began) == (other.source, other.began)

    @property
    def is_open_item(self) -> bool:
        is_tagged = _TODO in self.words and _TODO in self.words.split()
        return is_tagged or self.content.startswith(("TODO", "Todo:", "todo:"))

    def precedes(self, other: "PresentFact") -> bool:
        """Whether the other is the later word on a matter.

        A fact whose start is unknown may be far older than the day on which it was learnt. So
        "Lives in Oslo, since May", told in July, follows a "Lives in Rome" that was told in June.
        """
        if (self.starts_at is None) == (other.starts_at is None):
            return (self.began, self.id) < (other.began, other.id)
        mine, theirs = ((max(it.began, it.created_at), it.began, it.id) for it in (self, other))
        return mine < theirs


class Conflict(NamedTuple):
    older: PresentFact  # by date, not by position
    newer: PresentFact
    verdict: Verdict


def outdated_since(db: Connection, fact: PresentFact, today: date) -> date | None:
    """The last day of which its own words speak, if that is over and nobody has settled it."""
    if dates.DATE_MARK not in fact.words or fact.ends_at is not None:
        return None
    last = dates.last_day(fact.content, fact.learnt)
    if last and last < today and not dismissals.holds(db, "observation", fact.id, fact.id):
        return last
    return None


def read_range(db: Connection, now: int, first: int, last: int) -> Iterator[PresentFact]:
    cursor = db.execute(_IN_RANGE, {"first": first, "last": last, "at": now})
    # apsw releases the GIL for each row and takes it straight back, which restarts the timer of a
    # thread that is waiting for it. Fetching in batches gives that timer time to run out.
    try:
        while rows := list(islice(cursor, _ROWS_PER_FETCH)):
            yield from starmap(PresentFact, rows)
    finally:
        cursor.close()


def read_listed(db: Connection, now: int, ids: Iterable[int]) -> list[PresentFact]:
    return list(starmap(PresentFact, db.execute(_LISTED, {"ids": str(list(ids)), "at": now})))


def review(
    db: Connection, now: int, start: int, last: int
) -> Iterator[tuple[PresentFact, list[Conflict]]]:
    """The facts from the id `start` to `last` that mention a date or conflict with earlier ones."""
    rows = read_range(db, now, start & ~LAST_POSITION, last)
    for _, facts in groupby(rows, lambda fact: fact.id >> POSITION_BITS):
        earlier = _Earlier()
        for fact, following in pairwise(chain(facts, [None])):
            assert fact is not None
            if fact.id >= start:
                partners = earlier if len(earlier) <= SMALL_ENTITY else earlier.likeliest(fact)
                found = conflicts_of(db, fact, partners, following) if partners else []
                if found or dates.DATE_MARK in fact.words:
                    yield fact, found
            earlier.append(fact)


def new_conflicts(
    db: Connection, now: int, entity_id: int, added_ids: Sequence[int]
) -> Iterator[Conflict]:
    """The conflicts that observations just added to one entity are part of."""
    first, last = observation_range(entity_id)
    if added_ids[0] - first <= SMALL_ENTITY * len(added_ids):
        for _, found in review(db, now, added_ids[0], last):
            yield from found
        return
    for fact, following in pairwise([*read_listed(db, now, added_ids), None]):
        assert fact is not None
        partners = partners_in_index(db, now, fact, first, fact.id)
        yield from conflicts_of(db, fact, partners, following)


def start_of_next_stretch(db: Connection, start: int, length: int) -> int:
    """The id that begins the first entity after `length` observations from `start`, or PAST."""
    (found,) = db.execute(
        """SELECT min(id) FROM observation WHERE id > :positions | (
               SELECT id FROM observation WHERE id >= :start ORDER BY id LIMIT 1 OFFSET :length)""",
        {"positions": LAST_POSITION, "start": start, "length": length},
    ).fetchone()
    return min(int(found or PAST), PAST)


def conflicts_of(
    db: Connection,
    fact: PresentFact,
    partners: Iterable[PresentFact],
    following: PresentFact | None = None,
) -> list[Conflict]:
    """Its conflicts with some partners, the most pressing first.

    `following` is the next fact, which shows whether the first two items of a list are just that.
    """
    may_bear_on, began = fact.statement.may_bear_on, fact.began
    found = [
        conflict
        for it in partners
        if (it.began > began or may_bear_on(it.statement)) and (conflict := _judge(it, fact))
    ]
    if not found:
        return found
    if doubtful := [it for it in found if it.verdict.may_be_list]:
        if following and (third := _judge(fact, following)) and third.verdict.may_be_list:
            doubtful.append(third)
        if _is_list({side for conflict in doubtful for side in (conflict.older, conflict.newer)}):
            found = [it for it in found if not it.verdict.may_be_list]
    found = [it for it in found if not _is_dismissed(db, it)]
    return sorted(found, key=urgency)[:PARTNERS]


def successor(
    db: Connection, now: int, fact: PresentFact, others: Iterable[PresentFact]
) -> PresentFact | None:
    """The latest of the others that clearly replaces or repeats the fact, and has begun."""
    earlier, place = fact.statement, (fact.began, fact.id)
    later = [
        it
        for it in others
        if (it.began, it.id) > place and it.statement.may_bear_on(earlier) and fact.precedes(it)
    ]
    for other in sorted(later, key=lambda it: (it.began, it.id), reverse=True):
        conflict = _judge(fact, other) if other.began <= now else None
        if conflict and not conflict.verdict.may_be_list and not _is_dismissed(db, conflict):
            return other
    return None


def _is_dismissed(db: Connection, conflict: Conflict) -> bool:
    return dismissals.holds(db, "observation", conflict.older.id, conflict.newer.id)


def urgency(conflict: Conflict) -> tuple[bool, int]:
    """Repeats last, and otherwise the most recent partners first."""
    return conflict.verdict.type == "potential_duplicate", -conflict.older.id


def _judge(first: PresentFact, second: PresentFact) -> Conflict | None:
    if second.precedes(first):
        first, second = second, first
    if first.ends_at is not None and first.ends_at <= second.began:
        return None  # already settled: one is set to end as the other begins
    if first.was_written_beside(second):
        return None
    verdict = compare(first.statement, second.statement)
    return verdict and Conflict(first, second, verdict)


def _is_list(alike: set[PresentFact]) -> bool:
    """Three facts of one form may be a value that changed twice, unless two came at once."""
    return len(alike) > 3 or (len(alike) == 3 and len({fact.began for fact in alike}) < 3)


def partners_in_index(
    db: Connection, now: int, fact: PresentFact, low: int, high: int
) -> list[PresentFact]:
    """Its likeliest partners among the ids from `low` up to but excluding `high`."""
    ids = _likeliest(fact, lambda word: matching_rows(db, f'"{word}"', low, high, _HOLDERS))
    return read_listed(db, now, ids) if ids else []


class _Earlier(list[PresentFact]):
    """The facts of an entity that have been read so far."""

    _listed = 0

    @cached_property
    def _places(self) -> defaultdict[str, list[int]]:
        return defaultdict(list)

    def likeliest(self, fact: PresentFact) -> list[PresentFact]:
        for place in range(self._listed, len(self)):
            for word in set(self[place].words.split()):
                self._places[word].append(place)
        self._listed = len(self)
        places = _likeliest(fact, lambda word: self._places[word][-_HOLDERS:])
        return [self[place] for place in places]


def _likeliest(fact: PresentFact, holders_of: Callable[[str], Sequence[int]]) -> list[int]:
    # Each word costs a look-up. A partner opens alike or, if the fact says that it is over, ends
    # alike. Of the words between, a number or the longest is likely to be the rarest.
    words = [it for it in fact.words.partition(" :")[0].split() if it not in STOP_WORDS]
    rarest = sorted(words[1:-1], key=lambda word: (not word.isdigit(), -len(word)))[:1]
    sought = [*words[:1], *rarest, *words[-1:], *fact.statement.usual_verb]
    scores: dict[int, float] = {}
    for number, word in enumerate(dict.fromkeys(sought)):
        holders = holders_of(word)
        for holder in holders:
            scores[holder] = scores.get(holder, 0) + (1 if number else 1.5) / len(holders)
    # One common word is no sign of anything, unless it is the first, as "Status" is.
    likely = sorted((score, holder) for holder, score in scores.items() if score > 1 / _HOLDERS)
    return [holder for _, holder in likely[-_COMPARED:]]
