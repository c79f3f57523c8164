"""The shapes of results, from which come their JSON Schemas. `arguments` builds on these.

They are pydantic's core schemas. Its models would make the same thing, but importing them adds
half as much again to the time that mms takes to start.
"""

from collections.abc import Mapping
from typing import NamedTuple

from pydantic_core import CoreSchema, core_schema

Shape = CoreSchema


class Field(NamedTuple):
    shape: Shape
    description: str | None = None
    required: bool = True
    asked_for: bool = False  # listed as required all the same, so that models send it


Fields = Mapping[str, Field | Shape]


def optional(shape: Shape, description: str | None = None) -> Field:
    return Field(shape, description, required=False)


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
