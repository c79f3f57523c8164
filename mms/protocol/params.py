"""Reading a request's params. What does not fit is refused with -32602."""

from collections.abc import Mapping
from typing import Any

from mms.protocol import revisions
from mms.protocol.jsonrpc import INVALID_PARAMS, RpcError
from mms.wording import without_surrogates

Params = Mapping[str, Any]

_QUOTED_CHARACTERS = 100


def invalid(message: str) -> RpcError:
    return RpcError(INVALID_PARAMS, message)


def shorten(text: str) -> str:
    return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…"


def as_text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise invalid(f'"{shorten(name)}" must be a string.')
    try:
        value.encode()
    except UnicodeEncodeError:
        raise invalid(f'"{shorten(name)}" holds half of a surrogate pair.') from None
    return value


def text(params: Params, name: str) -> str:
    return as_text(params.get(name), name)


def mapping(params: Params, name: str) -> Params:
    """An object that may be left out."""
    value = params.get(name)
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise invalid(f'"{name}" must be an object.')
    return value


def envelope(params: Params) -> Params:
    """The `_meta` of a modern request."""
    meta = mapping(params, "_meta")
    for key, kind in (revisions.VERSION_KEY, str), (revisions.CAPABILITIES_KEY, dict):
        if not isinstance(meta.get(key), kind):
            raise invalid(f'"_meta" must have "{key}".')
    return meta


def client_name(info: object) -> str | None:
    """What a client calls itself. It only labels history, so nothing is refused."""
    name = info.get("name") if isinstance(info, dict) else None
    if not isinstance(name, str):
        return None
    return without_surrogates(shorten(name)) or None
