"""docs/commands.md and --help, held to the code."""

import re
import shlex

import pytest

from mms.cli.commands import COMMANDS, SERVE
from mms.cli.go_flags import dashed
from mms.cli.parsing import parse
from mms.cli.syntax import Syntax
from tests.support.process import ROOT

MANUAL = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
ROWS = [
    [
        cell.strip().replace("`", "").replace("\\|", "|")
        for cell in re.split(r"(?<!\\)\|", line)[1:-1]
    ]
    for line in MANUAL.splitlines()
    if line.startswith("| `")
]
PARSERS = [Syntax(name) for name in COMMANDS]
FLAGS = [flag for parser in PARSERS for flag in parser.flags.items()]


def long_form(name, flag):
    return dashed(f"no_{name}" if flag.default is True else name)


def row(name, flag):
    spelling = f"-{flag.short}, " * bool(flag.short) + f"{long_form(name, flag)} {flag.metavar}"
    return tuple(filter(None, (spelling.strip(), flag.variable, flag.meaning)))


def own_flags(parser):
    names = [name for name in (*parser.command.own, *parser.command.shared) if name in parser.flags]
    return [long_form(name, parser.flags[name]) for name in names]


def test_the_manual_lists_each_flag_with_its_variable_and_meaning():
    listed = [tuple(filter(None, row)) for row in ROWS if row[0].startswith("-")]
    assert sorted(listed) == sorted({row(*flag) for flag in FLAGS})


def test_the_manual_lists_each_command_with_its_flags():
    listed = {row[0]: row[1].split() for row in ROWS if row[0].startswith("mms ")}
    assert listed == {it.synopsis: own_flags(it) for it in PARSERS if it.name != SERVE}


def test_each_stated_default_is_the_real_one():
    stated = [(flag, re.search(r"\(default: (\S+)\)", flag.meaning)) for _, flag in FLAGS]
    pairs = [
        (flag.read(found[1]), flag.default)
        for flag, found in stated
        if found and flag.default is not None
    ]
    assert (8080, 8080) in pairs
    assert [pair for pair in pairs if pair[0] != pair[1]] == []


def test_each_example_is_a_valid_command_line():
    examples = re.findall(r"^(?:echo .* \| )?(mms .*)$", MANUAL, re.MULTILINE)
    assert examples
    for example in examples + [line for it in PARSERS for line in it.command.example.split("\n")]:
        words = shlex.split(example, comments=True)[1:]
        assert parse(words, {}).name == (SERVE if words[0].startswith("-") else words[0])


@pytest.mark.parametrize("parser", PARSERS, ids=lambda parser: parser.program)
def test_help_names_every_flag_and_fits_80_columns(parser, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = parse([*parser.name.split(), "-h"], {})
    assert text == parse(["help", *parser.name.split()], {})
    assert text.startswith(f"usage: {parser.synopsis}")
    assert all(long_form(*flag) in text for flag in parser.flags.items())
    assert max(map(len, text.splitlines())) <= 80
