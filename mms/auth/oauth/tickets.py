"""The login form's hidden field, which ties a request to one browser for ten minutes."""

import base64
import hmac
import secrets
from typing import NamedTuple

from mms.times import Clock

LIFETIME = 10 * 60_000


class Ticket(NamedTuple):
    query: bytes
    has_expired: bool


class Tickets:
    """The key lasts as long as the process, so nothing is stored for a form that is only shown."""

    def __init__(self, clock: Clock) -> None:
        self._key = secrets.token_bytes(32)
        self._clock = clock

    def issue(self, query: bytes, cookie: str) -> str:
        # Base64, since a long query that was percent-encoded again would not fit in a body.
        claim = f"{self._clock() + LIFETIME}.{base64.urlsafe_b64encode(query).decode()}"
        return f"{claim}.{self._signature(claim, cookie)}"

    def read(self, ticket: str, cookie: str) -> Ticket | None:
        claim, _, signature = ticket.rpartition(".")
        if not hmac.compare_digest(signature.encode(), self._signature(claim, cookie).encode()):
            return None
        expires_at, query = claim.split(".")
        return Ticket(base64.urlsafe_b64decode(query), int(expires_at) <= self._clock())

    def _signature(self, claim: str, cookie: str) -> str:
        return hmac.digest(self._key, f"{cookie}.{claim}".encode(), "sha256").hex()
