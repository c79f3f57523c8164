"""The tools that show and reverse changes."""

from typing import Annotated, Any, NotRequired, TypedDict

from pydantic_core import to_json

from mms.api import paging, results
from mms.api.arguments import ChangeId, Count, Cursor, KnownName
from mms.api.entity_pages import meta
from mms.api.paging import Page
from mms.api.schemas import BOOLEAN, INTEGER, STRING, list_of, optional, record
from mms.api.times import Since, read_since
from mms.api.tool import Call, Result, Tool
from mms.database.ids import PAST
from mms.errors import InvalidRequest
from mms.graph import dismissals, history, reads, retention, undo
from mms.graph.journal import Change, Edit
from mms.graph.settings import HISTORY_DAYS
from mms.times import to_iso
from mms.wording import plural

_CHANGES = 20
_SUMMARY_CHARACTERS = 200


class ReadHistory(TypedDict):
    entityName: NotRequired[KnownName]
    since: NotRequired[Since]
    before: NotRequired[Annotated[ChangeId, "A changeId: only older ones"]]
    limit: NotRequired[Count]
    cursor: NotRequired[Cursor]


class UndoChange(TypedDict):
    changeId: ChangeId


def read_history(call: Call, arguments: ReadHistory) -> Result:
    name = arguments.get("entityName")
    since = read_since(arguments.get("since"), call.now)
    limit = arguments.get("limit", _CHANGES)
    scope = ("history", name)
    start = arguments.get("before", reads.END) - 1
    newest, after = paging.resume(arguments.get("cursor"), scope, (start, 0))
    about = None if name is None else history.subjects(call.db, name)
    result: Result = {"changes": []}
    if not _keeps_history(call):
        result["historyOff"] = True
    if since is not None and (note := _on_reach(call, since)):
        result["message"] = note
    page = Page(call.budget, result)
    for change, touched in history.changes(
        call.db, about, newest, -reads.END if since is None else since
    ):
        if change.id != newest:
            after = 0
        if limit and len(result["changes"]) == limit:
            return paging.continued(result, scope, (change.id, 0))
        stopped = _put_change(call, page, result["changes"], change, touched, after)
        if stopped is not None:
            return paging.continued(result, scope, (change.id, stopped))
    return result


def _keeps_history(call: Call) -> bool:
    return call.keep_history and HISTORY_DAYS.get(call.db) > 0


def _on_reach(call: Call, since: int) -> str | None:
    """So that an empty list is not taken to mean that nothing changed."""
    oldest = retention.reach(call.db)
    if oldest is not None and oldest <= since:
        return None
    reach = "is empty" if oldest is None else f"reaches back only to {to_iso(oldest)}"
    return (
        f"History {reach}; it is kept for {plural(HISTORY_DAYS.get(call.db), 'day')}. For what "
        "was true earlier, use asOf in search_nodes or open_nodes."
    )


def _put_change(
    call: Call,
    page: Page,
    changes: list[Result],
    change: Change,
    about: set[int] | None,
    after: int,
) -> int | None:
    """Returns the step to resume after, if not all of the change fits."""
    shown: Result = {"changeId": change.id, "at": to_iso(change.at), "tool": change.tool}
    if summary := history.summary(call.db, change):
        shown["summary"] = summary[:_SUMMARY_CHARACTERS]
    if change.client:
        shown["client"] = change.client
    if change.undone_by:
        shown["undoneBy"] = change.undone_by
    if change.permanent:
        shown["permanent"] = True
    shown["edits"] = []
    unplaced = [shown]
    for edit in history.edits(call.db, change.id, about, after):
        described = _describe_dismissal(call, edit) if edit.kind == "dismissal" else _describe(edit)
        if not page.take(*unplaced, *described):
            return after
        changes += unplaced
        unplaced = []
        shown["edits"] += described
        after = edit.step
    if unplaced and not page.take(shown):
        return after
    changes += unplaced
    return None


def _describe(edit: Edit) -> list[Result]:
    """An edit as a model reads it. Changing both an observation's text and its meta makes two."""
    old, new = _text(edit, edit.old), _text(edit, edit.new)
    if edit.kind not in ("observation", "relation"):
        return [] if old == new else [_entry(edit, edit.kind, old, new)]
    rows = [it.fact if edit.kind == "observation" else it.relation for it in edit.values]
    described = []
    if old != new:
        shown = edit.new or edit.old
        is_past = (shown if edit.kind == "observation" else shown.relation).id >= PAST
        kind = f"past {edit.kind}" if is_past else edit.kind
        described.append(_entry(edit, kind, old, new) | results.period(rows[-1].period))
    elif rows[0].period != rows[-1].period:
        described.append(_entry(edit, "dates", None, new) | results.period(rows[-1].period))
    if edit.kind == "observation" and len(rows) == 2 and meta(rows[0]) != meta(rows[1]):
        old, new = (f"{new} {to_json(meta(fact)).decode()}" for fact in rows)
        described.append(_entry(edit, "meta", old, new))
    return described


def _describe_dismissal(call: Call, edit: Edit) -> list[Result]:
    """One that lapsed with what it was about goes without saying."""
    sides = dismissals.sides(call.db, edit.values[0])
    if len(sides) < 2:
        return []
    text = " / ".join(dict.fromkeys(sides))  # an outdated fact is on both sides
    return [_entry(edit, edit.kind, edit.old and text, edit.new and text)]


def _text(edit: Edit, value: Any) -> str | None:
    if value is None:
        return None
    match edit.kind:
        case "entity":
            return f"{value.name} ({value.type})"
        case "alias":
            return str(value.name)
        case "observation":
            return str(value.fact.content)
        case "relation":
            return f"{edit.entity_name} → {value.relation.type} → {value.to_name}"
        case "synonym":
            return f"{value.first} = {value.second}"
        case _:
            return str(value)


def _entry(edit: Edit, kind: str, old: str | None, new: str | None) -> Result:
    entry = {"entityName": edit.entity_name, "kind": kind}
    if old is not None:
        entry["old"] = old
    if new is not None:
        entry["new"] = new
    return entry


def undo_change(call: Call, arguments: UndoChange) -> Result:
    if not _keeps_history(call):
        raise InvalidRequest("Nothing can be undone: no history is kept (--history-days 0).")
    editor = call.editor()
    change = undo.undo(editor, arguments["changeId"])
    return results.outcome(call, editor.finish(), f"Undid change {change.id} ({change.tool}).")


READ_HISTORY = Tool(
    read_history,
    title="Read history",
    description=(
        "List recent writes, newest first, each edit as old and new, with the changeId to undo. "
        "entityName follows renames and merges, and works for a deleted entity."
    ),
    effect="reads",
    result={
        "changes": list_of(
            record(
                {
                    "changeId": INTEGER,
                    "at": STRING,
                    "tool": STRING,
                    "summary": optional(STRING),
                    "client": optional(STRING),
                    "undoneBy": optional(INTEGER),
                    "permanent": optional(BOOLEAN),
                    "edits": list_of(
                        record(
                            {
                                "entityName": STRING,
                                "kind": STRING,
                                "old": optional(STRING),
                                "new": optional(STRING),
                                **results.PERIOD,
                            }
                        )
                    ),
                }
            )
        ),
        "historyOff": optional(BOOLEAN),
        **paging.CONTINUED,
    },
)

UNDO_CHANGE = Tool(
    undo_change,
    title="Undo a change",
    description=(
        "Reverse one write exactly, by its changeId. If later changes depend on it, nothing "
        "happens and they are named."
    ),
    effect="alters",
    result=results.OUTCOME,
)
