"""The commands, as data. The module that holds one is imported only when it runs."""

from typing import NamedTuple

from mms.cli import flags
from mms.cli.flags import Flag


class Command(NamedTuple):
    name: str
    # As the help shows them. One in brackets may be left out, and one with dots may repeat.
    operands: str
    summary: str
    # `module:function` under mms.cli, called as function(settings, *operands). It returns None or
    # an exit status, and raises MmsError to fail.
    function: str
    own_flags: tuple[Flag, ...]
    example: str

    @property
    def all_flags(self) -> tuple[Flag, ...]:
        return (*self.own_flags, *flags.WHICH_MEMORY, *flags.GENERAL)

    @property
    def usage(self) -> str:
        return " ".join(filter(None, ["mms", self.name, self.operands]))


SERVE = Command(
    "",
    "",
    "serve the memory to an assistant",
    "serving:serve",
    (*flags.SERVING, *flags.HTTP, *flags.AUTHENTICATION, *flags.MIGRATION),
    "mms",
)
MIGRATE = SERVE._replace(function="files:migrate")

COMMANDS = (
    Command(
        "setup",
        "CLIENT",
        "connect claude-desktop, claude-code, cursor, vscode or codex",
        "setup:setup",
        (flags.WRITE, flags.READ_ONLY, *flags.SEMANTIC, flags.HISTORY_DAYS),
        "mms setup claude-desktop --write",
    ),
    Command(
        "ui",
        "",
        "browse and edit the memory in a local page",
        "ui:ui",
        (flags.BROWSER, flags.READ_ONLY, *flags.SEMANTIC, flags.HISTORY_DAYS),
        "mms ui --space work",
    ),
    Command(
        "search",
        "[WORDS...]",
        "find entities, as an assistant would",
        "browsing:search",
        (flags.LIMIT, flags.TYPE, flags.TAG, flags.SINCE, flags.JSON, *flags.SEMANTIC),
        "mms search where does Ada work",
    ),
    Command(
        "show",
        "NAME...",
        "print all that is known of an entity",
        "browsing:show",
        (flags.JSON,),
        "mms show Ada Lovelace",
    ),
    Command(
        "history",
        "[NAME...]",
        "list changes, newest first",
        "browsing:history",
        (flags.LIMIT, flags.SINCE, flags.JSON),
        "mms history --since 7d",
    ),
    Command("undo", "ID", "reverse a change", "tools:undo", (flags.JSON,), "mms undo 42"),
    Command(
        "call",
        "TOOL [JSON]",
        "run any tool; its arguments are JSON, given here or on stdin",
        "tools:call",
        (flags.READ_ONLY, *flags.SEMANTIC, flags.HISTORY_DAYS, flags.MAX_REPLY_BYTES),
        """mms call open_nodes '{"names": ["Ada Lovelace"]}'""",
    ),
    Command(
        "synonyms",
        "[add|remove] [A] [B]",
        "list or edit the words that search takes for one another",
        "synonyms:synonyms",
        (),
        "mms synonyms add pg postgres",
    ),
    Command(
        "import",
        "FILE",
        "merge in a memory file or database, as one change",
        "files:import_",
        (flags.DRY_RUN, flags.HISTORY_DAYS),
        "mms import memory.jsonl --dry-run",
    ),
    Command(
        "export",
        "",
        "write the memory as JSONL, Markdown or GraphML",
        "files:export",
        (flags.FORMAT, flags.OUTPUT),
        "mms export --format markdown -o memory.md",
    ),
    Command(
        "backup",
        "FILE",
        "copy the memory, even while it is in use",
        "files:backup",
        (flags.FORCE,),
        "mms backup monday.db",
    ),
    Command(
        "restore",
        "FILE",
        "go back to a backup, keeping a copy of what it replaces",
        "files:restore",
        (),
        "mms restore monday.db",
    ),
    Command(
        "purge",
        "",
        "drop all history, and every trace of what was deleted",
        "files:purge",
        (flags.YES,),
        "mms purge --yes",
    ),
    Command(
        "doctor",
        "",
        "say which file is in use and why, and check its health",
        "doctor:doctor",
        (flags.REPAIR, *flags.SEMANTIC),
        "mms doctor --repair",
    ),
)
