"""docs/commands.md and --help, held to the code."""

import re
import shlex

import pytest

from mms.cli.commands import COMMANDS, SERVE
from mms.cli.help import describe, spelling
from mms.cli.parsing import parse
from mms.cli.settings import Settings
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
FLAGS = {flag for command in (SERVE, *COMMANDS) for flag in command.all_flags}


def test_the_manual_lists_each_flag_with_its_variable_and_meaning():
    listed = [tuple(filter(None, row)) for row in ROWS if row[0].startswith("-")]
    actual = [tuple(filter(None, (spelling(it), it.variable, it.meaning))) for it in FLAGS]
    assert sorted(listed) == sorted(actual)


def test_the_manual_lists_each_command_with_its_flags():
    listed = {row[0]: row[1].split() for row in ROWS if row[0].startswith("mms ")}
    assert listed == {
        command.usage: [re.search(r"--\S+", spelling(flag))[0] for flag in command.own_flags]
        for command in COMMANDS
    }


def test_each_stated_default_is_the_real_one():
    stated = {flag: re.search(r"\(default: (\S+)\)", flag.meaning) for flag in FLAGS}
    read = {flag.field: flag.read(found[1]) for flag, found in stated.items() if found}
    assert "port" in read
    assert read == {field: Settings._field_defaults[field] for field in read}


def test_each_example_is_a_valid_command_line():
    examples = re.findall(r"^(?:echo .* \| )?(mms .*)$", MANUAL, re.MULTILINE)
    assert examples
    for example in examples + [command.example for command in COMMANDS]:
        words = shlex.split(example)[1:]
        assert parse(words, {}).command.name == words[0]


@pytest.mark.parametrize("command", [SERVE, *COMMANDS], ids=lambda command: command.usage)
def test_help_names_every_flag_and_fits_80_columns(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    asked = parse([*command.name.split(), "-h"], {})
    assert (asked.command, asked.settings.help) == (command, True)
    text = describe(command)
    assert all(spelling(flag) in text for flag in command.all_flags)
    assert max(map(len, text.splitlines())) <= 80
