"""Score search on a folder of question sets.

    python -m scripts.recall FOLDER                    this checkout, in this process
    python -m scripts.recall FOLDER -- COMMAND...      any stdio memory server

Each file NAME.jsonl or NAME.jsonl.gz is a set, and each of its lines a store:

    {"entities": [{"name", "entityType", "observations"}],
     "relations": [{"from", "relationType", "to"}],
     "writes": [[entity, fact]],      each is one call, in this order
     "questions": [{"query", "answers", "entities", "via"}]}

A store is loaded into a new memory, whose path is passed in MEMORY_FILE_PATH and put for {memory}
in the command. Each query then goes to search_nodes with no other argument. The measures are:

    current   in a store with writes: the first snippet holds one of the answers
    path      for a question with via: a reply of at most 2,500 bytes joins via to an answer
    hit@10    for a question with entities: one of the first ten snippets is from an answer
    hit@1     for the same: the first entity is one of those
    hit@5     for any other question: one of the first five snippets is from an answer

A checksum of the query puts each question in the tuning part or the held-out part. Choose weights
and rules on the first, and report the second.
"""

import argparse
import gzip
import hashlib
import json
import random
import shutil
import statistics
import sys
import tempfile
import time
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import trio

import mms.database
from mms.api.semantic import Semantic
from mms.api.service import open_service
from mms.errors import MmsError
from mms.search.semantic.files import DEFAULT_MODEL
from mms.search.text.words import ANALYSER_VERSION
from mms.store.open import open_memory
from mms.store.paths import MemoryOptions
from scripts.benchmark.client import ServerError, StdioClient

Record = dict[str, Any]
CallTool = Callable[[str, Record], Awaitable[bytes]]

PARTS = ("tuning", "held-out")
ITEMS_PER_CALL = 5_000
PATH_REPLY_BYTES = 2_500
UNNAMED = "(unnamed)"


class Outcome(NamedTuple):
    query: str
    hits: dict[str, bool]  # by measure
    reply_bytes: int
    seconds: float


def read_stores(path: Path) -> list[Record]:
    content = path.read_bytes()
    lines = (gzip.decompress(content) if path.suffix == ".gz" else content).splitlines()
    stores = [json.loads(line) for line in lines if line.strip()]
    for store in stores:  # a server may refuse a blank name
        for entity in store.setdefault("entities", []):
            entity["name"] = entity["name"].strip() or UNNAMED
        for question in store["questions"]:
            if "entities" in question:
                question["entities"] = [name.strip() or UNNAMED for name in question["entities"]]
    return stores


def part_of(question: Record) -> str:
    return PARTS[zlib.crc32(question["query"].encode()) % 2]


def filler(store: Record, count: int) -> Iterator[Record]:
    """Entities whose observations are the store's own words, as often as it uses them, shuffled."""
    rng = random.Random(0)
    facts = [fact.split() for entity in store["entities"] for fact in entity["observations"]]
    words = [word for fact in facts for word in fact]
    for number in range(count if facts else 0):
        observations = [
            " ".join(rng.choices(words, k=len(fact))) for fact in rng.choices(facts, k=5)
        ]
        yield {"name": f"Filler {number}", "entityType": "note", "observations": observations}


def judge(store: Record, question: Record, text: bytes) -> dict[str, bool]:
    reply, answers = json.loads(text), question["answers"]
    entities = reply.get("entities") or []
    # The official server has no snippets, and returns every observation instead.
    shown = [text for e in entities for text in e.get("snippets") or e.get("observations") or []]
    cores = [text.removeprefix("...").removesuffix("...").strip("…") for text in shown]
    is_answer = [bool(core) and any(core in answer for answer in answers) for core in cores]
    if "writes" in store:
        return {"current": bool(shown) and any(it.lower() in shown[0].lower() for it in answers)}
    if "via" in question:
        joined = [{step["from"], step["to"]} for path in reply.get("paths", ()) for step in path]
        joined += [{it["name"], it["relatedTo"]} for it in reply.get("relatedEntities", ())]
        is_joined = any({question["via"], answer} in joined for answer in answers)
        return {"path": is_joined and len(text) <= PATH_REPLY_BYTES}
    if "entities" in question:
        is_first = bool(entities) and entities[0]["name"] in question["entities"]
        return {"hit@10": any(is_answer[:10]), "hit@1": is_first}
    return {"hit@5": any(is_answer[:5])}


@asynccontextmanager
async def serve(folder: Path, options: argparse.Namespace) -> AsyncIterator[CallTool]:
    """A server on the memory in this folder."""
    memory = str(folder / options.file_name)
    if options.command:
        argv = [argument.replace("{memory}", memory) for argument in options.command]
        with StdioClient(argv, env={"MEMORY_FILE_PATH": memory}) as client:

            async def call(tool: str, arguments: Record) -> bytes:
                return str(client.call(tool, arguments).result["content"][0]["text"]).encode()

            client.initialize()
            yield call
        return
    async with open_memory(MemoryOptions(memory)) as store, trio.open_nursery() as nursery:
        semantic = Semantic(store, DEFAULT_MODEL, replaces=True) if options.semantic else None
        if semantic:
            await semantic.catch_up()
            nursery.start_soon(semantic.keep_embedding)
        async with open_service(store, semantic=semantic) as service:
            caller = service.connect()
            yield lambda tool, arguments: caller.call_tool(tool, arguments, "recall")
        nursery.cancel_scope.cancel()


async def wait_for_vectors(call: CallTool) -> None:
    while json.loads(await call("search_nodes", {"query": "?"})).get("semanticPending"):
        await trio.sleep(0.2)


async def load(call: CallTool, store: Record, filler_count: int) -> None:
    for tool, key, items in (
        ("create_entities", "entities", iter(store["entities"])),
        ("create_relations", "relations", iter(store.get("relations", ()))),
        ("create_entities", "entities", filler(store, filler_count)),
    ):
        while batch := list(islice(items, ITEMS_PER_CALL)):
            await call(tool, {key: batch})
    for name, fact in store.get("writes", ()):
        entity = {"name": name, "entityType": "thing", "observations": [fact]}
        await call("create_entities", {"entities": [entity]})
    await wait_for_vectors(call)


def place_in_cache(store: Record, options: argparse.Namespace) -> Path:
    schema = [path.read_text() for path in sorted(Path(mms.database.__path__[0]).rglob("*.sql"))]
    server = options.command or [schema, ANALYSER_VERSION, options.semantic]
    recipe = json.dumps([store, server, options.file_name, options.filler])
    return Path(options.cache, hashlib.sha256(recipe.encode()).hexdigest()[:16])


async def loaded(store: Record, options: argparse.Namespace) -> Path:
    """A folder that holds the store as a memory, made now unless the cache has it."""
    folder = place_in_cache(store, options)
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            async with serve(Path(scratch), options) as call:
                await load(call, store, options.filler)
            shutil.copytree(scratch, folder)
    return folder


async def ask(store: Record, part: str, options: argparse.Namespace) -> list[Outcome]:
    """Searches change what was last used, so each part gets its own copy of the memory."""
    clock = time.perf_counter if options.command else time.process_time
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(await loaded(store, options), scratch, dirs_exist_ok=True)
        async with serve(Path(scratch), options) as call:
            await wait_for_vectors(call)
            for question in store["questions"]:
                if part_of(question) == part:
                    query, start = question["query"], clock()
                    text = await call("search_nodes", {"query": query})
                    seconds = clock() - start
                    hits = judge(store, question, text)
                    outcomes.append(Outcome(query, hits, len(text), seconds))
    return outcomes


async def report(paths: list[Path], options: argparse.Namespace) -> None:
    row = "{:<13}{:<10}{:<9}{:>9}{:>7}{:>14}{:>11}".format
    print(row("set", "part", "measure", "questions", "score", "median bytes", "median ms"))
    for path in paths:
        name, stores = path.name.partition(".jsonl")[0], read_stores(path)[: options.stores]
        for part in [options.part] if options.part else PARTS:
            outcomes = [each for store in stores for each in await ask(store, part, options)]
            for measure in outcomes[0].hits if outcomes else ():
                score = 100 * statistics.fmean(each.hits[measure] for each in outcomes)
                size = statistics.median(each.reply_bytes for each in outcomes)
                ms = 1000 * statistics.median(each.seconds for each in outcomes)
                figures = len(outcomes), f"{score:.1f}", f"{size:.0f}", f"{ms:.2f}"
                print(row(name, part, measure, *figures), flush=True)
            if options.misses:
                for each in outcomes:
                    if missed := [measure for measure, hit in each.hits.items() if not hit]:
                        print(f"  missed {', '.join(missed)}: {each.query}")


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m scripts.recall",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sets", type=Path, nargs="+", help="folders of sets, or sets")
    add("--part", choices=PARTS, help="ask only the questions of this part")
    add("--semantic", action="store_true", help="search by meaning too (without a command)")
    add("--cache", type=Path, help="a folder that keeps the loaded memories for the next run")
    add("--misses", action="store_true", help="list the questions that were missed")
    add("--file-name", default="memory.db", help="of the memory (%(default)s)")
    add("--filler", type=int, default=0, help="entities to add after each store")
    add("--stores", type=int, help="use only the first so many of each set")
    end = argv.index("--") if "--" in argv else len(argv)
    options = parser.parse_args(argv[:end])
    options.command = argv[end + 1 :]
    paths = [
        path
        for given in options.sets
        for path in ([given] if given.is_file() else sorted(given.glob("*.jsonl*")))
    ]
    if not paths:
        parser.error("no .jsonl or .jsonl.gz file was found")
    with tempfile.TemporaryDirectory() as scratch:
        options.cache = options.cache or Path(scratch)
        trio.run(report, paths, options)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (ServerError, MmsError, OSError) as error:
        sys.exit(str(error))
