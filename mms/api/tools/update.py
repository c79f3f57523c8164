"""The tools that change what the graph holds."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from mms.api import results
from mms.api.arguments import Content, KnownContent, KnownName, Meta, Name, Validity
from mms.api.schemas import BOOLEAN, INTEGER
from mms.api.times import read_period
from mms.api.tool import Call, Result, Tool
from mms.errors import InvalidRequest
from mms.graph import facts, names, reads, writes
from mms.graph.names import quoted

_NAMED = 10
_FIELDS = {"validFrom": "valid_from", "validUntil": "valid_until"}


class MergeEntities(TypedDict):
    sourceName: Annotated[KnownName, "The one to absorb"]
    targetName: Annotated[KnownName, "The one to keep"]


class UpdateEntities(TypedDict):
    name: KnownName
    entityType: NotRequired[Name]
    newName: NotRequired[Name]
    aliases: NotRequired[Annotated[list[Name], "Its other names; replaces the whole list"]]


class UpdateObservations(Validity, Meta):
    entityName: KnownName
    oldContent: Annotated[KnownContent, "Its exact text"]
    newContent: Content
    correction: NotRequired[Annotated[bool, "The old wording was never true"]]
    clear: NotRequired[list[Literal["source", "confidence", "validFrom", "validUntil"]]]


def merge_entities(call: Call, arguments: MergeEntities) -> Result:
    source = names.require_exact(call.db, arguments["sourceName"])
    target = names.require_exact(call.db, arguments["targetName"])
    editor = call.editor()
    between = [
        it.type
        for it in reads.relations(call.db, source.id)
        if {it.from_id, it.to_id} == {source.id, target.id}
    ]
    observations, relations = writes.merge(editor, source, target)
    result: Result = {
        "mergedObservations": observations,
        "mergedRelations": relations,
        "sourceDeleted": True,
    }
    if between:
        result["message"] = f"The relations between the two were dropped: {_listed(between)}."
    return results.written(call, editor.finish(), result)


def update_entities(call: Call, arguments: UpdateEntities) -> Result:
    if arguments.keys() == {"name"}:
        raise InvalidRequest("Nothing to update. Give entityType, newName or aliases.")
    entity = names.require_exact(call.db, arguments["name"])
    editor = call.editor()
    done = []
    if (type := arguments.get("entityType", entity.type)) != entity.type:
        editor.set_type(entity.id, type)
        done.append(f"its type is now {quoted(type)}")
    if "aliases" in arguments:
        added, removed = writes.replace_aliases(editor, entity, arguments["aliases"])
        if added:
            done.append(f"aliases added: {_listed(added)}")
        if removed:
            done.append(f"aliases removed: {_listed(removed)}")
    if (name := arguments.get("newName", entity.name)) != entity.name:
        writes.rename(editor, entity, name)
        done.append(f"it is now {quoted(name)}, and the old name is an alias")
    message = (
        f"Updated {quoted(entity.name)}: {'; '.join(done)}."
        if done
        else f"{quoted(entity.name)} was already like that."
    )
    return results.outcome(call, editor.finish(), message)


def _listed(texts: list[str]) -> str:
    more = f" and {len(texts) - _NAMED} more" if len(texts) > _NAMED else ""
    return ", ".join(map(quoted, texts[:_NAMED])) + more


def update_observations(call: Call, arguments: UpdateObservations) -> Result:
    name = arguments["entityName"]
    entity = names.exact_or_me(call.db, name) or names.require_exact(call.db, name)
    editor = call.editor()
    updated = facts.update(
        editor,
        entity,
        arguments["oldContent"],
        _changes(call, arguments),
        correction=arguments.get("correction", False),
    )
    change_id = editor.finish()
    if change_id is None:
        hint = "To remove its source, confidence or dates, list them in clear."
        return results.outcome(call, None, f"The observation was already like that. {hint}")
    sentences = [f"Updated the observation of {quoted(entity.name)}."]
    if updated.kept_as_past:
        sentences.append("The old wording is kept as the past.")
    if updated.dropped_end:
        sentences.append(f"It was to end at {updated.dropped_end}; the new one has no validUntil.")
    if updated.joined_a_repeat:
        sentences.append("It already held the new text, so one copy remains.")
    if updated.left_behind:
        ends = [f"{quoted(it.content)} ({it.valid_until})" for it in updated.left_behind[:_NAMED]]
        sentences.append(
            f"Still set to end where it used to begin: {', '.join(ends)}. If one gave way to it, "
            "move that validUntil too."
        )
    return results.outcome(call, change_id, " ".join(sentences))


def _changes(call: Call, arguments: UpdateObservations) -> dict[str, Any]:
    """The new values, by the names of a Fact's fields."""
    given = {
        "content": arguments["newContent"],
        "source": arguments.get("source"),
        "confidence": arguments.get("confidence"),
        "tags": tuple(dict.fromkeys(arguments["tags"])) if "tags" in arguments else None,
        **read_period(arguments, call.now)._asdict(),
    }
    cleared = dict.fromkeys(_FIELDS.get(it, it) for it in arguments.get("clear", ()))
    return cleared | {field: value for field, value in given.items() if value is not None}


MERGE_ENTITIES = Tool(
    merge_entities,
    title="Merge entities",
    description=(
        "Join two entities that are the same thing. All that the source holds moves to the "
        "target, and its name becomes an alias."
    ),
    effect="alters",
    result={
        "mergedObservations": INTEGER,
        "mergedRelations": INTEGER,
        "sourceDeleted": BOOLEAN,
        **results.CHANGE,
    },
)

UPDATE_ENTITIES = Tool(
    update_entities,
    title="Update an entity",
    description="Change an entity's type, name or aliases. An old name stays as an alias.",
    effect="alters",
    result=results.OUTCOME,
    belongs={"observations": "send it to add_observations"},
)

UPDATE_OBSERVATIONS = Tool(
    update_observations,
    title="Update an observation",
    description=(
        "Replace a fact that has changed. The new wording begins now or at validFrom, and the old "
        "one is kept as the past. With the same text, it sets only the dates, tags or source."
    ),
    effect="alters",
    result=results.OUTCOME,
    belongs={"endedAt": "give validUntil here, or use delete_observations"},
)
