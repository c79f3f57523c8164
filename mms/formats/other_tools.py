"""The JSON that other memory tools export: engram's, mem0's, and `subject`/`fact` records."""

import json
from collections.abc import Iterator
from typing import Any

from mms.formats.fact_rows import OWNER_TYPE, FactRows
from mms.formats.json_values import Fields
from mms.formats.jsonl_writer import as_json
from mms.formats.notes.body import read_body
from mms.formats.records import Details, Place, Record
from mms.formats.redaction import without_secrets
from mms.formats.report import Report
from mms.formats.written_dates import moment_of
from mms.wording import plural, without_surrogates

_LISTS = ("observations", "results", "memories", "facts", "data")
_MEM0_KEYS = {"id", "user_id", "agent_id", "categories", "created_at"}  # a server has memory too
_LOGS = {"prompts": "prompt", "sessions": "session log"}
_BOOKKEEPING = frozenset(("id", "hash", "score", "sync_id", "session_id", "version", "exported_at"))


def parse_export(text: str) -> Fields | None:
    """The export as one object, or None if it is not of these tools."""
    try:
        try:
            value = json.loads(text)
        except ValueError:
            value = [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError):
        return None
    export = value if isinstance(value, dict) and not _kind(value) else {"results": value}
    return export if any(map(_kind, _items(export))) else None


def _items(export: Fields) -> list[Any]:
    return _as_list(next((export[key] for key in _LISTS if export.get(key)), None))


def _kind(item: object) -> str | None:
    if not isinstance(item, dict):
        return None
    if isinstance(item.get("content"), str) and item.keys() >= {"title", "session_id"}:
        return "engram"
    if isinstance(item.get("memory"), str) and (len(item) == 1 or item.keys() & _MEM0_KEYS):
        return "memory"
    return "fact" if isinstance(item.get("fact"), str) else None


def read_export(export: Fields, file: str, report: Report, owner: str) -> Iterator[Record]:
    rows = FactRows()
    for number, fields in enumerate(_items(export), start=1):
        item = _Item(fields, Place(item=number, file=file), report)
        match _kind(fields):
            case None:
                report.unreadable.add(item.place, "a record without a memory's text")
                continue
            case _ if fields.get("deleted_at"):
                report.skipped.add(item.place, "deleted in the other tool")
                continue
            case "engram" if fields.get("type") == "session_summary":
                report.skipped.add(item.place, "a session log")
                continue
            case "engram":
                _read_engram(item, rows, report)
            case kind:
                _read_fact(item, kind, rows, owner)
        report.unused_keys.update(item.unused())
    for number, fields in enumerate(_as_list(export.get("relations")), start=1):
        item = _Item(fields, Place(item=number, file=file), report)
        link = item.text("source"), item.text("target", "destination"), item.text("relationship")
        if all(link):
            rows.relation(*link, None, item.place)
        else:
            report.skipped.add(item.place, "a relation without its ends or its type")
    for key, what in _LOGS.items():
        if logs := _as_list(export.get(key)):
            report.skipped.add(Place(file=file), plural(len(logs), what))
    report.unused_keys.update(export.keys() - {*_LISTS, *_LOGS, *_BOOKKEEPING, "relations"})
    return rows.records()


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


class _Item:
    """A record, from which the keys that are understood are taken."""

    def __init__(self, fields: object, place: Place, report: Report) -> None:
        self.place = place
        self._fields: Fields = dict(fields) if isinstance(fields, dict) else {}
        self._report = report

    def texts(self, *keys: str) -> list[str]:
        """The values of the first of these keys that has any."""
        key = next((key for key in keys if self._fields.get(key)), "")
        texts = (
            without_surrogates(it if isinstance(it, str) else as_json(it)).strip()
            for it in _as_list(self._fields.pop(key, None))
        )
        return [without_secrets(text, self.place, self._report) for text in texts if text]

    def text(self, *keys: str) -> str:
        return ", ".join(self.texts(*keys))

    def details(self, *tag_keys: str) -> Details:
        created_at = moment_of(self.text("created_at", "createdAt", "timestamp", "date"))
        updated_at = moment_of(self.text("updated_at", "updatedAt"))
        return Details(
            created_at,
            updated_at if updated_at != created_at else None,
            self.text("citations", "source") or self.place.file,
            tags=tuple(tag for key in tag_keys for tag in self.texts(key)),
        )

    def unused(self) -> set[str]:
        return {key for key, value in self._fields.items() if value} - _BOOKKEEPING


def _read_fact(item: _Item, key: str, rows: FactRows, owner: str) -> None:
    if subject := item.text("subject", "entity"):
        name, type = subject, "topic"
    elif user := item.text("user_id"):
        name, type = user, "user"
    elif agent := item.text("agent_id"):
        name, type = agent, "agent"
    else:
        name, type = owner, OWNER_TYPE
    name = rows.entity(name, item.place, usual_type=type)
    text, reason = item.text(key), item.text("reason")
    details = item.details("categories", "category", "tags")
    rows.fact(name, f"{text} (reason: {reason})" if reason else text, details)


def _read_engram(item: _Item, rows: FactRows, report: Report) -> None:
    """Each of engram's observations is a short note, with a title and a project."""
    title, project, type = item.text("title") or "Untitled", item.text("project"), item.text("type")
    name = rows.entity(f"{title} ({project})" if project else title, item.place, type, "note")
    details = item.details()
    body = read_body(item.text("content"), [title], lambda *_: None)
    for _, remark in body.report.skipped.kept:
        report.skipped.add(item.place, remark)
    for text, tags, _ in body.facts:
        rows.fact(name, text, details._replace(tags=(*tags, type)))
    if project:
        project = rows.entity(project, item.place, usual_type="project")
        rows.relation(name, project, "part_of", details.created_at, item.place)
