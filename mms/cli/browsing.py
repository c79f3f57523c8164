"""search and show: what the tools return, laid out for a person."""

import shlex
import sys
from collections.abc import Callable
from typing import Any

from mms import times
from mms.cli import values
from mms.cli.arguments import command, flag, operand
from mms.cli.memory import memory_options
from mms.cli.settings import REMOTE, SEMANTIC, Settings
from mms.cli.terminal import (
    bold,
    cyan,
    dim,
    print_item,
    print_json,
    printable,
    remark,
    say,
)
from mms.cli.tools import JSON, Result, call_once
from mms.errors import NotFound, UsageError
from mms.store.databases import inspect
from mms.store.errors import why_unwritable
from mms.store.paths import locate
from mms.wording import plural

LIMIT = flag(
    "N",
    "how many to list; 0 lists all (default: 10 entities, 20 changes)",
    values.whole_number(0, 10**9),
    short="n",
)
SINCE = flag("WHEN", "only from this date, time or age on: 2026-03-01, 7d", values.since)
_AS_OF = flag("DATE", "what was true at this date or time, not now", values.as_of)


@command(
    "mms search where does Ada work",
    *SEMANTIC,
    *REMOTE,
    words=operand("[WORDS...]"),
    limit=LIMIT,
    type=flag("TYPE", "only entities of this type"),
    tag=flag("LIST", "only observations with these tags, comma-separated", values.comma_list, ()),
    since=SINCE,
    as_of=_AS_OF,
    json=JSON,
)
def search(
    settings: Settings,
    words: list[str],
    limit: int | None,
    type: str | None,
    tag: tuple[str, ...],
    since: str | None,
    as_of: str | None,
    json: bool,
) -> None:
    query = " ".join(words).strip()
    if not (query or type or tag or since or as_of):
        raise UsageError("Give words to search for, or list by --type, --tag or --since.")
    arguments = {
        "query": query,
        "limit": limit,
        "entityType": type,
        "tags": list(tag) or None,
        "since": since,
        "asOf": as_of,
    }
    result = read_whole(settings, "search_nodes", arguments)
    if json:
        print_json(result)
        return
    for typed, used in result.get("corrections", {}).items():
        remark(f'Searched for "{used}" in place of "{typed}".')
    if pending := result.get("semanticPending"):
        remark(f"{plural(pending, 'observation')} can so far be found only by words.")
    # In the result's own order, which puts first the part that answers the question.
    parts = [(_PARTS[key], items) for key, items in result.items() if key in _PARTS and items]
    for place, (print_part, items) in enumerate(parts):
        print(end="\n" * bool(place))
        print_part(items)
    if not parts:
        remark("Nothing matches.")
    elif result["hasMore"]:
        total = f"{'at least ' * result.get('totalCapped', False)}{result['total']:,}"
        remark(f"These are the first {len(result['entities']):,} of {total}; -n 0 lists all.")


def _print_hits(hits: list[Result]) -> None:
    for place, hit in enumerate(hits):
        counts = (
            plural(hit["observationsCount"], "observation"),
            plural(hit["relationsCount"], "relation"),
        )
        print("\n" * bool(place) + _title(hit), dim(", ".join(counts)), sep="  ")
        for snippet, day in zip(hit["snippets"], hit["dates"], strict=True):
            print_item("  - ", snippet, note=day)
        if more := hit.get("moreMatches"):
            print(dim(f"  and {plural(more, 'more match', 'more matches')}"))


def _print_paths(paths: list[list[Result]]) -> None:
    print(bold("Paths"))
    for steps in paths:
        print("  " + "; ".join(map(_relation, steps)))


def _print_related(links: list[Result]) -> None:
    print(bold("Related"))
    for link in links:
        ends = (link["relatedTo"], link["name"])
        origin, target = ends if link["direction"] == "outgoing" else reversed(ends)
        day = dim(printable(f"  [{link['since']}]"))
        print(f"  {_relation(link | {'from': origin, 'to': target})}{day}")


def _print_past(facts: list[Result]) -> None:
    print(bold("Past"))
    for fact in facts:
        period = _period({"validFrom": fact.get("from"), "validUntil": fact["until"]})
        note = f"called off {fact['until']}" if fact.get("calledOff") else period
        print_item("  - ", f"{fact['entityName']}: {fact['content']}", note=note)


_PARTS: dict[str, Callable[[list[Any]], None]] = {
    "entities": _print_hits,
    "paths": _print_paths,
    "relatedEntities": _print_related,
    "past": _print_past,
}


@command("mms show Ada Lovelace", *REMOTE, words=operand("NAME..."), as_of=_AS_OF, json=JSON)
def show(settings: Settings, words: list[str], as_of: str | None, json: bool) -> None:
    name = " ".join(words)
    result = read_whole(settings, "open_nodes", {"names": [name], "details": True, "asOf": as_of})
    if json:
        print_json(result)
    if not result["entities"]:
        near = [f'"{it}"' for names in result.get("suggestions", {}).values() for it in names]
        hint = (
            f"Did you mean {' or '.join(near)}?" if near else f"Try: mms search {shlex.quote(name)}"
        )
        raise NotFound(f'No entity "{name}". {hint}')
    if not json:
        _print_entity(result["entities"][0], result)
    if "nextCursor" in result:
        remark("There is more than the server sends in one reply. Run `mms show` on the server.")


def read_whole(settings: Settings, tool: str, arguments: Result) -> Result:
    """Looking changes nothing, and a person is not held to a model's reply budget."""
    read_only = not (settings.semantic and not settings.url and _can_keep_vectors(settings))
    settings = settings.replace(read_only=read_only, max_reply_bytes=sys.maxsize)
    result = call_once(settings, tool, arguments, count_uses=False)
    for notice in result.get("notices", ()):
        remark(notice)
    return result


def _can_keep_vectors(settings: Settings) -> bool:
    location = locate(memory_options(settings))
    if not location.holds_memory() or why_unwritable(location.path):
        return False
    return location.is_live_jsonl or inspect(location.path) == "current"


def _title(entity: Result) -> str:
    return f"{bold(printable(entity['name']))} {cyan(printable('(' + entity['entityType'] + ')'))}"


def _relation(relation: Result) -> str:
    origin, kind, target = (printable(relation[key]) for key in ("from", "relationType", "to"))
    period = _period(relation)
    return f"{origin} {dim(f'→ {kind} →')} {target}" + (dim(f"  [{period}]") if period else "")


def _period(item: Result) -> str:
    bounds = {"from": item.get("validFrom"), "until": item.get("validUntil")}
    return " ".join(
        f"{word} {printable(bound) if times.is_day(bound) else local_time(bound)}"
        for word, bound in bounds.items()
        if bound
    )


def local_time(moment: str) -> str:
    return times.local_time(times.from_iso(moment))


def _dates(item: Result) -> str:
    added = local_time(item["createdAt"])
    changed = local_time(item.get("updatedAt") or item["createdAt"])
    return added if changed == added else f"{added}, changed {changed}"


def _print_entity(entity: Result, result: Result) -> None:
    print(_title(entity))
    if aliases := entity.get("aliases"):
        say(f"Also known as {', '.join(aliases)}")
    print(dim(f"Created {_dates(entity)}"))
    for heading, facts in (
        ("Observations", entity["observationDetails"]),
        ("Past observations", entity.get("pastObservations")),
    ):
        if facts:
            print(f"\n{bold(heading)}")
        for fact in facts or ():
            period = _period(fact)
            notes = [period, f"added {_dates(fact)}"] if period else [_dates(fact)]
            notes += [f"{key} {fact[key]}" for key in ("source", "confidence") if key in fact]
            notes += [f"#{tag}" for tag in fact.get("tags", ())]
            print_item("  - ", fact["content"], note=", ".join(notes))
    for heading, key in (("Relations", "relations"), ("Past relations", "pastRelations")):
        if relations := result.get(key):
            print(f"\n{bold(heading)}", *(f"  {_relation(it)}" for it in relations), sep="\n")
