"""The commands that copy a memory, go back to a copy, and forget for good."""

import sys
from contextlib import closing

from mms.cli.arguments import command, operand, switch
from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.cli.terminal import printable, say
from mms.cli.transfers import say_outcome
from mms.errors import MmsError
from mms.store.live.jsonl_file import JsonlFile
from mms.store.open import open_backend
from mms.store.paths import MemoryOptions, expand_path, locate
from mms.store.sqlite import snapshots
from mms.store.sqlite.purge import purge_database
from mms.store.transfer import backup as store_backup
from mms.wording import plural

_LINES_SHOWN = 20


@command(
    "mms backup monday.db",
    file=operand("FILE"),
    force=switch("replace the file to be written if it exists"),
)
def backup(settings: Settings, file: str, force: bool) -> None:
    say(store_backup.back_up(memory_options(settings), expand_path(file), force=force))


@command(
    "mms restore monday.db --dry-run",
    file=operand("[FILE]"),
    dry_run=switch("say what would be done, and write nothing"),
)
def restore(settings: Settings, file: str | None, dry_run: bool) -> None:
    options = memory_options(settings)
    if file is None:
        _list_snapshots(options)
        return
    path = expand_path(file)
    # A snapshot may be named by its day alone.
    dated = snapshots.folder(locate(options).path) / f"{path.name}.db"
    if file == path.name and not path.exists() and dated.exists():
        path = dated
    if not dry_run:
        say_outcome(*store_backup.restore(options, path))
        return
    outcome, difference = store_backup.rehearse_restore(options, path)
    say_outcome(*outcome)
    for verb, lines in ("return", difference.returns), ("go", difference.goes):
        say(f"Would {verb} ({len(lines):,}):" if lines else f"Nothing would {verb}.")
        for line in lines[:_LINES_SHOWN]:
            say(f"  {line if len(line) <= 200 else line[:199] + '…'}")
        if len(lines) > _LINES_SHOWN:
            say(f"  and {len(lines) - _LINES_SHOWN:,} more")


def _list_snapshots(options: MemoryOptions) -> None:
    memory = locate(options).path
    if not (described := store_backup.describe_snapshots(options)):
        say(f"There is no snapshot of {memory}. To use a backup: mms restore FILE")
        return
    say(f"Snapshots of {memory}:")
    for path, holds in described:
        say(f"  {path}  {holds}")
    say(f"To see what going back would change: mms restore {described[0][0].stem} --dry-run")


@command("mms purge --yes", yes=switch("do not ask first", short="y"))
def purge(settings: Settings, yes: bool) -> None:
    options = memory_options(settings)
    location = locate(options)
    if location.holds_memory() and not yes:
        _confirm(
            f"Drop all history and snapshots of {location.path}? Nothing will be left to undo."
        )
    with open_backend(options, create=False) as backend, backend.reading() as db:
        untouched = backend.copies(db)
    untouched += [f"{it} (before-upgrade)" for it in snapshots.kept_before_upgrades(location.path)]
    if location.is_live_jsonl:
        with closing(JsonlFile(location.path)) as live:
            dropped = plural(live.purge(), "change")
    else:
        dropped = plural(purge_database(location.path), "change")
    say(f"Dropped {dropped}. Nothing that was deleted is left in {location.path}.")
    if untouched:
        say("These copies were not touched, and may still hold it:")
        for copy in untouched:
            say(f"  {copy}")


def _confirm(question: str) -> None:
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not sys.stdin.isatty():
        print(file=sys.stderr)
    if answer.strip().lower() not in ("y", "yes"):
        raise MmsError("Nothing was purged. Answer y, or give --yes.")
