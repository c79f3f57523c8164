"""The rules for changing, ending and deleting observations. `periods` has the model of time."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mms import times
from mms.database.validity import When
from mms.errors import InvalidRequest, NotFound
from mms.graph import periods, reads
from mms.graph.editor import Editor
from mms.graph.names import quoted
from mms.graph.records import Entity, Fact, Observation, Period, Relation


def delete(editor: Editor, entity_id: int, content: str) -> bool:
    """Its earlier periods stay, unless they are all there is. Returns whether there was any."""
    found = reads.find_observations(editor.db, entity_id, content)
    for observation in periods.unended(found, editor.now) or found:
        editor.remove_observation(observation)
    return bool(found)


def end(editor: Editor, entity_id: int, content: str, valid_until: str) -> bool:
    """Returns whether there was such a fact that had not ended."""
    found = reads.find_observations(editor.db, entity_id, content)
    for observation in periods.unended(found, editor.now)[:1]:
        check_end(content, observation, valid_until, editor.now)
        _set_end(editor, observation, valid_until)
        return True
    return False


def give_way(editor: Editor, entity: Entity, content: str, start: str) -> None:
    """End a fact as the one that replaces it begins. One that has already ended stays as it is."""
    old = require(editor, entity, content)
    if not periods.is_past(old, editor.now):
        _set_end(editor, old, periods.earlier_end(old.period, times.end_before(start)))


def _ending_as_it_begins(editor: Editor, entity_id: int, period: Period) -> list[Observation]:
    if (start := period.starts_at) is None:
        return []
    held = reads.observations(editor.db, entity_id, None)
    return [it for it in held if it.fact.valid_until and it.period.ends_at == start]


def giving_way_to(editor: Editor, entity_id: int, content: str) -> list[Fact]:
    """If the text is only a plan so far, the facts that are set to end as it begins."""
    found = periods.unended(reads.find_observations(editor.db, entity_id, content), editor.now)
    if not (found and found[0].period.starts_after(editor.now)):
        return []
    return [it.fact for it in _ending_as_it_begins(editor, entity_id, found[0].period)]


def widen(editor: Editor, entity_id: int, facts: Sequence[Fact]) -> None:
    """Make the entity's copies of these facts hold for their periods too."""
    for fact in facts:
        if held := _copy_of(editor, entity_id, fact):
            period = periods.widened(held.period, fact.period, editor.now)
            if period != held.period:
                editor.revise_observation(held, held.fact._replace(**period._asdict()))


def _copy_of(editor: Editor, entity_id: int, fact: Fact) -> Observation | None:
    """The entity's observation that this fact would only repeat."""
    same = reads.find_observations(editor.db, entity_id, fact.content)
    return periods.repeated(fact.period, same, editor.now)


def _set_end(editor: Editor, observation: Observation, valid_until: str) -> None:
    if observation.fact.valid_until != valid_until:
        editor.revise_observation(observation, observation.fact._replace(valid_until=valid_until))


def check_end(what: str, row: Observation | Relation, valid_until: str, now: int) -> None:
    """Something planned can be called off before it starts. Otherwise an end follows a start."""
    period = row.period._replace(valid_until=valid_until)
    if period.starts_after(times.end_of(valid_until)) and not period.starts_after(now):
        raise InvalidRequest(
            f"{quoted(what)} began at {period.valid_from}, so it cannot end at {valid_until}.",
            code="endsBeforeStart",
            start=period.valid_from,
        )


def check_period(period: Period) -> Period:
    if period.starts_at is not None and period.has_ended(period.starts_at):
        raise InvalidRequest(
            f"validUntil ({period.valid_until}) must be later than the start, {period.valid_from}.",
            code="endsBeforeStart",
            start=period.valid_from,
        )
    return period


class Updated(NamedTuple):
    kept_as_past: bool
    joined_a_repeat: bool
    dropped_end: str | None  # of the old wording, if the new one has none
    left_behind: list[Fact]  # other facts that end where its start was, before that moved


def update(
    editor: Editor, entity: Entity, content: str, changes: Mapping[str, Any], *, correction: bool
) -> Updated:
    """Give a fact the field values in `changes`. It keeps its position.

    If its text changes and this is no correction, the old wording is kept as a fact that ends
    where the new one begins. If that start is moved later on, the end moves with it.
    """
    old = require(editor, entity, content)
    new = old.fact._replace(**changes)
    succeeds = new.content != content and not correction
    if succeeds and periods.is_past(old, editor.now):
        raise InvalidRequest(
            f"{quoted(content)} has already ended. To mend its wording, pass correction: true; "
            "to say what is true now, use add_observations.",
            code="alreadyEnded",
        )
    start = changes.get("valid_from") or times.to_iso(editor.now)
    if old.period.starts_after(editor.now):
        succeeds = False  # the old wording never comes to hold, so it has no past to keep
    if succeeds:
        series = old.fact.series or int.from_bytes(os.urandom(6))
        new = new._replace(valid_from=start, valid_until=changes.get("valid_until"), series=series)
    if "valid_from" in changes or "valid_until" in changes:
        check_period(new.period)

    others = [it for it in reads.find_observations(editor.db, entity.id, new.content) if it != old]
    joined = False
    while repeat := periods.repeated(new.period, others, editor.now):
        joined = True
        others.remove(repeat)
        editor.remove_observation(repeat)
        new = _joined(editor, entity.id, new, repeat.fact, changes)
    if new != old.fact:
        editor.revise_observation(old, new._replace(updated_at=editor.now))
    left_behind = []
    if succeeds:
        valid_until = periods.earlier_end(old.period, times.end_before(start))
        editor.add_observations(
            entity.id, [old.fact._replace(valid_until=valid_until, series=new.series)]
        )
    elif new.valid_from and new.valid_from != old.fact.valid_from:
        for before in _ending_as_it_begins(editor, entity.id, old.period):
            if before.fact.content == new.content:
                continue
            if new.series and before.fact.series == new.series:
                _set_end(editor, before, times.end_before(new.valid_from))
            else:  # it may have been replaced by this one, or may end that day by chance
                left_behind.append(before.fact)
    dropped_end = old.fact.valid_until if succeeds and not new.valid_until else None
    return Updated(succeeds, joined, dropped_end, left_behind)


def _joined(
    editor: Editor, entity_id: int, fact: Fact, repeat: Fact, changes: Mapping[str, Any]
) -> Fact:
    """One fact out of two with the same text. What the caller didn't set comes from either."""
    lacking = {
        field: getattr(repeat, field)
        for field in ("source", "confidence", "tags", "valid_until", "series")
        if field not in changes and getattr(fact, field) in (None, ())
    }
    if "valid_from" not in changes:
        lacking["valid_from"] = periods.widened(repeat.period, fact.period, editor.now).valid_from
    fact = fact._replace(**lacking)
    _join_series(editor, entity_id, repeat.series, fact.series)
    return fact


def adopt(editor: Editor, entity_id: int, facts: Sequence[Fact]) -> list[Observation]:
    """Add another entity's facts. The earlier wordings of a repeat go to the one held."""
    added = editor.add_observations(entity_id, facts)
    taken = {id(observation.fact) for observation in added}
    for fact in facts:
        if fact.series and id(fact) not in taken and (held := _copy_of(editor, entity_id, fact)):
            if held.fact.series is None:
                editor.revise_observation(held, held.fact._replace(series=fact.series))
            else:
                _join_series(editor, entity_id, fact.series, held.fact.series)
    return added


def keep_meta(editor: Editor, entity_id: int, facts: Sequence[Fact]) -> None:
    """Give the entity's copies of these facts their tags, and any source or confidence lacking."""
    for fact in facts:
        has_meta = fact.tags or fact.source or fact.confidence is not None
        if has_meta and (held := _copy_of(editor, entity_id, fact)):
            own = held.fact
            joined = own._replace(
                tags=tuple(dict.fromkeys((*own.tags, *fact.tags))),
                source=own.source or fact.source,
                confidence=fact.confidence if own.confidence is None else own.confidence,
            )
            if joined != own:
                editor.revise_observation(held, joined)


def _join_series(editor: Editor, entity_id: int, old: int | None, new: int | None) -> None:
    if old is not None and old != new:
        for observation in list(reads.observations(editor.db, entity_id, None)):
            if observation.fact.series == old:
                editor.revise_observation(observation, observation.fact._replace(series=new))


def require(editor: Editor, entity: Entity, content: str) -> Observation:
    """The fact with this text that holds now, or else the next to, or else the last that did."""
    found = reads.find_observations(editor.db, entity.id, content)
    if not found:
        raise NotFound(_explain_missing(editor, entity, content), code="noObservation")
    unended = periods.unended(found, editor.now)
    return unended[0] if unended else max(found, key=lambda it: it.period.ends_at or 0)


def _explain_missing(editor: Editor, entity: Entity, content: str) -> str:
    wanted = set(content.casefold().split())

    def likeness(held: str) -> float:
        words = set(held.casefold().split())
        shared = len(wanted & words)
        return shared / (len(wanted) + len(words) - shared) + (content in held)

    closest = max(
        (held for _, held in reads.contents(editor.db, entity.id, When(editor.now))),
        key=likeness,
        default="",
    )
    problem = f"{quoted(entity.name)} has no observation {quoted(content)}."
    if closest and likeness(closest):
        return f"{problem} Did you mean {quoted(closest, 400)}? Give its exact text."
    return f"{problem} Use open_nodes to see their exact texts."
