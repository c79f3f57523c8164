"""Messages held against the specification's schema, as `mcp_types` publishes it."""

from collections.abc import Iterator
from typing import Any, get_args

from mcp_types.methods import SERVER_NOTIFICATIONS, SERVER_REQUESTS, SERVER_RESULTS
from pydantic import BaseModel, ValidationError

from .messages import Json, Message, dig, encode, is_request
from .spec import MODERN

# Each of these has a check of its own, so that one omission does not fail every shape.
CHECKED_APART = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


class BadShape(Exception):
    """The message says which field is wrong, and how."""


def parse_result(method: str, revision: str, result: Json) -> BaseModel | None:
    """Return the result as its model, or None if the revision has no such method."""
    shape = SERVER_RESULTS.get((method, revision))
    if shape is None:
        return None
    # The model of a request for input requires no field, so in a union it would match anything.
    wants_input = dig(result, "resultType") == "input_required"
    models = get_args(shape) or (shape,)
    model = next(
        (m for m in models if ("input_requests" in m.model_fields) == wants_input), models[0]
    )
    if revision in MODERN and isinstance(result, dict):
        result = result | CHECKED_APART
    return _parse(model, result)


def parse_unprompted(message: Message, revision: str) -> BaseModel | None:
    """The same for a server's own request or notification."""
    models = SERVER_REQUESTS if is_request(message) else SERVER_NOTIFICATIONS
    model = models.get((str(message["method"]), revision))
    return _parse(model, message) if model else None


def _parse(model: type[BaseModel], value: Json) -> BaseModel:
    try:
        return model.model_validate_json(encode(value), strict=True, by_name=False)
    except ValidationError as error:
        # Of a union's complaints, the deepest comes from the member that was meant.
        problem = max(error.errors(), key=lambda problem: len(problem["loc"]))
        where = ".".join(map(str, problem["loc"])) or "the root"
        raise BadShape(f"a valid {model.__name__} (at {where}: {problem['msg']})") from error


def null_fields(value: object) -> Iterator[str]:
    """Name the optional fields sent as null. The models allow that, but the schema does not."""
    if isinstance(value, list):
        for item in value:
            yield from null_fields(item)
    elif isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            takes_any_json = Any in (field.annotation, *get_args(field.annotation))
            if name in value.model_fields_set and not takes_any_json:
                member = getattr(value, name)
                yield from [field.alias or name] if member is None else null_fields(member)
