"""The tools that delete something, end it, or forget it for good."""

from collections.abc import Callable, Sequence
from typing import Annotated, NotRequired, TypedDict

from mms import times
from mms.api import results
from mms.api.arguments import UNLISTED, KnownContent, KnownName, Moment
from mms.api.schemas import (
    INTEGER,
    STRING,
    STRINGS,
    Fields,
    Shape,
    list_of,
    map_of,
    optional,
    record,
)
from mms.api.times import read_ended_at
from mms.api.tool import Call, Result, Tool
from mms.database import Connection
from mms.errors import InvalidRequest
from mms.graph import facts, mentions, names, writes
from mms.graph.editor import Editor
from mms.graph.forgotten import Forgotten, preview
from mms.graph.names import quoted
from mms.graph.records import Fact, Link
from mms.search import index
from mms.wording import plural

_NAMED = 5

Permanent = Annotated[bool, "Also erase from history, with no undo. Only if asked to forget"]
EndedAt = Annotated[Moment, 'ISO date or "now": no longer true, but kept as the past']
EndedAtInItem = Annotated[Moment, UNLISTED]
Preview = Annotated[bool, UNLISTED]  # for a program that asks its user before it forgets


class DeleteEntities(TypedDict):
    entityNames: list[KnownName]
    permanent: NotRequired[Permanent]
    preview: NotRequired[Preview]


class Deletion(TypedDict):
    entityName: KnownName
    observations: list[KnownContent]
    endedAt: NotRequired[EndedAtInItem]


class DeleteObservations(TypedDict):
    deletions: list[Deletion]
    endedAt: NotRequired[EndedAt]
    permanent: NotRequired[Permanent]
    preview: NotRequired[Preview]


KnownRelation = TypedDict(
    "KnownRelation",
    {
        "from": KnownName,
        "to": KnownName,
        "relationType": KnownName,
        "endedAt": NotRequired[EndedAtInItem],
        # A relation that is copied from a reply may come with its start.
        "validFrom": NotRequired[Annotated[Moment, UNLISTED]],
    },
)


class DeleteRelations(TypedDict):
    relations: list[KnownRelation]
    endedAt: NotRequired[EndedAt]


def delete_entities(call: Call, arguments: DeleteEntities) -> Result:
    if arguments.get("preview"):
        return _preview(call, arguments, [(name, None) for name in arguments["entityNames"]])
    editor, permanent = _editor(call, arguments.get("permanent", False))
    forgotten = call.forgotten or Forgotten()
    deleted, missing, notes = [], [], []
    for name in dict.fromkeys(arguments["entityNames"]):
        if permanent and forgotten.forget_entity(editor, name):
            deleted.append(name)
        elif permanent and (bearers := forgotten.forget_name(editor, name)):
            notes.append(
                f"{quoted(name)} was only another name for {quoted(bearers[0].name)}. That name "
                "was erased; the entity and its facts remain."
            )
        elif not permanent and (entity := names.exact(call.db, name)):
            writes.delete_entity(editor, entity.id)
            deleted.append(name)
        else:
            missing.append(name)
    change_id = _finish(editor, permanent)
    if len(notes) > _NAMED:
        notes[_NAMED:] = [f"So were {len(notes) - _NAMED} more names."]
    mentioning = mentions.entities_mentioning(call.db, deleted) if permanent else []
    if mentioning:
        notes.append("The entities in mentionedBy have facts that mention what was forgotten.")
    copies = call.backend.copies(call.db) if permanent else []
    what = plural(len(deleted), "entity", "entities")
    sentences = [
        f"Deleted {what}{' permanently' if permanent and deleted else ''}.",
        *notes,
        *_on_missing(call, missing, names.exact),
        *_on_copies(copies),
    ]
    result = {"success": True, "message": " ".join(sentences), "deleted": len(deleted)}
    return results.written(
        call, change_id, result, notFound=missing, mentionedBy=mentioning, copies=copies
    )


def delete_observations(call: Call, arguments: DeleteObservations) -> Result:
    if arguments.get("preview"):
        asked = [(item["entityName"], item["observations"]) for item in arguments["deletions"]]
        return _preview(call, arguments, asked)
    editor, permanent = _editor(call, arguments.get("permanent", False))
    forgotten = call.forgotten or Forgotten()
    wanted: dict[tuple[str, str | None], dict[str, None]] = {}
    for item in arguments["deletions"]:
        end = _end(call, item.get("endedAt") or arguments.get("endedAt"))
        if end and permanent:
            raise InvalidRequest("endedAt keeps a fact and permanent erases it. Give only one.")
        contents = wanted.setdefault((item["entityName"], end), {})
        contents.update(dict.fromkeys(item["observations"]))
    ends: list[str | None] = []
    missing = []
    giving_way: list[Fact] = []
    for (name, end), contents in wanted.items():
        if permanent:
            done = forgotten.forget_observations(editor, name, contents)
        elif (entity := names.exact_or_me(call.db, name)) is None:
            done = set()
        else:
            for content in list(contents)[:_NAMED]:
                before = facts.giving_way_to(editor, entity.id, content)
                giving_way += (it for it in before if it.content not in contents)
            if end:
                done = {it for it in contents if facts.end(editor, entity.id, it, end)}
            else:
                done = {it for it in contents if facts.delete(editor, entity.id, it)}
        ends += [end] * len(done)
        if left := [content for content in contents if content not in done]:
            missing.append({"entityName": name, "observations": left})
    names_missed = [str(item["entityName"]) for item in missing]
    ending = any(end for _, end in wanted)
    result = _report(call, editor, "observation", ends, missing, names_missed, ending, permanent)
    if giving_way:
        listed = ", ".join(f"{quoted(it.content)} ({it.valid_until})" for it in giving_way[:_NAMED])
        result["message"] += (
            f" Still set to end as that plan began: {listed}. If one goes on, call "
            'update_observations with its text and clear: ["validUntil"].'
        )
    return result


def _preview(
    call: Call,
    arguments: DeleteEntities | DeleteObservations,
    asked: Sequence[tuple[str, list[str] | None]],
) -> Result:
    if not arguments.get("permanent") or len(asked) != 1:
        raise InvalidRequest("Nothing was changed: preview needs permanent, and one deletion.")
    doomed = preview(call.editor(), *asked[0])
    result = {"success": True, "message": "Nothing was changed.", "deleted": 0}
    return results.written(call, None, result, wouldErase=doomed)


def delete_relations(call: Call, arguments: DeleteRelations) -> Result:
    editor = call.editor()
    wanted = {
        Link(item["from"], item["to"], item["relationType"]): _end(
            call, item.get("endedAt") or arguments.get("endedAt")
        )
        for item in arguments["relations"]
    }
    ends, missed = [], []
    for link, end in wanted.items():
        if writes.end_relation(editor, link, end) if end else writes.delete_relation(editor, link):
            ends.append(end)
        else:
            missed.append(link)
    missing = [results.relation(link) for link in missed]
    names_missed = [name for link in missed for name in (link.from_name, link.to_name)]
    return _report(call, editor, "relation", ends, missing, names_missed, any(wanted.values()))


def _editor(call: Call, permanent: bool) -> tuple[Editor, bool]:
    editor = call.editor()
    if permanent:
        editor.make_permanent()
    return editor, permanent


def _finish(editor: Editor, permanent: bool) -> int | None:
    change_id = editor.finish()
    if permanent:  # even with nothing found: the index may have outlasted history
        index.compact(editor.db)
    return change_id


def _end(call: Call, ended_at: str | None) -> str | None:
    return read_ended_at(ended_at, call.now) if ended_at else None


def _report(
    call: Call,
    editor: Editor,
    noun: str,
    ends: list[str | None],
    missing: Sequence[object],
    names_missed: Sequence[str],
    ending: bool,
    permanent: bool = False,
) -> Result:
    """`ends` has an item for each thing that was found: its end, or None if it was deleted."""
    change_id = _finish(editor, permanent)
    deleted = ends.count(None)
    ended = len(ends) - deleted
    sentences = []
    if deleted or not ending:
        sentences.append(
            f"Deleted {plural(deleted, noun)}{' permanently' * bool(permanent and ends)}."
        )
    if ending:
        sentences.append(f"Ended {plural(ended, noun)}{', kept as the past' * bool(ended)}.")
    if any(end and times.end_of(end) > call.now for end in set(ends)):
        sentences.append("What ends later is shown as true until then.")
    sentences += _on_missing(
        call, names_missed, names.exact_or_me, " or had already ended" * ending
    )
    copies = call.backend.copies(call.db) if permanent else []
    sentences += _on_copies(copies)
    result = {"success": True, "message": " ".join(sentences), "deleted": deleted}
    return results.written(call, change_id, result, ended=ended, notFound=missing, copies=copies)


def _on_missing(
    call: Call,
    names_missed: Sequence[str],
    look_up: Callable[[Connection, str], object],
    or_else: str = "",
) -> list[str]:
    if not names_missed:
        return []
    sentences = [f"See notFound for what matched nothing{or_else}."]
    unknown = next((name for name in names_missed if not look_up(call.db, name)), None)
    return sentences if unknown is None else [*sentences, names.explain_missing(call.db, unknown)]


def _on_copies(copies: Sequence[str]) -> list[str]:
    return ["The files in copies were not touched and may still hold it."] if copies else []


def _deletion(not_found: Shape, **more: Shape) -> Fields:
    return {
        **results.OUTCOME,
        "deleted": INTEGER,
        "notFound": optional(list_of(not_found)),
        **{key: optional(shape) for key, shape in more.items()},
        **results.ECHO,
    }


_FORGETTING = {"copies": STRINGS, "mayRemain": STRINGS, "wouldErase": map_of(STRINGS)}

DELETE_ENTITIES = Tool(
    delete_entities,
    title="Delete entities",
    description="Delete entities by exact name, with their observations and relations.",
    effect="alters",
    result=_deletion(STRING, mentionedBy=STRINGS, **_FORGETTING),
    belongs={"endedAt": "only facts and relations can end, and undo_change reverses this"},
)

DELETE_OBSERVATIONS = Tool(
    delete_observations,
    title="Delete or end observations",
    description=(
        "Remove facts by their exact text. Give endedAt if they stopped being true, or a task is "
        "done; without it they are deleted as mistakes."
    ),
    effect="alters",
    result=_deletion(
        record({"entityName": STRING, "observations": STRINGS}),
        ended=INTEGER,
        **_FORGETTING,
    ),
)

DELETE_RELATIONS = Tool(
    delete_relations,
    title="Delete or end relations",
    description="Remove relations, named exactly. Give endedAt if they stopped being true.",
    effect="alters",
    result=_deletion(results.RELATION, ended=INTEGER),
)
