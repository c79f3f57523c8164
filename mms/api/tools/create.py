"""The tools that add to the graph."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Annotated, NotRequired, TypedDict

from mms import limits, times
from mms.api import results
from mms.api.arguments import EXPECTED, KnownContent, KnownName, Meta, Moment, Name, Text, Validity
from mms.api.schemas import STRING, STRINGS, list_of, map_of, optional, record
from mms.api.times import read_period
from mms.api.tool import Call, Result, Tool
from mms.api.tools.conflicts import HINT, HINTS_NOTE, hint
from mms.database.ids import PAST
from mms.errors import InvalidRequest
from mms.graph import facts, names, periods, reads, writes
from mms.graph.conflicts import new_conflicts, urgency
from mms.graph.editor import Editor
from mms.graph.names import quoted
from mms.graph.records import Entity, Fact, Link, Observation, Period
from mms.graph.similar import similar_names

_CONFLICTS_SHOWN = 3
_CONFLICTS_WEIGHED = 30
_REPEATS_CHECKED = 20
# Meta is stored with each observation beside it, so a small call could otherwise fill the disk.
_META_CHARACTERS_PER_CALL = 8 * limits.MESSAGE_BYTES

_BLANK = "Blank observations were left out."
_SIMILAR = (
    "If a new name in `similar` is the same thing as an old one, call merge_entities with the new "
    "as sourceName and the old as targetName."
)
_META_UNUSED = (
    "Dates, source, confidence and tags were stored only with the observations that were added. "
    "To change those of one already held, use update_observations."
)
_DATES_UNUSED = (
    "A relation that was already held kept its own dates. To end it, use delete_relations with "
    "endedAt; to change its dates otherwise, delete it and create it again."
)
_HELD_FOR_A_TIME = (
    "{} was already held, with dates that still stand. To change them, use update_observations."
)
_STILL_HELD = (
    "What has ended was stored as an earlier period of something that is still held as true. "
    "If it is over, use {} with endedAt."
)


class Described(Validity, Meta):
    """What an item says of all the observations in it."""


class NewEntity(Described):
    name: Annotated[Name, "Unique, as a person would say it"]
    entityType: Annotated[Name, "Such as person or project; reuse the types in use"]
    observations: NotRequired[
        Annotated[list[Text], EXPECTED, "One short, self-contained fact each"]
    ]


class CreateEntities(TypedDict):
    entities: list[NewEntity]


class NewObservations(Described):
    entityName: KnownName
    contents: list[Text]
    replaces: NotRequired[
        Annotated[list[KnownContent], "Exact texts of its facts that end as these begin"]
    ]


class AddObservations(TypedDict):
    observations: list[NewObservations]


NewRelation = TypedDict(
    "NewRelation",
    {
        "from": KnownName,
        "to": KnownName,
        "relationType": Name,
        "validFrom": NotRequired[Moment],
        "validUntil": NotRequired[Moment],
    },
)


class CreateRelations(TypedDict):
    relations: list[NewRelation]


class _Notes(dict[str, None]):
    """The sentences of a reply's message, each said once."""

    def add(self, sentence: str) -> None:
        self[sentence] = None

    def __str__(self) -> str:
        return " ".join(self)


def create_entities(call: Call, arguments: CreateEntities) -> Result:
    _check_meta((item, item.get("observations", ())) for item in arguments["entities"])
    editor, notes = call.editor(), _Notes()
    created: list[tuple[int, str]] = []
    existing: dict[int, Entity] = {}
    echoes: dict[int, Result] = {}
    added_ids: dict[Entity, list[int]] = {}
    for item in arguments["entities"]:
        given = _facts(call, item, item.get("observations", ()), read_period(item, call.now), notes)
        entity, is_new, added = writes.create_entity(
            editor, item["name"], item["entityType"], given
        )
        _review(call, item, entity, given, added, notes)
        if is_new:
            created.append((entity.id, entity.name))
        else:
            existing[entity.id] = entity
            added_ids.setdefault(entity, []).extend(it.id for it in added if it.id < PAST)
        if is_new or added or entity.id in echoes:
            echo = echoes.setdefault(entity.id, {**results.heading(entity), "observations": []})
            echo["entityType"] = entity.type
            echo["observations"] += [observation.fact.content for observation in added]
    change_id = editor.finish()
    if similar := similar_names(call.db, created):
        notes.add(_SIMILAR)
    return results.written(
        call,
        change_id,
        {"entities": list(echoes.values())},
        existing=[results.heading(entity) for entity in existing.values()],
        similar=similar,
        possibleConflicts=_hints(call, added_ids, notes),
        message=str(notes),
    )


def create_relations(call: Call, arguments: CreateRelations) -> Result:
    editor, notes = call.editor(), _Notes()
    added = []
    for item in arguments["relations"]:
        origin, target = names.require(call.db, item["from"]), names.require(call.db, item["to"])
        type, period = item["relationType"], read_period(item, call.now)
        is_new = writes.relate(editor, origin, target, type, period)
        if is_new:
            added.append(results.relation(Link(origin.name, target.name, type)))
        if any(period):
            same = reads.find_relations(call.db, origin.id, target.id, type)
            if is_new:
                added[-1] |= results.period(period)
                if _is_still_held(period, same, call.now):
                    notes.add(_STILL_HELD.format("delete_relations"))
            elif all(it.period != period for it in same):
                notes.add(_DATES_UNUSED)
        elif not is_new:
            same = reads.find_relations(call.db, origin.id, target.id, type)
            if _is_limited(period, same, call.now):
                notes.add(_DATES_UNUSED)
    return results.written(call, editor.finish(), {"relations": added}, message=str(notes))


def add_observations(call: Call, arguments: AddObservations) -> Result:
    _check_meta((item, item["contents"]) for item in arguments["observations"])
    editor, notes = call.editor(), _Notes()
    echoes = []
    added_ids: dict[Entity, list[int]] = {}
    for item in arguments["observations"]:
        entity = names.require(call.db, item["entityName"])
        period = read_period(item, call.now)
        if replaced := [it for it in item.get("replaces", ()) if it and it not in item["contents"]]:
            period = _replace(editor, entity, replaced, item["contents"], period)
        given = _facts(call, item, item["contents"], period, notes)
        added = editor.add_observations(entity.id, given)
        if replaced and len(added) < len(given):
            facts.widen(editor, entity.id, given)  # a plan that has come true early
        _review(call, item, entity, given, added, notes)
        contents = [observation.fact.content for observation in added]
        echoes.append({"entityName": entity.name, "addedObservations": contents})
        if replaced:
            echoes[-1]["endedObservations"] = replaced
        added_ids.setdefault(entity, []).extend(it.id for it in added if it.id < PAST)
    change_id = editor.finish()
    hints = _hints(call, added_ids, notes)
    return results.written(
        call, change_id, {"results": echoes}, possibleConflicts=hints, message=str(notes)
    )


def _hints(call: Call, added_ids: dict[Entity, list[int]], notes: _Notes) -> list[Result]:
    found = (
        (entity, conflict)
        for entity, ids in added_ids.items()
        if ids
        for conflict in new_conflicts(call.db, call.now, entity.id, ids)
    )
    weighed = sorted(islice(found, _CONFLICTS_WEIGHED), key=lambda it: urgency(it[1]))
    if weighed:
        notes.add(HINTS_NOTE)
    return [hint(call, *it) for it in weighed[:_CONFLICTS_SHOWN]]


def _replace(
    editor: Editor, entity: Entity, replaced: list[str], contents: list[str], period: Period
) -> Period:
    """End the replaced facts. Returns the period of the new ones, which begins as those end."""
    if not any(map(str.strip, contents)):
        raise InvalidRequest(
            f"Nothing in contents replaces {quoted(replaced[0])}. "
            "To end a fact with no successor, use delete_observations with endedAt."
        )
    start = period.valid_from or times.to_iso(editor.now)
    for content in replaced:
        facts.give_way(editor, entity, content, start)
    return facts.check_period(period._replace(valid_from=start))


def _facts(
    call: Call, item: Meta, contents: Sequence[str], period: Period, notes: _Notes
) -> list[Fact]:
    tags = tuple(dict.fromkeys(item["tags"])) if "tags" in item else ()
    rest = (call.now, None, item.get("source"), item.get("confidence"), tags, *period)
    given = [Fact(content, *rest) for content in contents if content and not content.isspace()]
    if len(given) < len(contents):
        notes.add(_BLANK)
    return given


def _review(
    call: Call,
    item: Described,
    entity: Entity,
    given: list[Fact],
    added: list[Observation],
    notes: _Notes,
) -> None:
    """Note what the caller may wrongly take to have been done."""
    if (not added or len(added) < len(given)) and any(
        item.get(key, []) != [] for key in Described.__annotations__
    ):
        notes.add(_META_UNUSED)
    elif len(added) < len(given):
        for fact in given[:_REPEATS_CHECKED]:
            same = reads.find_observations(call.db, entity.id, fact.content)
            if _is_limited(fact.period, same, call.now):
                notes.add(_HELD_FOR_A_TIME.format(quoted(fact.content)))
                break
    if "validUntil" in item:
        for _, fact in added:
            same = reads.find_observations(call.db, entity.id, fact.content)
            if _is_still_held(fact.period, same, call.now):
                notes.add(_STILL_HELD.format("delete_observations"))


def _is_limited(period: Period, same: Iterable[periods.Row], now: int) -> bool:
    """Whether the row that this period repeats starts later or ends sooner."""
    held = periods.repeated(period, same, now)
    return held is not None and periods.widened(held.period, period, now) != held.period


def _is_still_held(period: Period, same: Iterable[periods.Row], now: int) -> bool:
    unended = periods.unended(same, now) if period.has_ended(now) else []
    return any(row.period.overlaps(period) for row in unended)


def _check_meta(items: Iterable[tuple[Meta, Sequence[str]]]) -> None:
    size = sum(
        (len(item.get("source", "")) + sum(map(len, item.get("tags", ())))) * len(contents)
        for item, contents in items
        if "source" in item or "tags" in item
    )
    if size > _META_CHARACTERS_PER_CALL:
        raise InvalidRequest("source and tags are too long for so many observations. Shorten them.")


CREATE_ENTITIES = Tool(
    create_entities,
    title="Create entities",
    description=(
        "Remember new people, projects, places or ideas, with their facts. Search first: it may "
        "be known under another name. An existing name gains the facts; `similar` shows close "
        "names, to merge if they are the same."
    ),
    effect="adds",
    result={
        "entities": list_of(record(results.ENTITY)),
        "existing": optional(list_of(record(results.HEADING))),
        "similar": optional(map_of(STRINGS)),
        "possibleConflicts": optional(list_of(HINT)),
        **results.ECHO,
    },
    belongs={"relations": "send it to create_relations"},
)

CREATE_RELATIONS = Tool(
    create_relations,
    title="Create relations",
    description=(
        'Link entities that exist, in the active voice: from "Ash", relationType "works at", to '
        '"Acme". End any relation that this one replaces, with delete_relations and endedAt.'
    ),
    effect="adds",
    result={"relations": list_of(results.RELATION), **results.ECHO},
    belongs={"entities": "send it to create_entities"},
)

ADD_OBSERVATIONS = Tool(
    add_observations,
    title="Add observations",
    description=(
        "Add facts to entities that exist, one short, self-contained fact per string. If they "
        "make old facts untrue, list those in `replaces`. validFrom and validUntil are ISO dates: "
        "when the facts begin, and their last day. Settle any `possibleConflicts` in the reply."
    ),
    effect="adds",
    result={
        "results": list_of(
            record(
                {
                    "entityName": STRING,
                    "addedObservations": STRINGS,
                    "endedObservations": optional(STRINGS),
                }
            )
        ),
        "possibleConflicts": optional(list_of(HINT)),
        **results.ECHO,
    },
    belongs={"relations": "send it to create_relations", "entities": "send it to create_entities"},
)
