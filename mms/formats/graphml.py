"""Writes records as GraphML. Entities must come before relations."""

import re
from collections.abc import Iterable, Iterator

from mms.formats.records import EntityRecord, Record, RelationRecord

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
_XML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})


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
        elif isinstance(record, RelationRecord) and not record.is_past:
            ends = f'source="{nodes[record.from_name]}" target="{nodes[record.to_name]}"'
            yield f"    <edge {ends}>{_data(relationType=record.type)}</edge>\n"
    yield "  </graph>\n</graphml>\n"


def _data(**fields: str | None) -> str:
    # XML cannot hold control characters, even escaped.
    texts = {key: _CONTROL.sub("\ufffd", text) for key, text in fields.items() if text}
    return "".join(
        f'<data key="{key}">{text.translate(_XML_ESCAPES)}</data>' for key, text in texts.items()
    )
