"""The commands that move memories in and out of files."""

import sys
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from mms.cli import values
from mms.cli.arguments import command, flag, operand, switch
from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.cli.terminal import printable
from mms.errors import MmsError, UsageError
from mms.formats.report import Report
from mms.formats.selection import selected_records
from mms.store import import_export
from mms.store import migrate as store_migrate
from mms.store.export_notes import export_notes
from mms.store.paths import database_beside, expand_path, locate
from mms.wording import plural

_TOOL = values.one_of("claude-code")


def migrate(file: str, to: str | None, *, dry_run: bool, force: bool) -> None:
    source = expand_path(file)
    if source.is_dir():
        raise MmsError(f"{source} is a folder, not a memory file.")
    target = expand_path(to) if to else database_beside(source)
    say(*store_migrate.migrate(source, target, dry_run=dry_run, force=force))


@command(
    "mms import ~/notes CLAUDE.md people.csv --dry-run",
    "history_days",
    paths=operand("[PATH...]"),
    **{"from": flag("TOOL", "read that tool's own memory: claude-code", _TOOL)},
    entity=flag("NAME", "whom a list of facts is about (default: you)"),
    dry_run=switch("report what would be done, and write nothing"),
    force=switch("also take what was read from these files before"),
)
def import_(
    settings: Settings,
    paths: list[str],
    entity: str | None,
    dry_run: bool,
    force: bool,
    **keywords: str | None,  # `from` cannot be the name of a parameter
) -> None:
    from mms.store import import_paths

    inputs = [import_paths.STANDARD_INPUT if it == "-" else expand_path(it) for it in paths]
    inputs += import_paths.claude_code_folders() if keywords["from"] else ()
    if not inputs:
        raise UsageError("Name a file or a folder, - for standard input, or --from claude-code.")
    keep_history = settings.history_days != 0 and not dry_run
    options = memory_options(settings)
    change_id, report = import_paths.import_paths(
        options, inputs, entity, dry_run=dry_run, keep_history=keep_history, force=force
    )
    if change_id is None:
        summary = "Nothing to import: the memory already holds all that could be read."
        if report.was_read_before:
            summary = "Nothing to import: there is no news since the last import."
    else:
        synonyms = f"{plural(report.synonyms, 'pair')} of synonyms, " if report.synonyms else ""
        summary = f"{'Would add' if dry_run else 'Added'} {synonyms}{report.counts()}."
        # The history of a live file ends with this process.
        if keep_history and not locate(options).is_live_jsonl:
            summary += f" To take it back: mms undo {change_id}"
    say(summary, report)


@command(
    "mms export --format notes --type person -o people",
    format=flag(
        "FORMAT",
        "jsonl, markdown, notes or graphml (default: jsonl)",
        values.one_of("jsonl", "markdown", "notes", "graphml", md="markdown"),
        "jsonl",
    ),
    output=flag("PATH", "write this file, or for notes this folder", short="o"),
    entity=flag("NAME...", "only this entity; may be repeated", values.repeated, ()),
    type=flag("TYPE...", "only entities of this type", values.repeated, ()),
    tag=flag("TAG...", "only facts with this tag", values.repeated, ()),
)
def export(
    settings: Settings,
    format: str,
    output: str | None,
    entity: Sequence[str],
    type: Sequence[str],
    tag: Sequence[str],
) -> None:
    options = memory_options(settings)
    tags = values.comma_list(",".join(tag)) or tag
    select = partial(selected_records, entities=entity, types=type, tags=tags)
    path = None if output is None or output == "-" else expand_path(output)
    if format == "notes":
        if path is None:
            raise UsageError("--format notes writes a folder: name it with -o.")
        say(f"Wrote {plural(export_notes(options, path, select), 'note')} to {path}.")
    elif path is None:
        with closing(import_export.exported(options, format, select)) as pieces:
            sys.stdout.writelines(pieces)
    else:
        import_export.export_to_file(options, format, path, select)


def say(summary: str, report: Report | None = None) -> None:
    print(printable(summary))
    for remark in report.remarks() if report else ():
        print(f"  {printable(remark)}")
