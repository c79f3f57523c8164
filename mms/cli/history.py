"""`mms history`: the changes, laid out for a person."""

import sys

from mms.cli.arguments import command, operand
from mms.cli.browsing import LIMIT, SINCE, local_time, read_whole
from mms.cli.settings import REMOTE, Settings
from mms.cli.terminal import (
    bold,
    dim,
    green,
    print_item,
    print_json,
    printable,
    red,
    remark,
    yellow,
)
from mms.cli.tools import JSON, Result, call_once

_CHANGES = 20
_EDITS_PER_CHANGE = 12


@command(
    "mms history --since 7d",
    *REMOTE,
    words=operand("[NAME...]"),
    limit=LIMIT,
    since=SINCE,
    json=JSON,
)
def history(
    settings: Settings, words: list[str], limit: int | None, since: str | None, json: bool
) -> None:
    limit = _CHANGES if limit is None else limit
    arguments = {"entityName": " ".join(words) or None, "since": since, "limit": limit}
    if json:
        print_json(read_whole(settings, "read_history", arguments))
    else:
        _print_history(settings.replace(read_only=True), arguments, limit)


def _print_history(settings: Settings, arguments: Result, limit: int) -> None:
    most_edits = _EDITS_PER_CHANGE if limit else sys.maxsize
    listed: set[int] = set()
    room = 0
    # An import is one change with any number of edits, so each page is printed as it comes.
    while True:
        page = call_once(settings, "read_history", arguments)
        for change in page["changes"]:
            if change["changeId"] not in listed:
                if limit and len(listed) == limit:
                    remark("There are older changes; -n 0 lists all.")
                    return
                print("\n" * bool(listed) + _heading(change))
                if summary := change.get("summary"):
                    print_item("  ", summary)
                listed.add(change["changeId"])
                room = most_edits
            for edit in change["edits"][:room]:
                _print_edit(edit)
            room -= len(change["edits"])
            if room < 0:
                print(dim("  and more; -n 0 lists all"))
        if "nextCursor" not in page:
            break
        skip_the_rest = {"before": min(listed), "cursor": None}
        arguments |= skip_the_rest if room < 0 else {"cursor": page["nextCursor"]}
    if not listed:
        remark("No changes.")


def _heading(change: Result) -> str:
    parts = [bold(f"#{change['changeId']}"), local_time(change["at"]), change["tool"]]
    if client := change.get("client"):
        parts.append(dim(f"by {printable(client)}"))
    if undone_by := change.get("undoneBy"):
        parts.append(yellow(f"undone by #{undone_by}"))
    if change.get("permanent"):
        parts.append(yellow("cannot be undone"))
    return "  ".join(parts)


def _print_edit(edit: Result) -> None:
    name, kind = edit["entityName"], edit["kind"]
    if kind in ("name", "type"):
        what = "Renamed" if kind == "name" else f"{name}, type:"
        print_item("  ~ ", f"{what} {edit['old']} → {edit['new']}", colour=yellow)
        return
    # An entity or a relation names itself.
    labels = {"entity": "", "relation": "", "observation": f"{name}: "}
    label = labels.get(kind, f"{name}, {kind}: " if name else f"{kind}: ")
    for side, sign, colour in (("old", "-", red), ("new", "+", green)):
        if side in edit:
            print_item(f"  {sign} ", label + edit[side], colour=colour)
