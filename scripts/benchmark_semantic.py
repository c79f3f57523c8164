"""Time mms with and without --semantic, on the benchmark's graph. See docs/semantic.md.

    python -m scripts.benchmark_semantic --work FOLDER

Embedding the large memory takes several minutes, so it is kept in FOLDER for the next run.
"""

import argparse
import random
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from scripts.benchmark.client import ServerError, StdioClient, peak_memory
from scripts.benchmark.data import Graph, Record
from scripts.benchmark.reads import QUERY_PATTERNS

OBSERVATIONS_PER_ENTITY = 5
ROUNDS = 5
CALLS_PER_ROUND = 400


def start(memory: Path, *flags: str) -> StdioClient:
    client = StdioClient([sys.executable, "-m", "mms", "--memory", str(memory), *flags])
    client.initialize()
    return client


def wait_until_embedded(client: StdioClient) -> None:
    while client.call("search_nodes", {"query": "?"}).data.get("semanticPending"):
        if notices := client.call("read_graph", {"limit": 1}).data.get("notices"):
            sys.exit("\n".join(notices))
        time.sleep(0.5)


def prepare(graph: Graph, memory: Path) -> None:
    with start(memory, "--semantic") as client:
        if not client.call("read_graph", {"limit": 1}).data["totalEntities"]:
            client.call("create_entities", {"entities": list(graph.entities.values())})
        pending = client.call("search_nodes", {"query": "?"}).data.get("semanticPending")
        began = time.perf_counter()
        wait_until_embedded(client)
        print(f"{pending:,} observations ready after {time.perf_counter() - began:.1f} s")


def compare(
    words: StdioClient, meaning: StdioClient, tool: str, calls: Callable[[], Iterable[Record]]
) -> None:
    """The servers take turns with the same calls, and neither works during the other's turn."""
    seconds: dict[StdioClient, list[float]] = {words: [], meaning: []}
    for _ in range(ROUNDS):
        arguments = list(calls())
        for client, samples in seconds.items():
            wait_until_embedded(meaning)
            samples += [client.call(tool, each).seconds for each in arguments]
    without, with_flag = (1000 * statistics.median(samples) for samples in seconds.values())
    print(f"{tool:<18}{without:>8.2f} ms{with_flag:>10.2f} ms{with_flag / without:>8.2f}x")


def measure(observations: int, work: Path) -> None:
    graph, rng = Graph(observations // OBSERVATIONS_PER_ENTITY, seed=0), random.Random(0)
    memory = work / f"semantic-{observations}.db"
    prepare(graph, memory)

    def searches() -> Iterable[Record]:
        for pattern in rng.choices(QUERY_PATTERNS, k=CALLS_PER_ROUND):
            yield {"query": graph.phrase(rng, pattern)}

    def additions() -> Iterable[Record]:
        for entity in rng.choices(graph.ordinary, k=CALLS_PER_ROUND):
            contents = [graph.language.sentence(rng)]
            yield {"observations": [{"entityName": entity["name"], "contents": contents}]}

    copies = [Path(shutil.copy(memory, work / name)) for name in ("words.db", "meaning.db")]
    with start(copies[0]) as words, start(copies[1], "--semantic") as meaning:
        print(f"{'median':<18}{'words':>11}{'--semantic':>13}{'ratio':>9}")
        compare(words, meaning, "search_nodes", searches)
        compare(words, meaning, "add_observations", additions)
        small, large = ((peak_memory(each.process.pid) or 0) / 1e6 for each in (words, meaning))
        print(f"{'peak memory':<18}{small:>8.0f} MB{large:>10.0f} MB\n")
    for copy in copies:
        copy.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m scripts.benchmark_semantic",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--work", type=Path, required=True, help="a folder for the memories")
    parser.add_argument(
        "--sizes", type=int, nargs="+", default=[5_000, 100_000], help="in observations"
    )
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for size in options.sizes:
        measure(size, options.work)


if __name__ == "__main__":
    try:
        main()
    except (ServerError, OSError) as error:
        sys.exit(str(error))
