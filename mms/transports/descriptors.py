"""Reading and writing standard input and output, whatever they are connected to.

Pipes and sockets are polled. Files, terminals and everything on Windows cannot be, and go through
a thread. Sending everything through a thread would add 70% to the CPU time of a small call.
trio's FdStream could do the polling, but yields to the scheduler around each read and write,
which adds about a tenth.
"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import trio

_CHUNK_BYTES = 64 * 1024
# For a terminal that another program has left non-blocking.
_RETRY_SECONDS = 0.02


def _can_poll(fd: int) -> bool:
    mode = os.fstat(fd).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))


class Input:
    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._polled = _can_poll(fd)

    async def read(self) -> bytes:
        """Some bytes, or none at the end. A hang-up of any kind is an end."""
        while True:
            try:
                if not self._polled:
                    return await trio.to_thread.run_sync(self._read_now, abandon_on_cancel=True)
                await trio.lowlevel.wait_readable(self._fd)
                return self._read_now()
            except BlockingIOError:
                await trio.sleep(_RETRY_SECONDS)
            except OSError:
                return b""

    def _read_now(self) -> bytes:
        return os.read(self._fd, _CHUNK_BYTES)


class Output:
    """Writes whole lines in order. `pump` must be running."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._polled = _can_poll(fd)
        self._backlog = bytearray()
        self._pump = trio.lowlevel.ParkingLot()
        self._writers = trio.lowlevel.ParkingLot()

    @contextmanager
    def unblocked(self) -> Iterator[None]:
        """Make writes non-blocking, and undo it afterwards, since the parent may share the flag."""
        if sys.platform == "win32" or not self._polled or not os.get_blocking(self._fd):
            yield
            return
        os.set_blocking(self._fd, False)
        try:
            yield
        finally:
            os.set_blocking(self._fd, True)

    async def write_line(self, line: bytes) -> None:
        """Wait until the line is written. If that is cancelled, it is still written whole."""
        data = line + b"\n"
        if self._polled and not self._backlog:
            # Try a direct write first. On an error the pump retries, and reports it.
            with suppress(OSError):
                data = data[self._write_now(data) :]
        if data:
            self._backlog += data
            self._pump.unpark()
            await self.flush()

    async def flush(self) -> None:
        if self._backlog:
            await self._writers.park()

    async def pump(self) -> OSError:
        """Write what could not be written at once. Returns only when that has become impossible."""
        while True:
            if not self._backlog:
                self._writers.unpark_all()
                await self._pump.park()
            chunk = bytes(self._backlog[:_CHUNK_BYTES])
            try:
                written = await self._write_when_able(chunk)
            except BlockingIOError:
                await trio.sleep(_RETRY_SECONDS)
                continue
            except OSError as error:
                return error
            del self._backlog[:written]

    async def _write_when_able(self, data: bytes) -> int:
        if not self._polled:
            return await trio.to_thread.run_sync(self._write_now, data, abandon_on_cancel=True)
        await trio.lowlevel.wait_writable(self._fd)
        return self._write_now(data)

    def _write_now(self, data: bytes) -> int:
        return os.write(self._fd, data)
