"""OAuth's requests and replies, in the shapes that Authlib takes and that we send."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from authlib.oauth2.rfc6749 import InvalidRequestError, JsonPayload, JsonRequest, OAuth2Request
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload

from mms.auth.bearer import digest

BODY_BYTES = 16 * 1024
QUERY_BYTES = 8 * 1024
_IDENTIFYING = ("client_id", "code_challenge", "state")


class Reply(NamedTuple):
    status: int
    content: dict[str, Any] | str  # JSON, or a page
    headers: Sequence[tuple[str, str]] = ()

    def with_headers(self, *headers: tuple[str, str]) -> "Reply":
        return self._replace(headers=[*self.headers, *headers])


class FormRequest(OAuth2Request):
    """Parameters from a query or a form. Raises InvalidRequestError if they are malformed."""

    def __init__(self, issuer: str, encoded: bytes, authorization: str | None = None) -> None:
        # Authlib refuses plain http, which is what a proxy that ends TLS passes on. So it is
        # shown the issuer rather than the URL that was asked for.
        super().__init__("POST", issuer, headers={"Authorization": authorization or ""})
        try:
            pairs = parse_qsl(encoded.decode(), errors="strict")
        except ValueError:
            raise InvalidRequestError("The parameters are not UTF-8.") from None
        self.resources = [value for name, value in pairs if name == "resource"]
        self._parameters = _without_repeats(pair for pair in pairs if pair[0] != "resource")
        self.payload = BasicOAuth2Payload(self._parameters)

    @property
    def form(self) -> Mapping[str, str]:
        return self._parameters

    @property
    def identity(self) -> bytes:
        """Of a request to /authorize. A client picks a new challenge and state for each."""
        return digest(json.dumps([self.form.get(name) for name in _IDENTIFYING]))

    def ignore(self, name: str) -> None:
        self._parameters.pop(name, None)


class _JsonObject(JsonPayload):
    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data

    @property
    def data(self) -> dict[str, Any]:
        return self._data


def json_request(issuer: str, body: bytes) -> JsonRequest:
    try:
        data = json.loads(body.decode(), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise InvalidRequestError("The body must be a JSON object in UTF-8.")
    request = JsonRequest("POST", issuer)
    request.payload = _JsonObject(data)
    return request


def _without_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for name, value in pairs:
        if name in found:
            raise InvalidRequestError("A parameter is repeated.")
        found[name] = value
    return found
