"""Everything that the command line and the environment decide."""

from typing import Literal, NamedTuple


class Settings(NamedTuple):
    """Each field is the flag of that name. Paths are as typed, and durations are in seconds."""

    memory: str | None = None
    space: str | None = None
    # The flag or variable that gave `memory` or `space`, spelled as the user would know it.
    memory_named_by: str | None = None
    storage: Literal["sqlite", "jsonl"] | None = None
    auto_migrate: bool = True
    read_only: bool = False
    semantic: bool = False
    semantic_model: str | None = None
    history_days: int = 90
    max_reply_bytes: int = 40_000
    log_level: str = "info"

    migrate: str | None = None
    migrate_to: str | None = None
    dry_run: bool = False
    force: bool = False

    transport: str = "stdio"
    host: str = "127.0.0.1"
    port: int = 8080
    http_endpoint: str = "/mcp"
    http_heartbeat: float = 30.0
    http_stateless: bool = False
    # None leaves the choice to the server, since it depends on whether there is authentication.
    cors_origin: tuple[str, ...] | None = None
    allowed_host: tuple[str, ...] = ()
    allow_unauthenticated: bool = False

    url: str | None = None
    allow_http: bool = False

    auth_bearer: str | None = None
    oauth_user: str | None = None
    oauth_pass: str | None = None
    oauth_issuer: str | None = None
    oauth_store: str | None = None
    oauth_refresh_replay_grace: float = 4500.0
    oauth_client_documents: bool = False

    json: bool = False
    limit: int | None = None
    type: str | None = None
    tag: tuple[str, ...] = ()
    since: str | None = None
    format: str = "jsonl"
    output: str | None = None
    yes: bool = False
    repair: bool = False
    write: bool = False
    browser: bool = True

    help: bool = False
    version: bool = False

    def __repr__(self) -> str:
        return "Settings(...)"  # The fields include a token and a password.
