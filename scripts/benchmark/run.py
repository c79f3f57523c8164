"""Which servers meet in which scenarios, and running them at one size."""

import gc
import tempfile
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from scripts.benchmark.commands import COMMANDS, MIGRATION
from scripts.benchmark.contention import CONTENTION
from scripts.benchmark.data import Graph
from scripts.benchmark.features import AS_OF, FEATURES, REMOTE
from scripts.benchmark.reads import (
    EVERYDAY_READS,
    IDLE_READS,
    LIVE_READS,
    OPEN,
    OTHER_READS,
    STARTUP,
)
from scripts.benchmark.results import Figure, Results
from scripts.benchmark.scenario import Scenario, measure
from scripts.benchmark.servers import (
    AGED,
    GO,
    HTTP,
    JSONL,
    MMS,
    NO_HISTORY,
    OAUTH,
    OFFICIAL,
    OURS,
    Server,
    Stores,
)
from scripts.benchmark.session import Session
from scripts.benchmark.writes import BULK_WRITES, EVERYDAY_WRITES, IDLE_WRITES, OTHER_WRITES

EVERYDAY = (*EVERYDAY_READS, *EVERYDAY_WRITES)
CALLS = (*EVERYDAY, *OTHER_WRITES, *OTHER_READS, *BULK_WRITES)
IDLE = (*IDLE_READS, *IDLE_WRITES)
# Start-up is first, so that the calls find the servers that it leaves running.
SCENARIOS = (
    *STARTUP,
    *CALLS,
    *IDLE,
    *LIVE_READS,
    *AS_OF,
    *FEATURES,
    *REMOTE,
    *CONTENTION,
    *COMMANDS,
    *MIGRATION,
)
PEERS = "*"
SECTIONS: Mapping[str, tuple[Sequence[str], Sequence[Scenario]]] = {
    "calls": ((MMS, PEERS), CALLS),
    "http": ((HTTP,), CALLS),
    "jsonl": ((JSONL, OFFICIAL), (*EVERYDAY, *STARTUP, *LIVE_READS)),
    "history": ((MMS, NO_HISTORY), EVERYDAY_WRITES),
    "oauth": ((HTTP, OAUTH), (OPEN,)),
    "startup": ((MMS, PEERS), STARTUP),
    "idle": ((MMS, PEERS), IDLE),
    "past": ((MMS, AGED), (*EVERYDAY_READS, *AS_OF)),
    "features": ((MMS,), FEATURES),
    "remote": ((HTTP,), REMOTE),
    "contention": ((HTTP,), CONTENTION),
    "commands": ((MMS,), COMMANDS),
    "migration": ((MMS, GO), MIGRATION),
}
WITHOUT_BASELINE = ("past", "features", "remote")
EVERYDAY_MEMORY = "peak memory, everyday calls"
PEAKS: Mapping[str, Sequence[Scenario]] = {
    EVERYDAY_MEMORY: EVERYDAY,
    "peak memory, all calls": CALLS,
}

Plan = Mapping[Scenario, Sequence[Server]]


def plan(servers: Sequence[Server], sections: Collection[str], only: Collection[str]) -> Plan:
    """`only` names the scenarios to keep; empty, it keeps all."""
    meetings = {}
    for scenario in SCENARIOS:
        chosen = [section for section in sections if scenario in SECTIONS[section][1]]
        met = [s for s in servers if any(_takes_part(s, section) for section in chosen)]
        if met and (not only or scenario.name in only):
            meetings[scenario] = met
    return meetings


def _takes_part(server: Server, section: str) -> bool:
    names = SECTIONS[section][0]
    if server.baseline_of:
        return server.baseline_of in names and section not in WITHOUT_BASELINE
    return server.name in names or (PEERS in names and server.name not in OURS)


def run_size(
    graph: Graph,
    meetings: Plan,
    results: Results,
    *,
    work: Path,
    budget: float,
    pause: float,
    timeout: float,
    log: Callable[[str], None],
) -> None:
    stores = Stores(graph, work)
    gc.freeze()  # or collections would walk the graph in the middle of a timed call
    with ExitStack() as stack:
        stack.callback(gc.unfreeze)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=work)))
        sessions: dict[Server, Session] = {}
        for server in dict.fromkeys(server for met in meetings.values() for server in met):
            log(f"{graph.size:,}: filling the store of {server.name}")
            stores.filled(server)
            sessions[server] = Session(server, stores, scratch / str(len(sessions)), timeout)
            stack.callback(sessions[server].stop)

        for scenario, servers in meetings.items():
            started = time.perf_counter()
            met = [sessions[server] for server in servers]
            for figure in measure(scenario, met, budget, pause):
                results.add(figure)
                if figure.problem:
                    log(f"  {figure.server}, {figure.operation}: {figure.problem}")
            for server in servers:
                for operation, workload in PEAKS.items():
                    played = all(server in meetings.get(each, ()) for each in workload)
                    if (
                        scenario == workload[-1]
                        and played
                        and (peak := sessions[server].peak_memory())
                    ):
                        results.add(Figure(graph.size, server.name, operation, "bytes").of([peak]))
            log(f"{graph.size:,}: {scenario.name} took {time.perf_counter() - started:.1f} s")
