"""The two grants and revocation, as Authlib's classes over our records."""

import base64
import hmac
import logging
import secrets
from typing import Any
from urllib.parse import quote

from authlib.oauth2.rfc6749 import (
    AuthorizationCodeGrant,
    AuthorizationServer,
    InvalidGrantError,
    OAuth2Error,
    OAuth2Request,
    RefreshTokenGrant,
)
from authlib.oauth2.rfc7009 import RevocationEndpoint
from authlib.oauth2.rfc7636 import CodeChallenge, create_s256_code_challenge

from mms.auth.oauth.messages import Reply
from mms.auth.oauth.models import AUTH_METHODS, Client, Code, Family, RefreshToken, Token
from mms.auth.oauth.records import Records
from mms.auth.oauth.urls import names_this_server

log = logging.getLogger(__name__)


class InvalidTargetError(OAuth2Error):
    error = "invalid_target"


class GrantServer(AuthorizationServer[Client, Any, Reply]):
    """What a grant finds as `self.server`. `replay_grace` is in milliseconds."""

    def __init__(self, records: Records, endpoint: str, replay_grace: int) -> None:
        super().__init__()
        self.records = records
        self.endpoint = endpoint
        self.replay_grace = replay_grace

    def check_resources(self, request: OAuth2Request) -> None:
        issuer = self.records.issuer
        if not all(names_this_server(url, issuer, self.endpoint) for url in request.resources):
            raise InvalidTargetError(
                f"The app was given another URL than this server's, {issuer}{quote(self.endpoint)}."
                " Give it that one, or correct --oauth-issuer."
            )


class RequiredS256(CodeChallenge):
    """Authlib's own would allow `plain`, and excuse clients that have a secret."""

    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]  # noqa: RUF012

    def is_code_challenge_required(self, request: OAuth2Request) -> bool:
        return True


class CodeGrant(AuthorizationCodeGrant[Client, Any, Code]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: GrantServer

    def validate_authorization_request_payload(self, redirect_uri: str) -> None:
        super().validate_authorization_request_payload(redirect_uri)
        self.server.check_resources(self.request)

    def save_authorization_code(self, code: str, request: OAuth2Request) -> None:
        records, asked = self.server.records, request.payload
        family = records.start_family(request.client, self.resolve_scope(asked.scope), request.user)
        records.add_code(code, family, asked.redirect_uri, asked.data["code_challenge"])

    def query_authorization_code(self, code: str, client: Client) -> Code | None:
        found = self._code_of(client, code)
        return found if found and not found.is_used else None

    def revoke_authorization_code_tokens(self, code: str, client: Client) -> None:
        """Without the verifier, anyone who saw a code could sign the owner out."""
        used = self._code_of(client, code)
        verifier = self.request.form.get("code_verifier", "")
        if (
            used
            and verifier.isascii()
            and hmac.compare_digest(create_s256_code_challenge(verifier), used.code_challenge)
        ):
            self.server.records.end_family(used.family)
            log.warning("Signed %r out: its authorization code was used twice.", client.name)

    def authenticate_user(self, authorization_code: Code) -> Family:
        return authorization_code.family

    def save_token(self, token: dict[str, Any]) -> None:
        super().save_token(token)
        self.server.records.add_refresh_token(token["refresh_token"], self.request.user)

    def delete_authorization_code(self, authorization_code: Code) -> None:
        self.server.records.use_code(authorization_code)

    def _code_of(self, client: Client, code: str) -> Code | None:
        found = self.server.records.code(code)
        return found if found and found.family.client_id == client.id else None


class RotatingRefreshGrant(RefreshTokenGrant[Client, Family, RefreshToken]):
    """A family has one live refresh token, its head. Using it retires it in favour of a new one.

    Several processes of one client may each hold a copy, so for a while (the grace) a retired
    token still works, and fetches the current head. After that it is taken for a stolen one.

    Heads are stored only as hashes. So each is derived from the token that it replaced and a salt
    on that token's row: whoever presents a retired token supplies what is needed to work forward
    to the head, while the file alone yields nothing.
    """

    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: GrantServer

    def authenticate_refresh_token(self, refresh_token: str) -> RefreshToken | None:
        found = self.server.records.refresh_token(refresh_token)
        return found if found and not found.is_past_grace else None

    def revoke_refresh_token_tokens(self, refresh_token: str, client: Client) -> None:
        late = self.server.records.refresh_token(refresh_token)
        if late and late.check_client(client):
            self.server.records.end_family(late.family)
            log.warning(
                "Signed %r out: a replaced refresh token came back after its grace. It was stolen,"
                " or kept by an idle process; for those, raise --oauth-refresh-replay-grace.",
                client.name,
            )

    def authenticate_user(self, refresh_token: RefreshToken) -> Family:
        return refresh_token.family

    def issue_token(self, user: Family, refresh_token: RefreshToken) -> dict[str, Any]:
        presented = self.request.form["refresh_token"]
        head = self._rotate(presented, user) if refresh_token.is_head else self._head(presented)
        return super().issue_token(user, refresh_token) | {"refresh_token": head}

    def revoke_old_credential(self, refresh_token: RefreshToken) -> None:
        """A head was retired when its successor was made, and a replay changes nothing."""

    def _rotate(self, head: str, family: Family) -> str:
        salt = secrets.token_bytes(32)
        successor = _successor(head, salt)
        self.server.records.retire_refresh_token(head, salt, self.server.replay_grace)
        self.server.records.add_refresh_token(successor, family)
        return successor

    def _head(self, token: str) -> str:
        while (link := self.server.records.refresh_token(token)) and link.salt:
            token = _successor(token, link.salt)
        if link is None or not link.is_head:
            raise InvalidGrantError()
        return token


def _successor(token: str, salt: bytes) -> str:
    derived = hmac.digest(token.encode(), salt, "sha256")
    return base64.urlsafe_b64encode(derived).decode().rstrip("=")


class Revocation(RevocationEndpoint[Client, Family, Token]):
    def __init__(self, records: Records) -> None:
        super().__init__()
        # A login that is revoked while the password differs must not come back with the old one.
        self._records = records.under_any_password()

    def query_token(self, token_string: str, token_type_hint: str) -> Token | None:
        """Authlib asks for each type in turn."""
        if token_type_hint == "refresh_token":
            return self._records.refresh_token(token_string)
        return self._records.access_token(token_string)

    def revoke_token(self, token: Token, request: OAuth2Request) -> None:
        if isinstance(token, RefreshToken):
            self._records.end_family(token.family)
            log.info("%r signed out.", request.client.name)
        else:
            self._records.remove_access_token(request.form["token"])
