"""Kill writers at random moments, and check that nothing acknowledged is lost or half there.

    .venv/bin/python -m scripts.crash --rounds 200

In each round four processes write to one memory until each gets SIGKILL. Three are servers that
create, merge and undo; the fourth runs `mms import`. Rounds alternate between a database and a
live JSONL file. This shows safety against a crash, not against a loss of power.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

MMS = [sys.executable, "-m", "mms"]
_FACTS = 20
_IMPORTED = 300
# A memory is started afresh this often, so that checking all of it stays quick.
_ROUNDS_PER_MEMORY = 10

Entities = dict[str, list[str]]


class Unit(NamedTuple):
    """Entities that one writer works on, and the states that they may rightly be found in."""

    names: list[str]
    allowed: list[Entities]


class Server:
    def __init__(self, flags: list[str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([*MMS, *flags], stdin=pipe, stdout=pipe)
        assert self.process.stdin and self.process.stdout  # noqa: PT018
        self._input, self._output = self.process.stdin, self.process.stdout
        self._request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}})

    def call(self, tool: str, **arguments: object) -> Any:
        """The result, or the text of a refusal. Raises OSError once the server is dead."""
        result = self._request("tools/call", {"name": tool, "arguments": arguments})
        return (
            result["content"][0]["text"] if result.get("isError") else result["structuredContent"]
        )

    def _request(self, method: str, params: object) -> Any:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self._input.write(json.dumps(message).encode() + b"\n")
        self._input.flush()
        line = self._output.readline()
        if not line.endswith(b"\n"):
            raise BrokenPipeError
        return json.loads(line)["result"]


def facts(name: str) -> list[str]:
    return [f"{name} fact {number}" for number in range(_FACTS)]


def records(entities: Entities) -> Iterator[dict[str, object]]:
    for name, observations in entities.items():
        yield {"name": name, "entityType": "test", "observations": observations}


def write_until_killed(flags: list[str], tag: str, delay: float, done: Counter[str]) -> list[Unit]:
    server, units = Server(flags), []
    killer = threading.Timer(delay, server.process.kill)
    with suppress(OSError), server.process:
        server.call("read_graph")
        killer.start()
        for number in count():
            a, b = f"{tag}-{number}-a", f"{tag}-{number}-b"
            apart, merged = {a: facts(a), b: facts(b)}, {b: facts(b) + facts(a)}
            units.append(unit := Unit([a, b], [{}]))

            def step(state: Entities, tool: str, unit: Unit = unit, **arguments: object) -> Any:
                unit.allowed.append(state)
                result = server.call(tool, **arguments)
                # A killed writer can cost a live file some history, so an undo may be refused.
                if isinstance(result, str) and not ("jsonl" in flags and tool == "undo_change"):
                    raise RuntimeError(result)
                del unit.allowed[isinstance(result, str)]
                done[tool] += not isinstance(result, str)
                return result

            step(apart, "create_entities", entities=list(records(apart)))
            change = step(merged, "merge_entities", sourceName=a, targetName=b)
            if number % 2:
                step(apart, "undo_change", changeId=change["changeId"])
    return units


def import_until_killed(
    flags: list[str], source: Path, delay: float, done: Counter[str]
) -> list[Unit]:
    entities = {f"{source.stem}-{number}": ["imported"] for number in range(_IMPORTED)}
    source.write_text("".join(json.dumps(record) + "\n" for record in records(entities)))
    command = [*MMS, "import", str(source), *flags]
    try:
        subprocess.run(command, timeout=delay, check=True, stdout=subprocess.DEVNULL)
    except subprocess.TimeoutExpired:
        return [Unit(list(entities), [{}, entities])]
    done["import"] += 1
    return [Unit(list(entities), [entities])]


def check(flags: list[str], units: list[Unit]) -> None:
    server = Server(flags)
    found: Entities = {}
    with server.process:
        page: dict[str, Any] = {"nextCursor": None}
        while "nextCursor" in page:
            page = server.call("read_graph", mode="full", cursor=page["nextCursor"])
            for entity in page["entities"]:
                found.setdefault(entity["name"], []).extend(entity["observations"])
    for unit in units:
        state = {name: found.pop(name) for name in unit.names if name in found}
        if state not in unit.allowed:
            raise RuntimeError(f"{unit.names[0]} was lost or is half there: {str(state)[:300]}")
        unit.allowed[:] = [state]
    if found:
        raise RuntimeError(f"Nobody wrote {next(iter(found))}")
    subprocess.run([*MMS, "doctor", *flags], check=True, stdout=subprocess.DEVNULL)


def run(folder: Path, rounds: int, seed: int) -> Counter[str]:
    """Returns how many calls of each kind were acknowledged. Raises at the first loss."""
    rng, done = random.Random(seed), Counter[str]()
    written: dict[Path, list[Unit]] = {}
    for number in range(rounds):
        storage, suffix = [("sqlite", "db"), ("jsonl", "jsonl")][number % 2]
        path = folder / f"{storage}-{number // _ROUNDS_PER_MEMORY}.{suffix}"
        flags = ["--memory", str(path), "--storage", storage]
        with ThreadPoolExecutor(4) as pool:
            writers = [
                pool.submit(
                    write_until_killed, flags, f"r{number}w{n}", rng.uniform(0.02, 0.4), done
                )
                for n in range(3)
            ]
            source = folder / f"import{number}.jsonl"
            writers.append(
                pool.submit(import_until_killed, flags, source, rng.uniform(0.3, 1), done)
            )
        units = written.setdefault(path, [])
        units += [unit for writer in writers for unit in writer.result()]
        check(flags, units)
        for copy in folder.glob("*.displaced-*"):
            raise RuntimeError(f"Only mms wrote, yet it reported a displaced write: {copy.name}")
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_CACHE_HOME=folder, XDG_STATE_HOME=folder)  # for the live indexes
        done = run(Path(folder), options.rounds, options.seed)
    kept = ", ".join(f"{count} {tool}" for tool, count in sorted(done.items()))
    print(f"{options.rounds} rounds in {time.monotonic() - started:.0f} s. All kept: {kept}.")


if __name__ == "__main__":
    main()
