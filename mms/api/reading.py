"""One call of a tool that only reads, for a command that should not wait for trio to load."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_json

from mms import times
from mms.api.tool import Call, Place, Tool
from mms.graph.usage import Use
from mms.store.backend import Backend


class _Uncounted:
    def __init__(self) -> None:
        self.unsaved: dict[int, Use] = {}

    def add(self, entity_id: int, at: int) -> None:
        pass


def read(
    backend: Backend, tool: Tool[Any], arguments: Mapping[str, Any], budget: int, place: Place
) -> bytes:
    """Blocks, and counts no use."""
    with backend.reading() as db:
        call = Call(db, times.now(), budget, _Uncounted(), backend, tool.name, None, place=place)
        return to_json(tool.call(call, arguments))
