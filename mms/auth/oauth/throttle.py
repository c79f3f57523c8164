"""Limits on guessing the password and on registering. Waits are in whole seconds; 0 means go."""

import math
from collections import deque

from mms.times import Clock

FREE_FAILURES = 5
LONGEST_WAIT = 15 * 60_000
FAILURES_PER_MINUTE = 30
SOURCES = 10_000


class PerMinute:
    """Allows so many events in any minute."""

    def __init__(self, limit: int, clock: Clock) -> None:
        self._moments: deque[int] = deque(maxlen=limit)
        self._clock = clock

    def wait(self) -> int:
        if len(self._moments) != self._moments.maxlen:
            return 0
        return _remaining(self._moments[0], 60_000, self._clock())

    def note(self) -> None:
        self._moments.append(self._clock())


class LoginThrottle:
    """Slows each source that keeps failing, and caps the failures of all sources together."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._overall = PerMinute(FAILURES_PER_MINUTE, clock)
        self._failures: dict[str, tuple[int, int]] = {}  # how many, and when last; oldest first

    def wait(self, source: str) -> int:
        count, last = self._failures.get(source, (0, 0))
        doublings = count - FREE_FAILURES
        delay = min(1000 << doublings, LONGEST_WAIT) if doublings >= 0 else 0
        return max(_remaining(last, delay, self._clock()), self._overall.wait())

    def note_failure(self, source: str) -> None:
        count, _ = self._failures.pop(source, (0, 0))
        self._failures[source] = (count + 1, self._clock())
        if len(self._failures) > SOURCES:
            del self._failures[next(iter(self._failures))]
        self._overall.note()

    def note_success(self, source: str) -> None:
        self._failures.pop(source, None)


def _remaining(start: int, length: int, now: int) -> int:
    # A clock that was set back must not lock the owner out until it has caught up.
    return math.ceil((start + length - now) / 1000) if start <= now < start + length else 0
