"""Go's rules for flags, which argparse lacks and configurations for the Go server rely on.

A flag has one dash or two and may stand anywhere, a switch may be `--switch=false`, and a value may
itself begin with a dash. `split` reads that, and `as_words` writes the usual spelling.
"""

from collections.abc import Mapping, Sequence

from mms.cli.arguments import Argument
from mms.errors import UsageError
from mms.wording import did_you_mean

_OFFICIAL_SERVER = "@modelcontextprotocol/server-memory"
_ALIASES = {"http_ep": "http_endpoint"}


def split(
    words: Sequence[str], flags: Mapping[str, Argument], program: str = "mms"
) -> tuple[dict[str, str], list[str]]:
    """The value typed for each flag, by its name in `flags`, and the words that are not flags."""
    aliases = _ALIASES | {it.short: name for name, it in flags.items() if it.short}
    given: dict[str, str] = {}
    operands: list[str] = []
    rest = iter(_without_npx_arguments(words))
    for word in rest:
        if word == "--":
            operands += rest
        elif word == "-" or not word.startswith("-"):
            operands.append(word)
        else:
            typed, equals, value = word.partition("=")
            name = typed.removeprefix("-").removeprefix("-").replace("-", "_")
            name = aliases.get(name, name)
            negated = name.removeprefix("no_")
            if name in flags:
                metavar = flags[name].metavar
                value = value if equals else next(rest, "--") if metavar else "true"
                if value == "--":
                    raise UsageError(f"{typed} needs a value: {typed} {metavar}")
                is_repeated = name in given and metavar.endswith("...")
                given[name] = f"{given[name]}\0{value}" if is_repeated else value
            elif negated in flags and not flags[negated].metavar and not equals:
                given[negated] = "false"
            else:
                hint = did_you_mean(name, flags, "--").replace("_", "-")
                if operands[1:] or (operands and name[:1].isdigit()):
                    hint = hint or " Put -- before words that begin with a dash."
                hint = hint or f" See `{program} --help`."
                raise UsageError(f"{typed} is not a flag of `{program}`.{hint}")
    return given, operands


def dashed(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def as_words(given: Mapping[str, str], flags: Mapping[str, Argument]) -> list[str]:
    words = []
    for name, value in given.items():
        if flags[name].metavar:
            words += [dashed(name), value]
        else:
            words.append(dashed(name) if value == "true" else f"{dashed(name)}={value}")
    return words


def _without_npx_arguments(words: Sequence[str]) -> Sequence[str]:
    """An entry made for the official server works with only its command changed from npx."""
    rest = words[1:] if words and words[0] in ("-y", "--yes") else words
    return rest[1:] if rest and rest[0].startswith(_OFFICIAL_SERVER) else words
