"""The JSON Schemas of tools: walking them, judging them with jsonschema, and making up a value."""

import re
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft7Validator, Draft202012Validator, validators
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from .messages import Json, Message, elements, members, objects, strings

COMBINATORS = ("allOf", "anyOf", "oneOf")
HOLDS_A_SCHEMA = ("items", "additionalProperties", "contains", "not", "if", "then", "else")
HOLDS_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
MAX_DEPTH = 64

# With a registry of its own, jsonschema never fetches a schema that a server names.
NO_OTHER_SCHEMAS: Registry[Any] = Registry()


def walk(schema: Json, path: str = "#") -> Iterator[tuple[str, Message]]:
    """Yield a schema and all those inside it, each with its JSON pointer."""
    if isinstance(schema, dict) and path.count("/") < MAX_DEPTH:
        yield path, schema
        for step, child in _children(schema):
            yield from walk(child, f"{path}/{step}")


def _children(schema: Message) -> Iterator[tuple[str, Json]]:
    for keyword, value in schema.items():
        if keyword in HOLDS_NAMED_SCHEMAS:
            yield from ((f"{keyword}/{name}", child) for name, child in members(value).items())
        elif keyword in (*COMBINATORS, "prefixItems", "items") and isinstance(value, list):
            yield from ((f"{keyword}/{index}", child) for index, child in enumerate(value))
        elif keyword in HOLDS_A_SCHEMA:
            yield keyword, value


def type_names(schema: Message) -> list[Json]:
    named = schema.get("type", [])
    return named if isinstance(named, list) else [named]


def is_of_type(value: Json, name: str) -> bool:
    return bool(Draft202012Validator.TYPE_CHECKER.is_type(value, name))


def _dialects(schema: Message) -> list[Any]:
    """The one that it names. Otherwise either will do: MCP named a default only in 2025-11-25."""
    unnamed: Any = None
    named = isinstance(schema.get("$schema"), str) and validators.validator_for(schema, unnamed)
    return [named] if named else [Draft202012Validator, Draft7Validator]


def _errors(dialect: Any, schema: Json, value: Json) -> list[str]:
    # Patterns are JavaScript's, which Python's re reads differently, so they count as satisfied.
    judge = validators.extend(dialect, {"pattern": lambda *_: None})  # type: ignore[no-untyped-call]
    errors = judge(schema, registry=NO_OTHER_SCHEMAS).iter_errors(value)
    return [f"{error.json_path}: {error.message}" for error in errors]


def defects(root: Json) -> list[str]:
    """Say what keeps a schema from being valid."""
    found = min((_errors(it, it.META_SCHEMA, root) for it in _dialects(members(root))), key=len)
    if found or any("$id" in schema for path, schema in walk(root) if path != "#"):
        return found
    resolver = NO_OTHER_SCHEMAS.resolver_with_root(DRAFT202012.create_resource(members(root)))
    for path, schema in walk(root):
        if (pointer := str(schema.get("$ref"))).startswith("#/"):
            try:
                resolver.lookup(pointer)
            except (Unresolvable, ValueError, TypeError):
                found.append(f"{path}: {pointer} leads nowhere")
    return found


def violations(value: Json, root: Json) -> list[str]:
    """Say where a value does not conform to a schema. One that cannot be applied finds nothing."""
    for dialect in [] if defects(root) else _dialects(members(root)):
        if not _errors(dialect, dialect.META_SCHEMA, root):
            try:
                return _errors(dialect, root, value)
            except (Unresolvable, RecursionError, re.error):
                break
    return []


def example(schema: Json, text: str, depth: int = 0) -> Json:
    """Make a small value that will probably satisfy a schema, with `text` for each string."""
    schema = members(schema) if depth < 8 else {}
    if choices := elements(schema.get("enum")):
        return choices[0]
    if branches := objects(schema.get("anyOf") or schema.get("oneOf")):
        return example(branches[0], text, depth + 1)
    match type_names(schema):
        case ["object", *_]:
            properties = members(schema.get("properties"))
            required = strings(schema.get("required"))
            return {key: example(properties.get(key), text, depth + 1) for key in required}
        case ["array", *_]:
            return [example(schema.get("items"), text, depth + 1)]
        case ["integer" | "number", *_]:
            return schema.get("minimum", 1)
        case ["boolean", *_]:
            return False
    return schema.get("const", text)
