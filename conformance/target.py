"""The server to check, as the user named it."""

import ipaddress
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import urlsplit


class Transport(StrEnum):
    STDIO = "stdio"
    HTTP = "http"
    SSE = "sse"


@dataclass(frozen=True)
class Target:
    transport: Transport
    address: str  # a command line on stdio, otherwise a URL
    bearer: str | None = None
    timeout: float = 10.0
    allow_writes: bool = False

    @property
    def grace(self) -> float:
        """How long to wait for something that the server is free never to do."""
        return self.timeout / 10


def origin(url: str) -> tuple[str, str, int] | None:
    """Return the scheme, host and port of an HTTP URL, or None if it is not one."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.hostname or not port:
        return None
    return parts.scheme, parts.hostname, port


def is_loopback(url: str) -> bool:
    _, host, _ = origin(url) or ("", "", 0)
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
