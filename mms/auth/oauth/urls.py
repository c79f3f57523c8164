"""Which URLs may name this server, and which may receive a code."""

import re
from functools import lru_cache
from urllib.parse import SplitResult, urlsplit

from mms.protocol.hosts import is_loopback

_DEFAULT_PORTS = {"http": 80, "https": 443}
_REDIRECT_CHARACTERS = 2_000
_BARRED_SCHEMES = {"about", "blob", "data", "file", "ftp", "javascript", "vbscript", "ws", "wss"}
# A native app listens on whichever port is free (RFC 8252, section 7.3).
_ANY_PORT_HOSTS = {"localhost", "127.0.0.1", "::1"}
_HOST_AND_PORT = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?", re.ASCII)


def as_issuer(url: str) -> str | None:
    """The one spelling of `url` as an issuer, or None if it cannot be one."""
    parts = _split(url)
    if parts is None or not _is_secure(parts) or "?" in url or '"' in url:
        return None
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{_host(parts)}{port}{parts.path.rstrip('/')}"


@lru_cache(maxsize=16)  # asked on every request
def issuer_at(scheme: str, host: str) -> str | None:
    """The issuer that a Host header implies, or None if it cannot be one."""
    return as_issuer(f"{scheme}://{host}") if _HOST_AND_PORT.fullmatch(host) else None


def origin(issuer: str) -> str:
    return issuer.removesuffix(urlsplit(issuer).path)


def names_this_server(resource: str, issuer: str, endpoint: str) -> bool:
    return as_issuer(resource) in (issuer, (issuer + endpoint).rstrip("/"), origin(issuer))


def names_document(client_id: str) -> bool:
    """Whether a client's id is meant as the URL of its metadata. The ids we issue never are."""
    return "://" in client_id


def is_allowed_redirect(uri: str) -> bool:
    parts = _split(uri)
    if parts is None or len(uri) > _REDIRECT_CHARACTERS or parts.scheme in _BARRED_SCHEMES:
        return False
    return _is_secure(parts) or parts.scheme not in _DEFAULT_PORTS


def redirect_matches(asked: str, registered: str) -> bool:
    if asked == registered:
        return True
    portless = _without_port(asked)
    return portless is not None and portless == _without_port(registered)


def destination(redirect_uri: str) -> str:
    """The part of an allowed redirect that says who gets the code."""
    parts = urlsplit(redirect_uri)
    if parts.scheme in _DEFAULT_PORTS:
        return _host(parts)
    return f"{parts.scheme}://{parts.netloc}" if parts.netloc else redirect_uri.partition("?")[0]


def stays_on_device(redirect_uri: str) -> bool:
    parts = urlsplit(redirect_uri)
    return parts.scheme not in _DEFAULT_PORTS or is_loopback(parts.hostname or "")


def _split(url: str) -> SplitResult | None:
    """Parse only what a browser is sure to read the same way: no user, fragment or backslash."""
    if not re.fullmatch(r"[!-~]+", url) or "\\" in url or "#" in url:
        return None
    try:
        parts = urlsplit(url)
        _ = parts.port  # raises for a port out of range
    except ValueError:
        return None
    if parts.scheme in _DEFAULT_PORTS and not _HOST_AND_PORT.fullmatch(parts.netloc):
        return None
    return parts if parts.scheme and "@" not in parts.netloc else None


def _is_secure(parts: SplitResult) -> bool:
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))


def _host(parts: SplitResult) -> str:
    name = parts.hostname or ""
    return f"[{name}]" if ":" in name else name


def _without_port(uri: str) -> tuple[str, str, str] | None:
    parts = _split(uri)
    if parts is None or parts.scheme != "http" or parts.hostname not in _ANY_PORT_HOSTS:
        return None
    return _host(parts), parts.path or "/", parts.query
