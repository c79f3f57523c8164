"""A whole memory as one Markdown file, which reads back as the same graph.

What a reader wants is text, escaped so that it shows as it is. The rest of each record follows
in a comment, under its JSONL keys. What is no longer true is struck through.

    - Plays chess <!-- {"source":"her letter","tags":["hobby"]} -->
    - ~~Lives in Oslo~~ <!-- {"validUntil":"2026-03-01"} -->
"""

import json
import re
from collections.abc import Iterable, Iterator

from mms.formats.json_reader import read_rows
from mms.formats.json_values import Fields
from mms.formats.jsonl_writer import as_json, record_fields
from mms.formats.records import EntityRecord, Place, Record, RelationRecord, SynonymRecord
from mms.formats.report import Report

_SYNTAX = re.compile(
    r"(?=[!-/:-@\[-`{-~])"  # any punctuation: asking that first is five times as fast
    r"(?:[\\`*\[\]<>&#|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?!\S))"
)
# What a terminal obeys, a line reader splits at or a renderer trims, and our own arrow.
_UNWRITABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\xa0\u2028\u2029\ufffe\uffff→]|\A\s|\s\Z")
_ESCAPED = re.compile(r"\\([^\w\s]|_)|&#(\d{1,4}|1\d{4}|6553[45]);|<br>")
_COMMENT = re.compile(r" ?<!-- (\{[^<>]*\}) -->$")
_START = re.compile(r"\s*# Memory\s*(?:\Z|\n## .*\s*\nType: |\n<!-- \{\"type\":\"synonym\")")
_STRUCK = re.compile("~~(.+)~~")
_ALIAS = re.compile(r"(?:\\.|[^,]|,(?! ))+")


def escaped(text: str) -> str:
    """One line of Markdown that shows as this text and is never a link, a tag or a heading."""
    text = _SYNTAX.sub(lambda it: f"\\{it[0]}", text)
    text = _UNWRITABLE.sub(lambda it: f"&#{ord(it[0])};", text)
    return text.replace("\n", "<br>")


def unescaped(line: str) -> str:
    return _ESCAPED.sub(lambda it: it[1] or (chr(int(it[2])) if it[2] else "\n"), line)


def commented(line: str, fields: Fields) -> str:
    return f"{line} <!-- {safe_json(fields)} -->" if fields else line


def safe_json(value: object) -> str:
    """JSON that cannot end a comment, and that YAML and a tidying reader leave as it is."""
    return re.sub("[<>\xa0\ufeff-\uffff]", lambda it: f"\\u{ord(it[0]):04x}", as_json(value))


def uncommented(line: str) -> tuple[str, Fields]:
    if comment := _COMMENT.search(line):
        try:
            return line[: comment.start()], json.loads(comment[1])
        except (ValueError, RecursionError):
            pass
    return line, {}


def take_fact_lines(entity: Fields) -> list[str]:
    """Take an entity's facts out of its fields, as list items."""
    details = {item.pop("content"): item for item in entity.pop("observationDetails", ())}
    for item in details.values():
        if item.get("createdAt", "") == entity.get("createdAt"):
            del item["createdAt"]
    texts = entity.pop("observations")
    lines = [commented(f"- {escaped(text)}", details.get(text, {})) for text in texts]
    for item in entity.pop("pastObservations", ()):
        lines.append(commented(f"- ~~{escaped(item.pop('content'))}~~", item))
    return [f"{line}\n" for line in lines]


def put_fact(entity: Fields, text: str, details: Fields) -> None:
    """The reverse of `take_fact_lines`, for one item."""
    if (struck := _STRUCK.fullmatch(text)) and details:
        past = entity.setdefault("pastObservations", [])
        past.append(details | {"content": unescaped(struck[1])})
        return
    entity["observations"].append(content := unescaped(text))
    if details:
        entity.setdefault("observationDetails", []).append(details | {"content": content})


def relation_line(relation: RelationRecord, text: str) -> str:
    """A list item, for which the caller words the ends and the type."""
    fields = record_fields(relation._replace(is_past=False))
    del fields["type"], fields["from"], fields["to"], fields["relationType"]
    return commented(f"- ~~{text}~~" if relation.is_past else f"- {text}", fields) + "\n"


def unstruck(text: str) -> str:
    """A relation's own dates say whether it is past."""
    return struck[1] if (struck := _STRUCK.fullmatch(text)) else text


def markdown(records: Iterable[Record]) -> Iterator[str]:
    yield "# Memory\n"
    heading = "\n# Relations\n\n"
    for record in records:
        if isinstance(record, EntityRecord):
            fields = record_fields(record)
            del fields["type"]
            facts, aliases = take_fact_lines(fields), fields.pop("aliases", ())
            yield f"\n## {escaped(fields.pop('name'))}\n\n"
            yield commented(f"Type: {escaped(fields.pop('entityType', ''))}", fields) + "\n"
            if aliases:
                listed = ", ".join(escaped(alias).replace(",", "\\,") for alias in aliases)
                yield f"\nAlso called: {listed}\n"
            yield from ["\n", *facts] if facts else ()
        elif isinstance(record, RelationRecord):
            parts = record.from_name, record.type, record.to_name
            yield heading + relation_line(record, " → ".join(map(escaped, parts)))
            heading = ""
        elif isinstance(record, SynonymRecord):
            yield f"\n{commented('', record_fields(record)).lstrip()}\n"


def is_export(text: str) -> bool:
    return _START.match(text) is not None


def read_markdown_export(lines: Iterable[str], file: str, report: Report) -> Iterator[Record]:
    return read_rows(_rows(lines, file, report), report)


def _rows(lines: Iterable[str], file: str, report: Report) -> Iterator[Fields]:
    entity: Fields = {}
    for number, whole in enumerate(lines, start=1):
        line, fields = uncommented(whole.strip())
        if entity and line.startswith(("# ", "## ")):
            yield entity
            entity = {}
        parts = [unescaped(part) for part in unstruck(line.removeprefix("- ")).split(" → ")]
        if line in ("", "# Memory", "# Relations"):
            yield from [fields] if fields else ()
        elif line.startswith("## "):
            entity = {"type": "entity", "name": unescaped(line[3:]), "observations": []}
        elif entity and line.startswith("Type:") and "entityType" not in entity:
            entity = fields | entity | {"entityType": unescaped(line[6:])}
        elif entity and line.startswith("Also called: "):
            entity["aliases"] = [unescaped(it.strip()) for it in _ALIAS.findall(line[13:])]
        elif entity:  # a line that somebody added is a fact too
            put_fact(entity, line.removeprefix("- "), fields)
        elif len(parts) == 3:
            keys = "from", "relationType", "to"
            yield {"type": "relation"} | fields | dict(zip(keys, parts, strict=True))
        else:
            report.unreadable.add(Place(number, file=file), "neither a fact nor a relation")
    if entity:
        yield entity
