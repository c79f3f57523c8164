"""All that one command takes: its own arguments, and the settings that it shares."""

from mms.cli.arguments import switch
from mms.cli.commands import SERVE, load
from mms.cli.settings import FLAGS, Authentication, General, Http, WhichMemory, flags_of

ASKING = {
    "version": switch("print the version", short="v"),
    "help": switch("print this help", short="h"),
}


class Syntax:
    def __init__(self, name: str) -> None:
        self.name, self.command = name, load(name)
        self.operands = {key: it for key, it in self.command.own.items() if it.is_operand}
        own = {key: it for key, it in self.command.own.items() if not it.is_operand}
        shared = {key: FLAGS[key] for key in self.command.shared}
        self.sections = {"flags": own | shared}
        if name == SERVE:
            self.sections = {
                "serving": shared,
                "HTTP and SSE": flags_of(Http),
                "authentication (a token or OAuth)": flags_of(Authentication),
                "migration": own,
            }
        self.sections["which memory"] = flags_of(WhichMemory)
        self.sections["general"] = flags_of(General) | ASKING
        self.flags = {key: it for flags in self.sections.values() for key, it in flags.items()}
        self.program = f"mms {name}".strip()
        self.synopsis = " ".join([self.program, *(it.metavar for it in self.operands.values())])
