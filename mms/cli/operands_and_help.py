"""argparse's part: matching a command's operands, and laying out its help.

It reads no flags. To turn Go's spellings into its own, `go_flags.split` would still have to tell
each flag from its value, which is the whole job. So a server and a hook, which have no operands,
start without it, and a hook takes 8% less time.
"""

import argparse
from typing import Any, NoReturn

from mms.cli.commands import COMMANDS, SERVE
from mms.cli.go_flags import dashed
from mms.cli.syntax import Syntax
from mms.errors import UsageError

_NARGS = {"...]": "*", "...": "+", "]": "?"}  # by how an operand's usage ends
_WELCOME = """\
mms is lasting memory for AI assistants, served over the Model Context Protocol.
To begin, connect an assistant with `mms setup`; it will start mms by itself.
With no command, mms serves the memory. `mms COMMAND --help` explains a command.
"""


class Parser(argparse.ArgumentParser):
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._summary = COMMANDS[syntax.name][1]
        super().__init__(
            syntax.program,
            usage=f"{syntax.synopsis} [flags]",
            epilog="example:\n  " + syntax.command.example.replace("\n", "\n  "),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            add_help=False,
        )
        for name, it in syntax.operands.items():
            nargs: Any = next((_NARGS[end] for end in _NARGS if it.metavar.endswith(end)), None)
            self.add_argument(name, nargs=nargs, help=argparse.SUPPRESS)

    def match(self, operands: list[str]) -> dict[str, Any]:
        return vars(self.parse_args(["--", *operands] if operands else []))

    def describe(self) -> str:
        self.description = f"{self._summary[0].upper()}{self._summary[1:]}."
        if self._syntax.name == SERVE:
            rows = [f"  {name:<11} {about}" for name, (_, about) in COMMANDS.items() if name]
            self.description = "\n".join([_WELCOME, "commands:", *rows])
        for title, flags in self._syntax.sections.items():
            group = self.add_argument_group(title)
            for name, it in flags.items():
                names = [f"-{it.short}"] if it.short else []
                names.append(dashed(f"no_{name}" if it.default is True else name))
                meaning = f"{it.meaning} [${it.variable}]" if it.variable else it.meaning
                kind: Any = {"metavar": it.metavar} if it.metavar else {"action": "store_true"}
                group.add_argument(*names, help=meaning, **kind)
        return self.format_help()

    def error(self, message: str) -> NoReturn:
        # argparse's own message would repeat the operands, and one may be a secret.
        synopsis, example = self._syntax.synopsis, self._syntax.command.example.partition("\n")[0]
        raise UsageError(f"Write `{synopsis}` to {self._summary}. Example: {example}")
