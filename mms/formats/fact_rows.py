"""Gathering facts that come one to a row, as in a table or another tool's export, by entity."""

from collections.abc import Iterable, Iterator

from mms import limits
from mms.formats.notes.sentences import chunks, clipped
from mms.formats.records import Details, EntityRecord, Place, Record, RelationRecord
from mms.graph.names import normalise

OWNER_TYPE = "person"  # of the entity that facts are about if they name none


def as_name(text: str) -> str:
    return normalise(clipped(" ".join(text.split()), limits.NAME_CHARACTERS - 1))


class FactRows:
    def __init__(self) -> None:
        self._entities: dict[str, EntityRecord] = {}
        self._facts: dict[str, dict[str, Details]] = {}
        self._relations: list[RelationRecord] = []

    def entity(
        self,
        name: str,
        place: Place,
        type: str = "",
        usual_type: str | None = None,
        aliases: Iterable[str] = (),
    ) -> str:
        """Returns the name as it is stored. The first type given holds."""
        name = as_name(name)
        held = self._entities.get(name) or EntityRecord(
            name, None, place=place, usual_type=usual_type
        )
        self._entities[name] = held._replace(
            type=held.type or as_name(type) or None,
            aliases=[*held.aliases, *filter(None, map(as_name, aliases))],
        )
        self._facts.setdefault(name, {})
        return name

    def fact(self, name: str, text: str, details: Details) -> None:
        tags = tuple(dict.fromkeys(filter(None, map(as_name, details.tags))))
        for chunk in chunks(text.strip(), limits.OBSERVATION_CHARACTERS):
            if chunk:
                self._facts[name].setdefault(chunk, details._replace(tags=tags))

    def relation(self, origin: str, target: str, type: str, at: int | None, place: Place) -> None:
        ends = as_name(origin), as_name(target)
        self._relations.append(RelationRecord(*ends, as_name(type), at, place=place))

    def records(self) -> Iterator[Record]:
        for name, entity in self._entities.items():
            yield entity._replace(observations=list(self._facts[name]), details=self._facts[name])
        yield from self._relations
