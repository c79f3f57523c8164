"""The tools that correct what the graph holds."""

from mms.api import results
from mms.api.schemas import (
    BOOLEAN,
    CONTENT,
    INTEGER,
    KNOWN_CONTENT,
    KNOWN_NAME,
    META,
    NAME,
    Field,
    optional,
    texts,
)
from mms.api.tool import Arguments, Call, Result, Tool
from mms.errors import InvalidRequest
from mms.graph import names, writes
from mms.graph.names import quoted


def merge_entities(call: Call, arguments: Arguments) -> Result:
    source = names.require_exact(call.db, arguments["sourceName"])
    target = names.require_exact(call.db, arguments["targetName"])
    editor = call.editor()
    observations, relations = writes.merge(editor, source, target)
    result = {
        "mergedObservations": observations,
        "mergedRelations": relations,
        "sourceDeleted": True,
    }
    return results.written(call, editor.finish(), result)


def update_entities(call: Call, arguments: Arguments) -> Result:
    if arguments.keys() == {"name"}:
        raise InvalidRequest("Nothing to update. Give entityType, newName or aliases.")
    entity = names.require_exact(call.db, arguments["name"])
    editor = call.editor()
    done = []
    if (type := arguments.get("entityType", entity.type)) != entity.type:
        editor.set_type(entity.id, type)
        done.append(f"its type is now {quoted(type)}")
    if "aliases" in arguments and writes.replace_aliases(editor, entity, arguments["aliases"]):
        done.append("its aliases were replaced")
    if (name := arguments.get("newName", entity.name)) != entity.name:
        writes.rename(editor, entity, name)
        done.append(f"it is now {quoted(name)}, and the old name is an alias")
    message = (
        f"Updated {quoted(entity.name)}: {'; '.join(done)}."
        if done
        else f"{quoted(entity.name)} was already like that."
    )
    return results.outcome(call, editor.finish(), message)


def update_observations(call: Call, arguments: Arguments) -> Result:
    entity = names.require_exact(call.db, arguments["entityName"])
    editor = call.editor()
    tags = arguments.get("tags")
    dropped_repeat = writes.update_observation(
        editor,
        entity,
        arguments["oldContent"],
        arguments["newContent"],
        arguments.get("source"),
        arguments.get("confidence"),
        tags and list(dict.fromkeys(tags)),
    )
    change_id = editor.finish()
    if change_id is None:
        return results.outcome(call, None, "The observation was already like that.")
    repeat = " It already held the new text, so one copy remains." if dropped_repeat else ""
    return results.outcome(
        call, change_id, f"Updated the observation of {quoted(entity.name)}.{repeat}"
    )


MERGE_ENTITIES = Tool(
    merge_entities,
    title="Merge entities",
    description=(
        "Join two entities that are the same thing. The source's observations and relations move "
        "to the target, and its name becomes an alias of the target."
    ),
    effect="alters",
    arguments={
        "sourceName": Field(KNOWN_NAME, "The one to absorb"),
        "targetName": Field(KNOWN_NAME, "The one to keep"),
    },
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
    description=(
        "Change an entity's type, name or aliases. Its relations follow a new name, and the old "
        "name stays as an alias."
    ),
    effect="alters",
    arguments={
        "name": KNOWN_NAME,
        "entityType": optional(NAME),
        "newName": optional(NAME),
        "aliases": optional(texts(NAME), "Its other names; replaces the whole list"),
    },
    result=results.OUTCOME,
)

UPDATE_OBSERVATIONS = Tool(
    update_observations,
    title="Update an observation",
    description=(
        "Replace a fact that has changed or was wrong. It keeps its place and any source, "
        "confidence or tags not given; the old wording stays in history."
    ),
    effect="alters",
    arguments={
        "entityName": KNOWN_NAME,
        "oldContent": Field(KNOWN_CONTENT, "Its exact present text"),
        "newContent": CONTENT,
        **META,
    },
    result=results.OUTCOME,
)
