"""JSON-RPC 2.0 as MCP restricts it: bytes to messages and back, with no I/O."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn, TypeGuard

from mms import limits
from mms.protocol import revisions

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022

Id = int | str
# How much of each end of a message `salvage_id` looks at.
EDGE_BYTES = 256


class RpcError(Exception):
    """A failure to be sent as a JSON-RPC error. `id` is set when there is no Request to hold it."""

    def __init__(self, code: int, message: str, data: object = None, id: Id | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data
        self.id = id


class Request(NamedTuple):
    """A request or, with no id, a notification."""

    id: Id | None
    method: str
    params: Mapping[str, Any]


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


_decode = json.JSONDecoder(parse_constant=_refuse_constant).decode
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def parse(data: bytes) -> Any:
    """The JSON value in a message. A lone surrogate is kept, for its recipient to refuse."""
    try:
        value = _decode(data.decode().removeprefix("\ufeff"))
    except ValueError as error:
        raise RpcError(PARSE_ERROR, f"The message is not JSON in UTF-8: {error}") from None
    except RecursionError:
        raise _too_deep(salvage_id(data)) from None
    if data.count(b"{") + data.count(b"[") > limits.JSON_DEPTH and _is_too_deep(value):
        id = value.get("id") if isinstance(value, dict) else None
        raise _too_deep(id if is_id(id) else None)
    return value


def _is_too_deep(value: object) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.JSON_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
    return bool(level)


def _too_deep(id: Id | None) -> RpcError:
    message = f"The message is nested deeper than the limit of {limits.JSON_DEPTH} levels."
    return RpcError(INVALID_REQUEST, message, id=id)


def too_large(edges: bytes) -> RpcError:
    message = f"The message is larger than the limit of {limits.MESSAGE_BYTES:,} bytes."
    return RpcError(INVALID_REQUEST, message, id=salvage_id(edges))


def salvage_id(data: bytes) -> Id | None:
    """The id of a message too large or deep to parse, so that its sender is not left waiting.

    Clients put it before or after `params`, with only short strings between it and the edge.
    """
    other = rb'\s*"\w+"\s*:\s*"[\w./]*"\s*'
    id = rb'\s*"id"\s*:\s*(0|-?[1-9]\d*|"[ !#-\[\]-~]*")\s*'
    found = re.match(rb"\s*\{(?:%b,)*%b," % (other, id), data[:EDGE_BYTES]) or re.search(
        rb",%b(?:,%b)*\}\s*\Z" % (id, other), data[-EDGE_BYTES:]
    )
    return json.loads(found[1]) if found else None


def is_id(value: object) -> TypeGuard[Id]:
    return type(value) is int or type(value) is str


def interpret(value: object) -> Request | None:
    """The message in a JSON value. None is one that asks nothing of us, such as a response."""
    if not isinstance(value, dict):
        raise RpcError(INVALID_REQUEST, "A message must be a JSON object.")
    id = value.get("id")
    if not is_id(id):
        id = None
    if value.get("jsonrpc") != "2.0":
        raise RpcError(INVALID_REQUEST, 'A message must have "jsonrpc": "2.0".', id=id)
    if "method" not in value and ("error" in value or ("result" in value and id is not None)):
        return None
    method, params = value.get("method"), value.get("params")
    if not isinstance(method, str):
        raise RpcError(INVALID_REQUEST, 'A request must have a string "method".', id=id)
    if id is None and "id" in value:
        raise RpcError(INVALID_REQUEST, 'A request\'s "id" must be a string or an integer.')
    if params is None:
        params = {}
    elif not isinstance(params, dict):
        if id is None:
            return None
        code = INVALID_PARAMS if isinstance(params, list) else INVALID_REQUEST
        raise RpcError(code, '"params" must be an object.', id=id)
    return Request(id, method, params)


def encode(value: object) -> bytes:
    """Compact JSON. A lone surrogate becomes `?`, since clients refuse a message that has one."""
    return _encode(value).encode(errors="replace")


def encode_id(id: Id) -> bytes:
    return b"%d" % id if isinstance(id, int) else json.dumps(id).encode()


def members(**fields: object) -> bytes:
    """The inside of a JSON object, to which more can be joined. None is left out."""
    return encode({name: value for name, value in fields.items() if value is not None})[1:-1]


def result(id: Id, body: bytes) -> bytes:
    """A response whose result has the members in `body`."""
    return b'{"jsonrpc":"2.0","id":%b,"result":{%b}}' % (encode_id(id), body)


def failure(id: Id | None, error: RpcError, revision: str) -> bytes:
    if id is not None:
        whose = b'"id":%b,' % encode_id(id)
    else:
        whose = b"" if revision >= revisions.NO_NULL_ID else b'"id":null,'
    body = members(code=error.code, message=str(error), data=error.data)
    return b'{"jsonrpc":"2.0",%b"error":{%b}}' % (whose, body)


def notification(method: str, body: bytes) -> bytes:
    return b'{"jsonrpc":"2.0","method":"%b","params":{%b}}' % (method.encode(), body)


def ping(number: int) -> bytes:
    return b'{"jsonrpc":"2.0","id":"ping-%d","method":"ping"}' % number
