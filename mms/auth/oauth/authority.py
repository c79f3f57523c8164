"""Authlib's authorization server, set up for the length of one transaction."""

import secrets
from typing import Any
from urllib.parse import urlencode

from authlib.oauth2.rfc6749 import (
    AuthorizationResponse,
    InvalidClientError,
    JsonRequest,
    OAuth2Error,
    OAuth2Request,
    RedirectResponse,
)
from authlib.oauth2.rfc6750 import BearerTokenGenerator
from authlib.oauth2.rfc9207 import IssuerParameter

from mms.auth.oauth.grants import (
    CodeGrant,
    GrantServer,
    RequiredS256,
    Revocation,
    RotatingRefreshGrant,
)
from mms.auth.oauth.messages import FormRequest, Reply
from mms.auth.oauth.models import Client
from mms.auth.oauth.records import ACCESS_LIFETIME, Records
from mms.auth.oauth.registration import Registration


class Authority(GrantServer):
    """Refusals are returned, not raised, so the transaction still commits what they revoked."""

    # Otherwise a bad request would be shown the login form, with its error put off until after.
    defer_anonymous_errors = False

    def __init__(self, records: Records, endpoint: str, replay_grace: int) -> None:
        super().__init__(records, endpoint, replay_grace)
        tokens = BearerTokenGenerator[Client, Any](_new_token, _new_token, ACCESS_LIFETIME // 1000)
        self.register_token_generator("default", tokens)
        self.register_grant(CodeGrant, [RequiredS256()])
        self.register_grant(RotatingRefreshGrant)
        self.register_endpoint(Registration(records))
        self.register_endpoint(Revocation(records))
        self.register_extension(_Issuer(records.issuer))

    def get_token_grant(self, request: OAuth2Request) -> Any:
        self.check_resources(request)
        request.ignore("scope")  # a family keeps the scope that it began with
        return super().get_token_grant(request)

    def query_client(self, client_id: str) -> Client | None:
        return self.records.client(client_id)

    def save_token(self, token: dict[str, Any], request: OAuth2Request) -> None:
        self.records.add_access_token(token["access_token"], request.user)

    def create_oauth2_request(self, request: FormRequest) -> FormRequest:
        return request

    def create_json_request(self, request: JsonRequest) -> JsonRequest:
        return request

    def encode_authorization_response(self, response: AuthorizationResponse) -> RedirectResponse:
        """Append to the client's URI as it is: Authlib would turn app:///x into app:/x."""
        separator = "&" if "?" in response.redirect_uri else "?"
        return RedirectResponse(response.redirect_uri + separator + urlencode(response.params))

    def handle_response(
        self, status: int | None, body: dict[str, Any] | str | None, headers: list[tuple[str, str]]
    ) -> Reply:
        assert status is not None
        assert body is not None
        return Reply(status, body, [pair for pair in headers if pair[0] != "Content-Type"])

    def handle_error_response(self, request: Any, error: OAuth2Error) -> Reply:
        if isinstance(error, InvalidClientError):
            error.status_code = 401  # Claude's cue to register again
        return super().handle_error_response(request, error)

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Nothing listens, and the default raises."""


class _Issuer(IssuerParameter):
    def __init__(self, issuer: str) -> None:
        self._issuer = issuer

    def get_issuer(self) -> str:
        return self._issuer


def _new_token(**_: object) -> str:
    return secrets.token_urlsafe(32)
