"""Finding observations that contradict or repeat each other, and entities that are one."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, chain, groupby, islice
from typing import NamedTuple

from pydantic_core import from_json

from mms.database import Connection
from mms.database.ids import POSITION_BITS, observation_range
from mms.graph.statements import Statement, compare, is_neutral
from mms.search.rowids import matching_rows, one_of_each
from mms.search.text.stemming import stem
from mms.search.text.words import TAG_MARK

# A thousand lines made from one template are half a million pairs, which would help nobody.
PARTNERS = 10
# Up to this many earlier observations, each is compared; after that, only the likely ones.
_ALL_COMPARED = 40
_LIKELY = 16
_ROWS_PER_FETCH = 250
_LIKELY_IN_INDEX = 6

_OBSERVATIONS = "SELECT id, content FROM observation WHERE id BETWEEN ? AND ? ORDER BY id"


class Conflict(NamedTuple):
    observation1: str  # the older
    observation2: str
    type: str
    reason: str


class Found(NamedTuple):
    """A conflict, with the ids of its newer and its older observation."""

    place: tuple[int, int]
    conflict: Conflict


def new_conflicts(
    db: Connection, entity_id: int, added_ids: Sequence[int], limit: int = 3
) -> list[Conflict]:
    """Some conflicts that the added observations are part of, contradictions first."""
    if not added_ids or limit <= 0:
        return []
    (count,) = db.execute(
        "SELECT observation_count FROM entity WHERE id = ?", (entity_id,)
    ).fetchone()
    if count <= _ALL_COMPARED * len(added_ids):
        rows = db.execute(_OBSERVATIONS, observation_range(entity_id)).fetchall()
    else:
        rows = db.execute(
            "SELECT id, content FROM observation WHERE id IN (SELECT value FROM json_each(?))"
            " ORDER BY id",
            (str([*added_ids, *_likely_partners(db, entity_id, added_ids)]),),
        ).fetchall()
    found = islice(_within_entity(rows, set(added_ids), cache(stem)), limit * PARTNERS)
    ranked = sorted(found, key=_urgency)
    return [each.conflict for each in ranked[:limit]]


def start_of_next_stretch(db: Connection, start: int, length: int) -> int | None:
    """The id that begins the first entity after `length` observations from `start`, if any."""
    (found,) = db.execute(
        """SELECT min(id) FROM observation WHERE id > :positions | (
               SELECT id FROM observation WHERE id >= :start ORDER BY id LIMIT 1 OFFSET :length)""",
        {"positions": (1 << POSITION_BITS) - 1, "start": start, "length": length},
    ).fetchone()
    return None if found is None else int(found)


def all_conflicts(
    db: Connection,
    entity_id: int | None = None,
    start: tuple[int, int] = (0, 0),
    stop: int | None = None,
) -> Iterator[Found]:
    """The conflicts of one entity, or of all before the id `stop`, in order from `start` on."""
    first, last = observation_range(entity_id) if entity_id else (0, (stop or 1 << 63) - 1)
    first = max(first, observation_range(start[0] >> POSITION_BITS)[0])
    cursor = db.execute(_OBSERVATIONS, (first, last))
    # Python lets go of the interpreter for each row and takes it straight back. Done between all
    # comparisons, that would keep a waiting thread from ever being given its turn.
    rows = chain.from_iterable(iter(lambda: list(islice(cursor, _ROWS_PER_FETCH)), []))
    wanted, stem_once = range(start[0], last + 1), cache(stem)
    try:
        for _, observations in groupby(rows, lambda row: row[0] >> POSITION_BITS):
            for found in _within_entity(observations, wanted, stem_once):
                if found.place >= start:
                    yield found
    finally:
        cursor.close()


def duplicate_entities(
    db: Connection, entity_id: int | None = None, start: int = 0
) -> list[tuple[int, list[str]]]:
    """Groups of names that differ only in case, spacing or punctuation, by their lowest id."""
    only = "WHERE name_key = (SELECT name_key FROM entity WHERE id = :id)" if entity_id else ""
    groups = db.execute(
        f"""SELECT min(id), (SELECT json_group_array(name) FROM (
                                 SELECT name FROM entity WHERE name_key = e.name_key ORDER BY id))
            FROM entity AS e {only} GROUP BY name_key
            HAVING count(*) > 1 AND min(id) >= :start ORDER BY 1""",
        {"id": entity_id, "start": start},
    )
    return [(id, from_json(names)) for id, names in groups]


def _within_entity(
    rows: Iterable[tuple[int, str]], wanted: Container[int], stem: Callable[[str], str]
) -> Iterator[Found]:
    """Pair each wanted observation with earlier ones. Rows come in order of id."""
    earlier: list[tuple[int, Statement]] = []
    finder = None
    for id, content in rows:
        statement = Statement(content, stem)
        if id in wanted:
            candidates = earlier
            if len(earlier) > _ALL_COMPARED:
                finder = finder or _PartnerFinder(earlier)
                candidates = finder.likely(statement)
            found = [
                Found((id, other_id), Conflict(other.content, content, *verdict))
                for other_id, other in candidates
                if (verdict := compare(other, statement))
            ]
            if len(found) > PARTNERS:
                found.sort(key=_urgency)
                found = sorted(found[:PARTNERS])
            yield from found
        earlier.append((id, statement))


def _urgency(found: Found) -> tuple[bool, int]:
    """Contradictions first, then the most recent partners."""
    return found.conflict.type != "potential_contradiction", -found.place[1]


class _PartnerFinder:
    """Narrows a growing list of statements to those that could conflict with the next one."""

    def __init__(self, earlier: list[tuple[int, Statement]]) -> None:
        self._earlier = earlier
        self._listed = 0
        self._by_word: dict[str, list[int]] = defaultdict(list)
        self._by_topic: dict[tuple[str, bool], list[int]] = defaultdict(list)
        self._by_opening: dict[int, list[int]] = defaultdict(list)
        self._by_lead: dict[int, list[int]] = defaultdict(list)

    def likely(self, statement: Statement) -> list[tuple[int, Statement]]:
        self._catch_up()
        if not statement.words:
            return []
        openings = _openings(statement)
        lists = [self._by_opening.get(openings[-1], [])]
        lists += [self._by_lead.get(opening, []) for opening in openings]
        # A partner lacks at most a fifth of the words, or half of the topic, so it must hold one
        # of any few more than that. The rarest give the shortest lists.
        by_word = sorted((self._by_word.get(word, []) for word in statement.bag), key=_rarity)
        lists += by_word[: len(by_word) // 5 + 1]
        opposite = not statement.is_denial
        by_topic = sorted(
            (self._by_topic.get((word, opposite), []) for word in statement.topic), key=_rarity
        )
        lists += by_topic[: len(by_topic) // 2 + 1]
        places = {place for places in lists for place in places[-_LIKELY:]}
        return [self._earlier[place] for place in sorted(places)]

    def _catch_up(self) -> None:
        for place in range(self._listed, len(self._earlier)):
            statement = self._earlier[place][1]
            for word in statement.bag:
                self._by_word[word].append(place)
            for word in statement.topic:
                self._by_topic[word, statement.is_denial].append(place)
            if openings := _openings(statement):
                for opening in openings:
                    self._by_opening[opening].append(place)
                self._by_lead[openings[-1]].append(place)
        self._listed = len(self._earlier)


def _rarity(places: list[int]) -> tuple[int, list[int]]:
    return len(places), places[-_LIKELY:]


def _openings(statement: Statement) -> list[int]:
    """A hash of the first word, of the first two, and so on up to the statement's lead."""
    hashes = map(hash, statement.words[: statement.lead])
    return list(accumulate(hashes, lambda before, word: hash((before, word))))


def _likely_partners(db: Connection, entity_id: int, added_ids: Sequence[int]) -> set[int]:
    """Ask the index for the observations of a large entity that share words with the new ones."""
    first, _ = observation_range(entity_id)
    likely: set[int] = set()

    def is_crowded(words: Sequence[str], before: int) -> bool:
        match = one_of_each([word] for word in words)
        rows = matching_rows(db, match, first, before, _LIKELY_IN_INDEX) if words else []
        likely.update(rows)
        return len(rows) == _LIKELY_IN_INDEX

    for id in added_ids:
        (text,) = db.execute("SELECT words FROM observation WHERE id = ?", (id,)).fetchone()
        words = [word for word in text.split()[:32] if not word.startswith(TAG_MARK)]
        neutral = list(filter(is_neutral, words)) or words
        half = len(neutral) // 2
        # A partner starts alike or, lacking one word at most, holds one of the halves whole.
        # Each word costs a look-up, and the longest are likely to be the rarest.
        halves = [sorted(part, key=len)[-3:] for part in (neutral[:half], neutral[half:])]
        groups = set(map(frozenset, [neutral[:2], *halves]))
        if sum(is_crowded(list(group), id) for group in groups):
            is_crowded(neutral, id)
    return likely
