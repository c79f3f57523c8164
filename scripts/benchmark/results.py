"""What a run found, as it is saved in JSON."""

import json
import math
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from scripts.benchmark.servers import OURS, baseline_name

TIMED_OUT = "timed out"


class Figure(NamedTuple):
    """One operation on one server at one size. With a problem, only a time-out has a median."""

    size: int
    server: str
    operation: str
    unit: str = "s"
    samples: int = 0
    median: float = 0
    p95: float = 0
    worst: float = 0
    reply_bytes: int = 0
    problem: str = ""

    def of(self, values: Sequence[float], reply_bytes: Sequence[int] = (0,)) -> Self:
        ranked = sorted(values)
        return self._replace(
            samples=len(ranked),
            median=statistics.median(ranked),
            p95=ranked[math.ceil(0.95 * len(ranked)) - 1],
            worst=ranked[-1],
            reply_bytes=statistics.median_low(reply_bytes),
        )


def peers(figures: Iterable[Figure]) -> list[str]:
    """The servers that are no version of mms."""
    own = {*OURS, *map(baseline_name, OURS)}
    return list(dict.fromkeys(figure.server for figure in figures if figure.server not in own))


class Results:
    def __init__(self, about: dict[str, Any], figures: Sequence[Figure] = ()) -> None:
        self.about = about
        self._figures = {figure[:3]: figure for figure in figures}

    @property
    def figures(self) -> list[Figure]:
        return list(self._figures.values())

    @property
    def sizes(self) -> list[int]:
        return sorted({figure.size for figure in self.figures})

    def add(self, figure: Figure) -> None:
        self._figures[figure[:3]] = figure

    def get(self, size: int, server: str, operation: str) -> Figure | None:
        return self._figures.get((size, server, operation))

    def median(self, size: int, server: str, operation: str) -> float | None:
        """None unless the server answered, and rightly."""
        figure = self.get(size, server, operation)
        return figure.median if figure and not figure.problem else None

    def ratio(self, size: int, operation: str, theirs: str, ours: str) -> float | None:
        """Their median over ours; a lower bound if they timed out."""
        their, our = self.get(size, theirs, operation), self.median(size, ours, operation)
        return their.median / our if their and their.median and our else None

    def save(self, path: Path) -> None:
        document = {"about": self.about, "figures": [f._asdict() for f in self.figures]}
        path.write_text(json.dumps(document, indent=1), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        document = json.loads(path.read_text(encoding="utf-8"))
        return cls(document["about"], [Figure(**figure) for figure in document["figures"]])
