"""The flags and variables that are not one command's own. Each field is the flag of that name.

Paths are as typed, and durations are in seconds.
"""

from typing import Any, Literal

from mms import limits
from mms.cli.arguments import Argument, flag, switch
from mms.cli.values import comma_list, duration, one_of, url_path, whole_number


class WhichMemory:
    memory: str | None = flag(
        "PATH",
        "the memory file (default: memory.db in your data folder)",
        short="m",
        variable="MEMORY_FILE_PATH",
    )
    space: str | None = flag(
        "NAME", "a separate memory in the data folder, such as work", variable="MMS_SPACE"
    )
    storage: Literal["sqlite", "jsonl"] | None = flag(
        "KIND",
        "sqlite or jsonl, instead of going by the name and what exists",
        one_of("sqlite", "jsonl"),
    )
    auto_migrate: bool = switch(
        "keep a JSONL file as the live store; make no database from it", default=True
    )


class Serving:
    transport: str = flag(
        "KIND",
        "stdio, http or sse (default: stdio)",
        one_of("stdio", "http", "sse", **{"streamable-http": "http"}),
        "stdio",
        short="t",
    )
    read_only: bool = switch("offer no tool that writes")
    semantic: bool = switch(
        "also search by meaning, with the semantic extra", variable="MMS_SEMANTIC"
    )
    semantic_model: str | None = flag("MODEL", "the model's name on Hugging Face, or its folder")
    history_days: int | None = flag(
        "DAYS",
        "how long changes can be undone; 0 keeps none (default: as mms config says)",
        whole_number(0, 100_000),
    )
    max_reply_bytes: int = flag(
        "N",
        "the size at which a result is cut into pages (default: 40000)",
        whole_number(1_000, limits.MESSAGE_BYTES),
        40_000,
    )


class Http:
    host: str = flag(
        "ADDRESS",
        "the address to listen on (default: 127.0.0.1)",
        default="127.0.0.1",
        variable="MMS_HOST",
    )
    port: int = flag(
        "PORT", "the port; 0 picks a free one (default: 8080)", whole_number(0, 65_535), 8080, "p"
    )
    http_endpoint: str = flag("PATH", "where -t http answers (default: /mcp)", url_path, "/mcp")
    http_heartbeat: float = flag(
        "TIME", "between pings on a stream; 0 sends none (default: 30s)", duration, 30.0
    )
    http_stateless: bool = switch("keep no sessions")
    # None leaves the choice to the server, since it depends on whether there is authentication.
    cors_origin: tuple[str, ...] | None = flag(
        "LIST", "web origins to answer, comma-separated, or *", comma_list
    )
    allowed_host: tuple[str, ...] = flag(
        "LIST", "host names to answer besides loopback, or *", comma_list, ()
    )
    allow_unauthenticated: bool = switch("listen beyond loopback with no token or login")


class Authentication:
    auth_bearer: str | None = flag("TOKEN", "require this token", variable="MMS_AUTH_BEARER")
    oauth_user: str | None = flag(
        "NAME", "require an OAuth login with this name", variable="OAUTH_USER"
    )
    oauth_pass: str | None = flag("PASSWORD", "the password for that login", variable="OAUTH_PASS")
    oauth_issuer: str | None = flag(
        "URL",
        "the server's public URL (default: taken from each request)",
        lambda url: url.rstrip("/") or None,
        variable="OAUTH_ISSUER",
    )
    oauth_store: str | None = flag(
        "PATH",
        "where logins are kept (default: NAME.oauth.db beside the memory)",
        variable="OAUTH_STORE_PATH",
    )
    oauth_refresh_replay_grace: float = flag(
        "TIME",
        "how long a used refresh token still works (default: 75m)",
        duration,
        4500.0,
        variable="OAUTH_REFRESH_REPLAY_GRACE",
    )
    oauth_client_documents: bool = switch("accept a client whose ID is the URL of its description")


class Remote:
    url: str | None = flag("URL", "use the server at this address, not a file", variable="MMS_URL")
    allow_http: bool = switch(
        "send the token over plain http beyond loopback", variable="MMS_ALLOW_HTTP"
    )


class General:
    log_level: str = flag(
        "LEVEL",
        "debug, info, warning or error (default: info)",
        one_of("debug", "info", "warning", "error", warn="warning"),
        "info",
    )


class Settings(WhichMemory, Serving, Http, Authentication, Remote, General):
    # The flag or variable that gave `memory` or `space`, spelled as the user would know it.
    memory_named_by: str | None = None

    def __init__(self, **chosen: Any) -> None:
        if unknown := chosen.keys() - FLAGS.keys() - {"memory_named_by"}:
            raise TypeError(f"There is no setting {unknown.pop()}.")
        vars(self).update({name: it.default for name, it in FLAGS.items()} | chosen)

    def replace(self, **changes: Any) -> "Settings":
        return Settings(**vars(self) | changes)


def flags_of(*groups: type) -> dict[str, Argument]:
    fields = (field for group in groups for field in vars(group).items())
    return {name: it for name, it in fields if isinstance(it, Argument)}


FLAGS = flags_of(*Settings.__bases__)
CHOOSING = ("memory", "space", "url")  # each chooses a memory, and excludes the others
REMOTE = ("url", "allow_http")
SEMANTIC = ("semantic", "semantic_model")
