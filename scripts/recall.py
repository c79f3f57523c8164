"""Score the search of any stdio memory server on a folder of question sets.

    python -m scripts.recall FOLDER -- .venv/bin/mms

Each file NAME.jsonl or NAME.jsonl.gz is a set, and each of its lines a store:

    {"entities": [{"name", "entityType", "observations"}],
     "questions": [{"query", "answers": [observation], "entities": [name]}]}

A store is loaded into a new, empty memory, whose path is passed in MEMORY_FILE_PATH and put for
{memory} in the command. Each query then goes to search_nodes with no other argument.
"""

import argparse
import gzip
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from scripts.benchmark.client import ServerError, StdioClient

Record = dict[str, Any]

ENTITIES_PER_CALL = 5_000
UNNAMED = "(unnamed)"


class Outcome(NamedTuple):
    snippet_in_ten: bool
    entity_first: bool
    seconds: float


def read_stores(path: Path) -> list[Record]:
    content = path.read_bytes()
    lines = (gzip.decompress(content) if path.suffix == ".gz" else content).splitlines()
    stores = [json.loads(line) for line in lines if line.strip()]
    for store in stores:  # a server may refuse a blank name
        for entity in store["entities"]:
            entity["name"] = entity["name"].strip() or UNNAMED
        for question in store["questions"]:
            question["entities"] = [name.strip() or UNNAMED for name in question["entities"]]
    return stores


def filler(store: Record, count: int) -> Iterator[Record]:
    """Entities whose observations are the store's own words, as often as it uses them, shuffled."""
    rng = random.Random(0)
    facts = [fact.split() for entity in store["entities"] for fact in entity["observations"]]
    words = [word for fact in facts for word in fact]
    for number in range(count):
        observations = [
            " ".join(rng.choices(words, k=len(fact))) for fact in rng.choices(facts, k=5)
        ]
        yield {"name": f"Filler {number}", "entityType": "note", "observations": observations}


def judge(question: Record, reply: Any) -> tuple[bool, bool]:
    """Whether an answer is among the first ten snippets, and whether the first entity is right."""
    entities = reply.get("entities") or []
    # The official server has no snippets, and returns every observation instead.
    shown = [text for e in entities for text in e.get("snippets") or e.get("observations") or []]
    cores = [text.removeprefix("...").removesuffix("...").strip("…") for text in shown[:10]]
    return (
        any(core and core in answer for core in cores for answer in question["answers"]),
        bool(entities) and entities[0]["name"] in question["entities"],
    )


def ask(command: list[str], file_name: str, store: Record, filler_count: int) -> list[Outcome]:
    with tempfile.TemporaryDirectory() as folder:
        memory = str(Path(folder, file_name))
        argv = [argument.replace("{memory}", memory) for argument in command]
        with StdioClient(argv, env={"MEMORY_FILE_PATH": memory}) as client:
            client.initialize()
            for entities in (iter(store["entities"]), filler(store, filler_count)):
                while batch := list(islice(entities, ENTITIES_PER_CALL)):
                    client.call("create_entities", {"entities": batch})
            while client.call("search_nodes", {"query": "?"}).data.get("semanticPending"):
                time.sleep(0.2)
            outcomes = []
            for question in store["questions"]:
                reply = client.call("search_nodes", {"query": question["query"]})
                outcomes.append(Outcome(*judge(question, reply.data), reply.seconds))
            return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m scripts.recall",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sets", type=Path, help="a folder of sets, or one set")
    parser.add_argument("command", nargs="+", help="what starts the server, after --")
    parser.add_argument("--file-name", default="memory.db", help="of the memory (%(default)s)")
    parser.add_argument("--filler", type=int, default=0, help="entities to add after each store")
    parser.add_argument("--stores", type=int, help="use only the first so many of each set")
    options = parser.parse_args()
    paths = [options.sets] if options.sets.is_file() else sorted(options.sets.glob("*.jsonl*"))
    if not paths:
        parser.error(f"{options.sets} holds no .jsonl or .jsonl.gz file")

    print(f"{'set':<12}{'questions':>10}{'hit@10':>8}{'hit@1':>8}{'median ms':>11}")
    for path in paths:
        outcomes = [
            outcome
            for store in read_stores(path)[: options.stores]
            for outcome in ask(options.command, options.file_name, store, options.filler)
        ]
        if not outcomes:
            sys.exit(f"{path} holds no question")
        in_ten, first, seconds = zip(*outcomes, strict=True)
        print(
            f"{path.name.partition('.jsonl')[0]:<12}{len(outcomes):>10}"
            f"{100 * statistics.fmean(in_ten):>8.1f}{100 * statistics.fmean(first):>8.1f}"
            f"{1000 * statistics.median(seconds):>11.2f}",
            flush=True,
        )


if __name__ == "__main__":
    try:
        main()
    except (ServerError, OSError) as error:
        sys.exit(str(error))
