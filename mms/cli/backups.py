"""The commands that copy a memory, go back to a copy, and forget for good."""

import sys

from mms.cli.arguments import command, operand, switch
from mms.cli.files import say
from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.cli.terminal import printable
from mms.errors import MmsError
from mms.store import backup as store_backup
from mms.store.open import open_backend
from mms.store.paths import expand_path, locate
from mms.store.sqlite_file import purge_database
from mms.wording import plural


@command(
    "mms backup monday.db",
    file=operand("FILE"),
    force=switch("replace the file to be written if it exists"),
)
def backup(settings: Settings, file: str, force: bool) -> None:
    say(store_backup.back_up(memory_options(settings), expand_path(file), force=force))


@command("mms restore monday.db", file=operand("FILE"))
def restore(settings: Settings, file: str) -> None:
    say(*store_backup.restore(memory_options(settings), expand_path(file)))


@command("mms purge --yes", yes=switch("do not ask first", short="y"))
def purge(settings: Settings, yes: bool) -> None:
    options = memory_options(settings)
    location = locate(options)
    if location.holds_memory() and not yes:
        _confirm(f"Drop all history of {location.path}? Nothing will be left to undo.")
    with open_backend(options, create=False) as backend, backend.reading() as db:
        untouched = backend.copies(db)
    if location.is_live_jsonl:
        say(
            f"{location.path} holds no history, and its records hold nothing deleted. "
            "A server that is running on it remembers its own changes until it ends."
        )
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
