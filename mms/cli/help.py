"""What --help prints."""

import shutil
import textwrap
from collections.abc import Iterable

from mms.cli import flags
from mms.cli.commands import COMMANDS, SERVE, Command
from mms.cli.flags import Flag
from mms.cli.settings import Settings
from mms.cli.terminal import bold

_LABEL_WIDTH = 27
_EXAMPLES = (
    ("mms setup cursor", "print the entry that connects Cursor"),
    ("mms search Ada", "see what is remembered about Ada"),
    ("mms -m memory.jsonl", "serve another server's file, by way of a database beside it"),
    ("mms -t http --port 9000", "serve http://127.0.0.1:9000/mcp"),
)


def describe(command: Command) -> str:
    return "\n\n".join(_overview() if command is SERVE else _one_command(command))


def spelling(flag: Flag) -> str:
    """The flag as a person would type it: a switch that is on by default shows how to end it."""
    negation = "no-" if Settings._field_defaults[flag.field] is True else ""
    short = f"-{flag.short}, " if flag.short else ""
    return f"{short}--{negation}{flag.name} {flag.takes}".rstrip()


def _overview() -> list[str]:
    return [
        "mms is lasting memory for AI assistants, served over the Model Context Protocol.\n"
        "To begin, connect an assistant with `mms setup`; it will start mms by itself.",
        _section(
            "Usage",
            [("mms [flags]", SERVE.summary), ("mms COMMAND --help", "explain a command")],
        ),
        _section("Commands", ((c.usage.removeprefix("mms "), c.summary) for c in COMMANDS)),
        _section("Examples", _EXAMPLES),
        _flag_section("Which memory (for every command)", flags.WHICH_MEMORY),
        _flag_section("Serving", flags.SERVING),
        _flag_section("HTTP and SSE", flags.HTTP),
        _flag_section("Authentication (a token or OAuth)", flags.AUTHENTICATION),
        _flag_section("Migration", flags.MIGRATION),
        _flag_section("General", flags.GENERAL),
    ]


def _one_command(command: Command) -> list[str]:
    return [
        f"{command.summary[0].upper()}{command.summary[1:]}.",
        f"{bold('Usage:')}\n  {command.usage} [flags]",
        f"{bold('Example:')}\n  {command.example}",
        _flag_section("Flags", command.all_flags),
    ]


def _flag_section(title: str, group: Iterable[Flag]) -> str:
    rows = (
        (spelling(flag), f"{flag.meaning} [${flag.variable}]" if flag.variable else flag.meaning)
        for flag in group
    )
    return _section(title, rows)


def _section(title: str, rows: Iterable[tuple[str, str]]) -> str:
    width = max(60, min(100, shutil.get_terminal_size().columns))
    indent = " " * _LABEL_WIDTH
    lines = [bold(f"{title}:")]
    for label, meaning in rows:
        start = f"  {label}  ".ljust(_LABEL_WIDTH)
        if len(start) > _LABEL_WIDTH:
            lines.append(start.rstrip())
            start = indent
        lines += textwrap.wrap(
            meaning, width, initial_indent=start, subsequent_indent=indent, break_on_hyphens=False
        )
    return "\n".join(lines)
