"""The shapes of arguments and results, from which come both validation and the JSON Schemas.

They are pydantic's core schemas. Its models would make the same thing, but importing them adds
half as much again to the time that mms takes to start.

Validation is looser than the published schemas, because real clients stray from them.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pydantic_core import CoreSchema, core_schema, from_json

from mms import limits
from mms.graph.names import normalise

Shape = CoreSchema


class Field(NamedTuple):
    shape: Shape
    description: str | None = None
    required: bool = True
    asked_for: bool = False  # listed as required all the same, so that models send it


Fields = Mapping[str, Field | Shape]


def optional(shape: Shape, description: str | None = None) -> Field:
    return Field(shape, description, required=False)


def expected(shape: Shape, description: str | None = None) -> Field:
    """An argument that the schema requires, though a call may leave it out."""
    return Field(shape, description, required=False, asked_for=True)


# Results, which mms itself makes

STRING = core_schema.str_schema()
INTEGER = core_schema.int_schema()
NUMBER = core_schema.float_schema()
BOOLEAN = core_schema.bool_schema()


def list_of(item: Shape) -> Shape:
    return core_schema.list_schema(item)


def map_of(value: Shape) -> Shape:
    return core_schema.dict_schema(STRING, value)


def record(fields: Fields) -> Shape:
    built = {}
    listed = []
    for key, given in fields.items():
        shape, description, required, asked_for = (
            given if isinstance(given, Field) else Field(given)
        )
        notes = {"pydantic_js_updates": {"description": description}} if description else None
        built[key] = core_schema.typed_dict_field(shape, required=required, metadata=notes)
        if required or asked_for:
            listed.append(key)
    return core_schema.typed_dict_schema(
        built, metadata={"pydantic_js_updates": {"required": listed}}
    )


STRINGS = list_of(STRING)


# Arguments


def arguments(fields: Fields) -> Shape:
    """A tool's arguments. Extra keys pass unnoticed: a client may slip in private ones."""
    return core_schema.no_info_before_validator_function(_drop_unset, record(fields))


def items(fields: Fields) -> Shape:
    """A list of objects. An unknown key is an error, so that no fact is lost under a wrong one."""

    def read_item(item: Any) -> Any:
        if isinstance(item, str):
            item = _parsed(item)
        if not isinstance(item, dict):
            raise ValueError(f"must be an object with the keys {', '.join(fields)}")
        # Records copied from a memory file carry "type".
        if unknown := [key for key in item if key not in fields and key != "type"]:
            raise ValueError(
                f"has the unknown key {unknown[0][:50]!r}; the keys are {', '.join(fields)}"
            )
        return _drop_unset(item)

    item = core_schema.no_info_before_validator_function(read_item, record(fields))
    return _lenient_list(item, _read_objects)


def texts(item: Shape) -> Shape:
    return _lenient_list(item, _read_texts)


def text(check: Callable[[str], Any] = str, max_length: int | None = None) -> Shape:
    # min_length=0 makes the validator refuse half a surrogate pair, which UTF-8 cannot hold.
    string = core_schema.str_schema(min_length=0, max_length=max_length)
    return core_schema.no_info_after_validator_function(
        check, core_schema.no_info_before_validator_function(_digits_as_text, string)
    )


def whole_number(minimum: int = 0) -> Shape:
    number = core_schema.int_schema(ge=minimum, lt=1 << 62)
    return core_schema.no_info_before_validator_function(_not_boolean, number)


def choice(*values: str) -> Shape:
    return core_schema.literal_schema(list(values))


def _lenient_list(item: Shape, read: Callable[[Any], Any]) -> Shape:
    def read_bounded(value: Any) -> Any:
        found = read(value)
        if len(found) > limits.ITEMS_PER_CALL:
            raise ValueError(f"has more than {limits.ITEMS_PER_CALL:,} items; send them in parts")
        return found

    strict = core_schema.list_schema(item, fail_fast=True)
    return core_schema.no_info_before_validator_function(read_bounded, strict)


def _read_objects(value: Any) -> Any:
    if isinstance(value, str):
        value = _parsed(value)
    if not isinstance(value, list | dict):
        raise ValueError("must be a list of objects")
    return value if isinstance(value, list) else [value]


def _read_texts(value: Any) -> Any:
    if isinstance(value, str):
        parsed = _parsed(value)
        if isinstance(parsed, list) and all(isinstance(item, str) for item in parsed):
            return parsed
    return value if isinstance(value, list) else [value]


def _parsed(value: str) -> Any:
    try:
        return from_json(value)
    except (ValueError, TypeError):
        return value


def _drop_unset(given: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if value is not None and value != ""}


def _digits_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _not_blank(value: str) -> str:
    if not value or value.isspace():
        raise ValueError("must not be blank")
    return value


def _name(value: str) -> str:
    return _not_blank(normalise(value))


NAME = text(_name, limits.NAME_CHARACTERS)
CONTENT = text(_not_blank, limits.OBSERVATION_CHARACTERS)
# What is only looked up has no limit of its own: an imported file may have held something longer.
KNOWN_NAME = text(normalise)
KNOWN_CONTENT = text()
META: dict[str, Field] = {
    "source": optional(text(max_length=limits.OBSERVATION_CHARACTERS)),
    "confidence": optional(core_schema.float_schema(ge=0, le=1)),
    "tags": optional(texts(NAME)),
}
