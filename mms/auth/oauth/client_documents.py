"""Client ID Metadata Documents: a client's id is an https URL, which serves its registration.

Anyone can put a URL in a link to /authorize, and so make this server fetch it. To keep that from
reaching the operator's own network, the name is resolved once, every address must be public, and
the connection goes to the very address that was checked. Redirects are not followed.
"""

import ipaddress
import json
import re
import ssl
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import h11
import trio
from authlib.oauth2.rfc6749 import OAuth2Error

from mms.auth.oauth.models import Client
from mms.auth.oauth.registration import checked_redirect_uris, visible_name
from mms.auth.oauth.throttle import PerMinute
from mms.auth.oauth.urls import is_allowed_redirect
from mms.times import DAY, Clock

DOCUMENT_BYTES = 5 * 1024
FETCH_SECONDS = 5
FETCHES_PER_MINUTE = 30

_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_PROTOCOL_ASSIGNMENTS = ipaddress.ip_network("192.0.0.0/24")  # older Pythons call most of it global


class DocumentError(OAuth2Error):
    """Its description ends a sentence that begins "The app's description"."""

    error = "invalid_client"


class Fetched(NamedTuple):
    client: Client
    lifetime: int  # for how many milliseconds it may be used without fetching it again


def is_public(text: str) -> bool:
    """Whether an IP address is one host on the internet, however it is wrapped in IPv6."""
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv4Address):
        return address.is_global and not (address.is_multicast or address in _PROTOCOL_ASSIGNMENTS)
    if address.ipv4_mapped or address in _NAT64:
        return is_public(str(ipaddress.IPv4Address(address.packed[-4:])))
    is_tunnel = address.sixtofour or address.teredo
    return address in _GLOBAL_UNICAST and address.is_global and not is_tunnel


class ClientDocuments:
    def __init__(self, clock: Clock, may_reach: Callable[[str], bool] = is_public) -> None:
        self._fetches = PerMinute(FETCHES_PER_MINUTE, clock)
        self._may_reach = may_reach

    async def fetch(self, url: str) -> Fetched:
        """Raises DocumentError, whose words never come from the URL or the document."""
        _check_url(url)
        if self._fetches.wait():
            raise DocumentError("cannot be fetched for another minute.", status_code=429)
        self._fetches.note()
        try:
            with trio.fail_after(FETCH_SECONDS):
                response, body = await self._get(url)
        except (
            OSError,
            UnicodeError,
            trio.BrokenResourceError,
            trio.TooSlowError,
            h11.ProtocolError,
        ):
            raise _unreachable() from None
        return Fetched(_client(url, body), _lifetime(response))

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    async def _get(self, url: str) -> tuple[h11.Response, bytes]:
        parts = urlsplit(url)
        socket = await self._connect(parts.hostname or "", parts.port or 443)
        stream = trio.SSLStream(
            socket, self._tls, server_hostname=parts.hostname, https_compatible=True
        )
        async with socket:
            http = h11.Connection(h11.CLIENT)
            target = parts._replace(scheme="", netloc="").geturl()
            headers = [
                ("Host", parts.netloc),
                ("Accept", "application/json"),
                ("User-Agent", "mms"),
            ]
            await stream.send_all(
                http.send(h11.Request(method="GET", target=target, headers=headers))
            )
            return await _read_response(http, stream)

    async def _connect(self, host: str, port: int) -> trio.SocketStream:
        found = await trio.socket.getaddrinfo(host, port, type=trio.socket.SOCK_STREAM)
        addresses = [str(address[0]) for *_, address in found]
        if all(map(self._may_reach, addresses)):
            for address in addresses:
                try:
                    return await trio.open_tcp_stream(address, port)
                except OSError:
                    continue
        raise _unreachable()


def _unreachable() -> DocumentError:
    # One message for every cause, so that a stranger learns nothing of which names exist here.
    return DocumentError("could not be fetched from a public https address.")


def _check_url(url: str) -> None:
    if url.startswith("https://") and is_allowed_redirect(url):
        path = unquote(urlsplit(url).path)
        if path.strip("/") and not {".", ".."} & set(path.split("/")):
            return
    raise DocumentError("must be at an https URL with a path, and no user, fragment or dots.")


async def _read_response(
    http: h11.Connection, stream: trio.abc.Stream
) -> tuple[h11.Response, bytes]:
    async def next_event() -> object:
        while (event := http.next_event()) is h11.NEED_DATA:
            http.receive_data(bytes(await stream.receive_some()))
        return event

    while isinstance(response := await next_event(), h11.InformationalResponse):
        pass
    if not isinstance(response, h11.Response):
        raise _unreachable()
    if response.status_code != 200:
        raise DocumentError(f"was not served: its host answered {response.status_code}.")
    body = bytearray()
    while isinstance(event := await next_event(), h11.Data):
        body += event.data
        if len(body) > DOCUMENT_BYTES:
            raise DocumentError(f"is larger than {DOCUMENT_BYTES:,} bytes.")
    return response, bytes(body)


def _client(url: str, body: bytes) -> Client:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise DocumentError("is not a JSON object.")
    if document.get("client_id") != url:
        raise DocumentError("has a client_id that differs from its URL.")
    if not (name := visible_name(document.get("client_name"))):
        raise DocumentError("has no client_name.")
    # ChatGPT prefers private_key_jwt, and lists `none` among the methods that it can use.
    methods = document.get("token_endpoint_auth_methods_supported")
    is_public_client = document.get("token_endpoint_auth_method", "none") == "none" or (
        isinstance(methods, list) and "none" in methods
    )
    if not is_public_client or {"client_secret", "client_secret_expires_at"} & document.keys():
        raise DocumentError("must hold no secret, and allow the auth method 'none'.")
    return Client(url, name, checked_redirect_uris(document.get("redirect_uris")), None)


def _lifetime(response: h11.Response) -> int:
    control = b",".join(value for name, value in response.headers if name == b"cache-control")
    seconds = re.search(rb"\bmax-age=(\d{1,12})", control.lower())
    if seconds is None or re.search(rb"no-store|no-cache", control.lower()):
        return 0
    return min(int(seconds[1]) * 1000, DAY)
