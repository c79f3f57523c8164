"""Every flag and variable, as data: parsing, the help and the manual's check all read this."""

from collections.abc import Callable
from typing import NamedTuple

from mms import limits
from mms.cli.values import (
    boolean,
    comma_list,
    duration,
    one_of,
    since,
    text,
    url_path,
    whole_number,
)


class Flag(NamedTuple):
    name: str
    # What the help calls the flag's value. A switch takes none.
    takes: str
    meaning: str
    read: Callable[[str], object] = text
    short: str = ""
    variable: str = ""

    @property
    def field(self) -> str:
        return self.name.replace("-", "_")


def _switch(name: str, meaning: str, short: str = "", variable: str = "") -> Flag:
    return Flag(name, "", meaning, boolean, short, variable)


MEMORY = Flag(
    "memory",
    "PATH",
    "the memory file (default: memory.db in your data folder)",
    short="m",
    variable="MEMORY_FILE_PATH",
)
SPACE = Flag(
    "space", "NAME", "a separate memory in the data folder, such as work", variable="MMS_SPACE"
)
WHICH_MEMORY = (
    MEMORY,
    SPACE,
    Flag(
        "storage",
        "KIND",
        "sqlite or jsonl, instead of going by the name and what exists",
        one_of("sqlite", "jsonl"),
    ),
    _switch("auto-migrate", "keep a JSONL file as the live store; make no database from it"),
)
SEMANTIC = (
    _switch("semantic", "also search by meaning, with the semantic extra", "", "MMS_SEMANTIC"),
    Flag("semantic-model", "MODEL", "the model's name on Hugging Face, or its folder"),
)
HISTORY_DAYS = Flag(
    "history-days",
    "DAYS",
    "how long changes can be undone; 0 keeps none (default: 90)",
    whole_number(0, 100_000),
)
READ_ONLY = _switch("read-only", "offer no tool that writes")
MAX_REPLY_BYTES = Flag(
    "max-reply-bytes",
    "N",
    "the size at which a result is cut into pages (default: 40000)",
    whole_number(1_000, limits.MESSAGE_BYTES),
)
TRANSPORT = Flag(
    "transport",
    "KIND",
    "stdio, http or sse (default: stdio)",
    one_of("stdio", "http", "sse", **{"streamable-http": "http"}),
    short="t",
)
SERVING = (TRANSPORT, READ_ONLY, *SEMANTIC, HISTORY_DAYS, MAX_REPLY_BYTES)
HTTP = (
    Flag("host", "ADDRESS", "the address to listen on (default: 127.0.0.1)", variable="MMS_HOST"),
    Flag(
        "port", "PORT", "the port; 0 picks a free one (default: 8080)", whole_number(0, 65_535), "p"
    ),
    Flag("http-endpoint", "PATH", "where -t http answers (default: /mcp)", url_path),
    Flag(
        "http-heartbeat", "TIME", "between pings on a stream; 0 sends none (default: 30s)", duration
    ),
    _switch("http-stateless", "keep no sessions"),
    Flag("cors-origin", "LIST", "web origins to answer, comma-separated, or *", comma_list),
    Flag("allowed-host", "LIST", "host names to answer besides loopback, or *", comma_list),
    _switch("allow-unauthenticated", "listen beyond loopback with no token or login"),
)
AUTH_BEARER = Flag("auth-bearer", "TOKEN", "require this token", variable="MMS_AUTH_BEARER")
AUTHENTICATION = (
    AUTH_BEARER,
    Flag("oauth-user", "NAME", "require an OAuth login with this name", variable="OAUTH_USER"),
    Flag("oauth-pass", "PASSWORD", "the password for that login", variable="OAUTH_PASS"),
    Flag(
        "oauth-issuer",
        "URL",
        "the server's public URL (default: taken from each request)",
        lambda url: url.rstrip("/") or None,
        variable="OAUTH_ISSUER",
    ),
    Flag(
        "oauth-store",
        "PATH",
        "where logins are kept (default: NAME.oauth.db beside the memory)",
        variable="OAUTH_STORE_PATH",
    ),
    Flag(
        "oauth-refresh-replay-grace",
        "TIME",
        "how long a used refresh token still works (default: 75m)",
        duration,
        variable="OAUTH_REFRESH_REPLAY_GRACE",
    ),
)
DRY_RUN = _switch("dry-run", "report what would be done, and write nothing")
FORCE = _switch("force", "replace the file to be written if it exists")
MIGRATION = (
    Flag("migrate", "FILE", "make a database from this memory file, then exit"),
    Flag("migrate-to", "PATH", "the database to make (default: FILE with the ending .db)"),
    DRY_RUN,
    FORCE,
)
GENERAL = (
    Flag(
        "log-level",
        "LEVEL",
        "debug, info, warning or error (default: info)",
        one_of("debug", "info", "warning", "error", warn="warning"),
    ),
    _switch("version", "print the version", "v"),
    _switch("help", "print this help", "h"),
)

JSON = _switch("json", "print the tool's result as JSON")
LIMIT = Flag(
    "limit",
    "N",
    "how many to list; 0 lists all (default: 10 entities, 20 changes)",
    whole_number(0, 10**9),
    "n",
)
SINCE = Flag("since", "WHEN", "only from this date, time or age on: 2026-03-01, 7d", since)
TYPE = Flag("type", "TYPE", "only entities of this type")
TAG = Flag("tag", "LIST", "only observations with these tags, comma-separated", comma_list)
FORMAT = Flag(
    "format",
    "FORMAT",
    "jsonl, markdown or graphml (default: jsonl)",
    one_of("jsonl", "markdown", "graphml", md="markdown"),
)
OUTPUT = Flag("output", "FILE", "write this file instead of standard output", short="o")
YES = _switch("yes", "do not ask first", "y")
REPAIR = _switch("repair", "rebuild the search index and the counts")
WRITE = _switch("write", "merge the entry into the client's own file, keeping a copy of that")
BROWSER = _switch("browser", "only print the page's address; open no browser")
