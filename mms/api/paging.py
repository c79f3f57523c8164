"""Keeping results within the reply budget: pages and cursors for reads, cuts for echoes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from zlib import crc32

from pydantic_core import to_json

from mms.api.schemas import BOOLEAN, STRING, optional
from mms.api.tool import Result
from mms.errors import InvalidRequest

CUT = {"truncated": optional(BOOLEAN)}
CONTINUED = {**CUT, "nextCursor": optional(STRING)}

# For `truncated`, `nextCursor`, and the keys of lists that a result holds only at need.
_RESERVED_BYTES = 200


class Page:
    """Counts what goes into one result. The first item always fits, whatever its size."""

    def __init__(self, budget: int, frame: Result) -> None:
        """`frame` is the result before any item is put into it."""
        self._room = budget - len(to_json(frame)) - _RESERVED_BYTES
        self._budget = budget
        self._is_empty = True

    def take(self, *parts: object) -> bool:
        """Make room for one item, which may show in several places. False if there is none."""
        if self.take_if_room(parts):
            return True
        if self._is_empty:
            self._room, self._is_empty = 0, False
            return True
        return False

    @contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Within the block, only this part of the budget can be taken, and nothing oversize."""
        held_back, was_empty = max(self._room - int(self._budget * fraction), 0), self._is_empty
        self._room -= held_back
        self._is_empty, before = False, self._room
        yield
        self._is_empty = was_empty and self._room == before
        self._room += held_back

    def take_leading(self, items: Sequence[object]) -> int:
        """Make room for as many items as fit, and return how many."""
        if not items or self.take_if_room(items):
            return len(items)
        return next((n for n, item in enumerate(items) if not self.take(item)), len(items))

    def is_slight(self, value: object) -> bool:
        """Whether it is small enough to count as a part of another item."""
        return len(to_json(value)) <= self._budget // 8

    def take_if_room(self, value: object) -> bool:
        size = len(to_json(value)) + 1
        if size > self._room:
            return False
        self._room -= size
        self._is_empty = False
        return True


def continued(result: Result, scope: object, position: Sequence[int]) -> Result:
    """Mark a result as cut. `scope` is whatever must be the same in the call that resumes it."""
    numbers = ".".join(f"{number:x}" for number in position)
    result["truncated"] = True
    result["nextCursor"] = f"{numbers}.{_seal(scope, numbers)}"
    return result


def is_cursor_of(cursor: str, scope: object) -> bool:
    numbers, _, seal = cursor.rpartition(".")
    return seal == _seal(scope, numbers)


def resume(cursor: str | None, scope: object, start: tuple[int, ...]) -> tuple[int, ...]:
    """The position that `continued` was given, or `start` if there is no cursor."""
    if cursor is None:
        return start
    try:
        position = tuple(int(number, 16) for number in cursor.split(".")[:-1])
    except ValueError:
        position = ()
    if (
        len(position) != len(start)
        or not is_cursor_of(cursor, scope)
        or not all(0 <= number < 1 << 63 for number in position)
    ):
        raise InvalidRequest(
            "That cursor doesn't belong to this call. Pass nextCursor unchanged, with the "
            "arguments of the call that returned it, or leave it out to start again."
        )
    return position


def _seal(scope: object, numbers: str) -> str:
    return f"{crc32(to_json([scope, numbers])):08x}"


def cut_to_fit(result: Result, budget: int) -> Result:
    """Shorten the lists and maps of a result that cannot be paged, such as a write's echo."""
    if len(to_json(result)) <= budget:
        return result
    sizes = {key: len(to_json(it)) for key, it in result.items() if isinstance(it, list | dict)}
    cut = {**result, **{key: type(result[key])() for key in sizes}, "truncated": True}
    room = budget - len(to_json(cut))
    # Equal shares, the smallest first, so that a long echo doesn't crowd out a short warning.
    for sharers, key in zip(
        range(len(sizes), 0, -1), sorted(sizes, key=sizes.__getitem__), strict=True
    ):
        cut[key] = _leading(result[key], room // sharers)
        room -= len(to_json(cut[key]))
    return cut


def _leading(collection: Any, room: int) -> Any:
    if isinstance(collection, dict):
        return dict(_leading(list(collection.items()), room))
    kept: list[Any] = []
    for item in collection:
        size = len(to_json(item)) + 1
        if size > room:
            return kept + _start_of(item, room)
        kept.append(item)
        room -= size
    return kept


def _start_of(item: Any, room: int) -> list[Any]:
    """An item with its own list shortened, if it has one and that helps."""
    inner = (
        [key for key, it in item.items() if isinstance(it, list)] if isinstance(item, dict) else []
    )
    if not inner:
        return []
    room -= len(to_json(item | {inner[0]: []})) + 1
    return [item | {inner[0]: _leading(item[inner[0]], room)}] if room >= 0 else []
