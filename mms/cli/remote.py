"""A small blocking client for `--url`. It speaks MCP 2026-07-28, so a call is one POST.

Hooks wait for it, so it loads no trio. It follows no redirect and uses no proxy: the token goes
to the host that the user named and to no other.
"""

import http.client
import json
import re
import ssl
from collections.abc import Mapping
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from mms.cli.settings import Settings
from mms.cli.timeouts import within
from mms.errors import InvalidRequest, MmsError, UsageError
from mms.protocol import revisions
from mms.protocol.hosts import is_loopback
from mms.version import VERSION

_CONNECT_SECONDS = 5
# A write may wait 30 seconds for another process's lock, and then has its own work to do.
_REPLY_SECONDS = 120
_QUOTED_CHARACTERS = 200


class ServerError(MmsError):
    """The server cannot be reached, refuses the token, or does not answer as mms does."""


def endpoint(url: str, *, has_token: bool, allow_http: bool) -> str:
    """`url` as the address of an MCP endpoint, if it is fit to receive the token."""
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    # No message repeats the URL, which may hold a secret.
    if not is_valid or not re.fullmatch(r"[!-~]+", parts.geturl()):
        raise UsageError("--url (MMS_URL) must look like https://memory.example.com/mcp.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError(
            "--url (MMS_URL) takes no user, query or fragment. Put the token in MMS_AUTH_BEARER."
        )
    is_exposed = parts.scheme == "http" and not is_loopback(parts.hostname or "")
    if has_token and is_exposed and not allow_http:
        raise UsageError(
            f"Plain http would show the token to the network on its way to {parts.hostname}. Use"
            " https or, on a network that you trust, --allow-http (MMS_ALLOW_HTTP=1)."
        )
    return parts._replace(path=parts.path or Settings().http_endpoint).geturl()


class Server:
    """The server that `settings.url` names, asked for replies of `settings.max_reply_bytes`."""

    def __init__(self, settings: Settings, *, count_uses: bool = True) -> None:
        token = (settings.auth_bearer or "").strip()
        self.url = endpoint(
            settings.url or "", has_token=bool(token), allow_http=settings.allow_http
        )
        if not token.isprintable():
            raise UsageError("MMS_AUTH_BEARER must hold the token alone, on one line.")
        preferences = [f"mms-reply-bytes={settings.max_reply_bytes}"]
        if not count_uses:
            preferences.append("mms-count-uses=no")
        if settings.read_only:
            preferences.append("mms-read-only")
        self._headers = {
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "Prefer": ", ".join(preferences),
            "User-Agent": f"mms/{VERSION}",
        }
        self._authorization = {"Authorization": f"Bearer {token}".encode()} if token else {}

    def call(
        self, tool: str, arguments: Mapping[str, Any], client: str, timeout: float | None = None
    ) -> dict[str, Any]:
        """The tool's result. Raises InvalidRequest with the tool's own message if it fails."""
        result = self.ask("tools/call", {"name": tool, "arguments": arguments}, client, timeout)
        match result:
            case {"isError": True, "content": [{"text": str(message)}]}:
                raise InvalidRequest(message)
            case {"structuredContent": dict(content)}:
                return content
        raise self._not_mms()

    def ask(
        self, method: str, params: Mapping[str, Any], client: str, timeout: float | None = None
    ) -> dict[str, Any]:
        """The result of any request. `timeout` bounds the whole exchange, in seconds."""
        meta = {
            revisions.VERSION_KEY: revisions.MODERN,
            revisions.CAPABILITIES_KEY: {},
            revisions.CLIENT_KEY: {"name": client, "version": VERSION},
        }
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": meta}}
        # Half a surrogate pair travels as its JSON escape, for the tool to refuse by name.
        body = json.dumps(message, ensure_ascii=False).encode(errors="backslashreplace")
        headers = {"MCP-Protocol-Version": revisions.MODERN, "Mcp-Method": method}
        if name := params.get("name") or params.get("uri"):
            headers["Mcp-Name"] = name

        # A socket's timeout covers neither the look-up of a name nor a reply that trickles in.
        too_slow = self.no_answer(TimeoutError())
        return within(timeout, lambda: self._exchange(body, headers), too_slow)

    def connect(self) -> http.client.HTTPConnection:
        parts = urlsplit(self.url)
        kind = (
            http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        )
        connection = kind(parts.netloc, timeout=_CONNECT_SECONDS)
        try:
            connection.connect()
        except (OSError, UnicodeError) as error:
            connection.close()
            raise ServerError(f"Cannot reach {self.url}: {_cause(error)}.") from None
        connection.sock.settimeout(_REPLY_SECONDS)
        return connection

    def post(
        self, connection: http.client.HTTPConnection, body: bytes, headers: Mapping[str, str]
    ) -> http.client.HTTPResponse:
        """Send a message, and return the response if it is MCP's, with its body unread."""
        sent: dict[str, str | bytes] = {**headers, **self._headers, **self._authorization}
        connection.request("POST", urlsplit(self.url).path, body, sent)
        response = connection.getresponse()
        if response.status != 200:
            with response:
                raise ServerError(self._why_refused(response))
        return response

    def no_answer(self, error: Exception) -> ServerError:
        return ServerError(f"No answer came from {self.url}: {_cause(error)}.")

    def _exchange(self, body: bytes, headers: Mapping[str, str]) -> dict[str, Any]:
        try:
            with closing(self.connect()) as link, self.post(link, body, headers) as response:
                reply = json.load(response)
            if "error" in reply:
                raise InvalidRequest(reply["error"]["message"])
            return dict(reply["result"])
        except (OSError, http.client.HTTPException) as error:
            raise self.no_answer(error) from None
        except (ValueError, LookupError, TypeError):
            raise self._not_mms() from None

    def _why_refused(self, response: http.client.HTTPResponse) -> str:
        if response.status == 401:
            problem = "refused the token in" if self._authorization else "needs a token in"
            return (
                f"{self.url} {problem} MMS_AUTH_BEARER. `mms access add` on the server makes one."
            )
        answered = f"{self.url} answered {response.status} {response.reason}".rstrip()
        if location := response.getheader("Location"):
            return f"{answered}. If {location[:_QUOTED_CHARACTERS]} is your server, use that URL."
        if response.status in (502, 503, 504):
            return f"{answered}. Is mms running behind the proxy?"
        if "html" in response.getheader("Content-Type", ""):
            return f"{answered}."
        return (
            f"{answered}: {' '.join(response.read(_QUOTED_CHARACTERS).decode('latin-1').split())}"
        )

    def _not_mms(self) -> ServerError:
        return ServerError(f"{self.url} does not answer as mms does. Check --url (MMS_URL).")


def _cause(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message.rstrip('.')})"
    if isinstance(error, ssl.SSLError):
        return "TLS failed. Does it serve https?"
    if isinstance(error, TimeoutError):
        return "timed out"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return "the connection broke"
