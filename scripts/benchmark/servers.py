"""The servers that can be measured, and how each one's store is filled."""

import hashlib
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from scripts.benchmark.client import ServerError, StdioClient, environment
from scripts.benchmark.data import Graph

MMS, OFFICIAL, GO = "mms", "official", "Go"
HTTP, OAUTH, JSONL, NO_HISTORY = "mms HTTP", "mms OAuth", "mms JSONL", "mms no history"
AGED = "mms with a past"
OURS = (MMS, HTTP, OAUTH, JSONL, NO_HISTORY, AGED)
LOGIN = "benchmark"
PACKAGE = Path(__file__).parents[2] / "mms"

# Go leaves a larger batch, and all that it migrates, out of its full-text index, and then fails
# to delete or update those rows.
ENTITIES_PER_CALL = 20
RELATIONS_PER_CALL = 1_000


class Server(NamedTuple):
    name: str
    command: tuple[str, ...]  # "{memory}" stands for the store's path
    filled_by: Literal["copy", "migration", "tools"]
    flags: tuple[str, ...] = ()  # for serving only
    http: bool = False
    with_past: bool = False  # its graph has ten past facts for each present one
    baseline_of: str = ""  # the variant of mms that this is another version of

    def store(self, folder: Path) -> Path:
        return folder / ("memory.jsonl" if self.filled_by == "copy" else "memory.db")

    def argv(self, folder: Path, *arguments: str) -> list[str]:
        words = (*self.command, *arguments)
        return [word.replace("{memory}", str(self.store(folder))) for word in words]

    def env(self, folder: Path) -> dict[str, str]:
        kinds = ("STATE", "CACHE", "DATA")
        homes = {f"XDG_{kind}_HOME": str(folder / kind.lower()) for kind in kinds}
        return {"MEMORY_FILE_PATH": str(self.store(folder)), **homes}


def mms_variants(command: Sequence[str]) -> list[Server]:
    mms = Server(MMS, tuple(command), "migration")
    http = ("--transport", "http", "--host", "127.0.0.1", "--port", "0")
    oauth = (*http, "--oauth-user", LOGIN, "--oauth-pass", LOGIN)
    return [
        mms,
        mms._replace(name=HTTP, flags=http, http=True),
        mms._replace(name=OAUTH, flags=oauth, http=True),
        mms._replace(name=JSONL, flags=("--storage", "jsonl"), filled_by="copy"),
        mms._replace(name=NO_HISTORY, flags=("--history-days", "0")),
        mms._replace(name=AGED, with_past=True),
    ]


def baselines(command: Sequence[str]) -> list[Server]:
    """Another version of mms, to run beside each variant."""
    return [
        variant._replace(name=baseline_name(variant.name), baseline_of=variant.name)
        for variant in mms_variants(command)
    ]


def baseline_name(variant: str) -> str:
    return f"{variant}, baseline"


def official(command: Sequence[str]) -> Server:
    return Server(OFFICIAL, tuple(command), "copy")


def go(command: Sequence[str]) -> Server:
    flags = ("--transport", "stdio", "--storage", "sqlite", "--memory", "{memory}")
    return Server(GO, tuple(command), "tools", flags)


class Stores:
    """One graph in each server's own form, kept in the work folder for later runs."""

    def __init__(self, graph: Graph, work: Path) -> None:
        self.graph = graph
        text = b"".join(graph.jsonl())
        self._folder = work / f"{graph.size}-{hashlib.sha256(text).hexdigest()[:12]}"
        self.source = self._folder / "jsonl" / "memory.jsonl"
        self.source.parent.mkdir(parents=True, exist_ok=True)
        self.source.write_bytes(text)
        self._edition = _mms_edition()

    def filled(self, server: Server) -> Path:
        """A folder that holds the server's store, to be copied and never opened."""
        if server.filled_by == "copy":
            return self.source.parent
        family = self._folder / _digest((server.command, server.with_past))
        folder = family / (self._edition if server.filled_by == "migration" else "store")
        if not folder.exists():
            shutil.rmtree(family, ignore_errors=True)
            partial = family / "partial"
            partial.mkdir(parents=True)
            (self._migrate if server.filled_by == "migration" else self._call)(server, partial)
            partial.rename(folder)
        return folder

    def _migrate(self, server: Server, folder: Path) -> None:
        # The source is a copy that is then removed, so that the store has no other file to watch.
        source = folder / self.source.name
        with source.open("wb") as file:
            file.writelines(self.graph.jsonl(with_past=server.with_past))
        argv = server.argv(folder, "--migrate", str(source), "--migrate-to", "{memory}")
        done = subprocess.run(argv, env=environment(server.env(folder)), capture_output=True)
        if done.returncode:
            raise ServerError(done.stderr.decode(errors="replace")[-500:])
        source.unlink()

    def _call(self, server: Server, folder: Path) -> None:
        with StdioClient(server.argv(folder, *server.flags), server.env(folder)) as client:
            client.initialize()
            for kind, items, step in (
                ("entities", list(self.graph.entities.values()), ENTITIES_PER_CALL),
                ("relations", self.graph.relations, RELATIONS_PER_CALL),
            ):
                for start in range(0, len(items), step):
                    client.call(f"create_{kind}", {kind: items[start : start + step]})


def _mms_edition() -> str:
    """Changes with the code that decides what a migrated store holds."""
    layers = ("database", "search", "graph", "formats", "store")
    files = sorted(path for layer in layers for path in (PACKAGE / layer).rglob("*.*"))
    return _digest([path.read_bytes() for path in files if path.suffix in (".py", ".sql")])


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
