"""What a briefing may hold: its sections, each with its items in order of need.

Items are made as they are asked for, and each query is bounded, so the work follows the size of
the briefing and not that of the memory.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from heapq import merge
from itertools import chain
from typing import Literal, NamedTuple, TypeVar

from mms import times
from mms.briefing.project import find_project
from mms.database import Connection
from mms.database.ids import PAST, entity_of, observation_range
from mms.database.validity import PRESENT, SCHEDULED_OBSERVATIONS
from mms.graph import conflicts, reads
from mms.graph.conflicts import PresentFact
from mms.graph.records import UNKNOWN_TYPE, Entity
from mms.search import dates
from mms.search.dates import Span
from mms.search.owner import owner_ids
from mms.search.rowids import matching_rows, one_of_each
from mms.search.text.words import index_words, tag_word

T = TypeVar("T")

_AGENDA_DAYS = 14
_LATELY_DAYS = 30
_LATELY, _LATELY_OF_ONE_ENTITY = 10, 3
_CANDIDATES = 40  # of each kind, which is more than fit in a briefing of the default size
_RELATIONS = 12
_NAMES = 60
# Of a larger entity than this, only the first facts, the last and the standing ones are read.
_READ_WHOLE = 60
_FIRST, _LAST = 5, 25
# In such an entity, finding what replaced an old fact takes three look-ups in the index, which can
# be half of a briefing's time. So it is done for this many facts, and never for a pinned fact,
# which is shown anyway, or a long remark, which is seldom replaced. The rest are compared only with
# the entity's last facts.
_SUCCESSORS_SOUGHT = 8
_REMARK_WORDS = 12

# These mark a preference or a constraint, which holds for every conversation to come. Each of the
# first kind costs a look-up in a large entity, so the others count only in what is read anyway.
_STANDING = "prefers preference wants dislikes avoids always never must allergic allergy lesson"
_WEAKLY_STANDING = """
    prefer likes loves hates avoid afraid intolerant vegetarian vegan cannot dont doesnt not rule
    convention constraint
"""
_STANDING_WORDS = frozenset(f"{_STANDING} {_WEAKLY_STANDING}".split())
_WHEREABOUTS = frozenset(
    ("lives", "based", "moved", "works", "promoted", "name", "age", "timezone")
)
_STANDING_UNSPACED = ("好む", "苦手", "アレルギー", "必ず", "禁止", "喜欢", "偏好", "过敏", "必须")

_IDS = "SELECT id FROM observation WHERE id BETWEEN ? AND ? ORDER BY id {} LIMIT ?"
_LINKS = f"""
    SELECT id, (SELECT name FROM entity WHERE id = from_id), type,
        (SELECT name FROM entity WHERE id = to_id), coalesce(starts_at, created_at),
        ends_at, from_id
    FROM relation WHERE {{}} = :entity AND {PRESENT} ORDER BY id DESC LIMIT {_RELATIONS}"""
_SCHEDULED = f"""
    SELECT id, iif(starts_at > :at, starts_at, ends_at - 1) AS due FROM {SCHEDULED_OBSERVATIONS}
    AND due BETWEEN :at AND :until ORDER BY due LIMIT {_CANDIDATES}"""
_CHANGED = f"""
    SELECT id FROM (
        SELECT id, coalesce(updated_at, created_at) AS changed FROM observation
        WHERE changed BETWEEN ? AND ? ORDER BY changed DESC, id DESC LIMIT {_CANDIDATES})
    ORDER BY changed DESC, id"""


class Item(NamedTuple):
    kind: Literal["observation", "relation", "entity"]
    id: int
    entity: Entity
    text: str = ""
    day: str = ""  # when it began or else was learnt; empty if it is undated
    until: str | None = None
    due: str | None = None  # the day for which it is on the agenda
    is_open: bool = False
    is_standing: bool = False
    is_to_come: bool = False

    @property
    def key(self) -> str:
        """What a caller keeps of something shown, so as not to be shown it again."""
        return f"{self.kind[0]}{self.id:x}"

    @property
    def dates(self) -> str:
        day = f"from {self.day}" if self.is_to_come else self.day or dates.UNDATED_TAG
        return f"{day} until {self.until}" if self.until else day


class Section(NamedTuple):
    name: Literal["pinned", "owner", "agenda", "project", "lately", "names"]
    items: Iterator[Item]
    subject: Entity | None = None


class Gatherer:
    """Reads the sections of one briefing."""

    def __init__(self, db: Connection, now: int) -> None:
        self._db = db
        self._now = now
        self._today = dates.day_at(now)
        self._fortnight = Span(self._today, self._today + timedelta(_AGENDA_DAYS))
        self._fortnight_words = frozenset(dates.period_words(self._fortnight))
        self._look_ups_left = _SUCCESSORS_SOUGHT
        self._entities: dict[int, Entity] = {}
        self._facts: dict[int, tuple[list[PresentFact], int]] = {}

    def sections(self, projects: Sequence[str]) -> list[Section]:
        owners = owner_ids(self._db)
        project = find_project(self._db, projects, owners)
        about_owners = chain.from_iterable(self.about(id) for id in owners)
        found = [Section("pinned", self._pinned())]
        if owners:
            found.append(Section("owner", about_owners, self._entity(owners[0])))
        found.append(Section("agenda", self._agenda()))
        if project:
            found.append(Section("project", self.about(project.id), project))
        subjects = [section.subject.id for section in found if section.subject]
        lately = Section("lately", self._lately(but=subjects))
        return [*found, lately, Section("names", self._names(but=subjects))]

    def _pinned(self) -> Iterator[Item]:
        """Someone chose these, so none is left out on a guess. A successor goes before it."""
        pinned = self._holding([tag_word("pinned")], _CANDIDATES * 2)
        for fact in sorted(pinned, key=_newest_first):
            yield from map(self._item, filter(None, (self._successor(fact, seek=False), fact)))

    def about(self, entity_id: int) -> Iterator[Item]:
        """Preferences and constraints, who or what it is, its relations, then other remarks."""
        facts, complete_from = self._facts_of(entity_id)
        if complete_from:
            words = _STANDING.split()
            if not all(fact.content.isascii() for fact in facts):
                words += (index_words(word)[-1] for word in _STANDING_UNSPACED)
            first = observation_range(entity_id)[0]
            facts = [*facts, *self._holding(words, _LAST, first, complete_from)]
        standing: list[PresentFact] = []
        basics: list[PresentFact] = []
        remarks: list[PresentFact] = []
        opening = min((fact.id for fact in facts), default=0) + _FIRST  # it was created with these
        for fact in sorted(facts, key=_newest_first):
            if not self._is_on_agenda(fact):
                is_basic = fact.id < opening or _WHEREABOUTS.intersection(fact.words.split()[:3])
                (standing if is_standing(fact) else basics if is_basic else remarks).append(fact)
        # Preferences get two turns in four, so that a long list leaves room for who they are.
        twice = self.current(standing)
        yield from _in_turns(twice, twice, self.current(basics), self._relations(entity_id))
        yield from self.current(remarks)

    def _relations(self, entity_id: int) -> Iterator[Item]:
        values = {"entity": entity_id, "at": self._now}
        rows = (
            self._db.execute(_LINKS.format(it), values).fetchall() for it in ("from_id", "to_id")
        )
        for id, origin, type, target, began, ends_at, from_id in _in_turns(*map(iter, rows)):
            text = f"{type} {target}" if from_id == entity_id else f"{origin} {type} {target}"
            yield self._dated(Item("relation", id, self._entity(entity_id), text), began, ends_at)

    def _agenda(self) -> Iterator[Item]:
        """Soonest first. Open items without a date come after the next two weeks."""
        undated = self._fortnight.last + timedelta(1)
        held = self._holding([tag_word("todo"), "todo"], _CANDIDATES)
        open_items = [(fact, _deadline(fact)) for fact in held if fact.is_open_item]
        open_items.sort(key=lambda it: (it[1] or undated, _newest_first(it[0])))
        sources = open_items, self._starting_or_ending(), self._mentioning_a_day()
        for fact, day in merge(*sources, key=lambda it: it[1] or undated):
            if not self._successor(fact):
                yield self._item(fact)._replace(due=day.isoformat() if day else None)

    def _starting_or_ending(self) -> list[tuple[PresentFact, date | None]]:
        until = times.end_of(self._fortnight.last.isoformat()) - 1
        due = dict(self._db.execute(_SCHEDULED, {"at": self._now, "until": until}))
        facts = sorted(conflicts.read_listed(self._db, self._now, due), key=lambda it: due[it.id])
        return [(fact, dates.day_at(due[fact.id])) for fact in facts]

    def _mentioning_a_day(self) -> Iterator[tuple[PresentFact, date | None]]:
        for day in self._fortnight.days():
            held = self._holding(dates.period_words(Span(day, day)), _CANDIDATES // 2)
            yield from ((fact, day) for fact in held if _is_plan(fact, Span(day, day)))

    def _is_on_agenda(self, fact: PresentFact) -> bool:
        is_dated = not self._fortnight_words.isdisjoint(fact.words.split())
        return fact.is_open_item or (is_dated and _is_plan(fact, self._fortnight))

    def _lately(self, but: Sequence[int]) -> Iterator[Item]:
        rows = self._db.execute(_CHANGED, (self._now - _LATELY_DAYS * times.DAY, self._now))
        ids = [id for (id,) in rows if entity_of(id) not in but]
        facts = {it.id: it for it in conflicts.read_listed(self._db, self._now, ids)}
        taken: Counter[int] = Counter()
        for item in self.current(facts[id] for id in ids if id in facts):
            if taken[item.entity.id] < _LATELY_OF_ONE_ENTITY:
                taken[item.entity.id] += 1
                yield item
            if taken.total() == _LATELY:
                return

    def _names(self, but: Sequence[int]) -> Iterator[Item]:
        query = f"SELECT id, name, type FROM entity ORDER BY used_at DESC, id DESC LIMIT {_NAMES}"
        entities = map(Entity._make, self._db.execute(query).fetchall())
        for entity in sorted(entities, key=lambda it: it.type == UNKNOWN_TYPE):
            if entity.id not in but:
                yield Item("entity", entity.id, entity)

    def current(self, facts: Iterable[PresentFact]) -> Iterator[Item]:
        """Each fact or what seems to have replaced it, unless its own date is over."""
        for fact in facts:
            while newer := self._successor(fact):
                fact = newer
            if not conflicts.outdated_since(self._db, fact, self._today):
                yield self._item(fact)

    def _successor(self, fact: PresentFact, *, seek: bool = True) -> PresentFact | None:
        entity_id = entity_of(fact.id)
        others, complete_from = self._facts_of(entity_id)
        is_remark = fact.words.count(" ") > _REMARK_WORDS and ":" not in fact.content
        if seek and fact.id < complete_from and self._look_ups_left and not is_remark:
            self._look_ups_left -= 1
            last = observation_range(entity_id)[1]
            others = conflicts.partners_in_index(self._db, self._now, fact, fact.id + 1, last)
        return conflicts.successor(self._db, self._now, fact, others)

    def _facts_of(self, entity_id: int) -> tuple[list[PresentFact], int]:
        """Its facts, or the first and last of them; and the id from which none is missing."""
        if entity_id not in self._facts:
            bounds = observation_range(entity_id)
            ids = [
                id for (id,) in self._db.execute(_IDS.format("DESC"), (*bounds, _READ_WHOLE + 1))
            ]
            complete_from = 0
            if len(ids) > _READ_WHOLE:
                complete_from = ids[_LAST - 1]
                earliest = self._db.execute(_IDS.format("ASC"), (*bounds, _FIRST))
                ids = ids[:_LAST] + [id for (id,) in earliest]
            self._facts[entity_id] = conflicts.read_listed(self._db, self._now, ids), complete_from
        return self._facts[entity_id]

    def _holding(
        self, words: Sequence[str], limit: int, low: int = 0, high: int = PAST
    ) -> list[PresentFact]:
        """The last few present facts that hold any of these words of the index."""
        ids = matching_rows(self._db, one_of_each([words]), low, high, limit)
        return conflicts.read_listed(self._db, self._now, ids) if ids else []

    def _item(self, fact: PresentFact) -> Item:
        item = Item("observation", fact.id, self._entity(entity_of(fact.id)), fact.content)
        item = item._replace(is_open=fact.is_open_item, is_standing=is_standing(fact))
        return self._dated(item, None if _is_undated(fact) else fact.began, fact.ends_at)

    def _dated(self, item: Item, began: int | None, ends_at: int | None) -> Item:
        return item._replace(
            day="" if began is None else times.local_day(began),
            until=None if ends_at is None else times.local_day(ends_at - 1),
            is_to_come=began is not None and dates.day_at(began) > self._today,
        )

    def _entity(self, entity_id: int) -> Entity:
        if entity_id not in self._entities:
            entity = reads.entity(self._db, entity_id)
            assert entity is not None
            self._entities[entity_id] = entity
        return self._entities[entity_id]


def _newest_first(fact: PresentFact) -> tuple[int, int]:
    """Those written together stay in the order written."""
    return -fact.began, fact.id


def _deadline(fact: PresentFact) -> date | None:
    if fact.ends_at is not None:
        return dates.day_at(fact.ends_at - 1)
    day = dates.last_day(fact.content, fact.learnt) if dates.DATE_MARK in fact.words else None
    return day if day and _mentions(fact, Span(day, day)) else None


def _is_plan(fact: PresentFact, period: Span) -> bool:
    """Whether it tells of something to happen in this period, which starts today or later."""
    text, learnt = fact.content, fact.learnt
    for mention in _mentions(fact, period):
        if fact.statement.is_event:
            if dates.is_arranged(text, mention, learnt):
                return True
        elif mention.span.last != learnt or not dates.has_happened(text, mention, learnt):
            return True
    return False


def _mentions(fact: PresentFact, period: Span) -> list[dates.Mention]:
    """Of days that are surely in this period."""
    found = (it for it in dates.dates_in(fact.content, fact.learnt) if it.within(period))
    return [it for it in found if it.is_fixed(fact.content) or not _is_undated(fact)]


def _is_undated(fact: PresentFact) -> bool:
    """A new wording keeps the tag, but was written on a known day."""
    return dates.is_undated(fact.words) and fact.began <= fact.created_at


def is_standing(fact: PresentFact) -> bool:
    if not _STANDING_WORDS.isdisjoint(fact.words.split()):
        return True
    return not fact.content.isascii() and any(word in fact.content for word in _STANDING_UNSPACED)


def _in_turns(*sources: Iterator[T]) -> Iterator[T]:
    queue = deque(sources)
    while queue:
        source = queue.popleft()
        for item in source:
            yield item
            queue.append(source)
            break
