"""`mms doctor`: which file holds the memory and why, and whether all is well with it."""

import os
import platform
import shlex
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import apsw

from mms import times
from mms.cli.arguments import command, switch
from mms.cli.hook.state import last_failure
from mms.cli.memory import memory_options, repository_root
from mms.cli.settings import REMOTE, SEMANTIC, Settings
from mms.cli.setup import survey
from mms.cli.setup.clients import known_clients
from mms.cli.terminal import bold, green, print_item, printable, red, remark, yellow
from mms.database import Connection
from mms.errors import MmsError, UsageError
from mms.graph import integrity, reads
from mms.search import index
from mms.search.integrity import index_problems
from mms.search.salvage import reset_postings
from mms.search.semantic import stored
from mms.store.atomic_files import sidecar_files
from mms.store.backend import Backend
from mms.store.databases import inspect
from mms.store.errors import Damaged, why_unwritable
from mms.store.open import open_backend
from mms.store.paths import Location, locate
from mms.store.sqlite import snapshots
from mms.store.user_files import index_file
from mms.version import VERSION
from mms.wording import plural

_LABEL_WIDTH = 13
_SERVER_SECONDS = 10
_PENDING = {
    "blank": "is made when a server first starts",
    "go": "is the Go server's, and is upgraded when mms first serves it",
    "older": "is from an older mms, and is upgraded when this one first serves it",
}


@command(
    "mms doctor --repair",
    *SEMANTIC,
    *REMOTE,
    repair=switch("rebuild the search index and the counts"),
)
def doctor(settings: Settings, repair: bool) -> int:
    if settings.url:
        if repair:
            raise UsageError("--repair works only on files. Run it on the server.")
        return _check_server(settings)
    options = memory_options(settings)
    location = locate(options)
    named_by = settings.memory_named_by
    is_variable = named_by and not named_by.startswith("-")
    _describe(str(location.path))
    _row("Why", [f"{location.why} (${named_by} is set)" if is_variable else location.why])
    _check_clients(str(location.path))
    _describe_file(location)
    has_model = _check_model(settings) if settings.semantic else True
    with open_backend(options._replace(read_only=True)) as backend:
        is_sound = _check("File", _file_problems, backend)
        agrees = is_sound and _check_agreement(backend)
        if is_sound:
            _summarise(backend)
    _row("Snapshots", [", ".join(days)] if (days := _snapshot_days(location.path)) else [])
    _row("Pre-upgrade", list(map(str, snapshots.kept_before_upgrades(location.path))))
    _verdict("Permissions", _permission_problems(location.path), yellow)

    if not is_sound:
        remark(
            "The file is damaged, and mms leaves it untouched. Go back to a backup with "
            "`mms restore`; `mms export` may still save what can be read."
        )
    elif repair:
        with open_backend(options, create=False) as backend:
            with backend.writing() as db:
                db.execute("REINDEX")
                integrity.repair(db)
                reset_postings(db)
                index.rebuild(db)
                stored.repair(db)
            print(f"\n{bold('Rebuilt the indexes and the counts.')}")
            agrees = _check_agreement(backend)
    elif not agrees:
        remark("`mms doctor --repair` rebuilds the indexes and the counts from the memories.")
    return 0 if agrees and has_model else 1


def _check_server(settings: Settings) -> int:
    from mms.cli.remote import Server

    server = Server(settings)
    _describe(server.url)
    _check_clients(server.url)
    try:
        tools = server.ask("tools/list", {}, "mms doctor", _SERVER_SECONDS)["tools"]
    except MmsError as error:
        _verdict("Server", [str(error)], red)
        return 1
    _verdict("Server", [], red)
    can_write = any(tool["name"] == "create_entities" for tool in tools)
    _row("Rights", ["read-write" if can_write else "read-only"])
    remark("To check the memory's file, run `mms doctor` on the server.")
    return 0


def _describe(memory: str) -> None:
    versions = f"Python {platform.python_version()}, SQLite {apsw.sqlite_lib_version()}"
    _row("Version", [f"mms {VERSION}, on {versions}"])
    # A path is not wrapped, so that it can be copied.
    print("Memory".ljust(_LABEL_WIDTH) + bold(printable(memory)))


def _describe_file(location: Location) -> None:
    if not location.holds_memory():
        return
    kind = "current" if location.is_live_jsonl else inspect(location.path)
    if kind == "current":
        parts = filter(os.path.exists, [location.path, sidecar_files(location.path).wal])
        size = sum(map(os.path.getsize, parts)) / 1000
        _row("Kind", [f"{'live JSONL' if location.is_live_jsonl else 'SQLite'}, {size:,.0f} kB"])
        if location.is_live_jsonl:
            _row("Index", [str(index_file(location.path))])
    else:
        origin = f", from {location.source}" if kind == "blank" and location.source else ""
        _row("Kind", [f"this database {_PENDING[kind]}{origin}; a private copy is checked"])


def _check_clients(memory: str) -> None:
    """A client reports neither a server that is gone nor a hook that fails, or only in its log."""
    connected, problems, hooked = [], [], {memory}
    for client, root in product(known_clients().values(), (None, repository_root())):
        try:
            found = survey.connections(client, root)
        except (MmsError, OSError):
            problems.append(f"The files of {client.title} cannot be read. See `mms setup`.")
            continue
        hooked |= (with_hooks := {launch.memory() for launch in found.hooks})
        if any(launch.memory() == memory for launch in found.entries.values()):
            notes = " in this project" * bool(root) + ", with hooks" * (memory in with_hooks)
            connected.append(client.title + notes)
        launches = (*found.entries.values(), *found.hooks)
        for program in dict.fromkeys(
            it.program[0] for it in launches if not survey.is_startable(it)
        ):
            mend = client.setup_command(with_hooks=bool(found.hooks))
            advice = "Put it on the PATH." if root else f"Mend that with: {mend}"
            problems.append(f"{client.title} starts {program}, which is gone. {advice}")
    _row("Clients", connected)
    problems += [f"The latest hook failed at {it}" for it in map(last_failure, hooked) if it]
    _row("Warnings", problems, yellow)


def _check_agreement(backend: Backend) -> bool:
    counts = _check("Counts", integrity.problems, backend)
    return _check("Indexes", _index_problems, backend) and counts


def _check(label: str, problems: Callable[[Connection], list[str]], file: Backend) -> bool:
    try:
        with file.reading() as db:
            found = problems(db)
    except Damaged:
        found = ["Damaged: some of it cannot be read."]
    _verdict(label, found, red)
    return not found


def _file_problems(db: Connection) -> list[str]:
    # From SQLite 3.44 on this covers FTS5 too, whose faults a rebuild mends.
    findings = [finding for (finding,) in db.execute("PRAGMA quick_check(5)")]
    return [it for it in findings if it != "ok" and "fts5" not in it.lower()]


def _index_problems(db: Connection) -> list[str]:
    findings = [finding for (finding,) in db.execute("PRAGMA integrity_check(5)")]
    return [it for it in findings if it != "ok"] + index_problems(db) + stored.problems(db)


def _summarise(backend: Backend) -> None:
    with backend.reading() as db:
        entities, observations, relations = reads.totals(db, times.now())
        (changes,) = db.execute("SELECT count(*) FROM change").fetchone()
        copies, notices = backend.copies(db), backend.notices(db)
        vectors = stored.state(db)
    counts = (
        plural(entities, "entity", "entities"),
        plural(observations, "observation"),
        plural(relations, "relation"),
        f"{plural(changes, 'change')} in history",
    )
    _row("Holds", [", ".join(counts)])
    if vectors.model:
        _row("Embedded", [f"{vectors.vector_count:,} of {observations:,}, with {vectors.model}"])
    _row("Copies", copies)
    _row("Notices", notices, yellow)


def _snapshot_days(path: Path) -> list[str]:
    return [snapshot.stem for snapshot in snapshots.listed(path)]


def _check_model(settings: Settings) -> bool:
    from mms.api.semantic import load_vectors
    from mms.cli.semantic import chosen_model, require_extra
    from mms.search.semantic.files import find_model

    try:
        require_extra()
        model = load_vectors(find_model(chosen_model(settings))).model
    except MmsError as error:
        _row("Model", [str(error)], red)
        return False
    _row("Model", [f"{model.name} loads"], green)
    return True


def _permission_problems(path: Path) -> list[str]:
    refusal = why_unwritable(path)
    problems = [str(refusal)] if refusal else []
    # Windows keeps who may read a file elsewhere than in its mode.
    if os.name == "posix":
        problems += [
            f"Open to other users; mend that with: chmod 600 {shlex.quote(str(file))}"
            for file in (path, *sidecar_files(path))
            if os.path.exists(file) and file.stat().st_mode & 0o077
        ]
    return problems


def _verdict(label: str, problems: Sequence[str], colour: Callable[[str], str]) -> None:
    _row(label, problems or ["ok"], colour if problems else green)


def _row(label: str, lines: Sequence[str], colour: Callable[[str], str] = str) -> None:
    for place, line in enumerate(lines):
        print_item(("" if place else label).ljust(_LABEL_WIDTH), line, colour=colour)
