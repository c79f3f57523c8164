"""A session whose messages all share one channel each way, as on stdio and HTTP+SSE."""

import trio

from mms.protocol.dispatcher import Answer, Emit, Work

# Once this many calls await their turn or their reader, no more are taken in.
CALLS_IN_FLIGHT = 256
# A large message counts as several calls, which bounds the memory held as well.
_BYTES_PER_CALL = 64 * 1024


class Duplex:
    """Runs a session's work in `nursery`. `emit` should wait while the client is not reading."""

    def __init__(self, emit: Emit, nursery: trio.Nursery) -> None:
        self._emit = emit
        self._nursery = nursery
        self._load = 0
        self._waiting = trio.lowlevel.ParkingLot()

    async def deliver(self, answer: Answer, size: int) -> None:
        """Send or start the answer to a message of `size` bytes, then apply backpressure.

        Usually there is nothing to wait for, and then this is not a checkpoint.
        """
        if isinstance(answer, Work):
            weight = answer.calls and answer.calls + size // _BYTES_PER_CALL
            self._load += weight
            self._nursery.start_soon(self._finish, answer, weight)
        elif answer:
            await self._emit(answer)
        while self._load >= CALLS_IN_FLIGHT:
            await self._waiting.park()

    async def _finish(self, work: Work, weight: int) -> None:
        try:
            await work.finish(self._emit)
        finally:
            self._load -= weight
            self._waiting.unpark_all()
