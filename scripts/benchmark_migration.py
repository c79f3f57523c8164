"""Time `mms --migrate` against putting the same text into a bare table with an FTS5 index.

python -m scripts.benchmark_migration [--sizes 25000 50000 100000] [--rounds 3]
"""

import argparse
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from scripts.benchmark.client import encode, environment
from scripts.benchmark.data import ENTITY_TYPES, Language

OBSERVATIONS_EACH = 5


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float = 0


def write_memory(path: Path, size: int) -> None:
    rng = random.Random(size)
    language = Language(rng)
    with path.open("wb") as file:
        for number in range(size):
            entity = {
                "type": "entity",
                "name": f"{language.name(rng, 2)} {number}",
                "entityType": rng.choice(ENTITY_TYPES),
                "observations": [language.sentence(rng) for _ in range(OBSERVATIONS_EACH)],
            }
            file.write(encode(entity) + b"\n")


def insert_bare(source: Path, target: Path) -> Cost:
    def rows() -> Iterator[tuple[str, str, str]]:
        with source.open("rb") as file:
            for entity in map(json.loads, file):
                for content in entity["observations"]:
                    yield entity["name"], entity["entityType"], content

    started, cpu_started = time.perf_counter(), time.process_time()
    with closing(sqlite3.connect(target)) as db, db:
        db.execute("CREATE TABLE fact (name, type, content)")
        db.execute("CREATE VIRTUAL TABLE words USING fts5 (name, type, content, content = fact)")
        db.executemany("INSERT INTO fact VALUES (?, ?, ?)", rows())
        db.execute("INSERT INTO words (words) VALUES ('rebuild')")
    return Cost(time.perf_counter() - started, time.process_time() - cpu_started)


def migrate(source: Path, target: Path, size: int) -> Cost:
    if sys.platform == "win32":
        raise SystemExit("This benchmark needs wait4(), which Windows lacks.")
    command = [sys.executable, "-m", "mms", f"--migrate={source}", f"--migrate-to={target}"]
    started = time.perf_counter()
    with subprocess.Popen(command, env=environment({}), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        raise SystemExit("The migration failed.")
    with closing(sqlite3.connect(target)) as db:
        if db.execute("SELECT count(*) FROM entity").fetchone() != (size,):
            raise SystemExit("The migration lost entities.")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes)


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[25_000, 50_000, 100_000])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print("| Entities | Bare insert | Migration | Ratio | Ratio of CPU time | Peak memory |")
    print("|---|---|---|---|---|---|")
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "memory.jsonl"), Path(folder, "memory.db")
            write_memory(source, size)
            bare_costs, our_costs = [], []
            for _ in range(arguments.rounds):
                bare_costs.append(insert_bare(source, target))
                target.unlink()
                our_costs.append(migrate(source, target, size))
                target.unlink()
        bare, ours = median(bare_costs), median(our_costs)
        print(
            f"| {size:,} | {bare.seconds:.1f} s | {ours.seconds:.1f} s "
            f"| {ours.seconds / bare.seconds:.1f} | {ours.cpu_seconds / bare.cpu_seconds:.1f} "
            f"| {ours.megabytes:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
