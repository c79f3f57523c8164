"""The tools that delete."""

from collections.abc import Sequence

from mms.api import results
from mms.api.schemas import (
    BOOLEAN,
    INTEGER,
    KNOWN_CONTENT,
    KNOWN_NAME,
    STRING,
    STRINGS,
    Fields,
    Shape,
    items,
    list_of,
    optional,
    record,
    texts,
)
from mms.api.tool import Arguments, Call, Result, Tool
from mms.graph import forgetting, names, writes
from mms.graph.editor import Editor
from mms.wording import plural

_PERMANENT = {
    "permanent": optional(BOOLEAN, "Also erase from history, with no undo. Only if asked to forget")
}
_COPIES_NAMED = 5


def delete_entities(call: Call, arguments: Arguments) -> Result:
    editor, permanent = _editor(call, arguments)
    wanted = dict.fromkeys(arguments["entityNames"])
    missing = []
    for name in wanted:
        if permanent:
            if not forgetting.forget_entity(editor, name):
                missing.append(name)
        elif entity := names.exact(call.db, name):
            writes.delete_entity(editor, entity.id)
        else:
            missing.append(name)
    count = len(wanted) - len(missing)
    what = plural(count, "entity", "entities")
    return _report(call, editor, count, what, permanent, missing, names_missed=missing)


def delete_observations(call: Call, arguments: Arguments) -> Result:
    editor, permanent = _editor(call, arguments)
    delete = forgetting.forget_observations if permanent else writes.delete_observations
    wanted: dict[str, dict[str, None]] = {}
    for item in arguments["deletions"]:
        wanted.setdefault(item["entityName"], {}).update(dict.fromkeys(item["observations"]))
    count = 0
    missing = []
    for name, contents in wanted.items():
        deleted = delete(editor, name, list(contents))
        count += len(deleted)
        if left := [content for content in contents if content not in deleted]:
            missing.append({"entityName": name, "observations": left})
    what = plural(count, "observation")
    names_missed = [str(item["entityName"]) for item in missing]
    return _report(call, editor, count, what, permanent, missing, names_missed)


def delete_relations(call: Call, arguments: Arguments) -> Result:
    editor = call.editor()
    wanted = dict.fromkeys(map(results.read_link, arguments["relations"]))
    missed = [link for link in wanted if not writes.delete_relation(editor, link)]
    count = len(wanted) - len(missed)
    missing = [results.relation(link) for link in missed]
    names_missed = [name for link in missed for name in (link.from_name, link.to_name)]
    return _report(call, editor, count, plural(count, "relation"), False, missing, names_missed)


def _editor(call: Call, arguments: Arguments) -> tuple[Editor, bool]:
    editor = call.editor()
    permanent = arguments.get("permanent", False)
    if permanent:
        editor.make_permanent()
    return editor, permanent


def _report(
    call: Call,
    editor: Editor,
    count: int,
    what: str,
    permanent: bool,
    missing: Sequence[object],
    names_missed: Sequence[str],
) -> Result:
    change_id = editor.finish()
    sentences = [f"Deleted {what}{' permanently' if permanent and count else ''}."]
    if missing:
        unknown = next((name for name in names_missed if not names.exact(call.db, name)), None)
        sentences.append("See notFound for what matched nothing.")
        if unknown is not None:
            sentences.append(names.explain_missing(call.db, unknown))
    if permanent and count and (copies := call.backend.copies(call.db)):
        more = f" and {len(copies) - _COPIES_NAMED} more" if len(copies) > _COPIES_NAMED else ""
        sentences.append(
            f"These copies were not touched and may still hold it: "
            f"{', '.join(copies[:_COPIES_NAMED])}{more}."
        )
    result = {"success": True, "message": " ".join(sentences), "deleted": count}
    return results.written(call, change_id, result, notFound=missing)


def _deletion(not_found: Shape) -> Fields:
    return {
        **results.OUTCOME,
        "deleted": INTEGER,
        "notFound": optional(list_of(not_found)),
        **results.ECHO,
    }


DELETE_ENTITIES = Tool(
    delete_entities,
    title="Delete entities",
    description="Delete entities by exact name, with their observations and relations.",
    effect="alters",
    arguments={"entityNames": texts(KNOWN_NAME), **_PERMANENT},
    result=_deletion(STRING),
)

DELETE_OBSERVATIONS = Tool(
    delete_observations,
    title="Delete observations",
    description="Delete facts from entities. Give each one's exact text, as open_nodes shows it.",
    effect="alters",
    arguments={
        "deletions": items({"entityName": KNOWN_NAME, "observations": texts(KNOWN_CONTENT)}),
        **_PERMANENT,
    },
    result=_deletion(record({"entityName": STRING, "observations": STRINGS})),
)

DELETE_RELATIONS = Tool(
    delete_relations,
    title="Delete relations",
    description="Delete relations. from, to and relationType must match exactly.",
    effect="alters",
    arguments={"relations": items(results.link_fields(KNOWN_NAME))},
    result=_deletion(results.RELATION),
)
