"""Tools' arguments. Each tool declares a TypedDict, from which come its validator and its schema.

    class Arguments(TypedDict):
        name: Annotated[Name, "A description for the model"]
        tags: NotRequired[Tags]

Validation is looser than the published schemas, because real clients stray from them.
"""

import re
from collections.abc import Callable, Mapping
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    TypedDict,
    get_args,
    get_origin,
    is_typeddict,
)

from pydantic_core import core_schema, from_json

from mms import limits
from mms.api.schemas import BOOLEAN, Field, Shape, record
from mms.graph.names import normalise

# Marks for an argument that a call may leave out
EXPECTED = object()  # the schema requires it all the same, so that models send it
UNLISTED = object()  # the schema leaves it out, but models are known to send it

# What models send for "nothing" when they must fill every field, or stringify their arguments.
_FILLERS = ("null", "undefined")


def fields(declared: Any, *, published: bool = False) -> dict[str, Field]:
    """Those of a TypedDict, the required ones first."""
    found = {}
    for key, annotation in declared.__annotations__.items():
        required = get_origin(annotation) is not NotRequired
        annotation = annotation if required else get_args(annotation)[0]
        notes = getattr(annotation, "__metadata__", ())
        description = next((note for note in notes if isinstance(note, str)), None)
        if not (published and UNLISTED in notes):
            shape = _shape(annotation, published)
            found[key] = Field(shape, description, required, asked_for=EXPECTED in notes)
    return dict(sorted(found.items(), key=lambda it: not (it[1].required or it[1].asked_for)))


def item_keys(declared: Any) -> dict[str, list[str]]:
    """For each argument that is a list of objects, the keys of those."""
    found = {}
    for key, annotation in declared.__annotations__.items():
        while (inner := get_args(annotation)) and not is_typeddict(annotation):
            annotation = inner[0]
        if is_typeddict(annotation):
            found[key] = list(annotation.__annotations__)
    return found


def lenient_record(known: Mapping[str, Field]) -> Shape:
    """An object in which null, "" and the like stand for an argument that was left out."""
    optional = {key for key, field in known.items() if not (field.required or field.asked_for)}

    def drop_unset(given: Mapping[str, Any]) -> dict[str, Any]:
        return {
            key: value
            for key, value in given.items()
            if value is not None and value != "" and not (value in _FILLERS and key in optional)
        }

    return core_schema.no_info_before_validator_function(drop_unset, record(known))


def _shape(annotation: Any, published: bool) -> Shape:
    for note in getattr(annotation, "__metadata__", ()):
        if isinstance(note, dict):
            return note
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _shape(inner[0], published)
    if origin is Literal:
        return core_schema.literal_schema(list(inner))
    if origin is list and is_typeddict(inner[0]):
        return _items(fields(inner[0], published=published))
    if origin is list:
        return _lenient_list(_shape(inner[0], published), _read_texts)
    return {bool: BOOLEAN}[annotation]


def _items(known: Mapping[str, Field]) -> Shape:
    """A list of objects. An unknown key is an error, so that no fact is lost under a wrong one."""
    keys = ", ".join(known)

    def read_item(item: Any) -> Any:
        if isinstance(item, str):
            item = _parsed(item)
        if not isinstance(item, dict):
            raise ValueError(f"must be an object with the keys {keys}")
        # Records copied from a memory file carry "type".
        if unknown := [key for key in item if key not in known and key != "type"]:
            raise ValueError(f"has the unknown key {unknown[0][:50]!r}; the keys are {keys}")
        return item

    item = core_schema.no_info_before_validator_function(read_item, lenient_record(known))
    return _lenient_list(item, _read_objects)


def text(check: Callable[[str], Any] = str, max_length: int | None = None) -> Shape:
    # min_length=0 makes the validator refuse half a surrogate pair, which UTF-8 cannot hold.
    string = core_schema.str_schema(min_length=0, max_length=max_length)
    return core_schema.no_info_after_validator_function(
        check, core_schema.no_info_before_validator_function(_digits_as_text, string)
    )


def whole_number(minimum: int = 0) -> Shape:
    number = core_schema.int_schema(ge=minimum, lt=1 << 62)
    return core_schema.no_info_before_validator_function(_not_boolean, number)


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


def _read_tags(value: Any) -> Any:
    """Tags sent as one string are a list with commas."""
    found = _read_texts(value)
    if isinstance(value, str) and found == [value]:
        found = re.split("[,，、]", value)
    return [tag for tag in found if not (isinstance(tag, str) and not tag.strip())]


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


_NAME = text(_name, limits.NAME_CHARACTERS)

Name = Annotated[str, _NAME]
Content = Annotated[str, text(_not_blank, limits.OBSERVATION_CHARACTERS)]
Text = Annotated[str, text(max_length=limits.OBSERVATION_CHARACTERS)]  # which may be blank
# What is only looked up has no limit of its own: an imported file may have held something longer.
KnownName = Annotated[str, text(normalise)]
KnownContent = Annotated[str, text()]
Tags = Annotated[list[str], _lenient_list(_NAME, _read_tags)]
Count = Annotated[int, whole_number()]
ChangeId = Annotated[int, whole_number(1)]
Cursor = Annotated[str, text(max_length=2_000)]
Moment = Annotated[str, text(str.strip, 100)]  # for the functions in `mms.api.times` to read


class Meta(TypedDict):
    source: NotRequired[Text]
    confidence: NotRequired[Annotated[float, core_schema.float_schema(ge=0, le=1)]]
    tags: NotRequired[Tags]


class Validity(TypedDict):
    validFrom: NotRequired[Moment]
    validUntil: NotRequired[Moment]
