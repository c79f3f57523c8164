"""JSON as it crosses the wire, and ways to read it that trust nothing about its shape."""

import json
from collections.abc import Iterator
from typing import Any, NoReturn

Json = Any
Message = dict[str, Any]

NOT_JSON = object()


def encode(value: Json) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    # A lone surrogate, taken from a server's own reply, becomes its JSON escape again.
    return text.encode(errors="backslashreplace")


def show(value: Json) -> str:
    return encode(value).decode()


def as_text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def decode(data: bytes | str) -> Json:
    """Return the value, or NOT_JSON. Bad UTF-8 is let through, since it has a check of its own."""
    text = data if isinstance(data, str) else data.decode(errors="replace")
    try:
        return json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        return NOT_JSON


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def dig(value: Json, *path: str) -> Json:
    """Return what lies at a path of keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def members(value: Json) -> Message:
    return value if isinstance(value, dict) else {}


def elements(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def objects(value: Json) -> list[Message]:
    return [item for item in elements(value) if isinstance(item, dict)]


def strings(value: Json) -> list[str]:
    return [item for item in elements(value) if isinstance(item, str)]


def same(one: Json, other: Json) -> bool:
    """Compare as JSON does: true is not 1, though 1.0 is."""
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def is_response(message: Message) -> bool:
    return "method" not in message


def is_request(message: Message) -> bool:
    return "method" in message and "id" in message


def is_notification(message: Message) -> bool:
    return "method" in message and "id" not in message


def is_anonymous_error(message: Message) -> bool:
    return is_response(message) and "error" in message and message.get("id") is None


def notification(method: str, params: Json = None) -> Message:
    return {"jsonrpc": "2.0", "method": method} | ({} if params is None else {"params": params})


def repeated(values: list[Json]) -> Iterator[Json]:
    seen = set()
    for value in values:
        if (key := show(value)) in seen:
            yield value
        seen.add(key)
