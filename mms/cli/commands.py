"""The commands. The module that holds one declares its arguments, and is imported only for it."""

import importlib

from mms.cli.arguments import Command

SERVE = ""
# name: (`module:attribute` under mms.cli, what it does)
COMMANDS = {
    SERVE: ("serving:serve", "serve the memory to an assistant"),
    "setup": ("setup.command:setup", "connect a client, or show which are connected"),
    "hook": ("hook.command:hook", "answer a client's hook event, on stdin, with memories"),
    "ui": ("ui:ui", "browse and edit the memory in a local page"),
    "brief": ("brief:brief", "print what a conversation starts with"),
    "search": ("browsing:search", "find entities, as an assistant would"),
    "show": ("browsing:show", "print all that is known of an entity"),
    "history": ("history:history", "list changes, newest first"),
    "undo": ("tools:undo", "reverse a change"),
    "call": ("tools:call", "run any tool; its arguments are JSON, given here or on stdin"),
    "synonyms": ("synonyms:synonyms", "list or edit the words that search takes for one another"),
    "import": ("transfers:import_", "bring in notes, lists, tables or memory files, as one change"),
    "export": ("transfers:export", "write the memory as JSONL, Markdown, notes or GraphML"),
    "merge": ("git:merge", "merge two branches of a JSONL memory into OURS, for git"),
    "backup": ("backups:backup", "copy the memory, even while it is in use"),
    "restore": ("backups:restore", "go back to a backup, keeping a copy of what it replaces"),
    "purge": ("backups:purge", "drop all history, and every trace of what was deleted"),
    "config": ("config:config", "show or change the settings that a memory keeps"),
    "spaces": ("config:spaces", "list the memories in the data folder"),
    "access": ("access:access", "list, add or revoke the tokens and logins for HTTP"),
    "doctor": ("doctor:doctor", "say which file is in use and why, and check its health"),
}


def load(name: str) -> Command:
    module, _, attribute = COMMANDS[name][0].partition(":")
    found: Command = getattr(importlib.import_module(f"mms.cli.{module}"), attribute)
    return found
