"""The framing of stdio, and the end of the process. What stdout may hold is in `traffic`."""

from ..check import MUST, SHOULD, STDIO, check
from ..client import Client, answers
from ..links.stdio import StdioLink
from ..messages import encode
from ..spec import moved
from ..verdicts import Failure

FRAMING = moved("basic/transports#stdio", "basic/transports/stdio")
SHUTDOWN = moved("basic/lifecycle#shutdown", "basic/transports/stdio#shutdown")


def process(client: Client) -> StdioLink:
    assert isinstance(client.link, StdioLink)
    return client.link


@check("stdio/split-message", MUST, FRAMING, transports=STDIO)
async def split_message(client: Client) -> None:
    """A message that arrives in pieces, cut inside a character, is read whole."""
    request = client.simplest() | {"id": "split-東京"}
    client.expect(request)
    line = encode(request) + b"\n"
    cut = line.index("東".encode()) + 1
    await client.reply(request, await process(client).write(line[:cut], line[cut:]))


@check("stdio/joined-messages", MUST, FRAMING, transports=STDIO)
async def joined_messages(client: Client) -> None:
    """Several messages that arrive in one piece are all read."""
    requests = [client.simplest() for _ in range(3)]
    client.expect(*requests)
    exchange = await process(client).write(b"".join(encode(r) + b"\n" for r in requests))
    for request in requests:
        await client.reply(request, exchange)


@check("stdio/only-newline-delimits", MUST, FRAMING, transports=STDIO)
async def only_newline_delimits(client: Client) -> None:
    """Unicode's other line separators, which JSON allows in a string, do not end a message."""
    await client.call(client.simplest() | {"id": "one\u2028two\u2029three\u0085four"})


@check("stdio/long-line", SHOULD, FRAMING, transports=STDIO)
async def long_line(client: Client) -> None:
    """A line longer than the 64 KiB of many line readers is answered, if only with an error."""
    request = client.simplest(**{"org.example/padding": "x" * 100_000})
    client.journal.malformed += 1  # a server with a lower limit cannot name the request
    exchange = await client.send(request)
    if not await exchange.wait(answers(request, anonymously=True), client.target.timeout):
        await client.close()
        raise exchange.failure("a response")


@check("stdio/exits-at-end-of-input", SHOULD, SHUTDOWN, transports=STDIO, once=True)
async def exits_at_end_of_input(client: Client) -> None:
    """The server exits when its stdin is closed."""
    seconds = client.target.timeout
    exited = await process(client).end_input(seconds)
    await client.close()
    if not exited:
        raise Failure("the end of input", "an exit", f"a process still running after {seconds:g} s")
