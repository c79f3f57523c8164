"""From the words of a command line, and the environment, to a command and its arguments."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from mms.cli.arguments import Argument
from mms.cli.commands import COMMANDS, SERVE
from mms.cli.go_flags import dashed, split
from mms.cli.settings import CHOOSING, FLAGS, Authentication, Http, Settings, flags_of
from mms.cli.syntax import ASKING, Syntax
from mms.errors import UsageError
from mms.version import VERSION
from mms.wording import did_you_mean

if TYPE_CHECKING:
    from mms.cli.operands_and_help import Parser

_OAUTH_PATHS = ("register", "authorize", "token", "revoke", ".well-known")


class Invocation(NamedTuple):
    name: str
    settings: Settings
    own: dict[str, Any]


def parse(words: Sequence[str], environment: Mapping[str, str]) -> Invocation | str:
    """What to run, or else the text that --help or --version asks for."""
    syntax = _find_command(words)
    given, operands = split(words, syntax.flags, syntax.program)
    if syntax.name != SERVE:
        del operands[0]
    elif operands[:1] == ["help"]:
        return parse([*operands[1:2], "--help"], environment)
    elif operands:
        _refuse_command(operands[0])
    if given.get("version") == "true":
        return f"mms {VERSION}\n"
    if given.get("help") == "true":
        return _argparse(syntax).describe()

    values = {name: _read(syntax.flags[name], dashed(name), it) for name, it in given.items()}
    if operands or syntax.operands:
        values |= _argparse(syntax).match(operands)
    _check_text(syntax.operands, values)
    named_by = {name: dashed(name) for name in given}
    for name, it in _open_to_variables(syntax.flags, values).items():
        value = environment.get(it.variable)
        # An empty variable counts as unset, but an empty token must not switch the lock off.
        if value or (value == "" and name == "auth_bearer"):
            values[name], named_by[name] = _read(it, it.variable, value), it.variable
    _check_together(syntax.name, named_by, values)
    if "url" in values:
        # It has no flag here, since other users can read a command line.
        values["auth_bearer"] = environment.get(FLAGS["auth_bearer"].variable)
    elif environment.get(FLAGS["url"].variable) and values.keys().isdisjoint(CHOOSING):
        _refuse_the_default_memory(syntax.name)
    own = {name: values.pop(name, it.default) for name, it in syntax.command.own.items()}
    settings = Settings(
        memory_named_by=named_by.get("memory", named_by.get("space")),
        **{name: value for name, value in values.items() if name not in ASKING},
    )
    _check_endpoint(settings)
    return Invocation(syntax.name, settings, own)


def command_named(words: Sequence[str]) -> str:
    return _find_command(words).name


def _find_command(words: Sequence[str]) -> Syntax:
    """Flags may come first, and only the command knows which take a value: `-o backup export`."""
    for place, word in enumerate(words):
        if word and word in COMMANDS:
            syntax = Syntax(word)
            with suppress(UsageError):
                if not split(words[:place], syntax.flags)[1]:
                    return syntax
    return Syntax(SERVE)


def _argparse(syntax: Syntax) -> "Parser":
    from mms.cli.operands_and_help import Parser

    return Parser(syntax)


def _refuse_command(name: str) -> NoReturn:
    if name and name in COMMANDS:
        raise UsageError(f"The flags before it are not for `mms {name}`. See `mms {name} --help`.")
    hint = did_you_mean(name, filter(None, COMMANDS)) or " See `mms --help`."
    if "." in name:
        hint = " A memory file goes after --memory."
    raise UsageError(f"There is no command {name!r}.{hint}")


def _refuse_the_default_memory(name: str) -> None:
    """Someone who has set MMS_URL would think that the server's memory was backed up, or purged."""
    if name not in (SERVE, "merge", "spaces"):
        raise UsageError(
            f"MMS_URL names a server, but `mms {name}` works only on files. Run it on that server,"
            " or name a memory here with --memory or --space."
        )


def _read(flag: Argument, spelling: str, value: str) -> Any:
    try:
        return flag.read(value)
    except ValueError as error:
        raise UsageError(f"{spelling} {error}.") from None


def _check_text(operands: Mapping[str, Argument], values: Mapping[str, Any]) -> None:
    # Python passes on undecodable bytes as lone surrogates, which only a file's name may hold.
    for name, it in operands.items():
        is_path = any(word in it.metavar for word in ("FILE", "FOLDER", "PATH"))
        if not is_path and any("\ud800" <= c <= "\udfff" for c in "".join(values[name] or "")):
            raise UsageError("The words given are not valid text. Is the terminal set to UTF-8?")


def _open_to_variables(
    flags: Mapping[str, Argument], values: Mapping[str, object]
) -> dict[str, Argument]:
    """The flags that may still take their value from the environment."""
    settled = set(values)
    if settled.intersection(CHOOSING):
        settled.update(CHOOSING)
    if values.get("transport", "stdio") == "stdio":
        # Names like OAUTH_USER may be meant for another program, and must not stop this one.
        settled |= flags_of(Http, Authentication).keys()
    return {name: it for name, it in flags.items() if it.variable and name not in settled}


def _check_together(name: str, named_by: Mapping[str, str], values: Mapping[str, object]) -> None:
    for one, other in (*combinations(CHOOSING, 2), ("auth_bearer", "oauth_user")):
        if one in named_by and other in named_by:
            raise UsageError(f"{named_by[one]} and {named_by[other]} cannot be used together.")
    needs = {"oauth_user": "oauth_pass", "oauth_pass": "oauth_user", "semantic_model": "semantic"}
    if name == SERVE:
        needs |= dict.fromkeys(("migrate_to", "dry_run", "force"), "migrate")
    for field, needed in needs.items():
        if values.get(field) and needed not in named_by:
            raise UsageError(f"{named_by[field]} needs {dashed(needed)} too.")


def _check_endpoint(settings: Settings) -> None:
    taken = ("healthz", *(_OAUTH_PATHS if settings.oauth_user else ()))
    if settings.http_endpoint.split("/")[1] in taken:
        raise UsageError(f"--http-endpoint cannot be {settings.http_endpoint}: mms uses that path.")
