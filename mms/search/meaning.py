"""What ranking asks of search by meaning, which `semantic` supplies when it is on."""

from collections.abc import Callable, Iterable
from typing import Protocol


class Meaning(Protocol):
    """One query's."""

    def nearest(self, passing: Callable[[list[int]], list[int]]) -> list[int]:
        """The few observations that match by meaning, of those that `passing` lets through."""

    def similarities(self, ids: Iterable[int]) -> dict[int, float]:
        """The cosine to each of these observations that has a vector yet."""
