"""What the operator chooses about OAuth."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from mms.auth.oauth.urls import as_issuer
from mms.errors import UsageError
from mms.store.paths import expand_path

PASSWORD_CHARACTERS = 8


@dataclass(frozen=True)
class OAuthSettings:
    user: str
    password: str = field(repr=False)
    store: Path
    issuer: str  # when empty, it is taken from each request
    replay_grace: float  # in seconds
    endpoint: str = "/mcp"  # the path at which MCP is served
    space: str = ""  # the memory's name, if it has one
    read_only: bool = False
    client_documents: bool = False

    def __post_init__(self) -> None:
        if len(self.password) < PASSWORD_CHARACTERS:
            raise UsageError(
                f"OAUTH_PASS (--oauth-pass) needs at least {PASSWORD_CHARACTERS} characters, since"
                " anyone can try passwords at the login page. `openssl rand -base64 18` makes one."
                " After a change, each connector signs in again."
            )
        if not self.issuer:
            return
        issuer = as_issuer(self.issuer)
        if issuer is None:
            raise UsageError(
                "--oauth-issuer must be an https URL such as https://memory.example.com (or http"
                " on a loopback host), in ASCII, with no user, query or fragment"
            )
        endpoint = self.endpoint.rstrip("/")
        if endpoint and urlsplit(issuer).path.endswith(endpoint):
            raise UsageError(
                f"--oauth-issuer is the server's address without {endpoint}. Use"
                f" {issuer.removesuffix(endpoint)}, and give clients {issuer}"
            )
        object.__setattr__(self, "issuer", issuer)


def store_for(memory: Path, named: str | None = None) -> Path:
    """Where a memory's logins are, given what --oauth-store says."""
    store = expand_path(named) if named else memory.with_suffix(".oauth.db")
    if store.resolve() == memory.resolve():
        raise UsageError("--oauth-store must not be the memory's own file.")
    return store
