"""A server run as a child process."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from typing import Any

import trio

from ..messages import Json, as_text
from ..target import Target
from ..verdicts import Failure
from .inbox import FLOODED, Exchange, Frame, Inbox, Observer

STDERR_KEPT = 300


def _with_extension(line: str) -> str:
    """Windows itself tries only .exe, and launchers such as npx are .cmd files."""
    name = shlex.split(line, posix=False)[0]
    program = shutil.which(name.strip('"'))
    return line.replace(name, f'"{program}"', 1) if program else line


class StdioLink:
    def __init__(self, target: Target, nursery: trio.Nursery, observer: Observer) -> None:
        self._target = target
        self._nursery = nursery
        self._inbox = Inbox(observer)
        self._writing = trio.Lock()
        self._stderr = b""
        self._stderr_ended = trio.Event()
        self._process: trio.Process | None = None

    @property
    def alive(self) -> bool:
        return not self._inbox.ended

    async def open(self) -> None:
        line = self._target.address
        # A group of its own, so that a launcher's children can be ended with it.
        grouped: dict[str, Any] = {} if sys.platform == "win32" else {"start_new_session": True}
        try:
            self._process = await trio.lowlevel.open_process(
                _with_extension(line) if sys.platform == "win32" else shlex.split(line),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                **grouped,
            )
        except OSError as error:
            raise Failure(line, "a command that starts", str(error)) from error
        self._nursery.start_soon(self._read_stdout, self._process)
        self._nursery.start_soon(self._read_stderr, self._process)

    async def send(self, data: bytes, about: Json) -> Exchange:
        return await self.write(data + b"\n")

    async def write(self, *pieces: bytes) -> Exchange:
        """Write exactly these bytes, pausing between pieces so that they are read apart."""
        assert self._process
        assert self._process.stdin
        exchange = Exchange(as_text(b"".join(pieces)).removesuffix("\n"), self._inbox)
        # A pipe that is closed or never read shows up as the lack of an answer.
        with (
            trio.move_on_after(self._target.timeout),
            contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError),
        ):
            async with self._writing:
                for index, piece in enumerate(pieces):
                    await trio.sleep(0.02 if index else 0)
                    await self._process.stdin.send_all(piece)
        return exchange

    async def end_input(self, seconds: float) -> bool:
        """Close the server's stdin, and tell whether it exited in time."""
        assert self._process
        assert self._process.stdin
        await self._process.stdin.aclose()
        with trio.move_on_after(seconds):
            await self._process.wait()
        return self._process.returncode is not None

    def kill(self, *, gently: bool = False) -> None:
        assert self._process
        if sys.platform == "win32":
            self._process.kill()
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGTERM if gently else signal.SIGKILL)

    async def aclose(self) -> None:
        if not self._process:
            return
        patience = 2 * self._target.grace
        if not await self.end_input(patience):
            self.kill(gently=True)  # which a launcher such as `docker run` can pass on
        await self._inbox.until_ended(patience)
        self.kill()  # also whatever the server started and left running
        await self._process.wait()
        await self._inbox.until_ended(patience)
        for pipe in (self._process.stdout, self._process.stderr):
            assert pipe
            await pipe.aclose()

    async def _read_stdout(self, process: trio.Process) -> None:
        assert process.stdout
        line = bytearray()
        size = 0
        with contextlib.suppress(trio.ClosedResourceError):
            async for chunk in process.stdout:
                *endings, rest = bytes(chunk).split(b"\n")
                for ending in endings:
                    self._inbox.add(Frame(bytes(line) + ending))
                    line.clear()
                line += rest
                size += len(chunk)
                if self._inbox.flooded(size):
                    self._inbox.end(FLOODED)
                    self.kill()
                    return
        if line:
            self._inbox.add(Frame(bytes(line), complete=False))
        with trio.move_on_after(self._target.grace):
            await process.wait()
            await self._stderr_ended.wait()
        self._inbox.end(self._last_words(process.returncode))

    async def _read_stderr(self, process: trio.Process) -> None:
        assert process.stderr
        with contextlib.suppress(trio.ClosedResourceError):
            async for chunk in process.stderr:
                self._stderr = (self._stderr + chunk)[-STDERR_KEPT:]
        self._stderr_ended.set()

    def _last_words(self, status: int | None) -> str:
        ending = "closed stdout" if status is None else f"exited with status {status}"
        stderr = as_text(self._stderr).strip()
        return f"the server {ending}" + (f" (stderr ends: {stderr})" if stderr else "")
