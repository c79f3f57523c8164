"""Tracing the renames and merges of entities through three versions of a file, for `merge`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from mms.formats.records import EntityRecord, Record, RelationRecord

Entities = dict[str, list[EntityRecord]]


def entities_by_name(records: Iterable[Record]) -> Entities:
    entities = defaultdict(list)
    for record in records:
        if isinstance(record, EntityRecord):
            entities[record.name].append(record)
    return dict(entities)


def free_reused_names(versions: list[list[Record]]) -> list[list[Record]]:
    """One side may rename API to API v1, and then make a new API.

    Doing that rename in the other versions too leaves each name with one meaning.
    """
    base, *sides = map(entities_by_name, versions)
    ours, theirs = (_moves_from_reused_names(base, side) for side in sides)
    freed = []
    for records, done in zip(versions, ({}, ours, theirs), strict=True):
        moves = {old: new for old, new in (theirs | ours).items() if old not in done}
        freed.append([_renamed(record, moves) for record in records])
    return freed


def _moves_from_reused_names(base: Entities, side: Entities) -> dict[str, str]:
    reused = {
        name
        for name in base.keys() & side.keys()
        if base[name][0].created_at not in (None, side[name][0].created_at)
    }
    rest = {name: records for name, records in side.items() if name not in reused}
    return {old: new for old, new in _moves(base, rest) if old in reused and new not in base}


def _renamed(record: Record, moves: Mapping[str, str]) -> Record:
    def moved(*names: str) -> list[str]:
        return [moves.get(name, name) for name in names]

    if isinstance(record, EntityRecord) and moves.keys() & {record.name, *record.aliases}:
        name, *aliases = moved(record.name, *record.aliases)
        return record._replace(name=name, aliases=aliases, text=None)
    if isinstance(record, RelationRecord) and moves.keys() & {record.from_name, record.to_name}:
        start, end = moved(record.from_name, record.to_name)
        return record._replace(from_name=start, to_name=end, text=None)
    return record


class FinalNames:
    """Gives every name that either side renamed or merged the one name that it ends up with."""

    def __init__(self, base: Entities, ours: Entities, theirs: Entities) -> None:
        self._next: dict[str, str] = {}
        self.absorbed: set[str] = set()  # by an entity that the base had too
        for side in ours, theirs:
            for old, new in _moves(base, side):
                if new in base:
                    self.absorbed.add(old)
                was_moved = old in self._next
                old, new = self.final(old), self.final(new)
                if old != new:
                    # If both sides moved it, ours has chosen the name.
                    self._next.update({new: old} if was_moved else {old: new})

    def final(self, name: str) -> str:
        while name in self._next:
            name = self._next[name]
        return name


def _moves(base: Entities, side: Entities) -> Iterator[tuple[str, str]]:
    """The old name stays as an alias. Failing that, a new entity has most of its facts."""
    by_alias = {
        alias: name for name, records in side.items() for it in records for alias in it.aliases
    }
    new_holder = {text: name for name in side if name not in base for text in _texts(side[name])}
    for name, records in base.items():
        if name in side:
            continue
        if name in by_alias:
            yield name, by_alias[name]
            continue
        texts = _texts(records)
        holders = Counter(new_holder[text] for text in texts if text in new_holder)
        for holder, shared in holders.most_common(1):
            if shared > len(texts) / 2 and _is_same_but_for_name(records[0], side[holder][0]):
                yield name, holder


def _is_same_but_for_name(old: EntityRecord, new: EntityRecord) -> bool:
    """Two entities can share a fact such as "Status: open", but hardly their creation time."""
    if old.created_at is not None:
        return old.created_at == new.created_at
    return old.type == new.type and len(old.observations) > 1


def _texts(records: Iterable[EntityRecord]) -> set[str]:
    return {text for record in records for text, _ in record.facts()}
