"""What the operator chooses about OAuth."""

from dataclasses import dataclass, field
from pathlib import Path

from mms.auth.oauth.urls import as_issuer
from mms.errors import UsageError


@dataclass(frozen=True)
class OAuthSettings:
    user: str
    password: str = field(repr=False)
    store: Path
    issuer: str  # when empty, it is taken from each request
    replay_grace: float  # in seconds

    def __post_init__(self) -> None:
        if not self.issuer:
            return
        issuer = as_issuer(self.issuer)
        if issuer is None:
            raise UsageError(
                "--oauth-issuer must be an https URL such as https://memory.example.com (or http"
                " on a loopback host), in ASCII, with no user, query or fragment"
            )
        object.__setattr__(self, "issuer", issuer)


def default_store(memory_file: Path) -> Path:
    return memory_file.with_suffix(".oauth.db")
