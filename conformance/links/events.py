"""The `text/event-stream` format, parsed without I/O."""

from typing import NamedTuple

from ..messages import as_text


class Event(NamedTuple):
    name: str
    data: bytes
    id: str | None


class EventParser:
    def __init__(self) -> None:
        self.retry_ms = 0
        self._line = bytearray()
        self._after_cr = False
        self._at_start = True
        self._fields: dict[bytes, bytes] = {}
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> list[Event]:
        events = []
        for piece in chunk.splitlines(keepends=True):
            ends_split_crlf = self._after_cr and piece == b"\n"
            self._after_cr = piece.endswith(b"\r")
            if ends_split_crlf:
                continue
            self._line += piece.rstrip(b"\r\n")
            if piece.endswith((b"\r", b"\n")) and (event := self._end_line()):
                events.append(event)
        return events

    def _end_line(self) -> Event | None:
        line = bytes(self._line).removeprefix(b"\xef\xbb\xbf" if self._at_start else b"")
        self._line.clear()
        self._at_start = False
        if not line:
            return self._end_event()
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data.append(value)
        elif name == b"retry" and value.isdigit():
            self.retry_ms = int(value[:9])
        elif name in (b"event", b"id"):
            self._fields[name] = value
        return None

    def _end_event(self) -> Event | None:
        fields, data = self._fields, self._data
        self._fields, self._data = {}, []
        if not data and b"id" not in fields:
            return None
        event_id = as_text(fields[b"id"]) if b"id" in fields else None
        return Event(as_text(fields.get(b"event") or b"message"), b"\n".join(data), event_id)
