"""Calling a tool from a command, on a memory here or at `--url`; and `call` and `undo`."""

import json
import os
import sys
from typing import Any

from mms import limits
from mms.cli.arguments import command, operand, switch
from mms.cli.settings import REMOTE, SEMANTIC, Settings
from mms.cli.terminal import dim, print_json, say
from mms.errors import UsageError
from mms.protocol import jsonrpc
from mms.wording import did_you_mean

Result = dict[str, Any]

JSON = switch("print the tool's result as JSON")


def call_once(
    settings: Settings,
    tool: str,
    arguments: dict[str, Any],
    *,
    create: bool = False,
    count_uses: bool = True,
    client: str = "command line",
    timeout: float | None = None,
) -> Result:
    """Call a tool, or raise MmsError. History shows `client` as the author of a change.

    `create` makes a missing local memory. `timeout` bounds, in seconds, the wait for a server,
    and for a lock if the call reads without counting uses.
    """
    if settings.url:
        from mms.cli.remote import Server

        return Server(settings, count_uses=count_uses).call(tool, arguments, client, timeout)

    from mms.api.tools import TOOLS
    from mms.cli.memory import memory_options, open_service

    if tool != "search_nodes":
        settings = settings.replace(semantic=False)  # nothing else need wait for the model
    if not (TOOLS[tool].writes or settings.semantic or (count_uses and not settings.read_only)):
        from mms.api.reading import read
        from mms.api.tool import Place
        from mms.store.open import open_backend

        options = memory_options(settings)._replace(read_only=True)
        with open_backend(options, lock_wait=timeout) as backend:
            budget, place = settings.max_reply_bytes, Place(settings.space)
            return dict(json.loads(read(backend, TOOLS[tool], arguments, budget, place)))

    import trio

    async def run() -> bytes:
        async with open_service(
            settings, create=create, count_uses=count_uses, is_brief=True
        ) as service:
            return await service.connect().call_tool(tool, arguments, client)

    return dict(json.loads(trio.run(run)))


@command(
    """mms call open_nodes '{"names": ["Ada Lovelace"]}'""",
    "read_only",
    *SEMANTIC,
    "history_days",
    "max_reply_bytes",
    *REMOTE,
    tool=operand("TOOL"),
    typed=operand("[JSON]"),
)
def call(settings: Settings, tool: str, typed: str | None) -> None:
    from mms.api.tools import TOOLS

    if tool not in TOOLS:
        hint = did_you_mean(tool, TOOLS) or f" The tools are {', '.join(TOOLS)}."
        raise UsageError(f"There is no tool {tool!r}.{hint}")
    arguments = _arguments(
        _standard_input() if typed is None or typed == "-" else os.fsencode(typed)
    )
    print_json(call_once(settings, tool, arguments, create=TOOLS[tool].effect == "adds"))


@command("mms undo 42", *REMOTE, change=operand("ID"), json=JSON)
def undo(settings: Settings, change: str, json: bool) -> None:
    number = change.removeprefix("#")
    if not number.isdecimal():
        raise UsageError(f"A change's ID is a number, not {change!r}. `mms history` lists them.")
    result = call_once(settings, "undo_change", {"changeId": number})
    if json:
        print_json(result)
        return
    say(result["message"])
    if "changeId" in result:
        print(dim(f"This is change {result['changeId']}, which can be undone in turn."))


def _standard_input() -> bytes:
    # A person who gives no arguments means none, and would take a wait for a hang.
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    return sys.stdin.buffer.read(limits.MESSAGE_BYTES + 1)


def _arguments(data: bytes) -> dict[str, Any]:
    if len(data) > limits.MESSAGE_BYTES:
        raise UsageError(f"The arguments are larger than {limits.MESSAGE_BYTES >> 20} MiB.")
    try:
        arguments = jsonrpc.parse(data) if data.strip() else {}
    except jsonrpc.RpcError as error:
        raise UsageError(f"The arguments cannot be read. {error}") from None
    if not isinstance(arguments, dict):
        raise UsageError('The arguments must be one JSON object, such as {"query": "tea"}.')
    return arguments
