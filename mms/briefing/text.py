"""The briefing: choosing what fits in a number of bytes, and writing it out.

The sections choose twice, in order of need. The first time, each may take only a part of the room
that is left, so that a long one doesn't crowd out those after it. The second time, each may take
all of it.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from mms.briefing.sections import Gatherer, Item, Section
from mms.database import Connection
from mms.database.validity import When
from mms.graph import reads, settings
from mms.search.dates import UNDATED_TAG, day_at
from mms.wording import plural

DEFAULT_BYTES = 4_000
LEAST_BYTES = 600
# No one fact or name may fill the briefing.
_FACT_BYTES, _NAME_BYTES, _PURPOSE_BYTES = 300, 60, 200
_ENDING_BYTES = 250

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# name: (heading, its part of the room that is left when its turn comes)
_SECTIONS = {
    "pinned": ("Pinned", 0.5),
    "owner": ("The user", 0.4),
    "agenda": ("Open items, and the next two weeks", 0.35),
    "project": ("This project", 0.6),
    "lately": ("Changed lately", 0.5),
    "names": ("Also known", 0.8),
}
_SUBJECTS = {
    "pinned": "pinned facts",
    "owner": "user",
    "agenda": "open items",
    "project": "project",
}
_EMPTY = (
    "Nothing is stored yet. To begin, call create_entities for the user, and update_entities to "
    'give that entity the alias "me". Then save what you learn of their preferences, people and '
    "projects."
)
_NO_OWNER = 'No entity is marked as the user: give theirs the alias "me".'


class Brief(NamedTuple):
    text: str
    keys: list[str]  # of the facts and relations in it


class Chosen:
    """The part of a section that fits."""

    def __init__(self, section: Section) -> None:
        self.name, self._offered, self.subject = section
        self.items: list[Item] = []
        self.refused: Item | None = None  # the next one, for which there was no room
        self._types: set[str] = set()

    def fill(self, room: int, taken: set[str], part: float = 1) -> int:
        """Take items that no section has taken yet. Returns how many bytes they need.

        The first may exceed its part, or a short briefing would give names instead of open items.
        """
        used = 0
        while item := self.refused or next(self._offered, None):
            self.refused = None
            if item.key in taken:
                continue
            size = self._size(item) + (0 if self.items else size_of(self._heading))
            if used + size > (room * part if self.items else room):
                self.refused = item
                break
            used += size
            taken.add(item.key)
            self.items.append(item)
            self._types.add(item.entity.type)
        return used

    def lines(self) -> list[str]:
        if not self.items:
            return []
        if self.name != "names":
            relations_last = sorted(self.items, key=lambda item: item.kind == "relation")
            return [self._heading, *map(self._line, relations_last)]
        by_type: dict[str, list[str]] = {}
        for item in self.items:
            by_type.setdefault(item.entity.type, []).append(name_of(item.entity.name))
        listed = (f"- {name_of(type)}: {'; '.join(names)}" for type, names in by_type.items())
        return [self._heading, *listed]

    @property
    def _heading(self) -> str:
        title = _SECTIONS[self.name][0]
        return f"# {title}: {name_of(self.subject.name)}" if self.subject else f"# {title}"

    def _line(self, item: Item) -> str:
        name = None if item.entity == self.subject else item.entity.name
        if self.name != "agenda":
            return fact_line(name, item.text, item.dates)
        notes = ["open"] if item.is_open else []
        notes += [
            f"for {item.due}" if item.due else f"since {item.day}" if item.day else UNDATED_TAG
        ]
        notes += [f"until {item.until}"] if item.until else []
        return fact_line(name, item.text, ", ".join(notes))

    def _size(self, item: Item) -> int:
        if self.name != "names":
            return size_of(self._line(item))
        type = item.entity.type
        opening = 0 if type in self._types else size_of(f"- {name_of(type)}")
        return opening + size_of(name_of(item.entity.name))


class Briefing(NamedTuple):
    opening: str
    sections: list[Chosen]
    ending: str


def brief(
    db: Connection,
    now: int,
    *,
    space: str | None = None,
    projects: Sequence[str] = (),
    max_bytes: int = DEFAULT_BYTES,
) -> Brief:
    """`projects` are names for the present project, the likeliest first."""
    return written_out(choose(db, now, space, projects, max_bytes))


def written_out(briefing: Briefing) -> Brief:
    opening, sections, ending = briefing
    lines = [opening, *(line for section in sections for line in section.lines()), ending]
    keys = [item.key for section in sections for item in section.items if item.kind != "entity"]
    return Brief("\n".join(filter(None, lines)), keys)


def choose(
    db: Connection, now: int, space: str | None, projects: Sequence[str], max_bytes: int
) -> Briefing:
    opening = _opening(db, now, space)
    (entities,) = db.execute("SELECT entity_count FROM state").fetchone()
    if not entities:
        return Briefing(opening, [], _EMPTY)
    opening += " A fact's date is when it began or was learnt."
    sections = list(map(Chosen, Gatherer(db, now).sections(projects)))
    room = max(max_bytes, LEAST_BYTES) - size_of(opening) - _ENDING_BYTES
    taken: set[str] = set()
    for section in sections:
        room -= section.fill(room, taken, _SECTIONS[section.name][1])
    for section in sections:
        room -= section.fill(room, taken)
    return Briefing(opening, sections, _ending(db, now, sections, entities))


def _opening(db: Connection, now: int, space: str | None) -> str:
    today, purpose = day_at(now), one_line(settings.PURPOSE.get(db), _PURPOSE_BYTES)
    title = f'Memory "{name_of(space)}"' if space else "Memory"
    about = f"{title}: {purpose.rstrip('.')}" if purpose else title
    return f"{about}. Today is {_WEEKDAYS[today.weekday()]} {today}."


def _ending(db: Connection, now: int, sections: list[Chosen], entities: int) -> str:
    """What was left out, so that silence isn't taken to mean that nothing more is known."""
    items = [item for section in sections for item in section.items]
    missing = []
    for section in sections:
        if subject := section.subject:
            shown = sum(it.kind == "observation" and it.entity == subject for it in items)
            if more := reads.counts(db, subject.id, When(now)).observations - shown:
                missing.append(f"{plural(more, 'fact')} of the {_SUBJECTS[section.name]}")
            elif section.refused:
                missing.append(f"relations of the {_SUBJECTS[section.name]}")
        elif section.refused and section.name in _SUBJECTS:
            missing.append(f"more {_SUBJECTS[section.name]}")
    named = {it.entity for it in items} | {it.subject for it in sections if it.subject and it.items}
    if more := entities - len(named):
        missing.append(plural(more, "name"))
    left_out = f"Left out: {', '.join(missing)}. " if missing else ""
    has_owner = any(section.name == "owner" for section in sections)
    return f"{left_out}For more, use search_nodes or open_nodes." + (
        "" if has_owner else f" {_NO_OWNER}"
    )


def fact_line(name: str | None, text: str, note: str) -> str:
    about = f"{name_of(name)}: " if name else ""
    return f"- {about}{one_line(text, _FACT_BYTES)} ({note})"


def name_of(name: str) -> str:
    return one_line(name, _NAME_BYTES)


def one_line(text: str, most_bytes: int) -> str:
    """Stored text that cannot start a line of its own, and so cannot pose as a heading."""
    line = " ".join(text[: most_bytes * 2].split())
    if not line.isprintable():
        line = "".join(it for it in line if it >= " " and not "\x7f" <= it <= "\x9f")
    if len(text) <= most_bytes * 2 and len(line.encode()) <= most_bytes:
        return line
    return line.encode()[: most_bytes - 3].decode(errors="ignore") + "…"


def size_of(line: str) -> int:
    """Its bytes with a line break, in JSON, which is how it travels and is never fewer."""
    return len(json.dumps(line, ensure_ascii=False).encode())
