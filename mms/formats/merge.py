"""Merges two descendants of one memory file fact by fact, as git's merge driver.

Git merges by line, and an entity is one line. Here the three versions are read into records, and
one rule is applied to each small part: what a side changed from the base prevails, and a deletion
prevails over an edit. First, `merge_renames` traces each name, so that both sides'
edits meet on the same entity.

    base      Mira: Sails, Lives in Oslo
    ours      renames her to Mira K, and replaces Oslo with Rome
    theirs    deletes Sails, and replaces Oslo with Bergen
    result    Mira K: Lives in Rome, Lives in Bergen (and Oslo, past)

Both new wordings stay, for `detect_conflicts` to raise. Where one value must be chosen, such as a
type, ours is taken. A record that one side already has right keeps that side's line as written.
"""

import io
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from mms.errors import StorageError
from mms.formats.json_reader import NotAMemory, read_records
from mms.formats.jsonl_writer import EMPTY_GRAPH, jsonl_line
from mms.formats.merge_renames import Entities, FinalNames, entities_by_name, free_reused_names
from mms.formats.records import Details, EntityRecord, Place, Record, RelationRecord
from mms.formats.report import Report
from mms.graph.records import UNKNOWN_TYPE

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
Dated = TypeVar("Dated", Details, RelationRecord)


def merge_files(base: bytes, ours: bytes, theirs: bytes, now: int) -> bytes:
    versions = free_reused_names([_read(content) for content in (base, ours, theirs)])
    names = FinalNames(*map(entities_by_name, versions))
    old, left, right = (_Version(records, names) for records in versions)
    _repeat_splits(old, left, right)

    relations = _merge_periods(old.relations, left.relations, right.relations)
    related = {end for key in relations for end in key[:2]}
    entities = {}
    for name in left.entities | right.entities:
        sides = old.entities.get(name), left.entities.get(name), right.entities.get(name)
        if entity := _merge_entity(*sides, is_related=name in related, now=now):
            entities[name] = entity

    lines: dict[Hashable, list[str]] = {}
    for name, entity in entities.items():
        entity = entity._replace(
            distinct_from=[it for it in entity.distinct_from if it in entities]
        )
        lines[name] = left.lines_for(entity) or right.lines_for(entity) or [jsonl_line(entity)]
    for key, periods in relations.items():
        lines[key] = [
            left.line_for(it)
            or right.line_for(it)
            or jsonl_line(it._replace(is_past=it.period.has_ended(now)))
            for it in periods
        ]
    others = _merge_maps(old.others, left.others, right.others)
    lines.update((key, [line]) for key, line in others.items())

    merged = list(_in_order(lines, left.order, right.order))
    if merged and len(others) == len(lines):
        merged.append(EMPTY_GRAPH)
    end = "\r\n" if ours.partition(b"\n")[0].endswith(b"\r") else "\n"
    return "".join(line + end for line in merged).encode(errors="surrogateescape")


def _read(content: bytes) -> list[Record]:
    if b"\0" in content[:100]:
        raise StorageError("One of the versions is not UTF-8 text, so they were not merged.")
    records: list[Record] = []
    report = Report()
    # A version that has nothing but unreadable lines is refused only after it has given them all.
    with suppress(NotAMemory):
        records.extend(read_records(io.BytesIO(content), Path(), report))
    return records


def _in_order(
    lines: Mapping[Hashable, list[str]], ours: list[Hashable], theirs: list[Hashable]
) -> Iterator[str]:
    """Ours in their places, then those that only theirs has. A key may have several lines."""
    places = Counter(ours)
    order = [*ours, *(key for key in theirs if key not in places)]
    places = Counter(order)
    for key in order:
        places[key] -= 1
        if pending := lines.get(key):
            count = 1 if places[key] else len(pending)
            yield from pending[:count]
            del pending[:count]


class _Version:
    """One file's records, under the final names and without their places in the file."""

    def __init__(self, records: Sequence[Record], names: FinalNames) -> None:
        self.order: list[Hashable] = []
        self.relations: dict[tuple[str, str, str], list[RelationRecord]] = defaultdict(list)
        self.others: dict[tuple[str, int], str] = {}  # synonyms, and what mms cannot read
        self._members: Entities = defaultdict(list)
        self._relation_lines: dict[str, str | None] = {}
        repeats: Counter[str] = Counter()
        for record in records:
            if isinstance(record, EntityRecord):
                self._members[names.final(record.name)].append(record)
                self.order.append(names.final(record.name))
            elif isinstance(record, RelationRecord):
                self._relation_lines[jsonl_line(record)] = record.text
                key = names.final(record.from_name), names.final(record.to_name), record.type
                self.relations[key].append(
                    record._replace(from_name=key[0], to_name=key[1], place=Place(), text=None)
                )
                self.order.append(key)
            else:
                line = jsonl_line(record)
                repeats[line] += 1
                self.others[line, repeats[line]] = line
                self.order.append((line, repeats[line]))
        self.entities = {
            name: _joined(name, members, names.absorbed) for name, members in self._members.items()
        }

    def lines_for(self, entity: EntityRecord) -> list[str]:
        """This version's own lines, if they say just that."""
        own, members = self.entities.get(entity.name), self._members.get(entity.name, [])
        if own and _substance(own) == _substance(entity):
            lines = [it.text for it in members if it.text and it.name == entity.name]
            return lines if len(lines) == len(members) else []
        return []

    def restate(self, entity: EntityRecord) -> None:
        self.entities[entity.name] = entity
        self._members.pop(entity.name, None)  # its lines say something else

    def line_for(self, relation: RelationRecord) -> str | None:
        return self._relation_lines.get(jsonl_line(relation))


def _repeat_splits(base: _Version, ours: _Version, theirs: _Version) -> None:
    """A side that undoes a merge takes facts and relations from the whole back to the part.

    On the part they would look like additions, and outlive what the other side did to them on the
    whole. So they are first moved to it in the other versions too.
    """
    splits = [(side, _wholes(base, side)) for side in (ours, theirs)]
    for version in ours, theirs, base:
        held, related = dict(version.entities), dict(version.relations)
        for side, wholes in splits:
            wholes = {part: it for part, it in wholes.items() if it in held and part not in held}
            for part, whole in wholes.items():
                taken, kept = (
                    _facts_among(held[whole], base.entities[whole], side.entities.get(name))
                    for name in (part, whole)
                )
                blank = EntityRecord(part, side.entities[part].type)
                had = version.entities.get(part, blank).past
                version.restate(blank._replace(past=[*had, *(it for it in taken if it not in had)]))
                rest = [it for it in version.entities[whole].past if it in kept or it not in taken]
                version.restate(held[whole]._replace(past=rest))
            for start, end, type in list(side.relations):
                key = wholes.get(start, start), wholes.get(end, end), type
                if key in related and wholes.keys() & {start, end}:
                    moved = [it._replace(from_name=start, to_name=end) for it in related[key]]
                    version.relations[start, end, type] = moved
                    if key not in side.relations:
                        version.relations.pop(key, None)


def _wholes(base: _Version, side: _Version) -> dict[str, str]:
    """By the name of each part. It is older than the merge, which left its name as an alias."""
    holders = {alias: it for it in base.entities.values() for alias in it.aliases}
    return {
        part.name: whole.name
        for part in side.entities.values()
        for whole in map(holders.get, (part.name, *part.aliases))
        if whole and part.name not in base.entities
        if (part.created_at or 0) <= (whole.updated_at or whole.created_at or 0)
    }


def _facts_among(
    entity: EntityRecord, base: EntityRecord, other: EntityRecord | None
) -> list[tuple[str, Details]]:
    """The facts of `entity` that `base` and `other` both have, with their later wordings."""
    texts = _by_text(base).keys() & (_by_text(other) if other else ())
    series = {details.series for text, details in entity.past if text in texts} - {None}
    return [(text, it) for text, it in entity.past if text in texts or it.series in series]


def _substance(entity: EntityRecord) -> object:
    lists = map(set, (entity.aliases, entity.dismissed, entity.distinct_from))
    return entity.type, _by_text(entity), *lists, entity.unused, entity.updated_at


def _joined(name: str, members: list[EntityRecord], absorbed: set[str]) -> EntityRecord:
    """One record for an entity's lines. All its facts are in `past`, each with its own date."""
    main = [it for it in members if it.name not in absorbed] or members
    types = [it.type for it in main if it.type not in (None, UNKNOWN_TYPE)]
    aliases = (alias for it in members for alias in (it.name, *it.aliases) if alias != name)
    return EntityRecord(
        name,
        types[-1] if types else main[0].type,
        aliases=list(dict.fromkeys(aliases)),
        created_at=main[0].created_at,
        updated_at=main[0].updated_at,
        unused={key: value for it in members for key, value in it.unused.items()},
        past=[
            (text, found._replace(created_at=it.created_at) if found.created_at is None else found)
            for it in members
            for text, found in it.facts()
        ],
        dismissed=[pair for it in members for pair in it.dismissed],
        distinct_from=[other for it in members for other in it.distinct_from],
    )


def _merge_entity(
    base: EntityRecord | None,
    ours: EntityRecord | None,
    theirs: EntityRecord | None,
    *,
    is_related: bool,
    now: int,
) -> EntityRecord | None:
    kept = ours or theirs
    assert kept is not None
    emptied = (base or kept)._replace(
        past=(), aliases=(), unused={}, dismissed=(), distinct_from=()
    )
    old = base or emptied._replace(type=UNKNOWN_TYPE)
    left, right = ours or emptied, theirs or emptied
    facts = _merge_periods(_by_text(old), _by_text(left), _by_text(right))
    # One that a side deleted stays only to hold what the other side added.
    if base and not (ours and theirs) and not facts and not is_related:
        return None

    series = _same_series(_by_text(left), _by_text(right))
    present: dict[str, Details] = {}
    past = []
    for text, periods in facts.items():
        for details in periods:
            details = details._replace(series=series.get(details.series, details.series))
            if text in present or details.period.has_ended(now):
                past.append((text, details))
            else:
                present[text] = details
    dismissed = _merge_sets(old.dismissed, left.dismissed, right.dismissed)
    aliases = _merge_sets(old.aliases, left.aliases, right.aliases)
    updates = {left.updated_at, right.updated_at}
    if base and len(updates) > 1:  # an undo sets the date back
        updates.discard(base.updated_at)
    return EntityRecord(
        kept.name,
        _pick(old.type, left.type, right.type),
        list(present),
        present,
        aliases,
        _pick(old.created_at, left.created_at, right.created_at),
        max(filter(None, updates), default=None),
        unused=_merge_maps(old.unused, left.unused, right.unused),
        past=past,
        dismissed=[pair for pair in dismissed if present.keys() >= set(pair)],
        distinct_from=_merge_sets(old.distinct_from, left.distinct_from, right.distinct_from),
    )


def _by_text(entity: EntityRecord) -> dict[str, list[Details]]:
    periods = defaultdict(list)
    for text, details in entity.facts():
        periods[text].append(details)
    return periods


def _same_series(
    ours: Mapping[str, list[Details]], theirs: Mapping[str, list[Details]]
) -> dict[int | None, int]:
    """Two sides that reword one fact each start a series. Forgetting needs them to be one."""
    return {
        right.series: left.series
        for text, periods in ours.items()
        for left in periods
        for right in theirs.get(text, ())
        if left.series and right.series and left.valid_from == right.valid_from
    }


def _merge_periods(
    base: Mapping[K, list[Dated]], ours: Mapping[K, list[Dated]], theirs: Mapping[K, list[Dated]]
) -> dict[K, list[Dated]]:
    """Merge facts by text, or relations by ends and type. Each may have held more than once."""
    merged = {}
    for key in {**ours, **theirs}:
        old = _by_start(base.get(key, []), {})
        left, right = (_by_start(side.get(key, []), old) for side in (ours, theirs))
        periods = list(_merge_maps(old, left, right, _merge_fields).values())
        endless = [it for it in periods if it.valid_until is None]
        # Both sides may have stated it, each from its own day.
        if periods := [it for it in periods if it.valid_until is not None or it is endless[0]]:
            merged[key] = periods
    return merged


def _by_start(periods: list[Dated], base: Mapping[Any, Dated]) -> dict[Any, Dated]:
    """Keys each by its start. One whose start was corrected keeps the key that it had."""
    keyed: dict[Any, Dated] = {}
    starts = {it.valid_from for it in periods}
    for period in periods:
        key: Any = period.valid_from
        if key not in base:
            moved = (
                start
                for start, old in base.items()
                if start not in starts and start not in keyed
                if old.valid_until == period.valid_until
            )
            key = next(moved, key)
        if key in keyed and keyed[key].valid_until != period.valid_until:
            key = key, period.valid_until
        keyed.setdefault(key, period)
    return keyed


def _merge_fields(base: Dated | None, ours: Dated, theirs: Dated) -> Dated:
    if ours == theirs:
        return ours
    merged: dict[str, Any] = {}
    for field, left, right in zip(ours._fields, ours, theirs, strict=True):
        old = getattr(base, field, None)
        if field == "tags":
            merged[field] = tuple(_merge_sets(old or (), left, right))  # type: ignore[arg-type]
        elif field == "unused":
            merged[field] = _merge_maps(old or {}, left, right)  # type: ignore[arg-type]
        else:
            merged[field] = _pick(old, left, right)
    return ours._replace(**merged)


def _pick(base: T | None, ours: T, theirs: T) -> T:
    return theirs if ours == base else ours


def _merge_maps(
    base: Mapping[K, T],
    ours: Mapping[K, T],
    theirs: Mapping[K, T],
    merge: Callable[[T | None, T, T], T] = _pick,
) -> dict[K, T]:
    merged = {}
    for key, value in {**ours, **theirs}.items():
        if key in ours and key in theirs:
            merged[key] = merge(base.get(key), ours[key], theirs[key])
        elif key not in base:
            merged[key] = value
    return merged


def _merge_sets(base: Iterable[K], ours: Iterable[K], theirs: Iterable[K]) -> list[K]:
    return list(_merge_maps(dict.fromkeys(base), dict.fromkeys(ours), dict.fromkeys(theirs)))
