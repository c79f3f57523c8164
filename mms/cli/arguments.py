"""How a command declares its flags and operands.

    @command("mms backup monday.db", file=operand("FILE"), force=switch("replace FILE"))
    def backup(settings: Settings, file: str, force: bool) -> None: ...

The keyword names both the flag (`dry_run` is --dry-run) and the function's parameter. Flags that
several commands share are declared in settings.py instead, and arrive in `settings`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mms.cli import values


class Argument(NamedTuple):
    metavar: str  # what the help calls the value; a switch has none
    meaning: str = ""
    read: Callable[[str], object] = values.text
    default: object = None
    short: str = ""
    variable: str = ""
    is_operand: bool = False


class Command(NamedTuple):
    # Called with the settings and each of `own`. Returns None or an exit status; raises MmsError.
    run: Callable[..., int | None]
    example: str
    shared: Sequence[str]  # the settings that it takes, besides those that every command takes
    own: dict[str, Argument]


def command(
    example: str, /, *shared: str, **own: Argument
) -> Callable[[Callable[..., int | None]], Command]:
    return lambda run: Command(run, example, shared, own)


# These return Any so that a field of Settings can be annotated with the type of its value.


def flag(
    metavar: str,
    meaning: str,
    read: Callable[[str], object] = values.text,
    default: object = None,
    short: str = "",
    variable: str = "",
) -> Any:
    return Argument(metavar, meaning, read, default, short, variable)


def switch(meaning: str, default: bool = False, short: str = "", variable: str = "") -> Any:
    """For a switch that is on by default, `meaning` says what --no-NAME does."""
    return Argument("", meaning, values.boolean, default, short, variable)


def operand(usage: str) -> Argument:
    """`FILE` gives a string, `[FILE]` a string or None, and `WORD...` or `[WORD...]` a list."""
    return Argument(usage, is_operand=True)
