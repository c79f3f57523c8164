"""The commands that move memories in and out of files."""

import sys
from contextlib import closing

from mms.cli import values
from mms.cli.arguments import command, flag, operand, switch
from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.cli.terminal import printable
from mms.errors import MmsError
from mms.formats.report import Report
from mms.store import import_export
from mms.store import migrate as store_migrate
from mms.store.paths import expand_path, locate
from mms.wording import plural


def migrate(file: str, to: str | None, *, dry_run: bool, force: bool) -> None:
    source = expand_path(file)
    if source.is_dir():
        raise MmsError(f"{source} is a folder, not a memory file.")
    target = expand_path(to) if to else source.with_suffix(".db")
    say(*store_migrate.migrate(source, target, dry_run=dry_run, force=force))


@command(
    "mms import memory.jsonl --dry-run",
    "history_days",
    file=operand("FILE"),
    dry_run=switch("report what would be done, and write nothing"),
)
def import_(settings: Settings, file: str, dry_run: bool) -> None:
    keep_history = settings.history_days != 0 and not dry_run
    options = memory_options(settings)
    change_id, report = import_export.import_file(
        options, expand_path(file), dry_run=dry_run, keep_history=keep_history
    )
    added = "Would add" if dry_run else "Added"
    if report.synonyms:
        pairs = plural(report.synonyms, "pair")
        say(f"{added} {pairs} of synonyms, which only `mms synonyms remove` takes back.")
    if change_id is None:
        what = "more to import" if report.synonyms else "to import"
        summary = f"Nothing {what}: the memory already holds all that could be read."
    else:
        summary = f"{added} {report.counts()}."
        # The history of a live file ends with this process.
        if keep_history and not locate(options).is_live_jsonl:
            summary += f" To take it back: mms undo {change_id}"
    say(summary, report)


@command(
    "mms export --format markdown -o memory.md",
    format=flag(
        "FORMAT",
        "jsonl, markdown or graphml (default: jsonl)",
        values.one_of("jsonl", "markdown", "graphml", md="markdown"),
        "jsonl",
    ),
    output=flag("FILE", "write this file instead of standard output", short="o"),
)
def export(settings: Settings, format: str, output: str | None) -> None:
    options = memory_options(settings)
    if output is None or output == "-":
        with closing(import_export.exported(options, format)) as pieces:
            sys.stdout.writelines(pieces)
    else:
        import_export.export_to_file(options, format, expand_path(output))


def say(summary: str, report: Report | None = None) -> None:
    print(printable(summary))
    for remark in report.remarks() if report else ():
        print(f"  {printable(remark)}")
