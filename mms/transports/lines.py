"""Cutting a stream of bytes into lines of bounded length, with no I/O."""

from typing import NamedTuple

from mms.protocol.jsonrpc import EDGE_BYTES


class Overlong(NamedTuple):
    """A line past the limit. Only its two ends were kept."""

    edges: bytes


class LineFramer:
    """Lines end at LF or CRLF, which the limit does not count. Blank ones are skipped."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._partial = bytearray()
        self._overlong = False

    def feed(self, data: bytes) -> list[bytes | Overlong]:
        """The lines that `data` completes. Empty data is the end of input, which ends a line."""
        *ended, rest = (data or b"\n").split(b"\n")
        lines = [line for piece in ended if (line := self._end_line(piece))]
        if rest:
            self._partial += rest
            if len(self._partial) > self._max_bytes + len(b"\r"):
                self._overlong = True
            if self._overlong:
                del self._partial[EDGE_BYTES : -EDGE_BYTES - len(b"\r")]
        return lines

    def _end_line(self, line: bytes) -> bytes | Overlong | None:
        if self._partial:
            line, self._partial = b"".join((self._partial, line)), bytearray()
        line = line.removesuffix(b"\r")
        if self._overlong or len(line) > self._max_bytes:
            self._overlong = False
            return Overlong(line[:EDGE_BYTES] + line[EDGE_BYTES:][-EDGE_BYTES:])
        return None if line.isspace() else line
