"""The project's targets for speed and memory, judged against a run's results."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scripts.benchmark.commands import BARE_INSERT, MIGRATE, WHOLE_GRAPH_COMMANDS
from scripts.benchmark.contention import BESIDE_READ, BESIDE_WRITE, CROWD, CROWD_ECHO, IDLE
from scripts.benchmark.reads import ALL_CONFLICTS, CONFLICTS, HUB, SPAWN, SUMMARY, WHOLE_GRAPH
from scripts.benchmark.results import Results
from scripts.benchmark.run import EVERYDAY_MEMORY
from scripts.benchmark.servers import GO, HTTP, MMS, NO_HISTORY, OAUTH, OFFICIAL
from scripts.benchmark.writes import BULK, SMALL_WRITES, TO_HUGE

WRITE_LEADS = {100: 1, 1_000: 5, 10_000: 40, 100_000: 300}
SEARCH_LEADS = {100: 1, 1_000: 3, 10_000: 15, 100_000: 50}
LEADS_OVER_GO = {"search_nodes": 10, SUMMARY: 2, CONFLICTS: 2, ALL_CONFLICTS: 2, BULK: 2}
MEDIUM, LARGE = 10_000, 100_000
WHOLE_GRAPH_WORK = (HUB, WHOLE_GRAPH, ALL_CONFLICTS, *WHOLE_GRAPH_COMMANDS)
FLAT, LINEAR = 1.2, 13  # a growth of 1 and of 10, with room for noise and deeper B-trees

Cases = Iterable[tuple[str, float | None]]


class Target(NamedTuple):
    """Met when every case keeps to the bound."""

    text: str
    bound: float
    at_least: bool
    cases: Cases
    unit: str = "×"

    @property
    def measured(self) -> list[tuple[str, float]]:
        """The worst case first."""
        known = [(name, value) for name, value in self.cases if value is not None]
        return sorted(known, key=lambda case: case[1], reverse=not self.at_least)

    @property
    def misses(self) -> list[tuple[str, float]]:
        sign = 1 if self.at_least else -1
        return [case for case in self.measured if sign * case[1] < sign * self.bound]

    @property
    def verdict(self) -> str:
        if self.misses:
            return "missed"
        if not self.measured:
            return "not measured"
        return "met" if all(value is not None for _, value in self.cases) else "partly measured"


def targets(results: Results) -> list[Target]:
    groups = (_against_official, _against_go, _growth, _http, _features)
    return [target for group in groups for target in group(results)]


def _leads(results: Results, size: int, peer: str, operations: Iterable[str]) -> Cases:
    return [(operation, results.ratio(size, operation, peer, MMS)) for operation in operations]


def _against_official(results: Results) -> Iterator[Target]:
    for what, operations, leads in (
        (
            "Each small write, and `open_nodes`,",
            (*SMALL_WRITES, TO_HUGE, "open_nodes"),
            WRITE_LEADS,
        ),
        ("`search_nodes`", ("search_nodes",), SEARCH_LEADS),
    ):
        for size, lead in leads.items():
            text = f"{what} at {size:,}: speed against the official server"
            yield Target(text, lead, True, _leads(results, size, OFFICIAL, operations))
    spawns = [(f"{size:,}", results.ratio(size, SPAWN, OFFICIAL, MMS)) for size in results.sizes]
    yield Target("Spawn to first result: speed against the official server", 1.25, True, spawns)
    text = f"Peak memory at {LARGE:,}: the official server's over mms's"
    yield Target(text, 10, True, _leads(results, LARGE, OFFICIAL, [EVERYDAY_MEMORY]))


def _against_go(results: Results) -> Iterator[Target]:
    for operation, lead in LEADS_OVER_GO.items():
        text = f"{operation} at {MEDIUM:,}: speed against Go"
        yield Target(text, lead, True, _leads(results, MEDIUM, GO, [operation]))
    tools = [operation for operation in _timed(results, MEDIUM, GO) if _is_tool(operation)]
    text = f"Every tool at {MEDIUM:,}: speed against Go"
    yield Target(text, 1, True, _leads(results, MEDIUM, GO, tools))


def _growth(results: Results) -> Iterator[Target]:
    def growth(operations: Iterable[str], small: int = MEDIUM) -> Cases:
        return [
            (name, _over(results.median(LARGE, MMS, name), results.median(small, MMS, name)))
            for name in operations
        ]

    timed = _timed(results, LARGE, MMS)
    calls = [name for name in timed if _is_tool(name) or name.startswith("memory://")]
    pages = [name for name in calls if name not in WHOLE_GRAPH_WORK]
    span = f"growth from {MEDIUM:,} to {LARGE:,}"
    yield Target(
        f"Spawn to first result: growth from 100 to {LARGE:,}", FLAT, False, growth([SPAWN], 100)
    )
    yield Target(f"Every call that returns one page: {span}", 4, False, growth(pages))
    yield Target(f"Work on the whole graph: {span}", LINEAR, False, growth(WHOLE_GRAPH_WORK))


def _http(results: Results) -> Iterator[Target]:
    rates, delays, tokens = [], [], []
    for size in results.sizes:
        crowd, echo = (results.median(size, HTTP, name) for name in (CROWD, CROWD_ECHO))
        rates.append((f"{size:,}", _over(echo, crowd)))
        tokens.append((f"{size:,}", results.ratio(size, "open_nodes", OAUTH, HTTP)))
        idle = results.get(size, HTTP, IDLE)
        for name in (BESIDE_READ, BESIDE_WRITE):
            busy = results.get(size, HTTP, name)
            allowed = idle and max(5 * idle.p95, 0.010)
            delays.append((f"{name}, {size:,}", _over(busy and busy.p95, allowed)))
    yield Target("`open_nodes` from 16 HTTP clients: rate over a bare echo's", 0.55, True, rates)
    text = "Small reads beside long work: p95 over 5 times the idle p95, or 10 ms if that is more"
    yield Target(text, 1, False, delays)
    yield Target("`open_nodes` with an OAuth token: time over that without", 1.1, False, tokens)


def _features(results: Results) -> Iterator[Target]:
    history = [
        (f"{name}, {size:,}", results.ratio(size, name, MMS, NO_HISTORY))
        for size in results.sizes
        for name in SMALL_WRITES
    ]
    yield Target("Each small write with history: time over that without", 1.3, False, history)
    migration, bare = (results.median(LARGE, MMS, name) for name in (MIGRATE, BARE_INSERT))
    text = f"Migration at {LARGE:,}"
    yield Target(
        f"{text}: time over a bare insert's", 4, False, [(MIGRATE, _over(migration, bare))]
    )
    peak = _over(results.median(LARGE, MMS, f"{MIGRATE}, peak memory"), 1e6)
    yield Target(f"{text}: peak memory", 200, False, [(MIGRATE, peak)], " MB")


def _timed(results: Results, size: int, server: str) -> list[str]:
    return [
        f.operation for f in results.figures if (f.size, f.server, f.unit) == (size, server, "s")
    ]


def _is_tool(operation: str) -> bool:
    return "_" in operation.partition(",")[0]


def _over(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top and bottom else None
