"""What a server has sent, and waiting for more of it."""

from collections.abc import Callable
from typing import Protocol

import trio

from ..messages import Json, Message, as_text, decode, objects
from ..verdicts import Failure

# A server that floods a stream is cut off here, so that it cannot exhaust our memory.
MAX_STREAM_BYTES = 256 * 2**20
MAX_STREAM_FRAMES = 100_000
FLOODED = "the suite stopped reading a stream that would not end"
MESSAGE_KEYS = {"jsonrpc", "method", "result", "error"}


class Frame:
    """One line of stdout, one event's data or one HTTP body."""

    def __init__(self, raw: bytes, *, complete: bool = True, status: int | None = None) -> None:
        self.raw = raw
        self.complete = complete
        self.status = status
        self.value = decode(raw)
        values = objects(self.value if isinstance(self.value, list) else [self.value])
        # Other JSON, such as a log line, has a check of its own and must not fail the rest.
        self.messages = [value for value in values if MESSAGE_KEYS & value.keys()]


Observer = Callable[[Frame], None]


class Inbox:
    """The frames of one stream, in order."""

    def __init__(self, observer: Observer | None = None) -> None:
        self.frames: list[Frame] = []
        self.ended: str | None = None
        self._observer = observer
        self._changed = trio.Event()

    def add(self, frame: Frame) -> None:
        self.frames.append(frame)
        if self._observer:
            self._observer(frame)
        self.wake()

    def flooded(self, size: int) -> bool:
        return size > MAX_STREAM_BYTES or len(self.frames) > MAX_STREAM_FRAMES

    def end(self, reason: str) -> None:
        self.ended = self.ended or reason
        self.wake()

    def wake(self) -> None:
        self._changed.set()
        self._changed = trio.Event()

    async def until(self, condition: Callable[[], object], seconds: float) -> None:
        """Return once the condition holds, the stream ends or the time is up."""
        with trio.move_on_after(seconds):
            while not condition() and not self.ended:
                await self._changed.wait()

    async def until_ended(self, seconds: float) -> None:
        await self.until(lambda: False, seconds)


class Exchange:
    """Something sent, and all that came after it on the stream that would hold its answer."""

    status: int | None = None

    def __init__(self, sent: str, inbox: Inbox) -> None:
        self.sent = sent
        self.inbox = inbox
        self._start = len(inbox.frames)
        self._waited_in_vain: float | None = None

    @property
    def frames(self) -> list[Frame]:
        return self.inbox.frames[self._start :]

    @property
    def messages(self) -> list[Message]:
        return [message for frame in self.frames for message in frame.messages]

    async def wait(self, wanted: Callable[[Message], object], seconds: float) -> Message | None:
        found: list[Message] = []
        position = self._start

        def look() -> bool:
            nonlocal position
            fresh, position = self.inbox.frames[position:], len(self.inbox.frames)
            found.extend(message for f in fresh for message in f.messages if wanted(message))
            return bool(found)

        await self.inbox.until(look, seconds)
        self._waited_in_vain = None if look() else seconds
        return found[0] if found else None

    def received(self) -> str:
        parts = [as_text(frame.raw) for frame in self.frames[:5]]
        if self._waited_in_vain is not None:
            parts.append(self.inbox.ended or f"nothing within {self._waited_in_vain:g} s")
        return ", then ".join(parts) or "nothing"

    def failure(self, expected: str, received: str | None = None) -> Failure:
        return Failure(self.sent, expected, received or self.received(), self.status)

    def require(self, condition: object, expected: str) -> None:
        if not condition:
            raise self.failure(expected)


class Link(Protocol):
    """One connection: a process, a session or an event stream."""

    @property
    def alive(self) -> bool: ...

    async def open(self) -> None: ...

    async def send(self, data: bytes, about: Json) -> Exchange:
        """Send `data` as one message, with any headers that the message `about` would need."""

    async def aclose(self) -> None: ...
