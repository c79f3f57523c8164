"""Open registration: anyone may become a client, and gets nothing until the owner signs in."""

import unicodedata
from typing import Any

from authlib.oauth2.rfc6749 import JsonRequest
from authlib.oauth2.rfc7591 import ClientRegistrationEndpoint, InvalidRedirectURIError

from mms.auth.bearer import digest
from mms.auth.oauth.models import AUTH_METHODS, GRANT_TYPES, Client
from mms.auth.oauth.records import Records
from mms.auth.oauth.urls import is_allowed_redirect

NAME_CHARACTERS = 100
REDIRECT_URIS = 10
# Controls, direction marks and other invisibles, lone surrogates, and line breaks.
_HIDDEN_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")


class Registration(ClientRegistrationEndpoint[Client]):
    def __init__(self, records: Records) -> None:
        super().__init__()
        self._records = records

    def authenticate_token(self, request: JsonRequest) -> bool:
        return True

    def extract_client_metadata(self, request: JsonRequest) -> dict[str, Any]:
        """What is granted. Authlib's own checks would refuse real clients for asking for more."""
        asked = request.payload.data
        method = asked.get("token_endpoint_auth_method")
        granted = {
            "redirect_uris": checked_redirect_uris(asked.get("redirect_uris")),
            "token_endpoint_auth_method": method if method in AUTH_METHODS else "none",
            "grant_types": GRANT_TYPES,
            "response_types": ["code"],
        }
        if name := visible_name(asked.get("client_name")):
            granted["client_name"] = name
        return granted

    def save_client(
        self, client_info: dict[str, Any], client_metadata: dict[str, Any], request: JsonRequest
    ) -> Client:
        secret = client_info.get("client_secret")
        client = Client(
            client_info["client_id"],
            client_metadata.get("client_name", ""),
            client_metadata["redirect_uris"],
            digest(secret) if secret else None,
        )
        self._records.add_client(client)
        return client


def checked_redirect_uris(asked: object) -> list[str]:
    if not isinstance(asked, list) or not 1 <= len(asked) <= REDIRECT_URIS:
        raise InvalidRedirectURIError(f"redirect_uris must list 1 to {REDIRECT_URIS} URIs.")
    for number, uri in enumerate(asked, 1):
        if not isinstance(uri, str) or not is_allowed_redirect(uri):
            raise InvalidRedirectURIError(
                f"Redirect URI {number} must use https, http on a loopback host, or an app's own"
                " scheme, in at most 2,000 ASCII characters with no user or fragment."
            )
    return asked


def visible_name(asked: object) -> str:
    if not isinstance(asked, str):
        return ""
    visible = "".join(c for c in asked if unicodedata.category(c) not in _HIDDEN_CATEGORIES)
    return visible.strip()[:NAME_CHARACTERS]
