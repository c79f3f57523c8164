"""What ranking asks of search by meaning, which `semantic` supplies when it is on."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol


class Nearest(NamedTuple):
    observations: list[int]  # closest first
    is_capped: bool  # whether more may match than were looked at
    runners_up: list[int]  # too far to make a match, but worth scoring in an entity that is one


class Meaning(Protocol):
    """One query's."""

    def nearest(self, passing: Callable[[list[int]], list[int]]) -> Nearest:
        """The observations that match by meaning, of those that `passing` lets through."""

    def similarities(self, ids: Iterable[int], worded: Iterable[int]) -> dict[int, float]:
        """The cosine to each of these observations that has a vector yet.

        Those that match by words, the `worded`, gain for owing less of it than the rest of them
        to what the whole memory has in common.
        """
