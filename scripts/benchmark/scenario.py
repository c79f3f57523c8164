"""A scenario is a few checked calls that leave the graph as it was; servers take turns at it."""

import random
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from scripts.benchmark.client import ServerError
from scripts.benchmark.results import TIMED_OUT, Figure
from scripts.benchmark.session import Session, WrongAnswer

FEWEST_ROUNDS, MOST_ROUNDS = 3, 500
OVERRUN = 10  # a slow server may spend this many budgets to reach the fewest rounds


class Round(NamedTuple):
    rng: random.Random  # the same on every server
    first: bool  # the warm-up, in which writes are also read back


class Scenario(NamedTuple):
    run: Callable[[Session, Round], None]
    needs: str = ""  # a tool, "tool.argument" or resource; a server without it sits out
    budgets: float = 1
    idles: bool = False  # each round follows a pause, and the budget counts the pauses
    leaves_changes: bool = False  # its first round sets something up, and the store is then reset

    @property
    def name(self) -> str:
        return self.run.__name__


class Contestant:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.rounds, self.spent, self.problem = 0, 0.0, ""
        self._warm_up: dict[str, int] = {}
        session.samples.clear()
        session.command_peaks.clear()

    def wants_more(self, budget: float) -> bool:
        allowed = budget * OVERRUN if self.rounds <= FEWEST_ROUNDS else budget
        unfinished = self.spent < allowed and self.rounds <= MOST_ROUNDS
        return not self.problem and (not self.rounds or unfinished)

    def play(self, scenario: Scenario) -> None:
        session = self.session
        rng = random.Random(f"{session.graph.seed} {scenario.name} {self.rounds}")
        started = time.perf_counter()
        session.begin(scenario.name)  # or the last scenario's figure would take the blame
        try:
            session.wake()
            scenario.run(session, Round(rng, first=not self.rounds))
        except TimeoutError:
            self.problem = TIMED_OUT
        except (ServerError, ConnectionError) as error:
            self.problem = f"failed: {error}"
        except WrongAnswer as error:
            self.problem = f"wrong: {error}"
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            self.problem = f"wrong: the reply has another shape ({error!r})"
        self.spent += time.perf_counter() - started
        if not self.rounds:
            self._warm_up = {name: len(taken) for name, taken in session.samples.items()}
        self.rounds += 1
        if self.problem:
            session.reset()

    def figures(self) -> Iterator[Figure]:
        session = self.session
        blank = Figure(session.graph.size, session.server.name, session.operation)
        for operation, samples in session.samples.items():
            # The warm-up counts only when there was time for nothing else.
            kept = samples[self._warm_up.get(operation, 0) :] or samples
            seconds, sizes = zip(*kept, strict=True)
            if not (self.problem and operation == session.operation):
                yield blank._replace(operation=operation).of(seconds, sizes)
        if self.problem:
            yield blank._replace(problem=self.problem, median=self._least_median())
            return
        for operation, peak in session.command_peaks.items():
            yield blank._replace(operation=operation + ", peak memory", unit="bytes").of([peak])

    def _least_median(self) -> float:
        """What a time-out shows: one sample of at least that long, among any that came before."""
        session = self.session
        if self.problem != TIMED_OUT or not session.patience:
            return 0
        earlier = session.samples.get(session.operation, [])
        kept = earlier[self._warm_up.get(session.operation, 0) :]
        return statistics.median([session.patience, *(seconds for seconds, _ in kept)])


def measure(
    scenario: Scenario, sessions: Sequence[Session], budget: float, pause: float = 0
) -> Iterator[Figure]:
    """Whoever has had the least time goes next, so all share the machine's good and bad spells."""
    contestants = [
        Contestant(s) for s in sessions if not scenario.needs or scenario.needs in s.offers
    ]
    budget *= scenario.budgets
    if scenario.idles:
        _play_with_pauses(scenario, contestants, budget, pause)
    else:
        while waiting := [c for c in contestants if c.wants_more(budget)]:
            min(waiting, key=lambda contestant: contestant.spent).play(scenario)
    for contestant in contestants:
        yield from contestant.figures()
        if scenario.leaves_changes:
            contestant.session.reset()


def _play_with_pauses(
    scenario: Scenario, contestants: Sequence[Contestant], budget: float, pause: float
) -> None:
    """All sit through the same pauses. A warm-up comes before the first."""
    for number in range(1 + max(1, round(budget / pause))):
        time.sleep(pause if number else 0)
        for contestant in contestants:
            if not contestant.problem:
                # Or only the first would find the processor asleep.
                time.sleep(pause / 50)
                contestant.play(scenario)
