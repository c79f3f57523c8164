"""The commands that move memories in and out of files."""

import sys
from contextlib import closing

from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.cli.terminal import printable
from mms.errors import MmsError
from mms.formats.report import Report
from mms.store import backup as store_backup
from mms.store import import_export
from mms.store import migrate as store_migrate
from mms.store.open import open_backend
from mms.store.paths import expand_path, locate
from mms.store.sqlite_file import purge_database
from mms.wording import plural


def migrate(settings: Settings) -> None:
    assert settings.migrate is not None
    source = expand_path(settings.migrate)
    target = settings.migrate_to and expand_path(settings.migrate_to)
    if source.is_dir():
        raise MmsError(f"{source} is a folder, not a memory file.")
    target = target or source.with_suffix(".db")
    _say(*store_migrate.migrate(source, target, dry_run=settings.dry_run, force=settings.force))


def import_(settings: Settings, file: str) -> None:
    keep_history = settings.history_days > 0 and not settings.dry_run
    options = memory_options(settings)
    change_id, report = import_export.import_file(
        options, expand_path(file), dry_run=settings.dry_run, keep_history=keep_history
    )
    added = "Would add" if settings.dry_run else "Added"
    if report.synonyms:
        pairs = plural(report.synonyms, "pair")
        _say(f"{added} {pairs} of synonyms, which only `mms synonyms remove` takes back.")
    if change_id is None:
        what = "more to import" if report.synonyms else "to import"
        summary = f"Nothing {what}: the memory already holds all that could be read."
    else:
        summary = f"{added} {report.counts()}."
        # The history of a live file ends with this process.
        if keep_history and not locate(options).is_live_jsonl:
            summary += f" To take it back: mms undo {change_id}"
    _say(summary, report)


def export(settings: Settings) -> None:
    options = memory_options(settings)
    if settings.output in (None, "-"):
        with closing(import_export.exported(options, settings.format)) as pieces:
            sys.stdout.writelines(pieces)
    else:
        import_export.export_to_file(options, settings.format, expand_path(settings.output))


def backup(settings: Settings, file: str) -> None:
    _say(store_backup.back_up(memory_options(settings), expand_path(file), force=settings.force))


def restore(settings: Settings, file: str) -> None:
    _say(*store_backup.restore(memory_options(settings), expand_path(file)))


def purge(settings: Settings) -> None:
    options = memory_options(settings)
    location = locate(options)
    if location.holds_memory() and not settings.yes:
        _confirm(f"Drop all history of {location.path}? Nothing will be left to undo.")
    with open_backend(options, create=False) as backend, backend.reading() as db:
        untouched = backend.copies(db)
    if location.is_live_jsonl:
        _say(
            f"{location.path} holds no history, and its records hold nothing deleted. "
            "A server that is running on it remembers its own changes until it ends."
        )
    else:
        dropped = plural(purge_database(location.path), "change")
        _say(f"Dropped {dropped}. Nothing that was deleted is left in {location.path}.")
    if untouched:
        _say("These copies were not touched, and may still hold it:")
        for copy in untouched:
            _say(f"  {copy}")


def _confirm(question: str) -> None:
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not sys.stdin.isatty():
        print(file=sys.stderr)
    if answer.strip().lower() not in ("y", "yes"):
        raise MmsError("Nothing was purged. Answer y, or give --yes.")


def _say(summary: str, report: Report | None = None) -> None:
    print(printable(summary))
    for remark in report.remarks() if report else ():
        print(f"  {printable(remark)}")
