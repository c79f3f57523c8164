"""The suite's reading of event streams and JSON Schema."""

import pytest
from jsonschema import Draft202012Validator

from conformance.links.events import Event, EventParser
from conformance.tool_schemas import defects, example, violations

WIRE = (
    "\ufeffevent: endpoint\r\ndata: /東京\r\n\r\n: a comment\n\n"
    "id: 7\rretry: 50\rdata:a\rdata:  b\r\rid: 8\n\ndata: cut short"
).encode()


@pytest.mark.parametrize("size", [1, 2, 3, 7, len(WIRE)])
def test_events_ignore_chunk_boundaries(size):
    parser = EventParser()
    events = [
        e for start in range(0, len(WIRE), size) for e in parser.feed(WIRE[start : start + size])
    ]
    assert events == [
        Event("endpoint", "/東京".encode(), None),
        Event("message", b"a\n b", "7"),
        Event("message", b"", "8"),
    ]
    assert parser.retry_ms == 50


SCHEMAS = [
    {"type": "integer", "minimum": 1, "maximum": 2},
    {"type": ["string", "null"], "minLength": 1, "maxLength": 2},
    {"enum": [1, "a"]},
    {"const": True},
    {"type": "array", "items": {"type": "number"}, "minItems": 1, "maxItems": 2},
    {"type": "array", "prefixItems": [{"type": "string"}], "items": False},
    {
        "type": "object",
        "properties": {"a": {"type": "boolean"}},
        "required": ["a"],
        "additionalProperties": False,
    },
    {"type": "object", "patternProperties": {".": True}, "additionalProperties": False},
    {"anyOf": [{"type": "string"}, {"type": "array"}]},
    {"allOf": [{"type": "number"}, {"minimum": 1}]},
    {"properties": {"a": {"$ref": "#/$defs/a~1b"}}, "$defs": {"a/b": {"type": "integer"}}},
    {"type": "object", "properties": {"type": {"type": "string"}, "a": {"$ref": "#"}}},
]
VALUES = [None, True, 0, 1, 1.0, 2.5, "", "a", "abc", [], [1], ["a"], ["a", 1], [1, 2, 3], {}]
VALUES += [{"a": value} for value in VALUES] + [{"a": True, "b": 1}]


@pytest.mark.parametrize("schema", SCHEMAS)
def test_verdicts_agree_with_a_full_validator(schema):
    assert not list(defects(schema))
    judge = Draft202012Validator(schema)
    assert [v for v in VALUES if violations(v, schema)] == [
        v for v in VALUES if not judge.is_valid(v)
    ]


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "str"},
        {"type": [{}]},
        {"properties": []},
        {"properties": {"a": "string"}},
        {"properties": {"a": {"required": True}}},
        {"required": [1]},
        {"items": {"minimum": "1"}},
        {"anyOf": [None]},
        {"$ref": "#/$defs/gone"},
    ],
)
def test_defects_are_found(schema):
    assert list(defects(schema))


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#"},
        {"$ref": "urn:elsewhere"},
        {"patternProperties": {"\\p{L}": False}},
        {"type": 1},
    ],
)
def test_a_schema_that_cannot_be_applied_blames_no_value(schema):
    assert not violations({"a": 1}, schema)


def test_a_schema_is_read_in_the_dialect_that_it_fits_or_names():
    pair = {"items": [{"type": "string"}]}
    assert not defects(pair)
    assert violations([1], pair)
    assert defects(pair | {"$schema": "https://json-schema.org/draft/2020-12/schema"})


def test_an_example_satisfies_its_schema():
    properties = {
        "n": SCHEMAS[0],
        "e": SCHEMAS[2],
        "list": SCHEMAS[4],
        "o": SCHEMAS[6],
        "any": SCHEMAS[8],
    }
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    Draft202012Validator(schema).validate(example(schema, "word"))
