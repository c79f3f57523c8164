"""The tools that show and reverse changes."""

from typing import Any

from pydantic_core import to_json

from mms.api import paging, results
from mms.api.entity_pages import meta
from mms.api.paging import Page
from mms.api.schemas import (
    BOOLEAN,
    INTEGER,
    KNOWN_NAME,
    STRING,
    list_of,
    optional,
    record,
    whole_number,
)
from mms.api.times import SINCE, read_since
from mms.api.tool import Arguments, Call, Result, Tool
from mms.errors import InvalidRequest
from mms.graph import history, reads, undo
from mms.graph.journal import Change, Edit
from mms.times import to_iso

_CHANGES = 20


def read_history(call: Call, arguments: Arguments) -> Result:
    name = arguments.get("entityName")
    since = read_since(arguments.get("since"), call.now)
    limit = arguments.get("limit", _CHANGES)
    scope = ("history", name)
    start = arguments.get("before", reads.END) - 1
    newest, after = paging.resume(arguments.get("cursor"), scope, (start, 0))
    about = None if name is None else history.subjects(call.db, name)
    result: Result = {"changes": []}
    page = Page(call.budget, result)
    for change, touched in history.changes(call.db, about, newest):
        if since is not None and change.at < since:
            break
        if change.id != newest:
            after = 0
        if limit and len(result["changes"]) == limit:
            return paging.continued(result, scope, (change.id, 0))
        stopped = _put_change(call, page, result["changes"], change, touched, after)
        if stopped is not None:
            return paging.continued(result, scope, (change.id, stopped))
    return result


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
    if change.client:
        shown["client"] = change.client
    if change.undone_by:
        shown["undoneBy"] = change.undone_by
    if change.permanent:
        shown["permanent"] = True
    shown["edits"] = []
    unplaced = [shown]
    for edit in history.edits(call.db, change.id, about, after):
        described = _describe(edit)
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
    old, new = (_text(edit, value) for value in (edit.old, edit.new))
    described = [] if old == new else [_entry(edit, edit.kind, old, new)]
    if edit.kind == "observation" and edit.old and edit.new:
        before, now = edit.old.fact, edit.new.fact
        if meta(before) != meta(now):
            old, new = (f"{now.content} {to_json(meta(fact)).decode()}" for fact in (before, now))
            described.append(_entry(edit, "meta", old, new))
    return described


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
        case _:
            return str(value)


def _entry(edit: Edit, kind: str, old: str | None, new: str | None) -> Result:
    entry = {"entityName": edit.entity_name, "kind": kind, "old": old, "new": new}
    return {key: value for key, value in entry.items() if value is not None}


def undo_change(call: Call, arguments: Arguments) -> Result:
    if not call.history_days:
        raise InvalidRequest(
            "Nothing can be undone: this server keeps no history (--history-days 0)."
        )
    editor = call.editor()
    change = undo.undo(editor, arguments["changeId"])
    return results.outcome(call, editor.finish(), f"Undid change {change.id} ({change.tool}).")


READ_HISTORY = Tool(
    read_history,
    title="Read history",
    description=(
        "List changes, newest first, each edit as old and new. Use it for what changed lately, "
        "what a fact said before, or the changeId to undo. entityName follows renames and merges, "
        "and works for a deleted entity."
    ),
    effect="reads",
    arguments={
        "entityName": optional(KNOWN_NAME),
        **SINCE,
        "before": optional(whole_number(1), "A changeId: only older ones, to skip a long change"),
        "limit": optional(whole_number(), "Default 20"),
        **paging.CURSOR,
    },
    result={
        "changes": list_of(
            record(
                {
                    "changeId": INTEGER,
                    "at": STRING,
                    "tool": STRING,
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
                            }
                        )
                    ),
                }
            )
        ),
        **paging.CONTINUED,
    },
)

UNDO_CHANGE = Tool(
    undo_change,
    title="Undo a change",
    description=(
        "Reverse one write exactly, by the changeId that it returned or read_history shows. If "
        "later changes depend on it, nothing happens and they are named. An undo can be undone."
    ),
    effect="alters",
    arguments={"changeId": whole_number(1)},
    result=results.OUTCOME,
)
