"""The commands that move memories in and out of files."""

import sys
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from mms.cli import values
from mms.cli.arguments import command, flag, operand, switch
from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.cli.terminal import say
from mms.errors import MmsError, UsageError
from mms.formats.notes.sentences import clipped
from mms.formats.report import Report
from mms.formats.selection import selected_records
from mms.store.paths import database_beside, expand_path
from mms.store.sqlite import migrate as store_migrate
from mms.store.transfer import import_export
from mms.store.transfer.export_notes import export_notes
from mms.wording import plural

_SAMPLE_LENGTH = 200
_TOOL = values.one_of("claude-code")


def migrate(file: str, to: str | None, *, dry_run: bool, force: bool) -> None:
    source = expand_path(file)
    if source.is_dir():
        raise MmsError(f"{source} is a folder, not a memory file.")
    target = expand_path(to) if to else database_beside(source)
    say_outcome(*store_migrate.migrate(source, target, dry_run=dry_run, force=force))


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
    from mms.store.transfer import import_paths

    inputs = [import_paths.STANDARD_INPUT if it == "-" else expand_path(it) for it in paths]
    inputs += import_paths.claude_code_folders() if keywords["from"] else ()
    if not inputs:
        raise UsageError("Name a file or a folder, - for standard input, or --from claude-code.")
    keep_history = settings.history_days != 0 and not dry_run
    options = memory_options(settings)
    change_id, report = import_paths.import_paths(
        options, inputs, entity, dry_run=dry_run, keep_history=keep_history, force=force
    )
    say_outcome(_summary(report, change_id, dry_run=dry_run, force=force), report)
    if dry_run and report.samples.kept:
        print("For example:")
        for name, fact in report.samples.kept:
            say(f"  {name}: {clipped(fact, _SAMPLE_LENGTH)}")


def _summary(report: Report, change_id: int | None, *, dry_run: bool, force: bool) -> str:
    if change_id is None:
        if report.was_read_before and not force:
            return "Nothing to import: no news since the last import. --force takes all again."
        return "Nothing to import: the memory already holds all that could be read."
    synonyms = f"{plural(report.synonyms, 'pair')} of synonyms, " if report.synonyms else ""
    summary = f"{'Would add' if dry_run else 'Added'} {synonyms}{report.counts()}."
    if report.ended:
        ended = plural(report.ended, "fact or relation", "facts or relations")
        summary += f" {ended} {'would become' if dry_run else 'became'} past."
    gets = "would get" if dry_run else "got"
    if report.retagged:
        summary += f" {plural(len(report.retagged), 'fact')} {gets} other tags."
    if report.renamed:
        summary += f" {plural(report.renamed, 'entity', 'entities')} {gets} a new name."
    if report.was_read_before and not force:
        summary += " Only what changed since the last import counts."
    return f"{summary} To take it back: mms undo {change_id}" if report.can_be_undone else summary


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


def say_outcome(summary: str, report: Report) -> None:
    say(summary, *(f"  {remark}" for remark in report.remarks()))
