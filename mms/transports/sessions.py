"""The sessions of Streamable HTTP, which clients often leave behind."""

import secrets
from collections import OrderedDict
from collections.abc import Hashable

import trio

from mms import limits
from mms.protocol.asgi import Refusal
from mms.protocol.dispatcher import Session

# Long, since many clients give up when told to start anew, and the cap already bounds memory.
IDLE_SECONDS = 7 * 24 * 60 * 60


def new_session_id() -> str:
    return secrets.token_urlsafe(32)


def too_many_sessions() -> Refusal:
    reason = f"All {limits.SESSIONS:,} sessions have a stream open."
    return Refusal(503, reason, headers=[("retry-after", "60")])


class Lease:
    """A session with its id, its owner and its idle time."""

    def __init__(self, session: Session, login: Hashable) -> None:
        self.id = new_session_id()
        self.session = session
        self.login = login
        self.last_used = trio.current_time()
        # Cancels the open GET stream, which counts as use.
        self.stream: trio.CancelScope | None = None


class Sessions:
    def __init__(self, capacity: int = limits.SESSIONS) -> None:
        self._capacity = capacity
        # The longest idle comes first.
        self._leases: OrderedDict[str, Lease] = OrderedDict()

    def add(self, session: Session, login: Hashable) -> Lease:
        while (idlest := self._idlest()) and (self._is_full() or _has_expired(idlest)):
            self.end(idlest)
        if self._is_full():
            raise too_many_sessions()
        lease = Lease(session, login)
        self._leases[lease.id] = lease
        return lease

    def find(self, id: str, login: Hashable) -> Lease | None:
        """A session is not found for any login but the one that opened it."""
        lease = self._leases.get(id)
        if lease is None or lease.login != login:
            return None
        if _has_expired(lease):
            self.end(lease)
            return None
        self.touch(lease)
        return lease

    def touch(self, lease: Lease) -> None:
        if lease.id in self._leases:
            lease.last_used = trio.current_time()
            self._leases.move_to_end(lease.id)

    def end(self, lease: Lease) -> None:
        del self._leases[lease.id]
        lease.session.close()

    def _is_full(self) -> bool:
        return len(self._leases) >= self._capacity

    def _idlest(self) -> Lease | None:
        for _ in range(len(self._leases)):
            lease = next(iter(self._leases.values()))
            if lease.stream is None:
                return lease
            self.touch(lease)
        return None


def _has_expired(lease: Lease) -> bool:
    return lease.stream is None and trio.current_time() - lease.last_used > IDLE_SECONDS
