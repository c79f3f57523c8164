"""A memory as a folder of notes, one for each entity, which Obsidian opens and mms reads back.

The lines are those of the Markdown export. A line that is still as mms wrote it is read back
exactly; whatever was typed into the note since is read like any other note.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from mms.formats.json_reader import read_rows
from mms.formats.json_values import Fields
from mms.formats.jsonl_writer import record_fields
from mms.formats.markdown_export import (
    escaped,
    put_fact,
    relation_line,
    safe_json,
    take_fact_lines,
    uncommented,
    unescaped,
    unstruck,
)
from mms.formats.records import EntityRecord, Record, RelationRecord
from mms.formats.report import Report

EXPORT_KEY = "mms-export"

# What Windows, macOS or a [[link]] cannot have in a file's name.
_UNFIT = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*#^\[\]`\u2028\u2029]+')
_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³])(?= *(?:\.|$))")
# Agents obey files of these names wherever they find them, and a memory is not an instruction.
_OBEYED = re.compile(r"(?i)(?:claude|agents|gemini)(?:\.\w+)?$")
_NAME_BYTES = 150
_RELATION = re.compile(r"(.+) \[\[([^\[\]|]+)(?:\|[^\[\]]*)?\]\]")


def note_files(
    read_records: Callable[[], Iterable[Record]],
) -> Iterator[tuple[str, str]]:
    """Each file's name and text. The records are read twice, as relations come last."""
    stems: dict[str, str] = {}
    taken: dict[str, int] = defaultdict(int)
    relations: dict[str, list[str]] = defaultdict(list)
    for record in read_records():
        if isinstance(record, EntityRecord):
            stems[record.name] = _free_stem(record.name, taken)
        elif isinstance(record, RelationRecord):
            link = f"{escaped(record.type)} [[{stems[record.to_name]}]]"
            relations[record.from_name].append(relation_line(record, link))
    for record in read_records():
        if isinstance(record, EntityRecord):
            yield f"{stems[record.name]}.md", _note(record_fields(record), relations[record.name])


def _free_stem(name: str, taken: dict[str, int]) -> str:
    """Names that differ only in case would be one file on Windows and macOS."""
    base = " ".join(_UNFIT.sub(" ", name).split())
    base = base.encode()[:_NAME_BYTES].decode(errors="ignore").strip(" .") or "Untitled"
    base = _DEVICE.sub(r"\g<0>_", base, count=1) if _DEVICE.match(base) else base
    base = stem = f"{base} (entity)" if _OBEYED.match(base) else base
    while taken[stem.casefold()]:
        taken[base.casefold()] += 1
        stem = f"{base} {taken[base.casefold()]}"
    taken[stem.casefold()] = 1
    return stem


def _note(entity: Fields, relations: list[str]) -> str:
    # JSON is YAML too.
    head = {
        "name": entity["name"],
        "type": entity.get("entityType"),
        "aliases": entity.get("aliases"),
        "created": entity.get("createdAt"),
        "updated": entity.get("updatedAt"),
        EXPORT_KEY: True,
    }
    lines = ["---\n", *(f"{key}: {safe_json(it)}\n" for key, it in head.items() if it), "---\n"]
    if facts := take_fact_lines(entity):
        lines += "\n", *facts
    if relations:
        lines += "\n## Relations\n\n", *relations
    return "".join(lines)


class ExportedLines:
    """Collects the list items of one exported note that are as mms writes them."""

    def __init__(self, name: str, resolve: Callable[[str, bool], str | None]) -> None:
        self._name = name
        self._resolve = resolve
        self._entity: Fields = {"type": "entity", "name": name, "entityType": "note"}
        self._entity["observations"] = []
        self._relations: list[Fields] = []

    def take(self, item: str, heading: str) -> bool:
        line, fields = uncommented(item)
        link = _RELATION.fullmatch(unstruck(line)) if heading == "relations" else None
        if link and (target := self._resolve(link[2], True)):
            ends = {"from": self._name, "to": target, "relationType": unescaped(link[1])}
            self._relations.append({"type": "relation"} | fields | ends)
            return True
        if is_ours := bool(fields) or (not heading and escaped(unescaped(line)) == line):
            put_fact(self._entity, line, fields)
        return is_ours

    def records(self, typed: EntityRecord, report: Report) -> Iterator[Record]:
        """`typed` has the note's front matter, and the facts that were not taken."""
        entity, *relations = read_rows([self._entity, *self._relations], report)
        assert isinstance(entity, EntityRecord)
        yield typed._replace(
            observations=[*entity.observations, *typed.observations],
            details={**typed.details, **entity.details},
            past=entity.past,
        )
        yield from relations
