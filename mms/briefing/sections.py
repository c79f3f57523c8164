"""What a briefing may hold: its sections, each with its items in order of need.

Items are made as they are asked for, and each query is bounded, so the work follows the size of
the briefing and not that of the memory.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import chain
from typing import Literal, NamedTuple, TypeVar

from mms import times
from mms.briefing.project import find_project
from mms.database import Connection
from mms.database.ids import PAST, entity_of, observation_range
from mms.database.validity import PRESENT, SCHEDULED_OBSERVATIONS
from mms.graph import conflicts, reads
from mms.graph.conflicts import Held
from mms.graph.records import UNKNOWN_TYPE, Entity
from mms.search import dates
from mms.search.dates import Span
from mms.search.owner import owner_ids
from mms.search.rowids import matching_rows, one_of_each
from mms.search.text.words import index_words, tag_word

T = TypeVar("T")

AGENDA_DAYS = 14
_LATELY_DAYS = 30
_LATELY, _LATELY_OF_ONE_ENTITY = 10, 3
_CANDIDATES = 40  # of each kind, which is more than fit in a briefing of the default size
_RELATIONS = 12
_NAMES = 60
# Of a larger entity than this, only the first facts, the last and the standing ones are read.
_READ_WHOLE = 100
_FIRST, _LAST = 10, 30

# These mark a preference or a constraint, which holds for every conversation to come.
_STANDING = """
    prefers prefer preference wants likes dislikes hates avoids avoid always never must allergic
    allergy afraid loves intolerant vegetarian vegan cannot dont doesnt not rule convention lesson
    constraint
"""
_STANDING_WORDS = frozenset(_STANDING.split())
_STANDING_UNSPACED = ("好む", "苦手", "アレルギー", "必ず", "禁止", "喜欢", "偏好", "过敏", "必须")

_LINKS = f"""
    SELECT id, (SELECT name FROM entity WHERE id = from_id), type,
        (SELECT name FROM entity WHERE id = to_id), coalesce(starts_at, created_at), from_id
    FROM relation WHERE {{}} = :entity AND {PRESENT} ORDER BY id DESC LIMIT {_RELATIONS}"""
_SCHEDULED = f"""
    SELECT id, iif(starts_at > :at, starts_at, ends_at - 1) AS due FROM {SCHEDULED_OBSERVATIONS}
    AND due BETWEEN :at AND :until ORDER BY due LIMIT {_CANDIDATES}"""
_CHANGED = f"""
    SELECT id FROM observation WHERE coalesce(updated_at, created_at) BETWEEN ? AND ?
    ORDER BY coalesce(updated_at, created_at) DESC, id DESC LIMIT {_CANDIDATES}"""


class Item(NamedTuple):
    kind: Literal["observation", "relation", "entity"]
    id: int
    entity: Entity
    text: str = ""
    day: str = ""  # when it began or, if that is unknown, was learnt
    until: str | None = None
    due: str | None = None  # the day for which it is on the agenda
    is_open: bool = False
    is_standing: bool = False

    @property
    def key(self) -> str:
        """What a caller keeps of something shown, so as not to be shown it again."""
        return f"{self.kind[0]}{self.id:x}"

    @property
    def dates(self) -> str:
        return f"{self.day} until {self.until}" if self.until else self.day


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
        self._entities: dict[int, Entity] = {}
        self._facts: dict[int, tuple[list[Held], bool]] = {}

    def sections(self, projects: Sequence[str]) -> list[Section]:
        owners = owner_ids(self._db)
        project = find_project(self._db, projects, owners)
        due = self._due()
        about_owners = chain.from_iterable(self.about(id, but=due) for id in owners)
        found = [Section("pinned", self._pinned())]
        if owners:
            found.append(Section("owner", about_owners, self._entity(owners[0])))
        found.append(Section("agenda", self._agenda(due)))
        if project:
            found.append(Section("project", self.about(project.id, but=due), project))
        subjects = [section.subject.id for section in found if section.subject]
        lately = Section("lately", self._lately(but=subjects))
        return [*found, lately, Section("names", self._names(but=subjects))]

    def _pinned(self) -> Iterator[Item]:
        """Someone chose these, so none is left out on a guess. A successor goes before it."""
        pinned = self._holding([tag_word("pinned")], _CANDIDATES * 2)
        for fact in sorted(pinned, key=_newest_first):
            yield from map(self._item, filter(None, (self._successor(fact), fact)))

    def about(self, entity_id: int, but: Iterable[Held] = ()) -> Iterator[Item]:
        """Preferences and constraints, who or what it is, its relations, then other remarks."""
        on_agenda = {fact.id for fact in but}
        facts, is_whole = self._facts_of(entity_id)
        if not is_whole:
            first, last = observation_range(entity_id)
            words = [*_STANDING_WORDS, *(index_words(it)[-1] for it in _STANDING_UNSPACED)]
            facts = [*facts, *self._holding(words, _CANDIDATES, first, last)]
        ranks: list[list[Held]] = [[], [], []]
        opening = min((fact.id for fact in facts), default=0) + 5  # it was created with these
        for fact in sorted({it.id: it for it in facts}.values(), key=_newest_first):
            if fact.id not in on_agenda:
                is_basic = fact.id < opening or fact.statement.usual_verb
                ranks[0 if is_standing(fact) else 1 if is_basic else 2].append(fact)
        standing, basic, remarks = map(self.current, ranks)
        # Taking turns, so that a long list of preferences leaves room for who they are.
        yield from _in_turns(standing, standing, basic, self._relations(entity_id))
        yield from remarks

    def _relations(self, entity_id: int) -> Iterator[Item]:
        values = {"entity": entity_id, "at": self._now}
        rows = (
            self._db.execute(_LINKS.format(it), values).fetchall() for it in ("from_id", "to_id")
        )
        for id, origin, type, target, began, from_id in _in_turns(*map(iter, rows)):
            text = f"{type} {target}" if from_id == entity_id else f"{origin} {type} {target}"
            yield Item("relation", id, self._entity(entity_id), text, times.local_day(began))

    def _due(self) -> dict[Held, date | None]:
        """The open items, and the facts with a date in the next two weeks."""
        found: dict[int, tuple[Held, date | None]] = {}
        period = Span(self._today, self._today + timedelta(AGENDA_DAYS))
        values = {"at": self._now, "until": times.end_of(period.last.isoformat()) - 1}
        scheduled = dict(self._db.execute(_SCHEDULED, values))
        for fact in conflicts.read_listed(self._db, self._now, scheduled):
            found[fact.id] = fact, dates.day_at(scheduled[fact.id])
        for day in period.days():
            if sum(1 for _, due in found.values() if due and due < day) >= _CANDIDATES:
                break
            for fact in self._holding(dates.period_words(Span(day, day)), _CANDIDATES // 2):
                if fact.id not in found and not fact.statement.is_event:
                    found[fact.id] = fact, day
        for fact in self._holding([tag_word("todo"), "todo"], _CANDIDATES * 2):
            if fact.is_open_item and fact.id not in found:
                found[fact.id] = fact, dates.last_day(fact.content, fact.learnt)
        return dict(found.values())

    def _agenda(self, due: dict[Held, date | None]) -> Iterator[Item]:
        """Soonest first. Open items without a date come after the next two weeks."""
        undated = self._today + timedelta(AGENDA_DAYS + 1)
        for fact in sorted(due, key=lambda it: (due[it] or undated, _newest_first(it))):
            if not self._successor(fact):
                day = due[fact]
                yield self._item(fact)._replace(due=day.isoformat() if day else None)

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

    def current(self, facts: Iterable[Held]) -> Iterator[Item]:
        """Each fact or what seems to have replaced it, unless its own date is over."""
        for fact in facts:
            while newer := self._successor(fact):
                fact = newer
            if not fact.outdated_since(self._today):
                yield self._item(fact)

    def _successor(self, fact: Held) -> Held | None:
        entity_id = entity_of(fact.id)
        others, is_whole = self._facts_of(entity_id)
        if not is_whole:
            last = observation_range(entity_id)[1]
            others = conflicts.partners_in_index(self._db, self._now, fact, fact.id + 1, last)
        return conflicts.successor(self._db, self._now, fact, others)

    def _facts_of(self, entity_id: int) -> tuple[list[Held], bool]:
        """Its facts, or the first and last of them, and whether that is all."""
        if entity_id not in self._facts:
            first, last = observation_range(entity_id)
            query = "SELECT id FROM observation WHERE id BETWEEN ? AND ? ORDER BY id {} LIMIT ?"
            ids = [
                id
                for (id,) in self._db.execute(query.format("DESC"), (first, last, _READ_WHOLE + 1))
            ]
            if not (is_whole := len(ids) <= _READ_WHOLE):
                earliest = self._db.execute(query.format("ASC"), (first, last, _FIRST))
                ids = ids[:_LAST] + [id for (id,) in earliest]
            self._facts[entity_id] = conflicts.read_listed(self._db, self._now, ids), is_whole
        return self._facts[entity_id]

    def _holding(
        self, words: Sequence[str], limit: int, low: int = 0, high: int = PAST
    ) -> list[Held]:
        """The last few present facts that hold any of these words of the index."""
        ids = matching_rows(self._db, one_of_each([words]), low, high, limit)
        return conflicts.read_listed(self._db, self._now, ids) if ids else []

    def _item(self, fact: Held) -> Item:
        entity, day = self._entity(entity_of(fact.id)), times.local_day(fact.began)
        until = None if fact.ends_at is None else times.local_day(fact.ends_at - 1)
        kinds = {"is_open": fact.is_open_item, "is_standing": is_standing(fact)}
        return Item("observation", fact.id, entity, fact.content, day, until, None, **kinds)

    def _entity(self, entity_id: int) -> Entity:
        if entity_id not in self._entities:
            entity = reads.entity(self._db, entity_id)
            assert entity is not None
            self._entities[entity_id] = entity
        return self._entities[entity_id]


def _newest_first(fact: Held) -> tuple[int, int]:
    """Those written together stay in the order written."""
    return -fact.began, fact.id


def is_standing(fact: Held) -> bool:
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
