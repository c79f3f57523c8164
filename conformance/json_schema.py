"""The part of JSON Schema that tool definitions use.

A keyword that is not known here is taken as satisfied, so nothing valid is ever reported.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from conformance.messages import Json, Message, elements, members, objects, same, show, strings

COMBINATORS = ("allOf", "anyOf", "oneOf")
HOLDS_A_SCHEMA = ("items", "additionalProperties", "contains", "not", "if", "then", "else")
HOLDS_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
MAX_DEPTH = 64

TYPES: dict[str, Callable[[Json], bool]] = {
    "null": lambda value: value is None,
    "boolean": lambda value: isinstance(value, bool),
    "string": lambda value: isinstance(value, str),
    "array": lambda value: isinstance(value, list),
    "object": lambda value: isinstance(value, dict),
    "number": lambda value: type(value) in (int, float),
    "integer": lambda value: type(value) is int or (type(value) is float and value.is_integer()),
}
KEYWORD_TYPES = {
    **dict.fromkeys(HOLDS_NAMED_SCHEMAS, "object"),
    **dict.fromkeys((*COMBINATORS, "prefixItems", "required", "enum"), "array"),
    **dict.fromkeys(("minItems", "maxItems", "minLength", "maxLength"), "integer"),
    **dict.fromkeys(("minimum", "maximum", "multipleOf"), "number"),
    **dict.fromkeys(("title", "description", "pattern", "format", "$ref", "$schema"), "string"),
}
BOUNDS: dict[str, tuple[str, Callable[[Any], Any], Callable[[Any, Any], Any]]] = {
    "minimum": ("number", operator.pos, operator.ge),
    "maximum": ("number", operator.pos, operator.le),
    "minLength": ("string", len, operator.ge),
    "maxLength": ("string", len, operator.le),
    "minItems": ("array", len, operator.ge),
    "maxItems": ("array", len, operator.le),
}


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


def defects(root: Json) -> Iterator[str]:
    """Say what keeps a schema from being valid in any dialect."""
    has_inner_bases = any("$id" in schema for path, schema in walk(root) if path != "#")
    for path, schema in walk(root):
        for name in type_names(schema):
            if not isinstance(name, str) or name not in TYPES:
                yield f"{path}: {show(name)} is not a type"
        for keyword, kind in KEYWORD_TYPES.items():
            if keyword in schema and not TYPES[kind](schema[keyword]):
                yield f"{path}: {keyword} is {show(schema[keyword])}, not of type {kind}"
        if strings(schema.get("required")) != elements(schema.get("required")):
            yield f"{path}: required holds something other than names"
        for step, child in _children(schema):
            if not isinstance(child, dict | bool):
                yield f"{path}/{step}: {show(child)} is not a schema"
        pointer = str(schema.get("$ref"))
        if pointer.startswith("#/") and not has_inner_bases and _follow(pointer, root) is None:
            yield f"{path}: {pointer} leads nowhere"


def _follow(pointer: Json, root: Json) -> Json:
    if not isinstance(pointer, str) or pointer.split("/")[0] != "#":
        return None
    for step in unquote(pointer).split("/")[1:]:
        children = {str(i): item for i, item in enumerate(elements(root))} or members(root)
        root = children.get(step.replace("~1", "/").replace("~0", "~"))
    return root


def violations(value: Json, root: Json) -> Iterator[str]:
    """Say where a value does not conform to a schema."""
    return _violations(value, root, root, "$", frozenset())


def _violations(
    value: Json, schema: Json, root: Json, path: str, followed: frozenset[str]
) -> Iterator[str]:
    if schema is False:
        yield f"{path} is not allowed"
    if not isinstance(schema, dict) or path.count(".") > MAX_DEPTH:
        return
    yield from (f"{path} {complaint}" for complaint in _complaints(value, schema))
    if isinstance(pointer := schema.get("$ref"), str) and pointer not in followed:
        yield from _violations(value, _follow(pointer, root), root, path, followed | {pointer})
    for part in elements(schema.get("allOf")):
        yield from _violations(value, part, root, path, followed)
    for keyword in ("anyOf", "oneOf"):
        choices = elements(schema.get(keyword))
        if choices and all(any(_violations(value, c, root, path, followed)) for c in choices):
            yield f"{path} matches nothing in {keyword}"
    for step, member, member_schema in _members(value, schema):
        yield from _violations(member, member_schema, root, f"{path}.{step}", frozenset())


def _complaints(value: Json, schema: Message) -> Iterator[str]:
    names = [name for name in strings(type_names(schema)) if name in TYPES]
    if names and not any(TYPES[name](value) for name in names):
        yield f"is not of type {' or '.join(names)}"
    allowed = [schema["const"]] if "const" in schema else elements(schema.get("enum"))
    if allowed and not any(same(value, choice) for choice in allowed):
        yield f"is not among {show(allowed)}"
    for keyword, (kind, measure, holds) in BOUNDS.items():
        bound = schema.get(keyword)
        if TYPES[kind](value) and TYPES["number"](bound) and not holds(measure(value), bound):
            yield f"breaks {keyword} {bound}"
    if isinstance(value, dict):
        yield from (f"lacks {key}" for key in strings(schema.get("required")) if key not in value)


def _members(value: Json, schema: Message) -> Iterator[tuple[object, Json, Json]]:
    others = None if "patternProperties" in schema else schema.get("additionalProperties")
    for key, member in members(value).items():
        yield key, member, members(schema.get("properties")).get(key, others)
    leading = elements(schema.get("prefixItems"))
    for index, item in enumerate(elements(value)):
        yield index, item, leading[index] if index < len(leading) else schema.get("items")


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
