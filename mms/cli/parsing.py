"""From the words of a command line, and the environment, to a command and its arguments."""

import argparse
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple, NoReturn

from mms.cli.arguments import Argument, switch
from mms.cli.commands import COMMANDS, SERVE, load
from mms.cli.settings import FLAGS, Authentication, General, Http, Settings, WhichMemory, flags_of
from mms.cli.spellings import dashed, did_you_mean, split
from mms.errors import UsageError
from mms.version import VERSION

_OAUTH_PATHS = ("register", "authorize", "token", "revoke", ".well-known")
_CHOOSING = {"memory", "space", "url"}
_ASKING = {
    "version": switch("print the version", short="v"),
    "help": switch("print this help", short="h"),
}
_WELCOME = """\
mms is lasting memory for AI assistants, served over the Model Context Protocol.
To begin, connect an assistant with `mms setup`; it will start mms by itself.
With no command, mms serves the memory. `mms COMMAND --help` explains a command.
"""


class Invocation(NamedTuple):
    name: str
    settings: Settings
    own: dict[str, Any]


class Parser(argparse.ArgumentParser):
    """The parser of one command. It reports only the flags that were given."""

    def __init__(self, name: str) -> None:
        self.name, self.command = name, load(name)
        own = self.command.own
        self.operands = {key: it for key, it in own.items() if it.is_operand}
        self.flags: dict[str, Argument] = {}
        super().__init__(
            f"mms {name}".strip(),
            epilog="example:\n  " + self.command.example.replace("\n", "\n  "),
            # Asking the terminal for its width would load shutil, which a hook has no time for.
            formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=80),
            add_help=False,
        )
        self.synopsis = " ".join([self.prog, *(it.metavar for it in self.operands.values())])
        self.usage = f"{self.synopsis} [flags]"
        for key, it in self.operands.items():
            nargs = {"...]": "*", "...": "+", "]": "?"}
            count: Any = next((nargs[end] for end in nargs if it.metavar.endswith(end)), None)
            self.add_argument(key, nargs=count, help=argparse.SUPPRESS)

        shared = {key: FLAGS[key] for key in self.command.shared}
        own = {key: it for key, it in own.items() if not it.is_operand}
        if name == SERVE:
            self._add_flags("serving", shared)
            self._add_flags("HTTP and SSE", flags_of(Http))
            self._add_flags("authentication (a token or OAuth)", flags_of(Authentication))
            self._add_flags("migration", own)
        else:
            self._add_flags("flags", own | shared)
        self._add_flags("which memory", flags_of(WhichMemory))
        self._add_flags("general", flags_of(General) | _ASKING)

    def _add_flags(self, title: str, flags: Mapping[str, Argument]) -> None:
        self.flags |= flags
        group = self.add_argument_group(title, argument_default=argparse.SUPPRESS)
        for name, it in flags.items():
            names = [f"-{it.short}", dashed(name)] if it.short else [dashed(name)]
            meaning = f"{it.meaning} [${it.variable}]" if it.variable else it.meaning
            if it.metavar:
                read = partial(_read, it, dashed(name))
                group.add_argument(*names, metavar=it.metavar, type=read, help=meaning)
            else:
                names = [dashed(f"no_{name}")] if it.default else names
                group.add_argument(*names, dest=name, action="store_true", help=meaning)

    def read(self, given: Mapping[str, str], operands: list[str]) -> dict[str, Any]:
        words, switches = [], {}
        for name, value in given.items():
            if self.flags[name].metavar:
                words.append(f"{dashed(name)}={value}")
            else:
                switches[name] = _read(self.flags[name], dashed(name), value)
        return vars(self.parse_args([*words, "--", *operands] if operands else words)) | switches

    def format_help(self) -> str:
        summary = COMMANDS[self.name][1]
        self.description = f"{summary[0].upper()}{summary[1:]}."
        if self.name == SERVE:
            rows = [f"  {name:<11} {about}" for name, (_, about) in COMMANDS.items() if name]
            self.description = "\n".join([_WELCOME, "commands:", *rows])
        return super().format_help()

    def error(self, message: str) -> NoReturn:
        # Only a wrong number of operands gets here, and argparse's message would repeat them all.
        summary, example = COMMANDS[self.name][1], self.command.example.partition("\n")[0]
        raise UsageError(f"Write `{self.synopsis}` to {summary}. Example: {example}")


def parse(words: Sequence[str], environment: Mapping[str, str]) -> Invocation | str:
    """What to run, or else the text that --help or --version asks for."""
    parser = _find_command(words)
    given, operands = split(words, parser.flags, parser.prog)
    if parser.name != SERVE:
        del operands[0]
    elif operands[:1] == ["help"]:
        return parse([*operands[1:2], "--help"], environment)
    elif operands:
        _refuse_command(operands[0])
    if given.get("version") == "true":
        return f"mms {VERSION}\n"
    if given.get("help") == "true":
        return parser.format_help()

    values = parser.read(given, operands)
    _check_text(parser.operands, values)
    named_by = {name: dashed(name) for name in given}
    for name, it in _open_to_variables(parser.flags, values).items():
        value = environment.get(it.variable)
        # An empty variable counts as unset, but an empty token must not switch the lock off.
        if value or (value == "" and name == "auth_bearer"):
            values[name], named_by[name] = _read(it, it.variable, value), it.variable
    _check_together(parser.name, named_by, values)
    if "url" in values:
        # It has no flag here, since other users can read a command line.
        values["auth_bearer"] = environment.get(FLAGS["auth_bearer"].variable)
    elif environment.get(FLAGS["url"].variable) and not _CHOOSING & values.keys():
        _refuse_the_default_memory(parser.name)
    own = {name: values.pop(name, it.default) for name, it in parser.command.own.items()}
    settings = Settings(
        memory_named_by=named_by.get("memory", named_by.get("space")),
        **{name: value for name, value in values.items() if name not in _ASKING},
    )
    _check_endpoint(settings)
    return Invocation(parser.name, settings, own)


def command_named(words: Sequence[str]) -> str:
    return _find_command(words).name


def _find_command(words: Sequence[str]) -> Parser:
    """Flags may come first, and only the command knows which take a value: `-o backup export`."""
    for place, word in enumerate(words):
        if word and word in COMMANDS:
            parser = Parser(word)
            with suppress(UsageError):
                if not split(words[:place], parser.flags)[1]:
                    return parser
    return Parser(SERVE)


def _refuse_command(name: str) -> NoReturn:
    if name and name in COMMANDS:
        raise UsageError(f"The flags before it are not for `mms {name}`. See `mms {name} --help`.")
    hint = did_you_mean(name, filter(None, COMMANDS)) or " See `mms --help`."
    if "." in name:
        hint = " A memory file goes after --memory."
    raise UsageError(f"There is no command {name!r}.{hint}")


def _refuse_the_default_memory(name: str) -> None:
    """Someone who has set MMS_URL would think that the server's memory was backed up, or purged."""
    if name not in (SERVE, "doctor"):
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
    if settled & _CHOOSING:
        settled |= _CHOOSING
    if values.get("transport", "stdio") == "stdio":
        # Names like OAUTH_USER may be meant for another program, and must not stop this one.
        settled |= flags_of(Http, Authentication).keys()
    return {name: it for name, it in flags.items() if it.variable and name not in settled}


def _check_together(name: str, named_by: Mapping[str, str], values: Mapping[str, object]) -> None:
    for one, other in (*combinations(sorted(_CHOOSING), 2), ("auth_bearer", "oauth_user")):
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
