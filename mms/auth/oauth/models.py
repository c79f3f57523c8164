"""The store's rows, with the answers that Authlib asks of them."""

import hmac
from dataclasses import dataclass
from typing import NamedTuple

from authlib.oauth2.rfc6749 import AuthorizationCodeMixin, ClientMixin, TokenMixin

from mms.auth.bearer import digest
from mms.auth.oauth.urls import redirect_matches

AUTH_METHODS = ["none", "client_secret_post", "client_secret_basic"]
GRANT_TYPES = ["authorization_code", "refresh_token"]
FULL_ACCESS = "mcp"
OFFLINE_ACCESS = "offline_access"


@dataclass(frozen=True)
class Client(ClientMixin):
    id: str
    name: str
    redirect_uris: list[str]
    secret_hash: bytes | None

    def get_client_id(self) -> str:
        return self.id

    def get_default_redirect_uri(self) -> str | None:
        return self.redirect_uris[0] if len(self.redirect_uris) == 1 else None

    def get_allowed_scope(self, scope: str | None) -> str:
        """Clients ask for all sorts of scopes, so none is an error. The owner chooses rights."""
        is_offline = OFFLINE_ACCESS in (scope or "").split()
        return f"{FULL_ACCESS} {OFFLINE_ACCESS}" if is_offline else FULL_ACCESS

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return any(redirect_matches(redirect_uri, known) for known in self.redirect_uris)

    def check_client_secret(self, client_secret: str) -> bool:
        return hmac.compare_digest(digest(client_secret), self.secret_hash or b"")

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        """A secret may come by either route, whichever the client registered."""
        return (method == "none") == (self.secret_hash is None)

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in GRANT_TYPES


class Family(NamedTuple):
    """One login. It is what Authlib is given as the user, since there is only one of those."""

    id: int
    client_id: str
    scope: str
    name: str
    callback: str  # the redirect URI that its code went to
    read_only: bool
    last_used_at: int | None


class Approval(NamedTuple):
    """What the owner agreed to on the login page."""

    request: bytes  # FormRequest.identity
    redirect_uri: str
    read_only: bool


@dataclass(frozen=True)
class Code(AuthorizationCodeMixin):
    family: Family
    redirect_uri: str | None
    code_challenge: str
    is_used: bool
    code_challenge_method = "S256"

    def get_redirect_uri(self) -> str | None:
        return self.redirect_uri

    def get_scope(self) -> str:
        return self.family.scope


@dataclass(frozen=True)
class Token(TokenMixin):
    family: Family

    def check_client(self, client: Client) -> bool:
        return client.id == self.family.client_id

    def get_scope(self) -> str:
        return self.family.scope


@dataclass(frozen=True)
class RefreshToken(Token):
    is_head: bool
    is_past_grace: bool
    salt: bytes | None
