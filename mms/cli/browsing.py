"""search, show and history: what the tools return, laid out for a person."""

import shlex
import sys
from datetime import datetime

from mms.cli import values
from mms.cli.arguments import command, flag, operand
from mms.cli.memory import memory_options
from mms.cli.settings import REMOTE, SEMANTIC, Settings
from mms.cli.terminal import (
    bold,
    cyan,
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
from mms.errors import NotFound, UsageError
from mms.store.databases import inspect
from mms.store.errors import why_unwritable
from mms.store.paths import locate
from mms.wording import plural

_CHANGES = 20
_EDITS_PER_CHANGE = 12

_LIMIT = flag(
    "N",
    "how many to list; 0 lists all (default: 10 entities, 20 changes)",
    values.whole_number(0, 10**9),
    short="n",
)
_SINCE = flag("WHEN", "only from this date, time or age on: 2026-03-01, 7d", values.since)


@command(
    "mms search where does Ada work",
    *SEMANTIC,
    *REMOTE,
    words=operand("[WORDS...]"),
    limit=_LIMIT,
    type=flag("TYPE", "only entities of this type"),
    tag=flag("LIST", "only observations with these tags, comma-separated", values.comma_list, ()),
    since=_SINCE,
    json=JSON,
)
def search(
    settings: Settings,
    words: list[str],
    limit: int | None,
    type: str | None,
    tag: tuple[str, ...],
    since: str | None,
    json: bool,
) -> None:
    query = " ".join(words).strip()
    if not (query or type or tag or since):
        raise UsageError("Give words to search for, or list by --type, --tag or --since.")
    arguments = {
        "query": query,
        "limit": limit,
        "entityType": type,
        "tags": list(tag) or None,
        "since": since,
    }
    result = _read_whole(settings, "search_nodes", arguments)
    if json:
        print_json(result)
        return
    for typed, used in result.get("corrections", {}).items():
        remark(f'Searched for "{used}" in place of "{typed}".')
    if pending := result.get("semanticPending"):
        remark(f"{plural(pending, 'observation')} can so far be found only by words.")
    for place, hit in enumerate(result["entities"]):
        counts = (
            plural(hit["observationsCount"], "observation"),
            plural(hit["relationsCount"], "relation"),
        )
        print("\n" * bool(place) + _title(hit), dim(", ".join(counts)), sep="  ")
        for snippet in hit["snippets"]:
            print_item("  - ", snippet)
    if related := result.get("relatedEntities"):
        print(f"\n{bold('Related')}")
        for link in related:
            ends = (link["relatedTo"], link["name"])
            origin, target = ends if link["direction"] == "outgoing" else reversed(ends)
            print(_relation(origin, link["relationType"], target))
    if not result["entities"]:
        remark("Nothing matches.")
    elif result["hasMore"]:
        total = f"{'at least ' * result.get('totalCapped', False)}{result['total']:,}"
        remark(f"These are the first {len(result['entities']):,} of {total}; -n 0 lists all.")


@command("mms show Ada Lovelace", *REMOTE, words=operand("NAME..."), json=JSON)
def show(settings: Settings, words: list[str], json: bool) -> None:
    name = " ".join(words)
    result = _read_whole(settings, "open_nodes", {"names": [name], "details": True})
    if json:
        print_json(result)
    if not result["entities"]:
        near = [f'"{it}"' for names in result.get("suggestions", {}).values() for it in names]
        hint = (
            f"Did you mean {' or '.join(near)}?" if near else f"Try: mms search {shlex.quote(name)}"
        )
        raise NotFound(f'No entity "{name}". {hint}')
    if not json:
        _print_entity(result["entities"][0], result["relations"])
    if "nextCursor" in result:
        remark("There is more than the server sends in one reply. Run `mms show` on the server.")


@command(
    "mms history --since 7d",
    *REMOTE,
    words=operand("[NAME...]"),
    limit=_LIMIT,
    since=_SINCE,
    json=JSON,
)
def history(
    settings: Settings, words: list[str], limit: int | None, since: str | None, json: bool
) -> None:
    limit = _CHANGES if limit is None else limit
    arguments = {"entityName": " ".join(words) or None, "since": since, "limit": limit}
    if not settings.url and locate(memory_options(settings)).is_live_jsonl:
        remark("A live JSONL file keeps no history; only the server that made a change knows it.")
    if json:
        print_json(_read_whole(settings, "read_history", arguments))
    else:
        _print_history(settings.replace(read_only=True), arguments, limit)


def _read_whole(settings: Settings, tool: str, arguments: Result) -> Result:
    """Looking changes nothing, and a person is not held to a model's reply budget."""
    read_only = not (settings.semantic and not settings.url and _can_keep_vectors(settings))
    settings = settings.replace(read_only=read_only, max_reply_bytes=sys.maxsize)
    return call_once(settings, tool, arguments, count_uses=False)


def _can_keep_vectors(settings: Settings) -> bool:
    location = locate(memory_options(settings))
    if location.is_live_jsonl or not location.holds_memory() or why_unwritable(location.path):
        return False
    return inspect(location.path) == "current"


def _title(entity: Result) -> str:
    return f"{bold(printable(entity['name']))} {cyan(printable('(' + entity['entityType'] + ')'))}"


def _relation(origin: str, relation_type: str, target: str) -> str:
    return f"  {printable(origin)} {dim(printable(f'→ {relation_type} →'))} {printable(target)}"


def _local_time(moment: str) -> str:
    parsed = datetime.fromisoformat(moment)
    try:
        return f"{parsed.astimezone():%Y-%m-%d %H:%M}"
    except (OverflowError, OSError, ValueError):  # an imported date beyond the system's calendar
        return moment


def _dates(item: Result) -> str:
    added = _local_time(item["createdAt"])
    changed = _local_time(item.get("updatedAt") or item["createdAt"])
    return added if changed == added else f"{added}, changed {changed}"


def _print_entity(entity: Result, relations: list[Result]) -> None:
    print(_title(entity))
    if aliases := entity.get("aliases"):
        print(printable(f"Also known as {', '.join(aliases)}"))
    print(dim(f"Created {_dates(entity)}"))
    if entity["observationDetails"]:
        print(f"\n{bold('Observations')}")
    for detail in entity["observationDetails"]:
        notes = [_dates(detail)]
        notes += [f"{key} {detail[key]}" for key in ("source", "confidence") if key in detail]
        notes += [f"#{tag}" for tag in detail.get("tags", ())]
        print_item("  - ", detail["content"], note=", ".join(notes))
    if relations:
        print(f"\n{bold('Relations')}")
    for relation in relations:
        print(_relation(relation["from"], relation["relationType"], relation["to"]))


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
    parts = [bold(f"#{change['changeId']}"), _local_time(change["at"]), change["tool"]]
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
    label = labels.get(kind, f"{name}, {kind}: ")
    for side, sign, colour in (("old", "-", red), ("new", "+", green)):
        if side in edit:
            print_item(f"  {sign} ", label + edit[side], colour=colour)
