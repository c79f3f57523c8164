"""Writes records as JSONL, Markdown or GraphML. Entities must come before relations."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from mms import times
from mms.formats.records import (
    Details,
    EntityRecord,
    OtherRecord,
    Record,
    RelationRecord,
    SynonymRecord,
)

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
# Legal in JSON as they are, but a terminal obeys them or a reader breaks the line there.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
_MARKDOWN_SYNTAX = re.compile(
    r"[\\`*\[\]<>&#|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?!\S)"
)
_XML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})


def as_json(value: object) -> str:
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", _encode(value))


def jsonl_line(record: Record) -> str:
    """The older servers' keys, then ours, which they pass over."""
    match record:
        case EntityRecord():
            fields = _entity_fields(record)
        case RelationRecord():
            fields = {
                "type": "relation",
                "from": record.from_name,
                "to": record.to_name,
                "relationType": record.type,
            }
            fields |= present(createdAt=_iso(record.created_at))
            fields = _with_unused(fields, record.unused)
        case SynonymRecord():
            fields = {"type": "synonym", "words": [record.first, record.second]}
            fields |= present(removed=record.is_removed or None)
        case OtherRecord():
            return record.text
    return as_json(fields)


def _entity_fields(entity: EntityRecord) -> dict[str, Any]:
    plain = Details(created_at=entity.created_at)
    details = [
        _details_fields(content, found)
        for content in entity.observations
        if (found := entity.details.get(content, plain)) != plain
    ]
    fields = present(
        type="entity",
        name=entity.name,
        entityType=entity.type,
        observations=entity.observations,
        aliases=entity.aliases or None,
        createdAt=_iso(entity.created_at),
        updatedAt=_iso(entity.updated_at) if entity.updated_at != entity.created_at else None,
        observationDetails=details or None,
    )
    return _with_unused(fields, entity.unused)


def _details_fields(content: str, details: Details) -> dict[str, Any]:
    fields = present(
        content=content,
        createdAt=_iso(details.created_at),
        updatedAt=_iso(details.updated_at),
        source=details.source,
        confidence=details.confidence,
        tags=details.tags or None,
    )
    return _with_unused(fields, details.unused)


def _with_unused(fields: dict[str, Any], unused: Mapping[str, Any]) -> dict[str, Any]:
    """What was stored prevails over a value that could not be read, but for a guessed date."""
    return fields | {key: unused[key] for key in unused if key not in fields or key == "createdAt"}


def present(**fields: object) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _iso(moment: int | None) -> str | None:
    return None if moment is None else times.to_iso(moment)


def jsonl(records: Iterable[Record]) -> Iterator[str]:
    return (jsonl_line(record) + "\n" for record in records)


def markdown(records: Iterable[Record]) -> Iterator[str]:
    yield "# Memory\n"
    heading = "\n# Relations\n\n"
    for record in records:
        if isinstance(record, EntityRecord):
            yield f"\n## {_prose(record.name)}\n\nType: {_prose(record.type or '')}\n"
            if record.aliases:
                yield f"\nAlso called: {', '.join(map(_prose, record.aliases))}\n"
            if record.observations:
                yield "\n"
            yield from (f"- {_prose(content)}\n" for content in record.observations)
        elif isinstance(record, RelationRecord):
            parts = map(_prose, (record.from_name, record.type, record.to_name))
            yield f"{heading}- {' → '.join(parts)}\n"
            heading = ""


def _prose(text: str) -> str:
    """One line of Markdown that shows as this text and is never a link, a tag or a heading."""
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", _CONTROL.sub("\ufffd", text).strip())
    return "<br>".join(escaped.splitlines())


_GRAPHML_HEAD = """\
<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="label" for="node" attr.name="label" attr.type="string"/>
  <key id="entityType" for="node" attr.name="entityType" attr.type="string"/>
  <key id="observations" for="node" attr.name="observations" attr.type="string"/>
  <key id="aliases" for="node" attr.name="aliases" attr.type="string"/>
  <key id="relationType" for="edge" attr.name="label" attr.type="string"/>
  <graph edgedefault="directed">
"""


def graphml(records: Iterable[Record]) -> Iterator[str]:
    yield _GRAPHML_HEAD
    nodes: dict[str, str] = {}
    for record in records:
        if isinstance(record, EntityRecord):
            node = nodes[record.name] = f"n{len(nodes)}"
            data = _data(
                label=record.name,
                entityType=record.type,
                observations="\n".join(record.observations),
                aliases="\n".join(record.aliases),
            )
            yield f'    <node id="{node}">{data}</node>\n'
        elif isinstance(record, RelationRecord):
            ends = f'source="{nodes[record.from_name]}" target="{nodes[record.to_name]}"'
            yield f"    <edge {ends}>{_data(relationType=record.type)}</edge>\n"
    yield "  </graph>\n</graphml>\n"


def _data(**fields: str | None) -> str:
    # XML cannot hold control characters, even escaped.
    texts = {key: _CONTROL.sub("\ufffd", text) for key, text in fields.items() if text}
    return "".join(
        f'<data key="{key}">{text.translate(_XML_ESCAPES)}</data>' for key, text in texts.items()
    )


FORMATS: Mapping[str, Callable[[Iterable[Record]], Iterator[str]]] = {
    "jsonl": jsonl,
    "markdown": markdown,
    "graphml": graphml,
}
