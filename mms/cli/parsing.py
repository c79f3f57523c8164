"""From the words of a command line to a command and its settings.

Configurations written for the Go server must keep working, so flags follow Go's rules, which
argparse cannot: one dash or two, `--switch=false`, and a value that may itself begin with a dash.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mms.cli import flags
from mms.cli.commands import COMMANDS, MIGRATE, SERVE, Command
from mms.cli.flags import Flag
from mms.cli.settings import Settings
from mms.errors import UsageError

_OFFICIAL_SERVER = "@modelcontextprotocol/server-memory"
_OAUTH_PATHS = ("register", "authorize", "token", "revoke", ".well-known")


class Invocation(NamedTuple):
    command: Command
    settings: Settings
    operands: list[str]


def parse(words: Sequence[str], environment: Mapping[str, str]) -> Invocation:
    given, operands = split(words)
    if operands[:1] == ["help"]:
        return Invocation(_take_command(operands[1:]), Settings(help=True), [])
    command = _take_command(operands)
    values = {flag.field: _read(flag, f"--{flag.name}", value) for flag, value in given.items()}
    if values.get("help") or values.get("version"):
        return Invocation(command, Settings(**values), [])
    for flag in given:
        if flag not in command.all_flags:
            name = f"mms {command.name}".strip()
            raise UsageError(f"--{flag.name} is not a flag of `{name}`. See `{name} --help`.")
    _check_operands(command, operands)

    named_by = {flag.field: f"--{flag.name}" for flag in given}
    for flag in _open_to_variables(command, values):
        value = environment.get(flag.variable)
        # An empty variable counts as unset, but an empty token must not switch the lock off.
        if value or (value == "" and flag is flags.AUTH_BEARER):
            values[flag.field] = _read(flag, flag.variable, value)
            named_by[flag.field] = flag.variable
    _check_together(command, named_by, values)
    settings = Settings(memory_named_by=named_by.get("memory", named_by.get("space")), **values)
    _check_endpoint(settings)
    return Invocation(MIGRATE if settings.migrate else command, settings, operands)


def did_you_mean(typed: str, choices: Iterable[str], prefix: str = "") -> str:
    """A sentence that offers the nearest choice, after a space, or nothing."""
    import difflib

    nearest = difflib.get_close_matches(typed, list(choices), n=1)
    return f" Did you mean {prefix}{nearest[0]}?" if nearest else ""


def split(words: Sequence[str]) -> tuple[dict[Flag, str], list[str]]:
    """Each flag with its value as typed, and the words that are not flags."""
    known = {
        name: flag
        for command in (SERVE, *COMMANDS)
        for flag in command.all_flags
        for name in (flag.name, flag.short)
        if name
    }
    given: dict[Flag, str] = {}
    operands: list[str] = []
    rest = iter(_without_npx_arguments(words))
    for word in rest:
        if word == "--":
            operands += rest
        elif word == "-" or not word.startswith("-"):
            operands.append(word)
        else:
            typed, equals, value = word.partition("=")
            name = typed.removeprefix("-").removeprefix("-")
            negated = known.get(name.removeprefix("no-"))
            if flag := known.get(name):
                found = value if equals else next(rest, None) if flag.takes else "true"
                if found is None:
                    raise UsageError(f"{typed} needs a value: {typed} {flag.takes}")
                given[flag] = found
            elif negated and not negated.takes and not equals:
                given[negated] = "false"
            else:
                hint = did_you_mean(name, (name for name in known if len(name) > 1), "--")
                if operands:
                    hint = hint or " Put -- before words that begin with a dash."
                raise UsageError(f"There is no flag {typed}.{hint or ' See `mms --help`.'}")
    return given, operands


def _without_npx_arguments(words: Sequence[str]) -> Sequence[str]:
    """An entry made for the official server works with only its command changed from npx."""
    rest = words[1:] if words and words[0] in ("-y", "--yes") else words
    return rest[1:] if rest and rest[0].startswith(_OFFICIAL_SERVER) else words


def _take_command(operands: list[str]) -> Command:
    if not operands:
        return SERVE
    name = operands.pop(0)
    commands = {command.name: command for command in COMMANDS}
    if name not in commands:
        hint = did_you_mean(name, commands) or " See `mms --help`."
        if "." in name:
            hint = " A memory file goes after --memory."
        raise UsageError(f"There is no command {name!r}.{hint}")
    return commands[name]


def _read(flag: Flag, spelling: str, value: str) -> Any:
    try:
        return flag.read(value)
    except ValueError as error:
        raise UsageError(f"{spelling} {error}.") from None


def _check_operands(command: Command, operands: list[str]) -> None:
    expected = command.operands.split()
    too_few = len(operands) < sum(not operand.startswith("[") for operand in expected)
    too_many = len(operands) > len(expected) and "..." not in command.operands
    if too_few or too_many:
        raise UsageError(
            f"Write `{command.usage}` to {command.summary}. Example: {command.example}"
        )
    # Python passes on undecodable bytes as lone surrogates, which only a file's name may hold.
    if command.operands != "FILE" and any("\ud800" <= c <= "\udfff" for c in "".join(operands)):
        raise UsageError("The words given are not valid text. Is the terminal set to UTF-8?")


def _open_to_variables(command: Command, values: Mapping[str, object]) -> list[Flag]:
    """The flags that may still take their value from the environment."""
    settled = set(values)
    if settled & {"memory", "space"}:
        settled |= {"memory", "space"}
    if values.get("transport", "stdio") == "stdio":
        # Names like OAUTH_USER may be meant for another program, and must not stop this one.
        settled |= {flag.field for flag in (*flags.HTTP, *flags.AUTHENTICATION)}
    return [flag for flag in command.all_flags if flag.variable and flag.field not in settled]


def _check_together(
    command: Command, named_by: Mapping[str, str], values: Mapping[str, object]
) -> None:
    for one, other in (("memory", "space"), ("auth_bearer", "oauth_user")):
        if one in named_by and other in named_by:
            raise UsageError(f"{named_by[one]} and {named_by[other]} cannot be used together.")
    needs = {"oauth_user": "oauth_pass", "oauth_pass": "oauth_user", "semantic_model": "semantic"}
    if command is SERVE:
        needs |= dict.fromkeys(("migrate_to", "dry_run", "force"), "migrate")
    for field, needed in needs.items():
        if values.get(field) and needed not in named_by:
            raise UsageError(f"{named_by[field]} needs --{needed.replace('_', '-')} too.")


def _check_endpoint(settings: Settings) -> None:
    taken = ("healthz", *(_OAUTH_PATHS if settings.oauth_user else ()))
    if settings.http_endpoint.split("/")[1] in taken:
        raise UsageError(f"--http-endpoint cannot be {settings.http_endpoint}: mms uses that path.")
